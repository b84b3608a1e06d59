/* Windows over three axes, for a target that has them only over two. */
#pragma once

#include "passes/lower/decompose/decomposition.h"

/* Builds a channels-last pool as one over each plane and then one across the planes. */
tauto_value *tauto_emit_pool_by_planes(tauto_builder *b, const tauto_node *node);
/* Builds a channels-last convolution, which may be quantised, as one over planes. The planes that a window meets
 * become further channels. */
tauto_value *tauto_emit_conv_by_planes(tauto_builder *b, const tauto_node *node);
