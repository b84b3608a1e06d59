/* Products of levels whose scale and zero point are found in each run. Only the engine's own graph has these operators,
 * which it makes of ONNX's and of TFLite's dynamic quantisation. */
#pragma once

#include "ops/catalog/composite.h"
#include "ops/catalog/spatial.h"

/* ---- quantized/ranged.c ---- */

typedef struct tauto_ranged_attrs {
  tauto_window window;    /* of a convolution */
  int64_t by_rows;        /* a matrix of weights has a row for each result */
  int64_t scales_in_turn; /* the result is sum * factor * step, and not sum * (factor * step) */
} tauto_ranged_attrs;

/* They begin with the inputs of ConvInteger and MatMulInteger, and give those sums unless they have factors. The
 * further inputs are vectors. The int32 bias and the float32 factors have one element, or one for each output channel.
 * With factors the result is the float32 of the sum with its bias, times its factor.
 *
 * The steps have one element, and the input then has one zero point. Or else each sample or row has its own of both,
 * and the weights have no zero points. */
enum { TAUTO_RANGED_BIAS = TAUTO_INTEGER_W_ZERO + 1, TAUTO_RANGED_FACTORS, TAUTO_RANGED_STEPS, TAUTO_RANGED_INPUTS };
extern const tauto_op tauto_op_ranged_conv, tauto_op_ranged_matmul;

/* Says whether the node is one of the two. */
static inline bool tauto_is_ranged_product(const tauto_node *node) {
  return node->op == &tauto_op_ranged_conv || node->op == &tauto_op_ranged_matmul;
}

/* Builds float sums times such factors and steps. The channels lie along that axis, and the steps may be NULL. */
tauto_value *tauto_emit_scaled_sums(tauto_builder *b, tauto_value *sums, int axis, tauto_value *factors,
                                    tauto_value *steps, bool in_turn);

/* ---- composite/dynamic_quantize.c ---- */

/* DynamicRange gives the scale and the zero point of a DynamicQuantizeLinear of float32. */
enum { TAUTO_RANGE_SCALE, TAUTO_RANGE_ZERO, TAUTO_RANGE_OUTPUTS };
extern const tauto_op tauto_op_dynamic_range;

/* ---- quantized/dynamic.c ---- */

/* QuantizeSamples quantises each sample of a float32 tensor as TFLite does. It gives uint8 levels, and vectors of the
 * samples' steps and zero points. */
typedef struct tauto_sample_attrs {
  int64_t asymmetric;
  int64_t gives_floats; /* the levels are float32 instead, less their zero points */
} tauto_sample_attrs;
enum { TAUTO_SAMPLE_LEVELS, TAUTO_SAMPLE_STEPS, TAUTO_SAMPLE_ZEROS, TAUTO_SAMPLE_OUTPUTS };
extern const tauto_op tauto_op_quantize_samples;
