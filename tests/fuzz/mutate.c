/* Mutations of single values. */
#include "mutate.h"

#include <math.h>
#include <stdlib.h>

int64_t mutated_integer(mutation *m, int64_t old) {
  static const int edges[] = {7, 8, 15, 16, 20, 24, 30, 31, 31, 32, 32, 40, 47, 62, 63, 63};
  uint64_t near = mutation_pick(m, 3) - 1, edge = ((uint64_t)1 << edges[mutation_pick(m, TAUTO_COUNT(edges))]) + near;
  switch (mutation_pick(m, 8)) {
    case 0: return (int64_t)edge;
    case 1: return (int64_t)(mutation_pick(m, 2) ? edge : -edge);
    case 2: return (int64_t)mutation_pick(m, 30);
    case 3:
    case 4: return (int64_t)((uint64_t)old + (near | 1));
    default: return (int64_t)mutation_pick(m, 9) - 3;
  }
}

double mutated_real(mutation *m) {
  static const double reals[] = {0, 1, 0.5, 2, 3, 6, 1.5, 0.3, 1e-3, 1e-40, 1e10, 3e38, INFINITY, NAN};
  return reals[mutation_pick(m, TAUTO_COUNT(reals))] * (mutation_pick(m, 4) ? 1 : -1);
}

void mutate_element(mutation *m, uint8_t *data, size_t size) {
  size_t width = size < 4 || !mutation_pick(m, 5) ? 1 : size % 8 || mutation_pick(m, 2) ? 4 : 8;
  int64_t integer = 0;
  if (!size) return;
  data += mutation_pick(m, size / width) * width;
  memcpy(&integer, data, width);
  bool real = width == 4 && (llabs((int32_t)integer) > 1 << 24 || !mutation_pick(m, 8));
  memcpy(data, real ? (void *)&(float){(float)mutated_real(m)} : &(int64_t){mutated_integer(m, integer)}, width);
}

/* Offsets make it rigid, so nothing moves. */
bool mutate_flatbuffer(mutation *m) {
  enum { WORD = 4, MOST_TRIES = 8 };
  for (int tries = 0; m->size >= WORD && tries < MOST_TRIES; tries++) {
    uint8_t *word = m->data + mutation_pick(m, m->size / WORD) * WORD;
    if (word[2] != word[3] && tries + 1 < MOST_TRIES) continue; /* prefers small numbers to weights and names */
    mutate_element(m, word, WORD);
    return true;
  }
  return false;
}

const char *mutated_operator(mutation *m, tauto_bytes name) {
  enum { MOST_OPERATORS = 2048 };
  static const char *known[MOST_OPERATORS]; /* a process has one format */
  static size_t count;
  for (bool first = !count; first && count < MOST_OPERATORS && (known[count] = m->format->op_name(count));) count++;
  for (size_t i = 0; i < count; i++)
    if (strlen(known[i]) == name.size && tauto_bytes_start_with(name, known[i])) return known[mutation_pick(m, count)];
  return NULL;
}
