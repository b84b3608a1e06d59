/* Rewrites that make one node of several. */
#pragma once

#include "passes/core/rule.h"

/* scale_and_shift.c: moves a bias, scale or BatchNormalization into the convolution or matrix product before it. */
extern const tauto_rule tauto_scale_and_shift_rules[];
/* windows.c: takes padding, a dilation made of SpaceToBatch, an added axis and a scale into a convolution or pool. */
extern const tauto_rule tauto_window_rules[];
/* patterns.c: recognises GELU, PRelu and the like from their pieces. The context is NULL, or points
 * to the opset whose operators alone may be recognised. */
extern const tauto_rule tauto_pattern_rules[];
/* exponentials.c, for the engine: recognises the softmaxes and a Swish with a slope. */
extern const tauto_rule tauto_exponential_rules[];

/* norms.c: recognises a LayerNormalization, with the same context as the patterns have. */
extern const tauto_rule tauto_layer_norm_rules[];
/* Also there, for the engine: recognises PyTorch's GroupNormalization, before the layout changes. */
extern const tauto_rule tauto_group_norm_rules[];
/* Also for the engine: recognises the other normalisations. They would match a LayerNormalization or a part of one, so
 * they come after it has been sought in both layouts. */
extern const tauto_rule tauto_late_norm_rules[];
