/* Functions of one tensor of 8-bit levels, which kernels look up in tables of 256 bytes. */
#pragma once

#include "engine/steps/planner.h"

/* Says whether the node, which may be NULL, is such a function: a Rescale or a QuantizedFunction. */
bool tauto_is_byte_table(const tauto_node *node);
/* Returns its entries in the order of the input's bytes, as the microkernel takes them; or NULL if memory runs out. */
const uint8_t *tauto_byte_table(tauto_planner *planner, const tauto_node *node);
/* Fuses the step's follower if that is a table, and gives its entries. Otherwise it gives NULL. */
tauto_status tauto_step_fuse_table(tauto_planner *planner, tauto_step *step, const uint8_t **table);
