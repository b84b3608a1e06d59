/* DequantizeLinear, with one scale for the tensor or one for each cell along an axis. */
#include "ops/ops.h"

enum { SCALE = 1, ZERO };

static bool is_single(const tauto_value *value) {
  return tauto_type_is_fixed(&value->type) && tauto_type_elements(&value->type) == 1;
}

static int64_t axis_attr(const tauto_node *node) { return ((const tauto_axis_attrs *)node->attrs)->axis; }

static tauto_status infer(tauto_symbols *symbols, tauto_node *node) {
  const tauto_type *x = &node->in[0]->type;
  tauto_dtype real = node->in[SCALE]->type.dtype;
  TAUTO_VALID(tauto_dtype_in(real, TAUTO_FLOATS), "the scale is %s", tauto_dtype_name(real));
  for (int i = SCALE; i < node->in_count; i++) {
    const tauto_type *list = &node->in[i]->type;
    int axis;
    TAUTO_VALID(list->rank <= 1, "%s is neither a scalar nor a vector", tauto_type_show(list).chars);
    if (x->rank < 0 || !tauto_type_is_fixed(list) || is_single(node->in[i])) continue;
    TAUTO_TRY(tauto_axis_resolve(axis_attr(node), x->rank, &axis));
    TAUTO_VALID(!tauto_dim_differs(list->dims[0], x->dims[axis]), "%s does not suit axis %d of %s",
                tauto_type_show(list).chars, axis, tauto_type_show(x).chars);
  }
  node->out[0]->type = *x;
  node->out[0]->type.dtype = real;
  return TAUTO_OK;
}

static tauto_status reference(const tauto_call *call) {
  const tauto_tensor *x = call->in, *scale = &call->in[SCALE];
  const tauto_tensor *zero = call->node->in_count > ZERO ? &call->in[ZERO] : NULL;
  int64_t run = x->count;
  if (scale->count > 1 || (zero && zero->count > 1)) {
    int axis = tauto_axis_of(axis_attr(call->node), x->rank);
    run = tauto_product(x->dims + axis + 1, x->rank - axis - 1);
  }
  for (int64_t first = 0; first < x->count; first += run) {
    double step = tauto_get_real(scale, first / run % scale->count);
    double origin = zero ? tauto_get_real(zero, first / run % zero->count) : 0;
    for (int64_t i = first; i < first + run; i++) tauto_set_real(call->out, i, (tauto_get_real(x, i) - origin) * step);
  }
  return TAUTO_OK;
}

static tauto_value *expand(tauto_builder *b, const tauto_node *node) {
  int rank = node->in[0]->type.rank;
  int64_t axis = axis_attr(node) < 0 && rank > 0 ? axis_attr(node) + rank : axis_attr(node);
  for (int i = SCALE; i < node->in_count; i++)
    if (!is_single(node->in[i]) && (rank < 0 || axis < 0 || axis >= rank)) return NULL;
  tauto_dtype dtype = node->out[0]->type.dtype, wide = dtype == TAUTO_FLOAT64 ? dtype : TAUTO_FLOAT32;
  tauto_value *y = tauto_emit_cast(b, node->in[0], wide);
  for (int i = node->in_count - 1; i >= SCALE; i--) {
    tauto_value *list = tauto_emit_cast(b, node->in[i], wide);
    list = is_single(node->in[i]) ? tauto_emit_reshape(b, list, NULL, 0) : tauto_emit_along(b, list, (int)axis, rank);
    y = tauto_emit_list(b, i == ZERO ? &tauto_op_sub : &tauto_op_mul, NULL, (tauto_value *[]){y, list}, 2);
  }
  return tauto_emit_cast(b, y, dtype);
}

const tauto_op tauto_op_dequantize_linear = {.name = "DequantizeLinear",
                                             .least_inputs = 2,
                                             .most_inputs = 3,
                                             .traits = TAUTO_OP_ANY_RANK | TAUTO_OP_KEPT_IN_FILES,
                                             .dtypes = TAUTO_INTEGERS,
                                             .operands = TAUTO_IN(0) | TAUTO_IN(ZERO),
                                             TAUTO_ATTRS(tauto_axis_attrs, TAUTO_INT(tauto_axis_attrs, axis, 1)),
                                             .infer = infer,
                                             .reference = reference,
                                             .expand = expand};
