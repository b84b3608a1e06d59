/* Part of vector.h: 64-bit Arm's NEON. */
#pragma once

#include <arm_neon.h>

#define TAUTO_ISA neon
#define TAUTO_FEATURES TAUTO_CPU_NEON
#define TAUTO_PANEL_VECTORS 4
#define TAUTO_ACCUMULATORS 24
#define TAUTO_REGISTER_ROWS(vectors) ((vectors) == 4 ? 6 : (vectors) == 3 ? 8 : 10)

TAUTO_INLINE vf vf_fma(vf a, vf b, vf c) { return vfmaq_f32(c, a, b); }
TAUTO_INLINE vf vf_accumulate(vf a, vf b, vf sum) {
  __asm__ volatile("fmla %0.4s, %1.4s, %2.4s" : "+w"(sum) : "w"(a), "w"(b));
  return sum;
}
TAUTO_INLINE vf vf_sqrt(vf x) { return vsqrtq_f32(x); }
TAUTO_INLINE vf vf_floor(vf x) { return vrndmq_f32(x); }
TAUTO_INLINE vf vf_ceil(vf x) { return vrndpq_f32(x); }
/* Not FMAX and FMIN, which order the two zeros. */
TAUTO_INLINE vf vf_max(vf a, vf b) { return vf_select(a > b, a, b); }
TAUTO_INLINE vf vf_min(vf a, vf b) { return vf_select(a < b, a, b); }
TAUTO_INLINE vf vf_larger(vf a, vf b) { return (vf)vmaxq_s32((int32x4_t)a, (int32x4_t)b); }
TAUTO_INLINE int vf_has_nan(vf x) { return vminvq_s32(vf_is_nan(x)); }
TAUTO_INLINE int vf_either_has_nan(vf a, vf b) { return vf_has_nan(vmaxq_f32(a, b)); }
TAUTO_INLINE vf vf_if_nan(vf x, vf yes, vf no) { return vf_select(vf_is_nan(x), yes, no); }
TAUTO_INLINE vf vf_if_less(vf a, vf b, vf yes, vf no) { return vf_select(a < b, yes, no); }

TAUTO_INLINE vf vf_load_halves(const uint16_t *from) { return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from))); }
TAUTO_INLINE void vf_store_halves(uint16_t *to, vf x) { vst1_u16(to, vreinterpret_u16_f16(vcvt_f16_f32(x))); }
TAUTO_INLINE vi vi_load_bytes(const uint8_t *from) {
  uint32_t bytes;
  memcpy(&bytes, from, sizeof bytes);
  return (vi)vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(bytes))));
}
TAUTO_INLINE void vi_store_bytes(uint8_t *to, vi x) {
  uint16x4_t narrow = vmovn_u32((uint32x4_t)x);
  uint32_t bytes = vget_lane_u32(vreinterpret_u32_u8(vmovn_u16(vcombine_u16(narrow, narrow))), 0);
  memcpy(to, &bytes, sizeof bytes);
}

/* Arm's cores notice a stream by themselves. */
TAUTO_INLINE void vf_stream(float *to, vf x) { vf_store(to, x); }
TAUTO_INLINE void vf_end_streams(void) {}

TAUTO_INLINE vf vf_load_some(const float *from, int count) {
  return count == 4 ? vf_load(from) : (vf){from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
}
TAUTO_INLINE void vf_store_some(float *to, vf x, int count) {
  TAUTO_UNROLL for (int lane = 0; lane < 4; lane++) if (lane < count) to[lane] = x[lane];
}

TAUTO_INLINE void vf_transpose(vf rows[4]) {
  float32x4x2_t even = vzipq_f32(rows[0], rows[2]), odd = vzipq_f32(rows[1], rows[3]);
  rows[0] = vzip1q_f32(even.val[0], odd.val[0]);
  rows[1] = vzip2q_f32(even.val[0], odd.val[0]);
  rows[2] = vzip1q_f32(even.val[1], odd.val[1]);
  rows[3] = vzip2q_f32(even.val[1], odd.val[1]);
}
