/* A float node between DequantizeLinear and QuantizeLinear becomes its quantised twin. */
#include <math.h>

#include "passes/quantized/rules.h"

/* The float node before a quantiser, with the attributes that its twin starts from. */
typedef struct {
  const tauto_node *node;
  tauto_value *x;
  tauto_quantized_attrs attrs;
} sandwich;

static bool find_sandwich(tauto_rewrite *rewrite, const tauto_node *quantizer, sandwich *s) {
  const tauto_value *y = tauto_quantized_source(rewrite, quantizer, &s->attrs);
  tauto_levels x;
  if (!y || y->producer->out_count != 1 || !y->producer->in_count || !y->producer->in[0] ||
      !tauto_levels_behind(y->producer->in[0], &x) || x.value->type.rank < 0)
    return false;
  s->node = y->producer;
  s->x = x.value;
  s->attrs.x = x.grid;
  tauto_builder_name_as(&rewrite->builder, s->node);
  return true;
}

static tauto_value *emit_twin(tauto_rewrite *rewrite, const tauto_op *twin, const sandwich *s) {
  tauto_value *in[] = {s->x, tauto_node_input(s->node, 1), tauto_node_input(s->node, 2), tauto_node_input(s->node, 3)};
  return tauto_if_accepted(rewrite, tauto_emit_list(&rewrite->builder, twin, &s->attrs, in, s->node->in_count));
}

/* For a twin whose result can have only one grid, from which a Rescale leads on. */
static tauto_value *emit_on_grid(tauto_rewrite *rewrite, const tauto_op *twin, sandwich s, tauto_quantization grid) {
  tauto_quantized_attrs onward = tauto_quantized_attrs_for((tauto_dtype)s.attrs.to, s.attrs.y);
  onward.x = s.attrs.y = grid;
  onward.low = s.attrs.low;
  onward.high = s.attrs.high;
  onward.rescale = s.attrs.rescale;
  s.attrs.to = s.x->type.dtype;
  s.attrs.low = tauto_lowest_level(s.x->type.dtype);
  s.attrs.high = tauto_highest_level(s.x->type.dtype);
  tauto_value *y = emit_twin(rewrite, twin, &s);
  if (!y || (tauto_same_grid(grid, onward.y) && onward.to == s.attrs.to && onward.low == s.attrs.low &&
             onward.high == s.attrs.high))
    return y;
  return tauto_if_accepted(rewrite, EMIT_ATTRS(&rewrite->builder, rescale, &onward, y));
}

/* ---- Two operands ---- */

static const tauto_op *binary_twin(const tauto_op *op, bool for_tflite) {
  if (op == &tauto_op_add) return &tauto_op_quantized_add;
  if (op == &tauto_op_sub) return &tauto_op_quantized_sub;
  if (op == &tauto_op_mul) return &tauto_op_quantized_mul;
  if (!for_tflite) return NULL;
  return op == &tauto_op_div ? &tauto_op_quantized_div : op == &tauto_op_prelu ? &tauto_op_quantized_prelu : NULL;
}

/* Under ONNX's rule the zero points of a sum cancel in float32, which would show if one step of an operand were many of
 * the result's. That of the result is added before the rounding, so an odd one would send the ties that short factors
 * make the other way. */
static bool adds_faithfully(const tauto_quantized_attrs *attrs) {
  const double most_steps = 64, short_grid = 64;
  double a = attrs->x.scale / attrs->y.scale, b = attrs->other.scale / attrs->y.scale;
  bool makes_ties = fmod(a * short_grid, 1) + fmod(b * short_grid, 1) == 0 && fmod(a, 1) + fmod(b, 1) != 0;
  return attrs->rescale != TAUTO_RESCALE_FLOAT32 || (fmax(a, b) <= most_steps && !(makes_ties && attrs->y.zero % 2));
}

static tauto_value *combine_levels(tauto_rewrite *rewrite, const tauto_node *node) {
  sandwich s;
  tauto_levels other;
  const tauto_op *twin =
      find_sandwich(rewrite, node, &s) ? binary_twin(s.node->op, tauto_follows_tflite(rewrite)) : NULL;
  if (!twin || !tauto_levels_behind(s.node->in[1], &other)) return NULL;
  s.attrs.other = other.grid;
  if (twin != &tauto_op_quantized_mul && !adds_faithfully(&s.attrs)) return NULL;
  return tauto_if_accepted(rewrite, tauto_emit_list(&rewrite->builder, twin, &s.attrs, VALUE_LIST(s.x, other.value)));
}

/* ---- Averages ---- */

static tauto_value *reduce_levels(tauto_rewrite *rewrite, const tauto_node *node) {
  sandwich s;
  unsigned mask;
  if (!find_sandwich(rewrite, node, &s)) return NULL;
  bool averages = s.node->op == &tauto_op_reduce_mean;
  if ((!averages && s.node->op != &tauto_op_reduce_sum) || !tauto_reduced_axes(s.node, &mask)) return NULL;
  s.attrs.reduce = *(const tauto_reduce_attrs *)s.node->attrs;
  return emit_twin(rewrite, averages ? &tauto_op_quantized_mean : &tauto_op_quantized_sum, &s);
}

static tauto_value *pool_levels(tauto_rewrite *rewrite, const tauto_node *node) {
  sandwich s;
  if (!find_sandwich(rewrite, node, &s) || s.node->op != &tauto_op_average_pool) return NULL;
  tauto_window *window = &s.attrs.window;
  *window = *(const tauto_window *)s.node->attrs;
  if (!tauto_follows_tflite(rewrite)) return emit_twin(rewrite, &tauto_op_quantized_average_pool, &s);
  bool padded = window->rule != TAUTO_PAD_EXPLICIT;
  for (int axis = 0; axis < window->rank; axis++) padded |= window->begin[axis] || window->end[axis];
  if ((padded && window->count_padding) || tauto_product(window->dilation, window->rank) != 1) return NULL;
  window->count_padding = false;
  return emit_on_grid(rewrite, &tauto_op_quantized_average_pool, s, s.attrs.x);
}

/* TFLite takes the ratio of the sizes for the scale. */
static bool is_bilinear(tauto_symbols *symbols, const tauto_node *node) {
  const tauto_resize_attrs *attrs = node->attrs;
  const tauto_type *x = &node->in[0]->type, *y = &node->out[0]->type;
  int mode = attrs->coordinate_transformation_mode, resized = 0;
  double scales[TAUTO_MAX_RANK];
  if (attrs->mode != TAUTO_LINEAR || attrs->antialias || attrs->keep_aspect_ratio_policy != TAUTO_STRETCH ||
      (mode != TAUTO_HALF_PIXEL && mode != TAUTO_ASYMMETRIC && mode != TAUTO_ALIGN_CORNERS) ||
      !tauto_resize_scales(symbols, node, scales))
    return false;
  for (int axis = 0; axis < x->rank; axis++) {
    if (scales[axis] == 0 && !tauto_resize_input(node, TAUTO_RESIZE_SIZES)) return false;
    resized += !tauto_dim_equal(x->dims[axis], y->dims[axis]);
  }
  return resized <= 2;
}

static bool is_linear_in_two_axes(tauto_symbols *symbols, const tauto_node *node) {
  const tauto_resize_attrs *attrs = node->attrs;
  double scales[TAUTO_MAX_RANK];
  if (attrs->mode != TAUTO_LINEAR || attrs->antialias ||
      attrs->coordinate_transformation_mode == TAUTO_CROP_AND_RESIZE || !tauto_resize_scales(symbols, node, scales))
    return false;
  int resized = 0;
  for (int axis = 0; axis < node->in[0]->type.rank; axis++) resized += scales[axis] != 1;
  return resized <= 2;
}

static tauto_value *resize_levels(tauto_rewrite *rewrite, const tauto_node *node) {
  sandwich s;
  if (!find_sandwich(rewrite, node, &s) || s.node->op != &tauto_op_resize) return NULL;
  tauto_symbols *symbols = rewrite->builder.graph->symbols;
  s.attrs.resize = *(const tauto_resize_attrs *)s.node->attrs;
  if (tauto_follows_tflite(rewrite))
    return is_bilinear(symbols, s.node) ? emit_on_grid(rewrite, &tauto_op_quantized_resize, s, s.attrs.x) : NULL;
  return is_linear_in_two_axes(symbols, s.node) ? emit_twin(rewrite, &tauto_op_quantized_resize, &s) : NULL;
}

/* Only TFLite has these in fixed point. */
static tauto_value *normalize_levels(tauto_rewrite *rewrite, const tauto_node *node) {
  sandwich s;
  if (!tauto_follows_tflite(rewrite) || !find_sandwich(rewrite, node, &s) ||
      (s.node->op != &tauto_op_softmax && s.node->op != &tauto_op_log_softmax) ||
      tauto_axis_of(((const tauto_axis_attrs *)s.node->attrs)->axis, s.x->type.rank) != s.x->type.rank - 1)
    return NULL;
  tauto_dtype dtype = s.x->type.dtype;
  return s.node->op == &tauto_op_softmax
             ? emit_on_grid(rewrite, &tauto_op_quantized_softmax, s, tauto_softmax_quantization(dtype, dtype))
             : emit_on_grid(rewrite, &tauto_op_quantized_log_softmax, s, tauto_log_softmax_quantization(dtype));
}

const tauto_rule tauto_level_arithmetic_rules[] = {
    {.name = "combine-levels", .root = &tauto_op_quantize_linear, .exact = true, .apply = combine_levels},
    {.name = "reduce-levels", .root = &tauto_op_quantize_linear, .exact = true, .apply = reduce_levels},
    {.name = "pool-levels", .root = &tauto_op_quantize_linear, .exact = true, .apply = pool_levels},
    {.name = "resize-levels", .root = &tauto_op_quantize_linear, .exact = true, .apply = resize_levels},
    {.name = "normalize-levels", .root = &tauto_op_quantize_linear, .exact = true, .apply = normalize_levels},
    {0}};
