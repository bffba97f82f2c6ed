"""Turns a chunk of the encoded corpus into words and their context windows."""

cimport cython
from libc.stdint cimport int32_t, uint32_t, uint64_t

from .batch cimport BATCH
from .ids cimport END
from .prefetch cimport prefetch_to_read
from .rng cimport below, random_bits

import numpy as np

cdef enum:
    DROPPED = -2
    LOOK_AHEAD = 64

WINDOWS_PER_BATCH = BATCH


cdef inline bint is_kept(
    const uint32_t* sampling, Py_ssize_t token, uint64_t key, Py_ssize_t position
) noexcept nogil:
    # The draw depends on the position alone, so neighbouring chunks agree on shared tokens.
    return random_bits(key, position) >> 33 < sampling[2 * token + 1]


@cython.final
cdef class Windower:
    """One worker's windows. sampling[id] is (the token's word, 2^31 times its chance to be kept).

    `cut` leaves its result in words[:n_words] and spans[:n_spans]. `words` also holds the
    neighbours that lie in other chunks. Each row of `spans` is (first, centre, end): the word at
    `centre` has the others in words[first:end] as its context, which is empty only at the edge of
    a sentence when windows are one-sided. The centres are consecutive. A batch of windows shares
    one draw of the reach, so that together they cover as few words as possible.
    """

    def __init__(
        self, ids, sampling, Py_ssize_t window, bint shrink, bint leftward=True, bint rightward=True
    ):
        self.ids, self.sampling, self.window = ids, sampling, window
        self.shrink, self.leftward, self.rightward = shrink, leftward, rightward
        self.words, self.spans = np.empty(1, np.int32), np.empty((1, 3), np.int32)

    cpdef int cut(self, Py_ssize_t start, Py_ssize_t stop, uint64_t key) except -1 nogil:
        """Subsamples ids[start:stop], and lays a window round each word that is left."""
        cdef const int32_t* ids = &self.ids[0]
        cdef const uint32_t* sampling = &self.sampling[0, 0]
        cdef Py_ssize_t at = start, left = start, right = stop, before = 0, after = 0
        cdef Py_ssize_t i, reach, n = 0, sentence = 0, centres = 0, contexts = 0, tokens = 0
        cdef Py_ssize_t window = self.window
        while at < stop and (ids[at] == END or not is_kept(sampling, ids[at], key, at)):
            at += 1
        # A chunk that keeps nothing must not search for neighbours: in a long run of dropped
        # tokens that would take quadratic time.
        while at < stop and left > 0 and before < window and ids[left - 1] != END:
            left -= 1
            before += is_kept(sampling, ids[left], key, left)
        while at < stop and after < window and ids[right - 1] != END and ids[right] != END:
            after += is_kept(sampling, ids[right], key, right)
            right += 1

        if right - left >= self.words.shape[0] or stop - start > self.spans.shape[0]:
            with gil:
                self.words = np.empty(2 * (right - left) + 1, np.int32)
                self.spans = np.empty((stop - start + 1, 3), np.int32)
        cdef int32_t* words = &self.words[0]
        cdef int32_t* span = &self.spans[0, 0]
        cdef int32_t word
        cdef bint shrink = self.shrink, leftward = self.leftward, rightward = self.rightward

        # The look-ups have a loop of their own, so that their cache misses overlap.
        for at in range(left, right):
            i = ids[min(at + LOOK_AHEAD, right - 1)]
            prefetch_to_read(sampling + 2 * max(i, 0))
            i, word = ids[at], END
            if i != END:
                word = is_kept(sampling, i, key, at) * (sampling[2 * i] - DROPPED) + DROPPED
            words[at - left] = word
        words[right - left] = END
        for at in range(start, stop):
            tokens += ids[at] != END

        for at in range(left, right + 1):
            word = words[at - left]
            if word != END:
                words[n] = word
                n += word != DROPPED
                continue
            if n == sentence + 1:  # a lone word has no context and is nobody's context
                n = sentence
                before = min(before, n)
            for i in range(max(sentence, before), n - after if at == right else n):
                reach = window
                if shrink:
                    reach -= below(random_bits(~key, start + centres // BATCH), <uint32_t>window)
                span[0] = <int32_t>max(i - reach * leftward, sentence)
                span[1] = <int32_t>i
                span[2] = <int32_t>min(i + reach * rightward + 1, n)
                contexts += span[2] - span[0] - 1
                span += 3
                centres += 1
            sentence = n
        self.n_words, self.n_spans, self.n_tokens, self.n_contexts = n, centres, tokens, contexts
        return 0
