"""GloVe on a team: the driver's side. It gives the bytes that one machine gives.

1. Each node counts its sentences, in whole numbers, which add up the same in any order.
2. Each takes a range of rows, adds up all nodes' counts of them, and deals those into batches.
3. Each takes a range of word groups, and gathers their blocks. Those stay there.
4. In round r word group a meets context group a + r, as in models/glove_task.py. So after a round
   each node hands one context group to the node before it, and nothing is ever merged.
"""

from collections.abc import Callable
from itertools import zip_longest
from typing import Any

from .._core.arrays import Ids
from ..data.cooccurrence import Cooccurrence, counting
from ..data.cooccurrence.bands import Band
from ..models.glove import GloVe
from ..models.glove_blocks import chunk_pairs, groups_for
from ..training.schedule import Schedule
from .glove_node import Counter, Layout, get_groups, in_hand, set_groups
from .job import Job, dealt, limits, threads
from .placing import place_sentences
from .team import Future, Team


class GloVeJob(Job):
    unit = "pairs"

    def __init__(self, model: GloVe, corpus: Any, rows: Ids) -> None:
        self.model, self.corpus, self.rows, self.counting = model, corpus, rows, model._counting()

    def place(self, team: Team) -> None:
        self.team, model, corpus, rows = team, self.model, self.corpus, self.rows
        budgets = [limits(model) | {"workers": workers} for workers in threads(model)(team)]
        self._all("begin", *((Counter, node, len(team), own) for node, own in enumerate(budgets)))
        if isinstance(corpus, Cooccurrence):
            mirrored = corpus.symmetric
            self._send_rows(model._ready_counts(corpus, rows))
        else:
            _, mirrored, _ = self.counting
            self._count_rows(corpus, rows)
        stored, diagonal = map(sum, zip(*self._each("work.sizes"), strict=True))
        pairs = 2 * stored - diagonal if mirrored else stored
        groups = groups_for(pairs, len(model.vocab))
        self.layout = Layout(len(model.vocab), groups, pairs, mirrored, min(len(team), groups))
        self.mean_log = sum(self._each("work.deal", self.layout)) / stored
        self._shuffle("work.send_blocks", "work.receive_blocks", -(-groups // self.layout.nodes))
        self._each("work.drop_sheets")
        self.chunk_size = chunk_pairs(pairs, groups)
        self.size = self.chunk_size * groups**2

    def _count_rows(self, corpus: Any, rows: Ids) -> None:
        model, size = self.model, len(self.model.vocab)
        place_sentences(self.team, model, corpus, rows)
        plan = counting.plan(corpus, rows, size, *self.counting, model._budget())
        self._each("work.count", self.team.put(plan))
        self._shuffle("work.send_band", "work.add_band", -(-len(plan.ranges) // len(self.team)))

    def _send_rows(self, counts: Cooccurrence) -> None:
        nodes = len(self.team)
        for wave in zip_longest(*(dealt(counts.bands, node, nodes) for node in range(nodes))):
            self._all("work.keep", *([band and Band(band.first, *band.arrays())] for band in wave))

    def _each(self, method: str, *args: Any) -> list[Any]:
        return self.team.get(self.team.each(len(self.team), method, *args))

    def _all(self, method: str, *arguments: Any) -> list[Any]:
        """Calls the first nodes, each with arguments of its own."""
        return self.team.get([self.team.call(i, method, *own) for i, own in enumerate(arguments)])

    def _shuffle(self, send: str, receive: str, waves: int) -> None:
        """Only one wave is under way at a time."""
        for wave in range(waves):
            self.team.get(self.team.all_to_all(len(self.team), send, receive, wave)[1])

    def take_up(self) -> None:
        self.parameters = self.model._grouped(self.layout.groups, self.mean_log)

    def send(self) -> None:
        model = self.model
        settings = self.parameters.dim, model.x_max, model.power, model._locks()
        workers = threads(model)(self.team)[: self.layout.nodes]
        self._all("work.prepare", *((*settings, own) for own in workers))

    def run_epoch(self, schedule: Schedule, poll: Callable[[], None]) -> None:
        team, layout, nodes = self.team, self.layout, range(self.layout.nodes)
        round_size = self.chunk_size * layout.groups
        first = min(schedule.position // round_size, layout.groups - 1)
        where = schedule, self.model.seed, len(self.model.history)

        def note(reports: list[Future], rounds: int) -> None:
            for report in team.get(reports):
                schedule.current.add(report)
            schedule.position = max(schedule.position, rounds * round_size)
            poll()

        reports = team.each(len(nodes), "work.trainer.start", *where)
        handed = [get_groups(self.parameters, in_hand(layout, node, first)) for node in nodes]
        for turn in range(first, layout.groups):
            # The nodes always have their next call queued, so they never wait for the driver.
            calls = [team.call(i, "work.trainer.train", turn, handed[i], results=2) for i in nodes]
            note(reports, turn)
            reports, handed = [call[0] for call in calls], [c[1] for c in calls[1:] + calls[:1]]
        finishing = team.each(len(nodes), "work.trainer.finish")
        note(reports, layout.groups)
        for groups in team.get(finishing):
            set_groups(self.parameters, groups)
