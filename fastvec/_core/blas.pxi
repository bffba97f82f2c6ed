# Matrix products in row-major terms. BLAS's column-major order stays in this file.

from cpython.pycapsule cimport PyCapsule_GetName, PyCapsule_GetPointer

ctypedef void (*Sgemm)(
    char*, char*, int*, int*, int*, float*, float*, int*, float*, int*, float*, float*, int*
) noexcept nogil


cdef Sgemm load_sgemm() except NULL:
    """A cimport would make every user of this module wait for scipy.linalg to load."""
    from scipy.linalg import cython_blas
    capsule = cython_blas.__pyx_capi__["sgemm"]
    return <Sgemm>PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule))


cdef struct Matrix:
    float* data
    int stride
    char layout  # "N" as stored, or "T" for its transpose


cdef inline void multiply(
    Sgemm sgemm, Matrix c, float keep, Matrix a, Matrix b, int rows, int columns, int inner
) noexcept nogil:
    """c = keep * c + a @ b, computed as its transpose, b.T @ a.T."""
    cdef float one = 1
    sgemm(
        &b.layout, &a.layout, &columns, &rows, &inner,
        &one, b.data, &b.stride, a.data, &a.stride, &keep, c.data, &c.stride,
    )


cdef inline Matrix transposed(Matrix matrix) noexcept nogil:
    return Matrix(matrix.data, matrix.stride, c"T")
