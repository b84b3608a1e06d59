#include "passes/lower/decompose/resize_tables.h"

#include <math.h>

#include "ops/emit/emit.h"
#include "ops/ops.h"
#include "passes/lower/decompose/limits.h"

/* ---- Whole scales, at any size ---- */

static tauto_value *upsampled(tauto_builder *b, tauto_value *x, int mode, const double *scales) {
  tauto_resize_attrs a = {
      .mode = mode, .nearest_mode = TAUTO_ROUND_FLOOR, .coordinate_transformation_mode = TAUTO_ASYMMETRIC};
  tauto_attrs_set_defaults(&tauto_op_resize, &a);
  return EMIT_ATTRS(b, resize, &a, x, NULL, tauto_const_reals(b, TAUTO_FLOAT32, scales, x->type.rank));
}

/* Interpolating between the centres of elements is repeating them and averaging over the width of one. An even width is
 * centred by a second average, of two. */
static tauto_value *linear_by_averages(tauto_builder *b, tauto_value *x, const double *scales) {
  int rank = x->type.rank;
  int64_t pads[2 * TAUTO_MAX_RANK] = {0};
  tauto_window box = tauto_window_new(rank - 2, TAUTO_CHANNELS_FIRST), centring = box;
  for (int axis = 0; axis < box.rank; axis++) {
    box.kernel[axis] = (int64_t)scales[2 + axis];
    centring.kernel[axis] = 2 - box.kernel[axis] % 2;
    pads[2 + axis] = pads[rank + 2 + axis] = box.kernel[axis] / 2;
  }
  x = upsampled(b, x, TAUTO_NEAREST, scales);
  x = EMIT_ATTRS(b, pad, &(tauto_pad_attrs){.mode = TAUTO_FILL_EDGE}, x, tauto_const_ints(b, pads, 2 * rank));
  x = EMIT_ATTRS(b, average_pool, &box, x);
  return tauto_product(centring.kernel, box.rank) == 1 ? x : EMIT_ATTRS(b, average_pool, &centring, x);
}

static bool has_whole_scales(const tauto_builder *b, const tauto_node *node, double *scales) {
  if (!tauto_resize_scales(b->graph->symbols, node, scales)) return false;
  for (int axis = 0; axis < node->in[0]->type.rank; axis++)
    if (scales[axis] < 1 || scales[axis] != floor(scales[axis])) return false;
  return true;
}

static bool is_centred(const tauto_resize_attrs *a) {
  int coordinates = a->coordinate_transformation_mode;
  return coordinates == TAUTO_HALF_PIXEL || coordinates == TAUTO_PYTORCH_HALF_PIXEL ||
         coordinates == TAUTO_HALF_PIXEL_SYMMETRIC;
}

/* Whether whole scales only repeat each element. */
static bool repeats(const tauto_resize_attrs *a) {
  if (a->mode != TAUTO_NEAREST) return false;
  if (a->coordinate_transformation_mode == TAUTO_ASYMMETRIC) return a->nearest_mode == TAUTO_ROUND_FLOOR;
  return is_centred(a) && (a->nearest_mode == TAUTO_ROUND_PREFER_FLOOR || a->nearest_mode == TAUTO_ROUND_PREFER_CEIL);
}

tauto_value *tauto_emit_resize_by_whole_scales(tauto_builder *b, const tauto_node *node) {
  double scales[TAUTO_MAX_RANK];
  if (!has_whole_scales(b, node, scales)) return NULL;
  const tauto_resize_attrs *a = node->attrs;
  tauto_value *x = node->in[0];
  int rank = x->type.rank;
  if (repeats(a)) return upsampled(b, x, TAUTO_NEAREST, scales);
  if (a->mode != TAUTO_LINEAR) return NULL;
  if (a->coordinate_transformation_mode == TAUTO_ASYMMETRIC) return upsampled(b, x, TAUTO_LINEAR, scales);
  bool spatial = rank > 2 && rank <= TAUTO_SPATIAL + 2 && scales[0] == 1 && scales[1] == 1;
  return is_centred(a) && spatial ? linear_by_averages(b, x, scales) : NULL;
}

tauto_value *tauto_emit_resize_by_repeats(tauto_builder *b, const tauto_node *node) {
  double scales[TAUTO_MAX_RANK];
  if (!repeats(node->attrs) || !has_whole_scales(b, node, scales)) return NULL;
  tauto_value *x = node->in[0], *y = x;
  for (int axis = 0; axis < x->type.rank; axis++) {
    if (scales[axis] == 1) continue;
    tauto_value *length = EMIT_SCALAR(b, mul, tauto_emit_scalar(b, tauto_emit_size(b, x, axis, 1)), scales[axis]);
    tauto_value *places = tauto_emit_cast(b, tauto_emit_iota(b, length), TAUTO_INT32);
    y = EMIT_AXIS(b, gather, axis, y, EMIT_SCALAR(b, div, places, scales[axis]));
  }
  return y == x ? NULL : y;
}

/* ---- Anything else, at fixed sizes ---- */

/* A tap that is not used shares the first one's element and weight, since zero times infinity would be NaN. */
static void fill_tap(const tauto_resize_table *table, int64_t tap, const tauto_tensor *sources,
                     const tauto_tensor *weights) {
  for (int64_t at = 0; at < sources->count; at++) {
    const int64_t *index = table->index + at * table->taps;
    int64_t used = tap && index[tap] >= 0 ? tap : 0, sharers = 1;
    for (int64_t other = 1; !used && other < table->taps; other++) sharers += index[other] < 0;
    tauto_set_int(sources, at, tauto_max(index[used], 0));
    tauto_set_real(weights, at, table->weight[at * table->taps + used] / (double)sharers);
  }
}

static tauto_value *gathered(tauto_builder *b, const tauto_node *node, tauto_value *x, int axis,
                             const tauto_resize_table *table) {
  const tauto_type *y = &node->out[0]->type;
  const int64_t *length = &y->dims[axis].constant;
  tauto_value *sum = NULL;
  for (int64_t tap = 0; tap < table->taps; tap++) {
    tauto_value *sources = tauto_const_new(b, TAUTO_INT64, 1, length),
                *weights = tauto_const_new(b, y->dtype, 1, length);
    if (!weights) return NULL;
    fill_tap(table, tap, sources->constant, weights->constant);
    tauto_value *part = EMIT_AXIS(b, gather, axis, x, sources);
    if (table->taps > 1) part = EMIT(b, mul, part, tauto_emit_along(b, weights, axis, y->rank));
    sum = tap ? EMIT(b, add, sum, part) : part;
  }
  return sum;
}

static tauto_value *extrapolated(tauto_builder *b, const tauto_node *node, tauto_value *x, int axis,
                                 const tauto_resize_table *table) {
  const tauto_type *y = &node->out[0]->type;
  tauto_value *inside = tauto_const_new(b, TAUTO_BOOL, 1, &y->dims[axis].constant);
  bool all = true;
  for (int64_t at = 0; inside && at < inside->constant->count; at++) {
    tauto_set_int(inside->constant, at, table->index[at * table->taps] >= 0);
    all &= table->index[at * table->taps] >= 0;
  }
  if (all) return x;
  tauto_value *outside = tauto_const_like(b, x, ((const tauto_resize_attrs *)node->attrs)->extrapolation_value);
  return EMIT(b, where, tauto_emit_along(b, inside, axis, y->rank), x, outside);
}

static tauto_value *by_tables(tauto_builder *b, const tauto_node *node, const double *scales, tauto_arena *arena) {
  tauto_resize_table tables[TAUTO_MAX_RANK] = {0};
  tauto_value *x = node->in[0];
  int rank = x->type.rank;
  for (int axis = 0; axis < rank; axis++) {
    tauto_dim in = x->type.dims[axis], out = node->out[0]->type.dims[axis];
    if (scales[axis] == 1) continue;
    if (!tauto_can_list(in) || !tauto_can_list(out) || out.constant == 0 ||
        !tauto_builder_check(b, tauto_resize_table_of(node, axis, arena, &tables[axis])) ||
        tables[axis].taps > TAUTO_MOST_UNROLLED_TAPS)
      return NULL;
  }
  for (int axis = 0; axis < rank; axis++)
    if (tables[axis].taps) x = gathered(b, node, x, axis, &tables[axis]);
  for (int axis = 0; axis < rank; axis++)
    if (tables[axis].taps) x = extrapolated(b, node, x, axis, &tables[axis]);
  return x;
}

tauto_value *tauto_emit_resize_by_tables(tauto_builder *b, const tauto_node *node) {
  double scales[TAUTO_MAX_RANK];
  if (!tauto_resize_scales(b->graph->symbols, node, scales)) return NULL;
  tauto_arena arena = {0};
  tauto_value *y = by_tables(b, node, scales, &arena);
  tauto_arena_free(&arena);
  return y;
}
