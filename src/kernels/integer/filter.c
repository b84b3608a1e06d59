#include "kernels/integer/filter.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

tauto_taps tauto_integer_filter_taps(const tauto_integer_filter *filter, int axis, int64_t phase) {
  const tauto_filter *f = &filter->shape;
  if (!f->transposed) return (tauto_taps){.first = 0, .step = 1, .count = f->kernel[axis]};
  int64_t stride = f->stride[axis], period = stride / tauto_gcd(stride, f->dilation[axis]), last = f->kernel[axis] - 1;
  for (int64_t first = last; first >= 0 && first > last - period; first--)
    if (first * (f->dilation[axis] % stride) % stride == phase)
      return (tauto_taps){.first = first, .step = -period, .count = first / period + 1};
  return (tauto_taps){0};
}

/* The terms of one phase. */
typedef struct {
  tauto_taps taps[TAUTO_SPATIAL];
  int64_t runs, length, rounded_length;
} phase_terms;

static phase_terms terms_of(const tauto_integer_filter *f, int64_t phase) {
  phase_terms t = {.runs = 1, .length = f->shape.depth};
  int64_t index[TAUTO_SPATIAL];
  tauto_index_of(phase, f->phases, TAUTO_SPATIAL, index);
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    t.taps[axis] = tauto_integer_filter_taps(f, axis, index[axis]);
    *(axis == 2 && f->joins_taps && t.taps[axis].count ? &t.length : &t.runs) *= t.taps[axis].count;
  }
  t.rounded_length = tauto_in_groups(f->microkernels, t.length);
  return t;
}

static size_t bytes_of(const tauto_integer_filter *f, const phase_terms *t) {
  return tauto_in_lines(t->runs * t->rounded_length * f->rounded_width);
}

bool tauto_integer_filter_lay_out(tauto_integer_filter *filter) {
  enum { MOST_PHASES = 1 << 12 };
  tauto_filter *f = &filter->shape;
  int64_t lanes = filter->microkernels->lanes, phases = 1;
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    filter->phases[axis] = f->transposed ? f->stride[axis] : 1;
    if (!tauto_mul(phases, filter->phases[axis], &phases) || phases > MOST_PHASES) return false;
  }
  filter->merged = tauto_max(lanes / f->width, 1);
  while (f->groups % filter->merged) filter->merged--;
  f->groups /= filter->merged;
  f->depth *= filter->merged;
  f->width *= filter->merged;
  filter->joins_taps = f->depth % filter->microkernels->group && filter->phases[2] % f->dilation[2] == 0;
  filter->rounded_width = tauto_ceil_div(f->width, lanes) * lanes;
  filter->bytes = 0;
  for (int64_t phase = 0; phase < phases; phase++) {
    phase_terms t = terms_of(filter, phase);
    filter->bytes += (size_t)f->groups * bytes_of(filter, &t);
  }
  filter->bytes = tauto_integer_room(filter->bytes);
  return true;
}

const int8_t *tauto_make_ones(const tauto_integer_microkernels *microkernels, int64_t runs, int64_t length,
                              tauto_arena *arena) {
  int64_t rounded = tauto_in_groups(microkernels, length), group = microkernels->group;
  int8_t *ones = tauto_arena_alloc(arena, tauto_integer_room((size_t)(runs * rounded * microkernels->lanes)), 1);
  for (int64_t term = 0; ones && term < runs * rounded; term++)
    ones[term / group * group * microkernels->lanes + term % group] = (int8_t)(term % rounded < length);
  return ones;
}

/* ---- Packing ---- */

typedef struct {
  const tauto_isa *isa;
  const tauto_integer_filter *filter;
  const tauto_integer_weights *weights;
  int64_t *magnitudes;
  int32_t *largest; /* for each output channel */
  int8_t *columns;  /* each worker has room for one vector of them, unpacked */
  int64_t most_terms;
} filter_packing;

/* Unsigned weights become signed ones by a shift of their zero point. */
static int32_t signed_zero(const tauto_integer_weights *w, int64_t channel) {
  return w->zeros[channel % w->zero_count] - (w->is_signed ? 0 : 128);
}

/* Writes the terms of one output channel in their order, and returns their total. */
static int32_t gather_column(const filter_packing *p, const phase_terms *t, int64_t channel, int8_t *restrict to) {
  const tauto_filter *f = &p->filter->shape;
  const tauto_filter_layout layout = p->weights->layout;
  int64_t width = f->width / p->filter->merged, depth = f->depth / p->filter->merged;
  int64_t own = channel / width % p->filter->merged * depth, filled = 0, tap[TAUTO_SPATIAL] = {0};
  const uint8_t *from = p->weights->data, flip = p->weights->is_signed ? 0 : 0x80;
  from += channel / width * layout.group_step + channel % width * layout.output_step;
  int32_t zero = signed_zero(p->weights, channel), largest = p->largest[channel];
  uint32_t total = 0;
  do {
    int64_t position = 0, magnitude = 0;
    for (int axis = 0; axis < TAUTO_SPATIAL; axis++)
      position = position * f->kernel[axis] + tauto_taps_at(t->taps[axis], tap[axis]);
    if (p->filter->merged > 1) memset(to, zero, (size_t)f->depth);
    for (int64_t i = 0; i < depth; i++) to[own + i] = (int8_t)(from[position + i * layout.input_step] ^ flip);
    for (int64_t i = 0; i < depth; i++) {
      int32_t weight = to[own + i] - zero, size = abs(weight);
      total += (uint32_t)weight;
      magnitude += size;
      largest = size > largest ? size : largest;
    }
    p->magnitudes[channel] += magnitude;
    to += f->depth;
    if ((filled += f->depth) % t->length) continue;
    memset(to, 0, (size_t)(t->rounded_length - t->length));
    to += t->rounded_length - t->length;
  } while (tauto_next_index(tap, (int64_t[]){t->taps[0].count, t->taps[1].count, t->taps[2].count}, TAUTO_SPATIAL));
  p->largest[channel] = largest;
  return (int32_t)total;
}

static void pack_panel(const void *context, int64_t index, int worker) {
  const filter_packing *p = context;
  const tauto_integer_filter *f = p->filter;
  const tauto_integer_microkernels *m = f->microkernels;
  int64_t panels = tauto_ceil_div(f->rounded_width, m->panel), group = index / panels,
          first = index % panels * m->panel;
  int64_t width = tauto_min(m->panel, f->rounded_width - first), phases = tauto_product(f->phases, TAUTO_SPATIAL);
  int8_t *columns = p->columns + worker * m->lanes * p->most_terms;
  for (int64_t phase = 0; phase < phases; phase++) {
    const tauto_integer_matrix *matrix = &f->matrices[group * phases + phase];
    phase_terms t = terms_of(f, phase);
    for (int64_t column = first; t.runs && column < first + width; column += m->lanes) {
      for (int64_t i = 0; i < m->lanes; i++)
        if (column + i < f->shape.width)
          ((int32_t *)matrix->totals)[column + i] =
              gather_column(p, &t, group * f->shape.width + column + i, columns + i * matrix->terms);
        else
          memset(columns + i * matrix->terms, 0, (size_t)matrix->terms);
      tauto_level_packing packing = {.terms = matrix->terms,
                                     .columns = m->lanes,
                                     .term_step = 1,
                                     .column_step = matrix->terms,
                                     .group = m->group,
                                     .width = width};
      p->isa->pack_levels(&packing, (const uint8_t *)columns,
                          (uint8_t *)matrix->weights + first * matrix->terms + (column - first) * m->group);
    }
  }
}

/* Lists each channel's zero point, or leaves NULL if all are 0. */
static tauto_status list_zeros(const tauto_integer_filter *f, const tauto_integer_weights *w, tauto_arena *arena,
                               int32_t **zeros) {
  int64_t channels = f->shape.groups * f->shape.width;
  for (int64_t channel = 0; channel < channels; channel++) {
    if (!signed_zero(w, channel)) continue;
    if (!*zeros) *zeros = tauto_arena_alloc(arena, (size_t)channels + TAUTO_RESCALING_SLACK, sizeof **zeros);
    TAUTO_NEED_MEMORY(*zeros);
    (*zeros)[channel] = signed_zero(w, channel);
  }
  return TAUTO_OK;
}

static tauto_status place_matrices(tauto_integer_filter *f, const tauto_integer_weights *w, int8_t *to,
                                   tauto_arena *arena, int64_t *most_terms) {
  int64_t phases = tauto_product(f->phases, TAUTO_SPATIAL), count = f->shape.groups * phases;
  tauto_integer_matrix *matrices = tauto_arena_alloc(arena, (size_t)count, sizeof *matrices);
  int32_t *totals = tauto_arena_alloc(arena, (size_t)(count * f->rounded_width), sizeof *totals), *zeros = NULL;
  TAUTO_NEED_MEMORY(matrices && totals);
  TAUTO_TRY(list_zeros(f, w, arena, &zeros));
  for (int64_t i = 0; i < count; i++) {
    phase_terms t = terms_of(f, i % phases);
    matrices[i] = (tauto_integer_matrix){
        .weights = to, .terms = t.runs * t.rounded_length, .totals = totals + i * f->rounded_width};
    to += bytes_of(f, &t);
    *most_terms = tauto_max(*most_terms, matrices[i].terms);
    if (!zeros) continue;
    matrices[i].zeros = zeros + i / phases * f->shape.width;
    matrices[i].ones =
        i < phases ? tauto_make_ones(f->microkernels, t.runs, t.length, arena) : matrices[i % phases].ones;
    TAUTO_NEED_MEMORY(matrices[i].ones);
  }
  f->matrices = matrices;
  return TAUTO_OK;
}

tauto_status tauto_integer_filter_pack(tauto_integer_filter *f, const tauto_integer_weights *weights, void *to,
                                       tauto_arena *arena, tauto_cpu cpu) {
  size_t channels = (size_t)(f->shape.groups * f->shape.width);
  filter_packing p = {.isa = cpu.isa, .filter = f, .weights = weights};
  TAUTO_TRY(place_matrices(f, weights, to, arena, &p.most_terms));
  TAUTO_NEED_MEMORY(f->magnitudes = p.magnitudes = tauto_arena_alloc(arena, channels, sizeof *p.magnitudes));
  tauto_arena passing = {0};
  p.largest = tauto_arena_alloc(&passing, channels, sizeof *p.largest);
  p.columns = tauto_arena_alloc(&passing, (size_t)(tauto_threads_count(cpu.threads) * f->microkernels->lanes),
                                (size_t)p.most_terms);
  bool has_memory = p.largest && p.columns;
  if (has_memory)
    tauto_parallel_for(cpu.threads, f->shape.groups * tauto_ceil_div(f->rounded_width, f->microkernels->panel),
                       pack_panel, &p);
  for (size_t i = 0; has_memory && i < channels; i++) {
    f->heaviest = tauto_max(f->heaviest, p.magnitudes[i]);
    f->largest = tauto_max(f->largest, p.largest[i]);
  }
  tauto_arena_free(&passing);
  TAUTO_NEED_MEMORY(has_memory);
  return TAUTO_OK;
}
