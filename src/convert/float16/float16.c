#include "convert/float16/float16.h"

#include "base/interrupt.h"
#include "convert/float16/casts.h"
#include "convert/float16/ranges.h"
#include "convert/float16/search.h"
#include "convert/writing.h"
#include "ops/core/copy.h"
#include "passes/simplify/simplify.h"
#include "verify/verify.h"

/* A trained model may give next to no signal for made-up inputs, so their errors say less. */
static const tauto_error_limits on_samples = {.wished = 0.004, .allowed = 0.01},
                                on_made_up_inputs = {.wished = 0.01, .allowed = 0.04};

static tauto_status take_probe(void *ranges, const tauto_tensor *inputs) {
  return tauto_ranges_add_run(ranges, inputs);
}

static tauto_status find_ranges(tauto_ranges *ranges, const tauto_verify_settings *settings,
                                tauto_float16_outcome *outcome) {
  TAUTO_TRY(tauto_ranges_open(ranges, settings));
  if (settings->inputs) {
    TAUTO_TRY_IN(tauto_ranges_add_run(ranges, settings->inputs), "on the given inputs");
    outcome->basis = TAUTO_RAN_SAMPLES;
    return TAUTO_OK;
  }
  tauto_diagnosis found = {0};
  tauto_probe_taker taker = {.take = take_probe, .context = ranges};
  tauto_status status = tauto_offer_probes(ranges->graph, settings, taker, &found);
  outcome->basis = ranges->inputs ? TAUTO_RAN_MADE_UP : TAUTO_RAN_NOTHING;
  if (!ranges->inputs) outcome->obstacle = tauto_arena_string(&outcome->arena, found.reason);
  tauto_diagnosis_free(&found);
  TAUTO_TRY(status);
  TAUTO_NEED_MEMORY(ranges->inputs || outcome->obstacle);
  return tauto_interrupt_check();
}

static tauto_status choose_by_runs(const tauto_choices *choices, tauto_ranges *ranges,
                                   const tauto_verify_settings *settings, tauto_float16_outcome *outcome) {
  TAUTO_TRY(find_ranges(ranges, settings, outcome));
  tauto_keep_out_of_range(choices, ranges);
  if (!ranges->inputs) return tauto_place_casts(choices);
  tauto_trials trials = {.choices = choices, .inputs = ranges->inputs, .threads = settings->threads};
  tauto_status status = tauto_trials_open(&trials);
  if (status == TAUTO_OK)
    status = tauto_bring_error_down(&trials, ranges->work, settings->inputs ? on_samples : on_made_up_inputs, outcome);
  tauto_trials_close(&trials);
  return status;
}

static tauto_status list_choices(const tauto_choices *choices, tauto_float16_outcome *outcome) {
  for (size_t n = 0; n < choices->list.count; n++) {
    const tauto_choice *choice = &choices->list.items[n];
    outcome->nodes += choice->narrow;
    if (!choice->open || choice->narrow) continue;
    tauto_kept_node kept = {.name = tauto_arena_string(&outcome->arena, choice->node->source),
                            .op = tauto_arena_string(&outcome->arena, choice->node->op->name),
                            .reason = choice->reason    ? choice->reason
                                      : choice->at_edge ? TAUTO_KEPT_EDGE
                                                        : TAUTO_KEPT_CASTS};
    TAUTO_NEED_MEMORY(kept.name && kept.op && TAUTO_PUSH(outcome->kept, kept));
  }
  return TAUTO_OK;
}

static tauto_status apply(tauto_graph *graph, const tauto_choices *choices, tauto_float16_outcome *outcome) {
  TAUTO_TRY(list_choices(choices, outcome));
  int64_t nodes_before = graph->node_total;
  outcome->bytes_before = tauto_constant_bytes(graph);
  TAUTO_TRY(tauto_narrow(graph, choices, (tauto_span){.end = choices->list.count}));
  outcome->casts = graph->node_total - nodes_before;
  /* The source's own Casts from or to float16 may have nothing left to do. */
  TAUTO_TRY(tauto_apply_rules(graph, "take to float16", (const tauto_rule *const[]){tauto_redundant_node_rules, NULL},
                              true, NULL));
  outcome->bytes_after = tauto_constant_bytes(graph);
  return TAUTO_OK;
}

tauto_status tauto_take_to_float16(tauto_graph *graph, const tauto_verify_settings *settings,
                                   tauto_float16_outcome *outcome) {
  tauto_graph *copy;
  TAUTO_TRY(tauto_graph_copy(graph, NULL, &copy));
  tauto_choices choices = {0};
  tauto_ranges ranges = {.graph = copy};
  tauto_status status = tauto_choices_open(&choices, copy, settings->inputs);
  if (status == TAUTO_OK) status = choose_by_runs(&choices, &ranges, settings, outcome);
  tauto_ranges_close(&ranges);
  if (status == TAUTO_OK) status = apply(graph, &choices, outcome);
  tauto_choices_free(&choices);
  tauto_graph_free(copy);
  return status;
}
