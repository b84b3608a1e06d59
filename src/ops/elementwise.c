/* The one loop behind every element-wise operator. */
#include <math.h>

#include "ops/elementwise.h"

enum { MOST_OPERANDS = 3 };

tauto_wide_int tauto_get_wide(const tauto_tensor *tensor, int64_t at) {
  int64_t value = tauto_get_int(tensor, at);
  return tensor->dtype == TAUTO_UINT64 ? (tauto_wide_int)(uint64_t)value : value;
}

static void map_element(const tauto_call *call, tauto_integer_formula *integer, const int64_t *from, int64_t to) {
  const tauto_node *node = call->node;
  /* Only Clip omits inputs, and these are bounds that never apply. */
  double reals[MOST_OPERANDS] = {0, -INFINITY, INFINITY};
  tauto_wide_int ints[MOST_OPERANDS] = {0, INT64_MIN, UINT64_MAX};
  for (int i = 0; i < node->in_count; i++) {
    if (node->in[i] && integer) ints[i] = tauto_get_wide(&call->in[i], from[i]);
    if (node->in[i] && !integer) reals[i] = tauto_get_real(&call->in[i], from[i]);
  }
  if (integer)
    tauto_set_int(call->out, to, (int64_t)integer(ints));
  else
    tauto_set_real(call->out, to, node->op->real(reals, node->attrs));
}

tauto_status tauto_map_elements(const tauto_call *call, tauto_integer_formula *integer) {
  const tauto_node *node = call->node;
  const tauto_tensor *y = call->out;
  int64_t strides[MOST_OPERANDS][TAUTO_MAX_RANK], index[TAUTO_MAX_RANK] = {0}, from[MOST_OPERANDS] = {0};
  for (int i = 0; i < node->in_count; i++) {
    tauto_broadcast_strides(call->in[i].dims, call->in[i].rank, y->rank, strides[i]);
    if (tauto_dtype_in(call->in[i].dtype, TAUTO_FLOATS)) integer = NULL;
  }
  for (int64_t to = 0; to < y->count; to++) {
    for (int i = 0; i < node->in_count; i++) from[i] = tauto_offset_of(index, strides[i], y->rank);
    map_element(call, integer, from, to);
    tauto_next_index(index, y->dims, y->rank);
  }
  return TAUTO_OK;
}

tauto_status tauto_reference_elementwise(const tauto_call *call) {
  return tauto_map_elements(call, call->node->op->integer);
}
