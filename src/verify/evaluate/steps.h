/* What another rule of rounding can do to a quantised model: it moves some levels by a whole step. */
#pragma once

#include "ops/core/op.h"

/* Which nodes have their levels moved. */
typedef enum {
  TAUTO_NO_STEPS,
  /* Those that another engine may round by another rule. A QuantizeLinear has but one rule, unless it ends a layer that
   * can be computed in integers. */
  TAUTO_STEPS_OF_LAYERS,
  /* Every quantiser. That is the most which near ties can grow into, so it can prove a difference but excuse none. */
  TAUTO_STEPS_OF_ALL
} tauto_steps;

/* Whether the node is one of them. */
bool tauto_takes_steps(const tauto_node *node, tauto_steps steps);
/* Moves some levels of such a node's result, as in that trial of TAUTO_MOST_TRIALS. */
void tauto_step_levels(const tauto_node *node, int trial, const tauto_tensor *levels);
