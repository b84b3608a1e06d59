/* Transforms the direct kernel's weights for Winograd's algorithm. */
#include "kernels/conv/winograd/job.h"

enum { MOST_TAPS = 3 * (TAUTO_POINTS - 1) * (TAUTO_POINTS - 1), TERMS = TAUTO_WINOGRAD_TERMS };

tauto_weight_block tauto_weight_block_at(const tauto_winograd *w, int64_t index) {
  const tauto_packed_weights *packed = &w->direct.filter->packed;
  int64_t partials = tauto_winograd_partial_sums(w), term = index % partials * TERMS;
  int64_t column = index / partials / w->out_phases * packed->panel;
  return (tauto_weight_block){.column = column,
                              .rounded = tauto_panel_width(packed, column),
                              .phase = index / partials % w->out_phases,
                              .term = term,
                              .terms = tauto_min(TERMS, w->terms - term)};
}

int64_t tauto_weight_block_offset(const tauto_winograd *w, int64_t index, int pair) {
  int pairs = tauto_winograd_pairs(w);
  return (pairs * index + pair) * (w->points / pairs) * tauto_winograd_weight_step(w);
}

/* Finds each tap's weights from one of the block's terms on, and returns for how many terms they run on. */
static int64_t find_taps(const tauto_winograd *w, tauto_weight_block block, int64_t term, const void **taps) {
  static const float zeros[TERMS * TAUTO_WIDEST_PANEL];
  const tauto_filter *filter = w->direct.filter;
  const tauto_conv_phase *phase = &w->direct.phases[block.phase];
  int64_t depth = filter->depth, channel = (block.term + term) % depth;
  const int64_t *rows = w->tap_at + (block.phase + (block.term + term) / depth) * tauto_winograd_tap_count(w);
  int64_t panel = phase->weights_at + block.column * phase->terms.count;
  for (int tap = 0; tap < tauto_winograd_tap_count(w); tap++)
    taps[tap] = rows[tap] < 0 ? zeros : tauto_packed_at(&filter->packed, panel + (rows[tap] + channel) * block.rounded);
  return tauto_min(depth - channel, block.terms - term);
}

/* Transforms `count` weights of each tap. Those of 16 bits are first widened, in pieces that stay in the cache. */
static void transform_taps(const tauto_winograd *w, int pair, const void *const *taps, int64_t count, float *to) {
  enum { WIDENED = 5120 };
  _Static_assert(WIDENED >= MOST_TAPS * TAUTO_WIDEST_PANEL, "a piece has a panel's row of each tap");
  const tauto_gemm_microkernels *products = w->direct.filter->packed.microkernels;
  _Alignas(TAUTO_LINE_FLOATS * sizeof(float)) float widened[WIDENED];
  const float *from[MOST_TAPS];
  int tap_count = tauto_winograd_tap_count(w);
  int64_t piece = products->widen ? WIDENED / tap_count / TAUTO_WIDEST_PANEL * TAUTO_WIDEST_PANEL : count;
  for (int64_t first = 0; first < count; first += piece) {
    int64_t length = tauto_min(piece, count - first);
    for (int tap = 0; tap < tap_count; tap++) {
      const void *stored = (const char *)taps[tap] + first * products->weight_size;
      if (products->widen) products->widen(stored, widened + tap * piece, length);
      from[tap] = products->widen ? widened + tap * piece : stored;
    }
    products->winograd->transform_weights(w->rank, w->taps, pair, from, length, to + first,
                                          tauto_winograd_weight_step(w));
  }
}

void tauto_winograd_transform_weights(const tauto_winograd *w, tauto_weight_block block, int pair, float *to) {
  const void *taps[MOST_TAPS];
  for (int64_t term = 0, run; term < block.terms; term += run) {
    run = find_taps(w, block, term, taps);
    transform_taps(w, pair, taps, run * block.rounded, to + term * block.rounded);
  }
}

typedef struct {
  const tauto_winograd *w;
  float *to;
} weight_transform;

static void transform_pair(const void *context, int64_t index, int worker) {
  const weight_transform *t = context;
  int pairs = tauto_winograd_pairs(t->w), pair = (int)(index % pairs);
  tauto_winograd_transform_weights(t->w, tauto_weight_block_at(t->w, index / pairs), pair,
                                   t->to + tauto_weight_block_offset(t->w, index / pairs, pair));
}

void tauto_winograd_transform_all_weights(const tauto_winograd *w, float *to, tauto_threads *threads) {
  int64_t blocks = w->panels * w->out_phases * tauto_winograd_partial_sums(w);
  tauto_parallel_for(threads, blocks * tauto_winograd_pairs(w), transform_pair, &(weight_transform){.w = w, .to = to});
}

void tauto_winograd_prefetch_weights(const tauto_winograd *w, tauto_weight_block block, tauto_prefetch_list *wanted) {
  const void *taps[MOST_TAPS];
  int64_t terms = find_taps(w, block, 0, taps);
  int64_t row = block.rounded * w->direct.filter->packed.microkernels->weight_size / (int64_t)sizeof(float);
  for (int tap = 0; tap < tauto_winograd_tap_count(w); tap++)
    tauto_prefetch_list_add(wanted, taps[tap], terms, row, row);
}
