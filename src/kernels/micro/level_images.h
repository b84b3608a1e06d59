/* The contracts of the microkernels on channels-last images of levels. Their steps count bytes. */
#pragma once

#include "kernels/micro/levels.h"
#include "kernels/micro/rescaling.h"
#include "math/geometry.h"
#include "math/linear_sample.h"
#include "tauto.h"

/* ---- Pooling ---- */

/* What is made of the levels in a box. */
typedef enum { TAUTO_GREATEST_LEVEL, TAUTO_LEAST_LEVEL, TAUTO_SUM_OF_LEVELS } tauto_level_fold;

/* How the sum of a box becomes a level. `offset` is added first. */
typedef struct tauto_sum_rescaling {
  int32_t offset;
  tauto_rounding rounding;
  tauto_factor factor;
  double precise; /* the factor of TAUTO_ROUND_FLOAT64 */
  tauto_level_range range;
} tauto_sum_rescaling;

/* Some pixels of a pooling whose boxes have the same sizes, for tauto_pool_levels_microkernel. A box may be empty. */
typedef struct tauto_level_pool_call {
  tauto_level_fold fold;
  tauto_dtype dtype; /* int8, uint8 or int16; a result is as large */
  int64_t pixels, channels;
  int64_t box[TAUTO_SPATIAL], box_steps[TAUTO_SPATIAL];
  const uint8_t *x; /* the corner of the first box */
  uint8_t *y;
  int64_t x_step, y_step; /* between pixels */
  tauto_sum_rescaling rescaling;
  /* The sum of one pixel with several channels may be made in parts. A call with `sums` and no `parts` stores its own
   * there, in an order that only the microkernel knows, and takes tauto_partial_sums_room. One with both reads that
   * many such lists in place of its box. */
  int32_t *sums;
  int64_t parts;
} tauto_level_pool_call;

/* Returns the room for the partial sums of so many channels. */
static inline int64_t tauto_partial_sums_room(int64_t channels) {
  enum { WIDEST_BLOCK = 64 };
  return (channels + WIDEST_BLOCK - 1) / WIDEST_BLOCK * WIDEST_BLOCK;
}

/* ---- Resizing ---- */

/* Some pixels of one row of a linear resize of 8-bit levels, for tauto_resize_levels_microkernel. */
typedef struct tauto_level_resize_call {
  tauto_level_blend blend;
  bool is_signed;
  int32_t zero; /* these two are the input's zero point and the factor of TAUTO_BLEND_STEPS */
  float factor;
  tauto_level_range range;
  int64_t pixels, channels; /* both images have no other channels */
  tauto_linear_sample row;
  const tauto_linear_sample *columns;
  const uint8_t *top, *bottom; /* the rows that `row` names */
  uint8_t *y;
} tauto_level_resize_call;

/* ---- Depthwise convolution ----
 *
 * A call computes a tile of pixels, in one *block* of channels, which is a vector of bytes. It first interleaves a
 * *group* of neighbouring rows of the input, so that each lane of 32 bits holds one channel of all of them, and one dot
 * product takes a group of taps. An interleaved pixel is four vectors, the *quarters* of the block.
 *
 * A group begins at every other row. Outputs whose first row is odd use a second set of weights, shifted by one. */

/* A tile's outputs read at most so many interleaved rows each, and are computed at most so many at a time. */
enum { TAUTO_MOST_DEPTHWISE_LINES = 64, TAUTO_DEPTHWISE_PIXELS = 8 };

/* One axis of a tile. The input's positions count from the first tap of the first output, and those outside the range
 * from `first` up to `end` are padding. */
typedef struct tauto_tile_axis {
  int64_t outputs, stride, first, end;
  int64_t x_step, y_step;
} tauto_tile_axis;

/* One tile in one block. */
typedef struct tauto_level_depthwise_call {
  tauto_tile_axis axes[TAUTO_SPATIAL]; /* the first has one output */
  int64_t planes, groups, taps;        /* of the kernel, along those axes */
  int64_t rows;                        /* of the kernel, which its groups cover */
  int64_t dilation;                    /* of the taps along a row */
  int64_t shear;                       /* if not 0, a group is one row several times, each so many pixels on */
  int64_t channel, channels;           /* the block's first, and how many it has */
  bool is_wide;                        /* the inputs and the results are int16, which takes a group of 2 */
  bool gives_floats;                   /* a result is the float32 sum times its factor, and no block counts as full */
  bool rounds_once; /* TAUTO_ROUND_TWICE leaves out its first rounding, and takes all halves upwards */
  const uint8_t *x;
  int64_t origin;    /* where position 0 of all axes is, or would be, in x */
  uint8_t flip, pad; /* what an input is XORed with, and the padding before that */
  /* The four vectors of the bias, and then a vector for each [set][quarter][plane][group][tap]. They are aligned. */
  const char *weights;
  const tauto_rescaling *rescaling; /* its lists are in the order of the quarters' lanes */
  char *ring;                       /* aligned room for `planes * ring_rows` interleaved rows of `width` pixels, */
  int64_t ring_rows, width;         /* and for the pixels of TAUTO_DEPTHWISE_PIXELS further outputs */
  uint8_t *y;
} tauto_level_depthwise_call;

/* How an instruction set does it. tauto_depthwise_form_microkernel returns its best for weights of 8 bits, or of 16.
 *
 * In a full block, lane i of quarter q has the channel i / 4 * 16 + q * 4 + i % 4. In any other, the quarters and their
 * lanes have the channels in order. With int16, it is q / 2 * block / 2 + i / 4 * 8 + q % 2 * 4 + i % 4 in all blocks.
 */
typedef struct tauto_depthwise_form {
  int64_t block;     /* its channels */
  int64_t group;     /* 2, with weights of 16 bits, or 4, with weights of 8 */
  bool takes_signed; /* inputs, once they are flipped */
  void (*compute)(const tauto_level_depthwise_call *call);
} tauto_depthwise_form;
