/* The sizes of an image or volume that a model takes, such as multiples of 4 for a U-Net with two levels.
 *
 * They are found by typing the graph at other sizes, which holds for every operator and for any mix of strides. */
#pragma once

#include "model/axes.h"

/* One spatial axis of the largest input. Other inputs of its rank and length there are taken to go along with it. */
typedef struct tauto_input_side {
  int axis;
  int64_t given, fitting; /* its length, and the one from there on to which it is padded */
  int64_t period;         /* how much longer than that it must be to fit in the same way, or 0 if nothing near does */
} tauto_input_side;

/* The dynamic spatial axes of one set of inputs. */
typedef struct tauto_sides {
  size_t input; /* the largest */
  tauto_axes axes;
  int count;
  tauto_input_side items[TAUTO_MAX_RANK];
} tauto_sides;

/* Finds the lengths to which inputs of the `given` types must be padded. If no padding helps, it fails with
 * TAUTO_BAD_INPUT and the node that cannot take them. */
tauto_status tauto_sides_fit(const tauto_graph *graph, const tauto_type *given, tauto_sides *sides);
/* Whether the input at `position` has that side. */
bool tauto_input_has_side(const tauto_sides *sides, const tauto_type *given, size_t position,
                          const tauto_input_side *side);
/* Fills in the type of each of the graph's inputs with its sides at their fitting lengths. */
void tauto_sides_pad(const tauto_graph *graph, const tauto_sides *sides, const tauto_type *given, tauto_type *padded);

/* For a failure that these inputs have caused: if their sides are the reason, its message then says which lengths the
 * model takes. It returns `status` in any case, and does nothing for TAUTO_OK or a failure of another kind. */
tauto_status tauto_blame_sides(const tauto_graph *graph, const tauto_type *given, tauto_status status);
/* The same for a tensor for each input. */
tauto_status tauto_blame_sides_of(const tauto_graph *graph, const tauto_tensor *inputs, tauto_status status);
/* Whether the graph fails on these inputs only for their sides. The last error then says which lengths it takes. */
bool tauto_refuses_sides(const tauto_graph *graph, const tauto_tensor *inputs);
