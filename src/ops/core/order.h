/* The order of elements, for the operators that sort or select by it. */
#pragma once

#include "ops/core/elements.h"

/* The key of 0. That of NaN is UINT64_MAX. */
#define TAUTO_ZERO_KEY ((uint64_t)1 << 63)

/* Returns the key of a float from its bits. `sign` is the bit of its sign, and `infinity` has the bits of that. */
static inline uint64_t tauto_float_key(uint64_t bits, uint64_t sign, uint64_t infinity) {
  uint64_t magnitude = bits & (sign - 1), negative = bits & sign ? UINT64_MAX : 0;
  return magnitude > infinity ? UINT64_MAX : TAUTO_ZERO_KEY + ((magnitude ^ negative) - negative);
}

/* The rest of tauto_order_key, for the rarer types. */
uint64_t tauto_rare_order_key(const tauto_tensor *x, int64_t at);

/* Returns a number that is ordered among the tensor's as the element is. The two zeros are equal, and NaN is the
 * greatest. */
TAUTO_SPECIALIZED uint64_t tauto_order_key(tauto_elements x, int64_t at) {
  uint64_t bits = 0;
  switch (x.dtype) {
    case TAUTO_FLOAT32:
      memcpy(&bits, (const float *)x.data + at, sizeof(float)); /* both architectures are little-endian */
      return tauto_float_key(bits, 0x80000000, 0x7F800000);
    case TAUTO_FLOAT64:
      memcpy(&bits, (const double *)x.data + at, sizeof(double));
      return tauto_float_key(bits, TAUTO_ZERO_KEY, 0x7FF0000000000000);
    case TAUTO_INT32:
    case TAUTO_INT64: return (uint64_t)tauto_int_at(x, at) + TAUTO_ZERO_KEY;
    default: return tauto_rare_order_key(x.tensor, at);
  }
}

/* The most elements that tauto_screen looks at in one call. */
enum { TAUTO_SCREENED = 32 };

/* Returns a bit for each of `count` neighbours from `first` on. The bit is set if the element lies above `bound`, or
 * below it unless `above`, or if either is NaN. It may be set for other elements too. */
TAUTO_SPECIALIZED uint32_t tauto_screen(tauto_elements x, int64_t first, int64_t count, float bound, bool above) {
  enum { LANES = 4 };
  typedef float floats __attribute__((vector_size(LANES * sizeof(float)), aligned(4), may_alias));
  typedef uint32_t words __attribute__((vector_size(LANES * sizeof(uint32_t))));
  if (count < TAUTO_SCREENED) return (1U << count) - 1;
  if (x.dtype != TAUTO_FLOAT32) return UINT32_MAX;
  const floats *vectors = (const floats *)((const float *)x.data + first);
  words failing = {0}, bits = {1, 2, 4, 8}, turn = (words){0} + (above ? 0 : 0x80000000U);
  _Pragma("GCC unroll 8") for (int i = 0; i < TAUTO_SCREENED / LANES; i++) failing |=
      (words)((floats)((words)vectors[i] ^ turn) <= (above ? bound : -bound)) & bits << (i * LANES);
  return ~(failing[0] | failing[1] | failing[2] | failing[3]);
}

/* An element's key and its position. */
typedef struct tauto_ranked {
  uint64_t key;
  int64_t index;
} tauto_ranked;

/* Puts an item into a sorted list of `count`, which has room for one more, behind all whose keys are not greater. */
static inline void tauto_insert_ranked(tauto_ranked *items, int64_t count, tauto_ranked item) {
  for (; count > 0 && items[count - 1].key > item.key; count--) items[count] = items[count - 1];
  items[count] = item;
}

/* Sorts by rising key, and keeps the order of equal ones. `spare` has room for as many items. */
void tauto_sort_ranked(tauto_ranked *items, int64_t count, tauto_ranked *spare);
