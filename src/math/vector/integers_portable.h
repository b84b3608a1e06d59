/* Part of integers.h: plain C, element by element. The vector is one block. */
#pragma once

#define EACH_ELEMENT(type, expression)                                                         \
  type result = {0};                                                                           \
  for (int i = 0; i < (int)(sizeof result / sizeof result[0]); i++)                            \
    result[i] = (__typeof__(result[0]))(expression); /* NOLINT(bugprone-signed-char-misuse) */ \
  return result

static inline int32_t saturated(int32_t x, int32_t low, int32_t high) { return x < low ? low : x > high ? high : x; }

static inline vb vb_min(vb a, vb b) { EACH_ELEMENT(vb, a[i] < b[i] ? a[i] : b[i]); }
static inline vb vb_max(vb a, vb b) { EACH_ELEMENT(vb, a[i] > b[i] ? a[i] : b[i]); }
static inline vi vi_min(vi a, vi b) { EACH_ELEMENT(vi, a[i] < b[i] ? a[i] : b[i]); }
static inline vi vi_max(vi a, vi b) { EACH_ELEMENT(vi, a[i] > b[i] ? a[i] : b[i]); }
static inline vi vi_round(vf x) { EACH_ELEMENT(vi, lrintf(x[i])); }
static inline vi vi_mul_high(vi a, vi b) { EACH_ELEMENT(vi, ((int64_t)a[i] * b[i] + (1 << 30)) >> 31); }
static inline vi vi_dot_pairs(vi sum, vs a, vs b) {
  EACH_ELEMENT(vi, (int64_t)sum[i] + a[2 * i] * b[2 * i] + a[2 * i + 1] * b[2 * i + 1]);
}
static inline vs vs_add_saturated(vs a, vs b) { EACH_ELEMENT(vs, saturated(a[i] + b[i], INT16_MIN, INT16_MAX)); }
static inline vs vs_pack(vi a, vi b) { EACH_ELEMENT(vs, saturated((i < 4 ? a : b)[i % 4], INT16_MIN, INT16_MAX)); }
static inline vb vb_pack(vs a, vs b) { EACH_ELEMENT(vb, saturated((i < 8 ? a : b)[i % 8], 0, UINT8_MAX)); }
static inline vb vb_zip_low(vb a, vb b) { EACH_ELEMENT(vb, (i % 2 ? b : a)[i / 2]); }
static inline vb vb_zip_high(vb a, vb b) { EACH_ELEMENT(vb, (i % 2 ? b : a)[8 + i / 2]); }
static inline vs vs_zip_low(vs a, vs b) { EACH_ELEMENT(vs, (i % 2 ? b : a)[i / 2]); }
static inline vs vs_zip_high(vs a, vs b) { EACH_ELEMENT(vs, (i % 2 ? b : a)[4 + i / 2]); }
static inline vb vb_shuffle(vb x, vb numbers) { EACH_ELEMENT(vb, numbers[i] < 16 ? x[numbers[i]] : 0); }
static inline vb vb_in_order(vb x) { return x; }
static inline vb vb_in_blocks(vb x) { return x; }
static inline vb vb_load_blocks(const uint8_t *from, int64_t step) { return vb_load(from); }

typedef struct {
  const uint8_t *entries;
} vb_table;
static inline void vb_table_of(const uint8_t *entries, vb_table *table) { table->entries = entries; }
static inline vb vb_look_up(const vb_table *table, vb x) { EACH_ELEMENT(vb, table->entries[x[i]]); }

static inline vb vb_load_some(const void *from, int count) {
  EACH_ELEMENT(vb, i < count ? ((const uint8_t *)from)[i] : 0);
}
static inline void vb_store_some(void *to, vb x, int count) { memcpy(to, &x, (size_t)count); }

static inline vs vs_load_bytes(const int8_t *from) { EACH_ELEMENT(vs, from[i]); }
static inline vs vs_load_unsigned_bytes(const uint8_t *from) { EACH_ELEMENT(vs, from[i]); }
