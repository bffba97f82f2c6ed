# Cosines, the best k of many scores, and sums of rows. No norm is ever kept between calls.
# A row that is zero or not finite has no direction: its cosine with anything is 0.

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int64_t, uint16_t, uint32_t
from libc.string cimport memcpy, memset


cdef inline bint fits_float(float square) noexcept nogil:
    """Whether a sum of squares came through float32 without overflow or underflow."""
    return <float>1e-30 < square < <float>1e30


cdef double wide_dot(const float* x, const float* y, Py_ssize_t dim) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(dim):
        total += <double>x[i] * y[i]
    return total


cdef inline double inverse_norm(const float* row, Py_ssize_t dim) noexcept nogil:
    cdef double square = dot(row, row, dim)
    if not fits_float(<float>square):
        square = wide_dot(row, row, dim)
    return 1 / sqrt(square) if 0 < square < INFINITY else 0


def cosines(const float[:, ::1] rows, const float[::1] unit, float[::1] out, float[::1] work):
    """out[i] = rows[i] . unit / |rows[i]|. `work` is as long as `out`."""
    cdef Py_ssize_t n = rows.shape[0], dim = rows.shape[1], quarter = (n + 3) // 4, i, j
    cdef Py_ssize_t at[4]
    cdef const float* group[4]
    cdef float sums[8]
    cdef double scale
    with nogil:
        # One row from each quarter: four long streams suit the hardware's prefetcher.
        for i in range(quarter):
            for j in range(4):
                at[j] = min(i + j * quarter, n - 1)
                group[j] = &rows[at[j], 0]
            dots_and_squares(sums, group, &unit[0], dim)
            for j in range(4):
                if fits_float(sums[4 + j]):
                    out[at[j]], work[at[j]] = sums[j], sums[4 + j]
                else:
                    scale = inverse_norm(group[j], dim)
                    out[at[j]] = <float>(scale * wide_dot(group[j], &unit[0], dim) if scale else 0)
                    work[at[j]] = 1
        divide_by_roots(&out[0], &work[0], n)


def normalize(const float[:, ::1] rows, float[:, ::1] out):
    """out[i] = rows[i] / |rows[i]|"""
    cdef Py_ssize_t dim = rows.shape[1], i, j
    cdef double scale
    with nogil:
        for i in range(rows.shape[0]):
            scale = inverse_norm(&rows[i, 0], dim)
            if scale:
                for j in range(dim):
                    out[i, j] = <float>(scale * rows[i, j])
            else:
                memset(&out[i, 0], 0, dim * sizeof(float))


def widen(const uint16_t[::1] halves, float[::1] out):
    """float16 to float32, without the branches that keep NumPy's own cast from vectorising."""
    cdef Py_ssize_t i
    cdef uint32_t size, normal, small, is_small, bits
    cdef float subnormal
    with nogil:
        for i in range(halves.shape[0]):
            size = halves[i] & 0x7FFF
            # Rebase the exponent from 15 to 127, and twice over for infinity and NaN.
            normal = (size << 13) + (<uint32_t>(112 << 23) << (size >= 0x7C00))
            subnormal = <float><int>size * <float>(1.0 / (1 << 24))
            memcpy(&small, &subnormal, 4)
            is_small = -<uint32_t>(size < 0x400)
            bits = (small & is_small) | (normal & ~is_small) | <uint32_t>(halves[i] >> 15) << 31
            memcpy(&out[i], &bits, 4)


cdef inline bint is_listed(const int64_t* items, Py_ssize_t n, int64_t item) noexcept nogil:
    cdef Py_ssize_t low = 0, high = n, middle
    while low < high:
        middle = (low + high) // 2
        if items[middle] < item:
            low = middle + 1
        else:
            high = middle
    return low < n and items[low] == item


cdef class Leaders:
    """For each query, a heap of the k best (score, row) so far, with the worst at its root.

    Rows must be offered in rising order, so that the earlier of two equal scores stays.
    `skip` is sorted and lists what is never kept: query * 2^40 + row, with query -1 for all.
    """

    cdef float[:, ::1] scores
    cdef int64_t[:, ::1] rows
    cdef const int64_t[::1] skip

    def __init__(self, float[:, ::1] scores, int64_t[:, ::1] rows, const int64_t[::1] skip):
        self.scores, self.rows, self.skip = scores, rows, skip

    cdef inline bint skips(self, int64_t query, int64_t row) noexcept nogil:
        cdef Py_ssize_t n = self.skip.shape[0]
        return n and is_listed(&self.skip[0], n, query * (<int64_t>1 << 40) + row)

    cdef void take(
        self, Py_ssize_t query, const float* scores, const int64_t* rows, Py_ssize_t n
    ) noexcept nogil:
        cdef float* heap = &self.scores[query, 0]
        cdef int64_t* held = &self.rows[query, 0]
        cdef Py_ssize_t k = self.scores.shape[1], i = first_above(scores, n, heap[0]), at, child
        while i < n:
            if not (self.skips(query, rows[i]) or self.skips(-1, rows[i])):
                at, child = 0, 1
                while child < k:
                    if child + 1 < k and (
                        heap[child + 1] < heap[child]
                        or (heap[child + 1] == heap[child] and held[child + 1] > held[child])
                    ):
                        child += 1
                    if heap[child] >= scores[i]:
                        break
                    heap[at], held[at] = heap[child], held[child]
                    at, child = child, 2 * child + 1
                heap[at], held[at] = scores[i], rows[i]
            i += 1
            i += first_above(scores + i, n - i, heap[0])

    def offer(self, const float[:, ::1] scores, const int64_t[::1] rows):
        """scores[q, i] is the score of rows[i] for query q."""
        cdef Py_ssize_t query
        with nogil:
            for query in range(scores.shape[0]):
                self.take(query, &scores[query, 0], &rows[0], rows.shape[0])

    def offer_analogies(
        self, const float[:, ::1] cosine, const int64_t[::1] rows,
        const int64_t[:, ::1] triples, bint multiply, float[::1] work,
    ):
        """Query q is "a is to b as c is to ?", where triples[q] names three rows of `cosine`.

        3CosAdd is b + c - a. 3CosMul is b'c' / (a' + 1e-6), with x' = (1 + x) / 2.
        """
        cdef Py_ssize_t n = rows.shape[0], query, i
        cdef const float* a
        cdef const float* b
        cdef const float* c
        cdef float* scores = &work[0]
        cdef float one = 1, two = 2, least = 4e-6
        with nogil:
            for query in range(triples.shape[0]):
                a = &cosine[triples[query, 0], 0]
                b = &cosine[triples[query, 1], 0]
                c = &cosine[triples[query, 2], 0]
                if multiply:
                    for i in range(n):
                        scores[i] = (one + b[i]) * (one + c[i]) / (two * (one + a[i]) + least)
                else:
                    for i in range(n):
                        scores[i] = b[i] + c[i] - a[i]
                self.take(query, scores, &rows[0], n)
