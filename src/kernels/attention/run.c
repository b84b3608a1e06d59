/* Runs the tasks of attention. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "kernels/attention/task.h"

/* `call` describes the rows. If there are several, they are the task's scores. */
static void run_stages(const tauto_attention_task *t, tauto_attention_part part, tauto_adjust_call call) {
  const tauto_attention *a = t->attention;
  for (int i = 0; i < a->stage_count; i++) {
    const tauto_attention_stage *stage = &a->stages[i];
    if (stage->part != part || i == a->addend) continue;
    call.operand = t->operands->stages[i];
    call.operand_at = stage->operand_at ? stage->operand_at + t->first : NULL;
    tauto_run_stage(t->isa, &stage->stage, &call, a->score_step);
  }
}

static void scale(const tauto_attention_task *t, tauto_attention_part part, size_t at, int64_t count) {
  tauto_adjust_call all = {.rows = 1, .columns = count, .x = (float *)(t->scratch + at), .x_at = (int64_t[]){0}};
  run_stages(t, part, all);
}

static void load_queries(const tauto_attention_task *t) {
  const tauto_attention *a = t->attention;
  const float *q = t->operands->q + a->q.at[t->head] + t->row * a->q.row_step;
  float *queries = (float *)(t->scratch + a->queries_at);
  if (a->q.column_step == 1)
    t->isa->copy(q, a->q.row_step, queries, a->depth, t->rows, a->depth);
  else
    t->isa->transpose(q, a->q.column_step, queries, a->depth, t->rows, a->depth);
  scale(t, TAUTO_ON_QUERIES, a->queries_at, t->rows * a->depth);
}

/* A head's keys or values, as the right operand of a product. */
typedef struct {
  tauto_packed_weights weights; /* without data if they stay where they are */
  const tauto_matrices *layout;
  const float *matrix;
  float factor; /* of those that stay */
} right_operand;

/* Returns what is known of a matrix that has just been found, with its numbers where they lie. */
static tauto_packed_matrix describe(const right_operand *w) {
  bool by_rows = w->layout->column_step == 1;
  return (tauto_packed_matrix){.source = w->matrix,
                               .floats = w->matrix,
                               .lines = by_rows ? w->weights.terms : w->weights.width,
                               .length = by_rows ? w->weights.width : w->weights.terms,
                               .step = by_rows ? w->layout->row_step : w->layout->column_step,
                               .magnitude = -1};
}

static void find_floats_at(tauto_packed_matrix *held, const void *floats, int64_t count) {
  held->floats = floats;
  held->lines = 1;
  held->length = count;
}

static void pack(const right_operand *w, const float *matrix, const tauto_matrices *layout, tauto_packed_matrix *held) {
  const tauto_packed_weights *weights = &w->weights;
  for (int64_t column = 0; column < weights->width; column += weights->panel)
    tauto_pack_panel(weights, matrix, layout, column,
                     (void *)tauto_packed_at(weights, column * weights->rounded_terms));
  if (!tauto_rounding_for(weights)) find_floats_at(held, weights->data, tauto_matrix_step(weights));
}

/* Keys are scaled before they are rounded, in a copy. */
static void scale_and_pack(const tauto_attention_task *t, const right_operand *keys, tauto_packed_matrix *held) {
  const tauto_attention *a = t->attention;
  float *scaled = (float *)(t->scratch + a->scaled_at);
  bool by_rows = a->k.column_step == 1;
  tauto_matrices layout = {.row_step = by_rows ? a->keys : 1, .column_step = by_rows ? 1 : a->depth};
  t->isa->copy(held->floats, held->step, scaled, held->length, held->lines, held->length);
  scale(t, TAUTO_ON_KEYS, a->scaled_at, a->keys * a->depth);
  find_floats_at(held, scaled, a->keys * a->depth);
  pack(keys, scaled, &layout, held);
}

static bool may_stay(const tauto_attention *a, const tauto_packed_weights *weights) {
  return a->queries <= TAUTO_FEW_ROWS && weights->microkernels->unpacked;
}

static right_operand load_keys(const tauto_attention_task *t) {
  const tauto_attention *a = t->attention;
  right_operand keys = {
      .weights = a->packed_keys, .layout = &a->k, .matrix = t->operands->k + a->k.at[t->head], .factor = 1};
  bool stay = may_stay(a, &keys.weights);
  for (int i = 0; i < a->stage_count; i++) {
    if (a->stages[i].part != TAUTO_ON_KEYS) continue;
    stay &= a->stages[i].stage.adjustment.operation == TAUTO_MUL;
    keys.factor = *(const float *)t->operands->stages[i];
  }
  if (stay) return keys;
  keys.weights.data = t->scratch + a->keys_at;
  tauto_packed_matrix *held = &((tauto_packed_head *)t->scratch)->keys;
  if (held->source == keys.matrix) return keys;
  *held = describe(&keys);
  if (a->scales_keys && tauto_rounding_for(&keys.weights)) {
    scale_and_pack(t, &keys, held);
  } else {
    pack(&keys, keys.matrix, keys.layout, held);
    scale(t, TAUTO_ON_KEYS, a->keys_at, tauto_matrix_step(&a->packed_keys));
  }
  return keys;
}

static right_operand load_values(const tauto_attention_task *t) {
  const tauto_attention *a = t->attention;
  right_operand values = {
      .weights = a->packed_values, .layout = &a->v, .matrix = t->operands->v + a->v.at[t->head], .factor = 1};
  if (may_stay(a, &values.weights)) return values;
  values.weights.data = t->scratch + a->values_at;
  tauto_packed_matrix *held = &((tauto_packed_head *)t->scratch)->values;
  if (held->source == values.matrix) return values;
  *held = describe(&values);
  pack(&values, values.matrix, values.layout, held);
  return values;
}

/* Returns the task's rows of so many terms, which are `step` apart, as the weights' microkernels read them. */
static const void *left_operand(const tauto_attention_task *t, const tauto_packed_weights *weights, const float *rows,
                                int64_t terms, int64_t step) {
  if (!tauto_rounding_for(weights)) return rows;
  char *rounded = t->scratch + t->attention->rounded_at;
  tauto_round_rows(weights, rows, step, t->rows, terms, rounded);
  return rounded;
}

/* Computes the panels that have the first `call.columns` columns. The call also describes the inputs and the outputs.
 */
static void multiply(const tauto_attention_task *t, right_operand w, tauto_panel panel, tauto_gemm_call call) {
  static const float no_bias[TAUTO_WIDEST_PANEL];
  float *y = call.output;
  const float *residual = call.residual;
  call.rows = t->rows;
  call.totals = t->scratch + t->attention->totals_at;
  call.epilogue = (tauto_panel_epilogue){.bias = no_bias, .low = -INFINITY, .high = INFINITY};
  call.row_step = tauto_rounded_step(w.weights.terms);
  panel.weights = &w.weights;
  panel.microkernel = w.weights.microkernels->dense;
  for (int64_t end = call.columns; panel.column < end; panel.column += w.weights.panel) {
    call.columns = tauto_panel_columns(&w.weights, panel.column);
    call.output = y + panel.column;
    if (residual) call.residual = residual + panel.column;
    if (w.weights.data)
      tauto_multiply_panel(&panel, &call);
    else
      tauto_multiply_unpacked(&panel, w.matrix, w.layout, w.factor, &call);
  }
}

static tauto_adjust_call scores_of(const tauto_attention_task *t, int64_t keys) {
  return (tauto_adjust_call){.rows = t->rows,
                             .columns = keys,
                             .x = (float *)(t->scratch + t->attention->scores_at),
                             .x_at = t->attention->score_at};
}

static void score(const tauto_attention_task *t, right_operand keys, tauto_adjust_call scores) {
  const tauto_attention *a = t->attention;
  tauto_gemm_call call = {
      .columns = scores.columns,
      .input = left_operand(t, &keys.weights, (float *)(t->scratch + a->queries_at), a->depth, a->depth),
      .input_at = a->query_at,
      .output = scores.x,
      .output_at = scores.x_at};
  if (a->addend >= 0) {
    call.residual = t->operands->stages[a->addend];
    call.residual_at = a->stages[a->addend].operand_at + t->first;
  }
  multiply(t, keys, (tauto_panel){.terms = &a->depth_terms, .outputs_are_cached = true}, call);
  run_stages(t, TAUTO_ON_SCORES, scores);
}

static void weigh(const tauto_attention_task *t, tauto_adjust_call scores) {
  t->isa->softmax(scores.x, scores.x, scores.rows, scores.columns, t->attention->score_step);
  /* A NaN in a row's sum reaches all of its weights. */
  for (int64_t row = 0; t->attention->clears_nan && row < scores.rows; row++) {
    float *weights = scores.x + scores.x_at[row];
    if (isnan(*weights)) memset(weights, 0, (size_t)scores.columns * sizeof *weights);
  }
  run_stages(t, TAUTO_ON_WEIGHTS, scores);
}

static void add_values(const tauto_attention_task *t, right_operand values, tauto_adjust_call weights) {
  const tauto_attention *a = t->attention;
  tauto_term_list terms = a->key_terms;
  tauto_term_run *runs = (tauto_term_run *)(t->scratch + a->runs_at);
  for (int64_t i = 0; i < terms.partial_starts[tauto_ceil_div(terms.count, terms.partial)]; i++) {
    runs[i] = terms.runs[i];
    if (weights.columns < a->keys) runs[i].length = tauto_clamp(weights.columns - runs[i].offset, 0, runs[i].length);
  }
  terms.runs = runs;
  multiply(t, values, (tauto_panel){.terms = &terms},
           (tauto_gemm_call){.columns = a->width,
                             .input = left_operand(t, &values.weights, weights.x, weights.columns, a->score_step),
                             .input_at = a->weight_at,
                             .output = t->operands->y + (a->y_rows ? 0 : t->first * a->width),
                             .output_at = a->y_rows ? a->y_rows + t->first : a->output_at});
}

/* The context is a task without its place. */
static void run_task(const void *context, int64_t index, int worker) {
  tauto_attention_task t = *(const tauto_attention_task *)context;
  const tauto_attention *a = t.attention;
  t.scratch = tauto_scratch_of(t.operands->scratch, worker);
  t.head = index / a->blocks;
  t.row = index % a->blocks * a->block_rows;
  t.rows = tauto_min(a->block_rows, a->queries - t.row);
  t.first = t.head * a->queries + t.row;
  load_queries(&t);
  right_operand keys = load_keys(&t), values = load_values(&t);
  tauto_shown_keys shown = tauto_find_shown_keys(&t);
  tauto_adjust_call scores = scores_of(&t, shown.count);
  const tauto_packed_weights *multiplied = a->scoring->rounding ? &a->packed_keys : &a->packed_values;
  tauto_begin_products(multiplied);
  score(&t, keys, scores);
  if (!tauto_others_have_no_weight(&t, shown)) score(&t, keys, scores = scores_of(&t, a->keys));
  weigh(&t, scores);
  add_values(&t, values, scores);
  tauto_end_products(multiplied);
}

void tauto_attention_run(tauto_cpu cpu, const tauto_attention *attention, const tauto_attention_operands *operands) {
  for (int worker = 0; worker < tauto_threads_count(cpu.threads); worker++)
    *(tauto_packed_head *)tauto_scratch_of(operands->scratch, worker) = (tauto_packed_head){0};
  tauto_parallel_for(cpu.threads, attention->heads * attention->blocks, run_task,
                     &(tauto_attention_task){.isa = cpu.isa, .attention = attention, .operands = operands});
}
