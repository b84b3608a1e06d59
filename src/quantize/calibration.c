#include "quantize/calibration.h"

#include <math.h>

#include "quantize/qdq.h"
#include "quantize/samples.h"
#include "verify/evaluate/evaluator.h"

/* The second sample is held out, so that two are enough, and from there on one in so many. The number is prime, so as
 * not to fall in step with data that repeat. */
enum { HOLD_OUT_EVERY = 7 };

typedef struct {
  tauto_quantize_job *job;
  tauto_engine *engine;
  tauto_value_list taps; /* the watched values, and then the state */
  tauto_arrays *results;
  int64_t samples;
  size_t capacity;
  uint64_t random;
} pass;

static const char *name_of(const tauto_value *value) { return value->producer ? value->producer->source : value->name; }

static tauto_status widen_extremes(const tauto_channels *channels, const tauto_value *value,
                                   const tauto_tensor *tensor) {
  tauto_channel_span span = channels->of_value[value->id];
  int64_t run = tauto_product(tensor->dims + span.axis + 1, tensor->rank - span.axis - 1);
  const float *x = tensor->data;
  bool finite = true;
  for (int64_t first = 0, channel = 0; first < tensor->count; first += run, channel = (channel + 1) % span.count) {
    tauto_channel *slot = &channels->slots[span.first + channel];
    float lowest = 0, highest = 0;
    for (int64_t i = first; i < first + run; i++) {
      lowest = x[i] < lowest ? x[i] : lowest;
      highest = x[i] > highest ? x[i] : highest;
      finite &= isfinite(x[i]) != 0;
    }
    slot->lowest = lowest < slot->lowest ? lowest : slot->lowest;
    slot->highest = highest > slot->highest ? highest : slot->highest;
    highest = highest > -lowest ? highest : -lowest;
    slot->latest = highest > slot->latest ? highest : slot->latest;
  }
  for (tauto_channel *slot = channels->slots + span.first; slot < channels->slots + span.first + span.count; slot++) {
    slot->peak_sum += slot->latest;
    slot->latest = 0;
  }
  TAUTO_REQUIRE(finite, TAUTO_BAD_INPUT, "the float model gives NaN or an infinity at \"%s\", which then has no range",
                name_of(value));
  return TAUTO_OK;
}

/* Reservoir sampling: each sample that was offered is as likely to be kept as any other. It takes the sample over. */
static tauto_status offer(pass *p, tauto_sample_set *set, size_t capacity, tauto_arrays *sample) {
  size_t at = (size_t)(tauto_random_bits(&p->random) % (uint64_t)++set->offered);
  if (set->kept.count < capacity) {
    if (TAUTO_PUSH(set->kept, sample)) return TAUTO_OK;
    tauto_arrays_free(sample);
    return tauto_no_memory();
  }
  tauto_arrays_free(at < capacity ? set->kept.items[at] : sample);
  if (at < capacity) set->kept.items[at] = sample;
  return TAUTO_OK;
}

static size_t capacity_for(const tauto_arrays *sample) {
  enum { FEWEST = 32, MOST = 256, BYTES = 1 << 23 };
  size_t bytes = 1;
  for (size_t i = 0; i < sample->count; i++) bytes += tauto_tensor_bytes(&sample->tensors[i]);
  return (size_t)tauto_clamp((int64_t)(BYTES / bytes), FEWEST, MOST);
}

static tauto_status take(void *context, const tauto_tensor *inputs, double share) {
  pass *p = context;
  tauto_quantize_job *job = p->job;
  const tauto_graph *graph = job->network.graph;
  size_t own = tauto_own_inputs(graph), watched = job->channels.watched_count;
  tauto_show_progress(job, "calibrating", share);
  tauto_arrays *sample = tauto_arrays_new(NULL, graph->inputs.count, 0);
  TAUTO_NEED_MEMORY(sample);
  const tauto_tensor *state = p->samples ? p->results->tensors + watched : graph->state.items;
  for (size_t i = 0; i < sample->count; i++)
    sample->tensors[i] = tauto_tensor_share(i < own ? &inputs[i] : &state[i - own]);
  if (!p->samples) p->capacity = capacity_for(sample);
  bool held_out = p->samples++ % HOLD_OUT_EVERY == 1;
  tauto_release_all(p->results->tensors, p->results->count);
  tauto_status status = tauto_engine_run(p->engine, sample->tensors, p->results->tensors, NULL);
  for (size_t i = 0; i < watched && !held_out && status == TAUTO_OK; i++)
    status = widen_extremes(&job->channels, p->taps.items[i], &p->results->tensors[i]);
  if (status == TAUTO_OK)
    return held_out ? offer(p, &job->held_out, p->capacity / 2, sample)
                    : offer(p, &job->calibration, p->capacity, sample);
  tauto_arrays_free(sample);
  return status;
}

static tauto_status run_pass(pass *p, const tauto_model *model) {
  const tauto_quantize_job *job = p->job;
  const tauto_graph *graph = job->network.graph;
  for (size_t i = 0; i < job->channels.watched_count; i++)
    TAUTO_NEED_MEMORY(TAUTO_PUSH(p->taps, job->channels.watched[i]));
  for (size_t i = 0; i < graph->state.count; i++)
    TAUTO_NEED_MEMORY(TAUTO_PUSH(p->taps, tauto_graph_state(graph, i).output));
  TAUTO_NEED_MEMORY(p->results = tauto_arrays_new(NULL, p->taps.count, 0));
  TAUTO_TRY(tauto_excerpt_engine(&(tauto_excerpt){.network = &job->network, .outputs = &p->taps}, &p->engine));
  return tauto_read_samples(model, job->options, (tauto_sample_taker){.take = take, .context = p});
}

tauto_status tauto_calibrate(tauto_quantize_job *job, const tauto_model *model) {
  pass p = {.job = job};
  tauto_status status = run_pass(&p, model);
  tauto_arrays_free(p.results);
  tauto_engine_free(p.engine);
  tauto_free(p.taps.items);
  return status;
}

void tauto_sample_set_free(tauto_sample_set *set) {
  for (size_t i = 0; i < set->kept.count; i++) tauto_arrays_free(set->kept.items[i]);
  tauto_free(set->kept.items);
}
