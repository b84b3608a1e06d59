#include "session/session.h"

#include "base/os/library.h"
#include "base/os/threads.h"
#include "kernels/cuda/module.h"
#include "model/arrays.h"
#include "model/bind.h"
#include "model/multiples.h"

enum { MOST_IDLE_LISTS = 16 };

/* The module is never unloaded, since CUDA's runtime has threads of its own. */
static tauto_status find_device(const tauto_session_options *options, const tauto_gpu_module **module) {
  if (!options->device || strcmp(options->device, "cpu") == 0) return TAUTO_OK;
  TAUTO_REQUIRE(strcmp(options->device, "cuda") == 0, TAUTO_BAD_ARGUMENT,
                "the device is \"%s\", and must be cpu or cuda", options->device);
  TAUTO_REQUIRE(!options->float64, TAUTO_BAD_ARGUMENT, "float64 is computed only on the CPU");
  const char *cause;
  __typeof__(&tauto_cuda_module) entry = tauto_library_symbol("libtauto_cuda.so", "tauto_cuda_module", &cause);
  TAUTO_REQUIRE(entry, TAUTO_DEVICE_ERROR, "the CUDA module is missing; build tauto with -DTAUTO_CUDA=ON (%s)", cause);
  *module = entry();
  return TAUTO_OK;
}

static tauto_status read_precision(const tauto_session_options *options, const tauto_rounding_choice **bfloat16) {
  static const tauto_rounding_choice every_layer = {0};
  if (!options->precision || strcmp(options->precision, "float32") == 0) return TAUTO_OK;
  TAUTO_REQUIRE(strcmp(options->precision, "bfloat16") == 0, TAUTO_BAD_ARGUMENT,
                "the precision of a run is \"%s\", and must be float32 or bfloat16", options->precision);
  TAUTO_REQUIRE(!options->float64, TAUTO_BAD_ARGUMENT, "a run is either in float64 or in bfloat16");
  *bfloat16 = &every_layer;
  return TAUTO_OK;
}

static void release_weights(void *model) { tauto_model_release_weights(model); }

static tauto_status fill_session(tauto_session *session, const tauto_model *model, tauto_model *spent,
                                 const tauto_session_options *options) {
  TAUTO_REQUIRE(options->threads >= 0 && options->threads <= TAUTO_MAX_THREADS, TAUTO_BAD_ARGUMENT,
                "the number of threads is %d, and must be from 0 to %d", options->threads, TAUTO_MAX_THREADS);
  TAUTO_NEED_MEMORY(session->bookkeeping = tauto_blob_pool_new(MOST_IDLE_LISTS));
  TAUTO_TRY(tauto_interface_of(model->graph, &session->interface));
  TAUTO_TRY(tauto_session_state_init(&session->state, model->graph, &session->interface));
  tauto_engine_options engine = {.threads = options->threads,
                                 .isa = options->isa,
                                 .mode = options->float64 ? TAUTO_RUN_WIDE : TAUTO_RUN_KERNELS,
                                 .seed = options->seed,
                                 .copied = spent ? release_weights : NULL,
                                 .context = spent};
  TAUTO_TRY(read_precision(options, &engine.bfloat16));
  TAUTO_TRY(find_device(options, &engine.gpu));
  tauto_status status = tauto_engine_new(model->graph, &engine, &session->engine);
  return status == TAUTO_BAD_ARGUMENT || status == TAUTO_DEVICE_ERROR ? status
                                                                      : tauto_model_name_in_error(model, status);
}

/* `spent` is NULL, or else the model itself, which then gives up its weights. */
static tauto_status new_session(const tauto_model *model, tauto_model *spent, const tauto_session_options *options,
                                tauto_session **session) {
  TAUTO_TRY(tauto_model_unless_changed(model, TAUTO_OK));
  tauto_session *made = tauto_alloc(1, sizeof *made);
  TAUTO_NEED_MEMORY(made);
  tauto_status status = tauto_model_unless_changed(model, fill_session(made, model, spent, options));
  if (status == TAUTO_OK)
    *session = made;
  else
    tauto_session_free(made);
  return status;
}

tauto_status tauto_session_new(const tauto_model *model, const tauto_session_options *options,
                               tauto_session **session) {
  return new_session(model, NULL, options, session);
}

tauto_status tauto_session_new_from(tauto_model *model, const tauto_session_options *options, tauto_session **session) {
  return new_session(model, model, options, session);
}

void tauto_session_free(tauto_session *session) {
  if (!session) return;
  tauto_session_state_free(&session->state);
  tauto_engine_free(session->engine);
  tauto_interface_free(&session->interface);
  tauto_blob_pool_close(session->bookkeeping);
  tauto_free(session);
}

/* `tensors` has the bound inputs and room for the state, where it gets the next one. */
static tauto_status run_bound(tauto_session *session, tauto_tensor *tensors, const tauto_run_watcher *watcher,
                              tauto_arrays **outputs) {
  const tauto_interface *interface = &session->interface;
  tauto_arrays *made = tauto_arrays_new(session->bookkeeping, interface->output_count + interface->state_count,
                                        tauto_port_name_bytes(interface->outputs, interface->output_count));
  TAUTO_NEED_MEMORY(made);
  tauto_tensor *state = tensors + interface->input_count;
  if (interface->state_count) tauto_session_state_share(&session->state, state);
  tauto_status status = tauto_engine_run(session->engine, tensors, made->tensors, watcher ? &watcher->observer : NULL);
  status = tauto_blame_sides_of(tauto_engine_graph(session->engine), tensors, status);
  if (status == TAUTO_OK && watcher && watcher->finish) status = watcher->finish(watcher->observer.context);
  made->count = interface->output_count;
  for (size_t i = 0; i < interface->state_count; i++) {
    tauto_tensor_release(&state[i]);
    state[i] = made->tensors[made->count + i];
  }
  if (status == TAUTO_OK) status = tauto_session_state_prepare(&session->state, state);
  return tauto_arrays_hand_over(made, interface->outputs, status, outputs);
}

/* The state changes last, when nothing can fail any more. */
static tauto_status run_in_turn(tauto_session *session, tauto_tensor *tensors, const tauto_run_watcher *watcher,
                                tauto_arrays **outputs) {
  TAUTO_TRY_IN(tauto_turn_take(&session->state.turns), "the state");
  tauto_status status = run_bound(session, tensors, watcher, outputs);
  if (status == TAUTO_OK) tauto_session_state_swap(&session->state, tensors + session->interface.input_count);
  tauto_turn_end(&session->state.turns);
  return status;
}

tauto_status tauto_session_watch(tauto_session *session, const tauto_array *inputs, size_t count, bool advances,
                                 const tauto_run_watcher *watcher, tauto_arrays **outputs) {
  const tauto_interface *interface = &session->interface;
  tauto_arrays *bound = tauto_arrays_new(session->bookkeeping, interface->input_count + interface->state_count, 0);
  TAUTO_NEED_MEMORY(bound);
  tauto_status status = tauto_bind_inputs(interface, inputs, count, bound->tensors);
  if (status == TAUTO_OK)
    status = advances && interface->state_count ? run_in_turn(session, bound->tensors, watcher, outputs)
                                                : run_bound(session, bound->tensors, watcher, outputs);
  tauto_arrays_free(bound);
  return status;
}

tauto_status tauto_session_advance(tauto_session *session, const tauto_array *inputs, size_t count,
                                   tauto_arrays **outputs) {
  return tauto_session_watch(session, inputs, count, true, NULL, outputs);
}
