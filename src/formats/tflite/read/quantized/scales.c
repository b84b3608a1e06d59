#include "formats/tflite/read/quantized/scales.h"

#include <float.h>
#include <math.h>

#include "formats/tflite/read/core/tensors.h"
#include "math/wide.h"

tauto_quantization tauto_lite_quantization(lite_call *c, tauto_flat_table tensor) {
  tauto_dtype dtype = tauto_lite_dtype(tensor);
  tauto_quantization own = tauto_lite_first_scale(tensor);
  if (!tauto_lite_is_quantized(tensor) || !tauto_holds_levels(dtype))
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

bool tauto_lite_is_power_of_two(double scale, int *exponent) {
  const double most_error = 1e-3;
  double logarithm = tauto_log(scale) / tauto_log(2);
  *exponent = (int)lround(logarithm);
  return fabs(logarithm - *exponent) < most_error;
}

tauto_value *tauto_lite_table(lite_call *c, const tauto_quantized_attrs *attrs, lite_table_entry *entry,
                              const void *context) {
  enum { ENTRIES_FOR_AN_OPERAND = 32 };
  tauto_dtype dtype = (tauto_dtype)attrs->to;
  int64_t lowest = tauto_lowest_level(dtype), count = tauto_highest_level(dtype) - lowest + 1;
  tauto_value *table = tauto_const_new(c->b, dtype, 1, &count);
  c->r->work += (size_t)count / ENTRIES_FOR_AN_OPERAND;
  if (c->r->work > LITE_MOST_WORK) return LITE_INVALID(c, "the model needs too many tables of its functions");
  for (int64_t i = 0; table && i < count; i++)
    tauto_set_int(table->constant, i, tauto_clamp(entry(attrs, context, lowest + i), attrs->low, attrs->high));
  return table;
}
