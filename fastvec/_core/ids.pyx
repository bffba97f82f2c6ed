"""Passes over the encoded corpus."""

from libc.stdint cimport int32_t, int64_t

import numpy as np

SENTENCE_END = END

cdef enum:
    NOT_ONE = -2  # stands for a token that becomes no token, or several


def translate(
    const int32_t[::1] ids,
    const int64_t[::1] starts,
    const int32_t[::1] pieces,
    bint inside_sentence,
):
    """Replaces each id by pieces[starts[id]:starts[id + 1]], and drops empty sentences.

    `inside_sentence` says that the ids before these end in the middle of a sentence.
    """
    cdef Py_ssize_t i, k, size = ids.shape[0], n = 0
    cdef int32_t token
    cdef bint grows = False
    cdef int32_t[::1] single = np.empty(starts.shape[0] - 1, np.int32)
    with nogil:
        for i in range(single.shape[0]):
            k = starts[i + 1] - starts[i]
            single[i] = pieces[starts[i]] if k == 1 else NOT_ONE
            grows |= k > 1
        for i in range(ids.shape[0] if grows else 0):
            if ids[i] != END and single[ids[i]] == NOT_ONE:
                size += starts[ids[i] + 1] - starts[ids[i]] - 1

    result = np.empty(size, np.int32)
    cdef int32_t[::1] out = result
    with nogil:
        for i in range(ids.shape[0]):
            token = ids[i]
            if token == END:
                if out[n - 1] != END if n else inside_sentence:
                    out[n] = END
                    n += 1
            elif single[token] != NOT_ONE:
                out[n] = single[token]
                n += 1
            else:
                for k in range(starts[token], starts[token + 1]):
                    out[n] = pieces[k]
                    n += 1
    return result[:n]


def count(const int32_t[::1] ids, Py_ssize_t distinct):
    """(each token's count, the number of sentences, the length of the longest)"""
    result = np.zeros(distinct + 1, np.int64)
    cdef int64_t[::1] counts = result
    cdef Py_ssize_t i, length = 0, longest = 0
    with nogil:
        for i in range(ids.shape[0]):
            counts[ids[i] - END] += 1
            length = (length + 1) * (ids[i] != END)
            longest = max(longest, length)
    return result[1:], counts[0], longest


def has_pair(const int32_t[::1] ids, const int32_t[::1] rows):
    """Whether some sentence holds two tokens that have a row (rows[id] >= 0)."""
    cdef Py_ssize_t i, known = 0
    with nogil:
        for i in range(ids.shape[0]):
            known = 0 if ids[i] == END else known + (rows[ids[i]] >= 0)
            if known == 2:
                break
    return known == 2


def mean_context(const int32_t[::1] ids, const int32_t[::1] rows, double most):
    """The mean, over the tokens that have a row, of how many others their sentence has, up to
    `most`."""
    cdef Py_ssize_t i, known = 0
    cdef double tokens = 0, contexts = 0
    with nogil:
        for i in range(ids.shape[0]):
            if ids[i] != END:
                known += rows[ids[i]] >= 0
            else:
                tokens += known * (known > 1)
                contexts += known * min(known - 1.0, most)
                known = 0
    return contexts / max(tokens, 1.0)
