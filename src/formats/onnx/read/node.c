/* One node: finding its operator, calling its reader, and naming whatever is left over. */
#include "formats/onnx/check/check.h"
#include "formats/onnx/core/tensors.h"
#include "formats/onnx/ops/table.h"
#include "formats/onnx/read/reader.h"
#include "ops/control/flow.h"

static tauto_status unknown_operator(const onnx_node *proto) {
  if (tauto_onnx_is_standard(proto->domain))
    return tauto_fail(TAUTO_UNSUPPORTED, "the operator %s is not supported", proto->op_type);
  return tauto_fail(TAUTO_UNSUPPORTED, "the operator %s of the domain %s is not supported", proto->op_type,
                    proto->domain);
}

static tauto_status refuse_within(tauto_onnx_file *file, const onnx_node *proto) {
  const onnx_graph *body;
  for (size_t i = 0; (body = tauto_onnx_subgraph(proto, i)); i++)
    for (size_t k = 0; k < body->n_node; k++) {
      const onnx_node *inner = body->node[k];
      if (!tauto_onnx_find_operator(inner).name && !tauto_onnx_function_of(&file->functions, inner))
        TAUTO_TRY(tauto_refusals_note(&file->refusals, unknown_operator(inner), "node", tauto_onnx_node_name(inner)));
      TAUTO_TRY(refuse_within(file, inner));
    }
  return TAUTO_OK;
}

static tauto_status check_arity(const tauto_onnx_node *node, const tauto_onnx_operator *row) {
  TAUTO_VALID(node->in_count >= row->inputs.least && node->in_count <= row->inputs.most, "%s cannot have %d inputs",
              row->name, node->in_count);
  for (int i = 0; i < (row->inputs.most == TAUTO_ONNX_VARIADIC ? node->in_count : row->inputs.least); i++)
    TAUTO_VALID(node->in[i], "%s lacks its input %d", row->name, i);
  TAUTO_VALID(node->out_count > 0, "%s has no output", row->name);
  return TAUTO_OK;
}

static void refuse_leftovers(tauto_onnx_node *node) {
  if (node->refusal) return;
  tauto_onnx_refuse_untaken(node);
  for (int i = 0; i < node->out_count && tauto_onnx_settle(node) && !node->stopped; i++)
    if (node->wanted[i] && !node->out[i]) TAUTO_ONNX_INVALID(node, "%s has no output %d", node->proto->op_type, i);
}

/* A reader may assume that it can compute with its inputs. Some unpack narrow constants. */
static tauto_status check_input_types(const tauto_onnx_node *node, const tauto_onnx_operator *row) {
  for (int i = 0; i < node->in_count && node->op != &tauto_op_identity; i++) {
    const tauto_value *input = node->in[i];
    if (!input || (input->constant && row->unpacks)) continue;
    TAUTO_REQUIRE(input->type.dtype, TAUTO_UNSUPPORTED, "%s reads what an unknown operator gives",
                  node->proto->op_type);
    TAUTO_TRY(tauto_onnx_dtype(input->type.dtype, &(tauto_dtype){0}));
    TAUTO_VALID(
        !input->type.containers || (node->op && node->op->traits & TAUTO_OP_OPAQUE) || node->op == &tauto_op_loop,
        "input %d of %s cannot be %s", i, node->proto->op_type, tauto_type_show(&input->type).chars);
  }
  return TAUTO_OK;
}

static void read_operator(tauto_onnx_node *node, const tauto_onnx_operator *row) {
  node->op = row->op;
  node->copied_since = row->copied_since;
  tauto_status status = check_arity(node, row);
  if (status == TAUTO_OK) status = check_input_types(node, row);
  tauto_onnx_stop(node, status);
  if (status != TAUTO_OK) return;
  bool standard = tauto_onnx_is_standard(node->proto->domain);
  if (standard && node->opset < TAUTO_OPSET_BROADCASTING) tauto_onnx_upgrade_opset6(node);
  tauto_value *first = row->read(node);
  /* Where unknown operators are passed on, as in optimising, so are ONNX Runtime's own, which it runs faster. */
  if (!standard && node->scope->file->source->options->keep_unknown) {
    node->copied_since = 1;
    node->must_copy = true;
  }
  node->out[0] = first;
  refuse_leftovers(node);
  tauto_onnx_settle(node);
}

static bool runtime_has_kernel(const tauto_onnx_operator *row, const tauto_value *x) {
  if (!x || x->type.containers) return true;
  return x->type.dtype != TAUTO_BFLOAT16 &&
         (!row->copied_dtypes || row->copied_dtypes & TAUTO_DTYPE_BIT(x->type.dtype));
}

/* `earlier` was the graph's last node before this one was read. A single plain node is as good as the original. */
static bool is_worth_copying(const tauto_onnx_node *node, const tauto_onnx_operator *row, const tauto_node *earlier) {
  const tauto_node *last = node->builder->graph->results->previous;
  if (node->stopped || !node->copied_since || last == earlier) return false;
  if (!node->must_copy && !runtime_has_kernel(row, node->in[0])) return false;
  return last->previous != earlier || last->body_count || last->op->traits & TAUTO_OP_COMPOSITE || node->must_copy;
}

tauto_status tauto_onnx_read_node(tauto_onnx_node *node) {
  tauto_onnx_file *file = node->scope->file;
  const tauto_node *earlier = node->builder->graph->results->previous;
  const onnx_function *function = tauto_onnx_function_of(&file->functions, node->proto);
  tauto_onnx_operator row = tauto_onnx_find_operator(node->proto);
  if (node->stopped) node->builder->status = TAUTO_UNSUPPORTED;
  if (file->source->findings) tauto_onnx_check_operator(node, &row);
  if (row.name) {
    read_operator(node, &row);
  } else if (function) {
    tauto_onnx_inline(node, function);
  } else {
    tauto_onnx_stop(node, unknown_operator(node->proto));
    if (!file->keeps_unknown) TAUTO_TRY(refuse_within(file, node->proto));
  }
  TAUTO_TRY(node->status);
  if (file->source->findings && !node->stopped) {
    tauto_onnx_check_outputs(node);
    tauto_onnx_check_hazards(node);
  }
  if (file->refusals.causes.count || !(node->refusal || is_worth_copying(node, &row, earlier))) return TAUTO_OK;
  file->needs_functions |= function != NULL;
  return tauto_onnx_copy_node(node);
}
