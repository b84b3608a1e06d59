#include "passes/lower/decompose/ranks.h"

#include <string.h>

#include "ops/catalog/quantized.h"
#include "ops/ops.h"
#include "passes/analysis/elementwise.h"
#include "passes/lower/decompose/pad.h"

int tauto_node_rank(const tauto_node *node) {
  int64_t rank = 0;
  for (int i = 0; i < node->in_count; i++) rank = node->in[i] ? tauto_max(rank, node->in[i]->type.rank) : rank;
  for (int i = 0; i < node->out_count; i++) rank = tauto_max(rank, node->out[i]->type.rank);
  return (int)rank;
}

static bool has_known_ranks(const tauto_node *node) {
  for (int i = 0; i < node->in_count; i++)
    if (node->in[i] && node->in[i]->type.rank < 0) return false;
  return node->out[0]->type.rank >= 0;
}

static tauto_value **copied_inputs(tauto_builder *b, const tauto_node *node) {
  return tauto_builder_need(
      b, tauto_arena_copy(&b->graph->arena, node->in, (size_t)node->in_count, sizeof(tauto_value *)));
}

/* ---- Element-wise nodes ---- */

/* The size of an input along an axis of a result of that rank. */
static tauto_dim size_at(const tauto_value *x, int axis, int rank) {
  int own = axis + (x ? x->type.rank : 0) - rank;
  return own < 0 ? tauto_dim_of(1) : x->type.dims[own];
}

/* The mask of the inputs that run along an axis, or -1 if that shows only in a run. */
static int runners_of(const tauto_node *node, int axis) {
  const tauto_type *y = &node->out[0]->type;
  int mask = 0;
  for (int i = 0; i < node->in_count; i++) {
    tauto_dim size = size_at(node->in[i], axis, y->rank);
    if (tauto_dim_is(size, 1)) continue;
    if (!tauto_dim_equal(size, y->dims[axis])) return -1;
    mask |= 1 << i;
  }
  return mask;
}

/* Finds where the runs of axes start along which the same inputs repeat. It gives their number, or 0. */
static int find_runs(const tauto_node *node, int *starts) {
  int rank = node->out[0]->type.rank, count = 1, previous = 0;
  starts[0] = 0;
  for (int axis = 0; axis < rank; axis++) {
    int mask = runners_of(node, axis);
    if (mask < 0) return 0;
    if (mask && previous && mask != previous) starts[count++] = axis;
    if (mask) previous = mask;
  }
  starts[count] = rank;
  return count;
}

static tauto_value *merged_into_runs(tauto_builder *b, tauto_value *x, const int *starts, int count) {
  tauto_value *sizes[TAUTO_MAX_RANK];
  if (!x || !x->type.rank) return x;
  int lacking = starts[count] - x->type.rank;
  for (int run = 0; run < count; run++) {
    int first = (int)tauto_max(starts[run] - lacking, 0), end = (int)tauto_max(starts[run + 1] - lacking, 0);
    sizes[run] = tauto_emit_size(b, x, first, end - first);
  }
  return tauto_emit_reshape_to(b, x, sizes, count);
}

static tauto_value *map_vectors(tauto_builder *b, const tauto_node *node, tauto_value **in) {
  tauto_value *whole = in[0];
  for (int i = 1; i < node->in_count; i++)
    if (in[i]) whole = EMIT(b, expand, whole, EMIT(b, shape, in[i]));
  tauto_value *shape = EMIT(b, shape, whole);
  for (int i = 0; i < node->in_count; i++)
    if (in[i] && in[i]->type.rank) in[i] = EMIT_RESHAPE(b, i ? EMIT(b, expand, in[i], shape) : whole, -1);
  return tauto_emit_reshape_exactly(b, tauto_emit_list(b, node->op, node->attrs, in, node->in_count), shape);
}

static tauto_value *map_runs(tauto_builder *b, const tauto_node *node, int most) {
  int starts[TAUTO_MAX_RANK + 1], count = find_runs(node, starts), rank = node->out[0]->type.rank;
  tauto_value **in = copied_inputs(b, node), *sizes[TAUTO_MAX_RANK];
  if (!in) return NULL;
  if (!count || count > most) return map_vectors(b, node, in);
  for (int axis = 0; axis < rank; axis++) {
    int mask = runners_of(node, axis);
    tauto_value *runner = mask > 0 ? in[__builtin_ctz((unsigned)mask)] : NULL;
    sizes[axis] = runner ? tauto_emit_size(b, runner, axis + runner->type.rank - rank, 1) : CONST_INTS(b, 1);
  }
  for (int i = 0; i < node->in_count; i++) in[i] = merged_into_runs(b, in[i], starts, count);
  return tauto_emit_reshape_to(b, tauto_emit_list(b, node->op, node->attrs, in, node->in_count), sizes, rank);
}

/* ---- Transpose ---- */

static tauto_value *product_of(tauto_builder *b, tauto_value *const *sizes, int first, int end) {
  tauto_value *product = first < end ? sizes[first] : CONST_INTS(b, 1);
  for (int i = first + 1; i < end; i++) product = EMIT(b, mul, product, sizes[i]);
  return product;
}

/* Brings one axis after another to its place, each by swapping the middle two of four. */
static tauto_value *transposed_in_steps(tauto_builder *b, tauto_value *x, tauto_value **sizes, const tauto_ints *perm) {
  int count = (int)perm->count;
  tauto_ints now = tauto_ints_range(count);
  for (int to = 0; to < count; to++) {
    int from = to;
    while (from + 1 < count && now.at[from] != perm->at[to]) from++;
    if (from == to) continue;
    tauto_value *moved = sizes[from];
    x = EMIT_RESHAPE_TO(b, x, product_of(b, sizes, 0, to), product_of(b, sizes, to, from), moved,
                        product_of(b, sizes, from + 1, count));
    x = EMIT_TRANSPOSE(b, x, 0, 2, 1, 3);
    for (; from > to; from--) sizes[from] = sizes[from - 1], now.at[from] = now.at[from - 1];
    sizes[to] = moved;
  }
  return x;
}

static tauto_value *transpose_runs(tauto_builder *b, const tauto_node *node, int most) {
  tauto_value *x = node->in[0], *sizes[TAUTO_MAX_RANK] = {0};
  tauto_ints perm = tauto_transpose_perm(node), runs = {0};
  int rank = (int)tauto_min(x->type.rank, TAUTO_MAX_RANK), count = 0;
  unsigned starts = 0;
  for (int i = 0, expected = -1; i < rank; i++) {
    int axis = (int)perm.at[i];
    if (tauto_dim_is(x->type.dims[axis], 1)) continue;
    if (axis != expected) starts |= 1U << (runs.at[runs.count++] = axis);
    for (expected = axis + 1; expected < rank && tauto_dim_is(x->type.dims[expected], 1);) expected++;
  }
  for (int i = 0; i < runs.count; i++) runs.at[i] = __builtin_popcount(starts & ((1U << runs.at[i]) - 1));
  for (int axis = TAUTO_MAX_RANK - 1, end = rank; axis >= 0; axis--) {
    if (!(starts >> axis & 1)) continue;
    sizes[runs.count - ++count] = tauto_emit_size(b, x, axis, end - axis);
    end = axis;
  }
  tauto_value *y = count > most ? transposed_in_steps(b, x, sizes, &runs)
                                : tauto_emit_transpose(b, tauto_emit_reshape_to(b, x, sizes, count), &runs);
  for (int i = 0; i < rank; i++) sizes[i] = tauto_emit_size(b, x, (int)perm.at[i], 1);
  return tauto_emit_reshape_to(b, y, sizes, rank);
}

/* ---- Nodes that work along axes ---- */

/* Views `x` as what lies before `count` of its axes, those, and what lies behind them. */
static tauto_value *around(tauto_builder *b, tauto_value *x, int first, int count) {
  return x ? merged_into_runs(b, x, (int[]){0, first, first + count, x->type.rank}, 3) : NULL;
}

/* Gives `y` the shape of `x`, but for an axis, in whose place come `count` axes of `middle` from `first` on. */
static tauto_value *spliced(tauto_builder *b, tauto_value *y, tauto_value *x, int axis, tauto_value *middle, int first,
                            int count) {
  tauto_value *sizes[2 * TAUTO_MAX_RANK];
  int rank = 0;
  if (!y) return NULL;
  for (int own = 0; own < x->type.rank; own++) {
    for (int i = 0; own == axis && i < count; i++) sizes[rank++] = tauto_emit_size(b, middle, first + i, 1);
    if (own != axis) sizes[rank++] = tauto_emit_size(b, x, own, 1);
  }
  return tauto_emit_reshape_to(b, y, sizes, rank);
}

static tauto_value *restored(tauto_builder *b, tauto_value *y, tauto_value *x, int axis) {
  return spliced(b, y, x, axis, y, 1, 1);
}

static int axis_of(const tauto_node *node) {
  return tauto_axis_of(((const tauto_axis_attrs *)node->attrs)->axis, node->in[0]->type.rank);
}

static tauto_value *join_or_split(tauto_builder *b, const tauto_node *node, tauto_value **results) {
  bool joins = node->op == &tauto_op_concat;
  tauto_split_attrs attrs = {.axis = 1,
                             .num_outputs = joins ? 0 : ((const tauto_split_attrs *)node->attrs)->num_outputs};
  tauto_value **in = copied_inputs(b, node);
  for (int i = 0; in && i < (joins ? node->in_count : 1); i++) in[i] = around(b, in[i], axis_of(node), 1);
  const tauto_node *made = tauto_emit_node(b, node->op, &attrs, in, node->in_count, node->out_count);
  for (int i = 0; made && i < node->out_count; i++) results[i] = restored(b, made->out[i], node->in[0], axis_of(node));
  return results[0];
}

static tauto_value *gather_rows(tauto_builder *b, const tauto_node *node) {
  tauto_value *x = node->in[0], *indices = node->in[1];
  tauto_value *y =
      EMIT_AXIS(b, gather, 1, around(b, x, axis_of(node), 1), tauto_emit_merge(b, indices, 0, indices->type.rank));
  return spliced(b, y, x, axis_of(node), indices, 0, indices->type.rank);
}

static tauto_value *entry(tauto_builder *b, tauto_value *list, int at) {
  return list ? tauto_emit_pick(b, tauto_emit_int64_vector(b, list), &(tauto_ints){.count = 1, .at = {at}}) : NULL;
}

static tauto_value *slice_in_turn(tauto_builder *b, const tauto_node *node) {
  enum { STARTS = 1, ENDS, AXES, STEPS };
  tauto_value *x = node->in[0];
  tauto_ints axes;
  int count = tauto_contents_of(node->in[STARTS]).count, rank = x->type.rank;
  if (count < 0 || count > rank || !tauto_ints_of(tauto_node_input(node, AXES), &axes)) return NULL;
  for (int i = 0; i < count; i++) {
    int axis = axes.count ? tauto_axis_of(axes.at[i], rank) : i;
    tauto_value *y = EMIT(b, slice, around(b, x, axis, 1), entry(b, node->in[STARTS], i), entry(b, node->in[ENDS], i),
                          CONST_INTS(b, 1), entry(b, tauto_node_input(node, STEPS), i));
    x = restored(b, y, x, axis);
  }
  return x;
}

static tauto_value *pad_in_turn(tauto_builder *b, const tauto_node *node) {
  enum { VALUE = 2 };
  tauto_value *x = node->in[0], *pairs = tauto_emit_pad_pairs(b, node);
  tauto_contents known = pairs ? tauto_contents_of(pairs) : (tauto_contents){0};
  for (int axis = 0, at = 0; pairs && axis < node->in[0]->type.rank; axis++, at += 2) {
    if (known.count > 0 && tauto_dim_is(known.at[at], 0) && tauto_dim_is(known.at[at + 1], 0)) continue;
    tauto_value *y = EMIT_ATTRS(b, pad, node->attrs, around(b, x, axis, 1), tauto_emit_element(b, pairs, axis),
                                tauto_node_input(node, VALUE), CONST_INTS(b, 1));
    x = restored(b, y, x, axis);
  }
  return x;
}

static tauto_value *tile_in_turn(tauto_builder *b, const tauto_node *node) {
  tauto_value *x = node->in[0];
  tauto_ints repeats;
  if (!tauto_ints_of(node->in[1], &repeats)) return NULL;
  for (int axis = 0; axis < repeats.count; axis++)
    if (repeats.at[axis] != 1)
      x = restored(b, EMIT(b, tile, around(b, x, axis, 1), CONST_INTS(b, 1, repeats.at[axis], 1)), x, axis);
  return x;
}

/* Each run of neighbouring axes takes one node, from the last to the first. */
static tauto_value *reduce_in_turn(tauto_builder *b, const tauto_node *node) {
  tauto_value *x = node->in[0], *y = x, *sizes[TAUTO_MAX_RANK];
  bool keeps = node->out[0]->type.rank == x->type.rank;
  unsigned mask;
  int rank = 0;
  if (!tauto_reduced_axes(node, &mask) || (node->op == &tauto_op_reduce_mean && !tauto_is_float(x))) return NULL;
  for (int axis = 0; axis < x->type.rank; axis++)
    if (keeps || !(mask >> axis & 1))
      sizes[rank++] = mask >> axis & 1 ? CONST_INTS(b, 1) : tauto_emit_size(b, x, axis, 1);
  tauto_value *behind = CONST_INTS(b, 1);
  for (int end = x->type.rank, first; end > 0; end = first) {
    bool reduced = mask >> (end - 1) & 1;
    for (first = end - 1; first > 0 && (mask >> (first - 1) & 1) == reduced;) first--;
    tauto_value *size = tauto_emit_size(b, x, first, end - first);
    if (!reduced) {
      behind = EMIT(b, mul, behind, size);
      continue;
    }
    y = EMIT_RESHAPE_TO(b, y, tauto_emit_size(b, x, 0, first), size, behind);
    y = tauto_emit_reduce(b, node->op, y, CONST_INTS(b, 1), true);
  }
  return tauto_emit_reshape_to(b, y, sizes, rank);
}

static tauto_value *normalize_rows(tauto_builder *b, const tauto_node *node) {
  tauto_value *x = node->in[0];
  int last = x->type.rank - 1;
  if (axis_of(node) != last) return NULL;
  return tauto_emit_shaped_like(
      b, tauto_emit_list(b, node->op, &(tauto_axis_attrs){.axis = 1}, VALUE_LIST(tauto_emit_merge(b, x, 0, last))), x);
}

/* ---- Matrix products ---- */

/* Repeats a stack of matrices as often as the other operand of a product asks for. */
static tauto_value *stacked_like(tauto_builder *b, tauto_value *x, tauto_value *other) {
  tauto_value *stack = tauto_emit_sizes(b, other, 0, other->type.rank - 2);
  return EMIT(b, expand, x, EMIT_AXIS(b, concat, 0, stack, CONST_INTS(b, 1, 1)));
}

static tauto_value *multiply_stacks(tauto_builder *b, const tauto_node *node) {
  tauto_value **in = copied_inputs(b, node), *left = node->in[0], *right = node->in[1];
  if (!in || left->type.rank < 2 || right->type.rank < 2) return NULL;
  int stack = node->out[0]->type.rank - 2;
  if (right->type.rank > 2) {
    left = stacked_like(b, left, right);
    in[1] = tauto_emit_merge(b, stacked_like(b, right, node->in[0]), 0, stack);
  }
  in[0] = tauto_emit_merge(b, left, 0, stack);
  tauto_value *y = tauto_emit_list(b, node->op, node->attrs, in, node->in_count);
  return spliced(b, y, left, stack + 1, y, 2, 1);
}

tauto_value *tauto_emit_with_fewer_axes(tauto_builder *b, const tauto_node *node, int most, tauto_value **results) {
  const tauto_op *op = node->op;
  if (!has_known_ranks(node)) return NULL;
  if (tauto_is_elementwise(node)) return op == &tauto_op_quantized_function ? NULL : map_runs(b, node, most);
  if (op == &tauto_op_transpose) return transpose_runs(b, node, most);
  if (op == &tauto_op_concat || op == &tauto_op_split) return join_or_split(b, node, results);
  if (op == &tauto_op_gather) return gather_rows(b, node);
  if (op == &tauto_op_slice) return slice_in_turn(b, node);
  if (op == &tauto_op_pad) return pad_in_turn(b, node);
  if (op == &tauto_op_tile) return tile_in_turn(b, node);
  if (op == &tauto_op_softmax || op == &tauto_op_log_softmax) return normalize_rows(b, node);
  if (op == &tauto_op_matmul || op == &tauto_op_quantized_matmul) return multiply_stacks(b, node);
  return op->traits & TAUTO_OP_REDUCES && !(op->traits & TAUTO_OP_QUANTIZED) ? reduce_in_turn(b, node) : NULL;
}
