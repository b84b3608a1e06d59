/* A dropout as it acts at inference. */
#include "ops/core/composite.h"
#include "ops/ops.h"

static tauto_value *decompose(tauto_builder *b, const tauto_node *node) { return node->in[0]; }

const tauto_op tauto_op_dropout = {.name = "Dropout",
                                   .least_inputs = 1,
                                   .most_inputs = 1,
                                   .traits = TAUTO_OP_COMPOSITE | TAUTO_OP_ELEMENTWISE | TAUTO_OP_ANY_RANK,
                                   .numerics = TAUTO_NUMERIC_EXACT,
                                   .dtypes = TAUTO_FLOATS,
                                   TAUTO_ATTRS(tauto_dropout_attrs, TAUTO_FLOAT(tauto_dropout_attrs, ratio, 0.5)),
                                   .infer = tauto_infer_like_input,
                                   .reference = tauto_reference_composite,
                                   .decompose = decompose};
