/* The width is resized first, and each pass rounds to whole samples. With weights of 22 bits that gives the samples
 * which Pillow gives, and so those on which most models were trained. */
#include "formats/pictures/resize.h"

#include <math.h>

#include "base/interrupt.h"
#include "base/numbers.h"

enum { WEIGHT_BITS = 22 };

/* One pass over samples that are laid out as [outer, length, inner], which changes the length. */
typedef struct {
  int64_t outer, from, to, inner;
  int bits;
  tauto_resampling resampling;
} resize_pass;

/* The weights of the elements from `first` on that make up one new element. */
typedef struct {
  int64_t first, count, *weights;
} taps;

static double reach_of(const resize_pass *p) { return fmax((double)p->from / (double)p->to, 1); }

static double tent(int64_t at, double center, double reach) {
  return fmax(1 - fabs(((double)at + 0.5 - center) / reach), 0);
}

static void find_taps(const resize_pass *p, int64_t at, taps *t) {
  double center = ((double)at + 0.5) * ((double)p->from / (double)p->to), reach = reach_of(p), total = 0;
  if (p->resampling == TAUTO_PICK_PIXELS) {
    t->first = tauto_min((int64_t)center, p->from - 1);
    t->count = 1;
    t->weights[0] = 1 << WEIGHT_BITS;
    return;
  }
  t->first = tauto_max((int64_t)(center - reach + 0.5), 0);
  t->count = tauto_min((int64_t)(center + reach + 0.5), p->from) - t->first;
  for (int64_t i = 0; i < t->count; i++) total += tent(t->first + i, center, reach);
  for (int64_t i = 0; i < t->count; i++)
    t->weights[i] = (int64_t)(tent(t->first + i, center, reach) / total * (1 << WEIGHT_BITS) + 0.5);
}

static void apply_taps(const resize_pass *p, const taps *t, const unsigned char *in, int64_t from, unsigned char *out,
                       int64_t to) {
  for (int64_t k = 0; k < p->inner; k++) {
    int64_t sum = 1 << (WEIGHT_BITS - 1);
    for (int64_t i = 0; i < t->count; i++)
      sum += t->weights[i] * tauto_get_sample(in, p->bits, (from + t->first + i) * p->inner + k);
    tauto_set_sample(out, p->bits, to * p->inner + k, (unsigned)tauto_min(sum >> WEIGHT_BITS, (1 << p->bits) - 1));
  }
}

static tauto_status fill(const resize_pass *p, tauto_arena *arena, const unsigned char *in, unsigned char *out) {
  taps *all = tauto_arena_alloc(arena, (size_t)p->to, sizeof *all);
  TAUTO_NEED_MEMORY(all);
  for (int64_t at = 0; at < p->to; at++) {
    TAUTO_NEED_MEMORY(all[at].weights = tauto_arena_alloc(arena, 2 * (size_t)ceil(reach_of(p)) + 1, sizeof(int64_t)));
    find_taps(p, at, &all[at]);
  }
  for (int64_t line = 0; line < p->outer; line++) {
    TAUTO_TRY(tauto_interrupt_check());
    for (int64_t at = 0; at < p->to; at++) apply_taps(p, &all[at], in, line * p->from, out, line * p->to + at);
  }
  return TAUTO_OK;
}

static tauto_status run_pass(resize_pass p, const unsigned char *in, unsigned char **out) {
  size_t elements;
  TAUTO_NEED_MEMORY(tauto_mul_size((size_t)p.to, (size_t)p.inner, &elements) &&
                    tauto_mul_size(elements, (size_t)p.outer, &elements));
  unsigned char *made = tauto_alloc(elements, (size_t)p.bits / 8);
  TAUTO_NEED_MEMORY(made);
  tauto_arena arena = {0};
  tauto_status status = fill(&p, &arena, in, made);
  tauto_arena_free(&arena);
  if (status == TAUTO_OK)
    *out = made;
  else
    tauto_free(made);
  return status;
}

tauto_status tauto_resize_pixels(const tauto_raster *from, const unsigned char *pixels, const tauto_raster *to,
                                 tauto_resampling resampling, unsigned char **resized) {
  resize_pass across = {.outer = from->height,
                        .from = from->width,
                        .to = to->width,
                        .inner = from->channels,
                        .bits = from->bits,
                        .resampling = resampling};
  unsigned char *between;
  TAUTO_TRY(run_pass(across, pixels, &between));
  resize_pass down = {.outer = 1,
                      .from = from->height,
                      .to = to->height,
                      .inner = to->width * from->channels,
                      .bits = from->bits,
                      .resampling = resampling};
  tauto_status status = run_pass(down, between, resized);
  tauto_free(between);
  return status;
}
