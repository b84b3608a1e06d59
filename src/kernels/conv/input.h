/* A convolution's input, which may lie in several tensors: those that a Concat of channels would join. */
#pragma once

#include "kernels/micro/isa.h"

/* A Concat of more tensors than this is a step of its own. */
enum { TAUTO_MOST_PARTS = 12 };

/* The channels of each part. With several parts, an image's steps count pixels, and each part scales them by its
 * channels. */
typedef struct tauto_conv_parts {
  int count;
  int64_t channels[TAUTO_MOST_PARTS];
} tauto_conv_parts;

/* Returns the factor by which a part multiplies the image's steps. */
static inline int64_t tauto_part_scale(const tauto_conv_parts *parts, int part) {
  return parts->count > 1 ? parts->channels[part] : 1;
}

/* How rows of the input are copied into a padded window. */
typedef struct tauto_row_reader {
  const tauto_isa *isa;
  const tauto_image *image;
  const tauto_conv_parts *parts;
  const float *const *x;
  int64_t origin;           /* the offset of the sample and the group */
  int64_t first, channels;  /* to copy, after each has been repeated `multiplier` times */
  int64_t multiplier, room; /* `room` is the floats of a pixel in the window */
  int64_t plane;            /* if not 0, each channel has a plane of this many floats instead */
} tauto_row_reader;

/* Copies `count` pixels, `stride` apart from the position `at` on, with zeros for those outside the image. */
void tauto_read_row(const tauto_row_reader *reader, const int64_t *at, int64_t stride, int64_t count, float *to);
