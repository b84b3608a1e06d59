/* Puts the operands of integer products into the forms that those take. */
#include "kernels/isa/build.h"
#include "math/integers.h"

TAUTO_INLINE void widen_row(const char *x, char *y, int64_t count, bool is_signed, vs shift) {
  enum { HALF = TAUTO_BYTES / 2 };
  int64_t i = 0;
  for (; i + HALF <= count; i += HALF) {
    vs levels = is_signed ? vs_load_bytes((const int8_t *)x + i) : vs_load_unsigned_bytes((const uint8_t *)x + i);
    vb_store(y + 2 * i, (vb)(levels + shift));
  }
  if (i == count) return;
  vb rest = vb_load_some(x + i, (int)(count - i));
  vs levels = is_signed ? vs_load_bytes((const int8_t *)&rest) : vs_load_unsigned_bytes((const uint8_t *)&rest);
  vb_store_some(y + 2 * i, (vb)(levels + shift), (int)(2 * (count - i)));
}

TAUTO_INLINE void shift_row(const char *x, char *y, int64_t count, vb shift) {
  int64_t i = 0;
  for (; i + TAUTO_BYTES <= count; i += TAUTO_BYTES) vb_store(y + i, vb_load(x + i) + shift);
  if (i < count) vb_store_some(y + i, vb_load_some(x + i, (int)(count - i)) + shift, (int)(count - i));
}

/* A row of one or two blocks, as a narrow part of a Concat is, goes more quickly without masks. */
TAUTO_INLINE void read_blocks(tauto_level_reading r, bool widens, const char *x, char *y) {
  typedef uint8_t bytes __attribute__((vector_size(TAUTO_BLOCK_BYTES), aligned(1), may_alias));
  typedef int16_t shorts __attribute__((vector_size(2 * TAUTO_BLOCK_BYTES), aligned(1), may_alias));
  uint8_t flip = r.from == TAUTO_INT8 ? INT8_MAX + 1 : 0;
  for (int64_t at = 0; at < r.count; at += TAUTO_BLOCK_BYTES)
    for (int64_t row = 0; row < r.rows; row++) {
      bytes levels = *(const bytes *)(x + row * r.x_step + at);
      if (widens)
        *(shorts *)(y + row * r.y_step + 2 * at) = TAUTO_CONVERT(levels ^ flip, shorts) + (int16_t)(r.shift - flip);
      else
        *(bytes *)(y + row * r.y_step + at) = levels + (uint8_t)r.shift;
    }
}

void TAUTO_OWN(read_levels)(const tauto_level_reading *reading, const char *x, char *y) {
  const tauto_level_reading r = *reading;
#define EACH_ROW for (int64_t row = 0; row < r.rows; row++, x += r.x_step, y += r.y_step)
  if (r.from == TAUTO_INT16)
    EACH_ROW shift_row(x, y, 2 * r.count, vb_splat(0));
  else if (r.count == TAUTO_BLOCK_BYTES && r.to == TAUTO_INT16)
    read_blocks(r, true, x, y);
  else if (r.count < TAUTO_BYTES && r.count % TAUTO_BLOCK_BYTES == 0 && r.to != TAUTO_INT16)
    read_blocks(r, false, x, y);
  else if (r.to != TAUTO_INT16)
    EACH_ROW shift_row(x, y, r.count, vb_splat(r.shift));
  else if (r.from == TAUTO_INT8)
    EACH_ROW widen_row(x, y, r.count, true, vs_splat(r.shift));
  else
    EACH_ROW widen_row(x, y, r.count, false, vs_splat(r.shift));
}

/* Packs the whole groups, and returns the number of their terms. */
TAUTO_INLINE int64_t pack_groups(const tauto_level_packing p, const uint8_t *restrict from, uint8_t *restrict panel,
                                 int64_t group) {
  int64_t whole = p.terms / group * group;
  uint64_t flips = p.flip * (UINT64_MAX / UINT8_MAX);
  for (int64_t term = 0; term < whole; term += group, panel += group * p.width)
    if (p.term_step == 1) {
      for (int64_t column = 0; column < p.columns; column++) {
        uint64_t terms = 0;
        memcpy(&terms, from + column * p.column_step + term, (size_t)group);
        terms ^= flips;
        memcpy(panel + column * group, &terms, (size_t)group);
      }
    } else {
#pragma omp simd
      for (int64_t column = 0; column < p.columns; column++)
        TAUTO_UNROLL for (int64_t i = 0; i < group; i++) panel[column * group + i] =
            from[(term + i) * p.term_step + column] ^ p.flip;
    }
  return whole;
}

void TAUTO_OWN(pack_levels)(const tauto_level_packing *p, const uint8_t *from, uint8_t *panel) {
  int64_t done = p->group == 2   ? pack_groups(*p, from, panel, 2)
                 : p->group == 4 ? pack_groups(*p, from, panel, 4)
                                 : pack_groups(*p, from, panel, 8);
  for (int64_t column = 0; done < p->terms && column < p->columns; column++)
    for (int64_t i = 0; i < p->group; i++)
      panel[done * p->width + column * p->group + i] =
          done + i < p->terms ? from[(done + i) * p->term_step + column * p->column_step] ^ p->flip : 0;
}
