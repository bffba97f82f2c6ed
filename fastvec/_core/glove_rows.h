/* The row operations that only GloVe uses. rows_blas.pxi holds their twins.
 *
 * They work on one held row and a list of 8 distinct partner rows, of which the first n are
 * real. The others are zero rows that may be read and written. All rows are padded.
 */
#ifndef FASTVEC_GLOVE_ROWS_H
#define FASTVEC_GLOVE_ROWS_H

#include <stdint.h>

#include "rows.h"

/*   vload8, vstore8   stop at 8 floats; any further lanes load as 0
 *   vload_pairs       first[j] = pairs[at[j]][0] and second[j] = pairs[at[j]][1]
 *   vstore_pairs      puts them back
 */
#if defined(__AVX2__)

#if LANES == 16
#define vwiden(v) _mm512_castpd_ps(_mm512_insertf64x4(_mm512_setzero_pd(), _mm256_castps_pd(v), 0))
#define vnarrow _mm512_castps512_ps256
#else
#define vwiden(v) (v)
#define vnarrow(v) (v)
#endif
#define vload8(p) vwiden(_mm256_loadu_ps(p))
#define vstore8(p, v) _mm256_storeu_ps(p, vnarrow(v))
#define PAIR(j) ((__m64 *)pairs + at[j])

static inline void vload_pairs(vec *first, vec *second, float *pairs, const int32_t *at) {
#define TWO(j) _mm_loadh_pi(_mm_loadl_pi(_mm_setzero_ps(), PAIR(j)), PAIR(j + 1))
    __m256 a = _mm256_setr_m128(TWO(0), TWO(4)), b = _mm256_setr_m128(TWO(2), TWO(6));
#undef TWO
    *first = vwiden(_mm256_shuffle_ps(a, b, 0x88)), *second = vwiden(_mm256_shuffle_ps(a, b, 0xDD));
}

static inline void vstore_pairs(float *pairs, const int32_t *at, vec first, vec second) {
    __m256 a = _mm256_unpacklo_ps(vnarrow(first), vnarrow(second));
    __m256 b = _mm256_unpackhi_ps(vnarrow(first), vnarrow(second));
#define TWO(j, v) _mm_storel_pi(PAIR(j), v), _mm_storeh_pi(PAIR(j + 1), v);
    TWO(0, _mm256_castps256_ps128(a)) TWO(4, _mm256_extractf128_ps(a, 1))
    TWO(2, _mm256_castps256_ps128(b)) TWO(6, _mm256_extractf128_ps(b, 1))
#undef TWO
}

#else

#define vload8 vload
#define vstore8 vstore
#define PAIR(j) (pairs + 2 * (ptrdiff_t)at[j])

static inline void vload_pairs(vec *first, vec *second, float *pairs, const int32_t *at) {
    vec a = vcombine_f32(vld1_f32(PAIR(0)), vld1_f32(PAIR(1)));
    vec b = vcombine_f32(vld1_f32(PAIR(2)), vld1_f32(PAIR(3)));
    *first = vuzp1q_f32(a, b), *second = vuzp2q_f32(a, b);
}

static inline void vstore_pairs(float *pairs, const int32_t *at, vec first, vec second) {
    vec a = vzip1q_f32(first, second), b = vzip2q_f32(first, second);
    vst1_f32(PAIR(0), vget_low_f32(a)), vst1_f32(PAIR(1), vget_high_f32(a));
    vst1_f32(PAIR(2), vget_low_f32(b)), vst1_f32(PAIR(3), vget_high_f32(b));
}

#endif
#undef PAIR

#define EACH_OF_2(DO) DO(0) DO(1)
#define EACH_OF_4(DO) EACH_OF_2(DO) DO(2) DO(3)
#define EACH_OF_6(DO) EACH_OF_4(DO) DO(4) DO(5)
#define FOR_SIZE(n, BODY) \
    if (n > 6) { BODY(EACH_OF_8) } \
    else if (n > 4) { BODY(EACH_OF_6) } \
    else if (n > 2) { BODY(EACH_OF_4) } \
    else { BODY(EACH_OF_2) }

/* scores[j] = held . rows[j], and returns held . held. */
static inline float few_dots(float *scores, const float *held, float *const *rows, ptrdiff_t n,
                             ptrdiff_t dim) {
    vec sums[8], own = vset(0.0f);
    for (int j = 0; j < 8; j++) sums[j] = vset(0.0f);
#define START(j) const float *row##j = rows[j];
#define ADD(j) sums[j] = vfma(h, vload(row##j + i), sums[j]);
#define BODY(EACH) \
    EACH(START) \
    for (ptrdiff_t i = 0; i < dim; i += LANES) { \
        vec h = vload(held + i); \
        EACH(ADD) \
        own = vfma(h, h, own); \
    }
    FOR_SIZE(n, BODY)
#undef START
#undef ADD
#undef BODY
    vsum8(scores, sums);
    return vsum(own);
}

/* For each real partner j, whose (bias, squares) is states[partners[j]]:
 *     error = logs[j] - scores[j] - held_bias - bias
 *     weight = min(1, x / x_max)^power, where x = e^logs[j]
 *     pulls[j] = weight * error
 *     squares += pulls[j]^2
 *     pushes[j] = min(weight * scale / sqrt(squares), limit) * error
 *     bias += pushes[j]
 * For the others both factors are 0. `sums` has room for 8, and starts with the sums of pull,
 * of pull^2, of pull * error and of weight. */
static inline void least_squares_steps(float *pulls, float *pushes, float *sums, float *states,
                                       const int32_t *partners, const float *logs,
                                       const float *scores, ptrdiff_t n, float held_bias,
                                       float log_x_max, float power, float scale, float limit) {
    static const float real[16] = {1, 1, 1, 1, 1, 1, 1, 1};
    vec zero = vset(0.0f), totals[8] = {zero, zero, zero, zero, zero, zero, zero, zero};
    for (int i = 0; i < 8; i += LANES) {
        vec bias, squares, log_x = vload8(logs + i);
        vload_pairs(&bias, &squares, states, partners + i);
        vec weight = vexp(vmul(vset(power), vmin(vsub(log_x, vset(log_x_max)), zero)));
        weight = vmul(weight, vload8(real + 8 - n + i));
        vec error = vsub(vsub(vsub(log_x, vset(held_bias)), bias), vload8(scores + i));
        vec pull = vmul(weight, error), square = vmul(pull, pull), cost = vmul(pull, error);
        squares = vadd(squares, square);
        vec share = vdiv(vmul(vset(scale), weight), vsqrt(squares));
        vec push = vmul(vmin(share, vset(limit)), error);
        vstore8(pulls + i, pull), vstore8(pushes + i, push);
        vstore_pairs(states, partners + i, vadd(bias, push), squares);
        totals[0] = i ? vadd(totals[0], pull) : pull;
        totals[1] = i ? vadd(totals[1], square) : square;
        totals[2] = i ? vadd(totals[2], cost) : cost;
        totals[3] = i ? vadd(totals[3], weight) : weight;
    }
    vsum8(sums, totals);
}

/* Both at once: rows[j] += pushes[j] * held, and held += rate * the sum of pulls[j] * rows[j]. */
static inline void exchange(float *held, float rate, float *const *rows, const float *pulls,
                            const float *pushes, ptrdiff_t n, ptrdiff_t dim) {
#define START(j) \
    float *row##j = rows[j]; \
    vec pull##j = vset(rate * pulls[j]), push##j = vset(pushes[j]);
#define MOVE(j) \
    r = vload_once(row##j + i), moved = vfma(pull##j, r, moved); \
    vstore(row##j + i, vfma(push##j, h, r));
#define BODY(EACH) \
    EACH(START) \
    for (ptrdiff_t i = 0; i < dim; i += LANES) { \
        vec h = vload(held + i), moved = h, r; \
        EACH(MOVE) \
        vstore(held + i, moved); \
    }
    FOR_SIZE(n, BODY)
#undef START
#undef MOVE
#undef BODY
}

#endif
