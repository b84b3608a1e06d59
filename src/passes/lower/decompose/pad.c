#include "passes/lower/decompose/pad.h"

#include "ops/emit/emit.h"
#include "passes/lower/decompose/decomposition.h"
#include "passes/lower/decompose/limits.h"

enum { PADS = 1, VALUE, AXES };

static int mode_of(const tauto_node *node) { return ((const tauto_pad_attrs *)node->attrs)->mode; }

tauto_value *tauto_emit_pad_by_concat(tauto_builder *b, tauto_value *x, tauto_value *pads, tauto_value *fill) {
  if (b->status != TAUTO_OK) return NULL;
  tauto_contents known = tauto_contents_of(pads);
  if (known.count < 0) return tauto_builder_fail(b, TAUTO_UNSUPPORTED, "computed padding needs an input of known rank");
  int rank = known.count / 2;
  for (int axis = 0; axis < rank; axis++) {
    tauto_value *parts[3], *numbers = NULL;
    int count = 0;
    for (int side = 0; side < 2; side++) {
      if (side) parts[count++] = x;
      if (tauto_dim_is(known.at[side * rank + axis], 0)) continue;
      if (!numbers) numbers = EMIT_AXIS(b, concat, 0, EMIT(b, shape, x), pads);
      tauto_ints slab = tauto_ints_range(rank);
      slab.at[axis] = (1 + side) * rank + axis;
      parts[count++] = EMIT(b, expand, fill, tauto_emit_pick(b, numbers, &slab));
    }
    if (count > 1) x = tauto_emit_list(b, &tauto_op_concat, &(tauto_axis_attrs){.axis = axis}, parts, count);
  }
  return x;
}

tauto_value *tauto_emit_pad_by_gather(tauto_builder *b, const tauto_node *node) {
  tauto_value *x = node->in[0];
  int rank = x->type.rank;
  tauto_ints pads;
  if (rank < 0 || tauto_node_input(node, AXES) || !tauto_ints_of(node->in[PADS], &pads)) return NULL;
  for (int axis = 0; axis < rank; axis++)
    if ((pads.at[axis] || pads.at[rank + axis]) && !tauto_can_list(node->out[0]->type.dims[axis])) return NULL;
  for (int axis = 0; axis < rank; axis++) {
    if (!pads.at[axis] && !pads.at[rank + axis]) continue;
    tauto_value *sources = tauto_const_new(b, TAUTO_INT64, 1, &node->out[0]->type.dims[axis].constant);
    if (sources) tauto_pad_sources(node, axis, sources->constant->data);
    x = EMIT_AXIS(b, gather, axis, x, sources);
  }
  return x;
}

tauto_value *tauto_emit_pad_pairs(tauto_builder *b, const tauto_node *node) {
  int rank = node->in[0]->type.rank;
  tauto_ints axes = tauto_ints_range(rank < 0 ? 0 : rank);
  if (!tauto_needs_rank(b, node, node->in[0]) ||
      (node->in_count > AXES && !tauto_needs_ints(b, node, node->in[AXES], "axes", &axes)))
    return NULL;
  tauto_value *places = tauto_const_new(b, TAUTO_INT64, 2, (int64_t[]){rank, 2});
  for (int i = 0; places && i < 2 * rank; i++) tauto_set_int(places->constant, i, 2 * axes.count);
  for (int i = 0; places && i < 2 * axes.count; i++)
    tauto_set_int(places->constant, 2 * (int64_t)tauto_axis_of(axes.at[i % axes.count], rank) + i / axes.count, i);
  return EMIT_AXIS(b, gather, 0, EMIT_AXIS(b, concat, 0, tauto_emit_int64_vector(b, node->in[PADS]), CONST_INTS(b, 0)),
                   places);
}

static tauto_value *side_of(tauto_builder *b, tauto_value *pairs, int side) {
  return EMIT_AXIS(b, gather, 1, pairs, tauto_const_int(b, side));
}

/* A constant is added before the crop, and the other modes repeat what it leaves. */
tauto_value *tauto_emit_pad_and_crop(tauto_builder *b, const tauto_node *node, tauto_value *pairs) {
  tauto_value *x = node->in[0], *added = EMIT_SCALAR(b, max, node->in[PADS], 0), *ends = side_of(b, pairs, 1);
  tauto_value *value = tauto_node_input(node, VALUE), *axes = tauto_node_input(node, AXES);
  tauto_value *starts = EMIT_SCALAR(b, max, EMIT(b, neg, side_of(b, pairs, 0)), 0);
  ends = tauto_emit_where_else(b, EMIT_SCALAR(b, less, ends, 0), ends, INT32_MAX);
  if (mode_of(node) == TAUTO_FILL_CONSTANT)
    return EMIT(b, slice, EMIT_ATTRS(b, pad, node->attrs, x, added, value, axes), starts, ends);
  return EMIT_ATTRS(b, pad, node->attrs, EMIT(b, slice, x, starts, ends), added, value, axes);
}

bool tauto_pad_mirrors_once(const tauto_node *node, const tauto_value *pairs) {
  tauto_contents known = tauto_contents_of(pairs);
  bool fits = mode_of(node) != TAUTO_FILL_WRAP;
  for (int i = 0; i < known.count; i++) {
    tauto_dim amount = known.at[i], size = node->in[0]->type.dims[i / 2];
    fits &= mode_of(node) == TAUTO_FILL_EDGE ? tauto_dim_is(amount, 0) || tauto_dim_is(amount, 1)
            : tauto_dim_is(amount, 0)        ? tauto_dim_is_positive(size)
                                             : amount.sum || size.sum || amount.constant < size.constant;
  }
  return fits;
}

static tauto_value *repeat_axis(tauto_builder *b, int mode, tauto_value *x, int axis, tauto_value *pair) {
  tauto_value *size = tauto_emit_scalar_size(b, x, axis), *before = tauto_emit_element(b, pair, 0),
              *last = EMIT_SCALAR(b, sub, size, 1);
  tauto_value *positions = tauto_emit_iota(b, EMIT(b, add, EMIT(b, add, size, before), tauto_emit_element(b, pair, 1)));
  positions = EMIT(b, sub, positions, before);
  if (mode == TAUTO_FILL_EDGE)
    return EMIT_AXIS(b, gather, axis, x, EMIT_SCALAR(b, max, EMIT(b, min, positions, last), 0));
  if (mode == TAUTO_FILL_WRAP)
    return EMIT_AXIS(b, gather, axis, x, EMIT(b, mod, positions, EMIT_SCALAR(b, max, size, 1)));
  tauto_value *period = EMIT_SCALAR(b, max, EMIT_SCALAR(b, mul, last, 2), 1);
  positions = EMIT(b, mod, positions, period);
  return EMIT_AXIS(b, gather, axis, x, EMIT(b, min, positions, EMIT(b, sub, period, positions)));
}

tauto_value *tauto_emit_pad_by_positions(tauto_builder *b, const tauto_node *node, tauto_value *pairs) {
  tauto_contents known = tauto_contents_of(pairs);
  tauto_value *x = node->in[0];
  for (int i = 0; i < known.count; i += 2)
    if (!tauto_dim_is(known.at[i], 0) || !tauto_dim_is(known.at[i + 1], 0))
      x = repeat_axis(b, mode_of(node), x, i / 2, tauto_emit_element(b, pairs, i / 2));
  return x;
}
