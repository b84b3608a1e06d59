/* Cuts a depthwise convolution of levels into tasks, and those into the microkernel's tiles. */
#include "kernels/levels/depthwise.h"

#include "base/memory.h"
#include "base/numbers.h"

enum { DEEP, DOWN, ACROSS };
enum { QUARTERS = 4 };

/* A dilation is turned into classes, unless it runs along rows and would leave them very short. */
static tauto_depthwise_lattice lattice_of(const tauto_geometry *g, int axis) {
  int64_t stride = tauto_max(g->stride[axis], 1),
          dilation = g->kernel[axis] > 1 ? tauto_max(g->dilation[axis], 1) : stride;
  int64_t common = tauto_gcd(stride, dilation), classes = dilation / common, outputs = g->out.size[axis];
  if (axis == ACROSS && classes < outputs && outputs < classes * (TAUTO_DEPTHWISE_PIXELS - 1))
    return (tauto_depthwise_lattice){.classes = 1, .spacing = common, .stride = stride / common, .dilation = classes};
  return (tauto_depthwise_lattice){.classes = classes, .spacing = dilation, .stride = stride / common, .dilation = 1};
}

static int64_t ring_rows(const tauto_depthwise_filter *f) { return (f->groups - 1) * f->form->group / 2 + 1; }

static int64_t tap_dilation(const tauto_level_depthwise *conv) {
  return conv->lattices[ACROSS].dilation * (conv->filter->is_sheared ? conv->filter->form->group : 1);
}

/* Returns the interleaved pixels that so many neighbouring outputs read. */
static int64_t width_of(const tauto_level_depthwise *conv, int64_t outputs) {
  return (outputs - 1) * conv->lattices[ACROSS].stride + (conv->filter->taps - 1) * tap_dilation(conv) + 1;
}

/* Returns the size of about equal parts that have at most `most` each, rounded up to whole units. */
static int64_t even_part(int64_t size, int64_t most, int64_t unit) {
  return tauto_ceil_div(tauto_ceil_div(size, tauto_ceil_div(size, tauto_max(most, 1))), unit) * unit;
}

/* The blocks of a band of rows share cache lines, so it should stay in the second-level cache. Threads take equally
 * many bands, as in the layers around this one, so that each finds its input in its own cache. They share the channels
 * only if there are too few bands. */
static void cut_bands(tauto_level_depthwise *conv, int64_t row_bytes, int64_t threads) {
  enum { BAND_BYTES = 192 << 10, ROWS_FOR_A_GROUP = 4, FEWEST_ROWS = 3, FEWEST_OUTPUTS = 8 << 10 };
  const tauto_depthwise_filter *f = conv->filter;
  const tauto_geometry *g = &conv->geometry;
  int64_t classes = conv->lattices[DOWN].classes, rows = tauto_ceil_div(g->out.size[DOWN], classes);
  int64_t planes = g->batch * g->out.size[DEEP],
          outputs = g->batch * tauto_product(g->out.size, TAUTO_SPATIAL) * f->channels;
  threads = tauto_clamp(outputs / FEWEST_OUTPUTS, 1, threads);
  int64_t unit = tauto_max(threads / tauto_gcd(planes, threads), 1);
  int64_t bands = tauto_ceil_div(rows, tauto_max(BAND_BYTES / row_bytes, ROWS_FOR_A_GROUP * f->groups));
  bands = tauto_max(tauto_min(tauto_ceil_div(bands, unit) * unit, rows / FEWEST_ROWS), 1);
  conv->rows = tauto_ceil_div(rows, bands) * classes;
  int64_t tasks =
      planes * tauto_ceil_div(g->out.size[DOWN], conv->rows) * tauto_ceil_div(g->out.size[ACROSS], conv->columns);
  int64_t shares = tauto_max(tauto_ceil_div(threads, tasks), 1);
  conv->channels =
      even_part(f->channels, tauto_ceil_div(f->channels, shares), tauto_max(f->form->block, TAUTO_CACHE_LINE));
}

void tauto_level_depthwise_plan(tauto_level_depthwise *conv, int threads) {
  enum { RING_BYTES = 20 << 10 };
  const tauto_depthwise_filter *f = conv->filter;
  const tauto_geometry *g = &conv->geometry;
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) conv->lattices[axis] = lattice_of(g, axis);
  const tauto_depthwise_lattice *down = &conv->lattices[DOWN], *across = &conv->lattices[ACROSS];
  /* The ring should stay in the first-level cache, but a tile should not be mostly the halo of its kernel. */
  int64_t block = f->form->block, pixel_bytes = QUARTERS * block, lines = f->kernel[DEEP] * ring_rows(f);
  int64_t halo = width_of(conv, 1), fitting = (RING_BYTES / (lines * pixel_bytes) - halo) / across->stride + 1;
  int64_t tile = tauto_max(fitting, tauto_max(2 * halo / across->stride, 2 * TAUTO_DEPTHWISE_PIXELS));
  int64_t columns = tauto_ceil_div(g->out.size[ACROSS], across->classes);
  tile = even_part(columns, tile, 1);
  if (tile < columns && tile % (TAUTO_DEPTHWISE_PIXELS - 1)) tile = even_part(tile, tile, TAUTO_DEPTHWISE_PIXELS);
  conv->columns = tile * across->classes;
  conv->scratch_size = (size_t)((lines * width_of(conv, tile) + TAUTO_DEPTHWISE_PIXELS * across->stride) * pixel_bytes);
  cut_bands(conv, f->kernel[DEEP] * down->stride * width_of(conv, tile) * f->channels, threads);
}

typedef struct {
  const tauto_isa *isa;
  const tauto_level_depthwise *conv;
  const uint8_t *x;
  uint8_t *y;
  tauto_scratch scratch;
  int64_t parts[2 + TAUTO_SPATIAL]; /* the samples, the tasks along each axis, and those among the channels */
} depthwise_job;

/* Describes the outputs of one class, from `first` up to `end`, and returns how far into x they begin. */
static int64_t describe_axis(const tauto_level_depthwise *conv, int axis, int64_t first, int64_t end,
                             tauto_tile_axis *described) {
  const tauto_geometry *g = &conv->geometry;
  const tauto_depthwise_lattice *lattice = &conv->lattices[axis];
  int64_t start = first * g->stride[axis] - g->begin[axis];
  *described = (tauto_tile_axis){.outputs = tauto_ceil_div(end - first, lattice->classes),
                                 .stride = lattice->stride,
                                 .first = tauto_ceil_div(-start, lattice->spacing),
                                 .end = tauto_ceil_div(g->in.size[axis] - start, lattice->spacing),
                                 .x_step = lattice->spacing * g->in.step[axis],
                                 .y_step = lattice->classes * g->out.step[axis]};
  return start * g->in.step[axis];
}

static int64_t result_size(const tauto_depthwise_filter *f) {
  return f->result == TAUTO_FLOAT32 ? (int64_t)sizeof(float) : f->result == TAUTO_INT16 ? (int64_t)sizeof(int16_t) : 1;
}

/* Computes a tile in each block of a range. `call` has its x and y at the channel 0. */
static void compute_blocks(const tauto_depthwise_filter *f, tauto_level_depthwise_call call, int64_t first,
                           int64_t end) {
  int64_t block = f->form->block, y_size = result_size(f);
  call.origin += first << call.is_wide;
  call.y += first * y_size;
  call.weights = f->weights + (size_t)(first / block) * f->block_bytes;
  for (call.channel = first; call.channel < end; call.channel += block) {
    call.channels = tauto_min(end - call.channel, block);
    f->form->compute(&call);
    call.origin += call.channels << call.is_wide;
    call.y += call.channels * y_size;
    call.weights += f->block_bytes;
  }
}

static tauto_level_depthwise_call common_call(const depthwise_job *j, int worker) {
  const tauto_depthwise_filter *f = j->conv->filter;
  return (tauto_level_depthwise_call){.planes = f->kernel[DEEP],
                                      .groups = f->groups,
                                      .rows = f->kernel[DOWN],
                                      .taps = f->taps,
                                      .dilation = tap_dilation(j->conv),
                                      .shear = f->is_sheared ? j->conv->lattices[ACROSS].dilation : 0,
                                      .x = j->x,
                                      .is_wide = f->input == TAUTO_INT16,
                                      .gives_floats = f->result == TAUTO_FLOAT32,
                                      .rounds_once = f->rounds_once,
                                      .flip = (f->input == TAUTO_INT8) == f->form->takes_signed ? 0 : INT8_MAX + 1,
                                      .pad = (uint8_t)f->zero,
                                      .rescaling = &f->rescaling,
                                      .ring = tauto_scratch_of(j->scratch, worker),
                                      .ring_rows = ring_rows(f)};
}

static void apply_function(const depthwise_job *j, void *y, int64_t pixels, int64_t channels) {
  int64_t step = j->conv->geometry.out.channels;
  if (channels == step) step = channels *= pixels, pixels = 1;
  if (j->conv->table) j->isa->look_up(j->conv->table, y, step, y, step, pixels, channels);
  if (j->conv->function.kind) j->isa->map(j->conv->function, y, y, pixels, channels, step);
}

static void run_task(const void *context, int64_t task, int worker) {
  const depthwise_job *j = context;
  const tauto_level_depthwise *conv = j->conv;
  const tauto_geometry *g = &conv->geometry;
  int64_t at[TAUTO_COUNT(j->parts)];
  tauto_index_of(task, j->parts, TAUTO_COUNT(j->parts), at);
  int64_t top = at[1 + DOWN] * conv->rows, bottom = tauto_min(top + conv->rows, g->out.size[DOWN]);
  int64_t left = at[1 + ACROSS] * conv->columns, right = tauto_min(left + conv->columns, g->out.size[ACROSS]);
  int64_t first = at[1 + TAUTO_SPATIAL] * conv->channels, end = tauto_min(first + conv->channels, g->out.channels);
  tauto_level_depthwise_call call = common_call(j, worker);
  int64_t plane_at = at[0] * g->in.sample_step + describe_axis(conv, DEEP, at[1], at[1] + 1, &call.axes[DEEP]);
  uint8_t *plane = j->y + at[0] * g->out.sample_step + at[1] * g->out.step[DEEP];
  bool row_by_row = conv->filter->is_sheared;
  for (int64_t row = top; row < bottom && (row_by_row || row < top + conv->lattices[DOWN].classes); row++) {
    int64_t row_at = plane_at + describe_axis(conv, DOWN, row, row_by_row ? row + 1 : bottom, &call.axes[DOWN]);
    for (int64_t column = left; column < tauto_min(right, left + conv->lattices[ACROSS].classes); column++) {
      call.origin = row_at + describe_axis(conv, ACROSS, column, right, &call.axes[ACROSS]);
      call.width = width_of(conv, call.axes[ACROSS].outputs);
      call.y = plane + row * g->out.step[DOWN] + column * g->out.step[ACROSS];
      compute_blocks(conv->filter, call, first, end);
    }
  }
  for (int64_t row = top; row < bottom; row++)
    apply_function(j, plane + row * g->out.step[DOWN] + left * g->out.step[ACROSS] + first * result_size(conv->filter),
                   right - left, end - first);
}

void tauto_level_depthwise_run(tauto_cpu cpu, const tauto_level_depthwise *conv, const uint8_t *x, uint8_t *y,
                               tauto_scratch scratch) {
  const tauto_image *out = &conv->geometry.out;
  depthwise_job job = {
      .isa = cpu.isa,
      .conv = conv,
      .x = x,
      .y = y,
      .scratch = scratch,
      .parts = {conv->geometry.batch, out->size[DEEP], tauto_ceil_div(out->size[DOWN], conv->rows),
                tauto_ceil_div(out->size[ACROSS], conv->columns), tauto_ceil_div(out->channels, conv->channels)}};
  tauto_parallel_for(cpu.threads, tauto_product(job.parts, TAUTO_COUNT(job.parts)), run_task, &job);
}
