/* Constants that have one number for each output channel of a product, or one for all. */
#pragma once

#include "passes/quantized/pairs.h"

/* Where the result of a product, quantised or not, has its channels. */
int tauto_product_axis(const tauto_node *product);
/* How many channels that has, or 0 if the number is not fixed. */
int64_t tauto_product_channels(const tauto_node *product);

/* Whether `value` is such a constant as it broadcasts against the product's result, or a DequantizeLinear of one. */
bool tauto_runs_along_channels(const tauto_value *value, const tauto_node *product);
/* The number that it, or a list such as a bias, has for one channel. A DequantizeLinear does not round it. */
double tauto_number_for_channel(const tauto_value *value, int64_t channel);
/* The scale of one channel's weights, in a quantised product whose list of scales is `scales` or NULL. */
double tauto_weight_scale(const tauto_quantized_attrs *attrs, const tauto_value *scales, int64_t channel);
/* Whether `node`, which may be NULL, is like a plain QuantizeLinear or DequantizeLinear `op`, but has a scale for each
 * element of that axis. The grid gets the zero point, which they must share, and the scale 1. */
bool tauto_has_channel_scales(const tauto_node *node, const tauto_op *op, int axis, tauto_quantization *grid);
/* Whether all elements of a list are equal. */
bool tauto_is_uniform(const tauto_tensor *list);
/* Whether `value` is a constant, or a DequantizeLinear of constants. */
bool tauto_is_stored_number(const tauto_value *value);
