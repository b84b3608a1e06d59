/* Element-wise operations on rows that lie anywhere. */
#include "kernels/isa/build.h"
#include "kernels/micro/functions.h"

TAUTO_INLINE int64_t operand_offset(tauto_adjust_call c, int64_t row) { return c.operand_at ? c.operand_at[row] : 0; }

TAUTO_INLINE void combine_rows(tauto_operation operation, bool by_row, tauto_adjust_call c) {
  for (int64_t row = 0; row < c.rows; row++) {
    const float *operand = (const float *)c.operand + operand_offset(c, row);
    float *x = c.x + c.x_at[row];
    vf shared = vf_splat(*operand);
    int64_t at = 0;
    for (; at + TAUTO_LANES <= c.columns; at += TAUTO_LANES)
      vf_store(x + at, vf_canonical(vf_combine(operation, vf_load(x + at), by_row ? shared : vf_load(operand + at))));
    int left = (int)(c.columns - at);
    if (!left) continue;
    vf other = by_row ? shared : vf_load_some(operand + at, left);
    vf_store_some(x + at, vf_canonical(vf_combine(operation, vf_load_some(x + at, left), other)), left);
  }
}

static void fill_rows(tauto_adjustment a, tauto_adjust_call c) {
  for (int64_t row = 0; row < c.rows; row++) {
    const uint8_t *mask = (const uint8_t *)c.operand + operand_offset(c, row);
    float *x = c.x + c.x_at[row];
    if (!a.by_row) {
      /* Choosing between the bits keeps the compiler from storing under a mask, which is slow on AVX2. */
      uint32_t filling, flip = a.fills_where ? 0 : UINT32_MAX, __attribute__((may_alias)) *bits = (uint32_t *)x;
      memcpy(&filling, &a.filling, sizeof filling);
#pragma omp simd
      for (int64_t i = 0; i < c.columns; i++) bits[i] ^= (bits[i] ^ filling) & ((mask[i] ? UINT32_MAX : 0) ^ flip);
    } else if ((*mask != 0) == a.fills_where) {
#pragma omp simd
      for (int64_t i = 0; i < c.columns; i++) x[i] = a.filling;
    }
  }
}

#define COMBINE(operation)                   \
  case operation:                            \
    if (adjustment->by_row)                  \
      combine_rows(operation, true, *call);  \
    else                                     \
      combine_rows(operation, false, *call); \
    break

void TAUTO_OWN(adjust)(const tauto_adjustment *adjustment, const tauto_adjust_call *call) {
  switch (adjustment->operation) {
    COMBINE(TAUTO_ADD);
    COMBINE(TAUTO_SUB);
    COMBINE(TAUTO_MUL);
    COMBINE(TAUTO_DIV);
    COMBINE(TAUTO_MAX);
    COMBINE(TAUTO_MIN);
    default: fill_rows(*adjustment, *call);
  }
}
