/* Unique: the distinct elements, or slices along an axis; where each first occurs; which each is; and how often. */
#include "ops/core/order.h"
#include "ops/ops.h"

enum { DISTINCT, FIRSTS, INVERSE, COUNTS, OUTPUTS };

static int64_t axis_attr(const tauto_node *node) { return ((const tauto_unique_attrs *)node->attrs)->axis; }

static tauto_status infer(tauto_symbols *symbols, tauto_node *node) {
  const tauto_type *x = &node->in[0]->type;
  TAUTO_VALID(node->out_count == OUTPUTS, "Unique cannot have %d outputs", node->out_count);
  for (int i = 0; i < OUTPUTS; i++) node->out[i]->type = tauto_type_unsized(i == DISTINCT ? x->dtype : TAUTO_INT64, 1);
  if (axis_attr(node) == TAUTO_NO_AXIS) return TAUTO_OK;
  node->out[DISTINCT]->type = *x;
  if (x->rank < 0) return TAUTO_OK;
  int axis;
  TAUTO_TRY(tauto_axis_resolve(axis_attr(node), x->rank, &axis));
  node->out[DISTINCT]->type.dims[axis] = tauto_dim_unknown();
  return TAUTO_OK;
}

typedef struct {
  tauto_tensor x;
  int axis;
  int64_t outer, count, inner;
} slices;

/* Sorts the slices by one element after another, each time within the runs that are equal so far. Afterwards `ends`
 * holds at the start of each run of equal slices where it ends. `order` has room for twice the slices. */
static void sort_slices(const slices *s, tauto_ranked *order, int64_t *ends) {
  tauto_elements x = tauto_elements_of(&s->x);
  for (int64_t i = 0; i < s->count; i++) order[i].index = i;
  bool tied = s->count > 0;
  if (tied) ends[0] = s->count;
  for (int64_t element = 0; tied && element < s->outer * s->inner; element++) {
    int64_t base = element / s->inner * s->count * s->inner + element % s->inner;
    tied = false;
    for (int64_t first = 0, end; first < s->count; first = end) {
      end = ends[first];
      if (end - first == 1) continue;
      tied = true;
      for (int64_t i = first; i < end; i++) order[i].key = tauto_order_key(x, base + order[i].index * s->inner);
      tauto_sort_ranked(order + first, end - first, order + s->count);
      for (int64_t i = end - 1, run_end = end; i >= first; i--) {
        if (i + 1 < end && order[i].key != order[i + 1].key) run_end = i + 1;
        ends[i] = run_end;
      }
    }
  }
}

/* Finds for each slice the first that equals it, lists those in the order asked for, and returns their number. */
static int64_t find_distinct(const slices *s, bool sorted, tauto_ranked *ranks, int64_t *order, int64_t *first_of) {
  int64_t found = 0, *ends = order; /* each entry is overwritten only after it was read */
  sort_slices(s, ranks, ends);
  for (int64_t first = 0, end; first < s->count; first = end) {
    end = ends[first];
    for (int64_t i = first; i < end; i++) first_of[ranks[i].index] = ranks[first].index;
    order[found++] = ranks[first].index;
  }
  for (int64_t i = 0, listed = 0; !sorted && i < s->count; i++)
    if (first_of[i] == i) order[listed++] = i;
  return found;
}

static tauto_status report(const slices *s, const int64_t *order, const int64_t *first_of, int64_t found,
                           tauto_tensor *out) {
  tauto_tensor shape = s->x;
  shape.dims[s->axis] = found;
  TAUTO_TRY(tauto_tensor_new(out, shape.dtype, shape.rank, shape.dims));
  for (int i = FIRSTS; i < OUTPUTS; i++)
    TAUTO_TRY(tauto_tensor_new(&out[i], TAUTO_INT64, 1, i == INVERSE ? &s->count : &found));
  int64_t *firsts = out[FIRSTS].data, *inverse = out[INVERSE].data, *counts = out[COUNTS].data;
  int64_t bytes = s->inner * (int64_t)tauto_dtype_size(shape.dtype);
  for (int64_t i = 0; i < found; i++) {
    inverse[firsts[i] = order[i]] = i;
    counts[i] = 0;
    for (int64_t row = 0; bytes && row < s->outer; row++)
      memcpy((char *)out->data + (row * found + i) * bytes,
             (const char *)s->x.data + (row * s->count + order[i]) * bytes, (size_t)bytes);
  }
  for (int64_t i = 0; i < s->count; i++) counts[inverse[i] = inverse[first_of[i]]]++;
  return TAUTO_OK;
}

static tauto_status unique(const tauto_node *node, const tauto_tensor *in, tauto_tensor *out) {
  slices s = {.x = *in};
  if (axis_attr(node) == TAUTO_NO_AXIS) {
    s.x.rank = 1;
    s.x.dims[0] = in->count;
  } else {
    TAUTO_TRY(tauto_axis_resolve(axis_attr(node), in->rank, &s.axis));
  }
  s.outer = tauto_product(s.x.dims, s.axis);
  s.count = s.x.dims[s.axis];
  s.inner = tauto_product(s.x.dims + s.axis + 1, s.x.rank - s.axis - 1);
  tauto_ranked *ranks = tauto_alloc(2 * (size_t)s.count, sizeof *ranks + sizeof(int64_t));
  TAUTO_NEED_MEMORY(ranks);
  int64_t *order = (int64_t *)(ranks + 2 * s.count);
  int64_t found = find_distinct(&s, ((const tauto_unique_attrs *)node->attrs)->sorted, ranks, order, order + s.count);
  tauto_status status = report(&s, order, order + s.count, found, out);
  tauto_free(ranks);
  return status;
}

const tauto_op tauto_op_unique = {.name = "Unique",
                                  .least_inputs = 1,
                                  .most_inputs = 1,
                                  .traits = TAUTO_OP_DYNAMIC | TAUTO_OP_SPLITS | TAUTO_OP_ANY_RANK,
                                  TAUTO_ATTRS(tauto_unique_attrs, TAUTO_INT(tauto_unique_attrs, axis, TAUTO_NO_AXIS),
                                              TAUTO_INT(tauto_unique_attrs, sorted, 1)),
                                  .infer = infer,
                                  .evaluate = unique};
