#include "model/compare.h"

#include "base/interrupt.h"
#include "base/os/threads.h"
#include "model/arrays.h"
#include "model/bind.h"
#include "model/multiples.h"
#include "ops/core/composite.h"
#include "ops/core/copy.h"
#include "ops/core/state.h"

static tauto_status view_results(const tauto_comparison_request *request, tauto_named_tensor *results) {
  for (size_t i = 0; i < request->result_count; i++) {
    const char *name = results[i].name = request->results[i].name;
    TAUTO_TRY_IN(tauto_array_view(&request->results[i], &results[i].tensor), "result \"%s\"", name ? name : "");
    size_t size = tauto_max_size(tauto_dtype_size(results[i].tensor.dtype), 1);
    TAUTO_REQUIRE(!results[i].tensor.count || (uintptr_t)results[i].tensor.data % size == 0, TAUTO_BAD_ARGUMENT,
                  "result \"%s\" is not aligned to the size of its elements", name ? name : "");
  }
  return TAUTO_OK;
}

tauto_status tauto_settings_of(const tauto_verify_options *o, tauto_verify_settings *settings) {
  TAUTO_REQUIRE(o->threads >= 0 && o->threads <= TAUTO_MAX_THREADS, TAUTO_BAD_ARGUMENT,
                "the number of threads is %d, and must be from 0 to %d", o->threads, TAUTO_MAX_THREADS);
  TAUTO_REQUIRE((unsigned)o->precision <= TAUTO_AS_BFLOAT16, TAUTO_BAD_ARGUMENT, "there is no precision %d",
                (int)o->precision);
  TAUTO_REQUIRE(o->inputs || !o->input_count, TAUTO_BAD_ARGUMENT, "arrays are counted, but their list is NULL");
  *settings = (tauto_verify_settings){.seed = o->seed,
                                      .precision = o->precision,
                                      .threads = o->threads,
                                      .charts = o->page != NULL,
                                      .progress = o->progress,
                                      .progress_context = o->progress_context};
  return TAUTO_OK;
}

tauto_status tauto_bind_first_run(const tauto_model *model, const tauto_graph *graph,
                                  const tauto_verify_options *options, tauto_tensor *inputs) {
  TAUTO_TRY(tauto_bind_inputs(&model->interface, options->inputs, options->input_count, inputs));
  for (size_t i = 0; i < graph->state.count; i++)
    inputs[tauto_own_inputs(graph) + i] = tauto_tensor_share(&graph->state.items[i]);
  return TAUTO_OK;
}

static tauto_status compare(const tauto_comparison_request *request, tauto_tensor *inputs, tauto_named_tensor *results,
                            tauto_diagnosis *diagnosis) {
  tauto_verify_settings settings;
  TAUTO_TRY(tauto_settings_of(&request->options, &settings));
  TAUTO_REQUIRE(request->results || !request->result_count, TAUTO_BAD_ARGUMENT,
                "arrays are counted, but their list is NULL");
  settings.light = request->light;
  settings.by_order = request->by_order;
  if (request->options.input_count || !request->b) {
    TAUTO_TRY(tauto_bind_first_run(request->model, request->a, &request->options, inputs));
    if (tauto_refuses_sides(request->a, inputs)) return TAUTO_BAD_INPUT;
    settings.inputs = inputs;
  }
  if (request->b) return tauto_compare_graphs(request->a, request->b, &settings, diagnosis);
  TAUTO_TRY(view_results(request, results));
  return tauto_compare_results(request->a, results, request->result_count, &settings, diagnosis);
}

static bool is_exact(const tauto_node *node, const void *context) {
  return node->op->traits & TAUTO_OP_QUANTIZED && !tauto_is_float(node->out[0]);
}

/* A comparison follows rounding node by node, so it decomposes composite operators. Only another engine's results are
 * held against the quantised ones whole, since they may well have those very bytes. */
static tauto_status compare_decomposed(tauto_comparison_request request, tauto_tensor *inputs,
                                       tauto_named_tensor *results, tauto_diagnosis *diagnosis) {
  tauto_graph *a = NULL, *b = NULL;
  tauto_status status = tauto_copy_decomposed(request.a, request.b ? NULL : is_exact, &a);
  if (status == TAUTO_OK && request.b) status = tauto_copy_decomposed(request.b, NULL, &b);
  if (a) request.a = a;
  if (b) request.b = b;
  if (status == TAUTO_OK) status = compare(&request, inputs, results, diagnosis);
  tauto_graph_free(a);
  tauto_graph_free(b);
  return status;
}

static tauto_status compare_ports(const tauto_comparison_request *request, tauto_diagnosis *diagnosis) {
  tauto_arrays *inputs = tauto_arrays_new(NULL, request->a->inputs.count, 0);
  tauto_named_tensor *results = tauto_alloc(request->result_count, sizeof *results);
  tauto_status status =
      inputs && results ? compare_decomposed(*request, inputs->tensors, results, diagnosis) : tauto_no_memory();
  tauto_free(results);
  tauto_arrays_free(inputs);
  TAUTO_TRY(tauto_interrupt_check()); /* a comparison takes an evaluation that was stopped for an obstacle */
  return status;
}

/* Two models are compared on the state that they leave as well. */
static tauto_status compare_first_runs(tauto_comparison_request request, tauto_diagnosis *diagnosis) {
  tauto_graph *a = NULL, *b = NULL;
  tauto_status status = tauto_graph_copy(request.a, NULL, &a);
  if (status == TAUTO_OK && request.b) status = tauto_graph_copy(request.b, NULL, &b);
  if (status == TAUTO_OK) status = tauto_graph_start_afresh(a, b != NULL);
  if (status == TAUTO_OK && b) status = tauto_graph_start_afresh(b, true);
  request.a = a;
  request.b = b;
  if (status == TAUTO_OK) status = compare_ports(&request, diagnosis);
  tauto_graph_free(a);
  tauto_graph_free(b);
  return status;
}

/* Models that agree from every state may still start from different ones. */
static tauto_status compare_starts(const tauto_comparison_request *request, tauto_diagnosis *diagnosis) {
  tauto_diagnosis first = {0};
  tauto_status status = compare_first_runs(*request, &first);
  bool decides = first.verdict != TAUTO_SAME;
  if (decides) tauto_diagnosis_note(&first, "this is their first run; from equal states the models agree");
  tauto_diagnosis_free(decides ? diagnosis : &first);
  if (decides) *diagnosis = first;
  return status;
}

/* Says how the state took part, unless both models have one. */
static const char *state_note(const tauto_graph *a, const tauto_graph *b) {
  if (!b) return "the model keeps state between runs, and the results were taken to be those of its first run";
  if (a->inputs.count != b->inputs.count)
    return "a model's state counts among its inputs and outputs; --stateless compares only the first runs";
  return "one model keeps its state, and the other takes it as inputs, whose initial values are its caller's to give";
}

tauto_status tauto_model_compare(const tauto_comparison_request *request, tauto_diagnosis *diagnosis) {
  const tauto_graph *a = request->a, *b = request->b;
  if (!a->state.count && !(b && b->state.count)) return compare_ports(request, diagnosis);
  TAUTO_TRY(b ? compare_ports(request, diagnosis) : compare_first_runs(*request, diagnosis));
  if (b && a->state.count == b->state.count)
    return diagnosis->verdict == TAUTO_SAME ? compare_starts(request, diagnosis) : TAUTO_OK;
  tauto_diagnosis_note(diagnosis, state_note(a, b));
  return TAUTO_OK;
}
