#include "passes/analysis/rounding.h"

#include <math.h>
#include "ops/catalog/ranged.h"
#include "ops/catalog/widen.h"
#include "passes/analysis/elementwise.h"

/* Trained weights are many, differ from each other and use all their digits. Weights that were set by hand, to count or
 * pick elements, can give sums that are exact in any order. A sample tells the two apart. */
static bool is_trained(const tauto_tensor *weights, int64_t channels) {
  enum { SAMPLES = 256, LEAST_DISTINCT = 8, LEAST_TERMS = 3, GRID = 256 };
  double seen[LEAST_DISTINCT];
  int64_t step = weights->count / SAMPLES | 1, terms = 0, distinct = 0;
  for (int64_t at = 0; at < weights->count; at += step) {
    double size = fabs(tauto_get_real(weights, at));
    bool fresh = distinct < LEAST_DISTINCT && size * GRID != floor(size * GRID);
    for (int i = 0; fresh && i < distinct; i++) fresh = seen[i] != size;
    if (fresh) seen[distinct++] = size;
    terms += size != 0 ? step : 0;
  }
  return distinct == LEAST_DISTINCT && terms >= LEAST_TERMS * channels;
}

bool tauto_is_trained(const tauto_linear *layer) { return is_trained(layer->weights->constant, layer->channels); }

bool tauto_may_round_anew(const tauto_linear *layer, const tauto_value *y) {
  return !y->rounding_matters || tauto_is_trained(layer);
}

/* Adding 1.5 * 2^23 is a well-known way to round. */
static bool adds_huge_number(const tauto_node *node, int position) {
  double number;
  return node->op->numerics & TAUTO_NUMERIC_ADDITIVE && tauto_scalar_of(node->in[!position], &number) &&
         tauto_shift_rounds(1, number);
}

/* What a value is known to be, if it comes from a sum or mean of squares by roots, means and added epsilons. */
typedef enum { NO_NORM, NORM, NORM_WITH_EPSILON } norm_kind;

static norm_kind norm_kind_of(const tauto_value *value) {
  enum { MOST_NODES = 5 };
  norm_kind kind = NORM;
  for (int i = 0; i < MOST_NODES && value->producer; i++) {
    const tauto_node *node = value->producer;
    bool sums = node->op == &tauto_op_reduce_sum || node->op == &tauto_op_reduce_mean;
    double epsilon;
    if (sums && tauto_squared_operand(node->in[0])) return kind;
    if (node->op == &tauto_op_add && tauto_scalar_of(node->in[1], &epsilon) && epsilon > 0)
      kind = NORM_WITH_EPSILON;
    else if (!sums && node->op != &tauto_op_sqrt)
      break;
    value = node->in[0];
  }
  return NO_NORM;
}

/* A norm changes by no more than its operand does, and with an epsilon it is a divisor as a LayerNormalization's is. */
static bool is_steep_in(const tauto_node *node, int position) {
  return tauto_mask_has(node->op->steep_inputs, position) &&
         norm_kind_of(node->in[position]) < (node->op == &tauto_op_sqrt ? NORM : NORM_WITH_EPSILON);
}

/* A scale that came of calibration, or of the run's own range, uses all its digits, so no model can count on how a tie
 * falls there. */
static bool quantizes_by_measured_scale(const tauto_node *node) {
  enum { ROUND_DIGITS = 12 };
  double scale;
  int exponent;
  return node->op == &tauto_op_quantize_linear &&
         (tauto_producer_if(node->in[1], &tauto_op_dynamic_range) ||
          (tauto_scalar_of(node->in[1], &scale) && fmod(ldexp(frexp(scale, &exponent), ROUND_DIGITS), 1) > 0));
}

static bool magnifies(const tauto_node *node, int position) {
  const tauto_op *op = node->op;
  return (tauto_may_jump(node) && !quantizes_by_measured_scale(node)) ||
         op->traits & (TAUTO_OP_DYNAMIC | TAUTO_OP_OPAQUE) ||
         tauto_mask_has(op->shape_inputs | op->coordinate_inputs, position) || is_steep_in(node, position) ||
         adds_huge_number(node, position);
}

static bool is_trained_layer(const tauto_node *node) {
  tauto_linear layer;
  if (tauto_linear_of(node->out[0], &layer)) return tauto_is_trained(&layer);
  /* Only large layers keep 16-bit weights, so their count of terms is not in question. */
  const tauto_tensor *narrow = node->op->traits & TAUTO_OP_LINEAR && tauto_producer_if(node->in[1], &tauto_op_widen)
                                   ? tauto_stored_constant(node->in[1])
                                   : NULL;
  return narrow && is_trained(narrow, 1);
}

static bool passes_on(const tauto_node *node) {
  bool matters = false;
  for (int i = 0; i < node->out_count; i++) matters |= node->out[i]->rounding_matters;
  return matters && !(node->op->products && is_trained_layer(node));
}

void tauto_mark_rounding_matters(tauto_graph *graph) {
  for (size_t i = 0; i < graph->values.count; i++) graph->values.items[i]->rounding_matters = false;
  /* Anything may become of what a body returns. */
  for (int i = 0; graph->outer && i < graph->results->in_count; i++) graph->results->in[i]->rounding_matters = true;
  for (const tauto_node *node = graph->results->previous; node; node = node->previous) {
    if (node->op->traits & TAUTO_OP_READS_SHAPE) continue;
    bool all = passes_on(node);
    for (int i = 0; i < node->in_count; i++)
      if (tauto_is_float(node->in[i]) && (all || magnifies(node, i))) node->in[i]->rounding_matters = true;
  }
}

/* Several maxima at once keep a comparison from waiting for the one before it. */
static float peak_of_floats(const float *floats, int64_t count) {
  enum { LANES = 16 };
  float peaks[LANES] = {0}, peak = 0;
  int64_t at = 0;
  for (; at + LANES <= count; at += LANES)
    for (int i = 0; i < LANES; i++) peaks[i] = fabsf(floats[at + i]) > peaks[i] ? fabsf(floats[at + i]) : peaks[i];
  for (; at < count; at++) peak = fabsf(floats[at]) > peak ? fabsf(floats[at]) : peak;
  for (int i = 0; i < LANES; i++) peak = peaks[i] > peak ? peaks[i] : peak;
  return peak;
}

double tauto_peak_of(const tauto_tensor *tensor, int64_t first, int64_t count) {
  if (tensor->dtype == TAUTO_FLOAT32) return peak_of_floats((const float *)tensor->data + first, count);
  const double *doubles = tensor->data;
  double peak = 0;
  for (int64_t at = first; at < first + count; at++) peak = fabs(doubles[at]) > peak ? fabs(doubles[at]) : peak;
  return peak;
}

bool tauto_may_scale(double peak, double scale) {
  double size = fabs(scale), scaled = peak * size;
  if (size < 0x1p-6) return scaled == 0 || scaled >= 0x1p-80;
  return size <= 1 || scaled <= 0x1p40;
}

bool tauto_shift_rounds(double peak, double shift) { return !(fabs(shift) <= 0x1p12 * peak); }
