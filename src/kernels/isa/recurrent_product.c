/* The product of a recurrent layer's states and weights. The fewer the rows, the more of a panel it takes at once. */
#include "kernels/isa/build.h"

enum {
  WHOLE = TAUTO_STATE_PANEL,
  HALF = WHOLE / 2,
  PANEL_FLOATS = WHOLE * TAUTO_LANES,
  MOST_ROWS = TAUTO_ACCUMULATORS / HALF
};

#define EACH_ROW TAUTO_UNROLL for (int64_t m = 0; m < rows; m++)
#define EACH_VECTOR TAUTO_UNROLL for (int64_t v = 0; v < vectors; v++)

/* Where one register block's operands begin. */
typedef struct {
  const float *x, *w;
  float *y;
} block_operands;

TAUTO_INLINE void register_block(const tauto_state_product *p, block_operands at, int64_t rows, int64_t vectors) {
  const int64_t terms = p->terms, step = p->step;
  for (int64_t first = 0; first < terms; first += TAUTO_PARTIAL_TERMS) {
    vf partial[MOST_ROWS][WHOLE];
    EACH_ROW EACH_VECTOR partial[m][v] = vf_splat(0);
    for (int64_t k = first, end = tauto_min(first + TAUTO_PARTIAL_TERMS, terms); k < end; k++, at.w += PANEL_FLOATS) {
      vf x[MOST_ROWS];
      EACH_ROW x[m] = vf_splat(at.x[m * step + k]);
      EACH_VECTOR {
        vf w = vf_load(at.w + v * TAUTO_LANES);
        EACH_ROW partial[m][v] = vf_accumulate(x[m], w, partial[m][v]);
      }
    }
    EACH_ROW EACH_VECTOR {
      float *total = at.y + m * step + v * TAUTO_LANES;
      vf_store(total, (first ? vf_load(total) : vf_splat(0)) + partial[m][v]);
    }
  }
}

/* Some rows by the first `vectors` of one panel. */
TAUTO_INLINE void multiply_rows(const tauto_state_product *p, block_operands at, int64_t rows, int64_t vectors) {
  if (rows > MOST_ROWS) return;
  if (vectors > HALF && (rows == 1 || rows * WHOLE <= TAUTO_ACCUMULATORS)) {
    register_block(p, at, rows, WHOLE);
    return;
  }
  for (; vectors > 0; vectors -= HALF, at.w += PANEL_FLOATS / 2, at.y += PANEL_FLOATS / 2)
    register_block(p, at, rows, HALF);
}

TAUTO_FULL_REGISTERS void TAUTO_OWN(multiply_states)(const tauto_state_product *product) {
  int64_t panels = tauto_ceil_div(product->vectors, WHOLE);
  int64_t together = tauto_ceil_div(product->rows, tauto_ceil_div(product->rows, MOST_ROWS));
  for (int64_t i = 0; i < panels; i++) {
    int64_t panel = product->backwards ? panels - 1 - i : i;
    int64_t vectors = tauto_min(product->vectors - panel * WHOLE, WHOLE);
    for (int64_t row = 0; row < product->rows; row += together) {
      block_operands at = {.x = product->states + row * product->step,
                           .w = product->weights + panel * product->terms * PANEL_FLOATS,
                           .y = product->sums + row * product->step + panel * PANEL_FLOATS};
      switch (tauto_min(together, product->rows - row)) {
        case 1: multiply_rows(product, at, 1, vectors); break;
        case 2: multiply_rows(product, at, 2, vectors); break;
        case 3: multiply_rows(product, at, 3, vectors); break;
        case 4: multiply_rows(product, at, 4, vectors); break;
        case 5: multiply_rows(product, at, 5, vectors); break;
        default: multiply_rows(product, at, 6, vectors);
      }
    }
  }
}
_Static_assert(MOST_ROWS <= 6, "each number of rows needs its case");
