/* All samples advance from one layer to the next together, so only the tensors that are live there take memory. */
#include "quantize/fitting.h"

#include "base/os/cpu.h"
#include "quantize/qdq.h"
#include "quantize/rounding.h"
#include "verify/evaluate/evaluator.h"

/* Samples are dropped while the tensors in flight take more than this. */
static const double most_bytes = 0x1p28;

typedef struct {
  tauto_quantize_job *job;
  tauto_threads *threads;
  size_t samples, done;   /* `done` counts the nodes that have run */
  tauto_tensor **tensors; /* by value: one for each sample, or NULL unless the value is live */
  tauto_value_list live, inputs, outputs;
  tauto_arena arena;
} sweep;

static tauto_status make_live(sweep *s, const tauto_value *value) {
  TAUTO_NEED_MEMORY(TAUTO_PUSH(s->live, value));
  TAUTO_NEED_MEMORY(s->tensors[value->id] = tauto_alloc(s->samples, sizeof(tauto_tensor)));
  return TAUTO_OK;
}

static void drop_values_before(sweep *s, size_t position) {
  size_t count = 0;
  for (size_t i = 0; i < s->live.count; i++) {
    const tauto_value *value = s->live.items[i];
    if (s->job->network.last_reader[value->id] >= position) {
      s->live.items[count++] = value;
      continue;
    }
    tauto_release_all(s->tensors[value->id], s->samples);
    tauto_free(s->tensors[value->id]);
    s->tensors[value->id] = NULL;
  }
  s->live.count = count;
}

static void drop_samples_from(sweep *s, size_t first) {
  for (size_t i = 0; i < s->live.count; i++)
    tauto_release_all(s->tensors[s->live.items[i]->id] + first, s->samples - first);
  s->samples = first;
}

static double bytes_of_sample(const sweep *s, size_t sample) {
  double bytes = 0;
  for (size_t i = 0; i < s->live.count; i++)
    bytes += (double)tauto_tensor_bytes(&s->tensors[s->live.items[i]->id][sample]);
  return bytes;
}

static bool is_read_within(const sweep *s, const tauto_value *value, size_t end) {
  for (size_t at = s->done; at < end; at++)
    for (int i = 0; i < s->job->network.nodes.items[at]->in_count; i++)
      if (s->job->network.nodes.items[at]->in[i] == value) return true;
  return false;
}

static tauto_status find_ports(sweep *s, size_t end) {
  const tauto_network *network = &s->job->network;
  s->inputs.count = s->outputs.count = 0;
  for (size_t i = 0; i < s->live.count; i++)
    if (is_read_within(s, s->live.items[i], end)) TAUTO_NEED_MEMORY(TAUTO_PUSH(s->inputs, s->live.items[i]));
  for (size_t at = s->done; at < end; at++)
    for (int i = 0; i < network->nodes.items[at]->out_count; i++) {
      const tauto_value *value = network->nodes.items[at]->out[i];
      if (network->last_reader[value->id] < end) continue;
      TAUTO_NEED_MEMORY(TAUTO_PUSH(s->outputs, value));
      TAUTO_TRY(make_live(s, value));
    }
  return TAUTO_OK;
}

static tauto_status run_samples(sweep *s, tauto_engine *engine) {
  enum { FEWEST_SAMPLES = 2 };
  tauto_tensor *in = tauto_arena_alloc(&s->arena, s->inputs.count + s->outputs.count, sizeof *in);
  TAUTO_NEED_MEMORY(in);
  tauto_tensor *out = in + s->inputs.count, **tensors = s->tensors;
  double bytes = 0;
  for (size_t sample = 0; sample < s->samples; sample++) {
    for (size_t i = 0; i < s->inputs.count; i++) in[i] = tensors[s->inputs.items[i]->id][sample];
    TAUTO_TRY(tauto_engine_run(engine, in, out, NULL));
    for (size_t i = 0; i < s->outputs.count; i++) {
      tensors[s->outputs.items[i]->id][sample] = out[i];
      out[i] = (tauto_tensor){0};
    }
    bytes += bytes_of_sample(s, sample);
    if (bytes > most_bytes && sample + 1 >= FEWEST_SAMPLES) drop_samples_from(s, sample + 1);
  }
  return TAUTO_OK;
}

static tauto_status run_part(sweep *s, size_t end) {
  tauto_excerpt part = {
      .network = &s->job->network, .first = s->done, .end = end, .inputs = &s->inputs, .outputs = &s->outputs};
  tauto_engine *engine;
  TAUTO_TRY(tauto_excerpt_engine(&part, &engine));
  tauto_status status = run_samples(s, engine);
  tauto_engine_free(engine);
  return status;
}

static tauto_status fit_layer(sweep *s, tauto_layer *layer) {
  TAUTO_TRY(find_ports(s, layer->position));
  if (s->outputs.count) TAUTO_TRY(run_part(s, layer->position));
  drop_values_before(s, s->done = layer->position);
  size_t x = layer->node->in[0]->id;
  tauto_layer_inputs inputs = {
      .tensors = s->tensors[x], .count = s->samples, .quantizer = s->job->quantizers.of_value[x]};
  return tauto_round_by_error(layer, &inputs, s->threads);
}

static tauto_status fit_all(sweep *s) {
  const tauto_network *network = &s->job->network;
  TAUTO_TRY(tauto_threads_new(
      network->threads ? network->threads : (int)tauto_min(tauto_cpu_count(), TAUTO_MAX_THREADS), &s->threads));
  TAUTO_NEED_MEMORY(s->tensors = tauto_table_of_values(network, &s->arena, sizeof(tauto_tensor *)));
  for (size_t i = 0; i < network->graph->inputs.count; i++) {
    const tauto_value *input = network->graph->inputs.items[i];
    TAUTO_TRY(make_live(s, input));
    for (size_t sample = 0; sample < s->samples; sample++)
      s->tensors[input->id][sample] = tauto_tensor_share(&s->job->calibration.kept.items[sample]->tensors[i]);
  }
  for (size_t i = 0; i < network->layers.count; i++) {
    tauto_layer *layer = &network->layers.items[i];
    tauto_show_progress(s->job, "rounding weights", (double)i / (double)network->layers.count);
    if (layer->weights) TAUTO_TRY(fit_layer(s, layer));
  }
  return TAUTO_OK;
}

tauto_status tauto_fit_layers(tauto_quantize_job *job) {
  sweep s = {.job = job, .samples = job->calibration.kept.count};
  tauto_status status = fit_all(&s);
  drop_values_before(&s, SIZE_MAX);
  tauto_threads_free(s.threads);
  tauto_free(s.live.items);
  tauto_free(s.inputs.items);
  tauto_free(s.outputs.items);
  tauto_arena_free(&s.arena);
  return status;
}
