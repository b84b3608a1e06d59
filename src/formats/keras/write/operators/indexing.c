/* Writes the operators that read or write at indices. */
#include "passes/lower/decompose/indexing.h"

#include <inttypes.h>

#include "formats/keras/write/operators/operator.h"

static tauto_value *write_embedding(const keras_lowering *l) {
  const tauto_tensor *table = l->in[0]->constant;
  if (!keras_can_be_weight(l->in[0]) || table->rank != 2 || keras_axis_of(l->node) != 0 || l->in[1]->from_constants)
    return NULL;
  keras_written written = {.class_name = "Embedding",
                           .settings = tauto_keras_text(l->b, "'input_dim': %" PRId64 ", 'output_dim': %" PRId64,
                                                        table->dims[0], table->dims[1]),
                           .weight_count = 1};
  return tauto_keras_add_one(l->b, written, l->type, VALUE_LIST(l->in[1], l->in[0]));
}

static tauto_value *write_gather(const keras_lowering *l) {
  int axis = keras_axis_of(l->node);
  tauto_ints index;
  if (l->in[1]->type.rank > 0 || !tauto_ints_of(l->in[1], &index))
    return keras_write_operation(l, tauto_keras_text(l->b, "'axis': %d", axis));
  keras_subscript subscripts[TAUTO_MAX_RANK] = {0};
  subscripts[axis] = (keras_subscript){.is_index = true, .start = index.at[0]};
  return tauto_keras_get_item(l->b, l->in[0], subscripts, l->type);
}

static tauto_value *take_along(const keras_lowering *l, tauto_value *indices, int axis) {
  return KERAS_NUMPY(l->b, "TakeAlongAxis", tauto_keras_text(l->b, "'axis': %d", axis), l->type, l->in[0], indices);
}

/* Along the other axes Keras broadcasts, where ONNX lets the indices cover only a part. */
static tauto_value *write_gather_elements(const keras_lowering *l) {
  int axis = keras_axis_of(l->node);
  for (int other = 0; other < l->type->rank; other++)
    if (other != axis && !tauto_dim_equal(l->in[0]->type.dims[other], l->in[1]->type.dims[other])) return NULL;
  return take_along(l, l->in[1], axis);
}

/* For a list of positions along one axis, which may differ by sample. */
static tauto_value *write_gather_nd(const keras_lowering *l) {
  tauto_builder *b = l->b;
  tauto_value *indices = l->in[1];
  int batch = (int)((const tauto_gather_nd_attrs *)l->node->attrs)->batch_dims, rank = indices->type.rank;
  if (!tauto_dim_is(indices->type.dims[rank - 1], 1) || (batch && rank != batch + 2)) return NULL;
  indices = tauto_emit_squeeze(b, indices, -1);
  if (!batch) return EMIT(b, gather, l->in[0], indices);
  return take_along(l, tauto_emit_trailing_axes(b, indices, l->type->rank - batch - 1), batch);
}

/* The back ends agree only on a flat list of indices that count from the front. */
static tauto_value *write_scatter_nd(const keras_lowering *l) {
  static const char *const reductions[] = {[TAUTO_SCATTER_ADD] = "add",
                                           [TAUTO_SCATTER_MUL] = "mul",
                                           [TAUTO_SCATTER_MAX] = "max",
                                           [TAUTO_SCATTER_MIN] = "min"};
  tauto_builder *b = l->b;
  int reduction = ((const tauto_scatter_attrs *)l->node->attrs)->reduction, leading = l->in[1]->type.rank - 1;
  tauto_dim depth = l->in[1]->type.dims[leading];
  if (!tauto_dim_is_fixed(depth) || depth.constant == 0) return NULL;
  tauto_value *indices = tauto_emit_indices_from_front(b, l->in[1], l->in[0], 0, depth.constant);
  const char *settings = reduction ? tauto_keras_text(b, "'reduction': '%s'", reductions[reduction]) : NULL;
  return KERAS_OPERATION(b, "core", "ScatterUpdate", settings, l->type, l->in[0],
                         tauto_emit_merge(b, indices, 0, leading), tauto_emit_merge(b, l->in[2], 0, leading));
}

static tauto_value *write_reverse_sequence(const keras_lowering *l) {
  tauto_builder *b = l->b;
  const tauto_reverse_sequence_attrs *attrs = l->node->attrs;
  int rank = l->type->rank, time = tauto_axis_of(attrs->time_axis, rank);
  tauto_value *steps = tauto_emit_along(b, tauto_emit_iota(b, tauto_emit_size(b, l->in[0], time, 1)), time, rank);
  tauto_value *lengths =
      tauto_emit_along(b, tauto_emit_int64(b, l->in[1]), tauto_axis_of(attrs->batch_axis, rank), rank);
  tauto_value *mirrored = EMIT(b, sub, EMIT_SCALAR(b, sub, lengths, 1), steps);
  tauto_value *indices = EMIT(b, where, EMIT(b, less, steps, lengths), mirrored, steps);
  while (indices && indices->type.rank < rank) indices = tauto_emit_unsqueeze(b, indices, 0);
  return take_along(l, indices, time);
}

/* Keras gives a vector for each axis. */
static tauto_value *write_non_zero(const keras_lowering *l) {
  tauto_builder *b = l->b;
  int rank = l->in[0]->type.rank;
  tauto_type types[TAUTO_MAX_RANK];
  tauto_value *rows[TAUTO_MAX_RANK];
  if (rank == 0) return TAUTO_CANNOT_LOWER(b, l->node, "of a scalar");
  for (int axis = 0; axis < rank; axis++) types[axis] = keras_vector_type(TAUTO_INT32, l->type->dims[1]);
  const tauto_node *found =
      tauto_keras_add(b, (keras_written){.class_name = "Nonzero", .module = "numpy", .types = types}, l->in, 1, rank);
  for (int axis = 0; found && axis < rank; axis++) rows[axis] = tauto_emit_unsqueeze(b, found->out[axis], 0);
  if (!found) return NULL;
  return tauto_emit_cast(b, tauto_emit_list(b, &tauto_op_concat, &(tauto_axis_attrs){0}, rows, rank), TAUTO_INT64);
}

const keras_op_writer tauto_keras_indexing_writers[] = {
    {.op = &tauto_op_gather, .write = write_embedding, .dtypes = KERAS_FLOATS},
    {.op = &tauto_op_gather, .write = write_gather, .operation = "Take"},
    {.op = &tauto_op_gather_elements, .write = write_gather_elements},
    {.op = &tauto_op_gather_nd, .write = write_gather_nd},
    {.op = &tauto_op_non_zero, .write = write_non_zero},
    {.op = &tauto_op_reverse_sequence, .write = write_reverse_sequence},
    {.op = &tauto_op_scatter_nd, .write = write_scatter_nd, .dtypes = KERAS_NUMBERS | TAUTO_DTYPE_BIT(TAUTO_BOOL)},
    {0},
};
