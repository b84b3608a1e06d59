/* What the steps of integer products share, whether their input was quantised beforehand or is in each run. */
#pragma once

#include "engine/steps/planner.h"
#include "kernels/integer/conv.h"
#include "kernels/integer/stack.h"

/* Returns the geometry of a dense layer on so many rows, which are `step` levels apart. */
tauto_geometry tauto_dense_geometry(int64_t rows, int64_t terms, int64_t step, int64_t width);

/* Fuses what the epilogue can do of the nodes that follow a product of so many channels: for levels a QuantizedAdd and
 * a table, and for floats a bias, a residual and a function. It sets `residual` to the tensor that is added, or NULL.
 */
tauto_status tauto_fuse_integer_followers(tauto_planner *planner, tauto_step *step, int64_t channels,
                                          tauto_integer_epilogue *epilogue, tauto_value **residual);

/* Finds where the matrices of a product's operands lie, and how many there are. Those tensors become the step's first
 * two inputs. */
tauto_status tauto_find_integer_stacks(tauto_planner *planner, tauto_step *step, tauto_integer_stack *stack);
