"""Turns a chunk of the encoded corpus into words and their context windows."""

from libc.stdint cimport int32_t, uint32_t, uint64_t

from .batch cimport BATCH
from .ids cimport END
from .prefetch cimport prefetch
from .rng cimport below, random_bits

import numpy as np

cdef enum:
    DROPPED = -2
    LOOK_AHEAD = 64

WINDOWS_PER_BATCH = BATCH


cdef inline bint is_kept(
    const uint32_t[:, ::1] sampling, int32_t token, uint64_t key, Py_ssize_t position
) noexcept nogil:
    # The draw depends on the position alone, so neighbouring chunks agree on shared tokens.
    return random_bits(key, position) >> 33 < sampling[token, 1]


def windows(
    const int32_t[::1] ids,
    Py_ssize_t start,
    Py_ssize_t stop,
    const uint32_t[:, ::1] sampling,
    Py_ssize_t window,
    bint shrink,
    uint64_t key,
    bint leftward=True,
    bint rightward=True,
):
    """Subsamples ids[start:stop], and returns (words, spans).

    sampling[id] is (the token's word, 2^31 times the chance of keeping it). `words` also holds
    the neighbours that lie in other chunks. Each row of `spans` is (first, centre, end): the
    word at `centre` has the others in words[first:end] as its context, which is empty only at
    the edge of a sentence when windows are one-sided. The centres are consecutive. A batch of
    windows shares one draw of the reach, so that together they cover as few words as possible.
    """
    cdef Py_ssize_t at, i, reach, left = start, right = stop, before = 0, after = 0
    cdef Py_ssize_t n = 0, sentence = 0, centres = 0
    with nogil:
        at = start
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

    cdef int32_t[::1] words = np.empty(right - left + 1, np.int32)
    cdef int32_t[:, ::1] spans = np.empty((stop - start, 3), np.int32)
    cdef int32_t word
    with nogil:
        # The look-ups have a loop of their own, so that their cache misses overlap.
        for at in range(left, right):
            prefetch(&sampling[max(ids[min(at + LOOK_AHEAD, right - 1)], 0), 0])
            word = END
            if ids[at] != END:
                word = is_kept(sampling, ids[at], key, at) * (sampling[ids[at], 0] - DROPPED)
                word += DROPPED
            words[at - left] = word
        words[right - left] = END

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
                spans[centres, 0] = <int32_t>max(i - reach * leftward, sentence)
                spans[centres, 1] = <int32_t>i
                spans[centres, 2] = <int32_t>min(i + reach * rightward + 1, n)
                centres += 1
            sentence = n
    return np.asarray(words)[:n], np.asarray(spans)[:centres]
