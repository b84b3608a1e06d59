#include "ops/quantized/product.h"

/* Rows are whole vectors, so that the compiler's loops over them need no tails. */
enum { LANES = 8, ROWS = 2, COLUMNS = 4 };

tauto_status tauto_product_open(const tauto_call *call, int64_t depth, int64_t channels, tauto_level_product *p) {
  const tauto_node *node = call->node;
  const tauto_quantized_attrs *attrs = tauto_quantized_of(node);
  tauto_dtype weights = call->in[TAUTO_PRODUCT_WEIGHTS].dtype;
  int64_t worst_zero = tauto_node_input(node, TAUTO_PRODUCT_ZEROS) ? tauto_lowest_level(weights) : attrs->other.zero;
  int64_t largest = tauto_farthest_level(call->in[0].dtype, attrs->x.zero) * tauto_farthest_level(weights, worst_zero);
  *p = (tauto_level_product){
      .call = call, .pitch = tauto_ceil_div(depth, LANES) * LANES, .exact_terms = INT32_MAX / tauto_max(largest, 1)};
  TAUTO_NEED_MEMORY(p->multipliers = tauto_arena_alloc(&p->arena, (size_t)channels, sizeof *p->multipliers));
  TAUTO_NEED_MEMORY(p->bias = tauto_arena_alloc(&p->arena, (size_t)channels, sizeof *p->bias));
  const tauto_tensor *scales = tauto_node_input(node, TAUTO_PRODUCT_SCALES) ? &call->in[TAUTO_PRODUCT_SCALES] : NULL;
  for (int64_t i = 0; i < channels; i++) {
    double scale = scales ? tauto_get_real(scales, i % scales->count) : attrs->other.scale;
    p->multipliers[i] = tauto_result_multiplier(attrs, scale);
    if (tauto_node_input(node, TAUTO_PRODUCT_BIAS))
      p->bias[i] = tauto_saturate(tauto_get_int(&call->in[TAUTO_PRODUCT_BIAS], i), 48);
  }
  return TAUTO_OK;
}

int16_t *tauto_product_rows(tauto_level_product *p, int64_t count) {
  return tauto_arena_alloc(&p->arena, (size_t)count, (size_t)tauto_max(p->pitch, 1) * sizeof(int16_t));
}

static void load_row(const tauto_tensor *operand, tauto_line line, int64_t zero, int16_t *restrict row) {
  const tauto_tensor x = {.dtype = operand->dtype, .data = operand->data};
  for (int64_t i = 0; i < line.count; i++)
    row[i] = (int16_t)(tauto_level_at(&x, line.first + i * line.step) - (int32_t)zero);
}

void tauto_product_load(const tauto_level_product *p, tauto_line line, int16_t *row) {
  load_row(p->call->in, line, tauto_quantized_of(p->call->node)->x.zero, row);
}

void tauto_product_load_weights(const tauto_level_product *p, int64_t channel, tauto_line line, int16_t *row) {
  const tauto_call *call = p->call;
  int64_t zero = tauto_quantized_of(call->node)->other.zero;
  if (tauto_node_input(call->node, TAUTO_PRODUCT_ZEROS))
    zero = tauto_level_at(&call->in[TAUTO_PRODUCT_ZEROS], channel % call->in[TAUTO_PRODUCT_ZEROS].count);
  load_row(&call->in[TAUTO_PRODUCT_WEIGHTS], line, zero, row);
}

/* ---- Sums ---- */

typedef int64_t block_sums[ROWS][TAUTO_LEVELS_AT_ONCE];

/* Adds the products from term `first` up to `end`, whose sums fit in int32. */
static void add_products(const int16_t *const *rows, const int16_t *const *weights, int64_t first, int64_t end,
                         block_sums sums, int64_t column) {
  int32_t part[ROWS][COLUMNS] = {0};
  for (int64_t k = 0; k < (end - first) / LANES * LANES; k++)
    for (int r = 0; r < ROWS; r++)
      for (int c = 0; c < COLUMNS; c++) part[r][c] += rows[r][first + k] * weights[c][first + k];
  for (int r = 0; r < ROWS; r++)
    for (int c = 0; c < COLUMNS; c++) sums[r][column + c] += part[r][c];
}

static void sum_columns(const tauto_level_product *p, const int16_t *const *rows, const int16_t *const *weights,
                        block_sums sums, int64_t column) {
  int64_t run = p->exact_terms / LANES * LANES;
  for (int r = 0; r < ROWS; r++)
    for (int c = 0; c < COLUMNS; c++) {
      sums[r][column + c] = 0;
      for (int64_t k = 0; !run && k < p->pitch; k++) sums[r][column + c] += rows[r][k] * weights[c][k];
    }
  for (int64_t k = 0; run && k < p->pitch; k += run)
    add_products(rows, weights, k, tauto_min(k + run, p->pitch), sums, column);
}

static void store_sums(const tauto_level_product *p, int64_t channel, const int64_t *sums, tauto_line line) {
  const tauto_tensor *y = p->call->out;
  for (int64_t i = 0, at = line.first; i < line.count; i++, at += line.step) {
    int64_t sum = sums[i] + p->bias[channel + i];
    if (y->dtype == TAUTO_FLOAT32)
      ((float *)y->data)[at] = (float)sum * (float)p->multipliers[channel + i].factor;
    else
      ((uint32_t *)y->data)[at] = (uint32_t)sum;
  }
}

void tauto_product_finish(const tauto_level_product *p, int64_t channel, int64_t *restrict sums, tauto_line line) {
  if (tauto_gives_sums(p->call->node)) {
    store_sums(p, channel, sums, line);
    return;
  }
  const float *shifts =
      tauto_node_input(p->call->node, TAUTO_PRODUCT_SHIFTS) ? p->call->in[TAUTO_PRODUCT_SHIFTS].data : NULL;
  for (int64_t i = 0, at = channel; i < line.count; i++, at++) {
    int64_t sum = sums[i] + p->bias[at];
    sums[i] = shifts ? tauto_nearest_level(fmaf((float)sum, (float)p->multipliers[at].factor, shifts[at]))
                     : tauto_rescale(sum, &p->multipliers[at]);
  }
  tauto_store_levels(p->call, line, sums);
}

/* Beyond the last row or channel, the last is taken again. */
static void multiply_rows(const tauto_level_product *p, const tauto_product_block *block, int64_t row, int64_t first,
                          int64_t count) {
  block_sums sums;
  const int16_t *rows[ROWS], *weights[COLUMNS];
  for (int r = 0; r < ROWS; r++) rows[r] = block->rows + tauto_min(row + r, block->row_count - 1) * p->pitch;
  for (int64_t column = 0; column < count; column += COLUMNS) {
    for (int c = 0; c < COLUMNS; c++)
      weights[c] = block->weights + (first + tauto_min(column + c, count - 1)) * p->pitch;
    sum_columns(p, rows, weights, sums, column);
  }
  int64_t channel = block->channel + first, step = block->channel_step;
  for (int r = 0; r < ROWS && row + r < block->row_count; r++)
    tauto_product_finish(p, channel, sums[r],
                         (tauto_line){.first = block->to[row + r] + channel * step, .step = step, .count = count});
}

void tauto_product_multiply(const tauto_level_product *p, const tauto_product_block *block) {
  for (int64_t first = 0; first < block->channel_count; first += TAUTO_LEVELS_AT_ONCE)
    for (int64_t row = 0; row < block->row_count; row += ROWS)
      multiply_rows(p, block, row, first, tauto_min(block->channel_count - first, TAUTO_LEVELS_AT_ONCE));
}

/* ---- Checks and decompositions ---- */

/* Whether a list, which may be NULL, has an element for each along an axis of a tensor. */
static bool runs_along(const tauto_value *list, const tauto_type *tensor, int axis) {
  if (!list) return true;
  if (list->type.rank != 1 || (tensor->rank >= 0 && (axis < -tensor->rank || axis >= tensor->rank))) return false;
  return tensor->rank < 0 || !tauto_dim_differs(list->type.dims[0], tensor->dims[tauto_axis_of(axis, tensor->rank)]);
}

tauto_status tauto_check_product(const tauto_node *node, int weights_axis, int result_axis) {
  const tauto_value *scales = tauto_node_input(node, TAUTO_PRODUCT_SCALES);
  const tauto_value *bias = tauto_node_input(node, TAUTO_PRODUCT_BIAS);
  TAUTO_TRY(tauto_check_operand(node, TAUTO_PRODUCT_WEIGHTS, tauto_quantized_of(node)->other));
  TAUTO_VALID(
      runs_along(scales, &node->in[TAUTO_PRODUCT_WEIGHTS]->type, weights_axis) && (!scales || tauto_is_float(scales)),
      "the weights do not have one scale for each output channel");
  const tauto_value *zeros = tauto_node_input(node, TAUTO_PRODUCT_ZEROS);
  const tauto_type *weights = &node->in[TAUTO_PRODUCT_WEIGHTS]->type;
  TAUTO_VALID(!zeros || (runs_along(zeros, weights, weights_axis) && zeros->type.dtype == weights->dtype &&
                         weights->dtype != TAUTO_INT16),
              "the weights do not have one 8-bit zero point for each output channel");
  const tauto_value *shifts = tauto_node_input(node, TAUTO_PRODUCT_SHIFTS);
  TAUTO_VALID(!shifts || (runs_along(shifts, &node->out[0]->type, result_axis) && shifts->type.dtype == TAUTO_FLOAT32 &&
                          tauto_quantized_of(node)->rescale == TAUTO_RESCALE_FLOAT32 && !tauto_gives_sums(node)),
              "the levels cannot have these shifts");
  TAUTO_VALID(runs_along(bias, &node->out[0]->type, result_axis) &&
                  (!bias || bias->type.dtype == TAUTO_INT32 || bias->type.dtype == TAUTO_INT64),
              "the bias does not have one wide integer for each output channel");
  return TAUTO_OK;
}

tauto_value *tauto_emit_product_weights(tauto_builder *b, const tauto_node *node, int weights_axis) {
  tauto_value *weights = node->in[TAUTO_PRODUCT_WEIGHTS], *scales = tauto_node_input(node, TAUTO_PRODUCT_SCALES);
  tauto_value *zeros = tauto_node_input(node, TAUTO_PRODUCT_ZEROS);
  if (!scales && !zeros) return tauto_emit_operand(b, node, TAUTO_PRODUCT_WEIGHTS);
  tauto_quantization shared = tauto_quantized_of(node)->other;
  if (!zeros) zeros = tauto_emit_full(b, weights, (double)shared.zero, EMIT(b, shape, scales));
  if (!scales) {
    tauto_value *scale = tauto_const_scalar(b, TAUTO_FLOAT32, shared.scale);
    scales = EMIT(b, expand, scale, EMIT(b, shape, zeros));
  }
  return EMIT_AXIS(b, dequantize_linear, weights_axis, weights, scales, zeros);
}

static tauto_value *emit_whole_bias(tauto_builder *b, const tauto_node *node) {
  const tauto_quantized_attrs *attrs = tauto_quantized_of(node);
  tauto_value *bias = tauto_node_input(node, TAUTO_PRODUCT_BIAS),
              *scales = tauto_node_input(node, TAUTO_PRODUCT_SCALES);
  if (!bias) return NULL;
  scales = scales ? EMIT_SCALAR(b, mul, scales, attrs->x.scale)
                  : tauto_const_scalar(b, TAUTO_FLOAT32, attrs->x.scale * attrs->other.scale);
  if (scales && scales->type.rank && !tauto_dim_equal(scales->type.dims[0], bias->type.dims[0])) /* in groups */
    scales = EMIT(b, tile, scales, EMIT(b, div, EMIT(b, shape, bias), EMIT(b, shape, scales)));
  /* No format dequantises int64. */
  if (bias->type.dtype == TAUTO_INT64 && !(bias->constant && tauto_tensor_fits(bias->constant, TAUTO_INT32)))
    return EMIT(b, mul, tauto_emit_cast(b, bias, TAUTO_FLOAT32), scales);
  return EMIT_AXIS(b, dequantize_linear, 0, tauto_emit_cast(b, bias, TAUTO_INT32), scales);
}

tauto_value *tauto_emit_product_bias(tauto_builder *b, const tauto_node *node) {
  tauto_value *bias = emit_whole_bias(b, node), *shifts = tauto_node_input(node, TAUTO_PRODUCT_SHIFTS);
  return shifts ? tauto_emit_add_bias(b, EMIT_SCALAR(b, mul, shifts, tauto_quantized_of(node)->y.scale), bias) : bias;
}
