/* Resize: separable interpolation by a table of taps for each axis. */
#include <math.h>

#include "ops/core/elements.h"
#include "ops/core/reals.h"
#include "ops/ops.h"

static const char *const modes[] = {"nearest", "linear", "cubic", NULL};
static const char *const roundings[] = {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil", NULL};
static const char *const coordinates[] = {
    "half_pixel",           "asymmetric",         "align_corners",        "pytorch_half_pixel",
    "half_pixel_symmetric", "tf_crop_and_resize", "tf_half_pixel_for_nn", NULL};
static const char *const policies[] = {"stretch", "not_larger", "not_smaller", NULL};

/* The scale is kept as the ratio grown / from, so that coordinates that lie on a half are computed exactly. */
typedef struct {
  tauto_dim out;
  double grown, from;
  double roi_start, roi_end;
  bool resized, typed; /* typed: the scale is no ratio of the sizes, so coordinates are rounded to float32 */
} resized_axis;

const tauto_value *tauto_resize_input(const tauto_node *node, int position) {
  const tauto_value *value = tauto_node_input(node, position);
  return value && tauto_type_elements(&value->type) > 0 ? value : NULL;
}

static tauto_status apply_scale(tauto_symbols *symbols, tauto_dim in, double scale, resized_axis *s) {
  TAUTO_VALID(scale > 0 && scale < 0x1p30, "a scale is %g", scale);
  s->grown = scale;
  s->resized = scale != 1;
  int exponent;
  if (scale == floor(scale)) {
    s->out = tauto_dim_mul(symbols, in, tauto_dim_of((int64_t)scale));
  } else if (frexp(scale, &exponent) == 0.5 && exponent > -30) {
    s->out = tauto_dim_floor_div(symbols, in, (int64_t)(1 / scale));
  } else if (tauto_dim_is_fixed(in) && in.constant < INT32_MAX) {
    s->out = tauto_dim_of((int64_t)floorf((float)in.constant * (float)scale));
    s->typed = (float)((double)s->out.constant / (double)in.constant) != (float)scale;
    if (!s->typed) s->grown = (double)s->out.constant, s->from = (double)in.constant;
  } else {
    s->out = tauto_dim_unknown();
  }
  return TAUTO_OK;
}

static void keep_aspect_ratio(const tauto_type *x, const tauto_ints *axes, bool smallest, resized_axis *all) {
  resized_axis chosen = all[axes->at[0]];
  bool fixed = true;
  for (int i = 0; i < axes->count; i++) {
    const resized_axis *s = &all[axes->at[i]];
    fixed &= !s->out.sum && !x->dims[axes->at[i]].sum && s->from > 0;
    if ((s->grown * chosen.from < chosen.grown * s->from) == smallest) chosen = *s;
  }
  for (int i = 0; i < axes->count; i++) {
    resized_axis *s = &all[axes->at[i]];
    double length = fixed ? floor(s->from * chosen.grown / chosen.from + 0.5) : INFINITY;
    s->out = fabs(length) < 0x1p48 ? tauto_dim_of((int64_t)length) : tauto_dim_unknown();
    s->grown = chosen.grown;
    s->from = chosen.from;
    s->resized = true;
  }
}

static tauto_status resolve(tauto_symbols *symbols, const tauto_node *node, resized_axis *all) {
  const tauto_resize_attrs *attrs = node->attrs;
  const tauto_type *x = &node->in[0]->type;
  const tauto_value *scales = tauto_resize_input(node, TAUTO_RESIZE_SCALES),
                    *sizes = tauto_resize_input(node, TAUTO_RESIZE_SIZES);
  const tauto_value *roi = attrs->coordinate_transformation_mode == TAUTO_CROP_AND_RESIZE
                               ? tauto_resize_input(node, TAUTO_RESIZE_ROI)
                               : NULL;
  tauto_ints axes = attrs->axes.count ? attrs->axes : tauto_ints_range(x->rank);
  unsigned mask;
  TAUTO_TRY(tauto_axes_resolve(&axes, x->rank, &mask));
  TAUTO_VALID(scales || sizes, "there are neither scales nor sizes");
  TAUTO_VALID(!scales || !sizes || !tauto_type_is_fixed(&scales->type) || !tauto_type_is_fixed(&sizes->type),
              "there are both scales and sizes");
  TAUTO_VALID(attrs->coordinate_transformation_mode != TAUTO_CROP_AND_RESIZE || roi, "there is no roi to crop to");
  const tauto_value *list = sizes ? sizes : scales;
  TAUTO_VALID(!list->constant || list->constant->count == axes.count, "there is not one scale or size for each axis");
  TAUTO_VALID(!roi || !roi->constant || roi->constant->count == 2 * axes.count, "the roi has the wrong length");
  tauto_contents wanted = tauto_contents_of(list);
  for (int axis = 0; axis < x->rank; axis++)
    all[axis] = (resized_axis){.out = x->dims[axis], .grown = 1, .from = 1, .roi_end = 1};
  for (int i = 0; i < axes.count; i++) {
    resized_axis *s = &all[axes.at[i]];
    tauto_dim in = x->dims[axes.at[i]];
    if (!sizes && scales->constant) {
      TAUTO_TRY(apply_scale(symbols, in, tauto_get_real(scales->constant, i), s));
    } else {
      s->out = sizes && wanted.count == axes.count ? wanted.at[i] : tauto_dim_unknown();
      s->grown = (double)s->out.constant;
      s->from = (double)in.constant;
      s->resized = !tauto_dim_equal(s->out, in);
    }
    TAUTO_VALID(!tauto_dim_is(in, 0) || s->out.sum || s->out.constant == 0, "an empty axis cannot grow");
    if (!roi || !roi->constant) continue;
    s->roi_start = tauto_get_real(roi->constant, i);
    s->roi_end = tauto_get_real(roi->constant, axes.count + i);
    s->resized |= s->roi_start != 0 || s->roi_end != 1;
  }
  if (sizes && axes.count && attrs->keep_aspect_ratio_policy != TAUTO_STRETCH)
    keep_aspect_ratio(x, &axes, attrs->keep_aspect_ratio_policy == TAUTO_NOT_LARGER, all);
  return TAUTO_OK;
}

static tauto_status infer(tauto_symbols *symbols, tauto_node *node) {
  tauto_type *y = &node->out[0]->type;
  resized_axis all[TAUTO_MAX_RANK] = {0};
  TAUTO_REQUIRE(
      ((const tauto_resize_attrs *)node->attrs)->mode == TAUTO_NEAREST || tauto_dtype_in(y->dtype, TAUTO_FLOATS),
      TAUTO_UNSUPPORTED, "Resize that interpolates integers is not supported");
  TAUTO_TRY(resolve(symbols, node, all));
  y->rank = node->in[0]->type.rank;
  for (int axis = 0; axis < y->rank; axis++) y->dims[axis] = all[axis].out;
  return TAUTO_OK;
}

bool tauto_resize_scales(tauto_symbols *symbols, const tauto_node *node, double *scales) {
  const tauto_resize_attrs *attrs = node->attrs;
  const tauto_type *x = &node->in[0]->type;
  const tauto_value *roi = tauto_resize_input(node, TAUTO_RESIZE_ROI);
  bool crops = attrs->coordinate_transformation_mode == TAUTO_CROP_AND_RESIZE;
  bool by_sizes = tauto_resize_input(node, TAUTO_RESIZE_SIZES);
  resized_axis all[TAUTO_MAX_RANK] = {0};
  if (x->rank < 0 || (crops && roi && !roi->constant) || resolve(symbols, node, all) != TAUTO_OK) return false;
  for (int axis = 0; axis < x->rank; axis++) {
    const resized_axis *s = &all[axis];
    tauto_dim ratio = tauto_dim_exact_div(symbols, s->out, x->dims[axis]);
    bool whole = !ratio.sum && tauto_dim_equal(s->out, tauto_dim_mul(symbols, x->dims[axis], ratio)) &&
                 ((by_sizes && attrs->keep_aspect_ratio_policy == TAUTO_STRETCH) ||
                  (double)ratio.constant * s->from == s->grown);
    scales[axis] = !s->resized ? 1 : whole && !crops ? (double)ratio.constant : 0;
  }
  return true;
}

static double unscale(const resized_axis *s, double position) {
  return s->typed ? (float)(position / s->grown) : position * s->from / s->grown;
}

static double coordinate(int mode, const resized_axis *s, double in, double at) {
  double length = in * s->grown / s->from; /* fractional under some scales, as in ONNX's own tests */
  double span = (s->roi_end - s->roi_start) * (in - 1);
  switch (mode) {
    case TAUTO_ASYMMETRIC: return unscale(s, at);
    case TAUTO_HALF_PIXEL_FOR_NN: return unscale(s, at + 0.5);
    case TAUTO_ALIGN_CORNERS: return length > 1 ? at * (in - 1) / (length - 1) : 0;
    case TAUTO_CROP_AND_RESIZE: return s->roi_start * (in - 1) + (length > 1 ? at * span / (length - 1) : span / 2);
    case TAUTO_HALF_PIXEL_SYMMETRIC:
      return in / 2 * (1 - (double)s->out.constant / length) + unscale(s, at + 0.5) - 0.5;
    default: return mode == TAUTO_PYTORCH_HALF_PIXEL && s->out.constant == 1 ? 0 : unscale(s, at + 0.5) - 0.5;
  }
}

static double nearest(int rounding, double x) {
  switch (rounding) {
    case TAUTO_ROUND_PREFER_FLOOR: return ceil(x - 0.5);
    case TAUTO_ROUND_PREFER_CEIL: return floor(x + 0.5);
    case TAUTO_ROUND_FLOOR: return floor(x);
    default: return ceil(x);
  }
}

static double filter(const tauto_resize_attrs *attrs, double distance) {
  double d = fabs(distance), a = attrs->cubic_coeff_a;
  if (attrs->mode == TAUTO_LINEAR) return fmax(1 - d, 0);
  return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : d < 2 ? ((d - 5) * d + 8) * d * a - 4 * a : 0;
}

static void fill_taps(const tauto_resize_attrs *attrs, double x, double narrowing, int64_t in, int64_t taps,
                      int64_t *index, double *weight) {
  int64_t used = 0, first = (int64_t)floor(x) - taps / 2 + 1;
  double total = 0;
  for (int64_t element = first; element < first + taps; element++) {
    double w = filter(attrs, ((double)element - x) * narrowing);
    if (w == 0 || (attrs->exclude_outside && (element < 0 || element >= in))) continue;
    index[used] = tauto_clamp(element, 0, in - 1);
    weight[used++] = w;
    total += w;
  }
  for (int64_t t = 0; t < used && (attrs->exclude_outside || attrs->antialias); t++) weight[t] /= total;
}

/* Antialiasing widens the filter as much as the axis shrinks. */
static double narrowing_of(const tauto_resize_attrs *attrs, const resized_axis *s) {
  return attrs->antialias && s->grown > 0 ? fmin(s->grown / s->from, 1) : 1;
}

static double tap_count(const tauto_resize_attrs *attrs, const resized_axis *s) {
  if (!s->resized || attrs->mode == TAUTO_NEAREST) return 1;
  return 2 * ceil((attrs->mode == TAUTO_CUBIC ? 2 : 1) / narrowing_of(attrs, s));
}

tauto_status tauto_resize_table_of(const tauto_node *node, int axis, tauto_arena *arena, tauto_resize_table *table) {
  const tauto_resize_attrs *attrs = node->attrs;
  resized_axis all[TAUTO_MAX_RANK] = {0};
  tauto_symbols symbols = {0}; /* other axes may be dynamic */
  tauto_status status = resolve(&symbols, node, all);
  tauto_symbols_free(&symbols);
  TAUTO_TRY(status);
  const resized_axis *s = &all[axis];
  int64_t in = node->in[0]->type.dims[axis].constant, out = s->out.constant;
  double narrowing = narrowing_of(attrs, s);
  table->identity = !s->resized;
  table->taps = (int64_t)fmin(tap_count(attrs, s), (double)TAUTO_MOST_ELEMENTS);
  table->index = tauto_arena_alloc(arena, (size_t)out, (size_t)table->taps * sizeof *table->index);
  table->weight = tauto_arena_alloc(arena, (size_t)out, (size_t)table->taps * sizeof *table->weight);
  TAUTO_NEED_MEMORY(table->index && table->weight);
  for (int64_t i = 0; i < out * table->taps; i++) table->index[i] = -1;
  for (int64_t at = 0; at < out; at++) {
    int mode = attrs->coordinate_transformation_mode;
    double x = table->identity ? (double)at : coordinate(mode, s, (double)in, (double)at);
    if (mode == TAUTO_CROP_AND_RESIZE && !(x >= 0 && x <= (double)(in - 1))) continue;
    if (table->taps > 1) {
      fill_taps(attrs, x, narrowing, in, table->taps, table->index + at * table->taps,
                table->weight + at * table->taps);
    } else {
      table->index[at] = tauto_clamp((int64_t)nearest(attrs->nearest_mode, x), 0, in - 1);
      table->weight[at] = 1;
    }
  }
  return TAUTO_OK;
}

/* The most elements of a row that share the taps of the other axes. */
enum { RUN = 128 };

/* Returns how many taps an output element has along one axis, which is none if it lies outside the input. */
static int64_t used_taps(const tauto_resize_table *table, int64_t at) {
  int64_t count = 0;
  while (count < table->taps && table->index[at * table->taps + count] >= 0) count++;
  return count;
}

/* Adds the input's row at `from`, with its weight, to the sums of `count` outputs from `first` on. */
static void add_row(const tauto_tensor *x, int64_t from, double weight, const tauto_resize_table *table, int64_t first,
                    int64_t count, double *sums) {
  tauto_elements elements = tauto_elements_of(x);
  for (int64_t i = 0, taps = table->taps; i < count; i++) {
    double sum = sums[i];
    for (int64_t entry = (first + i) * taps, end = entry + taps; entry < end && table->index[entry] >= 0; entry++) {
      int64_t at = from + table->index[entry];
      sum += weight * table->weight[entry] * tauto_real_at(elements, at);
    }
    sums[i] = sum;
  }
}

/* Computes `count` neighbours along the last axis, of which the first has the index `at` and the position `to`. */
static void resize_neighbours(const tauto_call *call, const tauto_resize_table *tables, const int64_t *at,
                              int64_t count, int64_t to) {
  const tauto_resize_attrs *attrs = call->node->attrs;
  const tauto_tensor *x = call->in;
  int last = x->rank - 1;
  const tauto_resize_table *along = &tables[last];
  int64_t taps[TAUTO_MAX_RANK] = {0}, tap[TAUTO_MAX_RANK] = {0}, from = 0, size = (int64_t)tauto_dtype_size(x->dtype);
  double sums[RUN] = {0};
  for (int axis = 0; axis < last; axis++) taps[axis] = used_taps(&tables[axis], at[axis]);
  bool inside = tauto_product(taps, last) > 0;
  for (bool more = inside; more; more = tauto_next_index(tap, taps, last)) {
    double weight = 1;
    from = 0;
    for (int axis = 0; axis < last; axis++) {
      int64_t entry = at[axis] * tables[axis].taps + tap[axis];
      from = (from + tables[axis].index[entry]) * x->dims[axis + 1];
      weight *= tables[axis].weight[entry];
    }
    if (attrs->mode != TAUTO_NEAREST) add_row(x, from, weight, along, at[last], count, sums);
  }
  if (attrs->mode != TAUTO_NEAREST)
    tauto_store_reals(call->out, (tauto_line){.first = to, .step = 1, .count = count}, sums);
  for (int64_t i = 0; i < count; i++) {
    int64_t index = along->index[(at[last] + i) * along->taps];
    if (!inside || index < 0)
      tauto_set_real(call->out, to + i, attrs->extrapolation_value);
    else if (attrs->mode == TAUTO_NEAREST)
      memcpy((char *)call->out->data + (to + i) * size, (const char *)x->data + (from + index) * size, (size_t)size);
  }
}

static void resize_run(const tauto_call *call, const void *tables, int64_t first, int64_t end) {
  const tauto_tensor *y = call->out;
  int64_t at[TAUTO_MAX_RANK] = {0};
  int last = y->rank - 1;
  tauto_index_of(first, y->dims, y->rank, at);
  for (int64_t to = first, count; to < end;
       to += count, at[last] += count - 1, tauto_next_index(at, y->dims, y->rank)) {
    count = tauto_min(tauto_min(y->dims[last] - at[last], end - to), RUN);
    resize_neighbours(call, tables, at, count, to);
  }
}

static tauto_status reference(const tauto_call *call) {
  tauto_arena arena = {0};
  tauto_resize_table tables[TAUTO_MAX_RANK] = {0};
  tauto_status status = TAUTO_OK;
  for (int axis = 0; axis < call->in->rank && status == TAUTO_OK; axis++)
    status = tauto_resize_table_of(call->node, axis, &arena, &tables[axis]);
  if (call->in->rank == 0)
    memcpy(call->out->data, call->in->data, tauto_tensor_bytes(call->out));
  else if (status == TAUTO_OK)
    tauto_fill_in_runs(call, resize_run, tables);
  tauto_arena_free(&arena);
  return status;
}

static double steps(const tauto_node *node) {
  const tauto_resize_attrs *attrs = node->attrs;
  resized_axis all[TAUTO_MAX_RANK] = {0};
  double taps = 1;
  if (node->in[0]->type.rank < 0 || resolve(node->out[0]->graph->symbols, node, all) != TAUTO_OK) return 1;
  for (int axis = 0; axis < node->in[0]->type.rank; axis++) taps *= tap_count(attrs, &all[axis]);
  return taps;
}

static unsigned resized_axes(const tauto_node *node) {
  const tauto_type *x = &node->in[0]->type, *y = &node->out[0]->type;
  const tauto_value *scales = tauto_resize_input(node, TAUTO_RESIZE_SCALES);
  bool plain_scales = scales && scales->constant && scales->constant->count == x->rank &&
                      ((const tauto_resize_attrs *)node->attrs)->axes.count == 0;
  unsigned mask = 0;
  for (int axis = 0; axis < x->rank; axis++)
    if (plain_scales ? tauto_get_real(scales->constant, axis) != 1 : !tauto_dim_equal(x->dims[axis], y->dims[axis]))
      mask |= 1U << axis;
  return mask;
}

/* Runtimes interpolate only the trailing axes of a channels-first tensor. */
static int channel_axis(const tauto_node *node) {
  int last = node->in[0]->type.rank - 1;
  unsigned mask = resized_axes(node);
  if (last < 2 || (mask >> 1 & 1) == (mask >> last & 1)) return -1;
  return mask >> last & 1 ? 1 : last;
}

/* The resized axes must keep their order, which is the order of interpolation. */
static bool relabel(tauto_relabel *r) {
  tauto_ints *axes = &((tauto_resize_attrs *)r->attrs)->axes;
  unsigned mask = resized_axes(r->node);
  for (int64_t axis = 0, previous = -1; axis < r->moved->count; axis++) {
    if (!(mask >> axis & 1)) continue;
    if (r->moved->at[axis] < previous) return false;
    previous = r->moved->at[axis];
  }
  for (int i = 0; i < axes->count; i++) axes->at[i] = r->moved->at[tauto_axis_of(axes->at[i], (int)r->moved->count)];
  for (int position = TAUTO_RESIZE_ROI; position <= TAUTO_RESIZE_SIZES && axes->count == 0; position++)
    tauto_relabel_list_input(r, position, position == TAUTO_RESIZE_ROI ? 2 : 1);
  return true;
}

const tauto_op tauto_op_resize = {
    .name = "Resize",
    .least_inputs = 1,
    .most_inputs = 4,
    .numerics = TAUTO_NUMERIC_UNSIGNED_ZERO,
    .traits = TAUTO_OP_RESIZES,
    .shape_inputs = ~TAUTO_IN(0),
    .real_inputs = TAUTO_IN(TAUTO_RESIZE_ROI) | TAUTO_IN(TAUTO_RESIZE_SCALES),
    TAUTO_ATTRS(
        tauto_resize_attrs, TAUTO_WORD(tauto_resize_attrs, mode, modes),
        TAUTO_WORD(tauto_resize_attrs, coordinate_transformation_mode, coordinates),
        TAUTO_WORD(tauto_resize_attrs, nearest_mode, roundings),
        TAUTO_WORD(tauto_resize_attrs, keep_aspect_ratio_policy, policies), TAUTO_INTS(tauto_resize_attrs, axes),
        TAUTO_INT(tauto_resize_attrs, antialias, 0), TAUTO_INT(tauto_resize_attrs, exclude_outside, 0),
        TAUTO_FLOAT(tauto_resize_attrs, cubic_coeff_a, -0.75), TAUTO_FLOAT(tauto_resize_attrs, extrapolation_value, 0)),
    .infer = infer,
    .reference = reference,
    .steps = steps,
    .relabel = relabel,
    .channel_axis = channel_axis};
