/* Functions that pick or place elements. */
#include "formats/keras/call/arguments.h"
#include "formats/keras/functions/function.h"

/* The inputs and masks of a StridedSlice. */
typedef struct {
  tauto_value *bounds[3][TAUTO_MAX_RANK]; /* starts, stops and steps */
  int64_t open[3], ellipsis, added, dropped;
  int count;
} subscripts;

static void add_subscript(keras_function_call *c, subscripts *s, json_object *item) {
  static const char *const keys[] = {"start", "stop", "step"};
  int64_t bit = (int64_t)1 << s->count;
  json_object *class_name = tauto_json_get(item, "class_name");
  json_object *slice = tauto_json_is_word(class_name, "__slice__") ? tauto_json_get(item, "config") : item;
  keras_operand parts[3] = {0};
  if (!item) {
    s->added |= bit;
  } else if (tauto_json_is_word(class_name, "__ellipsis__")) {
    s->ellipsis |= bit;
  } else if (tauto_json_has(slice, "start")) {
    for (int i = 0; i < 3; i++) parts[i] = tauto_keras_operand_in(slice, keys[i]);
  } else {
    s->dropped |= bit;
    parts[0] = parts[1] = (keras_operand){.json = item};
  }
  for (int i = 0; i < 3; i++) {
    if (!parts[i].json) s->open[i] |= bit;
    tauto_value *bound = parts[i].json ? tauto_keras_operand(c->call, parts[i], TAUTO_INT64) : tauto_const_int(c->b, 1);
    if (bound && (bound->type.rank != 0 || json_object_is_type(parts[i].json, json_type_boolean)))
      (void)FUNCTION_REFUSE(c, "with an index that is not one integer");
    s->bounds[i][s->count] = bound;
  }
  s->count++;
}

static tauto_value *get_item(keras_function_call *c) {
  json_object *key = tauto_parameter_given(c, "key").json;
  bool several = tauto_json_is_list(key) && !tauto_keras_reference(key);
  size_t count = several ? tauto_json_length(key) : 1;
  if (count > TAUTO_MAX_RANK) return FUNCTION_REFUSE(c, "with %zu indices", count);
  if (count == 0) return c->in[0];
  subscripts s = {0};
  for (size_t i = 0; i < count; i++) add_subscript(c, &s, several ? tauto_json_at(key, i) : key);
  tauto_value *in[4] = {c->in[0]};
  for (int i = 0; i < 3; i++) in[1 + i] = tauto_tf_emit(c->b, "Pack", NULL, s.bounds[i], s.count);
  const tauto_tf_attr *masks =
      TAUTO_TF_ATTRS({"begin_mask", .integer = s.open[0]}, {"end_mask", .integer = s.open[1]},
                     {"ellipsis_mask", .integer = s.ellipsis}, {"new_axis_mask", .integer = s.added},
                     {"shrink_axis_mask", .integer = s.dropped});
  return tauto_tf_emit(c->b, "StridedSlice", masks, in, 4);
}

static tauto_value *strided_slice(keras_function_call *c) {
  if (!c->in[3]) c->in[3] = FUNCTION_TF(c, "OnesLike", c->in[1]);
  return tauto_keras_apply_tf_op(c);
}

static tauto_value *gather(keras_function_call *c) {
  if (!c->in[2]) c->in[2] = tauto_const_int(c->b, tauto_parameter_int(c, "batch_dims", 0));
  return tauto_keras_apply_tf_op(c);
}

/* Several tensors would be the shards of one table. */
static tauto_value *look_up(keras_function_call *c) {
  json_object *table = tauto_parameter_given(c, "params").json;
  if (tauto_keras_tensor(c->call, tauto_json_at(table, 0))) return FUNCTION_REFUSE(c, "in a list of tensors");
  return tauto_keras_apply_tf_op(c);
}

static tauto_value *gather_nd(keras_function_call *c) {
  tauto_gather_nd_attrs attrs = {.batch_dims = tauto_parameter_int(c, "batch_dims", 0)};
  if (attrs.batch_dims == 0) return FUNCTION_TF(c, "GatherNd", c->in[0], c->in[1]);
  return EMIT_ATTRS(c->b, gather_nd, &attrs, c->in[0], tauto_emit_int64(c->b, c->in[1]));
}

static tauto_value *take(keras_function_call *c) {
  int axis;
  tauto_value *x = tauto_keras_input_and_axis(c, &axis);
  return EMIT_AXIS(c->b, gather, axis, x, c->in[1]);
}

/* Along the other axes, the input and the indices broadcast against each other. */
static tauto_value *take_along_axis(keras_function_call *c) {
  tauto_builder *b = c->b;
  int axis;
  tauto_value *both[] = {tauto_keras_input_and_axis(c, &axis), c->in[1]}, *widened[2];
  for (int i = 0; i < 2; i++) {
    tauto_value *before = tauto_emit_sizes(b, both[!i], 0, axis),
                *after = tauto_emit_sizes(b, both[!i], axis + 1, TAUTO_MAX_RANK);
    widened[i] = EMIT(b, expand, both[i], EMIT_AXIS(b, concat, 0, before, CONST_INTS(b, 1), after));
  }
  return EMIT_AXIS(b, gather_elements, axis, widened[0], widened[1]);
}

static tauto_value *boolean_mask(keras_function_call *c) {
  tauto_builder *b = c->b;
  int axis = tauto_parameter_axis(c, "axis", 0, c->in[0]->type.rank), count = c->in[1]->type.rank;
  if (count < 1 || axis + count > c->in[0]->type.rank)
    return tauto_builder_fail(b, TAUTO_BAD_MODEL, "the mask does not fit");
  tauto_value *chosen = tauto_emit_squeeze(b, EMIT(b, non_zero, EMIT_RESHAPE(b, c->in[1], -1)), 0);
  return EMIT_AXIS(b, gather, axis, tauto_emit_merge(b, c->in[0], axis, count), chosen);
}

static tauto_value *where(keras_function_call *c) {
  if (c->in[1] || c->in[2]) return tauto_keras_apply_tf_op(c);
  return function_in_keras_3(c) ? FUNCTION_REFUSE(c, "of a condition alone") : FUNCTION_TF(c, "Where", c->in[0]);
}

static tauto_value *scatter_update(keras_function_call *c) {
  if (!tauto_parameter_given(c, "reduction").json)
    return FUNCTION_TF(c, "TensorScatterUpdate", c->in[0], c->in[1], c->in[2]);
  tauto_scatter_attrs attrs = {
      .reduction = TAUTO_SCATTER_ADD + tauto_parameter_word(c, "reduction", KERAS_WORDS("add", "mul", "max", "min"))};
  return EMIT_ATTRS(c->b, scatter_nd, &attrs, c->in[0], tauto_emit_cast(c->b, c->in[1], TAUTO_INT64), c->in[2]);
}

/* It gives a vector of positions for each axis. */
static tauto_value *nonzero(keras_function_call *c) {
  tauto_builder *b = c->b;
  tauto_value *vectors[TAUTO_MAX_RANK];
  int rank = c->in[0]->type.rank;
  if (rank == 0) return FUNCTION_REFUSE(c, "of a scalar");
  tauto_value *rows = tauto_emit_cast(b, EMIT(b, non_zero, c->in[0]), TAUTO_INT32);
  for (int axis = 0; axis < rank; axis++) vectors[axis] = EMIT(b, gather, rows, tauto_const_int(b, axis));
  return tauto_keras_outputs(c->call, vectors, (size_t)rank);
}

static tauto_value *one_hot(keras_function_call *c) {
  tauto_builder *b = c->b;
  tauto_value *on = c->in[2], *off = c->in[3];
  bool plain = !tauto_parameter_given(c, "on_value").json && !tauto_parameter_given(c, "off_value").json;
  tauto_dtype dtype = tauto_parameter_dtype(c, "dtype", plain ? TAUTO_FLOAT32 : on->type.dtype);
  on = tauto_emit_cast(b, on, dtype);
  off = tauto_emit_cast(b, off, dtype);
  const tauto_tf_attr *attrs = TAUTO_TF_ATTRS({"axis", .integer = tauto_parameter_int(c, "axis", -1)});
  return TAUTO_TF_EMIT(b, "OneHot", attrs, c->in[0], c->in[1], on, off);
}

/* The variants of a triangle. */
enum { LOWER, UPPER };

static tauto_value *triangle(keras_function_call *c) {
  tauto_builder *b = c->b;
  tauto_value *rows = tauto_emit_trailing_axes(b, tauto_emit_iota(b, tauto_emit_scalar_size(b, c->in[0], -2)), 1);
  tauto_value *offsets = EMIT(b, sub, tauto_emit_iota(b, tauto_emit_scalar_size(b, c->in[0], -1)), rows);
  double diagonal = (double)tauto_parameter_int(c, "k", 0);
  tauto_value *kept = c->function->variant == UPPER ? EMIT_SCALAR(b, greater, offsets, diagonal - 1)
                                                    : EMIT_SCALAR(b, less, offsets, diagonal + 1);
  return tauto_emit_where_else(b, kept, c->in[0], 0);
}

static const keras_parameter scatter_parameters[] = {
    OPERAND("tensor"), INDICES("indices"), OPERAND("updates"), SETTING("bad_indices_policy"), {.names = {NULL}}};
static const keras_parameter segment_parameters[] = {OPERAND("data"), INDICES("segment_ids"), {.names = {NULL}}};
static const keras_parameter unsorted_segment_parameters[] = {
    OPERAND("data"), INDICES("segment_ids"), INDICES("num_segments"), {.names = {NULL}}};

const keras_function tauto_keras_indexing_functions[] = {
    {.names = {"tf.__operators__.getitem", "ops.GetItem"},
     .parameters = PARAMETERS(OPERAND("x"), UNCHECKED("key", "slice_spec")),
     .emit = get_item},
    {.names = {"tf.slice", "ops.Slice"},
     .parameters = PARAMETERS(OPERAND("inputs"), INDICES("begin", "start_indices"), INDICES("size", "shape")),
     .tf_op = "Slice"},
    {.names = {"tf.strided_slice"},
     .parameters = PARAMETERS(OPERAND("input_"), INDICES("begin"), INDICES("end"), OPTIONAL_INDICES("strides"),
                              SETTING("begin_mask"), SETTING("end_mask"), SETTING("ellipsis_mask"),
                              SETTING("new_axis_mask"), SETTING("shrink_axis_mask")),
     .emit = strided_slice,
     .tf_op = "StridedSlice"},
    {.names = {"tf.gather"},
     .parameters = PARAMETERS(OPERAND("params"), INDICES("indices"), OPTIONAL_INDICES("axis"), SETTING("batch_dims"),
                              UNCHECKED("validate_indices")),
     .emit = gather,
     .tf_op = "GatherV2"},
    {.names = {"tf.nn.embedding_lookup"},
     .parameters =
         PARAMETERS(OPERAND("params"), INDICES("ids"), UNCHECKED("validate_indices"), UNCHECKED("partition_strategy")),
     .emit = look_up,
     .tf_op = "Gather"},
    {.names = {"tf.gather_nd"},
     .parameters =
         PARAMETERS(OPERAND("params"), INDICES("indices"), SETTING("batch_dims"), REFUSED("bad_indices_policy")),
     .emit = gather_nd},
    {.names = {"ops.Take"}, .parameters = PARAMETERS(OPERAND("x"), INDICES("indices"), SETTING("axis")), .emit = take},
    {.names = {"ops.TakeAlongAxis"},
     .parameters = PARAMETERS(OPERAND("x"), INDICES("indices"), SETTING("axis")),
     .emit = take_along_axis},
    {.names = {"tf.boolean_mask"},
     .parameters = PARAMETERS(OPERAND("tensor"), CONDITION("mask"), SETTING("axis")),
     .emit = boolean_mask},
    {.names = {"tf.where", "ops.Where"},
     .parameters = PARAMETERS(CONDITION("condition"), OPTIONAL_OPERAND("x", "x1"), OPTIONAL_OPERAND("y", "x2")),
     .emit = where,
     .tf_op = "SelectV2"},
    {.names = {"tf.compat.v1.where"},
     .parameters = PARAMETERS(CONDITION("condition"), OPTIONAL_OPERAND("x"), OPTIONAL_OPERAND("y")),
     .emit = where,
     .tf_op = "Select"},
    {.names = {"tf.one_hot", "ops.OneHot"},
     .parameters = PARAMETERS(INDICES("x"), INDICES("depth", "num_classes"), OPERAND_OR(1, "on_value"),
                              OPERAND_OR(0, "off_value"), SETTING("axis"), SETTING("dtype"), REFUSED("sparse")),
     .emit = one_hot},
    {.names = {"tf.linalg.band_part"},
     .parameters = PARAMETERS(OPERAND("input"), INDICES("num_lower"), INDICES("num_upper")),
     .tf_op = "MatrixBandPart"},
    {.names = {"ops.Tril"}, .parameters = PARAMETERS(OPERAND("x"), SETTING("k")), .emit = triangle, .variant = LOWER},
    {.names = {"ops.Triu"}, .parameters = PARAMETERS(OPERAND("x"), SETTING("k")), .emit = triangle, .variant = UPPER},
    {.names = {"tf.scatter_nd", "ops.Scatter"},
     .parameters =
         PARAMETERS(INDICES("indices"), OPERAND("updates", "values"), INDICES("shape"), SETTING("bad_indices_policy")),
     .tf_op = "ScatterNd"},
    {.names = {"ops.ScatterUpdate"},
     .parameters = PARAMETERS(OPERAND("inputs"), INDICES("indices"), OPERAND("updates"), SETTING("reduction")),
     .emit = scatter_update},
    {.names = {"ops.Nonzero"}, .parameters = PARAMETERS(OPERAND("x")), .emit = nonzero},
    {.names = {"tf.tensor_scatter_nd_update"}, .parameters = scatter_parameters, .tf_op = "TensorScatterUpdate"},
    {.names = {"tf.tensor_scatter_nd_add"}, .parameters = scatter_parameters, .tf_op = "TensorScatterAdd"},
    {.names = {"tf.tensor_scatter_nd_sub"}, .parameters = scatter_parameters, .tf_op = "TensorScatterSub"},
    {.names = {"tf.tensor_scatter_nd_max"}, .parameters = scatter_parameters, .tf_op = "TensorScatterMax"},
    {.names = {"tf.tensor_scatter_nd_min"}, .parameters = scatter_parameters, .tf_op = "TensorScatterMin"},
    {.names = {"tf.math.segment_sum"}, .parameters = segment_parameters, .tf_op = "SegmentSum"},
    {.names = {"tf.math.unsorted_segment_sum"},
     .parameters = unsorted_segment_parameters,
     .tf_op = "UnsortedSegmentSum"},
    {.names = {"tf.math.segment_prod"}, .parameters = segment_parameters, .tf_op = "SegmentProd"},
    {.names = {"tf.math.unsorted_segment_prod"},
     .parameters = unsorted_segment_parameters,
     .tf_op = "UnsortedSegmentProd"},
    {.names = {"tf.math.segment_max"}, .parameters = segment_parameters, .tf_op = "SegmentMax"},
    {.names = {"tf.math.unsorted_segment_max"},
     .parameters = unsorted_segment_parameters,
     .tf_op = "UnsortedSegmentMax"},
    {.names = {"tf.math.segment_min"}, .parameters = segment_parameters, .tf_op = "SegmentMin"},
    {.names = {"tf.math.unsorted_segment_min"},
     .parameters = unsorted_segment_parameters,
     .tf_op = "UnsortedSegmentMin"},
    {.names = {NULL}},
};
