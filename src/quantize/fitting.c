#include "quantize/fitting.h"

#include "quantize/rounding.h"
#include "quantize/sweep.h"

/* `tensors` has room for one of each sample. */
static tauto_status fit_all(tauto_quantize_job *job, tauto_sweep *sweep, tauto_threads *threads,
                            tauto_tensor *tensors) {
  const tauto_network *network = &job->network;
  for (size_t sample = 0; sample < job->calibration.kept.count; sample++)
    TAUTO_TRY(tauto_sweep_add(sweep, job->calibration.kept.items[sample]->tensors));
  for (size_t i = 0; i < network->layers.count; i++) {
    tauto_layer *layer = &network->layers.items[i];
    tauto_show_progress(job, "rounding weights", (double)i / (double)network->layers.count);
    if (!layer->weights) continue;
    TAUTO_TRY(tauto_sweep_advance(sweep, layer->position));
    size_t x = layer->node->in[0]->id;
    for (size_t sample = 0; sample < sweep->samples.count; sample++)
      tensors[sample] = sweep->samples.items[sample][network->place_of[x]];
    tauto_layer_inputs inputs = {.tensors = tensors,
                                 .count = sweep->samples.count,
                                 .gains = network->gains[x],
                                 .quantizer = job->quantizers.of_value[x]};
    TAUTO_TRY(tauto_round_by_error(layer, &inputs, threads));
  }
  return TAUTO_OK;
}

tauto_status tauto_fit_layers(tauto_quantize_job *job) {
  int count = tauto_threads_wanted(job->network.threads);
  tauto_threads *threads;
  TAUTO_TRY(tauto_threads_new(count, &threads));
  tauto_sweep sweep = {.network = &job->network};
  tauto_tensor *tensors = tauto_alloc(job->calibration.kept.count, sizeof *tensors);
  tauto_status status = tensors ? fit_all(job, &sweep, threads, tensors) : tauto_no_memory();
  tauto_free(tensors);
  tauto_sweep_close(&sweep);
  tauto_threads_free(threads);
  return status;
}
