/* Seeded random graphs, one family for each kernel, and the checks that every one of them must pass. Needs no test
 * framework, so that it can be cross-compiled. */
#pragma once

#include "engine/engine.h"
#include "ops/ops.h"

enum { MOST_INPUTS = 10 };

/* A graph under construction, with the tensors to feed it. */
typedef struct sample {
  uint64_t random;
  tauto_builder builder;
  tauto_tensor inputs[MOST_INPUTS];
  int input_count;
  bool poisoned; /* inputs get a few NaNs, infinities, denormals and negative zeros */
  bool batched;  /* the first axis of every input and output is a batch of independent samples */
  bool hurried;  /* leaves out the portable kernels, which are thirty times slower */
  bool extended; /* its kernels use extensions such as VNNI, so each of those is tried, and their C models */
  bool roomy;    /* images are as large as they may be */
  const tauto_rounding_choice *bfloat16; /* if set, the kernels run in that mode, and floats are drawn as bfloat16 */
  double tolerance;                      /* against float64, if it is not that of float32 */
} sample;

typedef struct family {
  const char *name;
  tauto_value *(*build)(sample *s);
  int count;          /* of seeds that the tests try */
  const char *kernel; /* if it is chosen by size: a third of the seeds at least must reach it */
  bool stays_on_host; /* the GPU has no kernel for it */
  bool on_levels;     /* it must give the bytes of the reference in its own types, and not in float64 */
} family;

/* What the seeds so far have shown. */
typedef struct tally {
  uint64_t digest; /* of the outputs' bytes */
  int seeds, reached;
} tally;

/* Returns the families one by one, and NULL after the last. */
const family *family_at(size_t index);

sample sample_new(uint64_t seed);
sample sample_of(const family *f, uint64_t seed);
void sample_free(sample *s);
/* Both ends included. */
int64_t sample_pick(sample *s, int64_t low, int64_t high);
tauto_value *sample_input(sample *s, int rank, const int64_t *dims);
/* Integers are mostly small, and now and then of any size or at an end of their range. */
tauto_value *sample_typed_input(sample *s, tauto_dtype dtype, int rank, const int64_t *dims);
tauto_value *sample_weights(sample *s, int rank, const int64_t *dims, double scale);
void sample_finish(sample *s, tauto_value *output);

/* Runs a graph with one output. */
tauto_status run_graph(const tauto_graph *graph, tauto_engine_options options, const tauto_tensor *inputs,
                       tauto_tensor *output);
/* Fails unless NaN and infinities agree, and the rest is within `tolerance` of the largest finite expected value.
 * Integers must be equal. */
tauto_status check_close(const tauto_tensor *got, const tauto_tensor *expected, double tolerance);

/* Says on the standard error which instruction sets check_family leaves out, because this processor lacks them. */
void print_skipped_instruction_sets(void);
/* Checks one seed: the kernels against the float64 reference, and for equal bits on every instruction set of this
 * processor, on several threads and alone as in a batch. */
tauto_status check_family(const family *f, uint64_t seed, tally *so_far);
