/* Arithmetic, casts and activations that TensorFlow lacks, or that TFLite's kernels compute otherwise. */
#include <float.h>
#include <math.h>

#include "formats/tf_ops/core/complex.h"
#include "formats/tflite/read/operators/tables.h"
#include "formats/tflite/read/quantized/readers.h"

static tauto_value *with_activation(lite_call *c) {
  return tauto_lite_activate(c, tauto_lite_apply_tf_op(c, c->in, c->in_count));
}

/* Its kernel takes 8-bit integers for quantised numbers, but not wider ones. */
static tauto_value *multiply(lite_call *c) {
  return tauto_dtype_bits(c->out_type) == 8 ? LITE_REFUSE(c, "of %s", tauto_dtype_name(c->out_type))
                                            : with_activation(c);
}

/* A quantised operand is real by now, and a float16 one is not. */
static tauto_value *dequantize(lite_call *c) {
  if (!tauto_dtype_in(c->in[0]->type.dtype, TAUTO_FLOATS)) return LITE_INVALID(c, "the input has no scale");
  return tauto_emit_cast(c->b, c->in[0], c->out_type);
}

static tauto_value *softmax(lite_call *c) {
  float beta = tauto_lite_float(c, LITE_SOFTMAX_BETA);
  tauto_value *x = beta == 1 ? c->in[0] : EMIT_SCALAR(c->b, mul, c->in[0], beta);
  return tauto_lite_apply_tf_op(c, &x, 1);
}

static tauto_value *l2_normalize(lite_call *c) {
  tauto_axes_norm_attrs attrs = {.p = 2, .epsilon = 1e-6, .epsilon_mode = TAUTO_MAX_OUTSIDE_ROOT};
  return tauto_lite_activate(c, EMIT_ATTRS(c->b, lp_norm, &attrs, c->in[0], CONST_INTS(c->b, -1)));
}

static tauto_value *relu_n1_to_1(lite_call *c) { return tauto_emit_clip(c->b, c->in[0], -1, 1); }

static tauto_value *relu_0_to_1(lite_call *c) { return tauto_emit_clip(c->b, c->in[0], 0, 1); }

static tauto_value *prelu(lite_call *c) { return EMIT(c->b, prelu, c->in[0], c->in[1]); }

static tauto_value *hard_swish(lite_call *c) { return EMIT(c->b, hard_swish, c->in[0]); }

static tauto_value *gelu(lite_call *c) {
  return EMIT_ATTRS(c->b, gelu, &(tauto_gelu_attrs){.approximate = tauto_lite_byte(c, LITE_GELU_APPROXIMATE) != 0},
                    c->in[0]);
}

static tauto_value *bit_cast(lite_call *c) {
  return tauto_lite_apply_with(c, (tauto_tf_attr)TF_TYPE_ATTR("type", c->out_type));
}

static tauto_value *bucketize(lite_call *c) {
  tauto_flat_vector list = tauto_flat_list(c->options, LITE_BUCKETIZE_BOUNDARIES, LITE_FLOAT);
  float *bounds = tauto_arena_alloc(&c->r->arena, list.count, sizeof *bounds);
  if (!bounds) return tauto_builder_fail(c->b, TAUTO_NO_MEMORY, "out of memory");
  for (size_t i = 0; i < list.count; i++) bounds[i] = tauto_flat_float_at(list, i);
  return tauto_lite_apply_with(
      c,
      (tauto_tf_attr){.name = "boundaries", .kind = TAUTO_TF_FLOATS, .integer = (int64_t)list.count, .reals = bounds});
}

static tauto_value *largest_integer(tauto_builder *b, tauto_dtype dtype, int bits) {
  tauto_value *largest = tauto_const_new(b, dtype, 0, NULL);
  if (largest) tauto_set_int(largest->constant, 0, (int64_t)(UINT64_MAX >> (64 - bits)));
  return largest;
}

/* A float beyond an integer type's range becomes the nearest end of it, and NaN the upper one. */
static tauto_value *cast(lite_call *c) {
  tauto_builder *b = c->b;
  tauto_value *x = c->in[0];
  tauto_dtype to = c->out_type;
  if (tauto_tf_is_complex(to) || tauto_tf_is_complex(x->type.dtype))
    return tauto_lite_apply_with(c, (tauto_tf_attr)TF_TYPE_ATTR("DstT", to));
  if (!tauto_dtype_in(x->type.dtype, TAUTO_FLOATS) || !tauto_dtype_in(to, TAUTO_INTEGERS))
    return tauto_emit_cast(b, x, to);
  bool is_signed = tauto_dtype_in(to, TAUTO_SIGNED), wide = x->type.dtype == TAUTO_FLOAT64;
  int bits = tauto_dtype_bits(to) - is_signed;
  bool top_is_exact = bits <= (wide ? DBL_MANT_DIG : FLT_MANT_DIG);
  double beyond = ldexp(1, bits);
  if (!wide) x = tauto_emit_cast(b, x, TAUTO_FLOAT32);
  tauto_value *fits = EMIT_SCALAR(b, less, x, beyond);
  x = EMIT(b, where, fits, x, tauto_const_like(b, x, top_is_exact ? beyond - 1 : 0));
  x = tauto_emit_cast(b, EMIT_SCALAR(b, max, x, is_signed ? -beyond : 0), to);
  return top_is_exact ? x : EMIT(b, where, fits, x, largest_integer(b, to, bits));
}

/* The quotient of floats is taken in float64, where 1 / 0.1f is just below ten. */
static tauto_value *floor_div(lite_call *c) {
  tauto_dtype dtype = c->in[0]->type.dtype;
  if (!tauto_dtype_in(dtype, TAUTO_FLOATS)) return tauto_lite_apply_tf_op(c, c->in, c->in_count);
  tauto_value *wide[2];
  for (int i = 0; i < 2; i++) wide[i] = tauto_emit_cast(c->b, c->in[i], TAUTO_FLOAT64);
  return tauto_emit_cast(c->b, TAUTO_TF_EMIT(c->b, c->op->tf_op, NULL, wide[0], wide[1]), dtype);
}

/* Each number here is a float32, as in the kernel, so that halves fall alike. */
static tauto_value *fake_quantize(lite_call *c) {
  tauto_builder *b = c->b;
  float low = tauto_lite_float(c, LITE_FAKE_QUANT_MIN), high = tauto_lite_float(c, LITE_FAKE_QUANT_MAX);
  int64_t bits = tauto_lite_int(c, LITE_FAKE_QUANT_NUM_BITS, 0);
  if (tauto_lite_byte(c, LITE_FAKE_QUANT_NARROW_RANGE)) return LITE_REFUSE(c, "with a narrow range");
  if (bits < 2 || bits > 16 || !(low < high)) return LITE_INVALID(c, "the options do not suit %s", c->op->name);
  float last = (float)((1 << bits) - 1), step = (high - low) / last, zero = roundf(fminf(fmaxf(-low / step, 0), last));
  float least = -zero * step, most = (last - zero) * step, per_step = 1 / step;
  tauto_value *level = EMIT_SCALAR(b, sub, tauto_emit_clip(b, c->in[0], least, most), least);
  level = EMIT_SCALAR(b, add, EMIT_SCALAR(b, mul, level, per_step), 0.5);
  return EMIT_SCALAR(b, add, EMIT_SCALAR(b, mul, EMIT(b, floor, level), step), least);
}

const lite_operator tauto_lite_arithmetic[] = {
    {LITE_BUILTIN(ADD), .tf_op = "AddV2", .read = with_activation, LITE_OPTIONS_WITH_ACTIVATION(ADD),
     .read_quantized = tauto_lite_quantized_binary, .least_inputs = 2},
    {LITE_BUILTIN(BITCAST), .tf_op = "Bitcast", .read = bit_cast},
    {LITE_BUILTIN(BUCKETIZE), .tf_op = "Bucketize", .read = bucketize, LITE_OPTIONS(BUCKETIZE)},
    {LITE_BUILTIN(CAST), .tf_op = "Cast", .read = cast, .least_inputs = 1, .scales = LITE_IGNORES_SCALES},
    {LITE_BUILTIN(DEQUANTIZE), .read = dequantize, .least_inputs = 1, .scales = LITE_DEQUANTIZES},
    {LITE_BUILTIN(DIV), .tf_op = "Div", .read = with_activation, LITE_OPTIONS_WITH_ACTIVATION(DIV),
     .scales = LITE_NEEDS_SCALES, .read_quantized = tauto_lite_quantized_binary, .least_inputs = 2},
    {LITE_BUILTIN(FAKE_QUANT), .read = fake_quantize, .least_inputs = 1, LITE_OPTIONS(FAKE_QUANT)},
    {LITE_BUILTIN(FLOOR_DIV), .tf_op = "FloorDiv", .read = floor_div, .least_inputs = 2},
    {LITE_BUILTIN(GELU), .read = gelu, .least_inputs = 1, LITE_OPTIONS(GELU),
     .read_quantized = tauto_lite_quantized_function},
    {LITE_BUILTIN(HARD_SWISH), .read = hard_swish, .least_inputs = 1, .read_quantized = tauto_lite_quantized_function},
    {LITE_BUILTIN(L2_NORMALIZATION), .read = l2_normalize, .least_inputs = 1, LITE_OPTIONS_WITH_ACTIVATION(L2_NORM),
     .read_quantized = tauto_lite_quantized_rows},
    {LITE_BUILTIN(MUL), .tf_op = "Mul", .read = multiply, LITE_OPTIONS_WITH_ACTIVATION(MUL),
     .read_quantized = tauto_lite_quantized_binary, .least_inputs = 2},
    {LITE_BUILTIN(PRELU), .read = prelu, .least_inputs = 2, .read_quantized = tauto_lite_quantized_binary},
    {LITE_BUILTIN(QUANTIZE), .read_quantized = tauto_lite_quantize, .least_inputs = 1},
    {LITE_BUILTIN(RELU_0_TO_1), .read = relu_0_to_1, .least_inputs = 1, .scales = LITE_NEEDS_SCALES,
     .read_quantized = tauto_lite_quantized_function},
    {LITE_BUILTIN(RELU_N1_TO_1), .read = relu_n1_to_1, .least_inputs = 1, .scales = LITE_NEEDS_SCALES,
     .read_quantized = tauto_lite_quantized_function},
    {LITE_BUILTIN(SOFTMAX), .tf_op = "Softmax", .read = softmax, .least_inputs = 1, LITE_OPTIONS(SOFTMAX),
     .read_quantized = tauto_lite_quantized_rows},
    {LITE_BUILTIN(SUB), .tf_op = "Sub", .read = with_activation, LITE_OPTIONS_WITH_ACTIVATION(SUB),
     .read_quantized = tauto_lite_quantized_binary, .least_inputs = 2},
    {0},
};
