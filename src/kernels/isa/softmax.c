/* Softmax and LogSoftmax. Each of the three passes goes over a whole set of lines, which stays in the cache, so that
 * none waits for the result of the one before. */
#include "kernels/isa/folds.h"

void TAUTO_OWN(find_peaks)(const line_set *p, const float *x, per_line peaks) {
  fold_lines(PEAK, *p, x, NULL, peaks, peaks);
}

DEFINE_FOLD(sum_exponentials, EXPONENTIALS)
DEFINE_FOLD(keep_exponentials, KEPT_EXPONENTIALS)

/* `total` is the logarithm of the sum of the exponentials, or else its reciprocal. */
TAUTO_INLINE vf finished(bool logarithm, bool may_be_nan, vf x, vf peak, vf total) {
  vf y = logarithm ? x - peak - total : x * total;
  return may_be_nan ? vf_canonical(y) : y;
}

TAUTO_INLINE void finish_row(bool logarithm, bool along, bool may_be_nan, int64_t columns, const float *x, float *y,
                             const float *peaks, const float *totals) {
  vf peak = vf_splat(*peaks), total = vf_splat(*totals);
#define FINISHED(x) \
  finished(logarithm, may_be_nan, x, along ? peak : vf_load(peaks + at), along ? total : vf_load(totals + at))
  int64_t at = 0;
  _Pragma("GCC unroll 4") for (; at + TAUTO_LANES <= columns; at += TAUTO_LANES)
      vf_store(y + at, FINISHED(vf_load(x + at)));
  int left = (int)(columns - at);
  if (left) vf_store_some(y + at, FINISHED(vf_load_some(x + at, left)), left);
#undef FINISHED
}

/* A line has a NaN only if its total is one, and then it has nothing else. */
TAUTO_INLINE void finish(bool logarithm, line_set p, const float *x, float *y, const float *peaks,
                         const float *totals) {
  for (int64_t row = 0; row < p.rows; row++, x += p.step, y += p.step) {
    if (!p.along)
      finish_row(logarithm, false, true, p.columns, x, y, peaks, totals);
    else if (!isnan(totals[row]))
      finish_row(logarithm, true, false, p.columns, x, y, peaks + row, totals + row);
    else
      for (int64_t at = 0; at < p.columns; at++) y[at] = NAN;
  }
}

void TAUTO_OWN(softmax_of_lines)(bool logarithm, const line_set *p, const float *x, float *y) {
  _Alignas(vf) per_line peaks = {0}, totals = {0};
  TAUTO_OWN(find_peaks)(p, x, peaks);
  if (logarithm) {
    sum_exponentials(p, x, NULL, peaks, totals);
    EACH_VECTOR_OF_LINES(at, *p) vf_store(totals + at, vf_log(vf_load(totals + at)));
    finish(true, *p, x, y, peaks, totals);
    return;
  }
  keep_exponentials(p, x, y, peaks, totals);
  EACH_VECTOR_OF_LINES(at, *p) vf_store(totals + at, 1 / vf_load(totals + at));
  finish(false, *p, y, y, peaks, totals);
}

void TAUTO_OWN(softmax)(const float *x, float *y, int64_t rows, int64_t length, int64_t step) {
  for (int64_t most = tauto_lines_in_cache(length); rows > 0; rows -= most, x += most * step, y += most * step) {
    most = tauto_min(most, rows);
    TAUTO_OWN(softmax_of_lines)(false, &(line_set){.along = true, .rows = most, .columns = length, .step = step}, x, y);
  }
}
