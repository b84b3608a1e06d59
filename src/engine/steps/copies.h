/* The calls that steps which move elements have in common. */
#pragma once

#include "engine/steps/views.h"

/* Returns the bytes of an element of the node's first output, or 0 if they are not a whole number. */
int64_t tauto_element_size(const tauto_node *node);

/* A copy of the elements of a view, each of `size` bytes. */
typedef struct tauto_copy {
  int64_t size;
  tauto_buffer source, target;
  const tauto_view *view;      /* of the source */
  const int64_t *target_steps; /* in elements, for each axis of the view; NULL if the target is dense */
} tauto_copy;

/* Appends the call for a copy, unless that is empty. */
tauto_status tauto_step_add_copy(tauto_planner *planner, tauto_step *step, tauto_copy copy);

/* Appends a copy of the step's first input into its output, by a table of sources for every axis. */
tauto_status tauto_step_add_remap(tauto_planner *planner, tauto_step *step, const int64_t *const *sources);

/* The part of an output that comes from the input. */
typedef struct tauto_inner_box {
  int64_t first[TAUTO_MAX_RANK], count[TAUTO_MAX_RANK];
} tauto_inner_box;

/* Sets one axis of the box from a table of `size` entries, `step` apart. Those that are not negative lie together. */
void tauto_find_inside(const int64_t *sources, int64_t size, int64_t step, int axis, tauto_inner_box *inside);
/* Appends the calls that fill what lies around `inside`, in the step's output, with the one element at `filling`. */
tauto_status tauto_step_fill_margins(tauto_planner *planner, tauto_step *step, tauto_buffer filling,
                                     const tauto_inner_box *inside);
