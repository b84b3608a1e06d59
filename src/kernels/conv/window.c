/* The window of a convolution's task: the padded input of its box, copied or computed. */
#include "base/prefetch.h"
#include "kernels/conv/task.h"

static int64_t used_pixels(const tauto_conv_task *t, int axis) {
  const tauto_conv_axis *a = &t->conv->axes[axis];
  return a->strips ? a->pixels : a->pixels - (a->extent - t->count[axis]) * a->in_stride;
}

static int64_t input_position(const tauto_conv_task *t, int axis, int64_t pixel) {
  const tauto_conv_axis *a = &t->conv->axes[axis];
  if (!a->strips) return t->first[axis] * a->in_stride + a->lowest + pixel;
  return (t->first[axis] + pixel % a->extent) * a->in_stride + tauto_conv_shift(t->conv, axis, pixel / a->extent);
}

/* Returns false if the worker's last task was in the same box, and has left its copy of the input. */
static bool take_box(const tauto_conv_task *t) {
  int64_t *held = (int64_t *)(t->scratch + t->conv->held_at);
  bool is_new = t->conv->tasks.shares == 1 || *held != t->box;
  *held = t->box;
  return is_new;
}

static void copy_input(const tauto_conv_task *t) {
  const tauto_conv *c = t->conv;
  const tauto_conv_axis *axes = c->axes, *w = &axes[2];
  tauto_row_reader reader = {.isa = t->isa,
                             .image = &c->geometry.in,
                             .parts = &c->parts,
                             .x = t->operands->x,
                             .prologue = c->prologue,
                             .sample = t->sample,
                             .origin = t->origin,
                             .channels = c->filter->depth,
                             .multiplier = c->filter->multiplier / c->filter->depth,
                             .room = w->step,
                             .plane = c->plane,
                             .rounding = tauto_rounding_for(&c->filter->packed),
                             .rounded_parts = c->rounded_parts,
                             .unrounded = (float *)(t->scratch + c->rounding_at)};
  int64_t size = tauto_read_size(&c->filter->packed);
  if (reader.multiplier) reader.first = t->column, reader.channels = t->columns;
  for (int64_t i = 0; i < used_pixels(t, 0); i++)
    for (int64_t j = 0; j < used_pixels(t, 1); j++) {
      int64_t at[] = {input_position(t, 0, i), input_position(t, 1, j), input_position(t, 2, 0)};
      char *to = t->scratch + (i * axes[0].step + j * axes[1].step) * size;
      if (!w->strips) tauto_read_row(&reader, at, 1, used_pixels(t, 2), to);
      for (int64_t pixel = 0; w->strips && pixel < w->pixels; pixel += w->extent) {
        at[2] = input_position(t, 2, pixel);
        tauto_read_row(&reader, at, w->in_stride, t->count[2], to + pixel * w->step * size);
      }
    }
}

/* Rounds the inputs of an expansion, unless the worker holds them, and makes their table refer to the copy. */
static void round_expanded_pixels(const tauto_conv_task *t, int64_t *input_at, int64_t line, int64_t pixels) {
  const tauto_conv *c = t->conv;
  const tauto_packed_weights *weights = &c->expansion->packed;
  int64_t step = tauto_rounded_step(weights->terms);
  const float *x = t->operands->x[0] + c->parts.list->offset + t->origin;
  for (int64_t pixel = take_box(t) ? 0 : pixels; pixel < pixels; pixel += line)
    tauto_round_rows(weights, x + input_at[pixel], c->geometry.in.step[2], line, c->expansion->depth,
                     t->scratch + c->rounding_at + pixel * step * tauto_read_size(weights));
  for (int64_t pixel = 0; pixel < pixels; pixel++) input_at[pixel] = pixel * step;
}

/* Gives the pixels of the box's input along one axis that are not padding, and returns the padding before them. */
static int64_t find_inside(const tauto_conv_task *t, int axis, int64_t *first, int64_t *count) {
  int64_t lowest = input_position(t, axis, 0);
  *first = tauto_max(lowest, 0);
  *count = tauto_max(tauto_min(lowest + used_pixels(t, axis), t->conv->geometry.in.size[axis]) - *first, 0);
  return *first - lowest;
}

/* Lays out a window that holds just the pixels which are not padding, lists them, and returns how many there are. */
static int64_t list_expanded_pixels(tauto_conv_task *t) {
  const tauto_conv *c = t->conv;
  const tauto_image *in = &c->geometry.in;
  int64_t counts[TAUTO_SPATIAL], pixels = 1;
  t->input.corner = 0;
  for (int axis = TAUTO_SPATIAL - 1; axis >= 0; pixels *= counts[axis--]) {
    int64_t first, skipped = find_inside(t, axis, &first, &counts[axis]);
    t->input.step[axis] = pixels * c->window_channels;
    t->input.corner -= skipped * t->input.step[axis];
    t->origin += first * in->step[axis];
  }
  if (!pixels) return 0;
  int64_t *tables = (int64_t *)(t->scratch + c->expansion_at);
  tauto_list_offsets(tables, counts, in->step);
  tauto_list_offsets(tables + pixels, counts, t->input.step);
  if (tauto_rounding_for(&c->expansion->packed)) round_expanded_pixels(t, tables, counts[2], pixels);
  return pixels;
}

/* The depthwise weights are few, and come from far away. They can arrive while the window is computed. */
static void fetch_weights(const tauto_conv_task *t) {
  const tauto_packed_weights *weights = &t->conv->filter->packed;
  size_t row = (size_t)tauto_panel_width(weights, t->column) * sizeof(float);
  tauto_fetch_ahead(tauto_packed_at(weights, t->column * weights->terms), (size_t)weights->terms * row);
  tauto_fetch_ahead(t->conv->epilogue.bias + t->column, row);
}

/* Computes the window of the current panel. It stores whole vectors, for which the window has room. */
static void expand_input(const tauto_conv_task *t) {
  enum { CACHED_PIXELS = 96 }; /* a function follows while so many are still in the first-level cache */
  const tauto_conv *c = t->conv;
  const tauto_packed_weights *weights = &c->expansion->packed;
  tauto_function function = c->expansion_epilogue.function;
  const int64_t *tables = (const int64_t *)(t->scratch + c->expansion_at);
  float *window = (float *)t->scratch;
  const void *input = t->operands->x[0] + c->parts.list->offset + t->origin;
  if (tauto_rounding_for(weights)) input = t->scratch + c->rounding_at;
  tauto_panel panel = {.weights = weights,
                       .terms = &c->expansion_terms,
                       .microkernel = weights->microkernels->dense,
                       .outputs_are_cached = true};
  int64_t columns = tauto_panel_width(&c->filter->packed, t->column);
  for (int64_t first = 0, rows; first < t->expanded; first += rows) {
    rows = function.kind && t->expanded - first > CACHED_PIXELS * 3 / 2 ? CACHED_PIXELS : t->expanded - first;
    for (int64_t done = 0; done < columns; done += weights->panel) { /* the expansion's panels may be narrower */
      panel.column = t->column + done;
      tauto_gemm_call call = {.rows = rows,
                              .columns = tauto_min(weights->panel, columns - done),
                              .input = input,
                              .input_at = tables + first,
                              .row_step = tauto_rounded_step(weights->terms),
                              .totals = t->scratch, /* one partial sum carries none, but their address is formed */
                              .epilogue = tauto_epilogue_at(&c->expansion_epilogue, panel.column),
                              .output = window + done,
                              .output_at = tables + t->expanded + first};
      tauto_multiply_panel(&panel, &call);
    }
    float *made = window + first * c->window_channels;
    if (function.kind) t->isa->map(function, made, made, rows, columns, c->window_channels);
  }
}

int64_t tauto_conv_list_input(const tauto_conv_task *t, tauto_fetch_list *list, int64_t room) {
  const tauto_conv *c = t->conv;
  const tauto_image *in = &c->geometry.in;
  int64_t first[TAUTO_SPATIAL], counts[TAUTO_SPATIAL], lines = 0;
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    find_inside(t, axis, &first[axis], &counts[axis]);
    if (c->axes[axis].strips || !counts[axis]) return 0;
  }
  int64_t corner = t->origin + tauto_offset_of(first, in->step, TAUTO_SPATIAL);
  for (int i = 0; i < c->parts.count; i++) {
    const tauto_conv_part *part = &c->parts.list[i];
    int64_t element = c->rounded_parts >> i & 1 ? sizeof(uint16_t) : sizeof(float);
    int64_t bytes = part->scale * element, size = counts[2] * in->step[2] * bytes;
    if (2 * tauto_min(part->channels, c->filter->depth) <= in->step[2] * part->scale) continue; /* mostly others' */
    for (int64_t slice = 0; slice < counts[0] && list->last - list->next < room; slice++) {
      const char *from =
          (const char *)t->operands->x[i] + part->offset * element + (corner + slice * in->step[0]) * bytes;
      *list->last++ =
          (tauto_memory_lines){.first = from, .count = counts[1], .size = size, .step = in->step[1] * bytes};
      lines += counts[1] * tauto_ceil_div(size, TAUTO_CACHE_LINE);
    }
  }
  return lines;
}

void tauto_conv_forget_windows(const tauto_conv *conv, tauto_scratch scratch, int workers) {
  bool keeps_copy = conv->expansion ? tauto_rounding_for(&conv->expansion->packed) != NULL
                                    : conv->windowed && !conv->filter->multiplier;
  if (!keeps_copy || conv->tasks.shares == 1) return;
  for (int worker = 0; worker < workers; worker++) *(int64_t *)(tauto_scratch_of(scratch, worker) + conv->held_at) = -1;
}

void tauto_conv_fill_window(tauto_conv_task *t, bool first_panel) {
  if (t->conv->expansion) {
    if (first_panel) t->expanded = list_expanded_pixels(t);
    fetch_weights(t);
    expand_input(t);
  } else if (t->conv->filter->multiplier || (first_panel && take_box(t))) {
    copy_input(t);
  }
}
