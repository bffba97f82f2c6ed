"""Gives tokens their ids, in order of first appearance: from text, integers or Python objects."""

from cpython cimport array
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcmp, memcpy, memset

from .ids cimport END
from .prefetch cimport prefetch

import array

import numpy as np

cdef enum:
    EMPTY = -1
    EXACT_BYTES = 7  # 257^7 < 2^64, so up to this length equal keys mean equal bytes
    LOOK_AHEAD = 16

# Bit c is set for the bytes up to space that str.split() splits at.
cdef uint64_t SPACES = sum([1 << c for c in range(33) if chr(c).isspace()])


cdef struct Slot:
    uint64_t key  # an integer token itself, or text's bytes read as a number in base 257
    uint32_t length
    int32_t id


cdef void* resized(void* block, size_t size) except NULL nogil:
    block = realloc(block, size)
    if block == NULL:
        with gil:
            raise MemoryError(f"{size:,} bytes for the corpus's distinct tokens")
    return block


cdef inline bint is_space(uint8_t c) noexcept nogil:
    return c <= 32 and SPACES >> c & 1


cdef class TokenTable:
    """A hash table from byte strings, or from integers, to ids. Open addressing, half full."""

    cdef Slot* slots
    cdef int bits  # there are 2^bits slots
    cdef uint64_t* keys  # by id
    cdef int64_t* starts  # token i is text[starts[i]:starts[i + 1] - 1], and a newline follows it
    cdef uint8_t* text
    cdef int64_t text_room
    cdef readonly Py_ssize_t size

    def __cinit__(self):
        self.bits = 9
        self.grow()
        self.starts[0] = 0

    def __dealloc__(self):
        free(self.slots)
        free(self.keys)
        free(self.starts)
        free(self.text)

    cdef inline size_t home(self, uint64_t key) noexcept nogil:
        return ((key ^ (key >> 29)) * 0x9E3779B97F4A7C15ULL) >> (64 - self.bits)

    cdef int grow(self) except -1 nogil:
        cdef size_t at, capacity = <size_t>2 << self.bits
        cdef int32_t i
        if capacity // 2 > INT32_MAX:
            with gil:
                raise ValueError("the corpus has more than 2^30 distinct tokens")
        self.keys = <uint64_t*>resized(self.keys, capacity // 2 * sizeof(uint64_t))
        self.starts = <int64_t*>resized(self.starts, (capacity // 2 + 1) * sizeof(int64_t))
        self.slots = <Slot*>resized(self.slots, capacity * sizeof(Slot))
        self.bits += 1
        memset(self.slots, EMPTY, capacity * sizeof(Slot))
        for i in range(self.size):
            at = self.home(self.keys[i])
            while self.slots[at].id != EMPTY:
                at = (at + 1) & (capacity - 1)
            self.slots[at] = Slot(self.keys[i], self.length(i), i)
        return 0

    cdef inline uint32_t length(self, Py_ssize_t i) noexcept nogil:
        return <uint32_t>(self.starts[i + 1] - self.starts[i] - 1)

    cdef int32_t insert(
        self, size_t at, uint64_t key, const uint8_t* token, uint32_t length
    ) except -1 nogil:
        cdef int32_t i = <int32_t>self.size
        cdef int64_t end = self.starts[i] + length + 1
        if end > self.text_room:
            self.text = <uint8_t*>resized(self.text, 2 * end)
            self.text_room = 2 * end
        memcpy(self.text + self.starts[i], token, length)
        self.text[end - 1] = c"\n"
        self.starts[i + 1] = end
        self.keys[i] = key
        self.slots[at] = Slot(key, length, i)
        self.size += 1
        if 2 * self.size == <Py_ssize_t>1 << self.bits:
            self.grow()
        return i

    cdef inline int32_t intern(
        self, uint64_t key, const uint8_t* token, uint32_t length
    ) except -1 nogil:
        cdef size_t at = self.home(key)
        cdef Slot* slot
        while True:
            slot = self.slots + at
            if slot.key == key and slot.length == length and (
                length <= EXACT_BYTES
                or memcmp(self.text + self.starts[slot.id], token, length) == 0
            ):
                return slot.id
            if slot.id == EMPTY:
                return self.insert(at, key, token, length)
            at = (at + 1) & ((<size_t>1 << self.bits) - 1)

    def add_text(self, const uint8_t[::1] text):
        """The ids of the text's tokens, with END for each CR and LF. It must end in a space."""
        cdef Py_ssize_t size = text.shape[0], n = 0
        if size == 0 or not is_space(text[size - 1]):
            raise ValueError("the text must end in white space")
        result = np.empty(size, np.int32)
        cdef int32_t[::1] ids = result
        cdef const uint8_t* at = &text[0]
        cdef const uint8_t* end = at + size
        cdef const uint8_t* token
        cdef uint64_t key
        with nogil:
            while at < end:
                token, key = at, 0
                while not is_space(at[0]):
                    key = key * 257 + at[0]
                    at += 1
                if at > token:
                    ids[n] = self.intern(key, token, <uint32_t>(at - token))
                    n += 1
                if at[0] == c"\n" or at[0] == c"\r":
                    ids[n] = END
                    n += 1
                at += 1
        return result[:n]

    def add_integers(self, const uint64_t[::1] values, const int64_t[::1] lengths):
        """The ids of sentences of these lengths, with END after each that is not empty."""
        cdef Py_ssize_t i, j, done = 0, n = 0, size = values.shape[0]
        result = np.empty(size + lengths.shape[0], np.int32)
        cdef int32_t[::1] ids = result
        with nogil:
            for i in range(lengths.shape[0]):
                for j in range(done, done + lengths[i]):
                    prefetch(self.slots + self.home(values[min(j + LOOK_AHEAD, size - 1)]))
                    ids[n] = self.intern(values[j], <const uint8_t*>"", 0)
                    n += 1
                ids[n] = END
                n += lengths[i] > 0
                done += lengths[i]
        return result[:n]

    def absorb(self, TokenTable other not None):
        """Adds another table's tokens, and returns the id that each of them has here."""
        result = np.empty(other.size, np.int32)
        cdef int32_t[::1] ids = result
        cdef Py_ssize_t i
        with nogil:
            for i in range(other.size):
                if i + LOOK_AHEAD < other.size:
                    prefetch(self.slots + self.home(other.keys[i + LOOK_AHEAD]))
                ids[i] = self.intern(other.keys[i], other.text + other.starts[i], other.length(i))
        return result

    def text_since(self, Py_ssize_t first):
        """The tokens with ids from `first` on, each followed by a newline."""
        return self.text[self.starts[first]:self.starts[self.size]] if first < self.size else b""

    def integers_since(self, Py_ssize_t first):
        return np.frombuffer((<char*>self.keys)[8 * first:8 * self.size], np.uint64)


cdef class ObjectTable:
    """Gives ids to Python tokens.

    `as_list(sentence, position)` is asked about each sentence that is not a list, and
    `as_key(token, position)` about each new token that is not a str; either may raise.
    """

    cdef dict ids
    cdef object as_list, as_key
    cdef Py_ssize_t position

    def __init__(self, as_list, as_key):
        self.ids = {}
        self.as_list = as_list
        self.as_key = as_key

    def add_sentences(self, sentences, Py_ssize_t enough):
        """Draws on an iterator until it has `enough` ids. Returns (ids, the new tokens)."""
        cdef array.array out = array.array("i")
        cdef Py_ssize_t n = 0
        cdef list tokens, new_tokens = []
        for sentence in sentences:
            tokens = sentence if type(sentence) is list else self.as_list(sentence, self.position)
            for token in tokens:
                try:
                    number = self.ids.get(token)
                except TypeError:  # unhashable
                    number = None
                if number is None:
                    if type(token) is not str:
                        token = self.as_key(token, self.position)
                    number = self.ids[token] = len(self.ids)
                    new_tokens.append(token)
                if n + 2 > len(out):  # room for this token and an END
                    array.resize(out, 2 * n + 2)
                out.data.as_ints[n] = number
                n += 1
            if n and out.data.as_ints[n - 1] != END:
                out.data.as_ints[n] = END
                n += 1
            self.position += 1
            PyErr_CheckSignals()
            if n >= enough:
                break
        return np.frombuffer(out, np.int32)[:n], new_tokens
