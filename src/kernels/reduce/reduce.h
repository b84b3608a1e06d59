/* Reductions and the softmaxes, in float32. */
#pragma once

#include "kernels/core/cpu.h"

/* Reduces every line of a tensor that is not empty. */
void tauto_reduction_run(tauto_cpu cpu, const tauto_reduction *reduction, const float *x, void *y);
