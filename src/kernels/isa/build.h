/* The files of this folder are compiled once for each instruction set; TAUTO_OWN gives each build its own names. The
 * contracts of these microkernels are in kernels/micro. */
#pragma once

#include "base/assert.h"
#include "base/numbers.h"
#include "kernels/micro/isa.h"
#include "math/vector.h"

#define TAUTO_JOIN(name, isa) tauto_##name##_##isa
#define TAUTO_EXPAND_AND_JOIN(name, isa) TAUTO_JOIN(name, isa)
#define TAUTO_OWN(name) TAUTO_EXPAND_AND_JOIN(name, TAUTO_ISA)

/* For a function whose block of sums fills the registers. GCC otherwise spills some of it in the innermost loop. */
#ifdef __clang__
#define TAUTO_FULL_REGISTERS
#else
#define TAUTO_FULL_REGISTERS __attribute__((optimize("ira-region=one", "no-schedule-insns", "fp-contract=off")))
#endif

#define TAUTO_DECLARE(name) tauto_##name##_microkernel TAUTO_OWN(name);
TAUTO_EACH_MICROKERNEL(TAUTO_DECLARE)

tauto_pack_microkernel TAUTO_OWN(pack_float32), TAUTO_OWN(pack_halves);
tauto_widen_microkernel TAUTO_OWN(widen_float16), TAUTO_OWN(widen_bfloat16);
tauto_gemm_microkernel TAUTO_OWN(dense_float32), TAUTO_OWN(dense_float16), TAUTO_OWN(dense_bfloat16);
extern const tauto_gemm_microkernels TAUTO_OWN(gemm_rounded);
tauto_unpacked_microkernel TAUTO_OWN(unpacked_float32);
/* Stores the outputs of a call whose whole sums are in `totals`. */
void TAUTO_OWN(finish_float32)(const tauto_gemm_call *call, float *totals);
tauto_gemm_microkernel TAUTO_OWN(planar_float32), TAUTO_OWN(planar_float16), TAUTO_OWN(planar_bfloat16);

tauto_transform_inputs_microkernel TAUTO_OWN(transform_inputs);
tauto_clear_doubts_microkernel TAUTO_OWN(clear_doubts);
tauto_transform_weights_microkernel TAUTO_OWN(transform_weights);
tauto_multiply_points_microkernel TAUTO_OWN(multiply_points);
tauto_transform_sums_microkernel TAUTO_OWN(transform_sums);
