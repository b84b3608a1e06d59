/* Which tensors the kernels of each runtime take. */
#pragma once

#include "formats/tflite/schema.h"
#include "formats/tflite/write/core/profile.h"

/* The kernels of one operator. Element types are masks with the bits of tauto_dtype, and a rank of 0 is no limit. */
typedef struct lite_kernel {
  unsigned dtypes; /* LiteRT computes rightly with plain tensors of these types, and has for some years. */
  int most_rank;
  bool on_gpu;           /* The GPU delegate takes the operator, at least in some forms. */
  unsigned micro_dtypes; /* TFLite Micro takes these, plain or quantised. It is 0 if that lacks the operator. */
  int micro_rank;
} lite_kernel;

/* The GPU delegate holds every tensor as one of so many axes. */
enum { LITE_GPU_RANK = 4 };

/* Gives the record of any built-in operator. It is all zeros for one that neither the writer nor those two know. */
lite_kernel tauto_lite_kernel(int64_t code);
/* Says whether a runtime has kernels of its own for the operator. */
bool tauto_lite_runs_on(lite_runtime runtime, int64_t code);
/* Gives the most axes that those and their delegates take. */
int tauto_lite_most_rank(lite_runtime runtime, int64_t code);
