/* Writes the operators that read sizes, or make tensors of given sizes. Dynamic ones go by rulers. */
#include <stdlib.h>

#include "formats/keras/write/core/rulers.h"
#include "formats/keras/write/operators/operator.h"

static tauto_value *write_shape(const keras_lowering *l) {
  tauto_builder *b = l->b;
  tauto_value *sizes[TAUTO_MAX_RANK];
  int count = (int)l->type->dims[0].constant;
  for (int i = 0; i < count; i++) {
    tauto_dim size = l->in[0]->type.dims[tauto_shape_start(l->node) + i];
    tauto_value *length = tauto_dim_is_fixed(size) ? tauto_const_int(b, size.constant)
                                                   : tauto_keras_length_of(b, tauto_keras_ruler(b, size));
    sizes[i] = tauto_emit_unsqueeze(b, tauto_emit_cast(b, length, TAUTO_INT64), 0);
  }
  return tauto_emit_list(b, &tauto_op_concat, &(tauto_axis_attrs){0}, sizes, count);
}

/* One size that is picked from a shape needs none of the others. */
static tauto_value *write_picked_size(const keras_lowering *l) {
  tauto_builder *b = l->b;
  tauto_contents known = tauto_contents_of(l->node->out[0]);
  if (known.count != 1 || l->type->dtype == TAUTO_BOOL || !tauto_dim_is_nonnegative(known.at[0])) return NULL;
  tauto_value *length = tauto_keras_length_of(b, tauto_keras_ruler(b, known.at[0]));
  return length ? tauto_emit_trailing_axes(b, tauto_emit_cast(b, length, l->type->dtype), l->type->rank) : NULL;
}

static tauto_value *tile(tauto_builder *b, tauto_value *x, const tauto_ints *repeats, const tauto_type *type) {
  if (x->type.rank == repeats->count && tauto_product(repeats->at, (int)repeats->count) == 1) return x;
  return KERAS_NUMPY(b, "Tile", tauto_keras_text(b, "'repeats': %s", tauto_keras_ints(b, repeats->at, repeats->count)),
                     type, x);
}

/* A choice between a tensor and itself spreads it over the shape of the condition, whatever its type. */
static tauto_value *write_expand(const keras_lowering *l) {
  tauto_builder *b = l->b;
  tauto_value *x = l->in[0], *spread = NULL;
  tauto_contents listed = tauto_contents_of(l->in[1]);
  tauto_ints repeats = {.count = l->type->rank};
  tauto_type tiled = *l->type;
  for (int axis = 0, rank = tiled.rank; axis < rank; axis++) {
    int own = axis - rank + x->type.rank, given = axis - rank + listed.count;
    tauto_dim has = own < 0 ? tauto_dim_of(1) : x->type.dims[own], wants = tiled.dims[axis];
    if (listed.count >= 0 && !tauto_dim_is_fixed(wants) && !tauto_dim_equal(has, wants))
      wants = given < 0 ? has : listed.at[given];
    bool repeated = tauto_dim_is(has, 1) && tauto_dim_is_fixed(wants);
    repeats.at[axis] = repeated ? wants.constant : 1;
    if (repeated || tauto_dim_equal(has, wants) || tauto_dim_is(wants, 1)) continue;
    tiled.dims[axis] = has;
    tauto_value *ruler = tauto_keras_ruler_or_count(b, wants, tauto_emit_element(b, l->in[1], axis - rank));
    ruler = tauto_emit_trailing_axes(b, ruler, rank - 1 - axis);
    spread = spread ? EMIT(b, mul, spread, ruler) : ruler;
  }
  if (x->type.rank < tiled.rank) x = EMIT(b, unsqueeze, x, tauto_const_range(b, tiled.rank - x->type.rank));
  if (x) x = tile(b, x, &repeats, &tiled);
  return spread ? KERAS_NUMPY(b, "Where", NULL, l->type, tauto_emit_cast(b, spread, TAUTO_BOOL), x, x) : x;
}

static tauto_value *write_tile(const keras_lowering *l) {
  tauto_builder *b = l->b;
  tauto_ints repeats;
  if (tauto_ints_of(l->in[1], &repeats)) return tile(b, l->in[0], &repeats, l->type);
  tauto_contents listed = tauto_contents_of(l->in[1]);
  tauto_value *x = l->in[0];
  for (int axis = 0; x && axis < l->type->rank; axis++) {
    if (listed.count > axis && tauto_dim_is(listed.at[axis], 1)) continue;
    tauto_value *size = tauto_emit_scalar_size(b, l->in[0], axis);
    tauto_value *length = EMIT(b, mul, size, tauto_emit_element(b, l->in[1], axis));
    tauto_value *positions = tauto_keras_positions_on(b, tauto_keras_ruler_or_count(b, l->type->dims[axis], length));
    size = tauto_emit_cast(b, size, TAUTO_INT32);
    x = EMIT_AXIS(b, gather, axis, x, EMIT(b, mod, positions, EMIT_SCALAR(b, max, size, 1)));
  }
  return x;
}

/* What an end of a Range is in terms of sizes. A Cast to floats hides that. */
static tauto_dim whole_number(const tauto_value *x) {
  double number;
  if (tauto_scalar_of(x, &number))
    return number >= INT32_MIN && number <= INT32_MAX && number == (int32_t)number ? tauto_dim_of((int32_t)number)
                                                                                   : tauto_dim_unknown();
  if (tauto_is_float(x) && tauto_producer_if(x, &tauto_op_cast)) x = x->producer->in[0];
  tauto_contents known = tauto_contents_of(x);
  return known.count == 1 ? known.at[0] : tauto_dim_unknown();
}

static tauto_value *ruler_of_range(const keras_lowering *l) {
  tauto_builder *b = l->b;
  tauto_value *ruler = tauto_keras_ruler(b, l->type->dims[0]);
  tauto_dim start = whole_number(l->in[0]), limit = whole_number(l->in[1]), step = whole_number(l->in[2]);
  if (ruler || !tauto_dim_is_fixed(step) || step.constant == 0) return ruler;
  tauto_dim span = step.constant > 0 ? tauto_dim_sub(b->graph->symbols, limit, start)
                                     : tauto_dim_sub(b->graph->symbols, start, limit);
  int64_t skipped = tauto_max(-span.constant, 0);
  span = tauto_dim_plus(span, skipped);
  if (!tauto_dim_is_nonnegative(span)) return NULL;
  tauto_type type = keras_vector_type(TAUTO_INT32, l->type->dims[0]);
  return tauto_keras_get_item(b, tauto_keras_ruler(b, span),
                              &(keras_subscript){.start = skipped, .step = llabs(step.constant)}, &type);
}

/* ceil((limit - start) / step), for integers as minus a quotient that is rounded down. */
static tauto_value *count_of_range(const keras_lowering *l) {
  tauto_builder *b = l->b;
  tauto_value *span = tauto_emit_scalar(b, EMIT(b, sub, l->in[1], l->in[0])), *step = tauto_emit_scalar(b, l->in[2]);
  if (tauto_is_float(span)) return tauto_emit_cast(b, EMIT(b, ceil, EMIT(b, div, span, step)), TAUTO_INT64);
  span = EMIT(b, neg, tauto_emit_cast(b, span, TAUTO_INT64));
  return EMIT(b, neg,
              KERAS_NUMPY(b, "FloorDivide", NULL, &(tauto_type){.dtype = TAUTO_INT64}, span,
                          tauto_emit_cast(b, step, TAUTO_INT64)));
}

static tauto_value *write_range(const keras_lowering *l) {
  tauto_builder *b = l->b;
  tauto_value *ruler = ruler_of_range(l);
  if (!ruler) ruler = tauto_keras_ruler_or_count(b, l->type->dims[0], count_of_range(l));
  tauto_value *y = tauto_emit_cast(b, tauto_keras_positions_on(b, ruler), l->type->dtype);
  if (!tauto_dim_is(whole_number(l->in[2]), 1)) y = EMIT(b, mul, y, tauto_emit_scalar(b, l->in[2]));
  return tauto_dim_is(whole_number(l->in[0]), 0) ? y : EMIT(b, add, y, tauto_emit_scalar(b, l->in[0]));
}

/* TensorFlow cannot tile uint16. */
#define TILED (~TAUTO_DTYPE_BIT(TAUTO_UINT16))

const keras_op_writer tauto_keras_size_writers[] = {
    {.op = &tauto_op_expand, .write = write_expand, .dtypes = TILED},
    {.op = &tauto_op_gather, .write = write_picked_size},
    {.op = &tauto_op_range, .write = write_range},
    {.op = &tauto_op_shape, .write = write_shape},
    {.op = &tauto_op_slice, .write = write_picked_size},
    {.op = &tauto_op_tile, .write = write_tile, .dtypes = TILED},
    {0},
};
