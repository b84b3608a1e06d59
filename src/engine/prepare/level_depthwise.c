#include "engine/prepare/level_depthwise.h"

#include <stdlib.h>

#include "engine/core/filters.h"
#include "engine/core/integer_products.h"
#include "engine/core/prepared.h"
#include "engine/core/rescaling.h"
#include "kernels/levels/depthwise.h"

static bool is_depthwise(const tauto_node *node) {
  if (node->op != &tauto_op_quantized_conv || !tauto_suits_integer_kernels(node)) return false;
  const tauto_quantized_attrs *attrs = tauto_quantized_of(node);
  const tauto_tensor *w = node->in[TAUTO_PRODUCT_WEIGHTS]->constant;
  return attrs->window.groups > 1 && !attrs->window.transposed && attrs->window.layout == TAUTO_CHANNELS_LAST &&
         attrs->rescale != TAUTO_RESCALE_FLOAT64 && w && w->count && w->dims[1] == 1 &&
         (tauto_holds_bytes(node->in[0])
              ? tauto_holds_bytes(node->out[0]) || (attrs->to == TAUTO_FLOAT32 && tauto_gives_sums(node))
              : attrs->to == TAUTO_INT16);
}

/* The weights less their zero points, and the sum of each channel's magnitudes. */
typedef struct {
  int16_t *weights;
  int64_t *magnitudes;
  bool fit_bytes;
} plain_filter;

static tauto_status read_weights(tauto_arena *arena, const tauto_node *node, plain_filter *plain) {
  const tauto_tensor *w = node->in[TAUTO_PRODUCT_WEIGHTS]->constant;
  const tauto_value *zeros = tauto_node_input(node, TAUTO_PRODUCT_ZEROS);
  *plain = (plain_filter){.weights = tauto_arena_alloc(arena, (size_t)w->count, sizeof *plain->weights),
                          .magnitudes = tauto_arena_alloc(arena, (size_t)w->dims[0], sizeof *plain->magnitudes),
                          .fit_bytes = true};
  TAUTO_NEED_MEMORY(plain->weights && plain->magnitudes);
  for (int64_t channel = 0, at = 0, taps = w->count / w->dims[0]; channel < w->dims[0]; channel++) {
    int64_t zero = zeros ? tauto_get_int(zeros->constant, channel) : tauto_quantized_of(node)->other.zero;
    for (; at < (channel + 1) * taps; at++) {
      int64_t weight = (w->dtype == TAUTO_INT8 ? ((const int8_t *)w->data)[at] : ((const uint8_t *)w->data)[at]) - zero;
      plain->weights[at] = (int16_t)weight;
      plain->fit_bytes &= weight >= INT8_MIN && weight <= INT8_MAX;
      plain->magnitudes[channel] += llabs(weight);
    }
  }
  return TAUTO_OK;
}

static tauto_depthwise_filter describe_filter(const tauto_node *node) {
  tauto_filter shape = tauto_describe_filter(node, &(tauto_filter_layout){0});
  tauto_depthwise_filter filter = {.channels = shape.groups * shape.width,
                                   .input = node->in[0]->type.dtype,
                                   .result = node->out[0]->type.dtype,
                                   .rounds_once = tauto_quantized_of(node)->rescale == TAUTO_RESCALE_SHORT,
                                   .zero = (int32_t)tauto_quantized_of(node)->x.zero};
  memcpy(filter.kernel, shape.kernel, sizeof filter.kernel);
  memcpy(filter.stride, shape.stride, sizeof filter.stride);
  memcpy(filter.dilation, shape.dilation, sizeof filter.dilation);
  return filter;
}

/* The products' epilogue works in 64 bits under TAUTO_RESCALE_SHORT. This brings it to 32, or leaves it without a type.
 */
static tauto_status narrow_epilogue(tauto_arena *arena, const int64_t *magnitudes, int64_t channels,
                                    tauto_integer_epilogue *epilogue) {
  int32_t *bias = tauto_arena_alloc(arena, (size_t)channels, sizeof *bias);
  int32_t *mantissas = tauto_arena_alloc(arena, (size_t)channels, sizeof *mantissas);
  TAUTO_NEED_MEMORY(bias && mantissas);
  for (int64_t i = 0; i < channels; i++) {
    tauto_multiplier multiplier = {.mantissa = (int64_t)epilogue->rescaling.mantissas[i] * (UINT16_MAX + 1),
                                   .exponent = epilogue->rescaling.exponents[i],
                                   .rule = TAUTO_RESCALE_TWICE};
    if (!tauto_can_rescale(&multiplier, magnitudes[i] * -INT16_MIN + llabs(epilogue->wide_bias[i])))
      epilogue->dtype = TAUTO_UNDEFINED;
    bias[i] = (int32_t)epilogue->wide_bias[i];
    mantissas[i] = (int32_t)multiplier.mantissa;
  }
  epilogue->bias = bias;
  epilogue->rescaling.mantissas = mantissas;
  return TAUTO_OK;
}

static tauto_status pack(tauto_weight_store *store, const tauto_isa *isa, tauto_node *node, tauto_arena *arena) {
  tauto_depthwise_filter filter = describe_filter(node);
  plain_filter plain;
  tauto_integer_epilogue epilogue;
  TAUTO_TRY(read_weights(arena, node, &plain));
  TAUTO_TRY(tauto_describe_integer_epilogue(arena, node, filter.channels, plain.magnitudes, 1, &epilogue));
  if (epilogue.dtype && epilogue.wide_bias)
    TAUTO_TRY(narrow_epilogue(arena, plain.magnitudes, filter.channels, &epilogue));
  filter.form = isa->depthwise_form(plain.fit_bytes && filter.input != TAUTO_INT16);
  if (!epilogue.dtype || !tauto_depthwise_lay_out(&filter)) return TAUTO_OK;
  char *to = tauto_weight_store_allocate(store, filter.bytes);
  TAUTO_NEED_MEMORY(to);
  tauto_depthwise_pack(&filter, plain.weights, epilogue.bias, &epilogue.rescaling, to);
  tauto_prepared prepared = {.kind = TAUTO_PREPARED_LEVEL_DEPTHWISE,
                             .level_depthwise = tauto_arena_copy(&store->descriptions, &filter, 1, sizeof filter)};
  TAUTO_NEED_MEMORY(prepared.level_depthwise);
  TAUTO_NEED_MEMORY(node->prepared = tauto_arena_copy(&store->descriptions, &prepared, 1, sizeof prepared));
  return TAUTO_OK;
}

tauto_status tauto_pack_level_depthwise(tauto_weight_store *store, const tauto_isa *isa, tauto_node *node) {
  if (node->prepared || !is_depthwise(node)) return TAUTO_OK;
  tauto_arena arena = {0};
  tauto_status status = pack(store, isa, node, &arena);
  tauto_arena_free(&arena);
  return status;
}
