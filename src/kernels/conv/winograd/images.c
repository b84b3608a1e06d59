/* Finds a block's tiles in the input and the output, whatever their layouts, and transforms them. */
#include <string.h>

#include "kernels/conv/winograd/job.h"

/* ---- Rows of tiles, in the input and the output alike ---- */

/* One row of a block. */
typedef struct {
  const tauto_winograd_axis *axes;
  int64_t sample, at[TAUTO_SPATIAL]; /* the first element of the first tile */
  int64_t tile[2];                   /* the row's place among the tiles */
  int64_t width;                     /* in pixels */
  tauto_winograd_row tiles;
} tile_row;

static tile_row row_at(const tauto_winograd *w, const tauto_winograd_axis *axes, tauto_winograd_block b, int64_t row) {
  const tauto_winograd_axis *last = &axes[2];
  int64_t plane = (b.row + row) / w->tiles[1];
  int64_t tile[] = {plane % w->tiles[0], (b.row + row) % w->tiles[1]};
  tile_row s = {.axes = axes,
                .sample = plane / w->tiles[0],
                .at = {axes[0].firsts[tile[0]], axes[1].firsts[tile[1]], last->firsts[b.first]},
                .tile = {tile[0], tile[1]}};
  s.width = last->firsts[b.first + b.count - 1] - s.at[2] + (last->elements - 1) * last->pitch + last->phases;
  s.tiles = (tauto_winograd_row){
      .rank = w->rank, .taps = w->taps, .count = b.count, .firsts = last->firsts + b.first, .pitch = last->pitch};
  return s;
}

/* One phase of the row within an image, whose steps are multiplied by `scale`. */
static void aim_at_image(tile_row *s, const tauto_image *image, int64_t scale, const int64_t *phase) {
  tauto_winograd_row *t = &s->tiles;
  t->offset = s->sample * image->sample_step * scale;
  for (int axis = 0; axis < 2; axis++) {
    int64_t first = s->at[axis] + phase[axis], pitch = s->axes[axis].pitch;
    t->offset += first * image->step[axis] * scale;
    t->step[axis] = pitch * image->step[axis] * scale;
    t->inside[axis] = 0;
    for (int i = 0; i < s->axes[axis].elements; i++)
      t->inside[axis] |= (unsigned)((uint64_t)(first + i * pitch) < (uint64_t)image->size[axis]) << i;
  }
  t->step[2] = image->step[2] * scale;
  t->shift = phase[2];
  t->size = image->size[2];
}

static int64_t line_count(const tile_row *s, int axis) { return s->axes[axis].elements * s->axes[axis].phases; }

/* The same within a buffer that holds just the row's lines of pixels, as [element][phase] along each axis. */
static void aim_at_buffer(tile_row *s, int64_t channels, const int64_t *phase) {
  tauto_winograd_row *t = &s->tiles;
  int64_t steps[] = {line_count(s, 1) * s->width * channels, s->width * channels};
  t->offset = tauto_offset_of(phase, steps, 2);
  for (int axis = 0; axis < 2; axis++) {
    t->step[axis] = s->axes[axis].phases * steps[axis];
    t->inside[axis] = (1U << s->axes[axis].elements) - 1;
  }
  t->step[2] = channels;
  t->shift = phase[2] - s->at[2];
  t->size = s->width;
}

static void line_position(const tile_row *s, int64_t line, int64_t *at) {
  int64_t index[] = {line / line_count(s, 1), line % line_count(s, 1)};
  for (int axis = 0; axis < 2; axis++)
    at[axis] =
        s->at[axis] + index[axis] / s->axes[axis].phases * s->axes[axis].pitch + index[axis] % s->axes[axis].phases;
  at[2] = s->at[2];
}

/* The part of a line that lies inside the image, if any. */
static bool clip_line(const tile_row *s, const tauto_image *image, int64_t line, int64_t *at, int64_t *pixels) {
  line_position(s, line, at);
  at[2] = tauto_max(at[2], 0);
  *pixels = tauto_min(s->at[2] + s->width, image->size[2]) - at[2];
  return (uint64_t)at[0] < (uint64_t)image->size[0] && (uint64_t)at[1] < (uint64_t)image->size[1] && *pixels > 0;
}

/* ---- Inputs ---- */

/* Copies the row's lines side by side, with `count` pixels of each that are `stride` apart. */
static void gather_lines(const tile_row *s, const tauto_row_reader *reader, int64_t stride, int64_t count, float *to) {
  int64_t at[TAUTO_SPATIAL];
  for (int64_t line = 0; line < line_count(s, 0) * line_count(s, 1); line++) {
    line_position(s, line, at);
    tauto_read_row(reader, at, stride, count, to + line * count * reader->room);
  }
}

static tauto_row_reader reader_of(const tauto_winograd_job *j, const tauto_image *image, const tauto_conv_parts *parts,
                                  const float *const *x, int64_t sample) {
  return (tauto_row_reader){.isa = j->isa,
                            .image = image,
                            .parts = parts,
                            .x = x,
                            .origin = sample * image->sample_step,
                            .channels = image->channels,
                            .room = image->channels};
}

/* Aims at one phase of one part of the input, and returns where that lies. A window holds all parts as one. */
static const float *aim_at_input(const tauto_winograd_job *j, tile_row *s, const float *window, int part,
                                 const int64_t *phase) {
  const tauto_winograd *w = j->w;
  s->tiles.channels = w->windowed ? w->geometry.in.channels : w->direct.parts.list[part].channels;
  if (w->windowed)
    aim_at_buffer(s, s->tiles.channels, phase);
  else
    aim_at_image(s, &w->geometry.in, w->direct.parts.list[part].scale, phase);
  return w->windowed ? window : j->operands->x[part] + w->direct.parts.list[part].offset;
}

static int part_count(const tauto_winograd *w) { return w->windowed ? 1 : w->direct.parts.count; }

static void transform_phases(const tauto_winograd_job *j, tile_row *s, const float *window,
                             tauto_winograd_levels levels, float *to) {
  const tauto_winograd *w = j->w;
  int64_t phases[] = {w->in[0].phases, w->in[1].phases, w->windowed ? 1 : w->in[2].phases};
  int64_t phase[TAUTO_SPATIAL] = {0}, term = 0;
  do {
    for (int part = 0; part < part_count(w); part++, term += s->tiles.channels) {
      const float *x = aim_at_input(j, s, window, part, phase);
      if (w->windowed) s->tiles.channels *= w->in[2].phases;
      levels.bounds = w->bounds + term;
      j->microkernels->transform_inputs(&s->tiles, x, term, to, w->input_step, w->block_step, &levels);
    }
  } while (tauto_next_index(phase, phases, TAUTO_SPATIAL));
}

/* Goes through the inputs only until no doubt is left. */
static void clear_doubts(const tauto_winograd_job *j, tile_row *s, const float *window, tauto_winograd_levels levels) {
  const tauto_winograd *w = j->w;
  int64_t phases[] = {w->in[0].phases, w->in[1].phases, w->in[2].phases}, phase[TAUTO_SPATIAL] = {0};
  do {
    for (int axis = 0; axis < TAUTO_SPATIAL; axis++)
      levels.readers[axis] = w->in[axis].masks + phase[axis] * w->in[axis].elements;
    levels.bounds = w->bounds;
    for (int part = 0; part < part_count(w); part++, levels.bounds += s->tiles.channels)
      if (!j->microkernels->clear_doubts(&s->tiles, aim_at_input(j, s, window, part, phase), &levels)) return;
  } while (tauto_next_index(phase, phases, TAUTO_SPATIAL));
}

void tauto_winograd_transform_row(const tauto_winograd_job *j, tauto_winograd_block b, int64_t row, float *inputs,
                                  int worker) {
  const tauto_winograd *w = j->w;
  tile_row s = row_at(w, w->in, b, row);
  float *window = tauto_winograd_scratch(j, worker, w->edge_at);
  tauto_row_reader reader = reader_of(j, &w->geometry.in, &w->direct.parts, j->operands->x, s.sample);
  if (w->windowed) gather_lines(&s, &reader, 1, s.width, window);
  tauto_winograd_levels levels = {.doubtful = (uint64_t *)tauto_winograd_scratch(j, worker, w->levels_at)};
  levels.peaks = (float *)(levels.doubtful + b.count);
  uint64_t outputs = w->out[0].masks[s.tile[0]] & w->out[1].masks[s.tile[1]];
  for (int64_t tile = 0; tile < b.count; tile++) {
    levels.peaks[tile] = 0;
    levels.doubtful[tile] = outputs & w->out[2].masks[b.first + tile];
  }
  transform_phases(j, &s, window, levels, inputs + row * b.count * TAUTO_TERM_BLOCK);
  clear_doubts(j, &s, window, levels);
  char *uneven = j->uneven + (b.row + row) * w->tiles[2] + b.first;
  for (int64_t tile = 0; tile < b.count; tile++) uneven[tile] = levels.doubtful[tile] ? 1 : 0;
}

/* ---- Outputs ---- */

static float *stage_of(const tauto_winograd_job *j, const tile_row *s, int64_t row, int64_t columns, int worker) {
  return tauto_winograd_scratch(j, worker, j->w->edge_at) +
         row * line_count(s, 0) * line_count(s, 1) * s->width * columns;
}

void tauto_winograd_store_phase(const tauto_winograd_job *j, tauto_winograd_block b, int64_t column,
                                const int64_t *phase, int worker) {
  const tauto_winograd *w = j->w;
  int64_t columns = tauto_panel_columns(j->weights, column);
  int64_t rounded = tauto_panel_width(j->weights, column);
  tauto_winograd_output output = {.epilogue = tauto_epilogue_at(&w->direct.epilogue, column),
                                  .residual = j->operands->residual,
                                  .y = j->operands->y};
  for (int64_t row = 0; row < b.rows; row++) {
    tile_row s = row_at(w, w->out, b, row);
    s.tiles.channels = columns;
    aim_at_image(&s, &w->geometry.out, 1, phase);
    s.tiles.offset += column;
    if (w->staged) {
      unsigned inside[] = {s.tiles.inside[0], s.tiles.inside[1]};
      aim_at_buffer(&s, columns, phase);
      memcpy(s.tiles.inside, inside, sizeof inside);
      output.y = stage_of(j, &s, row, columns, worker);
    }
    j->microkernels->transform_sums(&s.tiles, tauto_winograd_scratch(j, worker, 0) + row * b.count * rounded,
                                    w->sum_step, &output);
  }
}

void tauto_winograd_finish_lines(const tauto_winograd_job *j, tauto_winograd_block b, int64_t column, int worker) {
  const tauto_winograd *w = j->w;
  const tauto_image *out = &w->geometry.out;
  tauto_function function = w->direct.epilogue.function;
  int64_t columns = tauto_panel_columns(j->weights, column), at[TAUTO_SPATIAL], pixels;
  for (int64_t row = 0; row < b.rows; row++) {
    tile_row s = row_at(w, w->out, b, row);
    for (int64_t line = 0; line < line_count(&s, 0) * line_count(&s, 1); line++) {
      if (!clip_line(&s, out, line, at, &pixels)) continue;
      float *y = j->operands->y + s.sample * out->sample_step + tauto_offset_of(at, out->step, TAUTO_SPATIAL) +
                 column * out->channel_step;
      float *from =
          w->staged ? stage_of(j, &s, row, columns, worker) + (line * s.width + at[2] - s.at[2]) * columns : y;
      if (function.kind) j->isa->map(function, from, from, pixels, columns, w->staged ? columns : out->step[2]);
      if (w->staged) j->isa->transpose(from, columns, y, out->channel_step, columns, pixels);
    }
  }
}

/* ---- Uneven tiles ---- */

static void gather_tile(const tile_row *s, const tauto_row_reader *reader, float *to) {
  gather_lines(s, reader, s->axes[2].pitch / s->axes[2].phases, line_count(s, 2), to);
}

static void scatter_tile(const tauto_winograd_job *j, const tile_row *s, const float *from) {
  const tauto_image *out = &j->w->geometry.out;
  int64_t at[TAUTO_SPATIAL], inside;
  for (int64_t line = 0; line < line_count(s, 0) * line_count(s, 1); line++) {
    if (!clip_line(s, out, line, at, &inside)) continue;
    int64_t stride = s->axes[2].pitch / s->axes[2].phases, pixels = tauto_ceil_div(inside, stride);
    const float *first = from + (line * line_count(s, 2) + at[2] - s->at[2]) * out->channels;
    float *y = j->operands->y + s->sample * out->sample_step + tauto_offset_of(at, out->step, TAUTO_SPATIAL);
    if (!j->w->staged)
      j->isa->copy(first, out->channels, y, stride * out->step[2], pixels, out->channels);
    else
      for (int64_t channel = 0; channel < out->channels; channel++)
        for (int64_t pixel = 0; pixel < pixels; pixel++)
          y[channel * out->channel_step + pixel * stride] = first[pixel * out->channels + channel];
  }
}

void tauto_winograd_recompute_tile(const tauto_winograd_job *j, int64_t row, int64_t tile, int worker) {
  const tauto_winograd *w = j->w;
  tauto_winograd_block b = {.row = row, .rows = 1, .first = tile, .count = 1};
  tile_row in = row_at(w, w->in, b, 0), out = row_at(w, w->out, b, 0);
  float *x = tauto_winograd_scratch(j, worker, tauto_round_up(w->patch.scratch_size, TAUTO_CACHE_LINE));
  tauto_conv_operands own = {.x = {x},
                             .y = x + w->patch.geometry.in.sample_step,
                             .scratch = {.memory = tauto_scratch_of(j->operands->scratch, worker)}};
  tauto_row_reader reader = reader_of(j, &w->geometry.in, &w->direct.parts, j->operands->x, in.sample);
  gather_tile(&in, &reader, x);
  if (j->operands->residual) {
    reader = reader_of(j, &w->geometry.out, &w->patch.parts, &j->operands->residual, out.sample);
    gather_tile(&out, &reader, own.y);
    own.residual = own.y;
  }
  tauto_conv_run((tauto_cpu){.isa = j->isa}, &w->patch, &own);
  scatter_tile(j, &out, own.y);
}

/* ---- Fetching ---- */

static void prefetch_lines(const tile_row *s, const tauto_image *image, const float *data, int64_t scale,
                           int64_t channels, int64_t seen, tauto_prefetch_list *wanted) {
  int64_t at[TAUTO_SPATIAL], pixels;
  for (int64_t line = 0; line < line_count(s, 0) * line_count(s, 1); line++) {
    if (line % line_count(s, 1) < seen || !clip_line(s, image, line, at, &pixels)) continue;
    const float *from =
        data + (s->sample * image->sample_step + tauto_offset_of(at, image->step, TAUTO_SPATIAL)) * scale;
    if (image->channel_step == 1)
      tauto_prefetch_list_add(wanted, from, pixels, image->step[2] * scale, channels);
    else
      tauto_prefetch_list_add(wanted, from, channels, image->channel_step, pixels);
  }
}

/* `channels` of the row's pixels, but for its first `seen` rows. A wide dilation leaves gaps between a tile's elements
 * that the row's other tiles do not fill. It is then taken in runs of neighbouring tiles, one element at a time. */
static void prefetch_row(const tile_row *s, const tauto_image *image, const float *data, int64_t scale,
                         int64_t channels, int64_t seen, tauto_prefetch_list *wanted) {
  const tauto_winograd_row *tiles = &s->tiles;
  if (s->axes[2].phases > 1 || tiles->pitch <= tiles->count) {
    prefetch_lines(s, image, data, scale, channels, seen, wanted);
    return;
  }
  tile_row run = *s;
  for (int64_t first = 0; first < tiles->count; first += run.width) {
    for (run.width = 1; first + run.width < tiles->count; run.width++)
      if (tiles->firsts[first + run.width] != tiles->firsts[first] + run.width) break;
    for (int64_t element = 0; element < s->axes[2].elements; element++) {
      run.at[2] = tiles->firsts[first] + element * tiles->pitch;
      prefetch_lines(&run, image, data, scale, channels, seen, wanted);
    }
  }
}

void tauto_winograd_prefetch_inputs(const tauto_winograd_job *j, tauto_winograd_block b, tauto_prefetch_list *wanted) {
  const tauto_winograd *w = j->w;
  const tauto_conv_parts *parts = &w->direct.parts;
  for (int64_t row = 0; row < b.rows; row++) {
    tile_row s = row_at(w, w->in, b, row);
    int64_t seen = row || w->spans == 1 ? (w->in[1].elements - w->out[1].elements) * w->in[1].phases : 0;
    for (int part = 0; part < parts->count; part++)
      prefetch_row(&s, &w->geometry.in, j->operands->x[part] + parts->list[part].offset, parts->list[part].scale,
                   parts->list[part].channels, seen, wanted);
  }
}

void tauto_winograd_prefetch_outputs(const tauto_winograd_job *j, tauto_winograd_block b, int64_t column,
                                     tauto_prefetch_list *wanted) {
  const tauto_image *out = &j->w->geometry.out;
  int64_t columns = tauto_panel_columns(j->weights, column);
  for (int64_t row = 0; row < b.rows; row++) {
    tile_row s = row_at(j->w, j->w->out, b, row);
    prefetch_row(&s, out, j->operands->y + column * out->channel_step, 1, columns, 0, wanted);
    if (j->operands->residual) prefetch_row(&s, out, j->operands->residual + column, 1, columns, 0, wanted);
  }
}
