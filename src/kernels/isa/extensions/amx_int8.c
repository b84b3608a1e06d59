/* Integer products on AMX. A block of sums is two tiles of rows by up to two of columns, so that each tile that is
 * loaded serves two products. Tiles 0 to 3 hold sums, 4 and 5 rows, and 6 and 7 weights. */
#include "base/memory.h"
#include "kernels/isa/build.h"
#include "kernels/isa/extensions/tiles.h"

enum { GROUP = 4, COLUMNS = TAUTO_TILE_BYTES / sizeof(int32_t) };

/* The terms of one product, for which this thread's tiles are configured; or 0. */
static _Thread_local int64_t configured_step;

static void configure(int64_t step) {
  if (configured_step == step) return;
  tauto_tile_shapes shapes = {.palette = 1};
  for (int tile = 0; tile < TAUTO_TILES; tile++) {
    shapes.rows[tile] = (uint8_t)(tile < 6 ? TAUTO_TILE_ROWS : step / GROUP);
    shapes.bytes[tile] = (uint16_t)(tile == 4 || tile == 5 ? step : TAUTO_TILE_BYTES);
  }
  tiles_configure(&shapes);
  configured_step = step;
}

static void release(void) {
  tiles_release();
  configured_step = 0;
}

/* Multiplies the tiles of rows from `row` on. Each product of tiles fetches up to `lines` cache lines of what is ahead.
 */
TAUTO_INLINE void block(const tauto_integer_sums *c, int64_t row, const char **ahead, int64_t lines, bool tall,
                        bool wide) {
  const int64_t *at = c->rows.at + row, *lower_at = at + (tall ? TAUTO_UNIT_ROWS : 0);
  int64_t step = configured_step, upper_step = at[1] - at[0], lower_step = lower_at[1] - lower_at[0];
  const char *w = c->weights;
  tile_zero(0);
  if (wide) tile_zero(1);
  if (tall) tile_zero(2);
  if (tall && wide) tile_zero(3);
  for (int64_t run = 0; run < c->rows.runs; run++)
    for (int64_t k = c->rows.run_at[run], end = k + c->rows.run_length; k < end; k += step, w += step * c->width) {
      tile_load(4, c->rows.data + at[0] + k, upper_step);
      tile_load(6, w, GROUP * c->width);
      tile_multiply_unsigned(0, 4, 6);
      if (wide) tile_load(7, w + TAUTO_TILE_BYTES, GROUP * c->width);
      if (wide) tile_multiply_unsigned(1, 4, 7);
      if (tall) tile_load(5, c->rows.data + lower_at[0] + k, lower_step);
      if (tall) tile_multiply_unsigned(2, 5, 6);
      if (tall && wide) tile_multiply_unsigned(3, 5, 7);
      for (int64_t i = 0; i < lines; i++, *ahead += TAUTO_CACHE_LINE) __builtin_prefetch(*ahead, 0, 2);
    }
  int32_t *upper = c->sums + row * c->step, *lower = upper + TAUTO_UNIT_ROWS * c->step;
  int64_t pitch = c->step * (int64_t)sizeof(int32_t);
  tile_store(0, upper, pitch);
  if (wide) tile_store(1, upper + COLUMNS, pitch);
  if (tall) tile_store(2, lower, pitch);
  if (tall && wide) tile_store(3, lower + COLUMNS, pitch);
}

TAUTO_INLINE void all_rows(const tauto_integer_sums *c, bool wide) {
  enum { BLOCK_ROWS = 2 * TAUTO_UNIT_ROWS, MOST_LINES = 16 };
  int64_t products = tauto_ceil_div(c->rows.count, BLOCK_ROWS) * c->rows.runs * c->rows.run_length / configured_step;
  int64_t lines = products ? tauto_min(c->ahead_size / TAUTO_CACHE_LINE / products, MOST_LINES) : 0, row = 0;
  const char *ahead = c->ahead;
  for (; c->rows.count - row > TAUTO_UNIT_ROWS; row += BLOCK_ROWS) block(c, row, &ahead, lines, true, wide);
  if (c->rows.count > row) block(c, row, &ahead, lines, false, wide);
}

static void sum_tiles(const tauto_integer_sums *call) {
  configure(tauto_unit_step(call->rows.run_length));
  if (call->width > COLUMNS)
    all_rows(call, true);
  else
    all_rows(call, false);
}

static const tauto_integer_microkernels tiles = {.input = TAUTO_UINT8,
                                                 .group = GROUP,
                                                 .lanes = COLUMNS,
                                                 .panel = 2 * COLUMNS,
                                                 .cost = 0.1,
                                                 .sum = sum_tiles,
                                                 .release = release};

const tauto_isa TAUTO_OWN(isa_amx_int8) = {.features = TAUTO_FEATURES | TAUTO_CPU_AMX_INT8,
                                           .products_of_bytes = &tiles};
