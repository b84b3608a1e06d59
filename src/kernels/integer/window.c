/* Copies the input of a box into its window. */
#include <string.h>

#include "base/numbers.h"
#include "kernels/integer/task.h"

/* Returns the input position of the window's `i`-th pixel along an axis. */
static int64_t position_of(const tauto_integer_task *t, int axis, int64_t i) {
  const tauto_integer_axis *a = &t->conv->axes[axis];
  int64_t origin = t->first[axis] * a->in_stride + a->lowest;
  return origin + (a->strips ? i % a->extent * a->in_stride + i / a->extent * t->conv->geometry.dilation[axis] : i);
}

static void pad(const tauto_integer_task *t, char *to, int64_t pixels) {
  if (pixels) memset(to, t->form.zero, (size_t)(pixels * t->conv->axes[2].step));
}

/* Copies `count` pixels, `step` apart from the offset `at` on. Both count as the image's steps do. */
static void read_pixels(const tauto_integer_task *t, int64_t at, int64_t step, int64_t count, char *to) {
  const tauto_integer_conv *c = t->conv;
  int64_t size = tauto_level_size(t->form.from), depth = c->filter->shape.depth;
  for (int i = 0; i < c->parts.count; i++) {
    const tauto_conv_part *part = &c->parts.list[i];
    tauto_level_reading reading = {.from = t->form.from,
                                   .to = t->form.to,
                                   .shift = t->form.shift,
                                   .rows = count,
                                   .count = tauto_min(part->channels, depth),
                                   .x_step = step * part->scale * size,
                                   .y_step = c->axes[2].step};
    if (reading.count == depth && reading.x_step == depth * size) reading.count *= count, reading.rows = 1;
    t->block.isa->read_levels(&reading, t->operands->x[i] + (part->offset + at * part->scale + t->group * depth) * size,
                              to);
    to += part->channels * tauto_level_size(t->form.to);
  }
}

/* Copies `count` pixels of the line at `at`, `stride` apart from the position `first` on, or padding in their place. */
static void read_line(const tauto_integer_task *t, int64_t at, int64_t first, int64_t stride, int64_t count, char *to) {
  const tauto_image *in = &t->conv->geometry.in;
  int64_t begin = -first, end = in->size[2] - first, pitch = t->conv->axes[2].step;
  if (stride > 1) begin = tauto_ceil_div(begin, stride), end = tauto_ceil_div(end, stride);
  begin = tauto_clamp(begin, 0, count);
  end = tauto_clamp(end, begin, count);
  pad(t, to, begin);
  if (end > begin)
    read_pixels(t, at + (first + begin * stride) * in->step[2], stride * in->step[2], end - begin, to + begin * pitch);
  pad(t, to + end * pitch, count - end);
}

void tauto_fill_level_window(const tauto_integer_task *t) {
  const tauto_integer_axis *a = t->conv->axes;
  const tauto_image *in = &t->conv->geometry.in;
  int64_t strip = a[2].strips ? a[2].extent : a[2].pixels, stride = a[2].strips ? a[2].in_stride : 1;
  char *to = t->scratch + t->conv->window_at;
  for (int64_t i = 0; i < a[0].pixels; i++)
    for (int64_t j = 0, plane = position_of(t, 0, i); j < a[1].pixels; j++, to += a[1].step) {
      int64_t line = position_of(t, 1, j);
      if (plane < 0 || plane >= in->size[0] || line < 0 || line >= in->size[1]) {
        pad(t, to, a[2].pixels);
        continue;
      }
      int64_t at = t->sample * in->sample_step + plane * in->step[0] + line * in->step[1];
      for (int64_t k = 0; k < a[2].pixels; k += strip)
        read_line(t, at, position_of(t, 2, k), stride, strip, to + k * a[2].step);
    }
}
