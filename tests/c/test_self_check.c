/* A conversion that has gone wrong, which no model can bring about, is caught before its file gets a name. */
#include <stdlib.h>
#include <unistd.h>

#include "api/verdict.h"
#include "formats/onnx/onnx.h"
#include "ops/ops.h"
#include "testing.h"

typedef struct {
  tauto_self_check *check;
  tauto_graph *graph;
} faulty_conversion;

static tauto_status write_model(FILE *file, const void *context) {
  const faulty_conversion *job = context;
  return tauto_onnx_write(job->graph, &job->check->model->origin, 17, &(tauto_onnx_data){0}, file);
}

static tauto_status check_written(const char *written, const void *context) {
  return tauto_self_check_run(((const faulty_conversion *)context)->check, written);
}

/* Returns the name of the convolution whose padding was moved. */
static const char *move_padding(tauto_graph *graph, int which) {
  TAUTO_EACH_NODE(node, graph) {
    tauto_window *window = node->attrs;
    if (node->op != &tauto_op_conv || which--) continue;
    window->begin[0]++;
    window->end[0]--;
    return node->source;
  }
  return NULL;
}

/* On the larger image not all of the source's tensors can be kept. */
static void a_wrong_result_is_not_written(void **state) {
  for (int64_t size = 32; size <= 192; size *= 6) {
    char path[] = "/tmp/tauto-test-XXXXXX";
    assert_int_equal(close(mkstemp(path)), 0);
    tauto_model *source, *converted;
    tauto_read_options pinned = {TAUTO_READ_OPTIONS_INIT, &(tauto_shape){NULL, 4, (int64_t[]){1, size, size, 1}}, 1};
    assert_int_equal(tauto_model_read("examples/unet/unet.keras", &pinned, &source), TAUTO_OK);
    assert_int_equal(tauto_model_convert(source, path, NULL, NULL), TAUTO_OK);
    assert_int_equal(tauto_model_read(path, NULL, &converted), TAUTO_OK);
    assert_int_equal(unlink(path), 0);

    tauto_self_check check = {source, &(tauto_convert_options){0}};
    const char *moved = move_padding(converted->graph, 2);
    faulty_conversion job = {&check, converted->graph};
    assert_int_equal(tauto_file_replace_checked(path, write_model, check_written, &job), TAUTO_CHECK_FAILED);
    assert_non_null(strstr(tauto_last_error(), "shifted by +1"));
    assert_string_equal(check.written.node.name, moved);
    assert_int_not_equal(access(path, F_OK), 0);
    tauto_self_check_free(&check);
    tauto_model_free(converted);
    tauto_model_free(source);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_wrong_result_is_not_written)};
  return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
