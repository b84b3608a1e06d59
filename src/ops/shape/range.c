/* Range. */
#include <math.h>

#include "ops/core/elements.h"
#include "ops/ops.h"

enum { START, LIMIT, DELTA };

/* As in ONNX's shape inference: the span is rounded to its type, and the quotient is not. */
static tauto_status real_length(const tauto_node *node, tauto_dim *length) {
  double x[DELTA + 1];
  for (int i = START; i <= DELTA; i++)
    if (!tauto_scalar_of(node->in[i], &x[i])) return TAUTO_OK;
  double span = x[LIMIT] - x[START];
  double steps = ceil((node->in[START]->type.dtype == TAUTO_FLOAT32 ? (float)span : span) / x[DELTA]);
  TAUTO_VALID(steps < 0x1p62, "the range from %g to %g in steps of %g has no end", x[START], x[LIMIT], x[DELTA]);
  *length = tauto_dim_of(steps > 0 ? (int64_t)steps : 0);
  return TAUTO_OK;
}

static tauto_dim integer_length(tauto_symbols *symbols, const tauto_node *node) {
  tauto_dim x[DELTA + 1];
  for (int i = START; i <= DELTA; i++) {
    tauto_contents contents = tauto_contents_of(node->in[i]);
    x[i] = contents.count == 1 ? contents.at[0] : tauto_dim_unknown();
  }
  if (!tauto_dim_is_fixed(x[DELTA])) return tauto_dim_unknown();
  bool rising = x[DELTA].constant > 0;
  tauto_dim span = tauto_dim_sub(symbols, x[rising ? LIMIT : START], x[rising ? START : LIMIT]);
  int64_t step = rising ? x[DELTA].constant : -tauto_max(x[DELTA].constant, -INT64_MAX);
  return tauto_dim_at_least_zero(symbols, tauto_dim_ceil_div(symbols, span, step));
}

static tauto_status infer(tauto_symbols *symbols, tauto_node *node) {
  tauto_type *y = &node->out[0]->type;
  tauto_contents delta = tauto_contents_of(node->in[DELTA]);
  for (int i = START; i <= DELTA; i++)
    TAUTO_VALID(tauto_type_elements(&node->in[i]->type) == 1, "input %d is not a scalar", i);
  TAUTO_VALID(delta.count != 1 || !tauto_dim_is(delta.at[0], 0), "the step is zero");
  y->rank = 1;
  if (tauto_dtype_in(y->dtype, TAUTO_FLOATS)) return real_length(node, y->dims);
  y->dims[0] = integer_length(symbols, node);
  return TAUTO_OK;
}

static tauto_status reference(const tauto_call *call) {
  tauto_elements y = tauto_elements_of(call->out);
  int64_t count = call->out->count;
  if (tauto_dtype_in(y.dtype, TAUTO_FLOATS)) {
    double start = tauto_get_real(&call->in[START], 0), delta = tauto_get_real(&call->in[DELTA], 0);
    for (int64_t i = 0; i < count; i++) tauto_put_real(y, i, start + (double)i * delta);
  } else {
    uint64_t next = (uint64_t)tauto_get_int(&call->in[START], 0), delta = (uint64_t)tauto_get_int(&call->in[DELTA], 0);
    if (y.dtype == TAUTO_INT64)
      _Pragma("GCC unroll 4") for (int64_t i = 0; i < count; i++, next += delta)((uint64_t *)y.data)[i] = next;
    else
      for (int64_t i = 0; i < count; i++, next += delta) tauto_put_int(y, i, (int64_t)next);
  }
  return TAUTO_OK;
}

/* NonZero of as many true elements as there are steps counts them. */
static tauto_value *decompose(tauto_builder *b, const tauto_node *node) {
  tauto_value *start = node->in[START], *delta = node->in[DELTA];
  tauto_value *steps = tauto_emit_cast(b, EMIT(b, sub, node->in[LIMIT], start), TAUTO_FLOAT64);
  steps = EMIT(b, ceil, EMIT(b, div, steps, tauto_emit_cast(b, delta, TAUTO_FLOAT64)));
  steps = tauto_emit_cast(b, EMIT_SCALAR(b, max, steps, 0), TAUTO_INT64);
  steps = EMIT_RESHAPE(b, steps, 1);
  tauto_value *yes = tauto_emit_cast(b, tauto_const_like(b, steps, 1), TAUTO_BOOL);
  tauto_value *counter = EMIT(b, non_zero, EMIT(b, expand, yes, steps));
  counter = tauto_emit_cast(b, EMIT_RESHAPE(b, counter, -1), start->type.dtype);
  return EMIT(b, add, EMIT(b, mul, counter, delta), start);
}

const tauto_op tauto_op_range = {.name = "Range",
                                 .least_inputs = 3,
                                 .most_inputs = 3,
                                 .dtypes = TAUTO_FLOATS | TAUTO_SIGNED,
                                 .operands = TAUTO_ALL_INPUTS,
                                 .shape_inputs = TAUTO_ALL_INPUTS,
                                 .infer = infer,
                                 .reference = reference,
                                 .decompose = decompose};
