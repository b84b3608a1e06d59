/* A plan is a segment made ready for one set of input sizes: its steps, and a place for every tensor. */
#pragma once

#include "engine/core/segments.h"
#include "engine/core/step.h"

/* Where a tensor lives: in a run's workspace, in one of its slots, or in the graph. */
typedef enum { TAUTO_IN_WORKSPACE, TAUTO_IN_SLOT, TAUTO_IN_CONSTANT } tauto_home;

/* The place of one value. */
typedef struct tauto_place {
  const tauto_value *root; /* the value whose bytes this one shares, which the other fields describe; or itself */
  tauto_home home;
  size_t at; /* a byte offset or a slot */
} tauto_place;

/* Nothing but `references` and `cached` changes once a plan is made, so any number of threads may run it at once. */
typedef struct tauto_plan {
  atomic_size_t references;
  struct {
    struct tauto_plan *next;
    uint64_t hash;
    size_t bytes;
  } cached; /* these are the cache's */
  const tauto_segment *segment;
  struct tauto_backend *backend;
  void *backend_state; /* what the back end keeps for this plan, if anything */
  tauto_graph *graph;  /* the segment with fixed sizes; its arena holds the rest of the plan too */
  tauto_tensor *key;   /* for each input its sizes and, if it decides, its elements */
  tauto_place *places; /* by the id of a value */
  TAUTO_LIST(tauto_step) steps;
  size_t tensors_size, temporary_size, scratch_size; /* the bytes of the workspace's parts; the last for each worker */
} tauto_plan;
