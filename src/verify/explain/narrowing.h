/* What there is to say when one of two models is the other's float16 or int8 form. */
#pragma once

#include "verify/core/diagnosis.h"

/* Notes in the diagnosis which of the two graphs has the narrower numbers, if one has. */
void tauto_find_narrowing(const tauto_graph *a, const tauto_graph *b, tauto_diagnosis *diagnosis);
/* Adds the error of one output, whose tensors have one shape. */
void tauto_add_output_gap(tauto_diagnosis *diagnosis, const char *name, const tauto_tensor *want,
                          const tauto_tensor *got, const tauto_gap *gap);
/* Whether the node, which may be NULL, is where a quantised model rounds a tensor that the other leaves in floats. */
bool tauto_is_lone_quantizer(const tauto_diagnosis *diagnosis, const tauto_node *node);
