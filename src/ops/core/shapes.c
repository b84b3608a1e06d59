#include <inttypes.h>
#include <math.h>

#include "ops/core/shapes.h"

bool tauto_tensor_fits(const tauto_tensor *tensor, tauto_dtype dtype) {
  double room;
  tauto_tensor element = {.dtype = dtype, .data = &room};
  for (int64_t i = 0; i < tensor->count; i++) {
    tauto_set_real(&element, 0, tauto_get_real(tensor, i));
    if (tauto_get_real(&element, 0) != tauto_get_real(tensor, i)) return false;
  }
  return true;
}

tauto_ints tauto_ints_range(int count) {
  tauto_ints range = {.count = count};
  for (int i = 0; i < count; i++) range.at[i] = i;
  return range;
}

tauto_ints tauto_ints_inverse(const tauto_ints *permutation) {
  tauto_ints inverse = {.count = permutation->count};
  for (int i = 0; i < inverse.count; i++) inverse.at[permutation->at[i]] = i;
  return inverse;
}

tauto_status tauto_axis_resolve(int64_t axis, int rank, int *resolved) {
  TAUTO_VALID(axis >= -rank && axis < rank, "axis %" PRId64 " does not exist in a tensor of %d axes", axis, rank);
  *resolved = tauto_axis_of(axis, rank);
  return TAUTO_OK;
}

tauto_status tauto_axes_resolve(tauto_ints *axes, int rank, unsigned *mask) {
  *mask = 0;
  for (int i = 0; i < axes->count; i++) {
    int axis;
    TAUTO_TRY(tauto_axis_resolve(axes->at[i], rank, &axis));
    TAUTO_VALID(!(*mask >> axis & 1), "axis %d is listed twice", axis);
    *mask |= 1U << axis;
    axes->at[i] = axis;
  }
  return TAUTO_OK;
}

tauto_status tauto_rank_check(int64_t rank) {
  TAUTO_REQUIRE(rank <= TAUTO_MAX_RANK, TAUTO_UNSUPPORTED, "a tensor has %" PRId64 " axes, and the limit is %d", rank,
                TAUTO_MAX_RANK);
  return TAUTO_OK;
}

static tauto_dim broadcast_size(tauto_symbols *symbols, tauto_dim a, tauto_dim b) {
  if (tauto_dim_is(a, 1) || tauto_dim_equal(a, b)) return b;
  if (tauto_dim_is(b, 1) || tauto_dim_is_fixed(a)) return a;
  if (tauto_dim_is_fixed(b)) return b;
  const char *name = tauto_dim_name(a), *other = tauto_dim_name(b); /* either may turn out to be one */
  return name && other && strcmp(name, other) == 0 ? tauto_dim_symbol(symbols, name) : tauto_dim_unknown();
}

tauto_status tauto_broadcast(tauto_symbols *symbols, tauto_type *into, const tauto_type *other) {
  tauto_type result = *into;
  result.rank = (int)tauto_max(into->rank, other->rank);
  for (int back = 1; back <= result.rank; back++) {
    tauto_dim a = back <= into->rank ? into->dims[into->rank - back] : tauto_dim_of(1);
    tauto_dim b = back <= other->rank ? other->dims[other->rank - back] : tauto_dim_of(1);
    TAUTO_VALID(a.sum || b.sum || a.constant == b.constant || a.constant == 1 || b.constant == 1,
                "%s and %s cannot be broadcast together", tauto_type_show(into).chars, tauto_type_show(other).chars);
    result.dims[result.rank - back] = broadcast_size(symbols, a, b);
  }
  *into = result;
  return TAUTO_OK;
}

void tauto_broadcast_strides(const int64_t *dims, int count, int rank, int64_t *strides) {
  for (int axis = 0; axis < rank; axis++) {
    int own = axis - (rank - count);
    strides[axis] = own < 0 || dims[own] == 1 ? 0 : tauto_product(dims + own + 1, count - own - 1);
  }
}

tauto_status tauto_infer_like_input(tauto_symbols *symbols, tauto_node *node) {
  node->out[0]->type = node->in[0]->type;
  return TAUTO_OK;
}

tauto_status tauto_infer_broadcast(tauto_symbols *symbols, tauto_node *node) {
  tauto_type all = node->in[0]->type;
  for (int i = 1; i < node->in_count; i++)
    if (node->in[i]) TAUTO_TRY(tauto_broadcast(symbols, &all, &node->in[i]->type));
  all.dtype = node->out[0]->type.dtype;
  node->out[0]->type = all;
  return TAUTO_OK;
}

tauto_ints tauto_perm_moving(int rank, int from, int to) {
  tauto_ints perm = {.count = rank};
  for (int i = 0, other = 0; i < rank; i++) {
    if (other == from) other++;
    perm.at[i] = i == to ? from : other++;
  }
  return perm;
}

bool tauto_perm_is_identity(const tauto_ints *perm) {
  for (int i = 0; i < perm->count; i++)
    if (perm->at[i] != i) return false;
  return true;
}

tauto_status tauto_integers_check(const tauto_type *type, const char *role) {
  TAUTO_VALID(tauto_dtype_in(type->dtype, TAUTO_INTEGERS), "the %s are %s", role, tauto_dtype_name(type->dtype));
  return TAUTO_OK;
}

tauto_status tauto_index_at(const tauto_tensor *indices, int64_t at, int64_t size, int64_t *index) {
  int64_t given = tauto_get_int(indices, at);
  TAUTO_REQUIRE(given >= -size && given < size, TAUTO_BAD_INPUT,
                "the index %" PRId64 " is outside an axis of size %" PRId64, given, size);
  *index = tauto_floor_mod(given, size);
  return TAUTO_OK;
}

int tauto_clamp_axis(int64_t axis, int rank) { return (int)tauto_clamp(axis < 0 ? axis + rank : axis, 0, rank); }

int tauto_shape_start(const tauto_node *node) {
  return tauto_clamp_axis(((const tauto_shape_attrs *)node->attrs)->start, node->in[0]->type.rank);
}

double tauto_fixed_size(const tauto_value *value, int64_t axis) {
  int resolved = tauto_axis_of(axis, value->type.rank);
  bool known = resolved >= 0 && resolved < value->type.rank && tauto_dim_is_fixed(value->type.dims[resolved]);
  return known ? (double)value->type.dims[resolved].constant : NAN;
}

bool tauto_keeps_shape(const tauto_node *node) {
  return node->out_count == 1 && tauto_type_same_shape(&node->in[0]->type, &node->out[0]->type);
}

tauto_indexed_axes tauto_index_one_axis(const tauto_node *node) {
  int64_t axis = ((const tauto_axis_attrs *)node->attrs)->axis;
  return (tauto_indexed_axes){.first = tauto_axis_of(axis, node->in[0]->type.rank), .count = 1};
}
