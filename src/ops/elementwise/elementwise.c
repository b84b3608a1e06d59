/* The one loop behind every element-wise operator. */
#include <math.h>

#include "ops/core/reals.h"
#include "ops/elementwise/elementwise.h"

enum { MOST_OPERANDS = 3 };

/* The output's axes, merged wherever every operand allows it. */
typedef struct {
  tauto_line_mapper *map;
  const void *context;
  int rank;
  int64_t dims[TAUTO_MAX_RANK + 1], strides[MOST_OPERANDS][TAUTO_MAX_RANK + 1];
} broadcast_loop;

/* Only Clip omits inputs, and these are bounds that never apply. */
static void map_integers(const tauto_call *call, const void *context, const tauto_line *from, int64_t to) {
  tauto_integer_function *integer = *(tauto_integer_function *const *)context;
  tauto_wide_int x[MOST_OPERANDS] = {0, INT64_MIN, UINT64_MAX};
  for (int64_t k = 0; k < from->count; k++) {
    for (int i = 0; i < call->node->in_count; i++)
      if (call->node->in[i]) x[i] = tauto_get_wide(&call->in[i], from[i].first + k * from[i].step);
    tauto_set_int(call->out, to + k, (int64_t)integer(x));
  }
}

static void map_reals(const tauto_call *call, const void *context, const tauto_line *from, int64_t to) {
  const tauto_node *node = call->node;
  double room[MOST_OPERANDS][TAUTO_LONGEST_LINE], y[TAUTO_LONGEST_LINE];
  const double *lines[MOST_OPERANDS];
  for (int i = 0; i < MOST_OPERANDS; i++) {
    if (i && i >= node->op->most_inputs) {
      lines[i] = lines[0];
    } else if (tauto_node_input(node, i)) {
      lines[i] = tauto_view_reals(&call->in[i], from[i], room[i]);
    } else {
      for (int64_t k = 0; k < from->count; k++) room[i][k] = i == 1 ? -INFINITY : INFINITY;
      lines[i] = room[i];
    }
  }
  node->op->real(lines, from->count, node->attrs, y);
  tauto_store_reals(call->out, (tauto_line){.first = to, .step = 1, .count = from->count}, y);
}

static void map_run(const tauto_call *call, const void *context, int64_t first, int64_t end) {
  const broadcast_loop *m = context;
  int last = m->rank - 1;
  for (int64_t count; first < end; first += count) {
    int64_t index[TAUTO_MAX_RANK + 1] = {0};
    tauto_line from[MOST_OPERANDS];
    tauto_index_of(first, m->dims, m->rank, index);
    count = tauto_min(tauto_min(end - first, m->dims[last] - index[last]), TAUTO_LONGEST_LINE);
    for (int i = 0; i < MOST_OPERANDS; i++)
      from[i] = (tauto_line){
          .first = tauto_offset_of(index, m->strides[i], m->rank), .step = m->strides[i][last], .count = count};
    m->map(call, m->context, from, first);
  }
}

void tauto_map_lines(const tauto_call *call, tauto_line_mapper *map, const void *context) {
  const tauto_tensor *y = call->out;
  int64_t strides[MOST_OPERANDS][TAUTO_MAX_RANK] = {0};
  broadcast_loop m = {.map = map, .context = context, .rank = 1, .dims = {1}};
  for (int i = 0; i < call->node->in_count; i++)
    tauto_broadcast_strides(call->in[i].dims, call->in[i].rank, y->rank, strides[i]);
  for (int axis = 0; axis < y->rank; axis++) {
    if (y->dims[axis] == 1) continue;
    bool merges = true;
    for (int i = 0; i < MOST_OPERANDS; i++) merges &= m.strides[i][m.rank - 1] == strides[i][axis] * y->dims[axis];
    if (!merges) m.dims[m.rank++] = 1;
    m.dims[m.rank - 1] *= y->dims[axis];
    for (int i = 0; i < MOST_OPERANDS; i++) m.strides[i][m.rank - 1] = strides[i][axis];
  }
  tauto_fill_in_runs(call, map_run, &m);
}

tauto_status tauto_map_elements(const tauto_call *call, tauto_integer_function *integer) {
  for (int i = 0; i < call->node->in_count; i++)
    if (tauto_dtype_in(call->in[i].dtype, TAUTO_FLOATS)) integer = NULL;
  tauto_map_lines(call, integer ? map_integers : map_reals, &integer);
  return TAUTO_OK;
}

tauto_status tauto_reference_elementwise(const tauto_call *call) {
  return tauto_map_elements(call, call->node->op->integer);
}

bool tauto_range_of_divisors(const tauto_node *node, int position, tauto_whole_range *range) {
  *range = (tauto_whole_range){.low = 1, .high = INFINITY};
  return position == 1 && !tauto_is_float(node->in[1]);
}
