/* The numbers are those of LiteRT's tools/versioning/op_version.cc. */
#include "formats/tflite/write/core/versions.h"

#include "formats/tflite/write/core/written.h"

static int for_type(const lite_builtin *op, tauto_dtype dtype) {
  switch (dtype) {
    case TAUTO_INT8: return op->int8;
    case TAUTO_INT16: return op->int16;
    case TAUTO_INT32: return op->int32;
    case TAUTO_INT64: return op->int64;
    case TAUTO_UINT32: return op->uint32;
    case TAUTO_BOOL: return op->boolean;
    default: return 1;
  }
}

static int for_cast_of(tauto_dtype dtype) {
  switch (dtype) {
    case TAUTO_UINT32: return 2;
    case TAUTO_INT8: return 3;
    case TAUTO_UINT16: return 4;
    case TAUTO_FLOAT16:
    case TAUTO_FLOAT64: return 5;
    case TAUTO_BFLOAT16: return 7;
    default: return 1;
  }
}

static bool has_scale_per_channel(const lite_scale *scale) { return scale && scale->count > 1; }

static int for_layer(const tauto_node *node) {
  const lite_written *w = tauto_lite_attrs(node);
  switch (w->code) {
    case LITE_OP_CONV_2D: return tauto_dim_differs(node->in[0]->type.dims[3], node->in[1]->type.dims[3]) ? 6 : 1;
    case LITE_OP_DEPTHWISE_CONV_2D:
      return w->options[LITE_DEPTHWISE_DILATION_H] * w->options[LITE_DEPTHWISE_DILATION_W] > 1 ? 2 : 1;
    case LITE_OP_FULLY_CONNECTED: return w->options[LITE_FULLY_CONNECTED_KEEP_NUM_DIMS] != 0 ? 5 : 1;
    case LITE_OP_TRANSPOSE_CONV:
      return w->options[LITE_TRANSPOSE_CONV_ACTIVATION] != 0 ? 4 : node->in_count > 3 ? 3 : 1;
    default: return 1;
  }
}

static int for_features(const tauto_node *node) {
  const lite_written *w = tauto_lite_attrs(node);
  const tauto_type *x = &node->in[0]->type, *y = &node->out[0]->type;
  switch (w->code) {
    case LITE_OP_BROADCAST_TO: return 2; /* The first version was withdrawn. */
    case LITE_OP_CAST: return (int)tauto_max(for_cast_of(x->dtype), for_cast_of(y->dtype));
    case LITE_OP_DEQUANTIZE: return has_scale_per_channel(w->in[0]) ? 5 : x->dtype == TAUTO_FLOAT16 ? 3 : 1;
    case LITE_OP_MUL: return w->out && w->in[0]->scales[0] * w->in[1]->scales[0] >= w->out->scales[0] ? 3 : 1;
    case LITE_OP_QUANTIZE: return y->dtype == TAUTO_INT16 ? 2 : 1;
    case LITE_OP_RESIZE_BILINEAR: return w->options[LITE_RESIZE_BILINEAR_HALF_PIXEL_CENTERS] != 0 ? 3 : 1;
    case LITE_OP_RESIZE_NEAREST_NEIGHBOR:
      return w->options[LITE_RESIZE_NEAREST_ALIGN_CORNERS] + w->options[LITE_RESIZE_NEAREST_HALF_PIXEL_CENTERS] > 0 ? 3
                                                                                                                    : 1;
    case LITE_OP_TRANSPOSE: return x->rank > 5 ? 6 : 1;
    default: return for_layer(node);
  }
}

int tauto_lite_version_of(const tauto_node *node) {
  const lite_builtin *op = tauto_lite_builtin((int)tauto_lite_attrs(node)->code);
  int64_t version = tauto_max(for_type(op, node->in[op->typed_input]->type.dtype), for_features(node));
  bool is_plain_map =
      node->in_count == 2 && !op->int32_inputs && tauto_type_same_shape(&node->in[0]->type, &node->in[1]->type);
  return (int)(node->out[0]->type.rank > 4 && !is_plain_map ? tauto_max(version, op->five_axes) : version);
}
