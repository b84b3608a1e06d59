/* Functions of one float. A function is a long series of dependent operations, so it takes several vectors at a time.
 */
#include "kernels/micro/functions.h"
#include "kernels/isa/build.h"

enum { TOGETHER = 4, GROUP = TOGETHER * TAUTO_LANES };

/* A matrix of groups of whole vectors. The distances count floats. */
typedef struct {
  int64_t gap; /* between the vectors of a group */
  int64_t rows, row_step, columns, column_step;
} group_grid;

TAUTO_INLINE void map_groups(tauto_function function, group_grid grid, const float *x, float *y) {
  vf alpha = vf_splat(function.alpha), beta = vf_splat(function.beta);
  for (int64_t row = 0; row < grid.rows; row++)
    for (int64_t at = row * grid.row_step, left = grid.columns; left > 0; left--, at += grid.column_step) {
      vf value[TOGETHER];
      TAUTO_UNROLL for (int i = 0; i < TOGETHER; i++) value[i] =
          vf_apply(function.kind, vf_load(x + at + i * grid.gap), alpha, beta);
      if (__builtin_expect(vf_either_has_nan(value[0], value[1]) | vf_either_has_nan(value[2], value[3]), 0))
        TAUTO_UNROLL for (int i = 0; i < TOGETHER; i++) value[i] = vf_canonical(value[i]);
      TAUTO_UNROLL for (int i = 0; i < TOGETHER; i++) vf_store(y + at + i * grid.gap, value[i]);
    }
}

typedef void group_mapper(tauto_function function, const group_grid *grid, const float *x, float *y);

/* The functions that get loops of their own. The rare ones share one, to keep the code small. */
/* clang-format off */
#define EACH_COMMON_FUNCTION(X)                                                                                    \
  X(CLAMP) X(LEAKY_RELU) X(ELU) X(SELU) X(SIGMOID) X(HARD_SIGMOID) X(TANH) X(SOFTPLUS) X(SWISH) X(HARD_SWISH)      \
  X(MISH) X(GELU) X(GELU_TANH) X(NEG) X(ABS) X(ROUND) X(RECIPROCAL) X(SQUARE) X(CUBE) X(SQRT) X(EXP) X(LOG) X(ERF)
/* clang-format on */

#define DEFINE_MAPPER(name)                                                                           \
  static void map_##name(tauto_function function, const group_grid *grid, const float *x, float *y) { \
    function.kind = TAUTO_FN_##name;                                                                  \
    map_groups(function, *grid, x, y);                                                                \
  }
EACH_COMMON_FUNCTION(DEFINE_MAPPER)

static void map_plain_swish(tauto_function function, const group_grid *grid, const float *x, float *y) {
  map_groups((tauto_function){.kind = TAUTO_FN_SWISH, .alpha = 1}, *grid, x, y);
}

static void map_rare(tauto_function function, const group_grid *grid, const float *x, float *y) {
  vf alpha = vf_splat(function.alpha), beta = vf_splat(function.beta);
  for (int64_t row = 0; row < grid->rows; row++)
    for (int64_t i = 0; i < grid->columns * TOGETHER; i++) {
      int64_t at = row * grid->row_step + i / TOGETHER * grid->column_step + i % TOGETHER * grid->gap;
      vf_store(y + at, vf_canonical(vf_apply(function.kind, vf_load(x + at), alpha, beta)));
    }
}

static group_mapper *mapper_for(tauto_function function) {
#define NAME_MAPPER(name) \
  case TAUTO_FN_##name: return map_##name;
  if (function.kind == TAUTO_FN_SWISH && function.alpha == 1) return map_plain_swish;
  switch (function.kind) {
    EACH_COMMON_FUNCTION(NAME_MAPPER)
    default: return map_rare;
  }
}

/* Collects the vectors of a matrix, whole or not, into groups. */
static void map_remainder(tauto_function function, const float *x, float *y, int64_t rows, int64_t columns,
                          int64_t step) {
  enum { MOST = 4 * TOGETHER };
  vf collected[MOST];
  int64_t places[MOST], left[MOST], count = 0;
  for (int64_t row = 0; row < rows; row++)
    for (int64_t at = 0; at < columns; at += TAUTO_LANES) {
      places[count] = row * step + at;
      left[count] = columns - at;
      collected[count] = vf_load_up_to(x + places[count], left[count]);
      if (++count < MOST && (row + 1 < rows || at + TAUTO_LANES < columns)) continue;
      for (int64_t i = count; i % TOGETHER; i++) collected[i] = vf_splat(0);
      group_grid grid = {
          .gap = TAUTO_LANES, .rows = 1, .columns = tauto_ceil_div(count, TOGETHER), .column_step = GROUP};
      mapper_for(function)(function, &grid, (float *)collected, (float *)collected);
      for (int64_t i = 0; i < count; i++) vf_store_up_to(y + places[i], collected[i], left[i]);
      count = 0;
    }
}

/* Groups run along the rows as far as they can, and down the columns in the whole vectors that are left. */
void TAUTO_OWN(map)(tauto_function function, const float *x, float *y, int64_t rows, int64_t columns, int64_t step) {
  group_mapper *mapper = mapper_for(function);
  if (step == columns) {
    columns *= rows;
    rows = 1;
  }
  int64_t along = columns - columns % GROUP, whole = columns - columns % TAUTO_LANES, down = rows - rows % TOGETHER;
  if (along)
    mapper(function,
           &(group_grid){
               .gap = TAUTO_LANES, .rows = rows, .row_step = step, .columns = along / GROUP, .column_step = GROUP},
           x, y);
  if (along == columns) return;
  if (down && along < whole)
    mapper(function,
           &(group_grid){.gap = step,
                         .rows = down / TOGETHER,
                         .row_step = TOGETHER * step,
                         .columns = (whole - along) / TAUTO_LANES,
                         .column_step = TAUTO_LANES},
           x + along, y + along);
  if (whole < columns) map_remainder(function, x + whole, y + whole, down, columns - whole, step);
  if (down < rows)
    map_remainder(function, x + down * step + along, y + down * step + along, rows - down, columns - along, step);
}
