#include "kernels/gemm/gemm.h"

#include "base/assert.h"
#include "base/numbers.h"
#include "kernels/gemm/low_bits.h"

/* ---- Planning ---- */

static void cut_rows(tauto_gemm *gemm, int64_t blocks) {
  gemm->block_rows = tauto_ceil_div(gemm->rows, blocks);
  gemm->blocks = tauto_ceil_div(gemm->rows, gemm->block_rows);
}

static tauto_row_blocks measure(const void *context) {
  const tauto_gemm *gemm = context;
  double rows = (double)gemm->block_rows;
  return (tauto_row_blocks){.count = gemm->products * gemm->blocks,
                            .rows = rows,
                            .inputs = rows * (double)gemm->weights.terms,
                            .outputs = rows * (double)tauto_panel_columns(&gemm->weights, 0)};
}

static bool shrink(void *context) {
  tauto_gemm *gemm = context;
  int64_t before = gemm->block_rows, together = tauto_rows_together(&gemm->weights);
  if (before <= together) return false;
  cut_rows(gemm, tauto_more_pieces(gemm->rows, before));
  if (together == 1) return true;
  gemm->block_rows = tauto_min(tauto_ceil_div(gemm->block_rows, together), (before - 1) / together) * together;
  gemm->blocks = tauto_ceil_div(gemm->rows, gemm->block_rows);
  return true;
}

tauto_status tauto_gemm_plan(tauto_gemm *gemm, int threads, tauto_arena *arena) {
  const tauto_packed_weights *weights = &gemm->weights;
  TAUTO_ASSERT(gemm->rows > 0 && (gemm->products == 1 || gemm->input_at));
  cut_rows(gemm, 1);
  while (!tauto_blocks_fit_cache(measure(gemm), TAUTO_TASK_INPUTS) && shrink(gemm)) continue;
  tauto_cutting cutting = {
      .weights = weights, .terms = (double)weights->terms, .measure = measure, .shrink = shrink, .context = gemm};
  gemm->tasks = tauto_share_panels(&cutting, threads);
  gemm->tables_at = tauto_totals_size(weights, gemm->block_rows);
  /* The tables begin with the number of the block whose rounded rows the worker holds. */
  size_t tables = (1 + 2 * (size_t)gemm->block_rows) * sizeof(int64_t);
  gemm->panel_at = gemm->rounded_at = gemm->tables_at + tauto_round_up(tables, TAUTO_CACHE_LINE);
  if (tauto_rounding_for(weights)) gemm->panel_at += tauto_rounded_rows_size(weights, gemm->block_rows);
  /* A panel that a task packs itself stays in its cache, which is better unless many blocks would do so. */
  bool in_tasks = !weights->data && (gemm->products > 1 || gemm->blocks <= 2);
  int64_t panel_bytes = tauto_panel_width(weights, 0) * weights->rounded_terms * weights->microkernels->weight_size;
  gemm->scratch_size = gemm->panel_at + (in_tasks ? (size_t)panel_bytes : 0);
  gemm->temporary_size = weights->data || in_tasks ? 0 : weights->bytes;
  return tauto_list_matrix_terms(weights, arena, &gemm->terms);
}

/* ---- Running ---- */

typedef struct {
  const tauto_isa *isa;
  const tauto_gemm *gemm;
  const tauto_gemm_operands *operands;
  tauto_packed_weights weights;
} gemm_job;

/* Some rows of one product. */
typedef struct {
  const gemm_job *job;
  char *scratch;
  int64_t product;
  tauto_gemm_call call; /* with the rows and their tables */
} gemm_task;

static int64_t *held_block(const tauto_gemm *gemm, char *scratch) { return (int64_t *)(scratch + gemm->tables_at); }

static void describe_rows(gemm_task *t, int64_t first) {
  const tauto_gemm *gemm = t->job->gemm;
  int64_t rows = tauto_min(gemm->block_rows, gemm->rows - first), terms = gemm->weights.terms,
          width = gemm->weights.width;
  int64_t *input_at = held_block(gemm, t->scratch) + 1, *output_at = input_at + rows;
  int64_t x_row = (gemm->input_at ? gemm->input_at[t->product] / terms : 0) + first,
          y_row = t->product * gemm->rows + first;
  for (int64_t row = 0; row < rows; row++) {
    input_at[row] = (x_row + row) * terms;
    output_at[row] = (y_row + row) * width;
  }
  t->call = (tauto_gemm_call){.rows = rows,
                              .input = t->job->operands->x,
                              .input_at = gemm->x_rows ? gemm->x_rows + x_row : input_at,
                              .totals = t->scratch,
                              .output_at = gemm->y_rows ? gemm->y_rows + y_row : output_at};
  t->call.residual_at = t->call.output_at;
}

/* Makes the call read a rounded copy of its rows, which the worker keeps while its tasks are in one block. */
static void round_rows(gemm_task *t, int64_t block) {
  const tauto_gemm *gemm = t->job->gemm;
  const tauto_packed_weights *weights = &gemm->weights;
  tauto_gemm_call *call = &t->call;
  char *rounded = t->scratch + gemm->rounded_at;
  int64_t *held = held_block(gemm, t->scratch), *input_at = held + 1, together = gemm->x_rows ? 1 : call->rows;
  call->row_step = tauto_rounded_step(weights->terms);
  bool is_held = gemm->tasks.shares > 1 && *held == block;
  for (int64_t row = 0; row < call->rows && !is_held; row += together)
    tauto_round_rows(weights, (const float *)call->input + call->input_at[row], weights->terms, together,
                     weights->terms, rounded + row * call->row_step * tauto_read_size(weights));
  *held = block;
  for (int64_t row = 0; row < call->rows; row++) input_at[row] = row * call->row_step;
  call->input = rounded;
  call->input_at = input_at;
}

static void multiply(gemm_task *t, int64_t column) {
  const tauto_gemm *gemm = t->job->gemm;
  const tauto_gemm_operands *operands = t->job->operands;
  tauto_packed_weights weights = t->job->weights;
  const tauto_gemm_microkernels *microkernels = weights.microkernels;
  tauto_panel panel = {
      .weights = &weights, .column = column, .terms = &gemm->terms, .microkernel = microkernels->dense};
  tauto_gemm_call *call = &t->call;
  call->columns = tauto_panel_columns(&weights, column);
  call->epilogue = tauto_epilogue_at(&gemm->epilogue, column);
  call->output = (char *)operands->y + column * microkernels->output_size;
  if (operands->residual) call->residual = (const char *)operands->residual + column * microkernels->output_size;
  if (weights.low_bits.bits) {
    tauto_multiply_low_bit_panel(t->job->isa, &weights, column, call);
    return;
  }
  if (!weights.data) {
    const char *matrix = (const char *)operands->w + gemm->w.at[t->product] * tauto_unpacked_size(microkernels);
    if (call->rows <= TAUTO_FEW_ROWS && microkernels->unpacked) {
      tauto_multiply_unpacked(&panel, matrix, &gemm->w, 1, call);
      return;
    }
    /* The panel becomes a matrix of its own. */
    tauto_pack_panel(&weights, matrix, &gemm->w, column, t->scratch + gemm->panel_at);
    weights.data = t->scratch + gemm->panel_at;
    weights.rounded_width = tauto_panel_width(&weights, column);
    weights.width = call->columns;
    panel.column = 0;
  }
  tauto_multiply_panel(&panel, call);
}

static void run_stages(const gemm_task *t, tauto_columns columns) {
  const tauto_gemm *gemm = t->job->gemm;
  const tauto_gemm_operands *operands = t->job->operands;
  int64_t step = gemm->y_rows ? 0 : gemm->weights.width;
  tauto_adjust_call call = {.rows = t->call.rows,
                            .columns = columns.end - columns.first,
                            .x = (float *)operands->y + columns.first,
                            .x_at = t->call.output_at};
  if (gemm->epilogue.function.kind)
    tauto_run_stage(t->job->isa, &(tauto_product_stage){.function = gemm->epilogue.function}, &call, step);
  for (int i = 0; i < gemm->stage_count; i++) {
    const tauto_product_stage *stage = &gemm->stages[i].stage;
    int64_t size = stage->adjustment.operation == TAUTO_WHERE ? 1 : (int64_t)sizeof(float);
    call.operand = operands->stages[i];
    if (!stage->adjustment.by_row) call.operand = (const char *)call.operand + columns.first * size;
    call.operand_at = gemm->stages[i].like_output ? call.x_at : NULL;
    tauto_run_stage(t->job->isa, stage, &call, step);
  }
}

static void run_task(const void *context, int64_t index, int worker) {
  const gemm_job *job = context;
  const tauto_gemm *gemm = job->gemm;
  int64_t block = index / gemm->tasks.shares;
  gemm_task t = {
      .job = job, .scratch = tauto_scratch_of(job->operands->scratch, worker), .product = block / gemm->blocks};
  describe_rows(&t, block % gemm->blocks * gemm->block_rows);
  if (tauto_rounding_for(&job->weights)) round_rows(&t, block);
  tauto_columns columns = tauto_task_columns(&gemm->tasks, &job->weights, index);
  tauto_begin_products(&job->weights);
  for (int64_t column = columns.first; column < columns.end; column += job->weights.panel) {
    multiply(&t, column);
    if (!gemm->tasks.maps_last) run_stages(&t, (tauto_columns){.first = column, .end = column + t.call.columns});
  }
  tauto_end_products(&job->weights);
  if (gemm->tasks.maps_last) run_stages(&t, columns);
}

void tauto_gemm_run(tauto_cpu cpu, const tauto_gemm *gemm, const tauto_gemm_operands *operands) {
  gemm_job job = {.isa = cpu.isa, .gemm = gemm, .operands = operands, .weights = gemm->weights};
  if (gemm->temporary_size) {
    tauto_pack_matrices(&job.weights, operands->w, &gemm->w, operands->temporary, cpu.threads);
    job.weights.data = operands->temporary;
  }
  if (tauto_rounding_for(&job.weights) && gemm->tasks.shares > 1)
    for (int worker = 0; worker < tauto_threads_count(cpu.threads); worker++)
      *held_block(gemm, tauto_scratch_of(operands->scratch, worker)) = -1;
  tauto_parallel_for(cpu.threads, gemm->tasks.count, run_task, &job);
}
