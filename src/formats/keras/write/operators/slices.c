/* Writes slices and splits. */
#include <inttypes.h>
#include <stdlib.h>

#include "formats/keras/write/core/rulers.h"
#include "formats/keras/write/operators/operator.h"
#include "passes/lower/decompose/shapes.h"

enum { STARTS = 1, ENDS, AXES, STEPS };

/* What a Slice does to one axis. */
typedef struct {
  int entry, axis;
  tauto_dim size, start, end;
  int64_t step;
} axis_slice;

static int64_t within_int32(int64_t number) { return tauto_clamp(number, -INT32_MAX, INT32_MAX); }

/* ---- Bounds that are constants ---- */

/* A bound just before the end of a dynamic axis counts from the back. */
static bool fix_bound(tauto_dim size, tauto_dim *bound) {
  if (!tauto_dim_is_fixed(*bound) && (tauto_dim_equal(*bound, size) || tauto_dim_differs(*bound, size))) {
    int64_t beyond = bound->constant - size.constant;
    if (beyond >= -1 || tauto_dim_is_nonnegative(*bound)) *bound = tauto_dim_of(beyond < 0 ? beyond : INT32_MAX);
  }
  return tauto_dim_is_fixed(*bound);
}

/* With a negative step, the subscript is for the flipped axis. */
static keras_subscript subscript_of(axis_slice s) {
  int64_t start = within_int32(s.start.constant), end = within_int32(s.end.constant);
  if (s.step < 0 && tauto_dim_is_fixed(s.size)) start = tauto_max(start, -tauto_max(s.size.constant, 1));
  if (s.step < 0) {
    start = start == INT32_MAX ? 0 : -1 - start;
    end = end == -INT32_MAX ? INT32_MAX : -1 - end;
  }
  bool to_the_end = end == INT32_MAX || (tauto_dim_is_fixed(s.size) && end >= s.size.constant);
  return (keras_subscript){.start = start, .stops = !to_the_end, .stop = end, .step = llabs(s.step)};
}

/* A Cropping layer, if the subscripts take only margins off an image. */
static tauto_value *cropped(const keras_lowering *l, const keras_subscript *subscripts, const tauto_type *type) {
  tauto_builder *b = l->b;
  int rank = type->rank;
  bool is_image = rank == 4 || rank == 5 || (rank == 3 && keras_calls(l->in[0]->producer, "Conv1DTranspose"));
  const char *margins = "";
  if (!is_image || !tauto_is_float(l->in[0]) || l->in[0]->from_constants || tauto_type_elements(type) == 0) return NULL;
  for (int axis = 0; axis < rank; axis++) {
    keras_subscript s = subscripts[axis];
    tauto_dim size = l->in[0]->type.dims[axis];
    bool spatial = axis > 0 && axis < rank - 1;
    if (s.step > 1 || s.start < 0 || (s.stops && s.stop >= 0 && !tauto_dim_is_fixed(size)) ||
        (!spatial && (s.start || s.stops)))
      return NULL;
    int64_t pair[] = {s.start, !s.stops ? 0 : s.stop < 0 ? -s.stop : size.constant - s.stop};
    if (spatial) margins = tauto_keras_text(b, "%s%s%s", margins, axis > 1 ? ", " : "", tauto_keras_ints(b, pair, 2));
  }
  const char *settings = rank == 3 ? tauto_keras_text(b, "'cropping': %s", margins)
                                   : tauto_keras_text(b, "'cropping': [%s], 'data_format': 'channels_last'", margins);
  return KERAS_LAYER(b, tauto_keras_text(b, "Cropping%dD", rank - 2), settings, type, l->in[0]);
}

/* ---- Bounds that are computed ---- */

/* The bound as an int32 scalar that counts from the front, within the limits that ONNX gives it. */
static tauto_value *resolved_bound(const keras_lowering *l, axis_slice s, int position) {
  tauto_builder *b = l->b;
  tauto_value *bound = tauto_emit_element(b, l->in[position], s.entry),
              *size = tauto_emit_scalar_size(b, l->in[0], s.axis);
  tauto_dim known = position == STARTS ? s.start : s.end;
  if (tauto_dim_is_fixed(known)) bound = tauto_const_int(b, within_int32(known.constant));
  if (!tauto_dim_is_nonnegative(known))
    bound = EMIT(b, where, EMIT_SCALAR(b, less, bound, 0), EMIT(b, add, bound, size), bound);
  bound = EMIT(b, min, bound, s.step < 0 ? EMIT_SCALAR(b, sub, size, 1) : size);
  return tauto_emit_cast(b, EMIT_SCALAR(b, max, bound, s.step < 0 && position == ENDS ? -1 : 0), TAUTO_INT32);
}

/* For the first elements of a table of fixed length, such as one of positions. */
static tauto_value *ruler_up_to_end(tauto_builder *b, axis_slice s, tauto_dim length) {
  if (s.step < 0 || !tauto_dim_is_fixed(s.size) || !tauto_dim_is_fixed(s.start) || s.start.constant < 0 ||
      !tauto_dim_is_nonnegative(s.end))
    return NULL;
  tauto_type type = keras_vector_type(TAUTO_INT32, length);
  keras_subscript part = {
      .start = within_int32(s.start.constant), .stops = true, .stop = s.size.constant, .step = s.step};
  return tauto_keras_get_item(b, tauto_keras_ruler(b, s.end), &part, &type);
}

static tauto_value *ruler_between(const keras_lowering *l, axis_slice s, tauto_value *start, tauto_dim length) {
  tauto_builder *b = l->b;
  double step = (double)llabs(s.step);
  tauto_value *end = resolved_bound(l, s, ENDS);
  tauto_value *span = EMIT_SCALAR(b, max, s.step < 0 ? EMIT(b, sub, start, end) : EMIT(b, sub, end, start), 0);
  if (step > 1) span = EMIT_SCALAR(b, div, EMIT_SCALAR(b, add, tauto_emit_cast(b, span, TAUTO_INT64), step - 1), step);
  return tauto_keras_ruler_or_count(b, length, span);
}

static tauto_value *gather_slice(const keras_lowering *l, tauto_value *x, axis_slice s) {
  tauto_builder *b = l->b;
  tauto_dim length = l->type->dims[s.axis];
  tauto_value *start = resolved_bound(l, s, STARTS), *ruler = tauto_keras_ruler(b, length);
  if (!ruler) ruler = ruler_up_to_end(b, s, length);
  if (!ruler) ruler = ruler_between(l, s, start, length);
  tauto_value *positions = tauto_keras_positions_on(b, ruler);
  if (!positions || !x) return NULL;
  if (s.step != 1) positions = EMIT_SCALAR(b, mul, positions, (double)s.step);
  if (!tauto_dim_is(s.start, 0)) positions = EMIT(b, add, positions, start);
  tauto_type type = x->type;
  type.dims[s.axis] = length;
  return KERAS_NUMPY(b, "Take", tauto_keras_text(b, "'axis': %d", s.axis), &type, x, positions);
}

/* ---- The operators ---- */

/* Gives the number of axes that the node slices, or -1 after a failure. */
static int describe(const keras_lowering *l, axis_slice *slices) {
  tauto_contents starts = tauto_contents_of(l->in[STARTS]), ends = tauto_contents_of(l->in[ENDS]);
  tauto_ints axes, steps;
  if (starts.count < 0 || ends.count != starts.count)
    (void)TAUTO_CANNOT_LOWER(l->b, l->node, "over an unknown number of axes");
  if (!tauto_needs_ints(l->b, l->node, tauto_node_input(l->node, AXES), "axes", &axes) ||
      !tauto_needs_ints(l->b, l->node, tauto_node_input(l->node, STEPS), "steps", &steps))
    return -1;
  for (int i = 0; i < starts.count; i++) {
    int axis = axes.count ? tauto_axis_of(axes.at[i], l->type->rank) : i;
    slices[i] = (axis_slice){.entry = i,
                             .axis = axis,
                             .size = l->in[0]->type.dims[axis],
                             .start = starts.at[i],
                             .end = ends.at[i],
                             .step = steps.count ? within_int32(steps.at[i]) : 1};
  }
  return starts.count;
}

static tauto_value *write_slice(const keras_lowering *l) {
  tauto_builder *b = l->b;
  axis_slice slices[TAUTO_MOST_CONTENTS];
  keras_subscript subscripts[TAUTO_MAX_RANK] = {0};
  tauto_value *x = l->in[0], *y = NULL;
  tauto_type type = x->type;
  unsigned flipped = 0, computed = 0;
  int count = describe(l, slices);
  for (int i = 0; i < count; i++) {
    axis_slice s = slices[i];
    bool fixed = fix_bound(s.size, &s.start) && fix_bound(s.size, &s.end);
    /* Going backwards, ONNX takes the first element for a start that lies before it, where Python takes none. */
    if (!fixed || (s.step < 0 && s.start.constant < -1 && !tauto_dim_is_fixed(s.size))) {
      computed |= 1U << i;
      continue;
    }
    subscripts[s.axis] = subscript_of(s);
    type.dims[s.axis] = l->type->dims[s.axis];
    if (s.step < 0) flipped |= 1U << s.axis;
  }
  if (count < 0) return NULL;
  if (flipped) x = KERAS_NUMPY(b, "Flip", tauto_keras_text(b, "'axis': %s", tauto_keras_axes(b, flipped)), &x->type, x);
  if (!flipped && !tauto_type_same_shape(&type, &l->in[0]->type)) y = cropped(l, subscripts, &type);
  if (!y) y = tauto_keras_get_item(b, x, subscripts, &type);
  for (int i = 0; i < count; i++)
    if (computed >> i & 1) y = gather_slice(l, y, slices[i]);
  return y;
}

static tauto_value *split_at_fixed_places(const keras_lowering *l, int axis) {
  tauto_builder *b = l->b;
  int count = l->node->out_count;
  tauto_arena *arena = &b->graph->arena;
  int64_t *places = tauto_builder_need(b, tauto_arena_alloc(arena, (size_t)count, sizeof *places));
  tauto_type *types = tauto_builder_need(b, tauto_arena_alloc(arena, (size_t)count, sizeof *types));
  for (int i = 0; places && types && i < count; i++) {
    types[i] = l->node->out[i]->type;
    if (!tauto_dim_is_fixed(types[i].dims[axis])) return NULL;
    places[i] = (i ? places[i - 1] : 0) + types[i].dims[axis].constant;
  }
  if (!places || !types) return NULL;
  keras_written written = {.class_name = "Split",
                           .module = "numpy",
                           .settings = tauto_keras_text(b, "'indices_or_sections': %s, 'axis': %d",
                                                        tauto_keras_ints(b, places, count - 1), axis),
                           .types = types};
  const tauto_node *parts = tauto_keras_add(b, written, l->in, 1, count);
  if (parts) memcpy(l->results, parts->out, (size_t)count * sizeof(tauto_value *));
  return parts ? parts->out[0] : NULL;
}

static tauto_value *write_split(const keras_lowering *l) {
  tauto_builder *b = l->b;
  int axis = keras_axis_of(l->node), last = l->node->out_count - 1;
  if (last == 0) return l->in[0];
  tauto_value *y = tauto_dim_is_fixed(l->in[0]->type.dims[axis]) ? split_at_fixed_places(l, axis) : NULL;
  if (y) return y;
  tauto_value *sizes = tauto_emit_split_sizes(b, l->node), *start = CONST_INTS(b, 0);
  for (int i = 0; i <= last; i++) {
    tauto_value *end = i == last ? CONST_INTS(b, INT64_MAX) : EMIT(b, add, start, tauto_emit_element(b, sizes, i));
    l->results[i] = tauto_emit_slice_between(b, l->in[0], axis, start, end);
    start = end;
  }
  return l->results[0];
}

const keras_op_writer tauto_keras_slice_writers[] = {
    {.op = &tauto_op_slice, .write = write_slice},
    {.op = &tauto_op_split, .write = write_split},
    {0},
};
