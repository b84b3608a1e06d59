#include "kernels/attention/attention.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "kernels/gemm/tasks.h"

/* A worker's scratch begins with the matrices that it has packed, which the next task mostly needs again. */
typedef struct {
  const float *keys, *values;
} packed_head;

/* ---- Planning ---- */

static void cut_queries(tauto_attention *a, int threads) {
  /* Short rows of scores stay in the first-level cache. Long ones cannot, as each panel must serve enough of them. */
  enum { CACHED_SCORES = 6 * 1024, LEAST_ROWS = 30, ROW_MULTIPLE = 6 };
  int64_t blocks = tauto_ceil_div(a->queries, tauto_max(CACHED_SCORES / a->score_step, LEAST_ROWS));
  while (!tauto_tasks_are_balanced(a->heads * blocks, threads) && a->queries / (blocks + 1) >= LEAST_ROWS / 2) blocks++;
  a->block_rows = tauto_ceil_div(tauto_ceil_div(a->queries, blocks), ROW_MULTIPLE) * ROW_MULTIPLE;
  a->block_rows = tauto_min(a->block_rows, a->queries);
  a->blocks = tauto_ceil_div(a->queries, a->block_rows);
}

static tauto_status list_rows(tauto_attention *a, tauto_arena *arena) {
  int64_t rows = a->block_rows, *tables = tauto_arena_alloc(arena, 3 * (size_t)rows, sizeof *tables);
  TAUTO_NEED_MEMORY(tables);
  for (int64_t row = 0; row < rows; row++) {
    tables[row] = row * a->depth;
    tables[rows + row] = row * a->score_step;
    tables[2 * rows + row] = row * a->width;
  }
  a->query_at = tables;
  a->score_at = tables + rows;
  a->output_at = tables + 2 * rows;
  return TAUTO_OK;
}

static size_t reserve(tauto_attention *a, size_t bytes) {
  size_t at = a->scratch_size;
  a->scratch_size += tauto_round_up(bytes, TAUTO_CACHE_LINE);
  return at;
}

tauto_status tauto_attention_plan(tauto_attention *a, const tauto_isa *isa, int threads, tauto_arena *arena) {
  const tauto_gemm_microkernels *microkernels = isa->gemm[TAUTO_FLOAT32];
  a->packed_keys =
      (tauto_packed_weights){.microkernels = microkernels, .matrices = 1, .terms = a->depth, .width = a->keys};
  a->packed_values =
      (tauto_packed_weights){.microkernels = microkernels, .matrices = 1, .terms = a->keys, .width = a->width};
  TAUTO_TRY(tauto_packed_lay_out(&a->packed_keys));
  TAUTO_TRY(tauto_packed_lay_out(&a->packed_values));
  TAUTO_TRY(tauto_list_dense_terms(a->depth, arena, &a->depth_terms));
  TAUTO_TRY(tauto_list_dense_terms(a->keys, arena, &a->key_terms));
  /* An odd number of cache lines spreads the rows over the cache's sets. */
  a->score_step = (tauto_ceil_div(a->keys, TAUTO_LINE_FLOATS) | 1) * TAUTO_LINE_FLOATS;
  cut_queries(a, threads);
  reserve(a, sizeof(packed_head));
  a->keys_at = reserve(a, a->packed_keys.bytes);
  a->values_at = reserve(a, a->packed_values.bytes);
  a->queries_at = reserve(a, (size_t)(a->block_rows * a->depth) * sizeof(float));
  a->scores_at = reserve(a, (size_t)(a->block_rows * a->score_step) * sizeof(float));
  a->totals_at = reserve(a, tauto_max_size(tauto_totals_size(&a->packed_keys, a->block_rows),
                                           tauto_totals_size(&a->packed_values, a->block_rows)));
  return list_rows(a, arena);
}

/* ---- Running ---- */

typedef struct {
  const tauto_isa *isa;
  const tauto_attention *attention;
  const tauto_attention_operands *operands;
} attention_job;

/* Some queries of one head. */
typedef struct {
  attention_job job;
  char *scratch;
  int64_t head, row, rows;
  int64_t first; /* the number of the first query among those of all heads */
} attention_task;

/* `call` describes the rows. If there are several, they are the task's scores. */
static void run_stages(const attention_task *t, tauto_attention_part part, tauto_adjust_call call) {
  const tauto_attention *a = t->job.attention;
  for (int i = 0; i < a->stage_count; i++) {
    const tauto_attention_stage *stage = &a->stages[i];
    if (stage->part != part) continue;
    call.operand = t->job.operands->stages[i];
    call.operand_at = stage->operand_at ? stage->operand_at + t->first : NULL;
    tauto_run_stage(t->job.isa, &stage->stage, &call, a->score_step);
  }
}

static void scale(const attention_task *t, tauto_attention_part part, size_t at, int64_t count) {
  tauto_adjust_call all = {.rows = 1, .columns = count, .x = (float *)(t->scratch + at), .x_at = (int64_t[]){0}};
  run_stages(t, part, all);
}

static void load_queries(const attention_task *t) {
  const tauto_attention *a = t->job.attention;
  const float *q = t->job.operands->q + a->q.at[t->head] + t->row * a->q.row_step;
  float *queries = (float *)(t->scratch + a->queries_at);
  if (a->q.column_step == 1)
    t->job.isa->copy(q, a->q.row_step, queries, a->depth, t->rows, a->depth);
  else
    t->job.isa->transpose(q, a->q.column_step, queries, a->depth, t->rows, a->depth);
  scale(t, TAUTO_ON_QUERIES, a->queries_at, t->rows * a->depth);
}

/* A head's keys or values, as the right operand of a product. */
typedef struct {
  tauto_packed_weights weights; /* without data if they stay where they are */
  const tauto_matrices *layout;
  const float *matrix;
  float factor; /* of those that stay */
} right_operand;

/* Packs the operand so many bytes into the scratch. It returns false if that is where the worker holds it already. */
static bool pack(const attention_task *t, right_operand *w, size_t at, const float **held) {
  float *to = (float *)(t->scratch + at);
  w->weights.data = to;
  if (*held == w->matrix) return false;
  for (int64_t column = 0; column < w->weights.width; column += w->weights.panel)
    tauto_pack_panel(&w->weights, w->matrix, w->layout, column, to + column * w->weights.terms);
  *held = w->matrix;
  return true;
}

static right_operand load_keys(const attention_task *t) {
  const tauto_attention *a = t->job.attention;
  right_operand keys = {
      .weights = a->packed_keys, .layout = &a->k, .matrix = t->job.operands->k + a->k.at[t->head], .factor = 1};
  bool stay = a->queries <= TAUTO_FEW_ROWS;
  for (int i = 0; i < a->stage_count; i++) {
    if (a->stages[i].part != TAUTO_ON_KEYS) continue;
    stay &= a->stages[i].stage.adjustment.operation == TAUTO_MUL;
    keys.factor = *(const float *)t->job.operands->stages[i];
  }
  if (!stay && pack(t, &keys, a->keys_at, &((packed_head *)t->scratch)->keys))
    scale(t, TAUTO_ON_KEYS, a->keys_at, tauto_matrix_step(&a->packed_keys));
  return keys;
}

static right_operand load_values(const attention_task *t) {
  const tauto_attention *a = t->job.attention;
  right_operand values = {
      .weights = a->packed_values, .layout = &a->v, .matrix = t->job.operands->v + a->v.at[t->head], .factor = 1};
  if (a->queries > TAUTO_FEW_ROWS) pack(t, &values, a->values_at, &((packed_head *)t->scratch)->values);
  return values;
}

/* `call` describes the inputs and the outputs. */
static void multiply(const attention_task *t, right_operand w, tauto_panel panel, tauto_gemm_call call) {
  static const float no_bias[TAUTO_WIDEST_PANEL];
  float *y = call.output;
  call.rows = t->rows;
  call.totals = t->scratch + t->job.attention->totals_at;
  call.epilogue = (tauto_panel_epilogue){.bias = no_bias, .low = -INFINITY, .high = INFINITY};
  panel.weights = &w.weights;
  panel.microkernel = w.weights.microkernels->dense;
  for (; panel.column < w.weights.width; panel.column += w.weights.panel) {
    call.columns = tauto_panel_columns(&w.weights, panel.column);
    call.output = y + panel.column;
    if (w.weights.data)
      tauto_multiply_panel(&panel, &call);
    else
      tauto_multiply_unpacked(&panel, w.matrix, w.layout, w.factor, &call);
  }
}

static void weigh(const attention_task *t, float *scores) {
  const tauto_attention *a = t->job.attention;
  tauto_adjust_call block = {.rows = t->rows, .columns = a->keys, .x = scores, .x_at = a->score_at};
  run_stages(t, TAUTO_ON_SCORES, block);
  for (int64_t row = 0; row < t->rows; row++)
    t->job.isa->reduce(&(tauto_reduction){.kind = TAUTO_SOFTMAX, .x_shape = {1, a->keys, 1}}, 1, 1,
                       scores + a->score_at[row], scores + a->score_at[row]);
  /* A NaN in a row's sum reaches all of its weights. */
  for (int64_t row = 0; a->clears_nan && row < t->rows; row++)
    if (isnan(scores[a->score_at[row]])) memset(scores + a->score_at[row], 0, (size_t)a->keys * sizeof *scores);
  run_stages(t, TAUTO_ON_WEIGHTS, block);
}

static void run_task(const void *context, int64_t index, int worker) {
  const attention_job *job = context;
  const tauto_attention *a = job->attention;
  attention_task t = {.job = *job,
                      .scratch = tauto_scratch_of(job->operands->scratch, worker),
                      .head = index / a->blocks,
                      .row = index % a->blocks * a->block_rows};
  t.rows = tauto_min(a->block_rows, a->queries - t.row);
  t.first = t.head * a->queries + t.row;
  float *scores = (float *)(t.scratch + a->scores_at);
  load_queries(&t);
  multiply(
      &t, load_keys(&t), (tauto_panel){.terms = &a->depth_terms, .outputs_are_cached = true},
      (tauto_gemm_call){
          .input = t.scratch + a->queries_at, .input_at = a->query_at, .output = scores, .output_at = a->score_at});
  weigh(&t, scores);
  multiply(&t, load_values(&t), (tauto_panel){.terms = &a->key_terms},
           (tauto_gemm_call){.input = scores,
                             .input_at = a->score_at,
                             .output = job->operands->y + (a->y_rows ? 0 : t.first * a->width),
                             .output_at = a->y_rows ? a->y_rows + t.first : a->output_at});
}

void tauto_attention_run(tauto_cpu cpu, const tauto_attention *attention, const tauto_attention_operands *operands) {
  for (int worker = 0; worker < tauto_threads_count(cpu.threads); worker++)
    *(packed_head *)tauto_scratch_of(operands->scratch, worker) = (packed_head){0};
  tauto_parallel_for(cpu.threads, attention->heads * attention->blocks, run_task,
                     &(attention_job){.isa = cpu.isa, .attention = attention, .operands = operands});
}
