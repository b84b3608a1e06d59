/* RNN, GRU and LSTM for a target that has loops. */
#pragma once

#include "passes/lower/decompose/decomposition.h"

/* Builds a Loop for each direction. The input is projected for all steps at once, before the Loop. */
tauto_value *tauto_decompose_recurrent(tauto_builder *b, const tauto_node *node, tauto_value **results);

/* A product of the whole input or of one step's state, and one direction's weights. */
typedef struct tauto_cell_product {
  tauto_builder *b, *around; /* they build the product, and what is the same for all steps */
  int weights, direction;    /* the first is TAUTO_RNN_W or TAUTO_RNN_R */
  tauto_value *x;
} tauto_cell_product;
/* Builds such a product, without a bias. */
typedef tauto_value *tauto_cell_multiplier(const tauto_cell_product *product, const void *context);

/* Does the same for an RNN or an LSTM whose products are the caller's, and builds all of its results. */
void tauto_decompose_recurrent_by(tauto_builder *b, const tauto_node *node, tauto_cell_multiplier *multiply,
                                  const void *context, tauto_value **results);
