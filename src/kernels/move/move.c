#include "kernels/move/move.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "kernels/core/blocks.h"

enum { SOURCE, TARGET };
/* In bytes. A block's cost counts words. */
enum { WORD = 4, LARGEST_ELEMENT = 1024 };
/* In words. */
enum { SMALL_MATRIX = 2048 };

typedef struct {
  const tauto_isa *isa;
  union {
    const tauto_move *move;
    const tauto_concat *concat;
    const tauto_remap *remap;
  };
  union {
    const char *x;
    const char *const *parts; /* of a concatenation */
  };
  char *y;
} move_job;

/* Makes `axis` the one before the last, and keeps the others in order. */
static void use_as_rows(tauto_loop_nest *loops, int axis) {
  int64_t *lists[] = {loops->dims, loops->steps[SOURCE], loops->steps[TARGET]};
  for (; axis < loops->rank - 2; axis++)
    for (size_t i = 0; i < TAUTO_COUNT(lists); i++) {
      int64_t kept = lists[i][axis];
      lists[i][axis] = lists[i][axis + 1];
      lists[i][axis + 1] = kept;
    }
}

/* The columns follow the target. The rows follow the source, unless a matrix would be too small to be worth a call. */
static int choose_rows(const tauto_loop_nest *loops) {
  enum { FEW_ELEMENTS = 32 };
  int columns = loops->rank - 1, rows = columns - 1;
  for (int axis = 0; axis < columns; axis++) {
    int64_t step = llabs(loops->steps[SOURCE][axis]);
    if (step && step < llabs(loops->steps[SOURCE][columns]) && step < llabs(loops->steps[SOURCE][rows])) rows = axis;
  }
  for (int axis = columns - 1; axis >= 0 && loops->dims[rows] * loops->dims[columns] < FEW_ELEMENTS; axis--)
    if (loops->dims[axis] > loops->dims[rows]) rows = axis;
  return rows;
}

void tauto_move_plan(tauto_move *move) {
  tauto_loop_nest *loops = &move->loops;
  loops->operands = 2;
  for (int axis = 0; axis < loops->rank; axis++)
    for (int side = SOURCE; side <= TARGET; side++) loops->steps[side][axis] *= move->size;
  tauto_loop_nest_simplify(loops);
  int last = loops->rank - 1;
  if (loops->steps[SOURCE][last] == move->size && loops->steps[TARGET][last] == move->size &&
      loops->dims[last] * move->size <= LARGEST_ELEMENT) {
    move->size *= loops->dims[last];
    loops->dims[last] = 1;
    tauto_loop_nest_simplify(loops);
  }
  use_as_rows(loops, choose_rows(loops));
}

static tauto_strided_copy matrix_of(const tauto_move *move, int64_t rows, int64_t columns) {
  const int64_t *from = move->loops.steps[SOURCE] + move->loops.rank - 2,
                *to = move->loops.steps[TARGET] + move->loops.rank - 2;
  return (tauto_strided_copy){.size = move->size,
                              .rows = rows,
                              .columns = columns,
                              .x_row = from[0],
                              .x_column = from[1],
                              .y_row = to[0],
                              .y_column = to[1]};
}

static void move_block(const void *context, tauto_block b) {
  const move_job *j = context;
  const tauto_loop_nest *loops = &j->move->loops;
  int rows = loops->rank - 2;
  tauto_strided_copy c = matrix_of(j->move, b.rows, b.columns);
  j->isa->move(
      &c, j->x + tauto_loop_nest_offset(loops, SOURCE, 0, rows, b.matrix) + b.row * c.x_row + b.column * c.x_column,
      j->y + tauto_loop_nest_offset(loops, TARGET, 0, rows, b.matrix) + b.row * c.y_row + b.column * c.y_column);
}

/* The block's rows are whole matrices, which are too small to be worth a division each. */
static void move_matrices(const void *context, tauto_block b) {
  const move_job *j = context;
  const tauto_loop_nest *loops = &j->move->loops;
  int outer = loops->rank - 2;
  int64_t index[TAUTO_MOST_AXES];
  tauto_strided_copy c = matrix_of(j->move, loops->dims[outer], loops->dims[outer + 1]);
  tauto_index_of(b.row, loops->dims, outer, index);
  for (int64_t i = 0; i < b.rows; i++, tauto_next_index(index, loops->dims, outer))
    j->isa->move(&c, j->x + tauto_offset_of(index, loops->steps[SOURCE], outer),
                 j->y + tauto_offset_of(index, loops->steps[TARGET], outer));
}

void tauto_move_run(tauto_cpu cpu, const tauto_move *move, const char *x, char *y) {
  const tauto_loop_nest *loops = &move->loops;
  int rows = loops->rank - 2;
  bool transposes = loops->steps[SOURCE][rows] == move->size && move->size < TAUTO_CACHE_LINE;
  tauto_blocks blocks = {.matrices = tauto_product(loops->dims, rows),
                         .rows = loops->dims[rows],
                         .columns = loops->dims[rows + 1],
                         .cost = move->size / WORD,
                         .least_rows = transposes ? tauto_max(2 * cpu.isa->lanes, TAUTO_CACHE_LINE / move->size) : 1,
                         .least_columns = transposes ? TAUTO_CACHE_LINE / move->size : 1,
                         .work = move_block};
  int64_t words = tauto_ceil_div(blocks.rows * blocks.columns * move->size, WORD);
  if (words <= SMALL_MATRIX)
    blocks = (tauto_blocks){.matrices = 1, .rows = blocks.matrices, .columns = 1, .cost = words, .work = move_matrices};
  tauto_for_blocks(cpu.threads, blocks, &(move_job){.isa = cpu.isa, .move = move, .x = x, .y = y});
}

/* The block's columns are words, of which the last may be incomplete. */
static void concat_block(const void *context, tauto_block b) {
  const move_job *j = context;
  const tauto_concat *c = j->concat;
  for (int64_t part = 0, start = 0; part < c->parts; start += c->widths[part++]) {
    int64_t width = c->widths[part], first = tauto_max(b.column * WORD, start),
            end = tauto_min((b.column + b.columns) * WORD, start + width);
    if (first < end)
      j->isa->move(
          &(tauto_strided_copy){
              .size = end - first, .rows = 1, .columns = b.rows, .x_column = width, .y_column = c->total},
          j->parts[part] + b.row * width + first - start, j->y + b.row * c->total + first);
  }
}

void tauto_concat_run(tauto_cpu cpu, const tauto_concat *concat, const char *const *x, char *y) {
  tauto_blocks blocks = {
      .matrices = 1, .rows = concat->rows, .columns = tauto_ceil_div(concat->total, WORD), .work = concat_block};
  tauto_for_blocks(cpu.threads, blocks, &(move_job){.isa = cpu.isa, .concat = concat, .parts = x, .y = y});
}

void tauto_remap_find_run(tauto_remap *remap) {
  enum { SHORTEST_RUN = 8 };
  const int64_t *sources = remap->sources[remap->rank - 1];
  int64_t count = remap->dims[remap->rank - 1], first = count / 2, end = first + 1;
  while (first > 0 && sources[first - 1] + 1 == sources[first]) first--;
  while (end < count && sources[end - 1] + 1 == sources[end]) end++;
  if (end - first < SHORTEST_RUN) return;
  remap->run_first = first;
  remap->run_end = end;
}

static void remap_block(const void *context, tauto_block b) {
  const move_job *j = context;
  const tauto_remap *r = j->remap;
  int last = r->rank - 1;
  int64_t index[TAUTO_MAX_RANK];
  tauto_picks picks = {.size = r->size,
                       .count = b.columns,
                       .sources = r->sources[last] + b.column,
                       .run_first = tauto_clamp(r->run_first - b.column, 0, b.columns),
                       .run_end = tauto_clamp(r->run_end - b.column, 0, b.columns)};
  const char *before = NULL;
  tauto_index_of(b.row, r->dims, last, index);
  for (int64_t row = b.row; row < b.row + b.rows; row++, tauto_next_index(index, r->dims, last)) {
    const char *x = j->x;
    for (int axis = 0; axis < last; axis++)
      x += (r->sources[axis] ? r->sources[axis][index[axis]] : index[axis]) * r->steps[axis];
    char *y = j->y + (row * r->dims[last] + b.column) * r->size;
    if (x == before) /* as when an image grows */
      memcpy(y, y - r->dims[last] * r->size, (size_t)(b.columns * r->size));
    else
      j->isa->pick(&picks, x, y);
    before = x;
  }
}

void tauto_remap_run(tauto_cpu cpu, const tauto_remap *remap, const char *x, char *y) {
  tauto_blocks blocks = {.matrices = 1,
                         .rows = tauto_product(remap->dims, remap->rank - 1),
                         .columns = remap->dims[remap->rank - 1],
                         .cost = remap->size / WORD,
                         .work = remap_block};
  tauto_for_blocks(cpu.threads, blocks, &(move_job){.isa = cpu.isa, .remap = remap, .x = x, .y = y});
}
