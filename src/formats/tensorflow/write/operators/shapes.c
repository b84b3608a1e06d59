/* Writes the operators that read or change shapes, and those that join and split tensors. */
#include "passes/lower/decompose/shapes.h"
#include "formats/tensorflow/write/operators/tables.h"

static tauto_value *write_shape(const tf_lowering *l) {
  const tauto_shape_attrs *part = l->node->attrs;
  int rank = l->in[0]->type.rank;
  if (part->start == 0 && part->end >= (rank < 0 ? TAUTO_MAX_RANK : rank)) return TF_WRITE(l, NULL, l->in[0]);
  return tauto_emit_slice(l->b, EMIT(l->b, shape, l->in[0]), 0, part->start, part->end);
}

static tauto_value *write_reshape(const tf_lowering *l) {
  return TF_WRITE(l, NULL, l->in[0], tauto_emit_literal_shape(l->b, l->node));
}

static tauto_value *write_expand_dims(const tf_lowering *l) {
  tauto_ints axes;
  if (!tauto_needs_ints(l->b, l->node, l->in[1], "axes", &axes)) return NULL;
  if (axes.count == 1) return TF_WRITE(l, NULL, l->in[0], tauto_const_int(l->b, axes.at[0]));
  return tauto_emit_unsqueeze_in_turn(l->b, l->node, axes);
}

static tauto_value *write_squeeze(const tf_lowering *l) {
  tauto_ints axes;
  if (!tauto_needs_ints(l->b, l->node, tauto_node_input(l->node, 1), "axes", &axes)) return NULL;
  return TF_WRITE(l, TAUTO_TF_ATTRS(TF_INTS_ATTR("squeeze_dims", axes)), l->in[0]);
}

static tauto_value *write_transpose(const tf_lowering *l) {
  tauto_ints perm = tauto_transpose_perm(l->node);
  if (!perm.count && !tauto_needs_rank(l->b, l->node, l->in[0])) return NULL;
  return TF_WRITE(l, NULL, l->in[0], tauto_const_ints(l->b, perm.at, (int)perm.count));
}

static tauto_value *write_concat(const tf_lowering *l) {
  int count = l->node->in_count;
  if (count == 1) return l->in[0];
  tauto_value **in = tauto_arena_alloc(&l->b->graph->arena, (size_t)count + 1, sizeof(tauto_value *));
  if (!in) return tauto_builder_fail(l->b, TAUTO_NO_MEMORY, "out of memory");
  memcpy(in, l->in, (size_t)count * sizeof(tauto_value *));
  in[count] = tauto_const_int(l->b, ((const tauto_axis_attrs *)l->node->attrs)->axis);
  return tauto_tf_add(l->b, l->op, &l->node->out[0]->type, NULL, in, count + 1);
}

static tauto_value *add_parts(const tf_lowering *l, tauto_value *const *in, int in_count) {
  int count = l->node->out_count;
  tauto_node *made =
      tauto_tf_add_untyped(l->b, l->op, TAUTO_TF_ATTRS(TF_INT_ATTR("num_split", count)), in, in_count, count);
  for (int i = 0; made && i < count; i++) (l->results[i] = made->out[i])->type = l->node->out[i]->type;
  return made ? made->out[0] : NULL;
}

static tauto_value *write_split(const tf_lowering *l) {
  const tauto_split_attrs *attrs = l->node->attrs;
  bool equal =
      !attrs->num_outputs || tauto_type_same_shape(&l->node->out[0]->type, &l->node->out[l->node->out_count - 1]->type);
  if (!equal || tauto_node_input(l->node, 1)) return NULL;
  return add_parts(l, VALUE_LIST(tauto_const_int(l->b, attrs->axis), l->in[0]));
}

static tauto_value *write_split_sized(const tf_lowering *l) {
  int64_t axis = ((const tauto_split_attrs *)l->node->attrs)->axis;
  return add_parts(l, VALUE_LIST(l->in[0], tauto_emit_split_sizes(l->b, l->node), tauto_const_int(l->b, axis)));
}

static tauto_value *write_broadcast_to(const tf_lowering *l) {
  tauto_value *x = l->in[0], *shape = tauto_emit_expanded_shape(l->b, l->node);
  if (x->type.rank == 0) return TF_WRITE_AS(l, tauto_tf_writer_in(tauto_tf_shape_writers, "Fill"), NULL, shape, x);
  return TF_WRITE(l, NULL, x, shape);
}

static tauto_value *write_range(const tf_lowering *l) {
  tauto_range_ends range = tauto_emit_range_ends(l->b, l->node);
  return TF_WRITE(l, NULL, range.start, range.limit, range.step);
}

static tauto_value *write_depth(const tf_lowering *l) {
  const tauto_depth_attrs *attrs = l->node->attrs;
  tauto_value *x = l->in[0];
  if (attrs->blocksize == 1) return x;
  if (attrs->layout != TAUTO_CHANNELS_LAST) return NULL;
  if (attrs->mode == TAUTO_CRD) x = tauto_emit_block_first(l->b, x, attrs->blocksize * attrs->blocksize);
  return TF_WRITE(l, TAUTO_TF_ATTRS(TF_INT_ATTR("block_size", attrs->blocksize)), x);
}

const tf_op_writer tauto_tf_shape_writers[] = {
    {.name = "BatchToSpaceND",
     .computes = &tauto_op_batch_to_space,
     .write = tauto_tf_write_direct,
     .input_types = {"T", "Tblock_shape", "Tcrops"},
     .int32_inputs = TAUTO_IN(1) | TAUTO_IN(2),
     .outputs = {"output"}},
    {.name = "BroadcastTo",
     .computes = &tauto_op_expand,
     .write = write_broadcast_to,
     .input_types = {"T", "Tidx"},
     .int32_inputs = TAUTO_IN(1),
     .outputs = {"output"}},
    {.name = "ConcatV2",
     .computes = &tauto_op_concat,
     .write = write_concat,
     .input_types = {"T", "Tidx"},
     .int32_inputs = TAUTO_IN(1),
     .takes_list = true,
     .outputs = {"output"}},
    {.name = "DepthToSpace",
     .computes = &tauto_op_depth_to_space,
     .write = write_depth,
     .input_types = {"T"},
     .outputs = {"output"}},
    {.name = "ExpandDims",
     .computes = &tauto_op_unsqueeze,
     .write = write_expand_dims,
     .input_types = {"T", "Tdim"},
     .int32_inputs = TAUTO_IN(1),
     .outputs = {"output"}},
    {.name = "Fill", .input_types = {"index_type", "T"}, .int32_inputs = TAUTO_IN(0), .outputs = {"output"}},
    {.name = "Identity",
     .computes = &tauto_op_identity,
     .write = tauto_tf_write_direct,
     .input_types = {"T"},
     .outputs = {"output"}},
    {.name = "Range",
     .computes = &tauto_op_range,
     .write = write_range,
     .dtypes = TF_WIDE_NUMBERS,
     .input_types = {"Tidx", "Tidx", "Tidx"},
     .outputs = {"output"}},
    {.name = "Reshape",
     .computes = &tauto_op_reshape,
     .write = write_reshape,
     .input_types = {"T", "Tshape"},
     .int32_inputs = TAUTO_IN(1),
     .outputs = {"output"}},
    {.name = "Shape",
     .computes = &tauto_op_shape,
     .write = write_shape,
     .input_types = {"T"},
     .outputs = {"output"},
     .output_type = "out_type"},
    {.name = "SpaceToBatchND",
     .computes = &tauto_op_space_to_batch,
     .write = tauto_tf_write_direct,
     .input_types = {"T", "Tblock_shape", "Tpaddings"},
     .int32_inputs = TAUTO_IN(1) | TAUTO_IN(2),
     .outputs = {"output"}},
    {.name = "SpaceToDepth",
     .computes = &tauto_op_space_to_depth,
     .write = write_depth,
     .input_types = {"T"},
     .outputs = {"output"}},
    {.name = "Split",
     .computes = &tauto_op_split,
     .write = write_split,
     .input_types = {NULL, "T"},
     .int32_inputs = TAUTO_IN(0),
     .outputs = {"output"}},
    {.name = "SplitV",
     .computes = &tauto_op_split,
     .write = write_split_sized,
     .input_types = {"T", "Tlen"},
     .int32_inputs = TAUTO_IN(1) | TAUTO_IN(2),
     .outputs = {"output"}},
    {.name = "Squeeze",
     .computes = &tauto_op_squeeze,
     .write = write_squeeze,
     .input_types = {"T"},
     .outputs = {"output"}},
    {.name = "Tile",
     .computes = &tauto_op_tile,
     .write = tauto_tf_write_direct,
     .dtypes = ~TF_TYPE(UINT16),
     .input_types = {"T", "Tmultiples"},
     .int32_inputs = TAUTO_IN(1),
     .outputs = {"output"}},
    {.name = "Transpose",
     .computes = &tauto_op_transpose,
     .write = write_transpose,
     .input_types = {"T", "Tperm"},
     .int32_inputs = TAUTO_IN(1),
     .outputs = {"y"}},
    {0},
};
