/* The contracts of the element-wise microkernels. */
#pragma once

#include <stdbool.h>

#include "tauto.h"

/* The functions of one float. Each means what ONNX's operator of that name does, with alpha and beta as its
 * attributes. */
typedef enum {
  TAUTO_NO_FUNCTION,
  TAUTO_FN_CLAMP, /* between alpha and beta */
  TAUTO_FN_LEAKY_RELU,
  TAUTO_FN_THRESHOLDED_RELU,
  TAUTO_FN_ELU,
  TAUTO_FN_SELU,
  TAUTO_FN_CELU, /* for a positive alpha */
  TAUTO_FN_SIGMOID,
  TAUTO_FN_HARD_SIGMOID,
  TAUTO_FN_TANH,
  TAUTO_FN_SOFTPLUS,
  TAUTO_FN_SOFTSIGN,
  TAUTO_FN_SWISH,
  TAUTO_FN_HARD_SWISH,
  TAUTO_FN_MISH,
  TAUTO_FN_GELU,
  TAUTO_FN_GELU_TANH,
  TAUTO_FN_NEG,
  TAUTO_FN_ABS,
  TAUTO_FN_FLOOR,
  TAUTO_FN_CEIL,
  TAUTO_FN_ROUND,
  TAUTO_FN_SIGN,
  TAUTO_FN_RECIPROCAL,
  TAUTO_FN_SQUARE,
  TAUTO_FN_CUBE,
  TAUTO_FN_POWER, /* x to the alpha */
  TAUTO_FN_ROOT,  /* the same where alpha is 1/4, 1/2 or 3/4, or one of their negatives */
  TAUTO_FN_SIN,
  TAUTO_FN_COS,
  TAUTO_FN_TAN,
  TAUTO_FN_SQRT,
  TAUTO_FN_EXP,
  TAUTO_FN_LOG,
  TAUTO_FN_ERF,
  TAUTO_FN_ASIN,
  TAUTO_FN_ACOS,
  TAUTO_FN_ATAN,
  TAUTO_FN_SINH,
  TAUTO_FN_COSH,
  TAUTO_FN_ASINH,
  TAUTO_FN_ACOSH,
  TAUTO_FN_ATANH
} tauto_function_kind;

/* A function of one float, with its parameters. */
typedef struct tauto_function {
  tauto_function_kind kind;
  float alpha, beta;
} tauto_function;

/* Applies a function to each element of a matrix. The rows are `step` floats apart in both x and y, which may be the
 * same matrix. */
typedef void tauto_map_microkernel(tauto_function function, const float *x, float *y, int64_t rows, int64_t columns,
                                   int64_t step);

/* What an instruction of an expression does. */
typedef enum {
  TAUTO_APPLY, /* a function of one float */
  TAUTO_CAST,
  TAUTO_ADD,
  TAUTO_SUB,
  TAUTO_MUL,
  TAUTO_DIV,
  TAUTO_MAX,
  TAUTO_MIN,
  TAUTO_PRELU,
  TAUTO_POW,
  TAUTO_EQUAL,
  TAUTO_LESS,
  TAUTO_LESS_OR_EQUAL,
  TAUTO_IS_NAN,
  TAUTO_WHERE, /* the first operand where the third is true, and the second elsewhere */
  /* These are for booleans, and for the bits of integers. */
  TAUTO_NOT,
  TAUTO_AND,
  TAUTO_OR,
  TAUTO_XOR,
  /* These are functions in float32, and operations in the other types. */
  TAUTO_NEGATE,
  TAUTO_MAGNITUDE,
  TAUTO_RECTIFY,
  TAUTO_SIGNUM,
  TAUTO_SQUARE_ROOT,
  TAUTO_FLOOR,
  TAUTO_CEIL,
  TAUTO_ROUND,
  /* These are the forms of Clip, whose first operand passes if it or a bound is NaN. */
  TAUTO_AT_LEAST,
  TAUTO_AT_MOST,
  TAUTO_CLIP,
  TAUTO_REMAINDER, /* with the dividend's sign */
  TAUTO_MODULUS,   /* with the divisor's */
  TAUTO_SHIFT_LEFT,
  TAUTO_SHIFT_RIGHT,
  /* These two take a float32 scale as the second operand, and any zero point as the third. */
  TAUTO_QUANTIZE,
  TAUTO_DEQUANTIZE
} tauto_operation;

/* Says whether a type is an integer of 8 or 16 bits. */
static inline bool tauto_is_narrow_integer(tauto_dtype type) {
  return type == TAUTO_UINT8 || type == TAUTO_INT8 || type == TAUTO_UINT16 || type == TAUTO_INT16;
}

/* One element-wise operation on up to three registers. A register is an array of elements. */
typedef struct tauto_instruction {
  tauto_operation operation;
  tauto_dtype from, to; /* the types of the first operand and of the result */
  tauto_function function;
  int in[3]; /* register numbers; those that the operation does not need repeat the first */
  /* If this is TAUTO_ADD or TAUTO_MUL, it joins the third operand to the rounded result. Only an addition, a
   * subtraction or a multiplication of float32 has one. */
  tauto_operation then;
  bool has_zero_point;
  bool has_one_scale; /* all elements have the same scale and zero point */
} tauto_instruction;

/* Executes an instruction on the first `count` elements of its registers. The result `y` may be an operand whose
 * elements are as large. The instruction must pass tauto_instruction_is_supported. */
typedef void tauto_calculate_microkernel(const tauto_instruction *instruction, void *const *registers, void *y,
                                         int64_t count);

#define TAUTO_EACH_ELEMENTWISE_MICROKERNEL(X) X(map) X(calculate)
