#include "passes/core/windows.h"

#include "base/assert.h"
#include "ops/catalog/quantized.h"

tauto_value *tauto_emit_window(tauto_builder *b, const tauto_node *node, const tauto_window *window, tauto_value *x,
                               tauto_value *weights) {
  tauto_quantized_attrs attrs; /* the largest that start with a window */
  tauto_value *in[TAUTO_PRODUCT_INPUTS] = {x, weights};
  TAUTO_ASSERT(node->op->attrs_size <= sizeof attrs && node->in_count <= TAUTO_PRODUCT_INPUTS);
  memcpy(&attrs, node->attrs, node->op->attrs_size);
  attrs.window = *window;
  for (int i = 2; i < node->in_count; i++) in[i] = node->in[i];
  tauto_builder_name_as(b, node);
  return tauto_emit_list(b, node->op, &attrs, in, node->in_count);
}
