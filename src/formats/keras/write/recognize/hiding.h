/* The ways in which exporters hide scores from a softmax, as the boolean mask that Keras wants. */
#pragma once

#include "ops/ops.h"

/* A mask before a softmax. It starts zeroed, which stands for none. */
typedef struct keras_hiding {
  tauto_value *source;     /* a bias that is zero where a score counts, or a condition */
  bool inverted;           /* the condition is true where a score is hidden */
  bool is_causal;          /* it hides exactly the later steps */
  bool may_hide_all;       /* a query may see no key */
  bool zeroes_hidden_rows; /* such a query's weights are all zero; otherwise they are all alike */
  bool varies_by_sample;   /* it has sizes other than one before its last two axes */
} keras_hiding;

/* Gives the scores before their mask, or `scores` itself if they have none that is sure to do nothing but hide.
 * `guarded` says that zeros take the place of NaN in the softmax's result. */
const tauto_value *tauto_keras_find_hiding(const tauto_value *scores, bool guarded, keras_hiding *hiding);
/* Builds the mask with four axes, true where a score counts. */
tauto_value *tauto_keras_emit_mask(tauto_builder *b, const keras_hiding *hiding);
