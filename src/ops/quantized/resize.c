/* QuantizedResize: linear interpolation of levels along at most two axes. */
#include "ops/quantized/resize.h"

#include "ops/core/ranges.h"
#include "ops/quantized/levels.h"

static bool is_onnx(const tauto_node *node) { return tauto_quantized_of(node)->rescale == TAUTO_RESCALE_FLOAT32; }

static tauto_status infer(tauto_symbols *symbols, tauto_node *node) {
  const tauto_resize_attrs *attrs = node->attrs;
  int mode = attrs->coordinate_transformation_mode;
  bool knows_mode = is_onnx(node) ? mode != TAUTO_CROP_AND_RESIZE
                                  : mode == TAUTO_HALF_PIXEL || mode == TAUTO_ASYMMETRIC || mode == TAUTO_ALIGN_CORNERS;
  TAUTO_REQUIRE(attrs->mode == TAUTO_LINEAR && !attrs->antialias && knows_mode, TAUTO_UNSUPPORTED,
                "%s in this mode is not supported", node->op->name);
  /* Resize takes integers only for the nearest pixel, which gives the same shape. */
  tauto_quantized_attrs nearest = *tauto_quantized_of(node);
  nearest.resize.mode = TAUTO_NEAREST;
  tauto_node picking = *node;
  picking.attrs = &nearest;
  return tauto_infer_like_twin(&tauto_op_resize, node->in_count, symbols, &picking);
}

/* ---- Where the results lie ---- */

enum { ONE = 1 << TAUTO_SHARE_BITS };

static tauto_linear_sample sample_in_float32(int mode, int64_t in, int64_t out, int64_t at) {
  float scale = mode == TAUTO_ALIGN_CORNERS && out > 1 ? (float)(in - 1) / (float)(out - 1) : (float)in / (float)out;
  float place = mode == TAUTO_HALF_PIXEL ? ((float)at + 0.5F) * scale - 0.5F : (float)at * scale;
  int64_t low = tauto_clamp((int64_t)floorf(place), 0, in - 1);
  return (tauto_linear_sample){
      .low = low, .high = tauto_clamp((int64_t)ceilf(place), 0, in - 1), .share = place - (float)low};
}

static tauto_linear_sample sample_in_fixed_point(int mode, int64_t in, int64_t out, int64_t at) {
  int64_t ends = mode == TAUTO_ALIGN_CORNERS && out > 1;
  int64_t scale = (ONE * (in - ends) + (out - ends) / 2) / (out - ends);
  int64_t place = at * scale + (mode == TAUTO_HALF_PIXEL ? scale / 2 - ONE / 2 : 0);
  int64_t low = tauto_clamp(place / ONE, 0, in - 1), high = tauto_clamp(tauto_ceil_div(place, ONE), 0, in - 1);
  return (tauto_linear_sample){.low = low, .high = high, .fixed_share = high > low ? (int32_t)(place - low * ONE) : 0};
}

static tauto_linear_sample sample_like_twin(const tauto_resize_table *table, int64_t at) {
  const int64_t *index = table->index + at * table->taps;
  if (table->taps == 1 || index[1] < 0) return (tauto_linear_sample){.low = index[0], .high = index[0]};
  return (tauto_linear_sample){.low = index[0], .high = index[1], .share = (float)table->weight[at * table->taps + 1]};
}

/* Lists the samples of one axis, or gives NULL if it stays as it is. */
static tauto_status sample_axis(const tauto_node *node, tauto_level_blend blend, int axis, tauto_arena *arena,
                                const tauto_linear_sample **listed) {
  int mode = tauto_quantized_of(node)->resize.coordinate_transformation_mode;
  int64_t in = node->in[0]->type.dims[axis].constant, out = node->out[0]->type.dims[axis].constant;
  tauto_resize_table table = {.identity = in == out};
  if (is_onnx(node)) TAUTO_TRY(tauto_resize_table_of(node, axis, arena, &table));
  if (table.identity) return TAUTO_OK;
  tauto_linear_sample *samples = tauto_arena_alloc(arena, (size_t)out, sizeof *samples);
  TAUTO_NEED_MEMORY(*listed = samples);
  for (int64_t at = 0; at < out; at++)
    samples[at] = blend == TAUTO_BLEND_STEPS      ? sample_like_twin(&table, at)
                  : blend == TAUTO_BLEND_PRODUCTS ? sample_in_float32(mode, in, out, at)
                                                  : sample_in_fixed_point(mode, in, out, at);
  return TAUTO_OK;
}

tauto_status tauto_linear_samples_of(const tauto_node *node, tauto_arena *arena, tauto_linear_samples *samples) {
  static const tauto_linear_sample only = {0};
  tauto_tensor x = tauto_shape_of(node->in[0]), y = tauto_shape_of(node->out[0]);
  TAUTO_REQUIRE(x.count, TAUTO_BAD_INPUT, "an empty image cannot be resized");
  *samples = (tauto_linear_samples){.blend = is_onnx(node)            ? TAUTO_BLEND_STEPS
                                             : x.dtype == TAUTO_UINT8 ? TAUTO_BLEND_PRODUCTS
                                                                      : TAUTO_BLEND_FIXED_POINT,
                                    .out = {1, 1, 1, 1, 1},
                                    .rows = &only,
                                    .columns = &only};
  int64_t in[TAUTO_RESIZE_AXES] = {1, 1, 1, 1, 1};
  for (int axis = x.rank - 1, place = TAUTO_RESIZE_INNER; axis >= 0; axis--) {
    const tauto_linear_sample *listed = NULL;
    TAUTO_TRY(sample_axis(node, samples->blend, axis, arena, &listed));
    bool resized = listed;
    TAUTO_REQUIRE(place >= resized, TAUTO_UNSUPPORTED, "%s along more than two axes is not supported", node->op->name);
    if (resized) *(place == TAUTO_RESIZE_INNER ? &samples->columns : &samples->rows) = listed;
    in[place - resized] *= x.dims[axis];
    samples->out[place - resized] *= y.dims[axis];
    place -= 2 * resized;
  }
  tauto_dense_strides(in, TAUTO_RESIZE_AXES, samples->strides);
  return TAUTO_OK;
}

/* ---- The reference ---- */

typedef struct {
  const tauto_call *call;
  tauto_linear_samples samples;
} resizing;

/* The corners come down the first column, and then down the second. */
typedef int64_t corner_levels[4][TAUTO_LEVELS_AT_ONCE];

static int64_t blend_products(corner_levels corners, int64_t i, tauto_linear_sample y, tauto_linear_sample x) {
  float sum = 0;
  for (int c = 0; c < 4; c++)
    sum += (float)corners[c][i] * (c & 1 ? y.share : 1 - y.share) * (c & 2 ? x.share : 1 - x.share);
  return (int64_t)(sum + 0.5F);
}

static int64_t blend_in_fixed_point(corner_levels corners, int64_t i, tauto_linear_sample y, tauto_linear_sample x) {
  int64_t left = corners[0][i] * ONE + (corners[1][i] - corners[0][i]) * y.fixed_share;
  int64_t right = corners[2][i] * ONE + (corners[3][i] - corners[2][i]) * y.fixed_share;
  return tauto_shift_half_away(left * ONE + (right - left) * x.fixed_share, 2 * TAUTO_SHARE_BITS);
}

static float step_towards(float from, float to, float share) { return fmaf(to - from, share, from); }

static float blend_in_steps(corner_levels corners, int64_t i, tauto_linear_sample y, tauto_linear_sample x) {
  return step_towards(step_towards((float)corners[0][i], (float)corners[1][i], y.share),
                      step_towards((float)corners[2][i], (float)corners[3][i], y.share), x.share);
}

static void resize_pixel(const resizing *r, const int64_t *at, int64_t to) {
  const tauto_quantized_attrs *attrs = tauto_quantized_of(r->call->node);
  tauto_level_blend blend = r->samples.blend;
  tauto_linear_sample y = r->samples.rows[at[TAUTO_RESIZE_ROWS]], x = r->samples.columns[at[TAUTO_RESIZE_COLUMNS]];
  int64_t inner = r->samples.out[TAUTO_RESIZE_INNER], levels[TAUTO_LEVELS_AT_ONCE];
  float factor = tauto_float_factor(attrs, 1);
  for (int64_t first = 0; first < inner; first += TAUTO_LEVELS_AT_ONCE) {
    tauto_line line = {.step = 1, .count = tauto_min(inner - first, TAUTO_LEVELS_AT_ONCE)};
    corner_levels corners;
    for (int c = 0; c < 4; c++) {
      int64_t from[] = {at[TAUTO_RESIZE_OUTER], c & 1 ? y.high : y.low, at[TAUTO_RESIZE_BETWEEN],
                        c & 2 ? x.high : x.low, first};
      line.first = tauto_offset_of(from, r->samples.strides, TAUTO_RESIZE_AXES);
      tauto_load_levels(r->call->in, line, blend == TAUTO_BLEND_STEPS ? attrs->x.zero : 0, corners[c]);
    }
    for (int64_t i = 0; i < line.count; i++)
      levels[i] = blend == TAUTO_BLEND_STEPS      ? tauto_nearest_level(blend_in_steps(corners, i, y, x) * factor)
                  : blend == TAUTO_BLEND_PRODUCTS ? blend_products(corners, i, y, x) - attrs->y.zero
                                                  : blend_in_fixed_point(corners, i, y, x) - attrs->y.zero;
    line.first = to + first;
    tauto_store_levels(r->call, line, levels);
  }
}

static bool resize_pixels(const void *context, int64_t first, int64_t end, int worker) {
  const resizing *r = context;
  const int64_t *out = r->samples.out;
  int64_t at[TAUTO_RESIZE_AXES];
  tauto_index_of(first, out, TAUTO_RESIZE_INNER, at);
  for (; first < end; first++, tauto_next_index(at, out, TAUTO_RESIZE_INNER))
    resize_pixel(r, at, first * out[TAUTO_RESIZE_INNER]);
  return true;
}

static tauto_status reference(const tauto_call *call) {
  tauto_arena arena = {0};
  resizing r = {.call = call};
  tauto_status status = tauto_linear_samples_of(call->node, &arena, &r.samples);
  int64_t inner = r.samples.out[TAUTO_RESIZE_INNER];
  if (status == TAUTO_OK) tauto_for_ranges(call, call->out->count / inner, 4 * inner, resize_pixels, &r);
  tauto_arena_free(&arena);
  return status;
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
