#include "ops/core/order.h"

uint64_t tauto_rare_order_key(const tauto_tensor *x, int64_t at) {
  switch (x->dtype) {
    case TAUTO_FLOAT16: return tauto_float_key(((const uint16_t *)x->data)[at], 0x8000, 0x7C00);
    case TAUTO_BFLOAT16: return tauto_float_key(((const uint16_t *)x->data)[at], 0x8000, 0x7F80);
    case TAUTO_UINT64: return ((const uint64_t *)x->data)[at];
    default: return (uint64_t)tauto_get_int(x, at) + TAUTO_ZERO_KEY;
  }
}

/* A radix sort, from the lowest digit on, over the digits in which the keys' distances from the least one differ. */
void tauto_sort_ranked(tauto_ranked *items, int64_t count, tauto_ranked *spare) {
  enum { FEW = 48, DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };
  if (count <= FEW) {
    for (int64_t i = 1; i < count; i++) tauto_insert_ranked(items, i, items[i]);
    return;
  }
  uint64_t least = UINT64_MAX, varying = 0;
  for (int64_t i = 0; i < count; i++) least = items[i].key < least ? items[i].key : least;
  for (int64_t i = 0; i < count; i++) varying |= items[i].key - least;
  tauto_ranked *from = items, *to = spare;
  for (int shift = 0; shift < 64; shift += DIGIT_BITS) {
    if ((varying >> shift) % DIGITS == 0) continue;
    int64_t starts[DIGITS + 1] = {0};
    for (int64_t i = 0; i < count; i++) starts[((from[i].key - least) >> shift) % DIGITS + 1]++;
    for (int64_t digit = 1, sum = 0; digit < DIGITS; digit++) starts[digit] = sum += starts[digit];
    for (int64_t i = 0; i < count; i++) to[starts[((from[i].key - least) >> shift) % DIGITS]++] = from[i];
    tauto_ranked *sorted = to;
    to = from;
    from = sorted;
  }
  if (from != items) memcpy(items, from, (size_t)count * sizeof *items);
}
