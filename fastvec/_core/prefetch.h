/* Asks for the cache line at an address, which need not be valid, in order to write to it. */
#ifndef FASTVEC_PREFETCH_H
#define FASTVEC_PREFETCH_H

#if defined(__GNUC__)
/* Without the empty asm, GCC deletes the calls to a function that does nothing but prefetch. */
#define fastvec_prefetch(p) ({ __builtin_prefetch(p, 1); __asm__ __volatile__(""); })
#elif defined(_M_X64)
#include <xmmintrin.h>
#define fastvec_prefetch(p) _mm_prefetch((const char *)(p), _MM_HINT_T0)
#else
#define fastvec_prefetch(p) ((void)(p))
#endif

#endif
