#include "convert/float16/trials.h"

#include <float.h>
#include <math.h>

#include "engine/engine.h"
#include "ops/core/copy.h"
#include "ops/ops.h"
#include "verify/evaluate/evaluator.h"

/* ---- Errors ---- */

static tauto_output_error error_of(const tauto_tensor *wanted, const tauto_tensor *got) {
  /* An offset counts for this little, so that a constant has a scale too. */
  const double share_of_offset = 0x1p-4;
  tauto_output_error result = {.discrete = !tauto_dtype_in(wanted->dtype, TAUTO_FLOATS), .error = NAN, .largest = NAN};
  if (!tauto_tensor_same_shape(wanted, got)) return result;
  double squares = 0, changed = 0;
  tauto_summary summary = tauto_summarize(wanted);
  result.largest = 0;
  for (int64_t i = 0; i < wanted->count; i++) {
    double want = tauto_get_real(wanted, i), gap = fabs(tauto_get_real(got, i) - want);
    if (!isfinite(want)) continue;
    if (!isfinite(gap)) gap = FLT_MAX;
    squares += gap * gap;
    changed += gap != 0;
    result.largest = fmax(result.largest, gap);
  }
  double count = fmax((double)summary.finite, 1),
         scale = fmax(tauto_spread_of(&summary), share_of_offset * summary.rms);
  if (summary.finite == 1) scale = summary.rms;
  result.error = result.discrete || squares == 0 ? changed / count : fmin(sqrt(squares / count) / scale, 1);
  return result;
}

/* A few elements that are far off count too, though they hardly show in a mean. A shape that has changed is a flip. */
static double severity_of(const tauto_tensor *wanted, const tauto_tensor *got) {
  enum { WORST_OVER_TYPICAL = 4 };
  tauto_output_error found = error_of(wanted, got);
  if (!(found.error > 0)) return 0;
  tauto_summary summary = tauto_summarize(wanted);
  return fmin(fmax(found.error, found.largest / fmax(-summary.lowest, summary.highest) / WORST_OVER_TYPICAL), 1);
}

/* ---- Running ---- */

static size_t output_count(const tauto_trials *t) { return (size_t)t->choices->graph->results->in_count; }
static size_t result_count(const tauto_trials *t) { return output_count(t) + t->judged.count; }

/* The engine leaves the result of a node in float32, but it rounds at a Cast. */
static tauto_status round_every_result(tauto_graph *graph) {
  TAUTO_EACH_BODY(body, graph) TAUTO_TRY(round_every_result(*body));
  TAUTO_EACH_NODE(node, graph) {
    if (node->op == &tauto_op_cast || node->op->traits & TAUTO_OP_MOVES_DATA) continue;
    tauto_builder b = tauto_builder_at(graph, node);
    b.before = node->next;
    for (int i = 0; i < node->out_count; i++) {
      tauto_value *y = node->out[i];
      if (y->type.dtype != TAUTO_FLOAT16 || y->type.containers) continue;
      tauto_value *wide = tauto_emit_cast(&b, y, TAUTO_FLOAT32), *rounded = tauto_emit_cast(&b, wide, TAUTO_FLOAT16);
      TAUTO_TRY(b.status);
      tauto_value_replace(y, rounded);
      tauto_node_set_input(wide->producer, 0, y);
    }
  }
  return TAUTO_OK;
}

/* The state's ports become plain ones, since they are no longer the last. */
static tauto_status add_judged_outputs(const tauto_trials *t, tauto_graph *graph) {
  tauto_value **results = tauto_arena_alloc(&graph->arena, result_count(t), sizeof(tauto_value *));
  TAUTO_NEED_MEMORY(results);
  for (size_t i = 0; i < result_count(t); i++)
    results[i] =
        i < output_count(t) ? graph->results->in[i] : graph->values.items[t->judged.items[i - output_count(t)]];
  tauto_release_all(graph->state.items, graph->state.count);
  graph->state.count = 0;
  return tauto_graph_set_outputs(graph, results, NULL, (int)result_count(t));
}

static tauto_status run_copy(const tauto_trials *t, tauto_graph *copy, tauto_span span, tauto_tensor *results) {
  TAUTO_TRY(tauto_narrow(copy, t->choices, span));
  TAUTO_TRY(add_judged_outputs(t, copy));
  TAUTO_TRY(round_every_result(copy));
  tauto_engine *engine;
  TAUTO_TRY(tauto_engine_new(copy, &(tauto_engine_options){.threads = t->threads, .seed = &(uint64_t){0}}, &engine));
  tauto_status status = tauto_engine_run(engine, t->inputs, results, NULL);
  tauto_engine_free(engine);
  return status;
}

static tauto_status run(const tauto_trials *t, tauto_span span, tauto_tensor *results) {
  tauto_graph *copy;
  TAUTO_TRY(tauto_graph_copy(t->choices->graph, NULL, &copy));
  tauto_status status = run_copy(t, copy, span, results);
  tauto_graph_free(copy);
  return status;
}

static tauto_status list_errors(const tauto_trials *t, const tauto_tensor *results, tauto_float16_outcome *outcome) {
  const tauto_graph *graph = t->choices->graph;
  for (size_t i = 0; i < output_count(t); i++) {
    if (graph->results->in[i]->type.containers) continue;
    tauto_output_error error = error_of(&t->wanted[i], &results[i]);
    TAUTO_NEED_MEMORY((error.name = tauto_arena_string(&outcome->arena, graph->output_names[i])) &&
                      TAUTO_PUSH(outcome->outputs, error));
  }
  return TAUTO_OK;
}

static tauto_status judge_run(const tauto_trials *t, tauto_span span, tauto_tensor *results, double *error,
                              tauto_float16_outcome *outcome) {
  tauto_status status = run(t, span, results);
  if (outcome) outcome->outputs.count = 0;
  *error = status != TAUTO_OK;
  if (status == TAUTO_BAD_INPUT) return TAUTO_OK; /* Rounding has taken an index out of range, or changed a size. */
  TAUTO_TRY(status);
  for (size_t i = output_count(t); i < result_count(t); i++)
    *error = fmax(*error, severity_of(&t->wanted[i], &results[i]));
  return outcome ? list_errors(t, results, outcome) : TAUTO_OK;
}

tauto_status tauto_trial(const tauto_trials *t, tauto_span span, double *error, tauto_float16_outcome *outcome) {
  tauto_tensor *results = tauto_alloc(result_count(t), sizeof *results);
  TAUTO_NEED_MEMORY(results);
  tauto_status status = judge_run(t, span, results, error, outcome);
  tauto_release_all(results, result_count(t));
  tauto_free(results);
  return status;
}

static bool is_layer(const tauto_node *node, const void *choices) { return tauto_choice_of(choices, node)->layer; }

tauto_status tauto_trials_open(tauto_trials *t) {
  TAUTO_TRY(tauto_find_judged(t->choices->graph, is_layer, t->choices, &t->judged));
  TAUTO_NEED_MEMORY(t->wanted = tauto_alloc(result_count(t), sizeof *t->wanted));
  return run(t, (tauto_span){0}, t->wanted);
}

void tauto_trials_close(tauto_trials *t) {
  tauto_release_all(t->wanted, result_count(t));
  tauto_free(t->wanted);
  tauto_free(t->judged.items);
}
