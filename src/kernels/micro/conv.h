/* The microkernels that only direct convolutions use. */
#pragma once

#define TAUTO_EACH_CONV_MICROKERNEL(X)
