/* BatchNormalization and the softmaxes. */
#include <math.h>

#include "math/wide.h"
#include "ops/core/elements.h"
#include "ops/core/ranges.h"
#include "ops/core/reals.h"
#include "ops/ops.h"

enum { SCALE = 1, SHIFT, MEAN, VARIANCE };
enum { PIECE = 256 };

static tauto_status infer_along_axis(tauto_symbols *symbols, tauto_node *node) {
  const tauto_type *x = &node->in[0]->type;
  int axis;
  TAUTO_TRY(tauto_axis_resolve(*(const int64_t *)node->attrs, x->rank, &axis));
  for (int i = 1; i < node->in_count; i++) {
    const tauto_type *statistic = &node->in[i]->type;
    TAUTO_VALID(statistic->rank == 1 && !tauto_dim_differs(statistic->dims[0], x->dims[axis]),
                "%s does not have one value for each channel of %s", tauto_type_show(statistic).chars,
                tauto_type_show(x).chars);
  }
  return tauto_infer_like_input(symbols, node);
}

static int axis_of(const tauto_node *node) {
  return tauto_axis_of(*(const int64_t *)node->attrs, node->in[0]->type.rank);
}

static double normalizing_scale(const tauto_node *node, const tauto_tensor *scale, const tauto_tensor *variance,
                                int64_t channel) {
  double epsilon = ((const tauto_batch_norm_attrs *)node->attrs)->epsilon;
  return tauto_get_real(scale, channel) / sqrt(tauto_get_real(variance, channel) + epsilon);
}

bool tauto_batch_norm_affine(const tauto_node *node, int64_t channel, double *scale, double *shift) {
  for (int i = SCALE; i <= VARIANCE; i++)
    if (!node->in[i]->constant || channel >= node->in[i]->constant->count) return false;
  *scale = normalizing_scale(node, node->in[SCALE]->constant, node->in[VARIANCE]->constant, channel);
  *shift =
      tauto_get_real(node->in[SHIFT]->constant, channel) - tauto_get_real(node->in[MEAN]->constant, channel) * *scale;
  return true;
}

typedef struct {
  double *means, *scales, *shifts;
} channel_factors;

/* A piece has one element of each channel if the channels are last, and otherwise lies within one channel. */
static void normalize_run(const tauto_call *call, const void *context, int64_t first, int64_t end) {
  const channel_factors *f = context;
  int axis = axis_of(call->node);
  int64_t channels = call->in->dims[axis], plane = tauto_product(call->in->dims + axis + 1, call->in->rank - axis - 1);
  for (tauto_line line = {.first = first, .step = 1}; line.first < end; line.first += line.count) {
    int64_t c = line.first / plane % channels;
    line.count = tauto_min(tauto_min(end - line.first, PIECE), plane == 1 ? channels - c : plane - line.first % plane);
    double room[PIECE], y[PIECE];
    const double *x = tauto_view_reals(call->in, line, room);
    if (plane == 1)
      for (int64_t i = 0; i < line.count; i++) y[i] = (x[i] - f->means[c + i]) * f->scales[c + i] + f->shifts[c + i];
    else
      for (int64_t i = 0; i < line.count; i++) y[i] = (x[i] - f->means[c]) * f->scales[c] + f->shifts[c];
    tauto_store_reals(call->out, line, y);
  }
}

static tauto_status batch_norm(const tauto_call *call) {
  const tauto_tensor *in = call->in;
  int64_t channels = in[MEAN].count;
  double *all = tauto_alloc((size_t)channels, 3 * sizeof *all);
  TAUTO_NEED_MEMORY(all);
  channel_factors f = {.means = all, .scales = all + channels, .shifts = all + 2 * channels};
  for (int64_t c = 0; c < channels; c++) {
    f.means[c] = tauto_get_real(&in[MEAN], c);
    f.scales[c] = normalizing_scale(call->node, &in[SCALE], &in[VARIANCE], c);
    f.shifts[c] = tauto_get_real(&in[SHIFT], c);
  }
  tauto_fill_in_runs(call, normalize_run, &f);
  tauto_free(all);
  return TAUTO_OK;
}

/* x * scale + shift, with both factors worked out in float64. */
static tauto_value *decompose_batch_norm(tauto_builder *b, const tauto_node *node) {
  tauto_value *x = node->in[0], *wide[VARIANCE + 1];
  for (int i = SCALE; i <= VARIANCE; i++) wide[i] = tauto_emit_cast(b, node->in[i], TAUTO_FLOAT64);
  double epsilon = ((const tauto_batch_norm_attrs *)node->attrs)->epsilon;
  tauto_value *deviation = EMIT(b, sqrt, EMIT_SCALAR(b, add, wide[VARIANCE], epsilon));
  tauto_value *scale = EMIT(b, div, wide[SCALE], deviation);
  tauto_value *shift = EMIT(b, sub, wide[SHIFT], EMIT(b, mul, wide[MEAN], scale));
  scale = tauto_emit_along(b, tauto_emit_cast(b, scale, x->type.dtype), axis_of(node), x->type.rank);
  shift = tauto_emit_along(b, tauto_emit_cast(b, shift, x->type.dtype), axis_of(node), x->type.rank);
  return EMIT(b, add, EMIT(b, mul, x, scale), shift);
}

static int batch_norm_channel_axis(const tauto_node *node) { return node->in[0]->type.rank < 2 ? -1 : axis_of(node); }

const tauto_op tauto_op_batch_norm = {
    .name = "BatchNormalization",
    .least_inputs = 5,
    .most_inputs = 5,
    .numerics = TAUTO_NUMERIC_SCALES_OR_SHIFTS | TAUTO_NUMERIC_UNSIGNED_ZERO,
    .traits = TAUTO_OP_ALONG_AXIS,
    .dtypes = TAUTO_FLOATS,
    TAUTO_ATTRS(tauto_batch_norm_attrs, TAUTO_INT(tauto_batch_norm_attrs, axis, 1),
                TAUTO_FLOAT(tauto_batch_norm_attrs, epsilon, 1e-5), TAUTO_FLOAT(tauto_batch_norm_attrs, momentum, 0.9)),
    .infer = infer_along_axis,
    .reference = batch_norm,
    .decompose = decompose_batch_norm,
    .relabel = tauto_relabel_axis,
    .channel_axis = batch_norm_channel_axis};

static tauto_line piece_of(tauto_line line, int64_t start) {
  return (tauto_line){
      .first = line.first + start * line.step, .step = line.step, .count = tauto_min(line.count - start, PIECE)};
}

/* Gives the elements' differences from the top, or their exponentials. */
static void load_shifted(const tauto_tensor *x, tauto_line piece, double top, bool exponentials, double *y) {
  double room[PIECE], *shifted = exponentials ? room : y;
  tauto_load_reals(x, piece, shifted, 1);
  for (int64_t i = 0; i < piece.count; i++) shifted[i] -= top;
  if (exponentials) tauto_op_exp.real((const double *[]){room, room, room}, piece.count, NULL, y);
}

static void softmax_line(const tauto_call *call, tauto_line line) {
  bool logarithmic = call->node->op == &tauto_op_log_softmax;
  tauto_elements x = tauto_elements_of(call->in);
  double top = -INFINITY, sum = 0, y[PIECE];
  for (int64_t i = 0; i < line.count; i++) {
    double element = tauto_real_at(x, line.first + i * line.step);
    top = element > top ? element : top;
  }
  for (int64_t start = 0; start < line.count; start += PIECE) {
    tauto_line piece = piece_of(line, start);
    load_shifted(call->in, piece, top, true, y);
    for (int64_t i = 0; i < piece.count; i++) sum += y[i];
  }
  double logarithm = logarithmic ? tauto_log(sum) : 0;
  for (int64_t start = 0; start < line.count; start += PIECE) {
    tauto_line piece = piece_of(line, start);
    load_shifted(call->in, piece, top, !logarithmic, y);
    for (int64_t i = 0; i < piece.count; i++) y[i] = logarithmic ? y[i] - logarithm : y[i] / sum;
    tauto_store_reals(call->out, piece, y);
  }
}

static bool softmax_lines(const void *context, int64_t first, int64_t end, int worker) {
  const tauto_call *call = context;
  int axis = axis_of(call->node);
  int64_t length = call->in->dims[axis], step = tauto_product(call->in->dims + axis + 1, call->in->rank - axis - 1);
  for (; first < end; first++)
    softmax_line(call,
                 (tauto_line){.first = first / step * step * length + first % step, .step = step, .count = length});
  return true;
}

static tauto_status softmax(const tauto_call *call) {
  enum { STEPS_OF_AN_ELEMENT = 8 };
  int64_t length = call->in->dims[axis_of(call->node)];
  tauto_for_ranges(call, call->in->count / length, STEPS_OF_AN_ELEMENT * length, softmax_lines, call);
  return TAUTO_OK;
}

#define SOFTMAX(op_name)                                                                                         \
  .name = (op_name), .least_inputs = 1, .most_inputs = 1, .traits = TAUTO_OP_ALONG_AXIS, .dtypes = TAUTO_FLOATS, \
  TAUTO_ATTRS(tauto_axis_attrs, TAUTO_INT(tauto_axis_attrs, axis, -1)), .infer = infer_along_axis,               \
  .reference = softmax, .relabel = tauto_relabel_axis

const tauto_op tauto_op_softmax = {
    SOFTMAX("Softmax"), .numerics = TAUTO_NUMERIC_SOFTMAX | TAUTO_NUMERIC_POSITIVE | TAUTO_NUMERIC_UNSIGNED_ZERO};
const tauto_op tauto_op_log_softmax = {SOFTMAX("LogSoftmax"), .numerics = TAUTO_NUMERIC_ABSOLUTE_ERROR |
                                                                          TAUTO_NUMERIC_SOFTMAX |
                                                                          TAUTO_NUMERIC_UNSIGNED_ZERO};
