#include "kernels/conv/input.h"

#include <string.h>

#include <math.h>
#include "base/numbers.h"
#include "base/prefetch.h"

/* Returns where a part's first channel lies in the pixel at an offset of the image. */
static const float *part_at(const float *tensor, const tauto_conv_part *part, int64_t offset) {
  return tensor + part->offset + offset * part->scale;
}

/* ---- The prologue ---- */

/* The floats that stay in the first-level cache from one function of a prologue to the next. */
enum { CHUNK = 1024 };

static bool is_piecewise_linear(tauto_function f) { return f.kind == TAUTO_FN_CLAMP || f.kind == TAUTO_FN_LEAKY_RELU; }

bool tauto_prologue_is_cheap(const tauto_prologue *p) {
  return !p->gate.channels && (!p->after.kind || is_piecewise_linear(p->after));
}

static tauto_affine_operand numbers_from(const tauto_row_reader *r, int input, tauto_channel_numbers numbers,
                                         int64_t channel) {
  const float *tensor = r->x[r->parts->count + input];
  return (tauto_affine_operand){.data = tensor ? tensor + r->sample * numbers.sample_step + channel : NULL,
                                .number = numbers.number};
}

/* Applies a function to a copy of a matrix at `to`, unless it is none. Returns where the result lies, and its step. */
static const float *map_to(const tauto_row_reader *r, tauto_function function, const tauto_affine_call *size,
                           const float *x, int64_t *step, float *to) {
  if (!function.kind) return x;
  r->isa->copy(x, *step, to, size->columns, size->rows, size->columns);
  r->isa->map(function, to, to, size->rows, size->columns, *step = size->columns);
  return to;
}

/* Computes the prologue of a call's pixels, in the channels from `channel` on. The gate's start at `gate`. */
static void compute_piece(const tauto_row_reader *r, tauto_affine_call call, int64_t channel,
                          tauto_affine_operand gate) {
  const tauto_prologue *p = r->prologue;
  _Alignas(TAUTO_CACHE_LINE) float mapped[2][CHUNK];
  call.x = map_to(r, p->before, &call, call.x, &call.x_step, mapped[0]);
  gate.data = map_to(r, p->gate_function, &call, gate.data, &gate.step, mapped[1]);
  call.scale = gate.data ? gate : numbers_from(r, TAUTO_PROLOGUE_SCALE, p->scale, channel);
  call.shift = numbers_from(r, TAUTO_PROLOGUE_SHIFT, p->shift, channel);
  call.slope = p->after.kind == TAUTO_FN_LEAKY_RELU ? p->after.alpha : 1;
  call.low = p->after.kind == TAUTO_FN_CLAMP ? p->after.alpha : -INFINITY;
  call.high = p->after.kind == TAUTO_FN_CLAMP ? p->after.beta : INFINITY;
  r->isa->affine(&call);
  if (p->after.kind && !is_piecewise_linear(p->after))
    r->isa->map(p->after, call.y, call.y, call.rows, call.columns, call.y_step);
}

/* Fetches the piece that follows one of a call's size, so that it arrives while the functions are computed. */
static void fetch_next(const tauto_affine_call *size, const float *x, int64_t step) {
  for (int64_t row = size->rows; x && row < 2 * size->rows; row++)
    tauto_fetch_ahead(x + row * step, (size_t)size->columns * sizeof *x);
}

static void compute_pixels(const tauto_row_reader *r, int64_t offset, int64_t step, float *to, int64_t pixels) {
  const tauto_conv_part *gate = &r->prologue->gate;
  const float *gates = r->x[r->parts->count + TAUTO_PROLOGUE_SCALE];
  bool cheap = tauto_prologue_is_cheap(r->prologue);
  for (int64_t i = 0, first = 0; i < r->parts->count; first += r->parts->list[i++].channels) {
    const tauto_conv_part *part = &r->parts->list[i];
    int64_t columns = tauto_min(part->channels, CHUNK), rows = cheap ? pixels : CHUNK / columns;
    for (int64_t row = 0; row < pixels; row += rows)
      for (int64_t column = 0; column < part->channels; column += columns) {
        int64_t at = offset + row * step;
        tauto_affine_call call = {.rows = tauto_min(rows, pixels - row),
                                  .columns = tauto_min(columns, part->channels - column),
                                  .x = part_at(r->x[i], part, at) + column,
                                  .y = to + row * r->room + first + column,
                                  .x_step = step * part->scale,
                                  .y_step = r->room};
        tauto_affine_operand factor = {.data = gate->channels ? part_at(gates, gate, at) + column : NULL,
                                       .step = step * gate->scale};
        if (row + 2 * rows <= pixels) {
          fetch_next(&call, call.x, call.x_step);
          fetch_next(&call, factor.data, factor.step);
        }
        compute_piece(r, call, first + column, factor);
      }
  }
}

/* ---- Copies ---- */

static void copy_pixels(const tauto_row_reader *r, int64_t offset, int64_t step, float *to, int64_t pixels) {
  int64_t channel_step = r->image->channel_step, room = r->room;
  if (r->parts->count > 1) {
    for (int i = 0; i < r->parts->count; to += r->parts->list[i++].channels) {
      const tauto_conv_part *part = &r->parts->list[i];
      r->isa->copy(part_at(r->x[i], part, offset), step * part->scale, to, room, pixels, part->channels);
    }
    return;
  }
  const float *from = part_at(r->x[0], r->parts->list, offset);
  if (r->channels < room) memset(to, 0, (size_t)(pixels * room) * sizeof *to); /* leftovers could be slow denormals */
  if (r->multiplier <= 1 && channel_step == 1) {
    r->isa->copy(from + r->first, step, to, room, pixels, r->channels);
  } else if (r->multiplier <= 1 && step == 1) {
    r->isa->transpose(from + r->first * channel_step, channel_step, to, room, pixels, r->channels);
  } else {
    for (int64_t channel = 0; channel < r->channels; channel++) {
      const float *source = from + (r->first + channel) / tauto_max(r->multiplier, 1) * channel_step;
      for (int64_t pixel = 0; pixel < pixels; pixel++) to[pixel * room + channel] = source[pixel * step];
    }
  }
}

static void copy_to_planes(const tauto_row_reader *r, int64_t offset, int64_t step, float *to, int64_t pixels) {
  for (int part = 0; part < r->parts->count; to += r->parts->list[part++].channels * r->plane) {
    const tauto_conv_part *own = &r->parts->list[part];
    int64_t scale = own->scale, channels = r->parts->count > 1 ? own->channels : r->channels;
    const float *from = part_at(r->x[part], own, offset);
    if (step * scale == 1) {
      enum { LINES_AHEAD = 3 }; /* the processor's own prefetcher loses track of the planes of a channels-first image */
      for (int64_t i = 0; i < channels; i++)
        tauto_fetch_ahead(from + i * r->image->channel_step + LINES_AHEAD * r->image->step[1],
                          (size_t)pixels * sizeof *from);
      r->isa->copy(from, r->image->channel_step, to, r->plane, channels, pixels);
    } else if (r->image->channel_step == 1) {
      r->isa->transpose(from, step * scale, to, r->plane, channels, pixels);
    } else {
      for (int64_t i = 0; i < channels * pixels; i++)
        to[i / pixels * r->plane + i % pixels] = from[i / pixels * r->image->channel_step + i % pixels * step];
    }
  }
}

/* ---- Rounded copies ---- */

bool tauto_parts_round_in_one_pass(const tauto_conv_parts *parts) {
  for (int i = 0; i + 1 < parts->count; i++)
    if (parts->list[i].channels % TAUTO_TERM_QUAD) return false;
  return true;
}

/* Does what a call would to inputs that are rounded already. A pair of those moves like a float. */
static void copy_rounded(const tauto_row_reader *r, const float *pairs, const tauto_round_call *call) {
  static const float zeros[TAUTO_GROUP_TERMS];
  float *to = call->to;
  r->isa->copy(pairs, call->from_step / 2, to, call->to_step / 2, call->rows, call->columns / 2);
  if (call->room > call->columns)
    r->isa->copy(zeros, 0, to + call->columns / 2, call->to_step / 2, call->rows, (call->room - call->columns) / 2);
}

static void round_parts(const tauto_row_reader *r, int64_t offset, int64_t step, tauto_round_call call) {
  for (int i = 0; i < r->parts->count; i++) {
    const tauto_conv_part *part = &r->parts->list[i];
    tauto_round_call own = call;
    own.from = part_at(r->x[i], part, offset);
    own.from_step = step * part->scale;
    if (i + 1 < r->parts->count) own.room = own.columns = part->channels;
    if (r->rounded_parts >> i & 1)
      copy_rounded(r, r->x[i] + (own.from - r->x[i]) / 2, &own);
    else
      r->rounding->round(&own);
    call.to = (char *)call.to + own.columns * r->rounding->size;
    call.columns -= own.columns;
    call.room -= own.columns;
  }
}

static void round_pixels(const tauto_row_reader *r, int64_t offset, int64_t step, char *to, int64_t pixels) {
  tauto_round_call call = {.from = r->unrounded,
                           .to = to,
                           .rows = pixels,
                           .columns = r->channels,
                           .from_step = r->channels,
                           .to_step = r->room,
                           .room = r->room};
  if (!r->prologue && r->image->channel_step == 1 && tauto_parts_round_in_one_pass(r->parts)) {
    round_parts(r, offset, step, call);
    return;
  }
  if (r->image->channel_step != 1 && step == 1 && r->room == TAUTO_TERM_QUAD && r->rounding->round_planes) {
    call.from = part_at(r->x[0], r->parts->list, offset);
    call.from_step = r->image->channel_step;
    r->rounding->round_planes(&call);
    return;
  }
  tauto_row_reader plain = *r;
  plain.room = r->channels;
  for (int64_t first = 0, most = tauto_unrounded_pixels(r->channels); first < pixels; first += most) {
    call.rows = tauto_min(most, pixels - first);
    call.to = to + first * r->room * r->rounding->size;
    (r->prologue ? compute_pixels : copy_pixels)(&plain, offset + first * step, step, r->unrounded, call.rows);
    r->rounding->round(&call);
  }
}

/* ---- Rows ---- */

static int64_t pixel_size(const tauto_row_reader *r) {
  return r->room * (r->rounding ? r->rounding->size : (int64_t)sizeof(float));
}

static void read_pixels(const tauto_row_reader *r, int64_t offset, int64_t step, void *to, int64_t pixels) {
  if (r->rounding)
    round_pixels(r, offset, step, to, pixels);
  else
    (r->prologue ? compute_pixels : r->plane ? copy_to_planes : copy_pixels)(r, offset, step, to, pixels);
}

static void clear(const tauto_row_reader *r, void *to, int64_t pixels) {
  if (!r->plane) memset(to, 0, (size_t)(pixels * pixel_size(r)));
  for (int64_t channel = 0; r->plane && channel < r->channels; channel++)
    memset((float *)to + channel * r->plane, 0, (size_t)pixels * sizeof(float));
}

void tauto_read_row(const tauto_row_reader *r, const int64_t *at, int64_t stride, int64_t count, void *to) {
  const tauto_image *in = r->image;
  bool exists = at[0] >= 0 && at[0] < in->size[0] && at[1] >= 0 && at[1] < in->size[1];
  int64_t before = -at[2], within = in->size[2] - at[2];
  if (stride > 1) { /* a division costs as much as copying a short row */
    before = tauto_ceil_div(before, stride);
    within = tauto_ceil_div(within, stride);
  }
  int64_t inside = exists ? tauto_clamp(before, 0, count) : count, end = tauto_clamp(within, inside, count);
  if (inside) clear(r, to, inside);
  if (end > inside)
    read_pixels(r, r->origin + tauto_offset_of(at, in->step, TAUTO_SPATIAL) + inside * stride * in->step[2],
                stride * in->step[2], (char *)to + inside * pixel_size(r), end - inside);
  if (end < count) clear(r, (char *)to + end * pixel_size(r), count - end);
}
