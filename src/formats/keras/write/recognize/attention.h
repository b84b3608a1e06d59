/* Recognises MultiHeadAttention from its pieces. */
#pragma once

#include "passes/core/rule.h"

/* These match from the dense layer that joins the heads, back to those that make the query, the key and the value. Any
 * arrangement of the heads will do, and a mask if it only hides. Attention with a bias, or with anything between the
 * projections and the scores, stays Dense layers and operations. */
extern const tauto_rule tauto_keras_attention_rules[];
