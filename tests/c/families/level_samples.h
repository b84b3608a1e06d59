/* Random tensors of levels and quantisations, for the families of quantised operators. */
#pragma once

#include "families.h"
#include "ops/catalog/quantized.h"

/* Returns int8 or uint8. */
tauto_dtype byte_type(sample *s);
int64_t any_level(sample *s, tauto_dtype dtype);
/* These two use the whole range of the type. */
tauto_value *level_input(sample *s, tauto_dtype dtype, int rank, const int64_t *dims);
tauto_value *level_constant(sample *s, tauto_dtype dtype, int rank, const int64_t *dims);

/* Returns a quantisation in which the levels of the type span about `range`. */
tauto_quantization random_grid(sample *s, tauto_dtype dtype, double range);
/* Returns attributes under ONNX's rule or TFLite's, whose input spans about 1 and whose result spans `range`. */
tauto_quantized_attrs random_attrs(sample *s, tauto_dtype from, tauto_dtype to, double range);
/* Returns some function of 8-bit levels. */
tauto_value *through_table(sample *s, tauto_value *x, tauto_dtype to);
