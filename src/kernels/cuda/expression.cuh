/* Element-wise expressions: each thread interprets the instructions for one element. */
#pragma once

#include "kernels/cuda/common.cuh"

/* A register holds the bytes of an element, from its lowest bit on. */
TAUTO_INLINE float real_in(uint64_t bits) { return vf_of_bits((uint32_t)bits); }
TAUTO_INLINE uint64_t bits_of(float x) { return vf_bits(vf_canonical(x)); }

TAUTO_INLINE int64_t integer_in(uint64_t bits, tauto_dtype type) {
  switch (type) {
    case TAUTO_BOOL: return (uint8_t)bits != 0;
    case TAUTO_UINT8: return (uint8_t)bits;
    case TAUTO_INT8: return (int8_t)bits;
    case TAUTO_INT32: return (int32_t)bits;
    default: return (int64_t)bits;
  }
}

TAUTO_INLINE uint64_t cast_real(float x, tauto_dtype to) {
  if (to == TAUTO_FLOAT32) return bits_of(x);
  if (to == TAUTO_BOOL) return x != 0;
  int64_t high = to == TAUTO_UINT8   ? UINT8_MAX
                 : to == TAUTO_INT8  ? INT8_MAX
                 : to == TAUTO_INT32 ? INT32_MAX
                                     : INT64_MAX;
  int64_t low = to == TAUTO_UINT8 ? 0 : -high - 1;
  return vf_is_nan(x) ? 0 : x >= (float)high ? high : x <= (float)low ? low : (int64_t)x;
}

TAUTO_INLINE uint64_t calculate_reals(const tauto_instruction &own, float a, float b, bool condition) {
  switch (own.operation) {
    case TAUTO_APPLY: return bits_of(function_of(own.function, a));
    case TAUTO_CAST: return cast_real(a, own.to);
    case TAUTO_EQUAL: return a == b;
    case TAUTO_LESS: return a < b;
    case TAUTO_LESS_OR_EQUAL: return a <= b;
    case TAUTO_IS_NAN: return vf_is_nan(a);
    case TAUTO_WHERE: return bits_of(condition ? a : b);
    default: return bits_of(vf_combine(own.operation, a, b));
  }
}

/* In 64 bits, of which the result's type keeps the lowest. */
TAUTO_INLINE uint64_t calculate_integers(const tauto_instruction &own, int64_t a, int64_t b, bool condition) {
  switch (own.operation) {
    case TAUTO_CAST: return own.to == TAUTO_FLOAT32 ? bits_of((float)a) : own.to == TAUTO_BOOL ? a != 0 : a;
    case TAUTO_ADD: return (uint64_t)a + (uint64_t)b;
    case TAUTO_SUB: return (uint64_t)a - (uint64_t)b;
    case TAUTO_MUL: return (uint64_t)a * (uint64_t)b;
    case TAUTO_DIV: return b == -1 ? 0 - (uint64_t)a : b ? a / b : 0;
    case TAUTO_MAX: return b > a ? b : a;
    case TAUTO_MIN: return b < a ? b : a;
    case TAUTO_NEGATE: return 0 - (uint64_t)a;
    case TAUTO_MAGNITUDE: return a < 0 ? 0 - (uint64_t)a : a;
    case TAUTO_EQUAL: return a == b;
    case TAUTO_LESS: return a < b;
    case TAUTO_LESS_OR_EQUAL: return a <= b;
    case TAUTO_NOT: return own.from == TAUTO_BOOL ? !a : ~a;
    case TAUTO_AND: return a & b;
    case TAUTO_OR: return a | b;
    case TAUTO_XOR: return a ^ b;
    default: return condition ? a : b;
  }
}

TAUTO_INLINE uint64_t load_element(const char *x, int64_t at, int64_t size) {
  return size == 1 ? ((const uint8_t *)x)[at] : size == 4 ? ((const uint32_t *)x)[at] : ((const uint64_t *)x)[at];
}

TAUTO_INLINE void store_element(char *y, int64_t at, int64_t size, uint64_t bits) {
  if (size == 1) ((uint8_t *)y)[at] = (uint8_t)bits;
  if (size == 4) ((uint32_t *)y)[at] = (uint32_t)bits;
  if (size == 8) ((uint64_t *)y)[at] = bits;
}

/* Computes a tauto_expression. */
KERNEL(calculate, tauto_gpu_expression, given) {
  __shared__ uint64_t registers[TAUTO_MOST_REGISTERS][TAUTO_GPU_THREADS]; /* a thread's own cannot be indexed */
  const tauto_expression &f = given.expression;
  int64_t index = thread_number(), rest = index;
  unsigned self = threadIdx.x;
  if (index >= threads) return;
  for (int i = 0; i < f.loops.operands; i++) registers[i][self] = 0;
  for (int axis = f.loops.rank - 1; axis >= 0; axis--) {
    int64_t at = take(rest, f.loops.dims[axis]);
    for (int i = 0; i < f.loops.operands; i++) registers[i][self] += at * f.loops.steps[i][axis];
  }
  for (int i = 0; i < f.loops.operands; i++)
    registers[i][self] = load_element(given.tensors[i], (int64_t)registers[i][self], f.sizes[i]);
  for (int i = 0, target = TAUTO_MOST_OPERANDS; i < f.count; i++, target++) {
    const tauto_instruction &own = f.instructions[i];
    uint64_t a = registers[own.in[0]][self], b = registers[own.in[1]][self];
    bool condition = (uint8_t)registers[own.in[2]][self];
    registers[target][self] = own.from == TAUTO_FLOAT32 ? calculate_reals(own, real_in(a), real_in(b), condition)
                                                        : calculate_integers(own, integer_in(a, own.from),
                                                                             integer_in(b, own.from), condition);
    if (given.tensors[target]) store_element(given.tensors[target], index, f.sizes[target], registers[target][self]);
  }
}
