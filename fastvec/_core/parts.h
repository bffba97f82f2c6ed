/* The row operations between one vector and the many rows that it is made of. All are padded.
 *
 * The vector stays in registers, so each row costs only its own loads and stores. With each
 * rows[j] it prefetches ahead[j], so that memory is kept busy evenly.
 */
#ifndef FASTVEC_PARTS_H
#define FASTVEC_PARTS_H

#include "prefetch.h"
#include "rows.h"

#define MOST_REGISTERS 14

/* Covers `dim` with runs of `width` registers from column i, where `width` is a constant. */
#define WIDTH(n, call) case n: { const int width = n; call; } break;
#define BY_WIDTH(call)                                                                \
    for (ptrdiff_t i = 0; i < dim; i += MOST_REGISTERS * LANES)                       \
        switch ((dim - i + LANES - 1) / LANES) {                                      \
            WIDTH(1, call) WIDTH(2, call) WIDTH(3, call) WIDTH(4, call) WIDTH(5, call)  \
            WIDTH(6, call) WIDTH(7, call) WIDTH(8, call) WIDTH(9, call) WIDTH(10, call) \
            WIDTH(11, call) WIDTH(12, call) WIDTH(13, call)                           \
            default: WIDTH(MOST_REGISTERS, call)                                      \
        }

ALWAYS_INLINE void sum_columns(float *y, const float *weights, float *const *rows,
                               float *const *ahead, ptrdiff_t n, ptrdiff_t i, int width) {
    vec sums[MOST_REGISTERS];
    for (int k = 0; k < width; k++) sums[k] = vload(y + i + k * LANES);
    for (ptrdiff_t j = 0; j < n; j++) {
        const float *row = rows[j] + i, *next = ahead[j] + i;
        vec weight = vset(weights[j]);
        for (int k = 0; k < width * LANES; k += 16) fastvec_prefetch(next + k);
        for (int k = 0; k < width; k++) sums[k] = vfma(weight, vload(row + k * LANES), sums[k]);
    }
    for (int k = 0; k < width; k++) vstore(y + i + k * LANES, sums[k]);
}

/* y += the sum over j < n of weights[j] * rows[j] */
static inline void add_rows(float *y, const float *weights, float *const *rows,
                            float *const *ahead, ptrdiff_t n, ptrdiff_t dim) {
    BY_WIDTH(sum_columns(y, weights, rows, ahead, n, i, width))
}

ALWAYS_INLINE void spread_columns(float *const *rows, const float *x, float *const *ahead,
                                  ptrdiff_t n, ptrdiff_t i, int width) {
    vec xs[MOST_REGISTERS];
    for (int k = 0; k < width; k++) xs[k] = vload(x + i + k * LANES);
    for (ptrdiff_t j = 0; j < n; j++) {
        float *row = rows[j] + i;
        const float *next = ahead[j] + i;
        for (int k = 0; k < width * LANES; k += 16) fastvec_prefetch(next + k);
        for (int k = 0; k < width; k++)
            vstore(row + k * LANES, vadd(xs[k], vload(row + k * LANES)));
    }
}

/* rows[j] += x, for j < n */
static inline void add_to_rows(float *const *rows, const float *x, float *const *ahead,
                               ptrdiff_t n, ptrdiff_t dim) {
    BY_WIDTH(spread_columns(rows, x, ahead, n, i, width))
}

#endif
