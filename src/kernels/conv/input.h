/* A convolution's input. It may lie in several tensors, which a Concat of channels would join, and some element-wise
 * nodes may still be due on it. */
#pragma once

#include "kernels/micro/isa.h"

/* The most parts that every back end takes, and the most that the CPU does. */
enum { TAUTO_MOST_PARTS = 12, TAUTO_MOST_CPU_PARTS = 64 };

/* Some neighbouring channels of a tensor. */
typedef struct tauto_conv_part {
  int64_t channels;
  int64_t offset; /* of the first element */
  int64_t scale;  /* multiplies the image's steps, which count pixels unless this is the only tensor */
} tauto_conv_part;

/* The parts in the order of their channels. */
typedef struct tauto_conv_parts {
  int count;
  const tauto_conv_part *list;
} tauto_conv_parts;

/* Says whether each part can be rounded straight into its place in a window, which must begin a quad. */
bool tauto_parts_round_in_one_pass(const tauto_conv_parts *parts);

/* The tensors that follow the parts among a convolution's inputs if it has a prologue. Each may be NULL. */
enum { TAUTO_PROLOGUE_SCALE, TAUTO_PROLOGUE_SHIFT, TAUTO_PROLOGUE_INPUTS };

/* A number for each channel, which lies in a tensor, or else one number for all. */
typedef struct tauto_channel_numbers {
  int64_t sample_step; /* in the tensor */
  float number;
} tauto_channel_numbers;

/* What an ungrouped convolution does to a channels-last input as it copies it: after(before(x) * scale + shift). */
typedef struct tauto_prologue {
  tauto_function before, after;
  tauto_channel_numbers scale, shift;
  /* If the gate has channels, the scale is a function of that image, and the input has just one part. Otherwise
   * `before` is no function. */
  tauto_conv_part gate;
  tauto_function gate_function;
} tauto_prologue;

/* Says whether a prologue costs little more than a copy. */
bool tauto_prologue_is_cheap(const tauto_prologue *prologue);

/* How rows of the input are copied into a padded window. */
typedef struct tauto_row_reader {
  const tauto_isa *isa;
  const tauto_image *image;
  const tauto_conv_parts *parts;
  const tauto_prologue *prologue; /* or NULL */
  const float *const *x;          /* the tensors of the parts, and then those of the prologue */
  int64_t sample, origin;         /* the origin is the offset of the sample and the group */
  int64_t first, channels;        /* to copy, after each has been repeated `multiplier` times */
  int64_t multiplier, room;       /* `room` is the floats of a pixel in the window */
  int64_t plane;                  /* if not 0, each channel has a plane of this many floats instead */
  /* If this is set, the window holds rounded inputs, which `room` counts. Those that must first be computed or gathered
   * pass through `unrounded`, which has room for the channels of tauto_unrounded_pixels. */
  const tauto_rounding_microkernels *rounding;
  float *unrounded;
  uint64_t rounded_parts; /* a bit for each part that is stored rounded */
} tauto_row_reader;

/* Returns how many pixels are rounded at a time: as many as the first-level cache holds with ease, in whole squares of
 * a transpose. */
static inline int64_t tauto_unrounded_pixels(int64_t channels) {
  enum { FLOATS = 4096 };
  return (FLOATS / (channels * TAUTO_LINE_FLOATS) + 1) * TAUTO_LINE_FLOATS;
}

/* Copies `count` pixels, `stride` apart from the position `at` on, with zeros for those outside the image. */
void tauto_read_row(const tauto_row_reader *reader, const int64_t *at, int64_t stride, int64_t count, void *to);
