/* What a run of reshapes and transposes does to a tensor, as one permutation. It holds for dynamic sizes too. */
#pragma once

#include "ops/ops.h"

enum { TAUTO_MOST_PIECES = 2 * TAUTO_MAX_RANK, TAUTO_MOST_SHAPE_LISTS = 4 };

/* Computed shapes, from which a new Reshape may pick the dynamic sizes that its operand does not have. */
typedef struct tauto_shape_lists {
  int count;
  tauto_value *at[TAUTO_MOST_SHAPE_LISTS];
} tauto_shape_lists;

/* Notes the shape that a node reads, if it is a Reshape to a computed one. */
void tauto_note_shape_list(tauto_shape_lists *lists, const tauto_node *node);
/* Whether each size of `to` can be had from a tensor of the type `from` or from the lists. */
bool tauto_can_reshape(tauto_symbols *symbols, const tauto_shape_lists *lists, const tauto_type *from,
                       const tauto_type *to);
/* Builds such a Reshape, unless `x` has that shape already. */
tauto_value *tauto_reshaped(tauto_builder *b, const tauto_shape_lists *lists, tauto_value *x, const tauto_type *to);

/* An axis of the result, or a factor of one. */
typedef struct tauto_axis_piece {
  tauto_dim size; /* never the number 1 */
  int axis;       /* of the result */
  int place;      /* among the pieces as the source stores them, from 0 for the outermost */
} tauto_axis_piece;

/* The elements of `source` in another order and shape. */
typedef struct tauto_arrangement {
  tauto_value *source;
  tauto_type type;
  int count;
  tauto_axis_piece pieces[TAUTO_MOST_PIECES]; /* in the order of the result */
  tauto_shape_lists lists;
} tauto_arrangement;

/* Whether `node`, which may be NULL, is a Transpose or only reshapes. */
bool tauto_rearranges(const tauto_node *node);
/* Describes `y`, which `source` becomes by such nodes alone. It returns false if no one permutation is sure to. */
bool tauto_arrangement_between(tauto_value *source, const tauto_value *y, tauto_arrangement *arrangement);
/* Transposes the result. */
void tauto_arrangement_permute(tauto_arrangement *arrangement, const tauto_ints *perm);
/* Finds the Transpose of the result that gives the source's own order. It returns false if there is none. */
bool tauto_arrangement_order(const tauto_arrangement *arrangement, tauto_ints *perm);
/* Whether the source's innermost elements run along that axis of the result. */
bool tauto_is_innermost(const tauto_arrangement *arrangement, int axis);
/* Builds the result with at most one Transpose. It returns NULL, having built nothing, if it lacks a dynamic size. */
tauto_value *tauto_emit_arrangement(tauto_builder *b, const tauto_arrangement *arrangement);

/* Gives the first element that a Slice takes along each axis, or returns false unless that is known and its steps
 * are 1. */
bool tauto_slice_origin(const tauto_node *slice, int64_t *origin);
