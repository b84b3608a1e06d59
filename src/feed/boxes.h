/* Moving a box of elements between tensors. */
#pragma once

#include "graph/tensor.h"

/* The box that is all of a tensor. */
tauto_box tauto_box_of(const tauto_tensor *tensor);

/* Is given one run of elements that lie side by side both in the box's tensor and in another, by their positions. */
typedef tauto_status tauto_run_mover(void *context, int64_t from, int64_t to, int64_t count);

/* Goes through a box of `source` in order, as the same box at `start` of `target`. Neither needs its data. Where the
 * box reaches beyond the source, the last elements before that are given again. */
tauto_status tauto_box_move(const tauto_tensor *source, const tauto_box *box, const tauto_tensor *target,
                            const int64_t *start, tauto_run_mover *move, void *context);
/* Copies the elements in that way. */
void tauto_box_copy(const tauto_tensor *source, const tauto_box *box, const tauto_tensor *target, const int64_t *start);
