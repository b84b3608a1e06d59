#include "formats/tflite/read/core/call.h"

#include "base/assert.h"

tauto_value *tauto_lite_input(const lite_call *c, int at) { return at < c->in_count ? c->in[at] : NULL; }

int64_t tauto_lite_byte(const lite_call *c, size_t field) { return tauto_flat_int(c->options, field, LITE_BYTE, 0); }

int64_t tauto_lite_int(const lite_call *c, size_t field, int64_t fallback) {
  return tauto_flat_int(c->options, field, LITE_INT, fallback);
}

float tauto_lite_float(const lite_call *c, size_t field) { return tauto_flat_float(c->options, field); }

tauto_ints tauto_lite_ints(lite_call *c, size_t field) {
  tauto_flat_vector list = tauto_flat_list(c->options, field, LITE_INT);
  tauto_ints ints = {0};
  if (!tauto_builder_check(c->b, tauto_rank_check((int64_t)list.count))) return ints;
  for (size_t i = 0; i < list.count; i++) ints.at[ints.count++] = tauto_flat_int_at(list, i);
  return ints;
}

tauto_tf_node tauto_lite_flex_node(lite_call *c, tauto_protobuf *packed) {
  enum { OPERATOR_NAME, NODE_DEF };
  tauto_tf_node node = {.in = c->in, .in_count = c->in_count};
  tauto_bytes stored = tauto_flex_string_at(&c->custom_options, NODE_DEF);
  if (tauto_builder_check(c->b, tauto_protobuf_unpack(packed, &tauto_pb__node__descriptor, stored)))
    tauto_builder_check(c->b, tauto_tf_node_from(packed->message, &c->r->arena, &node));
  return node;
}

tauto_value *tauto_lite_apply(lite_call *c, tauto_tf_node node) {
  if (!tauto_builder_check(c->b, tauto_tf_apply(c->b, &node))) return NULL;
  for (int i = 0; i < node.out_count && i < c->out_count; i++) c->out[i] = node.out[i];
  return c->out[0];
}

static tauto_tf_attr attribute_of(const lite_call *c, const lite_attr *attr) {
  if (attr->kind == TAUTO_TF_FLOAT) return (tauto_tf_attr)TF_FLOAT_ATTR(attr->name, tauto_lite_float(c, attr->field));
  int64_t value =
      attr->kind == TAUTO_TF_FLAG ? tauto_lite_byte(c, attr->field) != 0 : tauto_lite_int(c, attr->field, 0);
  return (tauto_tf_attr)TF_INT_ATTR(attr->name, value);
}

tauto_value *tauto_lite_apply_tf_op(lite_call *c, tauto_value *const *in, int in_count) {
  TAUTO_ASSERT(c->op->tf_op);
  tauto_tf_attr attrs[LITE_MOST_ATTRS];
  int count = 0;
  for (; count < LITE_MOST_ATTRS && c->op->attrs[count].name; count++)
    attrs[count] = attribute_of(c, &c->op->attrs[count]);
  return tauto_lite_apply(
      c, (tauto_tf_node){.op = c->op->tf_op, .in = in, .in_count = in_count, .attrs = attrs, .attr_count = count});
}

tauto_value *tauto_lite_apply_with(lite_call *c, tauto_tf_attr attr) {
  return tauto_lite_apply(
      c, (tauto_tf_node){.op = c->op->tf_op, .in = c->in, .in_count = c->in_count, .attrs = &attr, .attr_count = 1});
}

tauto_value *tauto_lite_read_plainly(lite_call *c) {
  return c->op->read ? c->op->read(c) : tauto_lite_apply_tf_op(c, c->in, c->in_count);
}

tauto_value *tauto_lite_activate(lite_call *c, tauto_value *x) {
  if (c->quantized) return x;
  int activation = (int)tauto_lite_byte(c, c->op->activation);
  switch (activation) {
    case LITE_ACTIVATION_NONE: return x;
    case LITE_ACTIVATION_RELU: return EMIT(c->b, relu, x);
    case LITE_ACTIVATION_RELU_N1_TO_1: return tauto_emit_clip(c->b, x, -1, 1);
    case LITE_ACTIVATION_RELU6: return tauto_emit_clip(c->b, x, 0, 6);
    default: return LITE_REFUSE(c, "with the fused activation %d", activation);
  }
}

tauto_value *tauto_lite_distinct_axes(lite_call *c, const tauto_ints *axes) {
  int rank = c->in[0]->type.rank;
  tauto_ints kept = {0};
  for (int i = 0; rank && i < axes->count; i++) {
    int64_t axis = axes->at[i] + (axes->at[i] < 0 && axes->at[i] >= -rank ? rank : 0), earlier = 0;
    while (earlier < kept.count && kept.at[earlier] != axis) earlier++;
    if (earlier == kept.count) kept.at[kept.count++] = axis;
  }
  return tauto_const_ints(c->b, kept.at, (int)kept.count);
}

tauto_value *tauto_lite_reduced_axes(lite_call *c) {
  tauto_ints axes;
  return tauto_ints_of(c->in[1], &axes) ? tauto_lite_distinct_axes(c, &axes) : c->in[1];
}

tauto_value *tauto_lite_matrices_of(lite_call *c, tauto_value *x, bool transposed) {
  int rank = x->type.rank;
  if (rank < 2) return LITE_INVALID(c, "%s needs matrices", c->op->name);
  tauto_ints perm = tauto_perm_moving(rank, rank - 1, rank - 1 - transposed);
  return tauto_emit_transpose(c->b, x, &perm);
}

tauto_value *tauto_lite_dense_input(lite_call *c) {
  tauto_value *x = c->in[0], *weights = c->in[1];
  if (tauto_lite_byte(c, LITE_FULLY_CONNECTED_WEIGHTS_FORMAT)) return LITE_REFUSE(c, "with shuffled weights");
  if (weights->type.rank != 2) return LITE_INVALID(c, "the weights are %s", tauto_type_show(&weights->type).chars);
  if (!tauto_lite_byte(c, LITE_FULLY_CONNECTED_KEEP_NUM_DIMS) &&
      (x->type.rank != 2 || !tauto_dim_equal(x->type.dims[1], weights->type.dims[1]))) {
    tauto_value *sizes[] = {CONST_INTS(c->b, -1), tauto_emit_size(c->b, weights, 1, 1)};
    x = EMIT(c->b, reshape, x, EMIT_AXIS(c->b, concat, 0, sizes[0], sizes[1]));
  }
  return x;
}

tauto_value *tauto_lite_by_rows(tauto_builder *b, const tauto_op *op, const void *attrs, tauto_value *x,
                                tauto_value *const *weights) {
  if (!x) return NULL;
  int last = x->type.rank - 1;
  if (last < 0)
    return tauto_builder_fail(b, TAUTO_UNSUPPORTED, "a dense layer of %s is not supported",
                              tauto_type_show(&x->type).chars);
  tauto_value *rows = last == 1 ? x : tauto_emit_merge(b, x, 0, last), *sizes[TAUTO_MAX_RANK];
  tauto_value *y = tauto_emit_list(b, op, attrs, VALUE_LIST(rows, weights[0], weights[1], weights[2]));
  if (last == 1) return y;
  for (int axis = 0; axis < last; axis++) sizes[axis] = tauto_emit_size(b, x, axis, 1);
  sizes[last] = tauto_emit_size(b, weights[0], 0, 1);
  return tauto_emit_reshape_to(b, y, sizes, last + 1);
}
