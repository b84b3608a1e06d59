/* Rules that recognise a normalisation from its pieces. */
#include "passes/analysis/elementwise.h"
#include "passes/analysis/rounding.h"
#include "passes/fuse/fuse.h"
#include "passes/fuse/matching.h"

/* The first of some axes, if they are the trailing ones; otherwise -1. */
static int first_of_trailing(unsigned axes, int rank) {
  return axes && axes == (1U << rank) - (1U << __builtin_ctz(axes)) ? __builtin_ctz(axes) : -1;
}

/* ---- By the mean and the variance ---- */

/* (x - mean) / Sqrt(variance + epsilon) * scale * factor + shift * offset. The scale and the shift may be NULL. */
typedef struct {
  tauto_value *x, *scale, *shift;
  unsigned axes;
  double epsilon, factor, offset;
} standardization;

static bool is_variance(tauto_value *variance, const standardization *s, tauto_value *mean) {
  if (tauto_kept_axes(variance, &tauto_op_reduce_mean) != s->axes) return false;
  tauto_polynomial p = tauto_polynomial_of(variance->producer->in[0], s->x);
  return TAUTO_TAKE(&p, NULL, {s->x}, {s->x}) == 1 && TAUTO_TAKE(&p, NULL, {s->x}, {mean}) == -2 &&
         TAUTO_TAKE(&p, NULL, {mean}, {mean}) == 1 && p.count == 0;
}

static bool standardizes(tauto_value *y, tauto_value *deviation, tauto_value *mean, standardization *s) {
  *s = (standardization){.axes = tauto_kept_axes(mean, &tauto_op_reduce_mean)};
  if (!s->axes) return false;
  tauto_value *x = s->x = mean->producer->in[0], *same;
  tauto_polynomial inner = tauto_polynomial_of(deviation->producer->in[0], x), outer = tauto_polynomial_of(y, x);
  s->epsilon = tauto_take_constant(&inner, NULL);
  s->factor = TAUTO_TAKE(&outer, &s->scale, {x}, {deviation, true});
  tauto_value *variance = tauto_core_of(&inner, &tauto_op_reduce_mean, mean);
  if (!variance || TAUTO_TAKE(&inner, NULL, {variance}) != 1 || inner.count != 0 || !is_variance(variance, s, mean) ||
      (float)s->epsilon != s->epsilon || s->factor == 0 ||
      TAUTO_TAKE(&outer, &same, {mean}, {deviation, true}) != -s->factor || same != s->scale)
    return false;
  s->offset = tauto_take_constant(&outer, &s->shift);
  return outer.count == 0 && tauto_type_same_shape(&x->type, &y->type);
}

/* Builds one operator of a standardization, or returns NULL if that does not suit it. */
typedef tauto_value *norm_emitter(tauto_builder *b, const standardization *s);

static tauto_value *recognize_standardization(tauto_builder *b, const tauto_node *node, norm_emitter *emit) {
  tauto_value *y = node->out[0], *found = NULL;
  if (!tauto_is_arithmetic(node) || y->type.dtype != TAUTO_FLOAT32) return NULL;
  tauto_ancestors cores = tauto_ancestors_of(y);
  standardization s;
  for (int i = 0; i < cores.count && !found; i++)
    for (int k = 0; tauto_producer_if(cores.at[i], &tauto_op_sqrt) && k < cores.count && !found; k++)
      if (standardizes(y, cores.at[i], cores.at[k], &s)) found = emit(b, &s);
  return found;
}

static bool has_fixed_sizes_from(const tauto_type *type, int first) {
  for (int axis = first; axis < type->rank; axis++)
    if (!tauto_dim_is_fixed(type->dims[axis]) || type->dims[axis].constant == 0) return false;
  return true;
}

/* Gives a scale or shift the shape of the normalised axes. */
static tauto_value *over_axes(tauto_builder *b, const tauto_value *x, int first, tauto_value *constant) {
  int64_t dims[TAUTO_MAX_RANK];
  int count = x->type.rank - first;
  for (int axis = 0; axis < count; axis++) dims[axis] = x->type.dims[first + axis].constant;
  return tauto_emit_reshape(b, EMIT(b, expand, constant, tauto_const_ints(b, dims, count)), dims, count);
}

static tauto_value *layer_norm(tauto_builder *b, const standardization *s) {
  tauto_value *x = s->x;
  int axis = first_of_trailing(s->axes, x->type.rank);
  if (axis < 0 || !tauto_broadcasts_into(s->scale, &x->type, axis) ||
      !tauto_broadcasts_into(s->shift, &x->type, axis) || !has_fixed_sizes_from(&x->type, axis))
    return NULL;
  tauto_value *scale = over_axes(b, x, axis, tauto_emit_coefficient(b, x, s->scale, s->factor));
  tauto_value *shift = s->offset != 0 ? over_axes(b, x, axis, tauto_emit_coefficient(b, x, s->shift, s->offset)) : NULL;
  tauto_norm_attrs attrs = {.axis = axis - x->type.rank, .epsilon = (float)s->epsilon};
  return EMIT_ATTRS(b, layer_norm, &attrs, x, scale, shift);
}

static tauto_value *recognize_layer_norm(tauto_rewrite *rewrite, const tauto_node *node) {
  return tauto_is_arithmetic(node) && tauto_may_recognize(rewrite, &tauto_op_layer_norm)
             ? recognize_standardization(&rewrite->builder, node, layer_norm)
             : NULL;
}

/* TensorFlow takes the statistics of each channel, or gives groups of channels an axis before the last. */
static tauto_value *channel_norm(tauto_builder *b, const standardization *s) {
  tauto_value *x = s->x, *y;
  int last = x->type.rank - 1;
  unsigned others = ~s->axes & ((1U << x->type.rank) - 1);
  if (last > 1 && others == (1U | 1U << last)) {
    y = EMIT_ATTRS(b, instance_norm, (&(tauto_norm_attrs){.axis = last, .epsilon = (float)s->epsilon}), x);
  } else if (last > 2 && others == (1U | 1U << (last - 1)) && has_fixed_sizes_from(&x->type, last - 1)) {
    tauto_group_norm_attrs attrs = {
        .axis = last - 1, .num_groups = x->type.dims[last - 1].constant, .epsilon = (float)s->epsilon};
    int64_t shape[TAUTO_MAX_RANK] = {0};
    shape[last - 1] = attrs.num_groups * x->type.dims[last].constant;
    y = EMIT_ATTRS(b, group_norm, &attrs, tauto_emit_reshape(b, x, shape, last));
    shape[last - 1] = attrs.num_groups;
    shape[last] = x->type.dims[last].constant;
    y = tauto_emit_reshape(b, y, shape, last + 1);
  } else {
    return NULL;
  }
  y = EMIT(b, mul, y, tauto_emit_coefficient(b, x, s->scale, s->factor));
  return s->offset != 0 ? EMIT(b, add, y, tauto_emit_coefficient(b, x, s->shift, s->offset)) : y;
}

static tauto_value *recognize_channel_norm(tauto_rewrite *rewrite, const tauto_node *node) {
  return recognize_standardization(&rewrite->builder, node, channel_norm);
}

static double peak_or(const tauto_value *constant, double absent) {
  return constant ? tauto_peak_of(constant->constant, 0, constant->constant->count) : absent;
}

static bool may_take_in(const tauto_op *op, const tauto_value *operand, const tauto_value *scale,
                        const tauto_value *shift) {
  if (operand->type.dtype != TAUTO_FLOAT32 && operand->type.dtype != TAUTO_FLOAT64) return false;
  double peak = peak_or(scale, 1);
  if (tauto_shift_rounds(peak, peak_or(shift, 0))) return false;
  if (op == &tauto_op_add) return !tauto_shift_rounds(peak, peak_or(operand, 0));
  for (int64_t i = 0; i < operand->constant->count; i++)
    if (!tauto_may_scale(peak, tauto_get_real(operand->constant, i))) return false;
  return true;
}

/* A scale or shift after a LayerNormalization, which has its own. */
static tauto_value *affine_into_layer_norm(tauto_rewrite *rewrite, const tauto_node *node) {
  if (node->op != &tauto_op_add && node->op != &tauto_op_mul) return NULL;
  int side = node->in[0]->constant != NULL;
  const tauto_node *norm = tauto_producer_if(node->in[side], &tauto_op_layer_norm);
  tauto_value *operand = node->in[!side];
  if (!norm || node->in[side] != norm->out[0] || !tauto_only_reader(norm->out[0]) || !operand->constant ||
      norm->out_count > 1)
    return NULL;
  tauto_value *x = norm->in[0], *scale = tauto_node_input(norm, 1), *shift = tauto_node_input(norm, 2);
  int axis = tauto_axis_of(((const tauto_norm_attrs *)norm->attrs)->axis, x->type.rank);
  if (x->type.rank < 0 || (scale && !scale->constant) || (shift && !shift->constant) ||
      !tauto_broadcasts_into(operand, &x->type, axis) || !may_take_in(node->op, operand, scale, shift))
    return NULL;
  if (!has_fixed_sizes_from(&x->type, axis)) return NULL;
  tauto_builder *b = &rewrite->builder;
  tauto_builder_name_as(b, norm);
  operand = over_axes(b, x, axis, operand);
  if (node->op == &tauto_op_mul) scale = scale ? EMIT(b, mul, scale, operand) : operand;
  if (shift || node->op == &tauto_op_add)
    shift = shift ? tauto_emit_list(b, node->op, NULL, (tauto_value *[]){shift, operand}, 2) : operand;
  return EMIT_ATTRS(b, layer_norm, norm->attrs, x, scale, shift);
}

static bool is_absent_or_filled_with(const tauto_value *value, double number) {
  if (value && !value->constant) return false;
  for (int64_t i = 0; value && i < value->constant->count; i++)
    if (tauto_get_real(value->constant, i) != number) return false;
  return true;
}

/* PyTorch reshapes each group into one channel of an InstanceNormalization, which has ones and zeros for its scale and
 * bias. The true ones follow as nodes. */
static tauto_value *recognize_group_norm(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_norm_attrs *attrs = node->attrs;
  const tauto_type *groups = &node->in[0]->type;
  if (groups->dtype != TAUTO_FLOAT32 || groups->rank < 3 || !is_absent_or_filled_with(tauto_node_input(node, 1), 1) ||
      !is_absent_or_filled_with(tauto_node_input(node, 2), 0))
    return NULL;
  tauto_builder *b = &rewrite->builder;
  const tauto_node *reshape = tauto_producer_if(node->in[0], &tauto_op_reshape);
  const tauto_type *x = reshape ? &reshape->in[0]->type : NULL;
  if (!x || attrs->axis != 1 || x->rank < 3 || !tauto_dim_equal(x->dims[0], groups->dims[0]) ||
      !tauto_dim_is_fixed(x->dims[1]) || !tauto_dim_is_fixed(groups->dims[1]) || groups->dims[1].constant < 1 ||
      x->dims[1].constant < 1 || x->dims[1].constant % groups->dims[1].constant)
    return node->in_count > 1 ? EMIT_ATTRS(b, instance_norm, attrs, node->in[0]) : NULL;
  tauto_group_norm_attrs grouped = {.axis = 1, .num_groups = groups->dims[1].constant, .epsilon = attrs->epsilon};
  tauto_value *y = tauto_dim_equal(x->dims[1], groups->dims[1]) ? EMIT_ATTRS(b, instance_norm, attrs, reshape->in[0])
                                                                : EMIT_ATTRS(b, group_norm, &grouped, reshape->in[0]);
  return EMIT_ATTRS(b, reshape, reshape->attrs, y, reshape->in[1]);
}

/* ---- By the root of the mean square ---- */

static bool is_number(const tauto_value *value, double wanted) {
  double number;
  return tauto_scalar_of(value, &number) && number == wanted;
}

/* What `factor` is one over the root of, or NULL. */
static const tauto_value *under_inverse_root(const tauto_value *factor) {
  const tauto_node *node = factor->producer, *root = NULL;
  if (!node) return NULL;
  if (node->op == &tauto_op_pow) return is_number(node->in[1], -0.5) ? node->in[0] : NULL;
  if (node->op == &tauto_op_reciprocal) root = tauto_producer_if(node->in[0], &tauto_op_sqrt);
  if (node->op == &tauto_op_div && is_number(node->in[0], 1)) root = tauto_producer_if(node->in[1], &tauto_op_sqrt);
  return root ? root->in[0] : NULL;
}

static tauto_value *rms_norm(tauto_builder *b, const tauto_value *y, tauto_value *x, const tauto_value *radicand) {
  double epsilon;
  const tauto_value *mean = tauto_beside_number(radicand, &tauto_op_add, &epsilon);
  unsigned mask = tauto_kept_axes(mean, &tauto_op_reduce_mean);
  if (!mask || tauto_squared_operand(mean->producer->in[0]) != x || !tauto_type_same_shape(&x->type, &y->type))
    return NULL;
  int rank = x->type.rank, first = first_of_trailing(mask, rank);
  if (first < 0 || !(epsilon >= 0)) return NULL;
  tauto_value *axes = tauto_const_ints(b, tauto_ints_range(rank).at + first, rank - first);
  return EMIT_ATTRS(b, rms_norm, &(tauto_axes_norm_attrs){.epsilon = epsilon}, x, axes);
}

/* x / Sqrt(mean(x * x) + epsilon) over the trailing axes, or x times the reciprocal. */
static tauto_value *recognize_rms_norm(tauto_rewrite *rewrite, const tauto_node *node) {
  if ((node->op != &tauto_op_mul && node->op != &tauto_op_div) || node->out[0]->type.dtype != TAUTO_FLOAT32)
    return NULL;
  tauto_builder *b = &rewrite->builder;
  if (node->op == &tauto_op_div) {
    const tauto_node *root = tauto_producer_if(node->in[1], &tauto_op_sqrt);
    return root ? rms_norm(b, node->out[0], node->in[0], root->in[0]) : NULL;
  }
  tauto_value *found = NULL;
  for (int side = 0; side < 2 && !found; side++)
    found = rms_norm(b, node->out[0], node->in[side], under_inverse_root(node->in[!side]));
  return found;
}

const tauto_rule tauto_layer_norm_rules[] = {
    {.name = "recognize-expression", .root = NULL, .exact = false, .apply = recognize_layer_norm},
    {.name = "affine-into-layer-norm", .root = NULL, .exact = false, .apply = affine_into_layer_norm},
    {0}};

const tauto_rule tauto_group_norm_rules[] = {
    {.name = "recognize-group-norm", .root = &tauto_op_instance_norm, .exact = false, .apply = recognize_group_norm},
    {0}};

const tauto_rule tauto_late_norm_rules[] = {
    {.name = "recognize-channel-norm", .root = NULL, .exact = false, .apply = recognize_channel_norm},
    {.name = "recognize-rms-norm", .root = NULL, .exact = false, .apply = recognize_rms_norm},
    {0}};
