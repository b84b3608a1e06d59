/* The microkernel that pools levels. A vector holds neighbouring channels, or else part of a long line of one. */
#include "kernels/isa/build.h"
#include "kernels/isa/rescaling.h"
#include "kernels/micro/level_images.h"

typedef tauto_level_pool_call pool_call;
typedef uint16_t unsigned_halves __attribute__((vector_size(TAUTO_BYTES)));

/* So many pixels, or vectors of one, share the loops over a box. */
enum { PIXELS = 4 };

/* Levels are flipped, so that they are unsigned, and so that the least is the greatest if that is wanted. */
typedef struct {
  vb flip;
  vi offset;
  double precise[TAUTO_LANES];
  factors factors;
  byte_range range;
} pool_numbers;

/* What a box has given so far: its greatest levels in the first vector, or else the sums of each quarter or half. */
typedef struct {
  vi parts[4];
} folded;

/* The two kinds of fold, each for two sizes of level. */
typedef struct {
  bool sums, is_wide;
} fold_kind;

TAUTO_INLINE void fold_in(fold_kind k, vb x, folded *f) {
  if (k.sums && k.is_wide) {
    f->parts[0] += (vi)vs_zip_low((vs)x, vs_splat(0));
    f->parts[1] += (vi)vs_zip_high((vs)x, vs_splat(0));
  } else if (k.sums) {
    TAUTO_UNROLL for (int q = 0; q < 4; q++) f->parts[q] += vi_spread(x, q, 0);
  } else if (k.is_wide) {
    f->parts[0] = (vi)vf_select((vi)((unsigned_halves)x > (unsigned_halves)f->parts[0]), (vf)x, (vf)f->parts[0]);
  } else {
    f->parts[0] = (vi)vb_max(x, (vb)f->parts[0]);
  }
}

TAUTO_INLINE vb levels_of(fold_kind k, const pool_call *c, const pool_numbers *n, folded f) {
  if (!k.sums) return (vb)f.parts[0] ^ n->flip;
  tauto_level_range range = c->rescaling.range;
  int parts = k.is_wide ? 2 : 4;
  TAUTO_UNROLL for (int q = 0; q < parts; q++) {
    f.parts[q] = rescaled(c->rescaling.rounding, f.parts[q] + n->offset, &n->factors);
    if (k.is_wide) f.parts[q] = clamped_level(f.parts[q], range);
  }
  return k.is_wide ? (vb)vs_pack(f.parts[0], f.parts[1]) : packed_levels(f.parts, &n->range);
}

/* Stores a part's sums from that channel on, or else adds up all the parts and returns true. */
TAUTO_INLINE bool share_sums(fold_kind k, const pool_call *c, int64_t channel, folded *f) {
  int64_t vectors = 4 >> k.is_wide;
  TAUTO_UNROLL for (int64_t q = 0; q < vectors; q++) {
    int32_t *sums = c->sums + channel + q * TAUTO_LANES;
    if (!c->parts) vi_store(sums, f->parts[q]);
    for (int64_t part = 0; part < c->parts; part++)
      f->parts[q] += vi_load(sums + part * tauto_partial_sums_room(c->channels));
  }
  return c->parts;
}

TAUTO_INLINE void pool_vectors(fold_kind k, int pixels, const pool_call *c, const pool_numbers *n, const uint8_t *x,
                               uint8_t *y, int64_t bytes, bool side_by_side) {
  int64_t x_step = side_by_side ? TAUTO_BYTES : c->x_step, y_step = side_by_side ? TAUTO_BYTES : c->y_step;
  folded f[PIXELS] = {0};
  for (int64_t deep = 0; deep < c->box[0] && !(k.sums && c->parts); deep++)
    for (int64_t down = 0; down < c->box[1]; down++) {
      const uint8_t *row = x + deep * c->box_steps[0] + down * c->box_steps[1];
      for (int64_t across = 0; across < c->box[2]; across++)
        TAUTO_UNROLL for (int64_t i = 0; i < pixels; i++)
            fold_in(k, vb_load_up_to(row + across * c->box_steps[2] + i * x_step, bytes) ^ n->flip, &f[i]);
    }
  if (k.sums && c->sums && !share_sums(k, c, (y - c->y) >> k.is_wide, f)) return;
  TAUTO_UNROLL for (int64_t i = 0; i < pixels; i++) vb_store_up_to(y + i * y_step, levels_of(k, c, n, f[i]), bytes);
}

TAUTO_INLINE void pool_channels(fold_kind k, int pixels, const pool_call *c, const pool_numbers *n, int64_t first) {
  const uint8_t *x = c->x + first * c->x_step;
  uint8_t *y = c->y + first * c->y_step;
  int64_t bytes = c->channels << k.is_wide, at = 0;
  for (int64_t run = (int64_t)PIXELS * TAUTO_BYTES; !k.sums && pixels == 1 && at + run <= bytes; at += run)
    pool_vectors(k, PIXELS, c, n, x + at, y + at, TAUTO_BYTES, true);
  for (; at + TAUTO_BYTES <= bytes; at += TAUTO_BYTES)
    pool_vectors(k, pixels, c, n, x + at, y + at, TAUTO_BYTES, false);
  if (at < bytes) pool_vectors(k, pixels, c, n, x + at, y + at, (bytes - at) % TAUTO_BYTES, false);
}

/* Folds one box of one channel, whose rows are dense. */
TAUTO_INLINE int32_t fold_lines(fold_kind k, const pool_call *c, const uint8_t *x, uint16_t flip) {
  int32_t sum = 0;
  uint16_t greatest = 0;
  for (int64_t deep = 0; deep < c->box[0]; deep++)
    for (int64_t down = 0; down < c->box[1]; down++) {
      const void *row = x + deep * c->box_steps[0] + down * c->box_steps[1];
      _Pragma("omp simd reduction(+ : sum) reduction(max : greatest)") for (int64_t i = 0; i < c->box[2]; i++) {
        uint16_t level = k.is_wide ? ((const uint16_t *)row)[i] ^ flip : (uint8_t)(((const uint8_t *)row)[i] ^ flip);
        if (k.sums)
          sum += level;
        else
          greatest = level > greatest ? level : greatest;
      }
    }
  return k.sums ? sum : greatest;
}

/* Each pixel's result goes into a lane of its own, and a block of them is finished together. */
TAUTO_INLINE void pool_lines(fold_kind k, const pool_call *c, const pool_numbers *n) {
  int64_t together = TAUTO_BLOCK_BYTES >> k.is_wide;
  for (int64_t first = 0; first < c->pixels; first += together) {
    int64_t count = tauto_min(c->pixels - first, together);
    folded f = {0};
    union {
      vb bytes;
      unsigned_halves halves;
    } levels = {0};
    for (int64_t i = 0; i < count; i++) {
      int32_t result = fold_lines(k, c, c->x + (first + i) * c->x_step, ((unsigned_halves)n->flip)[0]);
      if (k.sums)
        f.parts[i / 4][i % 4] = result;
      else if (k.is_wide)
        levels.halves[i] = (uint16_t)result;
      else
        levels.bytes[i] = (uint8_t)result;
    }
    if (!k.sums) f.parts[0] = (vi)levels.bytes;
    vb_store_some(c->y + first * c->y_step, levels_of(k, c, n, f), (int)count << k.is_wide);
  }
}

TAUTO_INLINE void pool_pixels(fold_kind k, const pool_call *c, const pool_numbers *n) {
  enum { LONG_LINE = 16 };
  if (c->channels == 1 && c->box[2] >= LONG_LINE && c->box_steps[2] == 1 << k.is_wide && c->y_step == 1 << k.is_wide) {
    pool_lines(k, c, n);
    return;
  }
  int64_t first = 0;
  for (; !k.sums && first + PIXELS <= c->pixels; first += PIXELS) pool_channels(k, PIXELS, c, n, first);
  for (; first < c->pixels; first++) pool_channels(k, 1, c, n, first);
}

void TAUTO_OWN(pool_levels)(const tauto_level_pool_call *call) {
  pool_call c = *call;
  bool is_wide = c.dtype == TAUTO_INT16, sums = c.fold == TAUTO_SUM_OF_LEVELS;
  int32_t sign = is_wide ? 0x8000 : c.dtype == TAUTO_INT8 ? 0x80 : 0;
  if (c.x_step == c.channels << is_wide && c.y_step == c.x_step) { /* the pixels are as good as channels */
    c.channels *= c.pixels;
    c.pixels = 1;
  }
  pool_numbers n;
  n.flip = (is_wide ? (vb)vs_splat(sign) : vb_splat(sign)) ^ vb_splat(c.fold == TAUTO_LEAST_LEVEL ? UINT8_MAX : 0);
  if (!sums) {
    if (is_wide)
      pool_pixels((fold_kind){.is_wide = true}, &c, &n);
    else
      pool_pixels((fold_kind){.is_wide = false}, &c, &n);
    return;
  }
  n.offset = vi_splat(c.rescaling.offset - sign * (int32_t)tauto_product(c.box, TAUTO_SPATIAL));
  for (int lane = 0; lane < TAUTO_LANES; lane++) n.precise[lane] = c.rescaling.precise;
  n.factors = factors_of(c.rescaling.factor);
  n.factors.doubles = n.precise;
  n.range = range_of(c.rescaling.range);
  if (is_wide)
    pool_pixels((fold_kind){.sums = true, .is_wide = true}, &c, &n);
  else
    pool_pixels((fold_kind){.sums = true}, &c, &n);
}
