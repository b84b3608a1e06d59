/* A back end executes plans. The planner makes the same steps for all of them, and knows them only by this record. */
#pragma once

#include "engine/core/frame.h"

/* A back end's own type begins with this one. Threads may call all but `free` at the same time. */
typedef struct tauto_backend {
  const char *name; /* as `tauto bench` shows it */
  /* The processor that the weights are packed for, and that computes whatever stays on the host. Without an instruction
   * set, every node runs on the reference. */
  tauto_cpu cpu;

  /* Says whether a convolution or a matrix product can end in the function. */
  bool (*can_fuse)(tauto_function function);
  /* Whether it has the fused forms of the CPU's kernels, which spare passes over memory and change no bit. */
  bool fuses_deeply;
  /* Whether a tensor passes from one segment to the next without being copied. */
  bool works_on_host;

  /* Takes on a plan whose steps and tensors are settled. It may change the steps' working memory and kernel names, and
   * set the plan's `backend_state`. */
  tauto_status (*compile)(struct tauto_backend *backend, tauto_plan *plan);
  /* Executes a compiled plan. The frame is the host's: its slots hold the inputs, and get the outputs. The observer may
   * be NULL. */
  tauto_status (*run)(const tauto_frame *frame, const tauto_observer *observer);
  /* Frees a `backend_state` that is not NULL, after a failure of `compile` too. It must wait for no run. */
  void (*discard)(void *backend_state);
  /* Frees the back end, after all its plans. */
  void (*free)(struct tauto_backend *backend);
} tauto_backend;
