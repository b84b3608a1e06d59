/* Tables of embeddings, which are often most of a language model's weights. */
#pragma once

#include "quantize/network.h"

/* Whether the node takes rows for some layer from a large float32 table, which nothing reads in another way. */
bool tauto_looks_up_embeddings(const tauto_network *network, const tauto_node *node);
/* Builds the same look-up from int8 rows that have a scale each. Only the rows that are taken become floats, which a
 * DequantizeLinear of the table would not ensure. */
tauto_value *tauto_emit_int8_embeddings(tauto_builder *b, const tauto_node *node, tauto_value *indices);
