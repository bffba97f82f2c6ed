"""The passes over rows that an exchange between nodes takes. distributed/exchange.py has the rule.

`matrix` may be padded, and `agreed` has the true width.
"""

from libc.math cimport sqrt
from libc.stdint cimport int32_t

import numpy as np

cdef enum:
    LANES = 8  # independent sums, which the compiler can keep in vector registers


def take(const float[:, ::1] matrix, const float[:, ::1] agreed, const int32_t[::1] rows):
    """matrix[rows] - agreed[rows]"""
    cdef Py_ssize_t i, k, dim = agreed.shape[1]
    result = np.empty((rows.shape[0], dim), np.float32)
    cdef float[:, ::1] out = result
    cdef const float* now
    cdef const float* before
    with nogil:
        for i in range(rows.shape[0]):
            now, before = &matrix[rows[i], 0], &agreed[rows[i], 0]
            for k in range(dim):
                out[i, k] = now[k] - before[k]
    return result


def settle(
    float[:, ::1] matrix,
    float[:, ::1] agreed,
    const int32_t[::1] rows,
    const float[:, ::1] sent,
    const float[:, ::1] merged,
):
    """agreed[rows] += merged, and matrix[rows] += merged - sent."""
    cdef Py_ssize_t i, k, dim = agreed.shape[1]
    cdef float* row
    if not rows.shape[0] == sent.shape[0] == merged.shape[0]:
        raise ValueError("the nodes disagree on the rows to exchange: give all the same fastvec")
    with nogil:
        for i in range(rows.shape[0]):
            row = &agreed[rows[i], 0]
            for k in range(dim):
                row[k] += merged[i, k]
            row = &matrix[rows[i], 0]
            for k in range(dim):
                row[k] += merged[i, k] - sent[i, k]


def add(float[:, ::1] total, double[:, ::1] lengths, const float[:, ::1] part):
    """total += part, and each row of `lengths` gains (|row|, |row|^2) of the part's."""
    cdef Py_ssize_t i, j, k, dim = total.shape[1], whole = dim - dim % LANES
    cdef float[LANES] sums
    cdef double square
    cdef const float* row
    if part.shape[0] != total.shape[0]:
        raise ValueError("the nodes disagree on the rows to exchange: give all the same fastvec")
    with nogil:
        for i in range(total.shape[0]):
            row, square = &part[i, 0], 0
            for k in range(dim):
                total[i, k] += row[k]
            for j in range(LANES):
                sums[j] = 0
            for k in range(dim // LANES):
                for j in range(LANES):
                    sums[j] += row[k * LANES + j] * row[k * LANES + j]
            for k in range(whole, dim):
                square += row[k] * row[k]
            for j in range(LANES):
                square += sums[j]
            lengths[i, 0] += sqrt(square)
            lengths[i, 1] += square
