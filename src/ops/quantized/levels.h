/* What the definitions of the quantised operators share. */
#pragma once

#include "ops/core/reals.h"
#include "ops/ops.h"
#include "ops/quantized/fixed_point.h"

/* One element of an operand. */
static inline int32_t tauto_level_at(const tauto_tensor *x, int64_t at) {
  return x->dtype == TAUTO_INT8    ? ((const int8_t *)x->data)[at]
         : x->dtype == TAUTO_UINT8 ? ((const uint8_t *)x->data)[at]
                                   : ((const int16_t *)x->data)[at];
}
/* A loop takes at most so many elements at a time, in an array on the stack. */
enum { TAUTO_LEVELS_AT_ONCE = 256 };
/* Loads a line of an operand's levels, less their zero point. */
void tauto_load_levels(const tauto_tensor *x, tauto_line line, int64_t zero, int64_t *to);
/* Stores a line of the call's result. It adds the zero point, and clamps. */
void tauto_store_levels(const tauto_call *call, tauto_line line, const int64_t *from);

/* Checks the attributes, and types the result by the rule of the twin, which sees the first `inputs` inputs. */
tauto_status tauto_infer_like_twin(const tauto_op *twin, int inputs, tauto_symbols *symbols, tauto_node *node);
/* Checks that an operand holds levels, among which is the zero point. That of int16 has to be 0. */
tauto_status tauto_check_operand(const tauto_node *node, int position, tauto_quantization quantization);
/* The shape rule of an operator that has one operand, and keeps its shape. */
tauto_status tauto_infer_levels_like_input(tauto_symbols *symbols, tauto_node *node);

/* The two ends of a decomposition: the floats that the first or second input stands for, and the result's levels. */
tauto_value *tauto_emit_operand(tauto_builder *b, const tauto_node *node, int position);
tauto_value *tauto_emit_result(tauto_builder *b, const tauto_node *node, tauto_value *y);
/* Gives the decomposition of the composite node that has just been built for `y`, since none may be left behind. */
tauto_value *tauto_emit_decomposed(tauto_builder *b, const tauto_value *y);

extern const char *const tauto_rescale_words[], *const tauto_factor_words[];
/* The fields that all these records have. Any further attributes to be shown follow the traits, each with a comma. */
#define TAUTO_QUANTIZED(op_name, least, most, more_traits, ...)                                                 \
  .name = (op_name), .least_inputs = (least), .most_inputs = (most),                                            \
  .traits = TAUTO_OP_COMPOSITE | TAUTO_OP_QUANTIZED | TAUTO_OP_ANY_RANK | (more_traits),                        \
  TAUTO_ATTRS(tauto_quantized_attrs, __VA_ARGS__ TAUTO_DOUBLE(tauto_quantized_attrs, x.scale, 1),               \
              TAUTO_INT(tauto_quantized_attrs, x.zero, 0), TAUTO_DOUBLE(tauto_quantized_attrs, other.scale, 1), \
              TAUTO_INT(tauto_quantized_attrs, other.zero, 0), TAUTO_DOUBLE(tauto_quantized_attrs, y.scale, 1), \
              TAUTO_INT(tauto_quantized_attrs, y.zero, 0), TAUTO_INT(tauto_quantized_attrs, low, INT8_MIN),     \
              TAUTO_INT(tauto_quantized_attrs, high, INT8_MAX), TAUTO_DOUBLE(tauto_quantized_attrs, slope, 1),  \
              TAUTO_WORD(tauto_quantized_attrs, rescale, tauto_rescale_words),                                  \
              TAUTO_WORD(tauto_quantized_attrs, factor_in_float32, tauto_factor_words))
