#include "quantize/sweep.h"

#include "verify/evaluate/evaluator.h"

static tauto_status find_ports(tauto_part *part, const tauto_network *network, bool *known) {
  for (size_t at = part->first; at < part->end; at++) {
    const tauto_node *node = network->nodes.items[at];
    for (int i = 0; i < node->in_count; i++) {
      if (!node->in[i] || node->in[i]->constant || known[node->in[i]->id]) continue;
      known[node->in[i]->id] = true;
      TAUTO_NEED_MEMORY(TAUTO_PUSH(part->inputs, node->in[i]));
    }
    for (int i = 0; i < node->out_count; i++) {
      known[node->out[i]->id] = true;
      if (network->last_reader[node->out[i]->id] >= part->end)
        TAUTO_NEED_MEMORY(TAUTO_PUSH(part->outputs, node->out[i]));
    }
  }
  return TAUTO_OK;
}

tauto_status tauto_part_open(tauto_part *part, tauto_excerpt excerpt) {
  *part = (tauto_part){.first = excerpt.first, .end = excerpt.end};
  bool *known = tauto_alloc(excerpt.network->graph->values.count, sizeof *known);
  TAUTO_NEED_MEMORY(known);
  tauto_status status = find_ports(part, excerpt.network, known);
  tauto_free(known);
  TAUTO_TRY(status);
  excerpt.inputs = &part->inputs;
  excerpt.outputs = &part->outputs;
  return part->outputs.count ? tauto_excerpt_engine(&excerpt, &part->engine) : TAUTO_OK;
}

void tauto_part_close(tauto_part *part) {
  tauto_engine_free(part->engine);
  tauto_free(part->inputs.items);
  tauto_free(part->outputs.items);
  *part = (tauto_part){0};
}

tauto_status tauto_part_run(const tauto_part *part, const tauto_network *network, tauto_tensor *tensors) {
  tauto_tensor *in = tauto_alloc(part->inputs.count + part->outputs.count + 1, sizeof *in);
  TAUTO_NEED_MEMORY(in);
  tauto_tensor *out = in + part->inputs.count;
  for (size_t i = 0; i < part->inputs.count; i++) in[i] = tensors[network->place_of[part->inputs.items[i]->id]];
  tauto_status status = part->engine ? tauto_engine_run(part->engine, in, out, NULL) : TAUTO_OK;
  for (size_t i = 0; i < part->inputs.count; i++)
    if (network->last_reader[part->inputs.items[i]->id] < part->end)
      tauto_tensor_release(&tensors[network->place_of[part->inputs.items[i]->id]]);
  for (size_t i = 0; i < part->outputs.count && status == TAUTO_OK; i++)
    tensors[network->place_of[part->outputs.items[i]->id]] = out[i];
  tauto_free(in);
  return status;
}

tauto_status tauto_sweep_add(tauto_sweep *sweep, const tauto_tensor *inputs) {
  const tauto_graph *graph = sweep->network->graph;
  TAUTO_NEED_MEMORY(TAUTO_PUSH(sweep->samples, NULL));
  tauto_tensor *tensors = tauto_alloc(sweep->network->place_count, sizeof *tensors);
  sweep->samples.count -= !tensors;
  TAUTO_NEED_MEMORY(tensors);
  sweep->samples.items[sweep->samples.count - 1] = tensors;
  for (size_t i = 0; i < graph->inputs.count; i++) tensors[i] = tauto_tensor_share(&inputs[i]);
  return TAUTO_OK;
}

static void keep_first(tauto_sweep *sweep, size_t count) {
  while (sweep->samples.count > count) {
    tauto_tensor *tensors = sweep->samples.items[--sweep->samples.count];
    tauto_release_all(tensors, sweep->network->place_count);
    tauto_free(tensors);
  }
}

static tauto_status run_samples(tauto_sweep *sweep, const tauto_part *part) {
  enum { FEWEST_SAMPLES = 2, MOST_BYTES = 1 << 28 };
  size_t bytes = 0;
  for (size_t sample = 0; sample < sweep->samples.count; sample++) {
    tauto_tensor *tensors = sweep->samples.items[sample];
    TAUTO_TRY(tauto_part_run(part, sweep->network, tensors));
    for (size_t i = 0; i < sweep->network->place_count; i++)
      bytes += tensors[i].data ? tauto_tensor_bytes(&tensors[i]) : 0;
    if (bytes > MOST_BYTES && sample + 1 >= FEWEST_SAMPLES) keep_first(sweep, sample + 1);
  }
  return TAUTO_OK;
}

tauto_status tauto_sweep_advance(tauto_sweep *sweep, size_t end) {
  if (end <= sweep->done) return TAUTO_OK;
  tauto_part part;
  tauto_status status =
      tauto_part_open(&part, (tauto_excerpt){.network = sweep->network, .first = sweep->done, .end = end});
  if (status == TAUTO_OK) status = run_samples(sweep, &part);
  tauto_part_close(&part);
  sweep->done = end;
  return status;
}

void tauto_sweep_close(tauto_sweep *sweep) {
  keep_first(sweep, 0);
  tauto_free(sweep->samples.items);
}
