/* Weighted pixels of an image, which add up to a sample between them. */
#pragma once

#include <stdint.h>

/* A pixel, counted in row-major order within one channel, and its weight. */
typedef struct tauto_tap {
  int64_t pixel;
  double weight;
} tauto_tap;
