/* The microkernels that compute levels element by element. Each turn of a loop takes a vector of bytes, which is four
 * vectors of lanes. */
#include "kernels/micro/level_elementwise.h"

#include "kernels/isa/look_up.h"
#include "kernels/isa/rescaling.h"

void TAUTO_OWN(look_up)(const uint8_t *table, const uint8_t *x, int64_t x_step, uint8_t *y, int64_t y_step,
                        int64_t rows, int64_t columns) {
  look_up_rows(table, x, x_step, y, y_step, rows, columns);
}

/* ---- Loads and stores ---- */

typedef int16_t short_lanes __attribute__((vector_size(2 * TAUTO_LANES), aligned(2), may_alias));

/* Where all operands are bytes, their order within a vector does not matter, and so they stay in their blocks. */
TAUTO_INLINE void load_levels(bool only_bytes, tauto_dtype type, const void *x, int64_t at, int32_t zero, vi *levels) {
  if (!only_bytes && type == TAUTO_INT16) {
    TAUTO_UNROLL for (int q = 0; q < 4; q++) levels[q] =
        TAUTO_CONVERT(((const short_lanes *)((const int16_t *)x + at))[q], vi) - zero;
    return;
  }
  int flip = type == TAUTO_INT8 ? 0x80 : 0;
  vb bytes = vb_load((const uint8_t *)x + at) ^ vb_splat(flip);
  if (!only_bytes) bytes = vb_in_blocks(bytes);
  TAUTO_UNROLL for (int q = 0; q < 4; q++) levels[q] = vi_spread(bytes, q, 0) - (zero + flip);
}

TAUTO_INLINE void store_levels(bool only_bytes, const tauto_level_instruction *i, const vi *scaled, void *y,
                               int64_t at) {
  tauto_level_range range = i->numbers.range;
  if (!only_bytes && i->y == TAUTO_INT16) {
    TAUTO_UNROLL for (int q = 0; q < 4; q++)((short_lanes *)((int16_t *)y + at))[q] =
        TAUTO_CONVERT(clamped_level(scaled[q], range), short_lanes);
    return;
  }
  byte_range bounds = range_of(range);
  vb levels = packed_levels(scaled, &bounds);
  vb_store((uint8_t *)y + at, only_bytes ? levels : vb_in_order(levels));
}

/* ---- Operations ---- */

/* Whole vectors of bytes. */
typedef struct {
  const void *a, *b;
  void *y;
  int64_t count;
} operand_arrays;

typedef struct {
  factors a, b, y;
  vf constant;
  vi subtracts;
} operation_factors;

TAUTO_INLINE vi operate(tauto_level_operation operation, tauto_rounding rounding, vi a, vi b,
                        const operation_factors *f) {
  if (operation == TAUTO_LEVELS_RESCALE) return rescaled(rounding, a, &f->a);
  if (operation == TAUTO_LEVELS_PRODUCT) return rescaled(rounding, a * b, &f->y);
  if (operation == TAUTO_LEVELS_PRELU)
    return (vi)vf_select(a < 0, (vf)rescaled(rounding, a * b, &f->y), (vf)rescaled(rounding, a, &f->a));
  if (rounding == TAUTO_ROUND_FLOAT32)
    return vi_round(vf_fma(TAUTO_CONVERT(a, vf), f->a.single, vf_fma(TAUTO_CONVERT(b, vf), f->b.single, f->constant)));
  vi sum = rescaled(rounding, a, &f->a) + ((rescaled(rounding, b, &f->b) ^ f->subtracts) - f->subtracts);
  return rescaled(rounding, operation == TAUTO_LEVELS_SUM ? sum : sum * sum, &f->y);
}

TAUTO_INLINE void map_levels(tauto_level_operation operation, tauto_rounding rounding, bool only_bytes,
                             tauto_level_instruction i, operand_arrays v) {
  operation_factors f = {.a = factors_of(i.numbers.a.factor),
                         .b = factors_of(i.numbers.b.factor),
                         .y = factors_of(i.numbers.factor),
                         .constant = vf_splat(i.numbers.constant),
                         .subtracts = vi_splat(-i.numbers.subtracts)};
  f.a.left += i.numbers.lift;
  f.b.left += i.numbers.lift;
  bool as_they_stand = operation == TAUTO_LEVELS_SUM && rounding == TAUTO_ROUND_FLOAT32;
  for (int64_t at = 0; at < v.count; at += TAUTO_BYTES) {
    vi a[4], b[4];
    load_levels(only_bytes, i.a, v.a, at, as_they_stand ? 0 : i.numbers.a.zero, a);
    load_levels(only_bytes, i.b, v.b, at, as_they_stand ? 0 : i.numbers.b.zero, b);
    TAUTO_UNROLL for (int q = 0; q < 4; q++) a[q] = operate(operation, rounding, a[q], b[q], &f);
    store_levels(only_bytes, &i, a, v.y, at);
  }
}

TAUTO_INLINE void map_by_rule(tauto_level_operation operation, bool only_bytes, const tauto_level_instruction *i,
                              operand_arrays v) {
  if (i->numbers.rounding == TAUTO_ROUND_FLOAT32)
    map_levels(operation, TAUTO_ROUND_FLOAT32, only_bytes, *i, v);
  else
    map_levels(operation, TAUTO_ROUND_TWICE, only_bytes, *i, v);
}

TAUTO_INLINE void add_bytes(tauto_rounding rounding, const tauto_level_sum *numbers, operand_arrays v) {
  adding sum = adding_of(numbers);
  for (int64_t at = 0; at < v.count; at += TAUTO_BYTES)
    vb_store((uint8_t *)v.y + at,
             sum_of_levels(rounding, vb_load((const uint8_t *)v.a + at), vb_load((const uint8_t *)v.b + at), &sum));
}

/* Gives the correctly rounded quotient, as Brisebarre, Muller and Raina prove (IEEE Transactions on Computers 53,
 * 2004). Intel's processors take twice as long to divide. */
TAUTO_INLINE vf quotient_of(vf x, vf divisor, vf reciprocal) {
  vf estimate = x * reciprocal;
  return vf_fma(vf_fma(estimate, -divisor, x), reciprocal, estimate);
}

/* Adding the greatest number below a half, and then truncating, takes exactly the halves away from zero. */
TAUTO_INLINE void quantize(bool to_even, bool tests_for_nan, tauto_level_instruction i, operand_arrays v) {
  const vf scale = vf_splat(i.numbers.factor.single), reciprocal = 1 / scale, beyond_all = scale * 0x1p17F;
  for (int64_t at = 0; at < v.count; at += TAUTO_BYTES) {
    vi levels[4];
    TAUTO_UNROLL for (int64_t q = 0; q < 4; q++) {
      vf x = vf_load((const float *)v.a + at + q * TAUTO_LANES);
      if (tests_for_nan) x = vf_if_nan(x, vf_splat(i.numbers.constant), x);
      x = quotient_of(vf_min(vf_max(x, -beyond_all), beyond_all), scale, reciprocal);
      levels[q] = to_even ? vi_round(x) : TAUTO_CONVERT(x + vf_with_sign(vf_splat(0x1.fffffep-2F), x), vi);
    }
    store_levels(false, &i, levels, v.y, at);
  }
}

/* Without a test, the clamp takes NaN to the lowest level. */
static void quantize_by_rule(const tauto_level_instruction *i, operand_arrays v) {
  const tauto_level_sum *n = &i->numbers;
  if (n->rounding != TAUTO_ROUND_FLOAT32)
    quantize(false, false, *i, v);
  else if (n->constant <= (float)(n->range.low - n->range.zero) * n->factor.single)
    quantize(true, false, *i, v);
  else
    quantize(true, true, *i, v);
}

static void dequantize(tauto_level_instruction i, operand_arrays v) {
  for (int64_t at = 0; at < v.count; at += TAUTO_BYTES) {
    vi levels[4];
    load_levels(false, i.a, v.a, at, i.numbers.a.zero, levels);
    TAUTO_UNROLL for (int64_t q = 0; q < 4; q++)
        vf_store((float *)v.y + at + q * TAUTO_LANES, TAUTO_CONVERT(levels[q], vf) * i.numbers.factor.single);
  }
}

static void calculate_whole_vectors(const tauto_level_instruction *i, operand_arrays v) {
  bool only_bytes = i->a != TAUTO_INT16 && i->b != TAUTO_INT16 && i->y != TAUTO_INT16;
  switch (i->operation) {
    case TAUTO_LEVELS_SUM:
      if (!only_bytes)
        map_by_rule(TAUTO_LEVELS_SUM, false, i, v);
      else if (i->numbers.rounding == TAUTO_ROUND_FLOAT32)
        add_bytes(TAUTO_ROUND_FLOAT32, &i->numbers, v);
      else
        add_bytes(TAUTO_ROUND_TWICE, &i->numbers, v);
      break;
    case TAUTO_LEVELS_PRODUCT:
      if (only_bytes)
        map_by_rule(TAUTO_LEVELS_PRODUCT, true, i, v);
      else
        map_by_rule(TAUTO_LEVELS_PRODUCT, false, i, v);
      break;
    case TAUTO_LEVELS_SQUARED_DIFFERENCE:
      map_levels(TAUTO_LEVELS_SQUARED_DIFFERENCE, TAUTO_ROUND_TWICE, false, *i, v);
      break;
    case TAUTO_LEVELS_PRELU: map_by_rule(TAUTO_LEVELS_PRELU, false, i, v); break;
    case TAUTO_LEVELS_RESCALE: map_by_rule(TAUTO_LEVELS_RESCALE, false, i, v); break;
    case TAUTO_LEVELS_QUANTIZE: quantize_by_rule(i, v); break;
    case TAUTO_LEVELS_DEQUANTIZE: dequantize(*i, v); break;
    case TAUTO_LEVELS_LOOK_UP:
    case TAUTO_LEVELS_SOFTMAX: break;
  }
}

TAUTO_INLINE size_t size_of(tauto_dtype type) {
  return type == TAUTO_FLOAT32 ? sizeof(float) : type == TAUTO_INT16 ? sizeof(int16_t) : 1;
}

/* What does not fill a vector goes through copies. */
void TAUTO_OWN(calculate_levels)(const tauto_level_instruction *i, const void *a, const void *b, void *y,
                                 int64_t count) {
  size_t rest = (size_t)count % TAUTO_BYTES, whole = (size_t)count - rest;
  if (whole) calculate_whole_vectors(i, (operand_arrays){.a = a, .b = b, .y = y, .count = (int64_t)whole});
  if (!rest) return;
  vf first[4] = {0}, second[4] = {0};
  memcpy(first, (const char *)a + whole * size_of(i->a), rest * size_of(i->a));
  memcpy(second, (const char *)b + whole * size_of(i->b), rest * size_of(i->b));
  vf results[4] = {0};
  calculate_whole_vectors(i, (operand_arrays){.a = first, .b = second, .y = results, .count = TAUTO_BYTES});
  memcpy((char *)y + whole * size_of(i->y), results, rest * size_of(i->y));
}
