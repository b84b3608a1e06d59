/* What is known of a value's sign and size, for targets that take no negative index, pad or exponent, or no int64. */
#pragma once

#include "graph/graph.h"
#include "ops/core/builder.h"

/* Says whether no element can be below zero, as far as a short look at the nodes before it shows. */
bool tauto_never_negative(const tauto_value *x);
/* Says likewise whether int32 holds every element. Arithmetic on sizes is taken to stay within it. */
bool tauto_fits_int32(const tauto_value *x);
/* Builds a Div of int64 in int32 if that holds its operands. Otherwise it returns NULL, having built nothing. */
tauto_value *tauto_emit_quotient_in_int32(tauto_builder *b, const tauto_node *node);
