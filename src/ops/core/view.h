/* The reference of every operator that has a `view`. */
#pragma once

#include "ops/core/op.h"

/* Copies each output's view of the first input. */
tauto_status tauto_reference_view(const tauto_call *call);
/* Drops axes of size one, and joins neighbours that have one stride between them. */
void tauto_view_simplify(tauto_view *view);
