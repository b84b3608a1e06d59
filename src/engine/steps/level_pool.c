/* Steps for pooling and reducing levels. */
#include "engine/core/rescaling.h"
#include "engine/steps/makers.h"
#include "kernels/levels/pool.h"

static tauto_status run_pooling(tauto_cpu cpu, const void *arguments, const tauto_step *step,
                                const tauto_frame *frame) {
  tauto_level_pool_run(cpu, arguments, tauto_frame_data(frame, step->in[0]), tauto_frame_data(frame, step->out[0]),
                       (int32_t *)frame->temporary);
  return TAUTO_OK;
}

/* ---- From sums to levels ---- */

static tauto_multiplier multiplier_for(const tauto_node *node, int64_t taps, int64_t padded_taps) {
  const tauto_quantized_attrs *attrs = tauto_quantized_of(node);
  if (node->op != &tauto_op_quantized_average_pool) return tauto_reduction_multiplier(node, taps);
  if (attrs->rescale == TAUTO_RESCALE_FLOAT32)
    return tauto_multiplier_of(tauto_average_factor(attrs, attrs->window.count_padding ? padded_taps : taps),
                               TAUTO_RESCALE_FLOAT32);
  /* TFLite's quotient of integers, with halves away from zero. The nudge keeps a half from falling short. */
  return (tauto_multiplier){.factor = (1 + 0x1p-40) / (double)tauto_max(taps, 1), .rule = TAUTO_RESCALE_FLOAT64};
}

static tauto_sum_rescaling rescaling_for(const void *context, int64_t taps, int64_t padded_taps) {
  const tauto_node *node = context;
  tauto_multiplier multiplier = multiplier_for(node, taps, padded_taps);
  tauto_sum_rescaling rescaling = {.rounding = tauto_rounding_of(multiplier.rule),
                                   .factor = tauto_factor_of(&multiplier),
                                   .precise = multiplier.factor,
                                   .range = tauto_range_of(node)};
  if (multiplier.rule != TAUTO_RESCALE_FLOAT64)
    rescaling.offset = (int32_t)(-taps * tauto_quantized_of(node)->x.zero);
  else if (taps)
    rescaling.range.zero = 0; /* it averages the levels as they stand */
  return rescaling;
}

/* A window with fewer taps has a larger factor, but its product is at most as large. */
static bool can_sum(const tauto_node *node, const tauto_geometry *g) {
  int64_t taps = tauto_most_taps(g), span = tauto_holds_bytes(node->in[0]) ? UINT8_MAX : UINT16_MAX;
  tauto_multiplier multiplier = multiplier_for(node, taps, taps);
  return tauto_dtype_size(node->in[0]->type.dtype) == tauto_dtype_size(node->out[0]->type.dtype) &&
         taps <= INT32_MAX / span && tauto_can_rescale(&multiplier, taps * span);
}

/* ---- Reductions ---- */

/* Makes a window that covers the reduced axes. Of the others, the last are its channels, those before them its rows,
 * and any more its batch. It returns false if the two kinds of axis take turns more often. */
static bool describe_reduction(const tauto_node *node, tauto_geometry *g) {
  enum { CHANNELS, INNER_WINDOW, ROWS, OUTER_WINDOW, BATCH, PARTS };
  tauto_tensor x = tauto_shape_of(node->in[0]);
  unsigned mask = 0;
  if (!tauto_reduced_axes(node, &mask)) return false;
  int64_t sizes[PARTS] = {1, 1, 1, 1, 1}, steps[PARTS];
  for (int axis = x.rank - 1, part = CHANNELS; axis >= 0; axis--) {
    if (x.dims[axis] > 1 && part % 2 != tauto_mask_has(mask, axis) && ++part == PARTS) return false;
    sizes[part] *= x.dims[axis];
  }
  for (int part = 0; part < PARTS; part++) steps[part] = tauto_product(sizes, part);
  *g = (tauto_geometry){.batch = sizes[BATCH],
                        .in = {.channels = sizes[CHANNELS],
                               .size = {sizes[OUTER_WINDOW], sizes[INNER_WINDOW], sizes[ROWS]},
                               .sample_step = steps[BATCH],
                               .step = {steps[OUTER_WINDOW], steps[INNER_WINDOW], steps[ROWS]}},
                        .out = {.channels = sizes[CHANNELS],
                                .size = {1, 1, sizes[ROWS]},
                                .sample_step = sizes[ROWS] * sizes[CHANNELS],
                                .step = {0, 0, sizes[CHANNELS]}},
                        .kernel = {sizes[OUTER_WINDOW], sizes[INNER_WINDOW], 1},
                        .stride = {1, 1, 1},
                        .dilation = {1, 1, 1}};
  return true;
}

/* ---- The step ---- */

tauto_status tauto_step_level_pool(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  const tauto_op *op = node->op;
  bool slides = op == &tauto_op_max_pool || op == &tauto_op_quantized_average_pool;
  bool sums = op == &tauto_op_quantized_average_pool || op == &tauto_op_quantized_mean || op == &tauto_op_quantized_sum;
  if ((!slides && !sums && op != &tauto_op_reduce_max && op != &tauto_op_reduce_min) ||
      !tauto_holds_levels(node->in[0]->type.dtype))
    return TAUTO_OK;
  tauto_level_pooling pooling = {.fold = sums                         ? TAUTO_SUM_OF_LEVELS
                                         : op == &tauto_op_reduce_min ? TAUTO_LEAST_LEVEL
                                                                      : TAUTO_GREATEST_LEVEL,
                                 .dtype = node->in[0]->type.dtype,
                                 .rescaling = sums ? rescaling_for : NULL,
                                 .context = node};
  if (slides) pooling.geometry = tauto_window_geometry(node);
  if (slides ? ((const tauto_window *)node->attrs)->layout != TAUTO_CHANNELS_LAST && pooling.geometry.in.channels > 1
             : !describe_reduction(node, &pooling.geometry))
    return TAUTO_OK;
  if (sums && !can_sum(node, &pooling.geometry)) return TAUTO_OK;
  step->temporary_size = tauto_level_pool_plan(&pooling, planner->threads);
  step->kernel_name = slides ? "pool" : "reduce";
  return tauto_step_add_routine(planner, step, run_pooling, TAUTO_KEEP(planner, pooling));
}
