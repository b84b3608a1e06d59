/* The `read_quantized` of TFLite's operators. Each gives the bytes of TFLite's reference kernel, or refuses. */
#pragma once

#include "formats/tflite/read/core/call.h"

/* layers.c */
lite_reading tauto_lite_quantized_conv, tauto_lite_quantized_dense, tauto_lite_quantized_matmul,
    tauto_lite_quantized_average_pool, tauto_lite_quantized_max_pool, tauto_lite_quantized_resize,
    tauto_lite_quantized_reduction;
/* arithmetic.c */
lite_reading tauto_lite_quantize, tauto_lite_quantized_binary, tauto_lite_quantized_comparison,
    tauto_lite_quantized_rows;
/* functions.c, which also has the concatenation, since that may need a table. */
lite_reading tauto_lite_quantized_function, tauto_lite_quantized_concat;
/* padding.c */
lite_reading tauto_lite_quantized_pad, tauto_lite_quantized_space_to_batch;
/* lstm.c */
lite_reading tauto_lite_quantized_lstm;

/* dynamic.c: these are for a call that is `hybrid`, and leave out its activation. The first gives the convolution that
 * `plain` is in floats, and the second a FULLY_CONNECTED of `x`. */
tauto_value *tauto_lite_dynamic_conv(lite_call *call, const tauto_value *plain);
tauto_value *tauto_lite_dynamic_dense(lite_call *call, tauto_value *x, bool asymmetric);
/* Multiplies `x` by up to four matrices, one below the other, that have a row for each result and one scale each. */
tauto_value *tauto_lite_dynamic_affine(lite_call *call, tauto_value *x, lite_operands weights, tauto_value *bias,
                                       bool asymmetric);
/* Gives a BATCH_MATMUL. */
lite_reading tauto_lite_dynamic_matmul;
