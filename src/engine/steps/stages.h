/* Element-wise nodes as the stages that follow a product. */
#pragma once

#include "engine/steps/planner.h"
#include "kernels/gemm/stages.h"

/* Says whether a float32 node is a stage that changes its input at `position`, and can run in the next step. It gives
 * the other operand, or NULL for a function. Whether the adjustment is by row is left to the caller. */
bool tauto_describe_stage(const tauto_planner *planner, const tauto_node *node, int position,
                          tauto_product_stage *stage, tauto_value **operand);
