/* The public functions that run a model. */
#include "api/arguments.h"
#include "session/bench.h"
#include "session/trace.h"

tauto_status tauto_session_create(const tauto_model *model, const tauto_session_options *options,
                                  tauto_session **session) {
  TAUTO_NEED_ARGUMENT(model);
  TAUTO_NEED_ARGUMENT(session);
  tauto_session_options chosen = {0};
  TAUTO_TRY(tauto_options_take(&chosen, sizeof chosen, options));
  return tauto_session_new(model, &chosen, session);
}

tauto_status tauto_session_create_from(tauto_model **model, const tauto_session_options *options,
                                       tauto_session **session) {
  TAUTO_NEED_ARGUMENT(model);
  TAUTO_NEED_ARGUMENT(*model);
  tauto_session_options chosen = {0};
  tauto_status status = session ? tauto_options_take(&chosen, sizeof chosen, options)
                                : tauto_fail(TAUTO_BAD_ARGUMENT, "%s: `session` is NULL", __func__);
  if (status == TAUTO_OK) status = tauto_session_new_from(*model, &chosen, session);
  tauto_model_free(*model);
  *model = NULL;
  return status;
}

tauto_status tauto_session_run(tauto_session *session, const tauto_array *inputs, size_t count,
                               tauto_arrays **outputs) {
  TAUTO_NEED_ARGUMENT(session);
  TAUTO_NEED_ARGUMENT(outputs);
  if (count) TAUTO_NEED_ARGUMENT(inputs);
  return tauto_session_advance(session, inputs, count, outputs);
}

tauto_status tauto_session_trace(tauto_session *session, const tauto_array *inputs, size_t count, char **json,
                                 tauto_arrays **outputs) {
  TAUTO_NEED_ARGUMENT(session);
  TAUTO_NEED_ARGUMENT(json);
  TAUTO_NEED_ARGUMENT(outputs);
  if (count) TAUTO_NEED_ARGUMENT(inputs);
  return tauto_trace_run(session, inputs, count, json, outputs);
}

tauto_status tauto_session_reset_state(tauto_session *session) {
  TAUTO_NEED_ARGUMENT(session);
  return tauto_session_state_reset(&session->state);
}

tauto_status tauto_session_get_state(tauto_session *session, tauto_arrays **state) {
  TAUTO_NEED_ARGUMENT(session);
  TAUTO_NEED_ARGUMENT(state);
  return tauto_session_state_get(&session->state, state);
}

tauto_status tauto_session_set_state(tauto_session *session, const tauto_array *state, size_t count) {
  TAUTO_NEED_ARGUMENT(session);
  if (count) TAUTO_NEED_ARGUMENT(state);
  return tauto_session_state_set(&session->state, state, count);
}

tauto_status tauto_session_bench(tauto_session *session, const tauto_array *inputs, size_t count,
                                 const tauto_bench_options *options, char **report) {
  TAUTO_NEED_ARGUMENT(session);
  TAUTO_NEED_ARGUMENT(report);
  if (count) TAUTO_NEED_ARGUMENT(inputs);
  tauto_bench_options chosen = {0};
  TAUTO_TRY(tauto_options_take(&chosen, sizeof chosen, options));
  return tauto_bench(session, inputs, count, &chosen, report);
}
