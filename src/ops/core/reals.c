#include "ops/core/reals.h"

#include <math.h>
#include <string.h>

#include "base/os/cpu.h"
#include "ops/core/elements.h"
#include "ops/core/widths.h"

/* The steps that let a loop be vectorised get copies of it. */
#define LOAD(type)                                                          \
  do {                                                                      \
    const type *from = (const type *)tensor->data + first;                  \
    if (step == 1 && to_step == 1)                                          \
      for (int64_t i = 0; i < count; i++) to[i] = from[i];                  \
    else if (step == 0 && to_step == 1)                                     \
      for (int64_t i = 0; i < count; i++) to[i] = *from;                    \
    else                                                                    \
      for (int64_t i = 0; i < count; i++) to[i * to_step] = from[i * step]; \
  } while (0)

void tauto_load_spaced(const tauto_tensor *tensor, int64_t first, int64_t step, int64_t count, double *restrict to,
                       int64_t to_step) {
  if (count == 0) return;
  switch (tensor->dtype) {
    case TAUTO_FLOAT64: LOAD(double); break;
    case TAUTO_FLOAT32: LOAD(float); break;
    case TAUTO_UINT8: LOAD(uint8_t); break;
    case TAUTO_INT8: LOAD(int8_t); break;
    default:
      for (int64_t i = 0; i < count; i++) to[i * to_step] = tauto_get_real(tensor, first + i * step);
  }
}

static void store_bytes(const tauto_tensor *tensor, int64_t first, int64_t step, int64_t count, const double *from) {
  double low = tensor->dtype == TAUTO_INT8 ? INT8_MIN : 0, high = low + UINT8_MAX;
  for (int64_t i = 0; i < count; i++) {
    double x = isnan(from[i]) ? 0 : from[i] < low ? low : from[i] > high ? high : from[i];
    ((uint8_t *)tensor->data)[first + i * step] = (uint8_t)(int)x;
  }
}

TAUTO_SPECIALIZED void copy_canonical(double *restrict to, const double *from, int64_t count) {
  for (int64_t i = 0; i < count; i++) to[i] = isnan(from[i]) ? NAN : from[i];
}
TAUTO_AT_ANY_WIDTH(store_doubles, (double *restrict to, const double *from, int64_t count), copy_canonical,
                   (to, from, count))

void tauto_store_spaced(const tauto_tensor *tensor, int64_t first, int64_t step, int64_t count,
                        const double *restrict from) {
  double *doubles = tensor->data;
  float *floats = tensor->data;
  if (tensor->dtype == TAUTO_FLOAT64 && step == 1)
    store_doubles(doubles + first, from, count);
  else if (tensor->dtype == TAUTO_FLOAT64)
    for (int64_t i = 0; i < count; i++) doubles[first + i * step] = isnan(from[i]) ? NAN : from[i];
  else if (tensor->dtype == TAUTO_FLOAT32)
    for (int64_t i = 0; i < count; i++) floats[first + i * step] = isnan(from[i]) ? NAN : (float)from[i];
  else if (tensor->dtype == TAUTO_UINT8 || tensor->dtype == TAUTO_INT8)
    store_bytes(tensor, first, step, count, from);
  else
    for (int64_t i = 0; i < count; i++) tauto_set_real(tensor, first + i * step, from[i]);
}

tauto_status tauto_tensor_convert(const tauto_tensor *tensor, tauto_dtype dtype, tauto_tensor *converted) {
  if (tensor->dtype == dtype) {
    *converted = tauto_tensor_share(tensor);
    return TAUTO_OK;
  }
  TAUTO_TRY(tauto_tensor_new(converted, dtype, tensor->rank, tensor->dims));
  if (dtype == TAUTO_FLOAT64)
    tauto_load_reals(tensor, (tauto_line){.first = 0, .step = 1, .count = tensor->count}, converted->data, 1);
  else if (tensor->dtype == TAUTO_FLOAT64)
    tauto_store_reals(converted, (tauto_line){.first = 0, .step = 1, .count = tensor->count}, tensor->data);
  else if (tauto_dtype_in(tensor->dtype, TAUTO_FLOATS))
    for (int64_t i = 0; i < tensor->count; i++) tauto_set_real(converted, i, tauto_get_real(tensor, i));
  else
    for (int64_t i = 0; i < tensor->count; i++) tauto_set_int(converted, i, tauto_get_int(tensor, i));
  return TAUTO_OK;
}

/* Two vectors of columns at a time, so that the sums stay in twelve registers. */
#define EACH_ROW _Pragma("GCC unroll 6") for (int r = 0; r < TAUTO_SUM_ROWS; r++)
#define SUMS_ADDER(name, lanes, ADD_PRODUCT, ...)                                                             \
  __VA_ARGS__ static void name(tauto_sums sums, const double *const *rows, int64_t step, const double *panel, \
                               int64_t depth, int64_t columns) {                                              \
    typedef double vector __attribute__((vector_size((lanes) * sizeof(double)), aligned(8), may_alias));      \
    for (int64_t c = 0; c < columns; c += 2 * (lanes)) {                                                      \
      vector left[TAUTO_SUM_ROWS], right[TAUTO_SUM_ROWS];                                                     \
      EACH_ROW left[r] = *(vector *)&sums[r][c];                                                              \
      EACH_ROW right[r] = *(vector *)&sums[r][c + (lanes)];                                                   \
      for (int64_t k = 0; k < depth; k++) {                                                                   \
        const vector *weights = (const vector *)(panel + k * TAUTO_SUM_COLUMNS + c);                          \
        EACH_ROW {                                                                                            \
          vector x = rows[r][k * step] - (vector){0};                                                         \
          ADD_PRODUCT(left[r], x, weights[0]);                                                                \
          ADD_PRODUCT(right[r], x, weights[1]);                                                               \
        }                                                                                                     \
      }                                                                                                       \
      EACH_ROW *(vector *)&sums[r][c] = left[r];                                                              \
      EACH_ROW *(vector *)&sums[r][c + (lanes)] = right[r];                                                   \
    }                                                                                                         \
  }

#define LANE_BY_LANE(sum, x, w) ((sum) = (vector){fma((x)[0], (w)[0], (sum)[0]), fma((x)[1], (w)[1], (sum)[1])})
SUMS_ADDER(add_by_twos, 2, LANE_BY_LANE, )
#ifdef __x86_64__
#define IN_ONE_INSTRUCTION(sum, x, w) __asm__("vfmadd231pd %2, %1, %0" : "+v"(sum) : "v"(x), "v"(w))
SUMS_ADDER(add_by_fours, 4, IN_ONE_INSTRUCTION, __attribute__((target("avx2,fma"))))
SUMS_ADDER(add_by_eights, 8, IN_ONE_INSTRUCTION, __attribute__((target("avx512f"))))
#endif

tauto_sums_adder *tauto_sums_adder_for_cpu(void) {
#ifdef __x86_64__
  if (tauto_cpu_includes(tauto_cpu_detect(), TAUTO_CPU_AVX512F)) return add_by_eights;
  if (tauto_cpu_includes(tauto_cpu_detect(), TAUTO_CPU_AVX2 | TAUTO_CPU_FMA)) return add_by_fours;
#endif
  return add_by_twos;
}

tauto_status tauto_panels_open(const tauto_call *call, int64_t depth, int64_t count, tauto_panels *panels) {
  *panels = (tauto_panels){.add = tauto_sums_adder_for_cpu(),
                           .size = count * depth * TAUTO_SUM_COLUMNS,
                           .threads = tauto_threads_for(call, (double)call->out->count * (double)depth / 16)};
  panels->memory = tauto_blob_new((size_t)(tauto_threads_count(panels->threads) * panels->size) * sizeof(double));
  TAUTO_NEED_MEMORY(panels->memory);
  return tauto_tensor_convert(call->in, TAUTO_FLOAT64, &panels->x);
}

/* Columns that lie apart go half a panel at a time, as the lines of more would often push each other out of the cache.
 */
void tauto_load_panel(const tauto_tensor *tensor, const int64_t *firsts, int64_t columns, int64_t step, int64_t depth,
                      double *restrict panel) {
  enum { WHOLE = TAUTO_SUM_COLUMNS, HALF = WHOLE / 2 };
  const float *x = tensor->data;
  bool adjacent = true;
  int64_t column = 0;
  for (int64_t i = 0; i < columns; i++) adjacent &= firsts[i] == firsts[0] + i;
  for (int64_t k = 0; columns < WHOLE && k < depth; k++) memset(panel + k * WHOLE, 0, WHOLE * sizeof *panel);
  if (adjacent) {
    for (int64_t k = 0; k < depth; k++)
      tauto_load_reals(tensor, (tauto_line){.first = firsts[0] + k * step, .step = 1, .count = columns},
                       panel + k * WHOLE, 1);
    return;
  }
  for (; tensor->dtype == TAUTO_FLOAT32 && column + HALF <= columns; column += HALF)
    for (int64_t k = 0; k < depth; k++)
      for (int i = 0; i < HALF; i++) panel[k * WHOLE + column + i] = x[firsts[column + i] + k * step];
  for (; column < columns; column++)
    tauto_load_reals(tensor, (tauto_line){.first = firsts[column], .step = step, .count = depth}, panel + column,
                     WHOLE);
}

void tauto_panels_close(tauto_panels *panels) {
  tauto_blob_release(panels->memory);
  tauto_tensor_release(&panels->x);
}
