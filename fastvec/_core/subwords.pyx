"""fastText's character n-grams: their hashes, their rows, and the vectors made of them.

Lists by word are ragged arrays: word w has items[starts[w]:starts[w + 1]].
"""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memchr, memcpy, memset

from .prefetch cimport prefetch, prefetch_row

import numpy as np

cdef enum:
    ABSENT = -1
    SLOTS_AHEAD = 24
    ROWS_AHEAD = 8


cdef inline bint continues(uint8_t byte) noexcept nogil:
    """Whether this byte of UTF-8 belongs to the character before it."""
    return byte & 0xC0 == 0x80


cdef Py_ssize_t hash_word(
    const uint8_t* word, Py_ssize_t size, int min_n, int max_n, uint32_t bucket, int32_t* out
) noexcept nogil:
    """32-bit FNV-1a of each n-gram. fastText sign-extends each byte, so everybody has to."""
    cdef Py_ssize_t start, at, n, found = 0
    cdef uint32_t value
    for start in range(size):
        at, n, value = start, 0, 2166136261U
        while at < size and n < max_n and not continues(word[start]):
            value = (value ^ <uint32_t><int8_t>word[at]) * 16777619U
            at += 1
            if at == size or not continues(word[at]):
                n += 1
                if n >= min_n and not (n == 1 and (start == 0 or at == size)):
                    out[found] = <int32_t>(value % bucket)
                    found += 1
    return found


def hash_words(list words, int min_n, int max_n, uint32_t bucket):
    """(starts, buckets) for a list of bytes, each already in its brackets."""
    cdef Py_ssize_t w, i, characters, lengths, room = 0, n = len(words)
    cdef bytes text = b"".join(words)
    cdef const uint8_t* word = text
    cdef int64_t[::1] sizes = np.empty(n, np.int64), starts = np.zeros(n + 1, np.int64)
    for w in range(n):
        sizes[w], characters = len(<bytes>words[w]), 0
        for i in range(sizes[w]):
            characters += not continues(word[i])
        lengths = max(0, min(max_n, characters) - min_n + 1)
        room += lengths * (characters - min_n + 1) - lengths * (lengths - 1) // 2
        word += sizes[w]
    result = np.empty(room + 1, np.int32)
    cdef int32_t[::1] buckets = result
    word = text
    with nogil:
        for w in range(n if bucket else 0):
            i = starts[w]
            starts[w + 1] = i + hash_word(word, sizes[w], min_n, max_n, bucket, &buckets[i])
            word += sizes[w]
    return starts.base, result[:starts[n]]


@cython.final
cdef class BucketMap:
    """A hash table from some distinct buckets to a number for each."""

    cdef int32_t[:, ::1] slots  # (bucket, number): open addressing, at most half full
    cdef int bits

    def __init__(self, const int32_t[::1] buckets, const int32_t[::1] numbers):
        self.bits = max(1, (2 * len(buckets)).bit_length())
        self.slots = np.full((<Py_ssize_t>1 << self.bits, 2), ABSENT, np.int32)
        cdef Py_ssize_t i
        cdef int32_t* slot
        with nogil:
            for i in range(buckets.shape[0]):
                if i + SLOTS_AHEAD < buckets.shape[0]:
                    prefetch(&self.slots[self.home(buckets[i + SLOTS_AHEAD]), 0])
                slot = self.probe(buckets[i])
                slot[0], slot[1] = buckets[i], numbers[i]

    cdef inline size_t home(self, int32_t bucket) noexcept nogil:
        return <uint64_t>bucket * 0x9E3779B97F4A7C15ULL >> (64 - self.bits)

    cdef inline int32_t* probe(self, int32_t bucket) noexcept nogil:
        cdef size_t at = self.home(bucket)
        while (self.slots[at, 0] != bucket) & (self.slots[at, 0] != ABSENT):
            at = (at + 1) & (self.slots.shape[0] - 1)
        return &self.slots[at, 0]

    def translate(self, int32_t[::1] buckets):
        """Replaces each bucket by its number, or by -1."""
        cdef Py_ssize_t i
        with nogil:
            for i in range(buckets.shape[0]):
                if i + SLOTS_AHEAD < buckets.shape[0]:
                    prefetch(&self.slots[self.home(buckets[i + SLOTS_AHEAD]), 0])
                buckets[i] = self.probe(buckets[i])[1]


def without_repeats(const int64_t[::1] starts, const int32_t[::1] items, Py_ssize_t distinct):
    """(starts, items, how often the word had each), for items from 0 to `distinct` - 1."""
    cdef Py_ssize_t w, i, n = 0
    cdef int64_t[::1] new_starts = np.zeros(starts.shape[0], np.int64)
    cdef int64_t[::1] place = np.full(distinct, ABSENT, np.int64)  # where each was last put
    cdef int32_t[::1] kept = np.empty(items.shape[0], np.int32)
    cdef float[::1] counts = np.zeros(items.shape[0], np.float32)
    with nogil:
        for w in range(starts.shape[0] - 1):
            for i in range(starts[w], starts[w + 1]):
                prefetch(&place[items[min(i + SLOTS_AHEAD, items.shape[0] - 1)]])
                if place[items[i]] < new_starts[w]:
                    place[items[i]], kept[n] = n, items[i]
                    n += 1
                counts[place[items[i]]] += 1
            new_starts[w + 1] = n
    return new_starts.base, kept.base[:n], counts.base[:n]


cdef inline void add_row(float* total, const uint8_t* row, Py_ssize_t dim) noexcept nogil:
    cdef Py_ssize_t j
    cdef float value
    for j in range(dim):
        memcpy(&value, row + j * sizeof(float), sizeof(float))
        total[j] += value


def compose(
    const uint8_t[:, ::1] word_matrix,
    const int64_t[::1] own,
    const uint8_t[:, ::1] ngram_matrix,
    const int64_t[::1] starts,
    const int32_t[::1] rows,
    float[:, ::1] out,
):
    """out[w] = the mean of word_matrix[own[w]] and the word's rows of ngram_matrix.

    An own row of -1 is left out; an n-gram's row of -1 counts as zeros. The matrices come as
    bytes, since fastText's files do not align their floats.
    """
    cdef Py_ssize_t w, i, j, n, dim = out.shape[1]
    cdef float* total
    with nogil:
        for w in range(out.shape[0]):
            total, n = &out[w, 0], starts[w + 1] - starts[w] + (own[w] >= 0)
            memset(total, 0, dim * sizeof(float))
            if own[w] >= 0:
                add_row(total, &word_matrix[own[w], 0], dim)
            for i in range(starts[w], starts[w + 1]):
                if i + ROWS_AHEAD < rows.shape[0] and rows[i + ROWS_AHEAD] != ABSENT:
                    prefetch_row(<const float*>&ngram_matrix[rows[i + ROWS_AHEAD], 0], dim)
                if rows[i] != ABSENT:
                    add_row(total, &ngram_matrix[rows[i], 0], dim)
            for j in range(dim if n else 0):
                total[j] *= <float>(1.0 / n)


def read_entries(bytes data not None, Py_ssize_t most):
    """(words, their 9-byte records, bytes used) for the whole entries of a fastText dictionary."""
    cdef const char* start = data
    cdef const char* at = start
    cdef const char* end = start + len(data)
    cdef const char* nul
    cdef list words = [], records = []
    while len(words) < most:
        nul = <const char*>memchr(at, 0, end - at)
        if nul == NULL or end - nul < 10:
            break
        words.append(PyBytes_FromStringAndSize(at, nul - at))
        records.append(PyBytes_FromStringAndSize(nul + 1, 9))
        at = nul + 10
    return words, b"".join(records), at - start
