/* Lets a step read a value where its elements already lie, behind the nodes that would only copy them. Once nobody
 * reads such a copy, its step is dropped. */
#pragma once

#include "engine/steps/planner.h"
#include "ops/core/view.h"

/* The elements of some value, in their order, as a view of another. Offsets and strides count elements. */
typedef struct tauto_source {
  tauto_value *value;
  tauto_view view;
} tauto_source;

/* Returns a value, which must not be empty, as a view of itself. */
tauto_source tauto_source_of(tauto_value *value);
/* Moves back through Reshape, Transpose, Slice and the like, to the next tensor that is stored. It returns false, and
 * changes nothing, if there is none or no view of it can describe the elements. */
bool tauto_look_further(const tauto_planner *planner, tauto_source *source);

/* Returns an output of a node that has a view, as a view of its first input. */
tauto_view tauto_view_of_output(const tauto_value *output);
/* Removes the innermost `length` elements of a simplified view and gives their stride, or returns false if they have no
 * single one. The stride of a single element is 0. `length` must divide the number of elements. */
bool tauto_view_take_axis(tauto_view *view, int64_t length, int64_t *stride);
/* Gives a stride for each axis of the shape that the view's elements have, or returns false if an axis has none. */
bool tauto_view_strides(tauto_view view, const int64_t *dims, int rank, int64_t *strides);
/* Writes the offset of each element of a view. */
void tauto_view_list(const tauto_view *view, int64_t *offsets);
