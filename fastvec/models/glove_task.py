"""An epoch of GloVe, as one chunk for each pair of a word group and a context group.

Round r pairs word group a with context group a + r, so the chunks of a round share no row.
A chunk waits only for the last earlier ones that used its two groups. Every row therefore
takes the same steps in the same order, whatever the number of workers.
"""

import math
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import numpy as np

from .._core import targets
from .._core.arrays import Floats
from ..training.schedule import Report
from ..training.task import Chunk, DivergenceError, Task, Worker
from .glove_blocks import BlockSource, chunk_pairs
from .glove_parameters import CONTEXTS, FIRST_SQUARES, WORDS, Grouped

DIVERGED = 1e6  # above the cost that untrained vectors have on any float64 count


class GloVeTask(Task, Worker):
    """Its workers keep no state, so the task itself serves as each of them."""

    unit = "pairs"

    def __init__(
        self,
        blocks: BlockSource,
        parameters: Grouped,
        x_max: float,
        power: float,
        locks: Floats | None,
    ) -> None:
        self.blocks, self.parameters, self.locks = blocks, parameters, locks
        self.weighting = math.log(x_max), power
        self.chunk_size = chunk_pairs(blocks.pairs, blocks.groups)
        self.size = self.chunk_size * blocks.groups**2
        self.fit_block = targets.kernel().fit_block
        self.uses_blas = targets.selected() == "blas"
        self.last_user: dict[tuple[int, int], threading.Event] = {}

    def workers(self, most: int) -> list[Worker]:
        return [self] * min(most, self.blocks.groups)

    def close(self) -> None:
        self.blocks.store.close()

    def reserve(self, chunk: Chunk) -> AbstractContextManager[None]:
        groups, done = list(enumerate(self._groups(chunk))), threading.Event()
        earlier = [self.last_user[group] for group in groups if group in self.last_user]
        self.last_user.update(dict.fromkeys(groups, done))
        return _after(earlier, done)

    def train(self, chunk: Chunk) -> Report:
        groups = self._groups(chunk)
        with self._locked(WORDS, groups[WORDS]), self._locked(CONTEXTS, groups[CONTEXTS]):
            return self._fit(chunk, groups)

    @contextmanager
    def _locked(self, side: int, group: int) -> Iterator[None]:
        """Takes back the locked share of a block's change to the vectors. Biases still learn."""
        if self.locks is None:
            yield
            return
        locks, vectors = (
            self.locks[group :: self.blocks.groups],
            self.parameters.vectors[side, group],
        )
        rows = np.flatnonzero(locks != 1)
        before = vectors[rows]
        yield
        vectors[rows] = before + locks[rows, None] * (vectors[rows] - before)

    def _fit(self, chunk: Chunk, groups: tuple[int, int]) -> Report:
        vectors, states = self.parameters.vectors, self.parameters.states
        scale = (chunk.first_alpha + chunk.last_alpha) / 2 * math.sqrt(FIRST_SQUARES)
        # A symmetric matrix is stored as one triangle. The other is the same batches with the
        # contexts held, and the two take turns at random to go first.
        passes = [(WORDS, CONTEXTS), (CONTEXTS, WORDS)][: 1 + self.blocks.mirrored]
        cost, pairs = 0.0, 0
        for held, partners in passes[:: 1 if chunk.key & 1 else -1]:
            own, other = (held, groups[held]), (partners, groups[partners])
            block_cost, block_pairs = self.fit_block(
                self.blocks[groups[held], groups[partners]],
                *(vectors[own], states[own], vectors[other], states[other]),
                self.parameters.dim,
                *self.weighting,
                scale,
                held == CONTEXTS and groups[WORDS] == groups[CONTEXTS],
            )
            cost, pairs = cost + block_cost, pairs + block_pairs
        if not cost <= DIVERGED * pairs:
            raise DivergenceError(
                f"the cost overflowed at a learning rate of {chunk.first_alpha:.3g}: lower alpha"
            )
        return Report(pairs, pairs, cost / max(pairs, 1), pairs)

    def _groups(self, chunk: Chunk) -> tuple[int, int]:
        """(word group, context group)"""
        turn, group = divmod(chunk.start // self.chunk_size, self.blocks.groups)
        return group, (group + turn) % self.blocks.groups


@contextmanager
def _after(earlier: list[threading.Event], done: threading.Event) -> Iterator[None]:
    try:
        for event in earlier:
            event.wait()
        yield
    finally:  # after an error too, or the chunks that follow would wait for ever
        done.set()
