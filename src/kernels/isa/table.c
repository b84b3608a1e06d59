/* The table of one build, which has every entry. */
#include "kernels/isa/build.h"

_Static_assert(TAUTO_PANEL_VECTORS *TAUTO_LANES <= TAUTO_WIDEST_PANEL, "the kernels keep a panel's row on the stack");

static const tauto_winograd_microkernels winograd = {.transform_inputs = TAUTO_OWN(transform_inputs),
                                                     .clear_doubts = TAUTO_OWN(clear_doubts),
                                                     .transform_weights = TAUTO_OWN(transform_weights),
                                                     .multiply_points = TAUTO_OWN(multiply_points),
                                                     .transform_sums = TAUTO_OWN(transform_sums)};

/* All of these multiply floats, whatever their weights are stored as. */
#define PRODUCTS_OF_FLOATS(type)                                                         \
  .input_size = sizeof(float), .output_size = sizeof(float), .lanes = TAUTO_LANES,       \
  .panel = (int64_t)TAUTO_PANEL_VECTORS * TAUTO_LANES, .dense = TAUTO_OWN(dense_##type), \
  .planar = TAUTO_OWN(planar_##type), .winograd = &winograd
#define WEIGHTS_OF_16_BITS(type)                                                                     \
  .weight_size = sizeof(uint16_t), .pack = TAUTO_OWN(pack_halves), .widen = TAUTO_OWN(widen_##type), \
  PRODUCTS_OF_FLOATS(type)

static const tauto_gemm_microkernels gemm_float32 = {.dtype = TAUTO_FLOAT32,
                                                     .weight_size = sizeof(float),
                                                     .pack = TAUTO_OWN(pack_float32),
                                                     .unpacked = TAUTO_OWN(unpacked_float32),
                                                     PRODUCTS_OF_FLOATS(float32)};
static const tauto_gemm_microkernels gemm_float16 = {.dtype = TAUTO_FLOAT16, WEIGHTS_OF_16_BITS(float16)};
static const tauto_gemm_microkernels gemm_bfloat16 = {.dtype = TAUTO_BFLOAT16, WEIGHTS_OF_16_BITS(bfloat16)};

extern const tauto_integer_microkernels TAUTO_OWN(products_of_pairs);

#define ENTRY(name) .name = TAUTO_OWN(name),

const tauto_isa TAUTO_OWN(isa) = {
    .features = TAUTO_FEATURES,
    .lanes = TAUTO_LANES,
    .gemm = {[TAUTO_FLOAT32] = &gemm_float32, [TAUTO_FLOAT16] = &gemm_float16, [TAUTO_BFLOAT16] = &gemm_bfloat16},
    .rounded = &TAUTO_OWN(gemm_rounded),
    .products_of_bytes = &TAUTO_OWN(products_of_pairs),
    .products_of_shorts = &TAUTO_OWN(products_of_pairs),
    TAUTO_EACH_MICROKERNEL(ENTRY)};
