/* Quantisation to 8 bits over the range that a tensor has in this run. */
#include "ops/catalog/ranged.h"
#include "ops/core/composite.h"
#include "ops/ops.h"

/* ---- DynamicQuantizeLinear ---- */

enum { LEVELS, SCALE, ZERO };

static tauto_status infer_quantize(tauto_symbols *symbols, tauto_node *node) {
  node->out[SCALE]->type.rank = 0;
  node->out[ZERO]->type = tauto_type_unsized(TAUTO_UINT8, 0);
  node->out[LEVELS]->type = node->in[0]->type;
  node->out[LEVELS]->type.dtype = TAUTO_UINT8;
  return TAUTO_OK;
}

/* A tensor of zeros gets the scale 1, as in ONNX Runtime; the standard's definition divides by zero. */
static void decompose_range(tauto_builder *b, const tauto_node *node, tauto_value **results) {
  tauto_value *x = node->in[0];
  tauto_value *low = EMIT_SCALAR(b, min, tauto_emit_reduce(b, &tauto_op_reduce_min, x, NULL, false), 0);
  tauto_value *high = EMIT_SCALAR(b, max, tauto_emit_reduce(b, &tauto_op_reduce_max, x, NULL, false), 0);
  tauto_value *scale = EMIT_SCALAR(b, div, EMIT(b, sub, high, low), UINT8_MAX);
  results[TAUTO_RANGE_SCALE] = EMIT(b, where, EMIT(b, equal, high, low), tauto_const_like(b, x, 1), scale);
  results[TAUTO_RANGE_ZERO] = EMIT(b, quantize_linear, EMIT(b, neg, low), results[TAUTO_RANGE_SCALE]);
}

static void decompose_quantize(tauto_builder *b, const tauto_node *node, tauto_value **results) {
  decompose_range(b, node, results + SCALE);
  results[LEVELS] = EMIT(b, quantize_linear, node->in[0], results[SCALE], results[ZERO]);
}

const tauto_op tauto_op_dynamic_quantize_linear = {
    .name = "DynamicQuantizeLinear",
    .least_inputs = 1,
    .most_inputs = 1,
    .traits = TAUTO_OP_COMPOSITE | TAUTO_OP_ANY_RANK | TAUTO_OP_SPLITS | TAUTO_OP_KEPT_IN_FILES,
    .dtypes = TAUTO_FLOATS,
    .infer = infer_quantize,
    .reference = tauto_reference_composite,
    .decompose_outputs = decompose_quantize};

static tauto_status infer_range(tauto_symbols *symbols, tauto_node *node) {
  node->out[TAUTO_RANGE_SCALE]->type.rank = 0;
  node->out[TAUTO_RANGE_ZERO]->type = tauto_type_unsized(TAUTO_UINT8, 0);
  return TAUTO_OK;
}

const tauto_op tauto_op_dynamic_range = {.name = "DynamicRange",
                                         .least_inputs = 1,
                                         .most_inputs = 1,
                                         .traits = TAUTO_OP_COMPOSITE | TAUTO_OP_ANY_RANK | TAUTO_OP_SPLITS,
                                         .infer = infer_range,
                                         .reference = tauto_reference_composite,
                                         .decompose_outputs = decompose_range};

/* ---- DynamicFakeQuantize ---- */

/* Any step would do for an input of zeros, but its reciprocal has to be finite. */
static const double narrowest_range = 0x1p-100;

static tauto_status infer_fake_quantize(tauto_symbols *symbols, tauto_node *node) {
  tauto_ints axes = ((const tauto_fake_quantize_attrs *)node->attrs)->axes;
  unsigned mask;
  TAUTO_TRY(tauto_axes_resolve(&axes, node->in[0]->type.rank, &mask));
  return tauto_infer_like_input(symbols, node);
}

/* Halves go away from zero. */
static tauto_value *rounded(tauto_builder *b, tauto_value *x) {
  tauto_value *size = EMIT(b, floor, EMIT_SCALAR(b, add, EMIT(b, abs, x), 0.5));
  return EMIT(b, mul, size, EMIT(b, sign, x));
}

static tauto_value *extreme(tauto_builder *b, const tauto_op *reduction, tauto_value *x, const tauto_ints *axes) {
  return tauto_emit_reduce(b, reduction, x, tauto_const_ints(b, axes->at, (int)axes->count), true);
}

static tauto_value *round_symmetrically(tauto_builder *b, tauto_value *x, const tauto_ints *axes) {
  tauto_value *range = EMIT_SCALAR(b, max, extreme(b, &tauto_op_reduce_max, EMIT(b, abs, x), axes), narrowest_range);
  tauto_value *per_step = EMIT(b, div, tauto_const_like(b, x, INT8_MAX), range);
  tauto_value *level = rounded(b, EMIT(b, mul, x, per_step));
  return EMIT(b, mul, level, EMIT_SCALAR(b, div, range, INT8_MAX));
}

/* The range takes in zero, which is one of the levels. */
static tauto_value *round_asymmetrically(tauto_builder *b, tauto_value *x, const tauto_ints *axes) {
  enum { STEPS = INT8_MAX - INT8_MIN };
  tauto_value *low = EMIT_SCALAR(b, min, extreme(b, &tauto_op_reduce_min, x, axes), 0);
  tauto_value *high = EMIT_SCALAR(b, max, extreme(b, &tauto_op_reduce_max, x, axes), 0);
  tauto_value *range = EMIT_SCALAR(b, max, EMIT(b, sub, high, low), narrowest_range);
  tauto_value *step = EMIT_SCALAR(b, div, range, STEPS);
  tauto_value *zero = EMIT_SCALAR(b, mul, EMIT(b, div, high, range), -STEPS);
  zero = rounded(b, EMIT_SCALAR(b, add, zero, INT8_MAX));
  tauto_value *level = EMIT(b, mul, x, EMIT(b, reciprocal, step));
  level = tauto_emit_clip(b, EMIT(b, add, rounded(b, level), zero), INT8_MIN, INT8_MAX);
  return EMIT(b, mul, EMIT(b, sub, level, zero), step);
}

static tauto_value *decompose_fake_quantize(tauto_builder *b, const tauto_node *node) {
  const tauto_fake_quantize_attrs *attrs = node->attrs;
  return (attrs->asymmetric ? round_asymmetrically : round_symmetrically)(b, node->in[0], &attrs->axes);
}

const tauto_op tauto_op_dynamic_fake_quantize = {
    .name = "DynamicFakeQuantize",
    .least_inputs = 1,
    .most_inputs = 1,
    .traits = TAUTO_OP_COMPOSITE,
    .numerics = TAUTO_NUMERIC_DISCRETE,
    .dtypes = TAUTO_FLOATS,
    TAUTO_ATTRS(tauto_fake_quantize_attrs, TAUTO_INTS(tauto_fake_quantize_attrs, axes),
                TAUTO_INT(tauto_fake_quantize_attrs, asymmetric, 0)),
    .infer = infer_fake_quantize,
    .reference = tauto_reference_composite,
    .decompose = decompose_fake_quantize};
