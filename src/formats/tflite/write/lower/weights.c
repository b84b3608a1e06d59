#include <math.h>

#include "formats/tflite/write/core/written.h"
#include "formats/tflite/write/lower/steps.h"

/* A DEQUANTIZE takes about as much room as is saved on the first number of elements. The second is for tensors that may
 * be no trained weights, and for those that nobody asked to have halved. */
enum { FEWEST_WEIGHTS = 64, FEWEST_OTHERS = 1024 };

static int64_t fewest_for(const tauto_node *reader, bool may_round) {
  switch (tauto_lite_attrs(reader)->code) {
    case LITE_OP_BATCH_MATMUL:
    case LITE_OP_CONV_2D:
    case LITE_OP_CONV_3D:
    case LITE_OP_CONV_3D_TRANSPOSE:
    case LITE_OP_DEPTHWISE_CONV_2D:
    case LITE_OP_FULLY_CONNECTED:
    case LITE_OP_TRANSPOSE_CONV: return may_round ? FEWEST_WEIGHTS : FEWEST_OTHERS;
    case LITE_OP_ADD:
    case LITE_OP_GATHER:
    case LITE_OP_MUL: return FEWEST_OTHERS;
    default: return INT64_MAX;
  }
}

/* Rounding must cost the largest weight no more than it costs a normal number. */
static bool is_in_range(const tauto_tensor *weights) {
  const float least_normal = 0x1p-14F, greatest = 65504;
  float largest = 0;
  for (int64_t i = 0; i < weights->count; i++) {
    float size = fabsf(((const float *)weights->data)[i]);
    if (!(size <= largest)) largest = isnan(size) ? INFINITY : size;
  }
  return largest <= greatest && (largest >= least_normal || largest == 0);
}

/* Gives the same weights through a DEQUANTIZE, or themselves. */
static tauto_value *halved(tauto_builder *b, tauto_value *x, bool may_round) {
  const tauto_tensor *weights = x->constant;
  if (!(may_round ? is_in_range(weights) : tauto_tensor_fits(weights, TAUTO_FLOAT16))) return x;
  tauto_value *halves = tauto_const_new(b, TAUTO_FLOAT16, weights->rank, weights->dims);
  for (int64_t i = 0; halves && i < weights->count; i++)
    tauto_set_real(halves->constant, i, ((const float *)weights->data)[i]);
  return LITE_ADD(b, DEQUANTIZE, &x->type, NULL, halves);
}

tauto_status tauto_lite_halve_weights(tauto_graph *graph, bool may_round) {
  tauto_value **stored = tauto_arena_alloc(&graph->arena, graph->values.count + 1, sizeof(tauto_value *));
  TAUTO_NEED_MEMORY(stored);
  TAUTO_EACH_NODE(node, graph) {
    tauto_builder b = tauto_builder_at(graph, node);
    b.name = b.source = "weights";
    for (int i = 0; i < node->in_count; i++) {
      tauto_value *x = node->in[i];
      if (!x || !x->constant || x->type.dtype != TAUTO_FLOAT32 || x->constant->count < fewest_for(node, may_round))
        continue;
      if (!stored[x->id]) stored[x->id] = halved(&b, x, may_round);
      TAUTO_TRY(b.status);
      tauto_node_set_input(node, i, stored[x->id]);
      if (!x->uses && !x->borrowed) tauto_tensor_retire(x->constant);
    }
  }
  TAUTO_EACH_BODY(body, graph) TAUTO_TRY(tauto_lite_halve_weights(*body, may_round));
  return TAUTO_OK;
}
