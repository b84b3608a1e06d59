/* Reductions over 16 virtual lanes, and the softmaxes. A line that is contiguous spreads its lanes across vectors;
 * lines that lie side by side give each lane a vector of their own. Both do the same arithmetic. */
#include "kernels/isa/loops.h"
#include "math/elementary.h"

enum { VIRTUAL_LANES = 16, BLOCK = VIRTUAL_LANES * TAUTO_CHAIN, LINE_VECTORS = VIRTUAL_LANES / TAUTO_LANES };

TAUTO_INLINE float neutral(tauto_reducer kind) {
  return kind == TAUTO_SUM ? 0 : kind == TAUTO_LARGEST ? -INFINITY : INFINITY;
}

TAUTO_INLINE vf join(tauto_reducer kind, vf a, vf b) {
  return kind == TAUTO_SUM ? a + b : kind == TAUTO_LARGEST ? vf_max_or_nan(a, b) : vf_min_or_nan(a, b);
}

TAUTO_INLINE vf tree(tauto_reducer kind, vf *lanes) {
  for (int half = VIRTUAL_LANES / 2; half; half /= 2)
    for (int j = 0; j < half; j++) lanes[j] = join(kind, lanes[j], lanes[j + half]);
  return lanes[0];
}

/* Gives the result in every lane. */
TAUTO_INLINE vf reduce_line(tauto_reducer kind, const float *x, int64_t length) {
  vf start = vf_splat(neutral(kind)), totals[LINE_VECTORS], chains[LINE_VECTORS], lanes[VIRTUAL_LANES];
  vi position = {0};
  for (int lane = 0; lane < TAUTO_LANES; lane++) position[lane] = lane;
  TAUTO_UNROLL for (int v = 0; v < LINE_VECTORS; v++) totals[v] = start;
  for (int64_t block = 0; block < length; block += BLOCK) {
    TAUTO_UNROLL for (int v = 0; v < LINE_VECTORS; v++) chains[v] = start;
    for (int64_t i = block; i < tauto_min(block + BLOCK, length); i += VIRTUAL_LANES)
      TAUTO_UNROLL for (int64_t v = 0; v < LINE_VECTORS; v++) {
        int64_t at = i + v * TAUTO_LANES, left = length - at;
        if (left >= TAUTO_LANES)
          chains[v] = join(kind, chains[v], vf_load(x + at));
        else if (left > 0)
          chains[v] =
              join(kind, chains[v], vf_select(position < (int32_t)left, vf_load_some(x + at, (int)left), start));
      }
    TAUTO_UNROLL for (int v = 0; v < LINE_VECTORS; v++) totals[v] = join(kind, totals[v], chains[v]);
  }
  for (int j = 0; j < VIRTUAL_LANES; j++) lanes[j] = vf_splat(totals[j / TAUTO_LANES][j % TAUTO_LANES]);
  return tree(kind, lanes);
}

TAUTO_INLINE vf reduce_columns(tauto_reducer kind, const float *x, tauto_lines lines) {
  vf start = vf_splat(neutral(kind)), totals[VIRTUAL_LANES], chains[VIRTUAL_LANES];
  for (int j = 0; j < VIRTUAL_LANES; j++) totals[j] = start;
  for (int64_t block = 0; block < lines.length; block += BLOCK) {
    for (int j = 0; j < VIRTUAL_LANES; j++) chains[j] = start;
    for (int64_t i = block; i < tauto_min(block + BLOCK, lines.length); i++) {
      vf *chain = &chains[(uint64_t)i % VIRTUAL_LANES];
      *chain = join(kind, *chain, vf_load_up_to(x + i * lines.step, lines.columns));
    }
    for (int j = 0; j < VIRTUAL_LANES; j++) totals[j] = join(kind, totals[j], chains[j]);
  }
  return tree(kind, totals);
}

TAUTO_INLINE vf reduce_as(tauto_reducer kind, const float *x, tauto_lines lines) {
  return lines.step == 1 ? reduce_line(kind, x, lines.length) : reduce_columns(kind, x, lines);
}

static vf sum_of(const float *x, tauto_lines lines) { return reduce_as(TAUTO_SUM, x, lines); }
static vf largest_of(const float *x, tauto_lines lines) { return reduce_as(TAUTO_LARGEST, x, lines); }
static vf smallest_of(const float *x, tauto_lines lines) { return reduce_as(TAUTO_SMALLEST, x, lines); }

static void softmax(bool logarithm, const float *x, float *y, tauto_lines lines) {
  bool along = lines.step == 1; /* whether a vector runs along one line, or across several */
  int64_t step = along ? TAUTO_LANES : lines.step, end = lines.length * lines.step;
  vf top = largest_of(x, lines);
  for (int64_t at = 0; at < end; at += step) {
    int64_t left = along ? end - at : lines.columns;
    vf_store_up_to(y + at, vf_exp(vf_load_up_to(x + at, left) - top), left);
  }
  vf sum = sum_of(y, lines);
  if (logarithm) sum = vf_log(sum);
  for (int64_t at = 0; at < end; at += step) {
    int64_t left = along ? end - at : lines.columns;
    vf result = logarithm ? vf_load_up_to(x + at, left) - top - sum : vf_load_up_to(y + at, left) / sum;
    vf_store_up_to(y + at, vf_canonical(result), left);
  }
}

void TAUTO_OWN(reduce)(tauto_reducer kind, tauto_lines lines, const float *x, float *y) {
  for (; lines.columns > 0; lines.columns -= TAUTO_LANES, x += TAUTO_LANES, y += TAUTO_LANES) {
    if (kind == TAUTO_SOFTMAX || kind == TAUTO_LOG_SOFTMAX) {
      softmax(kind == TAUTO_LOG_SOFTMAX, x, y, lines);
      continue;
    }
    vf result = kind == TAUTO_LARGEST    ? largest_of(x, lines)
                : kind == TAUTO_SMALLEST ? smallest_of(x, lines)
                                         : sum_of(x, lines);
    vf_store_up_to(y, vf_canonical(kind == TAUTO_MEAN ? result / (float)lines.length : result), lines.columns);
  }
}
