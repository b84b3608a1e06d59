#include "engine/prepare/low_bit_weights.h"

#include "engine/core/prepared.h"
#include "kernels/gemm/low_bits.h"
#include "ops/catalog/blocks.h"
#include "passes/core/transposes.h"
#include "passes/simplify/simplify.h"

/* Fewer weights would save next to nothing, and as plain constants they take part in every fusion. Fewer columns would
 * leave most of a panel empty. */
enum { LEAST_WEIGHTS = 1 << 14, LEAST_COLUMNS = 32 };

/* ---- The rules ---- */

static bool is_stored(const tauto_node *node) {
  for (int i = 0; i < node->in_count; i++)
    if (node->in[i] && !node->in[i]->constant) return false;
  return true;
}

static bool gathers_rows(const tauto_node *node) {
  return node->op == &tauto_op_gather && tauto_axis_of(((const tauto_axis_attrs *)node->attrs)->axis, 2) == 0;
}

static bool all_readers_keep(const tauto_value *matrix) {
  TAUTO_EACH_USE(use, matrix) {
    const tauto_node *reader = use->node;
    bool multiplies = (reader->op == &tauto_op_matmul || reader->op == &tauto_op_gemm) && tauto_use_position(use) == 1;
    bool keeps =
        reader->op == &tauto_op_transpose ? all_readers_keep(reader->out[0]) : multiplies || gathers_rows(reader);
    if (!keeps || (reader->op != &tauto_op_transpose && reader->out[0]->from_constants)) return false;
  }
  return true;
}

static bool is_worth_keeping(const tauto_node *node) {
  const tauto_type *type = &node->out[0]->type;
  return type->dtype == TAUTO_FLOAT32 && type->rank == 2 && tauto_type_elements(type) >= LEAST_WEIGHTS &&
         all_readers_keep(node->out[0]);
}

static tauto_value *keep_levels(tauto_rewrite *rewrite, const tauto_node *node) {
  enum { SCALES = 1, ZEROS };
  const tauto_tensor *levels = node->in[0]->constant;
  tauto_value *zeros = tauto_node_input(node, ZEROS);
  if (!is_stored(node) || tauto_dtype_bits(levels->dtype) != 8 || !is_worth_keeping(node)) return NULL;
  int64_t count = node->in[SCALES]->constant->count;
  int axis = count > 1 ? tauto_axis_of(((const tauto_axis_attrs *)node->attrs)->axis, 2) : -1;
  if (zeros && zeros->constant->count != count) return NULL;
  tauto_blocks_attrs attrs = {.rows = levels->dims[0],
                              .columns = levels->dims[1],
                              .pitch = levels->dims[1],
                              .bits = 8,
                              .is_signed = levels->dtype == TAUTO_INT8,
                              .block_rows = axis == 0 ? 1 : levels->dims[0],
                              .block_columns = axis == 1 ? 1 : levels->dims[1]};
  return EMIT_ATTRS(&rewrite->builder, dequantize_blocks, &attrs, node->in[0], node->in[SCALES], zeros);
}

static tauto_value *dequantize_now(tauto_rewrite *rewrite, const tauto_node *node) {
  return is_stored(node) && !is_worth_keeping(node) ? tauto_fold_node(rewrite, node) : NULL;
}

static tauto_value *transpose_blocks(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_node *matrix = tauto_producer_if(node->in[0], &tauto_op_dequantize_blocks);
  if (!matrix) return NULL;
  tauto_blocks_attrs attrs = *(const tauto_blocks_attrs *)matrix->attrs;
  attrs.transposed ^= tauto_transpose_perm(node).at[0];
  return tauto_emit_list(&rewrite->builder, matrix->op, &attrs, matrix->in, matrix->in_count);
}

static tauto_value *gather_blocks(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_node *matrix = tauto_producer_if(node->in[0], &tauto_op_dequantize_blocks);
  if (!matrix || !gathers_rows(node)) return NULL;
  return EMIT_ATTRS(&rewrite->builder, gather_blocks, matrix->attrs, matrix->in[TAUTO_BLOCKS_LEVELS],
                    matrix->in[TAUTO_BLOCKS_SCALES], tauto_node_input(matrix, TAUTO_BLOCKS_ZEROS), node->in[1]);
}

const tauto_rule tauto_low_bit_rules[] = {
    {.name = "keep-levels", .root = &tauto_op_dequantize_linear, .exact = true, .apply = keep_levels},
    {.name = "dequantize-blocks", .root = &tauto_op_dequantize_blocks, .exact = true, .apply = dequantize_now},
    {.name = "transpose-blocks", .root = &tauto_op_transpose, .exact = true, .apply = transpose_blocks},
    {.name = "gather-blocks", .root = &tauto_op_gather, .exact = true, .apply = gather_blocks},
    {0}};

/* ---- Packing ---- */

static bool only_products_read(const tauto_value *matrix) {
  TAUTO_EACH_USE(use, matrix)
    if (use->node->op != &tauto_op_matmul || tauto_use_position(use) != 1 || use->node->prepared) return false;
  return true;
}

static tauto_status pack(tauto_weight_store *store, tauto_cpu cpu, const tauto_node *node, tauto_value **weights) {
  const tauto_value *zeros = tauto_node_input(node, TAUTO_BLOCKS_ZEROS);
  tauto_low_bit_matrix matrix =
      tauto_describe_blocks(node->attrs, node->in[TAUTO_BLOCKS_LEVELS]->constant,
                            node->in[TAUTO_BLOCKS_SCALES]->constant, zeros ? zeros->constant : NULL);
  tauto_prepared own = {.kind = TAUTO_PREPARED_MATRIX};
  if (!cpu.isa->multiply_low_bits || matrix.columns.size < LEAST_COLUMNS || !only_products_read(node->out[0]) ||
      !tauto_low_bits_lay_out(cpu.isa, &matrix, &own.matrices))
    return TAUTO_OK;
  void *to = tauto_weight_store_allocate(store, own.matrices.bytes);
  TAUTO_NEED_MEMORY(own.matrices.data = to);
  tauto_low_bits_pack(&own.matrices, &matrix, to, cpu.threads);
  const tauto_prepared *prepared = tauto_arena_copy(&store->descriptions, &own, 1, sizeof own);
  TAUTO_NEED_MEMORY(prepared);
  TAUTO_EACH_USE(use, node->out[0]) use->node->prepared = prepared;
  TAUTO_NEED_MEMORY(*weights = tauto_graph_add_constant(node->out[0]->graph, tauto_shape_of(node->out[0])));
  return TAUTO_OK;
}

tauto_status tauto_pack_low_bit_weights(tauto_weight_store *store, tauto_cpu cpu, tauto_node *node) {
  if (!is_stored(node)) return TAUTO_OK;
  tauto_graph *graph = node->out[0]->graph;
  tauto_value *weights = NULL;
  TAUTO_TRY(pack(store, cpu, node, &weights));
  tauto_builder b = tauto_builder_at(graph, node);
  if (!weights) tauto_emit_evaluated(&b, node, &weights);
  TAUTO_TRY(b.status);
  if (tauto_only_reader(node->in[TAUTO_BLOCKS_LEVELS])) tauto_tensor_retire(node->in[TAUTO_BLOCKS_LEVELS]->constant);
  tauto_value_replace(node->out[0], weights);
  tauto_graph_prune(graph, node);
  return TAUTO_OK;
}
