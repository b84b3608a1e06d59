/* Reductions. Short lines, which would fill few lanes of a vector, are first laid side by side. */
#include "kernels/isa/folds.h"

enum { TINY_LINE = 4, SHORT_LINE = 32 };

DEFINE_FOLD(find_sums, SUM)
DEFINE_FOLD(find_squares, SQUARES)
DEFINE_FOLD(find_largest, LARGEST)
DEFINE_FOLD(find_smallest, SMALLEST)

TAUTO_INLINE vi is_extreme(vf x, vf extreme) { return (x == extreme) | vf_is_nan(x); }

/* Returns where a row has its extreme, which is NaN if it has one. */
static int64_t locate_in_row(bool last, int64_t length, const float *x, float extreme) {
  int64_t passed = 0;
  while (passed + TAUTO_LANES < length &&
         !vi_any(is_extreme(vf_load(x + (last ? length - passed - TAUTO_LANES : passed)), vf_splat(extreme))))
    passed += TAUTO_LANES;
  int64_t at = last ? length - 1 - passed : passed;
  while (x[at] != extreme && !isnan(x[at])) at += last ? -1 : 1;
  return at;
}

static void locate(bool last, line_set p, const float *x, const per_line extremes, int64_t *y) {
  for (int64_t row = 0; p.along && row < p.rows; row++)
    y[row] = locate_in_row(last, p.columns, x + row * p.step, extremes[row]);
  if (p.along) return;
  EACH_VECTOR_OF_LINES(column, p) {
    int64_t left = p.columns - column;
    vi found = {0};
    for (int64_t i = 0; i < p.rows; i++) {
      int64_t at = last ? i : p.rows - 1 - i;
      vi here = is_extreme(vf_load_up_to(x + at * p.step + column, left), vf_load(extremes + column));
      found = (here & (int32_t)at) | (~here & found);
    }
    for (int64_t lane = 0; lane < tauto_min(left, TAUTO_LANES); lane++) y[column + lane] = found[lane];
  }
}

static void find_moments(const tauto_reduction *r, const line_set *p, const float *x, float *y) {
  _Alignas(vf) per_line means = {0}, squares = {0};
  float length = (float)line_length(*p);
  if (!r->squares) {
    find_sums(p, x, NULL, means, means);
    EACH_VECTOR_OF_LINES(at, *p) vf_store(means + at, vf_load(means + at) / length);
  }
  find_squares(p, x, NULL, means, squares);
  EACH_VECTOR_OF_LINES(at, *p) {
    vf spread = vf_load(squares + at) / length;
    if (r->kind == TAUTO_MEAN_AND_GAIN) spread = 1 / vf_sqrt(spread + r->epsilon);
    vf_store_up_to(y + at, vf_load(means + at), line_count(*p) - at);
    vf_store_up_to(y + r->second + at, spread, line_count(*p) - at);
  }
}

static void store_results(line_set p, const per_line results, float *y) {
  EACH_VECTOR_OF_LINES(at, p) vf_store_up_to(y + at, vf_canonical(vf_load(results + at)), line_count(p) - at);
}

/* Folds both ways at once, so that memory is never idle. The rows come in whole groups, and the columns in whole sets
 * of virtual lanes. */
static void find_both_ends(line_set p, const float *x, float *largest, float *smallest) {
  for (int64_t row = 0; row < p.rows; row += TOGETHER, x += TOGETHER * p.step) {
    vf peaks[TOGETHER][LINE_VECTORS], least[TOGETHER][LINE_VECTORS];
    TAUTO_UNROLL for (int r = 0; r < TOGETHER; r++) TAUTO_UNROLL for (int v = 0; v < LINE_VECTORS; v++) {
      peaks[r][v] = neutral(PEAK);
      least[r][v] = neutral(SMALLEST);
    }
    for (int64_t at = 0; at < p.columns; at += VIRTUAL_LANES)
      TAUTO_UNROLL for (int r = 0; r < TOGETHER; r++) TAUTO_UNROLL for (int64_t v = 0; v < LINE_VECTORS; v++) {
        if (v == 0) fetch_ahead(x + r * p.step + at, p.rows * p.step);
        vf elements = vf_load(x + r * p.step + at + v * TAUTO_LANES);
        peaks[r][v] = join(PEAK, peaks[r][v], elements);
        least[r][v] = join(SMALLEST, least[r][v], elements);
      }
    join_lanes(PEAK, TOGETHER, peaks, largest + row);
    join_lanes(SMALLEST, TOGETHER, least, smallest + row);
  }
}

static void find_range(const tauto_reduction *r, const line_set *p, const float *x, float *y) {
  _Alignas(vf) per_line largest = {0}, smallest = {0};
  if (p->along && p->rows % TOGETHER == 0 && p->columns % VIRTUAL_LANES == 0) {
    find_both_ends(*p, x, largest, smallest);
  } else {
    TAUTO_OWN(find_peaks)(p, x, largest);
    find_smallest(p, x, NULL, smallest, smallest);
  }
  EACH_VECTOR_OF_LINES(at, *p)
  vf_store(largest + at, vf_if_nan(vf_load(smallest + at), vf_splat(NAN), vf_load(largest + at)));
  store_results(*p, largest, y);
  store_results(*p, smallest, y + r->second);
}

static void reduce_lines(const tauto_reduction *r, const line_set *p, const float *x, void *y) {
  _Alignas(vf) per_line result = {0};
  switch (r->kind) {
    case TAUTO_SOFTMAX:
    case TAUTO_LOG_SOFTMAX: TAUTO_OWN(softmax_of_lines)(r->kind == TAUTO_LOG_SOFTMAX, p, x, y); return;
    case TAUTO_MEAN_AND_VARIANCE:
    case TAUTO_MEAN_AND_GAIN: find_moments(r, p, x, y); return;
    case TAUTO_LARGEST_AND_SMALLEST: find_range(r, p, x, y); return;
    case TAUTO_LARGEST:
    case TAUTO_FIND_LARGEST: find_largest(p, x, NULL, result, result); break;
    case TAUTO_SMALLEST:
    case TAUTO_FIND_SMALLEST: find_smallest(p, x, NULL, result, result); break;
    default: (r->squares ? find_squares : find_sums)(p, x, NULL, result, result);
  }
  if (r->kind == TAUTO_MEAN) EACH_VECTOR_OF_LINES(at, *p) vf_store(result + at, vf_load(result + at) / r->divisor);
  if (tauto_finds(r->kind))
    locate(r->last, *p, x, result, y);
  else
    store_results(*p, result, y);
}

/* ---- Short lines ---- */

/* Copies WIDTH contiguous lines of a constant length to rows of WIDTH floats in which they lie side by side, or back.
 */
TAUTO_INLINE void turn_tiny_lines(bool inwards, int length, const float *x, float *y) {
  for (int64_t at = 0; at < WIDTH; at += TAUTO_LANES) {
    vf vectors[TINY_LINE];
    TAUTO_UNROLL for (int64_t i = 0; i < length; i++) vectors[i] =
        vf_load(x + (inwards ? at * length + i * TAUTO_LANES : at + i * WIDTH));
    TAUTO_UNROLL for (int i = 0; i < length; i++) {
      vi lanes = vi_lane_numbers(), place = lanes + i * TAUTO_LANES;
      vf_store(
          y + (inwards ? at + (int64_t)i * WIDTH : at * length + (int64_t)i * TAUTO_LANES),
          pick_among(vectors, length, inwards ? lanes * length + i : place % length * TAUTO_LANES + place / length));
    }
  }
}

/* The same for the lines of any `slabs` slabs. */
TAUTO_INLINE void turn_lines(bool inwards, tauto_axis_split shape, int64_t slabs, const float *x, float *y) {
  int64_t element = shape.inner * (int64_t)sizeof *x, slab = shape.length * element, row = WIDTH * sizeof *x;
  tauto_strided_copy copy = {.size = element,
                             .rows = shape.length,
                             .columns = slabs,
                             .x_row = inwards ? element : row,
                             .x_column = inwards ? slab : element,
                             .y_row = inwards ? row : element,
                             .y_column = inwards ? element : slab};
  switch (slabs == WIDTH ? shape.length : 0) {
    case 2: turn_tiny_lines(inwards, 2, x, y); break;
    case 3: turn_tiny_lines(inwards, 3, x, y); break;
    case TINY_LINE: turn_tiny_lines(inwards, TINY_LINE, x, y); break;
    default: TAUTO_OWN(move)(&copy, (const char *)x, (char *)y);
  }
}

static void reduce_short_lines(const tauto_reduction *r, int64_t slabs, const float *x, void *y) {
  _Alignas(vf) float turned[SHORT_LINE * WIDTH];
  bool keeps = tauto_keeps_lines(r->kind);
  line_set lines = {.along = false, .rows = r->x_shape.length, .columns = slabs * r->x_shape.inner, .step = WIDTH};
  turn_lines(true, r->x_shape, slabs, x, turned);
  reduce_lines(r, &lines, turned, keeps ? turned : y);
  if (keeps) turn_lines(false, r->x_shape, slabs, turned, y);
}

void TAUTO_OWN(reduce)(const tauto_reduction *reduction, int64_t outer, int64_t columns, const float *x, void *y) {
  int64_t length = reduction->x_shape.length, inner = reduction->x_shape.inner;
  bool suits_rows = inner == 1 && length >= VIRTUAL_LANES && !tauto_finds(reduction->kind);
  bool is_short = length <= SHORT_LINE && !suits_rows && inner < TAUTO_LANES && outer > 1;
  int64_t most = is_short ? WIDTH / inner : inner == 1 ? tauto_lines_in_cache(length) : 1;
  for (int64_t slab = 0, slabs; slab < outer; slab += slabs) {
    slabs = tauto_min(most, outer - slab);
    const float *from = x + slab * length * inner;
    void *to = tauto_reduced_at(reduction, y, slab, 0);
    if (is_short)
      reduce_short_lines(reduction, slabs, from, to);
    else if (inner == 1)
      reduce_lines(reduction, &(line_set){.along = true, .rows = slabs, .columns = length, .step = length}, from, to);
    else
      for (int64_t at = 0; at < columns; at += WIDTH)
        reduce_lines(
            reduction,
            &(line_set){.along = false, .rows = length, .columns = tauto_min(WIDTH, columns - at), .step = inner},
            from + at, tauto_reduced_at(reduction, to, 0, at));
  }
}
