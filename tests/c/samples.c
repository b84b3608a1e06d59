#include "samples.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "kernels/dispatch.h"

sample sample_new(uint64_t seed) { return (sample){.random = seed, .builder = {.graph = tauto_graph_new(NULL)}}; }

void sample_free(sample *s) {
  for (int i = 0; i < s->input_count; i++) tauto_tensor_release(&s->inputs[i]);
  tauto_graph_free(s->builder.graph);
}

int64_t sample_pick(sample *s, int64_t low, int64_t high) {
  return low + (int64_t)(tauto_random_bits(&s->random) % (uint64_t)(high - low + 1));
}

static void fill(sample *s, const tauto_tensor *tensor, double scale) {
  for (int64_t i = 0; i < tensor->count; i++) {
    tauto_set_real(tensor, i, (double)sample_pick(s, -999999, 999999) * 1e-6 * scale);
    if (s->bfloat16 && tensor->dtype == TAUTO_FLOAT32) ((uint32_t *)tensor->data)[i] &= 0xFFFF0000U;
  }
}

static void fill_integers(sample *s, const tauto_tensor *tensor) {
  uint64_t top = (uint64_t)1 << (tauto_dtype_bits(tensor->dtype) - 1);
  for (int64_t i = 0; i < tensor->count; i++) {
    uint64_t bits = tauto_random_bits(&s->random), kind = bits % 8;
    int64_t number = kind == 0 ? (int64_t)bits : kind == 1 ? (int64_t)(top - bits / 8 % 2) : sample_pick(s, -3, 3);
    tauto_set_int(tensor, i, tensor->dtype == TAUTO_BOOL ? (int64_t)kind % 2 : number);
  }
}

tauto_value *sample_input(sample *s, int rank, const int64_t *dims) {
  return sample_typed_input(s, TAUTO_FLOAT32, rank, dims);
}

tauto_value *sample_typed_input(sample *s, tauto_dtype dtype, int rank, const int64_t *dims) {
  static const double poisons[] = {NAN, INFINITY, -INFINITY, -0.0, 1e-41};
  tauto_tensor *tensor = &s->inputs[s->input_count];
  if (!tauto_builder_check(&s->builder, tauto_tensor_new(tensor, dtype, rank, dims))) return NULL;
  s->input_count++;
  if (dtype == TAUTO_FLOAT32)
    fill(s, tensor, 2);
  else
    fill_integers(s, tensor);
  for (size_t i = 0; s->poisoned && dtype == TAUTO_FLOAT32 && tensor->count && i < TAUTO_COUNT(poisons); i++) {
    int64_t at = sample_pick(s, 0, tensor->count - 1);
    tauto_set_real(tensor, at, poisons[i]);
    if (i == 0) ((uint32_t *)tensor->data)[at] = 0xFFC12345; /* a NaN that is not the canonical one */
  }
  tauto_type type = tauto_type_of(tensor);
  if (s->batched) type.dims[0] = tauto_dim_symbol(s->builder.graph->symbols, "N");
  return tauto_graph_add_input(s->builder.graph, "x", &type);
}

tauto_value *sample_weights(sample *s, int rank, const int64_t *dims, double scale) {
  tauto_value *weights = tauto_const_new(&s->builder, TAUTO_FLOAT32, rank, dims);
  if (weights) fill(s, weights->constant, scale);
  return weights;
}

void sample_finish(sample *s, tauto_value *output) {
  if (s->builder.status == TAUTO_OK) s->builder.status = tauto_graph_set_outputs(s->builder.graph, &output, NULL, 1);
}

static tauto_status run_observed(const tauto_graph *graph, tauto_engine_options options, const tauto_tensor *inputs,
                                 tauto_tensor *output, const tauto_observer *observer) {
  tauto_engine *engine;
  TAUTO_TRY(tauto_engine_new(graph, &options, &engine));
  tauto_status status = tauto_engine_run(engine, inputs, output, observer);
  tauto_engine_free(engine);
  return status;
}

tauto_status run_graph(const tauto_graph *graph, tauto_engine_options options, const tauto_tensor *inputs,
                       tauto_tensor *output) {
  return run_observed(graph, options, inputs, output, NULL);
}

tauto_status check_close(const tauto_tensor *got, const tauto_tensor *expected, double tolerance) {
  TAUTO_REQUIRE(tauto_tensor_same_shape(got, expected), TAUTO_INTERNAL, "%s, expected %s", tauto_tensor_show(got).chars,
                tauto_tensor_show(expected).chars);
  if (!tauto_dtype_in(expected->dtype, TAUTO_FLOATS)) {
    TAUTO_REQUIRE(tauto_tensor_equal(got, expected), TAUTO_INTERNAL, "%s differs", tauto_tensor_show(got).chars);
    return TAUTO_OK;
  }
  double largest = 1; /* the inputs' own size, for outputs that are small only through cancellation */
  for (int64_t i = 0; i < expected->count; i++)
    if (isfinite((float)tauto_get_real(expected, i))) largest = fmax(largest, fabs(tauto_get_real(expected, i)));
  for (int64_t i = 0; i < expected->count; i++) {
    double a = tauto_get_real(got, i), b = (float)tauto_get_real(expected, i);
    TAUTO_REQUIRE(a == b || (isnan(a) && isnan(b)) || fabs(a - b) <= tolerance * largest, TAUTO_INTERNAL,
                  "element %" PRId64 " of %s is %.9g, expected %.9g", i, tauto_tensor_show(got).chars, a, b);
  }
  return TAUTO_OK;
}

typedef struct {
  const char *wanted;
  bool reached, on_reference;
} kernels_seen;

static void note_kernel(void *context, const tauto_step_report *report) {
  kernels_seen *seen = context;
  seen->on_reference |= strcmp(report->kernel, "reference") == 0 && tauto_type_elements(report->output) > 0;
  seen->reached |= !seen->wanted || strcmp(report->kernel, seen->wanted) == 0;
}

static tauto_status check_same_bits(const sample *s, tauto_engine_options options, const tauto_tensor *inputs,
                                    const tauto_tensor *expected) {
  tauto_tensor got;
  options.bfloat16 = s->bfloat16;
  TAUTO_TRY(run_graph(s->builder.graph, options, inputs, &got));
  bool same = tauto_tensor_equal(&got, expected);
  tauto_tensor_release(&got);
  TAUTO_REQUIRE(same, TAUTO_INTERNAL, "other bits with %s on %d threads", options.isa ? options.isa : "one sample",
                options.threads);
  return TAUTO_OK;
}

static tauto_tensor last_sample(tauto_tensor batch) {
  int64_t each = batch.count / batch.dims[0];
  batch.data = (char *)batch.data + (size_t)(batch.count - each) * tauto_dtype_size(batch.dtype);
  batch.count = each;
  batch.dims[0] = 1;
  return batch;
}

static const char *const instruction_sets[] = {"avx512", "avx2", "neon", "portable"};
/* These differ from the others only in extensions, so only the families that have kernels for those try them. */
static const char *const extended_sets[] = {"amx", "avx512-base", "avx-vnni", "neon-dot", "neon-base"};
/* The portable builds of extensions, in which C models stand for the instructions. */
extern const tauto_isa tauto_isa_dot_portable, tauto_isa_depthwise_dots_portable, tauto_isa_amx_int8_portable,
    tauto_isa_avx512_bf16_portable, tauto_isa_amx_bf16_portable;
static const tauto_isa *const models[] = {&tauto_isa_dot_portable,      &tauto_isa_depthwise_dots_portable,
                                          &tauto_isa_amx_int8_portable, &tauto_isa_avx512_bf16_portable,
                                          &tauto_isa_amx_bf16_portable, NULL};

static tauto_status check_extensions(const sample *s, const tauto_tensor *expected) {
  tauto_isa isa;
  for (size_t i = 0; i < TAUTO_COUNT(extended_sets); i++)
    if (tauto_isa_select(extended_sets[i], &isa) == TAUTO_OK)
      TAUTO_TRY(check_same_bits(s, (tauto_engine_options){.threads = 2, .isa = isa.name}, s->inputs, expected));
  for (const tauto_isa *const *model = models; *model && !s->hurried; model++) {
    TAUTO_TRY(tauto_isa_select("portable", &isa));
    isa = tauto_isa_assemble((const tauto_isa *const[]){&isa, *model, NULL}, UINT32_MAX);
    isa.name = "a model of an extension";
    TAUTO_TRY(check_same_bits(s, (tauto_engine_options){.threads = 2, .microkernels = &isa}, s->inputs, expected));
  }
  return TAUTO_OK;
}

void print_skipped_instruction_sets(void) {
  for (size_t i = 0; i < TAUTO_COUNT(instruction_sets); i++) {
    tauto_isa isa;
    if (tauto_isa_select(instruction_sets[i], &isa) != TAUTO_OK)
      fprintf(stderr, "Skipped the kernels for %s: %s.\n", instruction_sets[i], tauto_last_error());
  }
}

static tauto_status check_sample(const sample *s, tauto_run_mode reference, tauto_tensor *got, tauto_tensor *truth,
                                 kernels_seen *seen) {
  const tauto_graph *graph = s->builder.graph;
  TAUTO_TRY(s->builder.status);
  TAUTO_TRY(run_graph(graph, (tauto_engine_options){.mode = reference}, s->inputs, truth));
  TAUTO_TRY(run_observed(graph, (tauto_engine_options){.threads = 1, .bfloat16 = s->bfloat16}, s->inputs, got,
                         &(tauto_observer){.step = note_kernel, .context = seen}));
  TAUTO_REQUIRE(!seen->on_reference, TAUTO_INTERNAL, "a node ran on the reference, so no kernel was tested");
  TAUTO_TRY(check_close(got, truth, fmax(s->tolerance, 4e-6)));
  for (size_t i = 0; i < TAUTO_COUNT(instruction_sets); i++) {
    tauto_isa isa;
    if (tauto_isa_select(instruction_sets[i], &isa) != TAUTO_OK) continue;
    if (s->hurried && strcmp(isa.name, "portable") == 0) continue;
    TAUTO_TRY(check_same_bits(s, (tauto_engine_options){.threads = 2 + (int)i % 2, .isa = isa.name}, s->inputs, got));
  }
  if (s->extended) TAUTO_TRY(check_extensions(s, got));
  if (!s->batched) return TAUTO_OK;
  tauto_tensor alone[MOST_INPUTS], expected = last_sample(*got);
  for (int i = 0; i < s->input_count; i++) alone[i] = last_sample(s->inputs[i]);
  return check_same_bits(s, (tauto_engine_options){.threads = 1}, alone, &expected);
}

sample sample_of(const family *f, uint64_t seed) {
  sample s = sample_new(tauto_hash(seed, f->name, strlen(f->name)));
  s.poisoned = seed % 4 == 3;
  s.hurried = seed % 5 != 0;
  sample_finish(&s, f->build(&s));
  return s;
}

tauto_status check_family(const family *f, uint64_t seed, tally *so_far) {
  sample s = sample_of(f, seed);
  tauto_tensor got = {0}, truth = {0};
  kernels_seen seen = {.wanted = f->kernel};
  tauto_status status = check_sample(&s, f->on_levels ? TAUTO_RUN_TYPED : TAUTO_RUN_WIDE, &got, &truth, &seen);
  so_far->seeds++;
  so_far->reached += seen.reached;
  if (status == TAUTO_OK) so_far->digest = tauto_hash(so_far->digest, got.data, tauto_tensor_bytes(&got));
  tauto_tensor_release(&got);
  tauto_tensor_release(&truth);
  sample_free(&s);
  return status == TAUTO_OK ? status : tauto_fail_in(status, "%s, seed %" PRIu64, f->name, seed);
}
