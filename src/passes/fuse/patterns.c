/* Rules that recognise an activation from its pieces. Each such pattern has one operator that is not
 * plain arithmetic, its core. The arithmetic before and after the core is multiplied out and compared. */
#include <math.h>

#include "passes/fuse/fuse.h"
#include "passes/fuse/matching.h"

/* To the digits that a float32 constant has. */
static bool near(double a, double b) { return fabs(a - b) <= 2.5e-7 * fabs(b); }

/* An expression in `x` whose core is `core`, with what goes into the core and what the whole is. */
typedef struct {
  tauto_builder *builder;
  tauto_value *x, *core;
  tauto_polynomial inner, outer;
} pattern;

static bool inner_is(pattern *p, double slope, double offset) {
  return near(TAUTO_TAKE(&p->inner, NULL, {p->x}), slope) && near(tauto_take_constant(&p->inner, NULL), offset) &&
         p->inner.count == 0;
}

/* The whole is x * (plain + gated * core). */
static bool outer_is(pattern *p, double plain, double gated) {
  return near(TAUTO_TAKE(&p->outer, NULL, {p->x}), plain) &&
         near(TAUTO_TAKE(&p->outer, NULL, {p->x}, {p->core}), gated) && p->outer.count == 0;
}

/* With 1 + erf(u), or with 1 - erf(-u), which is how a complementary error function arrives. */
static tauto_value *gelu(pattern p) {
  double sign = p.inner.count == 1 && p.inner.terms[0].coefficient < 0 ? -1 : 1;
  return inner_is(&p, sign * M_SQRT1_2, 0) && outer_is(&p, 0.5, sign * 0.5) ? EMIT(p.builder, gelu, p.x) : NULL;
}

static tauto_value *gelu_by_tanh(pattern p) {
  const double scale = M_2_SQRTPI * M_SQRT1_2;
  if (!near(TAUTO_TAKE(&p.inner, NULL, {p.x}, {p.x}, {p.x}), 0.044715 * scale) || !inner_is(&p, scale, 0) ||
      !outer_is(&p, 0.5, 0.5))
    return NULL;
  return EMIT_ATTRS(p.builder, gelu, &(tauto_gelu_attrs){.approximate = 1}, p.x);
}

static tauto_value *mish(pattern p) {
  const tauto_node *softplus = tauto_producer_if(p.x, &tauto_op_softplus);
  if (!softplus || p.x != p.core->producer->in[0]) return NULL;
  p.x = softplus->in[0];
  return outer_is(&p, 0, 1) ? EMIT(p.builder, mish, p.x) : NULL;
}

static tauto_value *swish(pattern p) {
  return inner_is(&p, 1, 0) && outer_is(&p, 0, 1) ? EMIT(p.builder, swish, p.x) : NULL;
}

static tauto_value *hard_swish(pattern p) {
  const tauto_slope_attrs *slope = p.core->producer->attrs;
  if (!near(slope->alpha, 1.0 / 6) || slope->beta != 0.5F || !inner_is(&p, 1, 0) || !outer_is(&p, 0, 1)) return NULL;
  return EMIT(p.builder, hard_swish, p.x);
}

/* Clip(a x + b, 0, top) / top, perhaps times x. */
static tauto_value *hard_sigmoid(pattern p) {
  const tauto_node *clip = p.core->producer;
  double low, top;
  if (clip->in_count < 3 || !tauto_scalar_of(clip->in[1], &low) || !tauto_scalar_of(clip->in[2], &top) || low != 0 ||
      !(top > 0))
    return NULL;
  double slope = TAUTO_TAKE(&p.inner, NULL, {p.x}) / top, offset = tauto_take_constant(&p.inner, NULL) / top;
  if (p.inner.count != 0 || !(fabs(slope) > 0x1p-20 && fabs(slope) < 0x1p20) || !near(offset, 0.5)) return NULL;
  if (p.outer.count == 1 && p.outer.terms[0].count == 1 && near(TAUTO_TAKE(&p.outer, NULL, {p.core}), 1 / top))
    return EMIT_ATTRS(p.builder, hard_sigmoid, (&(tauto_slope_attrs){.alpha = (float)slope, .beta = 0.5F}), p.x);
  return near(slope, 1.0 / 6) && outer_is(&p, 0, 1 / top) ? EMIT(p.builder, hard_swish, p.x) : NULL;
}

/* Relu(x) - slope * Relu(-x), or Relu(x) + slope * (x - |x|) / 2. */
static tauto_value *prelu(pattern p) {
  if (p.x != p.core->producer->in[0] || TAUTO_TAKE(&p.outer, NULL, {p.core}) != 1) return NULL;
  tauto_value *slope = NULL, *same = NULL, *mirror = tauto_core_of(&p.outer, &tauto_op_relu, p.x),
              *size = tauto_core_of(&p.outer, &tauto_op_abs, p.x);
  double factor = 0;
  if (mirror) {
    p.inner = tauto_polynomial_of(mirror->producer->in[0], p.x);
    if (inner_is(&p, -1, 0)) factor = -TAUTO_TAKE(&p.outer, &slope, {mirror});
  } else if (size && size->producer->in[0] == p.x) {
    factor = 2 * TAUTO_TAKE(&p.outer, &slope, {p.x});
    if (-2 * TAUTO_TAKE(&p.outer, &same, {size}) != factor || same != slope) return NULL;
  }
  if (factor == 0 || p.outer.count != 0 || !tauto_broadcasts_into(slope, &p.x->type, 0)) return NULL;
  return EMIT(p.builder, prelu, p.x, tauto_emit_coefficient(p.builder, p.x, slope, factor));
}

static const struct {
  const tauto_op *core;
  tauto_value *(*match)(pattern p);
} activations[] = {{&tauto_op_erf, gelu},      {&tauto_op_tanh, gelu_by_tanh},       {&tauto_op_tanh, mish},
                   {&tauto_op_sigmoid, swish}, {&tauto_op_hard_sigmoid, hard_swish}, {&tauto_op_clip, hard_sigmoid},
                   {&tauto_op_relu, prelu}};

static tauto_value *match_around(tauto_rewrite *rewrite, tauto_value *y, tauto_value *core) {
  tauto_builder *b = &rewrite->builder;
  tauto_value *found = NULL;
  for (size_t kind = 0; kind < TAUTO_COUNT(activations) && !found; kind++) {
    if (!tauto_producer_if(core, activations[kind].core)) continue;
    bool is_gelu = activations[kind].match == gelu || activations[kind].match == gelu_by_tanh;
    if (is_gelu && !tauto_may_recognize(rewrite, &tauto_op_gelu)) continue;
    tauto_value *argument = core->producer->in[0];
    tauto_ancestors candidates = tauto_ancestors_of(argument);
    for (int i = 0; i < candidates.count && !found; i++) {
      /* HardSigmoid has a slope, so it takes in as much as it can. */
      tauto_value *x = candidates.at[activations[kind].match == hard_sigmoid ? candidates.count - 1 - i : i];
      const tauto_node *softplus = tauto_producer_if(x, &tauto_op_softplus);
      if (!tauto_type_same_shape(&x->type, &y->type) && (x->type.rank >= 0 || y->type.rank >= 0)) continue;
      tauto_polynomial outer =
          tauto_polynomial_of(y, softplus && activations[kind].match == mish ? softplus->in[0] : x);
      if (outer.count < 0) continue;
      found = activations[kind].match(
          (pattern){.builder = b, .x = x, .core = core, .inner = tauto_polynomial_of(argument, x), .outer = outer});
    }
  }
  return found;
}

static tauto_value *recognize_pattern(tauto_rewrite *rewrite, const tauto_node *node) {
  tauto_value *y = node->out[0], *found = NULL;
  if ((!tauto_is_arithmetic(node) && node->op != &tauto_op_clip) || y->type.dtype != TAUTO_FLOAT32 ||
      y->rounding_matters)
    return NULL;
  tauto_ancestors cores = tauto_ancestors_of(y);
  for (int i = 0; i < cores.count && !found; i++) found = match_around(rewrite, y, cores.at[i]);
  return found;
}

/* Max(x, slope * x), for a slope between 0 and 1. */
static tauto_value *recognize_leaky_relu(tauto_rewrite *rewrite, const tauto_node *node) {
  if (node->out[0]->type.dtype != TAUTO_FLOAT32 || node->out[0]->rounding_matters) return NULL;
  for (int side = 0; side < 2; side++) {
    tauto_polynomial other = tauto_polynomial_of(node->in[!side], node->in[side]);
    double slope = TAUTO_TAKE(&other, NULL, {node->in[side]});
    if (other.count == 0 && slope > 0 && slope < 1 && tauto_type_same_shape(&node->in[side]->type, &node->out[0]->type))
      return EMIT_ATTRS(&rewrite->builder, leaky_relu, &(tauto_slope_attrs){.alpha = (float)slope}, node->in[side]);
  }
  return NULL;
}

static bool is_number(const tauto_value *value, double *number) {
  return tauto_scalar_of(value, number) && value->type.rank == 0;
}

/* The input of a Relu, or of a Min, Max or Clip by numbers, with its bounds. NULL for any other node. */
static tauto_value *bounded(const tauto_node *node, double *low, double *high) {
  if (!node || node->out_count != 1 || node->out[0]->type.dtype != TAUTO_FLOAT32) return NULL;
  *low = node->op == &tauto_op_relu ? 0 : -INFINITY;
  *high = INFINITY;
  if (node->op == &tauto_op_relu) return node->in[0];
  if (node->op == &tauto_op_clip)
    return node->in_count == 3 && is_number(node->in[1], low) && is_number(node->in[2], high) ? node->in[0] : NULL;
  if ((node->op != &tauto_op_min && node->op != &tauto_op_max) || node->in_count != 2) return NULL;
  int side = node->in[0]->constant != NULL;
  return is_number(node->in[!side], node->op == &tauto_op_min ? high : low) ? node->in[side] : NULL;
}

/* Two of those in a row. Not exact: a zero may change its sign. */
static tauto_value *recognize_clip(tauto_rewrite *rewrite, const tauto_node *node) {
  double low[2], high[2];
  tauto_value *between = bounded(node, &low[0], &high[0]);
  tauto_value *x = between && tauto_only_reader(between) ? bounded(between->producer, &low[1], &high[1]) : NULL;
  if (!x || !(low[0] <= high[0] && low[1] <= high[1])) return NULL;
  double bottom = fmax(low[0], low[1]), top = fmin(high[0], high[1]);
  if (!isfinite(bottom) || !isfinite(top) || bottom > top) return NULL;
  tauto_builder *b = &rewrite->builder;
  return EMIT(b, clip, x, tauto_const_like(b, x, bottom), tauto_const_like(b, x, top));
}

const tauto_rule tauto_pattern_rules[] = {
    {.name = "recognize-expression", .root = NULL, .exact = false, .apply = recognize_pattern},
    {.name = "recognize-leaky-relu", .root = &tauto_op_max, .exact = false, .apply = recognize_leaky_relu},
    {.name = "recognize-clip", .root = NULL, .exact = false, .apply = recognize_clip},
    {0}};
