#include "engine/prepare/pack_integers.h"

#include "engine/core/filters.h"
#include "engine/core/prepared.h"
#include "kernels/integer/block.h"
#include "ops/catalog/quantized.h"
#include "ops/ops.h"

tauto_status tauto_store_integer_filter(tauto_weight_store *store, tauto_cpu cpu, const tauto_integer_weights *weights,
                                        tauto_integer_filter *filter) {
  if (!tauto_integer_filter_lay_out(filter)) return TAUTO_OK;
  void *to = tauto_weight_store_allocate(store, filter->bytes);
  TAUTO_NEED_MEMORY(to);
  return tauto_integer_filter_pack(filter, weights, to, &store->descriptions, cpu);
}

tauto_filter tauto_dense_filter(int64_t terms, int64_t width) {
  return (tauto_filter){
      .kernel = {1, 1, 1}, .stride = {1, 1, 1}, .dilation = {1, 1, 1}, .groups = 1, .depth = terms, .width = width};
}

/* Returns false if the kernels do not take the weights' arrangement. */
static bool describe_shape(const tauto_node *node, tauto_filter *shape, tauto_filter_layout *layout) {
  const tauto_tensor *w = node->in[TAUTO_PRODUCT_WEIGHTS]->constant;
  if (node->op == &tauto_op_quantized_conv) {
    *shape = tauto_describe_filter(node, layout);
    return tauto_quantized_of(node)->window.layout == TAUTO_CHANNELS_LAST;
  }
  bool by_rows = node->op == &tauto_op_quantized_gemm;
  int64_t terms = w->dims[w->rank - 2 + by_rows], width = w->dims[w->rank - 1 - by_rows];
  *shape = tauto_dense_filter(terms, width);
  *layout = (tauto_filter_layout){.output_step = by_rows ? terms : 1, .input_step = by_rows ? 1 : width};
  return terms * width == w->count;
}

static tauto_status list_zeros(tauto_arena *arena, const tauto_node *node, tauto_integer_weights *weights) {
  const tauto_value *given = tauto_node_input(node, TAUTO_PRODUCT_ZEROS);
  weights->zero_count = given ? given->constant->count : 1;
  int32_t *zeros = tauto_arena_alloc(arena, (size_t)weights->zero_count, sizeof *zeros);
  TAUTO_NEED_MEMORY(weights->zeros = zeros);
  for (int64_t i = 0; i < weights->zero_count; i++)
    zeros[i] = (int32_t)(given ? tauto_get_int(given->constant, i) : tauto_quantized_of(node)->other.zero);
  return TAUTO_OK;
}

static void release_if_packed(const tauto_value *weights) {
  TAUTO_EACH_USE(use, weights)
    if (tauto_use_position(use) != TAUTO_PRODUCT_WEIGHTS || !use->node->op ||
        !tauto_is_prepared(use->node, TAUTO_PREPARED_INTEGER))
      return;
  tauto_tensor_retire(weights->constant);
}

tauto_status tauto_pack_integer_product(tauto_weight_store *store, tauto_cpu cpu, tauto_node *node) {
  if (node->prepared || !tauto_suits_integer_kernels(node)) return TAUTO_OK;
  const tauto_tensor *w = node->in[TAUTO_PRODUCT_WEIGHTS]->constant;
  if (!w || w->count == 0) return TAUTO_OK;
  tauto_arena *arena = &store->descriptions;
  tauto_integer_product p = {.filter.microkernels = tauto_integer_microkernels_for(cpu.isa, node->in[0]->type.dtype)};
  tauto_integer_weights weights = {.data = w->data, .is_signed = w->dtype == TAUTO_INT8};
  if (!describe_shape(node, &p.filter.shape, &weights.layout)) return TAUTO_OK;
  int64_t channels = p.filter.shape.groups * p.filter.shape.width;
  TAUTO_TRY(list_zeros(arena, node, &weights));
  TAUTO_TRY(tauto_store_integer_filter(store, cpu, &weights, &p.filter));
  if (!p.filter.matrices) return TAUTO_OK;
  TAUTO_TRY(tauto_describe_integer_epilogue(arena, node, channels, p.filter.magnitudes, 1, &p.epilogue));
  if (!p.epilogue.dtype) return TAUTO_OK;
  tauto_prepared prepared = {.kind = TAUTO_PREPARED_INTEGER, .integer = tauto_arena_copy(arena, &p, 1, sizeof p)};
  TAUTO_NEED_MEMORY(prepared.integer && (node->prepared = tauto_arena_copy(arena, &prepared, 1, sizeof prepared)));
  release_if_packed(node->in[TAUTO_PRODUCT_WEIGHTS]);
  return TAUTO_OK;
}
