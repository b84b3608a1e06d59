#include "graph/type.h"

#include <stdio.h>

__extension__ const tauto_type tauto_type_unknown = {
    .rank = TAUTO_UNKNOWN_RANK, .dims = {[0 ... TAUTO_MAX_RANK - 1] = {.sum = &tauto_unknown_sum}}};

tauto_type tauto_type_of(const tauto_tensor *tensor) {
  tauto_type type = {.dtype = tensor->dtype, .rank = tensor->rank};
  for (int axis = 0; axis < type.rank; axis++) type.dims[axis] = tauto_dim_of(tensor->dims[axis]);
  return type;
}

tauto_type tauto_type_unsized(tauto_dtype dtype, int rank) {
  tauto_type type = tauto_type_unknown;
  type.dtype = dtype;
  type.rank = rank;
  return type;
}

bool tauto_type_is_fixed(const tauto_type *type) {
  for (int axis = 0; axis < type->rank; axis++)
    if (!tauto_dim_is_fixed(type->dims[axis])) return false;
  return type->rank >= 0 && !type->containers;
}

double tauto_type_elements(const tauto_type *type) {
  double count = 1;
  for (int axis = 0; axis < type->rank; axis++)
    if (tauto_dim_is_fixed(type->dims[axis])) count *= (double)type->dims[axis].constant;
  return count;
}

tauto_status tauto_type_check_size(const tauto_type *type) {
  int64_t bound = 1;
  for (int axis = 0; axis < type->rank; axis++)
    TAUTO_REQUIRE(tauto_mul(bound, type->dims[axis].sum ? 1 : tauto_max(type->dims[axis].constant, 1), &bound) &&
                      bound <= TAUTO_MOST_ELEMENTS,
                  TAUTO_BAD_MODEL, "%s is too large: it has more than 2^48 elements", tauto_type_show(type).chars);
  return TAUTO_OK;
}

tauto_status tauto_type_require_fixed(const tauto_type *type) {
  TAUTO_REQUIRE(tauto_type_is_fixed(type), TAUTO_BAD_MODEL, "a size of %s overflows or cannot be determined",
                tauto_type_show(type).chars);
  return TAUTO_OK;
}

tauto_status tauto_type_describe(const tauto_type *type, tauto_tensor *tensor) {
  TAUTO_TRY(tauto_type_require_fixed(type));
  int64_t dims[TAUTO_MAX_RANK];
  for (int axis = 0; axis < type->rank; axis++) dims[axis] = type->dims[axis].constant;
  return tauto_tensor_describe(tensor, type->dtype, type->rank, dims);
}

bool tauto_type_same_shape(const tauto_type *a, const tauto_type *b) {
  if (a->rank < 0 || a->rank != b->rank) return false;
  for (int axis = 0; axis < a->rank; axis++)
    if (!tauto_dim_equal(a->dims[axis], b->dims[axis])) return false;
  return true;
}

bool tauto_type_forget_differences(tauto_type *type, const tauto_type *other) {
  bool changed = type->rank >= 0 && type->rank != other->rank;
  if (changed) type->rank = TAUTO_UNKNOWN_RANK;
  for (int axis = 0; axis < type->rank; axis++) {
    if (tauto_dim_is_unknown(type->dims[axis]) || tauto_dim_equal(type->dims[axis], other->dims[axis])) continue;
    type->dims[axis] = tauto_dim_unknown();
    changed = true;
  }
  return changed;
}

bool tauto_others_are_positive(const tauto_type *type, int axis) {
  for (int other = 0; other < type->rank; other++)
    if (other != axis && !tauto_dim_is_positive(type->dims[other])) return false;
  return true;
}

void tauto_type_print(tauto_text *text, const tauto_type *type) {
  tauto_text_add(text, "%s%s%s[%s", type->containers & TAUTO_OPTIONAL ? "optional " : "",
                 type->containers & TAUTO_SEQUENCE ? "sequence of " : "", tauto_dtype_name(type->dtype),
                 type->rank < 0 ? "..." : "");
  for (int axis = 0; axis < type->rank; axis++) {
    if (axis) tauto_text_add(text, ",");
    tauto_dim_print(text, type->dims[axis]);
  }
  tauto_text_add(text, "]");
}

tauto_shown tauto_type_show(const tauto_type *type) {
  tauto_text text = {0};
  tauto_shown shown;
  tauto_type_print(&text, type);
  snprintf(shown.chars, sizeof shown.chars, "%s", tauto_text_chars(&text));
  tauto_text_free(&text);
  return shown;
}

tauto_shown tauto_tensor_show(const tauto_tensor *tensor) {
  tauto_type type = tauto_type_of(tensor);
  return tauto_type_show(&type);
}
