#include "passes/analysis/arrangement.h"

/* ---- Reshaping at dynamic sizes ---- */

/* Where a size can be read: at `first` in a list or, without one, as the product of `count` axes of the operand. */
typedef struct {
  tauto_value *list;
  int first, count;
} size_origin;

void tauto_note_shape_list(tauto_shape_lists *lists, const tauto_node *node) {
  if (node->op == &tauto_op_reshape && !node->in[1]->constant && node->in[1]->type.dtype == TAUTO_INT64 &&
      lists->count < TAUTO_MOST_SHAPE_LISTS)
    lists->at[lists->count++] = node->in[1];
}

/* How many of the leading sizes have that product, or 0. */
static int run_with_product(tauto_symbols *symbols, const tauto_dim *sizes, int count, tauto_dim wanted) {
  tauto_dim product = tauto_dim_of(1);
  for (int i = 0; i < count; i++) {
    product = tauto_dim_mul(symbols, product, sizes[i]);
    if (tauto_dim_equal(product, wanted)) return i + 1;
  }
  return 0;
}

static bool find_size(tauto_symbols *symbols, const tauto_shape_lists *lists, const tauto_type *from, tauto_dim size,
                      size_origin *origin) {
  for (int i = 0; i < lists->count; i++) {
    tauto_contents contents = tauto_contents_of(lists->at[i]);
    for (*origin = (size_origin){.list = lists->at[i]}; origin->first < contents.count; origin->first++)
      if (tauto_dim_equal(contents.at[origin->first], size)) return true;
  }
  for (*origin = (size_origin){0}; origin->first < from->rank; origin->first++) {
    origin->count = run_with_product(symbols, from->dims + origin->first, from->rank - origin->first, size);
    if (origin->count) return true;
  }
  return false;
}

bool tauto_can_reshape(tauto_symbols *symbols, const tauto_shape_lists *lists, const tauto_type *from,
                       const tauto_type *to) {
  int64_t shape[TAUTO_MAX_RANK];
  size_origin origin;
  for (int axis = 0; axis < to->rank; axis++)
    if (!tauto_dim_is_fixed(to->dims[axis]) && !find_size(symbols, lists, from, to->dims[axis], &origin))
      return tauto_constant_shape(from, to, -1, shape);
  return true;
}

tauto_value *tauto_reshaped(tauto_builder *b, const tauto_shape_lists *lists, tauto_value *x, const tauto_type *to) {
  if (!x || tauto_type_same_shape(&x->type, to)) return x;
  int64_t shape[TAUTO_MAX_RANK];
  if (tauto_constant_shape(&x->type, to, -1, shape)) return tauto_emit_reshape(b, x, shape, to->rank);
  tauto_value *sizes[TAUTO_MAX_RANK];
  for (int axis = 0; axis < to->rank; axis++) {
    size_origin origin;
    if (tauto_dim_is_fixed(to->dims[axis]))
      sizes[axis] = CONST_INTS(b, to->dims[axis].constant);
    else if (!find_size(b->graph->symbols, lists, &x->type, to->dims[axis], &origin))
      return tauto_builder_fail(b, TAUTO_INTERNAL, "a size of %s has been lost", tauto_type_show(to).chars);
    else if (origin.list)
      sizes[axis] = tauto_emit_pick(b, origin.list, &(tauto_ints){.count = 1, .at = {origin.first}});
    else
      sizes[axis] = tauto_emit_size(b, x, origin.first, origin.count);
  }
  return tauto_emit_reshape_to(b, x, sizes, to->rank);
}

/* ---- Following the nodes ---- */

static bool has_known_sizes(const tauto_type *type) {
  for (int axis = 0; axis < type->rank; axis++)
    if (tauto_dim_is_unknown(type->dims[axis]) || tauto_dim_is(type->dims[axis], 0)) return false;
  return type->rank >= 0 && !type->containers;
}

static bool continues(const tauto_arrangement *a, int at) {
  return at + 1 < a->count && a->pieces[at + 1].place == a->pieces[at].place + 1;
}

static bool split_piece(tauto_arrangement *a, int at, tauto_dim outer, tauto_dim inner) {
  if (a->count == TAUTO_MOST_PIECES) return false;
  tauto_axis_piece *piece = &a->pieces[at];
  for (int i = 0; i < a->count; i++) a->pieces[i].place += a->pieces[i].place > piece->place;
  memmove(piece + 1, piece, (size_t)(a->count++ - at) * sizeof *piece);
  piece[0].size = outer;
  piece[1].size = inner;
  piece[1].place++;
  return true;
}

static void join_pieces(tauto_arrangement *a, int at) {
  tauto_axis_piece *piece = &a->pieces[at];
  piece->size = tauto_dim_mul(a->source->graph->symbols, piece[0].size, piece[1].size);
  memmove(piece + 1, piece + 2, (size_t)(--a->count - at - 1) * sizeof *piece);
  for (int i = 0; i < a->count; i++) a->pieces[i].place -= a->pieces[i].place > piece->place;
}

static bool divides(tauto_symbols *symbols, tauto_dim divisor, tauto_dim whole, tauto_dim *quotient) {
  *quotient = tauto_dim_exact_div(symbols, whole, divisor);
  return tauto_dim_equal(tauto_dim_mul(symbols, *quotient, divisor), whole);
}

/* Cuts the pieces from `at` on so that some make up sizes[0], and returns the index after those, or -1. Products are
 * compared first, because sums of symbols cannot be divided. */
static int take_axis(tauto_arrangement *a, int at, const tauto_dim *sizes, int count) {
  tauto_symbols *symbols = a->source->graph->symbols;
  tauto_dim own[TAUTO_MOST_PIECES], left = sizes[0], quotient;
  if (at == a->count) return -1;
  for (int i = at; i < a->count; i++) own[i - at] = a->pieces[i].size;
  int pieces = run_with_product(symbols, own, a->count - at, left);
  if (pieces) return at + pieces;
  int axes = run_with_product(symbols, sizes, count, own[0]);
  if (axes) return split_piece(a, at, left, tauto_dim_product(symbols, sizes + 1, axes - 1)) ? at + 1 : -1;
  while (at < a->count && !tauto_dim_is(left, 1)) {
    if (divides(symbols, a->pieces[at].size, left, &quotient)) {
      left = quotient;
      at++;
    } else if (divides(symbols, left, a->pieces[at].size, &quotient)) {
      return split_piece(a, at, left, quotient) ? at + 1 : -1;
    } else if (continues(a, at)) {
      join_pieces(a, at);
    } else {
      return -1;
    }
  }
  return tauto_dim_is(left, 1) ? at : -1;
}

static bool reshape(tauto_arrangement *a, const tauto_type *to) {
  int at = 0;
  for (int axis = 0; axis < to->rank; axis++) {
    int end = tauto_dim_is(to->dims[axis], 1) ? at : take_axis(a, at, to->dims + axis, to->rank - axis);
    if (end < 0) return false;
    while (at < end) a->pieces[at++].axis = axis;
  }
  a->type = *to;
  return at == a->count;
}

void tauto_arrangement_permute(tauto_arrangement *arrangement, const tauto_ints *perm) {
  tauto_arrangement old = *arrangement;
  for (int axis = 0, at = 0; axis < perm->count; axis++) {
    arrangement->type.dims[axis] = old.type.dims[perm->at[axis]];
    for (int i = 0; i < old.count; i++) {
      if (old.pieces[i].axis != perm->at[axis]) continue;
      arrangement->pieces[at] = old.pieces[i];
      arrangement->pieces[at++].axis = axis;
    }
  }
}

bool tauto_rearranges(const tauto_node *node) {
  return node && node->op && (node->op == &tauto_op_transpose || node->op->traits & TAUTO_OP_RESHAPES);
}

bool tauto_arrangement_between(tauto_value *source, const tauto_value *y, tauto_arrangement *arrangement) {
  if (!has_known_sizes(&y->type)) return false;
  if (y == source) {
    *arrangement = (tauto_arrangement){.source = source, .type = y->type};
    for (int axis = 0; axis < y->type.rank; axis++) {
      if (tauto_dim_is(y->type.dims[axis], 1)) continue;
      int place = arrangement->count++;
      arrangement->pieces[place] = (tauto_axis_piece){.size = y->type.dims[axis], .axis = axis, .place = place};
    }
    return true;
  }
  const tauto_node *node = y->producer;
  if (!tauto_arrangement_between(source, node->in[0], arrangement)) return false;
  tauto_note_shape_list(&arrangement->lists, node);
  if (node->op != &tauto_op_transpose) return reshape(arrangement, &y->type);
  tauto_ints perm = tauto_transpose_perm(node);
  tauto_arrangement_permute(arrangement, &perm);
  return true;
}

/* ---- The result ---- */

static bool keeps_order(const tauto_arrangement *a, const tauto_ints *perm) {
  tauto_arrangement moved = *a;
  tauto_arrangement_permute(&moved, perm);
  for (int i = 0; i < moved.count; i++)
    if (moved.pieces[i].place != i) return false;
  return true;
}

bool tauto_is_innermost(const tauto_arrangement *arrangement, int axis) {
  for (int i = 0; i < arrangement->count; i++)
    if (arrangement->pieces[i].place == arrangement->count - 1) return arrangement->pieces[i].axis == axis;
  return false;
}

bool tauto_arrangement_order(const tauto_arrangement *arrangement, tauto_ints *perm) {
  /* Axes of size one may go anywhere. The changes of layout come first, since kernels know those. */
  int rank = arrangement->type.rank;
  *perm = tauto_ints_range(rank);
  if (keeps_order(arrangement, perm)) return true;
  for (int to_last = 0; to_last < 2; to_last++) {
    *perm = to_last ? tauto_perm_moving(rank, 1, rank - 1) : tauto_perm_moving(rank, rank - 1, 1);
    if (keeps_order(arrangement, perm)) return true;
  }
  perm->count = 0;
  for (int axis = 0; axis < rank; axis++)
    if (tauto_dim_is(arrangement->type.dims[axis], 1)) perm->at[perm->count++] = axis;
  for (int place = 0; place < arrangement->count; place++)
    for (int i = 0; i < arrangement->count; i++) {
      const tauto_axis_piece *piece = &arrangement->pieces[i];
      if (piece->place == place && (i == 0 || piece[-1].axis != piece->axis)) perm->at[perm->count++] = piece->axis;
    }
  return perm->count == rank && keeps_order(arrangement, perm);
}

/* Gives the shape that the one Transpose leaves, and the permutation that would undo it. */
static bool choose_transpose(const tauto_arrangement *arrangement, tauto_type *after, tauto_ints *undo) {
  *after = arrangement->type;
  if (tauto_arrangement_order(arrangement, undo)) return true;
  tauto_arrangement a = *arrangement;
  for (int at = a.count - 1; at >= 0; at--)
    if (continues(&a, at) && a.pieces[at].axis == a.pieces[at + 1].axis) join_pieces(&a, at);
  if (a.count > TAUTO_MAX_RANK) return false;
  undo->count = after->rank = a.count;
  for (int i = 0; i < a.count; i++) {
    after->dims[i] = a.pieces[i].size;
    undo->at[a.pieces[i].place] = i;
  }
  return has_known_sizes(after);
}

tauto_value *tauto_emit_arrangement(tauto_builder *b, const tauto_arrangement *arrangement) {
  const tauto_shape_lists *lists = &arrangement->lists;
  tauto_type after;
  tauto_ints undo;
  if (!choose_transpose(arrangement, &after, &undo)) return NULL;
  tauto_type before = after;
  for (int axis = 0; axis < after.rank; axis++) before.dims[axis] = after.dims[undo.at[axis]];
  if (!tauto_can_reshape(b->graph->symbols, lists, &arrangement->source->type, &before) ||
      !tauto_can_reshape(b->graph->symbols, lists, &after, &arrangement->type))
    return NULL;
  tauto_ints perm = tauto_ints_inverse(&undo);
  tauto_value *split = tauto_reshaped(b, lists, arrangement->source, &before);
  /* The types may not prove the sizes of a new Reshape, and the last one needs them. */
  if (!split || !tauto_type_same_shape(&split->type, &before)) return NULL;
  return tauto_reshaped(b, lists, tauto_emit_transpose(b, split, &perm), &arrangement->type);
}

/* ---- Slices ---- */

bool tauto_slice_origin(const tauto_node *slice, int64_t *origin) {
  enum { STARTS = 1, AXES = 3, STEPS };
  const tauto_type *x = &slice->in[0]->type;
  tauto_ints starts, axes;
  if (x->rank < 0 || !tauto_ints_of(slice->in[STARTS], &starts) ||
      !tauto_ints_of(tauto_node_input(slice, AXES), &axes) || !tauto_all_ints_are(tauto_node_input(slice, STEPS), 1))
    return false;
  memset(origin, 0, TAUTO_MAX_RANK * sizeof *origin);
  for (int i = 0; i < starts.count; i++) {
    int axis = axes.count ? tauto_axis_of(axes.at[i], x->rank) : i;
    int64_t start = starts.at[i], size = x->dims[axis].constant;
    bool fixed = tauto_dim_is_fixed(x->dims[axis]);
    if (!fixed && (start < 0 || start > INT32_MAX)) return false;
    origin[axis] = fixed ? tauto_clamp(start < 0 ? start + size : start, 0, size) : start;
  }
  return true;
}
