/* The scan outputs of a Loop, for a target that has to make room for them. */
#pragma once

#include "passes/lower/decompose/decomposition.h"

/* Gives the shape of a scan output of known rank, with `count` rows. A size that the Loop's inputs do not tell is 0. */
tauto_value *tauto_emit_scan_shape(tauto_builder *b, const tauto_node *loop, const tauto_type *rows,
                                   tauto_value *count);
/* Says whether those tell all sizes of a row, and the trip count is the number of rows. */
bool tauto_scan_is_foreseen(const tauto_node *loop, const tauto_type *rows);
