/* The graph's Resize as one of those that TensorFlow and TFLite share. */
#pragma once

#include "ops/ops.h"

/* The operands of such a resize. An input of three axes has been given a height of one, which the result has too. */
typedef struct {
  tauto_value *images, *size;
  tauto_type result;
  int mode; /* This is TAUTO_ASYMMETRIC, TAUTO_HALF_PIXEL or TAUTO_ALIGN_CORNERS. */
} tauto_tf_resize;

/* Builds them, and returns true, if TensorFlow's resize of the same method samples the same pixels in some mode. */
bool tauto_tf_resize_of(tauto_builder *b, const tauto_node *node, tauto_tf_resize *resize);
