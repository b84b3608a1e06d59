/* The pass that makes operators on levels of QuantizeLinear and DequantizeLinear pairs, and of ONNX's integer products.
 *
 *   Q(Relu(Conv(DQ(x), DQ(w), DQ(bias))))   becomes   QuantizedConv(x, w, scales, bias), with a clamp
 *
 * Tensors then stay 8-bit from the first quantiser to the last. Whatever has no such form keeps its pairs. */
#pragma once

#include "ops/core/op.h"

/* Whose arithmetic the new operators have. */
typedef enum {
  TAUTO_RULES_OF_ONNX,  /* with all that the engine offers: tables of any function, and sums that go on as floats */
  TAUTO_RULES_OF_TFLITE /* with a table only for one named function, and a float bias rounded to int32 */
} tauto_quantized_rules;

/* What the pass works for. */
typedef struct tauto_level_target {
  tauto_quantized_rules rules;
  bool (*accepts)(const tauto_node *node); /* is asked about each new quantised node; NULL accepts all */
} tauto_level_target;

/* Whether the node is a QLinearConv, QLinearMatMul, ConvInteger or MatMulInteger. Keep these composite operators whole
 * until the pass has run, and decompose those that it leaves. */
bool tauto_is_integer_product(const tauto_node *node);

/* Runs the pass, in bodies too. It does nothing to a graph that has no quantised data. A result may move to a
 * neighbouring level, since sums become exact. After a failure the graph is good only for freeing. */
tauto_status tauto_compute_on_levels(tauto_graph *graph, const tauto_level_target *target);
