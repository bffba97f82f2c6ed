# One worker's view of a matrix that all workers train.
#
# Workers update the shared rows with no lock (Hogwild). The race is deliberate: two seldom meet
# on a rare row, and a lost update is only a little noise. On frequent rows they would meet all
# the time and fight over cache lines, so each worker trains its own copy of those, and merges
# it back after every chunk.

cimport cython
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from .prefetch cimport prefetch_row

from .arrays import aligned_zeros, padded


@cython.final
cdef class Replica:
    """The first `dim` columns of `matrix`, with private copies of the rows listed in `hot`.

    slots[row] is the row's place in `hot`, or -1.
    """

    cdef float[:, ::1] shared, private, merged, change
    cdef const int32_t[::1] hot, slots
    cdef readonly Py_ssize_t dim

    def __init__(self, matrix, Py_ssize_t dim, hot, slots):
        self.shared, self.dim, self.hot, self.slots = matrix, dim, hot, slots
        self.private = aligned_zeros(max(len(hot), 1), padded(dim))
        self.merged = aligned_zeros(len(hot), padded(dim))  # each copy as the last merge left it
        self.change = aligned_zeros(1, padded(dim))

    cdef inline float* row(self, Py_ssize_t i) noexcept nogil:
        cdef Py_ssize_t slot = self.slots[i]
        # Selecting by index, not by a branch: which kind of row comes next is unpredictable.
        cdef size_t[2] address = [
            <size_t>&self.shared[i, 0], <size_t>&self.private[max(slot, 0), 0]
        ]
        return <float*>address[slot >= 0]

    cdef inline void prefetch(self, Py_ssize_t i) noexcept nogil:
        prefetch_row(self.row(i), self.dim)

    cdef inline void copy_row(self, Py_ssize_t slot) noexcept nogil:
        memcpy(&self.private[slot, 0], &self.shared[self.hot[slot], 0], self.dim * sizeof(float))
        memcpy(&self.merged[slot, 0], &self.private[slot, 0], self.dim * sizeof(float))

    def pull(self):
        """Starts the private copies afresh from the shared rows."""
        cdef Py_ssize_t slot
        with nogil:
            for slot in range(self.hot.shape[0]):
                self.copy_row(slot)

    def merge(self):
        """Adds this worker's changes to the shared rows, and takes up everyone else's.

        With d its own change to a row and g the others' change since it last merged, it adds
        d - clip(d.g / g.g, 0, 1) * g: it leaves out the part of its move that the others have
        already made. Plain sums overshoot by the number of workers; means waste their work.
        """
        cdef Py_ssize_t slot, dim = self.dim, rows = self.hot.shape[0]
        cdef float* g = &self.change[0, 0]
        cdef float* d
        cdef float* shared
        cdef float overlap
        with nogil:
            for slot in range(rows):
                if slot + 4 < rows:
                    prefetch_row(&self.shared[self.hot[slot + 4], 0], dim)
                shared, d = &self.shared[self.hot[slot], 0], &self.private[slot, 0]
                gather(g, 1, &shared, 1, dim)
                add_scaled(g, -1, &self.merged[slot, 0], dim)
                add_scaled(d, -1, &self.merged[slot, 0], dim)
                overlap = dot(d, g, dim)
                if overlap > 0:
                    add_scaled(d, -overlap / max(dot(g, g, dim), overlap), g, dim)
                add_scaled(shared, 1, d, dim)
                self.copy_row(slot)
