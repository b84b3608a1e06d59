#include "kernels/conv/filter.h"

#include <string.h>

#include "base/numbers.h"

/* How the terms along the kernel's last axis fall into groups. That decides the bits of the bfloat16 mode. */
typedef struct {
  int64_t tap_terms, group, count;
  bool joins_taps;
} term_groups;

static term_groups group_terms(const tauto_filter *f) {
  int64_t taps = f->kernel[2], each = tauto_ceil_div(f->depth, TAUTO_GROUP_TERMS);
  term_groups apart = {.tap_terms = each * TAUTO_GROUP_TERMS, .group = TAUTO_GROUP_TERMS, .count = taps * each};
  if (f->transposed || f->dilation[2] > 1 || f->stride[2] > taps) return apart;
  term_groups joined = {.tap_terms = tauto_ceil_div(f->depth, TAUTO_TERM_QUAD) * TAUTO_TERM_QUAD,
                        .group = TAUTO_GROUP_TERMS,
                        .joins_taps = true};
  while (taps * joined.tap_terms % joined.group) joined.group -= TAUTO_TERM_QUAD;
  joined.count = taps * joined.tap_terms / joined.group;
  return joined.count < apart.count ? joined : apart;
}

bool tauto_filter_fills_groups(const tauto_filter *f) {
  return 2 * f->depth * f->kernel[2] >= group_terms(f).count * TAUTO_GROUP_TERMS;
}

tauto_status tauto_filter_lay_out(tauto_filter *f, const tauto_gemm_microkernels *microkernels) {
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    /* Kernel positions this far apart land on the same phase. */
    f->period[axis] = f->transposed ? f->stride[axis] / tauto_gcd(f->stride[axis], f->dilation[axis]) : 1;
    f->phases[axis] = tauto_min(f->period[axis], f->kernel[axis]);
  }
  bool narrow = f->depth == f->width && microkernels->lanes % (2 * f->width) == 0 && !f->transposed && !f->unchecked &&
                f->depth * tauto_product(f->kernel, TAUTO_SPATIAL) <= TAUTO_PARTIAL_TERMS;
  if (f->groups > 1 && (f->depth == 1 || narrow)) {
    f->multiplier = f->width;
    f->width *= f->groups;
    f->groups = 1;
  }
  term_groups groups = microkernels->rounding ? group_terms(f) : (term_groups){.tap_terms = f->depth};
  f->tap_terms = groups.tap_terms;
  f->joins_taps = groups.joins_taps;
  f->packed = (tauto_packed_weights){.microkernels = microkernels,
                                     .matrices = f->groups,
                                     .group = groups.group,
                                     .terms = f->tap_terms * tauto_product(f->kernel, TAUTO_SPATIAL),
                                     .width = f->width};
  return tauto_packed_lay_out(&f->packed);
}

tauto_taps tauto_filter_taps(const tauto_filter *f, int axis, int64_t phase) {
  int64_t period = f->period[axis], count = tauto_ceil_div(f->kernel[axis] - phase, period);
  /* Backwards when transposed, so that the inputs that they meet run forwards. */
  return f->transposed ? (tauto_taps){.first = phase + (count - 1) * period, .step = -period, .count = count}
                       : (tauto_taps){.first = 0, .step = 1, .count = count};
}

typedef struct {
  const tauto_filter *filter;
  const char *weights;
  tauto_filter_layout layout;
  char *to;
} filter_packing;

/* In these three, `call` has the panel and its columns, and `from` is its first column's first weight. In the first
 * two, input channels are the outer loop, so that each cache line of the source is used up before the next is read. */
static void pack_ordinary(const filter_packing *p, const char *from, tauto_pack_call call) {
  const tauto_filter *f = p->filter;
  const tauto_gemm_microkernels *microkernels = f->packed.microkernels;
  int64_t taps = tauto_product(f->kernel, TAUTO_SPATIAL);
  /* The rows of a call are one input channel's taps or, with a single tap, all input channels. */
  call.rows = taps > 1 ? taps : f->depth;
  call.row_step = taps > 1 ? 1 : p->layout.input_step;
  call.term_step = taps > 1 ? f->depth : 1;
  for (call.first_term = 0; call.first_term < call.term_step; call.first_term++) {
    call.from = from + call.first_term * p->layout.input_step * microkernels->weight_size;
    microkernels->pack(&call);
  }
}

static void pack_transposed(const filter_packing *p, const tauto_taps *taps, const char *from, tauto_pack_call call) {
  const tauto_filter *f = p->filter;
  const tauto_gemm_microkernels *microkernels = f->packed.microkernels;
  /* The rows of a call are one input channel's taps along the last axis. */
  call.rows = taps[2].count;
  call.row_step = taps[2].step;
  call.term_step = f->depth;
  for (int64_t input = 0; input < f->depth; input++)
    for (int64_t i = 0; i < taps[0].count; i++)
      for (int64_t j = 0; j < taps[1].count; j++) {
        int64_t line = tauto_taps_at(taps[0], i) * f->kernel[1] + tauto_taps_at(taps[1], j);
        int64_t at = input * p->layout.input_step + line * f->kernel[2] + taps[2].first;
        call.from = from + at * microkernels->weight_size;
        call.first_term = (i * taps[1].count + j) * taps[2].count * f->depth + input;
        microkernels->pack(&call);
      }
}

/* The rows of a call are one tap's input channels, since these microkernels pack neighbouring terms together. */
static void pack_rounded(const filter_packing *p, const tauto_taps *taps, const char *from, tauto_pack_call call) {
  const tauto_filter *f = p->filter;
  int64_t counts[] = {taps[0].count, taps[1].count, taps[2].count}, index[TAUTO_SPATIAL] = {0};
  call.rows = f->depth;
  call.row_step = p->layout.input_step;
  call.term_step = 1;
  do {
    int64_t tap = 0;
    for (int axis = 0; axis < TAUTO_SPATIAL; axis++)
      tap = tap * f->kernel[axis] + tauto_taps_at(taps[axis], index[axis]);
    call.from = (const float *)from + tap;
    f->packed.microkernels->pack(&call);
    call.first_term += f->tap_terms;
  } while (tauto_next_index(index, counts, TAUTO_SPATIAL));
}

static void pack_panel(const void *context, int64_t index, int worker) {
  const filter_packing *p = context;
  const tauto_filter *f = p->filter;
  const tauto_packed_weights *packed = &f->packed;
  int64_t panels = tauto_panel_count(packed), group = index / panels, column = index % panels * packed->panel;
  int64_t size = packed->microkernels->weight_size, matrix_at = group * tauto_matrix_step(packed);
  const char *from = p->weights + (group * p->layout.group_step + column * p->layout.output_step) *
                                      tauto_unpacked_size(packed->microkernels);
  int64_t phase[TAUTO_SPATIAL] = {0};
  do {
    tauto_taps taps[TAUTO_SPATIAL];
    int64_t terms = f->tap_terms;
    for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
      taps[axis] = tauto_filter_taps(f, axis, phase[axis]);
      terms *= taps[axis].count;
    }
    tauto_pack_call call = {.columns = tauto_panel_columns(packed, column),
                            .column_step = p->layout.output_step,
                            .panel = p->to + (matrix_at + column * terms) * size};
    tauto_clear_padding(packed, column, terms, call.panel);
    if (f->tap_terms > f->depth) memset(call.panel, 0, (size_t)(terms * tauto_panel_width(packed, column) * size));
    if (packed->microkernels->rounding)
      pack_rounded(p, taps, from, call);
    else if (f->transposed)
      pack_transposed(p, taps, from, call);
    else
      pack_ordinary(p, from, call);
    matrix_at += terms * packed->rounded_width;
  } while (tauto_next_index(phase, f->phases, TAUTO_SPATIAL));
}

void tauto_filter_pack(const tauto_filter *filter, const void *weights, tauto_filter_layout layout, void *to,
                       tauto_threads *threads) {
  tauto_parallel_for(threads, filter->groups * tauto_panel_count(&filter->packed), pack_panel,
                     &(filter_packing){.filter = filter, .weights = weights, .layout = layout, .to = to});
}
