/* A matrix of 2-, 4- or 8-bit levels as a model stores it, in blocks that each have a scale and a zero point. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* One axis of such a matrix. */
typedef struct tauto_low_bit_axis {
  int64_t size, step;        /* the step counts levels */
  int64_t block, block_step; /* the levels in a block, and the step from its scale and zero point to the next's */
} tauto_low_bit_axis;

/* The levels fill each byte from its low end. */
typedef struct tauto_low_bit_matrix {
  tauto_low_bit_axis rows, columns;
  int bits;
  bool is_signed; /* both the levels and the zero points */
  const void *levels;
  const float *scales;
  const void *zeros; /* a byte each, or NULL if all are 0 */
} tauto_low_bit_matrix;

/* Returns one of the fields of so many bits that fill some bytes. */
static inline int32_t tauto_low_bit_field(const void *bytes, int bits, bool is_signed, int64_t at) {
  uint64_t bit = (uint64_t)at * (uint64_t)bits;
  int32_t field = ((const uint8_t *)bytes)[bit / 8] >> bit % 8 & ((1 << bits) - 1), sign = is_signed << (bits - 1);
  return (field ^ sign) - sign;
}

/* Returns the zero point that belongs to the scale at that offset. */
static inline int32_t tauto_low_bit_zero(const tauto_low_bit_matrix *matrix, int64_t at) {
  return matrix->zeros ? tauto_low_bit_field(matrix->zeros, 8, matrix->is_signed, at) : 0;
}
