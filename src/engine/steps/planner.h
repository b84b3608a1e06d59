/* What the step makers have to work with. Each of them chooses kernels for some kinds of node. */
#pragma once

#include "engine/core/backend.h"
#include "engine/core/describe.h"
#include "engine/core/prepared.h"
#include "ops/ops.h"

/* The state while one plan gets its steps. */
typedef struct tauto_planner {
  tauto_plan *plan;
  const tauto_backend *backend;
  int threads;
  tauto_arena *arena; /* it lasts as long as the plan */
  bool *done;         /* by the id of a node's first output: an earlier step computes it */
  bool *stored;       /* by the id of a value: an earlier step writes it */
} tauto_planner;

/* Gets a step without calls that reads and writes the node's own values, none of them empty. If it has kernels for the
 * node it names them and adds their calls, and otherwise it leaves the step alone. Which nodes it takes must not depend
 * on their sizes. */
typedef tauto_status tauto_step_maker(tauto_planner *planner, const tauto_node *node, tauto_step *step);

/* Returns a copy of a variable that lasts as long as the plan, or NULL if memory runs out. */
#define TAUTO_KEEP(planner, variable) \
  ((__typeof__(variable) *)tauto_arena_copy((planner)->arena, &(variable), 1, sizeof(variable)))

/* Appends a call. Arguments that are NULL mean that memory ran out, so they can come straight from TAUTO_KEEP. */
tauto_status tauto_step_add_call(tauto_planner *planner, tauto_step *step, tauto_kernel_call call);
/* Appends the call of a routine, likewise. */
static inline tauto_status tauto_step_add_routine(tauto_planner *planner, tauto_step *step, tauto_routine *routine,
                                                  const void *arguments) {
  return tauto_step_add_call(
      planner, step, (tauto_kernel_call){.kernel = TAUTO_KERNEL_ROUTINE, .routine = routine, .arguments = arguments});
}
/* Returns the buffer that is the start of a value. */
static inline tauto_buffer tauto_buffer_of(const tauto_value *value) { return (tauto_buffer){.value = value}; }
/* Returns the buffer that lies so many bytes into the step's temporary. */
static inline tauto_buffer tauto_temporary_at(size_t offset) { return (tauto_buffer){.offset = (int64_t)offset}; }

/* Says whether a value is there when the next step starts. */
static inline bool tauto_is_computed(const tauto_planner *planner, const tauto_value *value) {
  return !value->producer || planner->done[value->producer->out[0]->id];
}
/* Says whether the next step can read a value. One that is computed inside a fused step never reaches memory. */
static inline bool tauto_is_stored(const tauto_planner *planner, const tauto_value *value) {
  const tauto_value *root = planner->plan->places[value->id].root;
  return !root->producer || planner->stored[root->id];
}
/* Returns the node that alone reads the step's output so far, or NULL. */
static inline const tauto_node *tauto_step_follower(const tauto_step *step) { return tauto_only_reader(step->out[0]); }
/* Counts a later node as part of the step, whose inputs and outputs are left to the caller. */
void tauto_step_fuse(tauto_planner *planner, tauto_step *step, const tauto_node *node);
/* Makes the step compute its follower too, and write that node's outputs in place of its own. */
void tauto_step_fuse_follower(tauto_planner *planner, tauto_step *step);

/* Returns the axes `first` to `last` of a tensor as the middle of three. */
tauto_axis_split tauto_split_at(const tauto_tensor *shape, int first, int last);
