# Tokens as bytes, end to end. docs/formats.md describes them, since a saved corpus holds them.

cimport cython
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcmp, memcpy

import numpy as np


cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object text)


# Text is UTF-8, and an integer starts with one of these bytes, which UTF-8 never uses.
cdef enum:
    LARGE = 0xFC  # then hexadecimal digits
    NATURAL = 0xFD  # then 8 bytes
    NEGATIVE = 0xFE  # then 8 bytes of two's complement
    INTEGER_BYTES = 9

cdef object NUMPY_INTEGER = np.integer


cdef struct Packed:
    const uint8_t* data
    int32_t length
    uint8_t integer[INTEGER_BYTES]


cdef void* resized(void* block, size_t size) except NULL nogil:
    block = realloc(block, size)
    if block == NULL:
        with gil:
            raise MemoryError(f"{size:,} bytes for the corpus's distinct tokens")
    return block


cdef inline void pack_integer(Packed* out, uint64_t value, bint negative) noexcept nogil:
    out.integer[0] = NEGATIVE if negative else NATURAL
    memcpy(out.integer + 1, &value, 8)
    out.data, out.length = out.integer, INTEGER_BYTES


cdef inline object pack(Packed* out, token):
    """Returns the object that owns the bytes, or None if this is no string or integer."""
    cdef Py_ssize_t size
    cdef int overflow
    cdef int64_t value
    if isinstance(token, str):
        if PyUnicode_IS_ASCII(token):
            out.data = <const uint8_t*>PyUnicode_AsUTF8AndSize(token, &size)
            out.length = checked_length(size)
            return token
        token = str.encode(token, "utf-8", "surrogatepass")
    elif isinstance(token, (int, NUMPY_INTEGER)) and type(token) is not bool:
        token = int(token)
        value = PyLong_AsLongLongAndOverflow(token, &overflow)
        if not overflow:
            pack_integer(out, value, value < 0)
            return token
        if token >> 64 == 0:
            pack_integer(out, token, False)
            return token
        token = bytes([LARGE]) + hex(token).encode()
    else:
        return None
    out.data, out.length = <bytes>token, checked_length(len(<bytes>token))
    return token


cdef inline int32_t checked_length(Py_ssize_t size) except -1:
    if size >= INT32_MAX:
        raise ValueError(f"a token is {size:,} bytes long: split the text into words")
    return <int32_t>size


cdef object pack_or_raise(Packed* out, token):
    owner = pack(out, token)
    if owner is None:
        raise TypeError(f"tokens are strings or integers, not {token!r:.60}")
    return owner


cdef object unpack(const uint8_t* data, Py_ssize_t length):
    cdef uint64_t value
    if length == INTEGER_BYTES and (data[0] == NATURAL or data[0] == NEGATIVE):
        memcpy(&value, data + 1, 8)
        if data[0] == NEGATIVE:
            return <int64_t>value
        return value
    if length and data[0] == LARGE:
        return int(data[1:length], 16)
    return PyUnicode_DecodeUTF8(<const char*>data, length, "surrogatepass")


@cython.final
cdef class TokenList:
    """A list of strings and integers that makes a Python object only for the one asked for."""

    cdef int64_t* starts  # token i is text[starts[i]:starts[i + 1] - 1], and a newline follows it
    cdef uint8_t* text
    cdef Py_ssize_t size, room, text_room

    def __cinit__(self):
        self.room = self.text_room = 64
        self.starts = <int64_t*>resized(NULL, (self.room + 1) * sizeof(int64_t))
        self.text = <uint8_t*>resized(NULL, self.text_room)
        self.starts[0] = 0

    def __init__(self, tokens=()):
        for token in tokens:
            self.append(token)

    def __dealloc__(self):
        free(self.starts)
        free(self.text)

    cdef inline int32_t length(self, Py_ssize_t i) noexcept nogil:
        return <int32_t>(self.starts[i + 1] - self.starts[i] - 1)

    cdef int push(self, const uint8_t* token, int32_t length) except -1 nogil:
        cdef int64_t end = self.starts[self.size] + length + 1
        if end > self.text_room:
            self.text = <uint8_t*>resized(self.text, 2 * end)
            self.text_room = 2 * end
        if self.size == self.room:
            self.starts = <int64_t*>resized(self.starts, (2 * self.room + 1) * sizeof(int64_t))
            self.room *= 2
        memcpy(self.text + self.starts[self.size], token, length)
        self.text[end - 1] = c"\n"
        self.size += 1
        self.starts[self.size] = end
        return 0

    def append(self, token):
        cdef Packed packed
        _owner = pack_or_raise(&packed, token)
        self.push(packed.data, packed.length)

    def append_from(self, TokenList other not None, Py_ssize_t i):
        """append(other[i]), with no object in between."""
        if other is self or not 0 <= i < other.size:
            raise IndexError(f"there is no token {i} in another list")
        self.push(other.text + other.starts[i], other.length(i))

    def __len__(self):
        return self.size

    def __getitem__(self, place):
        if isinstance(place, slice):
            return [self[each] for each in range(self.size)[place]]
        cdef Py_ssize_t i = place
        i += self.size * (i < 0)
        if not 0 <= i < self.size:
            raise IndexError(f"there is no token {place}")
        return unpack(self.text + self.starts[i], self.length(i))

    def __iter__(self):
        cdef Py_ssize_t i
        for i in range(self.size):
            yield unpack(self.text + self.starts[i], self.length(i))

    def __eq__(self, other):
        if not isinstance(other, TokenList):
            return NotImplemented
        cdef TokenList theirs = other
        return (
            self.size == theirs.size
            and memcmp(self.starts, theirs.starts, (self.size + 1) * sizeof(int64_t)) == 0
            and memcmp(self.text, theirs.text, self.starts[self.size]) == 0
        )

    def find(self, token):
        """The token's first place, or -1."""
        cdef Packed packed
        cdef Py_ssize_t i
        owner = pack(&packed, token)
        for i in range(0 if owner is None else self.size):
            if self.length(i) == packed.length:
                if memcmp(self.text + self.starts[i], packed.data, packed.length) == 0:
                    return i
        return -1

    def text_since(self, Py_ssize_t first):
        """The bytes of the tokens from `first` on, each followed by a newline."""
        return self.text[self.starts[first]:self.starts[self.size]] if first < self.size else b""

    def arrays(self):
        """Copies of (text, starts)."""
        starts = (<char*>self.starts)[:(self.size + 1) * sizeof(int64_t)]
        return np.frombuffer(self.text_since(0), np.uint8), np.frombuffer(starts, np.int64)

    def __reduce__(self):
        return from_arrays, self.arrays()


def from_arrays(const uint8_t[::1] text, const int64_t[::1] starts):
    """The inverse of `TokenList.arrays`. It trusts nothing."""
    cdef TokenList tokens = TokenList()
    cdef Packed packed
    cdef Py_ssize_t i
    if not starts.shape[0] or starts[0] or starts[starts.shape[0] - 1] != text.shape[0]:
        raise ValueError("the tokens' starts do not fit their text")
    for i in range(starts.shape[0] - 1):
        if not starts[i] < starts[i + 1] <= text.shape[0]:
            raise ValueError("the tokens' starts do not fit their text")
        _owner = pack(&packed, unpack(&text[starts[i]], starts[i + 1] - starts[i] - 1))
        tokens.push(packed.data, packed.length)
    return tokens
