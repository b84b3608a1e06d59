/* Averages and sums of levels, over a window or along axes. */
#include "math/window_taps.h"
#include "ops/core/ranges.h"
#include "ops/quantized/levels.h"

static void add_line(const tauto_call *call, tauto_line line, int64_t zero, int64_t *restrict sums) {
  int64_t levels[TAUTO_LEVELS_AT_ONCE];
  tauto_load_levels(call->in, line, zero, levels);
  for (int64_t i = 0; i < line.count; i++) sums[i] += levels[i];
}

/* ---- QuantizedAveragePool ---- */

static tauto_status infer_pool(tauto_symbols *symbols, tauto_node *node) {
  const tauto_window *window = node->attrs;
  TAUTO_TRY(tauto_infer_like_twin(&tauto_op_average_pool, 1, symbols, node));
  if (tauto_quantized_of(node)->rescale == TAUTO_RESCALE_FLOAT32) return TAUTO_OK;
  TAUTO_REQUIRE(!window->count_padding && tauto_product(window->dilation, window->rank) == 1, TAUTO_UNSUPPORTED,
                "%s that is dilated or counts its padding is not supported", node->op->name);
  return TAUTO_OK;
}

typedef struct {
  const tauto_call *call;
  tauto_geometry g;
} pooling;

/* TFLite averages the levels themselves, with halves away from the level 0. */
static int64_t average_of(const tauto_quantized_attrs *attrs, int64_t sum, int64_t taps, int64_t padded_taps) {
  if (attrs->rescale != TAUTO_RESCALE_FLOAT32)
    return taps ? (sum + (sum > 0 ? taps : -taps) / 2) / taps - attrs->y.zero : 0;
  float factor = tauto_average_factor(attrs, attrs->window.count_padding ? padded_taps : taps);
  return tauto_nearest_level((float)(sum - taps * attrs->x.zero) * factor);
}

static void average_pixel(const pooling *p, const int64_t *at, int64_t channel, int64_t count) {
  const tauto_geometry *g = &p->g;
  int64_t corner = at[0] * g->in.sample_step + channel * g->in.channel_step, padded_taps = 1;
  int64_t sizes[TAUTO_SPATIAL], steps[TAUTO_SPATIAL];
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    int64_t place = at[1 + axis], skipped = tauto_taps_before(g, axis, place, 0);
    sizes[axis] = tauto_taps_before(g, axis, place, g->in.size[axis]) - skipped;
    padded_taps *= tauto_taps_before(g, axis, place, g->in.size[axis] + tauto_max(g->end[axis], 0));
    steps[axis] = sizes[axis] > 1 ? g->dilation[axis] * g->in.step[axis] : 0;
    if (sizes[axis])
      corner += (place * g->stride[axis] + skipped * g->dilation[axis] - g->begin[axis]) * g->in.step[axis];
  }
  int64_t sums[TAUTO_LEVELS_AT_ONCE], tap[TAUTO_SPATIAL] = {0}, taps = tauto_product(sizes, TAUTO_SPATIAL);
  memset(sums, 0, (size_t)count * sizeof *sums);
  for (int64_t n = 0; n < taps; n++, tauto_next_index(tap, sizes, TAUTO_SPATIAL)) {
    int64_t first = corner + tauto_offset_of(tap, steps, TAUTO_SPATIAL);
    add_line(p->call, (tauto_line){.first = first, .step = g->in.channel_step, .count = count}, 0, sums);
  }
  for (int64_t i = 0; i < count; i++)
    sums[i] = average_of(tauto_quantized_of(p->call->node), sums[i], taps, padded_taps);
  int64_t to = at[0] * g->out.sample_step + tauto_offset_of(at + 1, g->out.step, TAUTO_SPATIAL);
  tauto_store_levels(
      p->call, (tauto_line){.first = to + channel * g->out.channel_step, .step = g->out.channel_step, .count = count},
      sums);
}

static bool average_pixels(const void *context, int64_t first, int64_t end, int worker) {
  const pooling *p = context;
  const tauto_image *out = &p->g.out;
  int64_t dims[] = {p->g.batch, out->size[0], out->size[1], out->size[2]}, at[TAUTO_COUNT(dims)];
  tauto_index_of(first, dims, TAUTO_COUNT(dims), at);
  for (; first < end; first++, tauto_next_index(at, dims, TAUTO_COUNT(dims)))
    for (int64_t channel = 0; channel < out->channels; channel += TAUTO_LEVELS_AT_ONCE)
      average_pixel(p, at, channel, tauto_min(out->channels - channel, TAUTO_LEVELS_AT_ONCE));
  return true;
}

static double pool_steps(const tauto_node *node) { return tauto_op_average_pool.steps(node); }

static tauto_status average_pool(const tauto_call *call) {
  pooling p = {.call = call, .g = tauto_window_geometry(call->node)};
  tauto_for_ranges(call, call->out->count / p.g.out.channels, p.g.out.channels * (int64_t)pool_steps(call->node),
                   average_pixels, &p);
  return TAUTO_OK;
}

static tauto_value *decompose_pool(tauto_builder *b, const tauto_node *node) {
  return tauto_emit_result(b, node, EMIT_ATTRS(b, average_pool, node->attrs, tauto_emit_operand(b, node, 0)));
}

const tauto_op tauto_op_quantized_average_pool = {TAUTO_QUANTIZED("QuantizedAveragePool", 1, 1, TAUTO_OP_WINDOW, ),
                                                  .infer = infer_pool,
                                                  .reference = average_pool,
                                                  .decompose = decompose_pool,
                                                  .relabel = tauto_window_relabel,
                                                  .channel_axis = tauto_window_channel_axis,
                                                  .steps = pool_steps};

/* ---- QuantizedMean and QuantizedSum ---- */

static const tauto_op *twin_of(const tauto_node *node) {
  return node->op == &tauto_op_quantized_mean ? &tauto_op_reduce_mean : &tauto_op_reduce_sum;
}

static tauto_status infer_reduction(tauto_symbols *symbols, tauto_node *node) {
  int rule = tauto_quantized_of(node)->rescale;
  TAUTO_VALID(rule == TAUTO_RESCALE_TWICE || rule == TAUTO_RESCALE_FLOAT32, "%s cannot round by the rule '%s'",
              node->op->name, tauto_rescale_words[rule]);
  return tauto_infer_like_twin(twin_of(node), 2, symbols, node);
}

/* The axes after the last reduced one are `inner`, and their elements are summed side by side. */
typedef struct {
  const tauto_call *call;
  int rank;
  int64_t kept[TAUTO_MAX_RANK], reduced[TAUTO_MAX_RANK], strides[TAUTO_MAX_RANK], terms, inner;
  tauto_multiplier multiplier;
} reduction;

static bool reduce_lines(const void *context, int64_t first, int64_t end, int worker) {
  const reduction *r = context;
  int64_t parts = tauto_ceil_div(r->inner, TAUTO_LEVELS_AT_ONCE), zero = tauto_quantized_of(r->call->node)->x.zero;
  for (int64_t index = first; index < end; index++) {
    int64_t at[TAUTO_MAX_RANK], term[TAUTO_MAX_RANK] = {0}, sums[TAUTO_LEVELS_AT_ONCE];
    int64_t start = index % parts * TAUTO_LEVELS_AT_ONCE, count = tauto_min(r->inner - start, TAUTO_LEVELS_AT_ONCE);
    tauto_index_of(index / parts, r->kept, r->rank, at);
    int64_t corner = tauto_offset_of(at, r->strides, r->rank) + start;
    memset(sums, 0, (size_t)count * sizeof *sums);
    for (int64_t n = 0; n < r->terms; n++, tauto_next_index(term, r->reduced, r->rank))
      add_line(r->call,
               (tauto_line){.first = corner + tauto_offset_of(term, r->strides, r->rank), .step = 1, .count = count},
               zero, sums);
    for (int64_t i = 0; i < count; i++) sums[i] = tauto_rescale(sums[i], &r->multiplier);
    tauto_store_levels(r->call, (tauto_line){.first = index / parts * r->inner + start, .step = 1, .count = count},
                       sums);
  }
  return true;
}

/* TFLite's division goes into the mantissa, which is first made as long as its exponent allows. */
tauto_multiplier tauto_reduction_multiplier(const tauto_node *node, int64_t terms) {
  const tauto_quantized_attrs *attrs = tauto_quantized_of(node);
  tauto_multiplier m = tauto_result_multiplier(attrs, 1);
  if (node->op != &tauto_op_quantized_mean || !terms) return m;
  if (m.rule == TAUTO_RESCALE_FLOAT32) return tauto_multiplier_of(tauto_average_factor(attrs, terms), m.rule);
  int shift = (int)tauto_min(tauto_min(63 - __builtin_clzll((uint64_t)terms), 32), 31 + m.exponent);
  m.mantissa = (m.mantissa << shift) / terms;
  m.exponent -= shift;
  return m;
}

static tauto_status reduce(const tauto_call *call) {
  const tauto_tensor *x = call->in;
  unsigned mask = 0;
  tauto_reduced_axes(call->node, &mask);
  reduction r = {.call = call, .rank = x->rank, .inner = 1};
  tauto_dense_strides(x->dims, x->rank, r.strides);
  for (; r.rank && !(mask >> (r.rank - 1) & 1); r.rank--) r.inner *= x->dims[r.rank - 1];
  for (int axis = 0; axis < r.rank; axis++) {
    r.kept[axis] = mask >> axis & 1 ? 1 : x->dims[axis];
    r.reduced[axis] = mask >> axis & 1 ? x->dims[axis] : 1;
  }
  r.terms = tauto_product(r.reduced, r.rank);
  r.multiplier = tauto_reduction_multiplier(call->node, r.terms);
  tauto_for_ranges(call, call->out->count / r.inner * tauto_ceil_div(r.inner, TAUTO_LEVELS_AT_ONCE),
                   r.terms * tauto_min(r.inner, TAUTO_LEVELS_AT_ONCE), reduce_lines, &r);
  return TAUTO_OK;
}

static tauto_value *decompose_reduction(tauto_builder *b, const tauto_node *node) {
  tauto_value *in[] = {tauto_emit_operand(b, node, 0), tauto_node_input(node, 1)};
  return tauto_emit_result(b, node, tauto_emit_list(b, twin_of(node), node->attrs, in, TAUTO_COUNT(in)));
}

static bool relabel_reduction(tauto_relabel *r) { return twin_of(r->node)->relabel(r); }

#define REDUCTION(op_name)                                                                                          \
  TAUTO_QUANTIZED(op_name, 1, 2, 0, TAUTO_INT(tauto_quantized_attrs, reduce.keepdims, 1), ),                        \
      .shape_inputs = TAUTO_IN(1), .infer = infer_reduction, .reference = reduce, .decompose = decompose_reduction, \
      .relabel = relabel_reduction

const tauto_op tauto_op_quantized_mean = {REDUCTION("QuantizedMean")};
const tauto_op tauto_op_quantized_sum = {REDUCTION("QuantizedSum")};
