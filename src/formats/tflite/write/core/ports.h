/* Changing the element type of a graph's input. */
#pragma once

#include "ops/ops.h"

/* Gives an input another element type. Its readers then get what `restore` builds from it. */
tauto_status tauto_lite_retype_input(tauto_value *input, tauto_dtype dtype,
                                     tauto_value *(*restore)(tauto_builder *b, tauto_value *input, const void *context),
                                     const void *context);
/* Makes an int64 input an int32 one. */
tauto_status tauto_lite_take_in_int32(tauto_value *input);
