/* A TFLite file's tensors: their types, stored values and quantisation. */
#pragma once

#include "formats/tflite/read/core/reader.h"
#include "ops/catalog/quantized.h"

/* Gives a tensor's element type, or TAUTO_UNDEFINED for one that tauto has no name for. */
tauto_dtype tauto_lite_dtype(tauto_flat_table tensor);
/* Gives the type in which tauto holds it. Stored weights of 2 or 4 bits become int8. */
tauto_dtype tauto_lite_held_dtype(tauto_flat_table tensor);
/* Says whether a tensor stands for a list of tensors. */
bool tauto_lite_is_list(tauto_flat_table tensor);
/* Gives its type, with the dynamic sizes of its shape signature. It refuses elements that tauto cannot compute with. */
tauto_status tauto_lite_type(tauto_flat_table tensor, tauto_type *type);
/* Gives what the file stores for a tensor that nothing computes. */
tauto_value *tauto_lite_constant(lite_reader *r, tauto_builder *b, tauto_flat_table table);

/* Says whether a tensor holds integers that stand for real numbers. */
bool tauto_lite_is_quantized(tauto_flat_table tensor);
/* Says whether any of its zero points is not zero. */
bool tauto_lite_has_offset(tauto_flat_table tensor);
/* Says whether any two of its scales differ. */
bool tauto_lite_scales_differ(tauto_flat_table tensor);
/* Says whether it is quantised in blocks, or in any other way than by one list of scales. */
bool tauto_lite_has_blocks(tauto_flat_table tensor);
/* Gives its first scale and zero point, unchecked. They are 0 if it has none. */
tauto_quantization tauto_lite_first_scale(tauto_flat_table tensor);
/* Gives the axis along which its scales run, if it has several. */
int64_t tauto_lite_scale_axis(tauto_flat_table tensor);
/* Makes a constant of its scales, which is a scalar if there is only one. */
tauto_value *tauto_lite_scales(tauto_builder *b, tauto_flat_table tensor);
/* Builds the real numbers that a quantised tensor stands for. */
tauto_value *tauto_lite_dequantize(tauto_builder *b, tauto_flat_table tensor, tauto_value *stored);
/* Does so for a stored matrix that is quantised in blocks, as a DequantizeBlocks. Its scales are one of `tensors`. */
tauto_value *tauto_lite_dequantize_blocks(lite_reader *r, tauto_builder *b, tauto_flat_vector tensors,
                                          tauto_flat_table tensor, tauto_value *stored);
