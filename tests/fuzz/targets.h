/* What the fuzzer drives, and the corpus test replays. */
#pragma once

#include "base/file.h"

/* Any refusal is fine. TAUTO_INTERNAL and TAUTO_CHECK_FAILED are findings. `scratch` is a folder to work in. */
typedef tauto_status fuzz_function(tauto_bytes input, const char *scratch);

typedef struct fuzz_target {
  const char *name; /* of its folder in the corpus too */
  fuzz_function *run;
} fuzz_target;

/* Ends in one without a name. */
extern const fuzz_target fuzz_targets[];

/* Runs a target with little memory, and fails only for a finding. `accepted` tells whether it got to the end. */
tauto_status fuzz_once(const fuzz_target *target, tauto_bytes input, const char *scratch, bool *accepted);

/* An input for Keras is JSON and then HDF5 weights, which start here. */
size_t fuzz_weights_start(tauto_bytes input);

fuzz_function fuzz_graphs;
