"""Word2vec and fastText on a team: the driver's side. exchange.py explains the method."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from .._core.arrays import Ids
from ..data.corpus import Corpus
from ..models.recipe import Recipe
from ..models.word2vec import Word2Vec
from ..training.schedule import Schedule
from .files import SharedFiles
from .job import Job, dealt, threads
from .placing import place_evenly
from .prediction_node import Trainer
from .team import Future, Team

FEWEST_ROUNDS = {"skipgram": 32, "cbow": 64}  # an epoch; with 32, CBOW loses more analogies
# More rounds are taken once each still gives a thread this many tokens: enough to hide the calls,
# and for each row of the model, enough to hide sending it.
ROUND_TOKENS, ROUND_TOKENS_PER_ROW = 500_000, 8
# Untrained vectors grow quickly in whatever directions they happen to take, and the nodes must take
# the same. So the first round is this part of a usual one, and each is this part of all before it.
FIRST_ROUND, GROWTH = 1 / 8, 0.1


def round_edges(rounds: int, is_untrained: bool) -> list[float]:
    """From 0 to 1."""
    edges = [0.0]
    while is_untrained and edges[-1] < 0.5 and edges[-1] * GROWTH < 1 / rounds:
        edges.append(edges[-1] + max(FIRST_ROUND / rounds, edges[-1] * GROWTH))
    usual = np.linspace(edges[-1], 1, max(round((1 - edges[-1]) * rounds), 1) + 1)
    return [*edges[:-1], *usual.tolist()]


class PredictionJob(Job):
    unit = "words"

    def __init__(
        self, model: Word2Vec, corpus: Corpus | SharedFiles, rows: Ids, exchanges: int | None
    ) -> None:
        self.model, self.corpus, self.rows, self.exchanges = model, corpus, rows, exchanges
        self.recipe: Recipe

    def place(self, team: Team) -> None:
        self.team, self.edges = team, place_evenly(team, self.model, self.corpus, self.rows)
        self.nodes, self.size = len(self.edges) - 1, self.edges[-1]

    def take_up(self) -> None:
        self.recipe = self.model._recipe(getattr(self, "recipe", None))

    def send(self) -> None:
        team, workers = self.team, threads(self.model)(self.team)[: self.nodes]
        recipe = team.put(self.recipe)
        team.get(
            [
                team.call(node, "begin", Trainer, recipe, node, self.edges, workers[node])
                for node in range(self.nodes)
            ]
        )
        # A plan from a run of short sentences would damp the others' changes too little.
        widest = int(np.argmax(team.get(team.each(self.nodes, "work.contexts"))))
        team.get(team.each(self.nodes, "work.join", team.call(widest, "work.make_plan")))
        rows = sum(map(len, self.recipe.matrices.values()))
        round_tokens = sum(workers) * max(ROUND_TOKENS, ROUND_TOKENS_PER_ROW * rows)
        fewest = FEWEST_ROUNDS["skipgram" if self.recipe.settings.skipgram else "cbow"]
        self.rounds = self.exchanges or max(fewest, self.size // round_tokens)

    def run_epoch(self, schedule: Schedule, poll: Callable[[], None]) -> None:
        team, nodes, first = self.team, self.nodes, schedule.position
        number = len(self.model.history)
        edges = round_edges(self.rounds, is_untrained=not number)

        def note(reports: list[Future], done: float) -> None:
            for report in team.get(reports):
                schedule.current.add(report)
            schedule.position = first + int((self.size - first) * done)
            poll()

        # The nodes always have their next calls queued, so they never wait for the driver.
        reports = team.each(nodes, "work.start", schedule, self.model.seed, number, edges)
        merged: list[Future] = []
        for done, _ in pairwise(edges):
            earlier = reports
            reports, merged = team.all_to_all(nodes, "work.turn", "work.merge", *merged)
            note(earlier, done)
        finishing = team.each(nodes, "work.finish", *merged)
        note(reports, 1)
        results = team.get(finishing)
        for name, matrix in self.recipe.matrices.items():
            for node, result in enumerate(results):
                dealt(matrix, node, nodes)[:, : result[name].shape[1]] = result[name]
