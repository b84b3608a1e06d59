/* Operators on shapes, indices and axes that TensorFlow lacks, or that TFLite's kernels take otherwise. */
#include <math.h>

#include "formats/tf_ops/core/complex.h"
#include "formats/tflite/read/operators/tables.h"
#include "formats/tflite/read/quantized/readers.h"
#include "ops/control/flow.h"

static tauto_value *scalar(tauto_builder *b, int64_t integer) {
  return tauto_emit_reshape(b, CONST_INTS(b, integer), NULL, 0);
}

static tauto_value *gather(lite_call *c) {
  return tauto_lite_apply_tf_op(
      c, (tauto_value *[]){c->in[0], c->in[1], scalar(c->b, tauto_lite_int(c, LITE_GATHER_AXIS, 0))}, 3);
}

static tauto_value *look_up(lite_call *c) { return EMIT(c->b, gather, c->in[1], c->in[0]); }

static tauto_value *concatenate(lite_call *c) {
  tauto_axis_attrs axis = {.axis = tauto_lite_int(c, LITE_CONCATENATION_AXIS, 0)};
  return tauto_lite_activate(c, tauto_emit_list(c->b, &tauto_op_concat, &axis, c->in, c->in_count));
}

/* Old files have the shape in the options, where [0] stands for a scalar. */
static tauto_value *reshape(lite_call *c) {
  tauto_value *shape = tauto_lite_input(c, 1);
  if (!shape || shape->type.rank != 1 || shape->type.dtype != TAUTO_INT32) {
    tauto_ints sizes = tauto_lite_ints(c, LITE_RESHAPE_NEW_SHAPE);
    shape = tauto_const_ints(c->b, sizes.at, sizes.count == 1 && sizes.at[0] == 0 ? 0 : (int)sizes.count);
  }
  return tauto_lite_apply_tf_op(c, (tauto_value *[]){c->in[0], shape}, 2);
}

static tauto_value *mirror_pad(lite_call *c) {
  bool reflects = tauto_lite_byte(c, LITE_MIRROR_PAD_MODE) == LITE_MIRROR_REFLECT;
  return tauto_lite_apply_with(c, (tauto_tf_attr)TF_TEXT_ATTR("mode", reflects ? "REFLECT" : "SYMMETRIC"));
}

/* The start is moved as far as it takes for the update to fit. */
static tauto_value *update_slice(lite_call *c) {
  tauto_builder *b = c->b;
  tauto_value *whole = EMIT(b, shape, c->in[0]), *part = EMIT(b, shape, c->in[1]);
  tauto_value *room = EMIT(b, sub, whole, part), *start = tauto_emit_cast(b, c->in[2], TAUTO_INT64);
  start = EMIT(b, min, EMIT_SCALAR(b, max, start, 0), room);
  tauto_value *pads = EMIT_AXIS(b, concat, 0, start, EMIT(b, sub, room, start));
  tauto_value *ones = EMIT(b, expand, tauto_const_reals(b, TAUTO_FLOAT32, &(double){1}, 1), part);
  tauto_value *inside = tauto_emit_cast(b, EMIT(b, pad, ones, pads), TAUTO_BOOL);
  tauto_value *y = EMIT(b, where, inside, EMIT(b, pad, c->in[1], pads), c->in[0]);
  return TAUTO_TF_EMIT(b, "Reshape", NULL, y, whole);
}

/* Each float is the one before it plus the step, so their errors add up, unless the step has too few digits for any. */
static tauto_value *range(lite_call *c) {
  enum { START, STEP = 2, FINEST_EXACT = 4 };
  tauto_builder *b = c->b;
  tauto_value *exact = tauto_lite_apply_tf_op(c, c->in, c->in_count);
  double step;
  if (!exact || !tauto_dtype_in(exact->type.dtype, TAUTO_FLOATS) ||
      (tauto_scalar_of(c->in[STEP], &step) && fmod(step * FINEST_EXACT, 1) == 0))
    return exact;
  tauto_value *count = tauto_emit_size(b, exact, 0, 1), *start = tauto_emit_scalar(b, c->in[START]);
  if (!start) return NULL;
  tauto_builder body = tauto_body_new(b);
  tauto_body_input(&body, NULL);
  tauto_value *going = tauto_body_input(&body, NULL), *now = tauto_body_input(&body, &start->type);
  tauto_value *next = EMIT(&body, add, now, tauto_emit_scalar(b, c->in[STEP]));
  tauto_body_finish(b, &body, (tauto_value *[]){going, next, now}, 3);
  tauto_node *loop = tauto_emit_loop(b, tauto_emit_scalar(b, count), NULL, &start, 1, &body);
  return loop ? tauto_emit_reshape_to(b, loop->out[1], &count, 1) : NULL;
}

static tauto_value *reduce(lite_call *c) {
  c->in[1] = tauto_lite_reduced_axes(c);
  return tauto_lite_apply_tf_op(c, c->in, c->in_count);
}

static tauto_value *squeeze(lite_call *c) {
  tauto_ints axes = tauto_lite_ints(c, LITE_SQUEEZE_DIMS);
  if (tauto_tf_is_complex(c->out_type))
    return tauto_lite_apply_with(c, (tauto_tf_attr)TF_INTS_ATTR("squeeze_dims", axes));
  return EMIT(c->b, squeeze, c->in[0], axes.count ? tauto_lite_distinct_axes(c, &axes) : NULL);
}

/* An end that is an offset counts from the element at which the slice starts, and never wraps round. */
static tauto_value *strided_slice(lite_call *c) {
  enum { BEGIN = 1, END };
  tauto_builder *b = c->b;
  if (!tauto_lite_byte(c, LITE_STRIDED_SLICE_OFFSET)) return tauto_lite_apply_tf_op(c, c->in, c->in_count);
  for (size_t mask = LITE_STRIDED_SLICE_BEGIN_MASK; mask <= LITE_STRIDED_SLICE_NEW_AXIS_MASK; mask++)
    if (tauto_lite_int(c, mask, 0)) return LITE_REFUSE(c, "with both masks and offsets for ends");
  tauto_value *sizes = EMIT(b, shape, c->in[0]), *start = c->in[BEGIN];
  sizes = EMIT(b, slice, sizes, CONST_INTS(b, 0), tauto_emit_size(b, start, 0, 1));
  sizes = tauto_emit_cast(b, sizes, start->type.dtype);
  tauto_value *from_back = EMIT_SCALAR(b, max, EMIT(b, add, start, sizes), 0);
  start = EMIT(b, where, EMIT_SCALAR(b, less, start, 0), from_back, start);
  tauto_value *end = EMIT(b, add, start, c->in[END]), *before_all = tauto_const_like(b, start, -INT32_MAX);
  c->in[END] = EMIT(b, where, EMIT_SCALAR(b, less, end, 0), before_all, end);
  return tauto_lite_apply_tf_op(c, c->in, c->in_count);
}

const lite_operator tauto_lite_shapes[] = {
    {LITE_BUILTIN(CONCATENATION), .read = concatenate, .least_inputs = 1, LITE_OPTIONS_WITH_ACTIVATION(CONCATENATION),
     .read_quantized = tauto_lite_quantized_concat},
    {LITE_BUILTIN(DYNAMIC_UPDATE_SLICE), .read = update_slice, .least_inputs = 3, .scales = LITE_IGNORES_SCALES},
    {LITE_BUILTIN(EMBEDDING_LOOKUP), .read = look_up, .least_inputs = 2, .scales = LITE_HYBRID,
     .read_quantized = look_up},
    {LITE_BUILTIN(GATHER), .tf_op = "GatherV2", .read = gather, .least_inputs = 2, LITE_OPTIONS(GATHER),
     .attrs = {LITE_INT_ATTR("batch_dims", LITE_GATHER_BATCH_DIMS)}, .scales = LITE_IGNORES_SCALES},
    {LITE_BUILTIN(MEAN), .tf_op = "Mean", .read = reduce, .least_inputs = 2, LITE_OPTIONS(REDUCER),
     .attrs = {LITE_BOOL_ATTR("keep_dims", LITE_REDUCER_KEEP_DIMS)}, .scales = LITE_NEEDS_SCALES,
     .read_quantized = tauto_lite_quantized_reduction},
    {LITE_BUILTIN(MIRROR_PAD), .tf_op = "MirrorPad", .read = mirror_pad, LITE_OPTIONS(MIRROR_PAD),
     .scales = LITE_IGNORES_SCALES},
    {LITE_BUILTIN(RANGE), .tf_op = "Range", .read = range, .least_inputs = 3},
    {LITE_BUILTIN(REDUCE_ALL), .tf_op = "All", .read = reduce, .least_inputs = 2, LITE_OPTIONS(REDUCER),
     .attrs = {LITE_BOOL_ATTR("keep_dims", LITE_REDUCER_KEEP_DIMS)}},
    {LITE_BUILTIN(REDUCE_ANY), .tf_op = "Any", .read = reduce, .least_inputs = 2, LITE_OPTIONS(REDUCER),
     .attrs = {LITE_BOOL_ATTR("keep_dims", LITE_REDUCER_KEEP_DIMS)}},
    {LITE_BUILTIN(REDUCE_MAX), .tf_op = "Max", .read = reduce, .least_inputs = 2, LITE_OPTIONS(REDUCER),
     .attrs = {LITE_BOOL_ATTR("keep_dims", LITE_REDUCER_KEEP_DIMS)}, .scales = LITE_IGNORES_SCALES},
    {LITE_BUILTIN(REDUCE_MIN), .tf_op = "Min", .read = reduce, .least_inputs = 2, LITE_OPTIONS(REDUCER),
     .attrs = {LITE_BOOL_ATTR("keep_dims", LITE_REDUCER_KEEP_DIMS)}, .scales = LITE_IGNORES_SCALES},
    {LITE_BUILTIN(REDUCE_PROD), .tf_op = "Prod", .read = reduce, .least_inputs = 2, LITE_OPTIONS(REDUCER),
     .attrs = {LITE_BOOL_ATTR("keep_dims", LITE_REDUCER_KEEP_DIMS)}, .scales = LITE_NEEDS_SCALES,
     .read_quantized = tauto_lite_quantized_reduction},
    {LITE_BUILTIN(RESHAPE), .tf_op = "Reshape", .read = reshape, .least_inputs = 1, LITE_OPTIONS(RESHAPE),
     .scales = LITE_IGNORES_SCALES},
    {LITE_BUILTIN(SQUEEZE), .tf_op = "Squeeze", .read = squeeze, .least_inputs = 1, LITE_OPTIONS(SQUEEZE),
     .scales = LITE_IGNORES_SCALES},
    {LITE_BUILTIN(STRIDED_SLICE), .tf_op = "StridedSlice", .read = strided_slice, .least_inputs = 4,
     LITE_OPTIONS(STRIDED_SLICE),
     .attrs = {LITE_INT_ATTR("begin_mask", LITE_STRIDED_SLICE_BEGIN_MASK),
               LITE_INT_ATTR("end_mask", LITE_STRIDED_SLICE_END_MASK),
               LITE_INT_ATTR("ellipsis_mask", LITE_STRIDED_SLICE_ELLIPSIS_MASK),
               LITE_INT_ATTR("new_axis_mask", LITE_STRIDED_SLICE_NEW_AXIS_MASK),
               LITE_INT_ATTR("shrink_axis_mask", LITE_STRIDED_SLICE_SHRINK_AXIS_MASK)},
     .scales = LITE_IGNORES_SCALES},
    {LITE_BUILTIN(SUM), .tf_op = "Sum", .read = reduce, .least_inputs = 2, LITE_OPTIONS(REDUCER),
     .attrs = {LITE_BOOL_ATTR("keep_dims", LITE_REDUCER_KEEP_DIMS)}, .scales = LITE_NEEDS_SCALES,
     .read_quantized = tauto_lite_quantized_reduction},
    {0},
};
