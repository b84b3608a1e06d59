/* Decides whether Winograd's algorithm pays, and cuts it into tasks. Only the first changes bits. */
#include "kernels/conv/winograd/winograd.h"

#include <math.h>
#include <string.h>

#include "base/os/cpu.h"

/* ---- The tiles ---- */

static int64_t first_on_grid(const tauto_geometry *g, int axis) {
  return g->transposed ? tauto_floor_div(g->begin[axis], g->stride[axis]) : 0;
}

static int64_t grid_size(const tauto_geometry *g, int axis) {
  if (!g->transposed) return g->out.size[axis];
  return tauto_floor_div(g->out.size[axis] - 1 + g->begin[axis], g->stride[axis]) + 1 - first_on_grid(g, axis);
}

static int64_t spread(const tauto_geometry *g, int axis) { return g->kernel[axis] > 1 ? g->dilation[axis] : 1; }

static int points_along(int axis) { return axis ? TAUTO_POINTS : TAUTO_PLANES; }

/* The axes with several taps must be the last ones. */
static bool count_taps(tauto_winograd *w) {
  const tauto_geometry *g = &w->geometry;
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    int64_t taps = tauto_ceil_div(g->kernel[axis], g->stride[axis]);
    if (taps >= points_along(axis) || (g->stride[axis] > 1 && spread(g, axis) > 1) || (w->rank && taps == 1))
      return false;
    w->rank += taps > 1;
    if (axis) w->taps = (int)tauto_max(w->taps, taps);
  }
  return w->rank;
}

static bool describe(tauto_winograd *w, const tauto_conv *conv) {
  *w = (tauto_winograd){.direct = *conv, .geometry = conv->geometry, .points = 1, .in_phases = 1, .out_phases = 1};
  const tauto_geometry *g = &w->geometry;
  if (!conv->filter->bounds || !conv->filter->packed.microkernels->winograd || !count_taps(w)) return false;
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    bool spanned = axis >= TAUTO_SPATIAL - w->rank;
    int64_t stride = g->stride[axis], apart = spread(g, axis), elements = grid_size(g, axis);
    int64_t outputs = spanned ? points_along(axis) + 1 - (axis ? w->taps : 3) : 1;
    w->in[axis] = (tauto_winograd_axis){.elements = spanned ? points_along(axis) : 1,
                                        .pitch = apart * (g->transposed ? 1 : stride),
                                        .phases = g->transposed ? 1 : tauto_min(stride, g->kernel[axis])};
    w->out[axis] = (tauto_winograd_axis){
        .elements = outputs, .pitch = apart * (g->transposed ? stride : 1), .phases = g->transposed ? stride : 1};
    w->tiles[axis] = elements / (outputs * apart) * apart + tauto_min(elements % (outputs * apart), apart);
    w->points *= w->in[axis].elements;
    w->in_phases *= w->in[axis].phases;
    if (!tauto_mul(w->out_phases, w->out[axis].phases, &w->out_phases)) return false;
  }
  w->terms = w->in_phases * conv->filter->depth;
  return true;
}

/* Costs are in the direct kernel's multiply-adds of 16 channels, whatever the instruction set, and were fitted to
 * timings. The products are dearer than those, since their operands come from further away. */
bool tauto_winograd_pays(const tauto_conv *conv) {
  enum { WIDTH = 16, LEAST_TERMS = 8, NARROW = 4 };
  const double product_cost = 1.3, weight_cost = 7, cost_per_axis = 5, tile_cost = 250;
  const tauto_filter *f = conv->filter;
  tauto_winograd w;
  if (!describe(&w, conv) || w.terms < LEAST_TERMS || f->width <= NARROW || tauto_conv_is_sparse(f)) return false;
  if (w.taps == 2 && w.in_phases > 1) return false; /* it saves too little to make up for reading with a stride */
  for (int64_t column = 0; column < f->width; column++)
    if (isnan(conv->epilogue.bias[column])) return false; /* its outputs would not be the canonical NaN */
  const tauto_geometry *g = &w.geometry;
  double vectors = (double)tauto_ceil_div(f->width, WIDTH), direct = vectors * (double)f->depth, tiles = 1;
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    direct *= (double)g->out.size[axis] * (double)g->kernel[axis] / (double)w.out[axis].phases;
    tiles *= (double)w.tiles[axis];
  }
  direct *= tauto_conv_relative_cost(conv);
  double columns = vectors * (double)w.out_phases, pieces = (double)(w.in_phases * tauto_ceil_div(f->depth, WIDTH));
  double products = (tiles * product_cost + weight_cost) * (double)w.terms * columns;
  return (double)w.points * (products + tiles * (pieces + columns) * cost_per_axis * w.rank) + tiles * tile_cost <
         direct;
}

/* Tiles start at the image's origin. Along the last axis they are in rising order; along the others, those that share
 * their inputs follow each other. */
static tauto_status place_tiles(tauto_winograd *w, int axis, tauto_arena *arena) {
  const tauto_geometry *g = &w->geometry;
  tauto_winograd_axis *in = &w->in[axis], *out = &w->out[axis];
  int64_t apart = spread(g, axis), elements = grid_size(g, axis), period = out->elements * apart;
  TAUTO_NEED_MEMORY(in->firsts = tauto_arena_alloc(arena, 2 * (size_t)w->tiles[axis], sizeof *in->firsts));
  out->firsts = in->firsts + w->tiles[axis];
  for (int64_t tile = 0, element = 0; tile < w->tiles[axis]; tile++) {
    int64_t strided = (first_on_grid(g, axis) + element) * g->stride[axis] - g->begin[axis];
    in->firsts[tile] =
        g->transposed ? first_on_grid(g, axis) + element - (in->elements - out->elements) * apart : strided;
    out->firsts[tile] = g->transposed ? strided : element;
    if (axis == TAUTO_SPATIAL - 1)
      element += (tile + 1) % apart ? 1 : period - apart + 1;
    else
      element = element + period < elements ? element + period : element % period + 1;
  }
  return TAUTO_OK;
}

/* Returns a mask of the outputs whose place along `axis` is `place`. A tile's output (plane, row, column) has the bit
 * 32 * plane + TAUTO_POINTS * row + column. */
static uint64_t outputs_at(int axis, int64_t place) {
  static const uint64_t firsts[] = {0xFFFFFFFF, 0x3F0000003F, 0x0104104101041041};
  static const int steps[] = {32, TAUTO_POINTS, 1};
  return firsts[axis] << place * steps[axis];
}

static tauto_status list_outputs(tauto_winograd *w, int axis, tauto_arena *arena) {
  const tauto_geometry *g = &w->geometry;
  tauto_winograd_axis *in = &w->in[axis], *out = &w->out[axis];
  TAUTO_NEED_MEMORY(in->masks = tauto_arena_alloc(arena, (size_t)(in->phases * in->elements), sizeof *in->masks));
  TAUTO_NEED_MEMORY(out->masks = tauto_arena_alloc(arena, (size_t)w->tiles[axis], sizeof *out->masks));
  for (int64_t place = 0; place < out->elements; place++) {
    for (int64_t phase = 0; phase < in->phases; phase++) {
      int64_t taps = tauto_ceil_div(g->kernel[axis] - phase - (out->phases - 1), g->stride[axis]);
      int64_t first = place + (g->transposed ? in->elements + 1 - out->elements - taps : 0);
      for (int64_t element = first; element < first + taps; element++)
        in->masks[phase * in->elements + element] |= outputs_at(axis, place);
    }
    for (int64_t tile = 0; tile < w->tiles[axis]; tile++)
      if ((uint64_t)(out->firsts[tile] + place * out->pitch + out->phases - 1) < (uint64_t)g->out.size[axis])
        out->masks[tile] |= outputs_at(axis, place);
  }
  return TAUTO_OK;
}

static tauto_status list_bounds(tauto_winograd *w, tauto_arena *arena) {
  const tauto_filter *f = w->direct.filter;
  TAUTO_NEED_MEMORY(w->bounds = tauto_arena_alloc(arena, (size_t)w->terms + TAUTO_TERM_BLOCK, sizeof *w->bounds));
  for (int64_t term = 0; term < w->terms; term += f->depth)
    memcpy(w->bounds + term, f->bounds, (size_t)f->depth * sizeof *w->bounds);
  return TAUTO_OK;
}

static tauto_image image_of_tile(const tauto_winograd_axis *axes, int64_t channels) {
  tauto_image image = {.channels = channels, .sample_step = channels, .channel_step = 1};
  for (int axis = TAUTO_SPATIAL - 1; axis >= 0; axis--) {
    image.step[axis] = image.sample_step;
    image.sample_step *= image.size[axis] = axes[axis].elements * axes[axis].phases;
  }
  return image;
}

/* Gathering a tile's elements takes the place of the padding and the dilation. */
static tauto_status plan_patch(tauto_winograd *w, const tauto_conv *conv, tauto_arena *arena) {
  w->patch = *conv;
  tauto_conv_part whole = {.channels = conv->filter->depth, .scale = 1};
  w->patch.parts = (tauto_conv_parts){.count = 1, .list = tauto_arena_copy(arena, &whole, 1, sizeof whole)};
  TAUTO_NEED_MEMORY(w->patch.parts.list);
  tauto_geometry *g = &w->patch.geometry;
  g->batch = 1;
  g->in = image_of_tile(w->in, conv->filter->depth);
  g->out = image_of_tile(w->out, conv->filter->width);
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    g->dilation[axis] = 1;
    g->begin[axis] = g->transposed ? (w->in[axis].elements - w->out[axis].elements) * g->stride[axis] : 0;
  }
  return tauto_conv_plan(&w->patch, 1, arena);
}

/* Where the direct kernel keeps one kernel position. A transposed filter has each phase's taps together. */
static int64_t direct_row(const tauto_filter *f, const int64_t *position) {
  int64_t row = 0;
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    if (position[axis] >= f->kernel[axis]) return -1;
    tauto_taps taps = tauto_filter_taps(f, axis, position[axis] % f->period[axis]);
    row = row * taps.count + (position[axis] - taps.first) / taps.step;
  }
  return row * f->depth;
}

static tauto_status list_taps(tauto_winograd *w, tauto_arena *arena) {
  const tauto_geometry *g = &w->geometry;
  int64_t counts[2][TAUTO_SPATIAL], index[2][TAUTO_SPATIAL] = {0};
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    counts[0][axis] = w->in[axis].phases * w->out[axis].phases;
    counts[1][axis] = w->in[axis].elements + 1 - w->out[axis].elements;
  }
  int64_t *row = tauto_arena_alloc(
      arena, (size_t)tauto_product(counts[0], TAUTO_SPATIAL) * (size_t)tauto_product(counts[1], TAUTO_SPATIAL),
      sizeof *row);
  TAUTO_NEED_MEMORY(w->tap_at = row);
  do {
    do {
      int64_t position[TAUTO_SPATIAL];
      for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
        int64_t tap = g->transposed ? counts[1][axis] - 1 - index[1][axis] : index[1][axis];
        position[axis] = tap * g->stride[axis] + index[0][axis];
      }
      *row++ = direct_row(w->direct.filter, position);
    } while (tauto_next_index(index[1], counts[1], TAUTO_SPATIAL));
  } while (tauto_next_index(index[0], counts[0], TAUTO_SPATIAL));
  return TAUTO_OK;
}

/* ---- The tasks ---- */

/* Blocks of about `wanted` tiles: whole rows, or spans of one row that keep dilated tiles which interleave together. */
static void cut_rows(tauto_winograd *w, int64_t wanted) {
  int64_t length = w->tiles[2],
          apart = w->windowed || w->staged || w->direct.epilogue.function.kind ? spread(&w->geometry, 2) : 1;
  w->spans = tauto_max((length + wanted / 2) / wanted, 1);
  w->span = tauto_min(tauto_ceil_div(tauto_ceil_div(length, w->spans), apart) * apart, length);
  w->spans = tauto_ceil_div(length, w->span);
  int64_t bands = tauto_ceil_div(w->rows, w->spans > 1 ? 1 : tauto_max((wanted + length / 2) / length, 1));
  w->rows_per_task = tauto_ceil_div(w->rows, bands);
  w->blocks = w->spans * tauto_ceil_div(w->rows, w->rows_per_task);
}

static void cut(tauto_winograd *w, int threads) {
  const tauto_filter *f = w->direct.filter;
  int64_t columns = tauto_panel_width(&f->packed, 0), tiles = tauto_winograd_tile_count(w);
  w->panels = tauto_panel_count(&f->packed);
  w->weights_ahead = tiles > f->packed.rounded_width * w->out_phases;
  /* A block's sums, and its inputs if the task transforms them, should stay in the second-level cache. */
  int64_t floats_per_tile = w->points * (columns + (w->weights_ahead ? w->terms : 0));
  int64_t fitting = (int64_t)(tauto_cpu_cache_size() / sizeof(float)) / floats_per_tile;
  int64_t wanted = w->weights_ahead ? tauto_clamp(fitting * 3 / 4, 12, 24) : tauto_clamp(fitting, 24, 96);
  /* Each channel of a channels-first output is a stream of its own, which should not end after a few cache lines. */
  if (w->staged) wanted = tauto_clamp(fitting, wanted, 96);
  cut_rows(w, wanted);
  w->panels_per_task = w->weights_ahead ? w->panels : 1;
  int64_t shares = w->panels / w->panels_per_task;
  /* Few tasks must come out even among the threads. */
  while (wanted > 4 && w->blocks * shares < 8 * (int64_t)threads && w->blocks * shares % threads) cut_rows(w, --wanted);
}

/* A size that no memory holds is capped, so that sums of sizes cannot overflow and the allocation fails. */
static size_t in_lines(double floats) {
  return floats < 0x1p44 ? tauto_round_up((size_t)floats * sizeof(float), TAUTO_CACHE_LINE) : (size_t)1 << 47;
}

/* The pixels that a span of tiles reaches along the last axis. */
static int64_t span_width(const tauto_winograd *w, const tauto_winograd_axis *a) {
  int64_t widest = 0;
  for (int64_t first = 0; first < w->tiles[2]; first += w->span)
    widest = tauto_max(widest, a->firsts[tauto_min(first + w->span, w->tiles[2]) - 1] - a->firsts[first]);
  return widest + (a->elements - 1) * a->pitch + a->phases;
}

static double rows_of(const tauto_winograd_axis *axes) {
  return (double)(axes[0].elements * axes[0].phases) * (double)(axes[1].elements * axes[1].phases);
}

static void lay_out(tauto_winograd *w) {
  const tauto_filter *f = w->direct.filter;
  int64_t tiles = w->span * w->rows_per_task, columns = tauto_panel_width(&f->packed, 0);
  w->block_step = tiles * TAUTO_TERM_BLOCK;
  w->input_step = (tauto_ceil_div(w->terms, TAUTO_TERM_BLOCK) * tiles | 1) * TAUTO_TERM_BLOCK;
  w->sum_step = (tauto_ceil_div(tiles * columns, TAUTO_TERM_BLOCK) | 1) * TAUTO_TERM_BLOCK;
  w->window_width = span_width(w, &w->in[2]);
  w->stage_width = span_width(w, &w->out[2]);
  double points = (double)w->points, inputs = points * (double)w->input_step;
  double partial = points * (double)tauto_winograd_weight_step(w);
  double partials = (double)(tauto_winograd_partial_sums(w) * w->panels * w->out_phases);
  w->ahead_at = tauto_round_up((size_t)tauto_winograd_tile_count(w), TAUTO_CACHE_LINE);
  w->temporary_size = w->ahead_at + in_lines(w->weights_ahead ? partials * partial : (double)w->blocks * inputs);
  w->own_at = in_lines(points * (double)w->sum_step);
  w->levels_at = w->own_at + in_lines(w->weights_ahead ? inputs : partial / (double)tauto_winograd_pairs(w));
  w->edge_at = w->levels_at + tauto_round_up((size_t)w->span * (sizeof(uint64_t) + sizeof(float)), TAUTO_CACHE_LINE);
  double window = w->windowed ? rows_of(w->in) * (double)w->window_width * (double)f->depth : 0;
  double stage = w->staged ? rows_of(w->out) * (double)w->stage_width * (double)(columns * w->rows_per_task) : 0;
  const tauto_geometry *patch = &w->patch.geometry;
  size_t recomputing = tauto_round_up(w->patch.scratch_size, TAUTO_CACHE_LINE) +
                       in_lines((double)patch->in.sample_step + (double)patch->out.sample_step);
  w->scratch_size = tauto_max_size(w->edge_at + in_lines(window > stage ? window : stage), recomputing);
}

tauto_status tauto_winograd_plan(tauto_winograd *w, const tauto_conv *conv, int threads, tauto_arena *arena) {
  describe(w, conv);
  w->direct.geometry.batch = 1;
  TAUTO_TRY(tauto_conv_plan(&w->direct, threads, arena));
  const tauto_geometry *g = &w->geometry;
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    TAUTO_TRY(place_tiles(w, axis, arena));
    TAUTO_TRY(list_outputs(w, axis, arena));
  }
  TAUTO_TRY(list_bounds(w, arena));
  TAUTO_TRY(plan_patch(w, conv, arena));
  TAUTO_TRY(list_taps(w, arena));
  /* In a window, the few channels of neighbouring phases fill one vector. */
  w->windowed = g->in.channel_step != 1 || (w->in[2].phases > 1 && g->in.channels < TAUTO_TERM_BLOCK);
  w->staged = g->out.channel_step != 1;
  w->rows = g->batch * w->tiles[0] * w->tiles[1];
  cut(w, threads);
  lay_out(w);
  return TAUTO_OK;
}
