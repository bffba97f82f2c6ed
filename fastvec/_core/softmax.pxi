# The exact softmax over the whole vocabulary, for a batch of windows at a time.

from libc.math cimport INFINITY

include "blas.pxi"


@cython.final
cdef class SoftmaxTrainer(Trainer):
    """With H the hidden vectors, U the output rows and T the counts of each window's targets:

        S = alpha * (T - sum(T) * softmax(H @ U.T));  gradients = S @ U;  U += S.T @ H

    Every step moves every output row, so `outputs` must have all of them hot, in order, or none.
    """

    cdef Replica outputs
    cdef float[:, ::1] scores
    cdef Sgemm sgemm

    def __init__(
        self, Replica inputs, Replica outputs not None, bint skipgram, bint mean,
        Py_ssize_t widest, Py_ssize_t batch,
    ):
        Trainer.__init__(self, inputs, [], skipgram, mean, widest)
        self.outputs, self.sgemm = outputs, load_sgemm()
        self.hidden = aligned_zeros(batch, padded(inputs.dim))
        self.gradients = aligned_zeros(batch, padded(inputs.dim))
        self.scores = aligned_zeros(batch, padded(outputs.shared.shape[0]))

    cdef void scores_to_steps(self, float* scores, Example* example) noexcept nogil:
        cdef Py_ssize_t j, size = self.outputs.shared.shape[0]
        cdef float total
        for j in range(size, self.scores.shape[1]):
            scores[j] = -INFINITY
        total = exponentiate(scores, size)
        for j in range(example.n_targets):
            example.loss -= logf(scores[example.targets[j]] / total)
        example.untrained_loss += example.n_targets * logf(size)
        total = -example.alpha * example.n_targets / total
        for j in range(size):
            scores[j] *= total
        for j in range(example.n_targets):
            scores[example.targets[j]] += example.alpha

    cdef void run(self, Chunk* chunk, Example* example) noexcept nogil:
        cdef int size = <int>self.outputs.shared.shape[0], dim = <int>self.inputs.dim
        cdef int width = <int>self.hidden.shape[1], n
        cdef Matrix hidden = Matrix(&self.hidden[0, 0], width, c"N")
        cdef Matrix gradients = Matrix(&self.gradients[0, 0], width, c"N")
        cdef Matrix outputs = Matrix(self.outputs.row(0), width, c"N")
        cdef Matrix scores = Matrix(&self.scores[0, 0], <int>self.scores.shape[1], c"N")
        cdef Py_ssize_t i, done = 0
        while done < chunk.size:
            n = <int>min(chunk.size - done, self.hidden.shape[0])
            for i in range(n):
                self.pick(example, chunk.words, chunk.spans + 3 * (done + i))
                self.forward(&self.hidden[i, 0])
            multiply(self.sgemm, scores, 0, hidden, transposed(outputs), n, size, dim)
            for i in range(n):
                self.pick(example, chunk.words, chunk.spans + 3 * (done + i))
                example.alpha = chunk.alpha + (done + i) * chunk.alpha_step
                self.scores_to_steps(&self.scores[i, 0], example)
                chunk.predictions += example.n_targets
            multiply(self.sgemm, gradients, 0, scores, outputs, n, dim, size)
            multiply(self.sgemm, outputs, 1, transposed(scores), hidden, size, dim, n)
            for i in range(n):
                self.pick(example, chunk.words, chunk.spans + 3 * (done + i))
                self.backward(&self.gradients[i, 0])
            done += n
