/* Part of integers.h: 64-bit Arm's NEON, whose vector is one block. */
#pragma once

TAUTO_INLINE vb vb_min(vb a, vb b) { return vminq_u8(a, b); }
TAUTO_INLINE vb vb_max(vb a, vb b) { return vmaxq_u8(a, b); }
TAUTO_INLINE vi vi_min(vi a, vi b) { return vminq_s32(a, b); }
TAUTO_INLINE vi vi_max(vi a, vi b) { return vmaxq_s32(a, b); }
TAUTO_INLINE vi vi_round(vf x) { return vcvtnq_s32_f32(x); }
TAUTO_INLINE vi vi_mul_high(vi a, vi b) { return vqrdmulhq_s32(a, b); }
TAUTO_INLINE vi vi_dot_pairs(vi sum, vs a, vs b) {
  return vi_add(sum, vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b)));
}
TAUTO_INLINE vs vs_add_saturated(vs a, vs b) { return vqaddq_s16(a, b); }
TAUTO_INLINE vs vs_pack(vi a, vi b) { return vqmovn_high_s32(vqmovn_s32(a), b); }
TAUTO_INLINE vb vb_pack(vs a, vs b) { return vqmovun_high_s16(vqmovun_s16(a), b); }
TAUTO_INLINE vb vb_zip_low(vb a, vb b) { return vzip1q_u8(a, b); }
TAUTO_INLINE vb vb_zip_high(vb a, vb b) { return vzip2q_u8(a, b); }
TAUTO_INLINE vs vs_zip_low(vs a, vs b) { return vzip1q_s16(a, b); }
TAUTO_INLINE vs vs_zip_high(vs a, vs b) { return vzip2q_s16(a, b); }
TAUTO_INLINE vb vb_shuffle(vb x, vb numbers) { return vqtbl1q_u8(x, numbers); }
TAUTO_INLINE vb vb_in_order(vb x) { return x; }
TAUTO_INLINE vb vb_in_blocks(vb x) { return x; }
TAUTO_INLINE vb vb_load_blocks(const uint8_t *from, int64_t step) { return vb_load(from); }

typedef struct {
  uint8x16x4_t quarters[4];
} vb_table;
TAUTO_INLINE void vb_table_of(const uint8_t *entries, vb_table *table) {
  TAUTO_UNROLL for (int64_t i = 0; i < 4; i++) table->quarters[i] = vld1q_u8_x4(entries + 64 * i);
}
TAUTO_INLINE vb vb_look_up(const vb_table *table, vb x) {
  vb y = vqtbl4q_u8(table->quarters[0], x);
  TAUTO_UNROLL for (int i = 1; i < 4; i++) y = vqtbx4q_u8(y, table->quarters[i], x - (uint8_t)(64 * i));
  return y;
}

TAUTO_INLINE vb vb_load_some(const void *from, int count) {
  vb x = {0};
  memcpy(&x, from, (size_t)count);
  return x;
}
TAUTO_INLINE void vb_store_some(void *to, vb x, int count) { memcpy(to, &x, (size_t)count); }

TAUTO_INLINE vs vs_load_bytes(const int8_t *from) { return vmovl_s8(vld1_s8(from)); }
TAUTO_INLINE vs vs_load_unsigned_bytes(const uint8_t *from) { return (vs)vmovl_u8(vld1_u8(from)); }
