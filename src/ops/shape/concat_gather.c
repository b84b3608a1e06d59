/* Operators that assemble their output from slabs along one axis. */
#include "ops/core/ranges.h"
#include "ops/ops.h"

static int64_t slab_bytes(const tauto_tensor *tensor, int first_axis) {
  return tauto_product(tensor->dims + first_axis, tensor->rank - first_axis) * (int64_t)tauto_dtype_size(tensor->dtype);
}

static tauto_status infer_concat(tauto_symbols *symbols, tauto_node *node) {
  tauto_type y = node->in[0]->type;
  int along;
  TAUTO_TRY(tauto_axis_resolve(((const tauto_axis_attrs *)node->attrs)->axis, y.rank, &along));
  for (int i = 1; i < node->in_count; i++) {
    const tauto_type *part = &node->in[i]->type;
    bool fits = part->rank == y.rank;
    for (int axis = 0; fits && axis < y.rank; axis++) {
      fits = axis == along || !tauto_dim_differs(y.dims[axis], part->dims[axis]);
      if (axis == along)
        y.dims[axis] = tauto_dim_add(symbols, y.dims[axis], part->dims[axis]);
      else if (tauto_dim_is_fixed(part->dims[axis]) || (y.dims[axis].sum && tauto_dim_name(part->dims[axis])))
        y.dims[axis] = part->dims[axis]; /* the sizes must agree, so the simplest expression will do */
    }
    TAUTO_VALID(fits, "%s and %s cannot be joined along axis %d", tauto_type_show(&node->in[0]->type).chars,
                tauto_type_show(part).chars, along);
  }
  node->out[0]->type = y;
  return TAUTO_OK;
}

static int concat_axis(const tauto_call *call) {
  return tauto_axis_of(((const tauto_axis_attrs *)call->node->attrs)->axis, call->out->rank);
}

static bool join_slabs(const void *context, int64_t first, int64_t end, int worker) {
  const tauto_call *call = context;
  int axis = concat_axis(call);
  int64_t whole = slab_bytes(call->out, axis);
  char *to = call->out->data;
  for (int i = 0; i < call->node->in_count; i++) {
    int64_t bytes = slab_bytes(&call->in[i], axis);
    for (int64_t outer = first; bytes && outer < end; outer++)
      memcpy(to + outer * whole, (const char *)call->in[i].data + outer * bytes, (size_t)bytes);
    to += bytes;
  }
  return true;
}

static tauto_status concat(const tauto_call *call) {
  int64_t slabs = tauto_product(call->out->dims, concat_axis(call));
  tauto_for_ranges(call, slabs, call->out->count / slabs, join_slabs, call);
  return TAUTO_OK;
}

static bool has_one_part(const tauto_node *node) { return node->in_count == 1; }

const tauto_op tauto_op_concat = {.name = "Concat",
                                  .least_inputs = 1,
                                  .most_inputs = INT32_MAX,
                                  .traits = TAUTO_OP_MOVES_DATA | TAUTO_OP_ALONG_AXIS,
                                  .operands = TAUTO_ALL_INPUTS,
                                  TAUTO_ATTRS(tauto_axis_attrs, TAUTO_INT(tauto_axis_attrs, axis, INT32_MIN)),
                                  .infer = infer_concat,
                                  .reference = concat,
                                  .relabel = tauto_relabel_axis,
                                  .changes_nothing = has_one_part};

static tauto_status infer_gather(tauto_symbols *symbols, tauto_node *node) {
  const tauto_type *x = &node->in[0]->type, *indices = &node->in[1]->type;
  tauto_type *y = &node->out[0]->type;
  int along;
  TAUTO_TRY(tauto_integers_check(indices, "indices"));
  TAUTO_TRY(tauto_axis_resolve(((const tauto_axis_attrs *)node->attrs)->axis, x->rank, &along));
  TAUTO_TRY(tauto_rank_check(x->rank + indices->rank - 1));
  y->rank = 0;
  for (int axis = 0; axis < x->rank; axis++) {
    if (axis != along) y->dims[y->rank++] = x->dims[axis];
    for (int i = 0; axis == along && i < indices->rank; i++) y->dims[y->rank++] = indices->dims[i];
  }
  return TAUTO_OK;
}

static tauto_status gather(const tauto_call *call) {
  const tauto_tensor *x = call->in, *indices = &call->in[1];
  int axis = tauto_axis_of(((const tauto_axis_attrs *)call->node->attrs)->axis, x->rank);
  int64_t size = x->dims[axis], bytes = slab_bytes(x, axis + 1);
  char *to = call->out->data;
  for (int64_t outer = 0; outer < tauto_product(x->dims, axis); outer++)
    for (int64_t i = 0; i < indices->count; i++, to += bytes) {
      int64_t index;
      TAUTO_TRY(tauto_index_at(indices, i, size, &index));
      memcpy(to, (const char *)x->data + (outer * size + index) * bytes, (size_t)bytes);
    }
  return TAUTO_OK;
}

const tauto_op tauto_op_gather = {.name = "Gather",
                                  .least_inputs = 2,
                                  .most_inputs = 2,
                                  .traits = TAUTO_OP_MOVES_DATA | TAUTO_OP_ALONG_AXIS,
                                  TAUTO_ATTRS(tauto_axis_attrs, TAUTO_INT(tauto_axis_attrs, axis, 0)),
                                  .infer = infer_gather,
                                  .reference = gather,
                                  .indexed_axes = tauto_index_one_axis};
