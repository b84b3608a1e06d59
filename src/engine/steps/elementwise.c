/* Steps for element-wise operators: as many of one shape as read each other become one expression. */
#include "engine/steps/instructions.h"
#include "engine/steps/level_instructions.h"
#include "engine/steps/makers.h"
#include "engine/steps/tables.h"
#include "engine/steps/views.h"

/* An expression while it grows. */
typedef struct {
  const tauto_planner *planner;
  tauto_expression expression;
  const tauto_node *nodes[TAUTO_MOST_INSTRUCTIONS];
  bool on_levels[TAUTO_MOST_INSTRUCTIONS];   /* a tauto_level_instruction stands for it */
  tauto_value *tensors[TAUTO_MOST_OPERANDS]; /* that the operands lie in */
} fused_expression;

/* Returns the register of a value that the expression computes, or else -1. */
static int register_of_result(const fused_expression *c, const tauto_value *value) {
  for (int i = 0; i < c->expression.count; i++)
    if (c->nodes[i]->out[0] == value) return TAUTO_MOST_OPERANDS + i;
  return -1;
}

/* ---- Operands ---- */

/* Where an operand's elements are, with a step for each axis of the expression. */
typedef struct {
  tauto_value *tensor;
  int64_t start, steps[TAUTO_MAX_RANK];
} operand_place;

/* Reading a value elsewhere pays only if no other step needs the copy. */
static bool only_expressions_read(const tauto_value *value) {
  TAUTO_EACH_USE(use, value)
    if (!use->node->op || !(use->node->op->traits & TAUTO_OP_ELEMENTWISE || tauto_is_byte_table(use->node)))
      return false;
  return true;
}

/* Finds the earliest tensor that holds a value's elements in runs. A chunk is too narrow to transpose them well. */
static bool find_operand(const fused_expression *c, tauto_value *value, const tauto_tensor *shape,
                         operand_place *place) {
  int rank = c->expression.loops.rank;
  *place = (operand_place){.tensor = tauto_is_stored(c->planner, value) ? value : NULL};
  tauto_broadcast_strides(shape->dims, shape->rank, rank, place->steps);
  tauto_source source = tauto_source_of(value);
  while (value->producer && only_expressions_read(value) && tauto_look_further(c->planner, &source)) {
    int64_t steps[TAUTO_MAX_RANK] = {0}, innermost = source.view.rank ? source.view.strides[source.view.rank - 1] : 0;
    if (innermost < 0 || innermost > 2 ||
        !tauto_view_strides(source.view, shape->dims, shape->rank, steps + rank - shape->rank))
      continue;
    place->tensor = source.value;
    place->start = source.view.offset;
    memcpy(place->steps, steps, sizeof steps);
  }
  return place->tensor;
}

/* Returns the register of an operand, or -1 if there is no room for another. */
static int add_operand(fused_expression *c, const operand_place *place) {
  tauto_expression *e = &c->expression;
  int at = 0;
  for (; at < e->loops.operands; at++)
    if (c->tensors[at] == place->tensor && e->starts[at] == place->start &&
        memcmp(e->loops.steps[at], place->steps, sizeof place->steps) == 0)
      return at;
  if (at == TAUTO_MOST_OPERANDS) return -1;
  c->tensors[e->loops.operands++] = place->tensor;
  e->starts[at] = place->start;
  memcpy(e->loops.steps[at], place->steps, sizeof place->steps);
  return at;
}

/* ---- Instructions ---- */

static bool has_levels(const fused_expression *c) {
  for (int i = 0; i < c->expression.count; i++)
    if (c->on_levels[i]) return true;
  return false;
}

/* A GPU keeps the nodes that it has instructions for. A Softmax joins only what the CPU has to compute anyway. */
static bool describe_on_levels(const fused_expression *c, const tauto_node *node, tauto_instruction *instruction) {
  tauto_level_instruction levels;
  if (!(node->op->traits & TAUTO_OP_QUANTIZED || c->planner->backend->fuses_deeply) ||
      !tauto_describe_level_instruction(node, &levels) ||
      (levels.operation == TAUTO_LEVELS_SOFTMAX && (!has_levels(c) || register_of_result(c, node->in[0]) < 0)))
    return false;
  *instruction = (tauto_instruction){
      .operation = TAUTO_APPLY, .from = levels.a, .to = levels.y, .in = {0, tauto_has_two_operands(levels.operation)}};
  return true;
}

static bool add_node(fused_expression *c, const tauto_node *node, int depth);

/* Returns the register of a node's input, or -1. An input that no step has computed yet joins the expression. */
static int add_input(fused_expression *c, const tauto_node *node, int position, int depth) {
  tauto_value *value = node->in[position];
  tauto_tensor shape = tauto_operand_shape(node, position);
  operand_place place;
  if (shape.count == 0) return -1;
  if (register_of_result(c, value) >= 0) return register_of_result(c, value);
  if (find_operand(c, value, &shape, &place)) return add_operand(c, &place);
  return value->producer && add_node(c, value->producer, depth + 1) ? register_of_result(c, value) : -1;
}

/* Adds a node, or returns false after adding any part of what that would take. */
static bool add_node(fused_expression *c, const tauto_node *node, int depth) {
  tauto_expression *e = &c->expression;
  tauto_instruction instruction;
  if (e->count + depth >= TAUTO_MOST_INSTRUCTIONS || !node->op || c->planner->done[node->out[0]->id] ||
      (e->count && !tauto_type_same_shape(&node->out[0]->type, &c->nodes[0]->out[0]->type)))
    return false;
  bool on_levels = describe_on_levels(c, node, &instruction);
  if (!on_levels && !tauto_describe_instruction(node, &instruction)) return false;
  for (size_t i = 0; i < TAUTO_COUNT(instruction.in); i++)
    if ((instruction.in[i] = add_input(c, node, instruction.in[i], depth)) < 0) return false;
  if (e->count == TAUTO_MOST_INSTRUCTIONS) return false;
  c->nodes[e->count] = node;
  c->on_levels[e->count] = on_levels;
  e->instructions[e->count++] = instruction;
  return true;
}

static void add_readers(fused_expression *c) {
  tauto_expression *e = &c->expression;
  for (int i = 0; i < e->count; i++) {
    TAUTO_EACH_USE(use, c->nodes[i]->out[0]) {
      int count = e->count, operands = e->loops.operands;
      if (!use->node->op || register_of_result(c, use->node->out[0]) >= 0 || add_node(c, use->node, 0)) continue;
      e->count = count;
      e->loops.operands = operands;
    }
  }
}

/* ---- The step ---- */

static bool is_read_elsewhere(const fused_expression *c, const tauto_value *value) {
  TAUTO_EACH_USE(use, value)
    if (!use->node->op || register_of_result(c, use->node->out[0]) < 0) return true;
  return false;
}

/* Says whether an operand is a whole tensor, element for element like the result. */
static bool lies_like_result(const fused_expression *c, int operand) {
  const tauto_loop_nest *loops = &c->expression.loops;
  int64_t step = 1;
  for (int axis = loops->rank - 1; axis >= 0; step *= loops->dims[axis--])
    if (loops->dims[axis] > 1 && loops->steps[operand][axis] != step) return false;
  return tauto_shape_of(c->tensors[operand]).count == step;
}

static tauto_status list_tensors(tauto_planner *planner, tauto_step *step, fused_expression *c) {
  tauto_expression *e = &c->expression;
  step->in_count = e->loops.operands;
  step->in = tauto_arena_copy(planner->arena, c->tensors, (size_t)step->in_count, sizeof(tauto_value *));
  step->out = tauto_arena_alloc(planner->arena, (size_t)e->count, sizeof(tauto_value *));
  TAUTO_NEED_MEMORY(step->in && step->out);
  step->out_count = 0;
  int last = TAUTO_MOST_OPERANDS + e->count - 1;
  for (int i = last; i >= TAUTO_MOST_OPERANDS; i--) {
    tauto_value *result = c->nodes[i - TAUTO_MOST_OPERANDS]->out[0];
    e->sizes[i] = (int64_t)tauto_dtype_size(result->type.dtype);
    if ((e->in_tensor[i] = i == last || is_read_elsewhere(c, result))) step->out[step->out_count++] = result;
  }
  for (int i = 0; i < step->in_count; i++) {
    e->sizes[i] = (int64_t)tauto_dtype_size(step->in[i]->type.dtype);
    /* Only the last result comes after every read of its chunk. */
    if (step->in[i]->producer && e->sizes[i] == e->sizes[last] &&
        (step->out_count == 1 || c->planner->backend->fuses_deeply) && lies_like_result(c, i) &&
        (!step->reusable || !is_read_elsewhere(c, step->in[i])))
      step->reusable = step->in[i];
  }
  return TAUTO_OK;
}

typedef struct {
  tauto_expression expression;
  const tauto_level_instruction *levels[TAUTO_MOST_INSTRUCTIONS];
} level_expression;

static tauto_status run_on_levels(tauto_cpu cpu, const void *arguments, const tauto_step *step,
                                  const tauto_frame *frame) {
  const level_expression *e = arguments;
  char *tensors[TAUTO_MOST_REGISTERS];
  tauto_frame_registers(frame, step, &e->expression, tensors);
  tauto_level_expression_run(cpu, &e->expression, e->levels, tensors, frame->scratch);
  return TAUTO_OK;
}

/* A quantiser tests for NaN anyway, so it can do the work of an IsNaN and a Where before it. */
static void take_in_test_for_nan(fused_expression *c, int number, tauto_level_instruction *levels) {
  tauto_expression *e = &c->expression;
  int *in = e->instructions[number].in, choice = in[0];
  float replacement;
  if (choice < TAUTO_MOST_OPERANDS || !tauto_quantizes_without_nan(c->nodes[number], &replacement)) return;
  const int *chosen = e->instructions[choice - TAUTO_MOST_OPERANDS].in;
  if (chosen[2] < TAUTO_MOST_OPERANDS) return;
  levels->numbers.constant = replacement;
  e->sizes[choice] = e->sizes[chosen[2]] = 0;
  in[0] = in[1] = in[2] = chosen[1];
}

static tauto_status add_level_call(tauto_planner *planner, tauto_step *step, fused_expression *c) {
  level_expression e = {0};
  int64_t row_length = 1;
  for (int i = 0; i < c->expression.count; i++) {
    tauto_level_instruction levels;
    if (!c->on_levels[i] || !tauto_describe_level_instruction(c->nodes[i], &levels)) continue;
    if (levels.operation == TAUTO_LEVELS_LOOK_UP)
      TAUTO_NEED_MEMORY(levels.table = tauto_byte_table(planner, c->nodes[i]));
    take_in_test_for_nan(c, i, &levels);
    row_length = tauto_max(row_length, levels.row_length);
    TAUTO_NEED_MEMORY(e.levels[i] = TAUTO_KEEP(planner, levels));
  }
  tauto_expression_plan(&c->expression, row_length);
  e.expression = c->expression;
  step->scratch_size = e.expression.scratch_size;
  return tauto_step_add_routine(planner, step, run_on_levels, TAUTO_KEEP(planner, e));
}

tauto_status tauto_step_elementwise(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  if (!(node->op->traits & TAUTO_OP_QUANTIZED) && !tauto_describe_instruction(node, &(tauto_instruction){0}))
    return TAUTO_OK;
  tauto_tensor y = tauto_shape_of(node->out[0]);
  fused_expression c = {.planner = planner, .expression.loops.rank = y.rank};
  memcpy(c.expression.loops.dims, y.dims, sizeof y.dims);
  if (!add_node(&c, node, 0)) return TAUTO_OK;
  add_readers(&c);
  for (int i = 1; i < c.expression.count; i++) tauto_step_fuse(planner, step, c.nodes[i]);
  TAUTO_TRY(list_tensors(planner, step, &c));
  if (planner->backend->fuses_deeply) tauto_expression_pair_instructions(&c.expression);
  step->kernel_name = "expression";
  if (has_levels(&c)) return add_level_call(planner, step, &c);
  tauto_expression_plan(&c.expression, 1);
  step->scratch_size = c.expression.scratch_size;
  return tauto_step_add_call(
      planner, step,
      (tauto_kernel_call){.kernel = TAUTO_KERNEL_EXPRESSION, .expression = TAUTO_KEEP(planner, c.expression)});
}
