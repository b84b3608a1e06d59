/* Folds a set of lines into a number each, over 16 virtual lanes. A line that is contiguous spreads its lanes across
 * vectors; lines that lie side by side give each lane vectors of its own. Both do the same arithmetic. */
#pragma once

#include "kernels/isa/build.h"
#include "kernels/isa/shuffles.h"
#include "math/elementary.h"

enum {
  VIRTUAL_LANES = TAUTO_VIRTUAL_LANES,
  BLOCK = VIRTUAL_LANES * TAUTO_PARTIAL_TERMS,
  LINE_VECTORS = VIRTUAL_LANES / TAUTO_LANES,
  WIDTH = TAUTO_MOST_LINES,
  TOGETHER = 4 /* rows, so that one need not wait for the additions of another */
};

/* Up to WIDTH lines, which are either the rows or the columns of a matrix. */
typedef struct {
  bool along;
  int64_t rows, columns, step;
} line_set;

TAUTO_INLINE int64_t line_count(line_set p) { return p.along ? p.rows : p.columns; }
TAUTO_INLINE int64_t line_length(line_set p) { return p.along ? p.columns : p.rows; }

/* A number for each line of a set. */
typedef float per_line[WIDTH];

typedef enum {
  SUM,
  LARGEST,
  SMALLEST,
  PEAK, /* the largest of all but NaN; it leaves fetching ahead to a slower pass that follows */
  /* These add up a function of each element's distance from its line's centre. */
  SQUARES,
  EXPONENTIALS,
  KEPT_EXPONENTIALS /* which it writes to y as well */
} fold;

TAUTO_INLINE vf neutral(fold kind) {
  return vf_splat(kind == LARGEST || kind == PEAK ? -INFINITY : kind == SMALLEST ? INFINITY : 0);
}

TAUTO_INLINE vf term(fold kind, vf x, vf centre) {
  if (kind < SQUARES) return x;
  return kind == SQUARES ? (x - centre) * (x - centre) : vf_softmax_exp(x - centre);
}

TAUTO_INLINE vf join(fold kind, vf a, vf b) {
  if (kind == PEAK) return vf_max(b, a);
  return kind == LARGEST ? vf_max_or_nan(a, b) : kind == SMALLEST ? vf_min_or_nan(a, b) : a + b;
}

/* Joins the terms of a vector of elements to `total`. Only the first `left` of them count. */
TAUTO_INLINE vf join_terms(fold kind, vf total, const float *x, float *y, int64_t at, int64_t left, vf centre) {
  vf terms = term(kind, vf_load_up_to(x + at, left), centre);
  if (kind == KEPT_EXPONENTIALS) vf_store_up_to(y + at, terms, left);
  if (left < TAUTO_LANES)
    terms = vf_if_less(TAUTO_CONVERT(vi_lane_numbers(), vf), vf_splat((float)left), terms, neutral(kind));
  return join(kind, total, terms);
}

/* Fetches what lies `distance` floats further on into the second-level cache. That need not exist. */
TAUTO_INLINE void fetch_ahead(const float *x, int64_t distance) {
  __builtin_prefetch((const void *)((uintptr_t)x + (size_t)distance * sizeof *x), 0, 2); /* NOLINT(*-int-to-ptr) */
}

/* ---- Along rows ---- */

/* Joins the lanes that are `distance` apart in two vectors at once. Those of b go where the higher ones were. */
TAUTO_INLINE vf join_halves(fold kind, vf a, vf b, int distance) {
  vi lanes = vi_lane_numbers(), source = ((lanes & distance) != 0) & TAUTO_LANES;
  return join(kind, pick_lanes(a, b, source + (lanes & ~distance)), pick_lanes(a, b, source + (lanes | distance)));
}

/* Joins the lanes of each of 1 or TOGETHER rows. */
TAUTO_INLINE void join_lanes(fold kind, int count, vf totals[TOGETHER][LINE_VECTORS], float *result) {
  TAUTO_UNROLL for (int r = 0; r < count; r++) TAUTO_UNROLL for (int half = LINE_VECTORS / 2; half; half /= 2)
      TAUTO_UNROLL for (int v = 0; v < LINE_VECTORS / 2; v++) if (v < half) totals[r][v] =
          join(kind, totals[r][v], totals[r][v + half]);
  vf total = totals[0][0];
  if (count > 1)
    total = join_halves(kind, join_halves(kind, total, totals[2][0], TAUTO_LANES / 2),
                        join_halves(kind, totals[1][0], totals[3][0], TAUTO_LANES / 2), TAUTO_LANES / 4);
  TAUTO_UNROLL for (int level = __builtin_ctz((unsigned)count) + 1; level <= __builtin_ctz(TAUTO_LANES); level++)
      total = join(kind, total, vf_swap_lanes(total, TAUTO_LANES >> level));
  TAUTO_UNROLL for (int r = 0; r < count; r++) result[r] = total[r * TAUTO_LANES / TOGETHER];
}

/* Gives the partial results of the columns from `at` up to `end`, for 1 or TOGETHER rows. */
TAUTO_INLINE void fold_block(fold kind, int count, line_set p, int64_t at, int64_t end, const float *x, float *y,
                             const float *centres, vf partials[TOGETHER][LINE_VECTORS]) {
  vf centre[TOGETHER];
  TAUTO_UNROLL for (int r = 0; r < count; r++) {
    centre[r] = vf_splat(kind >= SQUARES ? centres[r] : 0);
    TAUTO_UNROLL for (int v = 0; v < LINE_VECTORS; v++) partials[r][v] = neutral(kind);
  }
  for (; at + VIRTUAL_LANES <= end; at += VIRTUAL_LANES)
    TAUTO_UNROLL for (int64_t v = 0; v < LINE_VECTORS; v++) TAUTO_UNROLL for (int r = 0; r < count; r++) {
      if (kind != PEAK && v == 0) fetch_ahead(x + r * p.step + at, p.rows * p.step);
      partials[r][v] =
          join_terms(kind, partials[r][v], x, y, r * p.step + at + v * TAUTO_LANES, TAUTO_LANES, centre[r]);
    }
  TAUTO_UNROLL for (int v = 0; v < LINE_VECTORS; v++, at += TAUTO_LANES) {
    if (at >= end) break;
    TAUTO_UNROLL for (int r = 0; r < count; r++) partials[r][v] =
        join_terms(kind, partials[r][v], x, y, r * p.step + at, end - at, centre[r]);
  }
}

/* Only a single row may be longer than a block. The first addition to a total is left out, which changes no bit. */
TAUTO_INLINE void fold_rows(fold kind, int count, line_set p, const float *x, float *y, const float *centres,
                            float *result) {
  vf totals[TOGETHER][LINE_VECTORS], partials[TOGETHER][LINE_VECTORS];
  if (count > 1) fold_block(kind, count, p, 0, p.columns, x, y, centres, totals);
  TAUTO_UNROLL for (int v = 0; count == 1 && v < LINE_VECTORS; v++) totals[0][v] = neutral(kind);
  for (int64_t at = 0; count == 1 && at < p.columns; at += BLOCK) {
    fold_block(kind, 1, p, at, tauto_min(at + BLOCK, p.columns), x, y, centres, partials);
    TAUTO_UNROLL for (int v = 0; v < LINE_VECTORS; v++) totals[0][v] = join(kind, totals[0][v], partials[0][v]);
  }
  join_lanes(kind, count, totals, result);
}

TAUTO_INLINE void fold_along(fold kind, line_set p, const float *x, float *y, const float *centres, float *result) {
  int64_t row = 0;
  for (; row + TOGETHER <= p.rows && p.columns <= BLOCK; row += TOGETHER)
    fold_rows(kind, TOGETHER, p, x + row * p.step, kind == KEPT_EXPONENTIALS ? y + row * p.step : NULL, centres + row,
              result + row);
  for (; row < p.rows; row++)
    fold_rows(kind, 1, p, x + row * p.step, kind == KEPT_EXPONENTIALS ? y + row * p.step : NULL, centres + row,
              result + row);
}

/* ---- Across rows ---- */

/* Joins the terms of `count` neighbouring elements to as many partial results, or with `first` starts those. */
TAUTO_INLINE void join_run(fold kind, bool first, int64_t count, const float *x, float *y, int64_t start, int64_t ahead,
                           const float *centres, float *partials) {
#define JOIN_VECTOR(at, left)                                                                                      \
  vf_store(partials + (at), join_terms(kind, first ? neutral(kind) : vf_load(partials + (at)), x, y, start + (at), \
                                       left, kind >= SQUARES ? vf_load(centres + (at)) : vf_splat(0)))
  int64_t at = 0;
  for (; at + (int64_t)TOGETHER * TAUTO_LANES <= count; at += (int64_t)TOGETHER * TAUTO_LANES)
    TAUTO_UNROLL for (int64_t i = 0; i < (int64_t)TOGETHER * TAUTO_LANES; i += TAUTO_LANES) {
      if (i % TAUTO_LINE_FLOATS == 0) fetch_ahead(x + start + at + i, ahead);
      JOIN_VECTOR(at + i, TAUTO_LANES);
    }
  for (; at < count; at += TAUTO_LANES) {
    fetch_ahead(x + start + at, ahead);
    JOIN_VECTOR(at, count - at);
  }
#undef JOIN_VECTOR
}

/* Joins `count` later results to the earlier ones, and spoils up to a vector of what follows those. */
TAUTO_INLINE void join_results(fold kind, int64_t count, float *earlier, const float *later) {
  for (int64_t at = 0; at < count; at += TAUTO_LANES)
    vf_store(earlier + at, join(kind, vf_load(earlier + at), vf_load(later + at)));
}

/* The lanes' results lie `pitch` floats apart. Where the rows have no gaps between them, neither have the results, so
 * that 16 rows are one run however few their columns. Lanes that get no element are left out, which changes no bit. */
TAUTO_INLINE void fold_across(fold kind, line_set p, const float *x, float *y, const float *centres, float *result) {
  enum { ROOM = VIRTUAL_LANES * WIDTH + TAUTO_LANES, ROWS_AHEAD = 16 };
  _Alignas(vf) float totals[ROOM], later[ROOM], repeated[ROOM];
  bool dense = p.step == p.columns && p.rows >= VIRTUAL_LANES;
  int64_t pitch = dense ? p.columns : WIDTH, run = dense ? VIRTUAL_LANES : 1, used = tauto_min(p.rows, VIRTUAL_LANES);
  int64_t ahead = (dense && kind >= SQUARES ? p.rows : ROWS_AHEAD) * p.step;
  for (int64_t j = 0; kind >= SQUARES && j < run; j++)
    for (int64_t at = 0; at < p.columns; at += TAUTO_LANES) vf_store(repeated + j * pitch + at, vf_load(centres + at));
  if (dense) vf_store(totals + VIRTUAL_LANES * pitch, neutral(kind));
  for (int64_t block = 0; block < p.rows; block += BLOCK) {
    float *partials = block ? later : totals;
    int64_t count = tauto_min(BLOCK, p.rows - block), lanes = tauto_min(count, VIRTUAL_LANES);
    for (int64_t i = 0; i < lanes; i += run)
      join_run(kind, true, tauto_min(run, count - i) * p.columns, x, y, (block + i) * p.step, ahead, repeated,
               partials + i * pitch);
    for (int64_t i = lanes; i < count; i += run)
      join_run(kind, false, tauto_min(run, count - i) * p.columns, x, y, (block + i) * p.step, ahead, repeated,
               partials + (i & (VIRTUAL_LANES - 1)) * pitch);
    for (int64_t j = 0; block && j < lanes; j += run)
      join_results(kind, tauto_min(run, lanes) * p.columns, totals + j * pitch, later + j * pitch);
  }
  for (int64_t half = VIRTUAL_LANES / 2; half; used = tauto_min(used, half), half /= 2)
    for (int64_t j = 0; j + half < used; j += run)
      join_results(kind, tauto_min(run, half) * p.columns, totals + j * pitch, totals + (j + half) * pitch);
  for (int64_t at = 0; at < p.columns; at += TAUTO_LANES) vf_store(result + at, vf_load(totals + at));
}

/* With few rows and whole vectors of columns, the results of the first `lanes` lanes stay in registers. */
TAUTO_INLINE void fold_few_rows(fold kind, int lanes, line_set p, const float *x, float *y, const float *centres,
                                float *result) {
  for (int64_t at = 0; at < p.columns; at += TAUTO_LANES) {
    vf totals[VIRTUAL_LANES], centre = kind >= SQUARES ? vf_load(centres + at) : vf_splat(0);
    TAUTO_UNROLL for (int j = 0; j < lanes; j++) totals[j] = neutral(kind);
    for (int64_t row = 0, start = at; row < p.rows;)
      TAUTO_UNROLL for (int j = 0; j < lanes; j++, row++, start += p.step) {
        if (row >= p.rows) continue;
        if (kind != PEAK) fetch_ahead(x + start, p.step > p.columns ? WIDTH : p.rows * p.step);
        totals[j] = join_terms(kind, totals[j], x, y, start, TAUTO_LANES, centre);
      }
    int levels = __builtin_ctz((unsigned)lanes);
    TAUTO_UNROLL for (int level = 1; level <= levels; level++) {
      int half = lanes >> level;
      TAUTO_UNROLL for (int j = 0; j < half; j++) totals[j] = join(kind, totals[j], totals[j + half]);
    }
    vf_store(result + at, totals[0]);
  }
}

TAUTO_INLINE void fold_lines(fold kind, line_set p, const float *x, float *y, const float *centres, float *result) {
  enum { VERY_FEW_ROWS = 4, FEW_ROWS = 64 };
  if (p.along)
    fold_along(kind, p, x, y, centres, result);
  else if (p.rows > FEW_ROWS || p.columns % TAUTO_LANES)
    fold_across(kind, p, x, y, centres, result);
  else if (p.rows > VERY_FEW_ROWS)
    fold_few_rows(kind, VIRTUAL_LANES, p, x, y, centres, result);
  else
    fold_few_rows(kind, VERY_FEW_ROWS, p, x, y, centres, result);
}

/* Defines a function that gives a result for each line. Only KEPT_EXPONENTIALS needs y, which is laid out like x. The
 * result may overwrite the centres. */
#define DEFINE_FOLD(name, kind)                                                                            \
  static void name(const line_set *p, const float *x, float *y, const per_line centres, per_line result) { \
    fold_lines(kind, *p, x, y, centres, result);                                                           \
  }

/* Steps `at` through the vectors of a per_line that a set uses. */
#define EACH_VECTOR_OF_LINES(at, p) for (int64_t at = 0; (at) < line_count(p); (at) += TAUTO_LANES)

/* Gives the PEAK of each line. */
void TAUTO_OWN(find_peaks)(const line_set *p, const float *x, per_line peaks);
/* Writes the softmax of each line, or its logarithm, to y. That is laid out like x, and may be x. */
void TAUTO_OWN(softmax_of_lines)(bool logarithm, const line_set *p, const float *x, float *y);
