/* What the writers of quantised nodes share. A node of floats passes through these functions unchanged. */
#pragma once

#include "formats/tflite/write/operators/operator.h"

/* Says whether the node computes on levels. */
static inline bool tauto_lite_is_on_levels(const tauto_node *node) { return node->op->traits & TAUTO_OP_QUANTIZED; }
/* Says whether a kernel takes such a node's element types and, for a product, its weights. */
bool tauto_lite_takes_levels(const tauto_node *node);
/* Gives the written node that computes `y` the quantisation of the lowered one, whose first operand it has at
 * `position`, and any second one behind that. It returns the clamped result. */
tauto_value *tauto_lite_with_levels(const lite_lowering *l, tauto_value *y, int position);
/* Does the same for a layer. Its weights are the second input, with their channels along `axis`, and its bias is the
 * last. */
tauto_value *tauto_lite_layer_with_levels(const lite_lowering *l, tauto_value *y, int position, int axis);
/* Gives the bias of a convolution or a quantised dense layer, which is zeros if it has none. */
tauto_value *tauto_lite_bias_of(const lite_lowering *l, tauto_value *channels);
/* Builds the clamp of levels `y` to those ends, if they lie within its type. */
tauto_value *tauto_lite_clamped(tauto_builder *b, tauto_value *y, const tauto_quantized_attrs *attrs);
