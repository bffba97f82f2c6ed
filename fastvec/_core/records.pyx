"""The rows of word2vec's and GloVe's files, each a key and its numbers, to and from bytes."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int64_t
from libc.string cimport memchr, memcpy

include "decimals.pxi"


cdef inline bint is_gap(char c) noexcept nogil:
    return c == c' ' or c == c'\t'


cdef inline const char* after_gap(const char* p) noexcept nogil:
    while is_gap(p[0]):
        p += 1
    return p


cdef inline const char* read_line(
    const char* p, const char* end, float* row, Py_ssize_t dim, const char** key_end
) noexcept nogil:
    """Reads a plain line and returns the start of the next, or NULL."""
    cdef const char* field
    cdef Py_ssize_t i
    if is_gap(p[0]):
        return NULL
    while True:  # the key runs on over fields that cannot be numbers
        while not is_gap(p[0]):
            if p[0] == c'\n':
                return NULL
            p += 1
        field = after_gap(p)
        if not (field[0] & 0x80 or (c'a' <= field[0] | 32 <= c'z' and field[0] | 32 not in b"in")):
            break
        p = field
    key_end[0] = p
    for i in range(dim):
        if not is_gap(p[0]):
            return NULL
        p = read_float(after_gap(p + 1), end, row + i)
        if p == NULL:
            return NULL
    while is_gap(p[0]) or p[0] == c'\r':
        p += 1
    return p + 1 if p[0] == c'\n' else NULL


def read_text(bytes data, Py_ssize_t start, float[:, ::1] rows, int64_t[:, ::1] spans):
    """Fills `rows` from the lines at `start`, and `spans` with where each key starts and ends.

    Stops at the first line that is not plain. Returns the rows read and the new position.
    """
    cdef const char* base = data
    cdef const char* end = base + len(data)
    cdef const char* p = base + start
    cdef const char* key_end = NULL
    cdef const char* following
    cdef Py_ssize_t n = 0
    if not data.endswith(b"\n"):
        raise ValueError("the data must end with a newline")
    with nogil:
        while p < end and n < rows.shape[0]:
            following = read_line(p, end, &rows[n, 0], rows.shape[1], &key_end)
            if following == NULL:
                break
            spans[n, 0], spans[n, 1] = p - base, key_end - base
            p = following
            n += 1
    return n, p - base


def read_binary(bytes data, float[:, ::1] rows, int64_t[:, ::1] spans):
    """The same for binary rows. Stops at the first that is not whole."""
    cdef const char* base = data
    cdef const char* end = base + len(data)
    cdef const char* p = base
    cdef const char* space
    cdef Py_ssize_t n = 0, size = rows.shape[1] * sizeof(float)
    with nogil:
        while n < rows.shape[0]:
            while p < end and p[0] == c'\n':  # word2vec.c ends each row with one
                p += 1
            space = <const char*>memchr(p, c' ', end - p)
            if space == NULL or end - space <= size:
                break
            spans[n, 0], spans[n, 1] = p - base, space - base
            memcpy(&rows[n, 0], space + 1, size)
            p = space + 1 + size
            n += 1
    return n, p - base


def cut(bytes data, const int64_t[:, ::1] spans):
    """The keys that `spans` marks."""
    return [data[spans[i, 0]:spans[i, 1]] for i in range(spans.shape[0])]


def write_rows(bytes keys, const float[:, ::1] rows, bint binary):
    """The rows as a file holds them. `keys` has one line for each."""
    cdef Py_ssize_t n = rows.shape[0], dim = rows.shape[1], i, j
    if keys.count(b"\n") != n:
        raise ValueError("there must be one line of keys for each row")
    cdef Py_ssize_t width = sizeof(float) if binary else LONGEST_NUMBER
    cdef bytes out = PyBytes_FromStringAndSize(NULL, len(keys) + n * dim * width + 32)
    cdef const char* key = keys
    cdef char* base = out
    cdef char* p = base
    with nogil:
        for i in range(n):
            while key[0] != c'\n':
                p[0] = key[0]
                p += 1
                key += 1
            key += 1
            p[0] = c' '
            p += 1
            if binary:
                memcpy(p, &rows[i, 0], dim * sizeof(float))
                p += dim * sizeof(float)
            else:
                for j in range(dim):
                    p = write_float(p, rows[i, j])
                    p[0] = c' '
                    p += 1
                (p - 1)[0] = c'\n'
    return memoryview(out)[:p - base]
