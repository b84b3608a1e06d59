/* QUANTIZE, arithmetic and comparisons of two quantised tensors, and the functions of a row. */
#include "formats/tflite/read/quantized/readers.h"
#include "formats/tflite/read/quantized/scales.h"
#include "ops/quantized/fixed_point.h"

tauto_value *tauto_lite_quantize(lite_call *c) {
  tauto_quantized_attrs attrs = tauto_lite_converted_levels(c);
  return tauto_emit_list(c->b, tauto_is_float(c->in[0]) ? &tauto_op_quantize : &tauto_op_rescale, &attrs, c->in, 1);
}

/* ADD and SUB have the same options. */
static bool takes_kernel_of_shifts(const lite_call *c, const tauto_quantized_attrs *attrs) {
  return c->out_type == TAUTO_INT16 && tauto_flat_int(c->options, LITE_ADD_POT_SCALE_INT_16, LITE_BYTE, true) &&
         tauto_lite_is_power_of_two(attrs->x.scale, &(int){0}) &&
         tauto_lite_is_power_of_two(attrs->other.scale, &(int){0}) &&
         tauto_lite_is_power_of_two(attrs->y.scale, &(int){0});
}

/* That kernel shifts an operand to the result's scale, with halves away from zero, and then adds exactly. */
static tauto_value *shifted(lite_call *c, int position, tauto_quantization *own, tauto_quantization result) {
  int from, to;
  tauto_lite_is_power_of_two(own->scale, &from);
  tauto_lite_is_power_of_two(result.scale, &to);
  tauto_quantized_attrs attrs = tauto_quantized_attrs_for(TAUTO_INT16, result);
  attrs.x.scale = ldexp(result.scale, from - to);
  attrs.rescale = TAUTO_RESCALE_FLOAT64;
  *own = result;
  return from == to ? c->in[position] : EMIT_ATTRS(c->b, rescale, &attrs, c->in[position]);
}

tauto_value *tauto_lite_quantized_binary(lite_call *c) {
  tauto_quantized_attrs attrs = tauto_lite_levels(c, 0);
  attrs.other = tauto_lite_quantization(c, c->in_tensors[1]);
  tauto_dtype other = c->in[1]->type.dtype;
  if (other != (c->op->code == LITE_OP_PRELU && c->out_type == TAUTO_INT16 ? TAUTO_INT8 : c->out_type))
    return LITE_REFUSE(c, "of %s and %s", tauto_dtype_name(c->out_type), tauto_dtype_name(other));
  if (c->op->options) tauto_lite_clamp_activation(c, &attrs);
  int code = c->op->code;
  if ((code == LITE_OP_ADD || code == LITE_OP_SUB) && takes_kernel_of_shifts(c, &attrs)) {
    c->in[0] = shifted(c, 0, &attrs.x, attrs.y);
    c->in[1] = shifted(c, 1, &attrs.other, attrs.y);
  }
  const tauto_op *op = code == LITE_OP_ADD     ? &tauto_op_quantized_add
                       : code == LITE_OP_SUB   ? &tauto_op_quantized_sub
                       : code == LITE_OP_MUL   ? &tauto_op_quantized_mul
                       : code == LITE_OP_DIV   ? &tauto_op_quantized_div
                       : code == LITE_OP_PRELU ? &tauto_op_quantized_prelu
                                               : &tauto_op_quantized_squared_difference;
  return tauto_emit_list(c->b, op, &attrs, c->in, 2);
}

/* The kernel compares the numbers that the levels stand for, in whole 256ths. */
static tauto_value *in_fixed_point(lite_call *c, int position) {
  enum { ONE = 256 };
  tauto_builder *b = c->b;
  tauto_quantization own = tauto_lite_quantization(c, c->in_tensors[position]);
  tauto_dtype dtype = c->in[position]->type.dtype;
  tauto_multiplier multiplier = tauto_multiplier_of(own.scale, TAUTO_RESCALE_TWICE);
  tauto_value *table = tauto_lite_new_table(c, dtype, TAUTO_INT32);
  int64_t lowest = table ? tauto_lowest_level(dtype) : 0;
  for (int64_t i = 0; table && i < table->constant->count; i++)
    tauto_set_int(table->constant, i, tauto_rescale((lowest + i - own.zero) * ONE, &multiplier));
  return EMIT(b, gather, table, EMIT_SCALAR(b, sub, tauto_emit_cast(b, c->in[position], TAUTO_INT32), (double)lowest));
}

/* Of 16 bits, only the tests for equality look at the scales. */
tauto_value *tauto_lite_quantized_comparison(lite_call *c) {
  if (c->in[0]->type.dtype == TAUTO_INT16 && c->op->code != LITE_OP_EQUAL && c->op->code != LITE_OP_NOT_EQUAL)
    return tauto_lite_read_plainly(c);
  tauto_value *in[] = {in_fixed_point(c, 0), in_fixed_point(c, 1)};
  return c->b->status == TAUTO_OK ? tauto_lite_apply_tf_op(c, in, TAUTO_COUNT(in)) : NULL;
}

/* The kernels give their own quantisation, whatever the file declares. */
tauto_value *tauto_lite_quantized_rows(lite_call *c) {
  tauto_quantized_attrs attrs = tauto_lite_converted_levels(c);
  if (c->b->status != TAUTO_OK) return NULL;
  if (c->op->code == LITE_OP_SOFTMAX) {
    attrs.y = tauto_softmax_quantization(c->in[0]->type.dtype, c->out_type);
    attrs.slope = tauto_lite_float(c, LITE_SOFTMAX_BETA);
    return EMIT_ATTRS(c->b, quantized_softmax, &attrs, c->in[0]);
  }
  if (c->op->code == LITE_OP_LOG_SOFTMAX) {
    attrs.y = tauto_log_softmax_quantization(c->out_type);
    return EMIT_ATTRS(c->b, quantized_log_softmax, &attrs, c->in[0]);
  }
  if (tauto_lite_byte(c, c->op->activation)) return LITE_REFUSE(c, "with a fused activation");
  attrs.y = tauto_l2_norm_quantization(c->out_type);
  return EMIT_ATTRS(c->b, quantized_l2_norm, &attrs, c->in[0]);
}
