from libc.stdint cimport int32_t

cdef enum:
    PARTNERS = 8


cdef struct PairBatch:
    # Up to PARTNERS pairs that have one key in common. Keys are numbered within their groups.
    int32_t held
    int32_t size
    int32_t partners[PARTNERS]  # ascending; the places past `size` name spare rows
    float logs[PARTNERS]  # the logarithm of each pair's count
