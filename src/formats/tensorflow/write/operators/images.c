/* Writes a Resize as one of TensorFlow's, where that samples the same pixels. The variant is the method. */
#include "formats/tensorflow/write/operators/tables.h"
#include "formats/tf_ops/write/resize.h"
#include "passes/lower/decompose/resize_tables.h"

static tauto_value *write_resize(const tf_lowering *l) {
  tauto_tf_resize resize;
  if (((const tauto_resize_attrs *)l->node->attrs)->mode != l->op->variant ||
      !tauto_tf_resize_of(l->b, l->node, &resize))
    return NULL;
  if (l->op->variant != TAUTO_NEAREST) resize.result.dtype = TAUTO_FLOAT32;
  tauto_value *y = tauto_tf_add(l->b, l->op, &resize.result,
                                TAUTO_TF_ATTRS(TF_BOOL_ATTR("align_corners", resize.mode == TAUTO_ALIGN_CORNERS),
                                               TF_BOOL_ATTR("half_pixel_centers", resize.mode == TAUTO_HALF_PIXEL)),
                                VALUE_LIST(resize.images, resize.size));
  const tauto_type *type = &l->node->out[0]->type;
  return tauto_emit_cast(l->b, type->rank < 4 ? tauto_emit_squeeze(l->b, y, 1) : y, type->dtype);
}

/* The general form finds its coordinates in float64, which TFLite's converter does not take. */
static tauto_value *write_repeats(const tf_lowering *l) { return tauto_emit_resize_by_repeats(l->b, l->node); }

enum { IN_FLOAT32 = TF_REALS & ~TF_TYPE(FLOAT64), PICKED = TF_NUMBERS & ~TF_TYPE(UINT32) & ~TF_TYPE(UINT64) };

#define RESIZE(its_name, method, types)                                                                             \
  {                                                                                                                 \
    .name = (its_name), .computes = &tauto_op_resize, .variant = (method), .dtypes = (types), .input_types = {"T"}, \
    .int32_inputs = TAUTO_IN(1), .outputs = {"resized_images"}, .write = write_resize                               \
  }

const tf_op_writer tauto_tf_image_writers[] = {
    RESIZE("ResizeBicubic", TAUTO_CUBIC, IN_FLOAT32),
    RESIZE("ResizeBilinear", TAUTO_LINEAR, IN_FLOAT32),
    RESIZE("ResizeNearestNeighbor", TAUTO_NEAREST, PICKED),
    {.name = "GatherV2", .computes = &tauto_op_resize, .write = write_repeats},
    {0},
};
