/* Cuts an integer convolution into tasks. */
#include <math.h>

#include "base/numbers.h"
#include "kernels/core/geometry.h"
#include "kernels/integer/task.h"

/* The bytes of inputs and of results that a task may keep, sized for a second-level cache of 512 KB or more. */
static const double input_budget = 160 << 10, unfolded_budget = 640 << 10;
static const double most_rows = 2048, least_rows = 96;
/* A row of a box is worth copying from about this many bytes on. */
static const int64_t least_row_bytes = 192;
/* No memory holds a window of this many bytes, and the sizes of a smaller one cannot overflow. */
static const double impossible_size = 0x1p46;

static int64_t pixel_bytes(const tauto_integer_conv *c) {
  return c->filter->shape.depth * (c->winograd ? 1 : tauto_level_size(c->filter->microkernels->input));
}

static int64_t most_terms(const tauto_integer_filter *f) {
  int64_t terms = 0;
  for (int64_t phase = 0; phase < tauto_product(f->phases, TAUTO_SPATIAL); phase++)
    terms = tauto_max(terms, f->matrices[phase].terms);
  return terms;
}

/* Returns the shift from a grid pixel's own input position to that of a tap. */
static int64_t shift_of(const tauto_geometry *g, int axis, int64_t tap) {
  int64_t reach = tap * g->dilation[axis] - g->begin[axis];
  return g->transposed ? -tauto_floor_div(reach, g->stride[axis]) : reach;
}

static void describe_axes(tauto_integer_conv *c) {
  const tauto_geometry *g = &c->geometry;
  const tauto_integer_filter *f = c->filter;
  c->windowed = c->parts.count > 1 || c->input != f->microkernels->input || f->shape.depth % f->microkernels->group;
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    tauto_integer_axis *a = &c->axes[axis];
    int64_t first = shift_of(g, axis, 0), last = shift_of(g, axis, g->kernel[axis] - 1);
    *a = (tauto_integer_axis){.in_stride = g->transposed ? 1 : g->stride[axis],
                              .out_stride = f->phases[axis],
                              .lowest = tauto_min(first, last),
                              .highest = tauto_max(first, last)};
    a->grid = tauto_ceil_div(g->out.size[axis], a->out_stride);
    c->windowed |= a->lowest < 0 || (a->grid - 1) * a->in_stride + a->highest >= g->in.size[axis];
  }
}

/* ---- Boxes ---- */

/* Boxes begin at multiples of this. */
static int64_t unit_of(const tauto_integer_conv *c, int axis) {
  if (c->winograd) return axis ? TAUTO_LEVEL_TILE : 1;
  return axis == 2 && c->filter->microkernels->release && c->axes[2].grid > TAUTO_UNIT_ROWS ? TAUTO_UNIT_ROWS : 1;
}

static void cut_axis(tauto_integer_conv *c, int axis, int64_t boxes) {
  const tauto_geometry *g = &c->geometry;
  tauto_integer_axis *a = &c->axes[axis];
  int64_t unit = unit_of(c, axis);
  a->extent = tauto_ceil_div(tauto_ceil_div(a->grid, unit), boxes) * unit;
  if (!c->winograd) a->extent = tauto_min(a->extent, a->grid);
  a->boxes = tauto_ceil_div(a->grid, a->extent);
  int64_t whole = (a->extent - 1) * a->in_stride + a->highest - a->lowest + 1, strips = a->extent * g->kernel[axis];
  a->strips = strips < whole && !g->transposed && !(axis == 2 && c->filter->joins_taps && g->kernel[2] > 1);
  a->pixels = a->strips ? strips : whole;
}

static tauto_row_blocks measure(const void *context) {
  const tauto_integer_conv *c = context;
  tauto_row_blocks boxes = {
      .count = c->geometry.batch * c->filter->shape.groups, .rows = 1, .inputs = (double)pixel_bytes(c)};
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    boxes.count *= c->axes[axis].boxes;
    boxes.rows *= (double)c->axes[axis].extent;
    boxes.inputs *= (double)c->axes[axis].pixels;
  }
  return boxes;
}

/* Cuts the axis where that copies the least input twice. Rows stay long, since they are what is contiguous. */
static bool shrink(void *context) {
  tauto_integer_conv *c = context;
  int best = -1;
  double best_cost = INFINITY;
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    const tauto_integer_axis *a = &c->axes[axis];
    if (a->extent <= unit_of(c, axis)) continue;
    double overlap = a->strips ? 0 : (double)(a->pixels - a->extent * a->in_stride);
    if (axis == 2) overlap += (c->winograd ? 2 : 16) + (double)least_row_bytes / (double)pixel_bytes(c);
    /* Only the planes of Winograd's boxes are transformed twice where they overlap. */
    if (axis == 0 && c->winograd) overlap *= 4;
    double cost = overlap / (double)(a->extent * a->in_stride);
    if (cost < best_cost) best = axis, best_cost = cost;
  }
  if (best < 0) return false;
  int64_t unit = unit_of(c, best);
  cut_axis(c, best,
           tauto_more_pieces(tauto_ceil_div(c->axes[best].grid, unit), tauto_ceil_div(c->axes[best].extent, unit)));
  return true;
}

static bool fits_cache(const tauto_integer_conv *c, const tauto_isa *isa, int64_t terms) {
  tauto_row_blocks boxes = measure(c);
  if (c->winograd)
    return boxes.rows <= (double)(tauto_integer_winograd_tiles(c, isa) * TAUTO_LEVEL_TILE * TAUTO_LEVEL_TILE);
  double results =
      boxes.rows * (double)tauto_product(c->filter->phases, TAUTO_SPATIAL) *
      (double)(tauto_min(c->filter->shape.width, TAUTO_INTEGER_SWEEP) * tauto_level_size(c->epilogue.dtype));
  if (boxes.rows < least_rows) return true;
  if (c->filter->microkernels->release && boxes.rows * (double)terms > unfolded_budget) return false;
  return boxes.rows <= most_rows && boxes.inputs <= input_budget && results <= input_budget;
}

/* Smaller boxes would transform the weights more often. */
static bool shrink_for_threads(void *context) {
  enum { LEAST_TILE_ROWS = 32 * TAUTO_LEVEL_TILE * TAUTO_LEVEL_TILE };
  const tauto_integer_conv *c = context;
  tauto_row_blocks boxes = measure(c);
  bool has_sweeps = boxes.count > 1 || c->filter->shape.width > TAUTO_INTEGER_SWEEP;
  return !(c->winograd && has_sweeps && boxes.rows < LEAST_TILE_ROWS) && shrink(context);
}

static void cut(tauto_integer_conv *c, const tauto_isa *isa, int threads) {
  int64_t terms = most_terms(c->filter), phases = tauto_product(c->filter->phases, TAUTO_SPATIAL);
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) cut_axis(c, axis, 1);
  while (!fits_cache(c, isa, terms) && shrink(c)) continue;
  tauto_integer_cutting cutting = {.microkernels = c->filter->microkernels,
                                   .width = c->filter->shape.width,
                                   .terms = phases * terms,
                                   .results = phases,
                                   .measure = measure,
                                   .shrink = shrink_for_threads,
                                   .context = c};
  c->tasks = tauto_share_sweeps(&cutting, threads);
}

/* ---- Tables ---- */

static void choose_steps(tauto_integer_conv *c) {
  int64_t window = pixel_bytes(c), rows = 1;
  for (int axis = TAUTO_SPATIAL - 1; axis >= 0; axis--) {
    tauto_integer_axis *a = &c->axes[axis];
    a->strips &= c->windowed;
    a->step = c->windowed ? window : c->geometry.in.step[axis] * tauto_level_size(c->input);
    a->input_step = a->strips ? a->step : a->step * a->in_stride;
    window *= c->windowed ? a->pixels : 1;
    rows *= a->extent;
  }
  c->window_at = TAUTO_CACHE_LINE;
  /* The microkernels may read a vector past the window's end. */
  c->tables_at = c->window_at + (c->windowed ? tauto_in_lines(window) + TAUTO_CACHE_LINE : 0);
  c->block_at = c->tables_at + tauto_in_lines(2 * rows * (int64_t)sizeof(int64_t));
  c->scratch_size = c->block_at + tauto_integer_block_scratch(c->filter->microkernels, rows, most_terms(c->filter));
}

/* Returns the bytes from a grid pixel's own place in the window or the input to that of a tap. */
static int64_t tap_offset(const tauto_integer_conv *c, int axis, int64_t tap) {
  const tauto_integer_axis *a = &c->axes[axis];
  return (a->strips ? tap * a->extent : shift_of(&c->geometry, axis, tap) - a->lowest) * a->step;
}

static tauto_status list_runs(const tauto_integer_conv *c, const tauto_taps *taps, tauto_integer_rows *terms,
                              tauto_arena *arena) {
  int64_t counts[] = {taps[0].count, taps[1].count, taps[2].count}, index[TAUTO_SPATIAL] = {0}, joined = 1;
  if (counts[2] > 1 && (c->filter->joins_taps || c->filter->shape.depth % c->filter->microkernels->group == 0) &&
      tap_offset(c, 2, tauto_taps_at(taps[2], 1)) - tap_offset(c, 2, taps[2].first) == pixel_bytes(c)) {
    joined = counts[2];
    counts[2] = 1;
  }
  terms->run_length = tauto_in_groups(c->filter->microkernels, joined * c->filter->shape.depth);
  terms->runs = tauto_product(counts, TAUTO_SPATIAL);
  int64_t *at = tauto_arena_alloc(arena, (size_t)terms->runs + 1, sizeof *at);
  TAUTO_NEED_MEMORY(terms->run_at = at);
  for (int64_t run = 0; run < terms->runs; run++, tauto_next_index(index, counts, TAUTO_SPATIAL))
    for (int axis = 0; axis < TAUTO_SPATIAL; axis++)
      at[run] += tap_offset(c, axis, tauto_taps_at(taps[axis], index[axis]));
  return TAUTO_OK;
}

static tauto_status list_phases(tauto_integer_conv *c, tauto_arena *arena) {
  int64_t count = tauto_product(c->filter->phases, TAUTO_SPATIAL), index[TAUTO_SPATIAL] = {0};
  TAUTO_NEED_MEMORY(c->phases = tauto_arena_alloc(arena, (size_t)count, sizeof *c->phases));
  for (tauto_integer_phase *phase = c->phases; phase < c->phases + count; phase++) {
    tauto_taps taps[TAUTO_SPATIAL];
    for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
      taps[axis] = tauto_integer_filter_taps(c->filter, axis, index[axis]);
      phase->origin[axis] = tauto_floor_mod(index[axis] - c->geometry.begin[axis], c->axes[axis].out_stride);
    }
    TAUTO_TRY(list_runs(c, taps, &phase->terms, arena));
    tauto_next_index(index, c->filter->phases, TAUTO_SPATIAL);
  }
  return TAUTO_OK;
}

tauto_status tauto_integer_conv_plan(tauto_integer_conv *c, const tauto_isa *isa, int threads, tauto_arena *arena) {
  tauto_simplify_geometry(&c->geometry, c->range_owner == TAUTO_RANGE_OF_SAMPLE);
  describe_axes(c);
  c->winograd = tauto_integer_winograd_pays(c, isa, threads);
  c->windowed |= c->winograd;
  cut(c, isa, threads);
  TAUTO_NEED_MEMORY(!c->windowed || measure(c).inputs < impossible_size);
  choose_steps(c);
  if (!c->winograd) return list_phases(c, arena);
  tauto_integer_winograd_plan(c, isa);
  return TAUTO_OK;
}
