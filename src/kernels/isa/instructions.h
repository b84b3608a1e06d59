/* What the loops of an expression's instructions share. Most are plain loops, which the compiler vectorises. */
#pragma once

#include "kernels/isa/build.h"

/* The operands of an instruction, and its result. */
typedef struct {
  const void *a, *b, *c;
  void *y;
  int64_t count;
} instruction_arrays;

/* A case that computes an expression of the elements a and b, of the type X, and stores it as a Y. */
#define EACH(label, X, Y, expression)                                             \
  case label:                                                                     \
    _Pragma("omp simd") for (int64_t i = 0; i < v.count; i++) {                   \
      __attribute__((unused)) X a = ((const X *)v.a)[i], b = ((const X *)v.b)[i]; \
      ((Y *)v.y)[i] = (Y)(expression);                                            \
    }                                                                             \
    break

/* The third operand, within such an expression. */
#define THIRD(type) (((const type *)v.c)[i])

TAUTO_INLINE float canonical_float(float x) { return isnan(x) ? NAN : x; }
TAUTO_INLINE double canonical_double(double x) { return isnan(x) ? NAN : x; }

/* Executes a TAUTO_CAST, a TAUTO_QUANTIZE or a TAUTO_DEQUANTIZE. */
void TAUTO_OWN(convert)(const tauto_instruction *instruction, instruction_arrays v);
