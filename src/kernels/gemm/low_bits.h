/* Matrices of weights that stay in 4 or 8 bits, while their products are those of floats. */
#pragma once

#include "kernels/gemm/weights.h"
#include "math/low_bits.h"

/* Lays out the weights of a matrix that has a row for each term. It returns false if their blocks are too short, or a
 * scale is not finite. */
bool tauto_low_bits_lay_out(const tauto_isa *isa, const tauto_low_bit_matrix *matrix, tauto_packed_weights *packed);
/* Packs them into `packed->bytes` bytes at `to`. */
void tauto_low_bits_pack(const tauto_packed_weights *packed, const tauto_low_bit_matrix *matrix, void *to,
                         tauto_threads *threads);

/* As tauto_multiply_panel, for the panel of such weights that begins at `column`. */
void tauto_multiply_low_bit_panel(const tauto_isa *isa, const tauto_packed_weights *packed, int64_t column,
                                  tauto_gemm_call *call);
