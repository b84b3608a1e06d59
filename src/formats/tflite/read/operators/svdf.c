/* SVDF, a streaming layer. Each filter weighs the input's features, remembers its latest results, and weighs those over
 * time. A unit is the sum of `rank` filters. */
#include "formats/tflite/read/operators/matrices.h"
#include "formats/tflite/read/operators/tables.h"
#include "formats/tflite/read/quantized/readers.h"
#include "formats/tflite/read/quantized/scales.h"

enum { FEATURE_WEIGHTS = 1, TIME_WEIGHTS, BIAS, STATE, INPUTS };

/* The weighing over time is a convolution of one pixel, with a group for each unit. */
typedef struct {
  int64_t filters, memory;
  tauto_window window;
  tauto_value *time_weights;
} svdf_layer;

static bool open_layer(lite_call *c, svdf_layer *l) {
  const tauto_type *time = &c->in[TIME_WEIGHTS]->type;
  int64_t rank = tauto_lite_int(c, LITE_SVDF_RANK, 0);
  if (c->in_count != INPUTS || !c->in[STATE] || c->in[0]->type.rank != 2 || time->rank != 2 ||
      !tauto_type_is_fixed(time) || !tauto_type_elements(time) || rank < 1 || time->dims[0].constant % rank) {
    (void)LITE_INVALID(c, "the operands or options do not suit %s", c->op->name);
    return false;
  }
  *l = (svdf_layer){.filters = time->dims[0].constant,
                    .memory = time->dims[1].constant,
                    .window = tauto_window_new(1, TAUTO_CHANNELS_LAST)};
  l->window.kernel[0] = 1;
  l->window.groups = l->filters / rank;
  l->time_weights = EMIT_RESHAPE(c->b, c->in[TIME_WEIGHTS], l->window.groups, rank * l->memory, 1);
  return true;
}

/* Drops each filter's oldest result from the state and appends the latest. It gives the state as that one pixel. */
static tauto_value *remember(lite_call *c, const svdf_layer *l, tauto_value *latest) {
  tauto_builder *b = c->b;
  tauto_value *kept = tauto_emit_slice(b, EMIT_RESHAPE(b, c->in[STATE], 0, l->filters, l->memory), 2, 1, l->memory);
  tauto_value *all = EMIT_AXIS(b, concat, 2, kept, tauto_emit_unsqueeze(b, latest, 2));
  c->in[STATE] = EMIT_RESHAPE(b, all, 0, l->filters * l->memory);
  return tauto_emit_unsqueeze(b, c->in[STATE], 1);
}

static tauto_value *read_svdf(lite_call *c) {
  svdf_layer l;
  if (!open_layer(c, &l)) return NULL;
  lite_operands weights = {.first = FEATURE_WEIGHTS, .count = 1};
  tauto_value *latest =
      c->hybrid ? tauto_lite_dynamic_affine(c, c->in[0], weights, NULL, tauto_lite_byte(c, LITE_SVDF_ASYMMETRIC))
                : tauto_lite_affine(c->b, c->in[0], c->in[FEATURE_WEIGHTS], NULL);
  tauto_value *y = EMIT_ATTRS(c->b, conv, &l.window, remember(c, &l, latest), l.time_weights, c->in[BIAS]);
  return tauto_lite_activate(c, tauto_emit_squeeze(c->b, y, 1));
}

/* The kernel applies no activation but the range of its result, and takes one scale for each of its weights. */
static tauto_value *read_quantized_svdf(lite_call *c) {
  svdf_layer l;
  if (!open_layer(c, &l)) return NULL;
  if (c->out_type != TAUTO_INT8 || c->in[FEATURE_WEIGHTS]->type.dtype != TAUTO_INT8 ||
      c->in[TIME_WEIGHTS]->type.dtype != TAUTO_INT16 || c->in[STATE]->type.dtype != TAUTO_INT16)
    return LITE_REFUSE(c, "of quantised data other than int8 with a memory of 16 bits");
  tauto_quantized_attrs over_time = tauto_lite_levels(c, 0);
  tauto_quantization memory = {.scale = tauto_lite_quantization(c, c->in_tensors[STATE]).scale};
  tauto_quantized_attrs features = tauto_quantized_attrs_for(TAUTO_INT16, memory);
  features.gemm = tauto_gemm_by_rows;
  features.x = over_time.x;
  features.other.scale = tauto_lite_quantization(c, c->in_tensors[FEATURE_WEIGHTS]).scale;
  over_time.window = l.window;
  over_time.x = memory;
  over_time.other.scale = tauto_lite_quantization(c, c->in_tensors[TIME_WEIGHTS]).scale;
  tauto_value *latest = EMIT_ATTRS(c->b, quantized_gemm, &features, c->in[0], c->in[FEATURE_WEIGHTS]);
  return tauto_emit_squeeze(
      c->b, EMIT_ATTRS(c->b, quantized_conv, &over_time, remember(c, &l, latest), l.time_weights, NULL, c->in[BIAS]),
      1);
}

const lite_operator tauto_lite_svdf[] = {
    {LITE_BUILTIN(SVDF), .read = read_svdf, .least_inputs = BIAS, LITE_OPTIONS_WITH_ACTIVATION(SVDF),
     .scales = LITE_HYBRID, .states = {"svdf_memory"}, .read_quantized = read_quantized_svdf},
    {0},
};
