/* Activations: what a network computes from one tensor and scalars alone, element by element, such as x * Sigmoid(x).
 */
#pragma once

#include "ops/ops.h"

enum { TAUTO_LONGEST_ACTIVATION = 8, TAUTO_ACTIVATION_OPERANDS = 3 };

/* One node of an activation. */
typedef struct tauto_activation_step {
  const tauto_node *node;
  int from[TAUTO_ACTIVATION_OPERANDS]; /* 0 for the argument, n for the result of the nth step, or -1 for a number */
  double numbers[TAUTO_ACTIVATION_OPERANDS];
} tauto_activation_step;

/* A continuous function, whose nodes alone read its argument and what lies between them. Without steps it is the
 * identity. The slopes of a PRelu count as one, their root mean square. */
typedef struct tauto_activation {
  const tauto_value *result;
  int count;
  tauto_activation_step steps[TAUTO_LONGEST_ACTIVATION];
} tauto_activation;

/* Finds the longest such function of a value. */
tauto_activation tauto_activation_after(const tauto_value *x);
/* Evaluates it. */
double tauto_activation_at(const tauto_activation *f, double x);
