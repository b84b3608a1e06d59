#include "engine/steps/steps.h"

#include "engine/steps/makers.h"
#include "engine/steps/rounded_tensors.h"

static int count_empty(tauto_value *const *values, int count, unsigned ignored) {
  int empty = 0;
  for (int i = 0; i < count; i++)
    empty += values[i] && !tauto_mask_has(ignored, i) && tauto_shape_of(values[i]).count == 0;
  return empty;
}

static tauto_status add_step(tauto_planner *planner, const tauto_node *node) {
  static tauto_step_maker *const makers[] = {tauto_step_level_depthwise,
                                             tauto_step_integer_product,
                                             tauto_step_ranged_product,
                                             tauto_step_conv,
                                             tauto_step_attention,
                                             tauto_step_matmul,
                                             tauto_step_elementwise,
                                             tauto_step_level_pool,
                                             tauto_step_level_lines,
                                             tauto_step_pool,
                                             tauto_step_reduce,
                                             tauto_step_normalize,
                                             tauto_step_view,
                                             tauto_step_concat,
                                             tauto_step_pad,
                                             tauto_step_gather,
                                             tauto_step_resize,
                                             tauto_step_places,
                                             tauto_step_sample,
                                             tauto_step_recurrent};
  tauto_step step = {.node = node,
                     .in_count = node->in_count,
                     .out_count = node->out_count,
                     .in = node->in,
                     .out = node->out,
                     .ops = node->op->name,
                     .flops = tauto_node_flops(node)};
  int empty = count_empty(node->out, node->out_count, 0);
  bool tunable = planner->backend->cpu.isa && !empty && !count_empty(node->in, node->in_count, node->op->shape_inputs);
  for (size_t i = 0; tunable && !step.kernel_name && i < TAUTO_COUNT(makers); i++)
    TAUTO_TRY(makers[i](planner, node, &step));
  if (!step.kernel_name) {
    step.kernel_name = "reference";
    step.temporary_size = (size_t)(node->in_count + node->out_count) * sizeof(tauto_tensor);
    if (empty < node->out_count)
      TAUTO_TRY(
          tauto_step_add_call(planner, &step, (tauto_kernel_call){.kernel = TAUTO_KERNEL_REFERENCE, .node = node}));
  }
  TAUTO_NEED_MEMORY(TAUTO_PUSH(planner->plan->steps, step));
  for (int i = 0; i < step.out_count; i++) planner->stored[step.out[i]->id] = true;
  return TAUTO_OK;
}

/* A step may read what an earlier one read, and do that one's work itself. This drops those that are then left over. */
static tauto_status drop_unread_steps(tauto_plan *plan) {
  bool *read = tauto_arena_alloc(&plan->graph->arena, plan->graph->values.count, sizeof *read);
  TAUTO_NEED_MEMORY(read);
  tauto_step *first = plan->steps.items, *end = first + plan->steps.count, *kept = end;
  for (const tauto_step *step = end; step != first;) {
    bool needed = false;
    step--;
    for (int i = 0; i < step->out_count; i++)
      needed |= read[step->out[i]->id] || plan->places[step->out[i]->id].home == TAUTO_IN_SLOT;
    if (!needed) continue;
    for (int i = 0; i < step->in_count; i++)
      if (step->in[i]) read[plan->places[step->in[i]->id].root->id] = true;
    *--kept = *step;
  }
  plan->steps.count = (size_t)(end - kept);
  memmove(first, kept, plan->steps.count * sizeof *first);
  return TAUTO_OK;
}

tauto_status tauto_plan_steps(tauto_plan *plan) {
  tauto_graph *graph = plan->graph;
  tauto_planner planner = {.plan = plan,
                           .backend = plan->backend,
                           .threads = tauto_threads_count(plan->backend->cpu.threads),
                           .arena = &graph->arena,
                           .done = tauto_arena_alloc(&graph->arena, graph->values.count, sizeof(bool)),
                           .stored = tauto_arena_alloc(&graph->arena, graph->values.count, sizeof(bool))};
  TAUTO_NEED_MEMORY(planner.done && planner.stored);
  TAUTO_EACH_NODE(node, graph) {
    const tauto_value *output = node->out[0];
    if (planner.done[output->id]) continue;
    if (plan->places[output->id].root == output) TAUTO_TRY_IN(add_step(&planner, node), "node \"%s\"", node->source);
    planner.done[output->id] = true;
  }
  if (!plan->steps.count) return TAUTO_OK;
  TAUTO_TRY(drop_unread_steps(plan));
  return tauto_store_tensors_rounded(&planner);
}
