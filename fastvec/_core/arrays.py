"""Arrays laid out as the kernels want them."""

import math

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ids = NDArray[np.int32]
Counts = NDArray[np.int64]

LINE = 16  # floats in a 64-byte cache line, and in the widest register


def padded(length: int) -> int:
    """`length` rounded up to whole cache lines."""
    return -(-length // LINE) * LINE


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line and share no line with any other array."""
    size = math.prod(shape)
    block = np.zeros(size + 2 * LINE, np.float32)
    start = -block.ctypes.data // block.itemsize % LINE
    return block[start : start + size].reshape(shape)


def padded_rows(matrix: Floats | None, rows: int, dim: int) -> Floats:
    """`matrix`, or zeros, in writable rows of whole cache lines. It is copied only if need be."""
    if matrix is not None and matrix.shape == (rows, padded(dim)):
        is_aligned = matrix.ctypes.data % (4 * LINE) == 0
        if is_aligned and matrix.flags.carray and matrix.dtype == np.float32:
            return matrix
    out = aligned_zeros(rows, padded(dim))
    if matrix is not None:
        out[:, :dim] = matrix[:, :dim]
    return out
