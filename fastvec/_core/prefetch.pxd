cdef extern from "prefetch.h" nogil:
    void prefetch "fastvec_prefetch"(const void* address)
    void prefetch_to_read "fastvec_prefetch_to_read"(const void* address)


cdef inline void prefetch_row(const float* row, Py_ssize_t dim) noexcept nogil:
    """Asks for every 64-byte cache line that the row lies in."""
    cdef Py_ssize_t i
    for i in range(0, dim, 16):
        prefetch(row + i)
    prefetch(row + dim - 1)


cdef inline void prefetch_row_to_read(const float* row, Py_ssize_t dim) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(0, dim, 16):
        prefetch_to_read(row + i)
    prefetch_to_read(row + dim - 1)
