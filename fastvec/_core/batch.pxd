# What one training step works on: BATCH consecutive windows.
#
# Their contexts overlap and they share their negatives, so the step is a small dense matrix
# product. A table "by window" holds entry [j, b], for row j and window b, at BATCH * j + b.

from libc.stdint cimport int32_t

from .prefetch cimport prefetch_row

cdef enum:
    BATCH = 4  # the batch_* row operations are written for this number
    MOST_TARGETS = 16  # wider windows take several steps
    MOST_AHEAD = 128


cdef struct Batch:
    float* hidden  # the vectors that predict, `stride` apart
    float* gradients  # what their input rows are to receive, already scaled by alpha
    Py_ssize_t stride
    Py_ssize_t dim
    const int32_t* targets
    Py_ssize_t n_targets
    float[BATCH * MOST_TARGETS] predicts  # by window: 1 where it predicts the target, else 0
    float alpha
    bint measured  # whether to add to the three sums below
    double loss
    double untrained_loss  # the loss that zero output rows would give
    double predictions
    # The halves of rows that later steps need. They are prefetched one at a time between row
    # operations, since a burst would stall the processor until memory answered.
    const float* ahead[MOST_AHEAD]
    Py_ssize_t n_ahead


cdef inline void need_soon(Batch* batch, const float* row) noexcept nogil:
    if batch.n_ahead < MOST_AHEAD:
        batch.ahead[batch.n_ahead] = row
        batch.ahead[batch.n_ahead + 1] = row + batch.dim // 2
        batch.n_ahead += 2


cdef inline void prefetch_one(Batch* batch) noexcept nogil:
    if batch.n_ahead:
        batch.n_ahead -= 1
        prefetch_row(batch.ahead[batch.n_ahead], batch.dim - batch.dim // 2)
