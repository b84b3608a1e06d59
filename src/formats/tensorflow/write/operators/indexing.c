/* Writes gathers and scatters. */
#include "passes/lower/decompose/indexing.h"
#include "formats/tensorflow/write/operators/tables.h"

static tauto_value *write_gather(const tf_lowering *l) {
  int64_t axis = ((const tauto_axis_attrs *)l->node->attrs)->axis;
  tauto_value *indices = tauto_emit_indices_from_front(l->b, l->in[1], l->in[0], axis, 1);
  return TF_WRITE(l, NULL, l->in[0], indices, tauto_const_int(l->b, axis));
}

static tauto_value *coordinates_of(const tf_lowering *l) {
  enum { MOST_COORDINATES = 7 };
  const tauto_type *indices = &l->in[1]->type;
  if (!tauto_needs_rank(l->b, l->node, l->in[1])) return NULL;
  tauto_dim count = indices->rank ? indices->dims[indices->rank - 1] : tauto_dim_unknown();
  if (!tauto_dim_is_fixed(count) || count.constant > MOST_COORDINATES)
    return TF_CANNOT(l, "with more than %d coordinates, or an unknown number", MOST_COORDINATES);
  return tauto_emit_indices_from_front(l->b, l->in[1], l->in[0], 0, count.constant);
}

/* Whether the slices that the coordinates select may have no elements. TensorFlow then takes no coordinates. */
static bool may_select_nothing(const tf_lowering *l) {
  const tauto_type *x = &l->in[0]->type, *indices = &l->in[1]->type;
  for (int64_t axis = indices->dims[indices->rank - 1].constant; axis < x->rank; axis++)
    if (!tauto_dim_is_positive(x->dims[axis])) return true;
  return false;
}

static tauto_value *write_gather_nd(const tf_lowering *l) {
  tauto_builder *b = l->b;
  if (((const tauto_gather_nd_attrs *)l->node->attrs)->batch_dims) return NULL;
  tauto_value *x = l->in[0], *coordinates = coordinates_of(l);
  if (!coordinates || !may_select_nothing(l)) return TF_WRITE(l, NULL, x, coordinates);
  int first = (int)l->in[1]->type.dims[l->in[1]->type.rank - 1].constant, rank = x->type.rank;
  tauto_type filled = l->node->out[0]->type;
  tauto_ints axes = tauto_ints_range(rank - first), starts = {.count = axes.count};
  for (int i = 0; i < axes.count; i++) {
    x = tauto_emit_nonempty(b, x, first + i);
    axes.at[i] += filled.rank - axes.count;
    if (x) filled.dims[axes.at[i]] = x->type.dims[first + i];
  }
  return EMIT(b, slice, tauto_tf_add(b, l->op, &filled, NULL, VALUE_LIST(x, coordinates)),
              tauto_const_ints(b, starts.at, rank - first), tauto_emit_sizes(b, l->in[0], first, rank),
              tauto_const_ints(b, axes.at, rank - first));
}

static tauto_value *write_scatter(const tf_lowering *l) {
  tauto_builder *b = l->b;
  if (((const tauto_scatter_attrs *)l->node->attrs)->reduction != l->op->variant) return NULL;
  tauto_value *indices = coordinates_of(l), *updates = l->in[2];
  if (!indices) return NULL;
  if (indices->type.rank == 1) {
    indices = tauto_emit_unsqueeze(b, indices, 0);
    updates = tauto_emit_unsqueeze(b, updates, 0);
  }
  if (may_select_nothing(l)) { /* no more rows than the updates have elements */
    tauto_value *zero = CONST_INTS(b, 0);
    tauto_value *count = tauto_emit_reduce(b, &tauto_op_reduce_prod, EMIT(b, shape, updates), NULL, true);
    indices = EMIT(b, slice, indices, zero, count);
    updates = EMIT(b, slice, updates, zero, count);
  }
  return TF_WRITE(l, NULL, l->in[0], indices, updates);
}

static tauto_value *write_where(const tf_lowering *l) {
  tauto_value *x = l->in[0];
  tauto_type rows = l->node->out[0]->type;
  if (x->type.rank == 0) return TF_CANNOT(l, "of a scalar");
  rows.dims[0] = rows.dims[1];
  rows.dims[1] = l->node->out[0]->type.dims[0];
  tauto_value *places = tauto_tf_add(l->b, l->op, &rows, NULL, VALUE_LIST(tauto_emit_cast(l->b, x, TAUTO_BOOL)));
  return EMIT_TRANSPOSE(l->b, places, 1, 0);
}

#define SCATTER(its_name, reduction, types)                                                          \
  {                                                                                                  \
    .name = (its_name), .computes = &tauto_op_scatter_nd, .variant = (reduction), .dtypes = (types), \
    .input_types = {"T", "Tindices", "T"}, .outputs = {"output"}, .write = write_scatter             \
  }

const tf_op_writer tauto_tf_indexing_writers[] = {
    {.name = "GatherNd",
     .computes = &tauto_op_gather_nd,
     .write = write_gather_nd,
     .input_types = {"Tparams", "Tindices"},
     .outputs = {"output"}},
    {.name = "GatherV2",
     .computes = &tauto_op_gather,
     .write = write_gather,
     .input_types = {"Tparams", "Tindices", "Taxis"},
     .int32_inputs = TAUTO_IN(2),
     .outputs = {"output"}},
    SCATTER("TensorScatterAdd", TAUTO_SCATTER_ADD, TF_NUMBERS),
    SCATTER("TensorScatterMax", TAUTO_SCATTER_MAX, TF_NUMBERS),
    SCATTER("TensorScatterMin", TAUTO_SCATTER_MIN, TF_NUMBERS),
    SCATTER("TensorScatterUpdate", TAUTO_SCATTER_SET, TF_NUMBERS | TF_TYPE(BOOL)),
    {.name = "Where", .computes = &tauto_op_non_zero, .write = write_where, .input_types = {"T"}, .outputs = {"index"}},
    {0},
};
