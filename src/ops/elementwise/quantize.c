/* QuantizeLinear and DequantizeLinear, with one scale for the tensor or one for each element along an axis. */
#include <math.h>

#include "ops/core/reals.h"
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
  if (node->op == &tauto_op_dequantize_linear) return TAUTO_OK;
  node->out[0]->type.dtype = node->in_count > ZERO ? node->in[ZERO]->type.dtype : TAUTO_UINT8;
  return tauto_integers_check(&node->out[0]->type, "zero points");
}

/* The quotient is rounded to the scale's type first. */
static void quantize(double *x, int64_t count, double step, double origin, tauto_dtype precision) {
  double room;
  tauto_tensor narrow = {.dtype = precision, .data = &room};
  for (int64_t i = 0; i < count; i++) {
    double quotient = x[i] / step;
    if (precision != TAUTO_FLOAT32) tauto_set_real(&narrow, 0, quotient);
    x[i] = nearbyint(precision == TAUTO_FLOAT32 ? (float)quotient : tauto_get_real(&narrow, 0)) + origin;
  }
}

/* `context` points to the number of elements in a row that share their scale. */
static void fill(const tauto_call *call, const void *context, int64_t first, int64_t end) {
  enum { MOST = 256 };
  const tauto_tensor *scale = &call->in[SCALE], *zero = call->node->in_count > ZERO ? &call->in[ZERO] : NULL;
  int64_t row = *(const int64_t *)context;
  double x[MOST];
  for (tauto_line line = {first, 1}; line.first < end; line.first += line.count) {
    line.count = tauto_min(tauto_min(end - line.first, MOST), row - line.first % row);
    double step = tauto_get_real(scale, line.first / row % scale->count);
    double origin = zero ? tauto_get_real(zero, line.first / row % zero->count) : 0;
    tauto_load_reals(call->in, line, x, 1);
    if (call->node->op == &tauto_op_quantize_linear)
      quantize(x, line.count, step, origin, scale->dtype);
    else
      for (int64_t i = 0; i < line.count; i++) x[i] = (x[i] - origin) * step;
    tauto_store_reals(call->out, line, x);
  }
}

static tauto_status reference(const tauto_call *call) {
  const tauto_tensor *x = call->in;
  int64_t row = x->count;
  if (call->in[SCALE].count > 1 || (call->node->in_count > ZERO && call->in[ZERO].count > 1)) {
    int axis = tauto_axis_of(axis_attr(call->node), x->rank);
    row = tauto_product(x->dims + axis + 1, x->rank - axis - 1);
  }
  tauto_fill_in_runs(call, fill, &row);
  return TAUTO_OK;
}

/* The scale and any zero point, in `dtype` and ready to broadcast. False if the axis is not known. */
static bool emit_factors(tauto_builder *b, const tauto_node *node, tauto_dtype dtype, tauto_value **factors) {
  int rank = node->in[0]->type.rank;
  int64_t axis = axis_attr(node) < 0 && rank > 0 ? axis_attr(node) + rank : axis_attr(node);
  for (int i = SCALE; i < node->in_count; i++)
    if (!is_single(node->in[i]) && (rank < 0 || axis < 0 || axis >= rank)) return false;
  for (int i = SCALE; i < node->in_count; i++) {
    tauto_value *list = tauto_emit_cast(b, node->in[i], dtype);
    factors[i] =
        is_single(node->in[i]) ? tauto_emit_reshape(b, list, NULL, 0) : tauto_emit_along(b, list, (int)axis, rank);
  }
  return true;
}

static tauto_value *decompose_dequantize(tauto_builder *b, const tauto_node *node) {
  tauto_dtype dtype = node->out[0]->type.dtype, wide = dtype == TAUTO_FLOAT64 ? dtype : TAUTO_FLOAT32;
  tauto_value *factors[ZERO + 1] = {0};
  if (!emit_factors(b, node, wide, factors)) return NULL;
  tauto_value *y = tauto_emit_cast(b, node->in[0], wide);
  if (factors[ZERO]) y = EMIT(b, sub, y, factors[ZERO]);
  return tauto_emit_cast(b, EMIT(b, mul, y, factors[SCALE]), dtype);
}

static tauto_value *decompose_quantize(tauto_builder *b, const tauto_node *node) {
  tauto_dtype dtype = node->out[0]->type.dtype, precision = node->in[SCALE]->type.dtype;
  tauto_value *factors[ZERO + 1] = {0};
  if (!emit_factors(b, node, TAUTO_FLOAT32, factors)) return NULL;
  tauto_value *y = EMIT(b, div, tauto_emit_cast(b, node->in[0], TAUTO_FLOAT32), factors[SCALE]);
  y = EMIT(b, round, tauto_emit_cast(b, tauto_emit_cast(b, y, precision), TAUTO_FLOAT32));
  if (factors[ZERO]) y = EMIT(b, add, y, factors[ZERO]);
  double levels = ldexp(1, tauto_dtype_bits(dtype)), low = tauto_dtype_in(dtype, TAUTO_SIGNED) ? -levels / 2 : 0;
  y = EMIT(b, clip, y, tauto_const_like(b, y, low), tauto_const_like(b, y, low + levels - 1));
  return tauto_emit_cast(b, y, dtype);
}

static bool relabel(tauto_relabel *r) {
  int64_t *axis = &((tauto_axis_attrs *)r->attrs)->axis, rank = r->moved->count;
  if (*axis >= -rank && *axis < rank) *axis = r->moved->at[tauto_axis_of(*axis, (int)rank)];
  if (is_single(r->in[SCALE]) && (r->in_count <= ZERO || is_single(r->in[ZERO]))) *axis = axis_attr(r->node);
  return true;
}

const tauto_op tauto_op_dequantize_linear = {.name = "DequantizeLinear",
                                             .least_inputs = 2,
                                             .most_inputs = 3,
                                             .traits = TAUTO_OP_ANY_RANK | TAUTO_OP_KEPT_IN_FILES,
                                             .numerics = TAUTO_NUMERIC_ROUNDS_ONCE,
                                             .dtypes = TAUTO_INTEGERS,
                                             .operands = TAUTO_IN(0) | TAUTO_IN(ZERO),
                                             TAUTO_ATTRS(tauto_axis_attrs, TAUTO_INT(tauto_axis_attrs, axis, 1)),
                                             .infer = infer,
                                             .reference = reference,
                                             .decompose = decompose_dequantize,
                                             .relabel = relabel};

const tauto_op tauto_op_quantize_linear = {.name = "QuantizeLinear",
                                           .least_inputs = 2,
                                           .most_inputs = 3,
                                           .traits = TAUTO_OP_ANY_RANK | TAUTO_OP_KEPT_IN_FILES,
                                           .dtypes = TAUTO_NUMBERS,
                                           TAUTO_ATTRS(tauto_axis_attrs, TAUTO_INT(tauto_axis_attrs, axis, 1)),
                                           .infer = infer,
                                           .reference = reference,
                                           .decompose = decompose_quantize,
                                           .relabel = relabel};
