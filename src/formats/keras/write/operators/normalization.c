/* Writes the normalisations as their layers, where their weights are constants. */
#include <inttypes.h>

#include "formats/keras/write/operators/operator.h"

enum { SCALE = 1, BIAS, MEAN, VARIANCE };

static bool has_constant_weights(const tauto_node *node) {
  for (int i = 1; i < node->in_count; i++)
    if (!keras_can_be_weight(node->in[i])) return false;
  return true;
}

static tauto_value *write_batch_norm(const keras_lowering *l) {
  tauto_builder *b = l->b;
  const tauto_batch_norm_attrs *attrs = l->node->attrs;
  int rank = l->type->rank, axis = l->node->op->channel_axis(l->node);
  if (!has_constant_weights(l->node) || axis < 1 || !tauto_dim_is_fixed(l->type->dims[axis])) return NULL;
  keras_written written = {
      .class_name = "BatchNormalization",
      .settings = tauto_keras_text(b, "'axis': %d, 'momentum': %s, 'epsilon': %s", axis == rank - 1 ? -1 : axis,
                                   tauto_keras_real(b, attrs->momentum), tauto_keras_real(b, attrs->epsilon)),
      .weight_count = VARIANCE};
  return tauto_keras_add_one(b, written, l->type, l->in, l->node->in_count);
}

/* Gives a weight, which may be NULL, the sizes of the axes from `first` on. It fails unless the weight broadcasts so.
 */
static bool spread(tauto_builder *b, const tauto_type *x, int first, tauto_value **weight) {
  int64_t dims[TAUTO_MAX_RANK];
  int count = x->rank - first;
  for (int axis = 0; axis < count; axis++) {
    if (!tauto_dim_is_fixed(x->dims[first + axis]) || x->dims[first + axis].constant == 0) return false;
    dims[axis] = x->dims[first + axis].constant;
  }
  if (!*weight) return true;
  for (int axis = 0; axis < (*weight)->type.rank - count; axis++)
    if ((*weight)->constant->dims[axis] != 1) return false;
  *weight = tauto_emit_reshape(b, EMIT(b, expand, *weight, tauto_const_ints(b, dims, count)), dims, count);
  return true;
}

static const char *axes_from(tauto_builder *b, int first, int rank) {
  return first == rank - 1 ? "-1" : tauto_keras_axes(b, (1U << rank) - (1U << first));
}

/* Adds a layer whose gamma and beta are optional. */
static tauto_value *standardize(const keras_lowering *l, const char *class_name, const char *axes, float epsilon,
                                tauto_value *gamma, tauto_value *beta) {
  tauto_builder *b = l->b;
  keras_written written = {
      .class_name = class_name,
      .settings = tauto_keras_text(b, "%s, 'epsilon': %s, 'center': %s, 'scale': %s", axes,
                                   tauto_keras_real(b, epsilon), keras_flag(beta), keras_flag(gamma)),
      .weight_count = 2};
  return tauto_keras_add_one(b, written, l->type, VALUE_LIST(l->in[0], gamma, beta));
}

static tauto_value *write_layer_norm(const keras_lowering *l) {
  tauto_builder *b = l->b;
  tauto_value *gamma = tauto_node_input(l->node, SCALE), *beta = tauto_node_input(l->node, BIAS);
  int first = keras_axis_of(l->node);
  if (l->node->out_count > 1 || first < 1 || !has_constant_weights(l->node) || !spread(b, l->type, first, &gamma) ||
      !spread(b, l->type, first, &beta))
    return NULL;
  return standardize(l, "LayerNormalization", tauto_keras_text(b, "'axis': %s", axes_from(b, first, l->type->rank)),
                     ((const tauto_norm_attrs *)l->node->attrs)->epsilon, gamma, beta);
}

/* Instance normalisation has a group for each channel. */
static tauto_value *write_group_norm(const keras_lowering *l) {
  const tauto_group_norm_attrs *grouped = l->node->op == &tauto_op_group_norm ? l->node->attrs : NULL;
  int rank = l->type->rank, axis = keras_axis_of(l->node);
  if (rank < 2 || axis < 1 || !has_constant_weights(l->node) || !tauto_dim_is_fixed(l->type->dims[axis]) ||
      tauto_type_elements(l->type) == 0)
    return NULL;
  const char *axes =
      tauto_keras_text(l->b, "'groups': %" PRId64 ", 'axis': %d",
                       grouped ? grouped->num_groups : l->type->dims[axis].constant, axis == rank - 1 ? -1 : axis);
  float epsilon = grouped ? grouped->epsilon : ((const tauto_norm_attrs *)l->node->attrs)->epsilon;
  return standardize(l, "GroupNormalization", axes, epsilon, tauto_node_input(l->node, SCALE),
                     tauto_node_input(l->node, BIAS));
}

/* The layer always has a scale, and never a bias. */
static tauto_value *write_rms_norm(const keras_lowering *l) {
  tauto_builder *b = l->b;
  const tauto_axes_norm_attrs *attrs = l->node->attrs;
  tauto_value *scale = tauto_node_input(l->node, TAUTO_NORM_SCALE);
  tauto_ints axes;
  int last = l->type->rank - 1;
  if (!scale || tauto_node_input(l->node, TAUTO_NORM_BIAS) || attrs->epsilon_mode != TAUTO_ADD_INSIDE_ROOT ||
      last < 1 || scale->type.dtype != l->in[0]->type.dtype || !has_constant_weights(l->node) ||
      !tauto_ints_of(l->in[TAUTO_NORM_AXES], &axes) || axes.count != 1 || tauto_axis_of(axes.at[0], last + 1) != last ||
      !tauto_keeps_shape(l->node) || !spread(b, l->type, last, &scale))
    return NULL;
  keras_written written = {
      .class_name = "RMSNormalization",
      .settings = tauto_keras_text(b, "'axis': -1, 'epsilon': %s", tauto_keras_real(b, (float)attrs->epsilon)),
      .weight_count = 1};
  return tauto_keras_add_one(b, written, l->type, VALUE_LIST(l->in[0], scale));
}

const keras_op_writer tauto_keras_normalization_writers[] = {
    {.op = &tauto_op_batch_norm, .write = write_batch_norm},    {.op = &tauto_op_group_norm, .write = write_group_norm},
    {.op = &tauto_op_instance_norm, .write = write_group_norm}, {.op = &tauto_op_layer_norm, .write = write_layer_norm},
    {.op = &tauto_op_rms_norm, .write = write_rms_norm},        {0},
};
