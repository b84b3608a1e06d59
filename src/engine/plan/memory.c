#include "engine/plan/memory.h"

#include "passes/core/transposes.h"

/* A reshape shares its input's bytes. So does an output, unless they are someone else's already. */
tauto_status tauto_plan_find_homes(tauto_plan *plan) {
  const tauto_graph *graph = plan->graph;
  tauto_place *places = tauto_arena_alloc(&plan->graph->arena, graph->values.count, sizeof *places);
  TAUTO_NEED_MEMORY(plan->places = places);
  for (size_t i = 0; i < graph->values.count; i++)
    places[i] = (tauto_place){.root = graph->values.items[i],
                              .home = graph->values.items[i]->constant ? TAUTO_IN_CONSTANT : TAUTO_IN_WORKSPACE};
  for (size_t i = 0; i < graph->inputs.count; i++)
    places[graph->inputs.items[i]->id] =
        (tauto_place){.root = graph->inputs.items[i], .home = TAUTO_IN_SLOT, .at = plan->segment->inputs.items[i].slot};
  TAUTO_EACH_NODE(node, graph)
    if (tauto_only_reshapes(node)) places[node->out[0]->id].root = places[node->in[0]->id].root;
  for (int i = 0; i < graph->results->in_count; i++) {
    const tauto_value *output = graph->results->in[i], *root = places[output->id].root;
    if (places[root->id].home != TAUTO_IN_WORKSPACE) root = output;
    places[root->id] = (tauto_place){.root = root, .home = TAUTO_IN_SLOT, .at = plan->segment->outputs.items[i].slot};
  }
  return TAUTO_OK;
}

/* The bytes of the workspace that one tensor has. */
typedef struct {
  const tauto_value *root;
  size_t start, end;
} workspace_range;

typedef struct {
  tauto_plan *plan;
  size_t *last_read;                 /* by the id of a root */
  TAUTO_LIST(workspace_range) alive; /* by rising offset */
} workspace_layout;

static const tauto_value *root_of(const workspace_layout *l, const tauto_value *value) {
  return l->plan->places[value->id].root;
}

static bool can_overwrite(const workspace_layout *l, const tauto_step *step, size_t now) {
  if (!step->reusable || l->last_read[root_of(l, step->reusable)->id] != now) return false;
  int readers = 0;
  for (int i = 0; i < step->in_count; i++)
    readers += step->in[i] && root_of(l, step->in[i]) == root_of(l, step->reusable);
  return readers == 1;
}

static tauto_status allocate(workspace_layout *l, const tauto_value *root, const tauto_value *overwritten) {
  tauto_place *place = &l->plan->places[root->id];
  for (size_t i = 0; overwritten && i < l->alive.count; i++) {
    if (l->alive.items[i].root != overwritten) continue;
    l->alive.items[i].root = root;
    place->at = l->alive.items[i].start;
    return TAUTO_OK;
  }
  tauto_tensor shape = tauto_shape_of(root);
  size_t size = tauto_round_up(tauto_tensor_bytes(&shape), TAUTO_CACHE_LINE), gap = 0;
  /* The lowest gap that fits, which is also the likeliest to be in the cache. */
  for (place->at = 0; gap < l->alive.count && l->alive.items[gap].start - place->at < size;)
    place->at = l->alive.items[gap++].end;
  workspace_range made = {.root = root, .start = place->at};
  TAUTO_NEED_MEMORY(tauto_add_size(made.start, size, &made.end) && made.end < SIZE_MAX / 4 &&
                    TAUTO_PUSH(l->alive, made));
  memmove(l->alive.items + gap + 1, l->alive.items + gap, (l->alive.count - 1 - gap) * sizeof made);
  l->alive.items[gap] = made;
  l->plan->tensors_size = tauto_max_size(l->plan->tensors_size, made.end);
  return TAUTO_OK;
}

static tauto_status lay_out(workspace_layout *l) {
  tauto_plan *plan = l->plan;
  for (size_t now = 0; now < plan->steps.count; now++) {
    const tauto_step *step = &plan->steps.items[now];
    for (int i = 0; i < step->in_count; i++)
      if (step->in[i]) l->last_read[root_of(l, step->in[i])->id] = now;
  }
  for (size_t now = 0; now < plan->steps.count; now++) {
    const tauto_step *step = &plan->steps.items[now];
    for (int i = 0; i < step->out_count; i++)
      if (plan->places[step->out[i]->id].home == TAUTO_IN_WORKSPACE)
        TAUTO_TRY(allocate(l, step->out[i], i == 0 && can_overwrite(l, step, now) ? root_of(l, step->reusable) : NULL));
    size_t kept = 0;
    for (size_t i = 0; i < l->alive.count; i++)
      if (l->last_read[l->alive.items[i].root->id] > now) l->alive.items[kept++] = l->alive.items[i];
    l->alive.count = kept;
  }
  return TAUTO_OK;
}

tauto_status tauto_plan_place_tensors(tauto_plan *plan) {
  workspace_layout l = {.plan = plan, .last_read = tauto_alloc(plan->graph->values.count, sizeof(size_t))};
  TAUTO_NEED_MEMORY(l.last_read);
  tauto_status status = lay_out(&l);
  tauto_free(l.last_read);
  tauto_free(l.alive.items);
  return status;
}

void tauto_plan_size_working_memory(tauto_plan *plan) {
  for (size_t i = 0; i < plan->steps.count; i++) {
    const tauto_step *step = &plan->steps.items[i];
    plan->temporary_size = tauto_max_size(plan->temporary_size, tauto_round_up(step->temporary_size, TAUTO_CACHE_LINE));
    plan->scratch_size = tauto_max_size(plan->scratch_size, tauto_round_up(step->scratch_size, TAUTO_CACHE_LINE));
  }
}
