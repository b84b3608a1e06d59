/* The tasks of Winograd's algorithm: a block of tiles, for some panels of output channels. */
#include <string.h>

#include "kernels/winograd.h"

enum { MOST_TAPS = 75, CHAIN = TAUTO_WINOGRAD_CHAIN, MOST_COLUMNS = 64, MOST_AHEAD = 256 };

typedef struct {
  const tauto_winograd *w;
  const tauto_conv_operands *operands;
  const tauto_filter *filter;
  atomic_bool *spoilt; /* for each sample */
  float *ahead;
} job;

typedef struct {
  int64_t row, rows, first, count; /* rows of tiles, and tiles of each */
} block;

static block block_at(const tauto_winograd *w, int64_t index) {
  block b = {index / w->spans * w->rows_per_task, 0, index % w->spans * w->span};
  b.rows = tauto_min(w->rows_per_task, w->rows - b.row);
  b.count = tauto_min(w->span, w->tiles[2] - b.first);
  return b;
}

static float *scratch_at(const job *j, int worker, size_t offset) {
  return (float *)(j->operands->scratch + (size_t)worker * j->operands->scratch_step + offset);
}

/* ---- Rows of tiles, in the input and the output alike ---- */

typedef struct {
  const tauto_tile_axis *axes;
  int64_t sample, at[TAUTO_SPATIAL]; /* the first cell of the first tile */
  int64_t width;                     /* in pixels */
  tauto_tile_row tiles;
} strip;

static strip strip_at(const tauto_winograd *w, const tauto_tile_axis *axes, block b, int64_t row) {
  const tauto_tile_axis *last = &axes[2];
  int64_t plane = (b.row + row) / w->tiles[1];
  strip s = {axes,
             plane / w->tiles[0],
             {axes[0].firsts[plane % w->tiles[0]], axes[1].firsts[(b.row + row) % w->tiles[1]], last->firsts[b.first]}};
  s.width = last->firsts[b.first + b.count - 1] - s.at[2] + (last->cells - 1) * last->pitch + last->phases;
  s.tiles = (tauto_tile_row){w->rank, w->taps, b.count, last->firsts + b.first, .pitch = last->pitch};
  return s;
}

/* One phase of the strip within an image, whose steps are multiplied by `scale`. */
static void aim_at_image(strip *s, const tauto_image *image, int64_t scale, const int64_t *phase) {
  tauto_tile_row *t = &s->tiles;
  t->offset = s->sample * image->sample_step * scale;
  for (int axis = 0; axis < 2; axis++) {
    int64_t first = s->at[axis] + phase[axis], pitch = s->axes[axis].pitch;
    t->offset += first * image->step[axis] * scale;
    t->step[axis] = pitch * image->step[axis] * scale;
    t->inside[axis] = 0;
    for (int i = 0; i < s->axes[axis].cells; i++)
      t->inside[axis] |= (unsigned)((uint64_t)(first + i * pitch) < (uint64_t)image->size[axis]) << i;
  }
  t->step[2] = image->step[2] * scale;
  t->shift = phase[2];
  t->size = image->size[2];
}

static int64_t line_count(const strip *s, int axis) { return s->axes[axis].cells * s->axes[axis].phases; }

/* The same within a buffer that holds just the strip's lines of pixels, as [cell][phase] along each axis. */
static void aim_at_buffer(strip *s, int64_t channels, const int64_t *phase) {
  tauto_tile_row *t = &s->tiles;
  int64_t steps[] = {line_count(s, 1) * s->width * channels, s->width * channels};
  t->offset = tauto_offset_of(phase, steps, 2);
  for (int axis = 0; axis < 2; axis++) {
    t->step[axis] = s->axes[axis].phases * steps[axis];
    t->inside[axis] = (1U << s->axes[axis].cells) - 1;
  }
  t->step[2] = channels;
  t->shift = phase[2] - s->at[2];
  t->size = s->width;
}

static void line_position(const strip *s, int64_t line, int64_t *at) {
  int64_t index[] = {line / line_count(s, 1), line % line_count(s, 1)};
  for (int axis = 0; axis < 2; axis++)
    at[axis] =
        s->at[axis] + index[axis] / s->axes[axis].phases * s->axes[axis].pitch + index[axis] % s->axes[axis].phases;
  at[2] = s->at[2];
}

/* The part of a line that lies inside the image, if any. */
static bool clip_line(const strip *s, const tauto_image *image, int64_t line, int64_t *at, int64_t *pixels) {
  line_position(s, line, at);
  at[2] = tauto_max(at[2], 0);
  *pixels = tauto_min(s->at[2] + s->width, image->size[2]) - at[2];
  return (uint64_t)at[0] < (uint64_t)image->size[0] && (uint64_t)at[1] < (uint64_t)image->size[1] && *pixels > 0;
}

/* ---- Inputs ---- */

static void transform_strip(const job *j, strip s, float *window, float *to) {
  const tauto_winograd *w = j->w;
  const tauto_image *in = &w->geometry.in;
  const tauto_parts *parts = &w->direct.parts;
  const tauto_isa *isa = j->filter->isa;
  int64_t phases[] = {w->in[0].phases, w->in[1].phases, w->windowed ? 1 : w->in[2].phases};
  int64_t phase[TAUTO_SPATIAL] = {0}, term = 0, at[TAUTO_SPATIAL];
  tauto_row_reader reader = {isa, in,           parts, j->operands->x, s.sample * in->sample_step,
                             0,   in->channels, 0,     in->channels};
  for (int64_t line = 0; w->windowed && line < line_count(&s, 0) * line_count(&s, 1); line++) {
    line_position(&s, line, at);
    tauto_read_row(&reader, at, 1, s.width, window + line * s.width * in->channels);
  }
  do {
    for (int part = 0; part < (w->windowed ? 1 : parts->count); part++, term += s.tiles.channels) {
      if (w->windowed)
        aim_at_buffer(&s, in->channels, phase);
      else
        aim_at_image(&s, in, tauto_part_scale(parts, part), phase);
      s.tiles.channels = w->windowed ? w->in[2].phases * in->channels : parts->channels[part];
      isa->transform_inputs(&s.tiles, w->windowed ? window : j->operands->x[part], term, to, w->input_step,
                            w->block_step);
    }
  } while (tauto_next_index(phase, phases, TAUTO_SPATIAL));
}

static void transform_row(const job *j, block b, int64_t row, float *inputs, int worker) {
  transform_strip(j, strip_at(j->w, j->w->in, b, row), scratch_at(j, worker, j->w->edge_at),
                  inputs + row * b.count * TAUTO_TERM_BLOCK);
}

static float *inputs_ahead(const job *j, int64_t block_index) {
  return j->ahead + block_index * j->w->points * j->w->input_step;
}

static void transform_inputs_ahead(const void *context, int64_t index, int worker) {
  const job *j = context;
  int64_t block_index = index / j->w->rows_per_task, row = index % j->w->rows_per_task;
  block b = block_at(j->w, block_index);
  if (row < b.rows) transform_row(j, b, row, inputs_ahead(j, block_index), worker);
}

/* ---- Weights ---- */

/* The weights of one chain, for one panel and one phase of the output. They are numbered in the order of their use. */
typedef struct {
  int64_t column, rounded, phase, term, terms;
} slab;

static int64_t chain_count(const tauto_winograd *w) { return tauto_ceil_div(w->terms, CHAIN); }

static slab slab_at(const job *j, int64_t index) {
  int64_t chains = chain_count(j->w), panel = j->filter->isa->panel;
  slab s = {index / chains / j->w->out_phases * panel, 0, index / chains % j->w->out_phases, index % chains * CHAIN};
  s.rounded = tauto_min(panel, j->filter->rounded_width - s.column);
  s.terms = tauto_min(CHAIN, j->w->terms - s.term);
  return s;
}

static int tap_count(const tauto_winograd *w) { return w->taps * (w->rank > 1 ? w->taps : 1) * (w->rank > 2 ? 3 : 1); }

/* Finds each tap's weights from one of the slab's terms on, and returns for how many terms they run on. */
static int64_t find_taps(const job *j, slab s, int64_t term, const float **taps) {
  static const float zeros[CHAIN * MOST_COLUMNS];
  const tauto_conv_phase *phase = &j->w->direct.phases[s.phase];
  int64_t depth = j->filter->depth, channel = (s.term + term) % depth;
  const int64_t *rows = j->w->tap_at + (s.phase + (s.term + term) / depth) * tap_count(j->w);
  const float *panel = j->operands->weights + phase->weights_at + s.column * phase->terms;
  for (int tap = 0; tap < tap_count(j->w); tap++)
    taps[tap] = rows[tap] < 0 ? zeros : panel + (rows[tap] + channel) * s.rounded;
  return tauto_min(depth - channel, s.terms - term);
}

static void transform_slab(const job *j, slab s, int pair, float *to) {
  const float *taps[MOST_TAPS];
  for (int64_t term = 0, run; term < s.terms; term += run) {
    run = find_taps(j, s, term, taps);
    j->filter->isa->transform_weights(j->w->rank, j->w->taps, pair, taps, run * s.rounded, to + term * s.rounded,
                                      tauto_winograd_weight_step(j->w));
  }
}

static float *weights_ahead(const job *j, int64_t slab_index, int pair) {
  int pairs = tauto_winograd_pairs(j->w);
  return j->ahead + (pairs * slab_index + pair) * (j->w->points / pairs) * tauto_winograd_weight_step(j->w);
}

static void transform_weights_ahead(const void *context, int64_t index, int worker) {
  const job *j = context;
  int pairs = tauto_winograd_pairs(j->w), pair = (int)(index % pairs);
  transform_slab(j, slab_at(j, index / pairs), pair, weights_ahead(j, index / pairs, pair));
}

/* ---- Fetching ---- */

/* What the products fetch while they keep the multipliers busy, so that the transforms need not wait for memory. */
typedef struct {
  tauto_stretch list[MOST_AHEAD];
  int count;
  int64_t lines;
} wishes;

static void wish(wishes *wanted, const float *from, int64_t rows, int64_t step, int64_t columns) {
  if (step <= columns) {
    rows = tauto_ceil_div(rows * columns, TAUTO_LINE);
    step = columns = TAUTO_LINE;
  }
  for (int64_t at = 0; at < columns && wanted->count < MOST_AHEAD; at += TAUTO_LINE, wanted->lines += rows)
    wanted->list[wanted->count++] = (tauto_stretch){from + at, rows, step};
}

static void wish_weights(const job *j, slab s, wishes *wanted) {
  const float *taps[MOST_TAPS];
  int64_t terms = find_taps(j, s, 0, taps);
  for (int tap = 0; tap < tap_count(j->w); tap++) wish(wanted, taps[tap], terms, s.rounded, s.rounded);
}

/* `channels` of the strip's pixels, but for its first `seen` rows. */
static void wish_strip(const strip *s, const tauto_image *image, const float *data, int64_t scale, int64_t channels,
                       int64_t seen, wishes *wanted) {
  int64_t at[TAUTO_SPATIAL], pixels;
  for (int64_t line = 0; line < line_count(s, 0) * line_count(s, 1); line++) {
    if (line % line_count(s, 1) < seen || !clip_line(s, image, line, at, &pixels)) continue;
    const float *from =
        data + (s->sample * image->sample_step + tauto_offset_of(at, image->step, TAUTO_SPATIAL)) * scale;
    if (image->channel_step == 1)
      wish(wanted, from, pixels, image->step[2] * scale, channels);
    else
      wish(wanted, from, channels, image->channel_step, pixels);
  }
}

static void wish_inputs(const job *j, block b, wishes *wanted) {
  const tauto_winograd *w = j->w;
  const tauto_parts *parts = &w->direct.parts;
  for (int64_t row = 0; row < b.rows; row++) {
    strip s = strip_at(w, w->in, b, row);
    int64_t seen = row || w->spans == 1 ? (w->in[1].cells - w->out[1].cells) * w->in[1].phases : 0;
    for (int part = 0; part < parts->count; part++)
      wish_strip(&s, &w->geometry.in, j->operands->x[part], tauto_part_scale(parts, part), parts->channels[part], seen,
                 wanted);
  }
}

static void wish_outputs(const job *j, block b, int64_t column, wishes *wanted) {
  const tauto_image *out = &j->w->geometry.out;
  int64_t columns = tauto_min(j->filter->isa->panel, j->filter->width - column);
  for (int64_t row = 0; row < b.rows; row++) {
    strip s = strip_at(j->w, j->w->out, b, row);
    wish_strip(&s, out, j->operands->y + column * out->channel_step, 1, columns, 0, wanted);
    if (j->operands->residual) wish_strip(&s, out, j->operands->residual + column, 1, columns, 0, wanted);
  }
}

/* ---- Sums and outputs ---- */

static void multiply(const job *j, int64_t slab_index, const float *inputs, tauto_products *p, int worker) {
  const tauto_winograd *w = j->w;
  slab s = slab_at(j, slab_index);
  p->terms = s.terms;
  p->vectors = s.rounded / j->filter->isa->lanes;
  p->first = s.term == 0;
  for (int pair = 0; pair < tauto_winograd_pairs(w); pair++) {
    float *weights = w->weights_ahead ? weights_ahead(j, slab_index, pair) : scratch_at(j, worker, w->own_at);
    if (!w->weights_ahead) transform_slab(j, s, pair, weights);
    p->weights = weights;
    p->inputs = inputs + pair * p->points * w->input_step + s.term / TAUTO_TERM_BLOCK * w->block_step;
    p->sums = scratch_at(j, worker, 0) + pair * p->points * w->sum_step;
    j->filter->isa->products(p);
  }
}

/* Shares the wishes among the products of some slabs. */
static void grant(const job *j, wishes *wanted, int64_t slabs, tauto_products *p) {
  p->ahead = wanted->list;
  p->ahead_end = wanted->list + wanted->count;
  p->pace = tauto_ceil_div(wanted->lines, slabs * j->w->points);
  wanted->count = 0;
  wanted->lines = 0;
}

static float *stage_of(const job *j, const strip *s, int64_t row, int64_t columns, int worker) {
  return scratch_at(j, worker, j->w->edge_at) + row * line_count(s, 0) * line_count(s, 1) * s->width * columns;
}

static void store_phase(const job *j, block b, int64_t column, const int64_t *phase, int worker) {
  const tauto_winograd *w = j->w;
  const tauto_isa *isa = j->filter->isa;
  int64_t columns = tauto_min(isa->panel, j->filter->width - column);
  int64_t rounded = tauto_min(isa->panel, j->filter->rounded_width - column);
  const tauto_epilogue *e = &w->direct.epilogue;
  tauto_tile_target target = {
      e->bias + column, e->slopes ? e->slopes + column : NULL, j->operands->residual, j->operands->y, e->low, e->high};
  for (int64_t row = 0; row < b.rows; row++) {
    strip s = strip_at(w, w->out, b, row);
    s.tiles.channels = columns;
    aim_at_image(&s, &w->geometry.out, 1, phase);
    s.tiles.offset += column;
    if (w->staged) {
      unsigned inside[] = {s.tiles.inside[0], s.tiles.inside[1]};
      aim_at_buffer(&s, columns, phase);
      memcpy(s.tiles.inside, inside, sizeof inside);
      target.y = stage_of(j, &s, row, columns, worker);
    }
    if (!isa->transform_sums(&s.tiles, scratch_at(j, worker, 0) + row * b.count * rounded, w->sum_step, &target))
      atomic_store_explicit(&j->spoilt[s.sample], true, memory_order_relaxed);
  }
}

/* Applies any function that is left, and moves staged lines to their places. */
static void finish_lines(const job *j, block b, int64_t column, int worker) {
  const tauto_winograd *w = j->w;
  const tauto_isa *isa = j->filter->isa;
  const tauto_image *out = &w->geometry.out;
  tauto_function function = w->direct.epilogue.function;
  int64_t columns = tauto_min(isa->panel, j->filter->width - column), at[TAUTO_SPATIAL], pixels;
  for (int64_t row = 0; row < b.rows; row++) {
    strip s = strip_at(w, w->out, b, row);
    for (int64_t line = 0; line < line_count(&s, 0) * line_count(&s, 1); line++) {
      if (!clip_line(&s, out, line, at, &pixels)) continue;
      float *y = j->operands->y + s.sample * out->sample_step + tauto_offset_of(at, out->step, TAUTO_SPATIAL) +
                 column * out->channel_step;
      float *from =
          w->staged ? stage_of(j, &s, row, columns, worker) + (line * s.width + at[2] - s.at[2]) * columns : y;
      if (function.kind) isa->map(function, from, from, pixels, columns, w->staged ? columns : out->step[2]);
      if (w->staged) isa->transpose(from, columns, y, out->channel_step, columns, pixels);
    }
  }
}

static void run_panel(const job *j, int64_t block_index, int64_t panel, const float *inputs, int worker) {
  const tauto_winograd *w = j->w;
  block b = block_at(w, block_index);
  int64_t phases[] = {w->out[0].phases, w->out[1].phases, w->out[2].phases}, phase[TAUTO_SPATIAL] = {0};
  int64_t slabs = w->out_phases * chain_count(w), slab_index = panel * slabs, column = panel * j->filter->isa->panel;
  tauto_products p = {w->points / tauto_winograd_pairs(w),
                      b.rows * b.count,
                      .input_step = w->input_step,
                      .block_step = w->block_step,
                      .weight_step = tauto_winograd_weight_step(w),
                      .sum_step = w->sum_step};
  wishes wanted;
  wanted.count = 0;
  wanted.lines = 0;
  if (w->weights_ahead) wish_outputs(j, b, column, &wanted);
  if (w->weights_ahead && panel + 1 == w->panels && block_index + 1 < w->blocks)
    wish_inputs(j, block_at(w, block_index + 1), &wanted);
  grant(j, &wanted, slabs, &p);
  do {
    for (int64_t chain = 0; chain < chain_count(w); chain++, slab_index++) {
      if (!w->weights_ahead && slab_index + 1 < w->panels * slabs) {
        wish_weights(j, slab_at(j, slab_index + 1), &wanted);
        grant(j, &wanted, 1, &p);
      }
      multiply(j, slab_index, inputs, &p, worker);
    }
    store_phase(j, b, column, phase, worker);
  } while (tauto_next_index(phase, phases, TAUTO_SPATIAL));
  if (w->staged || w->direct.epilogue.function.kind) finish_lines(j, b, column, worker);
}

static void run_task(const void *context, int64_t index, int worker) {
  const job *j = context;
  const tauto_winograd *w = j->w;
  int64_t shares = w->panels / w->panels_per_task, first = index % shares * w->panels_per_task;
  block b = block_at(w, index / shares);
  float *inputs = w->weights_ahead ? scratch_at(j, worker, w->own_at) : inputs_ahead(j, index / shares);
  for (int64_t row = 0; w->weights_ahead && row < b.rows; row++) transform_row(j, b, row, inputs, worker);
  for (int64_t panel = first; panel < first + w->panels_per_task; panel++)
    run_panel(j, index / shares, panel, inputs, worker);
}

static void run_directly(const tauto_winograd *w, tauto_conv_operands operands, int64_t sample,
                         tauto_threads *threads) {
  const tauto_geometry *g = &w->geometry;
  for (int part = 0; part < w->direct.parts.count; part++)
    operands.x[part] += sample * g->in.sample_step * tauto_part_scale(&w->direct.parts, part);
  operands.y += sample * g->out.sample_step;
  if (operands.residual) operands.residual += sample * g->out.sample_step;
  tauto_conv_run(&w->direct, &operands, threads);
}

void tauto_winograd_run(const tauto_winograd *w, const tauto_conv_operands *operands, tauto_threads *threads) {
  job j = {w, operands, w->direct.filter, (atomic_bool *)operands->temporary,
           (float *)(operands->temporary + w->ahead_at)};
  memset(operands->temporary, 0, w->ahead_at);
  if (w->weights_ahead)
    tauto_parallel_for(threads, tauto_winograd_pairs(w) * w->panels * w->out_phases * chain_count(w),
                       transform_weights_ahead, &j);
  else
    tauto_parallel_for(threads, w->blocks * w->rows_per_task, transform_inputs_ahead, &j);
  tauto_parallel_for(threads, w->blocks * (w->panels / w->panels_per_task), run_task, &j);
  for (int64_t sample = 0; sample < w->geometry.batch; sample++)
    if (j.spoilt[sample]) run_directly(w, *operands, sample, threads);
}
