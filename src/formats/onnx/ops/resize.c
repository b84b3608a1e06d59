/* Resize and Upsample. */
#include <math.h>

#include "formats/onnx/ops/operator.h"

/* The scales that go one way, with 1 for the others. `bound` is Max or Min. */
static tauto_value *one_way_scales(tauto_builder *b, tauto_value *scales, const tauto_op *bound) {
  if (!scales->constant) return tauto_emit_with_scalar(b, bound, scales, 1);
  tauto_value *kept = tauto_const_new(b, TAUTO_FLOAT32, 1, &scales->constant->count);
  for (int64_t i = 0; kept && i < kept->constant->count; i++)
    tauto_set_real(kept->constant, i,
                   tauto_apply_real(bound, (double[]){tauto_get_real(scales->constant, i), 1}, NULL));
  return kept;
}

/* Integers are interpolated as floats that hold them, and then rounded to the nearest even number in their range. */
static tauto_value *emit_resize(tauto_builder *b, const tauto_resize_attrs *attrs, tauto_value **in, int count) {
  enum { WIDEST_IN_FLOAT32 = 16 };
  tauto_dtype dtype = in[0]->type.dtype;
  if (attrs->mode == TAUTO_NEAREST || !tauto_dtype_in(dtype, TAUTO_INTEGERS))
    return tauto_emit_list(b, &tauto_op_resize, attrs, in, count);
  int bits = tauto_dtype_bits(dtype), digits = bits - tauto_dtype_in(dtype, TAUTO_SIGNED);
  in[0] = tauto_emit_cast(b, in[0], bits > WIDEST_IN_FLOAT32 ? TAUTO_FLOAT64 : TAUTO_FLOAT32);
  tauto_value *y = EMIT(b, round, tauto_emit_list(b, &tauto_op_resize, attrs, in, count));
  if (y && (attrs->mode == TAUTO_CUBIC || attrs->coordinate_transformation_mode == TAUTO_CROP_AND_RESIZE)) {
    double above = ldexp(1, digits);
    tauto_value *lowest = tauto_const_like(b, y, digits < bits ? -above : 0);
    y = EMIT(b, clip, y, lowest, tauto_const_like(b, y, floor(nextafter(above, 0))));
  }
  return tauto_emit_cast(b, y, dtype);
}

/* The standard left the coordinates and the rounding open; these are ONNX Runtime's. */
static tauto_value *old_resize(tauto_onnx_node *node, tauto_value *scales, unsigned directions) {
  tauto_builder *b = node->builder;
  tauto_value *x = node->in[0];
  tauto_resize_attrs attrs = {.coordinate_transformation_mode = TAUTO_ASYMMETRIC};
  tauto_attrs_set_defaults(node->op, &attrs);
  attrs.mode = tauto_onnx_word(node, "mode", (const char *const[]){"nearest", "linear", NULL});
  if (attrs.mode == TAUTO_LINEAR) return emit_resize(b, &attrs, (tauto_value *[]){x, NULL, scales}, 3);
  if (directions == (TAUTO_MAY_GROW | TAUTO_MAY_SHRINK)) {
    attrs.nearest_mode = TAUTO_ROUND_CEIL;
    x = EMIT_ATTRS(b, resize, &attrs, x, NULL, one_way_scales(b, scales, &tauto_op_min));
    scales = one_way_scales(b, scales, &tauto_op_max);
  }
  attrs.nearest_mode = directions == TAUTO_MAY_SHRINK ? TAUTO_ROUND_CEIL : TAUTO_ROUND_FLOOR;
  return EMIT_ATTRS(b, resize, &attrs, x, NULL, scales);
}

static tauto_value *read_upsample(tauto_onnx_node *node) {
  const onnx_attribute *listed = node->in[1] ? NULL : tauto_onnx_take(node, "scales", ONNX_FLOATS);
  tauto_value *scales = node->in[1];
  if (listed) scales = tauto_const_new(node->builder, TAUTO_FLOAT32, 1, &(int64_t){(int64_t)listed->n_floats});
  for (size_t i = 0; listed && scales && i < listed->n_floats; i++)
    tauto_set_real(scales->constant, (int64_t)i, listed->floats[i]);
  if (scales && scales->constant && tauto_scales_directions(scales) & TAUTO_MAY_SHRINK)
    TAUTO_ONNX_INVALID(node, "a scale is below 1");
  /* No scale may be below 1. A writer of Upsample must be able to tell so. */
  if (scales && !node->stopped && tauto_scales_directions(scales) & TAUTO_MAY_SHRINK)
    scales = one_way_scales(node->builder, scales, &tauto_op_max);
  return old_resize(node, scales, TAUTO_MAY_GROW);
}

static tauto_value *read_resize(tauto_onnx_node *node) {
  if (node->opset >= TAUTO_OPSET_RESIZE_MODES) {
    tauto_resize_attrs attrs = {0};
    tauto_onnx_attrs(node, &attrs);
    tauto_onnx_read_old_attrs(node);
    return emit_resize(node->builder, &attrs, node->in, node->in_count);
  }
  if (node->in_count == 2 && node->in[1]) return old_resize(node, node->in[1], tauto_scales_directions(node->in[1]));
  TAUTO_ONNX_INVALID(node, "Resize needs two inputs in opset %d", node->opset);
  return NULL;
}

const tauto_onnx_operator tauto_onnx_resize_operators[] = {
    {.name = "Resize", .read = read_resize, .inputs = {1, 4}, .op = &tauto_op_resize, .since = TAUTO_OPSET_RESIZE},
    {.name = "Upsample", .read = read_upsample, .inputs = {1, 2}, .op = &tauto_op_resize, .until = TAUTO_OPSET_RESIZE},
    {0},
};
