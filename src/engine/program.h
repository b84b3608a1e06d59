/* One graph, or one body of an If or Loop, with its segments and their cached plans. */
#pragma once

#include "engine/core/backend.h"

/* What all of an engine's programs share. */
typedef struct tauto_runtime {
  tauto_backend *backend;
  tauto_blob_pool *blob_pool;
  const struct tauto_program *main;
  atomic_size_t plan_bytes; /* of the cached plans */
  /* The rest serves only while the programs are set up. */
  size_t blobs_per_run;
  const uint64_t *seed;
  uint64_t random_nodes;
} tauto_runtime;

/* A graph that is ready to run. Threads may share it. */
typedef struct tauto_program {
  const tauto_graph *graph;
  tauto_runtime *runtime;
  tauto_segments segments;
  struct tauto_stage *stages; /* one for each segment */
} tauto_program;

/* Sets up a zeroed program, and one for each body. The graph and the runtime must outlive it. */
tauto_status tauto_program_init(tauto_program *program, const tauto_graph *graph, tauto_runtime *runtime);
/* Frees it, after a failure too. */
void tauto_program_free(tauto_program *program);
/* Frees the cached plans, but for those that are running, and says whether there were any. */
bool tauto_program_drop_plans(const tauto_program *program);
/* Does what tauto_engine_run does. */
tauto_status tauto_program_run(const tauto_program *program, const tauto_tensor *inputs, tauto_tensor *outputs,
                               const tauto_observer *observer);
