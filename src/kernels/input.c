#include "kernels/input.h"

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

void tauto_read_row(const tauto_row_reader *r, const int64_t *at, int64_t stride, int64_t count, float *to) {
  const tauto_image *in = r->image;
  bool exists = at[0] >= 0 && at[0] < in->size[0] && at[1] >= 0 && at[1] < in->size[1];
  int64_t before = -at[2], within = in->size[2] - at[2];
  if (stride > 1) { /* a division costs as much as copying a short row */
    before = tauto_ceil_div(before, stride);
    within = tauto_ceil_div(within, stride);
  }
  int64_t inside = exists ? tauto_clamp(before, 0, count) : count, end = tauto_clamp(within, inside, count);
  if (inside) memset(to, 0, (size_t)(inside * r->room) * sizeof *to);
  if (end > inside)
    copy_pixels(r, r->origin + tauto_offset_of(at, in->step, TAUTO_SPATIAL) + inside * stride * in->step[2],
                stride * in->step[2], to + inside * r->room, end - inside);
  if (end < count) memset(to + end * r->room, 0, (size_t)((count - end) * r->room) * sizeof *to);
}
