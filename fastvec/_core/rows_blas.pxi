# The row operations over BLAS, for CPUs without a SIMD target. rows.h says what each does.

from libc.math cimport expf
from libc.string cimport memset
from scipy.linalg.cython_blas cimport saxpy, sdot, sgemv, sger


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


# To BLAS, which is column-major, a batch is a matrix of `dim` rows and 4 columns.

cdef inline void batch_dots(
    float* scores, float** rows, const float* batch, Py_ssize_t stride, Py_ssize_t dim
) noexcept nogil:
    cdef int m = <int>dim, four = 4, lead = <int>stride, one = 1, j
    cdef float unit = 1, zero = 0
    for j in range(2):
        sgemv(
            "T", &m, &four, &unit, <float*>batch, &lead, rows[j], &one, &zero, scores + 4 * j, &one
        )


cdef inline void batch_gather(
    float* batch, Py_ssize_t stride, const float* weights, float** rows,
    Py_ssize_t n, Py_ssize_t dim,
) noexcept nogil:
    cdef int m = <int>dim, four = 4, lead = <int>stride, one = 1
    cdef float unit = 1
    cdef Py_ssize_t j
    memset(batch, 0, 4 * stride * sizeof(float))
    for j in range(n):
        sger(&m, &four, &unit, rows[j], &one, <float*>weights + 4 * j, &one, batch, &lead)


cdef inline void batch_scatter(
    float** rows, const float* weights, const float* batch, Py_ssize_t stride, Py_ssize_t dim
) noexcept nogil:
    cdef int m = <int>dim, four = 4, lead = <int>stride, one = 1, j
    cdef float unit = 1
    for j in range(2):
        sgemv(
            "N", &m, &four, &unit, <float*>batch, &lead, <float*>weights + 4 * j, &one,
            &unit, rows[j], &one,
        )


cdef inline float clipped_exp(float x) noexcept nogil:
    return expf(min(max(x, <float>-30), <float>30))


cdef inline void logistic_steps(
    float* steps, float alpha, const float* positives, const float* weights,
    const float* scores, Py_ssize_t n,
) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(n):
        steps[j] = alpha * (positives[j] - weights[j] / (1 + clipped_exp(-scores[j])))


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
