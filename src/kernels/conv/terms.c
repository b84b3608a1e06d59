#include "kernels/conv/terms.h"

#include "base/numbers.h"

int64_t tauto_conv_shift(const tauto_conv *conv, int axis, int64_t position) {
  const tauto_geometry *g = &conv->geometry;
  int64_t reach = position * g->dilation[axis] - g->begin[axis];
  return g->transposed ? -tauto_floor_div(reach, g->stride[axis]) : reach;
}

int64_t tauto_conv_tap_position(const tauto_conv *conv, int axis, int64_t position) {
  const tauto_conv_axis *a = &conv->axes[axis];
  return a->strips ? position * a->extent : tauto_conv_shift(conv, axis, position) - a->lowest;
}

/* A region reads its weights anew, which costs as much as a few more pixels would. */
double tauto_conv_cost_of_regions(const tauto_geometry *g) {
  const double pixels_per_region = 3;
  double inside = 1, regions = 1, pixels = (double)tauto_product(g->out.size, TAUTO_SPATIAL);
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    int64_t outputs = g->out.size[axis], pieces = 1;
    double met = 0;
    for (int64_t tap = 0; tap < g->kernel[axis]; tap++) {
      int64_t shift = tap * g->dilation[axis] - g->begin[axis];
      int64_t first = tauto_clamp(tauto_ceil_div(-shift, g->stride[axis]), 0, outputs);
      int64_t end = tauto_clamp(tauto_ceil_div(g->in.size[axis] - shift, g->stride[axis]), 0, outputs);
      met += (double)(end - first);
      if (first < end) pieces += (first > 0) + (end < outputs);
    }
    inside *= met / ((double)g->kernel[axis] * (double)outputs);
    regions *= (double)tauto_min(pieces, outputs);
  }
  return inside * (pixels + pixels_per_region * regions) / (pixels + pixels_per_region);
}

void tauto_conv_find_region(const tauto_conv *c, const tauto_conv_phase *phase, int axis, int64_t pixel,
                            tauto_conv_region *region) {
  int64_t stride = c->axes[axis].in_stride, spacing = phase->spacing[axis], taps = phase->taps[axis].count;
  int64_t first = pixel * stride + phase->shift[axis], bounds[] = {0, c->geometry.in.size[axis]}, before[2];
  region->pixels[axis] = INT64_MAX;
  for (int i = 0; i < 2; i++) {
    before[i] = tauto_clamp(tauto_ceil_div(bounds[i] - first, spacing), 0, taps);
    if (!before[i]) continue;
    /* The region ends when the last tap before the bound reaches it. */
    int64_t distance = bounds[i] - first - (before[i] - 1) * spacing;
    region->pixels[axis] = tauto_min(region->pixels[axis], tauto_ceil_div(distance, stride));
  }
  region->first_tap[axis] = before[0];
  region->taps[axis] = before[1] - before[0];
}

tauto_term_room tauto_conv_term_room(const tauto_conv *c, int64_t terms) {
  int64_t partials = tauto_ceil_div(terms, TAUTO_PARTIAL_TERMS), group = c->filter->packed.group;
  if (group) return (tauto_term_room){.runs = (size_t)(terms / group), .starts = (size_t)(terms / group) + 1};
  return (tauto_term_room){.runs = (size_t)(c->plane ? terms : terms / c->filter->depth + partials),
                           .starts = (size_t)partials + 1};
}

/* A list of terms that is being made. */
typedef struct {
  tauto_term_run *runs;
  int64_t *starts;
  int64_t partial, used, partials, next_term;
} growing_list;

static void begin_partial_sums(growing_list *list, int64_t count) {
  for (; list->partials < count; list->partials++) {
    list->starts[list->partials] = list->used;
    list->next_term = list->partials * list->partial;
  }
}

/* Runs are as long as possible, but end with each partial sum. */
static void add_tap(const tauto_conv *c, growing_list *list, int64_t term, int64_t offset) {
  for (int64_t end = term + c->filter->depth, length; term < end; term += length) {
    length = c->plane ? 1 : tauto_min(end - term, TAUTO_PARTIAL_TERMS - term % TAUTO_PARTIAL_TERMS);
    begin_partial_sums(list, term / TAUTO_PARTIAL_TERMS + 1);
    tauto_term_run *next = list->runs + list->used;
    if (!c->plane && term == list->next_term && term % TAUTO_PARTIAL_TERMS &&
        next[-1].offset + next[-1].length == offset)
      next[-1].length += length;
    else
      list->runs[list->used++] =
          (tauto_term_run){.offset = offset, .length = length, .skipped = term - list->next_term};
    list->next_term = term + length;
    offset += c->plane ? c->plane : length;
  }
}

/* For microkernels that round, each run is a group. Taps that are joined come with the first of their row. */
static void add_groups(const tauto_filter *f, growing_list *list, int64_t term, int64_t offset) {
  int64_t left = f->joins_taps ? f->kernel[2] * f->tap_terms : f->depth, group = f->packed.group;
  for (; left > 0; left -= group, term += group, offset += group) {
    begin_partial_sums(list, term / list->partial + 1);
    tauto_term_run *run = &list->runs[list->used++];
    *run = tauto_group_at(&f->packed, offset, left);
    run->skipped = term - list->next_term;
    list->next_term = term + group;
  }
}

int64_t tauto_conv_list_terms(const tauto_conv *c, const tauto_conv_phase *phase, const tauto_conv_region *region,
                              tauto_term_run *runs, int64_t *starts) {
  growing_list list = {.runs = runs, .starts = starts, .partial = phase->terms.partial};
  int64_t index[TAUTO_SPATIAL] = {0}, origin = 0;
  for (bool more = tauto_product(region->taps, TAUTO_SPATIAL) > 0; more;
       more = tauto_next_index(index, region->taps, TAUTO_SPATIAL)) {
    int64_t tap = 0, offset = 0;
    for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
      int64_t own = region->first_tap[axis] + index[axis];
      tap = tap * phase->taps[axis].count + own;
      offset += tauto_conv_tap_position(c, axis, tauto_taps_at(phase->taps[axis], own)) * c->axes[axis].step;
    }
    if (c->skips_padding && !list.used) origin = offset;
    if (!c->filter->packed.group)
      add_tap(c, &list, tap * c->filter->depth, offset - origin);
    else if (!c->filter->joins_taps || index[2] == 0)
      add_groups(c->filter, &list, tap * c->filter->tap_terms, offset - origin);
  }
  begin_partial_sums(&list, tauto_ceil_div(phase->terms.count, list.partial) + 1);
  return origin;
}
