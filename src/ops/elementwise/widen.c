#include "ops/catalog/widen.h"

#include "ops/catalog/elementwise.h"

static tauto_status infer(tauto_symbols *symbols, tauto_node *node) {
  node->out[0]->type = node->in[0]->type;
  node->out[0]->type.dtype = TAUTO_FLOAT32;
  return TAUTO_OK;
}

static tauto_status reference(const tauto_call *call) { return tauto_op_cast.reference(call); }

const tauto_op tauto_op_widen = {.name = "Widen",
                                 .least_inputs = 1,
                                 .most_inputs = 1,
                                 .traits = TAUTO_OP_ANY_RANK | TAUTO_OP_KEPT_IN_FILES,
                                 .numerics = TAUTO_NUMERIC_EXACT,
                                 .dtypes = TAUTO_FLOATS,
                                 .infer = infer,
                                 .reference = reference};
