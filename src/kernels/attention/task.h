/* One task of attention: some queries of one head. */
#pragma once

#include "kernels/attention/attention.h"

/* A worker's scratch begins with what it knows of the matrices that it has packed, which the next task mostly needs
 * again. */
typedef struct tauto_packed_matrix {
  const float *source;
  const float *floats; /* all its numbers, after any scale and in any order: `lines` of `length`, `step` apart */
  int64_t lines, length, step;
  float magnitude; /* the largest, or below 0 until someone asks */
} tauto_packed_matrix;

typedef struct tauto_packed_head {
  tauto_packed_matrix keys, values;
} tauto_packed_head;

/* It lives on the stack of the worker that runs it. */
typedef struct tauto_attention_task {
  const tauto_isa *isa;
  const tauto_attention *attention;
  const tauto_attention_operands *operands;
  char *scratch;
  int64_t head, row, rows;
  int64_t first; /* the number of the first query among those of all heads */
} tauto_attention_task;

/* Returns the stage that may hide the last keys from whole blocks of queries, or -1. */
int tauto_attention_mask(const tauto_attention *attention);

/* The keys that a task cannot leave out, and a bound on the masked scores of the others. */
typedef struct tauto_shown_keys {
  int64_t count;
  double ceiling;
} tauto_shown_keys;

/* Finds them, once the queries, the keys and the values are in the scratch. */
tauto_shown_keys tauto_find_shown_keys(const tauto_attention_task *task);
/* Says whether the masked scores of the shown keys leave each of the others a weight of exactly 0. */
bool tauto_others_have_no_weight(const tauto_attention_task *task, tauto_shown_keys shown);
