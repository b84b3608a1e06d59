#include "ops/core/infer.h"

#include "ops/core/contents.h"

static tauto_status check_inputs(const tauto_node *node, tauto_dtype *dtype, bool *ranked) {
  const tauto_op *op = node->op;
  TAUTO_VALID(node->in_count >= op->least_inputs && node->in_count <= op->most_inputs, "%s cannot have %d inputs",
              op->name, node->in_count);
  TAUTO_VALID(node->out_count == 1 || (node->out_count > 1 && op->traits & TAUTO_OP_SPLITS),
              "%s cannot have %d outputs", op->name, node->out_count);
  for (int i = 0; i < node->in_count && !(op->traits & TAUTO_OP_OPAQUE); i++) {
    bool required = i < op->least_inputs || op->most_inputs == INT32_MAX;
    TAUTO_VALID(node->in[i] || !required, "%s lacks its input %d", op->name, i);
    if (!node->in[i]) continue;
    const tauto_type *type = &node->in[i]->type;
    if (op->traits & TAUTO_OP_ANY_TYPE) break;
    unsigned classes = tauto_is_operand(op, i) && op->dtypes ? op->dtypes : TAUTO_COMPUTABLE;
    TAUTO_REQUIRE(!type->containers, TAUTO_UNSUPPORTED, "%s of a sequence or optional is not supported", op->name);
    TAUTO_REQUIRE(tauto_dtype_in(type->dtype, classes), TAUTO_UNSUPPORTED, "%s of %s is not supported", op->name,
                  tauto_dtype_name(type->dtype));
    bool decides_shape = tauto_mask_has(op->shape_inputs, i);
    TAUTO_VALID(!decides_shape || tauto_is_operand(op, i) ||
                    tauto_dtype_in(type->dtype, tauto_mask_has(op->real_inputs, i) ? TAUTO_FLOATS : TAUTO_INTEGERS),
                "input %d of %s cannot be %s", i, op->name, tauto_dtype_name(type->dtype));
    if (!decides_shape && type->rank < 0) *ranked = false;
    if (!tauto_is_operand(op, i)) continue;
    TAUTO_VALID(!*dtype || *dtype == type->dtype, "%s has operands of both %s and %s", op->name,
                tauto_dtype_name(*dtype), tauto_dtype_name(type->dtype));
    *dtype = type->dtype;
  }
  return TAUTO_OK;
}

/* Every size that cannot be derived gets a symbol, the same one each time, so that later nodes can relate to it. */
static tauto_status settle_sizes(tauto_symbols *symbols, tauto_type *type, const tauto_type *earlier) {
  for (int axis = 0; axis < type->rank; axis++) {
    tauto_dim *dim = &type->dims[axis];
    if (tauto_dim_is_unknown(*dim))
      *dim = earlier->rank == type->rank ? earlier->dims[axis] : tauto_dim_symbol(symbols, NULL);
    TAUTO_VALID(dim->sum || dim->constant >= 0, "the output would be %s", tauto_type_show(type).chars);
  }
  return tauto_type_check_size(type);
}

tauto_status tauto_node_infer(tauto_graph *graph, tauto_node *node) {
  tauto_dtype dtype = TAUTO_UNDEFINED;
  bool ranked = true, from_constants = true;
  for (int i = 0; i < node->in_count; i++) {
    const tauto_value *in = node->in[i];
    if (in && !in->producer && !in->constant) TAUTO_TRY(tauto_type_check_size(&in->type));
    from_constants &= !in || in->constant || in->from_constants;
  }
  if (!node->body_count) TAUTO_TRY(check_inputs(node, &dtype, &ranked));
  tauto_type earlier = node->out[0]->type;
  for (int i = 0; i < node->out_count; i++) {
    node->out[i]->type = tauto_type_unknown;
    node->out[i]->type.dtype = node->op->traits & TAUTO_OP_GIVES_BOOL ? TAUTO_BOOL : dtype;
  }
  if (ranked || node->op->traits & TAUTO_OP_ANY_RANK) TAUTO_TRY(node->op->infer(graph->symbols, node));
  for (int i = 0; i < node->out_count; i++) {
    node->out[i]->from_constants = from_constants;
    TAUTO_TRY(settle_sizes(graph->symbols, &node->out[i]->type, i == 0 ? &earlier : &tauto_type_unknown));
  }
  return tauto_follow_contents(graph, node);
}
