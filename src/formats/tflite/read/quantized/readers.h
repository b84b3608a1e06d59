/* The `read_quantized` of TFLite's operators. Each gives the bytes of TFLite's reference kernel, or refuses. */
#pragma once

#include "formats/tflite/read/core/call.h"

/* layers.c */
lite_reading tauto_lite_quantized_conv, tauto_lite_quantized_dense, tauto_lite_quantized_matmul,
    tauto_lite_quantized_average_pool, tauto_lite_quantized_max_pool, tauto_lite_quantized_resize,
    tauto_lite_quantized_reduction;
/* Also there, for a call that is `hybrid`, and but for the activation: the convolution that `plain` is in floats, and
 * the product of `x` and a matrix of weights, which has a row or else a column for each result. */
tauto_value *tauto_lite_dynamic_conv(lite_call *call, const tauto_value *plain);
tauto_value *tauto_lite_dynamic_dense(lite_call *call, tauto_value *x, bool by_rows, bool asymmetric);
/* arithmetic.c */
lite_reading tauto_lite_quantize, tauto_lite_quantized_binary, tauto_lite_quantized_comparison,
    tauto_lite_quantized_rows;
/* functions.c, which also has the concatenation, since that may need a table. */
lite_reading tauto_lite_quantized_function, tauto_lite_quantized_concat;
/* padding.c */
lite_reading tauto_lite_quantized_pad, tauto_lite_quantized_space_to_batch;
/* lstm.c */
lite_reading tauto_lite_quantized_lstm;
