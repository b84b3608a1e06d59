/* Every sample runs in float32 and in bfloat16. On the one that suffers most, the model then runs again and again with
 * only one layer rounded, which tells what that layer's error does to the outputs. */
#include "session/precision_cost.h"

#include <math.h>
#include <stdlib.h>

#include "base/interrupt.h"
#include "base/map.h"
#include "engine/engine.h"
#include "model/arrays.h"
#include "model/compare.h"
#include "verify/explain/pattern.h"

/* Each trial prepares the model anew. So a deep one is first measured in stretches, and the worst are then halved. */
enum { FIRST_TRIALS = 48, MOST_TRIALS = 96 };

/* A sample's inputs, and what float32 makes of them. */
typedef struct {
  tauto_arrays *inputs, *outputs;
} exact_run;

typedef struct {
  const tauto_model *model;
  tauto_verify_settings settings;
  tauto_precision_cost *cost;
  tauto_map places; /* by a layer's name, its place among the cost's names */
  bool lacks_memory;
  tauto_engine *exact, *rounded;
  exact_run worst;
  double worst_error;
} measurement;

static void free_run(exact_run *run) {
  tauto_arrays_free(run->inputs);
  tauto_arrays_free(run->outputs);
}

static void tell_progress(const measurement *m, const char *stage, double share) {
  if (m->settings.progress) m->settings.progress(m->settings.progress_context, stage, share);
}

/* ---- Engines ---- */

static bool note_layer(void *context, const char *layer) {
  measurement *m = context;
  tauto_precision_cost *cost = m->cost;
  if (tauto_map_get(&m->places, layer)) return true;
  const char *name = tauto_arena_string(&cost->arena, layer);
  const size_t *place = tauto_arena_copy(&cost->arena, &cost->names.count, 1, sizeof *place);
  m->lacks_memory |= !(name && place && TAUTO_PUSH(cost->names, name) && tauto_map_set(&m->places, layer, place));
  return true;
}

typedef struct {
  const tauto_map *places;
  const tauto_layer_cost *layers;
} stretch;

static bool is_in_stretch(void *context, const char *layer) {
  const stretch *s = context;
  const size_t *place = tauto_map_get(s->places, layer);
  return place && *place >= s->layers->first && *place < s->layers->end;
}

/* All engines have one seed, so that they draw the same random numbers. */
static tauto_status new_engine(const measurement *m, const tauto_rounding_choice *bfloat16, tauto_engine **engine) {
  tauto_engine_options options = {.threads = m->settings.threads, .bfloat16 = bfloat16, .seed = &m->settings.seed};
  return tauto_model_name_in_error(m->model, tauto_engine_new(m->model->graph, &options, engine));
}

static tauto_status run(const measurement *m, tauto_engine *engine, const tauto_arrays *inputs,
                        tauto_arrays **outputs) {
  TAUTO_NEED_MEMORY(*outputs = tauto_arrays_new(NULL, (size_t)m->model->graph->results->in_count, 0));
  TAUTO_TRY(tauto_interrupt_check());
  return tauto_engine_run(engine, inputs->tensors, (*outputs)->tensors, NULL);
}

/* ---- Differences ---- */

static int64_t largest_channel(const tauto_tensor *tensor, int64_t first, int64_t step, int64_t channels) {
  int64_t best = first;
  for (int64_t at = first + step; at < first + channels * step; at += step)
    if (tauto_get_real(tensor, at) > tauto_get_real(tensor, best)) best = at;
  return best;
}

static void add_choices(const tauto_value *value, const tauto_tensor *want, const tauto_tensor *got,
                        tauto_output_cost *output) {
  int axis = tauto_channel_axis_of(value);
  if (axis < 0 || axis >= want->rank) axis = want->rank - 1;
  if (want->rank < 2 || want->dims[axis] < 2) return;
  int64_t channels = want->dims[axis], step = tauto_product(want->dims + axis + 1, want->rank - axis - 1);
  for (int64_t i = 0; i < want->count / channels; i++, output->choices++) {
    int64_t first = i / step * step * channels + i % step;
    output->changed_choices +=
        largest_channel(want, first, step, channels) != largest_channel(got, first, step, channels);
  }
}

static tauto_status add_difference(const tauto_tensor *want, const tauto_tensor *got, tauto_output_cost *output) {
  tauto_gap gap;
  output->is_float = tauto_dtype_in(want->dtype, TAUTO_FLOATS);
  output->reshaped += !tauto_tensor_same_shape(want, got);
  if (!tauto_tensor_same_shape(want, got) || !tauto_dtype_in(want->dtype, TAUTO_COMPUTABLE)) return TAUTO_OK;
  TAUTO_TRY(tauto_measure(want, got, (tauto_tolerance){0}, &gap));
  double count = (double)gap.compared;
  output->elements += gap.count;
  output->unlike += output->is_float ? gap.unlike : gap.wrong;
  output->largest = fmax(output->largest, gap.largest);
  output->squared_values += count * gap.scale * gap.scale;
  output->squared_errors += count * gap.error * gap.error;
  output->squared_shares += count * gap.share * gap.share;
  return TAUTO_OK;
}

/* Gives the largest error among the outputs of one run. The next state counts as an output. */
static tauto_status error_between(const tauto_arrays *want, const tauto_arrays *got, double *error) {
  *error = 0;
  for (size_t i = 0; i < want->count; i++) {
    tauto_output_cost output = {0};
    TAUTO_TRY(add_difference(&want->tensors[i], &got->tensors[i], &output));
    *error = fmax(*error, tauto_error_of_output(&output));
  }
  return TAUTO_OK;
}

/* ---- Samples ---- */

static tauto_status compare_sample(measurement *m, exact_run *exact, tauto_arrays **rounded, double *error) {
  TAUTO_TRY(run(m, m->exact, exact->inputs, &exact->outputs));
  TAUTO_TRY(run(m, m->rounded, exact->inputs, rounded));
  for (size_t i = 0; i < m->cost->outputs.count; i++) {
    const tauto_tensor *want = &exact->outputs->tensors[i], *got = &(*rounded)->tensors[i];
    tauto_output_cost *output = &m->cost->outputs.items[i];
    TAUTO_TRY(add_difference(want, got, output));
    if (output->is_float && tauto_tensor_same_shape(want, got))
      add_choices(m->model->graph->results->in[i], want, got, output);
  }
  m->cost->samples++;
  return error_between(exact->outputs, *rounded, error);
}

static tauto_status keep_inputs(const measurement *m, const tauto_tensor *inputs, tauto_arrays **kept) {
  TAUTO_NEED_MEMORY(*kept = tauto_arrays_new(NULL, m->model->graph->inputs.count, 0));
  for (size_t i = 0; i < (*kept)->count; i++) {
    (*kept)->tensors[i] = tauto_tensor_share(&inputs[i]);
    if (!inputs[i].blob && inputs[i].count) TAUTO_TRY(tauto_tensor_unshare(&(*kept)->tensors[i]));
  }
  return TAUTO_OK;
}

static tauto_status add_sample(measurement *m, const tauto_tensor *inputs, const char *name) {
  exact_run own = {0};
  tauto_arrays *rounded = NULL;
  double error = 0;
  tauto_status status = keep_inputs(m, inputs, &own.inputs);
  if (status == TAUTO_OK) status = compare_sample(m, &own, &rounded, &error);
  bool is_worst = status == TAUTO_OK && (!m->worst.inputs || error > m->worst_error);
  tauto_arrays_free(rounded);
  free_run(is_worst ? &m->worst : &own);
  if (!is_worst) return status;
  m->worst = own;
  m->worst_error = error;
  if (name) TAUTO_NEED_MEMORY(m->cost->worst_sample = tauto_arena_string(&m->cost->arena, name));
  return TAUTO_OK;
}

static tauto_status add_arrays(measurement *m, const tauto_array *arrays, size_t count, const char *name) {
  const tauto_graph *graph = m->model->graph;
  tauto_arrays *bound = tauto_arrays_new(NULL, graph->inputs.count, 0);
  TAUTO_NEED_MEMORY(bound);
  tauto_verify_options given = {.inputs = arrays, .input_count = count};
  tauto_status status = tauto_bind_first_run(m->model, graph, &given, bound->tensors);
  if (status == TAUTO_OK) status = add_sample(m, bound->tensors, name);
  tauto_arrays_free(bound);
  return status == TAUTO_BAD_INPUT && name ? tauto_fail_in(status, "%s", name) : status;
}

static tauto_status add_source(measurement *m, const tauto_sample_reader *source) {
  for (size_t i = 0; i < source->count; i++) {
    tauto_arrays *arrays;
    const char *name = NULL;
    tell_progress(m, "running the samples", (double)i / (double)source->count);
    TAUTO_TRY(source->read(source->context, i, &arrays, &name));
    tauto_status status = add_arrays(m, arrays->items, arrays->count, name);
    tauto_arrays_free(arrays);
    TAUTO_TRY(status);
  }
  return TAUTO_OK;
}

static tauto_status take_probe(void *context, const tauto_tensor *inputs) { return add_sample(context, inputs, NULL); }

static tauto_status add_made_up(measurement *m) {
  tauto_diagnosis found = {0};
  m->cost->made_up = true;
  tauto_status status =
      tauto_offer_probes(m->model->graph, &m->settings, (tauto_probe_taker){.take = take_probe, .context = m}, &found);
  if (status == TAUTO_OK) status = tauto_interrupt_check();
  if (status == TAUTO_OK && !m->cost->samples)
    status = tauto_fail(TAUTO_BAD_INPUT, "%s; give real inputs", found.reason ? found.reason : "no input was made up");
  tauto_diagnosis_free(&found);
  return status;
}

/* ---- Layers ---- */

static tauto_status try_layers(const measurement *m, tauto_layer_cost *layers) {
  stretch only = {.places = &m->places, .layers = layers};
  tauto_engine *engine;
  tauto_arrays *outputs = NULL;
  TAUTO_TRY(new_engine(m, &(tauto_rounding_choice){.admits = is_in_stretch, .context = &only}, &engine));
  tauto_status status = run(m, engine, m->worst.inputs, &outputs);
  if (status == TAUTO_OK) status = error_between(m->worst.outputs, outputs, &layers->error);
  tauto_arrays_free(outputs);
  tauto_engine_free(engine);
  return status;
}

static tauto_status add_stretch(const measurement *m, size_t first, size_t end) {
  tauto_precision_cost *cost = m->cost;
  tauto_layer_cost layers = {.first = first, .end = end};
  tell_progress(m, "trying the layers",
                (double)cost->layers.count / (double)tauto_min_size(cost->names.count, MOST_TRIALS));
  TAUTO_TRY(try_layers(m, &layers));
  TAUTO_NEED_MEMORY(TAUTO_PUSH(cost->layers, layers));
  return TAUTO_OK;
}

static int most_costly_first(const void *a, const void *b) {
  const tauto_layer_cost *x = a, *y = b;
  return x->error != y->error ? (x->error < y->error) - (x->error > y->error) : x->first < y->first ? -1 : 1;
}

/* Sorts the stretches, and returns the most costly one of several layers that the report would show; or NULL. */
static tauto_layer_cost *find_vague(tauto_precision_cost *cost) {
  qsort(cost->layers.items, cost->layers.count, sizeof *cost->layers.items, most_costly_first);
  for (size_t i = 0; i < cost->layers.count && i < TAUTO_SHOWN_LAYERS; i++)
    if (cost->layers.items[i].end - cost->layers.items[i].first > 1) return &cost->layers.items[i];
  return NULL;
}

static tauto_status blame_layers(const measurement *m) {
  size_t count = m->cost->names.count, trials = tauto_min_size(count, FIRST_TRIALS);
  if (!count) return TAUTO_OK;
  for (size_t i = 0; i < trials; i++) TAUTO_TRY(add_stretch(m, i * count / trials, (i + 1) * count / trials));
  for (tauto_layer_cost *vague; (vague = find_vague(m->cost)) && trials < MOST_TRIALS; trials += 2) {
    size_t middle = (vague->first + vague->end) / 2, end = vague->end;
    vague->end = middle;
    TAUTO_TRY(try_layers(m, vague));
    TAUTO_TRY(add_stretch(m, middle, end));
  }
  return TAUTO_OK;
}

/* ---- The whole ---- */

static tauto_status list_outputs(const tauto_interface *interface, tauto_precision_cost *cost) {
  for (size_t i = 0; i < interface->output_count; i++) {
    tauto_output_cost output = {.name = tauto_arena_string(&cost->arena, interface->outputs[i].name)};
    TAUTO_NEED_MEMORY(output.name && TAUTO_PUSH(cost->outputs, output));
  }
  return TAUTO_OK;
}

static tauto_status run_samples(measurement *m, const tauto_sample_reader *source,
                                const tauto_verify_options *options) {
  TAUTO_TRY(tauto_settings_of(options, &m->settings));
  TAUTO_TRY(list_outputs(&m->model->interface, m->cost));
  TAUTO_TRY(new_engine(m, NULL, &m->exact));
  TAUTO_TRY(new_engine(m, &(tauto_rounding_choice){.admits = note_layer, .context = m}, &m->rounded));
  TAUTO_NEED_MEMORY(!m->lacks_memory);
  if (source) return add_source(m, source);
  return options->input_count ? add_arrays(m, options->inputs, options->input_count, NULL) : add_made_up(m);
}

tauto_status tauto_measure_precision_cost(const tauto_model *model, const tauto_sample_reader *source,
                                          const tauto_verify_options *options, tauto_precision_cost *cost) {
  measurement m = {.model = model, .cost = cost};
  tauto_status status = run_samples(&m, source, options);
  tauto_engine_free(m.exact);
  tauto_engine_free(m.rounded);
  if (status == TAUTO_OK) status = blame_layers(&m);
  free_run(&m.worst);
  tauto_map_free(&m.places);
  return status;
}
