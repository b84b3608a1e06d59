/* The matrix kernel knows no element type of its own. Here it drives microkernels for bytes, written in plain C from
 * the contracts in kernels/micro/gemm.h, with a layout of panels that the float32 ones do not have. */
#include "base/numbers.h"
#include "kernels/gemm/gemm.h"
#include "testing.h"

enum { LANES = 4, PANEL = 8 };

/* The columns of a term are stored backwards. */
static int64_t place_of(int64_t term, int64_t column, int64_t columns) {
  int64_t width = tauto_ceil_div(columns, LANES) * LANES;
  return term * width + width - 1 - column;
}

static void pack_bytes(const tauto_pack_call *c) {
  for (int64_t row = 0; row < c->rows; row++)
    for (int64_t column = 0; column < c->columns; column++)
      ((int8_t *)c->panel)[place_of(c->first_term + row * c->term_step, column, c->columns)] =
          ((const int8_t *)c->from)[row * c->row_step + column * c->column_step];
}

static void multiply_bytes(const tauto_gemm_call *c) {
  for (int64_t row = 0; row < c->rows; row++)
    for (int64_t column = 0; column < c->columns; column++) {
      const int16_t *x = (const int16_t *)c->input + c->input_at[row];
      int64_t term = 0, total_at = place_of(row, column, c->columns);
      int32_t sum = c->first ? 0 : ((int32_t *)c->totals)[total_at];
      for (const tauto_term_run *run = c->runs; run < c->runs_end; run++)
        for (int64_t k = 0; k < run->length; k++)
          sum += x[run->offset + k] * ((const int8_t *)c->weights)[place_of(term++, column, c->columns)];
      if (c->last)
        ((int64_t *)c->output)[c->output_at[row] + column] = sum + (int64_t)c->epilogue.bias[column];
      else
        ((int32_t *)c->totals)[total_at] = sum;
    }
}

/* The weights, the inputs and the outputs all differ in size from each other and from a float. */
static const tauto_gemm_microkernels bytes = {.dtype = TAUTO_INT8,
                                              .weight_size = sizeof(int8_t),
                                              .input_size = sizeof(int16_t),
                                              .output_size = sizeof(int64_t),
                                              .lanes = LANES,
                                              .panel = PANEL,
                                              .pack = pack_bytes,
                                              .dense = multiply_bytes};

static void products_of_another_element_type_need_only_their_microkernels(void **state) {
  enum { PRODUCTS = 2, ROWS = 301, TERMS = 600, WIDTH = 19, THREADS = 3 };
  static int16_t x[PRODUCTS][ROWS][TERMS];
  static int8_t w[PRODUCTS][TERMS][WIDTH];
  static int64_t y[PRODUCTS][ROWS][WIDTH];
  float bias[WIDTH + LANES] = {0};
  uint64_t random = 1;
  for (int p = 0; p < PRODUCTS; p++)
    for (int k = 0; k < TERMS; k++) {
      for (int i = 0; i < ROWS; i++) x[p][i][k] = (int16_t)(tauto_random_bits(&random) % 1000);
      for (int j = 0; j < WIDTH; j++) w[p][k][j] = (int8_t)tauto_random_bits(&random);
    }
  for (int j = 0; j < WIDTH; j++) bias[j] = (float)j;

  tauto_gemm gemm = {.weights = {.microkernels = &bytes, .matrices = 1, .terms = TERMS, .width = WIDTH},
                     .products = PRODUCTS,
                     .rows = ROWS,
                     .input_at = (int64_t[]){0, (int64_t)ROWS * TERMS},
                     .w = {.at = (int64_t[]){(int64_t)TERMS * WIDTH, 0}, .row_step = WIDTH, .column_step = 1},
                     .epilogue = {.bias = bias}};
  tauto_arena arena = {0};
  tauto_cpu cpu = {0};
  assert_ok(tauto_threads_new(THREADS, &cpu.threads));
  assert_ok(tauto_packed_lay_out(&gemm.weights));
  assert_int_equal(gemm.weights.bytes, TERMS * (WIDTH + 1));
  assert_ok(tauto_gemm_plan(&gemm, THREADS, &arena));
  assert_true(gemm.blocks > 1);
  tauto_gemm_operands operands = {
      .x = x,
      .w = w,
      .y = y,
      .temporary = tauto_arena_alloc(&arena, 1, gemm.temporary_size),
      .scratch = {.memory = tauto_arena_alloc(&arena, THREADS, gemm.scratch_size), .step = gemm.scratch_size}};
  tauto_gemm_run(cpu, &gemm, &operands);

  for (int p = 0; p < PRODUCTS; p++)
    for (int i = 0; i < ROWS; i++)
      for (int j = 0; j < WIDTH; j++) {
        int64_t expected = j;
        for (int k = 0; k < TERMS; k++) expected += (int64_t)x[p][i][k] * w[1 - p][k][j];
        assert_int_equal(y[p][i][j], expected);
      }
  tauto_threads_free(cpu.threads);
  tauto_arena_free(&arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(products_of_another_element_type_need_only_their_microkernels)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
