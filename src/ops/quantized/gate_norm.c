/* QuantizedGateNorm: the layer normalisation of a gate's sums in TFLite's integer LSTM. */
#include "ops/core/ranges.h"
#include "ops/quantized/levels.h"

enum { WEIGHTS = 1, BIAS };
/* The mean and the normalised levels have so many bits after their point. */
enum { FRACTION_BITS = 10, ONE = 1 << FRACTION_BITS };

static bool is_list(const tauto_value *list, tauto_dtype dtype, tauto_dim length) {
  return list->type.dtype == dtype && list->type.rank == 1 && !tauto_dim_differs(list->type.dims[0], length);
}

static tauto_status infer(tauto_symbols *symbols, tauto_node *node) {
  const tauto_type *x = &node->in[0]->type;
  TAUTO_VALID(x->dtype == TAUTO_INT16 && x->rank == 2 && is_list(node->in[WEIGHTS], TAUTO_INT16, x->dims[1]) &&
                  is_list(node->in[BIAS], TAUTO_INT32, x->dims[1]),
              "a gate's normalisation needs a weight of int16 and a bias of int32 for each unit");
  return tauto_infer_levels_like_input(symbols, node);
}

/* A row that hardly varies is taken to have this variance. */
static int64_t least_variance(const tauto_quantized_attrs *attrs) {
  return (int64_t)fminf(fmaxf(10000 * (float)attrs->other.scale, 1), 0x1p30F);
}

static bool normalize_rows(const void *context, int64_t first, int64_t end, int worker) {
  const tauto_call *call = context;
  const tauto_quantized_attrs *attrs = tauto_quantized_of(call->node);
  const int16_t *weights = call->in[WEIGHTS].data;
  const int32_t *bias = call->in[BIAS].data;
  int64_t units = call->in->dims[1], square = (int64_t)ONE * ONE;
  tauto_multiplier to_result = tauto_multiplier_of(attrs->other.scale / attrs->y.scale, TAUTO_RESCALE_TWICE);
  for (int64_t row = first; row < end; row++) {
    const int16_t *x = (const int16_t *)call->in->data + row * units;
    int64_t sum = 0, squares = 0;
    for (int64_t i = 0; i < units; i++) {
      sum += x[i];
      squares += (int64_t)x[i] * x[i];
    }
    int64_t mean = sum * ONE / units, variance = (squares * (square / units) - mean * mean) / square;
    tauto_multiplier inverse = tauto_inverse_root(variance < 1 ? least_variance(attrs) : variance);
    for (int64_t i = 0; i < units; i++) {
      int64_t weighted = tauto_rescale((int64_t)x[i] * ONE - mean, &inverse) * weights[i] + bias[i];
      int64_t y = tauto_rescale(tauto_shift_half_away(weighted, FRACTION_BITS), &to_result);
      tauto_store_levels(call, (tauto_line){.first = row * units + i, .step = 1, .count = 1}, &y);
    }
  }
  return true;
}

static tauto_status reference(const tauto_call *call) {
  tauto_for_ranges(call, call->in->dims[0], 8 * call->in->dims[1], normalize_rows, call);
  return TAUTO_OK;
}

static tauto_value *decompose(tauto_builder *b, const tauto_node *node) {
  const tauto_quantized_attrs *attrs = tauto_quantized_of(node);
  tauto_value *x = tauto_emit_operand(b, node, 0), *weights = tauto_emit_operand(b, node, WEIGHTS);
  tauto_value *bias = EMIT_SCALAR(b, mul, tauto_emit_cast(b, node->in[BIAS], TAUTO_FLOAT32), attrs->other.scale / ONE);
  tauto_norm_attrs norm = {.axis = -1, .epsilon = (float)(attrs->x.scale * attrs->x.scale / ONE)};
  return tauto_emit_result(b, node, EMIT_ATTRS(b, layer_norm, &norm, x, weights, bias));
}

const tauto_op tauto_op_quantized_gate_norm = {TAUTO_QUANTIZED("QuantizedGateNorm", 3, 3, 0, ), .infer = infer,
                                               .reference = reference, .decompose = decompose};
