"""Builds the alias table and the Huffman tree."""

from libc.stdint cimport UINT32_MAX, int32_t, int64_t, uint32_t

import numpy as np


def alias_table(const double[::1] probabilities):
    """Walker's alias table, by Vose's method: row i is (threshold, i, alias).

    To draw, pick a row uniformly: the answer is i if 32 random bits are below its threshold,
    and its alias otherwise.
    """
    cdef Py_ssize_t n = probabilities.shape[0], i, low, tall, shorts = 0, talls = n
    result = np.empty((n, 3), np.uint32)
    cdef uint32_t[:, ::1] table = result
    cdef double[::1] height = np.multiply(probabilities, n)
    cdef Py_ssize_t[::1] stacks = np.empty(n, np.intp)  # short columns | free | tall columns
    with nogil:
        for i in range(n):
            table[i, 0] = UINT32_MAX
            table[i, 1] = table[i, 2] = <uint32_t>i
            if height[i] < 1:
                stacks[shorts] = i
                shorts += 1
            else:
                talls -= 1
                stacks[talls] = i
        while shorts > 0 and talls < n:
            shorts -= 1
            low, tall = stacks[shorts], stacks[talls]
            table[low, 0] = <uint32_t>(height[low] * UINT32_MAX)
            table[low, 2] = <uint32_t>tall
            height[tall] -= 1 - height[low]
            if height[tall] < 1:
                talls += 1
                stacks[shorts] = tall
                shorts += 1
    return result


def huffman_tree(const int64_t[::1] counts):
    """Returns (starts, turns, the count under each inner node).

    Word w's path from the root is turns[starts[w]:starts[w + 1]], where a turn is
    2 * node + branch. The root is node 0, and later nodes are never more frequent.
    """
    cdef Py_ssize_t n = counts.shape[0], leaf = 0, inner = n - 2, node, child, branch, word, at
    # Of equal counts the later word goes first, which makes this the tree of fastText's files.
    cdef Py_ssize_t[::1] rarest_first = np.argsort(np.negative(counts), kind="stable")[::-1].copy()
    cdef int64_t[::1] node_counts = np.zeros(n - 1, np.int64)
    # Words come first in these two, then inner node k at n + k.
    cdef uint32_t[::1] turn_into = np.zeros(2 * n - 1, np.uint32)
    cdef int32_t[::1] depth = np.zeros(2 * n - 1, np.int32)
    with nogil:
        # Nodes are made in order of count, so the two rarest are at the heads of two queues.
        for node in range(n - 2, -1, -1):
            for branch in range(2):
                if leaf < n and (inner == node or counts[rarest_first[leaf]] < node_counts[inner]):
                    child = rarest_first[leaf]
                    node_counts[node] += counts[child]
                    leaf += 1
                else:
                    child = n + inner
                    node_counts[node] += node_counts[inner]
                    inner -= 1
                turn_into[child] = <uint32_t>(2 * node + branch)
        for child in range(n + 1, 2 * n - 1):
            depth[child] = depth[n + turn_into[child] // 2] + 1
        for word in range(n if n > 1 else 0):
            depth[word] = depth[n + turn_into[word] // 2] + 1

    cdef int64_t[::1] starts = np.concatenate([[0], np.cumsum(depth[:n], dtype=np.int64)])
    cdef uint32_t[::1] turns = np.empty(starts[n], np.uint32)
    with nogil:
        for word in range(n):
            child = word
            for at in range(starts[word + 1] - 1, starts[word] - 1, -1):
                turns[at] = turn_into[child]
                child = n + turn_into[child] // 2
    return np.asarray(starts), np.asarray(turns), np.asarray(node_counts)
