#include "formats/tf_ops/write/slice.h"

#include "formats/tf_ops/core/slice.h"

/* An entry for each of the first `count` axes: its own from `list`, or else a one. */
static tauto_value *spread(tauto_builder *b, tauto_value *list, const tauto_ints *axes, int count, bool narrow) {
  tauto_ints places = {.count = count}, known;
  for (int axis = 0; axis < count; axis++) places.at[axis] = axes->count;
  for (int i = 0; i < axes->count; i++) places.at[axes->at[i]] = i;
  list = tauto_emit_pick(b, EMIT_AXIS(b, concat, 0, tauto_emit_int64_vector(b, list), CONST_INTS(b, 1)), &places);
  if (!list || !narrow || !tauto_ints_of(list, &known)) return list;
  for (int i = 0; i < known.count; i++) known.at[i] = tauto_clamp(known.at[i], -INT32_MAX, INT32_MAX);
  return tauto_emit_cast(b, tauto_const_ints(b, known.at, (int)known.count), TAUTO_INT32);
}

enum { STARTS = 1, ENDS, AXES, STEPS };

/* For steps that are known only when the model runs: the elements of each axis are counted out, and gathered. */
static tauto_value *slice_by_gather(tauto_builder *b, const tauto_node *node, const tauto_ints *axes) {
  tauto_value *x = node->in[0];
  for (int i = 0; i < axes->count; i++) {
    tauto_value *size = tauto_emit_scalar_size(b, node->in[0], axes->at[i]),
                *step = tauto_emit_element(b, node->in[STEPS], i), *ends[2];
    tauto_value *lowest = EMIT_SCALAR(b, min, EMIT(b, sign, step), 0);
    for (int k = 0; k < 2; k++) {
      tauto_value *end = tauto_emit_element(b, node->in[STARTS + k], i);
      end = EMIT(b, where, EMIT_SCALAR(b, less, end, 0), EMIT(b, add, end, size), end);
      ends[k] = EMIT(b, min, k ? EMIT(b, max, end, lowest) : EMIT_SCALAR(b, max, end, 0), EMIT(b, add, size, lowest));
    }
    x = EMIT_AXIS(b, gather, axes->at[i], x,
                  EMIT(b, range, ends[0], ends[1], tauto_emit_clip(b, step, -INT32_MAX, INT32_MAX)));
  }
  return x;
}

/* Fills in all but `gathered`, which it returns. */
static tauto_value *describe(tauto_builder *b, const tauto_node *node, int least_axes, tauto_tf_slice *slice) {
  tauto_value *x = node->in[0], *starts = node->in[STARTS];
  tauto_contents first = tauto_contents_of(starts), last = tauto_contents_of(node->in[ENDS]);
  tauto_ints axes, steps, known;
  if (first.count < 0 || first.count > TAUTO_MAX_RANK)
    return TAUTO_CANNOT_LOWER(b, node, "over an unknown number of axes");
  if (!tauto_needs_ints(b, node, tauto_node_input(node, AXES), "axes", &axes)) return NULL;
  if (!axes.count) axes = tauto_ints_range(first.count);
  if (!axes.count || !tauto_ints_of(tauto_node_input(node, STEPS), &steps)) return slice_by_gather(b, node, &axes);
  int64_t from_edge = 0, to_edge = 0, sliced = 0;
  bool before_front = false;
  for (int i = 0; i < axes.count; i++) {
    if (axes.at[i] < 0 && !tauto_needs_rank(b, node, x)) return NULL;
    if (axes.at[i] >= TAUTO_MAX_RANK) return TAUTO_CANNOT_LOWER(b, node, "along axis %lld", (long long)axes.at[i]);
    int64_t axis = axes.at[i] = tauto_axis_of(axes.at[i], x->type.rank), bit = (int64_t)1 << axis;
    if (i == steps.count) steps.at[steps.count++] = 1;
    sliced |= bit;
    if (steps.at[i] > 0 && tauto_dim_is(first.at[i], 0)) from_edge |= bit;
    if (steps.at[i] > 0 && i < last.count && !last.at[i].sum && last.at[i].constant >= INT32_MAX) to_edge |= bit;
    before_front |= steps.at[i] < 0 && tauto_tf_may_start_before_front(x, axis, first.at[i]);
  }
  if (before_front)
    starts =
        EMIT(b, max, tauto_emit_int64_vector(b, starts), EMIT(b, neg, tauto_emit_pick(b, EMIT(b, shape, x), &axes)));
  bool narrow = starts && tauto_ints_of(starts, &known) && tauto_ints_of(node->in[ENDS], &known);
  int count = (int)tauto_max(64 - __builtin_clzll((uint64_t)sliced), least_axes);
  int64_t others = ~sliced & (((int64_t)1 << count) - 1);
  slice->begin = spread(b, starts, &axes, count, narrow);
  slice->end = spread(b, node->in[ENDS], &axes, count, narrow);
  slice->strides = spread(b, tauto_const_ints(b, steps.at, (int)steps.count), &axes, count, narrow);
  slice->begin_mask = from_edge | others;
  slice->end_mask = to_edge | others;
  return NULL;
}

tauto_tf_slice tauto_tf_slice_of(tauto_builder *b, const tauto_node *node, int least_axes) {
  tauto_tf_slice slice = {0};
  slice.gathered = describe(b, node, least_axes, &slice);
  return slice;
}
