#include "kernels/gemm/low_bits.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"

/* In shorter blocks the scales would take more room than the levels. */
enum { LEAST_BLOCK = 16 };

static int64_t block_count(const tauto_low_bit_matrix *m) {
  return tauto_ceil_div(m->rows.size, m->rows.block) * tauto_ceil_div(m->columns.size, m->columns.block);
}

/* Returns what makes levels unsigned in so many bits. */
static int32_t lift_of(const tauto_low_bit_matrix *m, int bits) { return m->is_signed << (bits - 1); }

/* Readers give a byte to each weight of 4 bits that has no blocks. */
static bool fit_four_bits(const tauto_low_bit_matrix *m) {
  if (m->bits <= 4) return true;
  const uint8_t *levels = m->levels;
  int64_t count = (m->rows.size - 1) * m->rows.step + (m->columns.size - 1) * m->columns.step + 1;
  for (int64_t i = 0; i < count; i++)
    if ((uint8_t)(levels[i] + lift_of(m, 4)) >> 4) return false;
  return true;
}

static bool zeros_fit(const tauto_low_bit_matrix *m, int bits) {
  for (int64_t i = 0, count = block_count(m); i < count; i++)
    if ((uint32_t)(tauto_low_bit_zero(m, i) + lift_of(m, bits)) >> bits) return false;
  return true;
}

static int64_t panel_offset(const tauto_packed_weights *packed, int64_t column) {
  return column * tauto_low_bit_bytes(packed->low_bits, packed->terms);
}

bool tauto_low_bits_lay_out(const tauto_isa *isa, const tauto_low_bit_matrix *m, tauto_packed_weights *packed) {
  int block = TAUTO_PARTIAL_TERMS;
  while (m->rows.block < m->rows.size && m->rows.block % block) block /= 2;
  if (block < LEAST_BLOCK) return false;
  for (int64_t i = 0, count = block_count(m); i < count; i++)
    if (!isfinite(m->scales[i])) return false;
  const tauto_gemm_microkernels *microkernels = isa->gemm[TAUTO_FLOAT32];
  *packed = (tauto_packed_weights){
      .microkernels = microkernels,
      .matrices = 1,
      .terms = m->rows.size,
      .width = m->columns.size,
      .panel = TAUTO_LOW_BIT_VECTORS * microkernels->lanes,
      .low_bits = {.bits = fit_four_bits(m) && zeros_fit(m, 4) ? 4 : 8, .block = block},
      .rounded_width = tauto_ceil_div(m->columns.size, microkernels->lanes) * microkernels->lanes,
      .rounded_terms = m->rows.size};
  packed->bytes = (size_t)panel_offset(packed, tauto_panel_count(packed) * packed->panel);
  return true;
}

/* ---- Packing ---- */

typedef struct {
  const tauto_packed_weights *packed;
  const tauto_low_bit_matrix *matrix;
  char *to;
} packing;

/* Returns the word of a column that begins at that term. Beyond the last term it has the lifted zero point. */
static inline uint32_t word_at(const tauto_low_bit_matrix *m, int bits, int64_t term, int64_t column, uint32_t zero) {
  int64_t first = term * m->rows.step + column * m->columns.step, left = m->rows.size - term;
  uint32_t word = 0;
  if (m->bits == bits && m->rows.step == 1 && first * bits % 8 == 0 && left >= tauto_word_terms(bits)) {
    memcpy(&word, (const char *)m->levels + first * bits / 8, sizeof word);
    return word ^ UINT32_MAX / ((1U << bits) - 1) * (uint32_t)lift_of(m, bits);
  }
  for (int i = 0; i < tauto_word_terms(bits); i++) {
    uint32_t level = i < left
                         ? (uint32_t)(tauto_low_bit_field(m->levels, m->bits, m->is_signed, first + i * m->rows.step) +
                                      lift_of(m, bits))
                         : zero;
    word |= level << i * bits;
  }
  return word;
}

static inline void pack_block(const packing *p, int bits, int64_t first, int64_t column, char *to) {
  const tauto_low_bit_matrix m = *p->matrix;
  int64_t width = p->packed->panel, end = tauto_min(first + p->packed->low_bits.block, m.rows.size);
  float *scales = (float *)to;
  uint8_t *zeros = (uint8_t *)(scales + width);
  for (int64_t i = 0, columns = tauto_panel_columns(p->packed, column); i < columns; i++) {
    int64_t block = first / m.rows.block * m.rows.block_step + (column + i) / m.columns.block * m.columns.block_step;
    uint32_t *words = (uint32_t *)(zeros + width) + i;
    scales[i] = m.scales[block];
    zeros[i] = (uint8_t)(tauto_low_bit_zero(&m, block) + lift_of(&m, bits));
    for (int64_t term = first; term < end; term += tauto_word_terms(bits), words += width)
      *words = word_at(&m, bits, term, column + i, zeros[i]);
  }
}

static void pack_panel(const void *context, int64_t index, int worker) {
  const packing *p = context;
  const tauto_packed_weights *packed = p->packed;
  int64_t column = index * packed->panel;
  char *panel = p->to + panel_offset(packed, column);
  if (tauto_panel_columns(packed, column) < packed->panel)
    memset(panel, 0, (size_t)panel_offset(packed, packed->panel));
  for (int64_t first = 0; first < packed->terms; first += packed->low_bits.block) {
    char *block = panel + packed->panel * tauto_low_bit_bytes(packed->low_bits, first);
    if (packed->low_bits.bits == 4)
      pack_block(p, 4, first, column, block);
    else
      pack_block(p, 8, first, column, block);
  }
}

void tauto_low_bits_pack(const tauto_packed_weights *packed, const tauto_low_bit_matrix *matrix, void *to,
                         tauto_threads *threads) {
  tauto_parallel_for(threads, tauto_panel_count(packed), pack_panel,
                     &(packing){.packed = packed, .matrix = matrix, .to = to});
}

void tauto_multiply_low_bit_panel(const tauto_isa *isa, const tauto_packed_weights *packed, int64_t column,
                                  tauto_gemm_call *call) {
  call->terms = packed->terms;
  call->weights = (const char *)packed->data + panel_offset(packed, column);
  isa->multiply_low_bits(call, packed->low_bits);
}
