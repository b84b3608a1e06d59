/* QuantizedResize: bilinear interpolation of levels. Signed ones are weighed in fixed point, and uint8 in float32. */
#include "ops/core/ranges.h"
#include "ops/quantized/levels.h"

static tauto_status infer(tauto_symbols *symbols, tauto_node *node) {
  const tauto_resize_attrs *attrs = node->attrs;
  int mode = attrs->coordinate_transformation_mode;
  TAUTO_REQUIRE(attrs->mode == TAUTO_LINEAR && !attrs->antialias &&
                    (mode == TAUTO_HALF_PIXEL || mode == TAUTO_ASYMMETRIC || mode == TAUTO_ALIGN_CORNERS),
                TAUTO_UNSUPPORTED, "%s in this mode is not supported", node->op->name);
  /* Resize takes integers only for the nearest pixel, which gives the same shape. */
  tauto_quantized_attrs nearest = *tauto_quantized_of(node);
  nearest.resize.mode = TAUTO_NEAREST;
  tauto_node picking = *node;
  picking.attrs = &nearest;
  return tauto_infer_like_twin(&tauto_op_resize, node->in_count, symbols, &picking);
}

enum { FRACTION_BITS = 10, ONE = 1 << FRACTION_BITS };

/* The two pixels between which a result lies along one axis, and the second one's share in both kinds of number. */
typedef struct {
  int64_t low, high, fixed_share;
  float share;
} sampling;

static sampling sample_in_float32(int mode, int64_t in, int64_t out, int64_t at) {
  float scale = mode == TAUTO_ALIGN_CORNERS && out > 1 ? (float)(in - 1) / (float)(out - 1) : (float)in / (float)out;
  float place = mode == TAUTO_HALF_PIXEL ? ((float)at + 0.5F) * scale - 0.5F : (float)at * scale;
  int64_t low = tauto_clamp((int64_t)floorf(place), 0, in - 1);
  return (sampling){.low = low, .high = tauto_clamp((int64_t)ceilf(place), 0, in - 1), .share = place - (float)low};
}

static sampling sample_in_fixed_point(int mode, int64_t in, int64_t out, int64_t at) {
  int64_t ends = mode == TAUTO_ALIGN_CORNERS && out > 1;
  int64_t scale = (ONE * (in - ends) + (out - ends) / 2) / (out - ends);
  int64_t place = at * scale + (mode == TAUTO_HALF_PIXEL ? scale / 2 - ONE / 2 : 0);
  int64_t low = tauto_clamp(place / ONE, 0, in - 1);
  return (sampling){
      .low = low, .high = tauto_clamp(tauto_ceil_div(place, ONE), 0, in - 1), .fixed_share = place - low * ONE};
}

/* Any tensor has these five axes, of which the second and the fourth are resized. */
enum { OUTER, ROWS, BETWEEN, COLUMNS, INNER, AXES };

typedef struct {
  const tauto_call *call;
  int64_t in[AXES], out[AXES], strides[AXES];
} resizing;

static sampling sample(const resizing *r, int axis, int64_t at) {
  int mode = tauto_quantized_of(r->call->node)->resize.coordinate_transformation_mode;
  return (r->call->in->dtype == TAUTO_UINT8 ? sample_in_float32 : sample_in_fixed_point)(mode, r->in[axis],
                                                                                         r->out[axis], at);
}

/* The corners come down the first column, and then down the second. */
typedef int64_t corner_levels[4][TAUTO_LEVELS_AT_ONCE];

static int64_t blend_in_float32(corner_levels corners, int64_t i, sampling y, sampling x) {
  float sum = 0;
  for (int c = 0; c < 4; c++)
    sum += (float)corners[c][i] * (c & 1 ? y.share : 1 - y.share) * (c & 2 ? x.share : 1 - x.share);
  return (int64_t)(sum + 0.5F);
}

static int64_t blend_in_fixed_point(corner_levels corners, int64_t i, sampling y, sampling x) {
  int64_t left = corners[0][i] * ONE + (corners[1][i] - corners[0][i]) * y.fixed_share;
  int64_t right = corners[2][i] * ONE + (corners[3][i] - corners[2][i]) * y.fixed_share;
  return tauto_shift_half_away(left * ONE + (right - left) * x.fixed_share, 2 * FRACTION_BITS);
}

static void resize_pixel(const resizing *r, const int64_t *at, int64_t to) {
  const tauto_call *call = r->call;
  sampling y = sample(r, ROWS, at[ROWS]), x = sample(r, COLUMNS, at[COLUMNS]);
  int64_t zero = tauto_quantized_of(call->node)->y.zero, levels[TAUTO_LEVELS_AT_ONCE];
  for (int64_t first = 0; first < r->in[INNER]; first += TAUTO_LEVELS_AT_ONCE) {
    tauto_line line = {.step = 1, .count = tauto_min(r->in[INNER] - first, TAUTO_LEVELS_AT_ONCE)};
    corner_levels corners;
    for (int c = 0; c < 4; c++) {
      int64_t from[AXES] = {at[OUTER], c & 1 ? y.high : y.low, at[BETWEEN], c & 2 ? x.high : x.low, first};
      line.first = tauto_offset_of(from, r->strides, AXES);
      tauto_load_levels(call->in, line, 0, corners[c]);
    }
    for (int64_t i = 0; i < line.count; i++)
      levels[i] = (call->in->dtype == TAUTO_UINT8 ? blend_in_float32(corners, i, y, x)
                                                  : blend_in_fixed_point(corners, i, y, x)) -
                  zero;
    line.first = to + first;
    tauto_store_levels(call, line, levels);
  }
}

static bool resize_pixels(const void *context, int64_t first, int64_t end, int worker) {
  const resizing *r = context;
  int64_t at[AXES];
  tauto_index_of(first, r->out, INNER, at);
  for (; first < end; first++, tauto_next_index(at, r->out, INNER)) resize_pixel(r, at, first * r->out[INNER]);
  return true;
}

static tauto_status reference(const tauto_call *call) {
  const tauto_tensor *x = call->in, *y = call->out;
  resizing r = {.call = call, .in = {1, 1, 1, 1, 1}, .out = {1, 1, 1, 1, 1}};
  TAUTO_REQUIRE(x->count, TAUTO_BAD_INPUT, "an empty image cannot be resized");
  for (int axis = x->rank - 1, place = INNER; axis >= 0; axis--) {
    bool resized = x->dims[axis] != y->dims[axis];
    TAUTO_REQUIRE(place >= resized, TAUTO_UNSUPPORTED, "%s along more than two axes is not supported",
                  call->node->op->name);
    r.in[place - resized] *= x->dims[axis];
    r.out[place - resized] *= y->dims[axis];
    place -= 2 * resized;
  }
  tauto_dense_strides(r.in, AXES, r.strides);
  tauto_for_ranges(call, y->count / r.out[INNER], 4 * r.out[INNER], resize_pixels, &r);
  return TAUTO_OK;
}

static tauto_value *decompose(tauto_builder *b, const tauto_node *node) {
  tauto_value *y = EMIT_ATTRS(b, resize, node->attrs, tauto_emit_operand(b, node, 0), NULL,
                              tauto_node_input(node, TAUTO_RESIZE_SCALES), tauto_node_input(node, TAUTO_RESIZE_SIZES));
  return tauto_emit_result(b, node, y);
}

static bool relabel(tauto_relabel *r) { return tauto_op_resize.relabel(r); }

static int channel_axis(const tauto_node *node) { return tauto_op_resize.channel_axis(node); }

const tauto_op tauto_op_quantized_resize = {TAUTO_QUANTIZED("QuantizedResize", 1, 4, 0, ),
                                            .shape_inputs = ~TAUTO_IN(0),
                                            .real_inputs = TAUTO_IN(TAUTO_RESIZE_ROI) | TAUTO_IN(TAUTO_RESIZE_SCALES),
                                            .infer = infer,
                                            .reference = reference,
                                            .decompose = decompose,
                                            .relabel = relabel,
                                            .channel_axis = channel_axis};
