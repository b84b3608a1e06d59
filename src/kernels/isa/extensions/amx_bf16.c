/* The products of the bfloat16 mode on AMX, where one TDPBF16PS is one group of terms for 16 rows and 16 columns.
 *
 * A block is two tiles of inputs by two of weights, so each tile that is loaded serves two products. A panel is one
 * block wide, and a partial sum's part of it stays in the first-level cache while the rows pass. The vector units
 * finish the rows of one block while the matrix unit multiplies the next. */
#include "kernels/isa/bfloat16.h"
#include "kernels/isa/extensions/tiles.h"
#include "kernels/isa/fetching.h"

enum { SIDE = TAUTO_TILE_ROWS, PANEL = 2 * SIDE };

/* Tiles 0 to 3 hold the sums, 4 and 5 the inputs, and 6 and 7 the weights. */
static void begin(int64_t group) {
  enum { INPUTS = 4, WEIGHTS = 6 };
  tauto_tile_shapes shapes = {.palette = 1};
  for (int tile = 0; tile < TAUTO_TILES; tile++) {
    shapes.rows[tile] = (uint8_t)(tile >= WEIGHTS ? group / 2 : SIDE);
    shapes.bytes[tile] = (uint16_t)(tile >= INPUTS && tile < WEIGHTS ? group * 2 : TAUTO_TILE_BYTES);
  }
  tiles_configure(&shapes);
}

static void end(void) { tiles_release(); }

/* ---- Blocks of rows ---- */

/* A tile's rows are evenly spaced, so it may have some between the lines of an image that belong to no output. */
typedef struct {
  int64_t row;   /* the call's first */
  uint32_t used; /* a bit for each row of the two tiles that is the call's next */
  const uint16_t *inputs[2];
} row_block;

TAUTO_INLINE bool fills_tile(const tauto_gemm_call *c, int64_t row) {
  if (row + SIDE > c->rows) return false;
  int64_t strays = 0;
  TAUTO_UNROLL for (int i = 1; i < SIDE; i++) strays |= (c->input_at[row + i] - c->input_at[row + i - 1]) ^ c->row_step;
  return !strays;
}

/* Takes the rows from `*row` on that fit into two tiles. */
TAUTO_INLINE row_block take_block(const tauto_gemm_call *c, int64_t *row) {
  row_block block = {.row = *row};
  for (int tile = 0; tile < 2 && *row < c->rows; tile++) {
    int64_t at = c->input_at[*row];
    block.inputs[tile] = (const uint16_t *)c->input + at;
    if (fills_tile(c, *row)) {
      block.used |= ((1U << SIDE) - 1) << tile * SIDE;
      *row += SIDE;
      continue;
    }
    for (int i = 0; i < SIDE && *row < c->rows; i++, at += c->row_step)
      if (c->input_at[*row] == at) {
        block.used |= 1U << (tile * SIDE + i);
        ++*row;
      }
  }
  return block;
}

TAUTO_INLINE vf finished(const tauto_gemm_call *c, const float *sum, const float *residual, int64_t at) {
  vf y = vf_load(sum + at) + vf_load(c->epilogue.bias + at);
  if (residual) y += vf_load_up_to(residual + at, c->columns - at);
  if (c->epilogue.slopes) y = vf_leak(y, vf_load(c->epilogue.slopes + at));
  return vf_canonical(vf_clamp(y, vf_splat(c->epilogue.low), vf_splat(c->epilogue.high)));
}

/* Finishes up to `count` rows of a block whose sums have been stored, and takes them out of it. */
TAUTO_INLINE void finish_rows(const tauto_gemm_call *c, row_block *block, const float *sums, int64_t count,
                              int64_t width) {
  for (; count > 0 && block->used; count--, block->row++, block->used &= block->used - 1) {
    const float *sum = sums + __builtin_ctz(block->used) * width;
    const float *residual = c->residual ? (const float *)c->residual + c->residual_at[block->row] : NULL;
    float *output = (float *)c->output + c->output_at[block->row];
    TAUTO_UNROLL for (int64_t at = 0; at < width; at += (int64_t)2 * TAUTO_LANES) {
      int64_t left = c->columns - at;
      if (left <= 0) break;
      bool has_second = at + TAUTO_LANES < width && left > TAUTO_LANES;
      vf first = finished(c, sum, residual, at),
         second = has_second ? finished(c, sum, residual, at + TAUTO_LANES) : first;
      if (c->rounds_outputs) {
        store_rounded(NEIGHBOURS, output + at / 2, first, second, left);
        continue;
      }
      vf_store_up_to(output + at, first, left);
      if (has_second) vf_store_up_to(output + at + TAUTO_LANES, second, left - TAUTO_LANES);
    }
  }
}

TAUTO_INLINE void fetch_outputs(const tauto_gemm_call *c, int64_t row, int64_t end, int64_t width) {
  for (; row < end; row++) TAUTO_UNROLL for (int64_t at = 0; at < width; at += TAUTO_LINE_FLOATS) {
      if (!at || !c->rounds_outputs) __builtin_prefetch((float *)c->output + c->output_at[row] + at, 1);
      if (c->residual) __builtin_prefetch((const float *)c->residual + c->residual_at[row] + at);
    }
}

/* ---- Products ---- */

/* Applies `action` to the tiles of a block's sums, which lie at `sums`. */
#define EACH_TILE_OF_SUMS(action, sums)                                   \
  do {                                                                    \
    action(0, sums, width * 4);                                           \
    if (wide) action(1, (sums) + SIDE, width * 4);                        \
    if (tall) action(2, (sums) + SIDE * width, width * 4);                \
    if (tall && wide) action(3, (sums) + SIDE * width + SIDE, width * 4); \
  } while (0)
#define CLEAR(tile, sums, step) tile_zero(tile)

/* Each load stands just before the first product that needs it, since tiles are not renamed. */
TAUTO_INLINE void multiply_group(const row_block *block, int64_t offset, int64_t step, const float *w, bool tall,
                                 int64_t width) {
  bool wide = width > SIDE;
  tile_stream(4, block->inputs[0] + offset, step);
  tile_load(6, w, width * 4);
  tile_multiply_bfloat16(0, 4, 6);
  if (wide) tile_load(7, w + SIDE, width * 4);
  if (wide) tile_multiply_bfloat16(1, 4, 7);
  if (!tall) return;
  tile_stream(5, block->inputs[1] + offset, step);
  tile_multiply_bfloat16(2, 5, 6);
  if (wide) tile_multiply_bfloat16(3, 5, 7);
}

TAUTO_INLINE void all_rows(const tauto_gemm_call *call, int64_t width) {
  const tauto_gemm_call c = *call; /* a copy, which the stores cannot change */
  _Alignas(TAUTO_CACHE_LINE) float sums[PANEL * PANEL];
  bool wide = width > SIDE;
  int64_t groups = tauto_max(c.runs_end - c.runs, 1), rows_per_group = tauto_ceil_div(PANEL, groups);
  fetcher fetching = begin_fetching(&c, PANEL);
  row_block unfinished = {0};
  for (int64_t row = 0, totals_at = 0; row < c.rows; totals_at += PANEL * width) {
    row_block block = take_block(&c, &row);
    choose_fetches(&fetching);
    bool tall = block.used >> SIDE;
    if (c.first)
      EACH_TILE_OF_SUMS(CLEAR, sums);
    else
      EACH_TILE_OF_SUMS(tile_load, (float *)c.totals + totals_at);
    const float *w = c.weights;
    int64_t fetched = c.fetches_outputs ? block.row : row;
    for (const tauto_term_run *run = c.runs; run < c.runs_end; run++, w += c.group / 2 * width) {
      w += run->skipped / 2 * width;
      multiply_group(&block, run->offset, c.row_step * 2, w, tall, width);
      finish_rows(&c, &unfinished, sums, rows_per_group, width);
      fetch_outputs(&c, fetched, tauto_min(fetched + rows_per_group, row), width);
      fetched += rows_per_group;
      fetch_some(&fetching);
    }
    finish_rows(&c, &unfinished, sums, PANEL, width);
    float *to = c.last ? sums : (float *)c.totals + totals_at;
    EACH_TILE_OF_SUMS(tile_store, to);
    if (c.last) unfinished = block;
  }
  finish_rows(&c, &unfinished, sums, PANEL, width);
  end_fetching(&fetching);
}

static void multiply(const tauto_gemm_call *call) {
  TAUTO_ASSERT(call->columns <= PANEL);
  if (call->columns > SIDE)
    all_rows(call, PANEL);
  else
    all_rows(call, SIDE);
}

static void round_inputs(const tauto_round_call *call) { round_to_halves(NEIGHBOURS, call); }
static void round_planes(const tauto_round_call *call) { round_planes_to_quads(NEIGHBOURS, call); }
static void pack(const tauto_pack_call *call) { pack_pairs(NEIGHBOURS, SIDE, call); }

static const tauto_rounding_microkernels rounding = {.size = sizeof(uint16_t),
                                                     .rows = PANEL,
                                                     .partial = 576,
                                                     .round = round_inputs,
                                                     .round_planes = round_planes,
                                                     .begin = begin,
                                                     .end = end};

static const tauto_gemm_microkernels products = {TAUTO_ROUNDED_PRODUCTS, .lanes = SIDE,     .panel = PANEL,
                                                 .pack = pack,           .dense = multiply, .rounding = &rounding};

const tauto_isa TAUTO_OWN(isa_amx_bf16) = {.features = TAUTO_FEATURES | TAUTO_CPU_AVX512_BF16 | TAUTO_CPU_AMX_BF16,
                                           .rounded = &products};
