/* Operators that work on each line of elements along one axis. */
#include <inttypes.h>
#include <math.h>

#include "base/by_size.h"
#include "ops/core/order.h"
#include "ops/core/ranges.h"
#include "ops/ops.h"

/* The lines of a call's first input, which is not empty. Each has `length` elements, `step` apart. */
typedef struct {
  const tauto_call *call;
  int64_t count, length, step;
} line_set;

static line_set lines_along(const tauto_call *call, int64_t along) {
  const tauto_tensor *x = call->in;
  int axis = tauto_axis_of(along, x->rank);
  return (line_set){.call = call,
                    .count = x->count / x->dims[axis],
                    .length = x->dims[axis],
                    .step = tauto_product(x->dims + axis + 1, x->rank - axis - 1)};
}

/* Returns the first element of a line in a tensor that differs from the input at most in its `length`. */
static int64_t start_of(const line_set *l, int64_t number, int64_t length) {
  return l->step == 1 ? number * length : number / l->step * length * l->step + number % l->step;
}

/* ---- ArgMax and ArgMin: NaN wins in both, as it does in the reductions ---- */

static tauto_status infer_arg(tauto_symbols *symbols, tauto_node *node) {
  const tauto_arg_attrs *attrs = node->attrs;
  const tauto_type *x = &node->in[0]->type;
  tauto_type *y = &node->out[0]->type;
  int along;
  y->dtype = TAUTO_INT64;
  if (x->rank < 0) return TAUTO_OK;
  TAUTO_TRY(tauto_axis_resolve(attrs->axis, x->rank, &along));
  TAUTO_VALID(!tauto_dim_is(x->dims[along], 0) || !tauto_others_are_positive(x, along), "axis %d of %s is empty", along,
              tauto_type_show(x).chars);
  y->rank = 0;
  for (int axis = 0; axis < x->rank; axis++)
    if (axis != along || attrs->keepdims) y->dims[y->rank++] = axis == along ? tauto_dim_of(1) : x->dims[axis];
  return TAUTO_OK;
}

static bool find_extremes(const void *context, int64_t first, int64_t end, int worker) {
  const line_set *l = context;
  const tauto_call *call = l->call;
  tauto_elements x = tauto_elements_of(call->in);
  bool last = ((const tauto_arg_attrs *)call->node->attrs)->select_last_index;
  bool least = call->node->op == &tauto_op_arg_min, real = tauto_dtype_in(x.dtype, TAUTO_FLOATS);
  for (int64_t number = first; number < end; number++) {
    uint64_t best = 0;
    int64_t found = 0;
    for (int64_t i = 0, at = start_of(l, number, l->length); i < l->length; i++, at += l->step) {
      uint64_t key = tauto_order_key(x, at);
      if (least && !(real && key == UINT64_MAX)) key = ~key;
      if (key < best || (key == best && !last)) continue;
      best = key;
      found = i;
    }
    ((int64_t *)call->out->data)[number] = found;
  }
  return true;
}

static tauto_status arg(const tauto_call *call) {
  line_set lines = lines_along(call, ((const tauto_arg_attrs *)call->node->attrs)->axis);
  tauto_for_ranges(call, lines.count, lines.length, find_extremes, &lines);
  return TAUTO_OK;
}

static bool relabel_arg(tauto_relabel *r) {
  const tauto_arg_attrs *attrs = r->attrs;
  tauto_relabel_axis(r);
  if (attrs->keepdims) return true;
  r->out_moved = (tauto_ints){0};
  for (const int64_t *moved = r->moved->at; moved < r->moved->at + r->moved->count; moved++)
    if (*moved != attrs->axis) r->out_moved.at[r->out_moved.count++] = *moved - (*moved > attrs->axis);
  return true;
}

#define ARG(op_name)                                                                                         \
  .name = (op_name), .least_inputs = 1, .most_inputs = 1, .traits = TAUTO_OP_ALONG_AXIS | TAUTO_OP_ANY_RANK, \
  TAUTO_ATTRS(tauto_arg_attrs, TAUTO_INT(tauto_arg_attrs, axis, 0), TAUTO_INT(tauto_arg_attrs, keepdims, 1), \
              TAUTO_INT(tauto_arg_attrs, select_last_index, 0)),                                             \
  .infer = infer_arg, .reference = arg, .relabel = relabel_arg

const tauto_op tauto_op_arg_max = {ARG("ArgMax")};
const tauto_op tauto_op_arg_min = {ARG("ArgMin")};

/* ---- TopK: always sorted, and of equal elements the earlier comes first ---- */

static tauto_status infer_top_k(tauto_symbols *symbols, tauto_node *node) {
  const tauto_type *x = &node->in[0]->type;
  tauto_type y = *x;
  TAUTO_VALID(node->out_count == 2, "TopK cannot have %d outputs", node->out_count);
  TAUTO_VALID(tauto_type_elements(&node->in[1]->type) == 1, "k is not one number");
  if (x->rank >= 0) {
    tauto_contents k = tauto_contents_of(node->in[1]);
    int axis;
    TAUTO_TRY(tauto_axis_resolve(((const tauto_top_k_attrs *)node->attrs)->axis, x->rank, &axis));
    y.dims[axis] = k.count == 1 ? k.at[0] : tauto_dim_unknown();
    TAUTO_VALID(y.dims[axis].sum || x->dims[axis].sum || y.dims[axis].constant <= x->dims[axis].constant,
                "axis %d of %s has fewer than %" PRId64 " elements", axis, tauto_type_show(x).chars,
                y.dims[axis].constant);
  }
  node->out[0]->type = node->out[1]->type = y;
  node->out[1]->type.dtype = TAUTO_INT64;
  return TAUTO_OK;
}

typedef struct {
  line_set lines;
  int64_t k, room; /* the second is the most candidates at one time */
  bool largest;
  tauto_ranked *memory; /* twice the room for each worker */
} top_job;

/* So few candidates are kept in order. More are sorted whenever they have doubled. */
enum { SHORT_LIST = 32 };

/* In so short a line the best element changes too often for a branch to be predicted. */
enum { SHORT_LINE = 128 };

TAUTO_SPECIALIZED tauto_ranked find_best(tauto_elements x, int64_t at, int64_t step, int64_t length, uint64_t flip) {
  tauto_ranked best = {.key = UINT64_MAX};
  for (int64_t i = 0; i < length; i++, at += step) {
    uint64_t key = tauto_order_key(x, at) ^ flip;
    best.index = key < best.key ? i : best.index;
    best.key = key < best.key ? key : best.key;
  }
  return best;
}

/* Leaves the best k of one line at the front of `best`. The last of those so far is the mark that others must beat. */
TAUTO_SPECIALIZED void select_top(const top_job *j, tauto_elements x, int64_t start, tauto_ranked *best) {
  const int64_t length = j->lines.length, step = j->lines.step, k = j->k, room = j->room;
  const uint64_t flip = j->largest ? UINT64_MAX : 0;
  int64_t count = 0;
  bool marked = false;
  if (k == 1 && length <= SHORT_LINE) {
    *best = find_best(x, start, step, length, flip);
    return;
  }
  for (int64_t first = 0; first < length; first += TAUTO_SCREENED) {
    int64_t block = tauto_min(TAUTO_SCREENED, length - first);
    uint32_t marks = UINT32_MAX >> (TAUTO_SCREENED - block);
    if (marked && step == 1 && x.dtype == TAUTO_FLOAT32)
      marks = tauto_screen(x, start + first, block, ((const float *)x.data)[start + best[k - 1].index], j->largest);
    for (; marks; marks &= marks - 1) {
      int64_t index = first + __builtin_ctz(marks);
      tauto_ranked item = {.key = tauto_order_key(x, start + index * step) ^ flip, .index = index};
      if (marked && item.key >= best[k - 1].key) continue;
      if (k <= SHORT_LIST) {
        tauto_insert_ranked(best, count - marked, item);
        count += !marked;
        marked = count == k;
        continue;
      }
      best[count++] = item;
      if (count < room) continue;
      tauto_sort_ranked(best, count, best + room);
      count = k;
      marked = true;
    }
  }
  if (k > SHORT_LIST && (count > k || !marked)) tauto_sort_ranked(best, count, best + room);
}

static bool take_tops(const void *context, int64_t first, int64_t end, int worker) {
  const top_job *j = context;
  const line_set *l = &j->lines;
  const tauto_tensor *x = l->call->in, *y = l->call->out;
  tauto_ranked *best = j->memory + 2 * j->room * worker;
  int64_t size = (int64_t)tauto_dtype_size(x->dtype);
  for (int64_t number = first; number < end; number++) {
    int64_t start = start_of(l, number, l->length), to = start_of(l, number, j->k);
    if (x->dtype == TAUTO_FLOAT32)
      select_top(j, tauto_elements_as(x, TAUTO_FLOAT32), start, best);
    else if (x->dtype == TAUTO_FLOAT64)
      select_top(j, tauto_elements_as(x, TAUTO_FLOAT64), start, best);
    else
      select_top(j, tauto_elements_of(x), start, best);
    for (int64_t i = 0; i < j->k; i++, to += l->step) {
      int64_t from = start + best[i].index * l->step;
      TAUTO_BY_SIZE(size, memcpy((char *)y->data + to * bytes, (const char *)x->data + from * bytes, (size_t)bytes))
      ((int64_t *)y[1].data)[to] = best[i].index;
    }
  }
  return true;
}

static tauto_status top_k(const tauto_call *call) {
  const tauto_top_k_attrs *attrs = call->node->attrs;
  top_job job = {.lines = lines_along(call, attrs->axis),
                 .k = call->out->dims[tauto_axis_of(attrs->axis, call->out->rank)],
                 .largest = attrs->largest};
  job.room = tauto_max(tauto_min(2 * job.k, job.lines.length), SHORT_LIST);
  size_t workers = job.lines.count > 1 ? (size_t)tauto_threads_count(call->threads) : 1;
  TAUTO_NEED_MEMORY(job.memory = tauto_alloc(workers, 2 * (size_t)job.room * sizeof *job.memory));
  tauto_for_ranges(call, job.lines.count, job.lines.length, take_tops, &job);
  tauto_free(job.memory);
  return TAUTO_OK;
}

const tauto_op tauto_op_top_k = {
    .name = "TopK",
    .least_inputs = 2,
    .most_inputs = 2,
    .traits = TAUTO_OP_SPLITS | TAUTO_OP_ANY_RANK | TAUTO_OP_ALONG_AXIS,
    .numerics = TAUTO_NUMERIC_EXACT | TAUTO_NUMERIC_RANKS,
    .dtypes = TAUTO_NUMBERS,
    .shape_inputs = TAUTO_IN(1),
    TAUTO_ATTRS(tauto_top_k_attrs, TAUTO_INT(tauto_top_k_attrs, axis, -1), TAUTO_INT(tauto_top_k_attrs, largest, 1),
                TAUTO_INT(tauto_top_k_attrs, sorted, 1)),
    .infer = infer_top_k,
    .reference = top_k,
    .relabel = tauto_relabel_axis};

/* ---- CumSum and CumProd ---- */

static tauto_status infer_cum_sum(tauto_symbols *symbols, tauto_node *node) {
  tauto_ints axis;
  unsigned mask;
  TAUTO_VALID(tauto_type_elements(&node->in[1]->type) == 1, "the axis is not one number");
  if (tauto_ints_of(node->in[1], &axis)) TAUTO_TRY(tauto_axes_resolve(&axis, node->in[0]->type.rank, &mask));
  return tauto_infer_like_input(symbols, node);
}

/* The sum or the product so far, in the member that suits the type. */
typedef struct {
  double real;
  uint64_t integer;
} running_total;

/* How to go along lines. The callers of the functions below make all but `exclusive` constants where it matters. */
typedef struct {
  tauto_elements x, y;
  bool real, product, exclusive;
} accumulation;

TAUTO_SPECIALIZED void take_in(accumulation a, running_total *total, int64_t at) {
  if (a.real) {
    double before = total->real, x = tauto_real_at(a.x, at);
    total->real = a.product ? before * x : before + x;
    tauto_put_real(a.y, at, a.exclusive ? before : total->real);
  } else {
    uint64_t before = total->integer, x = (uint64_t)tauto_int_at(a.x, at);
    total->integer = a.product ? before * x : before + x;
    tauto_put_int(a.y, at, (int64_t)(a.exclusive ? before : total->integer));
  }
}

/* The same for the inclusive float32 sums of `count` neighbours, in vectors. It returns how many it took. */
static inline int64_t add_floats(const float *x, float *y, int64_t count, double *sums) {
  enum { TOGETHER = 8 };
  int64_t done = 0;
  for (; done + TOGETHER <= count; done += TOGETHER) {
    float rounded[TOGETHER];
    _Pragma("GCC unroll 4") for (int i = 0; i < TOGETHER; i++) rounded[i] = (float)(sums[done + i] += x[done + i]);
    _Pragma("GCC unroll 2") for (int i = 0; i < TOGETHER; i++) y[done + i] = isnan(rounded[i]) ? NAN : rounded[i];
  }
  return done;
}

/* Neighbouring lines go together, so that memory is read in order. An item of the work is so many of them. */
enum { NEIGHBOURS = 256 };

TAUTO_SPECIALIZED void accumulate_as(const line_set *l, int64_t item, tauto_dtype dtype, bool real, bool product) {
  const tauto_cum_sum_attrs *attrs = l->call->node->attrs;
  accumulation a = {.x = tauto_elements_as(l->call->in, dtype),
                    .y = tauto_elements_as(l->call->out, dtype),
                    .real = real,
                    .product = product,
                    .exclusive = attrs->exclusive};
  int64_t across = tauto_ceil_div(l->step, NEIGHBOURS), slab = across == 1 ? item : item / across;
  int64_t column = (item - slab * across) * NEIGHBOURS, length = l->length;
  int64_t count = tauto_min(NEIGHBOURS, l->step - column), step = attrs->reverse ? -l->step : l->step;
  int64_t at = (slab * length + (attrs->reverse ? length - 1 : 0)) * l->step + column;
  running_total total = {.real = product, .integer = product}, totals[NEIGHBOURS];
  if (count == 1) {
    _Pragma("GCC unroll 2") for (int64_t i = 0; i < length; i++, at += step) take_in(a, &total, at);
    return;
  }
  bool plain = dtype == TAUTO_FLOAT32 && !product && !a.exclusive;
  double sums[NEIGHBOURS] = {0};
  for (int64_t k = 0; k < count; k++) totals[k] = total;
  for (int64_t i = 0; i < length; i++, at += step)
    for (int64_t k = plain ? add_floats((const float *)a.x.data + at, (float *)a.y.data + at, count, sums) : 0;
         k < count; k++)
      take_in(a, &totals[k], at + k);
}

static bool accumulate(const void *context, int64_t first, int64_t end, int worker) {
  const line_set *l = context;
  tauto_dtype dtype = l->call->in->dtype;
  bool product = l->call->node->op == &tauto_op_cum_prod;
  for (int64_t item = first; item < end; item++) {
    if (!product && dtype == TAUTO_FLOAT32)
      accumulate_as(l, item, TAUTO_FLOAT32, true, false);
    else if (!product && dtype == TAUTO_INT64)
      accumulate_as(l, item, TAUTO_INT64, false, false);
    else if (!product && dtype == TAUTO_INT32)
      accumulate_as(l, item, TAUTO_INT32, false, false);
    else
      accumulate_as(l, item, dtype, tauto_dtype_in(dtype, TAUTO_FLOATS), product);
  }
  return true;
}

static tauto_status cum_sum(const tauto_call *call) {
  line_set l = lines_along(call, tauto_get_int(&call->in[1], 0));
  tauto_for_ranges(call, l.count / l.step * tauto_ceil_div(l.step, NEIGHBOURS),
                   l.length * tauto_min(l.step, NEIGHBOURS), accumulate, &l);
  return TAUTO_OK;
}

static bool relabel_cum_sum(tauto_relabel *r) {
  tauto_ints axis;
  if (!tauto_ints_of(r->in[1], &axis)) return false;
  r->in[1] =
      tauto_const_like(r->builder, r->in[1], (double)r->moved->at[tauto_axis_of(axis.at[0], (int)r->moved->count)]);
  return true;
}

#define CUMULATIVE(op_name)                                                                                      \
  .name = (op_name), .least_inputs = 2, .most_inputs = 2, .traits = TAUTO_OP_OVER_AXES, .dtypes = TAUTO_NUMBERS, \
  .shape_inputs = TAUTO_IN(1),                                                                                   \
  TAUTO_ATTRS(tauto_cum_sum_attrs, TAUTO_INT(tauto_cum_sum_attrs, exclusive, 0),                                 \
              TAUTO_INT(tauto_cum_sum_attrs, reverse, 0)),                                                       \
  .infer = infer_cum_sum, .reference = cum_sum, .relabel = relabel_cum_sum

const tauto_op tauto_op_cum_sum = {CUMULATIVE("CumSum"), .numerics = TAUTO_NUMERIC_RUNNING_SUM};
const tauto_op tauto_op_cum_prod = {CUMULATIVE("CumProd")};

/* ---- ReverseSequence, along any two axes ---- */

tauto_status tauto_lengths_check(const tauto_type *lengths, tauto_dim batch) {
  TAUTO_TRY(tauto_integers_check(lengths, "sequence lengths"));
  TAUTO_VALID(lengths->rank < 0 || (lengths->rank == 1 && !tauto_dim_differs(lengths->dims[0], batch)),
              "%s is not one length for each sequence", tauto_type_show(lengths).chars);
  return TAUTO_OK;
}

tauto_status tauto_length_at(const tauto_tensor *lengths, int64_t sample, int64_t most, int64_t *length) {
  *length = tauto_get_int(lengths, sample);
  TAUTO_REQUIRE(*length >= 0 && *length <= most, TAUTO_BAD_INPUT,
                "the sequence length %" PRId64 " is not between 0 and %" PRId64, *length, most);
  return TAUTO_OK;
}

static tauto_status infer_reverse_sequence(tauto_symbols *symbols, tauto_node *node) {
  const tauto_reverse_sequence_attrs *attrs = node->attrs;
  const tauto_type *x = &node->in[0]->type;
  tauto_ints axes = {.count = 2, .at = {attrs->batch_axis, attrs->time_axis}};
  unsigned mask;
  TAUTO_TRY(tauto_axes_resolve(&axes, x->rank, &mask));
  TAUTO_TRY(tauto_lengths_check(&node->in[1]->type, x->dims[axes.at[0]]));
  return tauto_infer_like_input(symbols, node);
}

/* All that follows both axes moves together. */
static tauto_status reverse_sequence(const tauto_call *call) {
  const tauto_reverse_sequence_attrs *attrs = call->node->attrs;
  const tauto_tensor *x = call->in;
  int batch = tauto_axis_of(attrs->batch_axis, x->rank), time = tauto_axis_of(attrs->time_axis, x->rank);
  int rank = 1 + (int)tauto_max(batch, time);
  int64_t size = tauto_product(x->dims + rank, x->rank - rank) * (int64_t)tauto_dtype_size(x->dtype);
  int64_t step = tauto_product(x->dims + time + 1, rank - time - 1), at[TAUTO_MAX_RANK] = {0}, length, to = 0;
  for (int64_t sample = 0; sample < x->dims[batch]; sample++)
    TAUTO_TRY(tauto_length_at(&call->in[1], sample, x->dims[time], &length));
  do {
    length = tauto_int_at(tauto_elements_of(&call->in[1]), at[batch]);
    int64_t from = to + (at[time] < length ? length - 1 - 2 * at[time] : 0) * step;
    TAUTO_BY_SIZE(size,
                  memcpy((char *)call->out->data + to * bytes, (const char *)x->data + from * bytes, (size_t)bytes))
    to++;
  } while (tauto_next_index(at, x->dims, rank));
  return TAUTO_OK;
}

static bool range_of_lengths(const tauto_node *node, int position, tauto_whole_range *range) {
  int64_t time = ((const tauto_reverse_sequence_attrs *)node->attrs)->time_axis;
  *range = (tauto_whole_range){.low = 1, .high = tauto_fixed_size(node->in[0], time)};
  return position == 1;
}

const tauto_op tauto_op_reverse_sequence = {
    .name = "ReverseSequence",
    .least_inputs = 2,
    .most_inputs = 2,
    .traits = TAUTO_OP_MOVES_DATA,
    TAUTO_ATTRS(tauto_reverse_sequence_attrs, TAUTO_INT(tauto_reverse_sequence_attrs, batch_axis, 1),
                TAUTO_INT(tauto_reverse_sequence_attrs, time_axis, 0)),
    .infer = infer_reverse_sequence,
    .reference = reverse_sequence,
    .sensible_range = range_of_lengths};
