/* How one ONNX operator is read. Each file of this folder reads a family of them, and ends with its rows. An operator
 * without a row is read as the graph's own of that name, if ops/opsets.c lists one. */
#pragma once

#include "formats/onnx/core/attributes.h"
#include "ops/catalog/networks.h"
#include "ops/emit/emit.h"

/* Builds a node with its builder. Returns the first output, and puts any others into `out`. The required inputs are
 * there, and all have types that tauto computes with. */
typedef tauto_value *tauto_onnx_reader(tauto_onnx_node *node);

/* The most inputs of an operator that takes any number: of which none may be omitted, or of which some may. */
enum { TAUTO_ONNX_VARIADIC = INT32_MAX, TAUTO_ONNX_ANY_OPTIONAL = INT32_MAX - 1 };

/* Sets of element types for `copied_dtypes`. */
enum {
  TAUTO_ONNX_FLOAT32 = TAUTO_DTYPE_BIT(TAUTO_FLOAT32),
  TAUTO_ONNX_NARROW_FLOATS = TAUTO_ONNX_FLOAT32 | TAUTO_DTYPE_BIT(TAUTO_FLOAT16),
  TAUTO_ONNX_FLOATS_AND_INDICES = TAUTO_ONNX_NARROW_FLOATS | TAUTO_DTYPE_BIT(TAUTO_FLOAT64) |
                                  TAUTO_DTYPE_BIT(TAUTO_INT32) | TAUTO_DTYPE_BIT(TAUTO_INT64),
  TAUTO_ONNX_NO_SHORTS = INT32_MAX & ~(TAUTO_DTYPE_BIT(TAUTO_INT16) | TAUTO_DTYPE_BIT(TAUTO_UINT16))
};

/* One row of a family. */
typedef struct tauto_onnx_operator {
  const char *name;
  tauto_onnx_reader *read;
  struct {
    int least, most;
  } inputs;
  const tauto_op *op; /* This is the graph's operator that it becomes, or whose attributes it has. It may be NULL. */
  int since;          /* It came with this opset. With 0 it came with its `op` of the same name, or with the first. */
  int until;          /* This opset withdrew it, unless that is 0. */
  /* Unless this is 0, a written file copies the node in place of its decomposition: at the source's opset and, if that
   * is this one or later, at all later ones. */
  int copied_since;
  /* ONNX Runtime runs such a copy only for these types of the first input. With 0 it runs all but bfloat16. */
  unsigned copied_dtypes;
  bool unpacks; /* Its constant inputs may be of types that are narrower than a byte. */
} tauto_onnx_operator;

/* Each family ends in a row without a name. */
extern const tauto_onnx_operator tauto_onnx_attention_operators[], tauto_onnx_constant_operators[],
    tauto_onnx_control_flow_operators[], tauto_onnx_convolution_operators[], tauto_onnx_elementwise_operators[],
    tauto_onnx_image_operators[], tauto_onnx_indexing_operators[], tauto_onnx_loss_operators[],
    tauto_onnx_matrix_operators[], tauto_onnx_normalization_operators[], tauto_onnx_optional_operators[],
    tauto_onnx_pooling_operators[], tauto_onnx_quantization_operators[], tauto_onnx_random_operators[],
    tauto_onnx_recurrent_operators[], tauto_onnx_reduction_operators[], tauto_onnx_resize_operators[],
    tauto_onnx_signal_operators[], tauto_onnx_softmax_operators[];

/* These are ONNX Runtime's own, in the folder microsoft. The name of a row begins with its domain and a dot. */
extern const tauto_onnx_operator tauto_onnx_microsoft_activation_operators[], tauto_onnx_microsoft_adopted_operators[],
    tauto_onnx_microsoft_attention_operators[], tauto_onnx_microsoft_block_operators[],
    tauto_onnx_microsoft_dynamic_operators[], tauto_onnx_microsoft_group_query_operators[],
    tauto_onnx_microsoft_normalization_operators[], tauto_onnx_microsoft_nchwc_operators[],
    tauto_onnx_microsoft_product_operators[], tauto_onnx_microsoft_quantized_operators[];

/* These are the classical models of ai.onnx.ml, in the folder ml. Their rows are named in the same way. */
extern const tauto_onnx_operator tauto_onnx_ml_feature_operators[], tauto_onnx_ml_linear_operators[],
    tauto_onnx_ml_tree_operators[];

/* Reads a GridSample with the modes that it had at first, and a Trilu. */
tauto_onnx_reader tauto_onnx_read_old_grid_sample, tauto_onnx_read_trilu;
/* These read QuantizeLinear and DequantizeLinear. */
tauto_onnx_reader tauto_onnx_read_quantize, tauto_onnx_read_dequantize;
/* Gives the float32 numbers of levels that are quantised in blocks along an axis. `zero` may be NULL. It and the levels
 * may be constants of integers that are narrower than a byte. */
tauto_value *tauto_onnx_dequantize_blocks(tauto_onnx_node *node, tauto_value *x, tauto_value *scale, tauto_value *zero,
                                          int64_t axis, int64_t block);

/* An operand of an integer product. Its zero point may be NULL. */
typedef struct tauto_onnx_levels {
  tauto_value *levels, *scale, *zero;
} tauto_onnx_levels;
/* Gives the exact product of two matrices of levels times both scales, in the type of the first scale. */
tauto_value *tauto_onnx_scaled_product(tauto_builder *b, tauto_onnx_levels left, tauto_onnx_levels right);
/* Reads the attributes of `node->op`, which is an RNN, a GRU or an LSTM. */
tauto_recurrent_attrs tauto_onnx_recurrent_attrs(tauto_onnx_node *node);
/* Reads a Conv that may add a fourth input and then apply an activation. */
tauto_onnx_reader tauto_onnx_read_fused_conv;
/* One over the root of the mean square along the axes, in float32. The axes stay, with size one. */
tauto_value *tauto_onnx_inverse_rms(tauto_builder *b, tauto_value *x, tauto_value *axes, double epsilon);
/* Reads a node as `node->op`, with the same inputs and attributes. */
tauto_onnx_reader tauto_onnx_read_plain;
/* Brings a node of opset 6 to the rules of all later ones, ahead of its reader. */
void tauto_onnx_upgrade_opset6(tauto_onnx_node *node);
