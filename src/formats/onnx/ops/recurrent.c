/* RNN, GRU and LSTM. */
#include <strings.h>

#include "formats/onnx/ops/operator.h"

static const tauto_op *function_named(tauto_onnx_node *node, ProtobufCBinaryData name) {
  for (const tauto_gate_activation *known = tauto_gate_activations; known->name; known++)
    if (strlen(known->name) == name.len && strncasecmp(known->name, (const char *)name.data, name.len) == 0)
      return known->op;
  TAUTO_ONNX_UNSUPPORTED(node, "%s with the activation \"%.*s\" is not supported", node->op->name,
                         (int)tauto_min_size(name.len, TAUTO_ONNX_MOST_QUOTED),
                         name.len ? (const char *)name.data : "");
  return &tauto_op_tanh;
}

static void read_functions(tauto_onnx_node *node, tauto_recurrent_attrs *attrs) {
  const onnx_attribute *names = tauto_onnx_take(node, "activations", ONNX_STRINGS);
  size_t each = (size_t)tauto_gate_function_count(node->op), count = each * (size_t)tauto_direction_count(attrs);
  bool spare = names && node->op == &tauto_op_rnn && names->n_strings == 2; /* as in the default, for any direction */
  if (names && names->n_strings != count && !spare)
    TAUTO_ONNX_INVALID(node, "there are %zu activations, not %zu", names->n_strings, count);
  for (size_t i = 0; i < count; i++) {
    tauto_gate_function *f = &attrs->activations[i / each][i % each];
    f->op = each > 1 && i % each == 0 ? &tauto_op_sigmoid : &tauto_op_tanh;
    if (names && i < names->n_strings) f->op = function_named(node, names->strings[i]);
    if (f->op)
      tauto_attrs_set_defaults(f->op, &f->attrs);
    else
      f->attrs.alpha = 1;
  }
}

/* The functions that have the parameter take it from the list in turn. An RNN's may have one to spare. */
static void read_parameters(tauto_onnx_node *node, tauto_recurrent_attrs *attrs, int which) {
  const char *name = which ? "activation_beta" : "activation_alpha";
  const onnx_attribute *list = tauto_onnx_take(node, name, ONNX_FLOATS);
  size_t next = 0, count = list ? list->n_floats : 0;
  bool padded = node->op == &tauto_op_rnn && count == (size_t)tauto_direction_count(attrs);
  for (int way = 0; way < tauto_direction_count(attrs); way++)
    for (int i = 0; i < tauto_gate_function_count(node->op); i++) {
      tauto_gate_function *f = &attrs->activations[way][i];
      if (tauto_gate_activation_of(f->op)->parameters <= which) continue;
      if (next < count)
        *(which ? &f->attrs.beta : &f->attrs.alpha) = list->floats[next++];
      else if (f->op == &tauto_op_scaled_tanh)
        TAUTO_ONNX_INVALID(node, "ScaledTanh lacks its %s", name);
    }
  if (next < count && !padded)
    TAUTO_ONNX_UNSUPPORTED(node, "%s with more values than its activations take is not supported", name);
}

tauto_recurrent_attrs tauto_onnx_recurrent_attrs(tauto_onnx_node *node) {
  const tauto_type *r = &node->in[TAUTO_RNN_R]->type;
  tauto_recurrent_attrs attrs;
  tauto_onnx_attrs(node, &attrs);
  read_functions(node, &attrs);
  read_parameters(node, &attrs, 0);
  read_parameters(node, &attrs, 1);
  if (!attrs.hidden_size && r->rank == 3 && tauto_dim_is_fixed(r->dims[2])) attrs.hidden_size = r->dims[2].constant;
  if (attrs.clip == 0 && tauto_onnx_take(node, "clip", ONNX_FLOAT)) TAUTO_ONNX_INVALID(node, "the clip threshold is 0");
  if (node->op == &tauto_op_lstm && tauto_onnx_flag(node, "input_forget"))
    TAUTO_ONNX_UNSUPPORTED(node, "LSTM with input_forget=1 is not supported");
  return attrs;
}

static tauto_value *read_recurrent(tauto_onnx_node *node) {
  static const tauto_ints swap = {.count = 3, .at = {1, 0, 2}}, batch_first = {.count = 4, .at = {2, 0, 1, 3}};
  tauto_builder *b = node->builder;
  tauto_recurrent_attrs attrs = tauto_onnx_recurrent_attrs(node);
  bool batch_major = tauto_onnx_flag(node, "layout");
  for (int i = 0; batch_major && i < node->in_count; i++)
    if (node->in[i] && (i == 0 || i == TAUTO_RNN_H || i == TAUTO_RNN_C))
      node->in[i] = tauto_emit_transpose(b, node->in[i], &swap);
  tauto_node *made = tauto_emit_node(b, node->op, &attrs, node->in, node->in_count, 1 + tauto_state_count(node->op));
  for (int i = 0; made && i < made->out_count && i < node->out_count; i++)
    node->out[i] = batch_major ? tauto_emit_transpose(b, made->out[i], i ? &swap : &batch_first) : made->out[i];
  return node->out[0];
}

const tauto_onnx_operator tauto_onnx_recurrent_operators[] = {
    {.name = "GRU", .read = read_recurrent, .inputs = {3, 6}, .op = &tauto_op_gru},
    {.name = "LSTM", .read = read_recurrent, .inputs = {3, 8}, .op = &tauto_op_lstm},
    {.name = "RNN", .read = read_recurrent, .inputs = {3, 6}, .op = &tauto_op_rnn},
    {0},
};
