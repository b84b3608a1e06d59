/* Rules that move a Transpose between an image and a dense layer into that layer's weights, or do without it. */
#include <math.h>

#include "ops/catalog/quantized.h"
#include "passes/analysis/elementwise.h"
#include "passes/analysis/linear.h"
#include "passes/core/transposes.h"
#include "passes/layout/layout.h"

/* The longest run of activations between a dense layer and a Reshape that is looked through. */
enum { MOST_ACTIVATIONS = 4 };

/* Whether `flat` is `image` with all but its first axis, which are fixed, joined into one. */
static bool flattens(const tauto_type *image, const tauto_type *flat) {
  tauto_type sample = *image;
  sample.dims[0] = tauto_dim_of(1);
  return image->rank > 2 && flat->rank == 2 && tauto_type_is_fixed(&sample) && tauto_type_elements(&sample) > 0 &&
         tauto_dim_equal(flat->dims[1], tauto_dim_product(NULL, sample.dims, sample.rank));
}

/* Reorders one axis of a matrix, whose elements are those of one sample of `image`, as `perm` reorders that sample. */
static tauto_value *reorder(tauto_builder *b, tauto_value *matrix, int axis, const tauto_type *image,
                            const tauto_ints *perm) {
  const int64_t *own = matrix->constant->dims;
  int64_t dims[TAUTO_MAX_RANK];
  tauto_ints order = {.count = perm->count};
  int other = axis == 0 ? image->rank - 1 : 0, shift = axis == 0;
  dims[other] = matrix->type.rank == 2 ? own[!axis] : 1;
  order.at[other] = other;
  for (int i = 1; i < image->rank; i++) {
    dims[i - shift] = image->dims[i].constant;
    order.at[i - shift] = perm->at[i] - shift;
  }
  tauto_value *moved = tauto_emit_transpose(b, tauto_emit_reshape(b, matrix, dims, image->rank), &order);
  return tauto_emit_reshape(b, moved, own, matrix->type.rank);
}

static bool is_dense(const tauto_value *y, tauto_linear *layer) {
  return tauto_linear_of(y, layer) && layer->node == y->producer && y->type.rank == 2;
}

/* If `rows` is Flatten(Transpose(x)), gives Flatten(x), and reorders that axis of the weights to suit it. */
static tauto_value *untransposed_rows(tauto_builder *b, const tauto_value *rows, tauto_value **weights, int axis) {
  const tauto_node *flatten = rows->producer;
  const tauto_node *transpose =
      tauto_only_reshapes(flatten) ? tauto_producer_if(flatten->in[0], &tauto_op_transpose) : NULL;
  if (!transpose || !flattens(&flatten->in[0]->type, &rows->type)) return NULL;
  tauto_ints perm = tauto_transpose_perm(transpose), back = tauto_ints_inverse(&perm);
  if (perm.at[0] != 0) return NULL;
  *weights = reorder(b, *weights, axis, &flatten->in[0]->type, &back);
  tauto_builder_name_as(b, flatten);
  return EMIT(b, flatten, transpose->in[0]);
}

/* Dense(Flatten(Transpose(x))). Not exact: the products are summed in another order. */
static tauto_value *transpose_into_rows(tauto_rewrite *rewrite, const tauto_node *node) {
  tauto_linear layer;
  if (!is_dense(node->out[0], &layer)) return NULL;
  tauto_value *rows = untransposed_rows(&rewrite->builder, node->in[0], &layer.weights, layer.flipped);
  return rows ? tauto_linear_emit(&rewrite->builder, &layer, rows) : NULL;
}

/* The same for levels, whose sums have no order. */
static tauto_value *transpose_into_levels(tauto_rewrite *rewrite, const tauto_node *node) {
  tauto_value *in[TAUTO_PRODUCT_INPUTS];
  if (!node->in[TAUTO_PRODUCT_WEIGHTS]->constant) return NULL;
  memcpy(in, node->in, (size_t)node->in_count * sizeof(tauto_value *));
  in[0] = untransposed_rows(&rewrite->builder, node->in[0], &in[TAUTO_PRODUCT_WEIGHTS], 1);
  tauto_builder_name_as(&rewrite->builder, node);
  return in[0] ? tauto_emit_list(&rewrite->builder, node->op, node->attrs, in, node->in_count) : NULL;
}

/* Transpose(Reshape(activations(Dense(x)))). Exact: each output is computed as before, in another place. */
static tauto_value *transpose_into_columns(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_node *reshape = node->in[0]->producer, *activations[MOST_ACTIVATIONS];
  const tauto_type *image = &node->in[0]->type;
  if (!tauto_only_reshapes(reshape) || !tauto_only_reader(node->in[0]) || !flattens(image, &reshape->in[0]->type))
    return NULL;
  tauto_value *y = reshape->in[0];
  int count = 0;
  for (; count < MOST_ACTIVATIONS && tauto_only_reader(y) && tauto_is_activation(y->producer); y = y->producer->in[0])
    activations[count++] = y->producer;
  tauto_linear layer;
  tauto_ints perm = tauto_transpose_perm(node);
  if (perm.at[0] != 0 || !tauto_only_reader(y) || !is_dense(y, &layer)) return NULL;

  tauto_builder *b = &rewrite->builder;
  layer.weights = reorder(b, layer.weights, !layer.flipped, image, &perm);
  if (layer.bias && layer.bias->constant->count > 1) layer.bias = reorder(b, layer.bias, 1, image, &perm);
  y = tauto_linear_emit(b, &layer, layer.node->in[0]);
  while (count--) {
    const tauto_node *old = activations[count];
    tauto_builder_name_as(b, old);
    y = tauto_emit_with_operand(b, old, 0, y);
  }
  int64_t shape[TAUTO_MAX_RANK] = {0};
  for (int axis = 1; axis < image->rank; axis++) shape[axis] = image->dims[perm.at[axis]].constant;
  tauto_builder_name_as(b, reshape);
  return tauto_emit_reshape(b, y, shape, image->rank);
}

/* Transpose(BatchNormalization(Transpose(x))) is a scale and a shift, which take any layout. */
static tauto_value *normalize_in_place(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_node *norm = tauto_producer_if(node->in[0], &tauto_op_batch_norm);
  const tauto_node *before = norm ? tauto_producer_if(norm->in[0], &tauto_op_transpose) : NULL;
  if (!before || norm->out_count != 1 || !tauto_only_reader(norm->out[0]) || !norm->in[1]->constant ||
      norm->out[0]->type.dtype != TAUTO_FLOAT32)
    return NULL;
  tauto_ints there = tauto_transpose_perm(before), back = tauto_transpose_perm(node);
  for (int i = 0; i < back.count; i++)
    if (there.at[back.at[i]] != i) return NULL;
  int64_t channels = norm->in[1]->constant->count;
  double scale, shift;
  for (int64_t channel = 0; channel < channels; channel++)
    if (!tauto_batch_norm_affine(norm, channel, &scale, &shift) || !isfinite((float)scale) || !isfinite((float)shift))
      return NULL;
  if (back.count < 2) return NULL;

  tauto_builder *b = &rewrite->builder;
  tauto_builder_name_as(b, norm);
  tauto_value *scales = tauto_const_new(b, TAUTO_FLOAT32, 1, &channels),
              *shifts = tauto_const_new(b, TAUTO_FLOAT32, 1, &channels);
  for (int64_t channel = 0; shifts && channel < channels; channel++) {
    tauto_batch_norm_affine(norm, channel, &scale, &shift);
    tauto_set_real(scales->constant, channel, scale);
    tauto_set_real(shifts->constant, channel, shift);
  }
  int axis = (int)there.at[norm->op->channel_axis(norm)], rank = (int)back.count;
  tauto_value *scaled = EMIT(b, mul, before->in[0], tauto_emit_along(b, scales, axis, rank));
  return EMIT(b, add, scaled, tauto_emit_along(b, shifts, axis, rank));
}

const tauto_rule tauto_reorder_rules[] = {
    {.name = "transpose-into-rows", .root = NULL, .exact = false, .apply = transpose_into_rows},
    {.name = "transpose-into-levels", .root = &tauto_op_quantized_gemm, .exact = true, .apply = transpose_into_levels},
    {.name = "transpose-into-columns", .root = &tauto_op_transpose, .exact = true, .apply = transpose_into_columns},
    {.name = "normalize-in-place", .root = &tauto_op_transpose, .exact = false, .apply = normalize_in_place},
    {0}};
