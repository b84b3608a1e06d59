/* What another rule of rounding can do to a quantised model: it moves some levels by a whole step. */
#pragma once

#include "ops/core/op.h"

/* Whether the node's result is levels that another engine may round by another rule. A QuantizeLinear has but one
 * rule, unless it ends a layer that can be computed in integers. */
bool tauto_rounds_to_levels(const tauto_node *node);
/* Moves some levels of such a node's result, as in that trial of TAUTO_MOST_TRIALS. */
void tauto_step_levels(const tauto_node *node, int trial, const tauto_tensor *levels);
