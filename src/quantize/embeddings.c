#include "quantize/embeddings.h"

#include <math.h>

static bool takes_rows(const tauto_node *node, const tauto_value *table) {
  return node->op == &tauto_op_gather && node->in[0] == table && ((const tauto_axis_attrs *)node->attrs)->axis == 0;
}

bool tauto_looks_up_embeddings(const tauto_network *network, const tauto_node *node) {
  enum { FEWEST_ELEMENTS = 1 << 16, SHORTEST_ROW = 16 };
  const tauto_tensor *table = node->op == &tauto_op_gather ? node->in[0]->constant : NULL;
  if (!table || table->dtype != TAUTO_FLOAT32 || table->rank != 2 || table->count < FEWEST_ELEMENTS ||
      table->dims[1] < SHORTEST_ROW)
    return false;
  TAUTO_EACH_USE(use, node->in[0])
    if (!takes_rows(use->node, node->in[0]) || !network->feeds_layer[use->node->out[0]->id]) return false;
  return tauto_has_finite_elements(node->in[0]);
}

static float round_row(const float *row, int64_t count, int8_t *levels) {
  float peak = 0;
  for (int64_t i = 0; i < count; i++) peak = fabsf(row[i]) > peak ? fabsf(row[i]) : peak;
  float scale = fmaxf(peak / INT8_MAX, 0x1p-60F);
  for (int64_t i = 0; i < count; i++) levels[i] = (int8_t)nearbyintf(row[i] / scale);
  return scale;
}

tauto_value *tauto_emit_int8_embeddings(tauto_builder *b, const tauto_node *node, tauto_value *indices) {
  const tauto_tensor *table = node->in[0]->constant;
  int64_t rows = table->dims[0], width = table->dims[1];
  tauto_value *levels = tauto_const_new(b, TAUTO_INT8, 2, table->dims);
  tauto_value *scales = tauto_const_new(b, TAUTO_FLOAT32, 2, (int64_t[]){rows, 1});
  if (!levels || !scales) return NULL;
  for (int64_t row = 0; row < rows; row++)
    ((float *)scales->constant->data)[row] =
        round_row((const float *)table->data + row * width, width, (int8_t *)levels->constant->data + row * width);
  tauto_value *taken = tauto_emit_cast(b, EMIT_AXIS(b, gather, 0, levels, indices), TAUTO_FLOAT32);
  return EMIT(b, mul, taken, EMIT_AXIS(b, gather, 0, scales, indices));
}
