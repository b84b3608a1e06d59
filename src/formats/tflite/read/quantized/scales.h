/* The quantisation of an operator's tensors, as the attributes of a quantised operator. */
#pragma once

#include "formats/tflite/read/core/call.h"
#include "ops/catalog/quantized.h"

/* Gives the one scale and zero point of a tensor, or refuses the operator. */
tauto_quantization tauto_lite_quantization(lite_call *call, tauto_flat_table tensor);
/* Gives attributes for the call's result and for its input at that position, which must have the same type. */
tauto_quantized_attrs tauto_lite_levels(lite_call *call, int position);
/* Does so for the first input of an operator whose result may have another type. */
tauto_quantized_attrs tauto_lite_converted_levels(lite_call *call);
/* Narrows the clamp to the levels of the numbers from `low` to `high`. */
void tauto_lite_clamp(tauto_quantized_attrs *attrs, float low, float high);
/* Narrows it as the operator's fused activation asks. */
void tauto_lite_clamp_activation(lite_call *call, tauto_quantized_attrs *attrs);

/* Gives the result of the operator's ordinary reader for floats in place of the inputs in a mask of TAUTO_IN, and for
 * only the first `count` inputs. That spares reading a window twice. `floats` receives the inputs that it saw. */
tauto_value *tauto_lite_read_twin(lite_call *call, unsigned levels, int count, tauto_value **floats);
/* Builds on `levels` the nodes that lead from `from` to `to` by their first inputs. They only move elements. */
tauto_value *tauto_lite_moved_alike(tauto_builder *b, const tauto_value *from, const tauto_value *to,
                                    tauto_value *levels);
/* Gives the convolution whose result is `y`, or from whose result `y` is cropped. */
const tauto_node *tauto_lite_convolution_behind(const tauto_value *y);

/* Says whether TFLite takes a scale for a power of two, which it does within 0.07%, and gives the exponent. */
bool tauto_lite_is_power_of_two(double scale, int *exponent);

/* Makes a constant, for the caller to fill, with an element of the type `to` for each level of the type `from`. */
tauto_value *tauto_lite_new_table(lite_call *call, tauto_dtype from, tauto_dtype to);
/* Gives the result's level for a level of the input. It is clamped afterwards. */
typedef int64_t lite_table_entry(const tauto_quantized_attrs *attrs, const void *context, int64_t level);
/* Makes the table of a QuantizedFunction whose input has the type of its result. */
tauto_value *tauto_lite_table(lite_call *call, const tauto_quantized_attrs *attrs, lite_table_entry *entry,
                              const void *context);
