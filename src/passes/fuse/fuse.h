/* Rewrites that make one node of several. */
#pragma once

#include "passes/core/rule.h"

/* scale_and_shift.c: moves a bias, scale or BatchNormalization into the convolution or matrix product before it. */
extern const tauto_rule tauto_scale_and_shift_rules[];
/* windows.c: takes padding, a dilation made of SpaceToBatch, an added axis and a scale into a convolution or pool. */
extern const tauto_rule tauto_window_rules[];
/* patterns.c: recognises GELU, LayerNormalization, PRelu and the like from their pieces. The context is NULL, or points
 * to the opset whose operators alone may be recognised. */
extern const tauto_rule tauto_pattern_rules[];
/* kernel_patterns.c, for the engine: recognises GroupNormalization, the softmaxes and a Swish with a slope. */
extern const tauto_rule tauto_kernel_pattern_rules[];
/* Also there. A part of a LayerNormalization would match too, so these come after the rules that recognise one. */
extern const tauto_rule tauto_rms_norm_rules[];
