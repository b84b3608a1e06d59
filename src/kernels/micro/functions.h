/* The definitions of the functions of one and of two floats, which every instruction set and the GPU compile. */
#pragma once

#include <float.h>

#include "kernels/micro/elementwise.h"
#include "math/trigonometry.h"

/* Returns x, or where that is negative, alpha * (exp(argument) - 1). */
TAUTO_INLINE vf vf_elu(vf x, vf argument, vf alpha) {
  return vf_if_less(x, vf_splat(0), alpha * vf_bounded_expm1(vf_clamp(argument, vf_splat(-20), vf_splat(0))), x);
}
TAUTO_INLINE vf vf_hard_sigmoid(vf x, vf alpha, vf beta) {
  return vf_clamp(vf_fma(x, alpha, beta), vf_splat(0), vf_splat(1));
}

/* With e = exp(x), tanh(log(1 + e)) is n / (n + 2) for n = e * (e + 2). */
TAUTO_INLINE vf vf_mish(vf x) {
  vf e = vf_vanishing_exp(vf_min(vf_splat(10), x)), n = e * (e + 2);
  return x * (n / (n + 2));
}

/* (1 + tanh u) / 2 is the sigmoid of 2u. */
TAUTO_INLINE vf vf_gelu_tanh(vf x) {
  return x / vf_sigmoid_divisor(
                 x * vf_fma(x * (float)(0.044715 * M_2_SQRTPI * M_SQRT2), x, vf_splat((float)(M_2_SQRTPI * M_SQRT2))));
}

/* Returns x to a power of TAUTO_FN_ROOT, from square roots. As in C's pow, the sign of a zero or an infinity is
 * ignored. */
TAUTO_INLINE vf vf_root(vf x, vf exponent) {
  vf half = vf_sqrt(vf_if_less(x, vf_splat(-FLT_MAX), -x, x + 0)), quarter = vf_sqrt(half), size = vf_abs(exponent);
  vf y = vf_if_less(size, vf_splat(0.5F), quarter, vf_if_less(size, vf_splat(0.75F), half, half * quarter));
  return vf_if_less(exponent, vf_splat(0), 1 / y, y);
}

/* From 2^23 on every float is whole, so adding that much rounds. */
TAUTO_INLINE vf vf_round_to_even(vf x) {
  vf size = vf_abs(x);
  return vf_if_less(size, vf_splat(0x1p23F), vf_with_sign(size + 0x1p23F - 0x1p23F, x), x);
}

/* Returns a function of x. A NaN in the result need not be the canonical one. */
TAUTO_INLINE vf vf_apply(tauto_function_kind kind, vf x, vf alpha, vf beta) {
  switch (kind) {
    case TAUTO_NO_FUNCTION: return x;
    case TAUTO_FN_CLAMP: return vf_clamp(x, alpha, beta);
    case TAUTO_FN_LEAKY_RELU: return vf_leak(x, alpha);
    case TAUTO_FN_THRESHOLDED_RELU: return vf_if_less(alpha, x, x, vf_splat(0));
    case TAUTO_FN_ELU: return vf_elu(x, x, alpha);
    case TAUTO_FN_SELU: return vf_elu(x, x, alpha) * beta;
    case TAUTO_FN_CELU: return vf_elu(x, x / alpha, alpha);
    case TAUTO_FN_SIGMOID: return 1 / vf_sigmoid_divisor(x);
    case TAUTO_FN_HARD_SIGMOID: return vf_hard_sigmoid(x, alpha, beta);
    case TAUTO_FN_TANH: return vf_tanh(x);
    case TAUTO_FN_SOFTPLUS: return vf_softplus(x);
    case TAUTO_FN_SOFTSIGN: return x / (vf_abs(x) + 1);
    case TAUTO_FN_SWISH: return x / vf_sigmoid_divisor(x * alpha);
    case TAUTO_FN_HARD_SWISH: return x * vf_hard_sigmoid(x, vf_splat(1.0F / 6), vf_splat(0.5F));
    case TAUTO_FN_MISH: return vf_mish(x);
    case TAUTO_FN_GELU: return x * vf_normal_distribution(x);
    case TAUTO_FN_GELU_TANH: return vf_gelu_tanh(x);
    case TAUTO_FN_NEG: return -x;
    case TAUTO_FN_ABS: return vf_abs(x);
    case TAUTO_FN_FLOOR: return vf_floor(x);
    case TAUTO_FN_CEIL: return vf_ceil(x);
    case TAUTO_FN_ROUND: return vf_round_to_even(x);
    case TAUTO_FN_SIGN: return vf_select(x > 0, vf_splat(1), vf_select(x < 0, vf_splat(-1), vf_abs(x)));
    case TAUTO_FN_RECIPROCAL: return 1 / x;
    case TAUTO_FN_SQUARE: return x * x;
    case TAUTO_FN_CUBE: return x * x * x;
    case TAUTO_FN_POWER: return vf_pow(x, alpha);
    case TAUTO_FN_ROOT: return vf_root(x, alpha);
#ifndef TAUTO_FOR_CUDA
    case TAUTO_FN_SIN: return vf_sine(x, false);
    case TAUTO_FN_COS: return vf_sine(x, true);
    case TAUTO_FN_TAN: return vf_tan(x);
#else
    default: break;
#endif
    case TAUTO_FN_SQRT: return vf_sqrt(x);
    case TAUTO_FN_EXP: return vf_exp(x);
    case TAUTO_FN_LOG: return vf_log(x);
    case TAUTO_FN_ERF: return vf_erf(x);
    case TAUTO_FN_ASIN: return vf_asin(x);
    case TAUTO_FN_ACOS: return vf_acos(x);
    case TAUTO_FN_ATAN: return vf_atan(x);
    case TAUTO_FN_SINH: return vf_sinh(x);
    case TAUTO_FN_COSH: return vf_cosh(x);
    case TAUTO_FN_ASINH: return vf_asinh(x);
    case TAUTO_FN_ACOSH: return vf_acosh(x);
    case TAUTO_FN_ATANH: return vf_atanh(x);
  }
  return x;
}

/* Returns the result of an operation from TAUTO_ADD to TAUTO_POW, likewise. */
TAUTO_INLINE vf vf_combine(tauto_operation operation, vf a, vf b) {
  switch (operation) {
    case TAUTO_ADD: return a + b;
    case TAUTO_SUB: return a - b;
    case TAUTO_MUL: return a * b;
    case TAUTO_DIV: return a / b;
    case TAUTO_MAX: return vf_max_or_nan(a, b);
    case TAUTO_MIN: return vf_min_or_nan(a, b);
    case TAUTO_PRELU: return vf_leak(a, b);
    default: return vf_pow(a, b);
  }
}
