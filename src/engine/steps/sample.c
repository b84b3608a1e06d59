/* The step for GridSample, and for RoiAlign by averages, in float32. It gives the reference's bits. */
#include "kernels/resize/sample.h"

#include "engine/core/frame.h"
#include "engine/steps/copies.h"
#include "engine/steps/makers.h"
#include "ops/spatial/sampling.h"

enum { MOST_INPUTS = 3 };

typedef struct {
  tauto_sampling sampling;
  tauto_buffer image;
  size_t regions_at; /* bytes into the temporary, after any copy of the image */
} sampling_call;

typedef struct {
  tauto_call call;
  int64_t points;
  const tauto_region *regions;
} tap_source;

static void list_grid(const void *context, tauto_tap_list *list) {
  const tap_source *source = context;
  list->count = tauto_min(list->count, TAUTO_LISTED_TAPS / tauto_grid_tap_count(source->call.node));
  list->image = list->set;
  list->divisor = 1;
  tauto_list_grid_taps(&source->call, list->set * source->points + list->first, list->count, list->taps, list->ends);
}

static void list_bins(const void *context, tauto_tap_list *list) {
  const tap_source *source = context;
  const tauto_region *region = &source->regions[list->set];
  tauto_bin_samples bin = {.end = {region->spans[0].samples, region->spans[1].samples}};
  int64_t samples = tauto_max(bin.end[0] * bin.end[1], 1);
  const int64_t *bins = source->call.out->dims + 2;
  list->count = tauto_min(list->count, TAUTO_LISTED_TAPS / (TAUTO_CORNERS * samples));
  list->image = region->image;
  list->divisor = (double)samples;
  tauto_index_of(list->first, bins, 2, bin.bin);
  for (int64_t i = 0, end = 0; i < list->count; i++, tauto_next_index(bin.bin, bins, 2))
    list->ends[i] = end += tauto_list_bin_taps(region, &bin, list->taps + end);
}

/* Bins with more samples than a list holds are left to the reference. */
static tauto_status read_regions(const tauto_call *call, tauto_region *regions, bool *listable) {
  for (int64_t i = 0; i < call->out->dims[0]; i++) {
    TAUTO_TRY(tauto_region_of(call, i, &regions[i]));
    *listable &= tauto_max(regions[i].spans[0].samples, regions[i].spans[1].samples) <= TAUTO_SAMPLES_IN_A_ROW;
  }
  return TAUTO_OK;
}

static tauto_status run(tauto_cpu cpu, const void *arguments, const tauto_step *step, const tauto_frame *frame) {
  const sampling_call *planned = arguments;
  const tauto_node *node = step->node;
  tauto_tensor in[MOST_INPUTS] = {tauto_shape_of(node->in[0])}, y = tauto_frame_tensor(frame, node->out[0]);
  for (int i = 1; i < node->in_count; i++) in[i] = tauto_frame_tensor(frame, node->in[i]);
  tauto_region *regions = (tauto_region *)(frame->temporary + planned->regions_at);
  tap_source source = {.call = {.node = node, .in = in, .out = &y, .threads = cpu.threads},
                       .points = planned->sampling.points,
                       .regions = regions};
  bool listable = true;
  if (node->op == &tauto_op_roi_align) TAUTO_TRY(read_regions(&source.call, regions, &listable));
  if (!listable) {
    in[0] = tauto_frame_tensor(frame, node->in[0]);
    return node->op->reference(&source.call);
  }
  tauto_sampling sampling = planned->sampling;
  sampling.context = &source;
  tauto_sampling_run(cpu, &sampling, tauto_frame_buffer(frame, planned->image), y.data, frame->scratch);
  return TAUTO_OK;
}

/* Reads the tensor that the image is a transpose of, if that has the channels side by side. */
static bool find_channels_last(const tauto_planner *planner, const int64_t *dims, sampling_call *call,
                               tauto_value **image) {
  tauto_source source = tauto_source_of(*image);
  int64_t steps[3];
  if (!tauto_look_further(planner, &source) || !tauto_view_strides(source.view, dims, 3, steps) || steps[1] != 1)
    return false;
  call->sampling.image_step = steps[0];
  call->sampling.channel_step = 1;
  call->sampling.pixel_step = steps[2];
  call->image = (tauto_buffer){.value = *image = source.value, .offset = source.view.offset * (int64_t)sizeof(float)};
  return true;
}

static tauto_status copy_to_channels_last(tauto_planner *planner, tauto_step *step, const int64_t *dims,
                                          sampling_call *call) {
  tauto_sampling *s = &call->sampling;
  tauto_view view = {.rank = 3, .dims = {dims[0], dims[2], dims[1]}, .strides = {s->image_step, 1, s->channel_step}};
  tauto_copy copy = {.size = sizeof(float), .source = call->image, .view = &view, .target = tauto_temporary_at(0)};
  s->channel_step = 1;
  s->pixel_step = s->channels;
  call->image = copy.target;
  call->regions_at = tauto_round_up((size_t)tauto_product(dims, 3) * sizeof(float), TAUTO_CACHE_LINE);
  return tauto_step_add_copy(planner, step, copy);
}

tauto_status tauto_step_sample(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  /* A tap costs about as much in channels that lie apart as transposing so many pixels does. */
  enum { MANY_CHANNELS = 8, USUAL_BIN_TAPS = 16, PIXELS_FOR_A_TAP = 3 };
  bool grid = node->op == &tauto_op_grid_sample;
  if (!grid && !(node->op == &tauto_op_roi_align && ((const tauto_roi_align_attrs *)node->attrs)->mode == 0))
    return TAUTO_OK;
  if (node->out[0]->type.dtype != TAUTO_FLOAT32) return TAUTO_OK;
  tauto_tensor x = tauto_shape_of(node->in[0]), y = tauto_shape_of(node->out[0]);
  int64_t dims[] = {x.dims[0], x.dims[1], tauto_product(x.dims + 2, x.rank - 2)};
  sampling_call call = {.sampling = {.sets = y.dims[0],
                                     .points = tauto_product(y.dims + 2, y.rank - 2),
                                     .channels = dims[1],
                                     .image_step = dims[1] * dims[2],
                                     .pixel_step = 1,
                                     .channel_step = dims[2],
                                     .list = grid ? list_grid : list_bins},
                        .image = tauto_buffer_of(node->in[0])};
  TAUTO_NEED_MEMORY(step->in =
                        tauto_arena_copy(planner->arena, node->in, (size_t)node->in_count, sizeof(tauto_value *)));
  bool found = grid && find_channels_last(planner, dims, &call, &step->in[0]);
  int64_t taps = y.count * (grid ? tauto_grid_tap_count(node) : USUAL_BIN_TAPS);
  if (!found && dims[1] >= MANY_CHANNELS && taps * PIXELS_FOR_A_TAP >= x.count)
    TAUTO_TRY(copy_to_channels_last(planner, step, dims, &call));
  step->temporary_size = call.regions_at + (grid ? 0 : (size_t)y.dims[0] * sizeof(tauto_region));
  step->scratch_size = TAUTO_SAMPLING_SCRATCH;
  step->kernel_name = "sample";
  return tauto_step_add_routine(planner, step, run, TAUTO_KEEP(planner, call));
}
