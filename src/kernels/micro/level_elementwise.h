/* The contracts of the microkernels that compute levels element by element, or row by row. */
#pragma once

#include "kernels/micro/levels.h"
#include "kernels/micro/rescaling.h"
#include "tauto.h"

/* What an instruction makes of the operands a and b, which are levels less their zero points. */
typedef enum {
  TAUTO_LEVELS_LOOK_UP,            /* the entry of `table` for a's byte, which is left to tauto_look_up_microkernel */
  TAUTO_LEVELS_SUM,                /* as tauto_level_sum says */
  TAUTO_LEVELS_SQUARED_DIFFERENCE, /* the same, but the difference is squared before it is rescaled */
  TAUTO_LEVELS_PRODUCT,            /* a * b, rescaled by `factor` */
  TAUTO_LEVELS_PRELU,              /* the same where a is negative, and elsewhere as the next */
  TAUTO_LEVELS_RESCALE,            /* a, rescaled by its own factor */
  /* The float32 a over the scale `factor.single`, which is from 2^-60 to 2^60. Under TAUTO_ROUND_FLOAT32, halves go to
   * the even level, and NaN counts as `constant`. Otherwise halves go away from zero, and NaN to the lowest level. */
  TAUTO_LEVELS_QUANTIZE,
  TAUTO_LEVELS_DEQUANTIZE, /* a times such a scale, as a float32 */
  TAUTO_LEVELS_SOFTMAX     /* of rows of floats between those two, which is left to tauto_softmax_microkernel */
} tauto_level_operation;

/* Says whether an operation has the operand b. */
static inline bool tauto_has_two_operands(tauto_level_operation operation) {
  return operation >= TAUTO_LEVELS_SUM && operation <= TAUTO_LEVELS_PRELU;
}

/* One element-wise operation on int8, uint8 or int16. tauto_calculate_levels_microkernel executes it on `count`
 * elements. The result may be an operand whose elements are as large. */
typedef struct tauto_level_instruction {
  tauto_level_operation operation;
  tauto_dtype a, b, y; /* an operation without b repeats a */
  tauto_level_sum numbers;
  const uint8_t *table;
  int64_t row_length;
} tauto_level_instruction;

/* TFLite's softmax of 8-bit levels, which tauto_softmax_levels_microkernel computes for some neighbouring rows. */
typedef struct tauto_level_softmax {
  int64_t length; /* of a row */
  bool is_signed;
  int bits; /* of a result, which are 8 or 16 */
  tauto_level_range range;
  /* By a level's distance from the greatest: its exponential with 31 bits after the point, and with 19. */
  int32_t exps[TAUTO_TABLE_BYTES], terms[TAUTO_TABLE_BYTES];
} tauto_level_softmax;

/* A line that is searched is shorter than this. */
enum { TAUTO_LONGEST_SEARCH = 1 << 23 };

/* The search for the greatest of some bytes, each XORed with `flip` first. tauto_find_levels_microkernel gives its
 * place in each of some neighbouring lines. Those are rows if `step` is 1, and otherwise columns. */
typedef struct tauto_level_search {
  int64_t length, step;
  uint8_t flip;
  bool takes_last; /* of equal ones, and not the first */
} tauto_level_search;
