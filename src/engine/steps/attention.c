/* The step for attention: a MatMul, element-wise nodes, a Softmax along the rows, more such nodes, and a second MatMul.
 * Every exporter's spelling comes down to that. The step is made at the last of those nodes, when all the operands are
 * there, and leaves the steps of the others unread. */
#include "kernels/attention/attention.h"

#include <math.h>

#include "engine/steps/instructions.h"
#include "engine/steps/makers.h"
#include "engine/steps/matrices.h"
#include "engine/steps/rows.h"
#include "engine/steps/stages.h"
#include "passes/core/transposes.h"

enum { QUERIES, KEYS, VALUES, FIRST_STAGE };

/* An element-wise node between the two products. */
typedef struct {
  const tauto_node *node;
  tauto_value *operand; /* NULL for a function */
  tauto_attention_stage stage;
} found_stage;

/* What has been found, going back from the second product. */
typedef struct {
  const tauto_planner *planner;
  int64_t keys, elements; /* of a row of scores, and of all */
  const tauto_node *first, *softmax;
  bool clears_nan;
  int count;
  found_stage stages[TAUTO_MOST_ATTENTION_STAGES];
} pattern;

/* ---- Recognising ---- */

static bool is_float32_product(const tauto_node *node) {
  return node && node->op == &tauto_op_matmul && tauto_is_float32(node) &&
         (!node->prepared || tauto_is_prepared(node, TAUTO_PREPARED_TO_ROUND)) && node->in[0]->type.rank > 1 &&
         node->in[1]->type.rank > 1;
}

static bool has_the_scores(const pattern *p, const tauto_value *value) {
  tauto_tensor shape = tauto_shape_of(value);
  return shape.dtype == TAUTO_FLOAT32 && shape.count == p->elements && shape.rank > 0 &&
         shape.dims[shape.rank - 1] == p->keys;
}

static bool describe_stage(const pattern *p, const tauto_node *node, int position, found_stage *found) {
  *found = (found_stage){.node = node};
  return tauto_describe_stage(p->planner, node, position, &found->stage.stage, &found->operand);
}

/* PyTorch gives a query that is masked everywhere no weights, by Where(IsNaN(weights), 0, weights). */
static bool clears_nan(const tauto_node *node) {
  double filling;
  if (node->op != &tauto_op_where || !tauto_scalar_of(node->in[1], &filling) || filling != 0 || signbit(filling))
    return false;
  const tauto_node *test = tauto_producer_if(node->in[0], &tauto_op_is_nan);
  if (!test || test->in[0] != node->in[2] || !tauto_only_reader(node->in[0])) return false;
  TAUTO_EACH_USE(use, node->in[2])
    if (use->node != node && use->node != test) return false;
  return tauto_is_softmax_of_rows(node->in[2]->producer);
}

/* Follows the scores back to the first product. Nothing else may read them on the way, or they would be computed twice.
 */
static bool find_scores(pattern *p, const tauto_value *value) {
  while (tauto_only_reader(value) && tauto_only_reshapes(value->producer)) value = value->producer->in[0];
  const tauto_node *node = value->producer;
  if (!node || !tauto_only_reader(value) || !has_the_scores(p, value)) return false;
  if (p->softmax && is_float32_product(p->first = node)) return true;
  pattern earlier = *p;
  if (!p->softmax && (tauto_is_softmax_of_rows(node) || clears_nan(node))) {
    p->clears_nan = node->op == &tauto_op_where;
    p->softmax = p->clears_nan ? node->in[2]->producer : node;
    return has_the_scores(p, p->softmax->out[0]) && find_scores(p, p->softmax->in[0]);
  }
  /* Two stages stay free for the scales of the queries and the keys. */
  if (!(node->op->traits & TAUTO_OP_ELEMENTWISE) || p->count == TAUTO_MOST_ATTENTION_STAGES - 2) return false;
  for (int position = 0; position < node->in_count; position++, *p = earlier) {
    found_stage *found = &p->stages[p->count++];
    if (!describe_stage(p, node, position, found)) continue;
    found->stage.part = p->softmax ? TAUTO_ON_SCORES : TAUTO_ON_WEIGHTS;
    if (find_scores(p, node->in[position])) return true;
  }
  return false;
}

/* Moves the source of the queries or the keys back, also past one operation with a single number. */
static void look_past_scale(pattern *p, tauto_attention_part part, tauto_stack *stack) {
  tauto_stack_look_back(p->planner, stack);
  const tauto_value *scaled = p->planner->plan->places[stack->source.value->id].root;
  const tauto_node *node = scaled->producer;
  for (int position = 0; node && node->in_count == 2 && position < 2; position++) {
    found_stage found;
    if (!describe_stage(p, node, position, &found) || !found.operand || tauto_shape_of(found.operand).count != 1 ||
        !tauto_is_stored(p->planner, node->in[position]))
      continue;
    found.stage.part = part;
    p->stages[p->count++] = found;
    stack->source.value = node->in[position];
    tauto_stack_look_back(p->planner, stack);
    return;
  }
}

/* ---- Planning ---- */

/* Finds each query's row of an operand, behind any Expand that wrote it out. */
static tauto_status place_operand(tauto_planner *planner, const pattern *p, found_stage *found) {
  tauto_attention_stage *stage = &found->stage;
  stage->stage.adjustment.by_row = true;
  if (!found->operand || tauto_shape_of(found->operand).count == 1) return TAUTO_OK;
  tauto_tensor x = tauto_shape_of(found->operand), y = tauto_shape_of(found->node->out[0]);
  tauto_source source = {.value = found->operand, .view.rank = y.rank};
  memcpy(source.view.dims, y.dims, sizeof y.dims);
  tauto_broadcast_strides(x.dims, x.rank, y.rank, source.view.strides);
  tauto_view_simplify(&source.view);
  tauto_view rows = {0};
  do {
    tauto_view view = source.view;
    int64_t stride;
    if (!tauto_view_take_axis(&view, p->keys, &stride) || stride < 0 || stride > 1) continue;
    rows = view;
    found->operand = source.value;
    stage->stage.adjustment.by_row = stride == 0;
  } while (tauto_look_further(planner, &source));
  int64_t *at = tauto_arena_alloc(planner->arena, (size_t)(p->elements / p->keys), sizeof *at);
  TAUTO_NEED_MEMORY(stage->operand_at = at);
  tauto_view_list(&rows, at);
  return TAUTO_OK;
}

static void name_the_nodes(tauto_planner *planner, const pattern *p, tauto_step *step) {
  const tauto_node *second = step->node;
  step->ops = p->first->op->name;
  step->flops = tauto_node_flops(p->first);
  for (tauto_attention_part part = TAUTO_ON_SCORES; part <= TAUTO_ON_WEIGHTS; part++) {
    for (int i = p->count - 1; i >= 0; i--)
      if (p->stages[i].stage.part == part) tauto_step_fuse(planner, step, p->stages[i].node);
    tauto_step_fuse(planner, step, part == TAUTO_ON_SCORES ? p->softmax : second);
  }
}

static tauto_status run_attention(tauto_cpu cpu, const void *arguments, const tauto_step *step,
                                  const tauto_frame *frame) {
  tauto_attention_operands operands = {.q = tauto_frame_data(frame, step->in[QUERIES]),
                                       .k = tauto_frame_data(frame, step->in[KEYS]),
                                       .v = tauto_frame_data(frame, step->in[VALUES]),
                                       .y = tauto_frame_data(frame, step->out[0]),
                                       .scratch = frame->scratch};
  for (int i = FIRST_STAGE; i < step->in_count; i++)
    operands.stages[i - FIRST_STAGE] = tauto_frame_data(frame, step->in[i]);
  tauto_attention_run(cpu, arguments, &operands);
  return TAUTO_OK;
}

static tauto_status plan_attention(tauto_planner *planner, pattern *p, const tauto_stack *stacks, tauto_step *step) {
  const tauto_isa *isa = planner->backend->cpu.isa;
  tauto_attention a = {.heads = stacks[QUERIES].products,
                       .queries = stacks[QUERIES].rows,
                       .keys = p->keys,
                       .depth = stacks[QUERIES].columns,
                       .width = stacks[VALUES].columns,
                       .stage_count = p->count,
                       .clears_nan = p->clears_nan,
                       .scoring = tauto_gemm_microkernels_for(isa, p->first),
                       .weighing = tauto_gemm_microkernels_for(isa, step->node)};
  step->in_count = FIRST_STAGE + p->count;
  TAUTO_NEED_MEMORY(step->in = tauto_arena_alloc(planner->arena, (size_t)step->in_count, sizeof(tauto_value *)));
  tauto_matrices *const matrices[] = {[QUERIES] = &a.q, [KEYS] = &a.k, [VALUES] = &a.v};
  for (int i = 0; i < FIRST_STAGE; i++) {
    TAUTO_TRY(tauto_stack_describe(planner, &stacks[i], matrices[i]));
    step->in[i] = stacks[i].source.value;
  }
  for (int i = 0; i < p->count; i++) {
    found_stage *found = &p->stages[p->count - 1 - i];
    TAUTO_TRY(place_operand(planner, p, found));
    a.stages[i] = found->stage;
    step->in[FIRST_STAGE + i] = found->operand;
  }
  name_the_nodes(planner, p, step);
  tauto_rows outputs = {.count = a.heads * a.queries, .length = a.width};
  TAUTO_TRY(tauto_follow_rows(planner, step, &outputs));
  a.y_rows = outputs.at;
  TAUTO_TRY(tauto_attention_plan(&a, planner->threads, planner->arena));
  step->scratch_size = a.scratch_size;
  step->kernel_name = a.scoring->rounding || a.weighing->rounding ? "attention-bf16" : "attention";
  return tauto_step_add_routine(planner, step, run_attention, TAUTO_KEEP(planner, a));
}

tauto_status tauto_step_attention(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  if (!planner->backend->fuses_deeply || !is_float32_product(node)) return TAUTO_OK;
  tauto_tensor weights = tauto_shape_of(node->in[0]);
  pattern p = {.planner = planner, .keys = weights.dims[weights.rank - 1], .elements = weights.count};
  if (!find_scores(&p, node->in[0]) || tauto_shape_of(p.first->in[0]).count == 0) return TAUTO_OK;
  tauto_stack stacks[] = {
      [QUERIES] = tauto_stack_of(p.first, 0), [KEYS] = tauto_stack_of(p.first, 1), [VALUES] = tauto_stack_of(node, 1)};
  if (stacks[VALUES].products != stacks[QUERIES].products || weights.dims[weights.rank - 2] != stacks[QUERIES].rows ||
      !tauto_is_stored(planner, p.first->in[0]) || !tauto_is_stored(planner, p.first->in[1]))
    return TAUTO_OK;
  look_past_scale(&p, TAUTO_ON_QUERIES, &stacks[QUERIES]);
  look_past_scale(&p, TAUTO_ON_KEYS, &stacks[KEYS]);
  tauto_stack_look_back(planner, &stacks[VALUES]);
  return plan_attention(planner, &p, stacks, step);
}
