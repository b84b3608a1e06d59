#include "quantize/noise.h"

#include <math.h>

#include "quantize/sweep.h"
#include "verify/evaluate/evaluator.h"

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

static void compare(const tauto_noise_meter *meter, size_t sample, size_t at, const tauto_tensor *got) {
  if (is_measurable(meter->values.items[at]))
    add_energies(&meter->trials.items[sample].wanted->tensors[at], got, &meter->sums[at]);
}

static double largest_noise(const tauto_noise_meter *meter) {
  double largest = 0;
  for (size_t i = output_count(meter); i < meter->values.count; i++) largest = fmax(largest, noise_of(meter->sums[i]));
  return largest;
}

static tauto_excerpt place_roundings(const tauto_noise_meter *meter) {
  tauto_quantize_job *job = meter->job;
  tauto_place_roundings(&job->network, job->treatments);
  memset(meter->sums, 0, meter->values.count * sizeof *meter->sums);
  return (tauto_excerpt){.network = &job->network,
                         .rounds_weights = true,
                         .treatments = job->treatments,
                         .quantizers = &job->quantizers,
                         .outputs = &meter->values};
}

/* ---- The whole network ---- */

static tauto_status compare_runs(const tauto_noise_meter *meter, tauto_engine *engine) {
  for (size_t sample = 0; sample < meter->trials.count; sample++) {
    tauto_arrays *got = tauto_arrays_new(NULL, meter->values.count, 0);
    TAUTO_NEED_MEMORY(got);
    tauto_status status = tauto_engine_run(engine, meter->trials.items[sample].inputs->tensors, got->tensors, NULL);
    for (size_t i = 0; i < got->count && status == TAUTO_OK; i++) compare(meter, sample, i, &got->tensors[i]);
    tauto_arrays_free(got);
    TAUTO_TRY_IN(status, "in 8 bits");
  }
  return TAUTO_OK;
}

static tauto_status measure_whole(const tauto_noise_meter *meter, bool rounds_weights, double *noise) {
  tauto_excerpt whole = place_roundings(meter);
  whole.rounds_weights = rounds_weights;
  tauto_engine *engine;
  TAUTO_TRY(tauto_excerpt_engine(&whole, &engine));
  tauto_status status = compare_runs(meter, engine);
  tauto_engine_free(engine);
  *noise = largest_noise(meter);
  return status;
}

tauto_status tauto_measure_all_quantizers(const tauto_noise_meter *meter, double *noise) {
  return measure_whole(meter, false, noise);
}

tauto_status tauto_measure_outputs(const tauto_noise_meter *meter, tauto_quantization *outcome) {
  TAUTO_TRY(measure_whole(meter, true, &outcome->noise));
  outcome->outputs.count = 0;
  for (size_t i = 0; i < output_count(meter); i++) {
    tauto_output_noise output = {.name = meter->job->network.graph->output_names[i],
                                 .discrete = !tauto_is_float(meter->values.items[i]),
                                 .noise = noise_of(meter->sums[i])};
    if (is_measurable(meter->values.items[i])) TAUTO_NEED_MEMORY(TAUTO_PUSH(outcome->outputs, output));
  }
  return TAUTO_OK;
}

/* ---- One layer or tensor at a time ---- */

enum { MOST_PARTS = 8 };

/* The changes are tried in the order of the network. What comes before a change has run once for all, and the float
 * parts after it keep their engines, so only a few nodes are prepared anew for each. */
typedef struct {
  const tauto_noise_meter *meter;
  tauto_sweep sweep;
  size_t part_count, starts[MOST_PARTS + 1];
  tauto_part parts[MOST_PARTS]; /* each is opened when it is first needed */
} relay;

static tauto_status open_relay(relay *r, size_t samples) {
  const tauto_network *network = r->sweep.network = &r->meter->job->network;
  while (r->part_count < MOST_PARTS && r->part_count * r->part_count < network->layers.count) r->part_count++;
  for (size_t i = 1; i < r->part_count; i++)
    r->starts[i] = network->layers.items[i * network->layers.count / r->part_count].position;
  r->starts[r->part_count] = network->nodes.count;
  for (size_t i = 0; i < samples; i++) TAUTO_TRY(tauto_sweep_add(&r->sweep, r->meter->trials.items[i].inputs->tensors));
  return TAUTO_OK;
}

static void close_relay(relay *r) {
  for (size_t i = 0; i < r->part_count; i++) tauto_part_close(&r->parts[i]);
  tauto_sweep_close(&r->sweep);
}

static tauto_status run_on(relay *r, const tauto_part *changed, size_t next, size_t sample, tauto_tensor *tensors) {
  const tauto_network *network = r->sweep.network;
  for (size_t i = 0; i < network->place_count; i++) tensors[i] = tauto_tensor_share(&r->sweep.samples.items[sample][i]);
  TAUTO_TRY_IN(tauto_part_run(changed, network, tensors), "in 8 bits");
  for (size_t i = next; i < r->part_count; i++) {
    if (!r->parts[i].end)
      TAUTO_TRY(tauto_part_open(&r->parts[i],
                                (tauto_excerpt){.network = network, .first = r->starts[i], .end = r->starts[i + 1]}));
    TAUTO_TRY_IN(tauto_part_run(&r->parts[i], network, tensors), "in 8 bits");
  }
  for (size_t i = output_count(r->meter); i < r->meter->values.count; i++)
    compare(r->meter, sample, i, &tensors[network->place_of[r->meter->values.items[i]->id]]);
  return TAUTO_OK;
}

/* The excerpt differs from the float network from its first node up to the one at `last`. */
static tauto_status measure_change(relay *r, tauto_excerpt changed, size_t last, double *noise) {
  size_t next = 1, places = changed.network->place_count;
  while (next < r->part_count && r->starts[next] <= last) next++;
  for (size_t i = 0; i < r->part_count && r->starts[i] <= changed.first; i++) tauto_part_close(&r->parts[i]);
  changed.end = r->starts[next];
  TAUTO_TRY(tauto_sweep_advance(&r->sweep, changed.first));
  tauto_tensor *tensors = tauto_alloc(places, sizeof *tensors);
  TAUTO_NEED_MEMORY(tensors);
  tauto_part part;
  tauto_status status = tauto_part_open(&part, changed);
  for (size_t sample = 0; sample < r->sweep.samples.count && status == TAUTO_OK; sample++) {
    status = run_on(r, &part, next, sample, tensors);
    tauto_release_all(tensors, places);
  }
  tauto_part_close(&part);
  tauto_free(tensors);
  *noise = largest_noise(r->meter);
  return status;
}

/* Each layer or tensor that is measured alone costs a run of the rest of the network for each sample. Small outputs
 * need more samples to say anything. */
static size_t samples_to_run(const tauto_noise_meter *meter, int64_t usual) {
  enum { FEWEST = 2, ENOUGH_ELEMENTS = 4096, MOST_RUNS = 1024 };
  int64_t elements = 1;
  for (size_t i = output_count(meter); i < meter->values.count; i++)
    elements += meter->trials.items[0].wanted->tensors[i].count;
  int64_t wished =
      tauto_min(tauto_max(ENOUGH_ELEMENTS / elements, usual), MOST_RUNS / (int64_t)meter->job->network.layers.count);
  return tauto_min_size((size_t)tauto_max(wished, FEWEST), meter->trials.count);
}

static size_t last_integer_node(const tauto_quantize_job *job, const tauto_layer *layer) {
  size_t at = job->network.nodes.count - 1;
  for (; at > layer->position; at--) {
    const tauto_value *y = job->network.nodes.items[at]->out[0];
    if (y == layer->result || job->treatments[y->id].in_integer) break;
  }
  return at;
}

tauto_status tauto_measure_layers(const tauto_noise_meter *meter, tauto_quantization *outcome) {
  enum { CHEAP_RUNS = 128 };
  tauto_layer *layers = meter->job->network.layers.items;
  size_t count = meter->job->network.layers.count;
  relay r = {.meter = meter};
  tauto_status status = open_relay(&r, samples_to_run(meter, CHEAP_RUNS / (int64_t)tauto_max_size(count, 1)));
  for (size_t i = 0; i < count; i++) layers[i].in_float = true;
  for (size_t i = 0; i < count && status == TAUTO_OK; i++) {
    tauto_show_progress(meter->job, "measuring layers", (double)i / (double)count);
    layers[i].in_float = false;
    tauto_excerpt alone = place_roundings(meter);
    alone.first = layers[i].position;
    status = measure_change(&r, alone, last_integer_node(meter->job, &layers[i]), &outcome->layers.items[i].noise);
    layers[i].in_float = true;
  }
  for (size_t i = 0; i < count; i++) layers[i].in_float = false;
  close_relay(&r);
  return status;
}

/* Measures the quantiser of which the value is the source, if there is one. `first` is where the value is computed. */
static tauto_status measure_quantizer(relay *r, const tauto_value *value, size_t first, bool only_treated) {
  tauto_quantize_job *job = r->meter->job;
  tauto_quantizer *quantizer = job->quantizers.of_value[value->id];
  if (!quantizer || quantizer->source != value || quantizer->fixed || (only_treated && !quantizer->treated))
    return TAUTO_OK;
  tauto_show_progress(job, "measuring tensors", (double)first / (double)job->network.nodes.count);
  tauto_excerpt alone = place_roundings(r->meter);
  tauto_treatment own = job->treatments[value->id];
  quantizer->noise = 0;
  if (!own.rounded) return TAUTO_OK;
  alone.rounds_weights = false;
  alone.first = first;
  for (size_t id = 0; id < job->network.graph->values.count; id++) job->treatments[id].rounded = id == value->id;
  size_t last = own.in_integer && value->producer ? first : job->network.last_reader[value->id];
  return measure_change(r, alone, last, &quantizer->noise);
}

tauto_status tauto_measure_quantizers(const tauto_noise_meter *meter, bool only_treated) {
  enum { USUAL_SAMPLES = 6 };
  const tauto_network *network = &meter->job->network;
  relay r = {.meter = meter};
  tauto_status status = open_relay(&r, samples_to_run(meter, USUAL_SAMPLES));
  for (size_t i = 0; i < network->graph->inputs.count && status == TAUTO_OK; i++)
    status = measure_quantizer(&r, network->graph->inputs.items[i], 0, only_treated);
  for (size_t at = 0; at < network->nodes.count; at++)
    for (int i = 0; i < network->nodes.items[at]->out_count && status == TAUTO_OK; i++)
      status = measure_quantizer(&r, network->nodes.items[at]->out[i], at, only_treated);
  close_relay(&r);
  return status;
}

/* ---- The meter ---- */

static tauto_status list_values(tauto_noise_meter *meter) {
  const tauto_network *network = &meter->job->network;
  for (size_t i = 0; i < output_count(meter); i++)
    TAUTO_NEED_MEMORY(TAUTO_PUSH(meter->values, network->graph->results->in[i]));
  for (size_t i = 0; i < network->judged.count; i++)
    TAUTO_NEED_MEMORY(TAUTO_PUSH(meter->values, network->graph->values.items[network->judged.items[i]]));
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
  TAUTO_TRY(list_values(meter));
  TAUTO_NEED_MEMORY(meter->sums = tauto_alloc(meter->values.count, sizeof *meter->sums));
  tauto_engine *engine;
  TAUTO_TRY(
      tauto_excerpt_engine(&(tauto_excerpt){.network = &meter->job->network, .outputs = &meter->values}, &engine));
  tauto_status status = TAUTO_OK;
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
