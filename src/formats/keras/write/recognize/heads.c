#include "formats/keras/write/recognize/heads.h"

#include "formats/keras/write/core/rulers.h"

/* The most nodes that are looked through. */
enum { LONGEST_WAY = 12 };

tauto_value *tauto_keras_before_scaling(const tauto_node *node, double *factor) {
  if (!node || (node->op != &tauto_op_mul && node->op != &tauto_op_div)) return NULL;
  int side = node->op == &tauto_op_mul && node->in[0]->constant;
  double number;
  if (!tauto_scalar_of(node->in[!side], &number) || node->in[!side]->type.rank > node->in[side]->type.rank) return NULL;
  *factor *= node->op == &tauto_op_mul ? number : 1 / number;
  return node->in[side];
}

/* ---- One node ---- */

static bool append(keras_heads *heads, keras_piece piece) {
  if (tauto_dim_is(piece.size, 1)) return true;
  if (heads->count == TAUTO_MOST_PIECES) return false;
  heads->pieces[heads->count++] = piece;
  return true;
}

static bool transpose(const tauto_node *node, keras_heads *heads) {
  const keras_heads old = *heads;
  tauto_ints perm = tauto_transpose_perm(node);
  heads->count = 0;
  for (int axis = 0; axis < perm.count; axis++)
    for (int i = 0; i < old.count; i++) {
      keras_piece piece = old.pieces[i];
      piece.axis = axis;
      if (old.pieces[i].axis == perm.at[axis]) append(heads, piece);
    }
  return true;
}

/* Deals the pieces out to the new axes. Only a run of columns may be cut. */
static bool reshape(tauto_symbols *symbols, const tauto_node *node, keras_heads *heads) {
  keras_heads old = *heads;
  const tauto_type to = tauto_keras_reshaped_type(symbols, node);
  keras_piece *next = old.pieces, *end = old.pieces + old.count;
  heads->count = 0;
  for (int axis = 0; axis < to.rank; axis++)
    for (tauto_dim left = to.dims[axis]; !tauto_dim_is(left, 1);) {
      if (next == end) return false;
      keras_piece piece = *next;
      piece.axis = axis;
      tauto_dim rest = tauto_dim_exact_div(symbols, left, piece.size);
      if (tauto_dim_equal(tauto_dim_mul(symbols, rest, piece.size), left)) {
        next++;
      } else if (piece.source == KERAS_COLUMNS && tauto_dim_is_fixed(left) && left.constant > 0 &&
                 piece.size.constant % left.constant == 0) {
        next->size = tauto_dim_of(piece.size.constant / left.constant);
        piece.stride *= next->size.constant;
        piece.size = left;
        rest = tauto_dim_of(1);
      } else {
        return false;
      }
      if (!append(heads, piece)) return false;
      left = rest;
    }
  return next == end;
}

/* Keeps `length` elements from `first` on, of an axis that is one run of columns. */
static bool narrow(keras_heads *heads, int axis, int64_t first, tauto_dim length) {
  const keras_heads old = *heads;
  int found = 0;
  heads->count = 0;
  for (int i = 0; i < old.count; i++) {
    keras_piece piece = old.pieces[i];
    if (piece.axis == axis) {
      if (piece.source != KERAS_COLUMNS || !tauto_dim_is_fixed(length) || length.constant < 1) return false;
      heads->first_column += first * piece.stride;
      piece.size = length;
      found++;
    }
    append(heads, piece);
  }
  return found == 1;
}

static bool slice(const tauto_node *node, keras_heads *heads) {
  const tauto_type *x = &node->in[0]->type, *y = &node->out[0]->type;
  int64_t origin[TAUTO_MAX_RANK];
  bool fits = tauto_slice_origin(node, origin);
  for (int axis = 0; fits && axis < y->rank; axis++)
    if (!tauto_dim_equal(x->dims[axis], y->dims[axis])) fits = narrow(heads, axis, origin[axis], y->dims[axis]);
  return fits;
}

static int axis_of(const tauto_node *node) {
  return tauto_axis_of(((const tauto_axis_attrs *)node->attrs)->axis, node->in[0]->type.rank);
}

static bool split(const tauto_value *y, keras_heads *heads) {
  int axis = axis_of(y->producer);
  int64_t first = 0;
  for (tauto_value *const *part = y->producer->out; *part != y; part++) {
    if (!tauto_dim_is_fixed((*part)->type.dims[axis])) return false;
    first += (*part)->type.dims[axis].constant;
  }
  return narrow(heads, axis, first, y->type.dims[axis]);
}

static bool pick(const tauto_node *node, keras_heads *heads) {
  int axis = axis_of(node);
  tauto_ints index;
  if (node->in[1]->type.rank != 0 || !tauto_ints_of(node->in[1], &index) || index.at[0] < 0 ||
      !narrow(heads, axis, index.at[0], tauto_dim_of(1)))
    return false;
  for (int i = 0; i < heads->count; i++) heads->pieces[i].axis -= heads->pieces[i].axis > axis;
  return true;
}

static bool step(tauto_symbols *symbols, const tauto_value *y, keras_heads *heads) {
  const tauto_node *node = y->producer;
  if (y->type.rank < 0) return false;
  if (node->op->traits & TAUTO_OP_RESHAPES) return reshape(symbols, node, heads);
  if (node->op == &tauto_op_transpose) return transpose(node, heads);
  if (node->op == &tauto_op_slice) return slice(node, heads);
  if (node->op == &tauto_op_split) return split(y, heads);
  if (node->op == &tauto_op_gather) return pick(node, heads);
  return tauto_keras_before_scaling(node, &heads->factor) != NULL;
}

/* ---- The way ---- */

static const tauto_value *operand_of(const tauto_value *y) {
  const tauto_value *scaled = tauto_keras_before_scaling(y->producer, &(double){1});
  return scaled || !y->producer ? scaled : tauto_node_input(y->producer, 0);
}

static bool follow(tauto_symbols *symbols, const tauto_value *x, const tauto_value *y, keras_heads *heads, int left) {
  if (y == x) return true;
  return y && left > 0 && follow(symbols, x, operand_of(y), heads, left - 1) && step(symbols, y, heads);
}

bool tauto_keras_follow_heads(tauto_symbols *symbols, const tauto_value *x, const tauto_value *y, keras_heads *heads) {
  return follow(symbols, x, y, heads, LONGEST_WAY);
}

bool tauto_keras_heads_of(tauto_symbols *symbols, const tauto_value *y, keras_heads *heads) {
  const tauto_value *x = y;
  *heads = (keras_heads){.factor = 1};
  for (int i = 0; x && !tauto_linear_of(x, &heads->layer); i++) x = i < LONGEST_WAY ? operand_of(x) : NULL;
  if (!x || heads->layer.node->op != &tauto_op_matmul || x->type.rank != KERAS_COLUMNS + 1) return false;
  for (keras_piece_source axis = KERAS_FIRST_AXIS; axis <= KERAS_COLUMNS; axis++)
    append(heads, (keras_piece){.size = x->type.dims[axis], .axis = (int)axis, .source = axis, .stride = 1});
  return tauto_keras_follow_heads(symbols, x, y, heads);
}
