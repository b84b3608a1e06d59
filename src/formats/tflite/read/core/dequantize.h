/* Reading a quantised model as the float model that it stands for. The operators then see real numbers only, and none
 * of them is read as quantised. Unless the reader `dequantizes`, each of these functions leaves things as they are. */
#pragma once

#include "formats/tflite/read/core/call.h"

/* Says whether the operators see a quantised tensor as real numbers. */
bool tauto_lite_is_dequantized(const lite_reader *r, tauto_flat_table tensor);
/* Gives the element type in which the operators see a tensor. */
tauto_dtype tauto_lite_seen_dtype(const lite_reader *r, tauto_flat_table tensor);

/* Gives what the file stores for a tensor, as the operators see it. Early converters declared the weights of a float
 * layer unsigned, though TFLite takes them as signed: `of_float_layer` says that these are such weights. */
tauto_value *tauto_lite_seen_constant(lite_reader *r, tauto_builder *b, tauto_flat_table tensor, bool of_float_layer);

/* Reads an operator on real numbers. A result that was quantised is kept within the range of its levels, since
 * converters drop an activation that this range implies. It returns the first output, having set any others. */
tauto_value *tauto_lite_read_dequantized(lite_call *call);

/* The model's ports keep their types. These give an input as the operators see it, and an output as it is declared. */
tauto_value *tauto_lite_seen_input(const lite_reader *r, tauto_builder *b, tauto_flat_table tensor, tauto_value *x);
tauto_value *tauto_lite_declared_output(const lite_reader *r, tauto_builder *b, tauto_flat_table tensor,
                                        tauto_value *x);
