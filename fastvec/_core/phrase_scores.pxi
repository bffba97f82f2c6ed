# What makes a candidate a phrase.

cimport cython
from libc.math cimport INFINITY, log
from libc.stdint cimport int64_t


cpdef double original_scorer(
    double worda_count, double wordb_count, double bigram_count,
    double len_vocab, double min_count, double corpus_word_count,
) noexcept:
    """(count_ab - min_count) / (count_a * count_b) * len_vocab, after Mikolov et al."""
    if worda_count * wordb_count == 0:
        return -INFINITY
    return (bigram_count - min_count) / (worda_count * wordb_count) * len_vocab


cpdef double npmi_scorer(
    double worda_count, double wordb_count, double bigram_count,
    double len_vocab, double min_count, double corpus_word_count,
) noexcept:
    """ln(p_ab / (p_a * p_b)) / -ln(p_ab), from -1 to 1, and -inf below min_count."""
    if bigram_count < min_count or worda_count * wordb_count * bigram_count == 0:
        return -INFINITY
    cdef double together = bigram_count / corpus_word_count
    cdef double apart = (worda_count / corpus_word_count) * (wordb_count / corpus_word_count)
    return log(together / apart) / -log(together)


@cython.final
cdef class Rule:
    """A phrase is a candidate whose score is above the threshold."""

    cdef object scoring, min_count
    cdef bint is_original, is_npmi
    cdef double threshold, least
    cdef int64_t entries, words

    def __init__(self, scoring, threshold, min_count, entries, words):
        self.scoring, self.threshold, self.entries, self.words = scoring, threshold, entries, words
        self.least = self.min_count = min_count
        self.is_original, self.is_npmi = scoring is original_scorer, scoring is npmi_scorer

    cpdef double score(self, int64_t a, int64_t b, int64_t ab) except? -1:
        """The score of a candidate with these counts."""
        if a <= 0 or b <= 0 or ab <= 0:
            return -INFINITY
        if self.is_original:
            return original_scorer(a, b, ab, self.entries, self.least, self.words)
        if self.is_npmi:
            return npmi_scorer(a, b, ab, self.entries, self.least, self.words)
        return self.scoring(
            worda_count=a, wordb_count=b, bigram_count=ab,
            len_vocab=self.entries, min_count=self.min_count, corpus_word_count=self.words,
        )
