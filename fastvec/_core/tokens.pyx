"""Gives tokens their ids, in order of first appearance: from text, integers or Python objects."""

from cpython cimport array
from cpython.exc cimport PyErr_CheckSignals
from libc.string cimport memset

from .ids cimport END
from .prefetch cimport prefetch

import array
from itertools import islice

include "token_list.pxi"

cdef enum:
    EMPTY = -1
    EXACT_BYTES = 7  # 257^7 < 2^64, so up to this length equal keys mean equal bytes
    LOOK_AHEAD = 16
    SPARSE_BITS = 21
    MAX_TOKENS = 1 << 30

# Bit c is set for the bytes up to space that str.split() splits at.
cdef uint64_t SPACES = sum([1 << c for c in range(33) if chr(c).isspace()])


cdef struct Slot:
    uint64_t key  # a 64-bit integer itself, or other bytes read as a number in base 257
    int32_t kind  # minus that integer's first byte, or the number of those bytes
    int32_t id


cdef inline bint is_space(uint8_t c) noexcept nogil:
    return c <= 32 and SPACES >> c & 1


cdef inline int32_t kind_of(const uint8_t* token, int32_t length) noexcept nogil:
    if length == INTEGER_BYTES and (token[0] == NATURAL or token[0] == NEGATIVE):
        return -token[0]
    return length


cdef inline uint64_t key_of(const uint8_t* token, int32_t length) noexcept nogil:
    cdef uint64_t key = 0
    cdef int32_t i
    if kind_of(token, length) < 0:
        memcpy(&key, token + 1, 8)
    else:
        for i in range(length):
            key = key * 257 + token[i]
    return key


@cython.final
cdef class TokenTable:
    """A hash table from tokens to their places in `tokens`, which can outlive it.

    Open addressing: at most half full, and three quarters once memory matters more than probes.
    """

    cdef readonly TokenList tokens
    cdef Slot* slots
    cdef int bits  # there are 2^bits slots
    cdef Py_ssize_t room

    def __cinit__(self):
        self.tokens, self.bits = TokenList(), 9
        self.grow()

    def __dealloc__(self):
        free(self.slots)

    cdef inline size_t home(self, uint64_t key) noexcept nogil:
        return ((key ^ (key >> 29)) * 0x9E3779B97F4A7C15ULL) >> (64 - self.bits)

    cdef inline Slot slot_for(self, TokenList tokens, Py_ssize_t i) noexcept nogil:
        cdef const uint8_t* token = tokens.text + tokens.starts[i]
        cdef int32_t length = tokens.length(i)
        return Slot(key_of(token, length), kind_of(token, length), <int32_t>i)

    cdef inline Slot queued(self, Slot* queue, TokenList tokens, Py_ssize_t i) noexcept nogil:
        """Starts to fetch token i's home, and returns the slot for token i - LOOK_AHEAD."""
        cdef Slot due = queue[i % LOOK_AHEAD]
        if i < tokens.size:
            queue[i % LOOK_AHEAD] = self.slot_for(tokens, i)
            prefetch(self.slots + self.home(queue[i % LOOK_AHEAD].key))
        return due

    cdef int grow(self) except -1 nogil:
        """The slots are filled again from the tokens, so the old ones need not stay meanwhile."""
        cdef size_t at, capacity = <size_t>2 << self.bits
        cdef Py_ssize_t i
        cdef Slot slot
        cdef Slot queue[LOOK_AHEAD]
        if self.tokens.size >= MAX_TOKENS:
            with gil:
                raise ValueError("the corpus has more than 2^30 distinct tokens")
        self.slots = <Slot*>resized(self.slots, capacity * sizeof(Slot))
        self.bits += 1
        self.room = min(capacity // 4 * (2 + (self.bits > SPARSE_BITS)), <size_t>MAX_TOKENS)
        memset(self.slots, EMPTY, capacity * sizeof(Slot))
        for i in range(self.tokens.size + LOOK_AHEAD):
            slot = self.queued(queue, self.tokens, i)
            if i >= LOOK_AHEAD:
                at = self.home(slot.key)
                while self.slots[at].id != EMPTY:
                    at = (at + 1) & (capacity - 1)
                self.slots[at] = slot
        return 0

    cdef int32_t insert(
        self, Slot* slot, uint64_t key, const uint8_t* token, int32_t length
    ) except -1 nogil:
        cdef int32_t i = <int32_t>self.tokens.size
        self.tokens.push(token, length)
        slot[0] = Slot(key, kind_of(token, length), i)
        if self.tokens.size == self.room:
            self.grow()
        return i

    cdef inline int32_t intern(
        self, uint64_t key, int32_t kind, const uint8_t* token, int32_t length
    ) except -1 nogil:
        cdef size_t at = self.home(key)
        cdef Slot* slot
        while True:
            slot = self.slots + at
            if slot.key == key and slot.kind == kind and (
                kind <= EXACT_BYTES
                or memcmp(self.tokens.text + self.tokens.starts[slot.id], token, length) == 0
            ):
                return slot.id
            if slot.id == EMPTY:
                return self.insert(slot, key, token, length)
            at = (at + 1) & ((<size_t>1 << self.bits) - 1)

    cdef inline int32_t intern_packed(self, Packed* token) except -1 nogil:
        cdef uint64_t key = key_of(token.data, token.length)
        return self.intern(key, kind_of(token.data, token.length), token.data, token.length)

    def add_pieces(self, TokenList tokens not None, split):
        """Adds split(token) for each text token, and each integer as it is. Returns (starts,
        pieces): token i became the ids pieces[starts[i]:starts[i + 1]]."""
        cdef int64_t[::1] starts = np.zeros(tokens.size + 1, np.int64)
        cdef array.array pieces = array.array("i")
        cdef Py_ssize_t i, n = 0
        cdef Packed packed
        for i in range(tokens.size):
            token = unpack(tokens.text + tokens.starts[i], tokens.length(i))
            for piece in split(token) if isinstance(token, str) else (token,):
                _owner = pack_or_raise(&packed, piece)
                array.resize_smart(pieces, n + 1)
                pieces.data.as_ints[n] = self.intern_packed(&packed)
                n += 1
            starts[i + 1] = n
            PyErr_CheckSignals()
        return np.asarray(starts), np.asarray(pieces)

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
                    ids[n] = self.intern(key, <int32_t>(at - token), token, <int32_t>(at - token))
                    n += 1
                if at[0] == c"\n" or at[0] == c"\r":
                    ids[n] = END
                    n += 1
                at += 1
        return result[:n]

    def add_integers(self, const uint64_t[::1] values, bint is_signed):
        """The ids of these 64-bit patterns."""
        cdef Py_ssize_t i, size = values.shape[0]
        cdef Packed packed
        result = np.empty(size, np.int32)
        cdef int32_t[::1] ids = result
        with nogil:
            for i in range(size):
                prefetch(self.slots + self.home(values[min(i + LOOK_AHEAD, size - 1)]))
                pack_integer(&packed, values[i], is_signed and <int64_t>values[i] < 0)
                ids[i] = self.intern(values[i], -packed.integer[0], packed.data, INTEGER_BYTES)
        return result

    def absorb(self, TokenList other not None):
        """Adds the tokens of another list, and returns the id that each of them has here."""
        result = np.empty(other.size, np.int32)
        cdef int32_t[::1] ids = result
        cdef Py_ssize_t i
        cdef Slot slot
        cdef Slot queue[LOOK_AHEAD]
        with nogil:
            for i in range(other.size + LOOK_AHEAD):
                slot = self.queued(queue, other, i)
                if i >= LOOK_AHEAD:
                    ids[slot.id] = self.intern(
                        slot.key,
                        slot.kind,
                        other.text + other.starts[slot.id],
                        other.length(slot.id),
                    )
        return result


@cython.final
cdef class SentenceReader:
    """Gives ids to the Python tokens of some sentences, which may be iterators of any length.

    `as_tokens(sentence, position)` is asked about each sentence that is not a list, and
    `refuse(token, position)` gives the error for a token that is no string or integer.
    """

    cdef TokenTable table
    cdef object sentences, as_tokens, refuse
    cdef object rest  # of the sentence that is open, if one is
    cdef bint has_tokens  # that sentence
    cdef Py_ssize_t position

    def __init__(self, TokenTable table not None, sentences, as_tokens, refuse):
        self.table, self.sentences = table, iter(sentences)
        self.as_tokens, self.refuse = as_tokens, refuse

    def read(self, Py_ssize_t enough):
        """The next ids, from `enough` to twice as many. It gives none at the end."""
        cdef array.array out = array.array("i")
        cdef Py_ssize_t n = 0
        cdef Packed packed
        cdef list tokens
        while n < enough:
            if self.rest is None:
                sentence = next(self.sentences, self)
                if sentence is self:
                    break
                if type(sentence) is not list:
                    sentence = self.as_tokens(sentence, self.position)
                if type(sentence) is list and len(<list>sentence) <= enough:
                    tokens = sentence
                else:
                    self.rest = iter(sentence)
            if self.rest is not None:
                tokens = list(islice(self.rest, enough))
                if len(tokens) < enough:
                    self.rest = None
            for token in tokens:
                owner = pack(&packed, token)
                if owner is None:
                    raise self.refuse(token, self.position)
                if n + 2 > len(out):  # room for this token and an END
                    array.resize(out, 2 * n + 2)
                out.data.as_ints[n] = self.table.intern_packed(&packed)
                n += 1
                self.has_tokens = True
            if self.rest is None:
                if self.has_tokens:
                    array.resize(out, max(len(out), n + 1))
                    out.data.as_ints[n] = END
                    n += 1
                self.has_tokens = False
                self.position += 1
            PyErr_CheckSignals()
        return np.frombuffer(out, np.int32)[:n]
