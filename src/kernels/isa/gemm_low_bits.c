/* The microkernel for weights that stay in 4 or 8 bits. */
#include "base/memory.h"
#include "kernels/isa/build.h"
#include "math/integers.h"

enum {
  WIDTH = TAUTO_LOW_BIT_VECTORS * TAUTO_LANES,
  SLICE = TAUTO_PANEL_VECTORS * TAUTO_LANES, /* the columns that the float32 microkernel takes at a time */
  WORD_BYTES = WIDTH * sizeof(uint32_t),     /* from a column's word to its next */
  MOST_PLACES = 4,
  AHEAD = 3072
};

/* ---- Dequantising ----
 *
 * A level in the low half of a word needs no shift and no conversion. Under the exponent at which its lowest bit counts
 * 1, it is that power of two plus the level. Each such place needs constants of its own. */

/* What one vector of columns has for a block. */
typedef struct {
  vf scale;
  vf origins[MOST_PLACES]; /* the zero point, plus the power of two of each place */
} block_factors;

/* Returns how many levels are taken from a word between two shifts. With 16 registers the constants would be spilled.
 */
TAUTO_INLINE int place_count(int bits) { return TAUTO_ACCUMULATORS > 16 ? 16 / bits : 1; }

TAUTO_INLINE uint32_t power_at(int bits, int place) {
  enum { DIGITS = 23, BIAS = 127 };
  return (uint32_t)(BIAS + DIGITS - place * bits) << DIGITS;
}

TAUTO_INLINE block_factors factors_of(int bits, const char *block, int64_t column) {
  block_factors f = {.scale = vf_load((const float *)block + column)};
  vf zero = TAUTO_CONVERT(vi_load_bytes((const uint8_t *)block + WIDTH * sizeof(float) + column), vf);
  TAUTO_UNROLL for (int place = 0; place < place_count(bits); place++) f.origins[place] =
      zero + vf_of_bits(power_at(bits, place) + (vu){0});
  return f;
}

TAUTO_INLINE vf weight_of(int bits, vu word, int place, const block_factors *f) {
  vu field = word & ((1U << bits) - 1) << place * bits;
  return (vf_of_bits(field | power_at(bits, place)) - f->origins[place]) * f->scale;
}

TAUTO_INLINE const char *words_of(const char *block, int64_t column) {
  return block + (int64_t)WIDTH * TAUTO_LOW_BIT_HEADER + column * (int64_t)sizeof(uint32_t);
}

/* Returns the call for the float32 microkernel of the columns from that one on. */
static tauto_gemm_call slice_of(const tauto_gemm_call *call, int64_t column) {
  tauto_gemm_call slice = *call;
  slice.columns = tauto_min(SLICE, call->columns - column);
  slice.epilogue.bias += column;
  if (slice.epilogue.slopes) slice.epilogue.slopes += column;
  if (slice.residual) slice.residual = (const float *)slice.residual + column;
  slice.output = (float *)slice.output + column;
  return slice;
}

/* ---- Many rows, for which a partial sum's weights are dequantised into the cache ---- */

TAUTO_INLINE void dequantize(int bits, tauto_low_bit_format format, const char *block, int64_t column, int64_t width,
                             int64_t terms, float *to) {
  int64_t block_bytes = WIDTH * tauto_low_bit_bytes(format, format.block);
  for (int64_t first = 0; first < terms; first += format.block, block += block_bytes)
    for (int64_t at = 0; at < width; at += TAUTO_LANES) {
      block_factors f = factors_of(bits, block, column + at);
      const char *words = words_of(block, column + at);
      float *y = to + first * width + at;
      for (int64_t left = tauto_min(format.block, terms - first); left > 0; left -= tauto_word_terms(bits)) {
        vu word = (vu)vb_load(words);
        TAUTO_UNROLL for (int term = 0; term < tauto_word_terms(bits); term++, y += width) {
          int place = term % place_count(bits);
          vf_store(y, weight_of(bits, word >> (term - place) * bits, place, &f));
        }
        words += WORD_BYTES;
      }
    }
}

static void multiply_dequantized(const tauto_gemm_call *call, tauto_low_bit_format format, int64_t column) {
  _Alignas(TAUTO_LINE_FLOATS * sizeof(float)) float weights[TAUTO_PARTIAL_TERMS * SLICE];
  tauto_gemm_call slice = slice_of(call, column);
  int64_t width = tauto_ceil_div(slice.columns, TAUTO_LANES) * TAUTO_LANES;
  int64_t partial_bytes = WIDTH * tauto_low_bit_bytes(format, TAUTO_PARTIAL_TERMS);
  tauto_term_run run = {0};
  slice.runs = &run;
  slice.runs_end = &run + 1;
  slice.weights = weights;
  for (; run.offset < call->terms; run.offset += TAUTO_PARTIAL_TERMS) {
    const char *blocks = (const char *)call->weights + run.offset / TAUTO_PARTIAL_TERMS * partial_bytes;
    slice.terms = run.length = tauto_min(TAUTO_PARTIAL_TERMS, call->terms - run.offset);
    slice.first = run.offset == 0;
    slice.fetches_outputs = slice.last = run.offset + run.length == call->terms;
    slice.ahead = blocks + WIDTH * tauto_low_bit_bytes(format, run.length);
    slice.ahead_size = partial_bytes / (int64_t)sizeof(float);
    if (format.bits == 4)
      dequantize(4, format, blocks, column, width, run.length, weights);
    else
      dequantize(8, format, blocks, column, width, run.length, weights);
    TAUTO_OWN(dense_float32)(&slice);
  }
}

/* ---- A few rows, which take the weights straight into registers ---- */

#define EACH_ROW TAUTO_UNROLL for (int64_t m = 0; m < rows; m++)
#define EACH_VECTOR TAUTO_UNROLL for (int64_t v = 0; v < vectors; v++)

typedef vf sums[TAUTO_FEW_ROWS][TAUTO_LOW_BIT_VECTORS];

/* Adds the terms of one block, which are whole words. */
TAUTO_INLINE void add_block(int bits, const char *block, int64_t column, const float *const *x, int64_t terms, sums sum,
                            int64_t rows, int64_t vectors) {
  block_factors f[TAUTO_LOW_BIT_VECTORS];
  EACH_VECTOR f[v] = factors_of(bits, block, column + v * TAUTO_LANES);
  const char *words = words_of(block, column);
  for (int64_t at = 0; at < (int64_t)WIDTH * TAUTO_LOW_BIT_HEADER; at += TAUTO_CACHE_LINE)
    __builtin_prefetch(block + AHEAD + at);
  for (int64_t k = 0; k < terms; k += tauto_word_terms(bits), words += WORD_BYTES) {
    vu word[TAUTO_LOW_BIT_VECTORS];
    EACH_VECTOR {
      if (v * TAUTO_BYTES % TAUTO_CACHE_LINE == 0) __builtin_prefetch(words + AHEAD + v * TAUTO_BYTES);
      word[v] = (vu)vb_load(words + v * TAUTO_BYTES);
    }
    _Pragma("GCC unroll 2") for (int term = 0; term < tauto_word_terms(bits); term += place_count(bits)) {
      TAUTO_UNROLL for (int place = 0; place < place_count(bits); place++) {
        vf weight[TAUTO_LOW_BIT_VECTORS];
        EACH_VECTOR weight[v] = weight_of(bits, word[v], place, &f[v]);
        EACH_ROW EACH_VECTOR sum[m][v] = vf_accumulate(vf_splat(x[m][k + term + place]), weight[v], sum[m][v]);
      }
      EACH_VECTOR word[v] >>= place_count(bits) * bits;
    }
  }
}

/* The inputs of each row, of which the last stands in for any that the call lacks. */
typedef struct {
  const float *at[TAUTO_FEW_ROWS];
  float last_block[TAUTO_FEW_ROWS][TAUTO_PARTIAL_TERMS];
} row_inputs;

/* Makes the rows read a copy of their last few inputs, with zeros up to a whole word. */
static void pad_inputs(row_inputs *x, int64_t terms, int64_t rounded) {
  for (int m = 0; m < TAUTO_FEW_ROWS; m++) {
    memset(x->last_block[m], 0, (size_t)rounded * sizeof(float));
    x->at[m] = memcpy(x->last_block[m], x->at[m], (size_t)terms * sizeof(float));
  }
}

/* Leaves the whole sums of some vectors of columns in `totals`. */
TAUTO_INLINE void stream_weights(int bits, const tauto_gemm_call *c, tauto_low_bit_format format, int64_t column,
                                 sums totals, int64_t rows, int64_t vectors) {
  const char *block = c->weights;
  int64_t block_bytes = WIDTH * tauto_low_bit_bytes(format, format.block), word = tauto_word_terms(bits);
  row_inputs x;
  for (int m = 0; m < TAUTO_FEW_ROWS; m++) x.at[m] = (const float *)c->input + c->input_at[tauto_min(m, c->rows - 1)];
  for (int64_t first = 0; first < c->terms;) {
    sums sum;
    EACH_ROW EACH_VECTOR sum[m][v] = vf_splat(0);
    for (int64_t end = tauto_min(first + TAUTO_PARTIAL_TERMS, c->terms); first < end; first += format.block) {
      int64_t terms = tauto_min(format.block, end - first), rounded = (terms + word - 1) / word * word;
      if (rounded > terms) pad_inputs(&x, terms, rounded);
      add_block(bits, block, column, x.at, rounded, sum, rows, vectors);
      for (int m = 0; m < TAUTO_FEW_ROWS; m++) x.at[m] += terms;
      block += block_bytes;
    }
    EACH_ROW EACH_VECTOR totals[m][column / TAUTO_LANES + v] += sum[m][v];
  }
}

/* One row needs the whole panel's sums to keep the processor busy. More rows take it in slices. */
#define VARIANT(bits, rows)                                                                                      \
  TAUTO_FULL_REGISTERS static void stream_##bits##_##rows(const tauto_gemm_call *c, tauto_low_bit_format format, \
                                                          sums totals) {                                         \
    enum { VECTORS = (rows) == 1 ? TAUTO_LOW_BIT_VECTORS : TAUTO_PANEL_VECTORS };                                \
    for (int64_t column = 0; column < c->columns; column += (int64_t)VECTORS * TAUTO_LANES)                      \
      stream_weights(bits, c, format, column, totals, rows, VECTORS);                                            \
  }

VARIANT(4, 1)
VARIANT(4, 2)
VARIANT(4, 4)
VARIANT(8, 1)
VARIANT(8, 2)
VARIANT(8, 4)

static void multiply_few_rows(const tauto_gemm_call *call, tauto_low_bit_format format) {
  static void (*const variants[][TAUTO_FEW_ROWS])(const tauto_gemm_call *, tauto_low_bit_format, sums) = {
      {stream_4_1, stream_4_2, stream_4_4, stream_4_4}, {stream_8_1, stream_8_2, stream_8_4, stream_8_4}};
  sums totals = {0};
  variants[format.bits == 8][call->rows - 1](call, format, totals);
  for (int64_t column = 0; column < call->columns; column += SLICE) {
    tauto_gemm_call slice = slice_of(call, column);
    int64_t rows = call->rows, vectors = tauto_ceil_div(slice.columns, TAUTO_LANES);
    float own[TAUTO_FEW_ROWS * SLICE];
    for (int64_t m = 0; m < rows; m++)
      memcpy(own + m * vectors * TAUTO_LANES, &totals[m][column / TAUTO_LANES], (size_t)vectors * sizeof(vf));
    TAUTO_OWN(finish_float32)(&slice, own);
  }
}

void TAUTO_OWN(multiply_low_bits)(const tauto_gemm_call *call, tauto_low_bit_format format) {
  /* A wide slice of dequantised weights outgrows the first-level cache, so more rows do better without it. */
  enum { MOST_STREAMED_ROWS = TAUTO_LANES >= 16 ? 3 * TAUTO_FEW_ROWS : TAUTO_FEW_ROWS };
  if (call->rows > MOST_STREAMED_ROWS) {
    for (int64_t column = 0; column < call->columns; column += SLICE) multiply_dequantized(call, format, column);
    return;
  }
  for (int64_t row = 0; row < call->rows; row += TAUTO_FEW_ROWS) {
    tauto_gemm_call few = *call;
    few.rows = tauto_min(TAUTO_FEW_ROWS, call->rows - row);
    few.input_at += row;
    few.residual_at += row;
    few.output_at += row;
    multiply_few_rows(&few, format);
  }
}
