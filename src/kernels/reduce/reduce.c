#include "kernels/reduce/reduce.h"

#include "base/numbers.h"
#include "kernels/core/blocks.h"

typedef struct {
  const tauto_isa *isa;
  const tauto_reduction *reduction;
  const float *x;
  void *y;
} reduction_job;

/* Reduces a block's columns in `count` slabs of a tensor that begins at the slab `first` of the results. */
static void reduce_slabs(const reduction_job *j, const tauto_reduction *r, tauto_block b, const float *x, int64_t first,
                         int64_t count) {
  if (count) j->isa->reduce(r, count, b.columns, x + b.column, tauto_reduced_at(r, j->y, first, b.column));
}

static void reduce_lines(const void *context, tauto_block b) {
  const reduction_job *j = context;
  const tauto_reduction *r = j->reduction;
  reduce_slabs(j, r, b, j->x + b.row * r->x_shape.length * r->x_shape.inner, b.row, b.rows);
}

/* The block's matrix is a slab, and its rows are pieces, of which the last may be shorter. */
static void reduce_pieces(const void *context, tauto_block b) {
  const reduction_job *j = context;
  tauto_reduction r = *j->reduction;
  int64_t length = r.x_shape.length, whole = tauto_min(b.rows, length / r.piece - b.row);
  int64_t first = b.matrix * tauto_ceil_div(length, r.piece) + b.row;
  const float *x = j->x + (b.matrix * length + b.row * r.piece) * r.x_shape.inner;
  r.x_shape.length = r.piece;
  reduce_slabs(j, &r, b, x, first, whole);
  r.x_shape.length = length % r.piece;
  reduce_slabs(j, &r, b, x + whole * r.piece * r.x_shape.inner, first + whole, b.rows - whole);
}

void tauto_reduction_run(tauto_cpu cpu, const tauto_reduction *reduction, const float *x, void *y) {
  const tauto_axis_split *s = &reduction->x_shape;
  int64_t piece = reduction->piece, length = piece ? tauto_min(piece, s->length) : s->length;
  int64_t pieces = tauto_ceil_div(s->length, length);
  bool plenty = s->outer * pieces * s->inner >= (int64_t)TAUTO_MOST_LINES * tauto_threads_count(cpu.threads);
  tauto_blocks blocks = {.matrices = piece ? s->outer : 1,
                         .rows = piece ? pieces : s->outer,
                         .columns = s->inner,
                         .cost = length,
                         .least_rows = s->inner == 1 ? tauto_lines_in_cache(length) : 1,
                         .least_columns = plenty ? TAUTO_MOST_LINES : TAUTO_MOST_LINES / 2,
                         .work = piece ? reduce_pieces : reduce_lines};
  tauto_for_blocks(cpu.threads, blocks, &(reduction_job){.isa = cpu.isa, .reduction = reduction, .x = x, .y = y});
}
