/* The microkernel of depthwise convolution. A register block is some neighbouring pixels of one row, by one vector of
 * channels. It holds the weights of several neighbouring taps, so that an input is loaded once for all the outputs that
 * meet it. The blocks of a few rows follow each other, while the inputs that they share are in the first-level cache.
 */
#include "kernels/isa/build.h"

/* With the weights of the most taps and an input, the sums fill the registers of AVX2. */
enum { PIXELS = 8, MOST_TAPS = 7, MOST_DEPTH = 8, PIECE = 4, MOST_ROWS = 8, ALL_PIXELS = (1 << PIXELS) - 1 };

#define EACH_PIXEL TAUTO_UNROLL for (int64_t p = 0; p < PIXELS; p++)
#define EACH_TAP TAUTO_UNROLL for (int64_t tap = 0; tap < taps; tap++)
#define EACH_INPUT TAUTO_UNROLL for (int64_t k = 0; k < depth; k++)

/* One row of outputs, and the lines of taps that are not padding for it: `lines` in each of `planes`. */
typedef struct {
  int64_t planes, lines;
  int64_t term, input_at; /* of the first such line */
  int64_t output_at, residual_at;
} output_row;

/* Up to PIXELS outputs in each of some rows. */
typedef struct {
  const tauto_depthwise_call *call;
  tauto_depthwise_axis along;               /* `count` and `first` are those of these outputs */
  int64_t input_at, output_at, residual_at; /* from the start of a row */
  int64_t last_input_at;                    /* no row's first output reads further */
  output_row rows[MOST_ROWS], *rows_end;
  bool has_low, has_high;
} pixel_strip;

/* One vector of a strip's columns. */
typedef struct {
  int64_t column, lanes;
  const float *weights;
  int64_t weight_step; /* between terms */
  int64_t panel_end;
} column_vector;

/* `count` is below 32. */
TAUTO_INLINE uint32_t lowest_bits(int64_t count) { return (1U << (count & 31)) - 1; }

/* Returns a mask of those among `count` positions, `unit` apart from `first` on, that are not padding. */
TAUTO_INLINE uint32_t positions_inside(int64_t first, int64_t unit, int64_t count, int64_t size) {
  int64_t from = -first, end = size - first;
  if (unit > 1) {
    from = from > 0 ? tauto_ceil_div(from, unit) : 0;
    end = end > (count - 1) * unit ? count : tauto_ceil_div(end, unit);
  }
  return lowest_bits(tauto_clamp(end, 0, count)) & ~lowest_bits(tauto_clamp(from, 0, count));
}

/* The constants of a variant: the taps that share their inputs, the stride in taps, and the channels in a group. */
typedef struct {
  int64_t taps, stride, depth;
} line_shape;

/* The inputs that some neighbouring taps meet in a block. */
typedef struct {
  const float *x;
  int64_t at, step, lanes;
  uint32_t inside;
} input_line;

/* Gives each lane the element `k` of its group. */
TAUTO_INLINE vf spread(vf x, int64_t depth, int64_t k) {
#ifdef __clang__
  vf spread = x;
  TAUTO_UNROLL for (int lane = 0; lane < TAUTO_LANES; lane++) spread[lane] = x[lane / depth * depth + k];
  return spread;
#else
  return __builtin_shuffle(x, (vi_lane_numbers() & (int32_t)-depth) + (int32_t)k);
#endif
}

/* Output p meets input p * stride + tap. Each sum gets its terms in order, since the inputs come in order. */
TAUTO_INLINE void add_taps(input_line line, const float *w, int64_t weight_step, vf *sum, line_shape shape,
                           bool whole) {
  int64_t taps = shape.taps, stride = shape.stride, depth = shape.depth;
  vf weight[MOST_TAPS][MOST_DEPTH];
  EACH_TAP EACH_INPUT weight[tap][k] = vf_load(w + (tap * depth + k) * weight_step);
  _Pragma("GCC unroll 32") for (int64_t i = 0; i < (PIXELS - 1) * stride + taps; i++, line.at += line.step) {
    __asm__("" : "+r"(line.at), "+r"(line.inside)); /* or the compiler keeps each offset and each bit on the stack */
    if (!whole && __builtin_expect(!(line.inside >> i & 1), 0)) continue;
    vf input = vf_load_up_to(line.x + line.at, line.lanes);
    EACH_INPUT {
      vf own = depth > 1 ? spread(input, depth, k) : input;
      EACH_TAP if (i >= tap && (i - tap) % stride == 0 && (i - tap) / stride < PIXELS) sum[(i - tap) / stride] =
          vf_accumulate(own, weight[tap][k], sum[(i - tap) / stride]);
    }
  }
}

TAUTO_INLINE void store(float *y, int64_t step, const vf *sum, int64_t count, int64_t lanes) {
  EACH_PIXEL {
    vf_store_up_to(y, sum[p], lanes);
    if (p + 1 == count) break;
    y += step;
    __asm__("" : "+r"(y));
  }
}

TAUTO_INLINE void finish(const pixel_strip *s, const output_row *row, column_vector v, vf *sum, int64_t count) {
  const tauto_depthwise_call *c = s->call;
  vf bias = vf_load(c->epilogue.bias + v.column);
  EACH_PIXEL sum[p] += bias;
  if (__builtin_expect(c->residual != NULL, 0)) {
    const float *residual = c->residual + (row->residual_at + s->residual_at + v.column);
    EACH_PIXEL if (p < count) sum[p] += vf_load_up_to(residual + p * s->along.residual_step, v.lanes);
  }
  if (__builtin_expect(c->epilogue.slopes != NULL, 0))
    EACH_PIXEL sum[p] = vf_leak(sum[p], vf_load(c->epilogue.slopes + v.column));
  if (s->has_low) EACH_PIXEL sum[p] = vf_max(vf_splat(c->epilogue.low), sum[p]);
  if (s->has_high) EACH_PIXEL sum[p] = vf_min(vf_splat(c->epilogue.high), sum[p]);
  vf all = ((sum[0] + sum[1]) + (sum[2] + sum[3])) + ((sum[4] + sum[5]) + (sum[6] + sum[7]));
  if (__builtin_expect(vf_has_nan(all), 0)) EACH_PIXEL sum[p] = vf_canonical(sum[p]);
  float *y = c->output + (row->output_at + s->output_at + v.column);
  if (v.lanes >= TAUTO_LANES)
    store(y, s->along.output_step, sum, count, TAUTO_LANES);
  else
    store(y, s->along.output_step, sum, count, v.lanes);
}

/* ---- Short lines ---- */

/* For lines of so few taps that all their weights stay in registers, and a single partial sum. */
TAUTO_INLINE void short_lines(const pixel_strip *s, column_vector v, uint32_t inside, line_shape shape, bool whole) {
  int64_t line_weights = shape.taps * shape.depth * v.weight_step;
  const tauto_depthwise_axis *axes = s->call->axes;
  input_line line = {.x = s->call->input, .step = s->along.tap_step, .lanes = TAUTO_LANES, .inside = inside};
  int64_t line_step = axes[1].tap_step, input_at = s->input_at + v.column;
  for (const output_row *row = s->rows; row < s->rows_end; row++) {
    vf sum[PIXELS];
    EACH_PIXEL sum[p] = vf_splat(0);
    const float *w = v.weights + row->term * shape.depth * v.weight_step;
    line.at = input_at + row->input_at;
    for (int64_t planes = row->planes; planes > 0;) {
      for (int64_t lines = row->lines; lines > 0; lines--, line.at += line_step, w += line_weights)
        add_taps(line, w, v.weight_step, sum, shape, whole);
      if (__builtin_expect(--planes == 0, 1)) break;
      line.at += axes[0].tap_step - row->lines * line_step;
      w += (axes[1].taps - row->lines) * line_weights;
    }
    finish(s, row, v, sum, whole ? PIXELS : s->along.count);
  }
}

/* ---- Other lines of channels by themselves ---- */

/* Says whether output p + 1 meets what output p does `stride` taps later. */
TAUTO_INLINE bool shares_inputs(const tauto_depthwise_axis *a, int64_t stride) {
  return a->stride == stride * a->spacing && a->input_step == stride * a->tap_step;
}

/* For each of a line's first taps, a mask of the strip's pixels for which it is not padding. */
typedef struct {
  uint8_t of[TAUTO_PARTIAL_TERMS];
} tap_masks;

TAUTO_INLINE uint32_t pixels_inside(const tauto_depthwise_axis *a, int64_t tap) {
  return positions_inside(a->first + tap * a->spacing, a->stride, a->count, a->size);
}

static void list_masks(const tauto_depthwise_axis *a, tap_masks *masks) {
  bool all = pixels_inside(a, 0) == ALL_PIXELS && pixels_inside(a, a->taps - 1) == ALL_PIXELS;
  for (int64_t tap = 0; tap < tauto_min(a->taps, TAUTO_PARTIAL_TERMS); tap++)
    masks->of[tap] = (uint8_t)(all ? ALL_PIXELS : pixels_inside(a, tap));
}

/* Adds the taps of a line from `tap` up to `end`, in pieces that share their inputs where they can. */
TAUTO_INLINE void add_line(const tauto_depthwise_axis *a, const tap_masks *masks, input_line line, int64_t tap,
                           int64_t end, const float *w, int64_t weight_step, vf *sum) {
  int64_t shared = shares_inputs(a, 1) && line.lanes == TAUTO_LANES ? tauto_min(end, TAUTO_PARTIAL_TERMS) : 0;
  line.at += tap * a->tap_step;
  for (; tap + PIECE <= shared; tap += PIECE, line.at += PIECE * line.step, w += PIECE * weight_step) {
    input_line piece = {.x = line.x, .at = line.at, .step = line.step, .lanes = TAUTO_LANES};
    TAUTO_UNROLL for (int i = 0; i < PIECE; i++) piece.inside |= (uint32_t)masks->of[tap + i] << i;
    if (piece.inside == lowest_bits(PIXELS + PIECE - 1))
      add_taps(piece, w, weight_step, sum, (line_shape){.taps = PIECE, .stride = 1, .depth = 1}, true);
    else if (piece.inside)
      add_taps(piece, w, weight_step, sum, (line_shape){.taps = PIECE, .stride = 1, .depth = 1}, false);
  }
  for (; tap < end; tap++, line.at += a->tap_step, w += weight_step) {
    line.inside = tap < TAUTO_PARTIAL_TERMS ? masks->of[tap] : pixels_inside(a, tap);
    if (line.inside == ALL_PIXELS && line.lanes == TAUTO_LANES)
      add_taps(line, w, weight_step, sum, (line_shape){.taps = 1, .stride = 1, .depth = 1}, true);
    else if (line.inside)
      add_taps(line, w, weight_step, sum, (line_shape){.taps = 1, .stride = 1, .depth = 1}, false);
  }
}

/* For any taps. It reads only `lanes` floats of each input. */
TAUTO_FULL_REGISTERS static void any_lines(const pixel_strip *s, const column_vector *v, const tap_masks *masks,
                                           int64_t lanes) {
  const tauto_depthwise_axis *axes = s->call->axes;
  input_line line = {.x = s->call->input, .step = s->along.input_step, .lanes = lanes};
  for (const output_row *row = s->rows; row < s->rows_end; row++) {
    vf sum[PIXELS], total[PIXELS];
    EACH_PIXEL sum[p] = total[p] = vf_splat(0);
    int64_t partial_end = TAUTO_PARTIAL_TERMS;
    for (int64_t i = 0; i < row->planes; i++)
      for (int64_t j = 0; j < row->lines; j++) {
        line.at = s->input_at + v->column + row->input_at + i * axes[0].tap_step + j * axes[1].tap_step;
        int64_t first = row->term + (i * axes[1].taps + j) * axes[2].taps;
        for (int64_t tap = 0, end; tap < axes[2].taps; tap = end) {
          if (first + tap >= partial_end) {
            EACH_PIXEL total[p] += sum[p], sum[p] = vf_splat(0);
            partial_end = ((first + tap) / TAUTO_PARTIAL_TERMS + 1) * TAUTO_PARTIAL_TERMS;
          }
          end = tauto_min(axes[2].taps, partial_end - first);
          add_line(&s->along, masks, line, tap, end, v->weights + (first + tap) * v->weight_step, v->weight_step, sum);
        }
      }
    EACH_PIXEL sum[p] += total[p];
    finish(s, row, *v, sum, s->along.count);
  }
}

/* ---- Other lines of groups ---- */

/* Adds one tap, and multiplies its padding as zeros. */
TAUTO_INLINE void add_group_tap(input_line line, const float *w, int64_t weight_step, vf *sum, int64_t depth) {
  vf input[PIXELS];
#define LOAD_INPUTS(value)       \
  EACH_PIXEL {                   \
    input[p] = (value);          \
    line.at += line.step;        \
    __asm__("" : "+r"(line.at)); \
  }
  if (line.inside == ALL_PIXELS && line.lanes >= TAUTO_LANES) {
    LOAD_INPUTS(vf_load(line.x + line.at))
  } else {
    LOAD_INPUTS(line.inside >> p & 1 ? vf_load_up_to(line.x + line.at, line.lanes) : vf_splat(0))
  }
  TAUTO_UNROLL for (int64_t k = 0; k < depth; k++, w += weight_step) {
    const vf *held = input;
    __asm__ volatile("" : "+r"(w), "+r"(held)); /* or the compiler spreads all inputs first, and spills the sums */
    vf weight = vf_load(w);
    EACH_PIXEL sum[p] = vf_accumulate(spread(held[p], depth, k), weight, sum[p]);
  }
}

/* For groups of `depth` channels, and a single partial sum. */
TAUTO_INLINE void group_lines(const pixel_strip *s, column_vector v, const tap_masks *masks, int64_t depth) {
  const tauto_depthwise_axis *axes = s->call->axes;
  input_line line = {.x = s->call->input, .step = s->along.input_step, .lanes = v.lanes};
  for (const output_row *row = s->rows; row < s->rows_end; row++) {
    vf sum[PIXELS];
    EACH_PIXEL sum[p] = vf_splat(0);
    for (int64_t i = 0; i < row->planes; i++) {
      const float *w = v.weights + (row->term + i * axes[1].taps * axes[2].taps) * depth * v.weight_step;
      for (int64_t j = 0; j < row->lines; j++) {
        line.at = s->input_at + v.column + row->input_at + i * axes[0].tap_step + j * axes[1].tap_step;
        for (int64_t tap = 0; tap < axes[2].taps; tap++, line.at += axes[2].tap_step, w += depth * v.weight_step) {
          line.inside = masks->of[tap];
          add_group_tap(line, w, v.weight_step, sum, depth);
        }
      }
    }
    finish(s, row, v, sum, s->along.count);
  }
}

/* ---- Strips ---- */

TAUTO_INLINE int64_t term_count(const tauto_depthwise_call *c) {
  return c->axes[0].taps * c->axes[1].taps * c->axes[2].taps * c->depth;
}

/* Says whether every input of the strip may be read up to the end of the vector at `column`. */
TAUTO_INLINE bool may_read_past(const pixel_strip *s, int64_t column) {
  int64_t last = s->last_input_at + s->input_at + (s->along.count - 1) * s->along.input_step;
  return last + column + TAUTO_LANES <= s->call->readable;
}

/* Moves on to the next vector of columns, or from one of no weights to the first. Returns false after the last. */
TAUTO_INLINE bool next_vector(const tauto_depthwise_call *c, column_vector *v) {
  v->column += v->weights ? TAUTO_LANES : 0;
  v->lanes = c->columns - v->column;
  if (v->lanes <= 0) return false;
  if (v->column < v->panel_end) {
    v->weights += TAUTO_LANES;
    return true;
  }
  v->weights = c->weights + v->column * term_count(c);
  v->weight_step = tauto_min(c->panel, (v->lanes + TAUTO_LANES - 1) & -TAUTO_LANES);
  v->panel_end += c->panel;
  return true;
}

#define GROUP_VARIANT(depth)                                                                    \
  TAUTO_FULL_REGISTERS static void groups_##depth(const pixel_strip *s, const column_vector *v, \
                                                  const tap_masks *masks) {                     \
    if ((depth) < TAUTO_LANES) group_lines(s, *v, masks, depth);                                \
  }

GROUP_VARIANT(2)
GROUP_VARIANT(4)
GROUP_VARIANT(8)

static void other_lines(const pixel_strip *s, column_vector v, const tap_masks *masks, bool careful) {
  switch (s->call->depth) {
    case 1: any_lines(s, &v, masks, careful ? v.lanes : TAUTO_LANES); break;
    case 2: groups_2(s, &v, masks); break;
    case 4: groups_4(s, &v, masks); break;
    default: groups_8(s, &v, masks);
  }
}

/* A shape without taps stands for any other. */
TAUTO_INLINE void all_columns(const pixel_strip *s, line_shape shape) {
  const tauto_depthwise_axis *a = &s->along;
  uint32_t inside = positions_inside(a->first, a->spacing, (a->count - 1) * shape.stride + shape.taps, a->size);
  bool whole = inside == lowest_bits((PIXELS - 1) * shape.stride + shape.taps);
  tap_masks masks;
  for (column_vector v = {0}; next_vector(s->call, &v);) {
    bool careful = v.lanes < TAUTO_LANES && !may_read_past(s, v.column);
    if (shape.taps ? careful : v.column == 0) list_masks(a, &masks);
    if (careful || !shape.taps)
      other_lines(s, v, &masks, careful);
    else if (whole && shape.depth == 1) /* beside a group's products, the tests cost nothing */
      short_lines(s, v, inside, shape, true);
    else
      short_lines(s, v, inside, shape, false);
  }
}

typedef void strip_variant(const pixel_strip *s);

/* The taps, stride and depth of each variant for short lines. */
#define EACH_SHAPE(X) \
  X(2, 1, 1)          \
  X(3, 1, 1) X(3, 2, 1) X(5, 1, 1) X(5, 2, 1) X(7, 1, 1) X(7, 2, 1) X(3, 1, 4) X(3, 2, 4) X(3, 1, 8) X(3, 2, 8)

#define DEFINE(t, s, d)                                                                                \
  TAUTO_FULL_REGISTERS static void strip_##t##_##s##_##d(const pixel_strip *strip) {                   \
    if ((d) < TAUTO_LANES) all_columns(strip, (line_shape){.taps = (t), .stride = (s), .depth = (d)}); \
  }

EACH_SHAPE(DEFINE)
DEFINE(0, 1, 1)

static strip_variant *variant_for(const tauto_depthwise_call *c, const tauto_depthwise_axis *along) {
#define CHOOSE(t, s, d) \
  if (along->taps == (t) && c->depth == (d) && shares_inputs(along, s)) return strip_##t##_##s##_##d;
  if (term_count(c) <= TAUTO_PARTIAL_TERMS) {
    EACH_SHAPE(CHOOSE)
  }
  return strip_0_1_1;
}

/* Returns how many of an output's taps are not padding, and gives the first of them. */
TAUTO_INLINE int64_t taps_inside(const tauto_depthwise_axis *a, int64_t output, int64_t *from) {
  int64_t first = a->first + output * a->stride, end = a->size - first;
  *from = -first;
  if (a->spacing > 1) {
    *from = tauto_ceil_div(*from, a->spacing);
    end = tauto_ceil_div(end, a->spacing);
  }
  *from = tauto_clamp(*from, 0, a->taps - 1);
  return first + *from * a->spacing < 0 ? 0 : tauto_clamp(end, *from, a->taps) - *from;
}

/* Makes the strip's rows those from (i, j) on. */
static void list_rows(pixel_strip *s, int64_t i, int64_t j, int64_t count) {
  const tauto_depthwise_axis *axes = s->call->axes;
  int64_t plane, line, planes = taps_inside(&axes[0], i, &plane);
  s->rows_end = s->rows + count;
  for (output_row *row = s->rows; row < s->rows_end; row++, j++) {
    int64_t corner = s->call->corner + i * axes[0].input_step + j * axes[1].input_step;
    row->planes = planes;
    row->lines = taps_inside(&axes[1], j, &line);
    row->term = (plane * axes[1].taps + line) * axes[2].taps;
    row->input_at = corner + plane * axes[0].tap_step + line * axes[1].tap_step;
    row->output_at = i * axes[0].output_step + j * axes[1].output_step;
    row->residual_at = i * axes[0].residual_step + j * axes[1].residual_step;
    int64_t last = row->input_at + tauto_max((planes - 1) * axes[0].tap_step, 0) +
                   tauto_max((row->lines - 1) * axes[1].tap_step, 0) +
                   tauto_max((axes[2].taps - 1) * axes[2].tap_step, 0);
    s->last_input_at = row == s->rows ? last : tauto_max(s->last_input_at, last);
  }
}

/* Outputs that are as far apart as dilated taps share their inputs, so a row is taken as that many interleaved ones. */
static int64_t interleaved_rows(const tauto_depthwise_axis *a) {
  bool pays = a->stride == 1 && a->tap_step == a->spacing * a->input_step && a->count >= a->spacing * (PIXELS / 2);
  return pays ? a->spacing : 1;
}

void TAUTO_OWN(depthwise)(const tauto_depthwise_call *c) {
  const tauto_depthwise_axis *axes = c->axes, *last = &axes[2];
  pixel_strip s;
  s.call = c;
  s.has_low = c->epilogue.low != -INFINITY;
  s.has_high = c->epilogue.high != INFINITY;
  int64_t apart = interleaved_rows(last), span = apart * PIXELS;
  s.along = *last;
  s.along.stride *= apart;
  s.along.input_step *= apart;
  s.along.output_step *= apart;
  s.along.residual_step *= apart;
  strip_variant *variant = variant_for(c, &s.along);
  for (int64_t i = 0; i < axes[0].count; i++)
    for (int64_t j = 0; j < axes[1].count; j += MOST_ROWS) {
      list_rows(&s, i, j, tauto_min(MOST_ROWS, axes[1].count - j));
      for (int64_t start = 0; start < last->count; start += span)
        for (int64_t k = start; k < tauto_min(start + apart, last->count); k++) {
          s.along.first = last->first + k * last->stride;
          s.along.count = k + span <= last->count ? PIXELS : tauto_ceil_div(last->count - k, apart);
          s.input_at = k * last->input_step;
          s.output_at = k * last->output_step;
          s.residual_at = k * last->residual_step;
          variant(&s);
        }
    }
}
