/* Matrix products. */
#include "ops/core/elements.h"
#include "ops/core/ranges.h"
#include "ops/core/reals.h"
#include "ops/ops.h"

static tauto_status check_depth(const tauto_node *node, tauto_dim left, tauto_dim right) {
  TAUTO_VALID(!tauto_dim_differs(left, right), "%s cannot be multiplied by %s",
              tauto_type_show(&node->in[0]->type).chars, tauto_type_show(&node->in[1]->type).chars);
  return TAUTO_OK;
}

static tauto_status infer_matmul(tauto_symbols *symbols, tauto_node *node) {
  const tauto_type *a = &node->in[0]->type, *b = &node->in[1]->type;
  TAUTO_VALID(a->rank >= 1 && b->rank >= 1, "MatMul cannot multiply a scalar");
  TAUTO_TRY(check_depth(node, a->dims[a->rank - 1], b->dims[tauto_max(b->rank - 2, 0)]));
  tauto_type y = *a, stack = *b;
  y.rank = (int)tauto_max(a->rank - 2, 0);
  stack.rank = (int)tauto_max(b->rank - 2, 0);
  TAUTO_TRY(tauto_broadcast(symbols, &y, &stack));
  if (a->rank > 1) y.dims[y.rank++] = a->dims[a->rank - 2];
  if (b->rank > 1) y.dims[y.rank++] = b->dims[b->rank - 1];
  node->out[0]->type = y;
  return TAUTO_OK;
}

enum { ROWS_IN_TASK = 64 * TAUTO_SUM_ROWS, COLUMNS_IN_TASK = 4 * TAUTO_SUM_COLUMNS, ROWS_IN_BAND = 8 };

/* y = alpha * a * b + beta * c, for stacks of matrices. Each element sums its terms in order. */
typedef struct {
  const tauto_call *call;
  int64_t rows, columns, depth;
  int64_t a_row, a_step, b_column, b_step, c_strides[2];
  double alpha, beta;
  int stack_rank;
  int64_t a_strides[TAUTO_MAX_RANK], b_strides[TAUTO_MAX_RANK];
  tauto_panels panels;
} matrix_product;

/* Where the two matrices start that give matrix `number` of the output. */
static void find_operands(const matrix_product *p, int64_t number, int64_t *a, int64_t *b) {
  int64_t index[TAUTO_MAX_RANK];
  tauto_index_of(number, p->call->out->dims, p->stack_rank, index);
  *a = tauto_offset_of(index, p->a_strides, p->stack_rank) * p->rows * p->depth;
  *b = tauto_offset_of(index, p->b_strides, p->stack_rank) * p->depth * p->columns;
}

/* Adds each row of b to some sums of one row of the output, so that b is read in order. */
TAUTO_SPECIALIZED void multiply_row_as(const matrix_product *p, tauto_dtype dtype, int64_t row) {
  enum { TOGETHER = 256 };
  tauto_elements a = tauto_elements_as(p->call->in, dtype), b = tauto_elements_as(&p->call->in[1], dtype);
  int64_t a_at, b_at, depth = p->depth, columns = p->columns;
  find_operands(p, row / p->rows, &a_at, &b_at);
  a_at += row % p->rows * depth;
  for (int64_t first = 0; first < columns; first += TOGETHER) {
    int64_t count = tauto_min(TOGETHER, columns - first);
    uint64_t sums[TOGETHER];
    memset(sums, 0, (size_t)count * sizeof *sums);
    for (int64_t k = 0; k < depth; k++) {
      uint64_t factor = (uint64_t)tauto_int_at(a, a_at + k);
      _Pragma("GCC unroll 4") for (int64_t i = 0; i < count; i++) sums[i] +=
          factor * (uint64_t)tauto_int_at(b, b_at + k * columns + first + i);
    }
    for (int64_t i = 0; i < count; i++)
      tauto_put_int(tauto_elements_as(p->call->out, dtype), row * columns + first + i, (int64_t)sums[i]);
  }
}

static bool multiply_integers(const void *context, int64_t first, int64_t end, int worker) {
  const matrix_product *p = context;
  for (int64_t row = first; row < end; row++) switch (p->call->out->dtype) {
      case TAUTO_INT32: multiply_row_as(p, TAUTO_INT32, row); break;
      case TAUTO_INT64: multiply_row_as(p, TAUTO_INT64, row); break;
      default: multiply_row_as(p, TAUTO_UNDEFINED, row);
    }
  return true;
}

static void scale_and_add(const matrix_product *p, int64_t row, int64_t column, int64_t count, double *sums) {
  double addends[TAUTO_SUM_COLUMNS] = {0};
  tauto_line c = {.first = row * p->c_strides[0] + column * p->c_strides[1], .step = p->c_strides[1], .count = count};
  if (p->beta != 0) tauto_load_reals(&p->call->in[2], c, addends, 1);
  for (int64_t i = 0; i < count; i++) sums[i] = p->alpha * sums[i] + p->beta * addends[i];
}

static void finish_row(const matrix_product *p, int64_t number, int64_t row, int64_t column, int64_t count,
                       double *sums) {
  if (p->alpha != 1 || p->beta != 0) scale_and_add(p, row, column, count, sums);
  tauto_store_reals(p->call->out,
                    (tauto_line){.first = (number * p->rows + row) * p->columns + column, .step = 1, .count = count},
                    sums);
}

/* Where b lies in rows, each is read once for all the panels, since a visit costs more than its bytes do. */
static void fill_panels(const matrix_product *p, int64_t corner, int64_t columns, double *panels) {
  const tauto_tensor *b = &p->call->in[1];
  int64_t band = p->b_column == 1 ? ROWS_IN_BAND : p->depth, firsts[TAUTO_SUM_COLUMNS];
  for (int64_t k = 0; k < p->depth; k += band)
    for (int64_t column = 0; column < columns; column += TAUTO_SUM_COLUMNS) {
      int64_t count = tauto_min(columns - column, TAUTO_SUM_COLUMNS);
      for (int64_t i = 0; i < count; i++) firsts[i] = corner + k * p->b_step + (column + i) * p->b_column;
      tauto_load_panel(b, firsts, count, p->b_step, tauto_min(band, p->depth - k),
                       panels + column * p->depth + k * TAUTO_SUM_COLUMNS);
    }
}

static void multiply_block(const void *context, int64_t index, int worker) {
  const matrix_product *p = context;
  int64_t blocks = tauto_ceil_div(p->columns, COLUMNS_IN_TASK), parts = tauto_ceil_div(p->rows, ROWS_IN_TASK);
  int64_t left = index % blocks * COLUMNS_IN_TASK, right = tauto_min(left + COLUMNS_IN_TASK, p->columns);
  int64_t first = index / blocks % parts * ROWS_IN_TASK, end = tauto_min(first + ROWS_IN_TASK, p->rows);
  int64_t number = index / blocks / parts, a, b;
  double *panel = tauto_panel_of(&p->panels, worker);
  find_operands(p, number, &a, &b);
  fill_panels(p, b + left * p->b_column, right - left, panel);
  for (int64_t column = left; column < right; column += TAUTO_SUM_COLUMNS, panel += p->depth * TAUTO_SUM_COLUMNS)
    for (int64_t row = first, count = tauto_min(right - column, TAUTO_SUM_COLUMNS); row < end; row += TAUTO_SUM_ROWS) {
      const double *rows[TAUTO_SUM_ROWS];
      tauto_sums sums = {0};
      for (int r = 0; p->depth && r < TAUTO_SUM_ROWS; r++)
        rows[r] = (const double *)p->panels.x.data + a + tauto_min(row + r, end - 1) * p->a_row;
      if (p->depth) p->panels.add(sums, rows, p->a_step, panel, p->depth, count);
      for (int r = 0; r < TAUTO_SUM_ROWS && row + r < end; r++) finish_row(p, number, row + r, column, count, sums[r]);
    }
}

static tauto_status multiply_reals(matrix_product *p) {
  int64_t tasks = p->call->out->count / (p->rows * p->columns) * tauto_ceil_div(p->rows, ROWS_IN_TASK) *
                  tauto_ceil_div(p->columns, COLUMNS_IN_TASK);
  int64_t panels = tauto_ceil_div(tauto_min(p->columns, COLUMNS_IN_TASK), TAUTO_SUM_COLUMNS);
  tauto_status status = tauto_panels_open(p->call, p->depth, panels, &p->panels);
  if (status == TAUTO_OK) tauto_parallel_for(p->panels.threads, tasks, multiply_block, p);
  tauto_panels_close(&p->panels);
  return status;
}

static tauto_status matmul(const tauto_call *call) {
  const tauto_tensor *a = &call->in[0], *b = &call->in[1];
  int64_t depth = a->dims[a->rank - 1], rows = a->rank > 1 ? a->dims[a->rank - 2] : 1;
  int64_t columns = b->rank > 1 ? b->dims[b->rank - 1] : 1;
  matrix_product p = {.call = call,
                      .rows = rows,
                      .columns = columns,
                      .depth = depth,
                      .a_row = depth,
                      .a_step = 1,
                      .b_column = 1,
                      .b_step = columns,
                      .alpha = 1};
  p.stack_rank = call->out->rank - (a->rank > 1) - (b->rank > 1);
  tauto_broadcast_strides(a->dims, (int)tauto_max(a->rank - 2, 0), p.stack_rank, p.a_strides);
  tauto_broadcast_strides(b->dims, (int)tauto_max(b->rank - 2, 0), p.stack_rank, p.b_strides);
  if (b->rank <= 2) p.rows = call->out->count / columns, p.stack_rank = 0; /* all of a's matrices share each panel */
  if (tauto_dtype_in(call->out->dtype, TAUTO_FLOATS)) return multiply_reals(&p);
  tauto_for_ranges(call, call->out->count / columns, columns * depth, multiply_integers, &p);
  return TAUTO_OK;
}

static double products(const tauto_node *node) {
  const tauto_type *a = &node->in[0]->type;
  bool flipped = node->op == &tauto_op_gemm && ((const tauto_gemm_attrs *)node->attrs)->transA;
  if (a->rank < 1) return 1;
  tauto_dim depth = a->dims[flipped ? 0 : a->rank - 1];
  return tauto_dim_is_fixed(depth) ? (double)depth.constant : 1;
}

const tauto_op tauto_op_matmul = {.name = "MatMul",
                                  .least_inputs = 2,
                                  .most_inputs = 2,
                                  .numerics = TAUTO_NUMERIC_UNSIGNED_ZERO,
                                  .traits = TAUTO_OP_LINEAR,
                                  .dtypes = TAUTO_NUMBERS,
                                  .operands = TAUTO_ALL_INPUTS,
                                  .infer = infer_matmul,
                                  .reference = matmul,
                                  .products = products};

static tauto_status infer_gemm(tauto_symbols *symbols, tauto_node *node) {
  const tauto_gemm_attrs *attrs = node->attrs;
  const tauto_type *a = &node->in[0]->type, *b = &node->in[1]->type;
  tauto_type *y = &node->out[0]->type;
  TAUTO_VALID(a->rank == 2 && b->rank == 2, "Gemm needs two matrices, not %s and %s", tauto_type_show(a).chars,
              tauto_type_show(b).chars);
  TAUTO_TRY(check_depth(node, a->dims[!attrs->transA], b->dims[attrs->transB != 0]));
  y->rank = 2;
  y->dims[0] = a->dims[attrs->transA != 0];
  y->dims[1] = b->dims[!attrs->transB];
  if (node->in_count < 3) return TAUTO_OK;
  tauto_type sum = *y;
  TAUTO_TRY(tauto_broadcast(symbols, &sum, &node->in[2]->type));
  TAUTO_VALID(
      sum.rank == 2 && !tauto_dim_differs(sum.dims[0], y->dims[0]) && !tauto_dim_differs(sum.dims[1], y->dims[1]),
      "the addend %s is larger than the product", tauto_type_show(&node->in[2]->type).chars);
  return TAUTO_OK;
}

static tauto_status gemm(const tauto_call *call) {
  const tauto_gemm_attrs *attrs = call->node->attrs;
  int64_t rows = call->out->dims[0], columns = call->out->dims[1], depth = call->in[0].dims[!attrs->transA];
  matrix_product p = {.call = call,
                      .rows = rows,
                      .columns = columns,
                      .depth = depth,
                      .a_row = attrs->transA ? 1 : depth,
                      .a_step = attrs->transA ? rows : 1,
                      .b_column = attrs->transB ? depth : 1,
                      .b_step = attrs->transB ? 1 : columns,
                      .alpha = attrs->alpha,
                      .beta = call->node->in_count > 2 ? attrs->beta : 0};
  if (p.beta != 0) tauto_broadcast_strides(call->in[2].dims, call->in[2].rank, 2, p.c_strides);
  return multiply_reals(&p);
}

static tauto_value *decompose_gemm(tauto_builder *b, const tauto_node *node) {
  const tauto_gemm_attrs *attrs = node->attrs;
  const tauto_ints flip = {.count = 2, .at = {1, 0}};
  tauto_value *left = attrs->transA ? tauto_emit_transpose(b, node->in[0], &flip) : node->in[0];
  tauto_value *right = attrs->transB ? tauto_emit_transpose(b, node->in[1], &flip) : node->in[1];
  tauto_value *y = EMIT(b, matmul, left, right), *addend = tauto_node_input(node, 2);
  if (attrs->alpha != 1) y = EMIT_SCALAR(b, mul, y, attrs->alpha);
  if (!addend || attrs->beta == 0) return y;
  return EMIT(b, add, y, attrs->beta == 1 ? addend : EMIT_SCALAR(b, mul, addend, attrs->beta));
}

const tauto_op tauto_op_gemm = {
    .name = "Gemm",
    .least_inputs = 2,
    .most_inputs = 3,
    .traits = TAUTO_OP_LINEAR,
    .dtypes = TAUTO_FLOATS,
    .operands = TAUTO_ALL_INPUTS,
    TAUTO_ATTRS(tauto_gemm_attrs, TAUTO_INT(tauto_gemm_attrs, transA, 0), TAUTO_INT(tauto_gemm_attrs, transB, 0),
                TAUTO_FLOAT(tauto_gemm_attrs, alpha, 1), TAUTO_FLOAT(tauto_gemm_attrs, beta, 1)),
    .infer = infer_gemm,
    .reference = gemm,
    .decompose = decompose_gemm,
    .products = products};
