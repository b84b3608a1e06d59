#include "kernels/gemm/gemm.h"

#include "base/assert.h"
#include "base/numbers.h"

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
  if (gemm->block_rows == 1) return false;
  cut_rows(gemm, tauto_more_pieces(gemm->rows, gemm->block_rows));
  return true;
}

tauto_status tauto_gemm_plan(tauto_gemm *gemm, int threads, tauto_arena *arena) {
  const tauto_packed_weights *weights = &gemm->weights;
  TAUTO_ASSERT(gemm->rows > 0 && (gemm->products == 1 || (gemm->input_at && gemm->matrix_of)));
  cut_rows(gemm, 1);
  while (!tauto_blocks_fit_cache(measure(gemm), TAUTO_TASK_INPUTS) && shrink(gemm)) continue;
  tauto_cutting cutting = {
      .weights = weights, .terms = (double)weights->terms, .measure = measure, .shrink = shrink, .context = gemm};
  gemm->tasks = tauto_share_panels(&cutting, threads);
  gemm->tables_at = tauto_totals_size(weights, gemm->block_rows);
  gemm->scratch_size = gemm->tables_at + 2 * (size_t)gemm->block_rows * sizeof(int64_t);
  gemm->temporary_size = weights->data ? 0 : weights->bytes;
  return tauto_list_dense_terms(weights->terms, arena, &gemm->terms);
}

/* ---- Running ---- */

typedef struct {
  const tauto_isa *isa;
  const tauto_gemm *gemm;
  const tauto_gemm_operands *operands;
  tauto_packed_weights weights;
} gemm_job;

/* Describes `rows` dense rows to the microkernel, with tables in the scratch. */
static tauto_gemm_call call_for_rows(const tauto_gemm *gemm, int64_t rows, char *scratch) {
  int64_t *input_at = (int64_t *)(scratch + gemm->tables_at), *output_at = input_at + rows;
  for (int64_t row = 0, terms = gemm->weights.terms, width = gemm->weights.width; row < rows; row++) {
    input_at[row] = row * terms;
    output_at[row] = row * width;
  }
  return (tauto_gemm_call){
      .rows = rows, .input_at = input_at, .totals = scratch, .residual_at = output_at, .output_at = output_at};
}

static void apply_function(const gemm_job *job, void *y, int64_t rows, int64_t columns) {
  tauto_function function = job->gemm->epilogue.function;
  if (function.kind) job->isa->map(function, y, y, rows, columns, job->weights.width);
}

static void run_task(const void *context, int64_t index, int worker) {
  const gemm_job *job = context;
  const tauto_gemm *gemm = job->gemm;
  const tauto_gemm_operands *operands = job->operands;
  const tauto_packed_weights *weights = &job->weights;
  const tauto_gemm_microkernels *microkernels = weights->microkernels;
  int64_t block = index / gemm->tasks.shares, product = block % gemm->products;
  int64_t row = block / gemm->products * gemm->block_rows, rows = tauto_min(gemm->block_rows, gemm->rows - row);
  int64_t input_at = (gemm->input_at ? gemm->input_at[product] : 0) + row * weights->terms;
  int64_t output_at = (product * gemm->rows + row) * weights->width, size = microkernels->output_size;
  tauto_gemm_call call = call_for_rows(gemm, rows, tauto_scratch_of(operands->scratch, worker));
  call.input = (const char *)operands->x + input_at * microkernels->input_size;
  tauto_panel panel = {.weights = weights,
                       .matrix_at = gemm->matrix_of ? gemm->matrix_of[product] * tauto_matrix_step(weights) : 0,
                       .terms = &gemm->terms,
                       .microkernel = microkernels->dense};
  tauto_columns columns = tauto_task_columns(&gemm->tasks, weights, index);
  for (panel.column = columns.first; panel.column < columns.end; panel.column += weights->panel) {
    call.columns = tauto_panel_columns(weights, panel.column);
    call.epilogue = tauto_epilogue_at(&gemm->epilogue, panel.column);
    call.output = (char *)operands->y + (output_at + panel.column) * size;
    if (operands->residual) call.residual = (const char *)operands->residual + (output_at + panel.column) * size;
    tauto_multiply_panel(&panel, &call);
    if (!gemm->tasks.maps_last) apply_function(job, call.output, rows, call.columns);
  }
  if (gemm->tasks.maps_last)
    apply_function(job, (char *)operands->y + (output_at + columns.first) * size, rows, columns.end - columns.first);
}

void tauto_gemm_run(tauto_cpu cpu, const tauto_gemm *gemm, const tauto_gemm_operands *operands) {
  gemm_job job = {.isa = cpu.isa, .gemm = gemm, .operands = operands, .weights = gemm->weights};
  if (!job.weights.data) {
    int64_t width = job.weights.width;
    tauto_weight_layout dense = {.matrix_step = job.weights.terms * width, .term_step = width, .column_step = 1};
    tauto_pack_matrices(&job.weights, operands->w, dense, operands->temporary, cpu.threads);
    job.weights.data = operands->temporary;
  }
  tauto_parallel_for(cpu.threads, gemm->tasks.count, run_task, &job);
}
