#include "ops/catalog/ranged.h"

#include "ops/core/composite.h"
#include "ops/ops.h"

static bool is_conv(const tauto_node *node) { return node->op == &tauto_op_ranged_conv; }

static const tauto_ranged_attrs *attrs_of(const tauto_node *node) { return node->attrs; }

/* The node as an operator that has only its two operands. */
static tauto_node twin_of(const tauto_node *node) {
  static const tauto_gemm_attrs by_rows = {.transB = 1, .alpha = 1, .beta = 1};
  tauto_node twin = *node;
  twin.op = is_conv(node) ? &tauto_op_conv : attrs_of(node)->by_rows ? &tauto_op_gemm : &tauto_op_matmul;
  if (twin.op == &tauto_op_gemm) twin.attrs = (void *)&by_rows;
  twin.in_count = 2;
  return twin;
}

static tauto_status infer(tauto_symbols *symbols, tauto_node *node) {
  tauto_node twin = twin_of(node);
  TAUTO_TRY(twin.op->infer(symbols, &twin));
  node->out[0]->type.dtype = tauto_node_input(node, TAUTO_RANGED_FACTORS) ? TAUTO_FLOAT32 : TAUTO_INT32;
  return TAUTO_OK;
}

static double products(const tauto_node *node) {
  tauto_node twin = twin_of(node);
  return twin.op->products(&twin);
}

tauto_value *tauto_emit_scaled_sums(tauto_builder *b, tauto_value *sums, int axis, tauto_value *factors,
                                    tauto_value *steps, bool in_turn) {
  if (!sums) return NULL;
  factors = tauto_emit_along(b, factors, axis, sums->type.rank);
  if (!steps) return EMIT(b, mul, sums, factors);
  steps = tauto_emit_along(b, steps, 0, sums->type.rank);
  return in_turn ? EMIT(b, mul, EMIT(b, mul, sums, factors), steps) : EMIT(b, mul, sums, EMIT(b, mul, factors, steps));
}

static tauto_value *decompose(tauto_builder *b, const tauto_node *node) {
  tauto_value *in[TAUTO_RANGED_INPUTS] = {0};
  memcpy(in, node->in, (size_t)node->in_count * sizeof(tauto_value *));
  int rank = node->out[0]->type.rank, axis = is_conv(node) ? tauto_window_channel_axis(node) : rank - 1;
  if (attrs_of(node)->by_rows) in[TAUTO_INTEGER_W] = EMIT_TRANSPOSE(b, in[TAUTO_INTEGER_W], 1, 0);
  if (in[TAUTO_INTEGER_X_ZERO] && in[TAUTO_INTEGER_X_ZERO]->type.rank == 1)
    in[TAUTO_INTEGER_X_ZERO] = tauto_emit_along(b, in[TAUTO_INTEGER_X_ZERO], 0, rank);
  tauto_value *y = tauto_emit_list(b, is_conv(node) ? &tauto_op_conv_integer : &tauto_op_matmul_integer,
                                   is_conv(node) ? node->attrs : NULL, in, TAUTO_RANGED_BIAS);
  if (in[TAUTO_RANGED_BIAS]) y = EMIT(b, add, y, tauto_emit_along(b, in[TAUTO_RANGED_BIAS], axis, rank));
  if (!in[TAUTO_RANGED_FACTORS]) return y;
  return tauto_emit_scaled_sums(b, tauto_emit_cast(b, y, TAUTO_FLOAT32), axis, in[TAUTO_RANGED_FACTORS],
                                in[TAUTO_RANGED_STEPS], attrs_of(node)->scales_in_turn);
}

/* A convolution of an empty input meets only its padding. Any weights will do for that, and its own may have been
 * packed and released. */
static tauto_status reference(const tauto_call *call) {
  const tauto_tensor *w = &call->in[TAUTO_INTEGER_W];
  if (call->in->count || !w->count) return tauto_reference_composite(call);
  tauto_tensor in[TAUTO_RANGED_INPUTS];
  memcpy(in, call->in, (size_t)call->node->in_count * sizeof *in);
  TAUTO_TRY(tauto_tensor_new(&in[TAUTO_INTEGER_W], w->dtype, w->rank, w->dims));
  memset(in[TAUTO_INTEGER_W].data, 0, (size_t)w->count);
  tauto_status status = tauto_reference_composite(&(tauto_call){.node = call->node, .in = in, .out = call->out});
  tauto_tensor_release(&in[TAUTO_INTEGER_W]);
  return status;
}

#define RANGED(op_name, more_traits)                                         \
  .name = (op_name), .least_inputs = 2, .most_inputs = TAUTO_RANGED_INPUTS,  \
  .traits = TAUTO_OP_COMPOSITE | (more_traits),                              \
  TAUTO_ATTRS(tauto_ranged_attrs, TAUTO_INT(tauto_ranged_attrs, by_rows, 0), \
              TAUTO_INT(tauto_ranged_attrs, scales_in_turn, 0)),             \
  .infer = infer, .reference = reference, .decompose = decompose, .products = products

const tauto_op tauto_op_ranged_matmul = {RANGED("RangedMatMul", 0)};
const tauto_op tauto_op_ranged_conv = {RANGED("RangedConv", TAUTO_OP_WINDOW), .relabel = tauto_window_relabel,
                                       .channel_axis = tauto_window_channel_axis};
