/* The table of microkernels: the innermost loops, which are all that differs between instruction sets.
 *
 * The headers of this folder give each one's contract. Every microkernel follows docs/internals/arithmetic.md, so any
 * implementation of it gives the same bits. It runs on the calling thread, and neither allocates nor fails. It touches
 * only the elements that its contract names, and needs no alignment unless that says so. */
#pragma once

#include "base/os/cpu.h"
#include "kernels/micro/attention.h"
#include "kernels/micro/conv.h"
#include "kernels/micro/elementwise.h"
#include "kernels/micro/gemm.h"
#include "kernels/micro/integer.h"
#include "kernels/micro/levels.h"
#include "kernels/micro/low_bits.h"
#include "kernels/micro/move.h"
#include "kernels/micro/recurrent.h"
#include "kernels/micro/reduce.h"
#include "kernels/micro/resample.h"
#include "kernels/micro/samples.h"
#include "kernels/micro/winograd.h"

/* The microkernels that are chosen one by one. Each header lists its own, and NAME has the type tauto_NAME_microkernel.
 */
/* clang-format off */
#define TAUTO_EACH_MICROKERNEL(X) \
  TAUTO_EACH_CONV_MICROKERNEL(X) \
  TAUTO_EACH_ELEMENTWISE_MICROKERNEL(X) \
  X(adjust) X(multiply_low_bits) X(find_range) X(put_on_grid) \
  TAUTO_EACH_ATTENTION_MICROKERNEL(X) \
  TAUTO_EACH_INTEGER_MICROKERNEL(X) \
  TAUTO_EACH_LEVEL_MICROKERNEL(X) \
  TAUTO_EACH_REDUCE_MICROKERNEL(X) \
  TAUTO_EACH_RESAMPLE_MICROKERNEL(X) \
  TAUTO_EACH_MOVE_MICROKERNEL(X) \
  TAUTO_EACH_RECURRENT_MICROKERNEL(X)
/* clang-format on */

/* One more than the highest element type. */
enum { TAUTO_GEMM_TYPES = TAUTO_INT2 + 1 };

/* Microkernels, and the features that a processor needs to run them. A build of src/kernels/isa makes such a table, and
 * may leave entries zero. tauto_isa_assemble lays the builds' tables over each other. */
typedef struct tauto_isa {
  const char *name; /* as a user asks for it; a build has none */
  tauto_cpu_features features;
  int64_t lanes;                                         /* the floats in a vector */
  const tauto_gemm_microkernels *gemm[TAUTO_GEMM_TYPES]; /* by the type of the weights; NULL if it has none */
  const tauto_gemm_microkernels *rounded;                /* those of the bfloat16 mode */
  const tauto_integer_microkernels *products_of_bytes, *products_of_shorts; /* for levels of 8 bits, and of 16 */
#define TAUTO_MEMBER(name) tauto_##name##_microkernel *name;
  TAUTO_EACH_MICROKERNEL(TAUTO_MEMBER)
#undef TAUTO_MEMBER
} tauto_isa;
