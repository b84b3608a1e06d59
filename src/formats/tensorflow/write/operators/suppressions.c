/* Writes non-maximum suppression. */
#include "formats/tensorflow/write/operators/tables.h"
#include "passes/lower/decompose/suppression.h"

static tauto_value *write_suppression(const tf_lowering *l) {
  tauto_builder *b = l->b;
  if (!tauto_suppresses_one_row(l->node)) return tauto_emit_suppression_by_rows(b, l->node);
  tauto_suppression_row row = tauto_emit_suppression_row(b, l->node);
  tauto_type list = {.containers = 0, .dtype = TAUTO_INT32, .rank = 1, .dims = {l->node->out[0]->type.dims[0]}};
  return tauto_emit_kept_boxes(
      b,
      tauto_tf_add(b, l->op, &list, NULL, VALUE_LIST(row.boxes, row.scores, row.most, row.overlap, row.least_score)));
}

const tf_op_writer tauto_tf_suppression_writers[] = {
    {.name = "NonMaxSuppressionV3",
     .computes = &tauto_op_non_max_suppression,
     .write = write_suppression,
     .input_types = {"T", "T", NULL, "T_threshold", "T_threshold"},
     .int32_inputs = TAUTO_IN(2),
     .outputs = {"selected_indices"}},
    {0},
};
