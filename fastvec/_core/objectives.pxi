# The training step, and the objectives that choose its rows.

from libc.math cimport expf, fabsf, logf
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memmove, memset

from .batch cimport BATCH, MOST_TARGETS, Batch, need_soon, prefetch_one
from .rng cimport below, random_bits

import numpy as np

cdef enum:
    DRAW = 512  # negatives drawn at a time
    GROUP = 8  # `dots` and `update` take rows in whole groups
    PATH_ROWS = 24  # a hierarchical step takes more paths until it has this many rows
    TREE_TOP = 9  # the levels of the Huffman tree that stay in cache

STEP_TARGETS = MOST_TARGETS


cdef class Objective:
    """Logistic regression of hidden vectors H against output rows U:

        S = alpha * (positives - weights * sigmoid(U @ H.T))
        gradients = S.T @ U
        U += S @ H

    An entry of S stands for `weights` observations, of which `positives` have the label 1.
    A subclass chooses the rows, and the products that suit their shape.
    """

    cdef Replica outputs
    cdef size_t[::1] addresses
    cdef float** rows
    cdef float[::1] positives, weights, scores, steps

    def __init__(self, Replica outputs not None, Py_ssize_t most_rows):
        self.outputs = outputs
        self.addresses = aligned_zeros(2 * most_rows).view(np.uintp)
        self.rows = <float**>&self.addresses[0]
        tables = aligned_zeros(4, padded(BATCH * most_rows))
        self.positives, self.weights, self.scores, self.steps = tables

    cdef void start(self, uint64_t key) noexcept nogil:
        """Begins a chunk whose random stream is `key`."""

    cdef void expect(self, Batch* batch, int32_t word) noexcept nogil:
        """Says that this word will soon be a target."""

    cdef void claim(self, const int32_t* words, Py_ssize_t n) noexcept nogil:
        """Makes the rows that predict these words private."""
        self.outputs.claim_all(words, n)

    cdef void predict(self, Batch* batch) noexcept nogil:
        """Trains the output rows, and sets the batch's gradients."""

    @cython.final
    cdef inline void scores_to_steps(self, Batch* batch, Py_ssize_t n) noexcept nogil:
        """A score x costs log(1 + e^x) under label 0, and x less than that under label 1."""
        cdef Py_ssize_t j
        cdef float x
        logistic_steps(
            &self.steps[0], batch.alpha, &self.positives[0], &self.weights[0], &self.scores[0], n
        )
        for j in range(n if batch.measured else 0):
            if self.weights[j]:
                x = self.scores[j]
                batch.loss += self.weights[j] * (max(x, 0) + logf(1 + expf(-fabsf(x))))
                batch.loss -= self.positives[j] * x
                batch.untrained_loss += self.weights[j] * logf(2)


@cython.final
cdef class NegativeSampling(Objective):
    """Targets against noise words, which all the windows of a batch share.

    A window with t targets is due `negative * t` negatives. It meets K shared ones instead,
    each of weight negative * t / K, so the expected gradient is unchanged. K is shared[t] for
    the batch's largest t, plus one if that makes the number of rows even. The negatives lie
    `spread` apart in a stream of draws, which then moves on by only fresh[t]: so each draw is
    used several times, and comes from memory once.

    A skip-gram step takes no more targets than `shared` has entries for.
    `alias` is the noise distribution's alias table, with its rows in random order.
    """

    cdef const uint32_t[:, ::1] alias
    cdef const int32_t[::1] shared, fresh
    cdef float negative
    cdef size_t[::1] stream_addresses
    cdef float** stream
    cdef Py_ssize_t cursor, lead, spread
    cdef uint64_t key, drawn
    cdef char[128] apart  # keeps what another worker writes off these cache lines

    def __init__(self, Replica outputs, alias, float negative, shared, fresh, spread):
        self.alias, self.negative, self.shared, self.fresh = alias, negative, shared, fresh
        self.spread = spread
        self.lead = (shared.max() + 1) * spread
        Objective.__init__(self, outputs, MOST_TARGETS + shared.max() + 1)
        self.stream_addresses = aligned_zeros(2 * (DRAW + 2 * self.lead)).view(np.uintp)
        self.stream = <float**>&self.stream_addresses[0]

    cdef void draw(self, Py_ssize_t kept) noexcept nogil:
        """Moves the `kept` draws at the cursor to the front, and fills up behind them."""
        cdef Py_ssize_t i, word, size = DRAW + 2 * self.lead
        cdef float** stream = self.stream
        cdef RowMap outputs = self.outputs.rows
        cdef bint claims = self.outputs.claims
        cdef const uint32_t* column
        cdef Py_ssize_t columns = self.alias.shape[0]
        cdef uint64_t key = self.key, first = self.drawn - kept
        # A run of the table's rows serves as well as random picks, and costs no cache misses.
        cdef Py_ssize_t at = below(random_bits(~key, first), <uint32_t>columns)
        memmove(stream, stream + self.cursor, kept * sizeof(size_t))
        for i in range(kept, size):
            column = &self.alias[at, 0]
            word = column[1 + (random_bits(key, first + i) >> 32 >= column[0])]
            if claims:
                self.outputs.claim(word)
            stream[i] = find_row(&outputs, word)
            at = at + 1 if at + 1 < columns else 0
        self.outputs.fetch()
        self.cursor, self.drawn = 0, first + size

    cdef void start(self, uint64_t key) noexcept nogil:
        self.key, self.drawn, self.cursor = key, 0, 0
        self.draw(0)

    cdef void expect(self, Batch* batch, int32_t word) noexcept nogil:
        need_soon(batch, find_row(&self.outputs.rows, word))

    cdef void predict(self, Batch* batch) noexcept nogil:
        cdef Py_ssize_t j, b, most, shared, fresh, n = batch.n_targets
        cdef float[BATCH] targets = [0, 0, 0, 0]
        cdef RowMap outputs = self.outputs.rows
        cdef float** rows = self.rows
        cdef float* positives = &self.positives[0]
        cdef float* weights = &self.weights[0]
        for j in range(n):
            rows[j] = find_row(&outputs, batch.targets[j])
            memcpy(positives + BATCH * j, batch.predicts + BATCH * j, BATCH * sizeof(float))
            memcpy(weights + BATCH * j, batch.predicts + BATCH * j, BATCH * sizeof(float))
            for b in range(BATCH):
                targets[b] += batch.predicts[BATCH * j + b]

        most = <Py_ssize_t>max(targets[0], targets[1], targets[2], targets[3])
        shared, fresh = self.shared[most], self.fresh[most]
        shared += (n + shared) & 1
        for b in range(BATCH):
            targets[b] *= self.negative / shared
        if self.cursor > DRAW:
            self.draw(DRAW + 2 * self.lead - self.cursor)
        cdef float** negatives = self.stream + self.cursor
        for j in range(n, n + shared):
            rows[j] = negatives[(j - n) * self.spread]
            memcpy(weights + BATCH * j, targets, BATCH * sizeof(float))
            memset(positives + BATCH * j, 0, BATCH * sizeof(float))
        for j in range(self.lead, self.lead + fresh):
            need_soon(batch, negatives[j])
        self.cursor += fresh
        self.step(batch, n + shared)

    cdef inline void step(self, Batch* batch, Py_ssize_t n) noexcept nogil:
        """Every window meets all n rows, and the tables are by window."""
        cdef Py_ssize_t j, stride = batch.stride, dim = (batch.dim + 7) & ~7  # into the padding
        cdef float** rows = self.rows
        cdef float* hidden = batch.hidden
        cdef float* scores = &self.scores[0]
        cdef float* steps = &self.steps[0]
        for j in range(0, n, 2):
            prefetch_one(batch)
            batch_dots(scores + BATCH * j, rows + j, hidden, stride, dim)
        self.scores_to_steps(batch, BATCH * n)
        prefetch_one(batch)
        batch_gather(batch.gradients, stride, steps, rows, n, dim)
        for j in range(0, n, 2):
            prefetch_one(batch)
            batch_scatter(rows + j, steps + BATCH * j, hidden, stride, dim)


@cython.final
cdef class HierarchicalSoftmax(Objective):
    """Each target's path through the Huffman tree: a node's label is the branch taken there.

    Windows share few nodes, so each takes its own steps.
    """

    cdef const int64_t[::1] starts
    cdef const uint32_t[::1] turns
    cdef float[:, ::1] blanks  # they fill a group, with weight 0

    def __init__(self, Replica outputs, starts, turns):
        Objective.__init__(self, outputs, PATH_ROWS + np.diff(starts).max() + GROUP)
        self.starts = starts
        self.turns = turns if len(turns) else np.zeros(1, np.uint32)  # one key has no path
        self.blanks = aligned_zeros(GROUP, padded(outputs.dim))

    cdef void expect(self, Batch* batch, int32_t word) noexcept nogil:
        cdef Py_ssize_t at
        for at in range(self.starts[word] + TREE_TOP, self.starts[word + 1]):
            need_soon(batch, find_row(&self.outputs.rows, self.turns[at] >> 1))

    cdef void claim(self, const int32_t* words, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t i, at
        for i in range(n):
            for at in range(self.starts[words[i]], self.starts[words[i] + 1]):
                self.outputs.claim(self.turns[at] >> 1)
        self.outputs.fetch()

    cdef void predict(self, Batch* batch) noexcept nogil:
        cdef Py_ssize_t b, j, at, n
        cdef RowMap outputs = self.outputs.rows
        cdef const uint32_t* turns = &self.turns[0]
        cdef float** rows = self.rows
        cdef float* positives = &self.positives[0]
        cdef float* weights = &self.weights[0]
        memset(batch.gradients, 0, BATCH * batch.stride * sizeof(float))
        for b in range(BATCH):
            n = 0
            for j in range(batch.n_targets):
                if not batch.predicts[BATCH * j + b]:
                    continue
                if n >= PATH_ROWS:
                    self.step(batch, b, n)
                    n = 0
                for at in range(self.starts[batch.targets[j]], self.starts[batch.targets[j] + 1]):
                    rows[n] = find_row(&outputs, turns[at] >> 1)
                    positives[n], weights[n] = turns[at] & 1, 1
                    n += 1
            self.step(batch, b, n)

    cdef void step(self, Batch* batch, Py_ssize_t b, Py_ssize_t n) noexcept nogil:
        """Window b meets n rows."""
        cdef Py_ssize_t j, dim = batch.dim
        cdef float* hidden = batch.hidden + b * batch.stride
        cdef float* gradient = batch.gradients + b * batch.stride
        while n % GROUP:
            self.rows[n] = &self.blanks[n % GROUP, 0]
            self.positives[n] = self.weights[n] = 0
            n += 1
        for j from 0 <= j < n by GROUP:
            prefetch_one(batch)
            prefetch_one(batch)
            dots(&self.scores[j], hidden, self.rows + j, GROUP, dim)
        self.scores_to_steps(batch, n)
        for j from 0 <= j < n by GROUP:
            prefetch_one(batch)
            prefetch_one(batch)
            update(gradient, hidden, self.rows + j, &self.steps[j], GROUP, dim)
