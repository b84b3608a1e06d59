/* The transcendental functions against the C library's. */
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "graph/tensor.h"
#include "kernels/dispatch.h"
#include "math/wide.h"
#include "math/wide_exp.h"
#include "testing.h"

/* The instruction sets of this processor, the fastest first, and then one without a name. */
static tauto_isa usable[4];

static int find_instruction_sets(void **state) {
  static const char *const names[] = {"avx512", "avx2", "neon", "portable"};
  for (size_t i = 0, count = 0; i < TAUTO_COUNT(names); i++)
    count += tauto_isa_select(names[i], &usable[count]) == TAUTO_OK;
  return 0;
}

/* Below this argument, the functions that saturate take the exponential for 0. */
static const double vanishing = -100.5 * M_LN2;

static double sigmoid(double x) { return x < vanishing ? 0 : 1 / (1 + exp(-x)); }
static double softplus(double x) { return x < vanishing ? 0 : fmax(x, 0) + log1p(exp(-fabs(x))) + (isnan(x) ? x : 0); }
static double swish(double x) { return x * sigmoid(x); }
static double elu(double x) { return x < 0 ? expm1(x) : x; }

static float float_of(uint32_t bits) {
  float x;
  memcpy(&x, &bits, sizeof x);
  return x;
}

static void check_within_4_ulp(float y, double expected, const char *name, float x, double second) {
  double ulp = fmax(ldexp(FLT_EPSILON, expected == 0 || !isfinite(expected) ? -200 : ilogb(expected)), FLT_TRUE_MIN);
  if (isnan(expected))
    assert_memory_equal(&y, &(uint32_t){0x7FC00000}, sizeof y);
  else if (y != (float)expected && !(fabs(y - expected) <= 4 * ulp))
    fail_msg("at %.9g, %s %.9g gives %.9g, expected %.9g", x, name, second, y, expected);
}

static void check_float32(tauto_function_kind kind, double (*truth)(double), const float *x, int count) {
  float y[4096];
  usable->map((tauto_function){.kind = kind, .alpha = 1}, x, y, 1, count, count);
  for (int i = 0; i < count; i++) check_within_4_ulp(y[i], truth(x[i]), "function", x[i], kind);
}

static void float32_functions_are_within_4_ulp(void **state) {
  static const struct {
    tauto_function_kind kind;
    double (*truth)(double);
  } all[] = {{.kind = TAUTO_FN_EXP, .truth = exp},         {.kind = TAUTO_FN_LOG, .truth = log},
             {.kind = TAUTO_FN_TANH, .truth = tanh},       {.kind = TAUTO_FN_ERF, .truth = erf},
             {.kind = TAUTO_FN_SIGMOID, .truth = sigmoid}, {.kind = TAUTO_FN_SOFTPLUS, .truth = softplus},
             {.kind = TAUTO_FN_ELU, .truth = elu},         {.kind = TAUTO_FN_SIN, .truth = sin},
             {.kind = TAUTO_FN_COS, .truth = cos},         {.kind = TAUTO_FN_TAN, .truth = tan},
             {.kind = TAUTO_FN_ASIN, .truth = asin},       {.kind = TAUTO_FN_ACOS, .truth = acos},
             {.kind = TAUTO_FN_ATAN, .truth = atan},       {.kind = TAUTO_FN_SINH, .truth = sinh},
             {.kind = TAUTO_FN_COSH, .truth = cosh},       {.kind = TAUTO_FN_ASINH, .truth = asinh},
             {.kind = TAUTO_FN_ACOSH, .truth = acosh},     {.kind = TAUTO_FN_ATANH, .truth = atanh},
             {.kind = TAUTO_FN_SWISH, .truth = swish}};
  static const float edges[] = {0,       -0.0F,        INFINITY, -INFINITY, NAN,     FLT_MAX, -FLT_MAX,
                                FLT_MIN, FLT_TRUE_MIN, 88.72F,   88.73F,    -103.9F, 1};
  for (size_t f = 0; f < TAUTO_COUNT(all); f++) {
    check_float32(all[f].kind, all[f].truth, edges, TAUTO_COUNT(edges));
    float x[4096];
    for (uint32_t chunk = 0; chunk < 256; chunk++) { /* a million patterns, spread over all floats */
      for (uint32_t i = 0; i < 4096; i++) x[i] = float_of((chunk * 4096 + i) * 4099);
      check_float32(all[f].kind, all[f].truth, x, 4096);
    }
  }
}

static void gelu_is_accurate_beside_its_argument(void **state) {
  enum { COUNT = 1 << 16 };
  static float x[COUNT], y[COUNT];
  for (int i = 0; i < COUNT; i++) x[i] = (float)sinh((i - COUNT / 2.0) * 1e-4);
  usable->map((tauto_function){.kind = TAUTO_FN_GELU}, x, y, 1, COUNT, COUNT);
  for (int i = 0; i < COUNT; i++) {
    assert_true(fabs(y[i] - 0.5 * x[i] * erfc(-x[i] * M_SQRT1_2)) <= 2.5e-7 * fabsf(x[i]));
    assert_true(fabsf(x[i]) < 5.5 || y[i] == fmaxf(x[i], 0));
  }
}

/* A denormal that is made on the way raises the flag of underflow, unless it is exact. */
static void check_no_denormals(const float *y, int count) {
  assert_false(fetestexcept(FE_UNDERFLOW));
  for (int i = 0; i < count; i++) assert_true(y[i] == 0 || !(fabsf(y[i]) < 0x1p-112F));
}

static void saturated_inputs_make_no_denormals(void **state) {
  static const tauto_function_kind kinds[] = {TAUTO_FN_SIGMOID,   TAUTO_FN_TANH, TAUTO_FN_SWISH,    TAUTO_FN_GELU,
                                              TAUTO_FN_GELU_TANH, TAUTO_FN_MISH, TAUTO_FN_SOFTPLUS, TAUTO_FN_ELU,
                                              TAUTO_FN_ERF,       TAUTO_FN_ATAN};
  enum { COUNT = 2000, EXTREMES = 7 };
  float x[COUNT] = {-1e4F, -1e9F, -FLT_MAX, -INFINITY, -200, 0x1p-100F, -0x1p-100F}, y[COUNT];
  for (int i = EXTREMES; i < COUNT; i++) x[i] = (float)i * 0.125F - 125;
  for (const tauto_isa *isa = usable; isa->name; isa++) {
    feclearexcept(FE_ALL_EXCEPT);
    for (size_t f = 0; f < TAUTO_COUNT(kinds); f++) {
      isa->map((tauto_function){.kind = kinds[f], .alpha = 1}, x, y, 1, COUNT, COUNT);
      check_no_denormals(y, COUNT);
    }
    isa->map((tauto_function){.kind = TAUTO_FN_EXP}, x, y, 1, EXTREMES, EXTREMES);
    check_no_denormals(y, EXTREMES);
    isa->softmax(x, y, 1, COUNT, COUNT);
    check_no_denormals(y, COUNT);
  }
}

enum { MOST_ROWS = 11, ROW_STEP = 150, MATRIX = MOST_ROWS * ROW_STEP };

/* Checks a function of a padded matrix in place against the same function of each row alone. */
static void check_padded_rows(const tauto_isa *isa, int64_t rows, int64_t columns, bool softmax) {
  const tauto_function function = {.kind = columns % 3 ? TAUTO_FN_SIGMOID : TAUTO_FN_ATAN};
  float x[MATRIX], expected[MATRIX];
  for (int i = 0; i < MATRIX; i++) x[i] = expected[i] = i == 333 ? -NAN : (float)(i * 37 % 101) * 0.1F - 5;
  for (float *row = expected; row < expected + rows * ROW_STEP; row += ROW_STEP) {
    float hidden[ROW_STEP]; /* the row, with scores that count for nothing after it */
    for (int i = 0; i < ROW_STEP; i++) hidden[i] = i < columns ? row[i] : -1e4F;
    if (softmax)
      usable->softmax(hidden, hidden, 1, ROW_STEP, ROW_STEP);
    else
      usable->map(function, hidden, hidden, 1, ROW_STEP, ROW_STEP);
    memcpy(row, hidden, (size_t)columns * sizeof *row);
  }
  if (softmax)
    isa->softmax(x, x, rows, columns, ROW_STEP);
  else
    isa->map(function, x, x, rows, columns, ROW_STEP);
  assert_memory_equal(x, expected, sizeof x);
}

static void the_padding_of_rows_is_left_alone(void **state) {
  for (const tauto_isa *isa = usable; isa->name; isa++)
    for (int64_t columns = 1; columns < ROW_STEP; columns++) {
      check_padded_rows(isa, columns % MOST_ROWS + 1, columns, false);
      check_padded_rows(isa, columns % MOST_ROWS + 1, columns, true);
    }
}

static void check_float64(double got, double expected, double ulps, double x) {
  if (got != expected && !(isnan(got) && isnan(expected)) &&
      !(fabs(got - expected) <= ulps * fmax(DBL_EPSILON * fabs(expected), DBL_TRUE_MIN)))
    fail_msg("at %.17g: %.17g, expected %.17g", x, got, expected);
}

static void float64_functions_are_within_8_ulp(void **state) {
  double (*const pairs[][2])(double) = {
      {tauto_exp, exp},     {tauto_expm1, expm1}, {tauto_log, log},    {tauto_log1p, log1p}, {tauto_tanh, tanh},
      {tauto_erf, erf},     {tauto_erfc, erfc},   {tauto_sin, sin},    {tauto_cos, cos},     {tauto_tan, tan},
      {tauto_asin, asin},   {tauto_acos, acos},   {tauto_atan, atan},  {tauto_sinh, sinh},   {tauto_cosh, cosh},
      {tauto_asinh, asinh}, {tauto_acosh, acosh}, {tauto_atanh, atanh}};
  static const double edges[] = {0,     INFINITY, -INFINITY, NAN,         -1,         1, DBL_MAX, DBL_TRUE_MIN,
                                 709.7, 710.4,    -745,      1 - 0x1p-53, 1 + 0x1p-52};
  uint64_t random = 1;
  for (size_t i = 0; i < 50000; i++) {
    double x = (double)(int64_t)tauto_random_bits(&random) * 0x1p-63;
    x = i < TAUTO_COUNT(edges) ? edges[i] : ldexp(x, (int)(tauto_random_bits(&random) % 40) - 30);
    for (size_t f = 0; f < TAUTO_COUNT(pairs); f++) check_float64(pairs[f][0](x), pairs[f][1](x), 8, x);
  }
}

static void circular_functions_keep_their_accuracy_at_any_size(void **state) {
  uint64_t random = 2;
  for (int exponent = -60; exponent < 1024; exponent++) {
    double any = ldexp((double)(int64_t)tauto_random_bits(&random), exponent - 63), near_zero = exponent * M_PI_2;
    check_float64(tauto_sin(any), sin(any), 4, any);
    check_float64(tauto_cos(any), cos(any), 4, any);
    check_float64(tauto_tan(near_zero), tan(near_zero), 4, near_zero);
  }
  double hardest = ldexp(6381956970095103, 797); /* the nearest of all to a multiple of pi / 2 */
  check_float64(tauto_cos(hardest), -4.6871659242546276e-19, 4, hardest);
  assert_true(signbit(tauto_sin(-0.0)) && signbit(tauto_atan(-0.0)) && signbit(tauto_sinh(-0.0)));
}

static void check_float32_pow(float x, float power) {
  float y;
  usable->calculate(&(tauto_instruction){.operation = TAUTO_POW, .from = TAUTO_FLOAT32, .in = {0, 1}},
                    (void *[]){&x, &power}, &y, 1);
  double expected = pow((double)x, (double)power);
  check_within_4_ulp(y, expected, "the power", x, power);
  if (!isnan(expected)) assert_int_equal(!signbit(y), !signbit(expected));
}

static void float32_pow_is_within_4_ulp_over_its_whole_range(void **state) {
  uint64_t random = 3;
  for (int i = 0; i < 100000; i++) {
    uint64_t bits = tauto_random_bits(&random);
    float x = float_of(i % 2 ? (uint32_t)bits >> 1 : 0x3F000000 + (uint32_t)bits % 0x1000000);
    check_float32_pow(x, (float)((double)(int32_t)(bits >> 32) * 0x1p-31 * 160 / log2((double)x)));
  }
}

static void roots_follow_pow(void **state) {
  enum { COUNT = 4096 };
  float x[COUNT] = {0, -0.0F, INFINITY, -INFINITY, NAN, -FLT_MAX}, y[COUNT];
  for (uint32_t i = 6; i < COUNT; i++) x[i] = float_of(i * 1048573);
  for (int quarters = -3; quarters <= 3; quarters += quarters == -1 ? 2 : 1) {
    usable->map((tauto_function){.kind = TAUTO_FN_ROOT, .alpha = (float)quarters / 4}, x, y, 1, COUNT, COUNT);
    for (int i = 0; i < COUNT; i++) {
      check_within_4_ulp(y[i], pow((double)x[i], quarters / 4.0), "the root", x[i], quarters / 4.0);
      assert_false(signbit(y[i]));
    }
  }
}

static void pow_follows_c_in_its_special_cases(void **state) {
  static const double numbers[] = {0, -0.0, 1, -1, 2, -2, 3, -3, 0.5, -0.5, 2.75, 65, -65, INFINITY, -INFINITY, NAN};
  for (size_t i = 0; i < TAUTO_COUNT(numbers); i++)
    for (size_t j = 0; j < TAUTO_COUNT(numbers); j++) {
      double got = tauto_pow(numbers[i], numbers[j]), expected = pow(numbers[i], numbers[j]);
      check_float64(got, expected, 400, numbers[i]);
      check_float32_pow((float)numbers[i], (float)numbers[j]);
      if (!isnan(expected)) assert_int_equal(!signbit(got), !signbit(expected));
    }
}

static uint16_t as_half(tauto_dtype dtype, double x) {
  uint16_t bits;
  tauto_set_real(&(tauto_tensor){.dtype = dtype, .data = &bits}, 0, x);
  return bits;
}

static void halves_round_to_nearest_even(void **state) {
  assert_int_equal(as_half(TAUTO_FLOAT16, 1), 0x3C00);
  assert_int_equal(as_half(TAUTO_FLOAT16, 65519), 0x7BFF);
  assert_int_equal(as_half(TAUTO_FLOAT16, 65520), 0x7C00);
  assert_int_equal(as_half(TAUTO_FLOAT16, -0x1p-24), 0x8001);
  assert_int_equal(as_half(TAUTO_BFLOAT16, 1), 0x3F80);
  for (uint16_t bits[2] = {0, 1}; bits[1] < 0x7C00; bits[0]++, bits[1]++) {
    tauto_tensor pair = {.dtype = TAUTO_FLOAT16, .data = bits};
    assert_int_equal(as_half(TAUTO_FLOAT16, tauto_get_real(&pair, 0)), bits[0]);
    assert_int_equal(as_half(TAUTO_FLOAT16, (tauto_get_real(&pair, 0) + tauto_get_real(&pair, 1)) / 2),
                     bits[bits[0] % 2]);
    pair.dtype = TAUTO_BFLOAT16;
    assert_true(tauto_get_real(&pair, 0) == float_of((uint32_t)bits[0] << 16));
  }
}

static void check_cast(tauto_dtype from, void *x, tauto_dtype to) {
  uint64_t expected = 0;
  tauto_set_real(&(tauto_tensor){.dtype = to, .data = &expected}, 0,
                 tauto_get_real(&(tauto_tensor){.dtype = from, .data = x}, 0));
  for (const tauto_isa *isa = usable; isa->name; isa++) {
    uint64_t got = 0;
    isa->calculate(&(tauto_instruction){.operation = TAUTO_CAST, .from = from, .to = to}, &x, &got, 1);
    assert_int_equal(got, expected);
  }
}

static void the_kernels_cast_between_floats_like_the_reference(void **state) {
  for (uint32_t bits = 0; bits <= UINT16_MAX; bits++) {
    check_cast(TAUTO_FLOAT16, &(uint16_t){(uint16_t)bits}, TAUTO_FLOAT32);
    check_cast(TAUTO_BFLOAT16, &(uint16_t){(uint16_t)bits}, TAUTO_FLOAT32);
  }
  for (uint32_t high = 0; high < 1 << 20; high++) { /* the ties of halves, and their neighbours */
    float x = float_of((high << 12) + (high % 5 < 3 ? 0 : high % 5 * 2 - 7));
    check_cast(TAUTO_FLOAT32, &x, TAUTO_FLOAT16);
    check_cast(TAUTO_FLOAT32, &x, TAUTO_BFLOAT16);
    if (high % 61) continue;
    check_cast(TAUTO_FLOAT32, &x, TAUTO_FLOAT64);
    check_cast(TAUTO_FLOAT64, &(double){x * M_PI}, TAUTO_FLOAT32);
  }
}

static void casts_to_integers_saturate(void **state) {
  static const struct {
    tauto_dtype dtype;
    double from;
    int64_t to;
  } cases[] = {{.dtype = TAUTO_INT8, .from = 300, .to = 127},
               {.dtype = TAUTO_INT8, .from = -1.9, .to = -1},
               {.dtype = TAUTO_UINT8, .from = -5, .to = 0},
               {.dtype = TAUTO_INT32, .from = -1e30, .to = INT32_MIN},
               {.dtype = TAUTO_INT64, .from = INFINITY, .to = INT64_MAX},
               {.dtype = TAUTO_INT32, .from = NAN, .to = 0}};
  for (size_t i = 0; i < TAUTO_COUNT(cases); i++) {
    tauto_tensor tensor = {.dtype = cases[i].dtype, .data = &(int64_t){0}};
    tauto_set_real(&tensor, 0, cases[i].from);
    assert_int_equal(tauto_get_int(&tensor, 0), cases[i].to);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(float32_functions_are_within_4_ulp),
                                     cmocka_unit_test(gelu_is_accurate_beside_its_argument),
                                     cmocka_unit_test(saturated_inputs_make_no_denormals),
                                     cmocka_unit_test(the_padding_of_rows_is_left_alone),
                                     cmocka_unit_test(float64_functions_are_within_8_ulp),
                                     cmocka_unit_test(circular_functions_keep_their_accuracy_at_any_size),
                                     cmocka_unit_test(float32_pow_is_within_4_ulp_over_its_whole_range),
                                     cmocka_unit_test(roots_follow_pow),
                                     cmocka_unit_test(pow_follows_c_in_its_special_cases),
                                     cmocka_unit_test(halves_round_to_nearest_even),
                                     cmocka_unit_test(the_kernels_cast_between_floats_like_the_reference),
                                     cmocka_unit_test(casts_to_integers_saturate)};
  return cmocka_run_group_tests(tests, find_instruction_sets, NULL);
}
