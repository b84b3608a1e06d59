/* QuantizedFunction: any function of one level, by a table. Whoever builds the node fills that by its rules. */
#include "ops/quantized/levels.h"

static const char *const functions[] = {"identity",  "abs",        "elu",        "exp",   "gelu",
                                        "gelu_tanh", "hard_swish", "leaky_relu", "log",   "rsqrt",
                                        "sigmoid",   "sqrt",       "tanh",       "other", NULL};

static tauto_status infer(tauto_symbols *symbols, tauto_node *node) {
  TAUTO_TRY(tauto_infer_levels_like_input(symbols, node));
  const tauto_type *table = &node->in[1]->type;
  TAUTO_VALID(table->dtype == node->out[0]->type.dtype && tauto_holds_levels(table->dtype) && table->rank == 1 &&
                  tauto_dim_is(table->dims[0], (int64_t)1 << tauto_dtype_bits(node->in[0]->type.dtype)),
              "%s is no table for %s", tauto_type_show(table).chars, tauto_dtype_name(node->in[0]->type.dtype));
  return TAUTO_OK;
}

static void look_up(const tauto_call *call, const void *context, int64_t first, int64_t end) {
  const tauto_tensor x = {.dtype = call->in->dtype, .data = call->in->data};
  const void *table = call->in[1].data;
  void *y = call->out->data;
  int64_t lowest = tauto_lowest_level(x.dtype);
  if (call->out->dtype == TAUTO_INT16)
    for (int64_t i = first; i < end; i++) ((int16_t *)y)[i] = ((const int16_t *)table)[tauto_level_at(&x, i) - lowest];
  else
    for (int64_t i = first; i < end; i++) ((uint8_t *)y)[i] = ((const uint8_t *)table)[tauto_level_at(&x, i) - lowest];
}

static tauto_status reference(const tauto_call *call) {
  tauto_fill_in_runs(call, look_up, NULL);
  return TAUTO_OK;
}

/* Below zero, a root or a logarithm is what it is at zero, since no level stands for NaN. */
static tauto_value *emit_function(tauto_builder *b, const tauto_quantized_attrs *attrs, tauto_value *x) {
  switch ((tauto_table_function)attrs->function) {
    case TAUTO_TABLE_IDENTITY:
    case TAUTO_TABLE_OTHER: break;
    case TAUTO_TABLE_ABS: return EMIT(b, abs, x);
    case TAUTO_TABLE_ELU: return EMIT(b, elu, x);
    case TAUTO_TABLE_EXP: return EMIT(b, exp, x);
    case TAUTO_TABLE_GELU: return EMIT(b, gelu, x);
    case TAUTO_TABLE_GELU_TANH: return EMIT_ATTRS(b, gelu, &(tauto_gelu_attrs){.approximate = true}, x);
    case TAUTO_TABLE_HARD_SWISH: return EMIT(b, hard_swish, x);
    case TAUTO_TABLE_LEAKY_RELU:
      return EMIT_ATTRS(b, leaky_relu, &(tauto_slope_attrs){.alpha = (float)attrs->slope}, x);
    case TAUTO_TABLE_LOG: return EMIT(b, log, EMIT(b, relu, x));
    case TAUTO_TABLE_RSQRT: return EMIT(b, reciprocal, EMIT(b, sqrt, EMIT(b, relu, x)));
    case TAUTO_TABLE_SIGMOID: return EMIT(b, sigmoid, x);
    case TAUTO_TABLE_SQRT: return EMIT(b, sqrt, EMIT(b, relu, x));
    case TAUTO_TABLE_TANH: return EMIT(b, tanh, x);
  }
  return x;
}

static tauto_value *decompose(tauto_builder *b, const tauto_node *node) {
  if (tauto_quantized_of(node)->function == TAUTO_TABLE_OTHER) {
    double lowest = (double)tauto_lowest_level(node->in[0]->type.dtype);
    return EMIT_AXIS(b, gather, 0, node->in[1],
                     EMIT_SCALAR(b, sub, tauto_emit_cast(b, node->in[0], TAUTO_INT32), lowest));
  }
  return tauto_emit_result(b, node, emit_function(b, tauto_quantized_of(node), tauto_emit_operand(b, node, 0)));
}

/* The table is no image, and so this operator does not count as element-wise. */
static bool relabel(tauto_relabel *r) { return true; }

const tauto_op tauto_op_quantized_function = {
    TAUTO_QUANTIZED("QuantizedFunction", 2, 2, 0, TAUTO_WORD(tauto_quantized_attrs, function, functions), ),
    .infer = infer, .reference = reference, .decompose = decompose, .relabel = relabel};
