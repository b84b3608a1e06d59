#include "engine/steps/planner.h"

tauto_status tauto_step_add_call(tauto_planner *planner, tauto_step *step, tauto_kernel_call call) {
  tauto_kernel_call *kept = call.arguments ? TAUTO_KEEP(planner, call) : NULL;
  TAUTO_NEED_MEMORY(kept);
  *(step->calls ? &step->last_call->next : &step->calls) = kept;
  step->last_call = kept;
  return TAUTO_OK;
}

void tauto_step_fuse(tauto_planner *planner, tauto_step *step, const tauto_node *node) {
  char *ops = tauto_arena_alloc(planner->arena, strlen(step->ops) + strlen(node->op->name) + sizeof "+", 1);
  if (ops) {
    stpcpy(stpcpy(stpcpy(ops, step->ops), "+"), node->op->name);
    step->ops = ops;
  }
  step->flops += tauto_node_flops(node);
  planner->done[node->out[0]->id] = true;
}

void tauto_step_fuse_follower(tauto_planner *planner, tauto_step *step) {
  const tauto_node *follower = tauto_step_follower(step);
  tauto_step_fuse(planner, step, follower);
  step->out = follower->out;
}

tauto_axis_split tauto_split_at(const tauto_tensor *shape, int first, int last) {
  return (tauto_axis_split){.outer = tauto_product(shape->dims, first),
                            .length = tauto_product(shape->dims + first, last + 1 - first),
                            .inner = tauto_product(shape->dims + last + 1, shape->rank - last - 1)};
}
