"""Keeps arrays within a memory budget, by moving the rest to a temporary file."""

import math
import os
import tempfile
import threading
import weakref
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from numbers import Real
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..._core.machine import free_memory, worker_count

Folder: TypeAlias = str | os.PathLike[str] | None

MIN_MEMORY = 16 << 20
MAX_BAND_PAIRS = 2 << 20  # enough to hide Python's overhead, and done in a few milliseconds
MIN_BAND_PAIRS = 1 << 14
WORKING_BYTES_PER_PAIR = 48  # a band, and the copies that are made while it is summed


class Budget:
    """Shares out `memory`. Every stage holds at most two large things of `share` bytes each,
    and the last fifth is for the bands that the workers have in hand."""

    def __init__(self, memory: float | None, temp_dir: Folder, workers: int | None) -> None:
        if memory is None:
            memory = max(free_memory() // 2, MIN_MEMORY)
        elif not isinstance(memory, Real) or not MIN_MEMORY <= memory < math.inf:
            raise ValueError(
                f"memory={memory!r}: give a number of bytes, at least {MIN_MEMORY:,}, "
                "such as 4e9 for 4 GB"
            )
        self.temp_dir = None if temp_dir is None else os.path.expanduser(temp_dir)  # noqa: PTH111
        self.share = int(0.4 * memory)
        pairs = int(0.2 * memory) // WORKING_BYTES_PER_PAIR
        self.workers = min(worker_count(workers), max(1, pairs // MIN_BAND_PAIRS - 1))
        self.band_pairs = min(MAX_BAND_PAIRS, pairs // (self.workers + 1))


class Store:
    """Holds up to `room` bytes in memory. Its file is private and has no name, so the system
    removes it however the process ends. As a context manager it closes after an error only."""

    def __init__(self, room: int, folder: Folder) -> None:
        self.room, self.folder = room, folder
        self.file: IO[bytes] | None = None
        self.lock = threading.Lock()

    def keep(self, array: NDArray[Any]) -> "Stored":
        if array.nbytes <= self.room:
            self.room -= array.nbytes
            return array
        with self.lock, self._explained():
            if self.file is None:
                self.file = tempfile.TemporaryFile(buffering=0, prefix="fastvec-", dir=self.folder)  # noqa: SIM115
                weakref.finalize(self, self.file.close)
            offset, data = self.file.seek(0, os.SEEK_END), array.view(np.uint8).data
            while data:
                data = data[self.file.write(data) :]
        return OnDisk(self, offset, array.dtype, len(array))

    def read(self, offset: int, out: NDArray[Any]) -> None:
        assert self.file is not None
        with self.lock, self._explained():
            self.file.seek(offset)
            data = out.view(np.uint8).data
            while data:
                if not (size := self.file.readinto(data)):  # type: ignore[attr-defined]
                    raise OSError("the file has been cut short")
                data = data[size:]

    def close(self) -> None:
        if self.file is not None:
            self.file.close()

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, kind: object, *error: object) -> None:
        if kind is not None:
            self.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise OSError(
                error.errno,
                f"the co-occurrence counts pass the memory budget, and the temporary folder "
                f"{self.folder or tempfile.gettempdir()} cannot hold them "
                f"({error.strerror or error}): raise memory=, or give temp_dir= a writable "
                "folder with more room",
            ) from error


class OnDisk:
    """A 1-D array in a store's file. A slice of it is read into memory."""

    def __init__(self, store: Store, offset: int, dtype: np.dtype[Any], length: int) -> None:
        self.store, self.offset, self.dtype, self.length = store, offset, dtype, length

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, part: slice) -> NDArray[Any]:
        start, stop, _ = part.indices(self.length)
        out = np.empty(stop - start, self.dtype)
        self.store.read(self.offset + start * self.dtype.itemsize, out)
        return out

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (self[:],)


Stored: TypeAlias = NDArray[Any] | OnDisk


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
