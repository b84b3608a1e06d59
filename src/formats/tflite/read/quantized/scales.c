#include "formats/tflite/read/quantized/scales.h"

#include <float.h>
#include <math.h>

#include "formats/tflite/read/core/tensors.h"
#include "math/wide.h"

/* Only the result of QUANTIZE may be as wide as int32. */
tauto_quantization tauto_lite_quantization(lite_call *c, tauto_flat_table tensor) {
  tauto_dtype dtype = tauto_lite_held_dtype(tensor);
  bool may_be_wide = c->op->code == LITE_OP_QUANTIZE && tensor.at == c->out_tensors[0].at;
  tauto_quantization own = tauto_lite_first_scale(tensor);
  if (!tauto_lite_is_quantized(tensor) || !(tauto_holds_levels(dtype) || (may_be_wide && dtype == TAUTO_INT32)))
    (void)LITE_REFUSE(c, "of quantised data beside %s%s", tauto_dtype_name(dtype),
                      tauto_holds_levels(dtype) ? " without a scale" : "");
  else if (tauto_lite_has_blocks(tensor) || tauto_lite_scales_differ(tensor))
    (void)LITE_REFUSE(c, "of data with several scales");
  else if (!(own.scale > 0 && own.scale <= FLT_MAX) || own.zero < tauto_lowest_level(dtype) ||
           own.zero > tauto_highest_level(dtype))
    (void)LITE_INVALID(c, "%s cannot have the scale %g and the zero point %lld", tauto_dtype_name(dtype), own.scale,
                       (long long)own.zero);
  return c->b->status == TAUTO_OK ? own : (tauto_quantization){.scale = 1};
}

tauto_quantized_attrs tauto_lite_levels(lite_call *c, int position) {
  tauto_quantization y = tauto_lite_quantization(c, c->out_tensors[0]);
  tauto_quantized_attrs attrs = tauto_quantized_attrs_for(c->b->status == TAUTO_OK ? c->out_type : TAUTO_INT8, y);
  attrs.x = tauto_lite_quantization(c, c->in_tensors[position]);
  if (c->b->status == TAUTO_OK && c->in[position]->type.dtype != c->out_type)
    (void)LITE_REFUSE(c, "from %s to %s", tauto_dtype_name(c->in[position]->type.dtype), tauto_dtype_name(c->out_type));
  return attrs;
}

tauto_quantized_attrs tauto_lite_converted_levels(lite_call *c) {
  tauto_quantization y = tauto_lite_quantization(c, c->out_tensors[0]);
  tauto_quantized_attrs attrs = tauto_quantized_attrs_for(c->b->status == TAUTO_OK ? c->out_type : TAUTO_INT8, y);
  if (c->op->code != LITE_OP_QUANTIZE || c->in[0]->type.dtype != TAUTO_FLOAT32)
    attrs.x = tauto_lite_quantization(c, c->in_tensors[0]);
  return attrs;
}

static int64_t level_of(const tauto_quantized_attrs *attrs, float x) {
  double level = (double)attrs->y.zero + roundf(x / (float)attrs->y.scale);
  return (int64_t)fmin(fmax(level, (double)attrs->low), (double)attrs->high);
}

void tauto_lite_clamp(tauto_quantized_attrs *attrs, float low, float high) {
  attrs->low = level_of(attrs, low);
  attrs->high = level_of(attrs, high);
}

void tauto_lite_clamp_activation(lite_call *c, tauto_quantized_attrs *attrs) {
  int activation = (int)tauto_lite_byte(c, c->op->activation);
  switch (activation) {
    case LITE_ACTIVATION_NONE: break;
    case LITE_ACTIVATION_RELU: tauto_lite_clamp(attrs, 0, INFINITY); break;
    case LITE_ACTIVATION_RELU_N1_TO_1: tauto_lite_clamp(attrs, -1, 1); break;
    case LITE_ACTIVATION_RELU6: tauto_lite_clamp(attrs, 0, 6); break;
    default: (void)LITE_REFUSE(c, "with the fused activation %d", activation);
  }
}

tauto_value *tauto_lite_read_twin(lite_call *c, unsigned levels, int count, tauto_value **floats) {
  for (int i = 0; i < count; i++)
    floats[i] = tauto_mask_has(levels, i) ? tauto_emit_cast(c->b, c->in[i], TAUTO_FLOAT32) : c->in[i];
  lite_call twin = *c;
  twin.in = floats;
  twin.in_count = count;
  return c->b->status == TAUTO_OK ? tauto_lite_read_plainly(&twin) : NULL;
}

tauto_value *tauto_lite_moved_alike(tauto_builder *b, const tauto_value *from, const tauto_value *to,
                                    tauto_value *levels) {
  if (to == from) return levels;
  const tauto_node *node = to->producer;
  tauto_value **in =
      tauto_builder_need(b, tauto_arena_copy(&b->graph->arena, node->in, (size_t)node->in_count, sizeof *node->in));
  if (!in) return NULL;
  in[0] = tauto_lite_moved_alike(b, from, in[0], levels);
  return tauto_emit_list(b, node->op, node->attrs, in, node->in_count);
}

const tauto_node *tauto_lite_convolution_behind(const tauto_value *y) {
  return tauto_is_convolution(y->producer->op) ? y->producer : y->producer->in[0]->producer;
}

bool tauto_lite_is_power_of_two(double scale, int *exponent) {
  const double most_error = 1e-3;
  double logarithm = tauto_log(scale) / tauto_log(2);
  *exponent = (int)lround(logarithm);
  return fabs(logarithm - *exponent) < most_error;
}

tauto_value *tauto_lite_new_table(lite_call *c, tauto_dtype from, tauto_dtype to) {
  enum { ENTRIES_FOR_AN_OPERAND = 32 };
  if (c->b->status != TAUTO_OK) return NULL;
  int64_t count = tauto_highest_level(from) - tauto_lowest_level(from) + 1;
  c->r->work += (size_t)count / ENTRIES_FOR_AN_OPERAND;
  if (c->r->work > LITE_MOST_WORK) return LITE_INVALID(c, "the model needs too many tables of its functions");
  return tauto_const_new(c->b, to, 1, &count);
}

tauto_value *tauto_lite_table(lite_call *c, const tauto_quantized_attrs *attrs, lite_table_entry *entry,
                              const void *context) {
  tauto_dtype dtype = (tauto_dtype)attrs->to;
  tauto_value *table = tauto_lite_new_table(c, dtype, dtype);
  int64_t lowest = tauto_lowest_level(dtype);
  for (int64_t i = 0; table && i < table->constant->count; i++)
    tauto_set_int(table->constant, i, tauto_clamp(entry(attrs, context, lowest + i), attrs->low, attrs->high));
  return table;
}
