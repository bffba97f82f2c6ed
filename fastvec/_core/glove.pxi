# GloVe's step. For a word i and a context j that occur together x times, it lowers
#
#     cost = f(x) * error^2 / 2        error = log x - w_i . c_j - b_i - b_j
#                                      f(x) = min(1, x / x_max)^power
#
# With pull = f(x) * error, w_i moves by rate_i * pull * c_j, and b_i by rate_i * pull; c_j and
# b_j likewise. rate_i = scale / sqrt(squares_i) is AdaGrad's, where squares_i collects pull^2.
#
# Words and contexts play the same part, so the code speaks of a batch's one held row and its
# partners. Either may be the words.
#
# A step changes a partner's error by the share rate * f * (1 + |held|^2), and a row takes
# several steps on errors that were measured together. Rates are limited so that those shares add
# up to at most 1, since overshooting diverges on dense counts. The held row's own length stands
# in for its partners' in its limit.

from libc.math cimport sqrtf

from .pairs cimport PARTNERS, PairBatch
from .prefetch cimport prefetch_row, prefetch_to_read

cdef enum:
    # A block is read at this many places at once. Their batches pass through each stage
    # together, so the processor works on one while another waits for its square roots.
    STREAMS = 4
    BATCHES_AHEAD = 5
    HELD_ROWS_AHEAD = 4


cdef struct RowState:
    float bias
    float squares


cdef struct Side:
    float* vectors
    RowState* states


cdef struct Fit:
    Side held
    Side partners
    Py_ssize_t dim
    Py_ssize_t width
    float log_x_max
    float power
    float scale
    bint skip_diagonal


cdef struct PairStep:
    const PairBatch* batch
    Py_ssize_t size
    float* held
    float limit
    float rate
    float* rows[PARTNERS]
    float scores[PARTNERS]
    float pulls[PARTNERS]
    float pushes[PARTNERS]
    float sums[PARTNERS]  # of pull, pull^2, pull * error and f


cdef inline void score_pairs(const Fit* fit, PairStep* step, const PairBatch* batch) noexcept nogil:
    cdef Py_ssize_t j, size = batch.size
    if fit.skip_diagonal:  # in a triangle, a row's pair with itself is its last
        size -= batch.partners[size - 1] == batch.held
    step.batch, step.size, step.held = batch, size, fit.held.vectors + batch.held * fit.width
    for j in range(PARTNERS):
        step.rows[j] = fit.partners.vectors + batch.partners[j] * fit.width
    step.limit = <float>1 / (<float>1 + few_dots(step.scores, step.held, step.rows, size, fit.dim))


cdef inline void move_partner_biases(const Fit* fit, PairStep* step) noexcept nogil:
    least_squares_steps(
        step.pulls, step.pushes, step.sums, <float*>fit.partners.states, step.batch.partners,
        step.batch.logs, step.scores, step.size, fit.held.states[step.batch.held].bias,
        fit.log_x_max, fit.power, fit.scale, step.limit / STREAMS,
    )


cdef inline void move_held_bias(const Fit* fit, PairStep* step) noexcept nogil:
    cdef RowState* state = fit.held.states + step.batch.held
    state.squares += step.sums[1]
    step.rate = min(fit.scale / sqrtf(state.squares), step.limit / step.sums[3])
    state.bias += step.rate * step.sums[0]


def fit_block(
    const PairBatch[::1] batches,
    float[:, ::1] held_vectors,
    float[:, ::1] held_states,
    float[:, ::1] partner_vectors,
    float[:, ::1] partner_states,
    Py_ssize_t dim,
    float log_x_max,
    float power,
    float scale,
    bint skip_diagonal,
):
    """Takes one step on every batch, and returns (the sum of the costs, the number of pairs).

    Vectors are padded, and a state is (bias, squares).
    """
    cdef Fit fit = Fit(
        Side(&held_vectors[0, 0], <RowState*>&held_states[0, 0]),
        Side(&partner_vectors[0, 0], <RowState*>&partner_states[0, 0]),
        dim, held_vectors.shape[1], log_x_max, power, scale, skip_diagonal,
    )
    cdef Py_ssize_t i, k, live, pairs = 0, n = batches.shape[0]
    cdef Py_ssize_t length = (n + STREAMS - 1) // STREAMS
    cdef double cost = 0
    cdef PairStep steps[STREAMS]
    cdef PairStep* step
    with nogil:
        for i in range(length):
            live = 0
            while i + live * length < n:
                score_pairs(&fit, &steps[live], &batches[i + live * length])
                live += 1
            for k in range(live):
                move_partner_biases(&fit, &steps[k])
            for k in range(live):
                move_held_bias(&fit, &steps[k])
            for k in range(live):
                step = &steps[k]
                prefetch_to_read(step.batch + BATCHES_AHEAD)
                prefetch_row(step.held + HELD_ROWS_AHEAD * fit.width, dim)  # held rows ascend
                exchange(step.held, step.rate, step.rows, step.pulls, step.pushes, step.size, dim)
                cost += step.sums[2]
                pairs += step.size
    return cost / 2, pairs
