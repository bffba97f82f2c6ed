"""GloVe on a team: a node's side. glove.py lists the steps."""

from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.arrays import Floats
from ..data.cooccurrence import bands, counting
from ..data.cooccurrence.bands import Band
from ..data.cooccurrence.storage import Budget, Store, Stored
from ..models.glove_blocks import Sheets
from ..models.glove_parameters import CONTEXTS, WORDS, Grouped
from ..models.glove_task import GloVeTask
from ..training.pool import Pool, chunk_at
from ..training.schedule import Epoch, Report, Schedule
from .job import as_report, dealt
from .node import Node

Place = tuple[int, int]  # a block's (row group, column group), or a group's (side, number)
Groups = dict[Place, tuple[Floats, Floats]]  # vectors and states
Batches = dict[Place, NDArray[np.void]]


class Layout(NamedTuple):
    keys: int
    groups: int
    pairs: int
    mirrored: bool
    nodes: int  # that train: each needs a group

    def word_groups(self, node: int) -> range:
        return dealt(range(self.groups), node, self.nodes)

    def blocks(self, node: int, wave: int) -> list[Place]:
        """Those that one of the node's word groups needs. Of a triangle, that is its column too."""
        own, every = self.word_groups(node), range(self.groups)
        others = [c for c in every if self.mirrored and c not in own]
        row = [(a, c) for a in own[wave : wave + 1] for c in every]
        return row + [(c, a) for a in own[wave : wave + 1] for c in others]


def in_hand(layout: Layout, node: int, turn: int) -> list[Place]:
    """The groups that a node trains in a round."""
    own = layout.word_groups(node)
    return [(WORDS, a) for a in own] + [(CONTEXTS, (a + turn) % layout.groups) for a in own]


def get_groups(parameters: Grouped, places: Iterable[Place]) -> Groups:
    return {place: (parameters.vectors[place], parameters.states[place]) for place in places}


def set_groups(parameters: Grouped, groups: Groups) -> None:
    for place, (vectors, states) in groups.items():
        parameters.vectors[place], parameters.states[place] = vectors, states


class HeldBlocks:
    """The blocks of one node's word groups, in memory up to the budget and then on disk."""

    def __init__(self, layout: Layout, budget: Budget) -> None:
        self.groups, self.pairs, self.mirrored = layout.groups, layout.pairs, layout.mirrored
        self.store = Store(budget.share, budget.temp_dir)
        self.held: dict[Place, Stored] = {}

    def __getitem__(self, block: Place) -> NDArray[np.void]:
        return self.held[block][:]


class Counter:
    """Takes the counts from the corpus to the blocks. Each step frees the one before it, so at
    most two forms are held at once, as the budget requires."""

    def __init__(self, node: Node, index: int, nodes: int, budget: dict[str, Any]) -> None:
        self.node, self.index, self.nodes, self.budget = node, index, nodes, Budget(**budget)
        self.store = Store(self.budget.share, self.budget.temp_dir)
        self.counted: list[Band] = []  # this node's sentences, all rows
        self.summed: list[Band] = []  # all sentences, this node's rows
        self.closing = ExitStack()

    def count(self, plan: counting.Plan) -> None:
        self.plan, ids = plan, self.node.corpus.ids
        if len(ids):
            self.counted = counting.sums(ids, self.node.rows, plan, None, self.budget)

    def send_band(self, wave: int) -> tuple[Any, ...]:
        wanted = (dealt(self.counted, node, self.nodes)[wave:][:1] for node in range(self.nodes))
        return None, *([Band(band.first, *band.arrays()) for band in one] for one in wanted)

    def add_band(self, *parts: list[Band]) -> None:
        for band in bands.add_up(filter(None, parts), self.plan.size, self.plan.scale, self.budget):
            self.keep(band)

    def keep(self, band: Band | None) -> None:
        if band is not None:
            self.summed.append(band.kept_in(self.store))

    def sizes(self) -> tuple[int, int]:
        """(the pairs in this node's rows, those on the diagonal if the rows are a triangle's)"""
        self.counted = []
        return sum(len(b.values) for b in self.summed), sum(b.diagonal_size() for b in self.summed)

    def deal(self, layout: Layout) -> float:
        """Returns the sum of the counts' logarithms."""
        self.layout, self.blocks = layout, HeldBlocks(layout, self.budget)
        self.sheets = Sheets(self.summed, layout.keys, layout.groups, self.budget)
        self.summed = []
        self.store.close()
        return self.sheets.log_total

    def send_blocks(self, wave: int) -> tuple[Any, ...]:
        has_rows = bool(self.sheets.sheets)
        return None, *(
            {block: self.sheets[block] for block in self.layout.blocks(node, wave) if has_rows}
            for node in range(self.nodes)
        )

    def receive_blocks(self, *parts: Batches) -> None:
        """The nodes' rows ascend, so the batches come out in the order that one machine has."""
        for block in max(parts, key=len):
            batches = np.concatenate([part[block] for part in parts if part])
            self.blocks.held[block] = self.blocks.store.keep(batches)

    def drop_sheets(self) -> None:
        self.sheets.store.close()
        del self.sheets

    def prepare(
        self, dim: int, x_max: float, power: float, locks: Floats | None, workers: int
    ) -> None:
        self.closing.close()
        parameters = Grouped(self.layout.keys, dim, self.layout.groups)
        task = GloVeTask(self.blocks, parameters, x_max, power, locks)
        pool = self.closing.enter_context(Pool(task, workers))
        self.trainer = Trainer(self.layout, self.index, task, pool)

    def close(self) -> None:
        self.closing.close()
        self.store.close()
        for name in {"sheets", "blocks"} & vars(self).keys():
            getattr(self, name).store.close()


class Trainer:
    """An epoch is `start`, then `train` for each round, then `finish`."""

    def __init__(self, layout: Layout, index: int, task: GloVeTask, pool: Pool) -> None:
        self.layout, self.index, self.task, self.pool = layout, index, task, pool

    def start(self, schedule: Schedule, seed: int, number: int) -> Report:
        self.schedule, self.seed, self.number = schedule, seed, number
        return as_report(Epoch())

    def train(self, turn: int, handed: Groups) -> tuple[Report, Groups]:
        """Returns the round's report, and the context group that this node has done with."""
        task, groups, own = self.task, self.layout.groups, self.layout.word_groups(self.index)
        set_groups(task.parameters, handed)
        chunks = (
            chunk_at(task, start, self.schedule, self.seed, self.number)
            for a in own
            if (start := (turn * groups + a) * task.chunk_size) >= self.schedule.position
        )
        self.pool.run(chunks, total := Epoch())
        return as_report(total), get_groups(task.parameters, [(CONTEXTS, (own[0] + turn) % groups)])

    def finish(self) -> Groups:
        last = self.layout.groups - 1
        return get_groups(self.task.parameters, in_hand(self.layout, self.index, last))
