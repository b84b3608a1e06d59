/* Interpolation along one axis. */
#include "kernels/isa/build.h"

/* It stores whole vectors while there is `room`: what spills over is overwritten later. */
TAUTO_INLINE void interpolate_position(tauto_interpolate_call c, const int64_t *index, const float *weights,
                                       int64_t taps, int64_t room) {
  for (int64_t at = 0; at < c.columns; at += TAUTO_LANES) {
    vf sum = vf_splat(c.zero);
    for (int64_t t = 0; t < taps; t++)
      sum = vf_fma(vf_splat(weights[t]), vf_load_up_to(c.x + (index[t] - c.x_first) * c.x_step + at, c.columns - at),
                   sum);
    if (c.addend) sum += vf_load_up_to(c.addend + at, c.columns - at);
    vf_store_up_to(c.y + at, vf_canonical(sum), room - at);
  }
}

void TAUTO_OWN(interpolate)(const tauto_interpolate_call *call) {
  tauto_interpolate_call c = *call;
  int64_t most = c.table->taps;
  const int64_t *index = c.table->index + c.first * most;
  const float *weights = c.table->weights + c.first * most;
  for (; c.count > 0; c.count--, index += most, weights += most, c.y += c.y_step) {
    int64_t taps = most, room = c.columns == c.y_step && !c.addend ? c.count * c.y_step : c.columns;
    while (taps > 0 && index[taps - 1] < 0) taps--;
    if (taps == 2) /* a copy of both, which no store can be thought to change */
      interpolate_position(c, (int64_t[]){index[0], index[1]}, (float[]){weights[0], weights[1]}, 2, room);
    else
      interpolate_position(c, index, weights, taps, room);
    if (c.addend) c.addend += c.y_step;
  }
}

#define EACH_OF_A_SQUARE TAUTO_UNROLL for (int i = 0; i < TAUTO_LANES; i++)

/* Turns a vector's worth of elements of each row, from `at` on, into as many vectors. */
TAUTO_INLINE void load_square(const void *const *rows, bool bytes, int64_t at, int64_t length, vf *to) {
  enum { BYTES_AHEAD = 256 };
  vf square[TAUTO_LANES];
  if (at + TAUTO_LANES > length) {
    for (int row = 0; row < TAUTO_LANES; row++)
      for (int64_t i = at; i < length; i++)
        to[i - at][row] = bytes ? (float)((const uint8_t *)rows[row])[i] : ((const float *)rows[row])[i];
    return;
  }
  if (bytes) {
    EACH_OF_A_SQUARE square[i] = TAUTO_CONVERT(vi_load_bytes((const uint8_t *)rows[i] + at), vf);
  } else {
    EACH_OF_A_SQUARE {
      __builtin_prefetch((const char *)((const float *)rows[i] + at) + BYTES_AHEAD);
      square[i] = vf_load((const float *)rows[i] + at);
    }
  }
  vf_transpose(square);
  EACH_OF_A_SQUARE to[i] = square[i];
}

/* For the rows from `row` on that fit one vector. The last stands in for any that are missing. */
static void interpolate_lanes(const tauto_interpolate_rows_call *c, int64_t row) {
  const tauto_row_interpolation t = *c->table;
  const int64_t count = tauto_min(TAUTO_LANES, c->rows - row), y_step = c->y_step;
  const void *rows[TAUTO_LANES];
  for (int64_t i = 0; i < TAUTO_LANES; i++) rows[i] = c->x[row + tauto_min(i, count - 1)];
  vf *ring = (vf *)c->ring;
  ring[t.ring] = vf_splat(0);
  int64_t group = c->first / TAUTO_OUTPUT_GROUP, loaded = t.starts[group];
  for (int64_t done = 0; done < c->count; done += TAUTO_OUTPUT_GROUP, group++) {
    for (; loaded < t.ends[group]; loaded += TAUTO_LANES)
      load_square(rows, c->bytes, loaded, t.x_length, ring + (loaded & (t.ring - 1)));
    for (int64_t output = 0; output < TAUTO_OUTPUT_GROUP; output += TAUTO_LANES) {
      vf sums[TAUTO_LANES];
      EACH_OF_A_SQUARE sums[i] = vf_splat(c->zero);
      for (int64_t tap = 0, at = group * t.taps * TAUTO_OUTPUT_GROUP + output; tap < t.taps;
           tap++, at += TAUTO_OUTPUT_GROUP)
        EACH_OF_A_SQUARE sums[i] = vf_fma(vf_splat(t.weights[at + i]), ring[t.slots[at + i]], sums[i]);
      vf_transpose(sums);
      float *y = c->y + row * y_step + done + output;
      EACH_OF_A_SQUARE if (i < count) vf_store(y + i * y_step, sums[i]);
    }
  }
}

void TAUTO_OWN(interpolate_rows)(const tauto_interpolate_rows_call *call) {
  for (int64_t row = 0; row < call->rows; row += TAUTO_LANES) interpolate_lanes(call, row);
}
