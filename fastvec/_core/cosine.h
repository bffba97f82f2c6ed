/* The row operations of search. cosine_blas.pxi is their twin for other CPUs. No array is padded. */
#ifndef FASTVEC_COSINE_H
#define FASTVEC_COSINE_H

#include <math.h>

#include "simd.h"

/* out[j] = rows[j] . query and out[4 + j] = rows[j] . rows[j], for j < 4, in one pass. */
static inline void dots_and_squares(float *out, const float *const *rows, const float *query,
                                    ptrdiff_t dim) {
    vec sums[8], q, r;
    ptrdiff_t i = 0;
#define EACH_OF_4(DO) DO(0) DO(1) DO(2) DO(3)
#define START(j) sums[j] = sums[4 + j] = vset(0.0f);
#define ADD(j, load) r = load, sums[j] = vfma(r, q, sums[j]), sums[4 + j] = vfma(r, r, sums[4 + j]);
#define WHOLE(j) ADD(j, vload(rows[j] + i))
#define PART(j) ADD(j, vload_part(rows[j] + i, dim - i))
    EACH_OF_4(START)
    for (; i + LANES <= dim; i += LANES) {
        q = vload(query + i);
        EACH_OF_4(WHOLE)
    }
    if (i < dim) {
        q = vload_part(query + i, dim - i);
        EACH_OF_4(PART)
    }
#undef EACH_OF_4
#undef START
#undef ADD
#undef WHOLE
#undef PART
    vsum8(out, sums);
}

/* x /= sqrt(squares) */
static inline void divide_by_roots(float *x, const float *squares, ptrdiff_t n) {
    ptrdiff_t i = 0;
    for (; i + LANES <= n; i += LANES) vstore(x + i, vdiv(vload(x + i), vsqrt(vload(squares + i))));
    for (; i < n; i++) x[i] /= sqrtf(squares[i]);
}

/* The first i with x[i] > bar, or n. Whole runs are passed over by their maximum. */
static inline ptrdiff_t first_above(const float *x, ptrdiff_t n, float bar) {
    vec level = vset(bar);
    ptrdiff_t i = 0;
    for (; i + 8 * LANES <= n; i += 8 * LANES) {
#define PAIR(j) vmax(vload(x + i + j * LANES), vload(x + i + (j + 1) * LANES))
        vec top = vmax(vmax(PAIR(0), PAIR(2)), vmax(PAIR(4), PAIR(6)));
#undef PAIR
        if (vsum(vsub(vmax(top, level), level)) != 0.0f) break;
    }
    while (i < n && !(x[i] > bar)) i++;
    return i;
}

#endif
