/* Part of vector.h: plain C, lane by lane. Slow where the processor has no fused multiply-add, but exact. */
#pragma once

#define TAUTO_ISA portable
#define TAUTO_FEATURES 0
#define TAUTO_PANEL_VECTORS 2
#define TAUTO_ACCUMULATORS 4
#define TAUTO_REGISTER_ROWS(vectors) 4

#define EACH_LANE(expression)                                     \
  vf result = {0};                                                \
  for (int i = 0; i < TAUTO_LANES; i++) result[i] = (expression); \
  return result

static inline vf vf_fma(vf a, vf b, vf c) { EACH_LANE(fmaf(a[i], b[i], c[i])); }
static inline vf vf_accumulate(vf a, vf b, vf sum) { return vf_fma(a, b, sum); }
static inline vf vf_sqrt(vf x) { EACH_LANE(sqrtf(x[i])); }
static inline vf vf_floor(vf x) { EACH_LANE(floorf(x[i])); }
static inline vf vf_ceil(vf x) { EACH_LANE(ceilf(x[i])); }
static inline vf vf_max(vf a, vf b) { EACH_LANE(a[i] > b[i] ? a[i] : b[i]); }
static inline vf vf_min(vf a, vf b) { EACH_LANE(a[i] < b[i] ? a[i] : b[i]); }
static inline vf vf_larger(vf a, vf b) { return vf_select((vi)a > (vi)b, a, b); }
static inline int vf_has_nan(vf x) { return isnan(x[0]) || isnan(x[1]) || isnan(x[2]) || isnan(x[3]); }
static inline int vf_either_has_nan(vf a, vf b) { return vf_has_nan(a) || vf_has_nan(b); }
static inline vf vf_if_nan(vf x, vf yes, vf no) { return vf_select(vf_is_nan(x), yes, no); }
static inline vf vf_if_less(vf a, vf b, vf yes, vf no) { return vf_select(a < b, yes, no); }
static inline void vf_stream(float *to, vf x) { vf_store(to, x); }
static inline void vf_end_streams(void) {}
static inline vf vf_load_some(const float *from, int count) { EACH_LANE(i < count ? from[i] : 0); }
static inline void vf_store_some(float *to, vf x, int count) { memcpy(to, &x, (size_t)count * sizeof *to); }

static inline vf vf_load_halves(const uint16_t *from) {
  vi half = {from[0], from[1], from[2], from[3]}, size = half & 0x7FFF;
  vf normal = vf_select(size < 0x7C00, (vf)((size << 13) + 0x38000000), (vf)(size << 13 | 0x7F800000));
  vf magnitude = vf_select(size < 0x400, TAUTO_CONVERT(size, vf) * 0x1p-24F, normal);
  return (vf)((vu)magnitude | (vu)(half & 0x8000) << 16);
}

/* The last place of 0.5 is that of a denormal half, so adding it rounds those. */
static inline void vf_store_halves(uint16_t *to, vf x) {
  vu sizes = (vu)x & INT32_MAX, denormal = (vu)((vf)sizes + 0.5F) - 0x3F000000;
  for (int i = 0; i < TAUTO_LANES; i++) {
    uint32_t size = sizes[i], normal = (size - 0x38000000 + 0xFFF + (size >> 13 & 1)) >> 13;
    uint32_t special = size > 0x7F800000 ? 0x7E00 | (size >> 13 & 0x3FF) : 0x7C00;
    to[i] = (uint16_t)((size < 0x38800000   ? denormal[i]
                        : size < 0x477FF000 ? normal
                                            : special) |
                       (((vu)x)[i] >> 16 & 0x8000));
  }
}

static inline vi vi_load_bytes(const uint8_t *from) { return (vi){from[0], from[1], from[2], from[3]}; }
static inline void vi_store_bytes(uint8_t *to, vi x) {
  for (int i = 0; i < TAUTO_LANES; i++) to[i] = (uint8_t)x[i];
}

static inline void vf_transpose(vf rows[TAUTO_LANES]) {
  for (int i = 0; i < TAUTO_LANES; i++)
    for (int j = 0; j < i; j++) {
      float below = rows[i][j];
      rows[i][j] = rows[j][i];
      rows[j][i] = below;
    }
}
