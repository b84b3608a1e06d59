#include "kernels/levels/lines.h"

#include <limits.h>

#include "base/numbers.h"
#include "kernels/core/blocks.h"

typedef struct {
  const tauto_isa *isa;
  union {
    const tauto_table_copy *copy;
    const tauto_level_resize *resize;
    const tauto_level_softmax *softmax;
    const tauto_level_search *search;
  };
  const uint8_t *x;
  void *y;
} line_job;

/* A block's columns are words, of which the last may be incomplete. */
enum { WORD = 4 };

static void look_up_block(const void *context, tauto_block b) {
  const line_job *j = context;
  const tauto_table_copy *c = j->copy;
  int64_t first = b.column * WORD;
  j->isa->look_up(c->table, j->x + b.row * c->x_step + first, c->x_step, (uint8_t *)j->y + b.row * c->y_step + first,
                  c->y_step, b.rows, tauto_min(b.columns * WORD, c->columns - first));
}

void tauto_table_copy_run(tauto_cpu cpu, const tauto_table_copy *copy, const uint8_t *x, uint8_t *y) {
  tauto_blocks blocks = {
      .matrices = 1, .rows = copy->rows, .columns = tauto_ceil_div(copy->columns, WORD), .work = look_up_block};
  tauto_for_blocks(cpu.threads, blocks, &(line_job){.isa = cpu.isa, .copy = copy, .x = x, .y = y});
}

/* A block's matrix is one row of the output, and its rows are pixels. */
static void resize_block(const void *context, tauto_block b) {
  const line_job *j = context;
  const tauto_linear_samples *samples = &j->resize->samples;
  int64_t at[TAUTO_RESIZE_COLUMNS];
  tauto_index_of(b.matrix, samples->out, TAUTO_RESIZE_COLUMNS, at);
  const uint8_t *x = j->x + at[TAUTO_RESIZE_OUTER] * samples->strides[TAUTO_RESIZE_OUTER] +
                     at[TAUTO_RESIZE_BETWEEN] * samples->strides[TAUTO_RESIZE_BETWEEN];
  tauto_level_resize_call call = j->resize->common;
  call.pixels = b.rows;
  call.channels = samples->out[TAUTO_RESIZE_INNER];
  call.row = samples->rows[at[TAUTO_RESIZE_ROWS]];
  call.columns = samples->columns + b.row;
  call.top = x + call.row.low * samples->strides[TAUTO_RESIZE_ROWS];
  call.bottom = x + call.row.high * samples->strides[TAUTO_RESIZE_ROWS];
  call.y = (uint8_t *)j->y + (b.matrix * samples->out[TAUTO_RESIZE_COLUMNS] + b.row) * call.channels;
  j->isa->resize_levels(&call);
}

void tauto_level_resize_run(tauto_cpu cpu, const tauto_level_resize *resize, const uint8_t *x, uint8_t *y) {
  const int64_t *out = resize->samples.out;
  tauto_blocks blocks = {.matrices = tauto_product(out, TAUTO_RESIZE_COLUMNS),
                         .rows = out[TAUTO_RESIZE_COLUMNS],
                         .columns = 1,
                         .cost = tauto_max(out[TAUTO_RESIZE_INNER] / 2, cpu.isa->lanes),
                         .least_rows = cpu.isa->lanes,
                         .work = resize_block};
  tauto_for_blocks(cpu.threads, blocks, &(line_job){.isa = cpu.isa, .resize = resize, .x = x, .y = y});
}

static void softmax_block(const void *context, tauto_block b) {
  const line_job *j = context;
  int64_t first = b.row * j->softmax->length;
  j->isa->softmax_levels(j->softmax, j->x + first, (char *)j->y + first * j->softmax->bits / CHAR_BIT, b.rows);
}

void tauto_level_softmax_run(tauto_cpu cpu, const tauto_level_softmax *softmax, const uint8_t *x, void *y,
                             int64_t rows) {
  tauto_blocks blocks = {.matrices = 1, .rows = rows, .columns = 1, .cost = 2 * softmax->length, .work = softmax_block};
  tauto_for_blocks(cpu.threads, blocks, &(line_job){.isa = cpu.isa, .softmax = softmax, .x = x, .y = y});
}

/* A block's columns are lines. */
static void search_block(const void *context, tauto_block b) {
  const line_job *j = context;
  const tauto_level_search *s = j->search;
  int64_t first = b.matrix * s->length * s->step + b.column * (s->step == 1 ? s->length : 1);
  j->isa->find_levels(s, j->x + first, (int64_t *)j->y + b.matrix * s->step + b.column, b.columns);
}

void tauto_level_search_run(tauto_cpu cpu, const tauto_level_search *search, const uint8_t *x, int64_t *y,
                            int64_t outer) {
  tauto_blocks blocks = {.matrices = search->step == 1 ? 1 : outer,
                         .rows = 1,
                         .columns = search->step == 1 ? outer : search->step,
                         .cost = search->length,
                         .work = search_block};
  tauto_for_blocks(cpu.threads, blocks, &(line_job){.isa = cpu.isa, .search = search, .x = x, .y = y});
}
