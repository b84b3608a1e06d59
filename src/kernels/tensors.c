#include "kernels/tensors.h"

#include <string.h>

#include "base/numbers.h"
#include "kernels/blocks.h"

/* What a block's worker needs; each kernel uses some of it. */
typedef struct {
  const tauto_isa *isa;
  const void *shape;
  const float *x, *other;
  float *y;
  int kind;
  tauto_function function;
} job;

void tauto_walk_simplify(tauto_walk *walk) {
  tauto_walk simple = {0};
  for (int axis = 0; axis < walk->rank; axis++) {
    int64_t size = walk->dims[axis];
    if (size == 1) continue;
    int last = simple.rank - 1;
    if (last < 0 || simple.steps[0][last] != size * walk->steps[0][axis] ||
        simple.steps[1][last] != size * walk->steps[1][axis])
      simple.dims[last = simple.rank++] = 1;
    simple.dims[last] *= size;
    for (int operand = 0; operand < 2; operand++) simple.steps[operand][last] = walk->steps[operand][axis];
  }
  *walk = simple;
  if (simple.rank >= 2) return;
  *walk = (tauto_walk){2, {1, tauto_max(simple.dims[0], 1)}, {{0, simple.steps[0][0]}, {0, simple.steps[1][0]}}};
}

/* The offset of the index-th cell, in row-major order, of the first `rank` axes. */
static int64_t offset_at(int64_t index, const int64_t *dims, const int64_t *steps, int rank) {
  int64_t offset = 0;
  for (int axis = rank - 1; axis >= 0; index /= dims[axis--]) offset += index % dims[axis] * steps[axis];
  return offset;
}

static void map_block(const void *context, tauto_block b) {
  const job *j = context;
  j->isa->map(j->function, j->x + b.column, j->y + b.column, 1, b.columns, b.columns);
}

void tauto_run_map(tauto_device device, tauto_function function, const float *x, float *y, int64_t count) {
  tauto_for_blocks(device.threads, (tauto_blocks){1, 1, count, .work = map_block},
                   &(job){device.isa, .x = x, .y = y, .function = function});
}

static tauto_operand operand_of(const tauto_walk *walk, int which, const float *data, tauto_block b) {
  const int64_t *steps = walk->steps[which];
  int64_t row_step = steps[walk->rank - 2], column_step = steps[walk->rank - 1];
  data += offset_at(b.matrix, walk->dims, steps, walk->rank - 2) + b.row * row_step + b.column * column_step;
  return (tauto_operand){data, row_step, column_step};
}

/* A block of several rows is as wide as its matrix, so its part of y is contiguous. */
static void combine_block(const void *context, tauto_block b) {
  const job *j = context;
  const tauto_walk *walk = j->shape;
  float *y = j->y + (b.matrix * walk->dims[walk->rank - 2] + b.row) * walk->dims[walk->rank - 1] + b.column;
  j->isa->combine((tauto_combiner)j->kind, operand_of(walk, 0, j->x, b), operand_of(walk, 1, j->other, b), y, b.rows,
                  b.columns);
  if (j->function.kind) j->isa->map(j->function, y, y, b.rows, b.columns, b.columns);
}

static tauto_blocks blocks_of(const tauto_walk *walk, void (*work)(const void *, tauto_block)) {
  return (tauto_blocks){tauto_product(walk->dims, walk->rank - 2), walk->dims[walk->rank - 2],
                        walk->dims[walk->rank - 1], .work = work};
}

void tauto_run_combine(tauto_device device, tauto_combiner kind, tauto_function activation, const tauto_walk *walk,
                       const float *a, const float *b, float *y) {
  tauto_for_blocks(device.threads, blocks_of(walk, combine_block),
                   &(job){device.isa, walk, a, b, y, (int)kind, activation});
}

static void pool_block(const void *context, tauto_block b) {
  const job *j = context;
  const tauto_geometry *g = j->shape;
  for (int64_t row = b.row; row < b.row + b.rows; row++) {
    int64_t at[] = {row / g->out.size[1], row % g->out.size[1], b.column};
    float *y = j->y + b.matrix * g->out.sample_step + tauto_offset_of(at, g->out.step, TAUTO_SPATIAL);
    j->isa->pool((tauto_pool_kind)j->kind, g, j->x + b.matrix * g->in.sample_step, y, at, b.columns);
  }
}

void tauto_run_pool(tauto_device device, tauto_pool_kind kind, const tauto_geometry *g, const float *x, float *y) {
  int64_t cost = g->in.channels;
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) cost *= tauto_min(g->kernel[axis], g->in.size[axis]);
  tauto_blocks blocks = {g->batch, g->out.size[0] * g->out.size[1], g->out.size[2], cost, .work = pool_block};
  tauto_for_blocks(device.threads, blocks, &(job){device.isa, g, x, .y = y, .kind = (int)kind});
}

static void reduce_block(const void *context, tauto_block b) {
  const job *j = context;
  const tauto_axis_split *s = j->shape;
  int64_t kept = j->kind == TAUTO_SOFTMAX || j->kind == TAUTO_LOG_SOFTMAX ? s->length : 1;
  for (int64_t row = b.row; row < b.row + b.rows; row++)
    j->isa->reduce((tauto_reducer)j->kind, (tauto_lines){s->length, s->inner, b.columns},
                   j->x + row * s->length * s->inner + b.column, j->y + row * kept * s->inner + b.column);
}

void tauto_run_reduce(tauto_device device, tauto_reducer kind, tauto_axis_split x_shape, const float *x, float *y) {
  tauto_blocks blocks = {1, x_shape.outer, x_shape.inner, x_shape.length, .work = reduce_block};
  tauto_for_blocks(device.threads, blocks, &(job){device.isa, &x_shape, x, .y = y, .kind = (int)kind});
}

static void blend_block(const void *context, tauto_block b) {
  const job *j = context;
  const tauto_blend *blend = j->shape;
  int64_t inner = blend->x_shape.inner;
  const float *x = j->x + b.matrix * blend->x_shape.length * inner + b.column;
  for (int64_t row = b.row; row < b.row + b.rows; row++)
    j->isa->blend(blend->index + row * blend->taps, blend->weights + row * blend->taps, blend->taps, x, inner,
                  j->y + (b.matrix * blend->length + row) * inner + b.column, b.columns);
}

void tauto_run_blend(tauto_device device, const tauto_blend *blend, const float *x, float *y) {
  tauto_blocks blocks = {blend->x_shape.outer, blend->length, blend->x_shape.inner, blend->taps, .work = blend_block};
  tauto_for_blocks(device.threads, blocks, &(job){device.isa, blend, x, .y = y});
}

/* Here the walk's second operand is the output. */
static void gather_block(const void *context, tauto_block b) {
  const job *j = context;
  tauto_operand x = operand_of(j->shape, 0, j->x, b), target = operand_of(j->shape, 1, j->y, b);
  float *y = (float *)target.data;
  if (x.column_step == 1)
    j->isa->copy(x.data, x.row_step, y, target.row_step, b.rows, b.columns);
  else if (x.row_step == 1)
    j->isa->transpose(x.data, x.column_step, y, target.row_step, b.rows, b.columns);
  else
    for (int64_t row = 0; row < b.rows; row++)
      for (int64_t column = 0; column < b.columns; column++)
        memcpy(y + row * target.row_step + column, x.data + row * x.row_step + column * x.column_step, sizeof *y);
}

static void swap(int64_t *numbers, int i, int j) {
  int64_t kept = numbers[i];
  numbers[i] = numbers[j];
  numbers[j] = kept;
}

void tauto_run_gather(tauto_device device, const tauto_walk *walk, const float *x, float *y) {
  tauto_walk both = *walk;
  int rows = walk->rank - 2;
  tauto_dense_strides(walk->dims, walk->rank, both.steps[1]);
  bool transposes = walk->steps[0][rows + 1] != 1;
  for (int axis = 0; transposes && axis < rows; axis++) { /* the axis that is contiguous in x becomes the rows */
    if (both.steps[0][axis] != 1) continue;
    swap(both.dims, axis, rows);
    swap(both.steps[0], axis, rows);
    swap(both.steps[1], axis, rows);
  }
  tauto_blocks blocks = blocks_of(&both, gather_block);
  blocks.least_rows = transposes ? 2 * device.isa->lanes : 1;
  tauto_for_blocks(device.threads, blocks, &(job){device.isa, &both, x, .y = y});
}

typedef struct {
  int parts;
  const int64_t *widths;
  const float *const *x;
  int64_t total;
} concatenation;

static void concat_block(const void *context, tauto_block b) {
  const job *j = context;
  const concatenation *c = j->shape;
  for (int64_t part = 0, start = 0; part < c->parts; start += c->widths[part++]) {
    int64_t width = c->widths[part], first = tauto_max(b.column, start),
            end = tauto_min(b.column + b.columns, start + width);
    if (first < end)
      j->isa->copy(c->x[part] + b.row * width + first - start, width, j->y + b.row * c->total + first, c->total, b.rows,
                   end - first);
  }
}

void tauto_run_concat(tauto_device device, int64_t rows, int parts, const int64_t *widths, const float *const *x,
                      float *y) {
  concatenation c = {parts, widths, x, 0};
  for (int part = 0; part < parts; part++) c.total += widths[part];
  tauto_for_blocks(device.threads, (tauto_blocks){1, rows, c.total, .work = concat_block},
                   &(job){device.isa, &c, .y = y});
}

static void remap_row(const job *j, int64_t row, tauto_block b) {
  const tauto_remap *r = j->shape;
  const int64_t *sources = r->sources[r->rank - 1];
  float *y = j->y + row * r->dims[r->rank - 1] * r->inner;
  const float *x = j->x;
  for (int axis = r->rank - 2; axis >= 0 && x; row /= r->dims[axis--]) {
    int64_t source = r->sources[axis][row % r->dims[axis]];
    x = source < 0 ? NULL : x + source * r->steps[axis];
  }
  for (int64_t cell = b.column, end = cell + b.columns, run; cell < end; cell += run) {
    run = 1;
    if (!x || sources[cell] < 0) {
      for (int64_t i = 0; i < r->inner; i++) memcpy(y + cell * r->inner + i, j->other, sizeof *y);
      continue;
    }
    while (cell + run < end && sources[cell + run] == sources[cell] + run) run++;
    j->isa->copy(x + sources[cell] * r->inner, 0, y + cell * r->inner, 0, 1, run * r->inner);
  }
}

static void remap_block(const void *context, tauto_block b) {
  for (int64_t row = b.row; row < b.row + b.rows; row++) remap_row(context, row, b);
}

void tauto_run_remap(tauto_device device, const tauto_remap *remap, const float *x, const float *fill, float *y) {
  tauto_blocks blocks = {1, tauto_product(remap->dims, remap->rank - 1), remap->dims[remap->rank - 1], remap->inner,
                         .work = remap_block};
  tauto_for_blocks(device.threads, blocks, &(job){device.isa, remap, x, fill, y});
}
