/* Cuts a convolution into tasks. Nothing decided here changes a bit of the result. */
#include <math.h>

#include "base/assert.h"
#include "base/numbers.h"
#include "kernels/conv/terms.h"
#include "kernels/core/geometry.h"

/* A depthwise task does so little with each input that its window had better stay near the first-level cache. */
static const double depthwise_budget = 12 * 1024;
/* A row of a box is worth copying from about this many pixels on. */
static const int64_t least_row = 24;
/* Floats of an expansion's input and of the window that it fills; and those of an output that no cache will hold. */
static const double expansion_budget = 48 * 1024;
static const double streaming_size = 8 << 20;
/* No memory holds a window of this many floats, and the sizes of a smaller one cannot overflow. */
static const double impossible_size = 0x1p44;

bool tauto_conv_is_sparse(const tauto_filter *filter) {
  return filter->transposed &&
         tauto_product(filter->phases, TAUTO_SPATIAL) < tauto_product(filter->stride, TAUTO_SPATIAL);
}

bool tauto_conv_expands(const tauto_conv *pointwise, const tauto_conv *depthwise) {
  enum { SAVED_TERMS = 16 }; /* what storing and copying an input costs */
  const tauto_geometry *before = &pointwise->geometry, *g = &depthwise->geometry;
  const tauto_filter *f = pointwise->filter;
  if (!tauto_filter_keeps_channels(depthwise->filter) || depthwise->filter->packed.panel % f->packed.panel ||
      g->transposed || f->multiplier || f->groups > 1 || f->depth > TAUTO_PARTIAL_TERMS || pointwise->parts.count > 1 ||
      before->in.channel_step != 1)
    return false;
  double pixels = expansion_budget / (double)(f->depth + depthwise->filter->packed.panel), side = sqrt(pixels),
         repeated = 0;
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    if (!tauto_is_pointwise(before, axis)) return false;
    repeated += (double)tauto_max((g->kernel[axis] - 1) * g->dilation[axis] + 1 - g->stride[axis], 0) / side;
  }
  bool fits = (double)tauto_product(g->in.size, TAUTO_SPATIAL) < pixels;
  return repeated < 1 && (fits || repeated * (double)f->depth < SAVED_TERMS);
}

static bool has_few_columns(const tauto_filter *f) {
  return !f->multiplier && 2 * f->width <= f->packed.microkernels->lanes && tauto_product(f->kernel, TAUTO_SPATIAL) > 1;
}

/* Boxes overlap unless the kernel is a single pixel, and the prologue is then computed more than once. */
bool tauto_conv_takes_prologue(const tauto_conv *conv, const tauto_prologue *prologue) {
  const tauto_filter *f = conv->filter;
  return f->groups == 1 && !f->multiplier && !has_few_columns(f) &&
         (tauto_prologue_is_cheap(prologue) || tauto_product(f->kernel, TAUTO_SPATIAL) == 1);
}

double tauto_conv_relative_cost(const tauto_conv *conv) {
  const double most_cost = 0.85;
  enum { LEAST_DEPTH = 16 };
  const tauto_filter *f = conv->filter;
  if (f->multiplier || f->transposed || f->joins_taps || f->depth < LEAST_DEPTH) return 1;
  double cost = tauto_conv_cost_of_regions(&conv->geometry);
  return cost < most_cost ? cost : 1;
}

bool tauto_conv_reads_rounded(const tauto_conv *c, int part) {
  const tauto_conv_part *own = &c->parts.list[part];
  int64_t bits = own->offset | own->channels | c->geometry.in.step[2] * own->scale | c->filter->depth;
  return tauto_rounding_for(&c->filter->packed) && tauto_parts_round_in_one_pass(&c->parts) && !c->prologue &&
         c->geometry.in.channel_step == 1 && bits % TAUTO_TERM_QUAD == 0;
}

tauto_output_rounding tauto_conv_rounds_output(const tauto_conv *c) {
  const tauto_filter *f = c->filter;
  if (f->width % TAUTO_TERM_QUAD || c->sparse || c->geometry.out.channel_step != 1) return TAUTO_NEVER_ROUNDED;
  return tauto_rounding_for(&f->packed) && !c->epilogue.function.kind ? TAUTO_ROUNDED_AT_ONCE
                                                                      : TAUTO_ROUNDED_FROM_STAGE;
}

static void describe_axes(tauto_conv *c) {
  const tauto_geometry *g = &c->geometry;
  c->skips_padding = !c->filter->multiplier && (c->filter->unchecked || tauto_conv_relative_cost(c) < 1);
  c->windowed = c->filter->multiplier > c->filter->depth || c->expansion || c->prologue || g->in.channel_step != 1 ||
                c->parts.count > 1 || tauto_rounding_for(&c->filter->packed);
  c->staged =
      g->out.channel_step != 1 || (c->output_rounding && tauto_conv_rounds_output(c) == TAUTO_ROUNDED_FROM_STAGE);
  c->input_floats = (g->batch - 1) * g->in.sample_step + g->in.channels;
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    tauto_conv_axis *a = &c->axes[axis];
    int64_t first = tauto_conv_shift(c, axis, 0), last = tauto_conv_shift(c, axis, g->kernel[axis] - 1);
    *a = (tauto_conv_axis){.in_stride = g->transposed ? 1 : g->stride[axis],
                           .out_stride = g->transposed ? g->stride[axis] : 1,
                           .lowest = tauto_min(first, last),
                           .highest = tauto_max(first, last)};
    a->grid = tauto_ceil_div(g->out.size[axis], a->out_stride);
    bool padded = a->lowest < 0 || (a->grid - 1) * a->in_stride + a->highest >= g->in.size[axis];
    c->windowed |= padded && !c->filter->multiplier && !c->skips_padding;
    c->input_floats += (g->in.size[axis] - 1) * g->in.step[axis];
  }
}

static void choose_layouts(tauto_conv *c) {
  enum { FEW_CHANNELS = 4, LEAST_RUN = 8 };
  const tauto_geometry *g = &c->geometry;
  const tauto_filter *f = c->filter;
  c->planar = has_few_columns(f) && !c->skips_padding && !c->epilogue.residual &&
              c->axes[1].grid * c->axes[2].grid >= 4 * f->packed.microkernels->lanes &&
              c->axes[1].in_stride * c->axes[2].in_stride == 1;
  /* Terms are read one by one from planes if they come that way, or would form only short runs. */
  bool short_runs = f->depth == 1 && g->kernel[2] < LEAST_RUN && c->windowed && !c->prologue;
  c->plane = c->planar || (!f->multiplier && !c->skips_padding && !tauto_rounding_for(&f->packed) &&
                           (short_runs || (g->in.channel_step != 1 && f->depth <= FEW_CHANNELS)));
  /* A long row of taps reads each input many times, and in a window those do not compete for the cache's sets. */
  c->windowed |= c->planar || (f->multiplier && g->kernel[1] == 1 && g->kernel[2] >= LEAST_RUN);
  c->streamed = c->sparse && !c->staged && f->width == g->out.step[2] && f->width <= f->packed.panel &&
                (double)g->batch * (double)g->out.sample_step > streaming_size;
  c->staged |= c->streamed;
  /* With no buffer between them, a depthwise convolution goes through its images in the order in which they lie. */
  bool streams_through = f->multiplier && !c->windowed && !c->staged && !c->sparse;
  c->sweep = streams_through ? f->packed.rounded_width : tauto_panel_width(&f->packed, 0);
  c->window_channels = f->multiplier ? c->sweep : f->tap_terms;
  if (tauto_rounding_for(&f->packed) && !f->joins_taps) c->window_channels = tauto_rounded_step(f->depth);
}

static void cut_axis(tauto_conv *c, int axis, int64_t boxes) {
  tauto_conv_axis *a = &c->axes[axis];
  a->extent = tauto_ceil_div(a->grid, boxes);
  a->boxes = tauto_ceil_div(a->grid, a->extent);
  int64_t whole = (a->extent - 1) * a->in_stride + a->highest - a->lowest + 1,
          strips = a->extent * c->geometry.kernel[axis];
  a->strips = strips < whole && !c->expansion;
  a->pixels = a->strips ? strips : whole;
}

static tauto_row_blocks measure(const void *context) {
  const tauto_conv *c = context;
  tauto_row_blocks boxes = {.count = c->geometry.batch * c->geometry.groups,
                            .rows = 1,
                            .inputs = (double)c->window_channels,
                            .outputs = (double)tauto_min(c->sweep, c->filter->width)};
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    const tauto_conv_axis *a = &c->axes[axis];
    boxes.count *= a->boxes;
    boxes.rows *= (double)a->extent;
    boxes.inputs *= (double)a->pixels;
    boxes.outputs *= (double)tauto_min(a->extent * a->out_stride, c->geometry.out.size[axis]);
  }
  return boxes;
}

/* Cuts the axis where that copies the least input twice. Rows stay long, since they are what is contiguous. */
static bool shrink(void *context) {
  tauto_conv *c = context;
  int best = -1;
  double best_cost = 0;
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    const tauto_conv_axis *a = &c->axes[axis];
    if (a->extent == 1 || (axis == 2 && best >= 0 && a->extent * a->out_stride < 4 * least_row)) continue;
    double overlap =
        (double)(a->strips ? 0 : a->pixels - a->extent * a->in_stride) + (axis == 2 ? (double)least_row : 0);
    double cost = overlap / (double)(a->extent * a->in_stride);
    if (best < 0 || cost < best_cost) best = axis, best_cost = cost;
  }
  if (best < 0) return false;
  cut_axis(c, best, tauto_more_pieces(c->axes[best].grid, c->axes[best].extent));
  return true;
}

/* Smaller boxes would expand their overlaps twice, which costs more than a slightly uneven share of the tasks. */
static bool shrink_for_threads(void *context) {
  const double tolerated = 1.15;
  const tauto_conv *c = context;
  const tauto_packed_weights *weights = &c->filter->packed;
  int64_t boxes = measure(c).count, rounds = tauto_ceil_div(boxes * tauto_panel_count(weights), c->threads);
  double longest = (double)(rounds * tauto_panel_width(weights, 0)),
         even = (double)(boxes * weights->rounded_width) / c->threads;
  return !(c->expansion && longest < tolerated * even) && shrink(context);
}

static bool fits_cache(const tauto_conv *c) {
  tauto_row_blocks boxes = measure(c);
  if (c->expansion)
    return boxes.inputs / (double)c->window_channels * (double)(c->window_channels + c->expansion->depth) <=
           expansion_budget;
  if (c->streamed) boxes.outputs /= 8; /* few of the stage's rows are ever touched */
  return tauto_blocks_fit_cache(boxes, c->filter->multiplier && c->windowed ? depthwise_budget : TAUTO_TASK_INPUTS);
}

static void cut(tauto_conv *c) {
  const tauto_filter *f = c->filter;
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) cut_axis(c, axis, 1);
  while (!fits_cache(c) && shrink(c)) continue;
  tauto_cutting cutting = {.weights = &f->packed,
                           .terms = (double)(f->packed.terms + (c->expansion ? c->expansion->depth : 0)),
                           .panels_are_apart = f->multiplier && c->windowed,
                           .measure = measure,
                           .shrink = shrink_for_threads,
                           .context = c};
  c->tasks = tauto_share_panels(&cutting, c->threads);
  c->tasks.maps_last &= !c->staged; /* the stage holds one panel */
}

static size_t in_lines(int64_t floats) { return tauto_round_up((size_t)floats * sizeof(float), TAUTO_CACHE_LINE); }

static void place_scratch(tauto_conv *c, int64_t window, int64_t stage) {
  const tauto_filter *f = c->filter;
  int64_t pixels = (int64_t)measure(c).rows;
  const tauto_rounding_microkernels *rounding = tauto_rounding_for(&f->packed);
  int64_t line = c->axes[2].extent, together = tauto_rows_together(&f->packed);
  size_t totals = c->planar ? in_lines(tauto_planar_step(c->axes[1].extent * c->axes[1].step) * f->width)
                  : f->multiplier
                      ? 0
                      : tauto_totals_size(&f->packed, pixels / line * tauto_ceil_div(line, together) * together);
  c->totals_at = rounding ? tauto_rounded_size(&f->packed, window, c->axes[2].input_step) : in_lines(window);
  c->stage_at = c->totals_at + totals;
  c->tables_at = c->stage_at + in_lines(stage);
  c->expansion_at = c->tables_at + (f->multiplier ? 0 : 3 * (size_t)pixels * sizeof(int64_t));
  c->terms_at = c->expansion_at + (c->expansion ? 2 * (size_t)(window / c->window_channels) * sizeof(int64_t) : 0);
  tauto_term_room room = c->skips_padding ? tauto_conv_term_room(c, f->packed.terms) : (tauto_term_room){0};
  c->held_at = c->terms_at + room.runs * sizeof(tauto_term_run) + room.starts * sizeof(int64_t);
  c->scratch_size = c->rounding_at = tauto_round_up(c->held_at + sizeof(int64_t), TAUTO_CACHE_LINE);
  if (rounding) c->scratch_size += in_lines(tauto_unrounded_pixels(f->depth) * f->depth);
  if (c->expansion && tauto_rounding_for(&c->expansion->packed))
    c->scratch_size += tauto_rounded_rows_size(&c->expansion->packed, window / c->window_channels);
}

static void choose_steps(tauto_conv *c) {
  const tauto_geometry *g = &c->geometry;
  int64_t window = c->plane ? 1 : c->window_channels, natural = g->out.channels;
  int64_t stage = tauto_panel_columns(&c->filter->packed, 0);
  for (int axis = TAUTO_SPATIAL - 1; axis >= 0; axis--) {
    tauto_conv_axis *a = &c->axes[axis];
    a->strips &= c->windowed;
    a->step = c->windowed ? window : g->in.step[axis];
    a->input_step = a->strips ? a->step : a->step * a->in_stride;
    c->natural_step[axis] = natural;
    c->stage_step[axis] = stage;
    window *= c->windowed ? a->pixels : 1;
    natural *= g->out.size[axis];
    stage *= tauto_min(a->extent * a->out_stride, g->out.size[axis]);
    if (c->streamed) stage += TAUTO_LINE_FLOATS; /* spreads the rows over the cache's sets */
  }
  c->natural_sample_step = natural;
  /* Planes lie an odd number of cache lines apart, which spreads them over the cache's sets. */
  if (c->plane) c->plane = (tauto_planar_step(window) / TAUTO_LINE_FLOATS | 1) * TAUTO_LINE_FLOATS;
  place_scratch(c, c->plane ? c->plane * c->window_channels : c->windowed ? window : 0, c->staged ? stage : 0);
}

/* A depthwise convolution needs no list, and one that skips padding makes one for each region. */
static tauto_status list_terms(const tauto_conv *c, tauto_conv_phase *phase, tauto_arena *arena) {
  tauto_conv_region all = {.taps = {phase->taps[0].count, phase->taps[1].count, phase->taps[2].count}};
  phase->terms.count = tauto_product(all.taps, TAUTO_SPATIAL) * c->filter->tap_terms;
  const tauto_packed_weights *weights = &c->filter->packed;
  phase->terms.partial = weights->group ? tauto_rounded_partial(weights, phase->terms.count) : TAUTO_PARTIAL_TERMS;
  if (c->filter->multiplier || c->skips_padding) return TAUTO_OK;
  tauto_term_room room = tauto_conv_term_room(c, phase->terms.count);
  tauto_term_run *runs = tauto_arena_alloc(arena, room.runs, sizeof *runs);
  int64_t *starts = tauto_arena_alloc(arena, room.starts, sizeof *starts);
  TAUTO_NEED_MEMORY(runs && starts);
  tauto_conv_list_terms(c, phase, &all, runs, starts);
  phase->terms.runs = runs;
  phase->terms.partial_starts = starts;
  return TAUTO_OK;
}

static tauto_status list_phases(tauto_conv *c, tauto_arena *arena) {
  const tauto_geometry *g = &c->geometry;
  c->phase_count = tauto_product(c->filter->phases, TAUTO_SPATIAL);
  TAUTO_NEED_MEMORY(c->phases = tauto_arena_alloc(arena, (size_t)c->phase_count, sizeof *c->phases));
  int64_t index[TAUTO_SPATIAL] = {0}, weights_at = 0;
  for (tauto_conv_phase *phase = c->phases; phase < c->phases + c->phase_count; phase++) {
    for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
      tauto_taps taps = phase->taps[axis] = tauto_filter_taps(c->filter, axis, index[axis]);
      phase->shift[axis] = tauto_conv_shift(c, axis, taps.first);
      phase->spacing[axis] =
          taps.count > 1 ? tauto_conv_shift(c, axis, tauto_taps_at(taps, 1)) - phase->shift[axis] : 1;
      phase->origin[axis] = tauto_floor_mod(index[axis] * g->dilation[axis] - g->begin[axis], c->axes[axis].out_stride);
    }
    TAUTO_TRY(list_terms(c, phase, arena));
    phase->weights_at = weights_at;
    weights_at += phase->terms.count * c->filter->packed.rounded_width;
    tauto_next_index(index, c->filter->phases, TAUTO_SPATIAL);
  }
  return TAUTO_OK;
}

static tauto_status mark_reached(tauto_conv *c, int axis, tauto_arena *arena) {
  tauto_conv_axis *a = &c->axes[axis];
  int64_t count = tauto_min(a->extent * a->out_stride, c->geometry.out.size[axis]);
  bool *reached = tauto_arena_alloc(arena, (size_t)count, sizeof *reached);
  TAUTO_NEED_MEMORY(a->reached = reached);
  for (int64_t phase = 0; phase < c->phase_count; phase++)
    for (int64_t at = c->phases[phase].origin[axis]; at < count; at += a->out_stride) reached[at] = true;
  return TAUTO_OK;
}

tauto_status tauto_conv_plan(tauto_conv *c, int threads, tauto_arena *arena) {
  tauto_geometry *g = &c->geometry;
  TAUTO_ASSERT(c->filter->packed.microkernels->input_size == sizeof(float) &&
               c->filter->packed.microkernels->output_size == sizeof(float));
  TAUTO_ASSERT(!c->epilogue.residual || !tauto_conv_is_sparse(c->filter));
  if (c->filter->multiplier) g->groups = 1;
  /* With one channel both layouts are the same. */
  if (g->in.channels == 1) g->in.channel_step = 1;
  if (g->out.channels == 1) g->out.channel_step = 1;
  tauto_simplify_geometry(g, c->prologue && (c->prologue->scale.sample_step || c->prologue->shift.sample_step));
  c->sparse = tauto_conv_is_sparse(c->filter);
  describe_axes(c);
  choose_layouts(c);
  c->threads = threads;
  cut(c);
  TAUTO_NEED_MEMORY(!c->windowed || measure(c).inputs < impossible_size);
  choose_steps(c);
  if (c->expansion) {
    tauto_packed_weights matrix = c->expansion->packed;
    matrix.terms = c->expansion->depth;
    TAUTO_TRY(tauto_list_matrix_terms(&matrix, arena, &c->expansion_terms));
  }
  TAUTO_TRY(list_phases(c, arena));
  for (int axis = 0; c->sparse && axis < 2; axis++) TAUTO_TRY(mark_reached(c, axis, arena));
  return TAUTO_OK;
}
