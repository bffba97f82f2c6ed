# Random numbers with no state: SplitMix64's output at any position of the stream `key`.
# Whichever worker asks, in whatever order, one position gives one answer.

from libc.stdint cimport uint32_t, uint64_t


cdef inline uint64_t random_bits(uint64_t key, uint64_t position) noexcept nogil:
    cdef uint64_t z = key + position * 0x9E3779B97F4A7C15ULL
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return z ^ (z >> 31)


cdef inline uint32_t below(uint64_t bits, uint32_t n) noexcept nogil:
    """A uniform whole number in [0, n) from the high half of `bits`; the low half stays unused."""
    return <uint32_t>(((bits >> 32) * n) >> 32)
