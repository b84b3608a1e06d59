#include "formats/tflite/read/core/dequantize.h"

#include <float.h>

#include "formats/tflite/read/core/tensors.h"
#include "passes/simplify/simplify.h"

bool tauto_lite_is_dequantized(const lite_reader *r, tauto_flat_table tensor) {
  return r->dequantizes && tauto_lite_is_quantized(tensor);
}

tauto_dtype tauto_lite_seen_dtype(const lite_reader *r, tauto_flat_table tensor) {
  return tauto_lite_is_dequantized(r, tensor) ? TAUTO_FLOAT32 : tauto_lite_dtype(tensor);
}

/* A bias has 32 or 64 bits and no zero point. */
static tauto_value *real_bias(tauto_builder *b, tauto_flat_table tensor, tauto_value *stored) {
  if (tauto_lite_has_offset(tensor) || (stored->type.rank != 1 && tauto_lite_scales_differ(tensor)))
    return tauto_builder_fail(b, TAUTO_UNSUPPORTED, "quantised %s other than a bias is not supported",
                              tauto_dtype_name(stored->type.dtype));
  tauto_value *wide = tauto_evaluated(b, tauto_emit_cast(b, stored, TAUTO_FLOAT32));
  return EMIT(b, mul, wide, tauto_lite_scales(b, tensor));
}

tauto_value *tauto_lite_seen_constant(lite_reader *r, tauto_builder *b, tauto_flat_table tensor, bool of_float_layer) {
  tauto_value *stored = tauto_lite_constant(r, b, tensor);
  if (!stored || !tauto_lite_is_dequantized(r, tensor)) return stored;
  if (of_float_layer && stored->type.dtype == TAUTO_UINT8 && !tauto_lite_has_offset(tensor))
    stored->type.dtype = stored->constant->dtype = TAUTO_INT8;
  bool is_bias = !tauto_holds_levels(stored->type.dtype);
  return tauto_evaluated(b, is_bias ? real_bias(b, tensor, stored) : tauto_lite_dequantize(b, tensor, stored));
}

static tauto_quantization only_scale(tauto_builder *b, tauto_flat_table tensor) {
  tauto_quantization own = tauto_lite_first_scale(tensor);
  if (!tauto_holds_levels(tauto_lite_dtype(tensor)) || tauto_lite_has_blocks(tensor) ||
      tauto_lite_scales_differ(tensor) || !(own.scale > 0 && own.scale <= FLT_MAX))
    (void)tauto_builder_fail(b, TAUTO_UNSUPPORTED,
                             "dequantising a result is only supported for 8 or 16 bits and one scale");
  return own;
}

static tauto_value *saturated(tauto_builder *b, tauto_flat_table tensor, tauto_value *x) {
  tauto_quantization own = only_scale(b, tensor);
  if (b->status != TAUTO_OK) return NULL;
  tauto_dtype dtype = tauto_lite_dtype(tensor);
  return tauto_emit_clip(b, x, own.scale * ((double)tauto_lowest_level(dtype) - (double)own.zero),
                         own.scale * ((double)tauto_highest_level(dtype) - (double)own.zero));
}

tauto_value *tauto_lite_read_dequantized(lite_call *c) {
  if (c->op->code == LITE_OP_CAST &&
      (tauto_lite_is_quantized(c->in_tensors[0]) || tauto_lite_is_quantized(c->out_tensors[0])))
    return LITE_REFUSE(c, "of levels, in a model that is dequantised,");
  bool only_quantizes = c->op->code == LITE_OP_QUANTIZE && tauto_is_float(c->in[0]);
  if (!only_quantizes && !c->op->read && !c->op->tf_op) return LITE_REFUSE(c, "in a model that is dequantised");
  c->out[0] = only_quantizes ? c->in[0] : tauto_lite_read_plainly(c);
  /* An operator that only moves levels cannot leave their range. */
  for (int i = 0; c->op->scales != LITE_IGNORES_SCALES && i < c->out_count; i++)
    if (c->out[i] && tauto_lite_is_quantized(c->out_tensors[i]))
      c->out[i] = saturated(c->b, c->out_tensors[i], c->out[i]);
  return c->out[0];
}

tauto_value *tauto_lite_seen_input(const lite_reader *r, tauto_builder *b, tauto_flat_table tensor, tauto_value *x) {
  return tauto_lite_is_dequantized(r, tensor) ? tauto_lite_dequantize(b, tensor, x) : x;
}

tauto_value *tauto_lite_declared_output(const lite_reader *r, tauto_builder *b, tauto_flat_table tensor,
                                        tauto_value *x) {
  if (!x || !tauto_lite_is_dequantized(r, tensor)) return x;
  tauto_quantization own = only_scale(b, tensor);
  if (b->status != TAUTO_OK) return NULL;
  tauto_quantized_attrs attrs = tauto_quantized_attrs_for(tauto_lite_dtype(tensor), own);
  return EMIT_ATTRS(b, quantize, &attrs, x);
}
