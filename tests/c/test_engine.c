/* Planning, memory, threads and the floating-point environment. */
#include <math.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/os/cpu.h"
#include "engine/plan/cache.h"
#include "samples.h"
#include "testing.h"

/* The linker sends the library's allocations through these. */
static atomic_int allocations;
static atomic_int fail_at = -1;

/* A thread may have itself interrupted at one of its allocations. */
static _Thread_local struct {
  int allocations_left;
  void (*interrupt)(void *context);
  void *context;
} pause_point;

static bool allocation_fails(void) {
  if (pause_point.interrupt && pause_point.allocations_left-- == 0) pause_point.interrupt(pause_point.context);
  return allocations++ == fail_at;
}

#define WRAP(type, name, failure, parameters, ...) \
  type __real_##name parameters;                   \
  type __wrap_##name parameters;                   \
  type __wrap_##name parameters { return allocation_fails() ? (failure) : __real_##name(__VA_ARGS__); }
/* NOLINTBEGIN(bugprone-reserved-identifier) */
WRAP(void *, calloc, NULL, (size_t count, size_t size), count, size)
WRAP(void *, realloc, NULL, (void *old, size_t size), old, size)
WRAP(int, posix_memalign, 1, (void **memory, size_t alignment, size_t size), memory, alignment, size)
/* NOLINTEND(bugprone-reserved-identifier) */

/* Conv, BatchNormalization, Relu, pooling and a softmax, over images of any height. */
static sample small_network(void) {
  sample s = sample_new(1);
  tauto_builder *b = &s.builder;
  tauto_value *x = sample_input(&s, 4, (int64_t[]){1, 3, 40, 24});
  x->type.dims[2] = tauto_dim_symbol(b->graph->symbols, "H");
  tauto_window w = tauto_window_new(2, TAUTO_CHANNELS_FIRST);
  w.kernel[0] = w.kernel[1] = 3;
  w.rule = TAUTO_PAD_SAME;
  tauto_value *y = EMIT_ATTRS(b, conv, &w, x, sample_weights(&s, 4, (int64_t[]){20, 3, 3, 3}, 0.3));
  tauto_value *statistic = EMIT(b, abs, sample_weights(&s, 1, (int64_t[]){20}, 1));
  y = EMIT(b, relu, EMIT(b, batch_norm, y, statistic, statistic, statistic, statistic));
  sample_finish(&s, EMIT_AXIS(b, softmax, 1, EMIT_ATTRS(b, max_pool, &w, y)));
  assert_ok(b->status);
  return s;
}

static tauto_engine *engine_for(const sample *s, int threads) {
  tauto_engine *engine = NULL;
  assert_ok(s->builder.status);
  assert_ok(tauto_engine_new(s->builder.graph, &(tauto_engine_options){.threads = threads}, &engine));
  return engine;
}

static tauto_tensor run(tauto_engine *engine, const tauto_tensor *inputs) {
  tauto_tensor output = {0};
  assert_ok(tauto_engine_run(engine, inputs, &output, NULL));
  return output;
}

static tauto_tensor with_height(tauto_tensor image, int64_t height) {
  image.count = image.count / image.dims[2] * height;
  image.dims[2] = height;
  return image;
}

static void a_warm_run_allocates_nothing(void **state) {
  sample s = small_network();
  tauto_engine *engine = engine_for(&s, 2);
  tauto_tensor y = run(engine, s.inputs);
  tauto_tensor_release(&y);
  int before = allocations;
  y = run(engine, s.inputs);
  assert_true(before > 0);
  assert_int_equal(allocations, before);
  tauto_engine_free(engine);
  assert_true(isfinite(tauto_get_real(&y, y.count - 1))); /* the output outlives its engine */
  tauto_tensor_release(&y);
  sample_free(&s);
}

static void every_failed_allocation_is_an_error_or_harmless(void **state) {
  sample s = small_network();
  tauto_tensor expected, got;
  allocations = 0;
  assert_ok(run_graph(s.builder.graph, (tauto_engine_options){.threads = 1}, s.inputs, &expected));
  int failures = 0;
  for (int at = 0, total = allocations; at < total; at++) {
    allocations = 0;
    fail_at = at;
    tauto_status status = run_graph(s.builder.graph, (tauto_engine_options){.threads = 1}, s.inputs, &got);
    fail_at = -1;
    failures += status != TAUTO_OK;
    if (status == TAUTO_NO_MEMORY) continue;
    assert_ok(status);
    assert_true(tauto_tensor_equal(&got, &expected));
    tauto_tensor_release(&got);
  }
  assert_true(failures > 10);
  tauto_tensor_release(&expected);
  sample_free(&s);
}

enum { HEIGHTS = 20, CALLERS = 4 };

typedef struct {
  tauto_engine *engine;
  tauto_tensor image, expected[HEIGHTS];
  atomic_int started, faults;
} shared_engine;

static void *run_all_heights(void *argument) {
  shared_engine *shared = argument;
  for (int i = 0, first = shared->started++ * 7; i < 5 * HEIGHTS; i++) {
    int which = (first + i) % HEIGHTS;
    tauto_tensor x = with_height(shared->image, which + 1), y = {0};
    shared->faults +=
        tauto_engine_run(shared->engine, &x, &y, NULL) != TAUTO_OK || !tauto_tensor_equal(&y, &shared->expected[which]);
    tauto_tensor_release(&y);
  }
  return NULL;
}

static void threads_share_an_engine_through_many_sizes(void **state) {
  sample s = small_network();
  shared_engine shared = {.engine = engine_for(&s, 2), .image = s.inputs[0]};
  for (int i = 0; i < HEIGHTS; i++) {
    tauto_tensor x = with_height(shared.image, i + 1);
    assert_ok(run_graph(s.builder.graph, (tauto_engine_options){.threads = 1}, &x, &shared.expected[i]));
  }
  pthread_t callers[CALLERS];
  for (int i = 0; i < CALLERS; i++) assert_int_equal(pthread_create(&callers[i], NULL, run_all_heights, &shared), 0);
  for (int i = 0; i < CALLERS; i++) pthread_join(callers[i], NULL);
  assert_int_equal(shared.faults, 0);
  for (int i = 0; i < HEIGHTS; i++) tauto_tensor_release(&shared.expected[i]);
  tauto_engine_free(shared.engine);
  sample_free(&s);
}

static void run_length(tauto_engine *engine, tauto_tensor x, int64_t length) {
  x.dims[0] = x.count = length;
  tauto_tensor y = run(engine, &x);
  assert_int_equal(y.count, length);
  assert_true(tauto_get_real(&y, length - 1) == tauto_get_real(&x, length - 1));
  tauto_tensor_release(&y);
}

enum { FEW = 30, MANY = 300 };

static void *run_all_lengths(void *argument) {
  const shared_engine *shared = argument;
  for (int i = 0; i < 2 * MANY; i++) run_length(shared->engine, shared->image, 1 + i % MANY);
  return NULL;
}

/* The plans for all lengths would take over twice the budget. */
static void plans_are_kept_as_far_as_their_budget_goes(void **state) {
  enum { NODES = 200 };
  sample s = sample_new(9);
  tauto_value *y = sample_input(&s, 1, (int64_t[]){MANY});
  y->type.dims[0] = tauto_dim_symbol(s.builder.graph->symbols, "L");
  for (int i = 0; i < NODES; i++) y = EMIT_AXIS(&s.builder, concat, 0, EMIT(&s.builder, neg, y));
  sample_finish(&s, y);
  tauto_engine *engine = NULL;
  assert_ok(tauto_engine_new(s.builder.graph, &(tauto_engine_options){.threads = 1, .mode = TAUTO_RUN_TYPED}, &engine));
  size_t left = tauto_memory_left();
  for (int length = 1; length <= FEW; length++) run_length(engine, s.inputs[0], length);
  size_t tried = tauto_memory_left();
  for (int length = 1; length <= FEW; length++) run_length(engine, s.inputs[0], length);
  size_t planned = tauto_memory_left();
  assert_in_range(left - tried, 0, (left - planned) / 2); /* sizes that came once left few plans behind */
  int before = allocations;
  for (int length = 1; length <= FEW; length++) run_length(engine, s.inputs[0], length);
  assert_in_range(allocations - before, 0, 3 * FEW); /* at most the tensors, which a plan would far exceed */
  assert_true((left - planned) / FEW * MANY > 2 * (size_t)TAUTO_PLAN_BUDGET);
  shared_engine shared = {.engine = engine, .image = s.inputs[0]};
  pthread_t other; /* so that plans are evicted while they run */
  assert_int_equal(pthread_create(&other, NULL, run_all_lengths, &shared), 0);
  run_all_lengths(&shared);
  pthread_join(other, NULL);
  assert_in_range(left - tauto_memory_left(), TAUTO_PLAN_BUDGET / 2, TAUTO_PLAN_BUDGET * 3 / 2);
  tauto_engine_free(engine);
  sample_free(&s);
}

/* The heights that have a plan already, that a paused thread is planning, and that nobody has planned yet. */
enum { WARM, PAUSED, COLD, ROLES };
static const int64_t role_heights[ROLES] = {[WARM] = 1, [PAUSED] = 24, [COLD] = 20};

static bool gives_expected(shared_engine *shared, int role) {
  tauto_tensor x = with_height(shared->image, role_heights[role]), y = {0};
  bool right =
      tauto_engine_run(shared->engine, &x, &y, NULL) == TAUTO_OK && tauto_tensor_equal(&y, &shared->expected[role]);
  tauto_tensor_release(&y);
  return right;
}

static void *run_every_role(void *argument) {
  shared_engine *shared = argument;
  shared->faults += !gives_expected(shared, WARM) || !gives_expected(shared, COLD) || !gives_expected(shared, PAUSED);
  return NULL;
}

static void wait_for_another_thread(void *shared) {
  pthread_t other;
  assert_int_equal(pthread_create(&other, NULL, run_every_role, shared), 0);
  pthread_join(other, NULL);
  ((shared_engine *)shared)->started++;
}

static void count_winograd_steps(void *count, const tauto_step_report *report) {
  *(int *)count += strcmp(report->kernel, "winograd") == 0;
}

/* The first run at a new size stands still at each of its allocations in turn, until another thread has finished runs
 * at other sizes and at the same. Any lock that they shared would be a deadlock, which the alarm turns into a failure.
 * The convolution is Winograd's but at the warm size, so the threads also race to cache its transformed weights. */
static void planning_stops_no_other_run(void **state) {
  sample s = sample_new(8);
  tauto_value *x = sample_input(&s, 4, (int64_t[]){1, 16, role_heights[PAUSED], 32});
  x->type.dims[2] = tauto_dim_symbol(s.builder.graph->symbols, "H");
  tauto_window w = tauto_window_new(2, TAUTO_CHANNELS_FIRST);
  w.kernel[0] = w.kernel[1] = 3;
  w.rule = TAUTO_PAD_SAME;
  sample_finish(&s, EMIT_ATTRS(&s.builder, conv, &w, x, sample_weights(&s, 4, (int64_t[]){16, 16, 3, 3}, 0.1)));
  shared_engine shared = {.engine = engine_for(&s, 1), .image = s.inputs[0]};
  for (int role = 0; role < ROLES; role++) {
    int steps = 0;
    tauto_tensor image = with_height(shared.image, role_heights[role]);
    tauto_observer observer = {.step = count_winograd_steps, .context = &steps};
    assert_ok(tauto_engine_run(shared.engine, &image, &shared.expected[role], &observer));
    assert_int_equal(steps, role != WARM);
  }
  tauto_engine_free(shared.engine);
  alarm(120);
  for (int at = 0; shared.started == at; at++) {
    shared.engine = engine_for(&s, 1);
    assert_true(gives_expected(&shared, WARM));
    pause_point.allocations_left = at;
    pause_point.context = &shared;
    pause_point.interrupt = wait_for_another_thread;
    bool right = gives_expected(&shared, PAUSED);
    pause_point.interrupt = NULL;
    assert_true(right);
    tauto_engine_free(shared.engine);
  }
  alarm(0);
  assert_true(shared.started > 5);
  assert_int_equal(shared.faults, 0);
  for (int role = 0; role < ROLES; role++) tauto_tensor_release(&shared.expected[role]);
  sample_free(&s);
}

static void an_engine_survives_fork(void **state) {
  sample s = small_network();
  tauto_engine *engine = engine_for(&s, 3);
  tauto_tensor y = run(engine, s.inputs), again;
  pid_t child = fork();
  if (child == 0) {
    alarm(20);
    bool same = tauto_engine_run(engine, s.inputs, &again, NULL) == TAUTO_OK && tauto_tensor_equal(&y, &again);
    tauto_engine_free(engine);
    _exit(!same);
  }
  int status = -1;
  waitpid(child, &status, 0);
  assert_int_equal(status, 0);
  tauto_tensor_release(&y);
  tauto_engine_free(engine);
  sample_free(&s);
}

static void the_callers_float_mode_is_ignored_and_kept(void **state) {
#ifdef __x86_64__
  const uint64_t flush_and_round_up = 0x1F80 | 0x8040 | 0x4000;
#else
  const uint64_t flush_and_round_up = 1 << 24 | 1 << 22;
#endif
  sample s = sample_new(2);
  tauto_value *x = sample_input(&s, 1, (int64_t[]){2});
  memcpy(s.inputs[0].data, (float[]){0x1p-140F, 5}, 2 * sizeof(float));
  sample_finish(&s, EMIT_SCALAR(&s.builder, div, x, 3));
  tauto_tensor y;
  uint64_t own = tauto_float_mode_enter();
  tauto_float_mode_leave(flush_and_round_up);
  tauto_status status = run_graph(s.builder.graph, (tauto_engine_options){0}, s.inputs, &y);
  uint64_t after = tauto_float_mode_enter();
  tauto_float_mode_leave(own);
  assert_ok(status);
  assert_int_equal(after, flush_and_round_up);
  const float expected[] = {0x1p-140F / 3, 5.0F / 3};
  assert_memory_equal(y.data, expected, sizeof expected);
  tauto_tensor_release(&y);
  sample_free(&s);
}

static void shapes_may_be_computed_from_data(void **state) {
  sample s = sample_new(3);
  tauto_builder *b = &s.builder;
  tauto_value *x = sample_input(&s, 1, (int64_t[]){12}), *sizes = sample_input(&s, 1, (int64_t[]){2});
  tauto_value *y = EMIT(b, reshape, EMIT(b, neg, x), tauto_emit_cast(b, sizes, TAUTO_INT64));
  sample_finish(&s, tauto_emit_transpose(b, y, &(tauto_ints){.count = 2, .at = {1, 0}}));
  tauto_engine *engine = engine_for(&s, 1);
  float *wanted = s.inputs[1].data;
  for (int rows = 2; rows <= 4; rows++) {
    wanted[0] = (float)rows;
    wanted[1] = -1;
    tauto_tensor got = run(engine, s.inputs);
    assert_int_equal(got.dims[1], rows);
    assert_true(tauto_get_real(&got, 1) == -tauto_get_real(s.inputs, 12 / rows));
    tauto_tensor_release(&got);
  }
  wanted[0] = 5;
  assert_int_equal(tauto_engine_run(engine, s.inputs, &(tauto_tensor){0}, NULL), TAUTO_BAD_INPUT);
  assert_non_null(strstr(tauto_last_error(), "float32[12] cannot be reshaped"));
  tauto_engine_free(engine);
  sample_free(&s);
}

/* The Expand after the Slice takes its size from the Shape before it, which lies in another segment. */
static void a_slice_that_moves_with_the_data_makes_no_new_plans(void **state) {
  enum { LENGTH = 40, WIDTH = 3 };
  sample s = sample_new(10);
  tauto_builder *b = &s.builder;
  tauto_value *x = sample_input(&s, 2, (int64_t[]){LENGTH, WIDTH}), *at = sample_input(&s, 1, (int64_t[]){1});
  x->type.dims[1] = tauto_dim_symbol(b->graph->symbols, "W");
  tauto_value *shape = EMIT(b, shape, x), *start = tauto_emit_cast(b, at, TAUTO_INT64);
  tauto_value *end = EMIT_SCALAR(b, add, start, 2), *rows = EMIT(b, slice, x, start, end);
  tauto_value *width = EMIT(b, gather, shape, CONST_INTS(b, 1)), *twice = EMIT_SCALAR(b, mul, width, 2);
  tauto_value *zeros = EMIT(b, expand, tauto_const_like(b, x, 0), twice);
  sample_finish(&s, EMIT(b, sub, zeros, EMIT_RESHAPE(b, rows, -1)));
  tauto_engine *engine = engine_for(&s, 1);
  int warm = 0;
  for (int row = 0; row + 2 <= LENGTH; row++) {
    tauto_set_real(&s.inputs[1], 0, row);
    tauto_tensor y = run(engine, s.inputs);
    assert_true(y.rank == 1 && y.count == 2 * WIDTH);
    for (int i = 0; i < y.count; i++) assert_true(tauto_get_real(&y, i) == -tauto_get_real(s.inputs, row * WIDTH + i));
    tauto_tensor_release(&y);
    if (!row) warm = allocations;
  }
  assert_int_equal(allocations, warm);
  tauto_set_real(&s.inputs[1], 0, LENGTH - 1);
  assert_int_equal(tauto_engine_run(engine, s.inputs, &(tauto_tensor){0}, NULL), TAUTO_BAD_INPUT);
  tauto_engine_free(engine);
  sample_free(&s);
}

static void note_settled_step(void *context, const tauto_step_report *report) {
  if (strcmp(report->ops, "Softmax") == 0) *(const tauto_type **)context = report->output;
}

/* A step reports the type that its plan holds, so the same address means the same plan. */
static void nodes_of_fixed_sizes_keep_their_plan_while_a_cache_grows(void **state) {
  enum { LONGEST = 5, WIDTH = 7, LAYERS = 20 };
  sample s = sample_new(11);
  tauto_builder *b = &s.builder;
  tauto_value *y = sample_input(&s, 2, (int64_t[]){1, WIDTH}), *past = sample_input(&s, 2, (int64_t[]){LONGEST, WIDTH});
  past->type.dims[0] = tauto_dim_symbol(b->graph->symbols, "T");
  tauto_value *early = EMIT(b, neg, past);
  for (int i = 0; i < LAYERS; i++) y = EMIT(b, tanh, y);
  y = EMIT_AXIS(b, softmax, 1, y);
  sample_finish(&s, EMIT_AXIS(b, concat, 0, early, y));
  tauto_engine *engine = engine_for(&s, 1);
  const tauto_type *first = NULL, *latest = NULL;
  for (int64_t length = 1; length <= LONGEST; length++) {
    tauto_tensor inputs[] = {s.inputs[0], s.inputs[1]}, got, expected;
    inputs[1].dims[0] = length;
    inputs[1].count = length * WIDTH;
    assert_ok(tauto_engine_run(engine, inputs, &got, &(tauto_observer){.step = note_settled_step, .context = &latest}));
    if (!first) first = latest;
    assert_true(latest && latest == first);
    assert_ok(run_graph(b->graph, (tauto_engine_options){.mode = TAUTO_RUN_WIDE}, inputs, &expected));
    assert_true(tauto_tensor_same_shape(&got, &expected));
    for (int64_t i = 0; i < got.count; i++)
      assert_true(fabs(tauto_get_real(&got, i) - tauto_get_real(&expected, i)) < 1e-6);
    tauto_tensor_release(&got);
    tauto_tensor_release(&expected);
  }
  tauto_engine_free(engine);
  sample_free(&s);
}

static void a_padded_tap_adds_nothing_even_with_an_infinite_weight(void **state) {
  sample s = sample_new(4);
  tauto_value *x = sample_input(&s, 3, (int64_t[]){1, 1, 2}), *weights = sample_weights(&s, 3, (int64_t[]){1, 1, 2}, 1);
  memcpy(s.inputs[0].data, (float[]){2, 3}, 2 * sizeof(float));
  memcpy(weights->constant->data, (float[]){INFINITY, 5}, 2 * sizeof(float));
  tauto_window w = tauto_window_new(1, TAUTO_CHANNELS_FIRST);
  w.kernel[0] = 2;
  w.begin[0] = 1;
  sample_finish(&s, EMIT_ATTRS(&s.builder, conv, &w, x, weights));
  tauto_tensor y;
  assert_ok(run_graph(s.builder.graph, (tauto_engine_options){0}, s.inputs, &y));
  assert_memory_equal(y.data, ((float[]){10, INFINITY}), 2 * sizeof(float));
  tauto_tensor_release(&y);
  sample_free(&s);
}

/* The text of docs/internals/arithmetic.md, for a product of 700 terms. */
static void products_are_added_in_partial_sums_of_256(void **state) {
  enum { DEPTH = 700, WIDTH = 19 };
  sample s = sample_new(5);
  tauto_value *x = sample_input(&s, 2, (int64_t[]){1, DEPTH}),
              *weights = sample_weights(&s, 2, (int64_t[]){DEPTH, WIDTH}, 1);
  tauto_value *bias = sample_weights(&s, 1, (int64_t[]){WIDTH}, 1);
  sample_finish(&s, EMIT(&s.builder, gemm, x, weights, bias));
  tauto_tensor y;
  assert_ok(run_graph(s.builder.graph, (tauto_engine_options){0}, s.inputs, &y));
  const float *a = s.inputs[0].data, *w = weights->constant->data;
  for (int column = 0; column < WIDTH; column++) {
    float partials[3] = {0};
    for (int k = 0; k < DEPTH; k++) partials[k / 256] = fmaf(a[k], w[k * WIDTH + column], partials[k / 256]);
    assert_true(tauto_get_real(&y, column) ==
                partials[0] + partials[1] + partials[2] + (float)tauto_get_real(bias->constant, column));
  }
  tauto_tensor_release(&y);
  sample_free(&s);
}

static void outputs_never_share_memory(void **state) {
  sample s = sample_new(6);
  tauto_builder *b = &s.builder;
  tauto_value *x = sample_input(&s, 2, (int64_t[]){2, 3}), *y = EMIT(b, neg, x);
  tauto_value *all[] = {y, y, EMIT_RESHAPE(b, y, 6), x};
  assert_ok(tauto_graph_set_outputs(b->graph, all, NULL, 4));
  tauto_engine *engine = engine_for(&s, 1);
  tauto_tensor outputs[4];
  assert_ok(tauto_engine_run(engine, s.inputs, outputs, NULL));
  for (int i = 0; i < 4; i++) {
    assert_true(tauto_get_real(&outputs[i], 5) == (i < 3 ? -1 : 1) * tauto_get_real(s.inputs, 5));
    assert_int_equal(outputs[i].blob->references, 1);
  }
  for (int i = 0; i < 4; i++) tauto_tensor_release(&outputs[i]);
  tauto_engine_free(engine);
  sample_free(&s);
}

static void float64_keeps_shape_arithmetic_typed(void **state) {
  sample s = sample_new(7);
  tauto_builder *b = &s.builder;
  tauto_value *x = sample_input(&s, 1, (int64_t[]){1});
  tauto_value *size = EMIT_SCALAR(b, div, tauto_emit_cast(b, EMIT(b, shape, x), TAUTO_FLOAT32), 0.1);
  sample_finish(&s, EMIT(b, expand, EMIT_SCALAR(b, div, x, 3), tauto_emit_cast(b, size, TAUTO_INT64)));
  tauto_tensor y;
  assert_ok(run_graph(b->graph, (tauto_engine_options){.mode = TAUTO_RUN_WIDE}, s.inputs, &y));
  assert_int_equal(y.count, 10);
  assert_true(tauto_get_real(&y, 9) == tauto_get_real(s.inputs, 0) / 3);
  tauto_tensor_release(&y);
  sample_free(&s);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_warm_run_allocates_nothing),
                                     cmocka_unit_test(every_failed_allocation_is_an_error_or_harmless),
                                     cmocka_unit_test(threads_share_an_engine_through_many_sizes),
                                     cmocka_unit_test(plans_are_kept_as_far_as_their_budget_goes),
                                     cmocka_unit_test(planning_stops_no_other_run),
                                     cmocka_unit_test(an_engine_survives_fork),
                                     cmocka_unit_test(the_callers_float_mode_is_ignored_and_kept),
                                     cmocka_unit_test(shapes_may_be_computed_from_data),
                                     cmocka_unit_test(a_slice_that_moves_with_the_data_makes_no_new_plans),
                                     cmocka_unit_test(nodes_of_fixed_sizes_keep_their_plan_while_a_cache_grows),
                                     cmocka_unit_test(a_padded_tap_adds_nothing_even_with_an_infinite_weight),
                                     cmocka_unit_test(products_are_added_in_partial_sums_of_256),
                                     cmocka_unit_test(outputs_never_share_memory),
                                     cmocka_unit_test(float64_keeps_shape_arithmetic_typed)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
