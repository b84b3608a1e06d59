#include "engine/prepare/sensitivity.h"

#include <math.h>

#include "base/numbers.h"
#include "engine/core/describe.h"
#include "ops/ops.h"

/* ---- The graph ---- */

static bool is_steep_in(const tauto_node *node, int position) {
  const tauto_op *op = node->op;
  double exponent;
  if (op == &tauto_op_pow)
    return position == 0 && !(tauto_scalar_of(node->in[1], &exponent) && exponent >= 0 && exponent == floor(exponent));
  return tauto_mask_has(op->steep_inputs, position);
}

/* An epsilon, or a function whose result is accurate beside its own size whatever its operand is. */
static bool avoids_zero(const tauto_node *node) {
  const tauto_op *op = node->op;
  double epsilon;
  for (int i = 0; i < node->in_count && (op == &tauto_op_add || op == &tauto_op_max); i++)
    if (tauto_scalar_of(node->in[i], &epsilon) && epsilon > 0) return true;
  return op->numerics & TAUTO_NUMERIC_POSITIVE;
}

static tauto_sensitivity of_all(tauto_value *const *values, size_t count, const tauto_sensitivity *table) {
  tauto_sensitivity all = 0;
  for (size_t i = 0; i < count; i++) all |= values[i] ? table[values[i]->id] : 0;
  return all;
}

tauto_sensitivity tauto_sensitivity_around(const tauto_node *node, const tauto_sensitivity *table) {
  /* A Loop's outputs are also the inputs of its next iteration. */
  return of_all(node->in, (size_t)node->in_count, table) | of_all(node->out, (size_t)node->out_count, table);
}

static bool pass_to_inputs(const tauto_node *node, tauto_sensitivity *table) {
  const tauto_op *op = node->op;
  if (op->products || op->traits & TAUTO_OP_READS_SHAPE) return true;
  tauto_sensitivity own = of_all(node->out, (size_t)node->out_count, table);
  if (avoids_zero(node)) own &= TAUTO_JUMPS | TAUTO_JUMPS_UNNORMALIZED;
  if (tauto_normalized_axes(node)) own &= TAUTO_JUMPS | TAUTO_STEEP;
  if (!node->body_count && tauto_may_jump(node))
    own |= op == &tauto_op_is_nan || op == &tauto_op_is_inf ? TAUTO_JUMPS : TAUTO_JUMPS | TAUTO_JUMPS_UNNORMALIZED;
  for (int i = 0; i < node->body_count; i++) {
    tauto_sensitivity *inner = tauto_sensitivities_of(node->bodies[i], 0);
    if (!inner) return false;
    own |= of_all(node->bodies[i]->inputs.items, node->bodies[i]->inputs.count, inner);
    tauto_free(inner);
  }
  for (int i = 0; i < node->in_count; i++)
    if (tauto_is_float(node->in[i]))
      table[node->in[i]->id] |= own | (is_steep_in(node, i) ? TAUTO_STEEP | TAUTO_STEEP_UNNORMALIZED : 0);
  return true;
}

tauto_sensitivity *tauto_sensitivities_of(const tauto_graph *graph, tauto_sensitivity outputs) {
  tauto_sensitivity *table = tauto_alloc(graph->values.count + 1, sizeof *table);
  if (!table) return NULL;
  for (int i = 0; i < graph->results->in_count; i++)
    if (tauto_is_float(graph->results->in[i])) table[graph->results->in[i]->id] = outputs;
  for (const tauto_node *node = graph->results->previous; node; node = node->previous)
    if (!pass_to_inputs(node, table)) {
      tauto_free(table);
      return NULL;
    }
  return table;
}

/* ---- The weights ---- */

typedef struct {
  const float *data;
  tauto_filter_layout layout;
  int64_t depth, width, taps;
} filter_weights;

/* The power of two that the last bit which is set stands for. */
static float last_bit(float weight) {
  int exponent;
  int32_t digits = (int32_t)ldexpf(frexpf(fabsf(weight), &exponent), 24);
  return ldexpf((float)(digits & -digits), exponent - 24);
}

/* Whether an output channel counts or averages rather than detects: its weights have one sign, so that nothing cancels,
 * or they are whole numbers, or small multiples of one power of two. */
static bool sums_exactly(const filter_weights *k, int64_t output) {
  const float most_multiples = 4096, negligible = 0x1p-100F;
  float least = 0, most = 0, unit = INFINITY;
  for (int64_t input = 0; input < k->depth; input++)
    for (int64_t tap = 0; tap < k->taps; tap++) {
      float weight = k->data[output * k->layout.output_step + input * k->layout.input_step + tap];
      if (fabsf(weight) < negligible) continue;
      least = fminf(least, weight);
      most = fmaxf(most, weight);
      unit = fminf(unit, last_bit(weight));
      if (least < 0 && most > 0 && unit < 1 && fmaxf(most, -least) > most_multiples * unit) return false;
    }
  return least < most;
}

/* Gives the largest magnitude for each input channel, and for each kernel position. */
static void measure(const filter_weights *k, float *inputs, float *taps) {
  for (int64_t output = 0; output < k->width; output++)
    for (int64_t input = 0; input < k->depth; input++) {
      const float *weights = k->data + output * k->layout.output_step + input * k->layout.input_step;
      float most = 0;
      for (int64_t tap = 0; tap < k->taps; tap++) {
        float size = fabsf(weights[tap]);
        most = size > most ? size : most;
        taps[tap] = size > taps[tap] ? size : taps[tap];
      }
      inputs[input] = most > inputs[input] ? most : inputs[input];
    }
}

tauto_status tauto_allow_winograd(const tauto_node *node, const tauto_sensitivity *table, tauto_filter_layout layout,
                                  tauto_filter *filter, tauto_arena *arena) {
  /* Within these bounds, the limit that math/winograd.h sets on a tile's peak rules out every overflow. */
  const float least_bound = 0x1p-20F, most_weight = 0x1p60F;
  filter_weights k = {.data = node->in[1]->constant->data,
                      .layout = layout,
                      .depth = filter->depth,
                      .width = filter->width,
                      .taps = tauto_product(filter->kernel, TAUTO_SPATIAL)};
  if (k.taps == 1 || filter->groups > 1) return TAUTO_OK;
  TAUTO_EACH_USE(use, node->in[1])
    if (use->node->op == node->op && table[use->node->out[0]->id]) return TAUTO_OK;
  for (int64_t output = 0; output < k.width; output++)
    if (sums_exactly(&k, output)) return TAUTO_OK;
  float *bounds = tauto_arena_alloc(arena, (size_t)(k.depth + k.taps), sizeof *bounds);
  TAUTO_NEED_MEMORY(bounds);
  measure(&k, bounds, bounds + k.depth);
  /* An output does not depend on a position that a mask has cleared, though its window holds it. */
  for (int64_t tap = 0; tap < k.taps; tap++)
    if (bounds[k.depth + tap] == 0 || bounds[k.depth + tap] > most_weight) return TAUTO_OK;
  for (int64_t input = 0; input < k.depth; input++) bounds[input] = fmaxf(bounds[input], least_bound);
  filter->bounds = bounds;
  return TAUTO_OK;
}
