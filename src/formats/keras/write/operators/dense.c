/* Writes matrix products: as Dense where the weights are a constant matrix, and otherwise as an operation. */
#include <inttypes.h>

#include "formats/keras/write/core/parameters.h"
#include "formats/keras/write/operators/operator.h"
#include "formats/tf_ops/core/product.h"
#include "passes/analysis/linear.h"

static bool is_dense(const tauto_node *product) {
  return tauto_is_float(product->in[0]) && keras_can_be_weight(product->in[1]) && product->in[1]->type.rank == 2 &&
         product->in[0]->type.rank >= 2;
}

static bool is_bias(const tauto_value *bias, const tauto_type *y) { return tauto_is_per_channel(bias, y, y->rank - 1); }

static tauto_value *dense(const keras_lowering *l, tauto_value *x, tauto_value *kernel, tauto_value *bias) {
  tauto_builder *b = l->b;
  int64_t units = l->type->dims[l->type->rank - 1].constant;
  keras_written written = {
      .class_name = "Dense",
      .settings = tauto_keras_text(b, "'units': %" PRId64 ", 'use_bias': %s", units, keras_flag(bias)),
      .activation = "linear",
      .weight_count = 2};
  if (kernel) x = keras_with_last_size(b, x, kernel->type.dims[0].constant);
  if (bias) bias = EMIT(b, expand, EMIT_RESHAPE(b, bias, -1), CONST_INTS(b, units));
  return tauto_keras_add_one(b, written, l->type, VALUE_LIST(x, kernel, bias));
}

static tauto_value *write_gemm(const keras_lowering *l) {
  const tauto_gemm_attrs *attrs = l->node->attrs;
  tauto_value *bias = tauto_node_input(l->node, 2);
  if (!is_dense(l->node) || attrs->transA || attrs->alpha != 1 ||
      (bias && (attrs->beta != 1 || !is_bias(bias, l->type))))
    return NULL;
  return dense(l, l->in[0], attrs->transB ? EMIT_TRANSPOSE(l->b, l->in[1], 1, 0) : l->in[1], bias);
}

/* A MatMul of more than a matrix has its bias in an Add. */
static tauto_value *write_biased_product(const keras_lowering *l) {
  for (int side = 0; side < 2; side++) {
    const tauto_node *product = tauto_producer_if(l->in[side], &tauto_op_matmul);
    tauto_value *bias = l->in[!side];
    if (!product || !tauto_only_reader(l->in[side]) || !is_dense(product) || !is_bias(bias, &l->in[side]->type) ||
        !tauto_dim_is(l->type->dims[l->type->rank - 1], bias->constant->count))
      continue;
    tauto_builder_name_as(l->b, product);
    return dense(l, product->in[0], product->in[1], bias);
  }
  return NULL;
}

/* Keras multiplies integers in float32, where large sums would be rounded. */
static tauto_value *integer_product(const keras_lowering *l) {
  tauto_builder *b = l->b;
  tauto_value *x = l->in[0], *y = l->in[1];
  if (y->type.rank == 1) return tauto_emit_sum(b, EMIT(b, mul, x, y), -1);
  tauto_value *terms =
      EMIT(b, mul, tauto_emit_unsqueeze(b, x, -1), x->type.rank > 1 ? tauto_emit_unsqueeze(b, y, -3) : y);
  return tauto_emit_sum(b, terms, -2);
}

static tauto_value *write_matmul(const keras_lowering *l) {
  if (is_dense(l->node)) return dense(l, l->in[0], l->in[1], NULL);
  if (!tauto_is_float(l->in[0])) return integer_product(l);
  tauto_value *guarded = tauto_tf_guarded_product(l->b, l->in[0], l->in[1]);
  return guarded ? guarded : keras_write_operation(l, NULL);
}

static tauto_value *write_shared_weight(const keras_lowering *l) { return tauto_keras_parameter(l->b, l->in[0], true); }

const keras_op_writer tauto_keras_dense_writers[] = {
    {.op = &tauto_op_add, .write = write_biased_product},
    {.op = &tauto_op_gemm, .write = write_gemm},
    {.op = &tauto_op_matmul, .write = write_matmul, .dtypes = KERAS_NUMBERS, .operation = "Matmul"},
    {.op = &tauto_keras_shared_weight, .write = write_shared_weight},
    {0},
};
