/* How TFLite's dynamic-range layers quantise one sample of their input. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* A float's level is its product with `per_step`, clamped, and rounded with halves away from zero. NaN becomes 0. */
typedef struct tauto_sample_grid {
  float step, per_step; /* the step is NaN for a sample that has no finite range */
  int32_t low, high;    /* the levels' range, less the zero point */
} tauto_sample_grid;

/* The least and the greatest of some floats and 0. If one of them is NaN, so is the greatest. */
typedef struct tauto_sample_range {
  float least, most;
} tauto_sample_range;

/* Returns the range of all that two ranges stand for. */
static inline tauto_sample_range tauto_join_ranges(tauto_sample_range a, tauto_sample_range b) {
  return (tauto_sample_range){.least = b.least < a.least ? b.least : a.least,
                              .most = b.most > a.most || isnan(b.most) ? b.most : a.most};
}

/* Returns the grid of a sample with that range. Unless it is asymmetric, it is centred on 0. */
static inline tauto_sample_grid tauto_sample_grid_of(tauto_sample_range r, bool asymmetric) {
  enum { STEPS = INT8_MAX - INT8_MIN };
  float range = asymmetric ? r.most - r.least : r.most < -r.least ? -r.least : r.most;
  if (!(range > 0 && range < INFINITY)) return (tauto_sample_grid){.step = range == 0 ? 1 : NAN};
  if (!asymmetric)
    return (tauto_sample_grid){
        .step = range / INT8_MAX, .per_step = INT8_MAX / range, .low = -INT8_MAX, .high = INT8_MAX};
  float step = range / STEPS;
  double below = r.least / (double)step, above = r.most / (double)step;
  double zero = 1 - below < above ? INT8_MIN - below : INT8_MAX - above;
  int32_t whole = (int32_t)round(fmin(fmax(zero, INT8_MIN), INT8_MAX));
  return (tauto_sample_grid){.step = step, .per_step = 1 / step, .low = INT8_MIN - whole, .high = INT8_MAX - whole};
}
