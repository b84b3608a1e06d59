/* Matrix products. */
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

typedef struct {
  int64_t first, step;
} line;

static double dot(const tauto_call *call, line a, line b, int64_t depth) {
  double sum = 0;
  for (int64_t k = 0; k < depth; k++)
    sum += tauto_get_real(&call->in[0], a.first + k * a.step) * tauto_get_real(&call->in[1], b.first + k * b.step);
  return sum;
}

static int64_t integer_dot(const tauto_call *call, line a, line b, int64_t depth) {
  uint64_t sum = 0;
  for (int64_t k = 0; k < depth; k++)
    sum += (uint64_t)tauto_get_int(&call->in[0], a.first + k * a.step) *
           (uint64_t)tauto_get_int(&call->in[1], b.first + k * b.step);
  return (int64_t)sum;
}

static tauto_status matmul(const tauto_call *call) {
  const tauto_tensor *a = &call->in[0], *b = &call->in[1], *y = call->out;
  int64_t depth = a->dims[a->rank - 1], rows = a->rank > 1 ? a->dims[a->rank - 2] : 1;
  int64_t columns = b->rank > 1 ? b->dims[b->rank - 1] : 1;
  int stack_rank = y->rank - (a->rank > 1) - (b->rank > 1);
  int64_t a_strides[TAUTO_MAX_RANK], b_strides[TAUTO_MAX_RANK], index[TAUTO_MAX_RANK] = {0}, to = 0;
  tauto_broadcast_strides(a->dims, (int)tauto_max(a->rank - 2, 0), stack_rank, a_strides);
  tauto_broadcast_strides(b->dims, (int)tauto_max(b->rank - 2, 0), stack_rank, b_strides);
  do {
    for (int64_t cell = 0; cell < rows * columns; cell++, to++) {
      line row = {(tauto_offset_of(index, a_strides, stack_rank) * rows + cell / columns) * depth, 1};
      line column = {tauto_offset_of(index, b_strides, stack_rank) * depth * columns + cell % columns, columns};
      if (tauto_dtype_in(y->dtype, TAUTO_FLOATS))
        tauto_set_real(y, to, dot(call, row, column, depth));
      else
        tauto_set_int(y, to, integer_dot(call, row, column, depth));
    }
  } while (tauto_next_index(index, y->dims, stack_rank));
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
  int64_t strides[2] = {0};
  bool adds = call->node->in_count > 2 && attrs->beta != 0;
  if (adds) tauto_broadcast_strides(call->in[2].dims, call->in[2].rank, 2, strides);
  for (int64_t i = 0; i < rows; i++)
    for (int64_t j = 0; j < columns; j++) {
      line row = attrs->transA ? (line){i, rows} : (line){i * depth, 1};
      line column = attrs->transB ? (line){j * depth, 1} : (line){j, columns};
      double addend = adds ? attrs->beta * tauto_get_real(&call->in[2], i * strides[0] + j * strides[1]) : 0;
      tauto_set_real(call->out, i * columns + j, attrs->alpha * dot(call, row, column, depth) + addend);
    }
  return TAUTO_OK;
}

static tauto_value *expand_gemm(tauto_builder *b, const tauto_node *node) {
  const tauto_gemm_attrs *attrs = node->attrs;
  const tauto_ints flip = {2, {1, 0}};
  tauto_value *left = attrs->transA ? tauto_emit_transpose(b, node->in[0], &flip) : node->in[0];
  tauto_value *right = attrs->transB ? tauto_emit_transpose(b, node->in[1], &flip) : node->in[1];
  tauto_value *y = TAUTO_EMIT(b, matmul, NULL, left, right), *addend = tauto_node_input(node, 2);
  if (attrs->alpha != 1) y = tauto_emit_with(b, &tauto_op_mul, y, attrs->alpha);
  if (!addend || attrs->beta == 0) return y;
  return TAUTO_EMIT(b, add, NULL, y,
                    attrs->beta == 1 ? addend : tauto_emit_with(b, &tauto_op_mul, addend, attrs->beta));
}

const tauto_op tauto_op_gemm = {
    .name = "Gemm",
    .least_inputs = 2,
    .most_inputs = 3,
    .dtypes = TAUTO_FLOATS,
    .operands = TAUTO_ALL_INPUTS,
    TAUTO_ATTRS(tauto_gemm_attrs, TAUTO_INT(tauto_gemm_attrs, transA, 0), TAUTO_INT(tauto_gemm_attrs, transB, 0),
                TAUTO_FLOAT(tauto_gemm_attrs, alpha, 1), TAUTO_FLOAT(tauto_gemm_attrs, beta, 1)),
    .infer = infer_gemm,
    .reference = gemm,
    .expand = expand_gemm,
    .products = products};
