# One worker's view of a matrix that all workers train.
#
# Workers update the shared rows with no lock (Hogwild). The race is deliberate: two seldom meet
# on a rare row, and a lost update is only a little noise. On frequent rows they would meet all
# the time and fight over cache lines, so each worker trains its own copy of those, and merges
# it back after every chunk. training/replicas.py explains the merge rule.

cimport cython
from libc.math cimport sqrtf
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from .prefetch cimport prefetch_row

import numpy as np

from .arrays import aligned_zeros, padded


cdef struct RowMap:
    # Where a replica's rows are. Loops take a copy, which then stays in registers.
    size_t shared
    size_t shared_bytes  # from one row to the next
    size_t private
    size_t private_bytes
    const int32_t* slots
    Py_ssize_t last_slot


cdef inline float* find_row(const RowMap* rows, Py_ssize_t i) noexcept nogil:
    cdef Py_ssize_t slot = rows.slots[min(i, rows.last_slot)]
    cdef size_t shared = rows.shared + i * rows.shared_bytes, is_shared = -<size_t>(slot < 0)
    cdef size_t private = rows.private + slot * rows.private_bytes
    # A mask, not a branch: which kind of row comes next is unpredictable.
    return <float*>(shared & is_shared | private & ~is_shared)


cdef float normalize_into(float* unit, const float* x, Py_ssize_t dim) noexcept nogil:
    """Returns |x|, and sets `unit` to x / |x| unless x is zero."""
    cdef float norm = sqrtf(dot(x, x, dim))
    if norm > 1e-15:
        gather(unit, 1 / norm, <float**>&x, 1, dim)
    return norm


@cython.final
cdef class Replica:
    """The first `dim` columns of `matrix`, with private copies of the rows listed in `hot`.

    slots[row] is the row's place in `hot`, or -1. Its last entry, -1, serves all later rows:
    hot rows mostly come first, which keeps the table small enough to stay in cache.
    `loads` says how hard the other workers train each hot row during one chunk.
    """

    cdef float[:, ::1] shared, private, merged, axes, work
    cdef const int32_t[::1] hot, slots
    cdef const float[::1] loads
    cdef RowMap rows
    cdef Py_ssize_t dim

    def __init__(self, matrix, Py_ssize_t dim, hot, slots, loads):
        self.shared, self.dim, self.hot, self.slots, self.loads = matrix, dim, hot, slots, loads
        self.private = aligned_zeros(max(len(hot), 1), padded(dim))
        self.merged = aligned_zeros(len(hot), padded(dim))  # each copy as the last merge left it
        self.axes, self.work = aligned_zeros(2, 2, padded(dim))
        np.asarray(self.axes)[:, :dim] = np.cos(np.outer([1, 2], np.arange(dim))) / dim**0.5
        self.rows = RowMap(
            <size_t>&self.shared[0, 0], self.shared.strides[0],
            <size_t>&self.private[0, 0], self.private.strides[0],
            &self.slots[0], self.slots.shape[0] - 1,
        )

    cdef inline void copy_row(self, Py_ssize_t slot) noexcept nogil:
        memcpy(&self.private[slot, 0], &self.shared[self.hot[slot], 0], self.dim * sizeof(float))
        memcpy(&self.merged[slot, 0], &self.private[slot, 0], self.dim * sizeof(float))

    def pull(self):
        """Starts the private copies afresh from the shared rows."""
        cdef Py_ssize_t slot
        with nogil:
            for slot in range(self.hot.shape[0]):
                self.copy_row(slot)

    def spectrum(self, int iterations):
        """The two largest eigenvalues of the mean of x x^T over the hot rows x, by their loads.

        The power iteration goes on from the last call's eigenvectors, which change slowly.
        """
        cdef Py_ssize_t slot, k, dim = self.dim
        cdef float top = 0, second = 0, total, load
        cdef const float* row
        with nogil:
            for _ in range(iterations):
                self.work[:, :] = 0
                total = 1e-30
                for slot in range(self.hot.shape[0]):
                    row, load = &self.private[slot, 0], self.loads[slot]
                    total += load
                    for k in range(2):
                        add_scaled(
                            &self.work[k, 0], load * dot(row, &self.axes[k, 0], dim), row, dim
                        )
                top = normalize_into(&self.axes[0, 0], &self.work[0, 0], dim) / total
                load = dot(&self.work[1, 0], &self.axes[0, 0], dim)
                add_scaled(&self.work[1, 0], -load, &self.axes[0, 0], dim)
                second = normalize_into(&self.axes[1, 0], &self.work[1, 0], dim) / total
        return top, second

    def merge(self, Replica partner not None, float top, float rest, float least):
        """Adds this worker's change to each shared row, and takes up everyone else's.

        The change is scaled by 1 / (load * top) along the partner's first eigenvector and by
        1 / (load * rest) across it, each kept between `least` and 1.
        """
        cdef Py_ssize_t slot, dim = self.dim, rows = self.hot.shape[0]
        cdef const float* axis = &partner.axes[0, 0]
        cdef float* change
        cdef float along, across
        with nogil:
            for slot in range(rows):
                if slot + 4 < rows:
                    prefetch_row(&self.shared[self.hot[slot + 4], 0], dim)
                along = max(1 / max(self.loads[slot] * top, 1), least)
                across = max(1 / max(self.loads[slot] * rest, 1), least)
                change = &self.private[slot, 0]
                add_scaled(change, -1, &self.merged[slot, 0], dim)
                add_scaled(change, (along / across - 1) * dot(change, axis, dim), axis, dim)
                add_scaled(&self.shared[self.hot[slot], 0], across, change, dim)
                self.copy_row(slot)
