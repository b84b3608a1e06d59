/* Packs the constant weights of quantised convolutions and matrix products. */
#pragma once

#include "engine/core/integer_products.h"
#include "engine/prepare/weight_store.h"
#include "kernels/core/cpu.h"

/* Packs a filter that has its microkernels and its shape, in the store. It leaves `matrices` NULL if it cannot be laid
 * out. */
tauto_status tauto_store_integer_filter(tauto_weight_store *store, tauto_cpu cpu, const tauto_integer_weights *weights,
                                        tauto_integer_filter *filter);
/* Returns the shape of a matrix of weights as a filter with one tap. */
tauto_filter tauto_dense_filter(int64_t terms, int64_t width);

/* Sets the `prepared` of such a node if the integer kernels can compute it, and then releases its weights if nothing
 * else needs them. It leaves every other node alone. */
tauto_status tauto_pack_integer_product(tauto_weight_store *store, tauto_cpu cpu, tauto_node *node);
