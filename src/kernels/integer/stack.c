#include "kernels/integer/stack.h"

#include <string.h>

#include "base/numbers.h"

/* The bytes of either operand that a task may keep. */
static const int64_t operand_budget = 160 << 10;

static int64_t row_bytes(const tauto_integer_stack *s) {
  return tauto_in_groups(s->microkernels, s->terms) * tauto_level_size(s->microkernels->input);
}

static tauto_row_blocks measure(const void *context) {
  const tauto_integer_stack *s = context;
  return (tauto_row_blocks){.count = s->products * tauto_ceil_div(s->rows, s->block_rows),
                            .rows = (double)s->block_rows,
                            .inputs = (double)s->block_rows * (double)row_bytes(s)};
}

static bool shrink(void *context) {
  tauto_integer_stack *s = context;
  int64_t units = tauto_ceil_div(s->rows, TAUTO_UNIT_ROWS), now = tauto_ceil_div(s->block_rows, TAUTO_UNIT_ROWS);
  if (now <= 2) return false;
  s->block_rows = tauto_ceil_div(units, tauto_more_pieces(units, now)) * TAUTO_UNIT_ROWS;
  return true;
}

static int64_t most_columns(const tauto_integer_stack *s) { return s->tasks.panels_per_task * TAUTO_INTEGER_SWEEP; }

/* A row of ones times the weights gives their totals. */
static tauto_status make_row_of_ones(tauto_integer_stack *s, tauto_arena *arena) {
  int64_t size = tauto_level_size(s->microkernels->input);
  char *row = tauto_arena_alloc(arena, tauto_in_lines(row_bytes(s)), 1);
  TAUTO_NEED_MEMORY(s->row_of_ones = row);
  for (int64_t i = 0; i < s->terms; i++) row[i * size] = 1;
  return TAUTO_OK;
}

tauto_status tauto_integer_stack_plan(tauto_integer_stack *s, const tauto_isa *isa, int threads, tauto_arena *arena) {
  enum { MOST_ROWS = 2048 };
  s->microkernels = tauto_integer_microkernels_for(isa, s->left_type);
  s->block_rows = s->rows;
  while ((s->block_rows * row_bytes(s) > operand_budget || s->block_rows > MOST_ROWS) && shrink(s)) continue;
  tauto_integer_cutting cutting = {.microkernels = s->microkernels,
                                   .width = s->width,
                                   .terms = s->terms,
                                   .results = 1,
                                   .measure = measure,
                                   .shrink = shrink,
                                   .context = s};
  s->tasks = tauto_share_sweeps(&cutting, threads);
  int64_t terms = tauto_in_groups(s->microkernels, s->terms);
  s->weights_at = TAUTO_CACHE_LINE;
  s->lists_at = s->weights_at + tauto_integer_room(tauto_in_lines(terms * most_columns(s)));
  s->rows_at = s->lists_at + tauto_in_lines(2 * most_columns(s) * (int64_t)sizeof(int32_t));
  s->table_at = s->rows_at + tauto_in_lines(s->block_rows * row_bytes(s));
  s->block_at = s->table_at + tauto_in_lines(s->block_rows * (int64_t)sizeof(int64_t));
  s->scratch_size = s->block_at + tauto_integer_block_scratch(s->microkernels, s->block_rows, terms);
  TAUTO_NEED_MEMORY(s->ones = tauto_make_ones(s->microkernels, 1, s->terms, arena));
  return make_row_of_ones(s, arena);
}

typedef struct {
  const tauto_isa *isa;
  const tauto_integer_stack *stack;
  const tauto_stack_operands *operands;
} multiplying;

static const int64_t at_start[TAUTO_UNIT_ROWS] = {0};

/* Packs some columns of one product's right operand, and finds their totals. */
static void pack_columns(const multiplying *m, int64_t product, tauto_columns columns, int32_t zero, char *scratch) {
  const tauto_integer_stack *s = m->stack;
  const tauto_integer_microkernels *k = s->microkernels;
  int64_t terms = tauto_in_groups(k, s->terms), count = columns.end - columns.first;
  int32_t *totals = (int32_t *)(scratch + s->lists_at), *zeros = totals + most_columns(s);
  tauto_level_packing packing = {.terms = s->terms,
                                 .term_step = s->right.row_step,
                                 .column_step = s->right.column_step,
                                 .group = k->group,
                                 .flip = s->right_type == TAUTO_UINT8 ? 0x80 : 0};
  tauto_integer_sums call = {
      .rows = {.data = s->row_of_ones, .at = at_start, .run_at = at_start, .count = 1, .runs = 1, .run_length = terms},
      .sums = (int32_t *)(scratch + s->block_at),
      .step = k->panel};
  if (k->release && terms > TAUTO_UNIT_TERMS) call.rows.run_length = (int64_t)tauto_in_lines(terms);
  for (int64_t column = 0; column < count; column += k->panel) {
    packing.columns = tauto_min(count - column, k->panel);
    call.width = packing.width = (packing.columns + k->lanes - 1) & -k->lanes;
    uint8_t *panel = (uint8_t *)scratch + s->weights_at + column * terms;
    const char *from = m->operands->right + s->right.at[product] + (columns.first + column) * packing.column_step;
    m->isa->pack_levels(&packing, (const uint8_t *)from, panel);
    call.weights = panel;
    k->sum(&call);
    for (int64_t i = 0; i < call.width; i++) {
      totals[column + i] = (int32_t)((uint32_t)call.sums[i] - (uint32_t)(s->terms * zero));
      zeros[column + i] = zero;
    }
  }
}

/* Finds some rows of one product's left operand, or copies them into the type and the length that they need. */
static tauto_integer_rows find_rows(const multiplying *m, int64_t product, int64_t first, tauto_level_form form,
                                    char *scratch) {
  const tauto_integer_stack *s = m->stack;
  int64_t *at = (int64_t *)(scratch + s->table_at), step = s->left.row_step;
  tauto_integer_rows rows = {.data = m->operands->left + s->left.at[product] + first * step,
                             .at = at,
                             .run_at = at_start,
                             .count = tauto_min(s->block_rows, s->rows - first),
                             .runs = 1,
                             .run_length = tauto_in_groups(s->microkernels, s->terms)};
  if (form.from != form.to || rows.run_length != s->terms) {
    tauto_level_reading reading = {.from = form.from,
                                   .to = form.to,
                                   .shift = form.shift,
                                   .rows = rows.count,
                                   .count = s->terms,
                                   .x_step = step,
                                   .y_step = row_bytes(s)};
    m->isa->read_levels(&reading, rows.data, scratch + s->rows_at);
    rows.data = scratch + s->rows_at;
    step = reading.y_step;
  }
  for (int64_t row = 0; row < rows.count; row++) at[row] = row * step;
  return rows;
}

static void run_task(const void *context, int64_t index, int worker) {
  const multiplying *m = context;
  const tauto_integer_stack *s = m->stack;
  const tauto_stack_operands *o = m->operands;
  /* The blocks of rows come last, so that a worker's next task is likely to need the same columns. */
  int64_t blocks = tauto_ceil_div(s->rows, s->block_rows), packed = index / blocks, product = packed / s->tasks.shares;
  int64_t first = index % blocks * s->block_rows;
  tauto_columns columns = tauto_sweeps_of(&s->tasks, s->width, packed);
  char *scratch = tauto_scratch_of(o->scratch, worker);
  int32_t zero = o->right_zero - (s->right_type == TAUTO_UINT8 ? 128 : 0);
  if (*(int64_t *)scratch != packed) pack_columns(m, product, columns, zero, scratch);
  *(int64_t *)scratch = packed;
  const int32_t *totals = (const int32_t *)(scratch + s->lists_at);
  tauto_level_form form = tauto_level_form_of(s->left_type, s->microkernels->input, o->left_zero);
  tauto_integer_rows rows = find_rows(m, product, first, form, scratch);
  tauto_multiply_block(
      &(tauto_integer_block){.isa = m->isa,
                             .microkernels = s->microkernels,
                             .matrix = &(tauto_integer_matrix){.weights = (const int8_t *)scratch + s->weights_at,
                                                               .terms = rows.run_length,
                                                               .totals = totals,
                                                               .zeros = zero ? totals + most_columns(s) : NULL,
                                                               .ones = zero ? s->ones : NULL},
                             .columns = {.end = columns.end - columns.first},
                             .rows = rows,
                             .even_rows = rows.count,
                             .zero = form.zero,
                             .results = {.epilogue = &s->epilogue,
                                         .y = o->y,
                                         .residual = o->residual,
                                         .channel = columns.first,
                                         .line_at = (int64_t[]){(product * s->rows + first) * s->width},
                                         .line_length = rows.count,
                                         .step = s->width,
                                         .scales = o->scale},
                             .scratch = scratch + s->block_at});
}

void tauto_integer_stack_run(tauto_cpu cpu, const tauto_integer_stack *stack, const tauto_stack_operands *operands) {
  for (int worker = 0; worker < tauto_threads_count(cpu.threads); worker++)
    *(int64_t *)tauto_scratch_of(operands->scratch, worker) = -1;
  tauto_parallel_for(cpu.threads, stack->tasks.count, run_task,
                     &(multiplying){.isa = cpu.isa, .stack = stack, .operands = operands});
}
