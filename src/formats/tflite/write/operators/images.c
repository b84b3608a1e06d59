/* Writes a Resize as one of TFLite's, where that samples the same pixels. */
#include "formats/tf_ops/write/resize.h"
#include "formats/tflite/write/operators/levels.h"
#include "formats/tflite/write/operators/tables.h"
#include "passes/lower/decompose/resize_tables.h"

static tauto_value *write_resize(const lite_lowering *l) {
  bool picks = l->op->code == LITE_OP_RESIZE_NEAREST_NEIGHBOR;
  tauto_tf_resize resize;
  if (((const tauto_resize_attrs *)l->node->attrs)->mode != (picks ? TAUTO_NEAREST : TAUTO_LINEAR) ||
      !tauto_tf_resize_of(l->b, l->node, &resize))
    return NULL;
  double options[LITE_MOST_OPTIONS] = {0};
  options[picks ? LITE_RESIZE_NEAREST_ALIGN_CORNERS : LITE_RESIZE_BILINEAR_ALIGN_CORNERS] =
      resize.mode == TAUTO_ALIGN_CORNERS;
  options[picks ? LITE_RESIZE_NEAREST_HALF_PIXEL_CENTERS : LITE_RESIZE_BILINEAR_HALF_PIXEL_CENTERS] =
      resize.mode == TAUTO_HALF_PIXEL;
  tauto_value *y = tauto_lite_with_levels(
      l, tauto_lite_add(l->b, l->op->code, &resize.result, options, VALUE_LIST(resize.images, resize.size)), 0);
  return l->type->rank < 4 ? tauto_emit_squeeze(l->b, y, 1) : y;
}

static tauto_value *write_by_tables(const lite_lowering *l) {
  bool picks = ((const tauto_resize_attrs *)l->node->attrs)->mode == TAUTO_NEAREST;
  return picks || tauto_is_float(l->in[0]) ? tauto_emit_resize_by_tables(l->b, l->node) : NULL;
}

const lite_op_writer tauto_lite_image_writers[] = {
    LITE_ROW(quantized_resize, RESIZE_BILINEAR, write_resize),
    LITE_ROW(resize, RESIZE_BILINEAR, write_resize),
    LITE_ROW(resize, RESIZE_NEAREST_NEIGHBOR, write_resize),
    LITE_REWRITE(resize, write_by_tables),
    {0},
};
