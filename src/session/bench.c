#include "session/bench.h"

#include <math.h>
#include <stdlib.h>

#include "base/os/clock.h"
#include "model/arrays.h"
#include "session/trace.h"

enum { DEFAULT_WARMUP = 3, FEWEST_RUNS = 3, MOST_RUNS = 1000000, MOST_PROFILED_RUNS = 200 };

typedef TAUTO_LIST(double) timings;

typedef struct {
  json_object *row;
  double flops;
  timings seconds;
} step_record;

typedef struct {
  tauto_session *session;
  const tauto_array *inputs;
  size_t input_count;
  tauto_arrays *random_inputs;
  tauto_report report;
  timings runs;
  TAUTO_LIST(step_record) steps;
  size_t next_step;
  json_object *rows;
  double flops;
} bench;

/* Floats are uniform from -1 to 1. Integers are 0 or 1, which most models that index with them accept. */
static tauto_status make_random(const tauto_port *port, uint64_t *seed, tauto_tensor *tensor) {
  int64_t dims[TAUTO_MAX_RANK];
  bool sized = port->rank >= 0;
  for (int axis = 0; axis < port->rank; axis++) {
    dims[axis] = axis == 0 && port->dims[axis] < 0 ? 1 : port->dims[axis];
    sized = sized && dims[axis] >= 0;
  }
  TAUTO_REQUIRE(sized, TAUTO_BAD_ARGUMENT, "input \"%s\" is %s: to time it, give its shape or an array", port->name,
                tauto_port_show(port).chars);
  TAUTO_REQUIRE(tauto_dtype_in(port->dtype, TAUTO_COMPUTABLE), TAUTO_UNSUPPORTED,
                "input \"%s\" is %s, which cannot be made at random", port->name, tauto_port_show(port).chars);
  TAUTO_TRY(tauto_tensor_new(tensor, port->dtype, port->rank, dims));
  bool floats = tauto_dtype_in(port->dtype, TAUTO_FLOATS);
  for (int64_t at = 0; at < tensor->count; at++) {
    uint64_t bits = tauto_random_bits(seed);
    tauto_set_real(tensor, at, floats ? (double)(bits >> 11) * 0x1p-52 - 1 : (double)(bits & 1));
  }
  return TAUTO_OK;
}

static tauto_status make_inputs(bench *b) {
  const tauto_interface *interface = &b->session->interface;
  uint64_t seed = 0;
  TAUTO_NEED_MEMORY(b->random_inputs = tauto_arrays_new(NULL, interface->input_count, 0));
  for (size_t i = 0; i < interface->input_count; i++) {
    TAUTO_TRY(make_random(&interface->inputs[i], &seed, &b->random_inputs->tensors[i]));
    tauto_arrays_publish(b->random_inputs, i, NULL);
    b->random_inputs->items[i].name = interface->inputs[i].name;
  }
  b->inputs = b->random_inputs->items;
  b->input_count = interface->input_count;
  return TAUTO_OK;
}

static tauto_status run_once(bench *b, void (*on_step)(void *, const tauto_step_report *)) {
  tauto_arrays *outputs;
  b->next_step = 0;
  tauto_run_watcher watcher = {.observer = {.step = on_step, .context = b}};
  TAUTO_TRY(tauto_session_watch(b->session, b->inputs, b->input_count, false, on_step ? &watcher : NULL, &outputs));
  tauto_arrays_free(outputs);
  return TAUTO_OK;
}

static void count_flops(void *context, const tauto_step_report *step) { ((bench *)context)->flops += step->flops; }

/* The inputs and the state never change, so every run takes the same steps. */
static void record_step(void *context, const tauto_step_report *step) {
  bench *b = context;
  tauto_report *report = &b->report;
  if (report->failed) return;
  if (b->next_step == b->steps.count) {
    step_record record = {.row = tauto_put_step(report, b->rows, step), .flops = step->flops};
    if (!TAUTO_PUSH(b->steps, record)) report->failed = true;
  }
  if (!report->failed && !TAUTO_PUSH(b->steps.items[b->next_step].seconds, step->seconds)) report->failed = true;
  b->next_step++;
}

static int ascending(const void *a, const void *b) {
  double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

static void sort(timings *times) { qsort(times->items, times->count, sizeof *times->items, ascending); }

static double quantile(const timings *sorted, double share) {
  double position = share * (double)(sorted->count - 1), low = sorted->items[(size_t)position];
  return low + (position - floor(position)) * (sorted->items[(size_t)ceil(position)] - low);
}

static void put_speed(tauto_report *report, json_object *object, double flops, double seconds) {
  tauto_put_number(report, object, "median_ms", 1e3 * seconds);
  tauto_put_number(report, object, "gflops", 1e-9 * flops / seconds);
}

static tauto_status time_runs(bench *b, double seconds) {
  static const struct {
    const char *key;
    double share;
  } spread[] = {{"min_ms", 0}, {"p10_ms", 0.1}, {"p90_ms", 0.9}, {"max_ms", 1}};
  for (double spent = 0; b->runs.count < FEWEST_RUNS || (spent < seconds && b->runs.count < MOST_RUNS);) {
    double start = tauto_now();
    TAUTO_TRY(run_once(b, NULL));
    double taken = tauto_now() - start;
    TAUTO_NEED_MEMORY(TAUTO_PUSH(b->runs, taken));
    spent += taken;
  }
  sort(&b->runs);
  tauto_put_number(&b->report, b->report.root, "runs", (double)b->runs.count);
  tauto_put_number(&b->report, b->report.root, "flops", b->flops);
  put_speed(&b->report, b->report.root, b->flops, quantile(&b->runs, 0.5));
  for (size_t i = 0; i < TAUTO_COUNT(spread); i++)
    tauto_put_number(&b->report, b->report.root, spread[i].key, 1e3 * quantile(&b->runs, spread[i].share));
  return TAUTO_OK;
}

/* In runs of its own, so that the observer does not slow the timed ones. */
static tauto_status time_steps(bench *b) {
  b->rows = tauto_put(&b->report, b->report.root, "steps", json_object_new_array());
  for (size_t i = 0; i < tauto_min_size(b->runs.count, MOST_PROFILED_RUNS); i++) TAUTO_TRY(run_once(b, record_step));
  TAUTO_NEED_MEMORY(!b->report.failed);
  double total = 0;
  for (size_t i = 0; i < b->steps.count; i++) {
    sort(&b->steps.items[i].seconds);
    total += quantile(&b->steps.items[i].seconds, 0.5);
  }
  for (size_t i = 0; i < b->steps.count; i++) {
    const step_record *step = &b->steps.items[i];
    double median = quantile(&step->seconds, 0.5);
    put_speed(&b->report, step->row, step->flops, median);
    tauto_put_number(&b->report, step->row, "percent", 100 * median / total);
  }
  return TAUTO_OK;
}

static void put_setting(bench *b, int warmup) {
  tauto_report *report = &b->report;
  json_object *inputs = tauto_put(report, report->root, "inputs", json_object_new_array());
  for (const tauto_array *x = b->inputs; x < b->inputs + b->input_count; x++) {
    tauto_text text = {0};
    tauto_text_add(&text, "%s %s", x->name ? x->name : b->session->interface.inputs->name, tauto_dtype_name(x->dtype));
    tauto_dims_print(&text, x->dims, x->rank);
    tauto_put_built(report, inputs, NULL, &text);
  }
  tauto_put_text(report, report->root, "isa", tauto_engine_isa(b->session->engine));
  tauto_put_text(report, report->root, "precision", tauto_engine_precision(b->session->engine));
  tauto_put_number(report, report->root, "threads", tauto_engine_threads(b->session->engine));
  tauto_put_number(report, report->root, "warmup", warmup);
}

static tauto_status measure(bench *b, const tauto_bench_options *options) {
  int warmup = options->warmup ? options->warmup : DEFAULT_WARMUP;
  if (!b->input_count) TAUTO_TRY(make_inputs(b));
  for (int i = 0; i < warmup; i++) TAUTO_TRY(run_once(b, i == 0 ? count_flops : NULL));
  put_setting(b, warmup);
  TAUTO_TRY(time_runs(b, options->seconds > 0 ? options->seconds : 1));
  return options->profile ? time_steps(b) : TAUTO_OK;
}

static void print_bench(tauto_text *text, json_object *root) {
  static const tauto_column columns[] = {{"node", "node"},
                                         {"operators", "ops"},
                                         {"kernel", "kernel"},
                                         {"output", "output"},
                                         {"ms", "median_ms", TAUTO_SHOW_THOUSANDTHS},
                                         {"%", "percent", TAUTO_SHOW_TENTHS},
                                         {"FLOPs", "flops", TAUTO_SHOW_ROUNDED},
                                         {"GFLOP/s", "gflops", TAUTO_SHOW_TENTHS}};
  if (json_object_object_get(root, "steps")) {
    tauto_print_table(text, root, "steps", columns, TAUTO_COUNT(columns));
    tauto_text_add(text, "\n");
  }
  tauto_print_fields(text, root,
                     "inputs   {inputs}\n"
                     "kernels  {isa}, threads: {threads}, precision: {precision}\n"
                     "runs     {runs:count} timed, after {warmup} to warm up\n"
                     "median   {median_ms:thousandths} ms, {gflops:tenths} GFLOP/s\n"
                     "spread   {p10_ms:thousandths} to {p90_ms:thousandths} ms for the middle 80%, "
                     "{min_ms:thousandths} to {max_ms:thousandths} ms for all\n");
}

tauto_status tauto_bench(tauto_session *session, const tauto_array *inputs, size_t count,
                         const tauto_bench_options *options, char **report) {
  TAUTO_REQUIRE(options->seconds >= 0 && isfinite(options->seconds) && options->warmup >= 0, TAUTO_BAD_ARGUMENT,
                "the time and the number of warm-up runs must be finite and not negative");
  bench b = {.session = session, .inputs = inputs, .input_count = count, .report = tauto_report_new()};
  tauto_status status = measure(&b, options);
  tauto_status finished =
      tauto_report_finish(&b.report, options->style, print_bench, status == TAUTO_OK ? report : NULL);
  for (size_t i = 0; i < b.steps.count; i++) tauto_free(b.steps.items[i].seconds.items);
  tauto_free(b.steps.items);
  tauto_free(b.runs.items);
  tauto_arrays_free(b.random_inputs);
  return status == TAUTO_OK ? finished : status;
}
