"""Passes over the encoded corpus, a piece at a time."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t

import numpy as np

from . import paging

SENTENCE_END = END

cdef enum:
    NOT_ONE = -2  # stands for a token that becomes no token, or several


@cython.final
cdef class Translator:
    """Replaces each id by pieces[starts[id]:starts[id + 1]], and drops empty sentences.

    `inside_sentence` says that the ids so far end in the middle of a sentence.
    """

    cdef const int64_t[::1] starts
    cdef const int32_t[::1] pieces
    cdef int32_t[::1] single
    cdef bint grows
    cdef readonly bint inside_sentence

    def __init__(
        self, const int64_t[::1] starts, const int32_t[::1] pieces, bint inside_sentence=False
    ):
        cdef Py_ssize_t i, k
        self.starts, self.pieces, self.inside_sentence = starts, pieces, inside_sentence
        self.single = np.empty(starts.shape[0] - 1, np.int32)
        with nogil:
            for i in range(self.single.shape[0]):
                k = starts[i + 1] - starts[i]
                self.single[i] = pieces[starts[i]] if k == 1 else NOT_ONE
                self.grows |= k > 1

    def translate(self, const int32_t[::1] ids):
        cdef const int64_t[::1] starts = self.starts
        cdef const int32_t[::1] pieces = self.pieces, single = self.single
        cdef Py_ssize_t i, k, size = ids.shape[0], n = 0
        cdef int32_t token
        with nogil:
            for i in range(ids.shape[0] if self.grows else 0):
                if ids[i] != END and single[ids[i]] == NOT_ONE:
                    size += starts[ids[i] + 1] - starts[ids[i]] - 1

        result = np.empty(size, np.int32)
        cdef int32_t[::1] out = result
        with nogil:
            for i in range(ids.shape[0]):
                token = ids[i]
                if token == END:
                    if out[n - 1] != END if n else self.inside_sentence:
                        out[n] = END
                        n += 1
                elif single[token] != NOT_ONE:
                    out[n] = single[token]
                    n += 1
                else:
                    for k in range(starts[token], starts[token + 1]):
                        out[n] = pieces[k]
                        n += 1
        if n:
            self.inside_sentence = out[n - 1] != END
        return result[:n]


def cut_sentences(const int32_t[::1] ids, Py_ssize_t longest, bint joins, Py_ssize_t length):
    """Ends a sentence after every `longest` tokens, and nowhere else if it `joins` them.

    `length` counts the tokens of the sentence that is open. Returns (the ids, the new length).
    """
    cdef Py_ssize_t i, n = 0
    result = np.empty(ids.shape[0] + ids.shape[0] // longest + 1, np.int32)
    cdef int32_t[::1] out = result
    with nogil:
        for i in range(ids.shape[0]):
            if ids[i] != END:
                out[n] = ids[i]
                n += 1
                length += 1
            if length == longest or (length and ids[i] == END and not joins):
                out[n] = END
                n += 1
                length = 0
    return result[:n], length


def count(all_ids, Py_ssize_t distinct):
    """(each token's count, the number of sentences, the length of the longest)

    It raises unless the ids are what every other kernel takes on trust.
    """
    result = np.zeros(distinct + 1, np.int64)
    cdef int64_t[::1] counts = result
    cdef const int32_t[::1] ids
    cdef Py_ssize_t i, length = 0, longest = 0
    cdef uint32_t place
    cdef bint is_valid = True
    for ids in paging.pieces(all_ids):
        with nogil:
            for i in range(ids.shape[0]):
                place = <uint32_t>ids[i] + 1  # END's is 0
                if place > distinct:
                    is_valid = False
                    break
                counts[place] += 1
                length = (length + 1) * (place != 0)
                longest = max(longest, length)
    if length or not is_valid:
        raise ValueError("ids must be places in tokens, with -1 after each sentence")
    return result[1:], counts[0], longest


def has_pair(all_ids, const int32_t[::1] rows):
    """Whether some sentence holds two tokens that have a row (rows[id] >= 0)."""
    cdef const int32_t[::1] ids
    cdef Py_ssize_t i, known = 0
    for ids in paging.pieces(all_ids):
        for i in range(ids.shape[0]):
            known = 0 if ids[i] == END else known + (rows[ids[i]] >= 0)
            if known == 2:
                return True
    return False


def mean_context(all_ids, const int32_t[::1] rows, double most):
    """The mean, over the tokens that have a row, of how many others their sentence has, up to
    `most`."""
    cdef const int32_t[::1] ids
    cdef Py_ssize_t i, known = 0
    cdef double tokens = 0, contexts = 0
    for ids in paging.pieces(all_ids):
        with nogil:
            for i in range(ids.shape[0]):
                if ids[i] != END:
                    known += rows[ids[i]] >= 0
                else:
                    tokens += known * (known > 1)
                    contexts += known * min(known - 1.0, most)
                    known = 0
    return contexts / max(tokens, 1.0)
