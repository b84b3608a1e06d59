/* Winograd's F(4x4, 3x3) in integers, which needs a quarter of the multiplications and is still exact. The taps along a
 * third axis are further terms.
 *
 * The weights are stored only for the direct kernel, and transformed in each run, since their points take eight times
 * the room. A worker keeps those of a small layer for all its tasks, and otherwise makes one slab at a time. */
#include "base/numbers.h"
#include "kernels/integer/task.h"

enum { TILE = TAUTO_LEVEL_TILE, POINTS = TAUTO_LEVEL_POINTS, MOST_PLANES = 8 };

/* Bytes of the transformed weights that a worker keeps, of a box's transformed inputs then, and of the sums of a chunk.
 */
static const int64_t kept_weights = 320 << 10, inputs_budget = 192 << 10, chunk_budget = 160 << 10;
/* Bytes of a box's inputs and sums otherwise. They may outgrow a cache, since more tiles share the weights' transform.
 */
static const int64_t box_budget = 1500 << 10;
/* The weights of each point that are then transformed at a time. */
static const int64_t passing_weights = 8192;

static int64_t terms_of(const tauto_integer_conv *c) { return c->geometry.kernel[0] * c->filter->shape.depth; }

static int64_t weights_bytes(const tauto_integer_conv *c, int64_t columns) {
  return POINTS * terms_of(c) * columns * (int64_t)sizeof(int16_t);
}

static bool keeps_weights(const tauto_integer_conv *c) {
  return c->filter->shape.groups == 1 && weights_bytes(c, c->filter->rounded_width) <= kept_weights;
}

static int64_t width_of(const tauto_integer_conv *c) {
  return tauto_min(c->filter->rounded_width, c->filter->microkernels->panel);
}

static int64_t passing_terms(const tauto_integer_conv *c) {
  return tauto_min(passing_weights / c->filter->microkernels->panel, c->filter->shape.depth);
}

static int64_t tile_step_of(const tauto_integer_conv *c, const tauto_isa *isa) {
  return tauto_ceil_div(c->filter->shape.depth, 2 * isa->lanes) * 2 * isa->lanes;
}

int64_t tauto_integer_winograd_tiles(const tauto_integer_conv *c, const tauto_isa *isa) {
  enum { LEAST_TILES = 16, MOST_TILES = 64 };
  int64_t inputs = POINTS * tile_step_of(c, isa) * (int64_t)sizeof(int16_t);
  int64_t tiles = keeps_weights(c) ? inputs_budget / inputs
                                   : box_budget / (inputs + POINTS * width_of(c) * (int64_t)sizeof(int32_t));
  return tauto_clamp(tiles, LEAST_TILES, MOST_TILES);
}

static bool is_exact(const tauto_integer_conv *c, const tauto_isa *isa) {
  const tauto_geometry *g = &c->geometry;
  const tauto_integer_filter *f = c->filter;
  if (g->transposed || g->kernel[0] > MOST_PLANES || g->kernel[1] != 3 || g->kernel[2] != 3 ||
      c->input == TAUTO_INT16 || f->microkernels->lanes != isa->lanes || f->microkernels->group > 4 ||
      f->shape.depth % f->microkernels->group || f->largest > TAUTO_LARGEST_TILE_WEIGHT)
    return false;
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++)
    if (g->stride[axis] != 1 || (g->dilation[axis] != 1 && g->kernel[axis] > 1)) return false;
  return f->heaviest < TAUTO_TILE_WEIGHTS_BOUND;
}

/* The costs count products of vectors, for one tile and one vector of columns. */
bool tauto_integer_winograd_pays(const tauto_integer_conv *c, const tauto_isa *isa, int threads) {
  enum { TILE_COST = 500, INPUTS_COST = 200, SUMS_COST = 250, WEIGHTS_COST = 150 };
  const double margin = 1.05;
  if (!is_exact(c, isa)) return false;
  const tauto_integer_axis *a = c->axes;
  double planes = (double)a[0].grid, pairs = (double)terms_of(c) / 2;
  double tiles = planes * (double)tauto_ceil_div(a[1].grid, TILE) * (double)tauto_ceil_div(a[2].grid, TILE);
  double sharing = keeps_weights(c) ? tiles * (double)c->geometry.batch / threads
                                    : (double)tauto_min((int64_t)tiles, tauto_integer_winograd_tiles(c, isa));
  double inputs = (double)(INPUTS_COST * tile_step_of(c, isa) + 2 * isa->lanes * TILE_COST) /
                  (double)(2 * c->filter->rounded_width);
  double each = POINTS * pairs + inputs + SUMS_COST + WEIGHTS_COST * pairs / sharing;
  double direct = planes * (double)a[1].grid * (double)a[2].grid * 9 * pairs * c->filter->microkernels->cost;
  return tiles * each * margin < direct;
}

/* ---- The plan ---- */

/* Returns a step of at least so many elements that is an odd number of cache lines, which spreads the points over the
 * cache's sets. */
static int64_t spread(int64_t count, int64_t size) {
  return (tauto_ceil_div(count * size, TAUTO_CACHE_LINE) | 1) * TAUTO_CACHE_LINE / size;
}

/* So many tiles of a row are finished at a time. */
static int64_t finished_tiles(const tauto_integer_tiling *w) { return TAUTO_INTEGER_SWEEP * TILE / w->width; }

void tauto_integer_winograd_plan(tauto_integer_conv *c, const tauto_isa *isa) {
  const tauto_integer_axis *a = c->axes;
  tauto_integer_tiling *w = &c->tiling;
  int64_t across = a[2].extent / TILE, plane = a[1].extent / TILE * across, tiles = a[0].extent * plane;
  *w = (tauto_integer_tiling){
      .keeps_weights = keeps_weights(c), .width = width_of(c), .chunk = tiles, .tile_step = tile_step_of(c, isa)};
  if (w->keeps_weights) {
    int64_t fitting = tauto_max(chunk_budget / (POINTS * w->width * (int64_t)sizeof(int32_t)), 1);
    w->chunk = tauto_ceil_div(tiles, tauto_ceil_div(tiles, fitting));
  }
  w->input_step = spread(a[0].pixels * plane * w->tile_step, sizeof(int16_t));
  w->weight_step = spread((w->keeps_weights ? terms_of(c) : passing_terms(c)) * w->width, sizeof(int16_t));
  w->sum_step = spread(w->chunk * w->width, sizeof(int32_t));
  int64_t panels = w->keeps_weights ? POINTS * tauto_ceil_div(c->filter->rounded_width, w->width) : TAUTO_SLAB_POINTS;
  w->inputs_at = c->block_at;
  w->weights_at = w->inputs_at + (size_t)(POINTS * w->input_step) * sizeof(int16_t);
  w->points_at = w->weights_at + (size_t)(panels * w->weight_step) * sizeof(int16_t);
  w->sums_at = w->points_at + (size_t)(POINTS * w->sum_step) * sizeof(int32_t);
  c->scratch_size =
      w->sums_at + (size_t)(finished_tiles(w) * TILE * TILE * w->width + TAUTO_SUMS_SLACK) * sizeof(int32_t);
}

/* ---- A task ---- */

/* The tiles of a task's box. */
typedef struct {
  int64_t down, across, count;
} box_tiles;

static box_tiles tiles_of(const tauto_integer_task *t) {
  box_tiles tiles = {.down = tauto_ceil_div(t->count[1], TILE), .across = tauto_ceil_div(t->count[2], TILE)};
  tiles.count = t->count[0] * tiles.down * tiles.across;
  return tiles;
}

void tauto_integer_winograd_transform(const tauto_integer_task *t) {
  const tauto_integer_conv *c = t->conv;
  box_tiles tiles = tiles_of(t);
  tauto_level_tiles row = {.tiles = tiles.across,
                           .channels = c->filter->shape.depth,
                           .line_step = c->axes[1].step,
                           .point_step = c->tiling.input_step,
                           .tile_step = c->tiling.tile_step};
  int16_t *points = (int16_t *)(t->scratch + c->tiling.inputs_at);
  const int8_t *window = (const int8_t *)t->scratch + c->window_at;
  for (int64_t plane = 0; plane < t->count[0] + c->geometry.kernel[0] - 1; plane++)
    for (int64_t i = 0; i < tiles.down; i++, points += row.tiles * row.tile_step)
      t->block.isa->transform_levels(&row, window + plane * c->axes[0].step + i * TILE * row.line_step, points);
}

/* Describes the weights of `width` columns from `column` on, for all terms of the first plane. */
static tauto_level_filter filter_at(const tauto_integer_task *t, int64_t column, int64_t width) {
  const tauto_integer_filter *f = t->conv->filter;
  const tauto_integer_matrix *matrix = t->block.matrix;
  int64_t first = column - column % f->microkernels->panel, group = f->microkernels->group;
  return (tauto_level_filter){.weights = matrix->weights + first * matrix->terms + (column - first) * group,
                              .zeros = matrix->zeros ? matrix->zeros + column : NULL,
                              .depth = f->shape.depth,
                              .terms = f->shape.depth,
                              .group = group,
                              .panel_width = tauto_min(f->microkernels->panel, f->rounded_width - first),
                              .width = width,
                              .point_step = t->conv->tiling.weight_step};
}

/* Transforms the filter's terms from the `term`-th of one plane on. */
static void transform_slab(const tauto_integer_task *t, tauto_level_filter filter, int64_t plane, int64_t term,
                           int slab, int16_t *points) {
  filter.weights += (plane * 9 * filter.depth + term) * filter.panel_width;
  t->block.isa->transform_filter(&filter, slab, points);
}

/* Returns a slab of the columns from `column` on, among the weights that a worker keeps. */
static int16_t *kept_slab(const tauto_integer_task *t, int64_t column, int slab) {
  const tauto_integer_tiling *w = &t->conv->tiling;
  return (int16_t *)(t->scratch + w->weights_at) +
         (column / w->width * POINTS + slab * TAUTO_SLAB_POINTS) * w->weight_step;
}

static void keep_weights(const tauto_integer_task *t) {
  tauto_integer_memory *held = (tauto_integer_memory *)t->scratch;
  int64_t step = t->conv->tiling.width, end = t->conv->filter->rounded_width;
  for (int64_t column = 0; held->weights < 0 && column < end; column += step) {
    tauto_level_filter filter = filter_at(t, column, tauto_min(step, end - column));
    for (int64_t plane = 0; plane < t->conv->geometry.kernel[0]; plane++)
      for (int slab = 0; slab < TAUTO_LEVEL_SLABS; slab++)
        transform_slab(t, filter, plane, 0, slab, kept_slab(t, column, slab) + plane * filter.depth * filter.width);
  }
  held->weights = 0;
}

/* Sums one slab of points, over the terms from the `term`-th of each run on. */
static void sum_slab(const tauto_integer_task *t, tauto_integer_sums call, int64_t term, int slab,
                     const int16_t *weights) {
  const tauto_integer_tiling *w = &t->conv->tiling;
  for (int i = 0; i < TAUTO_SLAB_POINTS; i++) {
    int point = tauto_slab_point(slab, i);
    call.rows.data = (const char *)((const int16_t *)(t->scratch + w->inputs_at) + point * w->input_step + term);
    call.weights = weights + i * w->weight_step;
    call.sums = (int32_t *)(t->scratch + w->points_at) + point * w->sum_step;
    t->block.isa->sum_points(&call);
  }
}

/* Weights that are not kept are made a few terms at a time, so that they stay near the core until they are used. */
static void sum_in_passing(const tauto_integer_task *t, int64_t column, tauto_integer_sums call) {
  tauto_level_filter filter = filter_at(t, column, call.width);
  int16_t *weights = kept_slab(t, 0, 0);
  call.rows.runs = 1;
  for (int64_t plane = 0; plane < t->conv->geometry.kernel[0]; plane++, call.rows.run_at++)
    for (int64_t term = 0; term < filter.depth; term += filter.terms, call.resumes = true) {
      call.rows.run_length = filter.terms = tauto_min(passing_terms(t->conv), filter.depth - term);
      for (int slab = 0; slab < TAUTO_LEVEL_SLABS; slab++) {
        transform_slab(t, filter, plane, term, slab, weights);
        sum_slab(t, call, term, slab, weights);
      }
    }
}

/* Finishes `count` tiles of one row, from the box's `tile`-th on, whose points are the `index`-th of the chunk's. */
static void finish_tiles(const tauto_integer_task *t, const tauto_integer_block *b, int64_t width, int64_t tile,
                         int64_t index, int64_t count) {
  const tauto_integer_tiling *w = &t->conv->tiling;
  const tauto_image *out = &t->conv->geometry.out;
  box_tiles tiles = tiles_of(t);
  int64_t x = tile % tiles.across * TILE, y = tile / tiles.across % tiles.down * TILE,
          z = tile / tiles.across / tiles.down;
  int32_t *sums = (int32_t *)(t->scratch + w->sums_at);
  tauto_level_points call = {.tiles = count,
                             .width = width,
                             .point_step = w->sum_step,
                             .pixel_step = width,
                             .line_step = count * TILE * width};
  b->isa->transform_points(&call, (const int32_t *)(t->scratch + w->points_at) + index * width, sums);
  int64_t at = t->sample * out->sample_step + (t->first[0] + z) * out->step[0] + (t->first[1] + y) * out->step[1] +
               (t->first[2] + x) * out->step[2];
  tauto_row_span spans[TILE], *end = spans;
  for (int64_t line = 0; line < TILE && y + line < t->count[1]; line++)
    *end++ = (tauto_row_span){
        .row = line * count * TILE, .count = tauto_min(count * TILE, t->count[2] - x), .at = at + line * out->step[1]};
  tauto_finish_block(b, b->columns.first,
                     &(tauto_finishing){.spans = spans,
                                        .spans_end = end,
                                        .columns = b->columns.end - b->columns.first,
                                        .sums = sums,
                                        .sums_step = width,
                                        .scales = b->results.scales});
  tauto_map_block(b, b->columns, spans, end);
}

void tauto_integer_winograd_multiply(const tauto_integer_task *t) {
  const tauto_integer_conv *c = t->conv;
  const tauto_integer_tiling *w = &c->tiling;
  box_tiles tiles = tiles_of(t);
  int64_t *at = (int64_t *)(t->scratch + c->tables_at), run_at[MOST_PLANES];
  int64_t pitch = w->tile_step * (int64_t)sizeof(int16_t);
  for (int64_t tile = 0; tile < tiles.count; tile++) at[tile] = tile * pitch;
  for (int64_t plane = 0; plane < c->geometry.kernel[0]; plane++)
    run_at[plane] = plane * tiles.down * tiles.across * pitch;
  if (w->keeps_weights) keep_weights(t);
  tauto_integer_sums call = {
      .rows = {.run_at = run_at, .runs = c->geometry.kernel[0], .run_length = c->filter->shape.depth}};
  tauto_integer_block b = t->block;
  b.results.step = c->geometry.out.step[2];
  for (int64_t column = t->block.columns.first; column < t->block.columns.end; column += w->width) {
    b.columns = (tauto_columns){.first = column, .end = tauto_min(column + w->width, t->block.columns.end)};
    call.step = call.width = tauto_min(w->width, c->filter->rounded_width - column);
    for (int64_t first = 0; first < tiles.count; first += w->chunk) {
      call.rows.at = at + first;
      call.rows.count = tauto_min(w->chunk, tiles.count - first);
      if (w->keeps_weights)
        for (int slab = 0; slab < TAUTO_LEVEL_SLABS; slab++) sum_slab(t, call, 0, slab, kept_slab(t, column, slab));
      else
        sum_in_passing(t, column, call);
      for (int64_t i = 0, count; i < call.rows.count; i += count) {
        count = tauto_min(tauto_min(call.rows.count - i, tiles.across - (first + i) % tiles.across), finished_tiles(w));
        finish_tiles(t, &b, call.width, first + i, i, count);
      }
    }
  }
}
