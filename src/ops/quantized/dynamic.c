/* The products of floats and int8 weights, which quantise each sample or row over its own range as they run. */
#include "ops/quantized/dynamic.h"
#include "math/sample_grid.h"
#include "ops/catalog/ranged.h"
#include "ops/core/ranges.h"

static bool is_conv(const tauto_node *node) { return node->op == &tauto_op_dynamic_quantized_conv; }

static bool is_transposed(const tauto_node *node) {
  return is_conv(node) && tauto_quantized_of(node)->window.transposed;
}

static const tauto_op *twin_of(const tauto_node *node) {
  return is_transposed(node) ? &tauto_op_conv_transpose : is_conv(node) ? &tauto_op_conv : &tauto_op_gemm;
}

static int channel_axis(const tauto_node *node) { return is_conv(node) ? tauto_window_channel_axis(node) : 1; }

static bool is_float_list(const tauto_value *list, tauto_dim length) {
  return list->type.dtype == TAUTO_FLOAT32 && list->type.rank == 1 && !tauto_dim_differs(list->type.dims[0], length);
}

static bool has_blocks(const tauto_node *node) { return node->in[TAUTO_PRODUCT_SCALES]->type.rank == 2; }

/* The longest block is one whose sums still fit float32, as TFLite's kernel needs. */
static bool blocks_suit_weights(const tauto_node *node) {
  enum { LONGEST_BLOCK = 1 << 14 };
  const tauto_value *scales = node->in[TAUTO_PRODUCT_SCALES], *weights = node->in[TAUTO_PRODUCT_WEIGHTS];
  if (is_conv(node) || !tauto_is_float(scales) || !tauto_type_is_fixed(&scales->type) ||
      !tauto_type_is_fixed(&weights->type))
    return false;
  tauto_tensor s = tauto_shape_of(scales), w = tauto_shape_of(weights);
  return s.count && w.count && s.dims[0] == w.dims[0] && w.dims[1] % s.dims[1] == 0 &&
         w.dims[1] / s.dims[1] <= LONGEST_BLOCK;
}

static tauto_status infer(tauto_symbols *symbols, tauto_node *node) {
  const tauto_value *scales = node->in[TAUTO_PRODUCT_SCALES], *bias = tauto_node_input(node, TAUTO_PRODUCT_BIAS);
  const tauto_type *x = &node->in[0]->type, *weights = &node->in[TAUTO_PRODUCT_WEIGHTS]->type;
  TAUTO_REQUIRE(x->dtype == TAUTO_FLOAT32 && weights->dtype == TAUTO_INT8 && x->rank >= 0 && weights->rank >= 0,
                TAUTO_UNSUPPORTED, "%s of %s and %s is not supported", node->op->name, tauto_type_show(x).chars,
                tauto_type_show(weights).chars);
  TAUTO_VALID(!is_transposed(node) || tauto_quantized_of(node)->window.groups == 1,
              "a transposed %s cannot have groups", node->op->name);
  tauto_node plain = *node;
  plain.op = twin_of(node);
  plain.in_count = 2;
  TAUTO_TRY(plain.op->infer(symbols, &plain));
  tauto_dim channels = node->out[0]->type.dims[channel_axis(node)];
  TAUTO_VALID(has_blocks(node) ? blocks_suit_weights(node)
                               : is_float_list(scales, channels) || (tauto_is_float(scales) && scales->type.rank == 0),
              "the weights do not have one scale for each output channel or block");
  TAUTO_VALID(!bias || is_float_list(bias, channels), "the bias does not have one value for each output channel");
  return TAUTO_OK;
}

/* With a row for each block, an ordinary DequantizeLinear does. */
static tauto_value *dequantized_weights(tauto_builder *b, const tauto_node *node) {
  tauto_value *weights = node->in[TAUTO_PRODUCT_WEIGHTS], *levels = weights, *scales = node->in[TAUTO_PRODUCT_SCALES];
  if (has_blocks(node)) {
    levels = EMIT_RESHAPE(b, weights, tauto_shape_of(scales).count, -1);
    scales = EMIT_RESHAPE(b, scales, -1);
  }
  tauto_value *zeros = tauto_emit_full(b, weights, 0, EMIT(b, shape, scales));
  tauto_value *y = EMIT_AXIS(b, dequantize_linear, is_transposed(node), levels, scales, zeros);
  return has_blocks(node) ? tauto_emit_shaped_like(b, y, weights) : y;
}

static tauto_value *decompose(tauto_builder *b, const tauto_node *node) {
  tauto_fake_quantize_attrs rounding = {.asymmetric = tauto_quantized_of(node)->asymmetric};
  for (int axis = 1; axis < node->in[0]->type.rank; axis++) rounding.axes.at[rounding.axes.count++] = axis;
  tauto_value *x = EMIT_ATTRS(b, dynamic_fake_quantize, &rounding, node->in[0]);
  tauto_value *in[] = {tauto_emit_decomposed(b, x), dequantized_weights(b, node),
                       tauto_node_input(node, TAUTO_PRODUCT_BIAS)};
  return tauto_emit_list(b, twin_of(node), node->attrs, in, TAUTO_COUNT(in));
}

static double products(const tauto_node *node) { return twin_of(node)->products(node); }

/* ---- The reference ---- */

static tauto_sample_grid grid_of(const float *x, int64_t length, bool asymmetric) {
  tauto_sample_range r = {0};
  for (int64_t i = 0; i < length; i++) r = tauto_join_ranges(r, (tauto_sample_range){.least = x[i], .most = x[i]});
  return tauto_sample_grid_of(r, asymmetric);
}

static int16_t level_on(tauto_sample_grid grid, float x) {
  double level = x * grid.per_step;
  level = level > grid.high ? grid.high : level < grid.low ? grid.low : isnan(level) ? 0 : level;
  return (int16_t)(level + copysign(0.5, level));
}

static bool quantize_samples(const void *context, int64_t first, int64_t end, int worker) {
  const tauto_dynamic_product *p = context;
  int64_t length = p->levels.count / p->steps.count;
  for (int64_t sample = first; sample < end; sample++) {
    const float *x = (const float *)p->call->in->data + sample * length;
    int16_t *levels = (int16_t *)p->levels.data + sample * length;
    tauto_sample_grid grid = grid_of(x, length, tauto_quantized_of(p->call->node)->asymmetric);
    ((float *)p->steps.data)[sample] = grid.step;
    ((int32_t *)p->zeros.data)[sample] = INT8_MIN - grid.low;
    for (int64_t i = 0; i < length; i++) levels[i] = level_on(grid, x[i]);
  }
  return true;
}

/* Leaves the int32 sums in the memory of the result. With scales of 1, that rule changes no sum. */
static tauto_status sum_levels(const tauto_dynamic_product *p) {
  const tauto_call *call = p->call;
  tauto_quantized_attrs attrs = tauto_quantized_attrs_for(TAUTO_INT32, (tauto_quantization){.scale = 1});
  attrs.window = tauto_quantized_of(call->node)->window;
  attrs.rescale = TAUTO_RESCALE_SHORT;
  tauto_node node = *call->node;
  node.op = is_conv(call->node) ? &tauto_op_quantized_conv : &tauto_op_quantized_gemm;
  node.attrs = &attrs;
  node.in_count = 2;
  tauto_tensor in[] = {p->levels, call->in[TAUTO_PRODUCT_WEIGHTS]}, sums = *call->out;
  sums.dtype = TAUTO_INT32;
  return node.op->reference(&(tauto_call){.node = &node, .in = in, .out = &sums, .threads = call->threads});
}

static void scale_sums(const tauto_call *call, const void *context, int64_t first, int64_t end) {
  const tauto_dynamic_product *p = context;
  const tauto_tensor *y = call->out;
  const float *bias = tauto_dynamic_bias(call);
  int axis = channel_axis(call->node);
  bool in_turn = tauto_quantized_of(call->node)->scales_in_turn;
  enum { SAMPLE, OUTER, CHANNEL, INNER, AXES };
  int64_t at[AXES], dims[] = {y->dims[0], tauto_product(y->dims + 1, axis - 1), y->dims[axis],
                              tauto_product(y->dims + axis + 1, y->rank - axis - 1)};
  tauto_index_of(first, dims, AXES, at);
  for (; first < end; first++, tauto_next_index(at, dims, AXES)) {
    int32_t sum;
    memcpy(&sum, (const float *)y->data + first, sizeof sum);
    float step = ((const float *)p->steps.data)[at[SAMPLE]];
    float scale = tauto_dynamic_weight_scale(call, at[CHANNEL]);
    float product = in_turn ? (float)sum * scale * step : (float)sum * (step * scale);
    tauto_put_real(tauto_elements_as(y, TAUTO_FLOAT32), first, product + (bias ? bias[at[CHANNEL]] : 0));
  }
}

static tauto_status multiply(const tauto_call *call, tauto_dynamic_product *p) {
  const tauto_tensor *x = call->in;
  TAUTO_TRY(tauto_tensor_new(&p->levels, TAUTO_INT16, x->rank, x->dims));
  TAUTO_TRY(tauto_tensor_new(&p->steps, TAUTO_FLOAT32, 1, x->dims));
  TAUTO_TRY(tauto_tensor_new(&p->zeros, TAUTO_INT32, 1, x->dims));
  tauto_for_ranges(call, x->dims[0], 2 * x->count / x->dims[0], quantize_samples, p);
  if (is_transposed(call->node)) return tauto_dynamic_conv_transposed(p);
  if (has_blocks(call->node)) {
    tauto_dynamic_gemm_in_blocks(p);
    return TAUTO_OK;
  }
  TAUTO_TRY(sum_levels(p));
  tauto_fill_in_runs(call, scale_sums, p);
  return TAUTO_OK;
}

static tauto_status reference(const tauto_call *call) {
  tauto_dynamic_product p = {.call = call};
  tauto_status status = multiply(call, &p);
  tauto_tensor_release(&p.levels);
  tauto_tensor_release(&p.steps);
  tauto_tensor_release(&p.zeros);
  return status;
}

#define DYNAMIC_PRODUCT(op_name, more_traits)                                            \
  .name = (op_name), .least_inputs = 3, .most_inputs = 4,                                \
  .traits = TAUTO_OP_COMPOSITE | TAUTO_OP_QUANTIZED | TAUTO_OP_ANY_RANK | (more_traits), \
  .numerics = TAUTO_NUMERIC_DISCRETE,                                                    \
  TAUTO_ATTRS(tauto_quantized_attrs, TAUTO_INT(tauto_quantized_attrs, asymmetric, 0),    \
              TAUTO_INT(tauto_quantized_attrs, scales_in_turn, 0)),                      \
  .infer = infer, .reference = reference, .decompose = decompose, .products = products

const tauto_op tauto_op_dynamic_quantized_gemm = {DYNAMIC_PRODUCT("DynamicQuantizedGemm", 0)};
const tauto_op tauto_op_dynamic_quantized_conv = {DYNAMIC_PRODUCT("DynamicQuantizedConv", TAUTO_OP_WINDOW),
                                                  .relabel = tauto_window_relabel,
                                                  .channel_axis = tauto_window_channel_axis};

/* ---- QuantizeSamples ---- */

static tauto_status infer_samples(tauto_symbols *symbols, tauto_node *node) {
  tauto_type *levels = &node->out[TAUTO_SAMPLE_LEVELS]->type;
  *levels = node->in[0]->type;
  if (!((const tauto_sample_attrs *)node->attrs)->gives_floats) levels->dtype = TAUTO_UINT8;
  node->out[TAUTO_SAMPLE_STEPS]->type = (tauto_type){.dtype = TAUTO_FLOAT32, .rank = 1, .dims = {levels->dims[0]}};
  node->out[TAUTO_SAMPLE_ZEROS]->type = (tauto_type){.dtype = TAUTO_UINT8, .rank = 1, .dims = {levels->dims[0]}};
  return TAUTO_OK;
}

static tauto_status reference_of_samples(const tauto_call *call) {
  const tauto_sample_attrs *attrs = call->node->attrs;
  int64_t samples = call->in->dims[0], length = call->in->count / samples;
  for (int64_t sample = 0; sample < samples; sample++) {
    const float *x = (const float *)call->in->data + sample * length;
    tauto_sample_grid grid = grid_of(x, length, attrs->asymmetric);
    tauto_set_real(&call->out[TAUTO_SAMPLE_STEPS], sample, grid.step);
    tauto_set_int(&call->out[TAUTO_SAMPLE_ZEROS], sample, -grid.low);
    for (int64_t i = 0; i < length; i++)
      tauto_set_real(&call->out[TAUTO_SAMPLE_LEVELS], sample * length + i,
                     level_on(grid, x[i]) - (attrs->gives_floats ? 0 : grid.low));
  }
  return TAUTO_OK;
}

const tauto_op tauto_op_quantize_samples = {
    .name = "QuantizeSamples",
    .least_inputs = 1,
    .most_inputs = 1,
    .traits = TAUTO_OP_SPLITS,
    .numerics = TAUTO_NUMERIC_DISCRETE,
    TAUTO_ATTRS(tauto_sample_attrs, TAUTO_INT(tauto_sample_attrs, asymmetric, 0),
                TAUTO_INT(tauto_sample_attrs, gives_floats, 0)),
    .infer = infer_samples,
    .reference = reference_of_samples};
