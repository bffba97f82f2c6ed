"""Gives each node a run of the corpus to train on. The runs follow each other in node order."""

from collections.abc import Iterator
from itertools import accumulate, pairwise, zip_longest

from .._core.arrays import Ids
from .._core.ids import SENTENCE_END
from ..data.corpus import Corpus
from ..training.core import ModelCore
from ..training.engine import length_of
from .files import SharedFiles
from .job import limits
from .node import as_rows
from .team import Future, Team

BLOCK_IDS = 1 << 22  # sent at once
SHORTEST_RUN = 5_000  # ids; a tiny corpus trains on fewer nodes
MOST_UNEVEN = 1.1  # the longest share over the mean, before ids are moved between nodes


def place_evenly(
    team: Team, model: ModelCore, corpus: Corpus | SharedFiles, rows: Ids
) -> list[int]:
    """Returns the edges of the runs, which may lie inside sentences."""
    length = length_of(corpus)
    nodes = max(min(len(team), length // SHORTEST_RUN), 1)
    if isinstance(corpus, SharedFiles):
        edges = place_sentences(team, model, corpus, rows)
        is_even = min(corpus.lengths) and max(corpus.lengths) <= MOST_UNEVEN * length / len(team)
        if nodes == len(team) and is_even:
            return edges
    return _send(team, model, corpus, rows, [length * node // nodes for node in range(nodes + 1)])


def place_sentences(
    team: Team, model: ModelCore, corpus: Corpus | SharedFiles, rows: Ids
) -> list[int]:
    """Returns the edges of runs of whole sentences, one for each node. Some may be empty."""
    if isinstance(corpus, SharedFiles):
        corpus.ask_shares(team, "use_share", rows)
        return list(accumulate(corpus.lengths, initial=0))
    edges = [0]
    for node in range(1, len(team) + 1):
        edges.append(_sentence_start(corpus.ids, len(corpus.ids) * node // len(team)))
    return _send(team, model, corpus, rows, edges)


def _sentence_start(ids: Ids, at: int) -> int:
    """The first from `at` on. The ids end with a sentence's end."""
    while at and ids[at - 1] != SENTENCE_END:
        is_end = ids[at : at + BLOCK_IDS] == SENTENCE_END
        at += int(is_end.argmax()) + 1 if is_end.any() else BLOCK_IDS
    return at


def _send(
    team: Team, model: ModelCore, corpus: Corpus | SharedFiles, rows: Ids, edges: list[int]
) -> list[int]:
    size, nodes = len(model.vocab), len(edges) - 1

    def blocks(start: int, stop: int) -> Iterator[Future]:
        if isinstance(corpus, Corpus):
            for first, last in _steps(start, stop):
                yield as_rows(corpus.ids, first, last, rows, size)
            return
        for node, (begin, end) in enumerate(pairwise(accumulate(corpus.lengths, initial=0))):
            for first, last in _steps(max(start, begin) - begin, min(stop, end) - begin):
                yield team.call(node, "send_ids", first, last, size)

    team.get(team.each(nodes, "expect_ids", limits(model)))
    # One block for each node is under way at a time.
    for wave in zip_longest(*(blocks(*run) for run in pairwise(edges))):
        sent = [(node, block) for node, block in enumerate(wave) if block is not None]
        team.get([team.call(node, "receive_ids", block) for node, block in sent])
    team.get(team.each(nodes, "use_received", size))
    return edges


def _steps(start: int, stop: int) -> Iterator[tuple[int, int]]:
    return pairwise([*range(start, stop, BLOCK_IDS), stop])
