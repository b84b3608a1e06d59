#include "engine/steps/tables.h"

#include "engine/core/rescaling.h"

bool tauto_is_byte_table(const tauto_node *node) {
  return node &&
         (node->op == &tauto_op_rescale || (node->op == &tauto_op_quantized_function && node->in[1]->constant)) &&
         tauto_holds_bytes(node->in[0]) && tauto_holds_bytes(node->out[0]);
}

const uint8_t *tauto_byte_table(tauto_planner *planner, const tauto_node *node) {
  uint8_t *entries = tauto_arena_alloc(planner->arena, TAUTO_TABLE_BYTES, 1);
  const tauto_quantized_attrs *attrs = tauto_quantized_of(node);
  const uint8_t *listed = node->op == &tauto_op_rescale ? NULL : node->in[1]->constant->data;
  tauto_multiplier multiplier = tauto_result_multiplier(attrs, 1);
  for (int64_t i = 0, level = tauto_lowest_level(node->in[0]->type.dtype); entries && i < TAUTO_TABLE_BYTES;
       i++, level++)
    entries[(uint8_t)level] =
        listed ? listed[i]
               : (uint8_t)tauto_clamp(tauto_rescale(level - attrs->x.zero, &multiplier) + attrs->y.zero, attrs->low,
                                      attrs->high);
  return entries;
}

tauto_status tauto_step_fuse_table(tauto_planner *planner, tauto_step *step, const uint8_t **table) {
  *table = NULL;
  if (!tauto_is_byte_table(tauto_step_follower(step))) return TAUTO_OK;
  TAUTO_NEED_MEMORY(*table = tauto_byte_table(planner, tauto_step_follower(step)));
  tauto_step_fuse_follower(planner, step);
  return TAUTO_OK;
}
