/* The whole vocabulary that differs between instruction sets. The compiler's flags pick one.
 *
 *   vload_once                vload that the compiler must not repeat at each use of the value
 *   vload_part, vstore_part   touch only the first n floats, 0 < n < LANES; the rest load as 0
 *   vfma(a, b, c)             a * b + c
 *   vpow2(n)                  2^n, for whole numbers -126 <= n <= 127
 *   vsum8(out, v)             out[j] = the sum of the lanes of v[j], for j < 8
 */
#ifndef FASTVEC_SIMD_H
#define FASTVEC_SIMD_H

#include <stddef.h>

#if defined(__AVX2__)
#include <immintrin.h>

static inline void sum8_256(float *out, const __m256 *v) {
    __m256 low = _mm256_hadd_ps(_mm256_hadd_ps(v[0], v[1]), _mm256_hadd_ps(v[2], v[3]));
    __m256 high = _mm256_hadd_ps(_mm256_hadd_ps(v[4], v[5]), _mm256_hadd_ps(v[6], v[7]));
    _mm256_storeu_ps(out, _mm256_add_ps(_mm256_blend_ps(low, high, 0xF0),
                                        _mm256_permute2f128_ps(low, high, 0x21)));
}

static inline float sum_256(__m256 v) {
    __m128 x = _mm_add_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1));
    x = _mm_add_ps(x, _mm_movehl_ps(x, x));
    return _mm_cvtss_f32(_mm_add_ss(x, _mm_movehdup_ps(x)));
}
#endif

#if defined(__AVX512F__)

typedef __m512 vec;
#define LANES 16
#define vload _mm512_loadu_ps
#define vload_once vload
#define vstore _mm512_storeu_ps
#define vload_part(p, n) _mm512_maskz_loadu_ps((__mmask16)((1u << (n)) - 1), p)
#define vstore_part(p, v, n) _mm512_mask_storeu_ps(p, (__mmask16)((1u << (n)) - 1), v)
#define vset _mm512_set1_ps
#define vadd _mm512_add_ps
#define vsub _mm512_sub_ps
#define vmul _mm512_mul_ps
#define vdiv _mm512_div_ps
#define vsqrt _mm512_sqrt_ps
#define vmin _mm512_min_ps
#define vmax _mm512_max_ps
#define vfma _mm512_fmadd_ps
#define vround(x) _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT)
#define vpow2(n) _mm512_scalef_ps(vset(1.0f), n)

static inline __m256 fold_512(vec v) {
    return _mm256_add_ps(_mm512_castps512_ps256(v),
                         _mm256_castpd_ps(_mm512_extractf64x4_pd(_mm512_castps_pd(v), 1)));
}

#define vsum(v) sum_256(fold_512(v))

static inline void vsum8(float *out, const vec *v) {
    __m256 halves[8] = {fold_512(v[0]), fold_512(v[1]), fold_512(v[2]), fold_512(v[3]),
                        fold_512(v[4]), fold_512(v[5]), fold_512(v[6]), fold_512(v[7])};
    sum8_256(out, halves);
}

#elif defined(__AVX2__)

typedef __m256 vec;
#define LANES 8
#define vload _mm256_loadu_ps
#define vload_once(p) _mm256_castsi256_ps(_mm256_lddqu_si256((const __m256i *)(p)))
#define vstore _mm256_storeu_ps
#define vset _mm256_set1_ps
#define vadd _mm256_add_ps
#define vsub _mm256_sub_ps
#define vmul _mm256_mul_ps
#define vdiv _mm256_div_ps
#define vsqrt _mm256_sqrt_ps
#define vmin _mm256_min_ps
#define vmax _mm256_max_ps
#define vfma _mm256_fmadd_ps
#define vround(x) _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC)
#define vpow2(n) \
    _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtps_epi32(vadd(n, vset(127.0f))), 23))
#define vsum sum_256
#define vsum8 sum8_256

static inline vec vload_part(const float *p, ptrdiff_t n) {
    __m256i lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    return _mm256_maskload_ps(p, _mm256_cmpgt_epi32(_mm256_set1_epi32((int)n), lanes));
}

/* In pieces of 4, 2 and 1, since AMD runs a masked store in slow microcode. */
static inline void vstore_part(float *p, vec v, ptrdiff_t n) {
    __m128 x = _mm256_castps256_ps128(v);
    if (n & 4) _mm_storeu_ps(p, x), p += 4, x = _mm256_extractf128_ps(v, 1);
    if (n & 2) _mm_storel_pi((__m64 *)p, x), p += 2, x = _mm_movehl_ps(x, x);
    if (n & 1) _mm_store_ss(p, x);
}

#else
#include <arm_neon.h>

typedef float32x4_t vec;
#define LANES 4
#define vload vld1q_f32
#define vload_once vload
#define vstore vst1q_f32
#define vset vdupq_n_f32
#define vadd vaddq_f32
#define vsub vsubq_f32
#define vmul vmulq_f32
#define vdiv vdivq_f32
#define vsqrt vsqrtq_f32
#define vmin vminq_f32
#define vmax vmaxq_f32
#define vfma(a, b, c) vfmaq_f32(c, a, b)
#define vround vrndnq_f32
#define vpow2(n) vreinterpretq_f32_s32(vshlq_n_s32(vcvtq_s32_f32(vadd(n, vset(127.0f))), 23))
#define vsum vaddvq_f32

static inline vec vload_part(const float *p, ptrdiff_t n) {
    vec v = vld1q_lane_f32(p, vset(0.0f), 0);
    if (n > 1) v = vld1q_lane_f32(p + 1, v, 1);
    if (n > 2) v = vld1q_lane_f32(p + 2, v, 2);
    return v;
}

static inline void vstore_part(float *p, vec v, ptrdiff_t n) {
    vst1q_lane_f32(p, v, 0);
    if (n > 1) vst1q_lane_f32(p + 1, v, 1);
    if (n > 2) vst1q_lane_f32(p + 2, v, 2);
}

static inline void vsum8(float *out, const vec *v) {
    vstore(out, vpaddq_f32(vpaddq_f32(v[0], v[1]), vpaddq_f32(v[2], v[3])));
    vstore(out + 4, vpaddq_f32(vpaddq_f32(v[4], v[5]), vpaddq_f32(v[6], v[7])));
}

#endif
#endif
