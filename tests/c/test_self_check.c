/* A conversion that has gone wrong, which no model can bring about, is caught before its file gets a name. */
#include <stdlib.h>
#include <unistd.h>

#include "convert/convert.h"
#include "formats/registry.h"
#include "ops/ops.h"
#include "testing.h"

static const tauto_writer *onnx;
static char spoilt_node[64];

static tauto_status lower_and_move_padding(tauto_writing *writing) {
  TAUTO_TRY(onnx->lower(writing));
  int skipped = 0;
  TAUTO_EACH_NODE(node, writing->graph) {
    if (node->op != &tauto_op_conv || skipped++ < 2) continue;
    tauto_window *window = node->attrs;
    window->begin[0]++;
    window->end[0]--;
    snprintf(spoilt_node, sizeof spoilt_node, "\"%s\"", node->source);
    break;
  }
  return TAUTO_OK;
}

static tauto_status lower_and_scale_weights(tauto_writing *writing) {
  TAUTO_TRY(onnx->lower(writing));
  int skipped = 0;
  TAUTO_EACH_NODE(node, writing->graph) {
    if (node->op != &tauto_op_conv || skipped++ < 2) continue;
    const tauto_tensor *weights = node->in[1]->constant;
    assert_int_equal(weights->dtype, TAUTO_FLOAT16);
    for (int64_t i = 0; i < weights->count; i++) tauto_set_real(weights, i, 1.05 * tauto_get_real(weights, i));
    break;
  }
  return TAUTO_OK;
}

static tauto_status write_rubbish(const tauto_writing *writing, FILE *file) {
  fputs("rubbish", file);
  return TAUTO_OK;
}

static void assert_not_written(const tauto_writer *writer, int64_t size, bool float16, const char *reason) {
  char path[] = "/tmp/tauto-test-XXXXXX";
  assert_int_equal(close(mkstemp(path)), 0);
  assert_int_equal(unlink(path), 0);
  tauto_shape shape = {.rank = 4, .dims = (int64_t[]){1, size, size, 1}};
  tauto_read_options pinned = {TAUTO_READ_OPTIONS_INIT, .shapes = &shape, .shape_count = 1};
  tauto_model *source;
  assert_int_equal(tauto_model_read("examples/unet/unet.keras", &pinned, &source), TAUTO_OK);
  tauto_convert_options options = {.verify = &(tauto_verify_options){0}, .float16 = float16};
  assert_int_equal(tauto_convert(source, writer, path, &options, NULL), TAUTO_CHECK_FAILED);
  assert_non_null(strstr(tauto_last_error(), reason));
  assert_int_not_equal(access(path, F_OK), 0);
  tauto_model_free(source);
}

/* On the larger image not all of the source's tensors can be kept. */
static void a_wrong_result_is_not_written(void **state) {
  tauto_writer faulty = *onnx;
  faulty.lower = lower_and_move_padding;
  for (int64_t size = 32; size <= 192; size *= 6) {
    assert_not_written(&faulty, size, false, "shifted by +1");
    assert_non_null(strstr(tauto_last_error(), spoilt_node));
  }
}

static void float16_excuses_no_bug(void **state) {
  tauto_writer faulty = *onnx;
  faulty.lower = lower_and_move_padding;
  assert_not_written(&faulty, 32, true, "would differ from its source");
  faulty.lower = lower_and_scale_weights;
  assert_not_written(&faulty, 32, true, "would differ from its source");
}

static void a_file_that_cannot_be_read_is_not_written(void **state) {
  tauto_writer faulty = *onnx;
  faulty.write_file = write_rubbish;
  assert_not_written(&faulty, 32, false, "could not read it back");
}

int main(void) {
  if (tauto_writer_named("onnx", &onnx) != TAUTO_OK) return 1;
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_wrong_result_is_not_written),
                                     cmocka_unit_test(float16_excuses_no_bug),
                                     cmocka_unit_test(a_file_that_cannot_be_read_is_not_written)};
  return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
