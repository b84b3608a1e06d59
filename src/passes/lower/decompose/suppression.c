#include "passes/lower/decompose/suppression.h"

#include <math.h>

#include "ops/control/flow.h"

enum { BOXES, SCORES, MOST, OVERLAP, LEAST_SCORE };

static tauto_value *setting(tauto_builder *b, const tauto_node *node, int position, tauto_dtype dtype,
                            double fallback) {
  tauto_value *given = tauto_node_input(node, position);
  if (!given || tauto_type_elements(&given->type) == 0) given = tauto_const_reals(b, dtype, &fallback, 1);
  return tauto_emit_scalar(b, tauto_emit_cast(b, given, dtype));
}

static tauto_value *corners_of(tauto_builder *b, const tauto_node *node) {
  tauto_value *boxes = tauto_emit_cast(b, node->in[BOXES], TAUTO_FLOAT32);
  if (!((const tauto_suppression_attrs *)node->attrs)->center_point_box) return boxes;
  tauto_value *centres = tauto_emit_slice(b, boxes, 2, 0, 2),
              *reach = EMIT_SCALAR(b, mul, tauto_emit_slice(b, boxes, 2, 2, 4), 0.5);
  tauto_value *low = EMIT(b, sub, centres, reach);
  return EMIT_AXIS(b, concat, 2, low, EMIT(b, add, centres, reach));
}

tauto_value *tauto_emit_suppression_by_rows(tauto_builder *b, const tauto_node *node) {
  tauto_value *classes = tauto_emit_scalar_size(b, node->in[SCORES], 1), *in[LEAST_SCORE + 1];
  tauto_value *rows = EMIT(b, mul, tauto_emit_scalar_size(b, node->in[SCORES], 0), classes);
  tauto_builder body = tauto_body_new(b), *each = &body;
  tauto_value *row = tauto_body_input(each, NULL), *going = tauto_body_input(each, NULL);
  tauto_value *so_far = tauto_body_input(
      each,
      &(tauto_type){.containers = 0, .dtype = TAUTO_INT64, .rank = 2, .dims = {tauto_dim_unknown(), tauto_dim_of(3)}});
  row = tauto_emit_int64_vector(each, row);
  tauto_value *sample = EMIT(each, div, row, classes), *class = EMIT(each, mod, row, classes);
  for (int i = MOST; i <= LEAST_SCORE; i++) in[i] = tauto_node_input(node, i);
  in[BOXES] = EMIT_AXIS(each, gather, 0, node->in[BOXES], sample);
  in[SCORES] = EMIT_AXIS(each, gather, 1, EMIT_AXIS(each, gather, 0, node->in[SCORES], sample), class);
  for (int i = BOXES; i <= SCORES; i++)
    if (in[i] && in[i]->type.rank < 0) in[i] = EMIT_RESHAPE(each, in[i], 1, i == BOXES ? 0 : 1, 0);
  tauto_value *kept = tauto_emit_list(each, node->op, node->attrs, in, LEAST_SCORE + 1);
  kept = EMIT(each, add, kept, EMIT_AXIS(each, concat, 0, sample, class, CONST_INTS(each, 0)));
  tauto_body_finish(b, each, VALUE_LIST(going, EMIT_AXIS(each, concat, 0, so_far, kept)));
  tauto_value *none = tauto_const_new(b, TAUTO_INT64, 2, (int64_t[]){0, 3});
  tauto_node *loop = tauto_emit_loop(b, rows, NULL, &none, 1, each);
  return loop ? loop->out[0] : NULL;
}

bool tauto_suppresses_one_row(const tauto_node *node) {
  const tauto_type *all = &node->in[SCORES]->type;
  return all->rank == 3 && tauto_dim_is(all->dims[0], 1) && tauto_dim_is(all->dims[1], 1);
}

tauto_suppression_row tauto_emit_suppression_row(tauto_builder *b, const tauto_node *node) {
  tauto_suppression_row row;
  row.boxes = EMIT_RESHAPE(b, corners_of(b, node), -1, 4);
  row.scores = EMIT_RESHAPE(b, tauto_emit_cast(b, node->in[SCORES], TAUTO_FLOAT32), -1);
  row.most = tauto_emit_clip(b, setting(b, node, MOST, TAUTO_INT64, 0), 0, INT32_MAX);
  row.overlap = setting(b, node, OVERLAP, TAUTO_FLOAT32, 0);
  row.least_score = setting(b, node, LEAST_SCORE, TAUTO_FLOAT32, -INFINITY);
  return row;
}

tauto_value *tauto_emit_kept_boxes(tauto_builder *b, tauto_value *positions) {
  tauto_value *column = tauto_emit_unsqueeze(b, tauto_emit_cast(b, positions, TAUTO_INT64), 1);
  return EMIT(b, pad, column, CONST_INTS(b, 0, 2, 0, 0));
}
