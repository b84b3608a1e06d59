#include "convert/float16/ranges.h"

#include <math.h>

#include "ops/ops.h"
#include "verify/evaluate/run.h"

static const double largest_float16 = 65504, least_normal_float16 = 0x1p-14;
/* Other inputs than those that were tried may give numbers this much larger. */
static const double headroom = 4;

/* ---- Runs ---- */

/* Of the finite elements: the largest magnitude, and the largest root mean square of any one evaluation. */
typedef struct {
  double peak, rms;
} magnitudes;

static void include(magnitudes *seen, const tauto_tensor *tensor) {
  tauto_summary summary = tauto_summarize(tensor);
  if (!summary.finite) return;
  seen->peak = fmax(seen->peak, fmax(-summary.lowest, summary.highest));
  seen->rms = fmax(seen->rms, summary.rms);
}

static magnitudes *seen_of(const tauto_ranges *ranges, const tauto_value *value) {
  return tauto_map_get_bytes(&ranges->by_value, &value, sizeof(tauto_value *));
}

static tauto_status note(tauto_ranges *ranges, const tauto_value *value, const tauto_tensor *tensor) {
  if (!tauto_holds_float32(value) || value->constant || value->type.containers) return TAUTO_OK;
  magnitudes *seen = seen_of(ranges, value);
  if (!seen)
    TAUTO_NEED_MEMORY((seen = tauto_arena_alloc(&ranges->arena, 1, sizeof *seen)) &&
                      tauto_map_set_bytes(&ranges->by_value, &value, sizeof(tauto_value *), seen));
  include(seen, tensor);
  return TAUTO_OK;
}

static tauto_status watch(void *ranges, const tauto_node *node, const tauto_tensor *in, const tauto_tensor *out) {
  for (int i = 0; i < node->in_count; i++)
    if (node->in[i] && !node->in[i]->producer) TAUTO_TRY(note(ranges, node->in[i], &in[i]));
  for (int i = 0; i < node->out_count; i++) TAUTO_TRY(note(ranges, node->out[i], &out[i]));
  return TAUTO_OK;
}

tauto_status tauto_ranges_open(tauto_ranges *ranges, const tauto_verify_settings *settings) {
  ranges->evaluator.watcher = (tauto_node_watcher){.watch = watch, .context = ranges};
  ranges->evaluator.as_declared = true; /* Inputs that overflow float32 are of no use. */
  return tauto_evaluator_open(&ranges->evaluator, settings);
}

void tauto_ranges_close(tauto_ranges *ranges) {
  tauto_release_all(ranges->inputs, ranges->graph->inputs.count);
  tauto_evaluator_close(&ranges->evaluator);
  tauto_map_free(&ranges->by_value);
  tauto_arena_free(&ranges->arena);
}

static tauto_status run(tauto_ranges *ranges, const tauto_tensor *inputs, tauto_tensor *outputs) {
  enum { MOST_ELEMENTS = 1 << 30, MOST_ITERATIONS = 1000000 };
  const double most_work = 2e12;
  const tauto_graph *graph = ranges->graph;
  tauto_evaluator *e = &ranges->evaluator;
  e->limits = (tauto_evaluation_limits){.work = most_work, .elements = MOST_ELEMENTS, .iterations = MOST_ITERATIONS};
  e->work = 0;
  tauto_evaluator_begin_stage(e, "float16", ranges->work);
  TAUTO_TRY(tauto_run_plainly(e, graph, inputs, outputs));
  for (int i = 0; i < graph->results->in_count; i++)
    TAUTO_REQUIRE(graph->results->in[i]->type.containers || 2 * tauto_summarize(&outputs[i]).nans <= outputs[i].count,
                  TAUTO_BAD_INPUT, "output \"%s\" is mostly NaN", graph->output_names[i]);
  if (ranges->inputs) return TAUTO_OK;
  ranges->work = e->work;
  TAUTO_NEED_MEMORY(ranges->inputs = tauto_arena_alloc(&ranges->arena, graph->inputs.count, sizeof *inputs));
  for (size_t i = 0; i < graph->inputs.count; i++) ranges->inputs[i] = tauto_tensor_share(&inputs[i]);
  return TAUTO_OK;
}

tauto_status tauto_ranges_add_run(tauto_ranges *ranges, const tauto_tensor *inputs) {
  size_t count = (size_t)ranges->graph->results->in_count;
  tauto_tensor *outputs = tauto_alloc(count, sizeof *outputs);
  TAUTO_NEED_MEMORY(outputs);
  tauto_status status = run(ranges, inputs, outputs);
  tauto_release_all(outputs, count);
  tauto_free(outputs);
  return status;
}

/* ---- Reasons ---- */

static tauto_kept_reason reason_of(const tauto_ranges *ranges, const tauto_value *value) {
  if (!tauto_holds_float32(value)) return TAUTO_NOT_KEPT;
  const magnitudes *seen = seen_of(ranges, value);
  magnitudes own = seen ? *seen : (magnitudes){0};
  if (value->constant) include(&own, value->constant);
  if (own.peak * (value->constant ? 1 : headroom) > largest_float16) return TAUTO_KEPT_OVERFLOW;
  return own.rms > 0 && own.rms < least_normal_float16 ? TAUTO_KEPT_UNDERFLOW : TAUTO_NOT_KEPT;
}

/* The bound of a Clip may become infinite, and a negligible bias zero. */
static bool is_harmless(const tauto_choice *choice, int position, tauto_kept_reason reason) {
  const tauto_node *node = choice->node;
  if (!node->in[position] || !node->in[position]->constant) return false;
  if (node->op == &tauto_op_clip) return position > 0 && reason == TAUTO_KEPT_OVERFLOW;
  return choice->layer && (position > 1 || node->op == &tauto_op_add) && reason == TAUTO_KEPT_UNDERFLOW;
}

void tauto_keep_out_of_range(const tauto_choices *choices, const tauto_ranges *ranges) {
  for (size_t n = 0; n < choices->list.count; n++) {
    tauto_choice *choice = &choices->list.items[n];
    const tauto_node *node = choice->node;
    for (int i = 0; i < node->out_count; i++) tauto_keep(choice, reason_of(ranges, node->out[i]));
    for (int i = 0; i < node->in_count && !choice->reason; i++) {
      tauto_kept_reason reason = tauto_input_follows_choice(node, i) ? reason_of(ranges, node->in[i]) : TAUTO_NOT_KEPT;
      if (!is_harmless(choice, i, reason)) tauto_keep(choice, reason);
    }
  }
}
