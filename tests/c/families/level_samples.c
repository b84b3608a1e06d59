#include "level_samples.h"

#include <math.h>

tauto_dtype byte_type(sample *s) { return chance(s, 2) ? TAUTO_INT8 : TAUTO_UINT8; }

int64_t any_level(sample *s, tauto_dtype dtype) {
  return sample_pick(s, tauto_lowest_level(dtype), tauto_highest_level(dtype));
}

/* Now and then all levels lie at the ends of their range, where sums of 16 bits would saturate. */
static void fill_levels(sample *s, const tauto_tensor *tensor) {
  bool extreme = chance(s, 4);
  int64_t lowest = tauto_lowest_level(tensor->dtype), highest = tauto_highest_level(tensor->dtype);
  for (int64_t i = 0; i < tensor->count; i++)
    tauto_set_int(tensor, i, !extreme ? sample_pick(s, lowest, highest) : chance(s, 2) ? lowest : highest);
}

tauto_value *level_input(sample *s, tauto_dtype dtype, int rank, const int64_t *dims) {
  tauto_value *x = sample_typed_input(s, dtype, rank, dims);
  if (x) fill_levels(s, &s->inputs[s->input_count - 1]);
  return x;
}

tauto_value *level_constant(sample *s, tauto_dtype dtype, int rank, const int64_t *dims) {
  tauto_value *x = tauto_const_new(&s->builder, dtype, rank, dims);
  if (x) fill_levels(s, x->constant);
  return x;
}

/* A scale that is a power of two makes many ties. */
tauto_quantization random_grid(sample *s, tauto_dtype dtype, double range) {
  double scale = ldexp(range, -tauto_dtype_bits(dtype));
  scale = chance(s, 3) ? exp2(round(log2(scale))) : scale * (double)sample_pick(s, 500, 2000) / 1000;
  int64_t zero = dtype == TAUTO_INT16 ? 0 : any_level(s, dtype);
  return (tauto_quantization){.scale = (float)scale, .zero = zero};
}

tauto_quantized_attrs random_attrs(sample *s, tauto_dtype from, tauto_dtype to, double range) {
  tauto_quantized_attrs attrs = tauto_quantized_attrs_for(to, random_grid(s, to, range));
  attrs.x = random_grid(s, from, 1);
  attrs.rescale = chance(s, 2) ? TAUTO_RESCALE_FLOAT32 : TAUTO_RESCALE_TWICE;
  if (chance(s, 3)) attrs.low += sample_pick(s, 0, 60);
  if (chance(s, 3)) attrs.high -= sample_pick(s, 0, 60);
  return attrs;
}

tauto_value *through_table(sample *s, tauto_value *x, tauto_dtype to) {
  if (!x) return NULL;
  tauto_quantized_attrs attrs = random_attrs(s, x->type.dtype, to, 1);
  if (chance(s, 3)) return EMIT_ATTRS(&s->builder, rescale, &attrs, x);
  tauto_value *table = tauto_const_new(&s->builder, to, 1, (int64_t[]){UINT8_MAX + 1});
  for (int64_t i = 0; table && i <= UINT8_MAX; i++) tauto_set_int(table->constant, i, any_level(s, to));
  return EMIT_ATTRS(&s->builder, quantized_function, &attrs, x, table);
}
