#include "engine/steps/instructions.h"

/* The operators that are not functions of one float, each with the node's inputs in the order in which the operation
 * takes them. */
static const struct {
  const tauto_op *op;
  tauto_operation operation;
  int inputs[3];
} operations[] = {{.op = &tauto_op_cast, .operation = TAUTO_CAST},
                  {.op = &tauto_op_add, .operation = TAUTO_ADD, .inputs = {0, 1}},
                  {.op = &tauto_op_sub, .operation = TAUTO_SUB, .inputs = {0, 1}},
                  {.op = &tauto_op_mul, .operation = TAUTO_MUL, .inputs = {0, 1}},
                  {.op = &tauto_op_div, .operation = TAUTO_DIV, .inputs = {0, 1}},
                  {.op = &tauto_op_max, .operation = TAUTO_MAX, .inputs = {0, 1}},
                  {.op = &tauto_op_min, .operation = TAUTO_MIN, .inputs = {0, 1}},
                  {.op = &tauto_op_prelu, .operation = TAUTO_PRELU, .inputs = {0, 1}},
                  {.op = &tauto_op_pow, .operation = TAUTO_POW, .inputs = {0, 1}},
                  {.op = &tauto_op_neg, .operation = TAUTO_NEGATE},
                  {.op = &tauto_op_abs, .operation = TAUTO_MAGNITUDE},
                  {.op = &tauto_op_equal, .operation = TAUTO_EQUAL, .inputs = {0, 1}},
                  {.op = &tauto_op_less, .operation = TAUTO_LESS, .inputs = {0, 1}},
                  {.op = &tauto_op_greater, .operation = TAUTO_LESS, .inputs = {1, 0}},
                  {.op = &tauto_op_less_or_equal, .operation = TAUTO_LESS_OR_EQUAL, .inputs = {0, 1}},
                  {.op = &tauto_op_greater_or_equal, .operation = TAUTO_LESS_OR_EQUAL, .inputs = {1, 0}},
                  {.op = &tauto_op_is_nan, .operation = TAUTO_IS_NAN},
                  {.op = &tauto_op_not, .operation = TAUTO_NOT},
                  {.op = &tauto_op_and, .operation = TAUTO_AND, .inputs = {0, 1}},
                  {.op = &tauto_op_or, .operation = TAUTO_OR, .inputs = {0, 1}},
                  {.op = &tauto_op_xor, .operation = TAUTO_XOR, .inputs = {0, 1}},
                  {.op = &tauto_op_where, .operation = TAUTO_WHERE, .inputs = {1, 2, 0}},
                  {.op = &tauto_op_bitwise_not, .operation = TAUTO_NOT},
                  {.op = &tauto_op_bitwise_and, .operation = TAUTO_AND, .inputs = {0, 1}},
                  {.op = &tauto_op_bitwise_or, .operation = TAUTO_OR, .inputs = {0, 1}},
                  {.op = &tauto_op_bitwise_xor, .operation = TAUTO_XOR, .inputs = {0, 1}},
                  {.op = &tauto_op_bit_shift, .operation = TAUTO_SHIFT_LEFT, .inputs = {0, 1}},
                  {.op = &tauto_op_mod, .operation = TAUTO_MODULUS, .inputs = {0, 1}},
                  {.op = &tauto_op_relu, .operation = TAUTO_RECTIFY},
                  {.op = &tauto_op_sign, .operation = TAUTO_SIGNUM},
                  {.op = &tauto_op_sqrt, .operation = TAUTO_SQUARE_ROOT},
                  {.op = &tauto_op_floor, .operation = TAUTO_FLOOR},
                  {.op = &tauto_op_ceil, .operation = TAUTO_CEIL},
                  {.op = &tauto_op_round, .operation = TAUTO_ROUND},
                  {.op = &tauto_op_clip, .operation = TAUTO_CLIP, .inputs = {0, 1, 2}},
                  {.op = &tauto_op_quantize_linear, .operation = TAUTO_QUANTIZE, .inputs = {0, 1, 2}},
                  {.op = &tauto_op_dequantize_linear, .operation = TAUTO_DEQUANTIZE, .inputs = {0, 1, 2}}};

static bool has_scale(const tauto_node *node) {
  return node->op == &tauto_op_quantize_linear || node->op == &tauto_op_dequantize_linear;
}

/* Settles what depends on the node's attributes, and on the inputs that it omits. */
static void choose_form(const tauto_node *node, tauto_instruction *instruction) {
  bool has_second = tauto_node_input(node, 1), has_third = tauto_node_input(node, 2);
  if (node->op == &tauto_op_mod && ((const tauto_mod_attrs *)node->attrs)->fmod)
    instruction->operation = TAUTO_REMAINDER;
  if (node->op == &tauto_op_bit_shift && ((const tauto_bit_shift_attrs *)node->attrs)->direction)
    instruction->operation = TAUTO_SHIFT_RIGHT;
  if (!has_third) instruction->in[2] = instruction->in[0];
  instruction->has_zero_point = has_scale(node) && has_third;
  instruction->has_one_scale = has_scale(node) && tauto_shape_of(node->in[1]).count == 1 &&
                               (!has_third || tauto_shape_of(node->in[2]).count == 1);
  if (node->op != &tauto_op_clip || (has_second && has_third)) return;
  instruction->operation = has_third ? TAUTO_AT_MOST : TAUTO_AT_LEAST;
  instruction->in[1] = has_third ? 2 : has_second;
}

bool tauto_describe_instruction(const tauto_node *node, tauto_instruction *instruction) {
  *instruction = (tauto_instruction){.operation = TAUTO_APPLY,
                                     .from = TAUTO_FLOAT32,
                                     .to = node->out[0]->type.dtype,
                                     .function = tauto_describe_function(node)};
  if (instruction->function.kind) return true;
  for (size_t i = 0; i < TAUTO_COUNT(operations); i++) {
    if (operations[i].op != node->op) continue;
    const int *inputs = memcpy(instruction->in, operations[i].inputs, sizeof instruction->in);
    instruction->operation = operations[i].operation;
    choose_form(node, instruction);
    instruction->from = node->in[inputs[0]]->type.dtype;
    return node->in[inputs[1]]->type.dtype == (has_scale(node) ? TAUTO_FLOAT32 : instruction->from) &&
           tauto_instruction_is_supported(instruction);
  }
  return false;
}

tauto_tensor tauto_operand_shape(const tauto_node *node, int position) {
  tauto_tensor shape = tauto_shape_of(node->in[position]);
  if (!has_scale(node) || position == 0) return shape;
  int rank = node->in[0]->type.rank;
  shape.rank = shape.count == 1 ? 0 : rank - tauto_axis_of(((const tauto_axis_attrs *)node->attrs)->axis, rank);
  for (int axis = 1; axis < shape.rank; axis++) shape.dims[axis] = 1;
  return shape;
}

bool tauto_is_softmax_of_rows(const tauto_node *node) {
  if (!node || node->op != &tauto_op_softmax) return false;
  int rank = node->in[0]->type.rank;
  return tauto_axis_of(((const tauto_axis_attrs *)node->attrs)->axis, rank) == rank - 1;
}
