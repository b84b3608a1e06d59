#include "engine/plan/planning.h"

#include "engine/plan/memory.h"
#include "engine/plan/sizing.h"
#include "engine/steps/steps.h"
#include "ops/core/shapes.h"

static tauto_status build(tauto_plan *plan, const tauto_graph *graph, const bool *planned, const tauto_tensor *slots) {
  TAUTO_TRY(tauto_plan_fix_sizes(plan, graph, planned, slots));
  TAUTO_TRY(tauto_plan_find_homes(plan));
  TAUTO_TRY(tauto_plan_steps(plan));
  TAUTO_TRY(tauto_plan_place_tensors(plan));
  TAUTO_TRY(plan->backend->compile(plan->backend, plan));
  tauto_plan_size_working_memory(plan);
  return TAUTO_OK;
}

tauto_status tauto_plan_new(const tauto_graph *graph, const tauto_segments *segments, size_t which,
                            tauto_backend *backend, const tauto_tensor *slots, tauto_plan **plan) {
  tauto_plan *made = tauto_alloc(1, sizeof *made);
  TAUTO_NEED_MEMORY(made);
  *made = (tauto_plan){.references = 1, .segment = &segments->list.items[which], .backend = backend};
  tauto_status status = build(made, graph, segments->planned, slots);
  if (status == TAUTO_OK)
    *plan = made;
  else
    tauto_plan_release(made);
  return status == TAUTO_BAD_MODEL ? tauto_fail_in(TAUTO_BAD_INPUT, "the model cannot take these inputs") : status;
}

void tauto_plan_release(tauto_plan *plan) {
  if (!plan || --plan->references) return;
  if (plan->backend_state) plan->backend->discard(plan->backend_state);
  tauto_free(plan->steps.items);
  tauto_graph_free(plan->graph);
  tauto_free(plan);
}

bool tauto_plan_suits(const tauto_plan *plan, const tauto_tensor *slots) {
  for (size_t i = 0; i < plan->segment->inputs.count; i++) {
    const tauto_link *link = &plan->segment->inputs.items[i];
    if (!(link->decides ? tauto_tensor_equal : tauto_tensor_same_shape)(&plan->key[i], &slots[link->slot]))
      return false;
  }
  return true;
}

static tauto_status take(tauto_blob_pool *blob_pool, size_t size, tauto_blob **blob) {
  *blob = tauto_blob_pool_take(blob_pool, size);
  TAUTO_REQUIRE(*blob, TAUTO_NO_MEMORY, "out of memory: the run needs a block of %zu bytes", size);
  return TAUTO_OK;
}

tauto_status tauto_plan_run(const tauto_plan *plan, tauto_tensor *slots, tauto_blob_pool *blob_pool,
                            const tauto_observer *observer) {
  for (size_t i = 0; i < plan->segment->outputs.count; i++) {
    tauto_tensor *output = &slots[plan->segment->outputs.items[i].slot];
    *output = tauto_shape_of(plan->graph->results->in[i]);
    TAUTO_TRY(take(blob_pool, tauto_tensor_bytes(output), &output->blob));
    output->data = tauto_blob_data(output->blob);
  }
  size_t shared = plan->tensors_size + plan->temporary_size;
  tauto_blob *blob;
  TAUTO_TRY(
      take(blob_pool, shared + plan->scratch_size * (size_t)tauto_threads_count(plan->backend->cpu.threads), &blob));
  char *workspace = tauto_blob_data(blob);
  tauto_frame frame = {.plan = plan,
                       .slots = slots,
                       .workspace = workspace,
                       .temporary = workspace + plan->tensors_size,
                       .scratch = {.memory = workspace + shared, .step = plan->scratch_size}};
  tauto_status status = plan->backend->run(&frame, observer);
  tauto_blob_release(blob);
  return status;
}
