/* The steps of the pass, in their order. The context of each rule is a tauto_level_target. */
#pragma once

#include "passes/quantized/pairs.h"

/* moves.c: a node that only moves or compares elements goes before the DequantizeLinear that it reads. */
extern const tauto_rule tauto_level_move_rules[];
/* products.c: a product of levels becomes a quantised one that gives its sums, as floats or as int32. */
extern const tauto_rule tauto_level_product_rules[];
/* moves.c: a QuantizeLinear goes before such nodes, towards whatever computes its operand. */
tauto_status tauto_quantize_early(tauto_graph *graph);

/* Each of these three makes one node of a QuantizeLinear and what comes before it. */
/* tables.c: element-wise nodes of one quantised tensor. */
extern const tauto_rule tauto_level_table_rules[];
/* requantize.c: the sums of a product, with any scales and shifts of its channels. */
extern const tauto_rule tauto_requantize_rules[];
/* arithmetic.c: arithmetic on two quantised tensors, averages, and the like. */
extern const tauto_rule tauto_level_arithmetic_rules[];

/* products.c: a product with a constant matrix becomes a QuantizedGemm of rows. */
extern const tauto_rule tauto_level_row_rules[];
