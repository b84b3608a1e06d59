/* Resize from constants, for a target that lacks its mode. The functions return NULL, having built nothing, where they
 * do not apply. */
#pragma once

#include "ops/core/builder.h"

/* Builds a Resize by whole scales, at any size, from one that has asymmetric coordinates and rounds down. */
tauto_value *tauto_emit_resize_by_whole_scales(tauto_builder *b, const tauto_node *node);

/* Builds a Resize that repeats each element a whole number of times, at any size, as Gathers. */
tauto_value *tauto_emit_resize_by_repeats(tauto_builder *b, const tauto_node *node);

/* Builds any Resize as a Gather and a weight for each tap, if the axes that it changes have fixed sizes. */
tauto_value *tauto_emit_resize_by_tables(tauto_builder *b, const tauto_node *node);
