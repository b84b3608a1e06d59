/* Writes non-maximum suppression. TFLite's kernel differs from ONNX's operator in three ways, which the nodes around it
 * make up for. It takes equal scores in no fixed order, so it gets the boxes' ranks for scores. It drops a box whose
 * overlap equals the threshold, so that is raised by one step. And it takes a box that does not suppress itself again
 * and again, so such a box is replaced by one that overlaps no other. */
#include <float.h>
#include <math.h>

#include "formats/tflite/write/operators/tables.h"
#include "passes/lower/decompose/suppression.h"

static tauto_value *column(tauto_builder *b, tauto_value *boxes, int64_t at) {
  return tauto_emit_slice(b, boxes, 1, at, at + 1);
}

/* `places` is a column that counts the boxes. At a threshold of 1 nothing overlaps enough, so all are replaced. */
static tauto_value *without_flat_boxes(tauto_builder *b, tauto_value *boxes, tauto_value *places,
                                       tauto_value *overlap) {
  tauto_value *sides = EMIT(b, sub, tauto_emit_slice(b, boxes, 1, 2, 4), tauto_emit_slice(b, boxes, 1, 0, 2));
  tauto_value *area = EMIT(b, abs, EMIT(b, mul, column(b, sides, 0), column(b, sides, 1)));
  tauto_value *is_usual = EMIT(b, and, EMIT_SCALAR(b, greater, area, 0), EMIT_SCALAR(b, less, overlap, 1));
  tauto_value *reach = tauto_emit_reduce(b, &tauto_op_reduce_max, EMIT(b, abs, boxes), NULL, false);
  reach = EMIT_SCALAR(b, max, reach, 1);
  tauto_value *beyond = EMIT(b, mul, reach, tauto_const_reals(b, TAUTO_FLOAT32, (const double[]){2, 0, 3, 0}, 4));
  tauto_value *rows = EMIT(b, mul, places, tauto_const_reals(b, TAUTO_FLOAT32, (const double[]){0, 1, 0, 1}, 4));
  rows = EMIT(b, add, rows, tauto_const_reals(b, TAUTO_FLOAT32, (const double[]){0, 0, 0, 1}, 4));
  return EMIT(b, where, is_usual, boxes, EMIT(b, add, rows, beyond));
}

/* Adding a little more than half a step gives the next float. */
static tauto_value *one_step_up(tauto_builder *b, tauto_value *overlap) {
  tauto_value *raised = EMIT(b, add, overlap, EMIT_SCALAR(b, mul, overlap, 0x1.000002p-24));
  return tauto_emit_clip(b, raised, 2 * FLT_MIN, 1);
}

static tauto_value *write_suppression(const lite_lowering *l) {
  tauto_builder *b = l->b;
  if (!tauto_suppresses_one_row(l->node)) return tauto_emit_suppression_by_rows(b, l->node);
  tauto_suppression_row row = tauto_emit_suppression_row(b, l->node);
  tauto_value *count = tauto_emit_size(b, row.scores, 0, 1);
  const tauto_node *sorted = tauto_emit_node(b, &tauto_op_top_k, NULL, VALUE_LIST(row.scores, count), 2);
  if (!sorted) return NULL;
  tauto_value *places = tauto_emit_cast(b, tauto_emit_iota(b, count), TAUTO_FLOAT32);
  tauto_value *ranks = EMIT(b, sub, tauto_emit_cast(b, count, TAUTO_FLOAT32), places);
  ranks = tauto_emit_where_else(b, EMIT(b, greater, sorted->out[0], row.least_score), ranks, 0);
  tauto_value *boxes = EMIT_AXIS(b, gather, 0, row.boxes, sorted->out[1]);
  boxes = without_flat_boxes(b, boxes, tauto_emit_trailing_axes(b, places, 1), row.overlap);
  tauto_value *most = EMIT(b, min, row.most, tauto_emit_scalar(b, count));
  const tauto_node *kept = tauto_lite_add_untyped(
      b, l->op->code, NULL, VALUE_LIST(boxes, ranks, most, one_step_up(b, row.overlap), tauto_const_like(b, ranks, 0)),
      2);
  if (!kept) return NULL;
  kept->out[0]->type = tauto_type_unsized(TAUTO_INT32, 1);
  kept->out[0]->type.dims[0] = tauto_dim_symbol(b->graph->symbols, NULL);
  kept->out[1]->type = tauto_type_unsized(TAUTO_INT32, 0);
  tauto_value *taken =
      tauto_emit_slice_between(b, kept->out[0], 0, CONST_INTS(b, 0), tauto_emit_int64_vector(b, kept->out[1]));
  return tauto_emit_kept_boxes(b, EMIT_AXIS(b, gather, 0, sorted->out[1], EMIT_SCALAR(b, max, taken, 0)));
}

const lite_op_writer tauto_lite_suppression_writers[] = {
    LITE_ROW(non_max_suppression, NON_MAX_SUPPRESSION_V4, write_suppression),
    {0},
};
