#include "kernels/resize/planes.h"

#include "base/numbers.h"

/* ---- Planning ---- */

/* Lists the rows that some output reads, and renumbers the indices to match. */
static tauto_status find_used_rows(tauto_plane_resize *r, tauto_arena *arena) {
  int64_t rows = r->down.x_shape.length, entries = r->down.length * r->down.taps;
  int64_t *used = tauto_arena_alloc(arena, (size_t)rows, 2 * sizeof *used);
  int64_t *index = tauto_arena_copy(arena, r->down.index, (size_t)entries, sizeof *index);
  TAUTO_NEED_MEMORY(used && index);
  int64_t *numbers = used + rows;
  for (int64_t i = 0; i < entries; i++)
    if (index[i] >= 0) numbers[index[i]] = true;
  for (int64_t row = 0, count = 0; row < rows; row++)
    if (numbers[row]) used[numbers[row] = count++] = row;
  for (int64_t i = 0; i < entries; i++)
    if (index[i] >= 0) index[i] = numbers[index[i]];
  r->used_rows = used;
  r->down.index = index;
  return TAUTO_OK;
}

/* Returns the band with one more row of the output. */
static tauto_row_band widened(const tauto_interpolation *down, tauto_row_band band) {
  for (const int64_t *index = down->index + band.end * down->taps, *end = index + down->taps; index < end; index++) {
    if (*index < 0) continue;
    band.first_used = band.end_used ? tauto_min(band.first_used, *index) : *index;
    band.end_used = tauto_max(band.end_used, *index + 1);
  }
  band.end++;
  return band;
}

/* Cuts the output into bands that read at most so many rows, and returns their number. `bands` may be NULL. */
static int64_t cut_bands(const tauto_interpolation *down, int64_t most_rows, tauto_row_band *bands) {
  int64_t count = 0;
  for (tauto_row_band band = {0}; band.end < down->length;
       band = (tauto_row_band){.first = band.end, .end = band.end}) {
    while (band.end < down->length) {
      tauto_row_band wider = widened(down, band);
      if (wider.end_used - wider.first_used > most_rows) break;
      band = wider;
    }
    if (bands) bands[count] = band;
    count++;
  }
  return count;
}

/* Returns the element of a row that a tap of an output reads, or -1. Both count the elements of all channels. */
static int64_t source_of(const tauto_interpolation *across, int64_t pixel, int64_t channel, int64_t tap) {
  int64_t index = pixel < across->length ? across->index[pixel * across->taps + tap] : -1;
  return index < 0 ? -1 : index * across->x_shape.inner + channel;
}

/* Fills in where each group of outputs starts and ends, and returns the most elements that are needed at one time. */
static int64_t find_reaches(const tauto_interpolation *across, int64_t groups, int64_t *starts, int64_t *ends) {
  int64_t channels = across->x_shape.inner, longest = 0;
  for (int64_t group = 0, end = 0; group < groups; ends[group++] = end) {
    starts[group] = across->x_shape.length * channels;
    for (int64_t pixel = group * TAUTO_OUTPUT_GROUP / channels; pixel * channels < (group + 1) * TAUTO_OUTPUT_GROUP;
         pixel++)
      for (int64_t tap = 0, source; tap < across->taps && (source = source_of(across, pixel, 0, tap)) >= 0; tap++) {
        starts[group] = tauto_min(starts[group], source);
        end = tauto_max(end, source + channels);
      }
  }
  for (int64_t group = groups - 1, start = INT64_MAX; group >= 0; group--) {
    starts[group] = start = tauto_min(start, starts[group] - starts[group] % TAUTO_OUTPUT_GROUP);
    longest = tauto_max(longest, ends[group] - start);
  }
  return longest;
}

static tauto_status plan_narrow_rows(tauto_plane_resize *r, tauto_arena *arena) {
  const tauto_interpolation *across = &r->across;
  int64_t channels = across->x_shape.inner, groups = tauto_ceil_div(across->length * channels, TAUTO_OUTPUT_GROUP);
  int64_t *starts = tauto_arena_alloc(arena, (size_t)groups, 2 * sizeof *starts), taps = across->taps;
  int32_t *slots = tauto_arena_alloc(arena, (size_t)(groups * taps), TAUTO_OUTPUT_GROUP * sizeof *slots);
  float *weights = tauto_arena_alloc(arena, (size_t)(groups * taps), TAUTO_OUTPUT_GROUP * sizeof *weights);
  TAUTO_NEED_MEMORY(starts && slots && weights);
  int64_t longest = find_reaches(across, groups, starts, starts + groups), ring = TAUTO_OUTPUT_GROUP;
  while (ring < longest) ring *= 2;
  TAUTO_NEED_MEMORY(ring < INT32_MAX);
  for (int64_t output = 0, pixel = 0, channel = 0; output < groups * TAUTO_OUTPUT_GROUP; output++) {
    int64_t lane = output % TAUTO_OUTPUT_GROUP;
    for (int64_t tap = 0, at = (output - lane) * taps + lane; tap < taps; tap++, at += TAUTO_OUTPUT_GROUP) {
      int64_t source = source_of(across, pixel, channel, tap);
      slots[at] = (int32_t)(source < 0 ? ring : source & (ring - 1));
      weights[at] = source < 0 ? -0.0F : across->weights[pixel * taps + tap];
    }
    if (++channel < channels) continue;
    channel = 0;
    pixel++;
  }
  r->narrow = (tauto_row_interpolation){.x_length = across->x_shape.length * channels,
                                        .taps = taps,
                                        .ring = ring,
                                        .starts = starts,
                                        .ends = starts + groups,
                                        .slots = slots,
                                        .weights = weights};
  return TAUTO_OK;
}

/* The floats between a band's rows: an odd number of cache lines, so that they do not compete for one set. */
static int64_t row_step(const tauto_plane_resize *r) {
  return (tauto_ceil_div(r->strip_width, TAUTO_LINE_FLOATS) | 1) * TAUTO_LINE_FLOATS;
}

tauto_status tauto_plane_resize_plan(tauto_plane_resize *r, tauto_arena *arena) {
  enum { BAND_FLOATS = 49152, ROWS_FOR_A_TAP = 6 }; /* with the second, neighbouring bands share few of their rows */
  int64_t channels = r->across.x_shape.inner, width = r->across.length * channels;
  bool narrow = channels <= TAUTO_NARROW_PIXEL;
  TAUTO_TRY(find_used_rows(r, arena));
  if (narrow) TAUTO_TRY(plan_narrow_rows(r, arena));
  int64_t rows =
      tauto_ceil_div(ROWS_FOR_A_TAP * r->down.taps, 2 * (int64_t)TAUTO_ROWS_TOGETHER) * 2 * TAUTO_ROWS_TOGETHER;
  rows = tauto_min(rows, r->down.x_shape.length);
  r->band_count = cut_bands(&r->down, rows, NULL);
  tauto_row_band *bands = tauto_arena_alloc(arena, (size_t)r->band_count, sizeof *bands);
  TAUTO_NEED_MEMORY(r->bands = bands);
  cut_bands(&r->down, rows, bands);
  int64_t unit = narrow ? TAUTO_OUTPUT_GROUP : channels;
  int64_t widest = tauto_clamp(BAND_FLOATS / rows, unit, TAUTO_WIDEST_PIXEL);
  r->strip_width = tauto_ceil_div(width, tauto_ceil_div(width, widest) * unit) * unit;
  r->strips = tauto_ceil_div(width, r->strip_width);
  r->ring_at = (size_t)(rows * row_step(r)) * sizeof(float);
  r->scratch_size = r->ring_at + (size_t)(r->narrow.ring + 1) * TAUTO_ROWS_TOGETHER * sizeof(float);
  return TAUTO_OK;
}

/* ---- Running ---- */

typedef struct {
  const tauto_isa *isa;
  const tauto_plane_resize *resize;
  const tauto_plane_operands *operands;
} plane_job;

typedef struct {
  int64_t image, first, width; /* the last two count elements of a row of the output */
  const tauto_row_band *band;
  float *rows;
} plane_task;

static const void *input_row(const plane_job *j, const plane_task *t, int64_t used) {
  const tauto_plane_resize *r = j->resize;
  int64_t row = t->image * r->down.x_shape.length + r->used_rows[used];
  return (const char *)j->operands->x +
         row * r->across.x_shape.length * r->across.x_shape.inner * (r->bytes ? 1 : (int64_t)sizeof(float));
}

static float zero_for(bool copies) { return copies ? -0.0F : 0; }

static void resize_narrow_rows(const plane_job *j, const plane_task *t) {
  const tauto_plane_resize *r = j->resize;
  const void *inputs[TAUTO_ROWS_TOGETHER];
  tauto_interpolate_rows_call call = {.table = &r->narrow,
                                      .first = t->first,
                                      .count = t->width,
                                      .zero = zero_for(r->copies[0]),
                                      .bytes = r->bytes,
                                      .x = inputs,
                                      .ring = t->rows + r->ring_at / sizeof(float),
                                      .y_step = row_step(r)};
  for (int64_t used = t->band->first_used; used < t->band->end_used; used += TAUTO_ROWS_TOGETHER) {
    call.rows = tauto_min(TAUTO_ROWS_TOGETHER, t->band->end_used - used);
    call.y = t->rows + (used - t->band->first_used) * call.y_step;
    for (int64_t i = 0; i < call.rows; i++) inputs[i] = input_row(j, t, used + i);
    j->isa->interpolate_rows(&call);
  }
}

static void resize_wide_rows(const plane_job *j, const plane_task *t) {
  const tauto_plane_resize *r = j->resize;
  int64_t channels = r->across.x_shape.inner;
  tauto_interpolate_call call = {.table = &r->across,
                                 .first = t->first / channels,
                                 .count = t->width / channels,
                                 .columns = channels,
                                 .zero = zero_for(r->copies[0]),
                                 .y = t->rows,
                                 .x_step = channels,
                                 .y_step = channels};
  for (int64_t used = t->band->first_used; used < t->band->end_used; used++, call.y += row_step(r)) {
    call.x = input_row(j, t, used);
    j->isa->interpolate(&call);
  }
}

static void run_task(const void *context, int64_t index, int worker) {
  enum { ROWS_AT_ONCE = 4 }; /* the function finds so many in the first-level cache */
  const plane_job *j = context;
  const tauto_plane_resize *r = j->resize;
  int64_t width = r->across.length * r->across.x_shape.inner;
  plane_task t = {.image = index / r->strips / r->band_count,
                  .first = index % r->strips * r->strip_width,
                  .band = &r->bands[index / r->strips % r->band_count],
                  .rows = (float *)tauto_scratch_of(j->operands->scratch, worker)};
  t.width = tauto_min(r->strip_width, width - t.first);
  (r->narrow.slots ? resize_narrow_rows : resize_wide_rows)(j, &t);
  tauto_interpolate_call call = {.table = &r->down,
                                 .columns = t.width,
                                 .zero = zero_for(r->copies[1]),
                                 .x = t.rows,
                                 .x_first = t.band->first_used,
                                 .x_step = row_step(r),
                                 .y_step = width};
  for (call.first = t.band->first; call.first < t.band->end; call.first += call.count) {
    int64_t at = (t.image * r->down.length + call.first) * width + t.first;
    call.count = r->function.kind ? tauto_min(ROWS_AT_ONCE, t.band->end - call.first) : t.band->end - call.first;
    call.y = j->operands->y + at;
    if (j->operands->addend) call.addend = j->operands->addend + at;
    j->isa->interpolate(&call);
    if (r->function.kind) j->isa->map(r->function, call.y, call.y, call.count, t.width, width);
  }
}

void tauto_plane_resize_run(tauto_cpu cpu, const tauto_plane_resize *resize, const tauto_plane_operands *operands) {
  enum { WORTH_THREADS = 16384 };
  const tauto_interpolation *down = &resize->down;
  int64_t elements = down->x_shape.outer * (down->length + down->x_shape.length) * down->x_shape.inner;
  tauto_parallel_for(elements < WORTH_THREADS ? NULL : cpu.threads,
                     down->x_shape.outer * resize->band_count * resize->strips, run_task,
                     &(plane_job){.isa = cpu.isa, .resize = resize, .operands = operands});
}
