/* The contract of the microkernel for weights that stay in 4 or 8 bits. It dequantises them in registers or in the
 * cache, so the results are those of the float32 weights. */
#pragma once

#include "kernels/micro/gemm.h"

/* Every panel is this many vectors wide, the last one too. */
enum { TAUTO_LOW_BIT_VECTORS = 4 };

/* A panel is a series of blocks of terms. A block has a float32 scale for each column, a byte for each column's zero
 * point, and then [word][column] of 32 bits, which the unsigned levels of neighbouring terms fill from the low end. The
 * last block has only the words that it needs, and is filled up with its zero points. All scales are finite. */
typedef struct tauto_low_bit_format {
  int bits;  /* 4 or 8, or else 0 for weights that are not of this kind */
  int block; /* the terms in a block, which are whole words and divide a partial sum */
} tauto_low_bit_format;

/* The bytes of one column that come before a block's words. */
enum { TAUTO_LOW_BIT_HEADER = sizeof(float) + 1 };

/* Returns the terms in a word. */
static inline int tauto_word_terms(int bits) { return 32 / bits; }

/* Returns the bytes that one column takes for its first so many terms. */
static inline int64_t tauto_low_bit_bytes(tauto_low_bit_format format, int64_t terms) {
  int64_t word = tauto_word_terms(format.bits);
  return (terms + format.block - 1) / format.block * TAUTO_LOW_BIT_HEADER +
         (terms + word - 1) / word * (int64_t)sizeof(uint32_t);
}

/* Computes and finishes the whole sums of some rows, whose `terms` inputs lie side by side. The call's `weights` are
 * the panel, and it has no runs. */
typedef void tauto_multiply_low_bits_microkernel(const tauto_gemm_call *call, tauto_low_bit_format format);
