/* Fuses into a matrix product or a convolution what follows it: a bias, a residual and an activation, in this order. */
#pragma once

#include "engine/steps/planner.h"

/* The output channels of a step: `groups` times the columns of its weights. */
typedef struct tauto_output_channels {
  int64_t groups;
  const tauto_packed_weights *weights;
} tauto_output_channels;

/* Starts an epilogue that adds a constant for each channel, or for NULL nothing. */
tauto_status tauto_begin_epilogue(tauto_planner *planner, tauto_output_channels channels, const tauto_value *bias,
                                  tauto_epilogue *epilogue);
/* Returns the other operand of an Add that alone reads the value, or NULL. */
tauto_value *tauto_addend_of(const tauto_value *value);
/* Fuses an Add of a tensor that has the output's shape and is computed already, and returns that tensor; or NULL. */
tauto_value *tauto_fuse_residual(tauto_planner *planner, tauto_step *step, tauto_epilogue *epilogue);
/* Fuses a function of one operand if one follows and the back end can do that, or after a convolution a PRelu. */
tauto_status tauto_fuse_activation(tauto_planner *planner, tauto_step *step, tauto_output_channels channels,
                                   tauto_epilogue *epilogue);
