#include "kernels/reduce/in_order.h"

#include <math.h>

#include "kernels/core/blocks.h"

/* Several lines advance together, so that none waits for its own result. */
enum { TOGETHER = 4 };

typedef struct {
  const tauto_ordered_reduction *reduction;
  const void *x;
  void *y;
} ordered_job;

/* Where TOGETHER lines begin, and where their results go. The last may be repeated. */
typedef struct {
  int64_t x_at[TOGETHER], y_at[TOGETHER];
} line_group;

static inline double join_reals(tauto_operation operation, double a, double b) {
  if (operation == TAUTO_ADD || operation == TAUTO_MUL) return operation == TAUTO_ADD ? a + b : a * b;
  return (operation == TAUTO_MAX ? b > a : b < a) || isnan(b) ? b : a;
}

static inline int64_t join_integers(tauto_operation operation, int64_t a, int64_t b) {
  if (operation == TAUTO_ADD) return (int64_t)((uint64_t)a + (uint64_t)b);
  if (operation == TAUTO_MUL) return (int64_t)((uint64_t)a * (uint64_t)b);
  return operation == TAUTO_MAX ? tauto_max(a, b) : tauto_min(a, b);
}

#define EACH_LINE _Pragma("GCC unroll 4") for (int line = 0; line < TOGETHER; line++)
#define FOLD(operation, join)                                                            \
  case operation:                                                                        \
    for (int64_t at = step; at < end; at += step)                                        \
      EACH_LINE totals[line] = join(operation, totals[line], x[lines->x_at[line] + at]); \
    break

/* Defines the loops for elements of the type X, whose totals are of the type T. A sum starts from 0, unlike -0. */
#define REDUCER(name, X, T, join, result)                                                            \
  static void name(const ordered_job *j, const line_group *lines) {                                  \
    const tauto_ordered_reduction *r = j->reduction;                                                 \
    const X *x = j->x;                                                                               \
    int64_t step = r->x_shape.inner, end = r->x_shape.length * step;                                 \
    T totals[TOGETHER];                                                                              \
    EACH_LINE totals[line] =                                                                         \
        r->operation == TAUTO_ADD ? join(TAUTO_ADD, 0, x[lines->x_at[line]]) : x[lines->x_at[line]]; \
    switch (r->operation) {                                                                          \
      FOLD(TAUTO_ADD, join);                                                                         \
      FOLD(TAUTO_MUL, join);                                                                         \
      FOLD(TAUTO_MAX, join);                                                                         \
      FOLD(TAUTO_MIN, join);                                                                         \
      default: break;                                                                                \
    }                                                                                                \
    EACH_LINE {                                                                                      \
      T total = r->averages ? totals[line] / (T)r->x_shape.length : totals[line];                    \
      ((X *)j->y)[lines->y_at[line]] = (X)(result);                                                  \
    }                                                                                                \
  }

REDUCER(reduce_floats, float, double, join_reals, isnan(total) ? NAN : total)
REDUCER(reduce_doubles, double, double, join_reals, isnan(total) ? NAN : total)
REDUCER(reduce_booleans, uint8_t, int64_t, join_integers, total != 0)
REDUCER(reduce_uint8, uint8_t, int64_t, join_integers, total)
REDUCER(reduce_int32, int32_t, int64_t, join_integers, total)
REDUCER(reduce_int64, int64_t, int64_t, join_integers, total)

static void (*const reducers[])(const ordered_job *j, const line_group *lines) = {
    [TAUTO_FLOAT32] = reduce_floats, [TAUTO_FLOAT64] = reduce_doubles, [TAUTO_BOOL] = reduce_booleans,
    [TAUTO_UINT8] = reduce_uint8,    [TAUTO_INT32] = reduce_int32,     [TAUTO_INT64] = reduce_int64};

bool tauto_can_reduce_in_order(tauto_dtype dtype) { return dtype < TAUTO_COUNT(reducers) && reducers[dtype]; }

/* The block's rows are slabs. */
static void reduce_block(const void *context, tauto_block b) {
  const ordered_job *j = context;
  const tauto_axis_split *s = &j->reduction->x_shape;
  line_group lines;
  int count = 0;
  for (int64_t slab = b.row, left = b.rows * b.columns; left > 0; slab++)
    for (int64_t column = b.column; column < b.column + b.columns; column++) {
      for (int line = count; line < TOGETHER; line++) {
        lines.x_at[line] = slab * s->length * s->inner + column;
        lines.y_at[line] = slab * s->inner + column;
      }
      count = (count + 1) % TOGETHER;
      if (--left == 0 || count == 0) reducers[j->reduction->dtype](j, &lines);
    }
}

void tauto_ordered_reduction_run(tauto_cpu cpu, const tauto_ordered_reduction *reduction, const void *x, void *y) {
  const tauto_axis_split *s = &reduction->x_shape;
  tauto_blocks blocks = {.matrices = 1,
                         .rows = s->outer,
                         .columns = s->inner,
                         .cost = s->length,
                         .least_rows = s->inner < TOGETHER ? TOGETHER : 1,
                         .work = reduce_block};
  tauto_for_blocks(cpu.threads, blocks, &(ordered_job){.reduction = reduction, .x = x, .y = y});
}
