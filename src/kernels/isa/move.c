/* The microkernels that move data. */
#include "base/by_size.h"
#include "kernels/isa/build.h"
#include "math/integers.h"

void TAUTO_OWN(copy)(const float *x, int64_t x_step, float *y, int64_t y_step, int64_t rows, int64_t columns) {
  if (x_step == columns && y_step == columns) {
    columns *= rows;
    rows = 1;
  }
  for (int64_t row = 0; row < rows; row++, x += x_step, y += y_step) {
    int64_t at = 0;
    for (; at + TAUTO_LANES <= columns; at += TAUTO_LANES) vf_store(y + at, vf_load(x + at));
    if (at < columns) vf_store_some(y + at, vf_load_some(x + at, (int)(columns - at)), (int)(columns - at));
  }
}

TAUTO_INLINE void transpose_square(const float *x, int64_t x_step, float *y, int64_t y_step, int64_t rows,
                                   int64_t columns) {
  vf square[TAUTO_LANES];
  TAUTO_UNROLL for (int i = 0; i < TAUTO_LANES; i++) square[i] =
      i < columns ? vf_load_up_to(x + i * x_step, rows) : vf_splat(0);
  vf_transpose(square);
  TAUTO_UNROLL for (int i = 0; i < TAUTO_LANES; i++) if (i < rows) vf_store_up_to(y + i * y_step, square[i], columns);
}

TAUTO_INLINE void transpose_at(const float *x, int64_t x_step, float *y, int64_t y_step, int64_t rows,
                               int64_t columns) {
  if (rows >= TAUTO_LANES && columns >= TAUTO_LANES)
    transpose_square(x, x_step, y, y_step, TAUTO_LANES, TAUTO_LANES);
  else
    transpose_square(x, x_step, y, y_step, rows, columns);
}

/* The last square overlaps the one before it, which is quicker than storing parts of vectors. */
TAUTO_INLINE int64_t square_at(int64_t at, int64_t size) { return tauto_max(tauto_min(at, size - TAUTO_LANES), 0); }

/* The side with the longer step is read or written in a few long streams, fetched some lines ahead: there are too many
 * of them, and they are too short, for the processor to see that coming. */
void TAUTO_OWN(transpose)(const float *x, int64_t x_step, float *y, int64_t y_step, int64_t rows, int64_t columns) {
  enum { AHEAD = 64 };
  bool reads_streams = x_step > y_step;
  int64_t streams = reads_streams ? columns : rows, length = reads_streams ? rows : columns;
  int64_t stream_step = reads_streams ? x_step : y_step;
  for (int64_t stream = 0; stream < streams; stream += TAUTO_LANES)
    for (int64_t at = 0; at < length; at += TAUTO_LANES) {
      int64_t row = square_at(reads_streams ? at : stream, rows),
              column = square_at(reads_streams ? stream : at, columns);
      const float *from = x + column * x_step + row;
      float *to = y + row * y_step + column;
      const float *next = (reads_streams ? from : to) + AHEAD;
      for (int64_t i = 0; at % TAUTO_LINE_FLOATS == 0 && i < tauto_min(TAUTO_LANES, streams - stream); i++)
        __builtin_prefetch(next + i * stream_step, 0, 2);
      transpose_at(from, x_step, to, y_step, rows - row, columns - column);
    }
}

void TAUTO_OWN(stream)(const float *x, float *y, int64_t count, bool last) {
  int64_t at = 0;
  for (; at < count && (uintptr_t)(y + at) % sizeof(vf); at++) y[at] = x[at];
  for (; at + TAUTO_LANES <= count; at += TAUTO_LANES) vf_stream(y + at, vf_load(x + at));
  for (; at < count; at++) y[at] = x[at];
  if (last) vf_end_streams();
}

enum { VECTOR = sizeof(vf), LONG_ELEMENT = 2048 };

/* In pieces of a constant size, of which the last may overlap the others. */
TAUTO_INLINE void copy_pieces(char *y, const char *x, int64_t size, size_t piece) {
  int64_t last = size - (int64_t)piece;
  for (int64_t at = 0; at < last; at += (int64_t)piece) {
    memcpy(y + at, x + at, piece);
    __asm__(""); /* or the compiler turns the loop into a call */
  }
  memcpy(y + last, x + last, piece);
}

TAUTO_INLINE void copy_element(char *y, const char *x, int64_t size) {
  if (__builtin_constant_p(size) || size >= LONG_ELEMENT)
    memcpy(y, x, (size_t)size);
  else if (size >= VECTOR)
    copy_pieces(y, x, size, VECTOR);
  else if (size >= 16)
    copy_pieces(y, x, size, 16);
  else if (size >= 4)
    copy_pieces(y, x, size, 4);
  else
    copy_pieces(y, x, size, 1);
}

TAUTO_INLINE void move_elements(tauto_strided_copy c, int64_t size, const char *x, char *y) {
  for (int64_t row = 0; row < c.rows; row++, x += c.x_row, y += c.y_row)
    _Pragma("GCC unroll 2") for (int64_t i = 0; i < c.columns; i++)
        copy_element(y + i * c.y_column, x + i * c.x_column, size);
}

/* Each row of y, which is at least a vector long, repeats one element of 1, 2, 4 or 8 bytes. */
static void fill_rows(tauto_strided_copy c, const char *x, char *y) {
  typedef uint64_t words __attribute__((vector_size(VECTOR)));
  static const uint64_t repeaters[] = {
      [1] = 0x0101010101010101, [2] = 0x0001000100010001, [4] = 0x0000000100000001, [8] = 1};
  int64_t last = c.columns * c.size - VECTOR;
  for (int64_t row = 0; row < c.rows; row++, x += c.x_row, y += c.y_row) {
    uint64_t element = 0;
    if (c.size == 8)
      memcpy(&element, x, 8);
    else if (c.size == 4)
      memcpy(&element, x, 4);
    else
      memcpy(&element, x, (size_t)c.size);
    words pattern = element * repeaters[c.size] + (words){0};
    for (int64_t at = 0; at < last; at += VECTOR) memcpy(y + at, &pattern, VECTOR);
    memcpy(y + last, &pattern, VECTOR);
  }
}

TAUTO_INLINE tauto_strided_copy turned(tauto_strided_copy c) {
  return (tauto_strided_copy){.size = c.size,
                              .rows = c.columns,
                              .columns = c.rows,
                              .x_row = c.x_column,
                              .x_column = c.x_row,
                              .y_row = c.y_column,
                              .y_column = c.y_row};
}

/* Defines the copies of narrow matrices of one type, whose loops the compiler turns into shuffles of vectors. The first
 * reads every few elements of each row, or reads it backwards, and the second interleaves a few columns. The third
 * chooses, for a matrix whose rows are dense in y, and returns false if neither suits. */
#define NARROW_COPIES(name, type)                                                                         \
  typedef type name##_element __attribute__((may_alias));                                                 \
  TAUTO_INLINE void thin_##name(tauto_strided_copy c, int64_t step, const char *x, char *y) {             \
    for (int64_t row = 0; row < c.rows; row++, x += c.x_row, y += c.y_row)                                \
      _Pragma("omp simd") for (int64_t i = 0; i < c.columns; i++)((name##_element *)y)[i] =               \
          ((const name##_element *)x)[i * step];                                                          \
  }                                                                                                       \
  TAUTO_INLINE void weave_##name(tauto_strided_copy c, int64_t ways, const char *x, char *y) {            \
    name##_element *to = (name##_element *)y;                                                             \
    _Pragma("omp simd") for (int64_t i = 0; i < c.rows; i++) {                                            \
      to[i * ways] = ((const name##_element *)x)[i];                                                      \
      to[i * ways + 1] = ((const name##_element *)(x + c.x_column))[i];                                   \
      if (ways > 2) to[i * ways + 2] = ((const name##_element *)(x + 2 * c.x_column))[i];                 \
      if (ways > 3) to[i * ways + 3] = ((const name##_element *)(x + 3 * c.x_column))[i];                 \
    }                                                                                                     \
  }                                                                                                       \
  static bool copy_narrow_##name(tauto_strided_copy c, const char *x, char *y) {                          \
    if (c.x_row == c.size && c.y_row == c.columns * c.size && c.rows >= TAUTO_LANES) switch (c.columns) { \
        case 2: weave_##name(c, 2, x, y); return true;                                                    \
        case 3: weave_##name(c, 3, x, y); return true;                                                    \
        case 4: weave_##name(c, 4, x, y); return true;                                                    \
        default: break;                                                                                   \
      }                                                                                                   \
    switch (c.columns >= TAUTO_LANES ? c.x_column / (int64_t)sizeof(type) : 0) {                          \
      case -1: thin_##name(c, -1, x, y); return true;                                                     \
      case 2: thin_##name(c, 2, x, y); return true;                                                       \
      case 3: thin_##name(c, 3, x, y); return true;                                                       \
      case 4: thin_##name(c, 4, x, y); return true;                                                       \
      default: return false;                                                                              \
    }                                                                                                     \
  }
NARROW_COPIES(bytes, uint8_t)
NARROW_COPIES(words, uint32_t)

/* Transposes a few columns at a time, whose lines of x stay in the cache however they compete for its sets. */
TAUTO_INLINE void move_in_strips(tauto_strided_copy c, int64_t size, const char *x, char *y) {
  enum { STRIP = 8 };
  int64_t done = 0;
  for (; __builtin_constant_p(size) && c.x_row == size && c.y_column == size && done + STRIP <= c.columns;
       done += STRIP)
    for (int64_t row = 0; row < c.rows; row++)
      TAUTO_UNROLL for (int64_t i = 0; i < STRIP; i++)
          copy_element(y + row * c.y_row + (done + i) * size, x + row * size + (done + i) * c.x_column, size);
  c.columns -= done;
  if (c.columns) move_elements(c, size, x + done * c.x_column, y + done * c.y_column);
}

/* Transposes elements of one or two bytes, in one square, or in as many as a vector has blocks. Interleaving the two
 * halves of a square's rows, once for each bit of an index, swaps row and column. */
TAUTO_INLINE void transpose_blocks(int64_t size, const uint8_t *x, int64_t x_step, uint8_t *y, int64_t y_step,
                                   int blocks) {
  int side = TAUTO_BLOCK_BYTES / (int)size;
  vb rows[TAUTO_BLOCK_BYTES], mixed[TAUTO_BLOCK_BYTES];
  TAUTO_UNROLL for (int i = 0; i < side; i++) rows[i] = vb_load_blocks(x + i * x_step, blocks > 1 ? side * x_step : 0);
  TAUTO_UNROLL for (int bit = 1; bit < side; bit *= 2) {
    TAUTO_UNROLL for (int i = 0; i < side; i++) {
      vb a = rows[i / 2], b = rows[(i + side) / 2];
      if (size == 1)
        mixed[i] = i % 2 ? vb_zip_high(a, b) : vb_zip_low(a, b);
      else
        mixed[i] = (vb)(i % 2 ? vs_zip_high((vs)a, (vs)b) : vs_zip_low((vs)a, (vs)b));
    }
    TAUTO_UNROLL for (int i = 0; i < side; i++) rows[i] = mixed[i];
  }
  TAUTO_UNROLL for (int i = 0; i < side; i++) memcpy(y + i * y_step, &rows[i], (size_t)blocks * TAUTO_BLOCK_BYTES);
}

/* The last rows and columns overlap those before them. */
TAUTO_INLINE void transpose_narrow(int64_t size, int blocks, tauto_strided_copy c, const char *x, char *y) {
  int64_t rows = TAUTO_BLOCK_BYTES / size, columns = blocks * rows;
  for (int64_t across = 0; across < c.columns; across += columns)
    for (int64_t down = 0; down < c.rows; down += rows) {
      int64_t row = tauto_min(down, c.rows - rows), column = tauto_min(across, c.columns - columns);
      transpose_blocks(size, (const uint8_t *)x + column * c.x_column + row * size, c.x_column,
                       (uint8_t *)y + row * c.y_row + column * size, c.y_row, blocks);
    }
}

/* Returns false unless the copy is such a transpose, and large enough. */
static bool try_narrow_transpose(tauto_strided_copy c, const char *x, char *y) {
  if (c.size > 2 || c.x_row != c.size || c.y_column != c.size ||
      tauto_min(c.rows, c.columns) * c.size < TAUTO_BLOCK_BYTES)
    return false;
  enum { BLOCKS = TAUTO_BYTES / TAUTO_BLOCK_BYTES };
  if (c.size == 2)
    transpose_narrow(2, 1, c, x, y);
  else if (c.columns >= TAUTO_BYTES)
    transpose_narrow(1, BLOCKS, c, x, y);
  else
    transpose_narrow(1, 1, c, x, y);
  return true;
}

void TAUTO_OWN(move)(const tauto_strided_copy *copy, const char *x, char *y) {
  enum {
    NARROWEST_SQUARE = TAUTO_LANES < 5 ? TAUTO_LANES : 5,
    SHORT = TAUTO_LANES < 8 ? TAUTO_LANES : 8,
    WORD = sizeof(float)
  };
  tauto_strided_copy c = *copy;
  for (int i = 0; i < 2 && (c.columns == 1 || (c.x_column == c.size && c.y_column == c.size)); i++)
    c = (tauto_strided_copy){.size = c.size * c.columns,
                             .rows = 1,
                             .columns = c.rows,
                             .x_row = 0,
                             .x_column = c.x_row,
                             .y_row = 0,
                             .y_column = c.y_row}; /* a whole row is one element */
  if (c.x_column == 0 && c.y_column == c.size && c.size <= 8 && !(c.size & (c.size - 1)) &&
      c.columns * c.size >= VECTOR) {
    fill_rows(c, x, y);
    return;
  }
  bool aligned = ((uintptr_t)x | (uintptr_t)y | (uintptr_t)(c.x_row | c.x_column | c.y_row | c.y_column)) % WORD == 0;
  if (c.size == 1 && c.y_column == 1 && copy_narrow_bytes(c, x, y)) return;
  if (aligned && c.size == WORD && c.y_column == WORD && copy_narrow_words(c, x, y)) return;
  if (try_narrow_transpose(c, x, y)) return;
  if (c.y_row == WORD) c = turned(c);
  if (aligned && c.size == WORD && c.x_row == WORD && c.y_column == WORD &&
      tauto_min(c.rows, c.columns) >= NARROWEST_SQUARE) {
    TAUTO_OWN(transpose)((const float *)x, c.x_column / WORD, (float *)y, c.y_row / WORD, c.rows, c.columns);
    return;
  }
  if (c.columns < SHORT && c.rows > c.columns) c = turned(c);
  TAUTO_BY_SIZE(c.size, move_in_strips(c, bytes, x, y))
}

TAUTO_INLINE void pick_elements(tauto_picks p, int64_t size, const char *x, char *y) {
  enum { ELEMENTS_AHEAD = 4 };
  for (int64_t i = 0, end = p.run_first;; i = p.run_end, end = p.count) {
    _Pragma("GCC unroll 2") for (; i < end; i++) {
      if (size > TAUTO_LINE_FLOATS && i + ELEMENTS_AHEAD < end)
        __builtin_prefetch(x + p.sources[i + ELEMENTS_AHEAD] * size);
      copy_element(y + i * size, x + p.sources[i] * size, size);
    }
    if (end == p.count) return;
    if (p.run_end > end) copy_element(y + end * size, x + p.sources[end] * size, (p.run_end - end) * size);
  }
}

void TAUTO_OWN(pick)(const tauto_picks *picks, const char *x, char *y) {
  TAUTO_BY_SIZE(picks->size, pick_elements(*picks, bytes, x, y))
}
