/* When a rewrite may round in other places than the model does. */
#pragma once

#include "passes/analysis/linear.h"

/* Sets `rounding_matters` on the floats whose last bit can change a result by far more than rounding: those that reach
 * a Floor, a Cast, a comparison, a root or a divisor. The search ends at a layer with trained weights, since no two
 * runtimes round its sums alike. */
void tauto_mark_rounding_matters(tauto_graph *graph);
/* Whether a layer's weights look trained, as opposed to set by hand so that they count or pick elements exactly. */
bool tauto_is_trained(const tauto_linear *layer);
/* Whether a rewrite may change how `layer`, and what follows it up to `y`, is rounded. */
bool tauto_may_round_anew(const tauto_linear *layer, const tauto_value *y);

/* The largest magnitude among `count` elements of a float32 or float64 tensor. */
double tauto_peak_of(const tauto_tensor *tensor, int64_t first, int64_t count);
/* Whether weights up to `peak` stay well clear of overflow and underflow if they take in a scale. */
bool tauto_may_scale(double peak, double scale);
/* Whether adding `shift` to a sum with weights up to `peak` rounds many of its digits away, perhaps on purpose. */
bool tauto_shift_rounds(double peak, double shift);
