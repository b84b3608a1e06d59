#include "engine/prepare/ranged_products.h"

#include <float.h>

#include "engine/core/filters.h"
#include "engine/core/prepared.h"
#include "engine/prepare/pack_integers.h"
#include "kernels/integer/block.h"
#include "ops/catalog/quantized.h"
#include "ops/catalog/ranged.h"
#include "passes/quantized/quantized.h"

static bool is_single(const tauto_value *value) {
  return tauto_type_is_fixed(&value->type) && tauto_type_elements(&value->type) == 1;
}

/* Such a convolution does better on the float32 kernels, whose sums of so few terms are exact. */
static bool is_depthwise(const tauto_window *window, const tauto_tensor *weights) {
  return window->groups > 1 && weights->dims[1] == 1 &&
         weights->count / weights->dims[0] * UINT8_MAX * UINT8_MAX <= 1 << FLT_MANT_DIG;
}

/* ---- ONNX ---- */

static bool has_one_zero(const tauto_value *levels, const tauto_value *zero) {
  return !zero || (zero->type.dtype == levels->type.dtype && is_single(zero));
}

static bool can_pack(const tauto_node *node) {
  const tauto_value *weights = node->in[TAUTO_INTEGER_W], *zeros = tauto_node_input(node, TAUTO_INTEGER_W_ZERO);
  return weights->constant && weights->constant->count &&
         (node->op->traits & TAUTO_OP_WINDOW || weights->type.rank == 2) &&
         (!zeros || (zeros->constant && (zeros->type.rank == 1 || is_single(zeros))));
}

static tauto_value *take_integer_product(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_value *x = node->in[0], *weights = node->in[TAUTO_INTEGER_W];
  if (x->type.rank < 2 || weights->type.rank < 2 || !has_one_zero(x, tauto_node_input(node, TAUTO_INTEGER_X_ZERO)))
    return NULL;
  tauto_ranged_attrs attrs = {0};
  bool convolves = node->op == &tauto_op_conv_integer;
  if (convolves) attrs.window = *(const tauto_window *)node->attrs;
  bool suits = convolves ? can_pack(node) && !is_depthwise(&attrs.window, weights->constant)
                         : can_pack(node) || has_one_zero(weights, tauto_node_input(node, TAUTO_INTEGER_W_ZERO));
  const tauto_op *op = convolves ? &tauto_op_ranged_conv : &tauto_op_ranged_matmul;
  return suits ? tauto_emit_list(&rewrite->builder, op, &attrs, node->in, node->in_count) : NULL;
}

/* Returns the ranged product that gives a value as plain sums to one reader, or NULL. */
static const tauto_node *plain_sums(const tauto_value *y) {
  return y->producer && tauto_is_ranged_product(y->producer) && y->producer->in_count <= TAUTO_RANGED_BIAS &&
                 tauto_only_reader(y)
             ? y->producer
             : NULL;
}

static bool runs_along_channels(const tauto_value *list, const tauto_node *product) {
  const tauto_type *own = &list->type, *y = &product->out[0]->type;
  if (!tauto_type_is_fixed(own) || own->rank > y->rank) return false;
  int axis = product->op == &tauto_op_ranged_conv ? tauto_window_channel_axis(product) : y->rank - 1;
  int own_axis = axis - y->rank + own->rank;
  int64_t count = tauto_shape_of(list).count;
  return count == 1 ||
         (own_axis >= 0 && tauto_dim_is(own->dims[own_axis], count) && tauto_dim_is(y->dims[axis], count));
}

/* The factors are mostly the input's scale times the weights', and the kernel multiplies those two itself. */
static void set_factors(tauto_builder *b, tauto_value *factors, tauto_value **in) {
  const tauto_node *product = tauto_producer_if(factors, &tauto_op_mul);
  for (int side = 0; product && side < 2 && !in[TAUTO_RANGED_STEPS]; side++) {
    if (!is_single(product->in[side])) continue;
    in[TAUTO_RANGED_STEPS] = EMIT_RESHAPE(b, product->in[side], 1);
    factors = product->in[!side];
  }
  in[TAUTO_RANGED_FACTORS] = EMIT_RESHAPE(b, factors, -1);
}

/* Cast(sums + bias) * factors, in which the bias is optional. */
static tauto_value *scale_sums(tauto_rewrite *rewrite, const tauto_node *node) {
  int side = tauto_producer_if(node->in[0], &tauto_op_cast) ? 0 : 1;
  const tauto_node *cast = tauto_producer_if(node->in[side], &tauto_op_cast);
  if (!cast || node->out[0]->type.dtype != TAUTO_FLOAT32 || !tauto_only_reader(cast->out[0])) return NULL;
  const tauto_node *sum = tauto_only_reader(cast->in[0]) ? tauto_producer_if(cast->in[0], &tauto_op_add) : NULL;
  const tauto_node *product = plain_sums(sum ? sum->in[0] : cast->in[0]);
  if (!product || !runs_along_channels(node->in[!side], product) || (sum && !runs_along_channels(sum->in[1], product)))
    return NULL;
  tauto_builder *b = &rewrite->builder;
  tauto_value *in[TAUTO_RANGED_INPUTS] = {0};
  memcpy(in, product->in, (size_t)product->in_count * sizeof(tauto_value *));
  if (sum) in[TAUTO_RANGED_BIAS] = EMIT_RESHAPE(b, sum->in[1], -1);
  set_factors(b, node->in[!side], in);
  tauto_builder_name_as(b, product);
  return tauto_emit_list(b, product->op, product->attrs, in, TAUTO_COUNT(in));
}

static tauto_value *split_quantizer(tauto_rewrite *rewrite, const tauto_node *node) {
  tauto_builder *b = &rewrite->builder;
  const tauto_node *range = tauto_emit_node(b, &tauto_op_dynamic_range, NULL, node->in, 1, TAUTO_RANGE_OUTPUTS);
  if (!range) return NULL;
  memcpy(rewrite->results + 1, range->out, TAUTO_RANGE_OUTPUTS * sizeof(tauto_value *));
  return EMIT(b, quantize_linear, node->in[0], range->out[TAUTO_RANGE_SCALE], range->out[TAUTO_RANGE_ZERO]);
}

tauto_value *tauto_range_before_transpose(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_node *transpose = tauto_producer_if(node->in[0], &tauto_op_transpose);
  const tauto_node *range =
      transpose ? tauto_emit_node(&rewrite->builder, node->op, NULL, transpose->in, 1, TAUTO_RANGE_OUTPUTS) : NULL;
  if (range) memcpy(rewrite->results, range->out, TAUTO_RANGE_OUTPUTS * sizeof(tauto_value *));
  return range ? range->out[0] : NULL;
}

bool tauto_is_dynamic_quantizer(const tauto_node *node) {
  return node->op == &tauto_op_dynamic_quantize_linear && node->in[0]->type.dtype == TAUTO_FLOAT32;
}

static bool needs_ranges(const tauto_graph *graph) {
  TAUTO_EACH_NODE(node, graph)
    if (tauto_is_integer_product(node) || tauto_is_dynamic_quantizer(node)) return true;
  TAUTO_EACH_BODY(body, graph)
    if (needs_ranges(*body)) return true;
  return false;
}

tauto_status tauto_range_integer_products(tauto_graph *graph) {
  static const tauto_rule rules[] = {
      {.name = "split-quantizer", .root = &tauto_op_dynamic_quantize_linear, .exact = true, .apply = split_quantizer},
      {.name = "range-matmul", .root = &tauto_op_matmul_integer, .exact = true, .apply = take_integer_product},
      {.name = "range-conv", .root = &tauto_op_conv_integer, .exact = true, .apply = take_integer_product},
      {.name = "scale-sums", .root = &tauto_op_mul, .exact = true, .apply = scale_sums},
      {0}};
  if (!needs_ranges(graph)) return TAUTO_OK;
  return tauto_apply_rules(graph, "multiply levels of a computed range", (const tauto_rule *const[]){rules, NULL}, true,
                           NULL);
}

/* ---- TFLite ---- */

tauto_value *tauto_split_dynamic_product(tauto_rewrite *rewrite, const tauto_node *node) {
  bool convolves = node->op == &tauto_op_dynamic_quantized_conv;
  if (!convolves && node->op != &tauto_op_dynamic_quantized_gemm) return NULL;
  const tauto_quantized_attrs *given = tauto_quantized_of(node);
  tauto_value *weights = node->in[TAUTO_PRODUCT_WEIGHTS], *bias = tauto_node_input(node, TAUTO_PRODUCT_BIAS);
  const tauto_tensor *w = weights->constant;
  if (!w || !w->count || node->in[TAUTO_PRODUCT_SCALES]->type.rank > 1 ||
      w->count / w->dims[0] > INT32_MAX / (UINT8_MAX * -INT8_MIN) || (convolves && given->window.transposed))
    return NULL;
  tauto_ranged_attrs attrs = {.by_rows = !convolves, .scales_in_turn = given->scales_in_turn};
  if (convolves) attrs.window = given->window;
  tauto_sample_attrs rounding = {.asymmetric = given->asymmetric,
                                 .gives_floats = convolves && is_depthwise(&attrs.window, w)};
  tauto_builder *b = &rewrite->builder;
  const tauto_node *x = tauto_emit_node(b, &tauto_op_quantize_samples, &rounding, node->in, 1, TAUTO_SAMPLE_OUTPUTS);
  if (!x) return NULL;
  int rank = node->out[0]->type.rank, axis = convolves ? tauto_window_channel_axis(node) : 1;
  tauto_value *factors = EMIT_RESHAPE(b, tauto_emit_cast(b, node->in[TAUTO_PRODUCT_SCALES], TAUTO_FLOAT32), -1), *y;
  if (rounding.gives_floats) {
    y = EMIT_ATTRS(b, conv, &attrs.window, x->out[TAUTO_SAMPLE_LEVELS], tauto_emit_cast(b, weights, TAUTO_FLOAT32));
    y = tauto_emit_scaled_sums(b, y, axis, factors, x->out[TAUTO_SAMPLE_STEPS], attrs.scales_in_turn);
  } else {
    tauto_value *in[] = {x->out[TAUTO_SAMPLE_LEVELS], weights, x->out[TAUTO_SAMPLE_ZEROS],
                         [TAUTO_RANGED_FACTORS] = factors, [TAUTO_RANGED_STEPS] = x->out[TAUTO_SAMPLE_STEPS]};
    y = tauto_emit_list(b, convolves ? &tauto_op_ranged_conv : &tauto_op_ranged_matmul, &attrs, in, TAUTO_COUNT(in));
  }
  return bias ? EMIT(b, add, y, tauto_emit_along(b, bias, axis, rank)) : EMIT_SCALAR(b, add, y, 0);
}

/* ---- Packing ---- */

static tauto_filter describe_shape(const tauto_node *node, tauto_filter_layout *layout) {
  if (node->op == &tauto_op_ranged_conv) return tauto_describe_filter(node, layout);
  const int64_t *dims = node->in[TAUTO_INTEGER_W]->constant->dims;
  bool by_rows = ((const tauto_ranged_attrs *)node->attrs)->by_rows;
  *layout = (tauto_filter_layout){.output_step = by_rows ? dims[1] : 1, .input_step = by_rows ? 1 : dims[1]};
  return tauto_dense_filter(dims[by_rows], dims[!by_rows]);
}

static bool multiplies_alike(const tauto_node *a, const tauto_node *b) {
  return a->op == b->op && memcmp(a->attrs, b->attrs, a->op->attrs_size) == 0 &&
         a->in[TAUTO_INTEGER_W] == b->in[TAUTO_INTEGER_W] &&
         tauto_node_input(a, TAUTO_INTEGER_W_ZERO) == tauto_node_input(b, TAUTO_INTEGER_W_ZERO);
}

static void share_and_release(const tauto_node *node, const tauto_prepared *prepared) {
  bool needed = false;
  TAUTO_EACH_USE(use, node->in[TAUTO_INTEGER_W]) {
    if (multiplies_alike(use->node, node)) use->node->prepared = prepared;
    needed |= tauto_use_position(use) != TAUTO_INTEGER_W || !tauto_is_prepared(use->node, TAUTO_PREPARED_RANGED);
  }
  if (!needed) tauto_tensor_retire(node->in[TAUTO_INTEGER_W]->constant);
}

tauto_status tauto_pack_ranged_product(tauto_weight_store *store, tauto_cpu cpu, tauto_node *node) {
  if (node->prepared || !tauto_is_ranged_product(node) || !can_pack(node) ||
      (node->op == &tauto_op_ranged_conv && ((const tauto_window *)node->attrs)->layout != TAUTO_CHANNELS_LAST))
    return TAUTO_OK;
  const tauto_tensor *w = node->in[TAUTO_INTEGER_W]->constant;
  const tauto_value *given = tauto_node_input(node, TAUTO_INTEGER_W_ZERO);
  tauto_arena *arena = &store->descriptions;
  tauto_integer_weights weights = {
      .data = w->data, .is_signed = w->dtype == TAUTO_INT8, .zero_count = given ? given->constant->count : 1};
  int32_t *zeros = tauto_arena_alloc(arena, (size_t)weights.zero_count, sizeof *zeros);
  tauto_integer_filter *filter = tauto_arena_alloc(arena, 1, sizeof *filter);
  tauto_prepared *prepared = tauto_arena_alloc(arena, 1, sizeof *prepared);
  TAUTO_NEED_MEMORY((weights.zeros = zeros) && filter && prepared);
  for (int64_t i = 0; given && i < weights.zero_count; i++) zeros[i] = (int32_t)tauto_get_int(given->constant, i);
  filter->microkernels = tauto_integer_microkernels_for(cpu.isa, node->in[0]->type.dtype);
  filter->shape = describe_shape(node, &weights.layout);
  TAUTO_TRY(tauto_store_integer_filter(store, cpu, &weights, filter));
  *prepared = (tauto_prepared){.kind = TAUTO_PREPARED_RANGED, .integer_filter = filter};
  if (filter->matrices) share_and_release(node, prepared);
  return TAUTO_OK;
}
