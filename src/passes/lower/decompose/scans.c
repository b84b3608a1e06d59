#include "passes/lower/decompose/scans.h"

#include "ops/control/flow.h"
#include "ops/ops.h"
#include "passes/lower/decompose/unroll.h"

/* An input of the Loop that has this size, and its axis; or NULL. Captures are tried first, since a carried value often
 * starts as a Fill, whose Shape TFLite's converter gives the wrong type. */
static tauto_value *input_with(const tauto_node *loop, tauto_dim size, int *axis) {
  for (int i = loop->in_count - 1; i >= 0; i--)
    for (*axis = 0; loop->in[i] && *axis < loop->in[i]->type.rank; ++*axis)
      if (tauto_dim_equal(size, loop->in[i]->type.dims[*axis])) return loop->in[i];
  return NULL;
}

tauto_value *tauto_emit_scan_shape(tauto_builder *b, const tauto_node *loop, const tauto_type *rows,
                                   tauto_value *count) {
  tauto_value *sizes[TAUTO_MAX_RANK] = {tauto_emit_int64_vector(b, count)};
  for (int axis = 1, own; axis < rows->rank; axis++) {
    tauto_dim size = rows->dims[axis];
    tauto_value *x = tauto_dim_is_fixed(size) ? NULL : input_with(loop, size, &own);
    sizes[axis] = x ? tauto_emit_size(b, x, own, 1) : CONST_INTS(b, tauto_dim_is_fixed(size) ? size.constant : 0);
  }
  return tauto_emit_list(b, &tauto_op_concat, &(tauto_axis_attrs){0}, sizes, rows->rank);
}

bool tauto_scan_is_foreseen(const tauto_node *loop, const tauto_type *rows) {
  for (int axis = 1; axis < rows->rank; axis++)
    if (!tauto_dim_is_fixed(rows->dims[axis]) && !input_with(loop, rows->dims[axis], &(int){0})) return false;
  return rows->rank > 0 && loop->in[TAUTO_LOOP_TRIPS] && tauto_loop_runs_to_the_end(loop);
}
