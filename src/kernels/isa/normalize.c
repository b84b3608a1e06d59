/* The last pass of a normalisation. */
#include "kernels/isa/build.h"

/* One row of a factor. Where that is a single number, the mask keeps every load on a vector full of it. */
typedef struct {
  const float *data;
  int64_t mask;
} factor_row;

TAUTO_INLINE factor_row row_of(tauto_norm_factor factor, int64_t row, vf *room) {
  if (factor.by_column) return (factor_row){.data = factor.data, .mask = -1};
  *room = vf_splat(factor.data[row]);
  return (factor_row){.data = (const float *)room, .mask = 0};
}

TAUTO_INLINE void standardize_rows(bool by_column, tauto_standardization s, const float *x, float *y) {
  for (int64_t row = 0; row < s.rows; row++, x += s.step, y += s.step) {
    vf room[2], mean = vf_splat(s.means[by_column ? 0 : row]), gain = vf_splat(s.gains[by_column ? 0 : row]);
    factor_row scale = row_of(s.scale, row, &room[0]), bias = row_of(s.bias, row, &room[1]);
#define STANDARDIZED(LOAD)                                                                                          \
  vf_canonical((LOAD(x + at) - (by_column ? LOAD(s.means + at) : mean)) * (by_column ? LOAD(s.gains + at) : gain) * \
                   LOAD(scale.data + (at & scale.mask)) +                                                           \
               LOAD(bias.data + (at & bias.mask)))
#define LOAD_REST(from) vf_load_some(from, left)
    int64_t at = 0;
    _Pragma("GCC unroll 2") for (; at + TAUTO_LANES <= s.columns; at += TAUTO_LANES)
        vf_store(y + at, STANDARDIZED(vf_load));
    int left = (int)(s.columns - at);
    if (left) vf_store_some(y + at, STANDARDIZED(LOAD_REST), left);
  }
}

void TAUTO_OWN(standardize)(const tauto_standardization *standardization, const float *x, float *y) {
  if (standardization->by_column)
    standardize_rows(true, *standardization, x, y);
  else
    standardize_rows(false, *standardization, x, y);
}
