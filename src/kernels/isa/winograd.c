/* Winograd's transforms of whole tiles. A vector holds neighbouring channels. */
#include "math/winograd.h"

#include "kernels/isa/loops.h"

enum { POINTS = TAUTO_POINTS, PLANE = POINTS * POINTS, MOST_TAPS = POINTS - 1 };

#define EACH(i, count) TAUTO_UNROLL for (int64_t i = 0; i < (count); i++)

static unsigned all_of(int cells) { return (1U << cells) - 1; }

/* Which of a tile's cells along the last axis exist. */
TAUTO_INLINE unsigned columns_inside(const tauto_tile_row *row, int64_t first, int cells) {
  if (first >= 0 && first + (cells - 1) * row->pitch < row->size) return all_of(cells);
  unsigned mask = 0;
  for (int i = 0; i < cells; i++) mask |= (unsigned)((uint64_t)(first + i * row->pitch) < (uint64_t)row->size) << i;
  return mask;
}

/* One vector of channels of one plane of a tile. */
typedef struct {
  int64_t offset, row_step, column_step;
  unsigned rows, columns; /* masks */
  int64_t lanes;
} patch;

TAUTO_INLINE bool is_whole(patch p, int cells) {
  return (p.rows & p.columns) == all_of(cells) && p.lanes == TAUTO_LANES;
}

/* ---- Inputs ---- */

TAUTO_INLINE void input_line(const float *x, patch p, bool whole, vf *to) {
  vf cells[POINTS];
  EACH(j, POINTS)
  cells[j] = whole                ? vf_load(x + (p.offset + j * p.column_step))
             : p.columns >> j & 1 ? vf_load_up_to(x + (p.offset + j * p.column_step), p.lanes)
                                  : vf_splat(0);
  winograd_inputs(cells, to);
}

TAUTO_INLINE void input_plane_as(const float *x, patch p, bool whole, float *to, int64_t point_step) {
  vf lines[POINTS][POINTS];
  EACH(i, POINTS) {
    patch line = {p.offset + i * p.row_step, 0, p.column_step, 0, p.rows >> i & 1 ? p.columns : 0, p.lanes};
    input_line(x, line, whole, lines[i]);
  }
  EACH(j, POINTS) {
    vf column[POINTS], points[POINTS];
    EACH(i, POINTS) column[i] = lines[i][j];
    winograd_inputs(column, points);
    EACH(i, POINTS) vf_store_up_to(to + (i * POINTS + j) * point_step, points[i], whole ? TAUTO_LANES : p.lanes);
  }
}

static void input_plane(const float *x, patch p, float *to, int64_t point_step) {
  if (is_whole(p, POINTS))
    input_plane_as(x, p, true, to, point_step);
  else
    input_plane_as(x, p, false, to, point_step);
}

static void input_cube(const tauto_tile_row *row, const float *x, patch p, float *to, int64_t point_step) {
  vf planes[POINTS][PLANE];
  if (p.lanes < TAUTO_LANES) memset(planes, 0, sizeof planes);
  for (int i = 0; i < POINTS; i++, p.offset += row->step[0]) {
    p.rows = row->inside[0] >> i & 1 ? row->inside[1] : 0;
    input_plane(x, p, (float *)planes[i], TAUTO_LANES);
  }
  for (int64_t j = 0; j < PLANE; j++) {
    vf column[POINTS], points[POINTS];
    EACH(i, POINTS) column[i] = planes[i][j];
    winograd_inputs(column, points);
    EACH(i, POINTS) vf_store_up_to(to + (i * PLANE + j) * point_step, points[i], p.lanes);
  }
}

void TAUTO_OWN(transform_inputs)(const tauto_tile_row *row, const float *x, int64_t term, float *to, int64_t point_step,
                                 int64_t block_step) {
  for (int64_t tile = 0; tile < row->count; tile++, to += TAUTO_TERM_BLOCK) {
    int64_t first = row->firsts[tile] + row->shift;
    patch p = {row->offset + first * row->step[2], row->step[1], row->pitch * row->step[2],
               row->inside[0] ? row->inside[1] : 0, columns_inside(row, first, POINTS)};
    for (uint64_t at = (uint64_t)term, end = at + (uint64_t)row->channels; at < end; at += (uint64_t)p.lanes) {
      float *terms = to + at / TAUTO_TERM_BLOCK * (uint64_t)block_step + at % TAUTO_TERM_BLOCK;
      p.lanes = tauto_min((int64_t)(TAUTO_LANES - at % TAUTO_LANES), (int64_t)(end - at));
      if (row->rank == 2) {
        input_plane(x, p, terms, point_step);
      } else if (row->rank == 3) {
        input_cube(row, x, p, terms, point_step);
      } else {
        vf points[POINTS];
        if (!p.rows) p.columns = 0;
        input_line(x, p, false, points);
        EACH(i, POINTS) vf_store_up_to(terms + i * point_step, points[i], p.lanes);
      }
      p.offset += p.lanes;
    }
  }
}

/* ---- Weights ---- */

/* Two rows of points. */
TAUTO_INLINE void weight_rows(int taps, int pair, const float *const *from, int64_t count, float *to,
                              int64_t point_step) {
  const float *tap[MOST_TAPS * MOST_TAPS];
  EACH(i, taps) EACH(j, taps) tap[i * taps + j] = from[i * taps + j];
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

TAUTO_INLINE void weight_line(int taps, int pair, const float *const *from, int64_t tap_step, int64_t at, int64_t count,
                              float *to, int64_t point_step) {
  for (int64_t done = 0; done < count; done += TAUTO_LANES) {
    vf line[MOST_TAPS], points[2];
    EACH(i, taps) line[i] = vf_load(from[i * tap_step] + at + done);
    winograd_weights(line, taps, pair, points);
    EACH(i, 2) vf_store(to + i * point_step + done, points[i]);
  }
}

TAUTO_INLINE void weights_as(int rank, int taps, int pair, const float *const *from, int64_t count, float *to,
                             int64_t point_step) {
  enum { PIECE = 64 };
  if (rank == 1) weight_line(taps, pair, from, 1, 0, count, to, point_step);
  if (rank == 2 && pair == 0) weight_rows(taps, 0, from, count, to, point_step);
  if (rank == 2 && pair != 0) weight_rows(taps, pair == 1 ? 1 : 2, from, count, to, point_step);
  for (int64_t at = 0; rank == 3 && at < count; at += PIECE) {
    _Alignas(sizeof(vf)) float planes[MOST_TAPS * MOST_TAPS][2][PIECE];
    const float *taps_of[2][MOST_TAPS * MOST_TAPS];
    int64_t piece = tauto_min(PIECE, count - at), area = (int64_t)taps * taps;
    for (int i = 0; i < area; i++) {
      weight_line(taps, pair, from + i, area, at, piece, planes[i][0], PIECE);
      EACH(plane, 2) taps_of[plane][i] = planes[i][plane];
    }
    for (int i = 0; i < POINTS; i++) TAUTO_OWN(transform_weights)
    (2, taps, i % 3, taps_of[i / 3], piece, to + point_step * i * 2 * POINTS + at, point_step);
  }
}

void TAUTO_OWN(transform_weights)(int rank, int taps, int third, const float *const *from, int64_t count, float *to,
                                  int64_t point_step) {
  switch (taps) {
    case 2: weights_as(rank, 2, third, from, count, to, point_step); break;
    case 3: weights_as(rank, 3, third, from, count, to, point_step); break;
    case 4: weights_as(rank, 4, third, from, count, to, point_step); break;
    default: weights_as(rank, MOST_TAPS, third, from, count, to, point_step);
  }
}

/* ---- Outputs ---- */

typedef struct {
  vf scale, bias, low, high;
  const tauto_tile_target *target;
} finisher;

/* Finishes `lines` rows of outputs. Zero times anything that is not finite is NaN, and stays so in `check`. */
TAUTO_INLINE vf store_outputs(const finisher *f, vf *y, int lines, int cells, patch p, bool whole, vf check) {
  const float *residual = f->target->residual;
  float *target = f->target->y;
  int64_t lanes = whole ? TAUTO_LANES : p.lanes;
  bool maps = !whole && f->target->activation.kind > TAUTO_FN_CLAMP;
#define EACH_OUTPUT \
  EACH(i, lines)    \
  EACH(j, cells)
#define EXISTS (whole || (p.rows >> i & p.columns >> j & 1))
#define OFFSET (p.offset + i * p.row_step + j * p.column_step)
  EACH_OUTPUT y[i * cells + j] = vf_fma(y[i * cells + j], f->scale, f->bias);
  EACH(i, lines) {
    vf own = y[i * cells] * 0;
    EACH(j, cells - 1) own = vf_madd(0, y[i * cells + j + 1], own);
    check += own;
  }
  if (residual)
    EACH_OUTPUT if (EXISTS) y[i * cells + j] = vf_canonical(y[i * cells + j] + vf_load_up_to(residual + OFFSET, lanes));
  if (maps)
    TAUTO_OWN(map)(f->target->activation, (float *)y, (float *)y, (int64_t)lines * cells, TAUTO_LANES, TAUTO_LANES);
  EACH_OUTPUT if (EXISTS)
      vf_store_up_to(target + OFFSET, maps ? y[i * cells + j] : vf_clamp(y[i * cells + j], f->low, f->high), lanes);
  return check;
}

TAUTO_INLINE vf output_plane_as(const finisher *f, const float *sums, int64_t point_step, int cells, patch p,
                                bool whole, vf check) {
  vf lines[MOST_TAPS][POINTS], y[MOST_TAPS * MOST_TAPS];
  EACH(j, POINTS) {
    vf column[POINTS];
    EACH(i, POINTS) column[i] = vf_load(sums + (i * POINTS + j) * point_step);
    winograd_outputs(column, cells, y);
    EACH(i, cells) lines[i][j] = y[i];
  }
  EACH(i, cells) {
    winograd_outputs(lines[i], cells, whole ? y : y + i * cells);
    if (!whole) continue;
    check = store_outputs(f, y, 1, cells, p, true, check);
    p.offset += p.row_step;
  }
  return whole ? check : store_outputs(f, y, cells, cells, p, false, check);
}

TAUTO_INLINE vf output_tile(const tauto_tile_row *row, const finisher *f, const float *sums, int64_t point_step,
                            int cells, patch p, vf check) {
  vf planes[MOST_TAPS][PLANE], column[POINTS], y[MOST_TAPS];
  if (row->rank == 1) {
    EACH(i, POINTS) column[i] = vf_load(sums + i * point_step);
    winograd_outputs(column, cells, y);
    return store_outputs(f, y, 1, cells, p, false, check);
  }
  for (int64_t j = 0; row->rank == 3 && j < PLANE; j++) {
    EACH(i, POINTS) column[i] = vf_load(sums + (i * PLANE + j) * point_step);
    winograd_outputs(column, cells, y);
    EACH(i, cells) planes[i][j] = y[i];
  }
  if (row->rank == 3) point_step = TAUTO_LANES;
  bool plain = is_whole(p, cells) && f->target->activation.kind <= TAUTO_FN_CLAMP;
  for (int i = 0; row->inside[0] >> i; i++, p.offset += row->step[0]) {
    if (!(row->inside[0] >> i & 1)) continue;
    const float *plane = row->rank == 3 ? (const float *)planes[i] : sums;
    check = plain ? output_plane_as(f, plane, point_step, cells, p, true, check)
                  : output_plane_as(f, plane, point_step, cells, p, false, check);
  }
  return check;
}

TAUTO_INLINE vf output_row(const tauto_tile_row *row, const float *sums, int64_t point_step, finisher *f, int cells) {
  vf check = vf_splat(0);
  for (int64_t tile = 0; tile < row->count; tile++) {
    int64_t first = row->firsts[tile] + row->shift;
    patch p = {row->offset + first * row->step[2], row->step[1], row->pitch * row->step[2], row->inside[1],
               columns_inside(row, first, cells)};
    for (int64_t at = 0; at < row->channels; at += TAUTO_LANES, p.offset += TAUTO_LANES, sums += TAUTO_LANES) {
      p.lanes = tauto_min(TAUTO_LANES, row->channels - at);
      f->bias = vf_load(f->target->bias + at);
      check = output_tile(row, f, sums, point_step, cells, p, check);
    }
  }
  return check;
}

bool TAUTO_OWN(transform_sums)(const tauto_tile_row *row, const float *sums, int64_t point_step,
                               const tauto_tile_target *target) {
  const double gains[] = {winograd_gain, winograd_gain * winograd_gain, winograd_gain * winograd_gain * winograd_gain};
  bool clamps = target->activation.kind == TAUTO_FN_CLAMP;
  finisher f = {vf_splat((float)(1 / gains[row->rank - 1])),
                .low = vf_splat(clamps ? target->activation.alpha : -INFINITY),
                .high = vf_splat(clamps ? target->activation.beta : INFINITY), .target = target};
  if (!row->inside[0]) return true;
  vf check = row->taps == 2   ? output_row(row, sums, point_step, &f, 5)
             : row->taps == 3 ? output_row(row, sums, point_step, &f, 4)
             : row->taps == 4 ? output_row(row, sums, point_step, &f, 3)
                              : output_row(row, sums, point_step, &f, 2);
  bool finite = true;
  for (int lane = 0; lane < TAUTO_LANES; lane++) finite &= check[lane] == 0;
  return finite;
}
