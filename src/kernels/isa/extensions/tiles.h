/* AMX's instructions, or in the portable build a plain C model of them, on which the tests run the kernels anywhere.
 *
 * There are eight tiles, each of up to 16 rows of up to 64 bytes. A tile's number must be a literal. The compilers' own
 * intrinsics do not say that they read memory, so these are written out. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "kernels/isa/flushing.h"

enum { TAUTO_TILES = 8, TAUTO_TILE_ROWS = 16, TAUTO_TILE_BYTES = 64 };

/* The operand of LDTILECFG. The palette is 1, and a tile that is not used has no rows and no bytes. */
typedef struct tauto_tile_shapes {
  uint8_t palette, start_row, reserved[14];
  uint16_t bytes[2 * TAUTO_TILES];
  uint8_t rows[2 * TAUTO_TILES];
} tauto_tile_shapes;

#ifndef TAUTO_FOR_PORTABLE

static inline void tiles_configure(const tauto_tile_shapes *shapes) { __asm__ volatile("ldtilecfg %0" ::"m"(*shapes)); }
/* Until this, the operating system saves 8 KB more at each switch of threads. */
static inline void tiles_release(void) { __asm__ volatile("tilerelease"); }

#define TILE_NAME(tile) "%%tmm" #tile
#define tile_zero(tile) __asm__ volatile("tilezero " TILE_NAME(tile)::)
/* The rows are `step` bytes apart. */
#define tile_load(tile, from, step) \
  __asm__ volatile("tileloadd (%0,%1,1), " TILE_NAME(tile)::"r"(from), "r"((int64_t)(step)) : "memory")
/* The same for data that need not stay in the first-level cache. */
#define tile_stream(tile, from, step) \
  __asm__ volatile("tileloaddt1 (%0,%1,1), " TILE_NAME(tile)::"r"(from), "r"((int64_t)(step)) : "memory")
#define tile_store(tile, to, step) \
  __asm__ volatile("tilestored " TILE_NAME(tile) ", (%0,%1,1)" ::"r"(to), "r"((int64_t)(step)) : "memory")
#define TILE_PRODUCT(instruction, sums, left, right) \
  __asm__ volatile(instruction " " TILE_NAME(right) ", " TILE_NAME(left) ", " TILE_NAME(sums)::)
/* This adds left times right to 32-bit sums. A row of `right` holds four signed terms for each column. */
#define tile_multiply_unsigned(sums, left, right) TILE_PRODUCT("tdpbusd", sums, left, right)
/* The same for float32 sums, and two bfloat16 terms for each column. */
#define tile_multiply_bfloat16(sums, left, right) TILE_PRODUCT("tdpbf16ps", sums, left, right)

#else

static _Thread_local struct {
  tauto_tile_shapes shapes;
  uint8_t data[TAUTO_TILES][TAUTO_TILE_ROWS][TAUTO_TILE_BYTES];
} tile_model;

/* The model stops wherever the processor would raise an exception. */
static inline void tile_model_requires(int holds) {
  if (!holds) __builtin_trap();
}

static inline void tiles_release(void) { memset(&tile_model, 0, sizeof tile_model); }

static inline void tiles_configure(const tauto_tile_shapes *shapes) {
  tile_model_requires(shapes->palette == 1);
  for (int tile = 0; tile < 2 * TAUTO_TILES; tile++)
    tile_model_requires(shapes->rows[tile] <= (tile < TAUTO_TILES ? TAUTO_TILE_ROWS : 0) &&
                        shapes->bytes[tile] <= TAUTO_TILE_BYTES && !shapes->rows[tile] == !shapes->bytes[tile]);
  tiles_release();
  tile_model.shapes = *shapes;
}

static inline void tile_zero(int tile) {
  tile_model_requires(tile_model.shapes.rows[tile] && tile_model.shapes.bytes[tile] % 4 == 0);
  memset(tile_model.data[tile], 0, sizeof tile_model.data[tile]);
}

static inline void tile_load(int tile, const void *from, int64_t step) {
  tile_zero(tile);
  for (int row = 0; row < tile_model.shapes.rows[tile]; row++)
    memcpy(tile_model.data[tile][row], (const char *)from + row * step, tile_model.shapes.bytes[tile]);
}

#define tile_stream tile_load

static inline void tile_store(int tile, void *to, int64_t step) {
  tile_model_requires(tile_model.shapes.rows[tile] && tile_model.shapes.bytes[tile] % 4 == 0);
  for (int row = 0; row < tile_model.shapes.rows[tile]; row++)
    memcpy((char *)to + row * step, tile_model.data[tile][row], tile_model.shapes.bytes[tile]);
}

/* The shapes of a product's three tiles must fit each other exactly. */
static inline void tile_model_requires_product(int sums, int left, int right) {
  const tauto_tile_shapes *s = &tile_model.shapes;
  tile_model_requires(sums != left && sums != right && left != right && s->rows[sums] && s->rows[right] &&
                      s->rows[sums] == s->rows[left] && s->bytes[sums] == s->bytes[right] &&
                      s->bytes[left] == 4 * s->rows[right] && s->bytes[sums] % 4 == 0);
}

static inline void tile_multiply_unsigned(int sums, int left, int right) {
  tile_model_requires_product(sums, left, right);
  for (int row = 0; row < tile_model.shapes.rows[sums]; row++) {
    uint32_t totals[TAUTO_TILE_BYTES / 4];
    memcpy(totals, tile_model.data[sums][row], sizeof totals);
    for (int term = 0; term < tile_model.shapes.bytes[left]; term++) {
      uint8_t x = tile_model.data[left][row][term];
      const uint8_t *weights = tile_model.data[right][term / 4] + term % 4;
      for (int column = 0; column < TAUTO_TILE_BYTES / 4; column++)
        totals[column] += (uint32_t)(x * (int8_t)weights[4 * column]);
    }
    memcpy(tile_model.data[sums][row], totals, sizeof totals);
  }
}

static inline float tile_model_bfloat16(const uint8_t *at) {
  uint32_t bits = (uint32_t)at[0] << 16 | (uint32_t)at[1] << 24;
  float x;
  memcpy(&x, &bits, sizeof x);
  return fabsf(x) < 0x1p-126F ? 0 : x;
}

/* The even and the odd terms each form a chain from zero. */
static inline void tile_multiply_bfloat16(int sums, int left, int right) {
  tile_model_requires_product(sums, left, right);
  for (int row = 0; row < tile_model.shapes.rows[sums]; row++)
    for (int at = 0; at < tile_model.shapes.bytes[sums]; at += 4) {
      float total, chains[2] = {0};
      for (int64_t term = 0; term < tile_model.shapes.bytes[left] / 2; term++)
        chains[term % 2] =
            flushed_fma(tile_model_bfloat16(tile_model.data[left][row] + 2 * term),
                        tile_model_bfloat16(tile_model.data[right][term / 2] + at + term % 2 * 2), chains[term % 2]);
      memcpy(&total, tile_model.data[sums][row] + at, sizeof total);
      total = flushed_fma(flushed_fma(chains[0], 1, chains[1]), 1, total);
      memcpy(tile_model.data[sums][row] + at, &total, sizeof total);
    }
}

#endif
