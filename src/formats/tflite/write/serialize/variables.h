/* A model's state as resource variables, which an interpreter keeps from one invocation to the next. */
#pragma once

#include "formats/tflite/write/serialize/subgraph.h"

/* Starts the main subgraph of a graph that has state. It calls a new subgraph once, which gives the variables their
 * initial values, and then reads each into the tensor `before[i]`. `handles` receives the tensors that name them. */
void tauto_lite_read_variables(lite_subgraph *main, const tauto_graph *graph, const int32_t *before, int32_t *handles);
/* Appends the assignment of a tensor to a variable. */
void tauto_lite_assign_variable(lite_subgraph *subgraph, int32_t handle, int32_t value);
