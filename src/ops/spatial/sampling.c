/* Operators that sample an image at places which the data name. The channels come first. */
#include "ops/spatial/sampling.h"

#include <math.h>

#include "base/interrupt.h"
#include "ops/core/elements.h"
#include "ops/core/ranges.h"
#include "ops/ops.h"

/* Coordinates are rounded as float32 arithmetic would round them, so that one on a border falls as it does elsewhere.
 */
static inline double rounded_to(tauto_dtype dtype, double x) { return dtype == TAUTO_FLOAT64 ? x : (float)x; }
static double rounded(const tauto_tensor *like, double x) { return rounded_to(like->dtype, x); }

/* ---- GridSample ---- */

enum { ZEROS, BORDER, REFLECTION, MOST_TAPS = 4 };

static tauto_status infer_grid(tauto_symbols *symbols, tauto_node *node) {
  const tauto_type *x = &node->in[0]->type, *grid = &node->in[1]->type;
  tauto_type *y = &node->out[0]->type;
  TAUTO_VALID(x->rank >= 3 && grid->rank == x->rank && tauto_dtype_in(grid->dtype, TAUTO_FLOATS) &&
                  !tauto_dim_differs(x->dims[0], grid->dims[0]) &&
                  !tauto_dim_differs(grid->dims[x->rank - 1], tauto_dim_of(x->rank - 2)),
              "%s is no grid for %s", tauto_type_show(grid).chars, tauto_type_show(x).chars);
  TAUTO_REQUIRE(x->rank - 2 <= TAUTO_SPATIAL, TAUTO_UNSUPPORTED,
                "GridSample in more than %d dimensions is not supported", TAUTO_SPATIAL);
  *y = *x;
  for (int axis = 2; axis < x->rank; axis++) y->dims[axis] = grid->dims[axis - 1];
  return TAUTO_OK;
}

/* The element that stands for `at`, or -1 for a zero. */
static int64_t padded_element(const tauto_grid_sample_attrs *attrs, double at, int64_t size) {
  if (at >= 0 && at < (double)size) return (int64_t)at;
  if (attrs->padding_mode == ZEROS || isnan(at) || !size) return -1;
  if (attrs->padding_mode == BORDER || size == 1 || isinf(at)) return at < 0 ? 0 : size - 1;
  int64_t period = 2 * (size - attrs->align_corners);
  int64_t element = tauto_floor_mod((int64_t)fmod(at, (double)period), period);
  return element < size ? element : period - element - !attrs->align_corners;
}

static double cubic_weight(double distance) {
  const double a = -0.75, d = fabs(distance);
  return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : ((a * d - 5 * a) * d + 8 * a) * d - 4 * a;
}

static int taps_along_an_axis(const tauto_grid_sample_attrs *attrs) {
  return attrs->mode == TAUTO_GRID_CUBIC ? MOST_TAPS : attrs->mode == TAUTO_GRID_LINEAR ? 2 : 1;
}

int64_t tauto_grid_tap_count(const tauto_node *node) {
  int64_t count = 1;
  for (int axis = 2; axis < node->in[0]->type.rank; axis++) count *= taps_along_an_axis(node->attrs);
  return count;
}

#define UNROLLED _Pragma("GCC unroll 4")

/* Sets `count` taps around a coordinate, with -1 for the pixel of a zero, and says whether all lie inside the axis. */
TAUTO_SPECIALIZED bool find_axis_taps(const tauto_grid_sample_attrs *attrs, int count, double at, int64_t size,
                                      tauto_tap *taps) {
  int before = count == MOST_TAPS;
  bool inside = at >= before && at < (double)(size - tauto_max(count / 2, 1));
  double whole = inside ? (double)(int64_t)at : floor(at), fraction = inside || !isinf(at) ? at - whole : 0;
  if (count == 1) whole = inside ? at + 0x1p52 - 0x1p52 : nearbyint(at);
  UNROLLED for (int tap = 0; tap < count; tap++) {
    double distance = fraction + before - tap;
    taps[tap] =
        (tauto_tap){.pixel = inside ? (int64_t)whole - before + tap : padded_element(attrs, whole - before + tap, size),
                    .weight = count == MOST_TAPS ? cubic_weight(distance)
                              : count == 2       ? 1 - fabs(distance)
                                                 : 1};
  }
  return inside;
}

/* Lists the products of one tap of each axis. An image of fewer axes has a single tap along the first ones. */
TAUTO_SPECIALIZED tauto_tap *multiply_out(tauto_tap axes[TAUTO_SPATIAL][MOST_TAPS], const int *counts,
                                          const int64_t *sizes, bool inside, tauto_tap *to) {
  UNROLLED for (int i = 0; i < counts[0]; i++) UNROLLED for (int j = 0; j < counts[1]; j++)
      UNROLLED for (int k = 0; k < counts[2]; k++) {
    *to = (tauto_tap){.pixel = (axes[0][i].pixel * sizes[1] + axes[1][j].pixel) * sizes[2] + axes[2][k].pixel,
                      .weight = axes[0][i].weight * axes[1][j].weight * axes[2][k].weight};
    to += inside || (axes[0][i].pixel | axes[1][j].pixel | axes[2][k].pixel) >= 0;
  }
  return to;
}

/* The form of a GridSample. Its usual ones get code of their own. */
typedef struct {
  tauto_dtype dtype; /* of the grid */
  int rank, count;   /* the spatial axes, and the taps along each */
} grid_form;

TAUTO_SPECIALIZED void list_points(const tauto_call *call, grid_form form, int64_t first, int64_t points,
                                   tauto_tap *taps, int64_t *ends) {
  const tauto_grid_sample_attrs *attrs = call->node->attrs;
  tauto_elements grid = tauto_elements_as(&call->in[1], form.dtype);
  bool corners = attrs->align_corners;
  int counts[TAUTO_SPATIAL], missing = TAUTO_SPATIAL - form.rank;
  int64_t sizes[TAUTO_SPATIAL];
  UNROLLED for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    counts[axis] = axis < missing ? 1 : form.count;
    sizes[axis] = axis < missing ? 1 : call->in->dims[2 + axis - missing];
  }
  tauto_tap *to = taps, axes[TAUTO_SPATIAL][MOST_TAPS] = {0};
  for (int64_t point = 0; point < points; ends[point++] = to - taps) {
    bool inside = true;
    UNROLLED for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
      axes[axis][0] = (tauto_tap){.weight = 1};
      if (axis < missing) continue;
      double size = (double)sizes[axis];
      double from_edge =
          rounded_to(form.dtype, tauto_real_at(grid, (first + point) * form.rank + TAUTO_SPATIAL - 1 - axis) + 1);
      double at = corners ? from_edge / 2 * (size - 1) : (rounded_to(form.dtype, from_edge * size) - 1) / 2;
      inside &= find_axis_taps(attrs, form.count, rounded_to(form.dtype, at), sizes[axis], axes[axis]);
    }
    if (inside)
      to = multiply_out(axes, counts, sizes, true, to);
    else
      to = multiply_out(axes, counts, sizes, false, to);
  }
}

void tauto_list_grid_taps(const tauto_call *call, int64_t first, int64_t count, tauto_tap *taps, int64_t *ends) {
  grid_form form = {
      .dtype = call->in[1].dtype, .rank = call->in->rank - 2, .count = taps_along_an_axis(call->node->attrs)};
  bool usual = form.dtype == TAUTO_FLOAT32;
  if (usual && form.rank == 2 && form.count == 2)
    list_points(call, (grid_form){.dtype = TAUTO_FLOAT32, .rank = 2, .count = 2}, first, count, taps, ends);
  else if (usual && form.rank == 2 && form.count == 1)
    list_points(call, (grid_form){.dtype = TAUTO_FLOAT32, .rank = 2, .count = 1}, first, count, taps, ends);
  else if (usual && form.rank == 3 && form.count == 2)
    list_points(call, (grid_form){.dtype = TAUTO_FLOAT32, .rank = 3, .count = 2}, first, count, taps, ends);
  else
    list_points(call, form, first, count, taps, ends);
}

static bool sample_points(const void *context, int64_t first, int64_t end, int worker) {
  const tauto_call *call = context;
  const tauto_tensor *x = call->in;
  int64_t points = tauto_product(call->out->dims + 2, x->rank - 2), elements = tauto_product(x->dims + 2, x->rank - 2);
  for (int64_t point = first, count; point < end; point++) {
    tauto_tap taps[MOST_TAPS * MOST_TAPS * MOST_TAPS];
    tauto_list_grid_taps(call, point, 1, taps, &count);
    for (int64_t plane = point / points * x->dims[1], last = plane + x->dims[1]; plane < last; plane++) {
      double sum = 0;
      for (int i = 0; i < count; i++) sum += taps[i].weight * tauto_get_real(x, plane * elements + taps[i].pixel);
      tauto_set_real(call->out, plane * points + point % points, sum);
    }
  }
  return true;
}

static tauto_status grid_sample(const tauto_call *call) {
  int64_t channels = call->out->dims[1];
  tauto_for_ranges(call, call->out->count / channels, channels * tauto_grid_tap_count(call->node), sample_points, call);
  return TAUTO_OK;
}

static const char *const grid_modes[] = {"linear", "nearest", "cubic", NULL};
static const char *const paddings[] = {"zeros", "border", "reflection", NULL};
const tauto_op tauto_op_grid_sample = {
    .name = "GridSample",
    .least_inputs = 2,
    .most_inputs = 2,
    .coordinate_inputs = TAUTO_IN(1),
    .dtypes = TAUTO_FLOATS,
    TAUTO_ATTRS(tauto_grid_sample_attrs, TAUTO_INT(tauto_grid_sample_attrs, align_corners, 0),
                TAUTO_WORD(tauto_grid_sample_attrs, mode, grid_modes),
                TAUTO_WORD(tauto_grid_sample_attrs, padding_mode, paddings)),
    .infer = infer_grid,
    .reference = grid_sample};

/* ---- Regions of interest ---- */

enum { REGIONS = 1, SAMPLES, MOST_SAMPLES = 1 << 12 };

static tauto_status infer_regions(tauto_node *node, int64_t columns, int64_t height, int64_t width) {
  const tauto_type *x = &node->in[0]->type, *regions = &node->in[REGIONS]->type;
  TAUTO_VALID(x->rank == 4 && regions->rank == 2 && !tauto_dim_differs(regions->dims[1], tauto_dim_of(columns)),
              "%s are no regions of %s", tauto_type_show(regions).chars, tauto_type_show(x).chars);
  TAUTO_VALID(height > 0 && width > 0, "the pooled size is not positive");
  node->out[0]->type = (tauto_type){
      .dtype = x->dtype, .rank = 4, .dims = {regions->dims[0], x->dims[1], tauto_dim_of(height), tauto_dim_of(width)}};
  return TAUTO_OK;
}

static tauto_status infer_align(tauto_symbols *symbols, tauto_node *node) {
  const tauto_roi_align_attrs *attrs = node->attrs;
  const tauto_type *samples = &node->in[SAMPLES]->type;
  TAUTO_TRY(infer_regions(node, 4, attrs->output_height, attrs->output_width));
  TAUTO_TRY(tauto_integers_check(samples, "batch indices"));
  TAUTO_VALID(samples->rank == 1 && !tauto_dim_differs(samples->dims[0], node->out[0]->type.dims[0]),
              "there is not one batch index for each region");
  return TAUTO_OK;
}

static tauto_status span_of(const tauto_call *call, int64_t region, int axis, tauto_region_span *s) {
  const tauto_roi_align_attrs *attrs = call->node->attrs;
  const tauto_tensor *regions = &call->in[REGIONS];
  double shift = attrs->coordinate_transformation_mode ? 0.5 : 0, ends[2];
  for (int i = 0; i < 2; i++)
    ends[i] = rounded(
        regions,
        rounded(regions, tauto_get_real(regions, 4 * region + 2 * i + 1 - axis) * attrs->spatial_scale) - shift);
  double length = rounded(regions, ends[1] - ends[0]);
  *s = (tauto_region_span){
      .start = ends[0],
      .bin = rounded(regions, (shift != 0 ? length : fmax(length, 1)) / (double)call->out->dims[2 + axis]),
      .samples = 0,
      .size = call->in->dims[2 + axis]};
  double samples = attrs->sampling_ratio > 0 ? (double)attrs->sampling_ratio : ceil(s->bin);
  TAUTO_REQUIRE(isfinite(length) && samples <= MOST_SAMPLES, TAUTO_BAD_INPUT, "a region is %g elements long", length);
  s->samples = (int64_t)fmax(samples, 0);
  return TAUTO_OK;
}

tauto_status tauto_region_of(const tauto_call *call, int64_t number, tauto_region *region) {
  TAUTO_TRY(tauto_index_at(&call->in[SAMPLES], number, call->in->dims[0], &region->image));
  for (int axis = 0; axis < 2; axis++) TAUTO_TRY(span_of(call, number, axis, &region->spans[axis]));
  return TAUTO_OK;
}

/* Sets the two taps of a sample along one axis. The first pixel is -1 for a sample outside the image. */
static inline void find_neighbours(const tauto_region_span *s, int64_t bin, int64_t sample, tauto_tap *taps) {
  double at = s->start + ((double)bin + ((double)sample + 0.5) / (double)s->samples) * s->bin,
         last = (double)(s->size - 1);
  taps[0] = taps[1] = (tauto_tap){.pixel = -1};
  if (at < -1 || at > (double)s->size || !s->size) return;
  at = at > last ? last : at > 0 ? at : 0;
  int64_t low = (int64_t)at;
  taps[0] = (tauto_tap){.pixel = low, .weight = 1 - (at - (double)low)};
  taps[1] = (tauto_tap){.pixel = tauto_min(low + 1, s->size - 1), .weight = at - (double)low};
}

int64_t tauto_list_bin_taps(const tauto_region *region, const tauto_bin_samples *samples, tauto_tap *taps) {
  tauto_tap y[2], x[TAUTO_SAMPLES_IN_A_ROW][2], *to = taps;
  int64_t columns = samples->end[1] - samples->first[1], width = region->spans[1].size;
  for (int64_t k = 0; k < columns; k++)
    find_neighbours(&region->spans[1], samples->bin[1], samples->first[1] + k, x[k]);
  for (int64_t i = samples->first[0]; i < samples->end[0]; i++) {
    find_neighbours(&region->spans[0], samples->bin[0], i, y);
    for (int64_t k = 0; k < columns; k++) {
      if (y[0].pixel >= 0 && x[k][0].pixel >= 0) {
        UNROLLED for (int corner = 0; corner < TAUTO_CORNERS; corner++) *to++ =
            (tauto_tap){.pixel = y[corner / 2].pixel * width + x[k][corner % 2].pixel,
                        .weight = y[corner / 2].weight * x[k][corner % 2].weight};
      } else if (samples->marks_outside) {
        *to++ = (tauto_tap){.pixel = -1};
      }
    }
  }
  return to - taps;
}

/* The most channels that share one listing of a bin's taps. */
enum { CHANNELS_TOGETHER = 64 };

/* Takes taps into the sum or the maximum of the plane that begins at `first`. The standard's maximum is that of the
 * weighted corners, not of the interpolated samples. */
TAUTO_SPECIALIZED double take_taps(tauto_elements x, int64_t first, const tauto_tap *taps, int64_t count, bool largest,
                                   double result) {
  for (const tauto_tap *tap = taps; tap < taps + count; tap++) {
    double term = tap->pixel < 0 ? 0 : tap->weight * tauto_real_at(x, first + tap->pixel);
    if (isnan(term)) return term;
    result = !largest ? result + term : term > result ? term : result;
  }
  return result;
}

/* `at` is the first of the outputs, as a region, a channel, a row and a column. */
static void pool_bin(const tauto_call *call, const tauto_region *region, const int64_t *at, int64_t channels) {
  const tauto_tensor *x = call->in, *y = call->out;
  bool largest = ((const tauto_roi_align_attrs *)call->node->attrs)->mode;
  int64_t rows = region->spans[0].samples, columns = region->spans[1].samples, size = x->dims[2] * x->dims[3];
  int64_t first = (region->image * x->dims[1] + at[1]) * size;
  double results[CHANNELS_TOGETHER];
  tauto_tap taps[TAUTO_SAMPLES_IN_A_ROW * TAUTO_CORNERS];
  for (int64_t c = 0; c < channels; c++) results[c] = largest && rows && columns ? -INFINITY : 0;
  for (int64_t i = 0; i < rows && tauto_interrupt_check() == TAUTO_OK; i++)
    for (int64_t k = 0; k < columns; k += TAUTO_SAMPLES_IN_A_ROW) {
      tauto_bin_samples samples = {.bin = {at[2], at[3]},
                                   .first = {i, k},
                                   .end = {i + 1, tauto_min(k + TAUTO_SAMPLES_IN_A_ROW, columns)},
                                   .marks_outside = largest};
      for (int64_t c = 0, count = tauto_list_bin_taps(region, &samples, taps); c < channels; c++)
        results[c] =
            x->dtype == TAUTO_FLOAT32 && largest
                ? take_taps(tauto_elements_as(x, TAUTO_FLOAT32), first + c * size, taps, count, true, results[c])
                : take_taps(tauto_elements_of(x), first + c * size, taps, count, largest, results[c]);
    }
  double divisor = largest ? 1 : (double)tauto_max(rows * columns, 1);
  for (int64_t c = 0; c < channels; c++)
    tauto_put_real(tauto_elements_of(y), ((at[0] * y->dims[1] + at[1] + c) * y->dims[2] + at[2]) * y->dims[3] + at[3],
                   results[c] / divisor);
}

static tauto_status roi_align(const tauto_call *call) {
  const int64_t *dims = call->out->dims;
  for (int64_t at[4] = {0}; at[0] < dims[0]; at[0]++) {
    tauto_region region;
    TAUTO_TRY(tauto_region_of(call, at[0], &region));
    for (at[1] = 0; at[1] < dims[1]; at[1] += CHANNELS_TOGETHER) do
        pool_bin(call, &region, at, tauto_min(CHANNELS_TOGETHER, dims[1] - at[1]));
      while (tauto_next_index(at + 2, dims + 2, 2));
    TAUTO_TRY(tauto_interrupt_check());
  }
  return TAUTO_OK;
}

/* Regions that are not known yet are taken to have four samples in a bin, as is usual. */
static double align_steps(const tauto_node *node) {
  enum { FOR_A_SAMPLE = 8, USUAL_SAMPLES = 4 };
  const tauto_tensor *regions = node->in[REGIONS]->constant;
  double most = USUAL_SAMPLES;
  if (!regions || !tauto_type_is_fixed(&node->out[0]->type)) return FOR_A_SAMPLE * most;
  tauto_tensor in[] = {tauto_shape_of(node->in[0]), *regions}, out = tauto_shape_of(node->out[0]);
  for (int64_t region = 0; region < regions->dims[0]; region++) {
    tauto_region_span spans[2];
    for (int axis = 0; axis < 2; axis++)
      (void)span_of(&(tauto_call){.node = node, .in = in, .out = &out}, region, axis, &spans[axis]);
    most = fmax(most, (double)(spans[0].samples * spans[1].samples));
  }
  return FOR_A_SAMPLE * most;
}

static const char *const pools[] = {"avg", "max", NULL};
static const char *const pixels[] = {"output_half_pixel", "half_pixel", NULL};
const tauto_op tauto_op_roi_align = {
    .name = "RoiAlign",
    .least_inputs = 3,
    .most_inputs = 3,
    .dtypes = TAUTO_FLOATS,
    .operands = TAUTO_IN(0) | TAUTO_IN(REGIONS),
    TAUTO_ATTRS(tauto_roi_align_attrs, TAUTO_INT(tauto_roi_align_attrs, output_height, 1),
                TAUTO_INT(tauto_roi_align_attrs, output_width, 1), TAUTO_INT(tauto_roi_align_attrs, sampling_ratio, 0),
                TAUTO_WORD(tauto_roi_align_attrs, mode, pools),
                TAUTO_WORD(tauto_roi_align_attrs, coordinate_transformation_mode, pixels),
                TAUTO_FLOAT(tauto_roi_align_attrs, spatial_scale, 1)),
    .infer = infer_align,
    .reference = roi_align,
    .steps = align_steps};

typedef struct {
  tauto_ints pooled_shape;
  float spatial_scale;
  int unused;
} roi_pool_attrs;

static tauto_status infer_roi_pool(tauto_symbols *symbols, tauto_node *node) {
  const tauto_ints *shape = &((const roi_pool_attrs *)node->attrs)->pooled_shape;
  TAUTO_VALID(shape->count == 2, "pooled_shape is not a height and a width");
  return infer_regions(node, 5, shape->at[0], shape->at[1]);
}

/* The first element of a bin, and the one after its last. */
static void bin_elements(const tauto_call *call, int64_t region, int axis, int64_t bin, int64_t *elements) {
  const tauto_tensor *regions = &call->in[REGIONS];
  double scale = ((const roi_pool_attrs *)call->node->attrs)->spatial_scale, ends[2];
  for (int i = 0; i < 2; i++)
    ends[i] = round(rounded(regions, tauto_get_real(regions, 5 * region + 2 * i + 2 - axis) * scale));
  double step = (float)(fmax(ends[1] - ends[0] + 1, 1) / (double)call->out->dims[2 + axis]);
  double bounds[] = {floorf((float)((double)bin * step)), ceilf((float)((double)(bin + 1) * step))};
  for (int i = 0; i < 2; i++)
    elements[i] = (int64_t)fmin(fmax(ends[0] + bounds[i], 0), (double)call->in->dims[2 + axis]);
}

/* Returns the largest element of a plane's bin, or 0 if that is empty. */
static double largest_in(tauto_elements x, int64_t plane, int64_t width, const int64_t *rows, const int64_t *columns) {
  double most = rows[0] < rows[1] && columns[0] < columns[1] ? -INFINITY : 0;
  for (int64_t row = rows[0]; row < rows[1]; row++)
    for (int64_t column = columns[0]; column < columns[1]; column++) {
      double element = tauto_real_at(x, plane + row * width + column);
      if (isnan(element)) return element;
      most = element > most ? element : most;
    }
  return most;
}

static tauto_status max_roi_pool(const tauto_call *call) {
  const tauto_tensor *x = call->in, *y = call->out;
  int64_t rows[2], columns[2], bins = y->dims[2] * y->dims[3], size = x->dims[2] * x->dims[3];
  for (int64_t region = 0; region < y->dims[0]; region++) {
    int64_t sample = tauto_get_int(&call->in[REGIONS], 5 * region);
    TAUTO_REQUIRE(sample >= 0 && sample < x->dims[0], TAUTO_BAD_INPUT, "a region lies in no image of the batch");
    for (int64_t bin = 0; bin < bins; bin++) {
      bin_elements(call, region, 0, bin / y->dims[3], rows);
      bin_elements(call, region, 1, bin % y->dims[3], columns);
      for (int64_t c = 0; c < y->dims[1]; c++)
        tauto_put_real(tauto_elements_of(y), (region * y->dims[1] + c) * bins + bin,
                       largest_in(tauto_elements_of(x), (sample * x->dims[1] + c) * size, x->dims[3], rows, columns));
    }
  }
  return TAUTO_OK;
}

/* A bin of a region far larger than the image may hold all of it. */
static double roi_pool_steps(const tauto_node *node) {
  const tauto_type *x = &node->in[0]->type;
  return x->rank == 4 ? tauto_type_elements(&(tauto_type){.rank = 2, .dims = {x->dims[2], x->dims[3]}}) : 1;
}

const tauto_op tauto_op_max_roi_pool = {.name = "MaxRoiPool",
                                        .least_inputs = 2,
                                        .most_inputs = 2,
                                        .dtypes = TAUTO_FLOATS,
                                        .operands = TAUTO_ALL_INPUTS,
                                        TAUTO_ATTRS(roi_pool_attrs, TAUTO_INTS(roi_pool_attrs, pooled_shape),
                                                    TAUTO_FLOAT(roi_pool_attrs, spatial_scale, 1)),
                                        .infer = infer_roi_pool,
                                        .reference = max_roi_pool,
                                        .steps = roi_pool_steps};
