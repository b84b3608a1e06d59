/* Takes the sums of integer products to their results. */
#include "kernels/isa/build.h"
#include "kernels/isa/rescaling.h"

#define EACH_SPAN for (const tauto_row_span *span = c->spans; span < c->spans_end; span++)
#define EACH_QUARTER TAUTO_UNROLL for (int q = 0; q < 4; q++)

TAUTO_INLINE vi wrapping_product(vi a, int32_t b) { return (vi)((vu)a * (uint32_t)b); }

/* Returns what is added to the sums of one vector of columns. */
TAUTO_INLINE vi offsets_at(const tauto_finishing *c, int64_t column) {
  vi offsets = wrapping_product(vi_load(c->totals + column), -c->zero);
  return c->epilogue->bias ? vi_add(offsets, vi_load(c->epilogue->bias + c->channel + column)) : offsets;
}

static void subtract_row_terms(const tauto_finishing *c) {
  for (int64_t column = 0; column < c->columns; column += TAUTO_LANES) {
    vi terms = wrapping_product(vi_load(c->column_terms + column), -1);
    EACH_SPAN for (int64_t row = span->row; row < span->row + span->count; row++) {
      int32_t *sums = c->sums + row * c->sums_step + column;
      vi_store(sums, vi_add(vi_load(sums), wrapping_product(terms, c->row_terms[row])));
    }
  }
}

/* ---- Levels of 8 bits ---- */

/* What takes four vectors of sums to one vector of bytes. */
typedef struct {
  vi offsets[4];
  factors factors[4];
  byte_range range;
  adding adding;
  tauto_rounding sum_rounding;
  bool residual_is_first;
} byte_maker;

/* The four vectors of sums are `at` those offsets. */
TAUTO_INLINE vb make_bytes(const byte_maker *maker, tauto_rounding rounding, const int32_t *sums, const int64_t at[4]) {
  vi scaled[4];
  EACH_QUARTER scaled[q] = rescaled(rounding, vi_add(vi_load(sums + at[q]), maker->offsets[q]), &maker->factors[q]);
  return vb_in_order(packed_levels(scaled, &maker->range));
}

TAUTO_INLINE vb add_residual(const byte_maker *maker, vb levels, vb other) {
  return sum_of_levels(maker->sum_rounding, maker->residual_is_first ? other : levels,
                       maker->residual_is_first ? levels : other, &maker->adding);
}

/* Copies up to 32 bytes, in two moves that may overlap. */
TAUTO_INLINE void copy_few(uint8_t *to, const uint8_t *from, int64_t count) {
#define MOVE(size) (memcpy(to, from, size), memcpy(to + count - (size), from + count - (size), size))
  if (count >= 16)
    MOVE(16);
  else if (count >= 8)
    MOVE(8);
  else if (count >= 4)
    MOVE(4);
  else if (count >= 2)
    MOVE(2);
  else
    *to = *from;
}

/* Finishes rows of one or two vectors, several to a vector of bytes. Those pass through a buffer, a few at a time so
 * that no load waits for the stores before it. */
TAUTO_INLINE void finish_narrow(const tauto_finishing *c, const byte_maker *maker, tauto_rounding rounding,
                                const int32_t *sums, const uint8_t *residual, uint8_t *y, int64_t rows, int64_t count) {
  enum { BATCH = 64 };
  _Alignas(vb) uint8_t bytes[BATCH * TAUTO_BYTES / 2];
  const bool is_pair = count > TAUTO_LANES;
  const int64_t step = c->step, sums_step = c->sums_step, pitch = TAUTO_LANES << is_pair, together = 4 >> is_pair;
  const int64_t at[] = {0, is_pair ? TAUTO_LANES : sums_step, is_pair ? sums_step : 2 * sums_step,
                        is_pair ? sums_step + TAUTO_LANES : 3 * sums_step};
  for (; rows > 0; rows -= BATCH) {
    int64_t end = tauto_min(rows, BATCH) * pitch;
    if (residual) vb_store(bytes + (end - 1) / TAUTO_BYTES * TAUTO_BYTES, vb_splat(0));
    for (int64_t i = 0; residual && i < end; i += pitch, residual += step) copy_few(bytes + i, residual, count);
    for (int64_t i = 0; i < end; i += TAUTO_BYTES, sums += together * sums_step) {
      vb levels = make_bytes(maker, rounding, sums, at);
      vb_store(bytes + i, residual ? add_residual(maker, levels, vb_load(bytes + i)) : levels);
    }
    if (c->epilogue->table) c->look_up(c->epilogue->table, bytes, 0, bytes, 0, 1, end);
    for (int64_t i = 0; i < end; i += pitch, y += step) copy_few(y, bytes + i, count);
  }
}

/* Finishes up to four vectors of columns. Narrow rows that follow each other fill the four together. */
TAUTO_INLINE void finish_bytes(const tauto_finishing *c, tauto_rounding rounding, int64_t column, bool adds) {
  static const int64_t in_a_row[] = {0, TAUTO_LANES, 2L * TAUTO_LANES, 3L * TAUTO_LANES};
  const tauto_integer_epilogue *e = c->epilogue;
  int64_t count = tauto_min(c->columns - column, TAUTO_BYTES), step = c->step, sums_step = c->sums_step;
  int64_t vectors = tauto_ceil_div(count, TAUTO_LANES);
  bool flat = count == step && count == sums_step && vectors != 3;
  byte_maker maker = {.range = range_of(e->rescaling.range)};
  EACH_QUARTER {
    int64_t at = column + (q < vectors ? q : q % 2 * (vectors > 1)) * TAUTO_LANES;
    maker.offsets[q] = offsets_at(c, at);
    maker.factors[q] = factors_at(rounding, &e->rescaling, c->channel + at);
  }
  if (adds) {
    maker.adding = adding_of(e->sum);
    maker.sum_rounding = e->sum->rounding;
    maker.residual_is_first = e->residual_is_first;
  }
  EACH_SPAN {
    const int32_t *sums = c->sums + span->row * sums_step + column;
    const uint8_t *residual = adds ? (const uint8_t *)c->residual + span->at + column : NULL;
    uint8_t *y = (uint8_t *)c->output + span->at + column;
    if (!flat && vectors <= 2) {
      finish_narrow(c, &maker, rounding, sums, residual, y, span->count, count);
      continue;
    }
    int64_t end = span->count * step, from = flat ? TAUTO_BYTES : sums_step, to = flat ? TAUTO_BYTES : step;
    for (int64_t at = 0; at < end; at += to, sums += from) {
      int64_t length = flat ? end - at : count;
      vb levels = make_bytes(&maker, rounding, sums, in_a_row);
      if (adds) levels = add_residual(&maker, levels, vb_load_up_to(residual + at, length));
      vb_store_up_to(y + at, levels, length);
    }
    if (e->table) c->look_up(e->table, y, step, y, step, flat ? 1 : span->count, flat ? end : count);
  }
}

/* ---- Wider results ---- */

TAUTO_INLINE vf scaled_float(const tauto_finishing *c, vi sum, vf factor, int64_t row) {
  vf y = TAUTO_CONVERT(sum, vf);
  if (!c->scales) return y * factor;
  float scale = c->scales[row * c->scale_step];
  return c->epilogue->scales_in_turn ? y * factor * scale : y * (factor * scale);
}

static void finish_words(const tauto_finishing *call) {
  const tauto_integer_epilogue e = *call->epilogue;
  tauto_finishing own = *call, *c = &own; /* which no store can change */
  own.epilogue = &e;
  for (int64_t column = 0; column < c->columns; column += TAUTO_LANES) {
    vi offsets = offsets_at(c, column);
    bool floats = e.dtype == TAUTO_FLOAT32;
    vf factor = floats ? vf_load(e.rescaling.singles + c->channel + column) : vf_splat(1);
    vf shift = e.shifts ? vf_load(e.shifts + c->channel + column) : vf_splat(-0.0F);
    EACH_SPAN for (int64_t i = 0, row = span->row, at = span->at + column; i < span->count; i++, row++, at += c->step) {
      vi sum = vi_add(vi_load(c->sums + row * c->sums_step + column), offsets);
      vf y = (vf)sum;
      if (floats) {
        y = scaled_float(c, sum, factor, row) + shift;
        if (c->residual) y += vf_load_up_to((const float *)c->residual + at, c->columns - column);
        y = vf_canonical(y);
      }
      vf_store_up_to((float *)c->output + at, y, c->columns - column);
    }
  }
}

/* Rescales one row in place, with a bias of 48 bits. The results are clamped, less their zero point. */
static void rescale_widely(const tauto_finishing *c, int32_t *restrict sums) {
  const tauto_rescaling *r = &c->epilogue->rescaling;
  const int64_t *bias = c->epilogue->wide_bias + c->channel, count = c->columns;
  int64_t low = r->range.low - r->range.zero, high = r->range.high - r->range.zero;
  if (r->rounding == TAUTO_ROUND_FLOAT64) {
    const double *doubles = r->doubles + c->channel;
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
      double product = (double)(sums[i] + bias[i]) * doubles[i];
      product = product < (double)low ? (double)low : product > (double)high ? (double)high : product;
      sums[i] = (int32_t)(product + copysign(0x1.fffffffffffffp-2, product));
    }
    return;
  }
  const int32_t *mantissas = r->mantissas + c->channel, *exponents = r->exponents + c->channel;
#pragma omp simd
  for (int64_t i = 0; i < count; i++) {
    int64_t doubled = (sums[i] + bias[i]) * mantissas[i] >> (int64_t)(14 - exponents[i]);
    sums[i] = (int32_t)tauto_clamp((doubled + 1) >> 1, low, high);
  }
}

static void finish_shorts(const tauto_finishing *c) {
  const tauto_integer_epilogue *e = c->epilogue;
  const tauto_level_range range = e->rescaling.range;
  const int64_t count = c->columns;
  for (int64_t column = 0; column < count; column += TAUTO_LANES) {
    vi offsets = offsets_at(c, column);
    factors f = factors_at(e->rescaling.rounding, &e->rescaling, c->channel + column);
    EACH_SPAN for (int64_t row = span->row; row < span->row + span->count; row++) {
      int32_t *sums = c->sums + row * c->sums_step + column;
      vi sum = vi_add(vi_load(sums), offsets);
      vi_store(sums, e->wide_bias ? sum : rescaled(e->rescaling.rounding, sum, &f));
    }
  }
  EACH_SPAN for (int64_t i = 0; i < span->count; i++) {
    int32_t *sums = c->sums + (span->row + i) * c->sums_step;
    int16_t *y = (int16_t *)c->output + span->at + i * c->step;
    if (e->wide_bias) rescale_widely(c, sums);
#pragma omp simd
    for (int64_t j = 0; j < count; j++) {
      int32_t level = sums[j] + range.zero;
      y[j] = (int16_t)(level < range.low ? range.low : level > range.high ? range.high : level);
    }
  }
}

#define FINISH_BYTES(name, rounding, adds)                                                                        \
  __attribute__((noinline)) static void name(const tauto_finishing *c) {                                          \
    for (int64_t column = 0; column < c->columns; column += TAUTO_BYTES) finish_bytes(c, rounding, column, adds); \
  }
FINISH_BYTES(finish_in_float32, TAUTO_ROUND_FLOAT32, false)
FINISH_BYTES(add_in_float32_to, TAUTO_ROUND_FLOAT32, true)
FINISH_BYTES(finish_twice, TAUTO_ROUND_TWICE, c->residual != NULL)
FINISH_BYTES(finish_in_float64, TAUTO_ROUND_FLOAT64, c->residual != NULL)

void TAUTO_OWN(finish_sums)(const tauto_finishing *call) {
  const tauto_integer_epilogue *e = call->epilogue;
  if (call->row_terms) subtract_row_terms(call);
  if (e->dtype == TAUTO_FLOAT32 || e->dtype == TAUTO_INT32)
    finish_words(call);
  else if (e->dtype == TAUTO_INT16)
    finish_shorts(call);
  else if (e->rescaling.rounding == TAUTO_ROUND_FLOAT32)
    (call->residual ? add_in_float32_to : finish_in_float32)(call);
  else
    (e->rescaling.rounding == TAUTO_ROUND_TWICE ? finish_twice : finish_in_float64)(call);
}
