/* Functions that go along one axis: the position of an extreme, sorting, running sums and differences. */
#include <float.h>
#include <math.h>

#include "formats/keras/functions/function.h"

/* False where no zero is negative, or where the sign of one depends on the order of a sum anyway. */
static bool has_signed_zeros(const tauto_value *x) {
  while (x->producer && (x->producer->op->traits & TAUTO_OP_RESHAPES || x->producer->op == &tauto_op_transpose ||
                         x->producer->op == &tauto_op_cast))
    x = x->producer->in[0];
  if (x->producer && x->producer->op->numerics & TAUTO_NUMERIC_UNSIGNED_ZERO) return false;
  return tauto_dtype_in(x->type.dtype, TAUTO_FLOATS);
}

/* Later releases of Keras 3 put -0 below 0, which decides among scores that were multiplied by a mask. */
static tauto_value *order_zeros(const keras_function_call *c, tauto_value *x) {
  tauto_builder *b = c->b;
  if (!x || c->call->reader->version < KERAS_VERSION(3, 9) || !tauto_dtype_in(x->type.dtype, TAUTO_FLOATS) ||
      !has_signed_zeros(x))
    return x;
  bool wide = x->type.dtype == TAUTO_FLOAT64;
  if (!wide) x = tauto_emit_cast(b, x, TAUTO_FLOAT32);
  tauto_value *negative_zero = EMIT_SCALAR(b, equal, EMIT(b, reciprocal, x), -INFINITY);
  return EMIT(b, where, negative_zero, tauto_const_like(b, x, wide ? -DBL_MIN : -FLT_MIN), x);
}

static tauto_value *position_of_extreme(keras_function_call *c) {
  tauto_builder *b = c->b;
  int axis;
  tauto_value *x = tauto_keras_input_and_axis(c, &axis);
  tauto_dtype dtype = tauto_parameter_dtype(c, "output_type", function_in_keras_3(c) ? TAUTO_INT32 : TAUTO_INT64);
  tauto_value *y = TAUTO_TF_EMIT(b, c->function->tf_op, TAUTO_TF_ATTRS({"output_type", TAUTO_TF_TYPE, dtype}),
                                 order_zeros(c, x), tauto_const_int(b, axis));
  if (!tauto_parameter_int(c, "keepdims", 0)) return y;
  return x == c->in[0] ? tauto_emit_unsqueeze(b, y, axis) : tauto_emit_trailing_axes(b, y, c->in[0]->type.rank);
}

static tauto_value *accumulate(keras_function_call *c) {
  int axis;
  tauto_dtype own = c->in[0]->type.dtype == TAUTO_BOOL ? TAUTO_INT32 : c->in[0]->type.dtype;
  tauto_value *x = tauto_emit_cast(c->b, tauto_keras_input_and_axis(c, &axis), tauto_parameter_dtype(c, "dtype", own));
  const tauto_tf_attr *attrs = TAUTO_TF_ATTRS({"exclusive", .integer = tauto_parameter_int(c, "exclusive", 0)},
                                              {"reverse", .integer = tauto_parameter_int(c, "reverse", 0)});
  return TAUTO_TF_EMIT(c->b, c->function->tf_op, attrs, x, tauto_const_int(c->b, axis));
}

/* The variants of a sort. */
enum { SORTED_VALUES, SORTED_POSITIONS };

static tauto_value *sort(keras_function_call *c) {
  tauto_builder *b = c->b;
  int axis = c->in[0]->type.rank - 1;
  bool last = !tauto_parameter_given(c, "axis").json && !tauto_parameter_is_none(c, "axis");
  tauto_value *x = last ? c->in[0] : tauto_keras_input_and_axis(c, &axis);
  tauto_top_k_attrs attrs = {.axis = axis,
                             .largest = tauto_parameter_word(c, "direction", KERAS_WORDS("ascending", "descending")),
                             .sorted = 1};
  tauto_value *in[] = {x, tauto_emit_sizes(b, x, axis, axis + 1)};
  tauto_node *sorted = tauto_emit_node(b, &tauto_op_top_k, &attrs, in, 2, 2);
  if (!sorted) return NULL;
  return c->function->variant == SORTED_POSITIONS ? tauto_emit_cast(b, sorted->out[1], TAUTO_INT32) : sorted->out[0];
}

static tauto_value *difference(keras_function_call *c) {
  enum { MOST_DIFFERENCES = 64 };
  tauto_value *x = c->in[0];
  int axis = tauto_parameter_axis(c, "axis", -1, x->type.rank);
  int64_t times = tauto_parameter_int(c, "n", 1);
  if (times < 0 || times > MOST_DIFFERENCES) return FUNCTION_REFUSE(c, "of the order %d", (int)times);
  if (times == 0) return function_returns_input(c);
  const tauto_op *op = x->type.dtype == TAUTO_BOOL ? &tauto_op_xor : &tauto_op_sub;
  for (int64_t i = 0; i < times; i++) {
    tauto_value *later = tauto_emit_slice(c->b, x, axis, 1, INT64_MAX);
    x = tauto_emit_list(c->b, op, NULL, (tauto_value *[]){later, tauto_emit_slice(c->b, x, axis, 0, -1)}, 2);
  }
  return x;
}

static tauto_value *bincount(keras_function_call *c) {
  tauto_builder *b = c->b;
  if (c->in[0]->type.rank != 1) return FUNCTION_REFUSE(c, "of anything but a vector");
  tauto_value *ids = tauto_emit_cast(b, c->in[0], TAUTO_INT64);
  tauto_value *last = EMIT_AXIS(b, concat, 0, ids, CONST_INTS(b, tauto_parameter_int(c, "minlength", 0) - 1));
  tauto_value *count = EMIT_SCALAR(b, add, tauto_emit_reduce(b, &tauto_op_reduce_max, last, NULL, true), 1);
  return tauto_emit_cast(b, tauto_emit_bincount(b, ids, count), TAUTO_INT32);
}

const keras_function tauto_keras_sorting_functions[] = {
    {.names = {"tf.math.argmax", "ops.Argmax"},
     .parameters = PARAMETERS(OPERAND("x"), SETTING("axis", "dimension"), SETTING("output_type"), SETTING("keepdims")),
     .emit = position_of_extreme,
     .tf_op = "ArgMax"},
    {.names = {"tf.math.argmin", "ops.Argmin"},
     .parameters = PARAMETERS(OPERAND("x"), SETTING("axis", "dimension"), SETTING("output_type"), SETTING("keepdims")),
     .emit = position_of_extreme,
     .tf_op = "ArgMin"},
    {.names = {"tf.math.cumsum", "ops.Cumsum"},
     .parameters =
         PARAMETERS(OPERAND("x"), SETTING("axis"), SETTING("exclusive"), SETTING("reverse"), SETTING("dtype")),
     .emit = accumulate,
     .tf_op = "Cumsum"},
    {.names = {"tf.math.cumprod", "ops.Cumprod"},
     .parameters =
         PARAMETERS(OPERAND("x"), SETTING("axis"), SETTING("exclusive"), SETTING("reverse"), SETTING("dtype")),
     .emit = accumulate,
     .tf_op = "Cumprod"},
    {.names = {"tf.math.top_k", "ops.TopK"},
     .parameters =
         PARAMETERS(OPERAND("x"), INDICES_OR(1, "k"), SETTING("sorted"), SETTING("index_type"), UNCHECKED("is_stable")),
     .tf_op = "TopKV2"},
    {.names = {"tf.sort", "ops.Sort"},
     .parameters = PARAMETERS(OPERAND("x"), SETTING("axis"), SETTING("direction")),
     .emit = sort,
     .variant = SORTED_VALUES},
    {.names = {"tf.argsort", "ops.Argsort"},
     .parameters = PARAMETERS(OPERAND("x"), SETTING("axis"), SETTING("direction"), UNCHECKED("stable")),
     .emit = sort,
     .variant = SORTED_POSITIONS},
    {.names = {"ops.Bincount"},
     .parameters = PARAMETERS(INDICES("x"), REFUSED("weights"), SETTING("minlength"), REFUSED("sparse")),
     .emit = bincount},
    {.names = {"ops.Diff"}, .parameters = PARAMETERS(OPERAND("a"), SETTING("n"), SETTING("axis")), .emit = difference},
    {.names = {NULL}},
};
