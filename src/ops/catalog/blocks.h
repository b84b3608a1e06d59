/* Stored matrices of 2-, 4- or 8-bit weights, in blocks that each have a scale. The definitions are in
 * ops/quantized/blocks.c. */
#pragma once

#include "math/low_bits.h"
#include "ops/core/builder.h"

/* How such a matrix is stored. */
typedef struct tauto_blocks_attrs {
  int64_t rows, columns;
  int64_t pitch; /* the levels from one row to the next */
  int64_t bits, is_signed;
  int64_t block_rows, block_columns; /* the last block along each axis may be smaller */
  int64_t transposed;                /* the result has a row for each stored column */
} tauto_blocks_attrs;

/* The levels are a constant of bytes of any shape, which they fill from the low end of each. The float32 scales have an
 * element for each block, row by row. So have the zero points, which are optional, and are int8 or uint8 as the levels
 * are signed or not. A weight is (level - zero) * scale, rounded once to float32. */
enum { TAUTO_BLOCKS_LEVELS, TAUTO_BLOCKS_SCALES, TAUTO_BLOCKS_ZEROS, TAUTO_BLOCKS_INDICES };
/* DequantizeBlocks gives all the weights. It is a composite operator, which only the engine keeps. */
extern const tauto_op tauto_op_dequantize_blocks;
/* GatherBlocks gives the stored rows at its indices. Only the engine's own graph has it. */
extern const tauto_op tauto_op_gather_blocks;

/* Gives the first three inputs of either as one description, which points into the tensors. `zeros` may be NULL. */
tauto_low_bit_matrix tauto_describe_blocks(const tauto_blocks_attrs *attrs, const tauto_tensor *levels,
                                           const tauto_tensor *scales, const tauto_tensor *zeros);

/* Makes a constant of the bytes of a stored tensor, whose elements may be narrower than a byte. They are shared. */
tauto_value *tauto_const_bytes(tauto_builder *b, const tauto_tensor *stored);
/* Fills a tensor of int8 or uint8 from fields of so many bits, which fill each byte from its low end. */
void tauto_unpack_bits(const void *packed, int bits, const tauto_tensor *wide);
/* Repeats each element of a list along an axis, as float32, for all the elements of `x` in its block. */
tauto_value *tauto_emit_spread_blocks(tauto_builder *b, tauto_value *list, tauto_value *x, int64_t axis, int64_t block);
