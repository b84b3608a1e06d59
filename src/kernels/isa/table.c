/* The table of one build, which has every entry. */
#include "kernels/isa/build.h"

_Static_assert(TAUTO_PANEL_VECTORS *TAUTO_LANES <= TAUTO_WIDEST_PANEL, "the kernels keep a panel's row on the stack");

static const tauto_winograd_microkernels winograd = {.transform_inputs = TAUTO_OWN(transform_inputs),
                                                     .clear_doubts = TAUTO_OWN(clear_doubts),
                                                     .transform_weights = TAUTO_OWN(transform_weights),
                                                     .multiply_points = TAUTO_OWN(multiply_points),
                                                     .transform_sums = TAUTO_OWN(transform_sums)};

static const tauto_gemm_microkernels gemm_float32 = {.dtype = TAUTO_FLOAT32,
                                                     .weight_size = sizeof(float),
                                                     .input_size = sizeof(float),
                                                     .output_size = sizeof(float),
                                                     .lanes = TAUTO_LANES,
                                                     .panel = (int64_t)TAUTO_PANEL_VECTORS * TAUTO_LANES,
                                                     .pack = TAUTO_OWN(pack_float32),
                                                     .dense = TAUTO_OWN(dense_float32),
                                                     .depthwise = TAUTO_OWN(depthwise_float32),
                                                     .planar = TAUTO_OWN(planar_float32),
                                                     .winograd = &winograd};

#define ENTRY(name) .name = TAUTO_OWN(name),

const tauto_isa TAUTO_OWN(isa) = {.features = TAUTO_FEATURES,
                                  .lanes = TAUTO_LANES,
                                  .gemm[TAUTO_FLOAT32] = &gemm_float32,
                                  TAUTO_EACH_MICROKERNEL(ENTRY)};
