"""The memory budget as bands of a matrix use it."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import storage
from ..storage import Folder, OnDisk, Store, Stored

__all__ = ["Budget", "Folder", "Joined", "OnDisk", "Store", "Stored"]

MAX_BAND_PAIRS = 2 << 20  # enough to hide Python's overhead, and done in a few milliseconds
MIN_BAND_PAIRS = 1 << 14
WORKING_BYTES_PER_PAIR = 48  # a band, and the copies that are made while it is summed


class Budget(storage.Budget):
    """Every stage holds at most two large things of `share` bytes each, and the rest is for the
    bands that the workers have in hand."""

    def __init__(self, memory: float | None, temp_dir: Folder, workers: int | None) -> None:
        super().__init__(memory, temp_dir, workers)
        self.share = int(0.4 * self.work_room)
        pairs = int(0.2 * self.work_room) // WORKING_BYTES_PER_PAIR
        self.workers, self.band_pairs = self.in_flight(pairs, MIN_BAND_PAIRS, MAX_BAND_PAIRS)


class Joined:
    """Stored arrays end to end, with as much of an array's interface as saving needs."""

    def __init__(self, parts: Sequence[Stored]) -> None:
        self.parts = parts
        self.edges = list(accumulate(map(len, parts), initial=0))
        self.dtype, self.shape = parts[0].dtype, (self.edges[-1],)
        self.itemsize = self.dtype.itemsize
        self.nbytes = len(self) * self.itemsize

    def __len__(self) -> int:
        return self.edges[-1]

    def __getitem__(self, part: slice) -> NDArray[Any]:
        start, stop, _ = part.indices(len(self))
        out, at = np.empty(stop - start, self.dtype), start
        while at < stop:
            k = bisect_right(self.edges, at) - 1
            piece = self.parts[k][at - self.edges[k] : stop - self.edges[k]]
            out[at - start :][: len(piece)] = piece
            at += len(piece)
        return out
