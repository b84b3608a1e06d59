#include "engine/plan/unplanned.h"

#include "base/assert.h"
#include "ops/ops.h"

enum { MOST_INPUTS = 5 };

/* The operator sees a node of no graph, whose inputs are constants. */
static tauto_status evaluate(const tauto_node *node, tauto_tensor *in, tauto_blob_pool *blob_pool, tauto_tensor *out) {
  TAUTO_ASSERT(node->in_count <= MOST_INPUTS && node->out_count == 1);
  tauto_value values[MOST_INPUTS], *inputs[MOST_INPUTS], result = {.type.dtype = node->out[0]->type.dtype};
  for (int i = 0; i < node->in_count; i++) {
    inputs[i] = node->in[i] ? &values[i] : NULL;
    values[i] = (tauto_value){.constant = &in[i], .type = tauto_type_of(&in[i])};
  }
  tauto_node sized = {.op = node->op,
                      .attrs = node->attrs,
                      .in_count = node->in_count,
                      .out_count = 1,
                      .in = inputs,
                      .out = (tauto_value *[]){&result}};
  TAUTO_TRY(node->op->infer(NULL, &sized));
  TAUTO_TRY(tauto_type_describe(&result.type, out));
  TAUTO_NEED_MEMORY(out->blob = tauto_blob_pool_take(blob_pool, tauto_tensor_bytes(out)));
  out->data = tauto_blob_data(out->blob);
  return out->count ? node->op->reference(&(tauto_call){.node = &sized, .in = in, .out = out}) : TAUTO_OK;
}

tauto_status tauto_evaluate_unplanned(const tauto_node *node, tauto_tensor *in, tauto_blob_pool *blob_pool,
                                      tauto_tensor *out) {
  tauto_status status = evaluate(node, in, blob_pool, out);
  return status == TAUTO_BAD_MODEL ? tauto_fail_in(TAUTO_BAD_INPUT, "the model cannot take these inputs") : status;
}
