/* Tiles, stopping and renaming, through the public functions. */
#include <math.h>
#include <string.h>

#include "testing.h"

enum { HEIGHT = 120, WIDTH = 16 };

static const char unet[] = "examples/unet/unet.keras";
static float pixels[HEIGHT * WIDTH];

static tauto_status run_rows(tauto_session *session, int64_t start, int64_t count, tauto_arrays **outputs) {
  tauto_array rows = {NULL, TAUTO_FLOAT32, 4, (int64_t[]){1, count, WIDTH, 1}, pixels + start * WIDTH};
  return tauto_session_run(session, &rows, 1, outputs);
}

static void pieces_make_up_the_whole(void **state) {
  tauto_model *model;
  tauto_session *session;
  tauto_tiling *tiling;
  tauto_arrays *whole, *part;
  for (int i = 0; i < HEIGHT * WIDTH; i++) pixels[i] = (float)(i * i % 101) / 100;
  assert_ok(tauto_model_read(unet, NULL, &model));
  assert_ok(tauto_session_create(model, NULL, &session));
  assert_ok(run_rows(session, 0, HEIGHT, &whole));
  tauto_shape shape = {NULL, 4, (int64_t[]){1, HEIGHT, WIDTH, 1}};
  assert_ok(tauto_model_tile(model, &shape, 1, 1, 30, &tiling));
  tauto_model_free(model);
  assert_true(tiling->tile_count > 2 && tiling->output_axes[0] == 1);
  int64_t row = WIDTH * tiling->outputs[0].dims[3], done = 0;
  for (const tauto_tile *tile = tiling->tiles; tile < tiling->tiles + tiling->tile_count; tile++) {
    assert_ok(run_rows(session, tile->start, tile->length, &part));
    assert_int_equal(tile->pieces->to, done);
    const float *got = tauto_arrays_items(part)->data, *want = tauto_arrays_items(whole)->data;
    for (int64_t i = 0; i < tile->pieces->count * row; i++)
      assert_true(fabsf(got[tile->pieces->from * row + i] - want[done * row + i]) < 1e-5F);
    done += tile->pieces->count;
    tauto_arrays_free(part);
  }
  assert_int_equal(done, HEIGHT);
  tauto_tiling_free(tiling);
  tauto_arrays_free(whole);
  tauto_session_free(session);
}

static void wrong_requests_are_refused(void **state) {
  tauto_model *model;
  tauto_tiling *tiling = NULL;
  tauto_read_options options = {TAUTO_READ_OPTIONS_INIT, .rename_inputs = "classes"};
  assert_int_equal(tauto_model_read(unet, &options, &model), TAUTO_BAD_ARGUMENT);
  options = (tauto_read_options){TAUTO_READ_OPTIONS_INIT, .rename_inputs = "slide", .label = "the net"};
  assert_ok(tauto_model_read(unet, &options, &model));
  size_t count;
  assert_string_equal(tauto_model_files(model, &count)[0], unet);
  assert_int_equal(count, 1);
  int64_t dims[] = {1, HEIGHT, WIDTH, 1};
  tauto_shape shape = {"slide", 4, dims};
  assert_int_equal(tauto_model_tile(model, NULL, 0, 1, 30, &tiling), TAUTO_BAD_ARGUMENT);
  assert_int_equal(tauto_model_tile(model, &shape, 1, 4, 30, &tiling), TAUTO_BAD_ARGUMENT);
  assert_int_equal(tauto_model_tile(model, &shape, 1, 1, 0, &tiling), TAUTO_BAD_ARGUMENT);
  dims[1]++; /* the skip connections no longer fit */
  assert_int_equal(tauto_model_tile(model, &shape, 1, 1, 30, &tiling), TAUTO_BAD_INPUT);
  assert_non_null(strstr(tauto_last_error(), "the net: "));
  assert_null(tiling);
  tauto_model_free(model);
}

static bool always(void *context) { return true; }

static void a_stopped_session_runs_again(void **state) {
  tauto_model *model;
  tauto_session *session;
  tauto_arrays *outputs;
  assert_ok(tauto_model_read(unet, NULL, &model));
  assert_ok(tauto_session_create(model, NULL, &session));
  tauto_interrupt_when(always, NULL);
  tauto_status status = TAUTO_OK;
  for (int runs = 0; runs < 100000 && status == TAUTO_OK; runs++) {
    status = run_rows(session, 0, HEIGHT, &outputs);
    if (status == TAUTO_OK) tauto_arrays_free(outputs);
  }
  assert_int_equal(status, TAUTO_INTERRUPTED);
  tauto_interrupt_when(NULL, NULL);
  assert_ok(run_rows(session, 0, HEIGHT, &outputs));
  tauto_arrays_free(outputs);
  tauto_session_free(session);
  tauto_model_free(model);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(pieces_make_up_the_whole),
                                     cmocka_unit_test(wrong_requests_are_refused),
                                     cmocka_unit_test(a_stopped_session_runs_again)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
