/* Writes the operators that reshape, transpose and join tensors. Where a sample stays a sample they become layers,
 * which take a batch of any size. */
#include "passes/lower/decompose/shapes.h"
#include "formats/keras/write/core/rulers.h"
#include "formats/keras/write/operators/operator.h"

/* ---- Reshapes ---- */

/* Lists the sizes from an axis on, with -1 for those that are dynamic, and counts these. */
static int list_sizes(const tauto_type *type, int first, tauto_ints *sizes) {
  int open = 0;
  *sizes = (tauto_ints){0};
  for (int axis = first; axis < type->rank; axis++) {
    bool fixed = tauto_dim_is_fixed(type->dims[axis]);
    sizes->at[sizes->count++] = fixed ? type->dims[axis].constant : -1;
    open += !fixed;
  }
  return open;
}

static tauto_value *by_layer(tauto_builder *b, tauto_value *x, const tauto_type *to) {
  tauto_ints sizes;
  if (x->type.rank < 1 || to->rank < 2 || !tauto_dim_equal(x->type.dims[0], to->dims[0]) || x->from_constants ||
      tauto_type_elements(to) == 0 || list_sizes(to, 1, &sizes) > 1)
    return NULL;
  /* Keras forgets the size of a flattened sample if it does not know all of the sample's. */
  if (to->rank == 2 && (sizes.at[0] < 0 || !list_sizes(&x->type, 1, &(tauto_ints){0})))
    return KERAS_LAYER(b, "Flatten", "\"data_format\": \"channels_last\"", to, x);
  return KERAS_LAYER(b, "Reshape",
                     tauto_keras_text(b, "'target_shape': %s", tauto_keras_ints(b, sizes.at, sizes.count)), to, x);
}

static tauto_value *by_operation(tauto_builder *b, tauto_value *x, const tauto_type *to) {
  tauto_ints sizes;
  int open = list_sizes(to, 0, &sizes);
  if (open > 1 || (open && tauto_type_elements(to) == 0)) return NULL;
  return KERAS_NUMPY(b, "Reshape", tauto_keras_text(b, "'newshape': %s", tauto_keras_ints(b, sizes.at, sizes.count)),
                     to, x);
}

/* For a reshape that only drops and adds axes of size one. */
static tauto_value *by_unit_axes(tauto_builder *b, tauto_value *x, const tauto_type *to) {
  const tauto_type *from = &x->type;
  tauto_type between = {.dtype = to->dtype};
  unsigned dropped = 0, added = 0;
  for (int old = 0, new = 0; old < from->rank || new < to->rank;) {
    if (old < from->rank && new < to->rank && tauto_dim_equal(from->dims[old], to->dims[new])) {
      between.dims[between.rank++] = from->dims[old++];
      new ++;
    } else if (old < from->rank && tauto_dim_is(from->dims[old], 1)) {
      dropped |= 1U << old++;
    } else if (new < to->rank && tauto_dim_is(to->dims[new], 1)) {
      added |= 1U << new ++;
    } else {
      return NULL;
    }
  }
  if (dropped)
    x = KERAS_NUMPY(b, "Squeeze", tauto_keras_text(b, "'axis': %s", tauto_keras_axes(b, dropped)), &between, x);
  if (added) x = KERAS_NUMPY(b, "ExpandDims", tauto_keras_text(b, "'axis': %s", tauto_keras_axes(b, added)), to, x);
  return x;
}

/* One size of the result of a Reshape or Flatten, as a scalar. The other reshapes keep their input's sizes. */
static tauto_value *computed_size(const keras_lowering *l, int axis) {
  tauto_builder *b = l->b;
  int rank = l->in[0]->type.rank;
  if (l->node->op != &tauto_op_reshape) {
    int cut = l->node->op == &tauto_op_flatten ? keras_axis_of(l->node) : -1;
    if (cut < 0) return TAUTO_CANNOT_LOWER(b, l->node, "of axes that are computed");
    return tauto_emit_scalar(b, tauto_emit_size(b, l->in[0], axis ? cut : 0, axis ? rank - cut : cut));
  }
  tauto_value *shape = tauto_emit_literal_shape(b, l->node), *size = tauto_emit_element(b, shape, axis);
  tauto_value *others = EMIT(b, abs, tauto_emit_reduce(b, &tauto_op_reduce_prod, shape, NULL, false));
  others = EMIT_SCALAR(b, max, others, 1);
  tauto_value *rest = EMIT(b, div, tauto_emit_scalar(b, tauto_emit_size(b, l->in[0], 0, rank)), others);
  return EMIT(b, where, EMIT_SCALAR(b, less, size, 0), rest, size);
}

/* A Reshape can leave only one size open. So the axes up to the last dynamic one become one, and its rows are gathered
 * by a tensor of their numbers, which has those axes. */
static tauto_value *by_gathering_rows(const keras_lowering *l, const tauto_type *to) {
  tauto_builder *b = l->b;
  int leading = to->rank;
  while (leading > 0 && tauto_dim_is_fixed(to->dims[leading - 1])) leading--;
  tauto_type rows = keras_vector_type(to->dtype, tauto_dim_product(b->graph->symbols, to->dims, leading));
  for (int axis = leading; axis < to->rank; axis++) rows.dims[rows.rank++] = to->dims[axis];
  tauto_value *numbers = NULL;
  for (int axis = 0; axis < leading; axis++) {
    tauto_value *ruler = tauto_keras_ruler(b, to->dims[axis]);
    if (!ruler) ruler = tauto_keras_ruler_or_count(b, to->dims[axis], computed_size(l, axis));
    tauto_value *positions = tauto_keras_positions_on(b, ruler);
    if (numbers) numbers = EMIT(b, mul, tauto_emit_unsqueeze(b, numbers, -1), tauto_keras_length_of(b, ruler));
    numbers = numbers ? EMIT(b, add, numbers, positions) : positions;
  }
  tauto_value *flat = by_operation(b, l->in[0], &rows);
  return flat ? KERAS_NUMPY(b, "Take", "\"axis\": 0", to, flat, numbers) : NULL;
}

static bool has_only_unit_changes(const tauto_op *op) { return op == &tauto_op_squeeze || op == &tauto_op_unsqueeze; }

/* A global pool and a Flatten after it are one layer. */
static tauto_value *without_kept_axes(tauto_builder *b, const tauto_value *x, const tauto_type *to) {
  const tauto_node *reduction = x->producer;
  unsigned axes;
  if (!reduction || !(reduction->op->traits & TAUTO_OP_REDUCES) || !tauto_only_reader(x) ||
      x->type.rank != reduction->in[0]->type.rank || !tauto_reduced_axes(reduction, &axes) || !axes)
    return NULL;
  tauto_type left = {.dtype = to->dtype};
  for (int axis = 0; axis < x->type.rank; axis++)
    if (!(axes >> axis & 1)) left.dims[left.rank++] = x->type.dims[axis];
  if (!tauto_type_same_shape(&left, to)) return NULL;
  tauto_builder_name_as(b, reduction);
  return tauto_emit_reduce(b, reduction->op, reduction->in[0], tauto_node_input(reduction, 1), false);
}

static tauto_value *write_reshape(const keras_lowering *l) {
  tauto_builder *b = l->b;
  tauto_value *x = l->in[0], *y = NULL;
  tauto_type to = tauto_keras_reshaped_type(b->graph->symbols, l->node);
  if (tauto_type_same_shape(&x->type, &to)) return x;
  if ((y = without_kept_axes(b, x, &to))) return y;
  if (has_only_unit_changes(l->node->op) || !tauto_is_float(x)) y = by_unit_axes(b, x, &to);
  if (!y) y = by_layer(b, x, &to);
  if (!y) y = by_unit_axes(b, x, &to);
  if (!y) y = by_operation(b, x, &to);
  return y ? y : by_gathering_rows(l, &to);
}

/* Keras squeezes only an axis that it knows to have size one. */
static tauto_value *write_dynamic_squeeze(const keras_lowering *l) {
  keras_subscript subscripts[TAUTO_MAX_RANK] = {0};
  tauto_ints axes;
  bool dynamic = false;
  if (!tauto_ints_of(tauto_node_input(l->node, 1), &axes)) return NULL;
  for (int i = 0; i < axes.count; i++) {
    int axis = tauto_axis_of(axes.at[i], l->in[0]->type.rank);
    subscripts[axis].is_index = true;
    dynamic |= !tauto_dim_is_fixed(l->in[0]->type.dims[axis]);
  }
  return dynamic ? tauto_keras_get_item(l->b, l->in[0], subscripts, l->type) : NULL;
}

/* ---- The others ---- */

static tauto_value *write_transpose(const keras_lowering *l) {
  tauto_builder *b = l->b;
  tauto_ints perm = tauto_transpose_perm(l->node);
  if (tauto_perm_is_identity(&perm)) return l->in[0];
  if (perm.at[0] != 0 || l->in[0]->from_constants)
    return keras_write_operation(l, tauto_keras_text(b, "'axes': %s", tauto_keras_ints(b, perm.at, perm.count)));
  return KERAS_LAYER(b, "Permute", tauto_keras_text(b, "'dims': %s", tauto_keras_ints(b, perm.at + 1, perm.count - 1)),
                     l->type, l->in[0]);
}

static tauto_value *write_concat(const keras_lowering *l) {
  tauto_builder *b = l->b;
  int axis = keras_axis_of(l->node), count = l->node->in_count;
  bool as_layer = axis > 0 && tauto_is_float(l->in[0]);
  for (int i = 0; i < count; i++) as_layer &= !l->in[i]->from_constants && tauto_type_elements(&l->in[i]->type) > 0;
  if (count == 1) return l->in[0];
  keras_written written = {.class_name = "Concatenate",
                           .module = as_layer ? NULL : "numpy",
                           .settings = tauto_keras_text(b, "'axis': %d", axis == l->type->rank - 1 ? -1 : axis),
                           .arguments = tauto_keras_list_argument(b, 0, count)};
  return tauto_keras_add_one(b, written, l->type, l->in, count);
}

const keras_op_writer tauto_keras_shape_writers[] = {
    {.op = &tauto_op_concat, .write = write_concat},
    {.op = &tauto_op_flatten, .write = write_reshape},
    {.op = &tauto_op_reshape, .write = write_reshape},
    {.op = &tauto_op_squeeze, .write = write_dynamic_squeeze},
    {.op = &tauto_op_squeeze, .write = write_reshape},
    {.op = &tauto_op_transpose, .write = write_transpose, .operation = "Transpose"},
    {.op = &tauto_op_unsqueeze, .write = write_reshape},
    {0},
};
