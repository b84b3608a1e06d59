/* Compares two models: pairs their ports, has the probes walked, and settles the verdict. */
#include <math.h>

#include "base/os/cpu.h"
#include "ops/core/copy.h"
#include "verify/explain/narrowing.h"
#include "verify/models/miniature.h"
#include "verify/models/search.h"
#include "verify/verify.h"

static const tauto_probe_budget light = {.first_size = 16,
                                         .comfortable_work = 2e7,
                                         .most_work = 2e10,
                                         .work_for_more = 2e7,
                                         .work_for_small = 3e7,
                                         .fewest_probes = 1,
                                         .most_probes = 3,
                                         .elements = 1 << 26,
                                         .iterations = 20000};
static const tauto_probe_budget full = {.first_size = 64,
                                        .comfortable_work = 2e8,
                                        .most_work = 2e12,
                                        .work_for_more = 1e8,
                                        .work_for_small = 3e8,
                                        .fewest_probes = 5,
                                        .most_probes = 20,
                                        .elements = 1 << 30,
                                        .iterations = 1000000};

static tauto_status compare_and_close(tauto_comparison c);

/* Only agreement counts. Anything else may come from a constant that was meant for the whole size. */
static tauto_status compare_miniatures(tauto_comparison *c, tauto_graph *const miniatures[2], bool *agree) {
  tauto_probe_budget budget = *c->budget;
  budget.comfortable_work = 0, budget.most_probes = 1;
  tauto_diagnosis own = {0};
  tauto_status status = compare_and_close((tauto_comparison){.a = miniatures[0],
                                                             .b = miniatures[1],
                                                             .settings = c->settings,
                                                             .budget = &budget,
                                                             .diagnosis = &own,
                                                             .whole_bytes = c->bytes});
  *agree = status == TAUTO_OK && own.verdict == TAUTO_SAME;
  if (*agree) {
    tauto_diagnosis_free(c->diagnosis);
    *c->diagnosis = own;
    c->obstacle = NULL;
    c->evaluator.work += 2 * c->work; /* so that the same further probes are made as after the whole */
    return TAUTO_OK;
  }
  if (own.verdict == TAUTO_DIFFERENT && c->work > budget.most_work)
    c->doubt = "the two differ on a smaller image, and the model is too large to evaluate whole";
  tauto_diagnosis_free(&own);
  return status;
}

static tauto_status size_b(const tauto_comparison *c, tauto_graph **sized) {
  tauto_type *types = tauto_alloc(c->ports.input_count, sizeof *types);
  TAUTO_NEED_MEMORY(types);
  for (const tauto_input_pair *pair = c->ports.inputs; pair < c->ports.inputs + c->ports.input_count; pair++) {
    types[pair->b_position] = c->types[pair - c->ports.inputs];
    types[pair->b_position].dtype = pair->b->type.dtype;
  }
  tauto_status status = tauto_graph_copy(c->b, types, sized);
  tauto_free(types);
  return tauto_is_rejection(status) ? TAUTO_OK : status;
}

/* A conversion's first probe of a large model is made on miniatures, where there are such. */
static tauto_status try_miniatures(tauto_comparison *c, bool *agree) {
  if (!c->settings->light || c->settings->charts || c->taker.take || c->whole_bytes > 0) return TAUTO_OK;
  TAUTO_TRY(tauto_size_first_probe(c));
  if (!c->sized || c->work <= c->budget->comfortable_work) return TAUTO_OK;
  tauto_graph *b = NULL, *miniatures[2] = {0};
  tauto_status status = size_b(c, &b);
  if (b) status = tauto_make_miniatures(&c->ports, (const tauto_graph *[]){c->sized, b}, miniatures);
  if (status == TAUTO_OK && *miniatures) status = compare_miniatures(c, miniatures, agree);
  tauto_graph_free(miniatures[0]);
  tauto_graph_free(miniatures[1]);
  tauto_graph_free(b);
  return status;
}

static tauto_status compare(tauto_comparison *c) {
  tauto_diagnosis *found = c->diagnosis;
  tauto_evaluator *e = &c->evaluator;
  TAUTO_TRY(tauto_pair_ports(c->a, c->b, c->settings, &c->ports, found));
  if (found->reason) return TAUTO_OK;
  if (!c->settings->light) tauto_find_narrowing(c->a, c->b, found);
  TAUTO_TRY(tauto_evaluator_open(e, c->settings));
  const tauto_role *a_roles = tauto_evaluator_roles(e, c->a), *b_roles = tauto_evaluator_roles(e, c->b);
  c->types = tauto_arena_alloc(&c->ports.arena, c->ports.input_count, sizeof *c->types);
  c->a_inputs = tauto_arena_alloc(&c->ports.arena, c->ports.input_count, sizeof *c->a_inputs);
  c->b_inputs = tauto_arena_alloc(&c->ports.arena, c->ports.input_count, sizeof *c->b_inputs);
  TAUTO_NEED_MEMORY(a_roles && b_roles && c->types && c->a_inputs && c->b_inputs);
  /* Where both compute in 16 bits, any constant may have been rounded to that, whatever type it is stored in. */
  double a_unit = tauto_coarsest_unit(c->a, a_roles), b_unit = tauto_coarsest_unit(c->b, b_roles);
  double shared_unit = fmax(fmin(a_unit, b_unit), e->rounding.stored_unit);
  if (a_unit != b_unit && shared_unit == TAUTO_FLOAT32_UNIT && c->settings->precision != TAUTO_AS_FLOAT16 &&
      !c->settings->light)
    c->doubt = tauto_diagnosis_format(found, "only %s rounds its data to 16 bits; accept that with --precision %s",
                                      a_unit > b_unit ? "A" : "B",
                                      fmax(a_unit, b_unit) < tauto_unit_of(TAUTO_BFLOAT16) ? "float16" : "bfloat16");
  e->rounding.unit = fmax(e->rounding.unit, shared_unit);
  e->rounding.product_unit = fmax(e->rounding.product_unit, shared_unit);
  bool shown = false;
  if (!c->settings->inputs) TAUTO_TRY(try_miniatures(c, &shown));
  TAUTO_TRY(c->settings->inputs ? tauto_probe_as_given(c) : tauto_probe_at_random(c, shown));
  if (found->verdict == TAUTO_DIFFERENT || (found->probes && !c->doubt)) return TAUTO_OK;
  found->verdict = TAUTO_INCONCLUSIVE;
  found->doubted = c->doubt;
  found->reason = c->doubt ? c->doubt
                           : tauto_diagnosis_format(
                                 found, "%s: %s",
                                 c->settings->inputs ? "the given inputs show nothing" : "no made-up input would do",
                                 c->obstacle ? c->obstacle : "no sizes suit the model");
  return TAUTO_OK;
}

/* Of the comparison, the graphs, the settings, the budget and the diagnosis are set. */
static tauto_status compare_and_close(tauto_comparison c) {
  c.random = c.settings->seed;
  uint64_t mode = tauto_float_mode_enter();
  tauto_status status = compare(&c);
  tauto_float_mode_leave(mode);
  tauto_release_inputs(&c);
  tauto_graph_free(c.sized);
  tauto_map_free(&c.seen);
  tauto_evaluator_close(&c.evaluator);
  tauto_arena_free(&c.ports.arena);
  return status == TAUTO_OK && c.diagnosis->failed ? tauto_no_memory() : status;
}

tauto_status tauto_compare_graphs(const tauto_graph *a, const tauto_graph *b, const tauto_verify_settings *settings,
                                  tauto_diagnosis *diagnosis) {
  return compare_and_close((tauto_comparison){
      .a = a, .b = b, .settings = settings, .budget = settings->light ? &light : &full, .diagnosis = diagnosis});
}

tauto_status tauto_offer_probes(const tauto_graph *graph, const tauto_verify_settings *settings,
                                tauto_probe_taker taker, tauto_diagnosis *diagnosis) {
  return compare_and_close((tauto_comparison){
      .a = graph, .b = graph, .settings = settings, .budget = &light, .taker = taker, .diagnosis = diagnosis});
}
