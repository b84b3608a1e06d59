/* What the rules of this folder share: reading QuantizeLinear and DequantizeLinear, and building quantised nodes. */
#pragma once

#include "ops/catalog/quantized.h"
#include "passes/core/rule.h"
#include "passes/quantized/target.h"

/* The inputs of both operators. */
enum { TAUTO_PAIR_SCALE = 1, TAUTO_PAIR_ZERO };

/* An 8-bit tensor, and what its levels stand for. */
typedef struct tauto_levels {
  tauto_value *value;
  tauto_quantization grid;
} tauto_levels;

/* Whether `value` holds int8 or uint8. */
static inline bool tauto_is_8_bit(const tauto_value *value) {
  return value->type.dtype == TAUTO_INT8 || value->type.dtype == TAUTO_UINT8;
}
static inline bool tauto_same_grid(tauto_quantization a, tauto_quantization b) {
  return a.scale == b.scale && a.zero == b.zero;
}

/* Scales are at most this, and those of data at least its reciprocal, so that no factor overflows. */
static const double tauto_largest_scale = 0x1p40;
static inline bool tauto_is_usual_scale(double scale) {
  return scale >= 1 / tauto_largest_scale && scale <= tauto_largest_scale;
}
/* Whether a QuantizeLinear or DequantizeLinear goes between float32 and 8 bits. */
bool tauto_pairs_float32_with_8_bits(const tauto_node *node);
/* Whether a scale and a zero point, which may be NULL, are single constants, and the scale is such a float32. */
bool tauto_grid_from(const tauto_value *scale, const tauto_value *zero, tauto_quantization *grid);
/* Whether `node`, which may be NULL, has the operator `op` and goes between float32 and 8 bits by such a grid. The
 * operator is QuantizeLinear or DequantizeLinear. */
bool tauto_is_plain(const tauto_node *node, const tauto_op *op, tauto_quantization *grid);
/* Whether `real` comes from such a DequantizeLinear. */
bool tauto_levels_behind(const tauto_value *real, tauto_levels *levels);
/* Builds a QuantizeLinear or DequantizeLinear again, under its own names, on another operand. */
tauto_value *tauto_emit_pair_on(tauto_builder *b, const tauto_node *node, tauto_value *x);
/* The level that QuantizeLinear gives a number which is not NaN. */
int64_t tauto_level_of(double real, tauto_quantization grid, tauto_dtype dtype);

/* Whether `node`, which may be NULL, only clamps its first input to constant ends. */
bool tauto_is_clamp(const tauto_node *node, double *low, double *high);
/* Starts the attributes of a node that gives the result of a QuantizeLinear, which takes in the clamps before that.
 * Returns what is quantised, or NULL unless the quantiser is plain and alone reads that. */
tauto_value *tauto_quantized_source(const tauto_rewrite *rewrite, const tauto_node *quantizer,
                                    tauto_quantized_attrs *attrs);

/* Whether a rule works for a target with TFLite's rules. */
static inline bool tauto_follows_tflite(const tauto_rewrite *rewrite) {
  return ((const tauto_level_target *)rewrite->context)->rules == TAUTO_RULES_OF_TFLITE;
}
/* Gives back the result of a quantised node that has just been built, or removes it and gives NULL if the target
 * declines it. */
tauto_value *tauto_if_accepted(tauto_rewrite *rewrite, tauto_value *y);
