/* The families of matrix products. */
#include <float.h>
#include <math.h>

#include "families.h"

static tauto_value *matrix_product(sample *s) {
  static const int64_t depths[] = {1, 7, 64, 255, 256, 257, 600};
  int64_t a[4], b[4], depth = ONE_OF(s, depths);
  int a_rank = (int)sample_pick(s, 1, 4), b_rank = chance(s, 2) ? 2 : (int)sample_pick(s, 1, 4);
  for (int axis = 0; axis < 2; axis++) {
    int64_t size = sample_pick(s, 1, 3);
    a[axis] = chance(s, 4) ? 1 : size;
    b[axis] = chance(s, 4) ? 1 : size;
  }
  a[2] = sample_pick(s, 1, 23);
  a[3] = b[2] = depth;
  b[3] = b_rank == 1 ? depth : ONE_OF(s, channel_counts);
  bool constant = chance(s, 2);
  s->batched = constant && b_rank <= 2 && a_rank > 1;
  tauto_value *x = sample_input(s, a_rank, a + 4 - a_rank);
  tauto_value *w = constant ? sample_weights(s, b_rank, b + 4 - b_rank, 1 / sqrt((double)depth))
                            : sample_input(s, b_rank, b + 4 - b_rank);
  tauto_value *y = EMIT(&s->builder, matmul, x, w);
  if (b_rank > 1 && chance(s, 2)) y = EMIT(&s->builder, add, y, sample_weights(s, 1, &b[3], 1));
  y = add_residual(s, y);
  return constant ? activate(s, y) : y;
}

/* ---- Products among copies and element-wise nodes ---- */

/* Moves the first few positions of an axis to its end, as torch.roll is exported. */
static tauto_value *roll(sample *s, tauto_value *x, int axis) {
  tauto_builder *b = &s->builder;
  int64_t size = x->type.dims[axis].constant;
  if (size == 1) return x;
  int64_t cut = sample_pick(s, 1, size - 1);
  tauto_value *tail = tauto_emit_slice(b, x, axis, cut, size);
  /* Now and then a piece comes twice, so the rows are not merely in another order. */
  tauto_value *head =
      chance(s, 8) ? tauto_emit_slice(b, x, axis, size - cut, size) : tauto_emit_slice(b, x, axis, 0, cut);
  return EMIT_AXIS(b, concat, axis, tail, head);
}

/* Takes four axes, and mostly leaves the last one whole. */
static tauto_value *rearrange(sample *s, tauto_value *x) {
  tauto_builder *b = &s->builder;
  for (int64_t left = sample_pick(s, 0, 4); x && left > 0; left--) {
    tauto_tensor shape = tauto_shape_of(x);
    const int64_t *dims = shape.dims;
    int axis = (int)sample_pick(s, 0, chance(s, 6) ? 3 : 2);
    switch (sample_pick(s, 0, 6)) {
      case 0: x = EMIT_TRANSPOSE(b, x, 1, 0, 2, 3); break;
      case 1: x = EMIT_TRANSPOSE(b, x, 0, 2, 1, 3); break;
      case 2: x = EMIT_RESHAPE(b, x, dims[2], dims[0], dims[1], dims[3]); break;
      case 4: x = EMIT_RESHAPE(b, x, dims[0], dims[1], dims[3], dims[2]); break;
      case 3:
        x = EMIT(b, slice, x, CONST_INTS(b, -1), CONST_INTS(b, -999), CONST_INTS(b, axis), CONST_INTS(b, -1));
        break;
      default: x = roll(s, x, axis);
    }
  }
  return x;
}

/* Some element-wise node whose errors stay small, with an operand that broadcasts. */
static tauto_value *adjust(sample *s, tauto_value *x) {
  tauto_builder *b = &s->builder;
  if (!x) return NULL;
  tauto_tensor shape = tauto_shape_of(x);
  int64_t kind = sample_pick(s, 0, 7);
  if (kind == 0) return EMIT(b, tanh, x);
  if (kind == 1) return EMIT_SCALAR(b, div, x, 3);
  tauto_value *other = random_operand(s, kind < 4 ? TAUTO_BOOL : TAUTO_FLOAT32, shape);
  if (chance(s, 3)) other = EMIT(b, expand, other, tauto_const_ints(b, shape.dims, shape.rank));
  switch (kind) {
    case 2: return EMIT(b, where, other, x, tauto_const_like(b, x, -1));
    case 3: return EMIT(b, where, other, tauto_const_like(b, x, 0.5), x);
    case 4: return EMIT(b, add, other, x);
    case 5: return EMIT(b, sub, x, other);
    case 6: return EMIT(b, max, x, other);
    default: return EMIT(b, mul, other, x);
  }
}

/* Returns an input, or a view of one, with these sizes. */
static tauto_value *viewed_input(sample *s, const int64_t *dims) {
  static const tauto_ints orders[] = {
      {4, {0, 1, 2, 3}}, {4, {0, 2, 1, 3}}, {4, {0, 1, 3, 2}}, {4, {0, 2, 3, 1}}, {4, {3, 1, 2, 0}}};
  tauto_builder *b = &s->builder;
  const tauto_ints *perm = &ONE_OF(s, orders);
  int64_t stored[4], margin = chance(s, 3) ? sample_pick(s, 1, 9) : 0;
  for (int axis = 0; axis < 4; axis++) stored[perm->at[axis]] = dims[axis];
  stored[3] += margin;
  tauto_value *x = tauto_emit_slice(b, sample_input(s, 4, stored), 3, margin, stored[3]);
  return tauto_emit_transpose(b, x, perm);
}

static tauto_value *product_among_copies(sample *s) {
  tauto_builder *b = &s->builder;
  int64_t dims[4];
  for (int axis = 0; axis < 3; axis++) dims[axis] = sample_pick(s, 1, chance(s, 6) ? 30 : 4);
  dims[3] = chance(s, 10) ? 300 : enough_to_round(s, ONE_OF(s, channel_counts));
  tauto_value *x = rearrange(s, viewed_input(s, dims)), *w;
  if (!x) return NULL;
  tauto_tensor shape = tauto_shape_of(x);
  int64_t depth = shape.dims[2] = shape.dims[3];
  shape.dims[3] = ONE_OF(s, channel_counts);
  if (chance(s, 2)) {
    w = sample_weights(s, 2, shape.dims + 2, 1 / sqrt((double)depth));
  } else {
    for (int axis = 0; axis < 2; axis++) shape.dims[axis] = chance(s, 3) ? 1 : shape.dims[axis];
    x = EMIT_SCALAR(b, mul, x, 0.5 / sqrt((double)depth));
    if (x && shape.dims[0] > 1) x = roll(s, x, 0);
    w = viewed_input(s, shape.dims);
  }
  tauto_value *y = EMIT(b, matmul, x, w);
  if (chance(s, 2)) y = EMIT(b, add, y, sample_weights(s, 1, &shape.dims[3], 1));
  y = activate(s, rearrange(s, add_residual(s, rearrange(s, y))));
  for (int64_t left = sample_pick(s, 0, 2); left > 0; left--) y = adjust(s, y);
  return y;
}

/* ---- Attention ---- */

/* Keys or values, whose heads may each serve several of the queries'. */
static tauto_value *shared_input(sample *s, const int64_t *dims) {
  tauto_builder *b = &s->builder;
  int64_t own[] = {dims[0], chance(s, 3) ? tauto_gcd(dims[1], 2) : dims[1], dims[2], dims[3]};
  tauto_value *x = viewed_input(s, own);
  if (own[1] == 1 || own[1] == dims[1]) return x;
  x = EMIT(b, expand, tauto_emit_unsqueeze(b, x, 2), CONST_INTS(b, 1, 1, dims[1] / own[1], 1, 1));
  return tauto_emit_reshape(b, x, dims, 4);
}

/* Hides the later keys from each query, or the same from all. Some queries may see nothing. */
static tauto_value *hide_keys(sample *s, tauto_value *scores, int64_t queries, int64_t keys) {
  static const double fillings[] = {-INFINITY, -FLT_MAX, -1e9, -1e4};
  tauto_builder *b = &s->builder;
  int64_t rows = chance(s, 2) ? queries : 1, kind = sample_pick(s, 0, 2);
  int64_t lead = sample_pick(s, 0, keys / 2), first = chance(s, 4) ? sample_pick(s, 0, keys / 2) : 0;
  double filling = ONE_OF(s, fillings);
  /* Where a query sees nothing finite, a huge addend would absorb its scores in float32 but not in float64. */
  if (kind == 0 && (first > lead || s->poisoned)) filling = -INFINITY;
  tauto_value *mask = tauto_const_new(b, kind ? TAUTO_BOOL : TAUTO_FLOAT32, 2, (int64_t[]){rows, keys});
  for (int64_t i = 0; mask && i < rows * keys; i++) {
    bool hidden = i % keys > i / keys + lead || i % keys < first;
    tauto_set_real(mask->constant, i, kind ? hidden == (kind == 1) : hidden ? filling : 0);
  }
  if (kind == 0) return EMIT(b, add, scores, mask);
  tauto_value *filled = tauto_const_like(b, scores, filling);
  return kind == 1 ? EMIT(b, where, mask, filled, scores) : EMIT(b, where, mask, scores, filled);
}

static tauto_value *attention(sample *s) {
  static const int64_t lengths[] = {1, 2, 3, 4, 7, 16, 17, 49, 64, 65, 130, 300};
  tauto_builder *b = &s->builder;
  int64_t batch = sample_pick(s, 1, 2), heads = sample_pick(s, 1, 4), queries = ONE_OF(s, lengths);
  int64_t keys = ONE_OF(s, lengths), depth = chance(s, 12) ? 260 : ONE_OF(s, channel_counts);
  int64_t width = ONE_OF(s, channel_counts);
  if (queries * keys > 5000) batch = heads = 1;
  tauto_value *q = viewed_input(s, (int64_t[]){batch, heads, queries, depth});
  tauto_value *k = shared_input(s, (int64_t[]){batch, heads, depth, keys});
  double scale = 0.5 / sqrt((double)depth);
  int64_t scaled = sample_pick(s, 0, 2);
  if (scaled == 0) q = EMIT_SCALAR(b, mul, q, scale);
  if (scaled == 1) k = EMIT_SCALAR(b, div, k, 1 / scale);
  tauto_value *scores = EMIT(b, matmul, q, k);
  if (scaled == 2) scores = EMIT_SCALAR(b, mul, scores, scale);
  if (chance(s, 3)) scores = EMIT_RESHAPE(b, scores, batch * heads, queries, keys);
  for (int64_t left = sample_pick(s, -1, 2); left > 0; left--) scores = adjust(s, scores);
  if (chance(s, 2)) {
    scores = hide_keys(s, scores, queries, keys);
  } else if (scores && chance(s, 3)) {
    tauto_value *seen = random_operand(s, TAUTO_BOOL, tauto_shape_of(scores));
    scores = EMIT(b, where, seen, scores, tauto_const_like(b, scores, -INFINITY));
  }
  tauto_value *weights = EMIT_AXIS(b, softmax, -1, scores);
  if (chance(s, 3)) weights = EMIT(b, where, EMIT(b, is_nan, weights), tauto_const_like(b, weights, 0), weights);
  if (chance(s, 6)) weights = adjust(s, weights);
  weights = EMIT_RESHAPE(b, weights, batch, heads, queries, keys);
  return rearrange(s, EMIT(b, matmul, weights, shared_input(s, (int64_t[]){batch, heads, keys, width})));
}

/* ---- Lookups ---- */

/* Now and then the rows are not quite one-hot, or a weight is infinite. */
static tauto_value *random_lookup(sample *s) {
  tauto_builder *b = &s->builder;
  int64_t dims[] = {sample_pick(s, 1, 5), 0}, rows[] = {2, 0, 1};
  dims[1] = sample_pick(s, 1, 40);
  rows[1] = sample_pick(s, 1, 30);
  int64_t flaw = sample_pick(s, 0, 9);
  s->batched = true;
  tauto_value *index = sample_typed_input(s, TAUTO_INT64, 3, rows), *classes = tauto_const_range(b, dims[0]);
  tauto_value *weights = sample_weights(s, 2, dims, 1);
  if (b->status != TAUTO_OK) return NULL;
  if (flaw == 0) tauto_set_int(classes->constant, 0, -2);
  if (flaw == 1) tauto_set_real(weights->constant, 0, INFINITY);
  tauto_value *hot = chance(s, 2) ? EMIT(b, equal, index, classes) : EMIT(b, equal, classes, index);
  tauto_value *on = tauto_const_like(b, weights, flaw == 2 ? 2 : 1), *off = tauto_const_like(b, weights, flaw == 3);
  hot = flaw > 6 ? tauto_emit_cast(b, hot, TAUTO_FLOAT32) : EMIT(b, where, hot, on, off);
  return EMIT(b, matmul, hot, weights);
}

const family product_families[] = {{.name = "matrix product", .build = matrix_product, .count = 200},
                                   {.name = "product among copies", .build = product_among_copies, .count = 400},
                                   {.name = "attention", .build = attention, .count = 400, .kernel = "attention"},
                                   {.name = "one-hot product", .build = random_lookup, .count = 100, .kernel = "remap"},
                                   {0}};
