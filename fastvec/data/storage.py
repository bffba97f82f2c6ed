"""Keeps arrays within a memory budget, by moving the rest to a temporary file."""

import math
import mmap
import os
import sys
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from numbers import Real
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._core.arrays import Ids
from .._core.machine import free_memory, worker_count

Folder: TypeAlias = str | os.PathLike[str] | None

MIN_MEMORY = 16 << 20
MAX_MEMORY = 1 << 60  # sums with it still fit 64 bits


class Budget:
    """Shares out `memory` between a corpus's ids and the work that is done on them."""

    def __init__(self, memory: float | None, temp_dir: Folder, workers: int | None) -> None:
        if memory is None:
            self.work_room = max(free_memory() // 2, MIN_MEMORY)
            self.ids_room = self.work_room // 2
        elif isinstance(memory, Real) and MIN_MEMORY <= memory < math.inf:
            # Ids train as fast from a file, which the system caches if it can, so they get little.
            room = min(int(memory), MAX_MEMORY)
            self.ids_room = room // 10
            self.work_room = room - self.ids_room
        else:
            raise ValueError(
                f"memory={memory!r}: give a number of bytes, at least {MIN_MEMORY:,}, "
                "such as 4e9 for 4 GB"
            )
        self.memory = memory
        self.temp_dir = None if temp_dir is None else os.path.expanduser(temp_dir)  # noqa: PTH111
        self.workers = worker_count(workers)

    def in_flight(self, room: int, smallest: int, largest: int) -> tuple[int, int]:
        """(threads, the size of an item) such that the items of `threads.in_order` fit `room`."""
        workers = min(self.workers, max(1, room // smallest - 1))
        return workers, max(1, min(largest, room // (workers + 1)))


class Store:
    """Holds up to `room` bytes in memory. Its file is private and has no name, so the system
    removes it however the process ends. As a context manager it closes after an error only."""

    def __init__(self, room: int, folder: Folder, what: str = "the co-occurrence counts") -> None:
        self.room, self.folder, self.what = room, folder, what
        self.size = 0  # bytes, in memory and in the file
        self.file: IO[bytes] | None = None
        self.lock = threading.Lock()

    def keep(self, array: NDArray[Any]) -> "Stored":
        self.size += array.nbytes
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
        with self._explained():
            data = out.view(np.uint8).data
            while data:
                if not (size := self._read_at(offset, data)):
                    raise OSError("the file has been cut short")
                data, offset = data[size:], offset + size

    def _read_at(self, offset: int, data: memoryview) -> int:
        assert self.file is not None
        if sys.platform == "win32":
            with self.lock:
                self.file.seek(offset)
                return self.file.readinto(data)
        # Forked processes share the file's position, and no lock of ours would keep them apart.
        return os.preadv(self.file.fileno(), [data], offset)

    def mapped(self) -> mmap.mmap:
        """The whole file, read-only. The map stays good after `close`."""
        assert self.file is not None
        with self._explained():
            return mmap.mmap(self.file.fileno(), 0, access=mmap.ACCESS_READ)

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
                f"{self.what} pass the memory budget, and the temporary folder "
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


def collect(blocks: Iterable[NDArray[Any]], budget: Budget) -> Ids:
    """Blocks of ids as one array: in memory if it fits, and otherwise mapped from a temporary
    file, which lasts as long as the array. Walk it with `paging`."""
    held = bytearray()  # it grows in place, where joining arrays would double the memory
    with closing(Store(0, budget.temp_dir, "the corpus's ids")) as store:
        for block in blocks:
            if store.file is None and len(held) + block.nbytes <= budget.ids_room:
                held += block.data
                continue
            store.keep(np.frombuffer(held, np.uint8))
            store.keep(block)
            held = bytearray()
        return np.frombuffer(held if store.file is None else store.mapped(), np.int32)
