/* How microkernels take exact sums to the levels of a quantised tensor, and how they add two such tensors. The rules
 * are those of docs/internals/arithmetic.md. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* How an integer is multiplied by a real factor. */
typedef enum {
  TAUTO_ROUND_FLOAT32, /* in float32, to the nearest even integer */
  TAUTO_ROUND_TWICE,   /* by a mantissa of 31 bits with halves upwards, then a shift with halves away from zero */
  TAUTO_ROUND_FLOAT64  /* in float64, with halves away from zero */
} tauto_rounding;

/* An integer becomes a level by adding `zero`, and clamping to the range from `low` to `high`. The three are levels of
 * the result's type, so nothing else needs to say whether that is signed. */
typedef struct tauto_level_range {
  int32_t zero, low, high;
} tauto_level_range;

/* The lists of a rescaling may be read this far beyond the last channel. */
enum { TAUTO_RESCALING_SLACK = 64 };

/* A factor for each channel, in the lists of its rule. It may be applied only to integers for which nothing on the way
 * overflows 32 bits. Whoever makes it proves that. */
typedef struct tauto_rescaling {
  tauto_rounding rounding;
  const float *singles, *shifts;        /* TAUTO_ROUND_FLOAT32: a shift is added by the same fused multiply-add */
  const double *doubles;                /* TAUTO_ROUND_FLOAT64 */
  const int32_t *mantissas, *exponents; /* TAUTO_ROUND_TWICE: the factor is mantissa * 2^(exponent - 31) */
  tauto_level_range range;
} tauto_rescaling;

/* One factor in the forms of TAUTO_ROUND_FLOAT32 and TAUTO_ROUND_TWICE, with the same limits. */
typedef struct tauto_factor {
  float single;
  int32_t mantissa, exponent;
} tauto_factor;

/* One operand of an element-wise operation on levels. */
typedef struct tauto_level_operand {
  bool is_signed;
  int32_t zero;
  tauto_factor factor;
} tauto_level_operand;

/* The sum of two tensors of levels.
 *   TAUTO_ROUND_FLOAT32  It is fma(a, a.factor, fma(b, b.factor, constant)), rounded. A factor is at least 2^-100.
 *   TAUTO_ROUND_TWICE    Each operand, less its zero, is lifted and rescaled. Their sum, or their difference if it
 *                        `subtracts`, is rescaled by `factor`. */
typedef struct tauto_level_sum {
  tauto_rounding rounding;
  tauto_level_operand a, b;
  float constant;
  int lift; /* in bits */
  bool subtracts;
  tauto_factor factor;
  tauto_level_range range;
} tauto_level_sum;
