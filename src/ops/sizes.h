/* For expansions that must work at dynamic sizes. A size is an int64 vector of one element. */
#pragma once

#include "ops/ops.h"

/* The product of the sizes of `count` axes of `x`, from `first` on. */
tauto_value *tauto_emit_size(tauto_builder *builder, tauto_value *x, int first, int count);
/* The shape is written as a constant where Reshape's 0 and -1 can stand for its dynamic sizes. */
tauto_value *tauto_emit_reshape_to(tauto_builder *builder, tauto_value *x, tauto_value *const *sizes, int rank);
/* Makes one axis of `count` axes, which may be none. */
tauto_value *tauto_emit_merge(tauto_builder *builder, tauto_value *x, int first, int count);
/* 0, 1, 2... below `size`, along one of `rank` axes. */
tauto_value *tauto_emit_counter(tauto_builder *builder, tauto_value *size, int axis, int rank);
/* The one element of `x`. */
tauto_value *tauto_emit_scalar(tauto_builder *builder, tauto_value *x);
