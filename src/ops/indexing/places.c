#include "ops/indexing/places.h"

#include "base/by_size.h"
#include "ops/core/elements.h"
#include "ops/core/ranges.h"
#include "ops/ops.h"

enum { INDICES = 1, UPDATES };
enum { WORD = 4 };
/* The places that are worked out at once. */
enum { BATCH = 512 };

typedef struct {
  const tauto_call *call;
  const tauto_tensor *slabs; /* the output or the updates */
  tauto_addressing addressing;
  int reduction;
  int depth;             /* the indices of one place */
  int64_t count, length; /* of the places, and of each in elements */
  int64_t groups;        /* equal runs of places, of which no two reach the same element */
  /* These are for indices of elements. The axes after the first `rank` have one index for all of a slab. */
  int rank;
  int64_t strides[TAUTO_MAX_RANK], index_strides[TAUTO_MAX_RANK];
} place_job;

static place_job job_for(const tauto_call *call, tauto_addressing addressing, const tauto_tensor *slabs) {
  const tauto_tensor *x = call->in, *indices = &call->in[INDICES];
  place_job j = {.call = call,
                 .slabs = slabs,
                 .addressing = addressing,
                 .depth = 1,
                 .count = slabs->count,
                 .length = 1,
                 .groups = tauto_product(slabs->dims, addressing.axis)};
  if (!addressing.coordinates) {
    tauto_broadcast_strides(indices->dims, indices->rank, slabs->rank, j.index_strides);
    for (j.rank = x->rank; j.rank - 1 > addressing.axis && j.index_strides[j.rank - 1] == 0 &&
                           slabs->dims[j.rank - 1] == x->dims[j.rank - 1];
         j.rank--)
      j.length *= x->dims[j.rank - 1];
    j.count /= j.length;
    tauto_dense_strides(x->dims, j.rank, j.strides);
    return j;
  }
  j.depth = (int)indices->dims[indices->rank - 1];
  j.count = tauto_product(indices->dims, indices->rank - 1);
  j.length = tauto_product(x->dims + addressing.axis + j.depth, x->rank - addressing.axis - j.depth);
  return j;
}

/* ---- Finding places, as numbers of slabs. Each function returns false if an index lies outside its axis. ---- */

static bool find_slabs(const place_job *j, int64_t first, int64_t count, int64_t *places) {
  tauto_elements indices = tauto_elements_of(&j->call->in[INDICES]);
  const int64_t *sizes = j->call->in->dims + j->addressing.axis;
  int64_t each = j->count / j->groups, group = first / each, left = each - first % each, depth = j->depth;
  for (int64_t i = 0, at = first * depth; i < count; i++) {
    int64_t place = group;
    for (int64_t k = 0; k < depth; k++) {
      int64_t index = tauto_int_at(indices, at++);
      if (!tauto_resolve_index(&index, sizes[k])) return false;
      place = place * sizes[k] + index;
    }
    places[i] = place;
    if (--left) continue;
    group++;
    left = each;
  }
  return true;
}

/* Without `places` it copies the elements to `words` at once, and they must have that size. */
TAUTO_SPECIALIZED bool find_elements(const place_job *j, tauto_dtype dtype, int64_t first, int64_t count,
                                     int64_t *places, char *words) {
  const tauto_tensor *shape = j->slabs;
  tauto_elements indices = tauto_elements_as(&j->call->in[INDICES], dtype);
  const char *x = j->call->in->data;
  int along = j->addressing.axis, last = j->rank - 1;
  int64_t size = j->call->in->dims[along], stride = j->strides[along], at[TAUTO_MAX_RANK];
  int64_t step = along != last, index_step = j->index_strides[last];
  tauto_index_of(first, shape->dims, j->rank, at);
  for (int64_t i = 0; i < count; at[last] = 0, tauto_next_index(at, shape->dims, last)) {
    int64_t start = tauto_offset_of(at, j->strides, j->rank) - at[along] * stride;
    int64_t from = tauto_offset_of(at, j->index_strides, j->rank),
            end = tauto_min(i + shape->dims[last] - at[last], count);
    _Pragma("GCC unroll 4") for (; i < end; i++, start += step, from += index_step) {
      int64_t index = tauto_int_at(indices, from);
      if (!tauto_resolve_index(&index, size)) return false;
      if (places)
        places[i] = start + index * stride;
      else
        memcpy(words + i * WORD, x + (start + index * stride) * WORD, WORD);
    }
  }
  return true;
}

__attribute__((nonnull)) static bool find_places(const place_job *j, int64_t first, int64_t count, int64_t *places) {
  tauto_dtype dtype = j->call->in[INDICES].dtype;
  if (j->addressing.coordinates) return find_slabs(j, first, count, places);
  return dtype == TAUTO_INT64 ? find_elements(j, TAUTO_INT64, first, count, places, NULL)
                              : find_elements(j, dtype, first, count, places, NULL);
}

static tauto_status report_bad_index(const place_job *j) {
  const tauto_tensor *indices = &j->call->in[INDICES];
  for (int64_t i = 0, index; i < indices->count; i++)
    TAUTO_TRY(tauto_index_at(indices, i, j->call->in->dims[j->addressing.axis + i % j->depth], &index));
  return tauto_fail(TAUTO_BAD_INPUT, "the indices changed during the run");
}

/* ---- Reading ---- */

static int64_t slab_size(const place_job *j) { return j->length * (int64_t)tauto_dtype_size(j->call->in->dtype); }

/* A step is an index, or about as many bytes as a processor copies meanwhile. */
static int64_t steps_for_a_place(const place_job *j) { return 1 + j->depth + slab_size(j) / 16; }

static bool gather_range(const void *context, int64_t first, int64_t end, int worker) {
  const place_job *j = context;
  const char *x = j->call->in->data;
  int64_t places[BATCH], size = slab_size(j);
  if (!j->addressing.coordinates && size == WORD && j->call->in[INDICES].dtype == TAUTO_INT64)
    return find_elements(j, TAUTO_INT64, first, end - first, NULL, (char *)j->call->out->data + first * WORD);
  for (; first < end; first += BATCH) {
    int64_t count = tauto_min(BATCH, end - first);
    char *y = (char *)j->call->out->data + first * size;
    if (!find_places(j, first, count, places)) return false;
    TAUTO_BY_SIZE(size, _Pragma("GCC unroll 4") for (int64_t i = 0; i < count; i++)
                            memcpy(y + i * bytes, x + places[i] * bytes, (size_t)bytes))
  }
  return true;
}

tauto_status tauto_gather_places(const tauto_call *call, tauto_addressing addressing) {
  place_job j = job_for(call, addressing, call->out);
  return tauto_for_ranges(call, j.count, steps_for_a_place(&j), gather_range, &j) ? TAUTO_OK : report_bad_index(&j);
}

/* ---- Writing ---- */

enum { LANES = 4 };
typedef float floats __attribute__((vector_size(LANES * sizeof(float)), aligned(4), may_alias));
typedef int32_t masks __attribute__((vector_size(LANES * sizeof(int32_t))));

static inline floats choose(masks mask, floats yes, floats no) {
  return (floats)((mask & (masks)yes) | (~mask & (masks)no));
}

/* NOLINTBEGIN(misc-redundant-expression): NaN differs from itself. */
TAUTO_SPECIALIZED floats combine_floats(int reduction, floats old, floats update) {
  floats result;
  switch (reduction) {
    case TAUTO_SCATTER_ADD: result = old + update; break;
    case TAUTO_SCATTER_MUL: result = old * update; break;
    case TAUTO_SCATTER_MAX: result = choose((update > old) | (update != update), update, old); break;
    default: result = choose((update < old) | (update != update), update, old);
  }
  return choose(result != result, (floats){NAN, NAN, NAN, NAN}, result);
}
/* NOLINTEND(misc-redundant-expression) */

TAUTO_SPECIALIZED void update_floats(const place_job *j, int reduction, int64_t first, int64_t count,
                                     const int64_t *places) {
  int64_t length = j->length, whole = length - length % LANES;
  const float *updates = (const float *)j->call->in[UPDATES].data + first * length;
  float *output = j->call->out->data;
  for (int64_t i = 0; i < count; i++, updates += length) {
    float *y = output + places[i] * length;
    _Pragma("GCC unroll 2") for (int64_t k = 0; k < whole; k += LANES) * (floats *)(y + k) =
        combine_floats(reduction, *(floats *)(y + k), *(const floats *)(updates + k));
    for (int64_t k = whole; k < length; k++) y[k] = combine_floats(reduction, (floats){y[k]}, (floats){updates[k]})[0];
  }
}

static void update_any(const place_job *j, int64_t first, int64_t count, const int64_t *places) {
  static const tauto_op *const combiners[] = {[TAUTO_SCATTER_ADD] = &tauto_op_add,
                                              [TAUTO_SCATTER_MUL] = &tauto_op_mul,
                                              [TAUTO_SCATTER_MAX] = &tauto_op_max,
                                              [TAUTO_SCATTER_MIN] = &tauto_op_min};
  const tauto_op *combine = combiners[j->reduction];
  tauto_elements y = tauto_elements_of(j->call->out), updates = tauto_elements_of(&j->call->in[UPDATES]);
  bool real = tauto_dtype_in(y.dtype, TAUTO_FLOATS);
  for (int64_t i = 0, from = first * j->length; i < count; i++)
    for (int64_t to = places[i] * j->length, end = to + j->length; to < end; to++, from++) {
      if (real)
        tauto_put_real(y, to,
                       tauto_apply_real(combine, (double[]){tauto_real_at(y, to), tauto_real_at(updates, from)}, NULL));
      else if (j->reduction == TAUTO_SCATTER_ADD)
        tauto_put_int(y, to, (int64_t)((uint64_t)tauto_int_at(y, to) + (uint64_t)tauto_int_at(updates, from)));
      else
        tauto_put_int(y, to,
                      (int64_t)combine->integer(
                          (tauto_wide_int[]){tauto_get_wide(y.tensor, to), tauto_get_wide(updates.tensor, from)}));
    }
}

static void update_places(const place_job *j, int64_t first, int64_t count, const int64_t *places) {
  if (j->reduction == TAUTO_SCATTER_SET) {
    char *y = j->call->out->data;
    const char *updates = (const char *)j->call->in[UPDATES].data + first * slab_size(j);
    TAUTO_BY_SIZE(slab_size(j),
                  for (int64_t i = 0; i < count; i++) memcpy(y + places[i] * bytes, updates + i * bytes, (size_t)bytes))
    return;
  }
  switch (j->call->out->dtype == TAUTO_FLOAT32 ? j->reduction : TAUTO_SCATTER_SET) {
    case TAUTO_SCATTER_ADD: update_floats(j, TAUTO_SCATTER_ADD, first, count, places); break;
    case TAUTO_SCATTER_MUL: update_floats(j, TAUTO_SCATTER_MUL, first, count, places); break;
    case TAUTO_SCATTER_MAX: update_floats(j, TAUTO_SCATTER_MAX, first, count, places); break;
    case TAUTO_SCATTER_MIN: update_floats(j, TAUTO_SCATTER_MIN, first, count, places); break;
    default: update_any(j, first, count, places);
  }
}

static bool scatter_groups(const void *context, int64_t first, int64_t end, int worker) {
  const place_job *j = context;
  int64_t places[BATCH], each = j->count / j->groups;
  for (int64_t at = first * each; at < end * each; at += BATCH) {
    int64_t count = tauto_min(BATCH, end * each - at);
    if (!find_places(j, at, count, places)) return false;
    update_places(j, at, count, places);
  }
  return true;
}

tauto_status tauto_scatter_places(const tauto_call *call, tauto_addressing addressing, int reduction) {
  place_job j = job_for(call, addressing, &call->in[UPDATES]);
  j.reduction = reduction;
  if (call->out->data != call->in->data) memcpy(call->out->data, call->in->data, tauto_tensor_bytes(call->out));
  if (j.count == 0) return TAUTO_OK;
  return tauto_for_ranges(call, j.groups, j.count / j.groups * steps_for_a_place(&j), scatter_groups, &j)
             ? TAUTO_OK
             : report_bad_index(&j);
}
