/* Pad from other operators, for a target that lacks its mode, its element type or computed pads. */
#pragma once

#include "ops/core/builder.h"

/* Pads `x` by joining slabs of the scalar `fill` to it. `pads` lists every axis, and none may be negative. */
tauto_value *tauto_emit_pad_by_concat(tauto_builder *b, tauto_value *x, tauto_value *pads, tauto_value *fill);

/* Builds a Pad of any mode but the constant one as a Gather for each axis. Returns NULL, having built nothing, unless
 * the pads are constant and the padded axes have fixed sizes. */
tauto_value *tauto_emit_pad_by_gather(tauto_builder *b, const tauto_node *node);

/* Gives the amounts of a Pad as a matrix, with a row for each axis. The functions below take that as `pairs`. */
tauto_value *tauto_emit_pad_pairs(tauto_builder *b, const tauto_node *node);
/* Builds a Pad from a Slice and a Pad that is never negative. */
tauto_value *tauto_emit_pad_and_crop(tauto_builder *b, const tauto_node *node, tauto_value *pairs);
/* Says whether a Pad that is not constant mirrors a tensor with elements just once. An edge that is repeated once is a
 * mirror that includes it. */
bool tauto_pad_mirrors_once(const tauto_node *node, const tauto_value *pairs);
/* Builds a Pad that is not constant, and never negative, as a Gather for each axis at any size. */
tauto_value *tauto_emit_pad_by_positions(tauto_builder *b, const tauto_node *node, tauto_value *pairs);
