/* Operators that read, write or mark the elements which a tensor of indices names. */
#include <math.h>

#include "base/by_size.h"
#include "ops/core/elements.h"
#include "ops/indexing/places.h"
#include "ops/ops.h"

/* The indices as int64, counted from the front of an axis of `size`. */
static tauto_value *emit_from_front(tauto_builder *b, tauto_value *indices, tauto_value *size) {
  indices = tauto_emit_cast(b, indices, TAUTO_INT64);
  tauto_value *negative = tauto_emit_cast(b, EMIT_SCALAR(b, less, indices, 0), TAUTO_INT64);
  return EMIT(b, add, indices, EMIT(b, mul, negative, size));
}

/* One Gather from `x` with its first `count` axes merged, given a coordinate for each of them. */
static tauto_value *emit_flat_gather(tauto_builder *b, tauto_value *x, tauto_value *const *coordinates, int count) {
  tauto_value *flat = NULL;
  for (int axis = 0; axis < count; axis++) {
    tauto_value *size = tauto_emit_scalar(b, tauto_emit_size(b, x, axis, 1));
    tauto_value *own = emit_from_front(b, coordinates[axis], size);
    flat = flat ? EMIT(b, add, EMIT(b, mul, flat, size), own) : own;
  }
  return EMIT(b, gather, tauto_emit_merge(b, x, 0, count), flat);
}

/* ---- GatherND and ScatterND: the last axis of the indices holds coordinates, which name a slab ---- */

/* The type of all the slabs together; its rank stays unknown if the number of coordinates is. */
static tauto_status infer_slabs(const tauto_node *node, int64_t batch, tauto_type *slabs) {
  const tauto_type *x = &node->in[0]->type, *indices = &node->in[1]->type;
  TAUTO_TRY(tauto_integers_check(indices, "indices"));
  bool fits = batch >= 0 && batch < indices->rank && batch <= x->rank;
  for (int axis = 0; fits && axis < batch; axis++) fits = !tauto_dim_differs(x->dims[axis], indices->dims[axis]);
  tauto_dim depth = fits ? indices->dims[indices->rank - 1] : tauto_dim_unknown();
  TAUTO_VALID(fits && (depth.sum || depth.constant <= x->rank - batch), "%s cannot index %s",
              tauto_type_show(indices).chars, tauto_type_show(x).chars);
  if (depth.sum) return TAUTO_OK;
  int first = (int)(batch + depth.constant);
  TAUTO_TRY(tauto_rank_check(indices->rank - 1 + x->rank - first));
  slabs->rank = 0;
  for (int axis = 0; axis < indices->rank - 1; axis++) slabs->dims[slabs->rank++] = indices->dims[axis];
  for (int axis = first; axis < x->rank; axis++) slabs->dims[slabs->rank++] = x->dims[axis];
  return TAUTO_OK;
}

static int64_t batch_dims(const tauto_node *node) { return ((const tauto_gather_nd_attrs *)node->attrs)->batch_dims; }

static tauto_status infer_gather_nd(tauto_symbols *symbols, tauto_node *node) {
  return infer_slabs(node, batch_dims(node), &node->out[0]->type);
}

static tauto_status gather_nd(const tauto_call *call) {
  return tauto_gather_places(call, (tauto_addressing){.axis = (int)batch_dims(call->node), .coordinates = true});
}

static tauto_value *decompose_gather_nd(tauto_builder *b, const tauto_node *node) {
  tauto_value *indices = node->in[1], *coordinates[TAUTO_MAX_RANK];
  int batch = (int)batch_dims(node), last = indices->type.rank - 1;
  if (node->out[0]->type.rank < 0 || tauto_dim_is(indices->type.dims[last], 0)) return NULL;
  int count = batch + (int)indices->type.dims[last].constant;
  tauto_value *wide = tauto_emit_cast(b, indices, TAUTO_INT64);
  for (int axis = 0; axis < count; axis++)
    coordinates[axis] = axis < batch ? tauto_emit_iota_along(b, tauto_emit_size(b, indices, axis, 1), axis, last)
                                     : EMIT_AXIS(b, gather, last, wide, tauto_const_like(b, wide, axis - batch));
  return emit_flat_gather(b, node->in[0], coordinates, count);
}

static tauto_indexed_axes axes_of_coordinates(const tauto_node *node) {
  double count = tauto_fixed_size(node->in[1], -1);
  return (tauto_indexed_axes){.first = node->op == &tauto_op_gather_nd ? batch_dims(node) : 0,
                              .count = isnan(count) ? -1 : (int64_t)count};
}

const tauto_op tauto_op_gather_nd = {
    .name = "GatherND",
    .least_inputs = 2,
    .most_inputs = 2,
    .traits = TAUTO_OP_MOVES_DATA,
    TAUTO_ATTRS(tauto_gather_nd_attrs, TAUTO_INT(tauto_gather_nd_attrs, batch_dims, 0)),
    .infer = infer_gather_nd,
    .reference = gather_nd,
    .decompose = decompose_gather_nd,
    .indexed_axes = axes_of_coordinates};

static tauto_status infer_scatter_nd(tauto_symbols *symbols, tauto_node *node) {
  const tauto_type *updates = &node->in[2]->type;
  tauto_type slabs = node->out[0]->type;
  tauto_infer_like_input(symbols, node);
  if (node->in[0]->type.rank < 0 || node->in[1]->type.rank < 0 || updates->rank < 0) return TAUTO_OK;
  TAUTO_TRY(infer_slabs(node, 0, &slabs));
  bool fits = slabs.rank < 0 || slabs.rank == updates->rank;
  for (int axis = 0; fits && axis < slabs.rank; axis++)
    fits = !tauto_dim_differs(slabs.dims[axis], updates->dims[axis]);
  TAUTO_VALID(fits, "the updates are %s, not %s", tauto_type_show(updates).chars, tauto_type_show(&slabs).chars);
  return TAUTO_OK;
}

static tauto_status scatter_nd(const tauto_call *call) {
  return tauto_scatter_places(call, (tauto_addressing){.coordinates = true},
                              ((const tauto_scatter_attrs *)call->node->attrs)->reduction);
}

static const char *const reductions[] = {"none", "add", "mul", "max", "min", NULL};
const tauto_op tauto_op_scatter_nd = {
    .name = "ScatterND",
    .least_inputs = 3,
    .most_inputs = 3,
    .traits = TAUTO_OP_ANY_RANK,
    .numerics = TAUTO_NUMERIC_ROUNDS_ONCE,
    .operands = TAUTO_IN(0) | TAUTO_IN(2),
    TAUTO_ATTRS(tauto_scatter_attrs, TAUTO_WORD(tauto_scatter_attrs, reduction, reductions)),
    .infer = infer_scatter_nd,
    .reference = scatter_nd,
    .indexed_axes = axes_of_coordinates};

/* ---- GatherElements and ScatterElements ---- */

static int64_t axis_attr(const tauto_node *node) { return ((const tauto_axis_attrs *)node->attrs)->axis; }

static tauto_status infer_gather_elements(tauto_symbols *symbols, tauto_node *node) {
  const tauto_type *x = &node->in[0]->type, *indices = &node->in[1]->type;
  int along;
  TAUTO_TRY(tauto_integers_check(indices, "indices"));
  TAUTO_TRY(tauto_axis_resolve(axis_attr(node), x->rank, &along));
  bool fits = indices->rank == x->rank;
  for (int axis = 0; fits && axis < x->rank; axis++)
    fits = axis == along || x->dims[axis].sum || indices->dims[axis].sum ||
           indices->dims[axis].constant <= x->dims[axis].constant;
  TAUTO_VALID(fits, "%s cannot index %s", tauto_type_show(indices).chars, tauto_type_show(x).chars);
  node->out[0]->type = *indices;
  node->out[0]->type.dtype = x->dtype;
  return TAUTO_OK;
}

static tauto_addressing along_axis(const tauto_call *call) {
  return (tauto_addressing){.axis = tauto_axis_of(axis_attr(call->node), call->in->rank)};
}

static tauto_status gather_elements(const tauto_call *call) { return tauto_gather_places(call, along_axis(call)); }

static tauto_value *decompose_gather_elements(tauto_builder *b, const tauto_node *node) {
  tauto_value *indices = node->in[1], *coordinates[TAUTO_MAX_RANK];
  int rank = node->out[0]->type.rank;
  if (rank < 0) return NULL;
  for (int axis = 0; axis < rank; axis++)
    coordinates[axis] = axis == tauto_axis_of(axis_attr(node), rank)
                            ? indices
                            : tauto_emit_iota_along(b, tauto_emit_size(b, indices, axis, 1), axis, rank);
  return emit_flat_gather(b, node->in[0], coordinates, rank);
}

const tauto_op tauto_op_gather_elements = {.name = "GatherElements",
                                           .least_inputs = 2,
                                           .most_inputs = 2,
                                           .traits = TAUTO_OP_MOVES_DATA,
                                           TAUTO_ATTRS(tauto_axis_attrs, TAUTO_INT(tauto_axis_attrs, axis, 0)),
                                           .infer = infer_gather_elements,
                                           .reference = gather_elements,
                                           .decompose = decompose_gather_elements,
                                           .indexed_axes = tauto_index_one_axis};

static tauto_status infer_scatter_elements(tauto_symbols *symbols, tauto_node *node) {
  const tauto_type *indices = &node->in[1]->type, *updates = &node->in[2]->type;
  if (node->in[0]->type.rank >= 0 && indices->rank >= 0) TAUTO_TRY(infer_gather_elements(symbols, node));
  bool fits = indices->rank < 0 || updates->rank < 0 || indices->rank == updates->rank;
  for (int axis = 0; fits && axis < tauto_min(indices->rank, updates->rank); axis++)
    fits = !tauto_dim_differs(indices->dims[axis], updates->dims[axis]);
  TAUTO_VALID(fits, "the updates %s do not suit the indices %s", tauto_type_show(updates).chars,
              tauto_type_show(indices).chars);
  return tauto_infer_like_input(symbols, node);
}

static tauto_status scatter_elements(const tauto_call *call) {
  return tauto_scatter_places(call, along_axis(call),
                              ((const tauto_scatter_elements_attrs *)call->node->attrs)->reduction);
}

const tauto_op tauto_op_scatter_elements = {
    .name = "ScatterElements",
    .least_inputs = 3,
    .most_inputs = 3,
    .traits = TAUTO_OP_ANY_RANK,
    .operands = TAUTO_IN(0) | TAUTO_IN(2),
    TAUTO_ATTRS(tauto_scatter_elements_attrs, TAUTO_INT(tauto_scatter_elements_attrs, axis, 0),
                TAUTO_WORD(tauto_scatter_elements_attrs, reduction, reductions)),
    .infer = infer_scatter_elements,
    .reference = scatter_elements,
    .indexed_axes = tauto_index_one_axis};

/* ---- OneHot: a negative index counts from the end, and one that is out of range marks nothing ---- */

enum { DEPTH = 1, VALUES };

static tauto_status infer_one_hot(tauto_symbols *symbols, tauto_node *node) {
  const tauto_type *indices = &node->in[0]->type, *values = &node->in[VALUES]->type;
  tauto_type *y = &node->out[0]->type;
  tauto_contents depth = tauto_contents_of(node->in[DEPTH]);
  int along;
  TAUTO_TRY(tauto_integers_check(indices, "indices"));
  TAUTO_VALID(tauto_type_elements(&node->in[DEPTH]->type) == 1, "the depth is not a scalar");
  TAUTO_VALID(values->rank == 1 && !tauto_dim_differs(values->dims[0], tauto_dim_of(2)), "the values are not a pair");
  TAUTO_TRY(tauto_rank_check(indices->rank + 1));
  TAUTO_TRY(tauto_axis_resolve(axis_attr(node), indices->rank + 1, &along));
  y->rank = indices->rank + 1;
  for (int axis = 0; axis < indices->rank; axis++) y->dims[axis + (axis >= along)] = indices->dims[axis];
  if (depth.count == 1) y->dims[along] = depth.at[0];
  return TAUTO_OK;
}

/* Repeats the first `size` bytes up to `end`, in copies that grow while their source fits the first-level cache. */
static void repeat_start(char *bytes, int64_t size, int64_t end) {
  enum { LONGEST_COPY = 8192 };
  for (int64_t done = size; done < end;) {
    memcpy(bytes + done, bytes, (size_t)tauto_min(size, end - done));
    done += size;
    if (done <= LONGEST_COPY) size = done;
  }
}

static tauto_status one_hot(const tauto_call *call) {
  const tauto_tensor *y = call->out;
  tauto_elements indices = tauto_elements_of(call->in);
  int along = tauto_axis_of(axis_attr(call->node), y->rank);
  int64_t depth = y->dims[along], inner = tauto_product(y->dims + along + 1, y->rank - along - 1);
  int64_t size = (int64_t)tauto_dtype_size(y->dtype);
  const char *off = call->in[VALUES].data, *on = off + size;
  char *to = memcpy(y->data, off, (size_t)size);
  repeat_start(to, size, y->count * size);
  for (int64_t i = 0; i < call->in->count; to += (depth - 1) * inner * size)
    for (int64_t end = i + inner; i < end; i++, to += size) {
      int64_t index = tauto_int_at(indices, i);
      if ((index >= 0 || indices.dtype != TAUTO_UINT64) && tauto_resolve_index(&index, depth))
        TAUTO_BY_SIZE(size, memcpy(to + index * inner * bytes, on, (size_t)bytes))
    }
  return TAUTO_OK;
}

static tauto_value *decompose_one_hot(tauto_builder *b, const tauto_node *node) {
  int rank = node->out[0]->type.rank, along = tauto_axis_of(axis_attr(node), rank);
  if (rank < 0) return NULL;
  tauto_value *depth = tauto_emit_scalar(b, tauto_emit_cast(b, node->in[DEPTH], TAUTO_INT64));
  tauto_value *indices = emit_from_front(b, node->in[0], depth);
  indices = tauto_emit_unsqueeze(b, indices, along);
  tauto_value *marked = EMIT(b, equal, indices, tauto_emit_iota_along(b, depth, along, rank));
  return EMIT(b, gather, node->in[VALUES], tauto_emit_cast(b, marked, TAUTO_INT32));
}

static bool range_of_classes(const tauto_node *node, int position, tauto_whole_range *range) {
  double depth;
  if (position != 0 || !tauto_scalar_of(node->in[DEPTH], &depth)) return false;
  *range = (tauto_whole_range){.low = 0, .high = depth - 1};
  return true;
}

const tauto_op tauto_op_one_hot = {.name = "OneHot",
                                   .least_inputs = 3,
                                   .most_inputs = 3,
                                   .numerics = TAUTO_NUMERIC_EXACT,
                                   .operands = TAUTO_IN(VALUES),
                                   .shape_inputs = TAUTO_IN(DEPTH),
                                   TAUTO_ATTRS(tauto_axis_attrs, TAUTO_INT(tauto_axis_attrs, axis, -1)),
                                   .infer = infer_one_hot,
                                   .reference = one_hot,
                                   .decompose = decompose_one_hot,
                                   .sensible_range = range_of_classes};
