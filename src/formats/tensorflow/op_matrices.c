/* Matrix products, bands and diagonals. */
#include "formats/tensorflow/op_family.h"

static tauto_value *operand(tf_call *c, int position, const char *flag) {
  tauto_value *x = c->in[position];
  int rank = c->op->variant ? c->op->variant : x->type.rank;
  if (!tauto_tf_int(c, flag, 0) || (!c->op->variant && !tauto_tf_has_rank(c, x, 2, TAUTO_MAX_RANK))) return x;
  tauto_ints perm = tauto_perm_moving(rank, rank - 1, rank - 2);
  return tauto_emit_transpose(c->b, x, &perm);
}

/* The variant is the rank, where the operator fixes it. */
static tauto_value *matmul(tf_call *c) {
  tauto_value *left = operand(c, 0, c->op->variant ? "transpose_a" : "adj_x");
  tauto_value *right = operand(c, 1, c->op->variant ? "transpose_b" : "adj_y");
  tauto_dtype dtype = tauto_tf_type(c, "Tout", c->in[0]->type.dtype);
  left = tauto_emit_cast(c->b, left, dtype);
  return TF_OP(c->b, matmul, left, tauto_emit_cast(c->b, right, dtype));
}

static tauto_value *einsum(tf_call *c) {
  return tauto_emit_einsum(c->b, tauto_tf_text(c, "equation", ""), c->in, c->in_count);
}

/* For each cell of a matrix, how far it lies above the main diagonal. */
static tauto_value *heights(tauto_builder *b, tauto_value *rows, tauto_value *columns) {
  tauto_value *row = tauto_tf_trail(b, tauto_tf_count(b, rows), 1);
  return TF_OP(b, sub, tauto_tf_count(b, columns), row);
}

/* A negative limit is none. */
static tauto_value *within(tauto_builder *b, tauto_value *distance, tauto_value *limit) {
  limit = tauto_tf_wide(b, limit);
  tauto_value *unlimited = TF_WITH(b, less, limit, 0);
  return TF_OP(b, or, unlimited, TF_OP(b, less, distance, TF_WITH(b, add, limit, 1)));
}

static tauto_value *band_part(tf_call *c) {
  tauto_builder *b = c->b;
  tauto_value *rows = tauto_tf_size(b, c->in[0], -2), *height = heights(b, rows, tauto_tf_size(b, c->in[0], -1));
  tauto_value *below = within(b, TF_OP(b, neg, height), c->in[1]);
  return tauto_tf_or_else(b, TF_OP(b, and, below, within(b, height, c->in[2])), c->in[0], 0);
}

/* Which single diagonal an optional input names. Alignment matters only among several. */
static int64_t diagonal_at(tf_call *c, int position) {
  tauto_ints k = {1, {0}};
  if (position < c->in_count && tauto_tf_known_ints(c, c->in[position], "diagonal", &k) &&
      (k.count < 1 || k.at[0] != k.at[k.count - 1] || k.at[0] != (int32_t)k.at[0]))
    (void)TF_REFUSE(c, "of several diagonals");
  return tauto_tf_ok(c) ? k.at[0] : 0;
}

static tauto_value *with_diagonal(tauto_builder *b, tauto_value *diagonal, int64_t k, tauto_value *rows,
                                  tauto_value *columns, tauto_value *elsewhere) {
  tauto_value *cells = TF_WITH(b, max, TF_WITH(b, add, tauto_tf_count(b, rows), (double)tauto_min(k, 0)), 0);
  cells = TF_OP(b, min, cells, TF_WITH(b, sub, tauto_tf_size(b, diagonal, -1), 1));
  tauto_value *by_row = tauto_tf_unsqueeze(b, tauto_tf_gather(b, diagonal, cells, -1), -1);
  return TF_OP(b, where, TF_WITH(b, equal, heights(b, rows, columns), (double)k), by_row, elsewhere);
}

static tauto_value *diag(tf_call *c) {
  tauto_builder *b = c->b;
  int64_t k = diagonal_at(c, 1);
  for (int i = 2; i < 4 && i < c->in_count; i++)
    if (tauto_tf_known_int(c, c->in[i], "size") != -1) return TF_REFUSE(c, "with num_rows or num_cols");
  tauto_value *side = TF_WITH(b, add, tauto_tf_size(b, c->in[0], -1), (double)tauto_max(k, -k));
  return with_diagonal(b, c->in[0], k, side, side, c->in_count > 4 ? c->in[4] : tauto_const_like(b, c->in[0], 0));
}

static tauto_value *set_diag(tf_call *c) {
  int64_t k = diagonal_at(c, 2);
  tauto_value *rows = tauto_tf_size(c->b, c->in[0], -2);
  return with_diagonal(c->b, c->in[1], k, rows, tauto_tf_size(c->b, c->in[0], -1), c->in[0]);
}

static tauto_value *diag_part(tf_call *c) {
  tauto_builder *b = c->b;
  tauto_value *x = c->in[0];
  if (!tauto_tf_has_rank(c, x, 2, TAUTO_MAX_RANK)) return NULL;
  int64_t k = diagonal_at(c, 1);
  double down = (double)tauto_max(-k, 0), right = (double)tauto_max(k, 0);
  tauto_value *columns = tauto_tf_size(b, x, -1), *rows_left = TF_WITH(b, sub, tauto_tf_size(b, x, -2), down);
  tauto_value *steps = tauto_tf_count(b, TF_OP(b, min, rows_left, TF_WITH(b, sub, columns, right)));
  tauto_value *cells = TF_OP(b, mul, TF_WITH(b, add, steps, down), columns);
  cells = TF_OP(b, add, cells, TF_WITH(b, add, steps, right));
  return tauto_tf_gather(b, tauto_emit_merge(b, x, x->type.rank - 2, 2), cells, -1);
}

const tf_op tauto_tf_matrices[] = {{"BatchMatMul", matmul, 2, "adj_x adj_y"},
                                   {"BatchMatMulV2", matmul, 2, "adj_x adj_y"},
                                   {"BatchMatMulV3", matmul, 2, "adj_x adj_y Ta Tb Tout"},
                                   {"Einsum", einsum, TF_ANY_COUNT, "equation", TAUTO_ALL_INPUTS},
                                   {"MatMul", matmul, 2, "transpose_a transpose_b", .variant = 2},
                                   {"MatrixBandPart", band_part, 3, "Tindex"},
                                   {"MatrixDiag", diag, 1},
                                   {"MatrixDiagPart", diag_part, 1},
                                   {"MatrixDiagPartV2", diag_part, 3},
                                   {"MatrixDiagPartV3", diag_part, 3, "align"},
                                   {"MatrixDiagV2", diag, 5},
                                   {"MatrixDiagV3", diag, 5, "align"},
                                   {"MatrixSetDiag", set_diag, 2},
                                   {"MatrixSetDiagV2", set_diag, 3},
                                   {"MatrixSetDiagV3", set_diag, 3, "align"},
                                   {0}};
