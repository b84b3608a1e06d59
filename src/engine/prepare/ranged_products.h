/* Puts the products of dynamically quantised models into the form that the integer kernels take. */
#pragma once

#include "engine/prepare/weight_store.h"
#include "kernels/core/cpu.h"
#include "passes/core/rule.h"

/* Says whether the node is a DynamicQuantizeLinear that the next function takes. Any other must be decomposed first. */
bool tauto_is_dynamic_quantizer(const tauto_node *node);
/* Takes those, and MatMulInteger and ConvInteger with the nodes that scale their sums, before the layout changes. */
tauto_status tauto_range_integer_products(tauto_graph *graph);
/* This rule makes a DynamicRange read what a Transpose before it reads. */
tauto_value *tauto_range_before_transpose(tauto_rewrite *rewrite, const tauto_node *node);
/* This rule takes TFLite's dynamic products. It comes after all the rules that may round differently. */
tauto_value *tauto_split_dynamic_product(tauto_rewrite *rewrite, const tauto_node *node);

/* Sets the `prepared` of a ranged product with constant weights, and of those that share them, which it then releases
 * if nothing else needs them. It leaves every other node alone. */
tauto_status tauto_pack_ranged_product(tauto_weight_store *store, tauto_cpu cpu, tauto_node *node);
