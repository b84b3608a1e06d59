/* The pass that makes operators on levels of QuantizeLinear and DequantizeLinear pairs, and of ONNX's integer products.
 *
 *   Q(Relu(Conv(DQ(x), DQ(w), DQ(bias))))   becomes   QuantizedConv(x, w, scales, bias), with a clamp
 *
 * Tensors then stay 8-bit from the first quantiser to the last. Whatever has no such form keeps its pairs. */
#pragma once

#include "passes/quantized/target.h"

/* Whether the node is a QLinearConv, QLinearMatMul, ConvInteger or MatMulInteger. Keep these composite operators whole
 * until the pass has run, and decompose those that it leaves. */
bool tauto_is_integer_product(const tauto_node *node);

/* Runs the pass, in bodies too. It does nothing to a graph that has no quantised data. A result may move to a
 * neighbouring level, since sums become exact. After a failure the graph is good only for freeing. */
tauto_status tauto_compute_on_levels(tauto_graph *graph, const tauto_level_target *target);
