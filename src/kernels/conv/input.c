#include "kernels/conv/input.h"

#include <string.h>

#include "base/numbers.h"

static void copy_pixels(const tauto_row_reader *r, int64_t offset, int64_t step, float *to, int64_t pixels) {
  int64_t channel_step = r->image->channel_step, room = r->room;
  if (r->parts->count > 1) {
    for (int part = 0; part < r->parts->count; to += r->parts->channels[part++]) {
      int64_t channels = r->parts->channels[part];
      r->isa->copy(r->x[part] + offset * channels, step * channels, to, room, pixels, channels);
    }
    return;
  }
  const float *from = r->x[0] + offset;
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
  for (int part = 0; part < r->parts->count; to += r->parts->channels[part++] * r->plane) {
    int64_t scale = tauto_part_scale(r->parts, part), channels = r->parts->count > 1 ? scale : r->channels;
    const float *from = r->x[part] + offset * scale;
    if (step * scale == 1)
      r->isa->copy(from, r->image->channel_step, to, r->plane, channels, pixels);
    else if (r->image->channel_step == 1)
      r->isa->transpose(from, step * scale, to, r->plane, channels, pixels);
    else
      for (int64_t i = 0; i < channels * pixels; i++)
        to[i / pixels * r->plane + i % pixels] = from[i / pixels * r->image->channel_step + i % pixels * step];
  }
}

static void clear(const tauto_row_reader *r, float *to, int64_t pixels) {
  if (!r->plane) memset(to, 0, (size_t)(pixels * r->room) * sizeof *to);
  for (int64_t channel = 0; r->plane && channel < r->channels; channel++)
    memset(to + channel * r->plane, 0, (size_t)pixels * sizeof *to);
}

void tauto_read_row(const tauto_row_reader *r, const int64_t *at, int64_t stride, int64_t count, float *to) {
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
    (r->plane ? copy_to_planes : copy_pixels)(
        r, r->origin + tauto_offset_of(at, in->step, TAUTO_SPATIAL) + inside * stride * in->step[2],
        stride * in->step[2], to + inside * r->room, end - inside);
  if (end < count) clear(r, to + end * r->room, count - end);
}
