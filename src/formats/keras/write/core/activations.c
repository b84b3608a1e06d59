#include "formats/keras/write/core/activations.h"

/* That of Keras 3's hard_sigmoid. */
#define OWN_SLOPE (1.0F / 6)

static const struct {
  const tauto_op *op;
  const char *name;
  const void *attrs; /* NULL for an operator that has none */
} named[] = {
    {&tauto_op_celu, "celu", &(const tauto_slope_attrs){.alpha = 1}},
    {&tauto_op_elu, "elu", &(const tauto_slope_attrs){.alpha = 1}},
    {&tauto_op_gelu, "gelu", &(const tauto_gelu_attrs){.approximate = false}},
    {&tauto_op_hard_sigmoid, "hard_sigmoid", &(const tauto_slope_attrs){.alpha = OWN_SLOPE, .beta = 0.5F}},
    {&tauto_op_hard_swish, "hard_silu"},
    {&tauto_op_leaky_relu, "leaky_relu", &(const tauto_slope_attrs){.alpha = 0.2F}},
    {&tauto_op_mish, "mish"},
    {&tauto_op_relu, "relu"},
    {&tauto_op_selu, "selu", &(const tauto_slope_attrs){.alpha = 1.67326324F, .beta = 1.05070099F}},
    {&tauto_op_sigmoid, "sigmoid"},
    {&tauto_op_softplus, "softplus"},
    {&tauto_op_softsign, "softsign"},
    {&tauto_op_swish, "silu", &(const tauto_slope_attrs){.alpha = 1}},
    {&tauto_op_tanh, "tanh"},
};

const char *tauto_keras_activation_name(const tauto_op *op, const void *attrs) {
  for (size_t i = 0; i < TAUTO_COUNT(named); i++)
    if (named[i].op == op && (!named[i].attrs || memcmp(named[i].attrs, attrs, op->attrs_size) == 0))
      return named[i].name;
  return NULL;
}

tauto_value *tauto_keras_fit_gates_to_slope(tauto_builder *b, tauto_value *weight, const tauto_op *cell, float slope) {
  enum { CANDIDATE = 2 }; /* the one block that is no gate, in either cell */
  if (!weight || slope == OWN_SLOPE) return weight;
  int64_t columns = weight->type.dims[weight->type.rank - 1].constant, units = columns / tauto_gate_count(cell);
  tauto_value *factors = tauto_const_new(b, weight->type.dtype, 1, &columns);
  for (int64_t i = 0; factors && i < columns; i++)
    tauto_set_real(factors->constant, i, i / units == CANDIDATE ? 1 : (double)slope / OWN_SLOPE);
  return EMIT(b, mul, weight, factors);
}
