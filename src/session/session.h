/* Running a model on a caller's arrays. */
#pragma once

#include "engine/engine.h"
#include "model/model.h"
#include "session/state.h"

struct tauto_session {
  tauto_engine *engine;
  tauto_interface interface;
  tauto_session_state state;
  tauto_blob_pool *bookkeeping; /* It keeps the lists that runs need, so that a warm run allocates nothing. */
};

/* tauto_session_create has the contract. */
tauto_status tauto_session_new(const tauto_model *model, const tauto_session_options *options, tauto_session **session);
/* Does the same with the model's own weights, and leaves it good only for freeing. */
tauto_status tauto_session_new_from(tauto_model *model, const tauto_session_options *options, tauto_session **session);

/* tauto_session_run has the contract. */
tauto_status tauto_session_advance(tauto_session *session, const tauto_array *inputs, size_t count,
                                   tauto_arrays **outputs);

/* Who is told of each step of a run. `finish` may be NULL. It is called with the observer's context after the last
 * step, and its failure is the run's. */
typedef struct tauto_run_watcher {
  tauto_observer observer;
  tauto_status (*finish)(void *context);
} tauto_run_watcher;

/* Runs likewise, but leaves the state as it is unless it `advances`. `watcher` may be NULL. */
tauto_status tauto_session_watch(tauto_session *session, const tauto_array *inputs, size_t count, bool advances,
                                 const tauto_run_watcher *watcher, tauto_arrays **outputs);
