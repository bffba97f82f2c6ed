# The row operations of search for CPUs without a SIMD target. cosine.h says what each does.

from libc.math cimport sqrtf


cdef inline void dots_and_squares(
    float* out, const float** rows, const float* query, Py_ssize_t dim
) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(4):
        out[j] = dot(rows[j], query, dim)
        out[4 + j] = dot(rows[j], rows[j], dim)


cdef inline void divide_by_roots(float* x, const float* squares, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        x[i] /= sqrtf(squares[i])


cdef inline Py_ssize_t first_above(const float* x, Py_ssize_t n, float bar) noexcept nogil:
    cdef Py_ssize_t i = 0
    while i < n and not x[i] > bar:
        i += 1
    return i
