# The encoded corpus is one int32 array: each token's id, and END after each sentence.

cdef enum:
    END = -1
