cimport cython
from libc.stdint cimport int32_t, uint32_t, uint64_t


@cython.final
cdef class Windower:
    cdef const int32_t[::1] ids
    cdef const uint32_t[:, ::1] sampling
    cdef Py_ssize_t window
    cdef bint shrink, leftward, rightward
    cdef readonly int32_t[::1] words
    cdef readonly int32_t[:, ::1] spans
    cdef readonly Py_ssize_t n_words, n_spans
    cdef Py_ssize_t n_tokens, n_contexts
    cdef char[128] apart  # keeps what another worker writes off these cache lines

    cpdef int cut(self, Py_ssize_t start, Py_ssize_t stop, uint64_t key) except -1 nogil
