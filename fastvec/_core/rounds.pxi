# A worker's chunk, as rounds of windows, training and merging. None of it needs the GIL.

from .windows cimport Windower


@cython.final
cdef class Merger:
    """Merges one worker's views by the rule in training/replicas.py.

    `inputs` holds hidden vectors, and `outputs` has a view for each objective. Where the hidden
    vectors are composed, `inputs` is not trained: it holds those of the `frequent` words.
    """

    cdef Replica inputs, outputs, second_outputs
    cdef Composer composer
    cdef const int32_t[::1] frequent
    cdef float slope, rest, least

    def __init__(
        self, Replica inputs not None, outputs, float slope, float rest, Py_ssize_t workers,
        Composer composer=None, frequent=None,
    ):
        self.inputs, self.composer, self.frequent = inputs, composer, frequent
        self.outputs, self.second_outputs = [*outputs, None][:2]
        self.slope, self.rest, self.least = slope, rest, 1.0 / workers

    def start(self):
        """Finds the spectra afresh. The views must have been pulled."""
        with nogil:
            self.input_spectrum(6, True)
            self.outputs.spectrum(6, True)
            if self.second_outputs is not None:
                self.second_outputs.spectrum(6, True)

    cdef (float, float) input_spectrum(self, int iterations, bint afresh) noexcept nogil:
        if self.composer is not None:
            self.composer.sample(self.frequent, self.inputs)
        return self.inputs.spectrum(iterations, afresh)

    cdef void merge(self, float alpha) noexcept nogil:
        cdef float rate = alpha * self.slope, top, second, out_top, out_second
        cdef float other_top = -1, other_second = -1
        top, second = self.input_spectrum(1, False)
        out_top, out_second = self.outputs.spectrum(1, False)
        self.outputs.merge(self.inputs, rate * top, rate * self.rest * second, self.least)
        if self.second_outputs is not None:
            other_top, other_second = self.second_outputs.spectrum(1, False)
            self.second_outputs.merge(
                self.inputs, rate * top, rate * self.rest * second, self.least
            )
        # The inputs meet both objectives' rows, so the two largest of all the eigenvalues count.
        top = max(out_top, other_top)
        second = max(min(out_top, other_top), out_second, other_second)
        if other_top > out_top:
            self.merge_inputs(self.second_outputs, rate * top, rate * self.rest * second)
        else:
            self.merge_inputs(self.outputs, rate * top, rate * self.rest * second)

    cdef void merge_inputs(self, Replica partner, float top, float rest) noexcept nogil:
        if self.composer is None:
            self.inputs.merge(partner, top, rest, self.least)
        else:
            self.composer.own.merge(partner, top, rest, self.least)
            self.composer.ngrams.merge(partner, top, rest, self.least)


def train_rounds(
    Windower windower not None,
    Trainer trainer not None,
    Merger merger,
    Py_ssize_t start,
    Py_ssize_t stop,
    Py_ssize_t round_size,
    double first_alpha,
    double last_alpha,
    uint64_t epoch_key,
    uint64_t key,
    Py_ssize_t measure_every,
):
    """Trains on ids[start:stop], and merges after every `round_size` of them.

    Returns (tokens, windows, their contexts' words, the summed losses).
    """
    cdef Py_ssize_t end, tokens = 0, windows = 0, contexts = 0
    cdef double alpha = first_alpha, fall = (first_alpha - last_alpha) / max(stop - start, 1)
    cdef Losses losses, total = Losses(0, 0, 0)
    with nogil:
        while start < stop:
            end = min(start + round_size, stop)
            windower.cut(start, end, epoch_key)
            trainer.make_room(windower.n_words)
            losses = trainer.train_windows(
                windower.words[:windower.n_words], windower.spans[:windower.n_spans],
                alpha, alpha - fall * (end - start), key, measure_every,
            )
            if merger is not None:
                merger.merge(alpha)
            total.loss += losses.loss
            total.untrained += losses.untrained
            total.predictions += losses.predictions
            tokens += windower.n_tokens
            windows += windower.n_spans
            contexts += windower.n_contexts
            start, alpha, key = end, alpha - fall * (end - start), random_bits(~key, start)
    return tokens, windows, contexts, total
