/* Runs a graph: plans it for each set of input shapes, then executes the plan on tuned kernels. */
#pragma once

#include "engine/core/observer.h"
#include "engine/core/rounding_choice.h"
#include "graph/graph.h"

/* A graph with its packed weights, its threads and its plans. */
typedef struct tauto_engine tauto_engine;

/* What computes the nodes. */
typedef enum {
  TAUTO_RUN_KERNELS, /* the kernels, on the optimised graph */
  TAUTO_RUN_TYPED,   /* the reference alone, on the graph as it is */
  TAUTO_RUN_WIDE     /* the same in float64 */
} tauto_run_mode;

/* All zero is the default. */
typedef struct tauto_engine_options {
  int threads;     /* 0 for one on each processor */
  const char *isa; /* NULL for the widest; an unknown or absent one is TAUTO_BAD_ARGUMENT */
  const struct tauto_isa
      *microkernels; /* if set, this table is used instead, as tests do with models of instructions */
  tauto_run_mode mode;
  const tauto_rounding_choice *bfloat16; /* NULL unless the kernels are to round the operands of products */
  const struct tauto_gpu_module *gpu;    /* NULL for the CPU */
  const uint64_t *seed;                  /* of the random operators; NULL for none */
  /* If set, this is called once the engine has its copy of the graph. A caller who then releases the constants of its
   * own lets the engine free each as soon as it is packed. */
  void (*copied)(void *context);
  void *context;
} tauto_engine_options;

/* Makes an engine, which works on its own copy of the graph. */
tauto_status tauto_engine_new(const tauto_graph *graph, const tauto_engine_options *options, tauto_engine **engine);
/* Frees an engine that is not running. It accepts NULL. */
void tauto_engine_free(tauto_engine *engine);
/* Returns the name of the instruction set, or "cuda", or "reference". */
const char *tauto_engine_isa(const tauto_engine *engine);
/* Returns "float32", "bfloat16" or "float64". */
const char *tauto_engine_precision(const tauto_engine *engine);
/* Returns the graph that it runs, which has the inputs and outputs of the one that it was made from. */
const tauto_graph *tauto_engine_graph(const tauto_engine *engine);
/* Returns the number of threads that a run uses, with the caller's. */
int tauto_engine_threads(const tauto_engine *engine);

/* Takes a tensor for each input of the graph, of the declared element type, rank and fixed sizes, and fills in one for
 * each output. The caller releases those, and they may outlive the engine. Thread-safe; a warm run allocates nothing.
 * Sizes that a node cannot work with are TAUTO_BAD_INPUT. `observer` may be NULL. */
tauto_status tauto_engine_run(tauto_engine *engine, const tauto_tensor *inputs, tauto_tensor *outputs,
                              const tauto_observer *observer);
