#include "formats/onnx/ops/table.h"

static const tauto_onnx_operator *const families[] = {
    tauto_onnx_attention_operators,    tauto_onnx_constant_operators,
    tauto_onnx_control_flow_operators, tauto_onnx_convolution_operators,
    tauto_onnx_elementwise_operators,  tauto_onnx_image_operators,
    tauto_onnx_indexing_operators,     tauto_onnx_loss_operators,
    tauto_onnx_matrix_operators,       tauto_onnx_normalization_operators,
    tauto_onnx_optional_operators,     tauto_onnx_pooling_operators,
    tauto_onnx_quantization_operators, tauto_onnx_random_operators,
    tauto_onnx_recurrent_operators,    tauto_onnx_reduction_operators,
    tauto_onnx_resize_operators,       tauto_onnx_signal_operators,
    tauto_onnx_softmax_operators,      NULL};

static const tauto_onnx_operator *const other_domains_families[] = {tauto_onnx_ml_feature_operators,
                                                                    tauto_onnx_ml_linear_operators,
                                                                    tauto_onnx_ml_tree_operators,
                                                                    tauto_onnx_microsoft_activation_operators,
                                                                    tauto_onnx_microsoft_adopted_operators,
                                                                    tauto_onnx_microsoft_attention_operators,
                                                                    tauto_onnx_microsoft_block_operators,
                                                                    tauto_onnx_microsoft_dynamic_operators,
                                                                    tauto_onnx_microsoft_group_query_operators,
                                                                    tauto_onnx_microsoft_normalization_operators,
                                                                    tauto_onnx_microsoft_nchwc_operators,
                                                                    tauto_onnx_microsoft_product_operators,
                                                                    tauto_onnx_microsoft_quantized_operators,
                                                                    NULL};

static tauto_onnx_operator find_in_other_domain(const onnx_node *proto) {
  size_t length = strlen(proto->domain);
  for (const tauto_onnx_operator *const *family = other_domains_families; *family; family++)
    for (const tauto_onnx_operator *row = *family; row->name; row++) {
      const char *dot = strrchr(row->name, '.');
      if ((size_t)(dot - row->name) == length && memcmp(row->name, proto->domain, length) == 0 &&
          strcmp(dot + 1, proto->op_type) == 0)
        return *row;
    }
  return (tauto_onnx_operator){0};
}

tauto_onnx_operator tauto_onnx_find_operator(const onnx_node *proto) {
  if (*proto->overload) return (tauto_onnx_operator){0};
  if (!tauto_onnx_is_standard(proto->domain)) return find_in_other_domain(proto);
  for (const tauto_onnx_operator *const *family = families; *family; family++)
    for (const tauto_onnx_operator *row = *family; row->name; row++)
      if (strcmp(row->name, proto->op_type) == 0) return *row;
  const tauto_history *history;
  for (size_t i = 0; (history = tauto_history_at(i)); i++) {
    const tauto_op *op = history->op;
    if (strcmp(op->name, proto->op_type) != 0) continue;
    /* An old opset may have had all inputs but the first as attributes. The builder counts them again. */
    return (tauto_onnx_operator){.name = op->name,
                                 .read = tauto_onnx_read_plain,
                                 .inputs = {.least = op->least_inputs > 0, .most = op->most_inputs},
                                 .op = op};
  }
  return (tauto_onnx_operator){0};
}

const tauto_op *tauto_onnx_graph_op(const tauto_onnx_operator *row) {
  return row->op && strcmp(row->op->name, row->name) == 0 ? row->op : NULL;
}

const char *tauto_onnx_op_name(size_t position) {
  size_t count = 0;
  for (; tauto_history_at(count); count++)
    if (count == position) return tauto_history_at(count)->op->name;
  for (const tauto_onnx_operator *const *family = families; *family; family++)
    for (const tauto_onnx_operator *row = *family; row->name; row++)
      if (!tauto_onnx_graph_op(row) && count++ == position) return row->name;
  for (const tauto_onnx_operator *const *family = other_domains_families; *family; family++)
    for (const tauto_onnx_operator *row = *family; row->name; row++)
      if (count++ == position) return row->name;
  return NULL;
}
