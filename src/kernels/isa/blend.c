/* Weighted sums of pixels, in float64. */
#include "kernels/isa/build.h"

/* The doubles of one register, two of which make a vd. */
typedef double doubles __attribute__((vector_size(sizeof(vf))));
typedef union {
  vd whole;
  doubles halves[2];
} wide_vector;

TAUTO_INLINE vf blend_channels(const tauto_blend_call *c, int64_t point, const float *x, int64_t channels) {
  doubles low = {0}, high = {0};
  for (const tauto_tap *tap = c->taps + (point ? c->ends[point - 1] : 0); tap < c->taps + c->ends[point]; tap++) {
    wide_vector pixel = {TAUTO_CONVERT(vf_load_up_to(x + tap->pixel * c->pixel_step, channels), vd)};
    low += tap->weight * pixel.halves[0];
    high += tap->weight * pixel.halves[1];
  }
  if (c->divisor != 1) {
    low /= c->divisor;
    high /= c->divisor;
  }
  return vf_canonical(TAUTO_CONVERT(((wide_vector){.halves = {low, high}}).whole, vf));
}

/* A vector holds neighbouring channels, and a square of them is turned to be stored. */
static void blend_side_by_side(const tauto_blend_call *c) {
  for (int64_t first = 0; first < c->points; first += TAUTO_LANES)
    for (int64_t channel = 0; channel < c->channels; channel += TAUTO_LANES) {
      int64_t points = tauto_min(TAUTO_LANES, c->points - first), channels = c->channels - channel;
      vf square[TAUTO_LANES];
      for (int64_t i = 0; i < points; i++)
        square[i] = channels >= TAUTO_LANES ? blend_channels(c, first + i, c->x + channel, TAUTO_LANES)
                                            : blend_channels(c, first + i, c->x + channel, channels);
      for (int64_t i = points; i < TAUTO_LANES; i++) square[i] = vf_splat(0);
      vf_transpose(square);
      float *y = c->y + channel * c->y_step + first;
      TAUTO_UNROLL for (int64_t i = 0; i < TAUTO_LANES; i++) if (i < channels)
          vf_store_up_to(y + i * c->y_step, square[i], points);
    }
}

enum { MOST_PLANES = 4 };

/* Some channels that lie apart share the loads of their taps. */
TAUTO_INLINE void blend_planes(tauto_blend_call c, int64_t channel, int64_t planes) {
  const float *x = c.x + channel * c.channel_step;
  const tauto_tap *tap = c.taps;
  for (int64_t point = 0; point < c.points; point++) {
    double sums[MOST_PLANES] = {0};
    for (; tap < c.taps + c.ends[point]; tap++)
      TAUTO_UNROLL for (int64_t i = 0; i < planes; i++) sums[i] +=
          tap->weight * x[i * c.channel_step + tap->pixel * c.pixel_step];
    TAUTO_UNROLL for (int64_t i = 0; i < planes; i++) c.y[(channel + i) * c.y_step + point] =
        isnan(sums[i]) ? NAN : (float)(c.divisor == 1 ? sums[i] : sums[i] / c.divisor);
  }
}

void TAUTO_OWN(blend)(const tauto_blend_call *call) {
  if (call->channel_step == 1 && call->channels > 2) {
    blend_side_by_side(call);
    return;
  }
  int64_t channel = 0;
  for (; channel + MOST_PLANES <= call->channels; channel += MOST_PLANES) blend_planes(*call, channel, MOST_PLANES);
  if (call->channels - channel == 3)
    blend_planes(*call, channel, 3);
  else
    for (; channel < call->channels; channel++) blend_planes(*call, channel, 1);
}
