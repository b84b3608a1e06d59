/* Evaluating a node into constants. */
#include "ops/core/builder.h"

static tauto_status evaluate(const tauto_node *node, tauto_threads *threads, tauto_tensor *in, tauto_tensor *out) {
  bool empty = true;
  for (int i = 0; i < node->in_count; i++)
    if (node->in[i]) in[i] = node->in[i]->constant ? *node->in[i]->constant : tauto_shape_of(node->in[i]);
  for (int i = 0; i < node->out_count; i++) {
    TAUTO_TRY(tauto_type_describe(&node->out[i]->type, &out[i]));
    empty &= out[i].count == 0;
    if (node->op->traits & TAUTO_OP_RESHAPES && in->blob) {
      out->data = in->data;
      out->blob = tauto_blob_retain(in->blob);
      return TAUTO_OK;
    }
    TAUTO_TRY(tauto_tensor_allocate(&out[i]));
  }
  return empty ? TAUTO_OK : node->op->reference(&(tauto_call){.node = node, .in = in, .out = out, .threads = threads});
}

void tauto_emit_evaluated(tauto_builder *builder, const tauto_node *node, tauto_value **results) {
  tauto_tensor *tensors = tauto_alloc((size_t)node->in_count + (size_t)node->out_count, sizeof *tensors);
  if (!tensors) {
    tauto_builder_check(builder, tauto_no_memory());
    return;
  }
  tauto_tensor *out = tensors + node->in_count;
  tauto_builder_check(builder, evaluate(node, builder->graph->threads, tensors, out));
  for (int i = 0; i < node->out_count; i++) results[i] = tauto_const(builder, out[i]);
  tauto_free(tensors);
}
