/* FakeQuantize, in the steps of TensorFlow's kernels, whose rounding decides a tie. */
#include <math.h>

#include "ops/catalog/quantized.h"
#include "ops/core/composite.h"
#include "ops/ops.h"

enum { LEAST = 1, MOST };

static const tauto_fake_quantize_range_attrs *attrs_of(const tauto_node *node) { return node->attrs; }

static tauto_status infer(tauto_symbols *symbols, tauto_node *node) {
  TAUTO_VALID(attrs_of(node)->bits >= 2 && attrs_of(node)->bits <= 16, "num_bits is out of range");
  return tauto_infer_broadcast(symbols, node);
}

/* The levels run from `first` to `last`. The range is nudged so that zero is one of them. */
typedef struct {
  double first, last;
  tauto_value *span, *step, *zero, *low, *high;
} grid;

static grid grid_of(tauto_builder *b, const tauto_node *node) {
  grid g = {.first = attrs_of(node)->narrow != 0, .last = (1 << attrs_of(node)->bits) - 1};
  g.span = EMIT(b, sub, node->in[MOST], node->in[LEAST]);
  g.step = EMIT_SCALAR(b, div, g.span, g.last - g.first);
  g.zero = tauto_emit_subtract_from(b, g.first, EMIT(b, div, node->in[LEAST], g.step));
  g.zero = tauto_emit_round_half_up(b, tauto_emit_clip(b, g.zero, g.first, g.last));
  g.low = EMIT(b, mul, tauto_emit_subtract_from(b, g.first, g.zero), g.step);
  g.high = EMIT(b, mul, tauto_emit_subtract_from(b, g.last, g.zero), g.step);
  return g;
}

/* The whole steps from zero to each element. */
static tauto_value *steps_of(tauto_builder *b, const tauto_node *node, const grid *g) {
  tauto_value *x = node->in[0], *level = EMIT(b, sub, EMIT(b, max, EMIT(b, min, x, g->high), g->low), g->low);
  level = attrs_of(node)->divides
              ? EMIT(b, div, level, g->step)
              : EMIT(b, mul, level, EMIT(b, div, tauto_const_like(b, x, g->last - g->first), g->span));
  level = EMIT(b, sub, level, EMIT_SCALAR(b, sub, g->zero, g->first));
  return EMIT(b, floor, EMIT_SCALAR(b, add, level, 0.5));
}

static tauto_value *decompose(tauto_builder *b, const tauto_node *node) {
  grid g = grid_of(b, node);
  tauto_value *y = EMIT(b, mul, steps_of(b, node, &g), g.step);
  double known;
  if (!y || (tauto_scalar_of(node->in[MOST], &known) && known != 0)) return y;
  tauto_value *unset =
      EMIT(b, and, EMIT_SCALAR(b, equal, node->in[LEAST], 0), EMIT_SCALAR(b, equal, node->in[MOST], 0));
  return tauto_emit_where_else(b, EMIT(b, not, unset), y, 0);
}

const tauto_op tauto_op_fake_quantize = {
    .name = "FakeQuantize",
    .least_inputs = 3,
    .most_inputs = 3,
    .traits = TAUTO_OP_COMPOSITE | TAUTO_OP_KEPT_IN_FILES,
    .numerics = TAUTO_NUMERIC_DISCRETE,
    .dtypes = TAUTO_FLOATS,
    .operands = TAUTO_ALL_INPUTS,
    TAUTO_ATTRS(tauto_fake_quantize_range_attrs, TAUTO_INT(tauto_fake_quantize_range_attrs, bits, 8),
                TAUTO_INT(tauto_fake_quantize_range_attrs, narrow, 0),
                TAUTO_INT(tauto_fake_quantize_range_attrs, divides, 0)),
    .infer = infer,
    .reference = tauto_reference_composite,
    .decompose = decompose};

/* ---- The same as a pair ---- */

static bool has_usable_range(const tauto_node *node) {
  const tauto_tensor *least = node->in[LEAST]->constant, *most = node->in[MOST]->constant;
  if (!least || !most || least->dtype != TAUTO_FLOAT32 || least->rank > 1 || !tauto_tensor_same_shape(least, most) ||
      !tauto_keeps_shape(node))
    return false;
  for (int64_t i = 0; i < least->count; i++) {
    double span = tauto_get_real(most, i) - tauto_get_real(least, i);
    if (!(span > 0x1p-100 && span < 0x1p100)) return false;
  }
  return least->count > 0;
}

/* Runtimes have their kernels for unsigned data and signed weights. */
tauto_value *tauto_emit_quantize_pair(tauto_builder *b, const tauto_node *node) {
  if (!has_usable_range(node)) return NULL;
  tauto_value *x = node->in[0];
  grid g = grid_of(b, node);
  bool is_weight = x->constant || x->from_constants;
  bool wide = attrs_of(node)->bits > 8, is_signed = is_weight || attrs_of(node)->narrow;
  tauto_dtype dtype = is_signed ? (wide ? TAUTO_INT16 : TAUTO_INT8) : (wide ? TAUTO_UINT16 : TAUTO_UINT8);
  tauto_value *origin = is_signed ? EMIT_SCALAR(b, sub, g.zero, (g.last + 1) / 2) : g.zero;
  tauto_value *scale = g.step, *zero = tauto_emit_cast(b, origin, dtype), *levels;
  bool single = node->in[LEAST]->constant->count == 1;
  if (single) scale = tauto_emit_scalar(b, scale), zero = tauto_emit_scalar(b, zero);
  tauto_axis_attrs axis = {.axis = single ? 1 : x->type.rank - 1};
  if (is_weight) {
    levels = tauto_emit_cast(b, EMIT(b, add, steps_of(b, node, &g), origin), dtype);
  } else {
    if (g.last - g.first < ldexp(1, tauto_dtype_bits(dtype)) - 1) x = EMIT(b, max, EMIT(b, min, x, g.high), g.low);
    levels = EMIT_ATTRS(b, quantize_linear, &axis, x, scale, zero);
  }
  return EMIT_ATTRS(b, dequantize_linear, &axis, levels, scale, zero);
}
