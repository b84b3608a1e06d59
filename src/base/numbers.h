/* Integer helpers. The checked ones return false on overflow. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TAUTO_COUNT(array) (sizeof(array) / sizeof((array)[0]))

static inline bool tauto_add(int64_t a, int64_t b, int64_t *sum) { return !__builtin_add_overflow(a, b, sum); }
static inline bool tauto_mul(int64_t a, int64_t b, int64_t *product) { return !__builtin_mul_overflow(a, b, product); }
static inline bool tauto_add_size(size_t a, size_t b, size_t *sum) { return !__builtin_add_overflow(a, b, sum); }
static inline bool tauto_mul_size(size_t a, size_t b, size_t *product) {
  return !__builtin_mul_overflow(a, b, product);
}

static inline int64_t tauto_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t tauto_max(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t tauto_clamp(int64_t x, int64_t low, int64_t high) { return tauto_min(tauto_max(x, low), high); }
static inline size_t tauto_min_size(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t tauto_max_size(size_t a, size_t b) { return a > b ? a : b; }

/* The divisor must be positive in all of these. */
static inline int64_t tauto_floor_div(int64_t a, int64_t b) { return a / b - (a % b < 0); }
static inline int64_t tauto_ceil_div(int64_t a, int64_t b) { return a / b + (a % b > 0); }
static inline int64_t tauto_floor_mod(int64_t a, int64_t b) { return a % b + (a % b < 0 ? b : 0); }
static inline size_t tauto_round_up(size_t a, size_t b) { return (a + b - 1) / b * b; }

static inline int64_t tauto_gcd(int64_t a, int64_t b) {
  while (b) {
    int64_t rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

static inline int64_t tauto_product(const int64_t *factors, int count) {
  uint64_t product = 1; /* unsigned: the other sizes of an empty tensor may overflow harmlessly */
  for (int i = 0; i < count; i++) product *= (uint64_t)factors[i];
  return (int64_t)product;
}

/* Steps a row-major index through `dims`; returns false after the last one. */
static inline bool tauto_next_index(int64_t *index, const int64_t *dims, int rank) {
  for (int end = rank; end > 0; end--) {
    if (++index[end - 1] < dims[end - 1]) return true;
    index[end - 1] = 0;
  }
  return false;
}

/* The index of the element at a row-major `position`. No size may be zero. */
static inline void tauto_index_of(int64_t position, const int64_t *dims, int rank, int64_t *index) {
  for (int axis = rank - 1; axis >= 0; position /= dims[axis--]) index[axis] = position % dims[axis];
}

static inline void tauto_dense_strides(const int64_t *dims, int rank, int64_t *strides) {
  for (int axis = 0; axis < rank; axis++) strides[axis] = tauto_product(dims + axis + 1, rank - axis - 1);
}

static inline int64_t tauto_offset_of(const int64_t *index, const int64_t *strides, int rank) {
  int64_t offset = 0;
  for (int axis = 0; axis < rank; axis++) offset += index[axis] * strides[axis];
  return offset;
}

/* SplitMix64: advances `state` and returns 64 well-mixed bits. */
static inline uint64_t tauto_random_bits(uint64_t *state) {
  uint64_t z = *state += 0x9E3779B97F4A7C15U;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9U;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EBU;
  return z ^ (z >> 31);
}
