/* Operators on quantised tensors. The definitions are in ops/quantized, and their arithmetic is written down in
 * docs/internals/arithmetic.md.
 *
 * A quantised tensor is an ordinary tensor of integers, its *levels*. Only the operators here know what they stand for,
 * so those that move or compare elements need no quantised form. Each has a *plain* twin on floats, whose inputs and
 * attributes it starts with. Its reference is exact, and the engine runs that. Writers take its decomposition into
 * DequantizeLinear, the twin and QuantizeLinear, which may round to a neighbouring level. */
#pragma once

#include "ops/catalog/algebra.h"
#include "ops/catalog/reduction.h"
#include "ops/catalog/spatial.h"

/* The level q stands for scale * (q - zero). The scale is a positive float32. */
typedef struct tauto_quantization {
  double scale;
  int64_t zero;
} tauto_quantization;

/* How an integer is multiplied by a real factor, which is a product of scales over the result's scale. */
typedef enum {
  TAUTO_RESCALE_TWICE,   /* by a mantissa of 31 bits with halves upwards, then a shift with halves away from zero */
  TAUTO_RESCALE_SHORT,   /* by a mantissa of 15 bits, and one rounding with halves upwards */
  TAUTO_RESCALE_FLOAT64, /* in float64, with halves away from zero */
  TAUTO_RESCALE_FLOAT32  /* in float32, the factor too, with halves to even. This is ONNX's, and the others TFLite's. */
} tauto_rescale_rule;

/* What a QuantizedFunction stands for. */
typedef enum {
  TAUTO_TABLE_IDENTITY,
  TAUTO_TABLE_ABS,
  TAUTO_TABLE_ELU,
  TAUTO_TABLE_EXP,
  TAUTO_TABLE_GELU,
  TAUTO_TABLE_GELU_TANH,
  TAUTO_TABLE_HARD_SWISH,
  TAUTO_TABLE_LEAKY_RELU,
  TAUTO_TABLE_LOG,
  TAUTO_TABLE_RSQRT,
  TAUTO_TABLE_SIGMOID,
  TAUTO_TABLE_SQRT,
  TAUTO_TABLE_TANH,
  TAUTO_TABLE_OTHER /* only the table says */
} tauto_table_function;

/* The attributes of every quantised operator. Start from tauto_quantized_attrs_for. */
typedef struct tauto_quantized_attrs {
  union { /* the twin's */
    tauto_window window;
    tauto_gemm_attrs gemm;
    tauto_reduce_attrs reduce;
    tauto_resize_attrs resize;
    int function; /* a tauto_table_function */
  };
  tauto_quantization x, other, y;     /* of the first operand, of any second one, and of the result */
  int64_t to;                         /* the result's element type */
  int64_t low, high;                  /* its levels are clamped to these */
  double slope;                       /* of a leaky ReLU below zero, or the factor of a softmax's input */
  int64_t asymmetric, scales_in_turn; /* of a dynamic product */
  int rescale;                        /* a tauto_rescale_rule */
  int factor_in_float32;              /* the factor is worked out in that, and not in float64 */
} tauto_quantized_attrs;

/* The least and the greatest level of an integer type of up to 32 bits. */
static inline int64_t tauto_lowest_level(tauto_dtype dtype) {
  return tauto_dtype_in(dtype, TAUTO_SIGNED) ? -((int64_t)1 << (tauto_dtype_bits(dtype) - 1)) : 0;
}
static inline int64_t tauto_highest_level(tauto_dtype dtype) {
  return tauto_lowest_level(dtype) + ((int64_t)1 << tauto_dtype_bits(dtype)) - 1;
}
/* Whether an operand may have this type, which is one of int8, uint8 and int16. A result may also be int32. */
static inline bool tauto_holds_levels(tauto_dtype dtype) {
  return dtype == TAUTO_INT8 || dtype == TAUTO_UINT8 || dtype == TAUTO_INT16;
}
/* Attributes for a result of that type which is clamped at most to its range. The other scales and the slope are 1. */
tauto_quantized_attrs tauto_quantized_attrs_for(tauto_dtype to, tauto_quantization y);
/* The attributes of a node that has TAUTO_OP_QUANTIZED. */
static inline const tauto_quantized_attrs *tauto_quantized_of(const tauto_node *node) { return node->attrs; }

/* ---- The numbers of TAUTO_RESCALE_FLOAT32 ---- */

/* What a product of two levels, or a sum of such, is multiplied by. `other` is the second operand's scale, which for a
 * layer is that of one output channel. It is 1 for a Rescale and a sum along axes. */
static inline float tauto_float_factor(const tauto_quantized_attrs *attrs, double other) {
  return (float)attrs->x.scale * (float)other / (float)attrs->y.scale;
}
/* What the sum of so many levels, less their zero points, is multiplied by for their average. */
static inline float tauto_average_factor(const tauto_quantized_attrs *attrs, int64_t count) {
  return (float)attrs->x.scale / ((float)attrs->y.scale * (float)(count ? count : 1));
}
/* QuantizedAdd and QuantizedSub give rint(fma(a, x, fma(b, other, constant))) of the levels a and b as they stand. The
 * constant holds all three zero points. */
typedef struct tauto_sum_factors {
  float x, other, constant;
} tauto_sum_factors;
tauto_sum_factors tauto_sum_factors_of(const tauto_node *node);

/* ---- The operators ---- */

/* conv.c and matmul.c: the sums are exact. The inputs after the weights are optional, and have an element for each
 * output channel. The float32 scales take the place of `other.scale`, and the zero points, which have the weights'
 * type, that of `other.zero`. In a transposed convolution these two are shared by the groups. The int32 or int64 bias
 * has the scale of the sums.
 *
 * Under TAUTO_RESCALE_FLOAT32 there are two further kinds of result, whose `y` is {1, 0} and which are not clamped. A
 * float32 is (float)(sum + bias) * factor. An int32 is the low 32 bits of sum + bias, and its scales are all 1.
 * Levels under that rule may have float32 shifts, and are then rint(fma((float)(sum + bias), factor, shift)). */
enum {
  TAUTO_PRODUCT_WEIGHTS = 1,
  TAUTO_PRODUCT_SCALES,
  TAUTO_PRODUCT_BIAS,
  TAUTO_PRODUCT_ZEROS,
  TAUTO_PRODUCT_SHIFTS,
  TAUTO_PRODUCT_INPUTS
};
/* Whoever builds a node keeps its shifts within this. */
enum { TAUTO_LARGEST_SHIFT = 1 << 24 };
/* Whether a quantised node gives such a float32 or int32. */
static inline bool tauto_gives_sums(const tauto_node *node) {
  const tauto_quantized_attrs *attrs = tauto_quantized_of(node);
  return node->op->products && attrs->rescale == TAUTO_RESCALE_FLOAT32 &&
         (attrs->to == TAUTO_FLOAT32 || attrs->to == TAUTO_INT32);
}
/* The convolution may be transposed. QuantizedGemm takes rows of weights, so its `gemm` is tauto_gemm_by_rows. */
extern const tauto_op tauto_op_quantized_conv, tauto_op_quantized_gemm, tauto_op_quantized_matmul;
extern const tauto_gemm_attrs tauto_gemm_by_rows;

/* dynamic.c: these take floats and give floats. They quantise each sample, or each row, over its own range, and with a
 * zero point if they are `asymmetric`. The weights are int8, their scales are required and may be a scalar, and the
 * bias is floats. A sum is multiplied by the product of the two scales, or by the weights' and then the sample's.
 * A transposed convolution has one group, and multiplies each term in the second way. The scales of an asymmetric
 * matrix product may be a matrix, with a column for each of some equal blocks of terms. */
extern const tauto_op tauto_op_dynamic_quantized_conv, tauto_op_dynamic_quantized_gemm;

/* arithmetic.c: these broadcast. Quantize takes floats, and rounds halves away from zero. It, Div and SquaredDifference
 * have only TFLite's rules. */
extern const tauto_op tauto_op_quantized_add, tauto_op_quantized_sub, tauto_op_quantized_mul, tauto_op_quantized_div,
    tauto_op_quantized_squared_difference, tauto_op_quantized_prelu, tauto_op_rescale, tauto_op_quantize;

/* function.c: the second input is a table with the result for each level of the first, from the lowest on. */
extern const tauto_op tauto_op_quantized_function;

/* averages.c: under TFLite's rules the pool's result has the quantisation of its input, and its window is neither
 * dilated nor counts its padding. */
extern const tauto_op tauto_op_quantized_average_pool, tauto_op_quantized_mean, tauto_op_quantized_sum;

/* running_product.c: it has the attributes of a ReduceProd, and only TFLite's rule. */
extern const tauto_op tauto_op_quantized_prod;

/* gate_norm.c: it normalises each row of a matrix of int16. Its further inputs are int16 weights, whose scale is
 * `other.scale`, and an int32 bias of a 1024th of that scale. It has only TFLite's rule. */
extern const tauto_op tauto_op_quantized_gate_norm;

/* resize.c: it is linear along at most two axes. Under TFLite's rules it keeps the quantisation of its input. */
extern const tauto_op tauto_op_quantized_resize;

/* rows.c: these work along the last axis. The functions give the one quantisation that each result can have. */
extern const tauto_op tauto_op_quantized_softmax, tauto_op_quantized_log_softmax, tauto_op_quantized_l2_norm;
tauto_quantization tauto_softmax_quantization(tauto_dtype from, tauto_dtype to);
tauto_quantization tauto_log_softmax_quantization(tauto_dtype dtype);
tauto_quantization tauto_l2_norm_quantization(tauto_dtype dtype);

/* composite/fake_quantize.c: FakeQuantize takes floats and the two ends of a range, which may be lists for the last
 * axis. It gives the floats that their levels would stand for, as in training. It is an ordinary composite operator. */
typedef struct tauto_fake_quantize_range_attrs {
  int64_t bits;
  int64_t narrow;  /* the lowest level is left out */
  int64_t divides; /* by the step, instead of multiplying by its reciprocal */
} tauto_fake_quantize_range_attrs;
extern const tauto_op tauto_op_fake_quantize;
/* Builds such a node as QuantizeLinear and DequantizeLinear, of which weights need only the second. It gives NULL,
 * having built nothing, unless the range is constant and ordinary. */
tauto_value *tauto_emit_quantize_pair(tauto_builder *builder, const tauto_node *node);
