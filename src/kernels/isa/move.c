/* Copying, transposing and interpolating. */
#include "kernels/isa/loops.h"

void TAUTO_OWN(copy)(const float *x, int64_t x_step, float *y, int64_t y_step, int64_t rows, int64_t columns) {
  if (x_step == columns && y_step == columns) {
    columns *= rows;
    rows = 1;
  }
  for (int64_t row = 0; row < rows; row++, x += x_step, y += y_step) {
    int64_t at = 0;
    for (; at + TAUTO_LANES <= columns; at += TAUTO_LANES) vf_store(y + at, vf_load(x + at));
    if (at < columns) vf_store_some(y + at, vf_load_some(x + at, (int)(columns - at)), (int)(columns - at));
  }
}

TAUTO_INLINE void transpose_square(const float *x, int64_t x_step, float *y, int64_t y_step, int64_t rows,
                                   int64_t columns) {
  vf square[TAUTO_LANES];
  TAUTO_UNROLL for (int i = 0; i < TAUTO_LANES; i++) square[i] =
      i < columns ? vf_load_up_to(x + i * x_step, rows) : vf_splat(0);
  vf_transpose(square);
  TAUTO_UNROLL for (int i = 0; i < TAUTO_LANES; i++) if (i < rows) vf_store_up_to(y + i * y_step, square[i], columns);
}

TAUTO_INLINE void transpose_at(const float *x, int64_t x_step, float *y, int64_t y_step, int64_t rows,
                               int64_t columns) {
  if (rows >= TAUTO_LANES && columns >= TAUTO_LANES)
    transpose_square(x, x_step, y, y_step, TAUTO_LANES, TAUTO_LANES);
  else
    transpose_square(x, x_step, y, y_step, rows, columns);
}

/* The side with the longer step is read or written in a few long streams, fetched some lines ahead: there are too many
 * of them, and they are too short, for the processor to see that coming. */
void TAUTO_OWN(transpose)(const float *x, int64_t x_step, float *y, int64_t y_step, int64_t rows, int64_t columns) {
  enum { AHEAD = 64 };
  bool reads_streams = x_step > y_step;
  int64_t streams = reads_streams ? columns : rows, length = reads_streams ? rows : columns;
  int64_t stream_step = reads_streams ? x_step : y_step;
  for (int64_t stream = 0; stream < streams; stream += TAUTO_LANES)
    for (int64_t at = 0; at < length; at += TAUTO_LANES) {
      int64_t row = reads_streams ? at : stream, column = reads_streams ? stream : at;
      const float *from = x + column * x_step + row;
      float *to = y + row * y_step + column;
      const float *next = (reads_streams ? from : to) + AHEAD;
      for (int64_t i = 0; i < tauto_min(TAUTO_LANES, streams - stream); i++)
        __builtin_prefetch(next + i * stream_step, 0, 2);
      transpose_at(from, x_step, to, y_step, rows - row, columns - column);
    }
}

void TAUTO_OWN(blend)(const int64_t *index, const float *weights, int64_t taps, const float *x, int64_t step, float *y,
                      int64_t count) {
  for (int64_t at = 0, left = count; left > 0; at += TAUTO_LANES, left -= TAUTO_LANES) {
    vf sum = vf_splat(0);
    for (int64_t t = 0; t < taps && index[t] >= 0; t++)
      sum = vf_fma(vf_splat(weights[t]), vf_load_up_to(x + index[t] * step + at, left), sum);
    vf_store_up_to(y + at, vf_canonical(sum), left);
  }
}
