/* The families of element-wise operators, reductions and pooling. */
#include <math.h>

#include "families.h"

static tauto_value *random_function(sample *s) {
  static const tauto_op *const ops[] = {&tauto_op_relu,         &tauto_op_leaky_relu, &tauto_op_thresholded_relu,
                                        &tauto_op_elu,          &tauto_op_selu,       &tauto_op_sigmoid,
                                        &tauto_op_hard_sigmoid, &tauto_op_tanh,       &tauto_op_softplus,
                                        &tauto_op_softsign,     &tauto_op_swish,      &tauto_op_hard_swish,
                                        &tauto_op_mish,         &tauto_op_gelu,       &tauto_op_neg,
                                        &tauto_op_abs,          &tauto_op_floor,      &tauto_op_ceil,
                                        &tauto_op_reciprocal,   &tauto_op_sqrt,       &tauto_op_exp,
                                        &tauto_op_log,          &tauto_op_erf,        &tauto_op_round,
                                        &tauto_op_sign,         &tauto_op_sin,        &tauto_op_cos,
                                        &tauto_op_tan,          &tauto_op_asin,       &tauto_op_acos,
                                        &tauto_op_atan,         &tauto_op_sinh,       &tauto_op_cosh,
                                        &tauto_op_asinh,        &tauto_op_acosh,      &tauto_op_atanh,
                                        &tauto_op_celu};
  tauto_value *x = random_tensor(s, TAUTO_FLOAT32, 0);
  if (chance(s, 24)) return EMIT_ATTRS(&s->builder, gelu, &(tauto_gelu_attrs){1}, x);
  if (chance(s, 12)) return EMIT_SCALAR(&s->builder, pow, x, (double)sample_pick(s, -3, 12) / 4);
  return tauto_emit_list(&s->builder, ONE_OF(s, ops), NULL, &x, 1);
}

static tauto_value *random_broadcast(sample *s) {
  static const tauto_op *const ops[] = {&tauto_op_add, &tauto_op_sub, &tauto_op_mul,   &tauto_op_div,
                                        &tauto_op_max, &tauto_op_min, &tauto_op_prelu, &tauto_op_pow};
  tauto_tensor shape = random_shape(s, 0);
  tauto_value *operands[2];
  for (int i = 0; i < 2; i++) {
    operands[i] = random_operand(s, TAUTO_FLOAT32, shape);
    if (chance(s, 2)) operands[i] = EMIT(&s->builder, neg, operands[i]); /* one that may be overwritten */
  }
  return activate(s, tauto_emit_list(&s->builder, ONE_OF(s, ops), NULL, operands, 2));
}

/* Any of the values so far, and mostly the latest. */
static tauto_value *earlier(sample *s, tauto_value *const *values, int count) {
  return values[chance(s, 2) ? count - 1 : sample_pick(s, 0, count - 1)];
}

/* A web of operators whose errors stay small. It may outgrow one expression, and a reduction reads one from within. */
static tauto_value *random_expression(sample *s) {
  static const tauto_op *const ops[] = {&tauto_op_add, &tauto_op_sub, &tauto_op_max, &tauto_op_min, &tauto_op_mul};
  enum { MOST = 24 };
  tauto_builder *b = &s->builder;
  tauto_tensor shape = random_shape(s, 1);
  tauto_value *values[MOST] = {sample_input(s, shape.rank, shape.dims)};
  int count = (int)sample_pick(s, 2, chance(s, 4) ? MOST : 6);
  for (int i = 1; i < count; i++) {
    tauto_value *other = s->input_count < MOST_INPUTS && chance(s, 2) ? random_operand(s, TAUTO_FLOAT32, shape)
                                                                      : values[sample_pick(s, 0, i - 1)];
    const tauto_op *op = ONE_OF(s, ops);
    values[i] = tauto_emit_list(b, op, NULL, (tauto_value *[]){values[i - 1], other}, 2);
    if (i % 3 == 0 || (op == &tauto_op_mul && chance(s, 2))) values[i] = EMIT(b, sigmoid, values[i]);
  }
  if (chance(s, 2)) return values[count - 1];
  tauto_value *top = EMIT(b, reduce_max, earlier(s, values, count - 1), CONST_INTS(b, -1));
  return EMIT(b, sub, values[count - 1], top);
}

/* Some view of a new input, which has the given shape. */
static tauto_value *random_view(sample *s, tauto_tensor shape) {
  tauto_builder *b = &s->builder;
  int64_t axis = sample_pick(s, 0, shape.rank - 1), size = shape.dims[axis], start = sample_pick(s, 0, 3),
          stride = sample_pick(s, 1, 3);
  if (chance(s, 4)) {
    tauto_value *x = random_operand(s, TAUTO_FLOAT32, shape);
    return EMIT(b, expand, x, tauto_const_ints(b, shape.dims, shape.rank));
  }
  shape.dims[axis] = start + size * stride;
  tauto_ints perm = tauto_perm_moving(shape.rank, 0, chance(s, 3) ? (int)sample_pick(s, 0, shape.rank - 1) : 0);
  int64_t dims[TAUTO_MAX_RANK];
  for (int i = 0; i < shape.rank; i++) dims[perm.at[i]] = shape.dims[i];
  tauto_value *x = sample_input(s, shape.rank, dims);
  if (chance(s, 2)) x = EMIT(b, neg, x); /* one that may be overwritten */
  bool backwards = chance(s, 4);
  tauto_value *in[5] = {tauto_emit_transpose(b, x, &perm)};
  in[1] = CONST_INTS(b, backwards ? size * stride - 1 : start);
  in[2] = CONST_INTS(b, backwards ? INT64_MIN : INT64_MAX);
  in[3] = CONST_INTS(b, axis);
  in[4] = CONST_INTS(b, backwards ? -stride : stride);
  return tauto_emit_list(b, &tauto_op_slice, NULL, in, 5);
}

/* Branches that begin at views, and meet like the halves of a gate. */
static tauto_value *random_expression_of_views(sample *s) {
  tauto_builder *b = &s->builder;
  tauto_tensor shape = random_shape(s, 1);
  tauto_value *first = random_view(s, shape), *y = activate(s, first);
  for (int64_t count = sample_pick(s, 1, 4); count > 0; count--) {
    tauto_value *other = activate(s, chance(s, 4) ? first : random_view(s, shape));
    y = chance(s, 2) ? EMIT(b, sub, other, y) : EMIT(b, max, y, other);
  }
  return y;
}

static tauto_value *random_logic(sample *s, tauto_value **operands, tauto_tensor shape) {
  static const tauto_op *const comparisons[] = {&tauto_op_equal, &tauto_op_less, &tauto_op_greater,
                                                &tauto_op_less_or_equal, &tauto_op_greater_or_equal};
  static const tauto_op *const connectives[] = {&tauto_op_and, &tauto_op_or, &tauto_op_xor, &tauto_op_equal};
  tauto_builder *b = &s->builder;
  tauto_value *truth = tauto_emit_list(b, ONE_OF(s, comparisons), NULL, operands, 2);
  if (operands[0]->type.dtype == TAUTO_FLOAT32 && chance(s, 3))
    truth = EMIT(b, xor, truth, EMIT(b, is_nan, operands[0]));
  if (chance(s, 3)) truth = EMIT(b, not, truth);
  tauto_value *other = random_operand(s, TAUTO_BOOL, shape);
  if (chance(s, 2)) truth = tauto_emit_list(b, ONE_OF(s, connectives), NULL, (tauto_value *[]){truth, other}, 2);
  if (chance(s, 6)) return EMIT(b, where, other, truth, other);
  return chance(s, 2) ? truth : EMIT(b, where, truth, operands[1], operands[0]);
}

/* Operators that do not round, and a cast of their result. */
static tauto_value *random_exact_expression(sample *s) {
  static const tauto_dtype types[] = {TAUTO_FLOAT32, TAUTO_UINT8, TAUTO_INT32, TAUTO_INT64, TAUTO_BOOL, TAUTO_INT8};
  static const tauto_op *const ops[] = {&tauto_op_add, &tauto_op_sub, &tauto_op_mul, &tauto_op_div,
                                        &tauto_op_max, &tauto_op_min, &tauto_op_neg, &tauto_op_abs};
  tauto_tensor shape = random_shape(s, 0);
  tauto_dtype dtype = ONE_OF(s, types);
  tauto_value *operands[2], *y = operands[0] = random_operand(s, dtype, shape);
  if (dtype != TAUTO_BOOL && dtype != TAUTO_INT8 && !chance(s, 6)) {
    operands[1] = random_operand(s, dtype, shape);
    const tauto_op *op = ONE_OF(s, ops);
    y = dtype == TAUTO_FLOAT32 || chance(s, 3) ? random_logic(s, operands, shape)
                                               : tauto_emit_list(&s->builder, op, NULL, operands, op->most_inputs);
    if (y && y->type.dtype == TAUTO_INT32 && chance(s, 4))
      y = EMIT(&s->builder, clip, y, tauto_const_like(&s->builder, y, -1), tauto_const_like(&s->builder, y, 2));
  } else if (dtype == TAUTO_FLOAT32) { /* to the ends of the integers' ranges, and beyond */
    y = EMIT_SCALAR(&s->builder, mul, y, ldexp(1, (int)(1 << sample_pick(s, 3, 6)) - 1));
  }
  return chance(s, 2) ? y : tauto_emit_cast(&s->builder, y, ONE_OF(s, types));
}

/* Operators of integers that the GPU leaves to the CPU. */
static tauto_value *random_rare_expression(sample *s) {
  static const tauto_dtype types[] = {TAUTO_UINT8,  TAUTO_INT8,  TAUTO_INT16, TAUTO_INT32,
                                      TAUTO_UINT32, TAUTO_INT64, TAUTO_UINT64};
  static const tauto_dtype targets[] = {TAUTO_INT8,   TAUTO_INT16,  TAUTO_UINT16,
                                        TAUTO_UINT32, TAUTO_UINT64, TAUTO_FLOAT64};
  static const tauto_op *const ops[] = {
      &tauto_op_div,         &tauto_op_mod,         &tauto_op_bit_shift, &tauto_op_bitwise_and, &tauto_op_bitwise_or,
      &tauto_op_bitwise_xor, &tauto_op_bitwise_not, &tauto_op_sign,      &tauto_op_relu,        &tauto_op_abs,
      &tauto_op_max,         &tauto_op_mul,         &tauto_op_pow,       &tauto_op_less};
  tauto_builder *b = &s->builder;
  tauto_tensor shape = random_shape(s, 0);
  tauto_dtype dtype = ONE_OF(s, types);
  bool small = chance(s, 2);
  tauto_value *operands[2];
  for (int i = 0; i < 2; i++)
    operands[i] = tauto_emit_cast(b, random_operand(s, small ? TAUTO_INT16 : dtype, shape), dtype);
  const tauto_op *op = ONE_OF(s, ops);
  tauto_mod_attrs mod = {.fmod = chance(s, 2)};
  tauto_bit_shift_attrs shift = {.direction = chance(s, 2)};
  const void *attrs = op == &tauto_op_mod ? (const void *)&mod : op == &tauto_op_bit_shift ? &shift : NULL;
  tauto_value *y = tauto_emit_list(b, op, attrs, operands, op->most_inputs);
  return chance(s, 2) ? y : tauto_emit_cast(b, y, ONE_OF(s, targets));
}

/* Operators of doubles, and those of floats whose bounds or divisors are tensors. */
static tauto_value *random_real_expression(sample *s) {
  static const tauto_op *const ops[] = {
      &tauto_op_clip, &tauto_op_mod,   &tauto_op_is_inf, &tauto_op_add,   &tauto_op_sub, &tauto_op_mul,
      &tauto_op_div,  &tauto_op_max,   &tauto_op_min,    &tauto_op_neg,   &tauto_op_abs, &tauto_op_relu,
      &tauto_op_sqrt, &tauto_op_floor, &tauto_op_ceil,   &tauto_op_round, &tauto_op_less};
  static const tauto_dtype targets[] = {TAUTO_BOOL, TAUTO_INT32, TAUTO_INT64, TAUTO_FLOAT32};
  tauto_builder *b = &s->builder;
  tauto_tensor shape = random_shape(s, 0);
  bool wide = !chance(s, 3);
  const tauto_op *op = ops[sample_pick(s, 0, wide ? (int64_t)TAUTO_COUNT(ops) - 1 : 2)];
  tauto_value *operands[3] = {0};
  for (int i = 0; i < op->most_inputs; i++)
    if (i < op->least_inputs || !chance(s, 3))
      operands[i] = tauto_emit_cast(b, random_operand(s, TAUTO_FLOAT32, shape), wide ? TAUTO_FLOAT64 : TAUTO_FLOAT32);
  tauto_value *y =
      tauto_emit_list(b, op, op == &tauto_op_mod ? &(tauto_mod_attrs){.fmod = 1} : NULL, operands, op->most_inputs);
  return chance(s, 2) ? y : tauto_emit_cast(b, y, ONE_OF(s, targets));
}

/* Products, and the reductions of other types. */
static tauto_value *random_ordered_reduction(sample *s) {
  static const tauto_dtype types[] = {TAUTO_FLOAT32, TAUTO_FLOAT64, TAUTO_BOOL, TAUTO_UINT8, TAUTO_INT32, TAUTO_INT64};
  static const tauto_op *const ops[] = {&tauto_op_reduce_max, &tauto_op_reduce_min, &tauto_op_reduce_prod,
                                        &tauto_op_reduce_sum, &tauto_op_reduce_mean};
  tauto_builder *b = &s->builder;
  tauto_dtype dtype = ONE_OF(s, types);
  const tauto_op *op = ops[dtype == TAUTO_FLOAT32 ? 2
                                                  : sample_pick(s, 0,
                                                                dtype == TAUTO_BOOL    ? 1
                                                                : dtype == TAUTO_INT64 ? 3
                                                                                       : 4)];
  tauto_value *x = tauto_emit_cast(b, random_tensor(s, dtype == TAUTO_FLOAT64 ? TAUTO_FLOAT32 : dtype, 1), dtype);
  tauto_ints axes = {0};
  for (int axis = 0; x && axis < x->type.rank; axis++)
    if (chance(s, 2)) axes.at[axes.count++] = axis;
  return tauto_emit_reduce(b, op, x, tauto_const_ints(b, axes.at, (int)axes.count), true);
}

/* Lines of several pieces or partial sums, the last of which may be nearly empty. */
static tauto_tensor long_lines(sample *s) {
  static const int64_t lengths[] = {513, 2049, 2560, 4100, 9001, 16390}, widths[] = {1, 1, 2, 3, 12, 20, 66};
  tauto_tensor shape = {.rank = 3, .dims = {sample_pick(s, 1, 2)}};
  shape.dims[1] = ONE_OF(s, lengths);
  shape.dims[2] = widths[sample_pick(s, 0, shape.dims[1] > 3000 ? 4 : 6)];
  return shape;
}

static tauto_value *random_reduction(sample *s) {
  static const tauto_op *const ops[] = {&tauto_op_reduce_sum, &tauto_op_reduce_mean, &tauto_op_reduce_max,
                                        &tauto_op_reduce_min};
  tauto_tensor shape = random_shape(s, 2);
  if (chance(s, 8)) shape = long_lines(s);
  s->batched = true;
  tauto_value *x = sample_input(s, shape.rank, shape.dims);
  tauto_axis_attrs along = {.axis = sample_pick(s, 1, shape.rank - 1)};
  if (chance(s, 3))
    return tauto_emit_list(&s->builder, chance(s, 2) ? &tauto_op_softmax : &tauto_op_log_softmax, &along, &x, 1);
  if (chance(s, 4)) {
    tauto_arg_attrs attrs = {.axis = along.axis};
    attrs.select_last_index = chance(s, 2);
    x = EMIT(&s->builder, round, x); /* for ties */
    return tauto_emit_list(&s->builder, chance(s, 2) ? &tauto_op_arg_max : &tauto_op_arg_min, &attrs, &x, 1);
  }
  tauto_ints list = {0};
  for (int axis = 1; axis < shape.rank; axis++)
    if (axis == along.axis || chance(s, 2)) list.at[list.count++] = axis;
  tauto_value *axes = tauto_const_ints(&s->builder, list.at, (int)list.count);
  tauto_reduce_attrs attrs = {.keepdims = chance(s, 2)};
  /* A long sum that cancels is far smaller than its partial sums, whose roundings it keeps. */
  if (tauto_product(shape.dims, shape.rank) > 2000) x = EMIT(&s->builder, abs, x);
  if (chance(s, 4)) x = chance(s, 2) ? EMIT(&s->builder, mul, x, x) : EMIT_SCALAR(&s->builder, pow, x, 2);
  tauto_value *y = tauto_emit_list(&s->builder, ONE_OF(s, ops), &attrs, (tauto_value *[]){x, axes}, 2);
  if (chance(s, 2)) return y;
  tauto_value *end = tauto_emit_list(&s->builder, ops[sample_pick(s, 2, 3)], &attrs, (tauto_value *[]){x, axes}, 2);
  return EMIT(&s->builder, sub, y, end); /* now and then both ends of a range */
}

/* The kinds of normalisation, of which the last two have their factors by channel. */
enum { LAYER_NORM, RMS_NORM, INSTANCE_NORM, GROUP_NORM };

static tauto_value *emit_norm(sample *s, int64_t kind, int64_t axis, const tauto_tensor *shape, tauto_value *x) {
  tauto_builder *b = &s->builder;
  tauto_value *factors[2];
  for (int i = 0; i < 2; i++)
    factors[i] = chance(s, 3)
                     ? NULL
                     : sample_weights(s, kind >= INSTANCE_NORM ? 1 : shape->rank - (int)axis, shape->dims + axis, 1);
  tauto_value *in[] = {x, factors[0], factors[1]};
  if (kind == GROUP_NORM) {
    tauto_group_norm_attrs attrs = {
        .axis = axis, .num_groups = tauto_gcd(shape->dims[axis], sample_pick(s, 1, 6)), .epsilon = 0.1F};
    return tauto_emit_list(b, &tauto_op_group_norm, &attrs, in, 3);
  }
  if (kind != RMS_NORM)
    return tauto_emit_list(b, kind == LAYER_NORM ? &tauto_op_layer_norm : &tauto_op_instance_norm,
                           &(tauto_norm_attrs){.axis = axis, .epsilon = 0.1F}, in, 3);
  tauto_ints axes = {0};
  for (int64_t end = sample_pick(s, axis + 1, shape->rank); axis < end; axis++) axes.at[axes.count++] = axis;
  tauto_value *list = tauto_const_ints(b, axes.at, (int)axes.count);
  return tauto_emit_list(b, &tauto_op_rms_norm, &(tauto_axes_norm_attrs){.epsilon = 0.1},
                         (tauto_value *[]){x, list, factors[0], factors[1]}, 4);
}

static tauto_value *random_normalization(sample *s) {
  tauto_builder *b = &s->builder;
  tauto_tensor shape = chance(s, 5) ? long_lines(s) : random_shape(s, 3);
  s->batched = true;
  tauto_value *y = sample_input(s, shape.rank, shape.dims);
  if (chance(s, 2)) y = EMIT_SCALAR(b, add, y, 1); /* with a mean, and free to be overwritten */
  int64_t kind = sample_pick(s, LAYER_NORM, GROUP_NORM);
  y = emit_norm(s, kind, sample_pick(s, 1, shape.rank - 1), &shape, y);
  for (int i = 0; i < 2; i++) { /* factors that differ by sample, and broadcast in any way */
    if (!chance(s, 3)) continue;
    tauto_tensor factor = shape;
    for (int axis = 1; axis < shape.rank; axis++)
      if (chance(s, 2)) factor.dims[axis] = 1;
    tauto_value *given = sample_input(s, factor.rank, factor.dims);
    y = tauto_emit_list(b, i ? &tauto_op_add : &tauto_op_mul, NULL, (tauto_value *[]){given, y}, 2);
  }
  return activate(s, y);
}

static tauto_value *pool(sample *s) {
  tauto_window w = random_window(s, false);
  bool average = chance(s, 2);
  bool large = chance(s, 4);
  for (int axis = 0; large && axis < w.rank; axis++) { /* a window so large that it is separated */
    w.kernel[axis] = sample_pick(s, 5, w.rank == 3 ? 5 : 9);
    w.stride[axis] = w.dilation[axis] = 1;
  }
  w.ceil_mode = chance(s, 2);
  w.count_padding = average && chance(s, 2);
  int64_t channels = ONE_OF(s, channel_counts);
  tauto_value *x = random_image(s, &w, channels, w.rank < 3 && chance(s, 4) ? 600 : 200);
  return tauto_emit_list(&s->builder, average ? &tauto_op_average_pool : &tauto_op_max_pool, &w, &x, 1);
}

const family arithmetic_families[] = {
    {.name = "pooling", .build = pool, .count = 300},
    {.name = "function", .build = random_function, .count = 300},
    {.name = "broadcast", .build = random_broadcast, .count = 200},
    {.name = "expression", .build = random_expression, .count = 300},
    {.name = "integers and logic", .build = random_exact_expression, .count = 600},
    {.name = "reduction", .build = random_reduction, .count = 500},
    {.name = "expression of views", .build = random_expression_of_views, .count = 300},
    {.name = "rare integers", .build = random_rare_expression, .count = 600, .stays_on_host = true},
    {.name = "rare reals", .build = random_real_expression, .count = 200, .stays_on_host = true},
    {.name = "ordered reduction", .build = random_ordered_reduction, .count = 200, .stays_on_host = true},
    {.name = "normalisation", .build = random_normalization, .count = 400},
    {0}};
