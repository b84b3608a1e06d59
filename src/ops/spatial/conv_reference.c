/* The reference evaluation of convolution and transposed convolution. Each output sums its taps in order, each tap over
 * its channels in order, and adds the bias last. */
#include "ops/spatial/conv_reference.h"
#include "ops/core/elements.h"
#include "ops/core/reals.h"
#include "ops/core/widths.h"
#include "ops/core/window.h"

enum { PIXELS_IN_TASK = 64 * TAUTO_SUM_ROWS, FEWEST_COLUMNS = 4, LAST = TAUTO_SPATIAL - 1 };

/* The outputs of a transposed window that are whole strides apart meet the same taps, and are one phase. An ordinary
 * window has a single phase. A task computes one block of output channels for some pixels of one phase. */
typedef struct {
  const tauto_call *call;
  tauto_geometry g;
  tauto_panels panels;
  int64_t phases[TAUTO_SPATIAL];
  int64_t depth, width; /* a group's input and output channels */
  int64_t family;       /* the output channels that are cut into blocks: a group's, or all if groups are narrow */
  int64_t blocks, parts;
} convolution;

/* Along one axis, the phase's pixel i meets its tap t at the input's pixel i * pace + origin + t * spacing. */
typedef struct {
  int64_t start, pixels, pace;
  int64_t first_tap, tap_step, origin, spacing;
} phase_axis;

typedef struct {
  phase_axis axes[TAUTO_SPATIAL];
  int64_t taps[TAUTO_SPATIAL], tap_count;
  int64_t tap_steps[TAUTO_SPATIAL]; /* in the input */
  int64_t channel, columns, group_starts[TAUTO_SUM_COLUMNS];
  double *panel, bias[TAUTO_SUM_COLUMNS];
} task;

static int64_t describe_axis(const tauto_geometry *g, int axis, int64_t phase, phase_axis *a) {
  int64_t stride = g->stride[axis], dilation = g->dilation[axis], kernel = g->kernel[axis];
  *a = (phase_axis){.start = 0,
                    .pixels = g->out.size[axis],
                    .pace = stride,
                    .first_tap = 0,
                    .tap_step = 1,
                    .origin = -g->begin[axis],
                    .spacing = dilation};
  if (!g->transposed) return kernel;
  int64_t reach = phase + g->begin[axis], tap = 0, step = stride / tauto_gcd(stride, dilation);
  while (tap < kernel && (reach - tap * dilation) % stride != 0) tap++;
  *a = (phase_axis){.start = phase,
                    .pixels = tauto_ceil_div(g->out.size[axis] - phase, stride),
                    .pace = 1,
                    .first_tap = tap,
                    .tap_step = step,
                    .origin = (reach - tap * dilation) / stride,
                    .spacing = -step * dilation / stride};
  return tauto_ceil_div(kernel - tap, step);
}

static void fill_panel(const convolution *c, const task *t) {
  int64_t all_taps = tauto_product(c->g.kernel, TAUTO_SPATIAL), tap[TAUTO_SPATIAL] = {0};
  int64_t filters[TAUTO_SUM_COLUMNS], firsts[TAUTO_SUM_COLUMNS];
  for (int64_t column = 0, channel = t->channel; column < t->columns; column++, channel++)
    filters[column] =
        c->g.transposed ? channel / c->width * c->depth * c->width + channel % c->width : channel * c->depth;
  for (int64_t n = 0; n < t->tap_count; n++, tauto_next_index(tap, t->taps, TAUTO_SPATIAL)) {
    int64_t at = 0;
    for (int axis = 0; axis < TAUTO_SPATIAL; axis++)
      at = at * c->g.kernel[axis] + t->axes[axis].first_tap + tap[axis] * t->axes[axis].tap_step;
    for (int64_t column = 0; column < t->columns; column++) firsts[column] = filters[column] * all_taps + at;
    tauto_load_panel(&c->call->in[1], firsts, t->columns, c->g.transposed ? c->width * all_taps : all_taps, c->depth,
                     t->panel + n * c->depth * TAUTO_SUM_COLUMNS);
  }
}

/* A pixel of a phase: the taps that meet the input, where its very first tap would, and where its results go. */
typedef struct {
  int64_t first[TAUTO_SPATIAL], end[TAUTO_SPATIAL], from, to;
  bool inside; /* no tap meets the padding */
} pixel;

static bool meets_input(const convolution *c, const task *t, int axis, int64_t corner, int64_t tap) {
  return (uint64_t)(corner + tap * t->axes[axis].spacing) < (uint64_t)c->g.in.size[axis];
}

/* `at` is a sample and a pixel of the phase. */
static void find_pixel(const convolution *c, const task *t, const int64_t *at, pixel *p) {
  p->from = at[0] * c->g.in.sample_step;
  p->to = at[0] * c->g.out.sample_step + t->channel * c->g.out.channel_step;
  p->inside = true;
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    const phase_axis *a = &t->axes[axis];
    int64_t corner = at[1 + axis] * a->pace + a->origin, first = 0, end = t->taps[axis];
    while (first < end && !meets_input(c, t, axis, corner, first)) first++;
    while (first < end && !meets_input(c, t, axis, corner, end - 1)) end--;
    p->first[axis] = first, p->end[axis] = end;
    p->inside &= end - first == t->taps[axis];
    p->from += corner * c->g.in.step[axis];
    p->to += (a->start + at[1 + axis] * (c->g.transposed ? c->g.stride[axis] : 1)) * c->g.out.step[axis];
  }
}

/* The same for the next pixel of a row in which both are clear of the padding, which is far quicker. */
static pixel next_pixel(const convolution *c, const task *t, pixel p) {
  p.from += t->axes[LAST].pace * c->g.in.step[LAST];
  p.to += (c->g.transposed ? c->g.stride[LAST] : 1) * c->g.out.step[LAST];
  return p;
}

static bool is_clear(const convolution *c, const task *t, int64_t at) {
  int64_t corner = at * t->axes[LAST].pace + t->axes[LAST].origin;
  return meets_input(c, t, LAST, corner, 0) && meets_input(c, t, LAST, corner, t->taps[LAST] - 1);
}

static bool has_tap(const pixel *p, const int64_t *tap) {
  bool has = true;
  for (int axis = 0; !p->inside && axis < TAUTO_SPATIAL; axis++)
    has &= tap[axis] >= p->first[axis] && tap[axis] < p->end[axis];
  return has;
}

/* Adds `depth` products to each row. A row in the padding borrows another's input, and is then restored. */
static void add_taps(const convolution *c, const task *t, const pixel *pixels, int count, const int64_t *tap,
                     const double *panel, int64_t depth, tauto_sums sums) {
  const double *x = c->panels.x.data, *rows[TAUTO_SUM_ROWS] = {0}, *any = NULL;
  int64_t offset = t->group_starts[0] + tauto_offset_of(tap, t->tap_steps, TAUTO_SPATIAL);
  unsigned padded = 0;
  tauto_sums kept;
  for (int r = 0; r < count; r++)
    if (has_tap(&pixels[r], tap)) any = rows[r] = x + (pixels[r].from + offset);
  if (!any) return;
  for (int r = 0; r < TAUTO_SUM_ROWS; r++)
    if (!rows[r]) rows[r] = any, padded |= 1U << r, memcpy(kept[r], sums[r], sizeof *sums);
  c->panels.add(sums, rows, c->g.in.channel_step, panel, depth, t->columns);
  for (int r = 0; padded >> r; r++)
    if (padded >> r & 1) memcpy(sums[r], kept[r], sizeof *sums);
}

/* The columns belong to one group, and so share their inputs. Where the channels of one tap lead on to those of the
 * next, a whole row of taps is one sum. */
static void add_shared(const convolution *c, const task *t, const pixel *pixels, int count, tauto_sums sums) {
  bool joined = t->tap_steps[LAST] == c->depth * c->g.in.channel_step;
  for (int r = 0; r < count; r++) joined &= pixels[r].end[LAST] - pixels[r].first[LAST] == t->taps[LAST];
  int64_t tap[TAUTO_SPATIAL] = {0}, run = joined ? t->taps[LAST] : 1;
  for (int64_t n = 0; n < t->tap_count; n += run, tauto_next_index(tap, t->taps, TAUTO_SPATIAL - joined))
    add_taps(c, t, pixels, count, tap, t->panel + n * c->depth * TAUTO_SUM_COLUMNS, run * c->depth, sums);
}

/* Each column has inputs of its own. Those of a full block of a depthwise layer are `adjacent` if the channels are
 * last. */
TAUTO_SPECIALIZED void add_apart(const convolution *c, const task *t, const pixel *p, bool adjacent, double *row) {
  const double *x = c->panels.x.data;
  int64_t depth = adjacent ? 1 : c->depth, columns = adjacent ? TAUTO_SUM_COLUMNS : t->columns;
  double sums[TAUTO_SUM_COLUMNS] = {0};
  for (int64_t plane = p->first[0]; plane < p->end[0]; plane++)
    for (int64_t line = p->first[1]; line < p->end[1]; line++)
      for (int64_t tap = p->first[LAST]; tap < p->end[LAST]; tap++)
        for (int64_t k = 0; k < depth; k++) {
          int64_t from = p->from + plane * t->tap_steps[0] + line * t->tap_steps[1] + tap * t->tap_steps[LAST] +
                         k * c->g.in.channel_step;
          const double *weights =
              t->panel + (((plane * t->taps[1] + line) * t->taps[LAST] + tap) * depth + k) * TAUTO_SUM_COLUMNS;
          for (int64_t i = 0; i < columns; i++)
            sums[i] += x[from + (adjacent ? t->channel + i : t->group_starts[i])] * weights[i];
        }
  memcpy(row, sums, sizeof sums);
}

TAUTO_SPECIALIZED void compute_block(const convolution *c, const task *t, const pixel *pixels, int count) {
  bool adjacent = c->depth == 1 && c->width == 1 && c->g.in.channel_step == 1 && t->columns == TAUTO_SUM_COLUMNS;
  tauto_sums sums = {0};
  if (c->depth && c->family == c->width) add_shared(c, t, pixels, count, sums);
  for (int r = 0; r < count; r++) {
    if (adjacent)
      add_apart(c, t, &pixels[r], true, sums[r]);
    else if (c->family != c->width)
      add_apart(c, t, &pixels[r], false, sums[r]);
    for (int column = 0; column < TAUTO_SUM_COLUMNS; column++) sums[r][column] += t->bias[column];
    tauto_store_reals(c->call->out,
                      (tauto_line){.first = pixels[r].to, .step = c->g.out.channel_step, .count = t->columns}, sums[r]);
  }
}

TAUTO_SPECIALIZED void compute_pixels(const convolution *c, task *t, int64_t first) {
  int64_t dims[] = {c->g.batch, t->axes[0].pixels, t->axes[1].pixels, t->axes[2].pixels}, at[TAUTO_COUNT(dims)];
  int64_t end = tauto_min(first + PIXELS_IN_TASK, tauto_product(dims, 1 + TAUTO_SPATIAL));
  if (first >= end) return;
  if (c->call->in->count) fill_panel(c, t); /* the engine comes here for an empty image, without its weights */
  if (c->call->node->in_count > 2)
    tauto_load_reals(&c->call->in[2], (tauto_line){.first = t->channel, .step = 1, .count = t->columns}, t->bias, 1);
  for (int64_t column = 0; column < t->columns; column++)
    t->group_starts[column] = (t->channel + column) / c->width * c->depth * c->g.in.channel_step;
  tauto_index_of(first, dims, 1 + TAUTO_SPATIAL, at);
  pixel pixels[TAUTO_SUM_ROWS], latest;
  for (bool follows = false; first < end;) {
    int count = 0;
    for (; count < TAUTO_SUM_ROWS && first < end; first++, tauto_next_index(at, dims, 1 + TAUTO_SPATIAL)) {
      bool clear = is_clear(c, t, at[1 + LAST]);
      if (follows && clear && at[1 + LAST])
        latest = next_pixel(c, t, latest);
      else
        find_pixel(c, t, at, &latest);
      pixels[count++] = latest;
      follows = clear;
    }
    compute_block(c, t, pixels, count);
  }
}

TAUTO_AT_ANY_WIDTH(compute_part, (const convolution *c, task *t, int64_t first), compute_pixels, (c, t, first))

static void run_task(const void *context, int64_t index, int worker) {
  enum { PART, PHASE, FAMILY = PHASE + TAUTO_SPATIAL, BLOCK, AXES };
  const convolution *c = context;
  int64_t dims[] = {c->parts, c->phases[0], c->phases[1], c->phases[2], c->g.out.channels / c->family, c->blocks};
  int64_t at[AXES];
  tauto_index_of(index, dims, AXES, at);
  task t = {.channel = at[FAMILY] * c->family + at[BLOCK] * TAUTO_SUM_COLUMNS,
            .columns = tauto_min(c->family - at[BLOCK] * TAUTO_SUM_COLUMNS, TAUTO_SUM_COLUMNS),
            .panel = tauto_panel_of(&c->panels, worker)};
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    t.taps[axis] = describe_axis(&c->g, axis, at[PHASE + axis], &t.axes[axis]);
    t.tap_steps[axis] = t.axes[axis].spacing * c->g.in.step[axis];
  }
  t.tap_count = tauto_product(t.taps, TAUTO_SPATIAL);
  compute_part(c, &t, at[PART] * PIXELS_IN_TASK);
}

tauto_status tauto_convolve(const tauto_call *call) {
  convolution c = {.call = call, .g = tauto_window_geometry(call->node)};
  c.depth = c.g.in.channels / c.g.groups;
  c.width = c.g.out.channels / c.g.groups;
  c.family = c.width < FEWEST_COLUMNS ? c.g.out.channels : c.width;
  c.blocks = tauto_ceil_div(c.family, TAUTO_SUM_COLUMNS);
  int64_t pixels = c.g.batch;
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    c.phases[axis] = c.g.transposed ? tauto_min(c.g.stride[axis], c.g.out.size[axis]) : 1;
    pixels *= tauto_ceil_div(c.g.out.size[axis], c.phases[axis]);
  }
  c.parts = tauto_ceil_div(pixels, PIXELS_IN_TASK);
  int64_t tasks = c.parts * tauto_product(c.phases, TAUTO_SPATIAL) * (c.g.out.channels / c.family) * c.blocks;
  tauto_status status = tauto_panels_open(call, tauto_product(c.g.kernel, TAUTO_SPATIAL) * c.depth, 1, &c.panels);
  if (status == TAUTO_OK) tauto_parallel_for(c.panels.threads, tasks, run_task, &c);
  tauto_panels_close(&c.panels);
  return status;
}
