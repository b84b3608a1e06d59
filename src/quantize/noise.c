#include "quantize/noise.h"

#include <math.h>

#include "convert/judged.h"

static size_t output_count(const tauto_noise_meter *meter) { return tauto_own_outputs(meter->job->network.graph); }

/* A result of another shape, or a NaN where there was a number, is all error. */
static void add_energies(const tauto_tensor *wanted, const tauto_tensor *got, tauto_energies *sums) {
  bool same_shape = tauto_tensor_same_shape(wanted, got), real = tauto_dtype_in(wanted->dtype, TAUTO_FLOATS);
  for (int64_t i = 0; i < wanted->count; i++) {
    double want = tauto_get_real(wanted, i), gap = same_shape ? tauto_get_real(got, i) - want : NAN;
    if (!isfinite(want)) continue;
    sums->signal += real ? want * want : 1;
    sums->error += !real ? gap != 0 : isfinite(gap) ? gap * gap : want * want;
  }
}

static double noise_of(tauto_energies sums) {
  return sums.error > 0 ? sums.error / fmax(sums.signal, sums.error * 1e-6) : 0;
}

static bool is_measurable(const tauto_value *value) {
  return !value->type.containers && tauto_dtype_in(value->type.dtype, TAUTO_COMPUTABLE);
}

static tauto_status compare_runs(const tauto_noise_meter *meter, tauto_engine *engine, size_t samples,
                                 tauto_energies *sums) {
  for (size_t sample = 0; sample < samples; sample++) {
    tauto_arrays *got = tauto_arrays_new(NULL, meter->values.count, 0);
    TAUTO_NEED_MEMORY(got);
    tauto_status status = tauto_engine_run(engine, meter->trials.items[sample].inputs->tensors, got->tensors, NULL);
    for (size_t i = 0; i < got->count && status == TAUTO_OK; i++)
      if (is_measurable(meter->values.items[i]))
        add_energies(&meter->trials.items[sample].wanted->tensors[i], &got->tensors[i], &sums[i]);
    tauto_arrays_free(got);
    TAUTO_TRY_IN(status, "in 8 bits");
  }
  return TAUTO_OK;
}

static tauto_excerpt place_roundings(const tauto_noise_meter *meter) {
  tauto_quantize_job *job = meter->job;
  tauto_place_roundings(&job->network, job->treatments);
  return (tauto_excerpt){.network = &job->network,
                         .rounds_weights = true,
                         .treatments = job->treatments,
                         .quantizers = &job->quantizers,
                         .outputs = &meter->values};
}

static tauto_status measure(const tauto_noise_meter *meter, tauto_excerpt whole, size_t samples, double *largest) {
  tauto_energies *sums = meter->sums;
  tauto_engine *engine;
  TAUTO_TRY(tauto_excerpt_engine(&whole, &engine));
  memset(sums, 0, meter->values.count * sizeof *sums);
  tauto_status status = compare_runs(meter, engine, samples, sums);
  tauto_engine_free(engine);
  *largest = 0;
  for (size_t i = output_count(meter); i < meter->values.count; i++) *largest = fmax(*largest, noise_of(sums[i]));
  return status;
}

tauto_status tauto_measure_outputs(const tauto_noise_meter *meter, tauto_quantization *outcome) {
  TAUTO_TRY(measure(meter, place_roundings(meter), meter->trials.count, &outcome->noise));
  outcome->outputs.count = 0;
  for (size_t i = 0; i < output_count(meter); i++) {
    tauto_output_noise output = {.name = meter->job->network.graph->output_names[i],
                                 .discrete = !tauto_is_float(meter->values.items[i]),
                                 .noise = noise_of(meter->sums[i])};
    if (is_measurable(meter->values.items[i])) TAUTO_NEED_MEMORY(TAUTO_PUSH(outcome->outputs, output));
  }
  return TAUTO_OK;
}

/* Each layer or tensor that is measured alone costs a run of the whole network for each sample. Small outputs need more
 * samples to say anything. */
static size_t samples_to_run(const tauto_noise_meter *meter, int64_t usual) {
  enum { FEWEST = 2, ENOUGH_ELEMENTS = 4096, MOST_RUNS = 1024 };
  int64_t elements = 1;
  for (size_t i = output_count(meter); i < meter->values.count; i++)
    elements += meter->trials.items[0].wanted->tensors[i].count;
  int64_t wished =
      tauto_min(tauto_max(ENOUGH_ELEMENTS / elements, usual), MOST_RUNS / (int64_t)meter->job->network.layers.count);
  return tauto_min_size((size_t)tauto_max(wished, FEWEST), meter->trials.count);
}

tauto_status tauto_measure_layers(const tauto_noise_meter *meter, tauto_quantization *outcome) {
  tauto_layer *layers = meter->job->network.layers.items;
  size_t count = meter->job->network.layers.count;
  enum { CHEAP_RUNS = 128 };
  size_t samples = samples_to_run(meter, CHEAP_RUNS / (int64_t)tauto_max_size(count, 1));
  for (size_t i = 0; i < count; i++) layers[i].in_float = true;
  for (size_t i = 0; i < count; i++) {
    tauto_show_progress(meter->job, "measuring layers", (double)i / (double)count);
    layers[i].in_float = false;
    TAUTO_TRY(measure(meter, place_roundings(meter), samples, &outcome->layers.items[i].noise));
    layers[i].in_float = true;
  }
  for (size_t i = 0; i < count; i++) layers[i].in_float = false;
  return TAUTO_OK;
}

tauto_status tauto_measure_quantizers(const tauto_noise_meter *meter, double *noises) {
  enum { USUAL_SAMPLES = 6 };
  tauto_quantize_job *job = meter->job;
  for (size_t i = 0; i < job->quantizers.count; i++) {
    tauto_show_progress(job, "measuring tensors", (double)i / (double)job->quantizers.count);
    tauto_excerpt alone = place_roundings(meter);
    alone.rounds_weights = false;
    for (size_t id = 0; id < job->network.graph->values.count; id++)
      job->treatments[id].rounded = id == job->quantizers.items[i].source->id;
    TAUTO_TRY(measure(meter, alone, samples_to_run(meter, USUAL_SAMPLES), &noises[i]));
  }
  return TAUTO_OK;
}

static bool is_layer(const tauto_node *node, const void *network) { return tauto_layer_at(network, node); }

static tauto_status list_values(tauto_noise_meter *meter, tauto_value_ids *judged) {
  const tauto_graph *graph = meter->job->network.graph;
  TAUTO_TRY(tauto_find_judged(graph, is_layer, &meter->job->network, judged));
  for (size_t i = 0; i < output_count(meter); i++) TAUTO_NEED_MEMORY(TAUTO_PUSH(meter->values, graph->results->in[i]));
  for (size_t i = 0; i < judged->count; i++)
    TAUTO_NEED_MEMORY(TAUTO_PUSH(meter->values, graph->values.items[judged->items[i]]));
  return TAUTO_OK;
}

static tauto_status add_trial(tauto_noise_meter *meter, tauto_engine *engine, const tauto_arrays *inputs) {
  TAUTO_NEED_MEMORY(TAUTO_PUSH(meter->trials, (tauto_noise_trial){.inputs = inputs}));
  tauto_noise_trial *last = &meter->trials.items[meter->trials.count - 1];
  TAUTO_NEED_MEMORY(last->wanted = tauto_arrays_new(NULL, meter->values.count, 0));
  TAUTO_TRY(tauto_engine_run(engine, inputs->tensors, last->wanted->tensors, NULL));
  tauto_energies sums = {0};
  for (size_t i = output_count(meter); i < meter->values.count; i++)
    add_energies(&last->wanted->tensors[i], &last->wanted->tensors[i], &sums);
  last->signal = sums.signal;
  tauto_noise_trial added = *last;
  for (; last > meter->trials.items && last[-1].signal < added.signal; last--) *last = last[-1];
  *last = added;
  if (meter->trials.count > meter->most_trials) tauto_arrays_free(meter->trials.items[--meter->trials.count].wanted);
  return TAUTO_OK;
}

tauto_status tauto_noise_meter_open(tauto_noise_meter *meter) {
  tauto_value_ids judged = {0};
  tauto_status status = list_values(meter, &judged);
  tauto_free(judged.items);
  TAUTO_TRY(status);
  TAUTO_NEED_MEMORY(meter->sums = tauto_alloc(meter->values.count, sizeof *meter->sums));
  tauto_engine *engine;
  TAUTO_TRY(
      tauto_excerpt_engine(&(tauto_excerpt){.network = &meter->job->network, .outputs = &meter->values}, &engine));
  for (size_t i = 0; i < meter->samples->kept.count && status == TAUTO_OK; i++)
    status = add_trial(meter, engine, meter->samples->kept.items[i]);
  tauto_engine_free(engine);
  return status;
}

void tauto_noise_meter_close(tauto_noise_meter *meter) {
  for (size_t i = 0; i < meter->trials.count; i++) tauto_arrays_free(meter->trials.items[i].wanted);
  tauto_free(meter->trials.items);
  tauto_free(meter->values.items);
  tauto_free(meter->sums);
}
