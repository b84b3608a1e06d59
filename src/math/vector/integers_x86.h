/* Part of integers.h: the operations that differ only in their width, which the including header supplies. */
#pragma once

BINARY(vb, vb_min, vb, min_epu8)
BINARY(vb, vb_max, vb, max_epu8)
BINARY(vi, vi_min, vi, min_epi32)
BINARY(vi, vi_max, vi, max_epi32)
BINARY(vs, vs_add_saturated, vs, adds_epi16)
BINARY(vs, vs_pack, vi, packs_epi32)
BINARY(vb, vb_pack, vs, packus_epi16)
BINARY(vb, vb_zip_low, vb, unpacklo_epi8)
BINARY(vb, vb_zip_high, vb, unpackhi_epi8)
BINARY(vs, vs_zip_low, vs, unpacklo_epi16)
BINARY(vs, vs_zip_high, vs, unpackhi_epi16)
BINARY(vb, vb_shuffle, vb, shuffle_epi8)
BINARY(vi, products_of_pairs, vs, madd_epi16)
#undef BINARY

TAUTO_INLINE vi vi_dot_pairs(vi sum, vs a, vs b) {
  sum = vi_add(sum, products_of_pairs(a, b));
  __asm__("" : "+v"(sum)); /* or GCC regroups a series of these, and runs out of registers */
  return sum;
}

#ifdef __AVX512VBMI__
typedef struct {
  vb quarters[4];
} vb_table;
TAUTO_INLINE void vb_table_of(const uint8_t *entries, vb_table *table) {
  TAUTO_UNROLL for (int64_t i = 0; i < 4; i++) table->quarters[i] = vb_load(entries + i * TAUTO_BYTES);
}
TAUTO_INLINE vb vb_look_up(const vb_table *table, vb x) {
  const __m512i *quarters = (const __m512i *)table->quarters;
  return by_top_bit(x, (vb)_mm512_permutex2var_epi8(quarters[2], (__m512i)x, quarters[3]),
                    (vb)_mm512_permutex2var_epi8(quarters[0], (__m512i)x, quarters[1]));
}
#else
/* Each half of the table is eight blocks, each XORed with the one before it. A byte takes all those up to its own, and
 * its number is negative for the rest, which gives 0. */
typedef struct {
  vb halves[2][8];
} vb_table;
TAUTO_INLINE void vb_table_of(const uint8_t *entries, vb_table *table) {
  TAUTO_UNROLL for (int64_t i = 0; i < 16; i++) {
    const uint8_t *own = entries + i * TAUTO_BLOCK_BYTES;
    table->halves[i / 8][i % 8] = repeated_block(own) ^ (i % 8 ? repeated_block(own - TAUTO_BLOCK_BYTES) : vb_splat(0));
  }
}
TAUTO_INLINE vb vb_look_up(const vb_table *table, vb x) {
  vb numbers = x & INT8_MAX, low = {0}, high = {0};
  TAUTO_UNROLL for (int i = 0; i < 8; i++, numbers -= TAUTO_BLOCK_BYTES) {
    low ^= vb_shuffle(table->halves[0][i], numbers);
    high ^= vb_shuffle(table->halves[1][i], numbers);
    __asm__("" : "+v"(low), "+v"(high), "+v"(numbers)); /* or GCC regroups these, and runs out of registers */
  }
  return by_top_bit(x, high, low);
}
#endif
