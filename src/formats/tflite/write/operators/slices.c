/* Writes slices, reversals and pads. */
#include "formats/tf_ops/write/slice.h"
#include "formats/tflite/write/operators/tables.h"
#include "passes/lower/decompose/pad.h"
#include "passes/lower/decompose/ranks.h"
#include "passes/lower/signs.h"

enum { STARTS = 1, ENDS, AXES, STEPS };
enum { PADS = 1, VALUE };

/* The GPU delegate slices and pads only tensors of three or four axes. */
static tauto_value *with_more_axes(const lite_lowering *l) {
  bool too_few = l->profile->runtime == LITE_FOR_GPU && l->type->rank < LITE_GPU_RANK - 1 && tauto_is_float(l->in[0]);
  return too_few ? tauto_emit_with_fewer_axes(l->b, l->node, LITE_GPU_RANK, l->results) : NULL;
}

/* XNNPACK takes a SLICE more readily than a STRIDED_SLICE. A size of -1 keeps the rest of an axis. */
static tauto_value *write_slice(const lite_lowering *l) {
  const tauto_type *x = &l->in[0]->type;
  const tauto_value *steps = tauto_node_input(l->node, STEPS);
  int64_t begin[TAUTO_MAX_RANK] = {0}, sizes[TAUTO_MAX_RANK];
  tauto_ints starts, axes;
  if (x->rank < 1 || !tauto_ints_of(l->in[STARTS], &starts) || !tauto_ints_of(tauto_node_input(l->node, AXES), &axes) ||
      (steps && !tauto_all_ints_are(steps, 1)))
    return NULL;
  for (int axis = 0; axis < x->rank; axis++)
    sizes[axis] = tauto_dim_is_fixed(x->dims[axis]) ? x->dims[axis].constant : -1;
  for (int i = 0; i < starts.count; i++) {
    int axis = axes.count ? tauto_axis_of(axes.at[i], x->rank) : i;
    int64_t whole = sizes[axis], start = starts.at[i];
    if (whole < 0 || !tauto_dim_is_fixed(l->type->dims[axis])) return NULL;
    begin[axis] = tauto_clamp(start < 0 ? start + whole : start, 0, whole);
    sizes[axis] = l->type->dims[axis].constant;
  }
  return LITE_WRITE(l, NULL, l->in[0], tauto_const_ints(l->b, begin, x->rank), tauto_const_ints(l->b, sizes, x->rank));
}

/* The kernel adds sizes and steps to the ends in int32. */
static tauto_value *within_int32(tauto_builder *b, tauto_value *list) {
  enum { FAR = 1 << 30 };
  return list && !list->constant && tauto_fits_int32(list) ? list : tauto_emit_clip(b, list, -FAR, FAR);
}

static tauto_value *write_strided_slice(const lite_lowering *l) {
  tauto_builder *b = l->b;
  tauto_tf_slice slice = tauto_tf_slice_of(b, l->node, l->in[0]->type.rank);
  if (slice.gathered) return slice.gathered;
  /* XNNPACK takes an end of 0 for that of the axis. */
  tauto_ints ends, steps;
  if (slice.strides && tauto_ints_of(slice.end, &ends) && tauto_ints_of(slice.strides, &steps)) {
    for (int axis = 0; axis < ends.count; axis++)
      if (!ends.at[axis] && steps.at[axis] > 0) ends.at[axis] = -INT32_MAX;
    slice.end = tauto_const_ints(b, ends.at, (int)ends.count);
  }
  return LITE_WRITE(
      l,
      LITE_WITH([LITE_STRIDED_SLICE_BEGIN_MASK] = (double)slice.begin_mask, [LITE_STRIDED_SLICE_END_MASK] =
                                                                                (double)slice.end_mask),
      l->in[0], within_int32(b, slice.begin), within_int32(b, slice.end), within_int32(b, slice.strides));
}

static tauto_value *write_reverse_sequence(const lite_lowering *l) {
  const tauto_reverse_sequence_attrs *attrs = l->node->attrs;
  int rank = l->in[0]->type.rank;
  if (!tauto_needs_rank(l->b, l->node, l->in[0])) return NULL;
  return LITE_WRITE(l,
                    LITE_WITH([LITE_REVERSE_SEQUENCE_SEQ_DIM] = tauto_axis_of(attrs->time_axis, rank),
                              [LITE_REVERSE_SEQUENCE_BATCH_DIM] = tauto_axis_of(attrs->batch_axis, rank)),
                    l->in[0], l->in[1]);
}

static int mode_of(const lite_lowering *l) { return ((const tauto_pad_attrs *)l->node->attrs)->mode; }

/* It becomes a PAD later, once it is known which level stands for zero. */
static tauto_value *write_pad(const lite_lowering *l) {
  tauto_value *pairs = mode_of(l) == TAUTO_FILL_CONSTANT ? tauto_emit_pad_pairs(l->b, l->node) : NULL;
  tauto_value *value = tauto_node_input(l->node, VALUE);
  if (!pairs) return NULL;
  if (!tauto_never_negative(l->in[PADS])) return tauto_emit_pad_and_crop(l->b, l->node, pairs);
  return LITE_WRITE(l, NULL, l->in[0], pairs,
                    value ? tauto_emit_scalar(l->b, value) : tauto_const_like(l->b, l->in[0], 0));
}

/* The GPU delegate only reflects. */
static tauto_value *write_mirror_pad(const lite_lowering *l) {
  tauto_value *pairs = mode_of(l) != TAUTO_FILL_CONSTANT ? tauto_emit_pad_pairs(l->b, l->node) : NULL;
  bool reflects = mode_of(l) == TAUTO_FILL_REFLECT;
  if (!pairs) return NULL;
  if (!tauto_never_negative(l->in[PADS])) return tauto_emit_pad_and_crop(l->b, l->node, pairs);
  if (!tauto_pad_mirrors_once(l->node, pairs) || (!reflects && l->profile->runtime == LITE_FOR_GPU))
    return tauto_emit_pad_by_positions(l->b, l->node, pairs);
  return LITE_WRITE(l, LITE_WITH([LITE_MIRROR_PAD_MODE] = reflects ? LITE_MIRROR_REFLECT : LITE_MIRROR_SYMMETRIC),
                    l->in[0], pairs);
}

const lite_op_writer tauto_lite_slice_writers[] = {
    LITE_REWRITE(pad, with_more_axes),
    LITE_ROW(pad, PADV2, write_pad),
    LITE_ROW(pad, MIRROR_PAD, write_mirror_pad),
    LITE_ROW(reverse_sequence, REVERSE_SEQUENCE, write_reverse_sequence),
    LITE_REWRITE(slice, with_more_axes),
    LITE_ROW(slice, SLICE, write_slice),
    LITE_ROW(slice, STRIDED_SLICE, write_strided_slice),
    {0},
};
