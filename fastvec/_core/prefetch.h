/* Asks for the cache line at an address, which need not be valid. Asking in order to write takes
 * the line away from every other core, so a table that several read must be asked for to read. */
#ifndef FASTVEC_PREFETCH_H
#define FASTVEC_PREFETCH_H

#if defined(__GNUC__)
/* Without the empty asm, GCC deletes the calls to a function that does nothing but prefetch. */
#define FASTVEC_PREFETCH(p, write) ({ __builtin_prefetch(p, write); __asm__ __volatile__(""); })
#elif defined(_M_X64)
#include <xmmintrin.h>
#define FASTVEC_PREFETCH(p, write) _mm_prefetch((const char *)(p), _MM_HINT_T0)
#else
#define FASTVEC_PREFETCH(p, write) ((void)(p))
#endif

#define fastvec_prefetch(p) FASTVEC_PREFETCH(p, 1)
#define fastvec_prefetch_to_read(p) FASTVEC_PREFETCH(p, 0)

#endif
