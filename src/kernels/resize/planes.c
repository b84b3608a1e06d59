#include "kernels/resize/planes.h"

#include "base/numbers.h"

/* ---- Planning a term ---- */

/* Lists the rows that some output reads, and renumbers the indices to match. */
static tauto_status find_used_rows(tauto_plane_term *r, tauto_arena *arena) {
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

static tauto_status plan_narrow_rows(tauto_plane_term *r, tauto_arena *arena) {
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

tauto_status tauto_plane_term_plan(tauto_plane_term *term, tauto_arena *arena) {
  TAUTO_TRY(find_used_rows(term, arena));
  return term->across.x_shape.inner <= TAUTO_NARROW_PIXEL ? plan_narrow_rows(term, arena) : TAUTO_OK;
}

bool tauto_plane_terms_match(const tauto_plane_term *a, const tauto_plane_term *b) {
  return a->across.x_shape.inner == b->across.x_shape.inner && a->across.length == b->across.length &&
         a->down.length == b->down.length;
}

/* ---- Cutting the output ---- */

/* Adds one more row of the output to a band, and returns the most rows that a term then reads. */
static int64_t widen(const tauto_plane_resize *r, tauto_row_band *band) {
  int64_t most = 0;
  for (int i = 0; i < r->count; i++) {
    const tauto_interpolation *down = &r->terms[i].down;
    for (const int64_t *index = down->index + band->end * down->taps, *end = index + down->taps;
         index < end && *index >= 0; index++) {
      band->first_used[i] = band->end_used[i] ? tauto_min(band->first_used[i], *index) : *index;
      band->end_used[i] = tauto_max(band->end_used[i], *index + 1);
    }
    most = tauto_max(most, band->end_used[i] - band->first_used[i]);
  }
  band->end++;
  return most;
}

/* Cuts the output into bands that read at most so many rows, and returns their number. `bands` may be NULL. */
static int64_t cut_bands(const tauto_plane_resize *r, int64_t most_rows, tauto_row_band *bands) {
  enum { TALLEST_SUM = 32 }; /* so many rows of a strip stay in the cache from one term to the next */
  int64_t count = 0, height = r->terms->down.length;
  for (tauto_row_band band = {0}; band.end < height; band = (tauto_row_band){.first = band.end, .end = band.end}) {
    int64_t end = r->count > 1 ? tauto_min(band.first + TALLEST_SUM, height) : height;
    for (tauto_row_band wider = band; band.end < end && widen(r, &wider) <= most_rows;) band = wider;
    if (bands) bands[count] = band;
    count++;
  }
  return count;
}

/* The floats between a band's rows: an odd number of cache lines, so that they do not compete for one set. */
static int64_t row_step(const tauto_plane_resize *r) {
  return (tauto_ceil_div(r->strip_width, TAUTO_LINE_FLOATS) | 1) * TAUTO_LINE_FLOATS;
}

tauto_status tauto_plane_resize_plan(tauto_plane_resize *r, tauto_arena *arena) {
  enum { BAND_FLOATS = 49152, ROWS_FOR_A_TAP = 6 }; /* with the second, neighbouring bands share few of their rows */
  enum { ROW_UNIT = 2 * TAUTO_ROWS_TOGETHER };
  int64_t channels = r->terms->across.x_shape.inner, width = r->terms->across.length * channels, rows = 1, ring = 0;
  for (const tauto_plane_term *term = r->terms; term < r->terms + r->count; term++) {
    int64_t wanted = tauto_ceil_div(ROWS_FOR_A_TAP * term->down.taps, ROW_UNIT) * ROW_UNIT;
    rows = tauto_max(rows, tauto_min(wanted, term->down.x_shape.length));
    ring = tauto_max(ring, term->narrow.ring);
  }
  r->band_count = cut_bands(r, rows, NULL);
  tauto_row_band *bands = tauto_arena_alloc(arena, (size_t)r->band_count, sizeof *bands);
  TAUTO_NEED_MEMORY(r->bands = bands);
  cut_bands(r, rows, bands);
  int64_t unit = ring ? TAUTO_OUTPUT_GROUP : channels;
  int64_t widest = tauto_clamp(BAND_FLOATS / rows, unit, TAUTO_WIDEST_PIXEL);
  r->strip_width = tauto_ceil_div(width, tauto_ceil_div(width, widest) * unit) * unit;
  r->strips = tauto_ceil_div(width, r->strip_width);
  r->ring_at = (size_t)(rows * row_step(r)) * sizeof(float);
  r->scratch_size = r->ring_at + (size_t)(ring + 1) * TAUTO_ROWS_TOGETHER * sizeof(float);
  return TAUTO_OK;
}

/* ---- Running ---- */

typedef struct {
  const tauto_isa *isa;
  const tauto_plane_resize *resize;
  const tauto_plane_operands *operands;
} plane_job;

/* One term's part in a task. */
typedef struct {
  const tauto_plane_term *term;
  const char *x;
  int64_t image, first, width; /* the last two count elements of a row of the output */
  int64_t first_used, end_used;
  float *rows;
} term_task;

static const void *input_row(const term_task *t, int64_t used) {
  tauto_axis_split row = t->term->across.x_shape;
  int64_t size = t->term->bytes ? 1 : sizeof(float);
  return t->x + (t->image * t->term->down.x_shape.length + t->term->used_rows[used]) * row.length * row.inner * size;
}

static float zero_for(bool copies) { return copies ? -0.0F : 0; }

static void resize_narrow_rows(const plane_job *j, const term_task *t) {
  const void *inputs[TAUTO_ROWS_TOGETHER];
  tauto_interpolate_rows_call call = {.table = &t->term->narrow,
                                      .first = t->first,
                                      .count = t->width,
                                      .zero = zero_for(t->term->copies[0]),
                                      .bytes = t->term->bytes,
                                      .x = inputs,
                                      .ring = t->rows + j->resize->ring_at / sizeof(float),
                                      .y_step = row_step(j->resize)};
  for (int64_t used = t->first_used; used < t->end_used; used += TAUTO_ROWS_TOGETHER) {
    call.rows = tauto_min(TAUTO_ROWS_TOGETHER, t->end_used - used);
    call.y = t->rows + (used - t->first_used) * call.y_step;
    for (int64_t i = 0; i < call.rows; i++) inputs[i] = input_row(t, used + i);
    j->isa->interpolate_rows(&call);
  }
}

static void resize_wide_rows(const plane_job *j, const term_task *t) {
  int64_t channels = t->term->across.x_shape.inner;
  tauto_interpolate_call call = {.table = &t->term->across,
                                 .first = t->first / channels,
                                 .count = t->width / channels,
                                 .columns = channels,
                                 .zero = zero_for(t->term->copies[0]),
                                 .y = t->rows,
                                 .x_step = channels,
                                 .y_step = channels};
  for (int64_t used = t->first_used; used < t->end_used; used++, call.y += row_step(j->resize)) {
    call.x = input_row(t, used);
    j->isa->interpolate(&call);
  }
}

static void resize_columns(const plane_job *j, const term_task *t, const tauto_row_band *band, const float *addend,
                           tauto_function function) {
  enum { ROWS_AT_ONCE = 4 }; /* the function finds so many in the first-level cache */
  const tauto_interpolation *down = &t->term->down;
  tauto_interpolate_call call = {.table = down,
                                 .columns = t->width,
                                 .zero = zero_for(t->term->copies[1]),
                                 .x = t->rows,
                                 .x_first = t->first_used,
                                 .x_step = row_step(j->resize),
                                 .y_step = down->x_shape.inner};
  for (call.first = band->first; call.first < band->end; call.first += call.count) {
    int64_t at = (t->image * down->length + call.first) * call.y_step + t->first;
    call.count = function.kind ? tauto_min(ROWS_AT_ONCE, band->end - call.first) : band->end - call.first;
    call.y = j->operands->y + at;
    if (addend) call.addend = addend + at;
    j->isa->interpolate(&call);
    if (function.kind) j->isa->map(function, call.y, call.y, call.count, t->width, call.y_step);
  }
}

static void run_task(const void *context, int64_t index, int worker) {
  const plane_job *j = context;
  const tauto_plane_resize *r = j->resize;
  const tauto_row_band *band = &r->bands[index / r->strips % r->band_count];
  term_task t = {.image = index / r->strips / r->band_count,
                 .first = index % r->strips * r->strip_width,
                 .rows = (float *)tauto_scratch_of(j->operands->scratch, worker)};
  t.width = tauto_min(r->strip_width, r->terms->down.x_shape.inner - t.first);
  for (int i = 0; i < r->count; i++) {
    t.term = &r->terms[i];
    t.x = j->operands->x[i];
    t.first_used = band->first_used[i];
    t.end_used = band->end_used[i];
    (t.term->narrow.ring ? resize_narrow_rows : resize_wide_rows)(j, &t);
    resize_columns(j, &t, band, i ? j->operands->y : j->operands->addend,
                   i + 1 == r->count ? r->function : (tauto_function){0});
  }
}

void tauto_plane_resize_run(tauto_cpu cpu, const tauto_plane_resize *resize, const tauto_plane_operands *operands) {
  enum { WORTH_THREADS = 16384 };
  const tauto_interpolation *down = &resize->terms->down;
  int64_t elements = down->x_shape.outer * (down->length + down->x_shape.length) * down->x_shape.inner;
  tauto_parallel_for(elements < WORTH_THREADS ? NULL : cpu.threads,
                     down->x_shape.outer * resize->band_count * resize->strips, run_task,
                     &(plane_job){.isa = cpu.isa, .resize = resize, .operands = operands});
}
