# The exact softmax over the whole vocabulary, for a block of windows at a time.

from libc.math cimport INFINITY

include "blas.pxi"


@cython.final
cdef class SoftmaxTrainer(Trainer):
    """With H the hidden vectors, U the output rows and T the counts of each window's targets:

        S = alpha * (T - sum(T) * softmax(H @ U.T));  gradients = S @ U;  U += S.T @ H

    Every step moves every output row, so `outputs` must have all of them hot, in order, or none.
    A step takes `windows` windows, rounded up to whole batches.
    """

    cdef Replica outputs
    cdef float[:, ::1] scores
    cdef Sgemm sgemm

    def __init__(
        self, Replica inputs, Replica outputs not None, bint skipgram, bint mean,
        Py_ssize_t widest, locks, Py_ssize_t windows,
    ):
        Trainer.__init__(self, inputs, [], skipgram, mean, widest, locks)
        windows += (BATCH - windows % BATCH) % BATCH
        self.outputs, self.sgemm = outputs, load_sgemm()
        self.hidden, self.gradients = aligned_zeros(2, windows, padded(inputs.dim))
        self.scores = aligned_zeros(windows, padded(outputs.shared.shape[0]))

    cdef void scores_to_steps(
        self, float* scores, Batch* batch, const Chunk* chunk, Py_ssize_t i
    ) noexcept nogil:
        """Turns window i's row of H @ U.T into its row of S, and adds up the loss."""
        cdef Py_ssize_t j, size = self.outputs.shared.shape[0], centre = chunk.spans[3 * i + 1]
        cdef Py_ssize_t first = chunk.spans[3 * i], end = chunk.spans[3 * i + 2]
        if not self.skipgram:  # the target is the centre, if it has a context
            first, end = centre, centre + (end - first > 1)
        cdef Py_ssize_t skipped = centre if self.skipgram else -1
        cdef Py_ssize_t targets = end - first - self.skipgram
        cdef float total, alpha = chunk.alpha + i * chunk.alpha_step
        for j in range(size, self.scores.shape[1]):
            scores[j] = -INFINITY
        total = exponentiate(scores, size)
        for j in range(first, end):
            if j != skipped:
                batch.loss -= logf(scores[chunk.words[j]] / total)
        batch.untrained_loss += targets * logf(size)
        batch.predictions += targets
        total = -alpha * targets / total
        for j in range(size):
            scores[j] *= total
        for j in range(first, end):
            if j != skipped:
                scores[chunk.words[j]] += alpha

    cdef void run(self, Batch* batch, const Chunk* chunk) noexcept nogil:
        cdef int size = <int>self.outputs.shared.shape[0], dim = <int>batch.dim, n
        cdef Matrix hidden = Matrix(batch.hidden, <int>batch.stride, c"N")
        cdef Matrix gradients = Matrix(batch.gradients, <int>batch.stride, c"N")
        cdef Matrix outputs = Matrix(find_row(&self.outputs.rows, 0), <int>batch.stride, c"N")
        cdef Matrix scores = Matrix(&self.scores[0, 0], <int>self.scores.shape[1], c"N")
        cdef Py_ssize_t i, done = 0
        cdef Windows windows
        while done < chunk.size:
            n = <int>min(chunk.size - done, self.hidden.shape[0])
            if self.composer is not None and done % self.composer.block == 0:
                self.borrow(chunk, done)
            for i from 0 <= i < n by BATCH:
                take_windows(&windows, chunk, done + i)
                batch.hidden = &self.hidden[i, 0]
                self.forward(batch, &windows)
            multiply(self.sgemm, scores, 0, hidden, transposed(outputs), n, size, dim)
            for i in range(n):
                self.scores_to_steps(&self.scores[i, 0], batch, chunk, done + i)
            multiply(self.sgemm, gradients, 0, scores, outputs, n, dim, size)
            multiply(self.sgemm, outputs, 1, transposed(scores), hidden, size, dim, n)
            for i from 0 <= i < n by BATCH:
                take_windows(&windows, chunk, done + i)
                batch.gradients = &self.gradients[i, 0]
                self.backward(batch, &windows)
            done += n
