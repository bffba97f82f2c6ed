"""A co-occurrence matrix in blocks that workers can train on side by side.

Keys are dealt in turn into B groups, so every group has its share of frequent and rare ones.
Block (a, b) holds the pairs with a row in group a and a column in group b, in batches.
"""

import math
from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from .._core import pairs
from .._core.arrays import Counts
from .._core.threads import in_order
from ..data.cooccurrence import Cooccurrence, bands
from ..data.cooccurrence.storage import Budget, Store, Stored

# Smaller blocks allow more workers, and leave more batches partly empty. These two numbers fix
# the order of training, so changing them changes every model and every saved position.
PAIRS_PER_BLOCK = 200_000
MAX_GROUPS = 256


def groups_for(pairs: int, keys: int) -> int:
    """B depends on the data alone, which is why the result does not depend on the workers."""
    return max(1, min(round(math.sqrt(pairs / PAIRS_PER_BLOCK)), MAX_GROUPS, keys))


def group_height(keys: int, groups: int) -> int:
    return -(-keys // groups)


def chunk_pairs(pairs: int, groups: int) -> int:
    """Positions in an epoch count every block as one of the mean size."""
    return -(-pairs // groups**2)


class Sheet(NamedTuple):
    """The batches of some consecutive rows, block after block."""

    batches: Stored
    edges: Counts  # block k is batches[edges[k]:edges[k + 1]]
    log_total: float


class BlockSource(Protocol):
    """What training needs."""

    groups: int
    pairs: int
    mirrored: bool  # only one triangle is stored
    store: Store

    def __getitem__(self, block: tuple[int, int]) -> NDArray[np.void]: ...


class Sheets:
    """Consecutive rows: all in one sheet if that fits the budget, or else in several on disk."""

    def __init__(self, rows: Sequence[bands.Band], keys: int, groups: int, budget: Budget) -> None:
        self.groups, self.height = groups, group_height(keys, groups)
        sizes = np.array([self._most_bytes(band) for band in rows])
        room = budget.share if sizes.sum() <= budget.share else 0
        with Store(room, budget.temp_dir) as self.store:
            self.sheets = [
                self._sheet(rows[first:stop], budget.workers)
                for first, stop in bands.cut(sizes, budget.share)
            ]
        self.log_total = sum(sheet.log_total for sheet in self.sheets)

    def __getitem__(self, block: tuple[int, int]) -> NDArray[np.void]:
        """The same batches in the same order, however many sheets there are."""
        k = block[0] * self.groups + block[1]
        parts = [batches[edges[k] : edges[k + 1]] for batches, edges, _ in self.sheets]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _most_bytes(self, band: bands.Band) -> int:
        """A row leaves at most one batch partly empty in each of its blocks."""
        sizes = np.diff(band.starts[:])
        partly_empty = np.minimum(sizes, self.groups)
        batches = partly_empty + (sizes - partly_empty) // pairs.SPARE_ROWS
        return int(batches.sum()) * pairs.BATCH_TYPE.itemsize

    def _sheet(self, rows: Sequence[bands.Band], workers: int) -> Sheet:
        cursors = np.zeros((len(rows), self.groups, self.groups), np.int64)

        def deal_into(batches: NDArray[np.void] | None) -> float:
            def deal(k: int) -> float:
                band = rows[k]
                return pairs.deal(band.first, *band.arrays(), self.height, cursors[k], batches)

            with closing(in_order(deal, range(len(rows)), workers)) as totals:
                return sum(totals)

        deal_into(None)
        edges = np.concatenate([[0], cursors.sum(axis=0).cumsum()])
        cursors[:] = cursors.cumsum(axis=0) - cursors + edges[:-1].reshape(cursors.shape[1:])
        batches = np.empty(edges[-1], pairs.BATCH_TYPE)
        log_total = deal_into(batches)
        return Sheet(self.store.keep(batches), edges, log_total)


class Blocks(Sheets):
    """The whole matrix."""

    def __init__(self, counts: Cooccurrence, budget: Budget) -> None:
        keys = len(counts.vocab)
        super().__init__(counts.bands, keys, groups_for(counts.nnz, keys), budget)
        self.pairs, self.mirrored = counts.nnz, counts.symmetric
        self.mean_log = self.log_total / sum(len(band.values) for band in counts.bands)
