/* A normalisation's scale and bias become nodes of their own. Its step takes them in again if it can, and so it does
 * with those that a model spells out. */
#include "engine/core/describe.h"
#include "engine/prepare/rules.h"
#include "passes/core/rule.h"

static bool is_by_channel(const tauto_node *node) {
  return node->op == &tauto_op_instance_norm || node->op == &tauto_op_group_norm;
}

/* The attributes of both kinds begin with the axis of the channels. */
static int channel_axis_of(const tauto_node *node) {
  return tauto_axis_of(*(const int64_t *)node->attrs, node->in[0]->type.rank);
}

/* Says whether the node is a normalisation for whose sake alone an image is made channels-last and back. */
static bool is_between_transposes(const tauto_node *node) {
  if (!node || !is_by_channel(node) || !tauto_normalized_axes(node)) return false;
  const tauto_node *before = tauto_producer_if(node->in[0], &tauto_op_transpose),
                   *after = tauto_only_reader(node->out[0]);
  if (!before || !after || after->op != &tauto_op_transpose) return false;
  int rank = node->in[0]->type.rank, axis = channel_axis_of(node);
  tauto_ints forth = tauto_perm_moving(rank, 1, axis), back = tauto_ints_inverse(&forth);
  tauto_ints first = tauto_transpose_perm(before), second = tauto_transpose_perm(after);
  size_t bytes = (size_t)rank * sizeof *forth.at;
  return memcmp(first.at, forth.at, bytes) == 0 && memcmp(second.at, back.at, bytes) == 0;
}

tauto_value *tauto_normalize_channels_first(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_node *norm = node->in[0]->producer;
  if (!is_between_transposes(norm)) return NULL;
  union {
    int64_t axis;
    tauto_norm_attrs plain;
    tauto_group_norm_attrs grouped;
  } attrs;
  memcpy(&attrs, norm->attrs, norm->op->attrs_size);
  attrs.axis = 1;
  tauto_value *in[] = {norm->in[0]->producer->in[0], tauto_node_input(norm, 1), tauto_node_input(norm, 2)};
  return tauto_emit_list(&rewrite->builder, norm->op, &attrs, in, norm->in_count);
}

tauto_value *tauto_split_norm(tauto_rewrite *rewrite, const tauto_node *node) {
  if (!tauto_normalized_axes(node)) return tauto_decompose_node(rewrite, node);
  int scale = tauto_first_norm_factor(node);
  if (node->in_count == scale || is_between_transposes(node)) return NULL;
  tauto_builder *b = &rewrite->builder;
  tauto_value *y = tauto_emit_list(b, node->op, node->attrs, node->in, scale);
  for (int i = scale; i < node->in_count; i++) {
    if (!node->in[i]) continue;
    tauto_value *factor = is_by_channel(node)
                              ? tauto_emit_along(b, node->in[i], channel_axis_of(node), node->in[0]->type.rank)
                              : node->in[i];
    y = tauto_emit_list(b, i == scale ? &tauto_op_mul : &tauto_op_add, NULL, (tauto_value *[]){y, factor}, 2);
  }
  return y;
}
