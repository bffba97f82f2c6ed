# The row operations over BLAS, for CPUs without a SIMD target. rows.h says what each does.

from libc.math cimport expf
from libc.string cimport memset
from scipy.linalg.cython_blas cimport saxpy, sdot


cdef inline float dot(const float* x, const float* y, Py_ssize_t dim) noexcept nogil:
    cdef int n = <int>dim, one = 1
    return sdot(&n, <float*>x, &one, <float*>y, &one)


cdef inline void add_scaled(float* y, float scale, const float* x, Py_ssize_t dim) noexcept nogil:
    cdef int n = <int>dim, one = 1
    saxpy(&n, &scale, <float*>x, &one, y, &one)


cdef inline void gather(
    float* out, float scale, float** rows, Py_ssize_t n, Py_ssize_t dim
) noexcept nogil:
    cdef Py_ssize_t j
    memset(out, 0, dim * sizeof(float))
    for j in range(n):
        add_scaled(out, scale, rows[j], dim)


cdef inline void dots(
    float* scores, const float* hidden, float** rows, Py_ssize_t n, Py_ssize_t dim
) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(n):
        scores[j] = dot(hidden, rows[j], dim)


cdef inline void update(
    float* gradient, const float* hidden, float** rows, const float* steps,
    Py_ssize_t n, Py_ssize_t dim,
) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(n):
        add_scaled(gradient, steps[j], rows[j], dim)
        add_scaled(rows[j], steps[j], hidden, dim)


cdef inline float clipped_exp(float x) noexcept nogil:
    return expf(min(max(x, <float>-30), <float>30))


cdef inline void logistic_steps(
    float* steps, float alpha, const float* weights, const float* labels,
    const float* scores, Py_ssize_t n,
) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(n):
        steps[j] = alpha * weights[j] * (labels[j] - 1 / (1 + clipped_exp(-scores[j])))


cdef inline float exponentiate(float* x, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t j
    cdef float top = x[0]
    cdef double total = 0
    for j in range(n):
        top = max(top, x[j])
    for j in range(n):
        x[j] = clipped_exp(x[j] - top)
        total += x[j]
    return <float>total
