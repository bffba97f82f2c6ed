# Skip-gram and CBOW: which rows predict which words.

from libc.string cimport memset

cdef enum:
    WORDS_AHEAD = 3


cdef struct Chunk:
    const int32_t* words
    Py_ssize_t n_words
    const int32_t* spans  # (first, centre, end) for each window
    Py_ssize_t size
    float alpha
    float alpha_step
    uint64_t key
    Py_ssize_t measure_every
    Py_ssize_t predictions  # how many were measured


cdef class Trainer:
    """One worker's loop over windows. Skip-gram predicts the context from the centre word, and
    CBOW the centre word from the mean (or sum) of the context.

    `widest` is the most words that a window's context can hold.
    """

    cdef Replica inputs
    cdef Objective objective, second_objective
    cdef bint skipgram, mean
    cdef int32_t[::1] context
    cdef size_t[::1] addresses
    cdef float** rows
    cdef Py_ssize_t n_rows, lead
    cdef float[:, ::1] hidden, gradients
    cdef char[128] apart  # keeps what another worker writes off these cache lines

    def __init__(
        self, Replica inputs not None, objectives, bint skipgram, bint mean, Py_ssize_t widest
    ):
        self.inputs, self.skipgram, self.mean = inputs, skipgram, mean
        self.objective, self.second_objective = [*objectives, None, None][:2]
        self.lead = widest // 2 + WORDS_AHEAD
        self.context = aligned_zeros(widest).view(np.int32)
        self.addresses = aligned_zeros(2 * widest).view(np.uintp)
        self.rows = <float**>&self.addresses[0]
        self.hidden = aligned_zeros(1, padded(inputs.dim))
        self.gradients = aligned_zeros(1, padded(inputs.dim))

    @cython.final
    cdef inline void pick(
        self, Example* example, const int32_t* words, const int32_t* span
    ) noexcept nogil:
        """Lists the input rows and the targets of the window (first, centre, end)."""
        cdef Py_ssize_t j, first = span[0], centre = span[1], n = span[2] - first - 1
        cdef int32_t* context = &self.context[0]
        if self.skipgram:
            for j in range(n):
                context[j] = words[first + j + (first + j >= centre)]
            example.targets, example.n_targets = context, n
            self.rows[0], self.n_rows = self.inputs.row(words[centre]), 1
        else:
            for j in range(n):
                self.rows[j] = self.inputs.row(words[first + j + (first + j >= centre)])
            example.targets, example.n_targets = words + centre, 1
            self.n_rows = n

    @cython.final
    cdef inline void forward(self, float* hidden) noexcept nogil:
        cdef float scale = <float>1 / self.n_rows if self.mean else 1
        gather(hidden, scale, self.rows, self.n_rows, self.inputs.dim)

    @cython.final
    cdef inline void backward(self, const float* gradient) noexcept nogil:
        """As in word2vec.c and gensim, each row of a mean receives the whole gradient, and each
        row of a sum an equal share. The exact derivative trains the input rows too slowly."""
        cdef Py_ssize_t j
        cdef float scale = 1 if self.mean else <float>1 / self.n_rows
        for j in range(self.n_rows):
            add_scaled(self.rows[j], scale, gradient, self.inputs.dim)

    def train(
        self,
        const int32_t[::1] words,
        const int32_t[:, ::1] spans,
        float first_alpha,
        float last_alpha,
        uint64_t key,
        Py_ssize_t measure_every,
    ):
        """Trains on windows, as the learning rate falls from the first value to the last.

        Returns (loss, untrained loss, predictions), summed over every `measure_every`th window.
        """
        cdef Chunk chunk
        chunk.size = spans.shape[0]
        if not chunk.size:
            return 0.0, 0.0, 0
        chunk.words, chunk.n_words, chunk.spans = &words[0], words.shape[0], &spans[0, 0]
        chunk.alpha, chunk.alpha_step = first_alpha, (last_alpha - first_alpha) / chunk.size
        chunk.key, chunk.measure_every, chunk.predictions = key, measure_every, 0
        cdef Example example
        example.loss = example.untrained_loss = 0
        with nogil:
            self.run(&chunk, &example)
        return example.loss, example.untrained_loss, chunk.predictions

    cdef void run(self, Chunk* chunk, Example* example) noexcept nogil:
        cdef Py_ssize_t i, ahead, next_measured = 0, dim = self.inputs.dim
        cdef const int32_t* span
        example.hidden, example.gradient = &self.hidden[0, 0], &self.gradients[0, 0]
        self.objective.start(chunk.key)
        if self.second_objective is not None:
            self.second_objective.start(chunk.key)
        for i in range(chunk.size):
            span = chunk.spans + 3 * i
            ahead = min(span[1] + self.lead, chunk.n_words - 1)
            self.inputs.prefetch(chunk.words[ahead])
            self.objective.prefetch(chunk.words[ahead])

            self.pick(example, chunk.words, span)
            example.alpha = chunk.alpha + i * chunk.alpha_step
            example.measured = i == next_measured
            if example.measured:
                next_measured += chunk.measure_every
                chunk.predictions += example.n_targets
            self.forward(example.hidden)
            memset(example.gradient, 0, dim * sizeof(float))
            self.objective.predict(example)
            if self.second_objective is not None:
                self.second_objective.predict(example)
            self.backward(example.gradient)
