#include "passes/fuse/matching.h"

#include "ops/opsets.h"

tauto_ancestors tauto_ancestors_of(tauto_value *start) {
  tauto_ancestors found = {.count = 1, .at = {start}};
  for (int i = 0; i < found.count; i++) {
    const tauto_node *node = found.at[i]->producer;
    for (int k = 0; tauto_is_arithmetic(node) && k < node->in_count && found.count < TAUTO_MOST_ANCESTORS; k++)
      if (!node->in[k]->constant) found.at[found.count++] = node->in[k];
  }
  return found;
}

tauto_value *tauto_core_of(const tauto_polynomial *p, const tauto_op *op, const tauto_value *other) {
  for (int i = 0; i < p->count; i++)
    for (int k = 0; k < p->terms[i].count; k++) {
      tauto_value *value = p->terms[i].factors[k].value;
      if (value != other && tauto_producer_if(value, op)) return value;
    }
  return NULL;
}

tauto_value *tauto_emit_coefficient(tauto_builder *b, const tauto_value *like, tauto_value *constant, double factor) {
  return constant ? EMIT_SCALAR(b, mul, constant, factor) : tauto_const_like(b, like, factor);
}

bool tauto_broadcasts_into(const tauto_value *constant, const tauto_type *x, int first_axis) {
  for (int own = 0, axis = constant ? x->rank - constant->type.rank : 0; constant && own < constant->type.rank;
       own++, axis++) {
    int64_t size = constant->constant->dims[own];
    if (axis < 0 || (size != 1 && (axis < first_axis || !tauto_dim_is(x->dims[axis], size)))) return false;
  }
  return true;
}

bool tauto_may_recognize(const tauto_rewrite *rewrite, const tauto_op *op) {
  return !rewrite->context || tauto_opset_has_type(*(const int *)rewrite->context, op, TAUTO_FLOAT32);
}

tauto_value *tauto_beside_number(const tauto_value *y, const tauto_op *op, double *number) {
  const tauto_node *node = y && y->type.rank >= 0 ? tauto_producer_if(y, op) : NULL;
  for (int side = 0; node && side < 2; side++)
    if (tauto_scalar_of(node->in[side], number) && node->in[!side]->type.rank == y->type.rank) return node->in[!side];
  return NULL;
}

unsigned tauto_kept_axes(const tauto_value *y, const tauto_op *reduction) {
  const tauto_node *node = tauto_producer_if(y, reduction);
  unsigned mask;
  return node && ((const tauto_reduce_attrs *)node->attrs)->keepdims && tauto_reduced_axes(node, &mask) ? mask : 0;
}
