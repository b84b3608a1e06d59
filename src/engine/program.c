#include "engine/program.h"

#include "base/os/clock.h"
#include "engine/plan/cache.h"
#include "engine/plan/planning.h"
#include "engine/plan/unplanned.h"
#include "engine/random_keys.h"
#include "ops/control/flow.h"
#include "ops/ops.h"

enum { MOST_BODIES = 2 };

/* What one segment keeps from run to run. */
struct tauto_stage {
  tauto_plan_cache plans;
  tauto_program bodies[MOST_BODIES];
  tauto_random_keys keys;
};

tauto_status tauto_program_init(tauto_program *program, const tauto_graph *graph, tauto_runtime *runtime) {
  tauto_segments *segments = &program->segments;
  program->graph = graph;
  program->runtime = runtime;
  TAUTO_TRY(tauto_segments_find(graph, runtime->backend->works_on_host, segments));
  TAUTO_NEED_MEMORY(program->stages = tauto_alloc(segments->list.count, sizeof *program->stages));
  for (size_t i = 0; i < segments->list.count; i++)
    tauto_plan_cache_init(&program->stages[i].plans, &runtime->plan_bytes);
  runtime->blobs_per_run += segments->slot_count - graph->inputs.count + segments->list.count;
  for (size_t i = 0; i < segments->list.count; i++) {
    const tauto_segment *segment = &segments->list.items[i];
    if (segment->dynamic && segment->first->op == &tauto_op_random_key)
      tauto_random_keys_init(&program->stages[i].keys, segment->first, runtime->seed, runtime->random_nodes++);
    for (int body = 0; segment->dynamic && body < segment->first->body_count; body++)
      TAUTO_TRY(tauto_program_init(&program->stages[i].bodies[body], segment->first->bodies[body], runtime));
  }
  return TAUTO_OK;
}

bool tauto_program_drop_plans(const tauto_program *program) {
  bool any = false;
  for (size_t i = 0; i < program->segments.list.count; i++) {
    any |= tauto_plan_cache_clear(&program->stages[i].plans);
    for (int j = 0; j < MOST_BODIES; j++) any |= tauto_program_drop_plans(&program->stages[i].bodies[j]);
  }
  return any;
}

void tauto_program_free(tauto_program *program) {
  for (size_t i = 0; program->stages && i < program->segments.list.count; i++) {
    tauto_plan_cache_free(&program->stages[i].plans);
    for (int j = 0; j < MOST_BODIES; j++) tauto_program_free(&program->stages[i].bodies[j]);
  }
  tauto_free(program->stages);
  tauto_segments_free(&program->segments);
}

/* Returns zeroed tensors from the pool, or NULL. */
static tauto_tensor *take_tensors(const tauto_runtime *runtime, size_t count) {
  tauto_blob *blob = tauto_blob_pool_take(runtime->blob_pool, count * sizeof(tauto_tensor));
  return blob ? memset(tauto_blob_data(blob), 0, count * sizeof(tauto_tensor)) : NULL;
}

static void release_tensors(tauto_tensor *tensors, size_t count) {
  for (size_t i = 0; i < count; i++) tauto_tensor_release(&tensors[i]);
  tauto_blob_release(tauto_blob_of(tensors));
}

/* No lock is held meanwhile, so two threads that meet the same new sizes at once both plan, and one plan is kept. */
static tauto_status make_plan(const tauto_program *p, size_t segment, const tauto_tensor *slots, tauto_plan **plan) {
  tauto_status status = tauto_plan_new(p->graph, &p->segments, segment, p->runtime->backend, slots, plan);
  if (status == TAUTO_NO_MEMORY && tauto_program_drop_plans(p->runtime->main))
    status = tauto_plan_new(p->graph, &p->segments, segment, p->runtime->backend, slots, plan);
  if (status == TAUTO_OK) tauto_plan_cache_add(&p->stages[segment].plans, *plan, slots);
  return status;
}

/* The run has a reference of its own, since another thread may evict the plan meanwhile. */
static tauto_status run_planned(const tauto_program *p, size_t segment, tauto_tensor *slots,
                                const tauto_observer *observer) {
  tauto_plan *plan = tauto_plan_cache_find(&p->stages[segment].plans, &p->segments.list.items[segment], slots);
  if (!plan) TAUTO_TRY(make_plan(p, segment, slots, &plan));
  tauto_status status = tauto_plan_run(plan, slots, p->runtime->blob_pool, observer);
  tauto_plan_release(plan);
  return status;
}

static tauto_tensor operand(const tauto_segment *segment, const tauto_tensor *slots, const tauto_value *value) {
  if (value && value->constant) return tauto_tensor_share(value->constant);
  for (size_t i = 0; i < segment->inputs.count; i++)
    if (segment->inputs.items[i].value == value) return tauto_tensor_share(&slots[segment->inputs.items[i].slot]);
  return (tauto_tensor){0};
}

static tauto_status run_body(const void *bodies, int body, const tauto_tensor *in, tauto_tensor *out) {
  return tauto_program_run((const tauto_program *)bodies + body, in, out, NULL);
}

static tauto_status evaluate(const tauto_node *node, struct tauto_stage *stage, tauto_blob_pool *blob_pool,
                             tauto_tensor *in, tauto_tensor *out) {
  if (!(node->op->traits & TAUTO_OP_DYNAMIC)) return tauto_evaluate_unplanned(node, in, blob_pool, out);
  if (node->op == &tauto_op_random_key) return tauto_random_keys_take(&stage->keys, blob_pool, out);
  if (!node->body_count) return node->op->evaluate(node, in, out);
  return tauto_run_flow(node, &(tauto_body_runner){.run = run_body, .context = stage->bodies, .blob_pool = blob_pool},
                        in, out);
}

static tauto_status run_dynamic(const tauto_program *p, size_t which, tauto_tensor *slots,
                                const tauto_observer *observer) {
  const tauto_segment *segment = &p->segments.list.items[which];
  const tauto_node *node = segment->first;
  size_t count = (size_t)node->in_count + (size_t)node->out_count;
  tauto_tensor *in = take_tensors(p->runtime, count);
  TAUTO_NEED_MEMORY(in);
  tauto_tensor *out = in + node->in_count;
  for (int i = 0; i < node->in_count; i++) in[i] = operand(segment, slots, node->in[i]);
  double start = observer ? tauto_now() : 0;
  tauto_status status = evaluate(node, &p->stages[which], p->runtime->blob_pool, in, out);
  for (size_t i = 0; status == TAUTO_OK && i < segment->outputs.count; i++)
    for (int k = 0; k < node->out_count; k++)
      if (segment->outputs.items[i].value == node->out[k])
        slots[segment->outputs.items[i].slot] = tauto_tensor_share(&out[k]);
  if (status == TAUTO_OK && observer) {
    tauto_type type = tauto_type_of(out);
    observer->step(observer->context, &(tauto_step_report){.node = node->source,
                                                           .ops = node->op->name,
                                                           .kernel = node->body_count ? "flow" : "reference",
                                                           .output = &type,
                                                           .seconds = tauto_now() - start});
  }
  release_tensors(in, count);
  return status == TAUTO_OK ? status : tauto_fail_in(status, "node \"%s\"", node->source);
}

/* A tensor goes back to the pool as soon as its last reader is done, for the next segment to use. */
static tauto_status run_segment(const tauto_program *p, size_t which, tauto_tensor *slots,
                                const tauto_observer *observer) {
  const tauto_segment *segment = &p->segments.list.items[which];
  if (segment->dynamic)
    TAUTO_TRY(run_dynamic(p, which, slots, observer));
  else if (segment->outputs.count)
    TAUTO_TRY(run_planned(p, which, slots, observer));
  for (size_t i = 0; i < segment->inputs.count; i++)
    if (segment->inputs.items[i].is_last) tauto_tensor_release(&slots[segment->inputs.items[i].slot]);
  return TAUTO_OK;
}

tauto_status tauto_program_run(const tauto_program *program, const tauto_tensor *inputs, tauto_tensor *outputs,
                               const tauto_observer *observer) {
  const tauto_segments *segments = &program->segments;
  size_t input_count = program->graph->inputs.count;
  tauto_tensor *slots = take_tensors(program->runtime, segments->slot_count);
  TAUTO_NEED_MEMORY(slots);
  for (size_t i = 0; i < input_count; i++) slots[i] = tauto_tensor_share(&inputs[i]);
  tauto_status status = TAUTO_OK;
  for (size_t i = 0; status == TAUTO_OK && i < segments->list.count; i++)
    status = run_segment(program, i, slots, observer);
  for (int i = 0; status == TAUTO_OK && i < program->graph->results->in_count; i++)
    outputs[i] = tauto_tensor_share(&slots[segments->result_slots[i]]);
  release_tensors(slots, segments->slot_count);
  return status;
}
