#include "kernels/isa/loops.h"
#include "math/elementary.h"

TAUTO_INLINE vf elu(vf x, vf alpha) { return vf_select(x < 0, alpha * vf_expm1(vf_min(vf_splat(0), x)), x); }
TAUTO_INLINE vf hard_sigmoid(vf x, vf alpha, vf beta) {
  return vf_clamp(vf_fma(x, alpha, beta), vf_splat(0), vf_splat(1));
}

TAUTO_INLINE vf gelu(vf x) {
  vf tail = vf_positive_erfc(vf_abs(x) * (float)M_SQRT1_2) * 0.5F;
  return x * vf_select(x < 0, tail, 1 - tail);
}

/* (1 + tanh u) / 2 is the sigmoid of 2u. */
TAUTO_INLINE vf gelu_tanh(vf x) {
  return x * vf_sigmoid(x * vf_fma(x * x, vf_splat((float)(0.044715 * M_2_SQRTPI * M_SQRT2)),
                                   vf_splat((float)(M_2_SQRTPI * M_SQRT2))));
}

TAUTO_INLINE vf apply(tauto_function_kind kind, vf x, vf alpha, vf beta) {
  switch (kind) {
    case TAUTO_NO_FUNCTION: return x;
    case TAUTO_FN_CLAMP: return vf_clamp(x, alpha, beta);
    case TAUTO_FN_LEAKY_RELU: return vf_select(x < 0, alpha * x, x);
    case TAUTO_FN_THRESHOLDED_RELU: return vf_select(x > alpha, x, vf_splat(0));
    case TAUTO_FN_ELU: return elu(x, alpha);
    case TAUTO_FN_SELU: return elu(x, alpha) * beta;
    case TAUTO_FN_SIGMOID: return vf_sigmoid(x);
    case TAUTO_FN_HARD_SIGMOID: return hard_sigmoid(x, alpha, beta);
    case TAUTO_FN_TANH: return vf_tanh(x);
    case TAUTO_FN_SOFTPLUS: return vf_softplus(x);
    case TAUTO_FN_SOFTSIGN: return x / (vf_abs(x) + 1);
    case TAUTO_FN_SWISH: return x * vf_sigmoid(x * alpha);
    case TAUTO_FN_HARD_SWISH: return x * hard_sigmoid(x, vf_splat(1.0F / 6), vf_splat(0.5F));
    case TAUTO_FN_MISH: return x * vf_tanh(vf_softplus(x));
    case TAUTO_FN_GELU: return gelu(x);
    case TAUTO_FN_GELU_TANH: return gelu_tanh(x);
    case TAUTO_FN_NEG: return -x;
    case TAUTO_FN_ABS: return vf_abs(x);
    case TAUTO_FN_FLOOR: return vf_floor(x);
    case TAUTO_FN_CEIL: return vf_ceil(x);
    case TAUTO_FN_RECIPROCAL: return 1 / x;
    case TAUTO_FN_SQUARE: return x * x;
    case TAUTO_FN_SQRT: return vf_sqrt(x);
    case TAUTO_FN_EXP: return vf_exp(x);
    case TAUTO_FN_LOG: return vf_log(x);
    case TAUTO_FN_ERF: return vf_erf(x);
  }
  return x;
}

/* The switch stays inside the loop, where it is always predicted, to keep the code small. */
void TAUTO_OWN(map)(tauto_function function, const float *x, float *y, int64_t rows, int64_t columns, int64_t step) {
  vf alpha = vf_splat(function.alpha), beta = vf_splat(function.beta);
  if (step == columns) {
    columns *= rows;
    rows = 1;
  }
  for (int64_t row = 0; row < rows; row++)
    for (int64_t at = row * step, left = columns; left > 0; at += TAUTO_LANES, left -= TAUTO_LANES)
      vf_store_up_to(y + at, vf_canonical(apply(function.kind, vf_load_up_to(x + at, left), alpha, beta)), left);
}

TAUTO_INLINE vf join(tauto_combiner kind, vf a, vf b) {
  switch (kind) {
    case TAUTO_ADD: return a + b;
    case TAUTO_SUB: return a - b;
    case TAUTO_MUL: return a * b;
    case TAUTO_DIV: return a / b;
    case TAUTO_MAX: return vf_max_or_nan(a, b);
    case TAUTO_MIN: return vf_min_or_nan(a, b);
    default: return vf_select(a < 0, b * a, a);
  }
}

TAUTO_INLINE vf load_operand(tauto_operand operand, int64_t column, int64_t left) {
  return operand.column_step ? vf_load_up_to(operand.data + column, left) : vf_splat(*operand.data);
}

TAUTO_INLINE void combine_as(tauto_combiner kind, tauto_operand a, tauto_operand b, float *y, int64_t rows,
                             int64_t columns) {
  for (int64_t row = 0; row < rows; row++, y += columns, a.data += a.row_step, b.data += b.row_step)
    for (int64_t at = 0, left = columns; left > 0; at += TAUTO_LANES, left -= TAUTO_LANES)
      vf_store_up_to(y + at, vf_canonical(join(kind, load_operand(a, at, left), load_operand(b, at, left))), left);
}

void TAUTO_OWN(combine)(tauto_combiner kind, tauto_operand a, tauto_operand b, float *y, int64_t rows,
                        int64_t columns) {
  if (kind == TAUTO_ADD)
    combine_as(TAUTO_ADD, a, b, y, rows, columns);
  else if (kind == TAUTO_MUL)
    combine_as(TAUTO_MUL, a, b, y, rows, columns);
  else
    combine_as(kind, a, b, y, rows, columns);
}
