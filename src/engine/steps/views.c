#include "engine/steps/views.h"

#include <stdlib.h>

#include "passes/core/transposes.h"

bool tauto_view_take_axis(tauto_view *view, int64_t length, int64_t *stride) {
  *stride = 0;
  if (length == 1) return true;
  int last = view->rank - 1;
  if (view->dims[last] % length) return false;
  *stride = view->strides[last];
  view->dims[last] /= length;
  view->strides[last] *= length;
  view->rank -= view->dims[last] == 1;
  return true;
}

bool tauto_view_strides(tauto_view view, const int64_t *dims, int rank, int64_t *strides) {
  tauto_view_simplify(&view);
  for (int axis = rank - 1; axis >= 0; axis--)
    if (!tauto_view_take_axis(&view, dims[axis], &strides[axis])) return false;
  return true;
}

void tauto_view_list(const tauto_view *view, int64_t *offsets) {
  offsets[0] = view->offset;
  int64_t count = 1;
  for (int axis = view->rank - 1; axis >= 0; count *= view->dims[axis--])
    for (int64_t i = count, stride = view->strides[axis]; i < count * view->dims[axis]; i++)
      offsets[i] = offsets[i - count] + stride;
}

tauto_view tauto_view_of_output(const tauto_value *output) {
  const tauto_node *node = output->producer;
  tauto_view view = {0};
  int at = 0;
  do node->op->view(node, at, &view); /* each output begins where the one before it ends */
  while (node->out[at++] != output);
  return view;
}

/* ---- Views of views ---- */

/* A position among the elements of `inner` has a digit for each of that view's axes. A view of those elements is a view
 * of what lies behind them as long as no step carries from one digit into the next. */
typedef struct {
  tauto_view inner;
  int64_t units[TAUTO_MOST_AXES];                            /* what each digit counts */
  int64_t lowest[TAUTO_MOST_AXES], highest[TAUTO_MOST_AXES]; /* the values that it takes */
  tauto_view reversed;                                       /* the result so far, innermost axis first */
} composition;

/* Adds an axis of the outer view, in several pieces if it runs through several digits. */
static bool add_axis(composition *c, int64_t size, int64_t stride) {
  while (size > 1) {
    int digit = 0;
    while (digit + 1 < c->inner.rank && c->units[digit] > llabs(stride)) digit++;
    int64_t step = stride / c->units[digit], room = c->inner.dims[digit], piece = size;
    if (stride % c->units[digit] || llabs(step) >= room || c->reversed.rank == TAUTO_MOST_AXES) return false;
    if ((size - 1) * llabs(step) >= room) {
      piece = room / llabs(step);
      if (room % step || size % piece) return false;
    }
    *(step < 0 ? &c->lowest[digit] : &c->highest[digit]) += (piece - 1) * step;
    c->reversed.dims[c->reversed.rank] = piece;
    c->reversed.strides[c->reversed.rank++] = step * c->inner.strides[digit];
    size /= piece;
    stride *= piece;
  }
  return true;
}

/* Turns a view of the elements of `inner` into one of the tensor that those lie in. */
static bool compose(const tauto_view *inner, tauto_view *view) {
  composition c = {.inner = *inner};
  tauto_view_simplify(&c.inner);
  if (c.inner.rank == 0) c.inner.dims[c.inner.rank++] = 1;
  tauto_dense_strides(c.inner.dims, c.inner.rank, c.units);
  tauto_index_of(view->offset, c.inner.dims, c.inner.rank, c.lowest);
  memcpy(c.highest, c.lowest, sizeof c.highest);
  view->offset = inner->offset + tauto_offset_of(c.lowest, c.inner.strides, c.inner.rank);
  for (int axis = view->rank - 1; axis >= 0; axis--) {
    if (view->strides[axis] != 0) {
      if (!add_axis(&c, view->dims[axis], view->strides[axis])) return false;
    } else {
      if (c.reversed.rank == TAUTO_MOST_AXES) return false;
      c.reversed.dims[c.reversed.rank++] = view->dims[axis];
    }
  }
  for (int digit = 0; digit < c.inner.rank; digit++)
    if (c.lowest[digit] < 0 || c.highest[digit] >= c.inner.dims[digit]) return false;
  view->rank = c.reversed.rank;
  for (int axis = 0; axis < view->rank; axis++) {
    view->dims[axis] = c.reversed.dims[view->rank - 1 - axis];
    view->strides[axis] = c.reversed.strides[view->rank - 1 - axis];
  }
  tauto_view_simplify(view);
  return true;
}

tauto_source tauto_source_of(tauto_value *value) {
  int64_t count = tauto_shape_of(value).count;
  return (tauto_source){.value = value, .view = {.rank = count > 1, .dims = {count}, .strides = {1}}};
}

bool tauto_look_further(const tauto_planner *planner, tauto_source *source) {
  enum { MOST_OUTPUTS = 256 }; /* finding the view of one takes a step for each before it */
  tauto_source earlier = *source;
  for (bool moved = false; !moved || !tauto_is_stored(planner, earlier.value);) {
    const tauto_node *node = earlier.value->producer;
    if (!tauto_only_reshapes(node)) {
      if (!node || !node->op->view || node->out_count > MOST_OUTPUTS) return false;
      tauto_view inner = tauto_view_of_output(earlier.value);
      if (!compose(&inner, &earlier.view)) return false;
      moved = true;
    }
    earlier.value = node->in[0];
  }
  *source = earlier;
  return true;
}
