/* Winograd's transforms of whole tiles. A vector holds neighbouring channels. */
#include "math/winograd.h"

#include "kernels/isa/build.h"

enum { POINTS = TAUTO_POINTS, PLANE = POINTS * POINTS, MOST_TAPS = POINTS - 1 };

#define EACH(i, count) TAUTO_UNROLL for (int64_t i = 0; i < (count); i++)

static unsigned all_of(int elements) { return (1U << elements) - 1; }

/* Which of a tile's elements along the last axis exist. */
TAUTO_INLINE unsigned columns_inside(const tauto_winograd_row *row, int64_t first, int elements) {
  if (first >= 0 && first + (elements - 1) * row->pitch < row->size) return all_of(elements);
  unsigned mask = 0;
  for (int i = 0; i < elements; i++) mask |= (unsigned)((uint64_t)(first + i * row->pitch) < (uint64_t)row->size) << i;
  return mask;
}

/* One vector of channels of one plane of a tile. */
typedef struct {
  int64_t offset, row_step, column_step;
  unsigned rows, columns; /* masks */
  int64_t lanes;
} tile_plane;

TAUTO_INLINE bool is_whole(tile_plane p, int elements) {
  return (p.rows & p.columns) == all_of(elements) && p.lanes == TAUTO_LANES;
}

/* ---- Inputs ---- */

typedef struct {
  const float *x;
  float *to;
  int64_t point_step, room; /* `room` is how many lanes may be stored */
} input_transform;

TAUTO_INLINE vf load_element(const float *x, tile_plane p, int64_t i, int64_t j, bool whole) {
  if (!whole && !(p.rows >> i & p.columns >> j & 1)) return vf_splat(0);
  return vf_load_up_to(x + (p.offset + i * p.row_step + j * p.column_step), whole ? TAUTO_LANES : p.lanes);
}

/* This and the next four return the largest magnitude that they read in each lane. */
TAUTO_INLINE vf input_line(const input_transform *t, tile_plane p, int64_t i, bool whole, vf *to) {
  vf elements[POINTS];
  EACH(j, POINTS) elements[j] = load_element(t->x, p, i, j, whole);
  winograd_inputs(elements, to);
  vf most = vf_abs(elements[0]);
  EACH(j, POINTS - 1) most = vf_larger(most, vf_abs(elements[j + 1]));
  return most;
}

TAUTO_INLINE vf input_alone(const input_transform *t, tile_plane p, bool whole) {
  vf points[POINTS], most = input_line(t, p, 0, whole, points);
  EACH(i, POINTS) vf_store_up_to(t->to + i * t->point_step, points[i], whole ? TAUTO_LANES : t->room);
  return most;
}

TAUTO_INLINE vf input_plane(const input_transform *t, tile_plane p, bool whole) {
  vf lines[POINTS][POINTS], most = vf_splat(0);
  float *to = t->to;
  int64_t step = t->point_step, room = whole ? TAUTO_LANES : t->room;
  _Pragma("GCC unroll 1") for (int64_t i = 0; i < POINTS; i++) most =
      vf_larger(most, input_line(t, p, i, whole, lines[i]));
  _Pragma("GCC unroll 1") for (int64_t j = 0; j < POINTS; j++, to += step) {
    vf column[POINTS], points[POINTS];
    EACH(i, POINTS) column[i] = lines[i][j];
    winograd_inputs(column, points);
    EACH(i, POINTS) vf_store_up_to(to + i * POINTS * step, points[i], room);
  }
  return most;
}

TAUTO_INLINE vf mix_planes(const tauto_winograd_row *row, const float *x, tile_plane p, bool whole, vf (*to)[PLANE]) {
  vf most = vf_splat(0);
  for (int64_t i = 0; i < POINTS; i++) EACH(j, POINTS) {
      vf elements[TAUTO_PLANES];
      EACH(plane, TAUTO_PLANES) {
        tile_plane own = p;
        own.offset += plane * row->step[0];
        elements[plane] = whole || row->inside[0] >> plane & 1 ? load_element(x, own, i, j, whole) : vf_splat(0);
      }
      EACH(plane, TAUTO_PLANES)
      to[plane][i * POINTS + j] = vf_madd(winograd_planes[plane].sign, elements[winograd_planes[plane].second],
                                          elements[winograd_planes[plane].first]);
      vf near = vf_larger(vf_abs(elements[0]), vf_abs(elements[1])),
         far = vf_larger(vf_abs(elements[2]), vf_abs(elements[3]));
      most = vf_larger(most, vf_larger(near, far));
    }
  return most;
}

/* Each element is read just once, since the rows and planes of a volume tend to compete for one set of the cache. */
TAUTO_INLINE vf input_planes(const tauto_winograd_row *row, input_transform t, tile_plane p) {
  vf planes[TAUTO_PLANES][PLANE];
  vf most = is_whole(p, POINTS) && row->inside[0] == all_of(TAUTO_PLANES) ? mix_planes(row, t.x, p, true, planes)
                                                                          : mix_planes(row, t.x, p, false, planes);
  for (int plane = 0; plane < TAUTO_PLANES; plane++, t.to += PLANE * t.point_step) {
    t.x = (const float *)planes[plane];
    tile_plane all = {.offset = 0,
                      .row_step = (int64_t)POINTS * TAUTO_LANES,
                      .column_step = TAUTO_LANES,
                      .rows = ~0U,
                      .columns = ~0U,
                      .lanes = TAUTO_LANES};
    if (t.room == TAUTO_LANES)
      input_plane(&t, all, true);
    else
      input_plane(&t, all, false);
  }
  return most;
}

void TAUTO_OWN(transform_inputs)(const tauto_winograd_row *row, const float *x, int64_t term, float *to,
                                 int64_t point_step, int64_t block_step, const tauto_winograd_levels *levels) {
  for (int64_t tile = 0; tile < row->count; tile++, to += TAUTO_TERM_BLOCK) {
    vf peak = vf_splat(levels->peaks[tile]), most;
    int64_t first = row->firsts[tile] + row->shift;
    tile_plane p = {.offset = row->offset + first * row->step[2],
                    .row_step = row->step[1],
                    .column_step = row->pitch * row->step[2],
                    .rows = row->inside[0] ? row->inside[1] : 0,
                    .columns = columns_inside(row, first, POINTS)};
    for (uint64_t at = (uint64_t)term, end = at + (uint64_t)row->channels; at < end; at += (uint64_t)p.lanes) {
      input_transform t = {.x = x,
                           .to = to + at / TAUTO_TERM_BLOCK * (uint64_t)block_step + at % TAUTO_TERM_BLOCK,
                           .point_step = point_step,
                           .room = (int64_t)(TAUTO_LANES - at % TAUTO_LANES)};
      p.lanes = tauto_min(t.room, (int64_t)(end - at));
      if (row->rank == 2 && is_whole(p, POINTS)) {
        most = input_plane(&t, p, true);
      } else if (row->rank == 2) {
        most = input_plane(&t, p, false);
      } else if (row->rank == 3) {
        most = input_planes(row, t, p);
      } else if (p.rows && p.columns == all_of(POINTS) && p.lanes == TAUTO_LANES) {
        most = input_alone(&t, p, true);
      } else {
        most = input_alone(&t, p, false);
      }
      peak = vf_larger(peak, winograd_level(most, vf_load(levels->bounds + (at - (uint64_t)term))));
      p.offset += p.lanes;
    }
    TAUTO_UNROLL for (int distance = TAUTO_LANES / 2; distance; distance /= 2) peak =
        vf_larger(peak, vf_swap_lanes(peak, distance));
    levels->peaks[tile] = peak[0];
  }
}

/* ---- Levels ---- */

TAUTO_INLINE bool has_level(const float *x, const float *bounds, int64_t channels, vf least) {
  for (int64_t at = 0; at < channels; at += TAUTO_LANES)
    if (vi_any(winograd_level(vf_load_up_to(x + at, channels - at), vf_load(bounds + at)) > least)) return true;
  return false;
}

/* The elements in the middle have the most readers, so in an even tile a few of them settle all. */
static const int places_from_middle[POINTS] = {2, 3, 1, 4, 0, 5}, planes_from_middle[TAUTO_PLANES] = {1, 2, 0, 3};

typedef struct {
  int64_t offset;
  uint64_t readers;
} tile_line;

/* The lines of elements that exist. */
static int list_lines(const tauto_winograd_row *row, const tauto_winograd_levels *levels, tile_line *lines) {
  int count = 0;
  for (int p = 0; p < TAUTO_PLANES; p++) {
    int plane = planes_from_middle[p];
    for (int r = 0; r < POINTS && row->inside[0] >> plane & 1; r++) {
      int i = places_from_middle[r];
      if (row->inside[1] >> i & 1)
        lines[count++] = (tile_line){.offset = row->offset + plane * row->step[0] + i * row->step[1],
                                     .readers = levels->readers[0][plane] & levels->readers[1][i]};
    }
  }
  return count;
}

bool TAUTO_OWN(clear_doubts)(const tauto_winograd_row *row, const float *x, const tauto_winograd_levels *levels) {
  tile_line lines[TAUTO_PLANES * POINTS];
  int line_count = list_lines(row, levels, lines);
  uint64_t left = 0;
  for (int64_t tile = 0; tile < row->count; tile++) {
    uint64_t doubtful = levels->peaks[tile] == 0 ? 0 : levels->doubtful[tile];
    vf least = vf_splat(winograd_least_level(levels->peaks[tile]));
    int64_t first = row->firsts[tile] + row->shift;
    unsigned columns = columns_inside(row, first, POINTS);
    for (const tile_line *l = lines; doubtful && l < lines + line_count; l++) EACH(c, POINTS) {
        int j = places_from_middle[c];
        uint64_t readers = l->readers & levels->readers[2][j];
        if (doubtful & readers && columns >> j & 1 &&
            has_level(x + (l->offset + (first + j * row->pitch) * row->step[2]), levels->bounds, row->channels, least))
          doubtful &= ~readers;
      }
    left |= levels->doubtful[tile] = doubtful;
  }
  return left;
}

/* ---- Weights ---- */

/* Two rows of points. */
TAUTO_INLINE void weight_rows(int taps, int pair, const float *const *from, int64_t count, float *to,
                              int64_t point_step) {
  const float *tap[MOST_TAPS * MOST_TAPS]; /* a copy, which the stores cannot change */
  memcpy(tap, from, (size_t)taps * (size_t)taps * sizeof *tap);
  for (int64_t at = 0; at < count; at += TAUTO_LANES) {
    vf rows[2][MOST_TAPS], column[MOST_TAPS], points[2];
    EACH(j, taps) {
      EACH(i, taps) column[i] = vf_load(tap[i * taps + j] + at);
      winograd_weights(column, taps, pair, points);
      EACH(i, 2) rows[i][j] = points[i];
    }
    EACH(i, 2) EACH(inner, POINTS / 2) {
      winograd_weights(rows[i], taps, (int)inner, points);
      EACH(j, 2) vf_store(to + (i * POINTS + 2 * inner + j) * point_step + at, points[j]);
    }
  }
}

TAUTO_INLINE void weight_line(int taps, int pair, const float *const *from, int64_t count, float *to,
                              int64_t point_step) {
  for (int64_t at = 0; at < count; at += TAUTO_LANES) {
    vf line[MOST_TAPS], points[2];
    EACH(i, taps) line[i] = vf_load(from[i] + at);
    winograd_weights(line, taps, pair, points);
    EACH(i, 2) vf_store(to + i * point_step + at, points[i]);
  }
}

TAUTO_INLINE void weights_as(int rank, int taps, int pair, const float *const *from, int64_t count, float *to,
                             int64_t point_step) {
  if (rank == 1) weight_line(taps, pair, from, count, to, point_step);
  if (rank == 2 && pair == 0) weight_rows(taps, 0, from, count, to, point_step);
  if (rank == 2 && pair != 0) weight_rows(taps, pair == 1 ? 1 : 2, from, count, to, point_step);
}

static void weight_plane(int taps, int plane, int pair, const float *const *from, int64_t count, float *to,
                         int64_t point_step) {
  enum { PIECE = 128 };
  _Alignas(sizeof(vf)) float mixed[MOST_TAPS * MOST_TAPS][PIECE];
  const float *taps_of[MOST_TAPS * MOST_TAPS];
  int64_t area = (int64_t)taps * taps;
  if (plane == 0 || plane == TAUTO_PLANES - 1) {
    TAUTO_OWN(transform_weights)(2, taps, pair, from + (plane ? 2 * area : 0), count, to, point_step);
    return;
  }
  for (int64_t done = 0; done < count; done += PIECE) {
    int64_t piece = tauto_min(PIECE, count - done);
    for (int64_t tap = 0; tap < area; taps_of[tap] = mixed[tap], tap++)
      for (int64_t at = 0; at < piece; at += TAUTO_LANES) {
        vf line[3];
        EACH(i, 3) line[i] = vf_load(from[i * area + tap] + done + at);
        vf_store(mixed[tap] + at, winograd_plane_weight(line, plane));
      }
    TAUTO_OWN(transform_weights)(2, taps, pair, taps_of, piece, to + done, point_step);
  }
}

void TAUTO_OWN(transform_weights)(int rank, int taps, int pair, const float *const *from, int64_t count, float *to,
                                  int64_t point_step) {
  switch (rank == 3 ? 0 : taps) {
    case 0: weight_plane(taps, pair / 3, pair % 3, from, count, to, point_step); break;
    case 2: weights_as(rank, 2, pair, from, count, to, point_step); break;
    case 3: weights_as(rank, 3, pair, from, count, to, point_step); break;
    case 4: weights_as(rank, 4, pair, from, count, to, point_step); break;
    default: weights_as(rank, MOST_TAPS, pair, from, count, to, point_step);
  }
}

/* ---- Outputs ---- */

typedef struct {
  vf scale, bias, slope, low, high;
  const float *residual;
  float *y;
  bool leaks;
} finisher;

/* Finishes a row of outputs. */
TAUTO_INLINE void store_line(const finisher *f, const vf *sums, int elements, tile_plane p, bool whole) {
  int64_t lanes = whole ? TAUTO_LANES : p.lanes;
  vf y[MOST_TAPS];
  winograd_outputs(sums, elements, y);
  EACH(j, elements) y[j] = vf_fma(y[j], f->scale, f->bias);
#define EACH_OUTPUT EACH(j, elements) if (whole || p.columns >> j & 1)
  if (f->residual)
    EACH_OUTPUT y[j] = vf_canonical(y[j] + vf_load_up_to(f->residual + (p.offset + j * p.column_step), lanes));
  if (f->leaks) EACH(j, elements) y[j] = vf_canonical(vf_leak(y[j], f->slope));
  EACH_OUTPUT vf_store_up_to(f->y + (p.offset + j * p.column_step), vf_clamp(y[j], f->low, f->high), lanes);
}

TAUTO_INLINE void output_plane(const finisher *f, const float *sums, int64_t point_step, int elements, tile_plane p,
                               bool whole) {
  vf lines[MOST_TAPS][POINTS];
  _Pragma("GCC unroll 1") for (int64_t j = 0; j < POINTS; j++, sums += point_step) {
    vf column[POINTS], y[MOST_TAPS];
    EACH(i, POINTS) column[i] = vf_load(sums + i * POINTS * point_step);
    winograd_outputs(column, elements, y);
    EACH(i, elements) lines[i][j] = y[i];
  }
  _Pragma("GCC unroll 1") for (int64_t i = 0; i < elements; i++, p.offset += p.row_step) {
    if (whole || p.rows >> i & 1) store_line(f, lines[i], elements, p, whole);
  }
}

TAUTO_INLINE void output_tile(const tauto_winograd_row *row, const finisher *f, const float *sums, int64_t point_step,
                              int elements, tile_plane p) {
  vf planes[2][PLANE], column[POINTS], y[2];
  if (row->rank == 1) {
    EACH(i, POINTS) column[i] = vf_load(sums + i * point_step);
    if (p.rows && p.columns == all_of(elements) && p.lanes == TAUTO_LANES)
      store_line(f, column, elements, p, true);
    else if (p.rows)
      store_line(f, column, elements, p, false);
    return;
  }
  for (int64_t j = 0; row->rank == 3 && j < PLANE; j++) {
    EACH(i, TAUTO_PLANES) column[i] = vf_load(sums + (i * PLANE + j) * point_step);
    winograd_plane_outputs(column, y);
    EACH(i, 2) planes[i][j] = y[i];
  }
  if (row->rank == 3) point_step = TAUTO_LANES;
  for (int i = 0; row->inside[0] >> i; i++, p.offset += row->step[0]) {
    if (!(row->inside[0] >> i & 1)) continue;
    const float *plane = row->rank == 3 ? (const float *)planes[i] : sums;
    if (is_whole(p, elements))
      output_plane(f, plane, point_step, elements, p, true);
    else
      output_plane(f, plane, point_step, elements, p, false);
  }
}

TAUTO_INLINE void output_row(const tauto_winograd_row *row, const float *sums, int64_t point_step,
                             const tauto_winograd_output *output, int elements) {
  finisher f = {.scale = vf_splat(winograd_scale(row->rank > 1)),
                .low = vf_splat(output->epilogue.low),
                .high = vf_splat(output->epilogue.high),
                .residual = output->residual,
                .y = output->y,
                .leaks = output->epilogue.slopes};
  for (int64_t tile = 0; tile < row->count; tile++) {
    int64_t first = row->firsts[tile] + row->shift;
    tile_plane p = {.offset = row->offset + first * row->step[2],
                    .row_step = row->step[1],
                    .column_step = row->pitch * row->step[2],
                    .rows = row->inside[1],
                    .columns = columns_inside(row, first, elements)};
    for (int64_t at = 0; at < row->channels; at += TAUTO_LANES, p.offset += TAUTO_LANES, sums += TAUTO_LANES) {
      p.lanes = tauto_min(TAUTO_LANES, row->channels - at);
      f.bias = vf_load(output->epilogue.bias + at);
      if (f.leaks) f.slope = vf_load(output->epilogue.slopes + at);
      output_tile(row, &f, sums, point_step, elements, p);
    }
  }
}

void TAUTO_OWN(transform_sums)(const tauto_winograd_row *row, const float *sums, int64_t point_step,
                               const tauto_winograd_output *output) {
  switch (row->taps) {
    case 2: output_row(row, sums, point_step, output, 5); break;
    case 3: output_row(row, sums, point_step, output, 4); break;
    case 4: output_row(row, sums, point_step, output, 3); break;
    default: output_row(row, sums, point_step, output, 2);
  }
}
