/* One operator of a file, as the checks of the targets see it. */
#pragma once

#include "base/findings.h"
#include "formats/container/flatbuffer.h"
#include "graph/tensor.h"

/* What the file says of a tensor. One that is omitted is all zeros. */
typedef struct lite_seen_tensor {
  tauto_dtype dtype;
  int rank;
  int64_t dims[TAUTO_MAX_RANK];
  size_t scale_count;
  bool is_present, is_constant, is_dynamic;
} lite_seen_tensor;

enum { LITE_SEEN_INPUTS = 4 };

typedef struct lite_seen {
  tauto_findings *findings;
  const char *name, *place; /* These are the operator's and the node's. */
  int64_t code;
  tauto_flat_table options;
  lite_seen_tensor in[LITE_SEEN_INPUTS], out;
  int rank;              /* This is the highest among all its tensors. */
  bool has_fixed_inputs; /* This is true of the whole model. */
} lite_seen;

/* gpu.c: notes why LiteRT's GPU delegate would leave the operator to the CPU. */
void tauto_lite_check_for_gpu(const lite_seen *op);
/* micro.c: notes why TFLite Micro would reject it. */
void tauto_lite_check_for_micro(const lite_seen *op);
