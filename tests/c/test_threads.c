/* One model and one session in many threads, while others read Keras files. `make races` runs this under
 * ThreadSanitizer. */
#include <pthread.h>
#include <string.h>

#include "base/error.h"
#include "testing.h"

enum { THREADS = 6, ROUNDS = 24, SHAPES = 11, SIDE = 4, CLASSES = 3 }; /* more shapes than plans are kept */
static const char path[] = "examples/unet/unet.keras";

static tauto_model *model;
static tauto_session *session;
static tauto_arrays *expected[SHAPES];
static float pixels[SHAPES * SIDE * SIDE * SIDE];

static tauto_status run_shape(int shape, tauto_arrays **outputs) {
  tauto_array image = {NULL, TAUTO_FLOAT32, 4, (int64_t[]){1, SIDE * (shape + 1), SIDE * SIDE, 1}, pixels};
  return tauto_session_run(session, &image, 1, outputs);
}

static tauto_status run_alike(int shape) {
  tauto_arrays *outputs;
  TAUTO_TRY(run_shape(shape, &outputs));
  size_t size = sizeof(float) * CLASSES * SIDE * SIDE * SIDE * (size_t)(shape + 1);
  bool same = memcmp(tauto_arrays_items(outputs)->data, tauto_arrays_items(expected[shape])->data, size) == 0;
  tauto_arrays_free(outputs);
  return same ? TAUTO_OK : TAUTO_INTERNAL;
}

static tauto_status read_and_convert(void) {
  tauto_model *own;
  TAUTO_TRY(tauto_model_read(path, NULL, &own));
  tauto_model_free(own);
  return tauto_model_convert(model, "/dev/null",
                             &(tauto_convert_options){TAUTO_CONVERT_OPTIONS_INIT, .no_verify = true}, NULL);
}

typedef struct {
  pthread_t thread;
  int number;
  tauto_status status;
} worker;

static void *work(void *context) {
  worker *w = context;
  for (int round = 0; round < ROUNDS && w->status == TAUTO_OK; round++)
    w->status = round % SHAPES == w->number ? read_and_convert() : run_alike((round + 2 * w->number) % SHAPES);
  if (w->status != TAUTO_OK) print_error("thread %d: %s\n", w->number, tauto_last_error());
  return NULL;
}

static void threads_share_a_model_and_a_session(void **state) {
  for (size_t i = 0; i < sizeof pixels / sizeof *pixels; i++) pixels[i] = (float)(i * 37 % 101) / 100;
  assert_ok(tauto_model_read(path, NULL, &model));
  tauto_session_options options = {TAUTO_SESSION_OPTIONS_INIT, .threads = 3, .isa = "portable"};
  assert_ok(tauto_session_create(model, &options, &session));
  for (int shape = 0; shape < SHAPES; shape++) assert_ok(run_shape(shape, &expected[shape]));
  worker workers[THREADS];
  for (int i = 0; i < THREADS; i++) {
    workers[i] = (worker){.number = i};
    assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
  }
  for (int i = 0; i < THREADS; i++) pthread_join(workers[i].thread, NULL);
  for (int i = 0; i < THREADS; i++) assert_int_equal(workers[i].status, TAUTO_OK);
  for (int shape = 0; shape < SHAPES; shape++) tauto_arrays_free(expected[shape]);
  tauto_session_free(session);
  tauto_model_free(model);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(threads_share_a_model_and_a_session)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
