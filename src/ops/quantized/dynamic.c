/* The products of floats and int8 weights, which quantise each sample or row over its own range as they run. */
#include <float.h>
#include <stdlib.h>

#include "ops/core/ranges.h"
#include "ops/quantized/dynamic.h"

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
  TAUTO_VALID(is_float_list(scales, channels) || (tauto_is_float(scales) && scales->type.rank == 0),
              "the weights do not have one scale for each output channel");
  TAUTO_VALID(!bias || is_float_list(bias, channels), "the bias does not have one value for each output channel");
  return TAUTO_OK;
}

static tauto_value *decompose(tauto_builder *b, const tauto_node *node) {
  tauto_fake_quantize_attrs rounding = {.asymmetric = tauto_quantized_of(node)->asymmetric};
  for (int axis = 1; axis < node->in[0]->type.rank; axis++) rounding.axes.at[rounding.axes.count++] = axis;
  tauto_value *x = EMIT_ATTRS(b, dynamic_fake_quantize, &rounding, node->in[0]),
              *scales = node->in[TAUTO_PRODUCT_SCALES];
  tauto_value *zeros = tauto_emit_full(b, node->in[TAUTO_PRODUCT_WEIGHTS], 0, EMIT(b, shape, scales));
  tauto_value *in[] = {
      tauto_emit_decomposed(b, x),
      EMIT_AXIS(b, dequantize_linear, is_transposed(node), node->in[TAUTO_PRODUCT_WEIGHTS], scales, zeros),
      tauto_node_input(node, TAUTO_PRODUCT_BIAS)};
  return tauto_emit_list(b, twin_of(node), node->attrs, in, TAUTO_COUNT(in));
}

static double products(const tauto_node *node) { return twin_of(node)->products(node); }

/* ---- The reference ---- */

typedef struct {
  float step, per_step;
  int32_t low, high; /* the levels' range, less the zero point */
} sample_grid;

static sample_grid grid_of(float least, float most, bool asymmetric) {
  enum { STEPS = INT8_MAX - INT8_MIN };
  float range = asymmetric ? most - least : fmaxf(most, -least);
  if (!(range > 0 && range < INFINITY)) return (sample_grid){.step = range == 0 ? 1 : NAN};
  if (!asymmetric)
    return (sample_grid){.step = range / INT8_MAX, .per_step = INT8_MAX / range, .low = -INT8_MAX, .high = INT8_MAX};
  float step = range / STEPS;
  double zero =
      1 - least / (double)step < most / (double)step ? INT8_MIN - least / (double)step : INT8_MAX - most / (double)step;
  int32_t whole = (int32_t)round(fmin(fmax(zero, INT8_MIN), INT8_MAX));
  return (sample_grid){.step = step, .per_step = 1 / step, .low = INT8_MIN - whole, .high = INT8_MAX - whole};
}

static bool quantize_samples(const void *context, int64_t first, int64_t end, int worker) {
  const tauto_dynamic_product *p = context;
  int64_t length = p->levels.count / p->steps.count;
  for (int64_t sample = first; sample < end; sample++) {
    const float *x = (const float *)p->call->in->data + sample * length;
    int16_t *levels = (int16_t *)p->levels.data + sample * length;
    float least = 0, most = 0;
    for (int64_t i = 0; i < length; i++) {
      least = x[i] < least ? x[i] : least;
      most = x[i] > most ? x[i] : isnan(x[i]) ? INFINITY : most;
    }
    sample_grid grid = grid_of(least, most, tauto_quantized_of(p->call->node)->asymmetric);
    ((float *)p->steps.data)[sample] = grid.step;
    for (int64_t i = 0; i < length; i++) {
      double level = x[i] * grid.per_step;
      level = level > grid.high ? grid.high : level < grid.low ? grid.low : isnan(level) ? 0 : level;
      levels[i] = (int16_t)(level + copysign(0.5, level));
    }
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
  tauto_for_ranges(call, x->dims[0], 2 * x->count / x->dims[0], quantize_samples, p);
  if (is_transposed(call->node)) return tauto_dynamic_conv_transposed(p);
  TAUTO_TRY(sum_levels(p));
  tauto_fill_in_runs(call, scale_sums, p);
  return TAUTO_OK;
}

static tauto_status reference(const tauto_call *call) {
  tauto_dynamic_product p = {.call = call};
  tauto_status status = multiply(call, &p);
  tauto_tensor_release(&p.levels);
  tauto_tensor_release(&p.steps);
  return status;
}

/* ---- The same bits from operators on floats ---- */

enum { STEP, PER_STEP, LOW, HIGH, GRID_PARTS };

static tauto_status infer_grids(tauto_symbols *symbols, tauto_node *node) {
  for (int i = 0; i < node->out_count; i++) node->out[i]->type = node->in[0]->type;
  return TAUTO_OK;
}

static tauto_status find_grids(const tauto_call *call) {
  const float *least = call->in[0].data, *most = call->in[1].data;
  for (int64_t i = 0; i < call->in->count; i++) {
    sample_grid grid = grid_of(fminf(least[i], 0), isnan(most[i]) ? INFINITY : fmaxf(most[i], 0),
                               tauto_quantized_of(call->node)->asymmetric);
    const float parts[] = {
        [STEP] = grid.step, [PER_STEP] = grid.per_step, [LOW] = (float)grid.low, [HIGH] = (float)grid.high};
    for (int part = 0; part < GRID_PARTS; part++) ((float *)call->out[part].data)[i] = parts[part];
  }
  return TAUTO_OK;
}

/* It takes the least and the greatest element of each sample, and gives the parts of its grid. */
static const tauto_op sample_grids = {
    .name = "SampleGrids",
    .least_inputs = 2,
    .most_inputs = 2,
    .traits = TAUTO_OP_SPLITS,
    .numerics = TAUTO_NUMERIC_DISCRETE,
    TAUTO_ATTRS(tauto_quantized_attrs, TAUTO_INT(tauto_quantized_attrs, asymmetric, 0)),
    .infer = infer_grids,
    .reference = find_grids};

/* Whether float32 holds every sum of some of an output's terms, whatever the levels. */
static bool sums_fit_float32(const tauto_tensor *weights, bool asymmetric) {
  if (!weights || weights->count == 0) return false;
  int64_t terms = weights->count / weights->dims[0];
  for (const int8_t *row = weights->data, *end = row + weights->count; row < end; row += terms) {
    int64_t total = 0;
    for (int64_t i = 0; i < terms; i++) total += abs(row[i]);
    if (total * (asymmetric ? UINT8_MAX : INT8_MAX) > 1 << FLT_MANT_DIG) return false;
  }
  return true;
}

static tauto_value *levels_on(tauto_builder *b, tauto_value *x, tauto_value *const *grid) {
  tauto_value *level = EMIT(b, mul, x, grid[PER_STEP]);
  /* A range so narrow that its steps are countless makes NaN of a zero. */
  level = EMIT(b, where, EMIT(b, is_nan, level), tauto_const_like(b, level, 0), level);
  level = EMIT(b, min, EMIT(b, max, level, grid[LOW]), grid[HIGH]);
  /* A whole half would also lift the float just below a half. */
  tauto_value *size = EMIT(b, floor, EMIT_SCALAR(b, add, EMIT(b, abs, level), 0x1.fffffep-2));
  return EMIT(b, mul, size, EMIT(b, sign, level));
}

tauto_value *tauto_emit_dynamic_product_of_floats(tauto_builder *b, const tauto_node *node) {
  tauto_value *x = node->in[0], *weights = node->in[TAUTO_PRODUCT_WEIGHTS],
              *bias = tauto_node_input(node, TAUTO_PRODUCT_BIAS);
  if (is_transposed(node) || !sums_fit_float32(weights->constant, tauto_quantized_of(node)->asymmetric)) return NULL;
  int rank = x->type.rank, axis = channel_axis(node);
  tauto_ints all = tauto_ints_range(rank);
  tauto_value *axes = tauto_const_ints(b, all.at + 1, rank - 1), *ends[2];
  ends[0] = tauto_emit_reduce(b, &tauto_op_reduce_min, x, axes, true);
  ends[1] = tauto_emit_reduce(b, &tauto_op_reduce_max, x, axes, true);
  const tauto_node *grid = tauto_emit_node(b, &sample_grids, node->attrs, ends, 2, GRID_PARTS);
  if (!grid) return NULL;
  tauto_value *scales = tauto_emit_cast(b, node->in[TAUTO_PRODUCT_SCALES], TAUTO_FLOAT32), *step = grid->out[STEP];
  if (scales && scales->type.rank) scales = tauto_emit_along(b, scales, axis, rank);
  bool in_turn = tauto_quantized_of(node)->scales_in_turn;
  if (!in_turn) scales = EMIT(b, mul, step, scales);
  tauto_value *in[] = {levels_on(b, x, grid->out), NULL};
  in[1] = tauto_emit_cast(b, weights, TAUTO_FLOAT32);
  tauto_value *y = EMIT(b, mul, tauto_emit_list(b, twin_of(node), node->attrs, in, 2), scales);
  if (in_turn) y = EMIT(b, mul, y, step);
  return bias ? EMIT(b, add, y, tauto_emit_along(b, bias, axis, rank)) : EMIT_SCALAR(b, add, y, 0);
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
