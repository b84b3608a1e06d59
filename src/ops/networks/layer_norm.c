/* Operators that normalise by the mean and variance of their own input. The scale and the bias are optional. */
#include <math.h>

#include "ops/core/ranges.h"
#include "ops/core/reals.h"
#include "ops/ops.h"

enum { SCALE = 1, BIAS };

static bool by_channel(const tauto_node *node) { return node->op == &tauto_op_instance_norm; }

static int axis_of(const tauto_node *node) {
  return tauto_axis_of(((const tauto_norm_attrs *)node->attrs)->axis, node->in[0]->type.rank);
}

static bool is_normalized(const tauto_node *node, int axis) {
  return by_channel(node) ? axis > 0 && axis != axis_of(node) : axis >= axis_of(node);
}

static bool suits(const tauto_node *node, const tauto_type *factor) {
  const tauto_type *x = &node->in[0]->type;
  if (by_channel(node)) return factor->rank == 1 && !tauto_dim_differs(factor->dims[0], x->dims[axis_of(node)]);
  bool fits = factor->rank <= x->rank;
  for (int back = 1; fits && back <= factor->rank; back++) {
    tauto_dim size = factor->dims[factor->rank - back];
    fits = tauto_dim_is(size, 1) || !tauto_dim_differs(size, x->dims[x->rank - back]);
  }
  return fits;
}

static tauto_status infer(tauto_symbols *symbols, tauto_node *node) {
  const tauto_type *x = &node->in[0]->type;
  int axis;
  TAUTO_TRY(tauto_axis_resolve(((const tauto_norm_attrs *)node->attrs)->axis, x->rank, &axis));
  TAUTO_VALID(!by_channel(node) || (x->rank > 2 && axis > 0), "%s lacks a batch, channels or a spatial axis",
              tauto_type_show(x).chars);
  for (int i = SCALE; i < node->in_count; i++)
    TAUTO_VALID(!node->in[i] || suits(node, &node->in[i]->type), "the %s %s does not suit %s",
                i == SCALE ? "scale" : "bias", tauto_type_show(&node->in[i]->type).chars, tauto_type_show(x).chars);
  return tauto_infer_like_input(symbols, node);
}

/* The elements that share their statistics are a group. It is taken in pieces of lines along its last axis. */
enum { PIECE = 256 };
typedef struct {
  const tauto_call *call;
  int64_t groups[TAUTO_MAX_RANK], pieces[TAUTO_MAX_RANK], strides[BIAS + 1][TAUTO_MAX_RANK];
  int last;
} normalization;

static tauto_line line_of(const normalization *n, int input, const int64_t *group, const int64_t *piece) {
  const int64_t *strides = n->strides[input];
  int64_t start = piece[n->last] * PIECE;
  return (tauto_line){.first = tauto_offset_of(group, strides, n->call->in->rank) +
                               tauto_offset_of(piece, strides, n->last) + start * strides[n->last],
                      .step = strides[n->last],
                      .count = tauto_min(n->call->in->dims[n->last] - start, PIECE)};
}

static const double *elements_of(const normalization *n, int input, tauto_line line, double *room) {
  if (tauto_node_input(n->call->node, input)) return tauto_view_reals(&n->call->in[input], line, room);
  for (int64_t i = 0; i < line.count; i++) room[i] = input == SCALE;
  return room;
}

static void normalize_group(const normalization *n, const int64_t *group, double count) {
  int64_t piece[TAUTO_MAX_RANK] = {0};
  double sum = 0, squares = 0, room[BIAS + 1][PIECE], y[PIECE];
  do {
    tauto_line line = line_of(n, 0, group, piece);
    const double *x = elements_of(n, 0, line, room[0]);
    for (int64_t i = 0; i < line.count; i++) sum += x[i];
  } while (tauto_next_index(piece, n->pieces, n->last + 1));
  double mean = sum / count;
  do {
    tauto_line line = line_of(n, 0, group, piece);
    const double *x = elements_of(n, 0, line, room[0]);
    for (int64_t i = 0; i < line.count; i++) squares += (x[i] - mean) * (x[i] - mean);
  } while (tauto_next_index(piece, n->pieces, n->last + 1));
  double deviation = sqrt(squares / count + ((const tauto_norm_attrs *)n->call->node->attrs)->epsilon);
  do {
    const double *x[BIAS + 1];
    tauto_line line = line_of(n, 0, group, piece);
    for (int i = 0; i <= BIAS; i++) x[i] = elements_of(n, i, line_of(n, i, group, piece), room[i]);
    for (int64_t i = 0; i < line.count; i++) y[i] = (x[0][i] - mean) / deviation * x[SCALE][i] + x[BIAS][i];
    tauto_store_reals(n->call->out, line, y);
  } while (tauto_next_index(piece, n->pieces, n->last + 1));
}

static bool normalize_groups(const void *context, int64_t first, int64_t end, int worker) {
  const normalization *n = context;
  const tauto_tensor *x = n->call->in;
  int64_t group[TAUTO_MAX_RANK] = {0}, count = x->count / tauto_product(n->groups, x->rank);
  tauto_index_of(first, n->groups, x->rank, group);
  for (; first < end; first++, tauto_next_index(group, n->groups, x->rank)) normalize_group(n, group, (double)count);
  return true;
}

static tauto_status reference(const tauto_call *call) {
  const tauto_node *node = call->node;
  const tauto_tensor *x = call->in;
  normalization n = {.call = call};
  for (int axis = 0; axis < x->rank; axis++) {
    n.pieces[axis] = is_normalized(node, axis) ? x->dims[axis] : 1;
    n.groups[axis] = x->dims[axis] / n.pieces[axis];
    if (is_normalized(node, axis)) n.last = axis;
  }
  n.pieces[n.last] = tauto_ceil_div(n.pieces[n.last], PIECE);
  for (int i = 0; i < node->in_count; i++)
    tauto_broadcast_strides(x[i].dims, x[i].rank, i && by_channel(node) ? axis_of(node) + 1 : x->rank, n.strides[i]);
  int64_t groups = tauto_product(n.groups, x->rank);
  tauto_for_ranges(call, groups, x->count / groups, normalize_groups, &n);
  return TAUTO_OK;
}

tauto_moments tauto_emit_moments(tauto_builder *b, const tauto_node *node) {
  tauto_value *x = node->in[0];
  tauto_ints list = {0};
  for (int axis = 0; axis < x->type.rank; axis++)
    if (is_normalized(node, axis)) list.at[list.count++] = axis;
  if (node->out[0]->type.rank < 0) list = (tauto_ints){.count = 1, .at = {-1}};
  x = tauto_emit_cast(b, x, x->type.dtype == TAUTO_FLOAT64 ? TAUTO_FLOAT64 : TAUTO_FLOAT32);
  tauto_value *axes = tauto_const_ints(b, list.at, (int)list.count);
  tauto_moments m = {.mean = EMIT(b, reduce_mean, x, axes)};
  m.centred = EMIT(b, sub, x, m.mean);
  tauto_value *variance = EMIT(b, reduce_mean, EMIT(b, mul, m.centred, m.centred), axes);
  variance = EMIT_SCALAR(b, add, variance, ((const tauto_norm_attrs *)node->attrs)->epsilon);
  m.deviation = EMIT(b, sqrt, variance);
  return m;
}

static tauto_value *decompose(tauto_builder *b, const tauto_node *node) {
  const tauto_type *x = &node->out[0]->type; /* it has a rank only once the axis has been checked */
  if (x->rank < 0 && (by_channel(node) || ((const tauto_norm_attrs *)node->attrs)->axis != -1)) return NULL;
  tauto_moments m = tauto_emit_moments(b, node);
  tauto_value *y = tauto_emit_cast(b, EMIT(b, div, m.centred, m.deviation), x->dtype);
  for (int i = SCALE; i < node->in_count; i++) {
    if (!node->in[i]) continue;
    tauto_value *factor = by_channel(node) ? tauto_emit_along(b, node->in[i], axis_of(node), x->rank) : node->in[i];
    y = tauto_emit_list(b, i == SCALE ? &tauto_op_mul : &tauto_op_add, NULL, (tauto_value *[]){y, factor}, 2);
  }
  return y;
}

static int channel_axis(const tauto_node *node) { return node->out[0]->type.rank < 0 ? -1 : axis_of(node); }

static bool relabel(tauto_relabel *r) { return r->moved->at[0] == 0 && tauto_relabel_axis(r); }

#define NORM(op_name, usual_axis)                                                                                \
  .name = (op_name), .least_inputs = 1, .most_inputs = 3, .traits = TAUTO_OP_ALONG_AXIS, .dtypes = TAUTO_FLOATS, \
  .operands = TAUTO_ALL_INPUTS,                                                                                  \
  TAUTO_ATTRS(tauto_norm_attrs, TAUTO_INT(tauto_norm_attrs, axis, usual_axis),                                   \
              TAUTO_FLOAT(tauto_norm_attrs, epsilon, 1e-5)),                                                     \
  .infer = infer, .reference = reference, .decompose = decompose

const tauto_op tauto_op_layer_norm = {NORM("LayerNormalization", -1), .numerics = TAUTO_NUMERIC_STANDARDIZES};
const tauto_op tauto_op_instance_norm = {NORM("InstanceNormalization", 1), .numerics = TAUTO_NUMERIC_STANDARDIZES,
                                         .relabel = relabel, .channel_axis = channel_axis};
