/* Where a linear resize of levels reads along one axis. */
#pragma once

#include <stdint.h>

/* A share in fixed point has so many bits after its point. */
enum { TAUTO_SHARE_BITS = 10 };

/* The two pixels between which a result lies, and the second one's share in the kind of number that its rule uses. */
typedef struct tauto_linear_sample {
  int64_t low, high;
  int32_t fixed_share;
  float share;
} tauto_linear_sample;

/* How the four pixels around a result are blended. docs/internals/arithmetic.md has the formulas. */
typedef enum {
  TAUTO_BLEND_FIXED_POINT, /* TFLite's for signed levels */
  TAUTO_BLEND_PRODUCTS,    /* TFLite's for uint8 */
  TAUTO_BLEND_STEPS        /* ONNX's */
} tauto_level_blend;

/* Any tensor that is resized has these five axes, of which the second and the fourth change. */
enum {
  TAUTO_RESIZE_OUTER,
  TAUTO_RESIZE_ROWS,
  TAUTO_RESIZE_BETWEEN,
  TAUTO_RESIZE_COLUMNS,
  TAUTO_RESIZE_INNER,
  TAUTO_RESIZE_AXES
};

/* All that a linear resize of levels reads. */
typedef struct tauto_linear_samples {
  tauto_level_blend blend;
  int64_t out[TAUTO_RESIZE_AXES], strides[TAUTO_RESIZE_AXES]; /* the result's sizes, and the input's steps */
  const tauto_linear_sample *rows, *columns;                  /* one for each of the result's */
} tauto_linear_samples;
