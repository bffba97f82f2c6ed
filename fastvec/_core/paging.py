"""Walks an array that may be mapped from a file, without leaving it all in resident memory."""

import mmap
import sys
from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Scalar = TypeVar("Scalar", bound=np.generic)

STRIDE = 2 << 20  # bytes, and the most that one page fault maps
LAG = 32 * STRIDE  # how far a slow thread may fall behind the others and still be swept up after


def _mapping(array: Any) -> mmap.mmap | None:
    """Only a read-only map will do: dropping the pages of a private one would undo its edits."""
    if not (isinstance(array, np.ndarray) and array.flags.c_contiguous):
        return None
    while isinstance(array, np.ndarray | memoryview):
        array = array.base if isinstance(array, np.ndarray) else array.obj
    return array if isinstance(array, mmap.mmap) and memoryview(array).readonly else None


def is_mapped(array: Any) -> bool:
    return _mapping(array) is not None


def release(array: Any, start: int, stop: int) -> None:
    """Says that a forward walk is done with array[start:stop]. The array stays as it is: its
    pages only leave this process, a stride at a time, and come back if they are read again."""
    if sys.platform != "win32" and (mapping := _mapping(array)) is not None:
        origin = array.ctypes.data - np.frombuffer(mapping, np.uint8).ctypes.data
        first, last = (origin + min(at, len(array)) * array.strides[0] for at in (start, stop))
        if first < last and (first // STRIDE < last // STRIDE or stop >= len(array)):
            first = max(first - LAG, 0) // STRIDE * STRIDE
            mapping.madvise(mmap.MADV_DONTNEED, first, last - first)


def pieces(array: NDArray[Scalar], length: int | None = None) -> Iterator[NDArray[Scalar]]:
    """Consecutive slices of a 1-D array. Each is released when the next is asked for."""
    length = length or STRIDE // array.itemsize
    for start in range(0, len(array), length):
        yield array[start : start + length]
        release(array, start, start + length)
