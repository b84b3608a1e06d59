/* QuantizedGemm, which is a dense layer, and QuantizedMatMul, which multiplies stacks of matrices. */
#include "ops/core/ranges.h"
#include "ops/quantized/product.h"

const tauto_gemm_attrs tauto_gemm_by_rows = {.transA = 0, .transB = 1, .alpha = 1, .beta = 1};

static bool is_gemm(const tauto_node *node) { return node->op == &tauto_op_quantized_gemm; }

static int weights_axis(const tauto_node *node) { return is_gemm(node) ? 0 : -1; }

static tauto_status infer(tauto_symbols *symbols, tauto_node *node) {
  const tauto_gemm_attrs *gemm = &tauto_quantized_of(node)->gemm;
  TAUTO_VALID(!is_gemm(node) || (!gemm->transA && gemm->transB && gemm->alpha == 1 && gemm->beta == 1),
              "%s takes only rows of weights", node->op->name);
  TAUTO_VALID(node->in[0]->type.rank != 1 && node->in[1]->type.rank != 1, "%s cannot multiply a vector",
              node->op->name);
  TAUTO_TRY(tauto_infer_like_twin(is_gemm(node) ? &tauto_op_gemm : &tauto_op_matmul, 2, symbols, node));
  return tauto_check_product(node, weights_axis(node), -1);
}

static tauto_value *decompose(tauto_builder *b, const tauto_node *node) {
  tauto_value *x = tauto_emit_operand(b, node, 0), *weights = tauto_emit_product_weights(b, node, weights_axis(node));
  tauto_value *bias = tauto_emit_product_bias(b, node);
  return tauto_emit_result(b, node,
                           is_gemm(node) ? EMIT_ATTRS(b, gemm, &tauto_gemm_by_rows, x, weights, bias)
                                         : tauto_emit_add_bias(b, EMIT(b, matmul, x, weights), bias));
}

static double products(const tauto_node *node) { return tauto_op_matmul.products(node); }

/* ---- The reference ---- */

enum { COLUMNS_IN_TASK = 64 };

typedef struct {
  tauto_level_product product;
  int64_t rows, columns, depth;
  int stack_rank;
  int64_t strides[2][TAUTO_MAX_RANK]; /* of each operand's stack, in matrices */
  int16_t *operands[2];               /* the rows of the first, and the columns of the second */
} matrix_product;

static bool load_rows(const void *context, int64_t first, int64_t end, int worker) {
  const matrix_product *m = context;
  for (int64_t row = first; row < end; row++)
    tauto_product_load(&m->product, (tauto_line){.first = row * m->depth, .step = 1, .count = m->depth},
                       m->operands[0] + row * m->product.pitch);
  return true;
}

static bool load_columns(const void *context, int64_t first, int64_t end, int worker) {
  const matrix_product *m = context;
  for (int64_t column = first; column < end; column++) {
    tauto_line line = {.first = column * m->depth, .step = 1, .count = m->depth};
    if (!is_gemm(m->product.call->node)) {
      line.first = column / m->columns * m->columns * m->depth + column % m->columns;
      line.step = m->columns;
    }
    tauto_product_load_weights(&m->product, column % m->columns, line, m->operands[1] + column * m->product.pitch);
  }
  return true;
}

static bool multiply_blocks(const void *context, int64_t first, int64_t end, int worker) {
  const matrix_product *m = context;
  int64_t down = tauto_ceil_div(m->rows, TAUTO_PRODUCT_ROWS), across = tauto_ceil_div(m->columns, COLUMNS_IN_TASK);
  for (int64_t index = first; index < end; index++) {
    int64_t matrix = index / across / down, at[TAUTO_MAX_RANK];
    int64_t row = index / across % down * TAUTO_PRODUCT_ROWS, column = index % across * COLUMNS_IN_TASK;
    tauto_index_of(matrix, m->product.call->out->dims, m->stack_rank, at);
    int64_t left = tauto_offset_of(at, m->strides[0], m->stack_rank) * m->rows + row;
    int64_t right = tauto_offset_of(at, m->strides[1], m->stack_rank) * m->columns + column;
    tauto_product_block block = {.rows = m->operands[0] + left * m->product.pitch,
                                 .weights = m->operands[1] + right * m->product.pitch,
                                 .row_count = tauto_min(m->rows - row, TAUTO_PRODUCT_ROWS),
                                 .channel = column,
                                 .channel_count = tauto_min(m->columns - column, COLUMNS_IN_TASK),
                                 .channel_step = 1};
    for (int64_t r = 0; r < block.row_count; r++) block.to[r] = (matrix * m->rows + row + r) * m->columns;
    tauto_product_multiply(&m->product, &block);
  }
  return true;
}

static tauto_status multiply(const tauto_call *call, matrix_product *m) {
  TAUTO_TRY(tauto_product_open(call, m->depth, m->columns, &m->product));
  for (int i = 0; i < 2; i++) {
    const tauto_tensor *x = &call->in[i];
    int64_t lines = tauto_product(x->dims, x->rank - 2) * (i ? m->columns : m->rows);
    tauto_broadcast_strides(x->dims, x->rank - 2, m->stack_rank, m->strides[i]);
    TAUTO_NEED_MEMORY(m->operands[i] = tauto_product_rows(&m->product, lines));
    tauto_for_ranges(call, lines, m->depth, i ? load_columns : load_rows, m);
  }
  int64_t blocks = tauto_ceil_div(m->rows, TAUTO_PRODUCT_ROWS) * tauto_ceil_div(m->columns, COLUMNS_IN_TASK);
  tauto_for_ranges(call, tauto_product(call->out->dims, m->stack_rank) * blocks,
                   tauto_min(m->rows, TAUTO_PRODUCT_ROWS) * COLUMNS_IN_TASK * (m->depth / 16 + 1), multiply_blocks, m);
  return TAUTO_OK;
}

static tauto_status reference(const tauto_call *call) {
  const tauto_tensor *y = call->out;
  matrix_product m = {.rows = y->dims[y->rank - 2],
                      .columns = y->dims[y->rank - 1],
                      .depth = call->in->dims[call->in->rank - 1],
                      .stack_rank = y->rank - 2};
  tauto_status status = multiply(call, &m);
  tauto_arena_free(&m.product.arena);
  return status;
}

#define PRODUCT(op_name)                                                                          \
  TAUTO_QUANTIZED(op_name, 2, TAUTO_PRODUCT_INPUTS, 0, ), .infer = infer, .reference = reference, \
                                                          .decompose = decompose, .products = products

const tauto_op tauto_op_quantized_gemm = {PRODUCT("QuantizedGemm")};
const tauto_op tauto_op_quantized_matmul = {PRODUCT("QuantizedMatMul")};
