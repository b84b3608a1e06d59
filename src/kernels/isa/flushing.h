/* Arithmetic that flushes denormal numbers to zero, as the processors' bfloat16 instructions do. A result is denormal
 * if it is still below 2^-126 when it has been rounded to 24 bits. */
#pragma once

#include "kernels/isa/build.h"

/* Returns a * b + c, flushed. The factors are bfloat16, or one of them is 1, so a double holds their product. */
static inline float flushed_fma(float a, float b, float c) {
  double exact = (double)a * b + c;
  return fabs(exact) < 0x1.ffffffp-127 ? 0 : (float)exact;
}

/* The same in each lane, without help from the control register. */
static inline vf vf_flushed_fma(vf a, vf b, vf c) {
  for (int i = 0; i < TAUTO_LANES; i++) c[i] = flushed_fma(a[i], b[i], c[i]);
  return c;
}

/* Between these two calls, ordinary arithmetic flushes. The second returns false if a result may differ from those of
 * flushed_fma. Whatever is computed between them must be loaded and stored there too. */
#if defined(TAUTO_FOR_AVX512) || defined(TAUTO_FOR_AVX2)

TAUTO_INLINE void set_control_register(uint32_t mode) { __asm__ volatile("ldmxcsr %0" ::"m"(mode) : "memory"); }

/* The flags of all exceptions are set already, since raising one for the first time is slow. */
enum { STANDARD_MODE = 0x1FBF, FLUSH_TO_ZERO = 0x8000 };

TAUTO_INLINE void begin_flushing(void) { set_control_register(STANDARD_MODE | FLUSH_TO_ZERO); }
TAUTO_INLINE bool end_flushing(void) {
  set_control_register(STANDARD_MODE);
  return true;
}

#elif defined(TAUTO_FOR_NEON)

enum { FLUSH_TO_ZERO = 1 << 24, UNDERFLOW_FLAG = 1 << 3 };

TAUTO_INLINE void begin_flushing(void) {
  __asm__ volatile("msr fpsr, xzr\n\tmsr fpcr, %0" ::"r"((uint64_t)FLUSH_TO_ZERO) : "memory");
}

/* Arm flushes before it rounds, which is too early for a result just below 2^-126. */
TAUTO_INLINE bool end_flushing(void) {
  uint64_t flags;
  __asm__ volatile("mrs %0, fpsr\n\tmsr fpcr, xzr" : "=r"(flags)::"memory");
  return !(flags & UNDERFLOW_FLAG);
}

#endif
