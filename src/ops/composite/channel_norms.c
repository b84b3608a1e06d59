/* GroupNormalization and LRN, which normalise a channel together with its neighbours. */
#include <inttypes.h>

#include "ops/core/composite.h"
#include "ops/ops.h"

static tauto_value *stashed(tauto_builder *b, tauto_value *x, int64_t stash_type) {
  return stash_type ? tauto_emit_cast(b, x, (tauto_dtype)stash_type) : x;
}

/* The sizes of a channels-first tensor of any rank, seen as three axes. */
typedef struct {
  tauto_value *samples, *channels, *elements;
} planar_sizes;

static planar_sizes planar_sizes_of(tauto_builder *b, tauto_value *x) {
  planar_sizes sizes = {.samples = tauto_emit_size(b, x, 0, 1)};
  sizes.channels = tauto_emit_size(b, x, 1, 1);
  sizes.elements = x && x->type.rank >= 0 ? tauto_emit_size(b, x, 2, x->type.rank - 2)
                                          : tauto_emit_size(b, EMIT_AXIS(b, flatten, 2, x), 1, 1);
  return sizes;
}

/* ---- GroupNormalization ---- */

enum { SCALE = 1, BIAS };

static tauto_status infer_groups(tauto_symbols *symbols, tauto_node *node) {
  const tauto_group_norm_attrs *attrs = node->attrs;
  const tauto_type *x = &node->in[0]->type;
  TAUTO_VALID(attrs->num_groups > 0, "num_groups is not positive");
  TAUTO_REQUIRE(x->rank >= 0 || attrs->axis == 1, TAUTO_UNSUPPORTED,
                "GroupNormalization of a tensor of unknown rank is not supported");
  if (x->rank < 0) return TAUTO_OK;
  int axis;
  TAUTO_TRY(tauto_axis_resolve(attrs->axis, x->rank, &axis));
  tauto_dim channels = x->dims[axis];
  TAUTO_VALID(!tauto_dim_is_fixed(channels) || channels.constant % attrs->num_groups == 0,
              "the channels of %s cannot be cut into %" PRId64 " groups", tauto_type_show(x).chars, attrs->num_groups);
  for (int i = SCALE; i < node->in_count; i++) {
    const tauto_type *factor = node->in[i] ? &node->in[i]->type : NULL;
    TAUTO_VALID(!factor || factor->rank < 0 || (factor->rank == 1 && !tauto_dim_differs(factor->dims[0], channels)),
                "%s does not have one value for each channel of %s", tauto_type_show(factor).chars,
                tauto_type_show(x).chars);
  }
  return tauto_infer_like_input(symbols, node);
}

static tauto_value *scale_and_shift(tauto_builder *b, const tauto_node *node, tauto_value *y, int axis, int rank) {
  tauto_value *scale = tauto_node_input(node, SCALE), *bias = tauto_node_input(node, BIAS);
  if (scale) y = EMIT(b, mul, y, tauto_emit_along(b, scale, axis, rank));
  return bias ? EMIT(b, add, y, tauto_emit_along(b, bias, axis, rank)) : y;
}

/* With the channels first, each group is one row of a LayerNormalization. */
static tauto_value *decompose_groups(tauto_builder *b, const tauto_node *node) {
  const tauto_group_norm_attrs *attrs = node->attrs;
  int rank = node->in[0]->type.rank, axis = tauto_axis_of(attrs->axis, rank);
  tauto_ints forth = tauto_perm_moving((int)tauto_max(rank, 0), axis, 1), back = tauto_ints_inverse(&forth);
  tauto_value *x = tauto_emit_transpose(b, node->in[0], &forth), *y = stashed(b, x, attrs->stash_type);
  planar_sizes sizes = planar_sizes_of(b, x);
  tauto_value *length = EMIT(b, mul, EMIT_SCALAR(b, div, sizes.channels, (double)attrs->num_groups), sizes.elements);
  y = EMIT_RESHAPE_TO(b, y, sizes.samples, CONST_INTS(b, attrs->num_groups), length);
  y = EMIT_ATTRS(b, layer_norm, (&(tauto_norm_attrs){.axis = -1, .epsilon = attrs->epsilon}), y);
  y = tauto_emit_cast(b, y, node->in[0]->type.dtype);
  if (rank >= 0)
    return scale_and_shift(b, node, tauto_emit_transpose(b, tauto_emit_shaped_like(b, y, x), &back), axis, rank);
  y = EMIT_RESHAPE_TO(b, y, sizes.samples, sizes.channels, sizes.elements);
  return tauto_emit_shaped_like(b, scale_and_shift(b, node, y, 1, 3), x);
}

static int channel_axis(const tauto_node *node) {
  int rank = node->out[0]->type.rank;
  return rank < 2 ? -1 : tauto_axis_of(((const tauto_group_norm_attrs *)node->attrs)->axis, rank);
}

static bool relabel_groups(tauto_relabel *r) { return r->moved->at[0] == 0 && tauto_relabel_axis(r); }

const tauto_op tauto_op_group_norm = {
    .name = "GroupNormalization",
    .least_inputs = 1,
    .most_inputs = BIAS + 1,
    .traits = TAUTO_OP_COMPOSITE | TAUTO_OP_ANY_RANK,
    .dtypes = TAUTO_FLOATS,
    .operands = TAUTO_ALL_INPUTS,
    TAUTO_ATTRS(tauto_group_norm_attrs, TAUTO_INT(tauto_group_norm_attrs, axis, 1),
                TAUTO_INT(tauto_group_norm_attrs, num_groups, 0), TAUTO_FLOAT(tauto_group_norm_attrs, epsilon, 1e-5),
                TAUTO_INT(tauto_group_norm_attrs, stash_type, 0)),
    .infer = infer_groups,
    .reference = tauto_reference_composite,
    .relabel = relabel_groups,
    .channel_axis = channel_axis,
    .decompose = decompose_groups};

/* ---- LRN ---- */

enum { IMAGE_RANK = 4 };

static bool has_channels_last(const tauto_lrn_attrs *attrs) { return attrs->axis == -1; }

/* The mean over neighbouring channels is a pool that takes them for a spatial axis: the first of [channels, elements],
 * or the last of [height, width, channels]. */
static tauto_window pool_of(const tauto_lrn_attrs *attrs) {
  tauto_window window = tauto_window_new(has_channels_last(attrs) ? IMAGE_RANK - 1 : 2, TAUTO_CHANNELS_FIRST);
  int axis = has_channels_last(attrs) ? window.rank - 1 : 0;
  window.kernel[axis] = attrs->size;
  window.begin[axis] = (attrs->size - 1) / 2;
  window.end[axis] = attrs->size / 2;
  window.count_padding = true;
  return window;
}

static tauto_status infer_lrn(tauto_symbols *symbols, tauto_node *node) {
  const tauto_lrn_attrs *attrs = node->attrs;
  const tauto_type *x = &node->in[0]->type;
  TAUTO_VALID(attrs->size > 0, "the size of LRN is not positive");
  tauto_window window = pool_of(attrs);
  TAUTO_TRY(tauto_window_check(&window));
  TAUTO_VALID(x->rank < 0 || (has_channels_last(attrs) ? x->rank == IMAGE_RANK : x->rank >= 2), "LRN cannot take %s",
              tauto_type_show(x).chars);
  node->out[0]->type = x->rank < 0 && has_channels_last(attrs) ? tauto_type_unsized(x->dtype, IMAGE_RANK) : *x;
  return TAUTO_OK;
}

static tauto_value *local_mean_square(tauto_builder *b, const tauto_lrn_attrs *attrs, tauto_value *x) {
  tauto_window window = pool_of(attrs);
  if (has_channels_last(attrs))
    return tauto_emit_squeeze(b, EMIT_ATTRS(b, average_pool, &window, tauto_emit_unsqueeze(b, EMIT(b, mul, x, x), 1)),
                              1);
  planar_sizes sizes = planar_sizes_of(b, x);
  tauto_value *squares = EMIT(b, mul, x, x);
  squares = EMIT_RESHAPE_TO(b, squares, sizes.samples, CONST_INTS(b, 1), sizes.channels, sizes.elements);
  return tauto_emit_shaped_like(b, EMIT_ATTRS(b, average_pool, &window, squares), x);
}

static tauto_value *decompose_lrn(tauto_builder *b, const tauto_node *node) {
  const tauto_lrn_attrs *attrs = node->attrs;
  tauto_value *x = stashed(b, node->in[0], attrs->stash_type);
  tauto_value *base = EMIT_SCALAR(b, mul, local_mean_square(b, attrs, x), attrs->alpha);
  base = EMIT_SCALAR(b, add, base, attrs->bias);
  tauto_value *y = attrs->multiplies ? EMIT(b, mul, x, EMIT_SCALAR(b, pow, base, -attrs->beta))
                                     : EMIT(b, div, x, EMIT_SCALAR(b, pow, base, attrs->beta));
  return tauto_emit_cast(b, y, node->in[0]->type.dtype);
}

const tauto_op tauto_op_lrn = {
    .name = "LRN",
    .least_inputs = 1,
    .most_inputs = 1,
    .traits = TAUTO_OP_COMPOSITE | TAUTO_OP_ALONG_AXIS | TAUTO_OP_ANY_RANK,
    .dtypes = TAUTO_FLOATS,
    TAUTO_ATTRS(tauto_lrn_attrs, TAUTO_INT(tauto_lrn_attrs, axis, 1), TAUTO_INT(tauto_lrn_attrs, size, 0),
                TAUTO_DOUBLE(tauto_lrn_attrs, alpha, 0), TAUTO_DOUBLE(tauto_lrn_attrs, beta, 0),
                TAUTO_DOUBLE(tauto_lrn_attrs, bias, 0), TAUTO_INT(tauto_lrn_attrs, multiplies, 0),
                TAUTO_INT(tauto_lrn_attrs, stash_type, 0)),
    .infer = infer_lrn,
    .reference = tauto_reference_composite,
    .decompose = decompose_lrn};
