/* The public API, used as a program would use it, on the example whose folder is the argument. */
#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../c/testing.h"

static atomic_size_t allocations;

#define COUNTED(result, name, parameters, arguments) \
  result __real_##name parameters;                   \
  result __wrap_##name parameters;                   \
  result __wrap_##name parameters {                  \
    allocations++;                                   \
    return __real_##name arguments;                  \
  }
COUNTED(void *, calloc, (size_t count, size_t size), (count, size))
COUNTED(void *, realloc, (void *old, size_t size), (old, size))
COUNTED(int, posix_memalign, (void **memory, size_t alignment, size_t size), (memory, alignment, size))
COUNTED(void *, mmap, (void *at, size_t size, int access, int flags, int file, off_t offset),
        (at, size, access, flags, file, offset))

#define assert_fails(call, status, words)                                       \
  do {                                                                          \
    assert_int_equal(call, status);                                             \
    if (!strstr(tauto_last_error(), words)) fail_msg("%s", tauto_last_error()); \
  } while (0)

static tauto_arrays *sample, *expected;
static char scratch[] = "/tmp/tauto-test-XXXXXX";

static int set_up(void **state) {
  int file = mkstemp(scratch);
  return file < 0 || close(file) || tauto_arrays_read("sample.npy", &sample) ||
         tauto_arrays_read("expected.npz", &expected);
}

static int tear_down(void **state) {
  tauto_arrays_free(sample);
  tauto_arrays_free(expected);
  return unlink(scratch);
}

static size_t element_count(const tauto_array *array) {
  size_t count = 1;
  for (int axis = 0; axis < array->rank; axis++) count *= (size_t)array->dims[axis];
  return count;
}

/* Also frees the outputs. */
static void assert_like_keras(tauto_arrays *outputs) {
  const tauto_array *got = tauto_arrays_items(outputs), *want = tauto_arrays_items(expected);
  assert_int_equal(tauto_arrays_count(outputs), 1);
  assert_string_equal(got->name, want->name);
  assert_int_equal(got->dtype, TAUTO_FLOAT32);
  assert_int_equal(got->rank, want->rank);
  assert_memory_equal(got->dims, want->dims, want->rank * sizeof *want->dims);
  for (size_t i = 0; i < element_count(want); i++)
    assert_true(fabsf(((const float *)got->data)[i] - ((const float *)want->data)[i]) <= 2e-5F);
  tauto_arrays_free(outputs);
}

static tauto_model *read_model(const char *path) {
  tauto_model *model = NULL;
  assert_ok(tauto_model_read(path, NULL, &model));
  return model;
}

static tauto_session *open_session(const char *path) {
  tauto_model *model = read_model(path);
  tauto_session *session = NULL;
  assert_ok(tauto_session_create(model, &(tauto_session_options){TAUTO_SESSION_OPTIONS_INIT, .threads = 2}, &session));
  tauto_model_free(model);
  return session;
}

static tauto_arrays *run_sample(tauto_session *session) {
  tauto_arrays *outputs = NULL;
  assert_ok(tauto_session_run(session, tauto_arrays_items(sample), 1, &outputs));
  return outputs;
}

static tauto_arrays *run_file(const char *path) {
  tauto_session *session = open_session(path);
  tauto_arrays *outputs = run_sample(session);
  tauto_session_free(session);
  return outputs;
}

static void a_session_may_use_its_model_up(void **state) {
  tauto_model *model = read_model("unet.keras");
  tauto_session *session = NULL;
  assert_ok(tauto_session_create_from(&model, NULL, &session));
  assert_null(model);
  assert_like_keras(run_sample(session));
  tauto_session_free(session);
  assert_fails(tauto_session_create_from(&model, NULL, &session), TAUTO_BAD_ARGUMENT, "`*model` is NULL");
  model = read_model("unet.keras");
  tauto_session_options wrong = {TAUTO_SESSION_OPTIONS_INIT, .threads = -1};
  assert_fails(tauto_session_create_from(&model, &wrong, &session), TAUTO_BAD_ARGUMENT, "threads");
  assert_null(model);
}

static void outputs_outlive_their_session_and_go_through_a_file(void **state) {
  tauto_arrays *outputs = run_file("unet.keras"), *reread = NULL;
  assert_ok(tauto_arrays_write(scratch, tauto_arrays_items(outputs), tauto_arrays_count(outputs)));
  assert_ok(tauto_arrays_read(scratch, &reread));
  assert_int_equal(truncate(scratch, 0), 0); /* a model may replace an empty file, but not arrays */
  assert_like_keras(outputs);
  assert_like_keras(reread);
}

static void a_warm_run_allocates_nothing(void **state) {
  tauto_session *session = open_session("unet.keras");
  size_t cold = allocations;
  tauto_arrays_free(run_sample(session));
  size_t warm = allocations;
  for (int i = 0; i < 3; i++) assert_like_keras(run_sample(session));
  assert_true(warm > cold);
  assert_int_equal(allocations, warm);
  tauto_session_free(session);
}

static void bytes_need_not_outlive_the_call(void **state) {
  static char bytes[1 << 20];
  FILE *file = fopen("unet.keras", "rb");
  size_t size = fread(bytes, 1, sizeof bytes, file);
  fclose(file);
  tauto_model *model = NULL;
  assert_fails(tauto_model_read_bytes(bytes, size / 2, NULL, &model), TAUTO_BAD_MODEL, "truncated");
  assert_null(model);
  assert_ok(tauto_model_read_bytes(bytes, size, NULL, &model));
  memset(bytes, 0, size);
  assert_ok(tauto_model_convert(model, scratch, NULL, NULL));
  tauto_model_free(model);
  assert_like_keras(run_file(scratch));
}

static void ports_show_pinned_and_dynamic_sizes(void **state) {
  tauto_shape shape = {"image", 4, (int64_t[]){-1, 8, 12, -1}};
  tauto_model *model = NULL;
  assert_ok(tauto_model_read("unet.keras", &(tauto_read_options){TAUTO_READ_OPTIONS_INIT, &shape, 1}, &model));
  size_t count;
  const tauto_port *output = tauto_model_outputs(model, &count);
  assert_int_equal(count, 1);
  assert_string_equal(tauto_model_inputs(model, NULL)->name, "image");
  assert_string_equal(tauto_dtype_name(output->dtype), "float32");
  assert_memory_equal(output->dims, ((int64_t[]){-1, 8, 12, 3}), 4 * sizeof(int64_t));
  assert_string_equal(output->dim_names[0], "N");
  assert_null(output->dim_names[1]);
  tauto_model_free(model);
}

static tauto_arrays *convert_and_run(int rounding) {
  fesetround(rounding);
  tauto_model *model = read_model("unet.keras");
  assert_ok(tauto_model_convert(model, scratch, NULL, NULL));
  tauto_model_free(model);
  tauto_arrays *outputs = run_file(scratch);
  volatile float tiny = 1e-20F;
  assert_int_equal(1 + tiny > 1, rounding == FE_UPWARD);
  fesetround(FE_TONEAREST);
  return outputs;
}

static void the_callers_rounding_mode_is_kept_and_changes_no_bit(void **state) {
  tauto_arrays *usual = convert_and_run(FE_TONEAREST), *upward = convert_and_run(FE_UPWARD);
  const tauto_array *a = tauto_arrays_items(usual), *b = tauto_arrays_items(upward);
  assert_memory_equal(a->data, b->data, element_count(a) * sizeof(float));
  tauto_arrays_free(usual);
  tauto_arrays_free(upward);
}

static void options_of_other_releases_are_understood(void **state) {
  struct {
    tauto_session_options known;
    size_t later;
  } longer = {{.struct_size = sizeof longer}};
  tauto_session_options shorter = {offsetof(tauto_session_options, isa), .isa = "not looked at"};
  tauto_model *model = read_model("unet.keras");
  tauto_session *session = NULL;
  assert_ok(tauto_session_create(model, &shorter, &session));
  tauto_session_free(session);
  assert_ok(tauto_session_create(model, &longer.known, &session));
  tauto_session_free(session);
  longer.later = 1;
  assert_fails(tauto_session_create(model, &longer.known, &session), TAUTO_UNSUPPORTED, "later tauto");
  assert_fails(tauto_session_create(model, &(tauto_session_options){.threads = 1}, &session), TAUTO_BAD_ARGUMENT,
               "_INIT");
  tauto_model_free(model);
}

/* In the first release these bytes were padding, which a compiler leaves as it finds it. */
static void rubbish_after_the_last_option_is_ignored(void **state) {
  tauto_bench_options options = {TAUTO_BENCH_OPTIONS_INIT, .seconds = 1e-3, .unused = -1};
  tauto_session *session = open_session("unet.keras");
  char *report = NULL;
  assert_int_equal(sizeof options, 32);
  assert_int_equal(sizeof(tauto_check_options), 24);
  assert_ok(tauto_session_bench(session, tauto_arrays_items(sample), 1, &options, &report));
  tauto_string_free(report);
  tauto_session_free(session);
}

static void a_model_without_state_has_an_empty_one(void **state) {
  tauto_session *session = open_session("unet.keras");
  tauto_arrays *kept = NULL;
  assert_ok(tauto_session_reset_state(session));
  assert_ok(tauto_session_get_state(session, &kept));
  assert_int_equal(tauto_arrays_count(kept), 0);
  assert_ok(tauto_session_set_state(session, NULL, 0));
  assert_fails(tauto_session_set_state(session, tauto_arrays_items(sample), 1), TAUTO_BAD_INPUT, "the state");
  assert_fails(tauto_session_reset_state(NULL), TAUTO_BAD_ARGUMENT, "session");
  tauto_arrays_free(kept);
  tauto_session_free(session);
}

static void a_feed_outlives_its_model_and_gives_padded_pictures(void **state) {
  tauto_input_file folder = {.path = "pictures"};
  tauto_feed_options options = {TAUTO_FEED_OPTIONS_INIT, .range = (double[]){0, 1}, .pad = true};
  tauto_model *model = read_model("unet.keras");
  tauto_feed *feed = NULL;
  tauto_arrays *inputs = NULL;
  assert_fails(tauto_feed_open(model, &folder, 1, NULL, &feed), TAUTO_BAD_ARGUMENT, "black and white");
  assert_ok(tauto_feed_open(model, &folder, 1, &options, &feed));
  tauto_model_free(model);
  assert_int_equal(tauto_feed_count(feed), 2);
  assert_string_equal(tauto_feed_path(feed, 1), "pictures/wide.png");
  assert_fails(tauto_feed_read(feed, 0, 2, &inputs), TAUTO_BAD_INPUT, "one batch");
  assert_fails(tauto_feed_read(feed, 2, 1, &inputs), TAUTO_BAD_ARGUMENT, "the feed has 2");
  assert_ok(tauto_feed_read(feed, 1, 1, &inputs));
  assert_memory_equal(tauto_arrays_items(inputs)->dims, ((int64_t[]){1, 48, 72, 1}), 4 * sizeof(int64_t));
  tauto_arrays_free(inputs);
  tauto_feed_free(feed);
}

static void wrong_calls_are_errors(void **state) {
  tauto_session *session = open_session("unet.keras");
  tauto_array good = *tauto_arrays_items(sample), bad[] = {good, good, good, good};
  tauto_arrays *outputs = NULL;
  bad[0].data = NULL;
  bad[1].data = (char *)good.data + 1;
  bad[2].dims = (int64_t[]){1, -4, 4, 1};
  bad[3].dtype = (tauto_dtype)99;
  assert_fails(tauto_session_run(session, &bad[0], 1, &outputs), TAUTO_BAD_ARGUMENT, "`data` is NULL");
  assert_fails(tauto_session_run(session, &bad[1], 1, &outputs), TAUTO_BAD_ARGUMENT, "not aligned");
  assert_fails(tauto_session_run(session, &bad[2], 1, &outputs), TAUTO_BAD_INPUT, "negative");
  assert_fails(tauto_session_run(session, &bad[3], 1, &outputs), TAUTO_BAD_INPUT, "undefined");
  assert_fails(tauto_session_run(session, NULL, 1, &outputs), TAUTO_BAD_ARGUMENT, "`inputs` is NULL");
  assert_fails(tauto_session_run(NULL, &good, 1, &outputs), TAUTO_BAD_ARGUMENT, "`session` is NULL");
  assert_fails(tauto_arrays_write("/dev/null", &good, 1), TAUTO_BAD_ARGUMENT, "needs a name");
  good.name = "x";
  assert_fails(tauto_arrays_write("/dev/null", ((tauto_array[]){good, good}), 2), TAUTO_BAD_ARGUMENT, "two arrays");
  assert_null(outputs);
  assert_like_keras(run_sample(session));
  tauto_session_free(session);
}

static void *fail_elsewhere(void *status) {
  *(tauto_status *)status = tauto_arrays_read(NULL, NULL);
  return NULL;
}

static void each_thread_has_its_own_error(void **state) {
  tauto_model *model = NULL;
  tauto_status theirs, ours = tauto_model_read("gone\n", NULL, &model);
  pthread_t thread;
  assert_int_equal(pthread_create(&thread, NULL, fail_elsewhere, &theirs), 0);
  pthread_join(thread, NULL);
  assert_int_equal(theirs, TAUTO_BAD_ARGUMENT);
  assert_fails(ours, TAUTO_IO_ERROR, "gone\\x0a: cannot open");
}

static void verdicts_come_through_the_api(void **state) {
  tauto_model *model = NULL;
  tauto_verdict verdict = TAUTO_INCONCLUSIVE;
  const tauto_array *want = tauto_arrays_items(expected);
  tauto_verify_options options = {TAUTO_VERIFY_OPTIONS_INIT, tauto_arrays_items(sample), 1};
  assert_int_equal(tauto_model_read("unet.keras", NULL, &model), TAUTO_OK);
  assert_int_equal(tauto_model_verify(model, model, &options, &verdict, NULL), TAUTO_OK);
  assert_int_equal(verdict, TAUTO_SAME);
  for (tauto_verdict right = TAUTO_SAME; right <= TAUTO_DIFFERENT; right++) {
    float *first = want->data, kept = *first;
    *first += right == TAUTO_DIFFERENT ? 1e-3F : 0;
    assert_int_equal(tauto_model_verify_against(model, want, 1, &options, &verdict, NULL), TAUTO_OK);
    assert_int_equal(verdict, right);
    *first = kept;
  }
  assert_int_equal(tauto_model_verify_bfloat16(model, NULL, &options, &verdict, NULL), TAUTO_OK);
  assert_int_equal(verdict, TAUTO_SAME);
  assert_fails(tauto_model_verify(model, NULL, NULL, &verdict, NULL), TAUTO_BAD_ARGUMENT, "`b` is NULL");
  assert_fails(tauto_model_verify_against(model, want, 1, NULL, &verdict, NULL), TAUTO_BAD_INPUT, "is missing");
  tauto_model_free(model);
}

int main(int argc, char **argv) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_session_may_use_its_model_up),
                                     cmocka_unit_test(outputs_outlive_their_session_and_go_through_a_file),
                                     cmocka_unit_test(a_warm_run_allocates_nothing),
                                     cmocka_unit_test(bytes_need_not_outlive_the_call),
                                     cmocka_unit_test(ports_show_pinned_and_dynamic_sizes),
                                     cmocka_unit_test(the_callers_rounding_mode_is_kept_and_changes_no_bit),
                                     cmocka_unit_test(options_of_other_releases_are_understood),
                                     cmocka_unit_test(rubbish_after_the_last_option_is_ignored),
                                     cmocka_unit_test(a_model_without_state_has_an_empty_one),
                                     cmocka_unit_test(a_feed_outlives_its_model_and_gives_padded_pictures),
                                     cmocka_unit_test(wrong_calls_are_errors),
                                     cmocka_unit_test(verdicts_come_through_the_api),
                                     cmocka_unit_test(each_thread_has_its_own_error)};
  return argc != 2 || chdir(argv[1]) != 0 || cmocka_run_group_tests(tests, set_up, tear_down) != 0;
}
