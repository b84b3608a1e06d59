/* One task of a convolution: a box of the output, for some panels of one group's channels. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "kernels/conv.h"

enum { MOST_COLUMNS = 64 };

typedef struct {
  const tauto_conv *conv;
  const tauto_conv_operands *operands;
} job;

typedef struct {
  const tauto_conv *conv;
  const tauto_isa *isa;
  char *scratch;
  int64_t sample, group, column, columns;             /* the last two: the current panel */
  int64_t first[TAUTO_SPATIAL], count[TAUTO_SPATIAL]; /* grid cells */
  int64_t out_first[TAUTO_SPATIAL], out_count[TAUTO_SPATIAL];
  int64_t tabled[TAUTO_SPATIAL]; /* the cell counts that the offset tables were last made for */
} task;

/* ---- The window ---- */

static int64_t used_cells(const task *t, int axis) {
  const tauto_conv_axis *a = &t->conv->axes[axis];
  return a->strips ? a->cells : a->cells - (a->extent - t->count[axis]) * a->in_stride;
}

static int64_t input_position(const task *t, int axis, int64_t cell) {
  const tauto_conv_axis *a = &t->conv->axes[axis];
  if (!a->strips) return t->first[axis] * a->in_stride + a->lowest + cell;
  return (t->first[axis] + cell % a->extent) * a->in_stride + tauto_conv_shift(t->conv, axis, cell / a->extent);
}

static void fill_window(const task *t, const tauto_conv_operands *operands, int64_t origin) {
  const tauto_conv *c = t->conv;
  const tauto_conv_axis *axes = c->axes, *w = &axes[2];
  tauto_row_reader reader = {t->isa,
                             &c->geometry.in,
                             &c->parts,
                             operands->x,
                             origin,
                             0,
                             c->window_channels,
                             c->filter->multiplier,
                             c->window_channels};
  if (reader.multiplier) reader.first = t->column, reader.channels = t->columns;
  for (int64_t i = 0; i < used_cells(t, 0); i++)
    for (int64_t j = 0; j < used_cells(t, 1); j++) {
      int64_t at[] = {input_position(t, 0, i), input_position(t, 1, j), input_position(t, 2, 0)};
      float *to = (float *)t->scratch + i * axes[0].step + j * axes[1].step;
      if (!w->strips) tauto_read_row(&reader, at, 1, used_cells(t, 2), to);
      for (int64_t cell = 0; w->strips && cell < w->cells; cell += w->extent) {
        at[2] = input_position(t, 2, cell);
        tauto_read_row(&reader, at, w->in_stride, t->count[2], to + cell * w->step);
      }
    }
}

/* ---- The sums ---- */

static void make_table(int64_t *table, const int64_t *counts, const int64_t *steps) {
  for (int64_t i = 0; i < counts[0]; i++)
    for (int64_t j = 0; j < counts[1]; j++)
      for (int64_t k = 0, at = i * steps[0] + j * steps[1]; k < counts[2]; k++, at += steps[2]) *table++ = at;
}

/* Where the sums of a panel go, and what is added to them; both start at the box's corner. */
typedef struct {
  float *target;
  const int64_t *step;
  const float *residual;
} destination;

static void set_tables(task *t, const int64_t *counts, const destination *to, tauto_tiles *tiles) {
  const tauto_conv *c = t->conv;
  int64_t *source_at = (int64_t *)(t->scratch + c->tables_at), steps[3][TAUTO_SPATIAL];
  int64_t *target_at = source_at + tiles->pixels, *residual_at = target_at + tiles->pixels;
  tiles->source_at = source_at;
  tiles->target_at = target_at;
  tiles->residual_at = residual_at;
  if (memcmp(counts, t->tabled, sizeof t->tabled) == 0) return;
  memcpy(t->tabled, counts, sizeof t->tabled);
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    steps[0][axis] = c->axes[axis].step_per_cell;
    steps[1][axis] = c->axes[axis].out_stride * to->step[axis];
    steps[2][axis] = c->axes[axis].out_stride * c->natural_step[axis];
  }
  make_table(source_at, counts, steps[0]);
  make_table(target_at, counts, steps[1]);
  if (to->residual) make_table(residual_at, counts, steps[2]);
}

static void run_phase(task *t, const tauto_conv_phase *phase, const destination *to, const float *weights,
                      tauto_tiles tiles) {
  const tauto_conv *c = t->conv;
  int64_t counts[TAUTO_SPATIAL];
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    int64_t reached = t->out_count[axis] - phase->origin[axis], stride = c->axes[axis].out_stride;
    if (reached <= 0) return;
    counts[axis] = t->count[axis] - (reached <= (t->count[axis] - 1) * stride);
  }
  tiles.pixels = tauto_product(counts, TAUTO_SPATIAL);
  set_tables(t, counts, to, &tiles);
  tiles.target = to->target + tauto_offset_of(phase->origin, to->step, TAUTO_SPATIAL);
  if (to->residual) tiles.residual = to->residual + tauto_offset_of(phase->origin, c->natural_step, TAUTO_SPATIAL);
  int64_t rounded = tauto_min(t->isa->panel, c->filter->rounded_width - t->column);
  const float *panel = weights + phase->weights_at + t->column * phase->terms;
  const float *end = weights + phase->weights_at + c->filter->rounded_width * phase->terms;
  for (int64_t chain = 0, term = 0; term < phase->terms; chain++, term += TAUTO_CHAIN) {
    tiles.runs = phase->runs + phase->chain_starts[chain];
    tiles.runs_end = phase->runs + phase->chain_starts[chain + 1];
    tiles.weights = panel + term * rounded;
    tiles.ahead = panel + tauto_min(term + TAUTO_CHAIN, phase->terms) * rounded;
    tiles.ahead_size = tauto_min(end - tiles.ahead, TAUTO_CHAIN * t->isa->panel);
    tiles.first = term == 0;
    tiles.last = term + TAUTO_CHAIN >= phase->terms;
    t->isa->tiles(&tiles);
  }
}

/* ---- The output ---- */

#define EACH_OUTPUT_ROW(t)                        \
  for (int64_t i = 0; i < (t)->out_count[0]; i++) \
    for (int64_t j = 0; j < (t)->out_count[1]; j++)

/* Gives every output of the box what one without taps has; the phases then overwrite their own. */
static void fill_with_bias(const task *t, const destination *to, const tauto_tiles *tiles) {
  float pixel[MOST_COLUMNS];
  int64_t width = t->out_count[2], step = to->step[2];
  t->isa->map((tauto_function){TAUTO_FN_CLAMP, tiles->low, tiles->high}, tiles->bias, pixel, 1, t->columns, t->columns);
  t->isa->copy(pixel, 0, to->target, step, 1, t->columns);
  for (int64_t done = 1; done < width; done *= 2)
    t->isa->copy(to->target, step, to->target + done * step, step, tauto_min(done, width - done), t->columns);
  EACH_OUTPUT_ROW(t)
  if (i || j) t->isa->copy(to->target, step, to->target + i * to->step[0] + j * to->step[1], step, width, t->columns);
}

static void finish_rows(const task *t, const destination *to, float *y) {
  const tauto_conv *c = t->conv;
  const tauto_image *out = &c->geometry.out;
  bool activates = c->activation.kind > TAUTO_FN_CLAMP;
  if (!activates && !c->staged) return;
  EACH_OUTPUT_ROW(t) {
    float *row = to->target + i * to->step[0] + j * to->step[1];
    if (activates) t->isa->map(c->activation, row, row, t->out_count[2], t->columns, to->step[2]);
    if (c->staged)
      t->isa->transpose(row, to->step[2], y + i * out->step[0] + j * out->step[1], out->channel_step, t->columns,
                        t->out_count[2]);
  }
}

static void run_panel(task *t, const tauto_conv_operands *operands, const float *source) {
  const tauto_conv *c = t->conv;
  const tauto_filter *f = c->filter;
  const tauto_image *out = &c->geometry.out;
  int64_t channel = t->column + t->group * (c->group_filter ? c->group_output_step : f->width);
  int64_t own = c->group_filter ? c->group_filter[t->group] : t->group;
  float *y = operands->y + t->sample * out->sample_step + channel * out->channel_step +
             tauto_offset_of(t->out_first, out->step, TAUTO_SPATIAL);
  destination to = {c->staged ? (float *)(t->scratch + c->stage_at) : y, c->staged ? c->stage_step : out->step, NULL};
  if (operands->residual)
    to.residual = operands->residual + t->sample * c->natural_sample_step + channel +
                  tauto_offset_of(t->out_first, c->natural_step, TAUTO_SPATIAL);
  bool clamps = c->activation.kind == TAUTO_FN_CLAMP;
  tauto_tiles tiles = {.columns = t->columns,
                       .source = source,
                       .depthwise = f->multiplier,
                       .totals = (float *)(t->scratch + c->totals_at),
                       .bias = c->bias + own * f->rounded_width + t->column,
                       .low = clamps ? c->activation.alpha : -INFINITY,
                       .high = clamps ? c->activation.beta : INFINITY};
  if (c->sparse) fill_with_bias(t, &to, &tiles);
  const float *weights = operands->weights + own * ((int64_t)f->size / f->groups);
  for (int64_t phase = 0; phase < c->phase_count; phase++) run_phase(t, &c->phases[phase], &to, weights, tiles);
  finish_rows(t, &to, y);
}

static void run_task(const void *context, int64_t index, int worker) {
  const tauto_conv *c = ((const job *)context)->conv;
  const tauto_conv_operands *operands = ((const job *)context)->operands;
  const tauto_geometry *g = &c->geometry;
  task t = {.conv = c, .isa = c->filter->isa, .scratch = operands->scratch + (size_t)worker * operands->scratch_step};
  int64_t shares = tauto_ceil_div(c->panels, c->panels_per_task), first_panel = index % shares * c->panels_per_task;
  index /= shares;
  t.group = index % g->groups;
  index /= g->groups;
  int64_t corner = 0;
  for (int axis = TAUTO_SPATIAL - 1; axis >= 0; index /= c->axes[axis--].boxes) {
    const tauto_conv_axis *a = &c->axes[axis];
    t.first[axis] = index % a->boxes * a->extent;
    t.count[axis] = tauto_min(a->extent, a->grid - t.first[axis]);
    t.out_first[axis] = t.first[axis] * a->out_stride;
    t.out_count[axis] = tauto_min(a->extent * a->out_stride, g->out.size[axis] - t.out_first[axis]);
    corner += (t.first[axis] * a->in_stride + a->lowest) * g->in.step[axis];
  }
  t.sample = index;
  int64_t origin = t.sample * g->in.sample_step +
                   (c->group_filter ? c->group_input_at[t.group] : t.group * c->filter->depth * g->in.channel_step);
  for (int64_t panel = first_panel; panel < tauto_min(first_panel + c->panels_per_task, c->panels); panel++) {
    t.column = panel * t.isa->panel;
    t.columns = tauto_min(t.isa->panel, c->filter->width - t.column);
    if (c->windowed && (panel == first_panel || c->filter->multiplier)) fill_window(&t, operands, origin);
    run_panel(&t, operands, c->windowed ? (const float *)t.scratch : operands->x[0] + origin + corner);
  }
}

void tauto_conv_run(const tauto_conv *conv, const tauto_conv_operands *operands, tauto_threads *threads) {
  tauto_parallel_for(threads, conv->tasks, run_task, &(job){conv, operands});
}
