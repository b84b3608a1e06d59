/* Operators that select a number of things which depends on the data. */
#include <math.h>

#include "base/interrupt.h"
#include "ops/core/order.h"
#include "ops/ops.h"

static tauto_status infer_non_zero(tauto_symbols *symbols, tauto_node *node) {
  tauto_type *y = &node->out[0]->type;
  *y = tauto_type_unsized(TAUTO_INT64, 2);
  if (node->in[0]->type.rank >= 0) y->dims[0] = tauto_dim_of(node->in[0]->type.rank);
  return TAUTO_OK;
}

/* Elements are tested in blocks of a constant length, which the compiler turns into vectors. */
enum { BLOCK = 64 };

/* Defines a function that lists the positions of the elements in which a bit of `mask` is set, among `count` from
 * `first` on, and returns their number. Without a list it only counts. It may write one position more than it finds. */
#define NON_ZERO_FINDER(name, type)                                                                        \
  static int64_t name(const void *data, uint64_t mask, int64_t first, int64_t count, int64_t *positions) { \
    typedef type word __attribute__((may_alias));                                                          \
    const word *x = (const word *)data + first;                                                            \
    word in_block = 0;                                                                                     \
    int64_t found = 0;                                                                                     \
    if (count == BLOCK) {                                                                                  \
      for (int i = 0; i < BLOCK; i++) in_block = (word)(in_block + ((x[i] & (word)mask) != 0));            \
      if (!positions || !in_block) return (int64_t)in_block;                                               \
    }                                                                                                      \
    for (int64_t i = 0; i < count; found += (x[i++] & (word)mask) != 0)                                    \
      if (positions) positions[found] = first + i;                                                         \
    return found;                                                                                          \
  }
NON_ZERO_FINDER(find_in_bytes, uint8_t)
NON_ZERO_FINDER(find_in_halves, uint16_t)
NON_ZERO_FINDER(find_in_words, uint32_t)
NON_ZERO_FINDER(find_in_doubles, uint64_t)

static int64_t find_non_zero(const tauto_tensor *x, int64_t *positions) {
  static __typeof__(find_in_bytes) *const finders[] = {
      [1] = find_in_bytes, [2] = find_in_halves, [4] = find_in_words, [8] = find_in_doubles};
  size_t size = tauto_dtype_size(x->dtype);
  uint64_t mask = tauto_dtype_in(x->dtype, TAUTO_FLOATS) ? UINT64_MAX >> (65 - 8 * size) : UINT64_MAX;
  int64_t found = 0;
  for (int64_t first = 0; first < x->count; first += BLOCK)
    found +=
        finders[size](x->data, mask, first, tauto_min(BLOCK, x->count - first), positions ? positions + found : NULL);
  return found;
}

/* The last row of coordinates first holds the positions, and then those of each line of x are split up together. */
static tauto_status non_zero(const tauto_node *node, const tauto_tensor *in, tauto_tensor *out) {
  int64_t count = find_non_zero(in, NULL), index[TAUTO_MAX_RANK];
  TAUTO_TRY(tauto_tensor_new(out, TAUTO_INT64, 1, (int64_t[]){in->rank * count + 1}));
  out->rank = 2;
  out->count = (out->dims[0] = in->rank) * (out->dims[1] = count);
  if (out->count == 0) return TAUTO_OK;
  int last = in->rank - 1;
  int64_t *coordinates = out->data, *positions = coordinates + last * count;
  find_non_zero(in, positions);
  for (int64_t first = 0, end = 0; last && first < count; first = end) {
    tauto_index_of(positions[first], in->dims, in->rank, index);
    int64_t start = positions[first] - index[last], limit = start + in->dims[last];
    while (end < count && positions[end] < limit) positions[end++] -= start;
    for (int axis = 0; axis < last; axis++)
      for (int64_t i = first; i < end; i++) coordinates[axis * count + i] = index[axis];
  }
  return TAUTO_OK;
}

const tauto_op tauto_op_non_zero = {.name = "NonZero",
                                    .least_inputs = 1,
                                    .most_inputs = 1,
                                    .traits = TAUTO_OP_DYNAMIC | TAUTO_OP_ANY_RANK,
                                    .infer = infer_non_zero,
                                    .evaluate = non_zero};

enum { BOXES, SCORES, MOST_KEPT, OVERLAP_THRESHOLD, SCORE_THRESHOLD };

static tauto_status infer_suppression(tauto_symbols *symbols, tauto_node *node) {
  node->out[0]->type = tauto_type_unsized(TAUTO_INT64, 2);
  node->out[0]->type.dims[1] = tauto_dim_of(3);
  return TAUTO_OK;
}

/* Overlaps are worked out in float32, as TensorFlow and ONNX Runtime do, so that one at the threshold falls alike. */
typedef struct {
  float low[2], high[2], area;
} box;

static box box_at(tauto_elements boxes, int64_t number, bool centred) {
  box c;
  for (int side = 0; side < 2; side++) {
    float a = (float)tauto_real_at(boxes, 4 * number + side), b = (float)tauto_real_at(boxes, 4 * number + 2 + side);
    c.low[side] = centred ? a - b / 2 : a < b ? a : b;
    c.high[side] = centred ? a + b / 2 : a < b ? b : a;
  }
  c.area = (c.high[0] - c.low[0]) * (c.high[1] - c.low[1]);
  return c;
}

/* Kept boxes side by side, so that the compiler compares with them in vectors. Unused ones have NaN for an area. */
enum { GROUP = 8 };
typedef struct {
  float low[2][GROUP], high[2][GROUP], area[GROUP];
} box_group;

static void keep_box(box_group *groups, int64_t number, const box *c) {
  box_group *g = &groups[number / GROUP];
  int64_t at = number % GROUP;
  for (int i = 0; at == 0 && i < GROUP; i++) g->area[i] = NAN;
  for (int side = 0; side < 2; side++) {
    g->low[side][at] = c->low[side];
    g->high[side][at] = c->high[side];
  }
  g->area[at] = c->area;
}

static inline float shared_length(const box_group *g, int at, const box *c, int side) {
  float high = g->high[side][at] < c->high[side] ? g->high[side][at] : c->high[side];
  float low = g->low[side][at] > c->low[side] ? g->low[side][at] : c->low[side];
  return (high > low ? high : low) - low;
}

static bool overlaps_any(const box_group *groups, int64_t count, box c, float threshold) {
  int any = 0;
  for (const box_group *g = groups; count > 0 && !any; g++, count -= GROUP)
    for (int i = 0; i < GROUP; i++) {
      float shared = shared_length(g, i, &c, 0) * shared_length(g, i, &c, 1);
      any |= shared / (g->area[i] + c.area - shared) > threshold;
    }
  return any;
}

static double setting(const tauto_tensor *in, const tauto_node *node, int position, double fallback) {
  return position < node->in_count && in[position].count ? tauto_get_real(&in[position], 0) : fallback;
}

/* Lists the boxes of one row of scores that are above `least`, the best first. `all` has room for twice the boxes. */
static int64_t rank_boxes(tauto_elements scores, int64_t row, int64_t boxes, double least, tauto_ranked *all) {
  int64_t count = 0;
  float bound = nextafterf((float)least, -INFINITY);
  for (int64_t first = 0; first < boxes; first += TAUTO_SCREENED)
    for (uint32_t marks =
             tauto_screen(scores, row * boxes + first, tauto_min(TAUTO_SCREENED, boxes - first), bound, true);
         marks; marks &= marks - 1) {
      int64_t index = first + __builtin_ctz(marks);
      double score = tauto_real_at(scores, row * boxes + index);
      if (!isnan(score) && !(score <= least))
        all[count++] = (tauto_ranked){.key = ~tauto_order_key(scores, row * boxes + index), .index = index};
    }
  tauto_sort_ranked(all, count, all + boxes);
  return count;
}

/* Leaves the boxes that one class of one sample keeps at the front of `all`, and returns their number. */
static int64_t suppress(const tauto_node *node, const tauto_tensor *in, int64_t row, tauto_ranked *all,
                        box_group *groups) {
  enum { BOXES_BETWEEN_INTERRUPTS = 256 };
  int64_t boxes = in[BOXES].dims[1], sample = row / in[SCORES].dims[1], kept = 0, solid = 0;
  double most = floor(setting(in, node, MOST_KEPT, 0));
  float threshold = (float)setting(in, node, OVERLAP_THRESHOLD, 0);
  bool centred = ((const tauto_suppression_attrs *)node->attrs)->center_point_box;
  int64_t count = rank_boxes(tauto_elements_of(&in[SCORES]), row, boxes, setting(in, node, SCORE_THRESHOLD, NAN), all);
  for (int64_t i = 0; i < count && (double)kept < most; i++) {
    if (i % BOXES_BETWEEN_INTERRUPTS == 0 && tauto_interrupt_check() != TAUTO_OK) break;
    box c = box_at(tauto_elements_of(&in[BOXES]), sample * boxes + all[i].index, centred);
    if (c.area > 0) { /* any other overlaps nothing */
      if (overlaps_any(groups, solid, c, threshold)) continue;
      keep_box(groups, solid++, &c);
    }
    all[kept++] = all[i];
  }
  return kept;
}

static tauto_status non_max_suppression(const tauto_node *node, const tauto_tensor *in, tauto_tensor *out) {
  const tauto_tensor *boxes = &in[BOXES], *scores = &in[SCORES];
  TAUTO_REQUIRE(boxes->rank == 3 && scores->rank == 3 && boxes->dims[2] == 4 && scores->dims[0] == boxes->dims[0] &&
                    scores->dims[2] == boxes->dims[1],
                TAUTO_BAD_INPUT, "the boxes %s and the scores %s do not belong together",
                tauto_tensor_show(boxes).chars, tauto_tensor_show(scores).chars);
  int64_t most = (int64_t)fmax(fmin(setting(in, node, MOST_KEPT, 0), (double)boxes->dims[1]), 0),
          rows = scores->dims[0] * scores->dims[1];
  TAUTO_TRY(tauto_tensor_new(out, TAUTO_INT64, 2, (int64_t[]){rows * most, 3}));
  size_t ranks = 2 * (size_t)boxes->dims[1];
  tauto_ranked *all = tauto_alloc(1, ranks * sizeof *all + (size_t)(most / GROUP + 1) * sizeof(box_group));
  TAUTO_NEED_MEMORY(all);
  int64_t *selected = out->data;
  out->count = 0;
  for (int64_t row = 0; most && row < rows; row++)
    for (int64_t i = 0, kept = suppress(node, in, row, all, (box_group *)(all + ranks)); i < kept; i++) {
      selected[out->count++] = row / scores->dims[1];
      selected[out->count++] = row % scores->dims[1];
      selected[out->count++] = all[i].index;
    }
  out->dims[0] = out->count / 3;
  tauto_free(all);
  return tauto_interrupt_check();
}

const tauto_op tauto_op_non_max_suppression = {
    .name = "NonMaxSuppression",
    .least_inputs = 2,
    .most_inputs = 5,
    .traits = TAUTO_OP_DYNAMIC | TAUTO_OP_ANY_RANK,
    .dtypes = TAUTO_FLOATS,
    .operands = TAUTO_IN(BOXES) | TAUTO_IN(SCORES),
    TAUTO_ATTRS(tauto_suppression_attrs, TAUTO_INT(tauto_suppression_attrs, center_point_box, 0)),
    .infer = infer_suppression,
    .evaluate = non_max_suppression};
