/* What all the microkernels of the bfloat16 mode share: rounding, and the packing of weights.
 *
 * A panel is [pair of terms][column], with the two weights of a pair in 32 bits. Every four terms make two pairs. */
#pragma once

#include "base/memory.h"
#include "kernels/isa/build.h"

enum { QUAD = TAUTO_TERM_QUAD };

/* The members that all such tables have alike. */
#define TAUTO_ROUNDED_PRODUCTS \
  .dtype = TAUTO_BFLOAT16, .weight_size = sizeof(uint16_t), .input_size = sizeof(float), .output_size = sizeof(float)

/* How four terms are paired, the low half of each pair first. */
typedef enum {
  NEIGHBOURS, /* (0, 1) and (2, 3) */
  CHAINED,    /* (2, 0) and (3, 1), so that each pair belongs to one chain, whose earlier term is the high half */
  ALTERNATING /* the same pairs, of which a column's two lie in neighbouring lanes; only for weights */
} pairing;

/* Rounds to the nearest even bfloat16. Denormal numbers become zero first. */
TAUTO_INLINE vf vf_round_to_bfloat16(vf x) {
  vu bits = vf_bits(vf_if_less(vf_abs(x), vf_splat(0x1p-126F), vf_splat(0), vf_canonical(x)));
  return vf_of_bits((bits + 0x7FFFU + (bits >> 16 & 1U)) & 0xFFFF0000U);
}

/* Two vectors' worth of bfloat16. */
typedef uint16_t vh __attribute__((vector_size(sizeof(vf))));

#ifdef __AVX512BF16__

/* Rounds two vectors, and puts one after the other. */
TAUTO_INLINE vh vh_round(vf first, vf second) { return (vh)_mm512_cvtne2ps_pbh(second, first); }

/* Rounds two vectors, and makes a pair of each lane. */
TAUTO_INLINE vf vf_round_pairs(vf low, vf high) {
  vi sources = vi_lane_numbers() * 0x10001 + (TAUTO_LANES << 16);
  return (vf)_mm512_permutexvar_epi16((__m512i)sources, (__m512i)vh_round(low, high));
}

TAUTO_INLINE vh vh_chain(vh terms) {
  return (vh)_mm512_shuffle_epi8((__m512i)terms, _mm512_set4_epi32(0x0B0A0F0E, 0x09080D0C, 0x03020706, 0x01000504));
}

/* Takes lanes from `a` and `b` in turn: of every four the first two, or in the second `half` the others. */
TAUTO_INLINE vf vf_alternate(vf a, vf b, int half) {
  return half ? _mm512_unpackhi_ps(a, b) : _mm512_unpacklo_ps(a, b);
}

/* The same across the whole vectors, of which it takes the first or the second half. */
TAUTO_INLINE vf vf_interleave(vf a, vf b, int half) {
  vi lanes = vi_lane_numbers();
  return _mm512_permutex2var_ps(a, (__m512i)((lanes >> 1) + (lanes & 1) * TAUTO_LANES + half * TAUTO_LANES / 2), b);
}

TAUTO_INLINE void vh_store_some(uint16_t *to, vh x, int64_t count) {
  _mm512_mask_storeu_epi16(to, (__mmask32)((1ULL << count) - 1), (__m512i)x);
}

#else

TAUTO_INLINE vh vh_round(vf first, vf second) {
  vu bits[] = {vf_bits(vf_round_to_bfloat16(first)), vf_bits(vf_round_to_bfloat16(second))};
  vh both = {0};
  for (int i = 0; i < 2 * TAUTO_LANES; i++) both[i] = (uint16_t)(bits[i / TAUTO_LANES][i % TAUTO_LANES] >> 16);
  return both;
}

TAUTO_INLINE vf vf_round_pairs(vf low, vf high) {
  return vf_of_bits(vf_bits(vf_round_to_bfloat16(low)) >> 16 | vf_bits(vf_round_to_bfloat16(high)));
}

TAUTO_INLINE vh vh_chain(vh terms) {
  static const int sources[QUAD] = {2, 0, 3, 1};
  vh chained = terms;
  for (int i = 0; i < 2 * TAUTO_LANES; i++) chained[i] = terms[i - i % QUAD + sources[i % QUAD]];
  return chained;
}

TAUTO_INLINE vf vf_alternate(vf a, vf b, int half) {
  vf taken = a;
  for (int i = 0; i < TAUTO_LANES; i++) taken[i] = (i % 2 ? b : a)[i - i % 4 + 2 * half + i % 4 / 2];
  return taken;
}

TAUTO_INLINE vf vf_interleave(vf a, vf b, int half) {
  vf taken = a;
  for (int i = 0; i < TAUTO_LANES; i++) taken[i] = (i % 2 ? b : a)[(half * TAUTO_LANES + i) / 2];
  return taken;
}

TAUTO_INLINE void vh_store_some(uint16_t *to, vh x, int64_t count) { memcpy(to, &x, (size_t)count * sizeof *to); }

#endif

/* Loads up to a vector, and zeros if `count` is not above 0. */
TAUTO_INLINE vf vf_load_or_zeros(const float *from, int64_t at, int64_t count) {
  return at < count ? vf_load_up_to(from + at, count - at) : vf_splat(0);
}

/* Rounds four terms for each lane, and returns the first or the second of their pairs. */
TAUTO_INLINE vf round_pair_of(pairing order, const vf *terms, int64_t which) {
  return order == NEIGHBOURS ? vf_round_pairs(terms[2 * which], terms[2 * which + 1])
                             : vf_round_pairs(terms[which + 2], terms[which]);
}

/* ---- Inputs ---- */

TAUTO_INLINE vh round_in_order(pairing order, vf first, vf second) {
  return order == CHAINED ? vh_chain(vh_round(first, second)) : vh_round(first, second);
}

/* Makes one row of a call's rows if they follow each other on both sides. */
TAUTO_INLINE tauto_round_call joined_rows(tauto_round_call c) {
  if (c.from_step != c.columns || c.to_step != c.columns) return c;
  c.room = c.columns *= c.rows;
  c.rows = 1;
  return c;
}

/* The `round` of microkernels that read their inputs in 16 bits. */
TAUTO_INLINE void round_to_halves(pairing order, const tauto_round_call *call) {
  enum { STEP = 2 * TAUTO_LANES };
  tauto_round_call c = joined_rows(*call);
  for (int64_t row = 0; row < c.rows; row++) {
    const float *from = c.from + row * c.from_step;
    uint16_t *to = (uint16_t *)c.to + row * c.to_step;
    int64_t at = 0;
    for (; at + STEP <= c.columns; at += STEP) {
      vh terms = round_in_order(order, vf_load(from + at), vf_load(from + at + TAUTO_LANES));
      memcpy(to + at, &terms, sizeof terms);
    }
    for (; at < c.room; at += STEP) {
      vh terms = round_in_order(order, vf_load_or_zeros(from, at, c.columns),
                                vf_load_or_zeros(from, at + TAUTO_LANES, c.columns));
      vh_store_some(to + at, terms, tauto_min(c.room - at, STEP));
    }
  }
}

/* Their `round_planes`. */
TAUTO_INLINE void round_planes_to_quads(pairing order, const tauto_round_call *call) {
  const tauto_round_call c = *call;
  for (int64_t row = 0; row < c.rows; row += TAUTO_LANES) {
    vf terms[QUAD];
    TAUTO_UNROLL for (int i = 0; i < QUAD; i++) terms[i] =
        i < c.columns ? vf_load_up_to(c.from + i * c.from_step + row, c.rows - row) : vf_splat(0);
    vf first = round_pair_of(order, terms, 0), second = round_pair_of(order, terms, 1);
    TAUTO_UNROLL for (int half = 0; half < 2; half++) {
      int64_t at = row + half * TAUTO_LANES / 2;
      if (at < c.rows) vf_store_up_to((float *)c.to + 2 * at, vf_interleave(first, second, half), 2 * (c.rows - at));
    }
  }
}

/* ---- Outputs ---- */

/* Stores up to two vectors of finished outputs of a call that rounds them. */
TAUTO_INLINE void store_rounded(pairing order, float *to, vf first, vf second, int64_t columns) {
  vh_store_some((uint16_t *)to, round_in_order(order, first, second), tauto_min(columns, (int64_t)2 * TAUTO_LANES));
}

/* ---- Weights ---- */

/* Stores one vector of columns of four terms. The panel is `width` columns wide. */
TAUTO_INLINE void store_quad(pairing order, const vf *terms, float *to, int64_t width) {
  vf first = round_pair_of(order, terms, 0), second = round_pair_of(order, terms, 1);
  vf_store(to, order == ALTERNATING ? vf_alternate(first, second, 0) : first);
  vf_store(to + width, order == ALTERNATING ? vf_alternate(first, second, 1) : second);
}

TAUTO_INLINE vf load_columns(const tauto_pack_call *c, int64_t row, int64_t column) {
  vf weights = vf_splat(0);
  if (row >= c->rows) return weights;
  const float *from = (const float *)c->from + row * c->row_step;
  if (c->column_step == 1) return vf_load_or_zeros(from, column, c->columns);
  for (int64_t i = 0; i < tauto_min(c->columns - column, TAUTO_LANES); i++)
    weights[i] = from[(column + i) * c->column_step];
  return weights;
}

/* Packs a square of weights whose terms lie side by side. */
TAUTO_INLINE void pack_square(pairing order, const tauto_pack_call *c, int64_t row, int64_t column, float *to,
                              int64_t width) {
  vf square[TAUTO_LANES];
  TAUTO_UNROLL for (int i = 0; i < TAUTO_LANES; i++) square[i] =
      column + i < c->columns
          ? vf_load_up_to((const float *)c->from + (column + i) * c->column_step + row, c->rows - row)
          : vf_splat(0);
  vf_transpose(square);
  TAUTO_UNROLL for (int64_t i = 0; i < TAUTO_LANES; i += QUAD) if (row + i < c->rows)
      store_quad(order, square + i, to + i / 2 * width, width);
}

/* The `pack` of microkernels whose panels are a multiple of `lanes` wide. */
TAUTO_INLINE void pack_pairs(pairing order, int64_t lanes, const tauto_pack_call *call) {
  TAUTO_ASSERT(call->term_step == 1 && call->first_term % QUAD == 0);
  const tauto_pack_call c = *call;
  int64_t width = tauto_ceil_div(c.columns, lanes) * lanes;
  bool by_squares = c.row_step == 1 && c.column_step != 1;
  for (int64_t row = 0; row < c.rows; row += by_squares ? TAUTO_LANES : QUAD)
    for (int64_t column = 0; column < width; column += TAUTO_LANES) {
      float *to = (float *)c.panel + (c.first_term + row) / 2 * width + column;
      if (by_squares) {
        pack_square(order, &c, row, column, to, width);
        continue;
      }
      vf terms[QUAD];
      TAUTO_UNROLL for (int i = 0; i < QUAD; i++) terms[i] = load_columns(&c, row + i, column);
      store_quad(order, terms, to, width);
    }
}
