#include "quantize/activation.h"

#include <math.h>

static double root_mean_square(const tauto_tensor *x) {
  double squares = 0;
  for (int64_t i = 0; i < x->count; i++) squares += tauto_get_real(x, i) * tauto_get_real(x, i);
  return sqrt(squares / fmax((double)x->count, 1));
}

static const tauto_value *value_at(const tauto_activation *f, const tauto_value *x, int at) {
  return at ? f->steps[at - 1].node->out[0] : x;
}

static int position_of(const tauto_activation *f, const tauto_value *x, const tauto_value *value) {
  int at = f->count;
  while (at >= 0 && value_at(f, x, at) != value) at--;
  return at;
}

static bool find_number(const tauto_node *node, int position, double *number) {
  const tauto_value *value = tauto_node_input(node, position);
  if (!value) {
    *number = position == 1 ? -INFINITY : INFINITY; /* Only a Clip reads what it was not given. */
    return true;
  }
  if (node->op != &tauto_op_prelu || position != 1 || !value->constant) return tauto_scalar_of(value, number);
  *number = root_mean_square(value->constant);
  return true;
}

static bool make_step(const tauto_activation *f, const tauto_value *x, const tauto_node *node,
                      tauto_activation_step *step) {
  if (!node->op || !node->op->real || node->in_count > TAUTO_ACTIVATION_OPERANDS || tauto_may_jump(node) ||
      node->out[0]->type.dtype != TAUTO_FLOAT32 || position_of(f, x, node->out[0]) >= 0)
    return false;
  step->node = node;
  for (int i = 0; i < TAUTO_ACTIVATION_OPERANDS; i++) {
    step->from[i] = position_of(f, x, tauto_node_input(node, i));
    if (step->from[i] < 0 ? !find_number(node, i, &step->numbers[i]) : tauto_mask_has(node->op->steep_inputs, i))
      return false;
  }
  return true;
}

static bool add_step(tauto_activation *f, const tauto_value *x) {
  for (int at = 0; at <= f->count && f->count < TAUTO_LONGEST_ACTIVATION; at++)
    TAUTO_EACH_USE(use, value_at(f, x, at))
      if (make_step(f, x, use->node, &f->steps[f->count])) return ++f->count;
  return false;
}

static bool is_read_from_outside(const tauto_activation *f, const tauto_value *x) {
  for (int at = 0; at < f->count; at++)
    TAUTO_EACH_USE(use, value_at(f, x, at))
      if (!use->node->op || position_of(f, x, use->node->out[0]) < 0) return true;
  return false;
}

tauto_activation tauto_activation_after(const tauto_value *x) {
  tauto_activation f = {0};
  int closed = 0;
  while (add_step(&f, x))
    if (!is_read_from_outside(&f, x)) closed = f.count;
  f.count = closed;
  f.result = value_at(&f, x, closed);
  return f;
}

double tauto_activation_at(const tauto_activation *f, double x) {
  double values[TAUTO_LONGEST_ACTIVATION + 1] = {x}, operands[TAUTO_ACTIVATION_OPERANDS];
  for (int at = 0; at < f->count; at++) {
    const tauto_activation_step *step = &f->steps[at];
    for (int i = 0; i < TAUTO_ACTIVATION_OPERANDS; i++)
      operands[i] = step->from[i] < 0 ? step->numbers[i] : values[step->from[i]];
    values[at + 1] = tauto_apply_real(step->node->op, operands, step->node->attrs);
  }
  return values[f->count];
}
