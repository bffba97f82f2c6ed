cdef extern from * nogil:
    """
    #if defined(__GNUC__)
    #define fastvec_prefetch(p) __builtin_prefetch(p, 1) /* to be written */
    #elif defined(_M_X64)
    #include <xmmintrin.h>
    #define fastvec_prefetch(p) _mm_prefetch((const char *)(p), _MM_HINT_T0)
    #else
    #define fastvec_prefetch(p) ((void)(p))
    #endif
    """
    void prefetch "fastvec_prefetch"(const void* address)


cdef inline void prefetch_row(const float* row, Py_ssize_t dim) noexcept nogil:
    """Asks for every 64-byte cache line that the row lies in."""
    cdef Py_ssize_t i
    for i in range(0, dim, 16):
        prefetch(row + i)
    prefetch(row + dim - 1)
