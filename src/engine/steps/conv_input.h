/* Finds what a convolution can read in place of its node's input, so that the steps in between are dropped. */
#pragma once

#include "engine/steps/planner.h"

/* Says whether the node is a Transpose that moves the channels to the last axis, or else from there to the second. */
bool tauto_moves_channels(const tauto_node *node, bool to_last);

/* Sets the convolution's input image and parts, and the step's inputs. It reads through slices and Concats of channels,
 * and through a Transpose from channels-first. */
tauto_status tauto_find_conv_input(tauto_planner *planner, tauto_step *step, tauto_conv *conv);
/* Makes a prologue of the element-wise nodes that only this convolution reads, where that pays, and finds the input
 * anew. The convolution must be a direct one. */
tauto_status tauto_fuse_prologue(tauto_planner *planner, tauto_step *step, tauto_conv *conv);
