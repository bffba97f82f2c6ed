# The training step, and the objectives that choose its rows.

from libc.math cimport expf, fabsf, logf
from libc.stdint cimport int64_t, uint32_t, uint64_t

from .rng cimport below, random_bits

import numpy as np

cdef enum:
    GROUP = 8  # `dots` and `update` take rows in whole groups
    DRAW = 512  # negatives drawn at a time
    NEGATIVES_AHEAD = 8
    PATH_ROWS = 32  # a hierarchical step takes more paths until it has this many rows

ROW_GROUP = GROUP


cdef struct Example:
    float* hidden  # the vector that predicts
    float* gradient  # what the input rows are to receive, already scaled by alpha
    const int32_t* targets  # the words to predict
    Py_ssize_t n_targets
    float alpha
    bint measured  # whether to add to the two sums below
    double loss
    double untrained_loss  # the loss that zero output rows would give


cdef class Objective:
    """Moves its output rows towards predicting an example's targets."""

    cdef Replica outputs
    cdef size_t[::1] addresses
    cdef float** rows
    cdef float[::1] scores, steps

    def __init__(self, Replica outputs not None, Py_ssize_t most_rows):
        self.outputs = outputs
        self.addresses = aligned_zeros(2 * most_rows).view(np.uintp)
        self.rows = <float**>&self.addresses[0]
        self.scores = aligned_zeros(padded(most_rows))
        self.steps = aligned_zeros(padded(most_rows))

    cdef void start(self, uint64_t key) noexcept nogil:
        """Begins a chunk whose random stream is `key`."""

    cdef void prefetch(self, int32_t word) noexcept nogil:
        """Says that `word` will soon be a target."""

    cdef void predict(self, Example* example) noexcept nogil:
        """Trains the output rows, and adds to the example's gradient."""

    @cython.final
    cdef inline void step(
        self, Example* example, const float* labels, const float* weights, Py_ssize_t n
    ) noexcept nogil:
        """One step of weighted logistic regression of hidden vector h against n rows u:

            s = alpha * weight * (label - sigmoid(h . u));  gradient += s * u;  u += s * h
        """
        cdef Py_ssize_t j, dim = self.outputs.dim
        cdef float* scores = &self.scores[0]
        cdef float margin
        dots(scores, example.hidden, self.rows, n, dim)
        logistic_steps(&self.steps[0], example.alpha, weights, labels, scores, n)
        update(example.gradient, example.hidden, self.rows, &self.steps[0], n, dim)
        for j in range(n if example.measured else 0):
            # -log sigmoid(m) = max(-m, 0) + log(1 + e^-|m|)
            margin = scores[j] if labels[j] else -scores[j]
            example.loss += weights[j] * (max(-margin, 0) + logf(1 + expf(-fabsf(margin))))
            example.untrained_loss += weights[j] * logf(2)


@cython.final
cdef class NegativeSampling(Objective):
    """Targets against noise words, which the targets of one step share.

    A step with n targets takes plan[n] = (rows in all, fresh negatives) and row n of `labels`
    and `weights`. Its negatives are a window onto one stream of draws, which then slides on
    by the number of fresh ones, so most of the rows are still in cache.
    """

    cdef const uint32_t[:, ::1] alias
    cdef const int32_t[:, ::1] plan
    cdef const float[:, ::1] labels, weights
    cdef size_t[::1] stream_addresses
    cdef float** stream
    cdef Py_ssize_t cursor, reach, spread
    cdef uint64_t key, drawn
    cdef char[128] apart  # keeps what another worker writes off these cache lines

    def __init__(self, Replica outputs, alias, plan, labels, weights, spread):
        Objective.__init__(self, outputs, labels.shape[1])
        self.alias, self.plan, self.labels, self.weights = alias, plan, labels, weights
        self.spread = spread
        self.reach = spread * (plan[:, 0] - np.arange(len(plan))).max() + NEGATIVES_AHEAD
        self.stream_addresses = aligned_zeros(2 * (DRAW + 2 * self.reach)).view(np.uintp)
        self.stream = <float**>&self.stream_addresses[0]

    cdef void draw(self, Py_ssize_t kept) noexcept nogil:
        """Moves the `kept` draws at the cursor to the front, and fills up behind them."""
        cdef Py_ssize_t i
        cdef uint64_t bits
        cdef uint32_t column
        cdef uint32_t[2] word
        for i in range(kept):
            self.stream[i] = self.stream[self.cursor + i]
        for i in range(kept, DRAW + 2 * self.reach):
            bits = random_bits(self.key, self.drawn)
            column = below(bits, <uint32_t>self.alias.shape[0])
            word[0], word[1] = self.alias[column, 1], column
            self.stream[i] = self.outputs.row(word[<uint32_t>bits < self.alias[column, 0]])
            self.drawn += 1
        self.cursor = 0

    cdef void start(self, uint64_t key) noexcept nogil:
        self.key, self.drawn = key, 0
        self.draw(0)

    cdef void prefetch(self, int32_t word) noexcept nogil:
        self.outputs.prefetch(word)

    cdef void predict(self, Example* example) noexcept nogil:
        cdef Py_ssize_t j, n, rows, fresh, done = 0
        cdef float** negatives
        while done < example.n_targets:
            n = min(example.n_targets - done, self.plan.shape[0] - 1)
            rows, fresh = self.plan[n, 0], self.plan[n, 1]
            if self.cursor > DRAW:
                self.draw(DRAW + 2 * self.reach - self.cursor)
            negatives = self.stream + self.cursor
            for j in range(n):
                self.rows[j] = self.outputs.row(example.targets[done + j])
            for j in range(rows - n):
                self.rows[n + j] = negatives[j * self.spread]
            for j in range(fresh):
                prefetch_row(negatives[self.reach + j], self.outputs.dim)
            self.step(example, &self.labels[n, 0], &self.weights[n, 0], rows)
            self.cursor += fresh
            done += n


@cython.final
cdef class HierarchicalSoftmax(Objective):
    """Each target's path through the Huffman tree: a node's label is the branch taken there."""

    cdef const int64_t[::1] starts
    cdef const uint32_t[::1] turns
    cdef float[::1] labels, weights
    cdef float[:, ::1] blanks  # they fill a group, with weight 0

    def __init__(self, Replica outputs, starts, turns):
        most_rows = PATH_ROWS + int(np.diff(starts).max()) + GROUP
        Objective.__init__(self, outputs, most_rows)
        self.starts, self.turns = starts, turns
        self.labels = aligned_zeros(padded(most_rows))
        self.weights = aligned_zeros(padded(most_rows))
        self.blanks = aligned_zeros(GROUP, padded(outputs.dim))

    cdef void prefetch(self, int32_t word) noexcept nogil:
        cdef Py_ssize_t at
        # The top of the tree is always in cache.
        for at in range(self.starts[word] + 8, self.starts[word + 1]):
            self.outputs.prefetch(self.turns[at] >> 1)

    cdef void predict(self, Example* example) noexcept nogil:
        cdef Py_ssize_t i, at, n = 0
        cdef int32_t word
        for i in range(example.n_targets):
            word = example.targets[i]
            for at in range(self.starts[word], self.starts[word + 1]):
                self.rows[n] = self.outputs.row(self.turns[at] >> 1)
                self.labels[n] = self.turns[at] & 1
                self.weights[n] = 1
                n += 1
            if n >= PATH_ROWS or i + 1 == example.n_targets:
                while n % GROUP:
                    self.rows[n] = &self.blanks[n % GROUP, 0]
                    self.weights[n] = 0
                    n += 1
                self.step(example, &self.labels[0], &self.weights[0], n)
                n = 0
