/* Writes Pad. */
#include "formats/keras/write/core/rulers.h"
#include "formats/keras/write/operators/operator.h"
#include "passes/lower/decompose/pad.h"

enum { PADS = 1, VALUE };

static int mode_of(const keras_lowering *l) { return ((const tauto_pad_attrs *)l->node->attrs)->mode; }

static const char *pairs_text(tauto_builder *b, const tauto_ints *pairs, int first, int end) {
  const char *text = "";
  for (int axis = first; axis < end; axis++)
    text = tauto_keras_text(b, "%s%s%s", text, axis > first ? ", " : "",
                            tauto_keras_ints(b, pairs->at + 2 * (ptrdiff_t)axis, 2));
  return text;
}

static tauto_value *zero_padding(const keras_lowering *l, const tauto_ints *pairs) {
  tauto_builder *b = l->b;
  int rank = l->type->rank;
  const int64_t *last = pairs->at + 2 * (ptrdiff_t)(rank - 1);
  if (rank < 3 || rank > TAUTO_SPATIAL + 2 || !tauto_is_float(l->in[0]) || l->in[0]->from_constants || pairs->at[0] ||
      pairs->at[1] || last[0] || last[1])
    return NULL;
  const char *margins = pairs_text(b, pairs, 1, rank - 1);
  const char *settings = tauto_keras_text(b, "'padding': %s%s%s, 'data_format': 'channels_last'", rank > 3 ? "[" : "",
                                          margins, rank > 3 ? "]" : "");
  return KERAS_LAYER(b, tauto_keras_text(b, "ZeroPadding%dD", rank - 2), settings, l->type, l->in[0]);
}

static bool fills_with_zeros(const keras_lowering *l) {
  double fill = 0;
  const tauto_value *given = tauto_node_input(l->node, VALUE);
  return !given || (tauto_scalar_of(given, &fill) && fill == 0);
}

static tauto_value *pad_operation(const keras_lowering *l, const tauto_ints *pairs, const char *mode,
                                  tauto_value *fill) {
  tauto_builder *b = l->b;
  keras_written written = {
      .class_name = "Pad",
      .module = "numpy",
      .settings = tauto_keras_text(b, "'pad_width': [%s], 'mode': '%s'", pairs_text(b, pairs, 0, l->type->rank), mode),
      .arguments = "$0",
      .options = fill ? "\"constant_values\": $1" : NULL};
  return tauto_keras_add_one(b, written, l->type, (tauto_value *[]){l->in[0], fill}, fill ? 2 : 1);
}

/* Gathers the elements that stay, for amounts that are computed. They may be negative. */
static tauto_value *pad_by_gathering(const keras_lowering *l, tauto_value *pairs) {
  tauto_builder *b = l->b;
  tauto_contents known = tauto_contents_of(pairs);
  tauto_value *x = l->in[0], *fill = tauto_node_input(l->node, VALUE);
  fill = fill ? tauto_emit_scalar(b, fill) : tauto_const_like(b, x, 0);
  for (int axis = 0, rank = l->type->rank; axis < rank; axis++) {
    if (tauto_dim_is(known.at[2 * (ptrdiff_t)axis], 0) && tauto_dim_is(known.at[2 * axis + 1], 0)) continue;
    tauto_value *before = tauto_emit_element(b, tauto_emit_int64_vector(b, pairs), 2 * (int64_t)axis);
    tauto_value *size = tauto_emit_scalar_size(b, l->in[0], axis);
    tauto_value *after = tauto_emit_element(b, tauto_emit_int64_vector(b, pairs), 2 * (int64_t)axis + 1);
    tauto_value *length = EMIT(b, add, EMIT(b, add, before, size), after);
    tauto_value *positions = tauto_keras_positions_on(b, tauto_keras_ruler_or_count(b, l->type->dims[axis], length));
    positions = EMIT(b, sub, tauto_emit_cast(b, positions, TAUTO_INT64), before);
    /* All that lies outside reads one more element at the end. */
    tauto_value *inside = EMIT(b, and, EMIT_SCALAR(b, greater_or_equal, positions, 0), EMIT(b, less, positions, size));
    x = EMIT(b, pad, x, CONST_INTS(b, 0, 1), fill, CONST_INTS(b, axis));
    x = EMIT_AXIS(b, gather, axis, x, EMIT(b, where, inside, positions, size));
  }
  return x;
}

static tauto_value *write_pad(const keras_lowering *l) {
  tauto_builder *b = l->b;
  tauto_value *matrix = tauto_emit_pad_pairs(b, l->node), *y = NULL;
  tauto_ints pairs;
  if (!matrix) return NULL;
  bool fixed = tauto_ints_of(matrix, &pairs), constant = mode_of(l) == TAUTO_FILL_CONSTANT, adds = false, crops = false;
  if (!fixed) return constant ? pad_by_gathering(l, matrix) : tauto_emit_pad_by_positions(b, l->node, matrix);
  for (int i = 0; i < pairs.count; i++) {
    adds |= pairs.at[i] > 0;
    crops |= pairs.at[i] < 0;
  }
  if (crops) return tauto_emit_pad_and_crop(b, l->node, matrix);
  if (!adds) return l->in[0];
  if (constant && fills_with_zeros(l))
    return (y = zero_padding(l, &pairs)) ? y : pad_operation(l, &pairs, "constant", NULL);
  if (constant) return pad_operation(l, &pairs, "constant", tauto_emit_scalar(b, l->in[VALUE]));
  if (mode_of(l) == TAUTO_FILL_REFLECT && tauto_pad_mirrors_once(l->node, matrix))
    return pad_operation(l, &pairs, "reflect", NULL);
  return tauto_emit_pad_by_positions(b, l->node, matrix);
}

const keras_op_writer tauto_keras_pad_writers[] = {
    {.op = &tauto_op_pad, .write = write_pad},
    {0},
};
