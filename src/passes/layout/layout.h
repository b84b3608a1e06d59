/* Rewrites between channels-first and channels-last. */
#pragma once

#include "passes/core/rule.h"

/* propagate.c: takes every operator that has a channel axis to `layout`, and moves the transposes that this needs to
 * the graph's edges. This is exact. */
tauto_status tauto_change_layout(tauto_graph *graph, tauto_layout layout);
/* The same for the engine, whose windows want channels-last and whose other kernels take either layout. Transposes pass
 * through reshapes as well. */
tauto_status tauto_change_layout_for_kernels(tauto_graph *graph);

/* copies.c, for the engine: merges runs of transposes and reshapes, moves element-wise nodes before reshapes, and makes
 * a view of a rotary embedding's swapped halves. */
extern const tauto_rule tauto_copy_rules[];
/* Also there: drops the Transpose after a product of transposes. These come before the layout changes. */
extern const tauto_rule tauto_product_order_rules[];

/* shuffles.c, for the engine: moves channel shuffles and the order of a pixel shuffle into the weights of convolutions.
 */
extern const tauto_rule tauto_shuffle_rules[];

/* reorder_weights.c: moves the transposes next to a dense layer into its weights, and drops those around a lone
 * BatchNormalization. */
extern const tauto_rule tauto_reorder_rules[];

/* levels.c: moves a Transpose that stands between a DequantizeLinear and a product before the former. */
extern const tauto_rule tauto_level_rules[];

/* ports.c: gives the named inputs and outputs, which are images in the other layout, `layout` instead. It only adds
 * transposes, so optimise afterwards. */
tauto_status tauto_relayout_ports(tauto_graph *graph, tauto_layout layout, const char *const *inputs,
                                  size_t input_count, const char *const *outputs, size_t output_count);
