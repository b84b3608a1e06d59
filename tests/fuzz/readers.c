/* A target for each reader. A model that is accepted goes on to be described, written and run. */
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "api/api.h"
#include "formats/numpy/numpy.h"
#include "formats/tensorflow/checkpoint.h"
#include "ops/flow.h"
#include "targets.h"

enum { MOST_MEMORY = 48 << 20, MOST_RUN_ELEMENTS = 1 << 13, DYNAMIC_SIZE = 4, MOST_INPUTS = 16 };

static bool is_finding(tauto_status status) { return status == TAUTO_INTERNAL || status == TAUTO_CHECK_FAILED; }

/* For steps that may refuse a model without keeping it from the next. */
#define ATTEMPT(call)                        \
  do {                                       \
    tauto_status outcome = (call);           \
    if (is_finding(outcome)) return outcome; \
  } while (0)

tauto_status fuzz_once(const fuzz_target *target, tauto_bytes input, const char *scratch, bool *accepted) {
  tauto_limit_memory(MOST_MEMORY);
  size_t left = tauto_memory_left();
  tauto_status status = target->run(input, scratch);
  *accepted = status == TAUTO_OK;
  ATTEMPT(status);
  TAUTO_REQUIRE(tauto_memory_left() == left, TAUTO_INTERNAL, "%zu bytes leak", left - tauto_memory_left());
  return TAUTO_OK;
}

/* ---- Models ---- */

/* A valid model may loop for ever or be enormous. */
static bool ends_soon(const tauto_graph *graph) {
  TAUTO_EACH_NODE(node, graph) {
    if (node->op == &tauto_op_loop) return false;
    for (int i = 0; i < node->out_count; i++)
      if (node->out[i] && tauto_type_elements(&node->out[i]->type) > MOST_RUN_ELEMENTS) return false;
  }
  TAUTO_EACH_BODY(body, graph)
    if (!ends_soon(*body)) return false;
  return true;
}

static tauto_status run_on_zeros(const tauto_model *model, tauto_session *session) {
  static double zeros[MOST_RUN_ELEMENTS];
  tauto_array inputs[MOST_INPUTS];
  int64_t dims[MOST_INPUTS][TAUTO_MAX_RANK];
  size_t count;
  const tauto_port *ports = tauto_model_inputs(model, &count);
  if (count > MOST_INPUTS) return TAUTO_OK;
  for (size_t i = 0; i < count; i++) {
    double elements = 1;
    for (int axis = 0; axis < ports[i].rank; axis++) {
      dims[i][axis] = ports[i].dims[axis] >= 0 ? ports[i].dims[axis] : axis ? DYNAMIC_SIZE : 1;
      elements *= (double)dims[i][axis];
    }
    if (elements > MOST_RUN_ELEMENTS) return TAUTO_OK;
    inputs[i] = (tauto_array){ports[i].name, ports[i].dtype, (int)tauto_max(ports[i].rank, 0), dims[i], zeros};
  }
  tauto_arrays *outputs = NULL;
  tauto_status status = tauto_session_run(session, inputs, count, &outputs);
  tauto_arrays_free(outputs);
  return status;
}

static tauto_status use(const tauto_model *model, size_t variety) {
  char *report = NULL;
  ATTEMPT(tauto_model_describe(model, TAUTO_AS_TEXT, &report));
  tauto_string_free(report);
  tauto_convert_options options = {TAUTO_CONVERT_OPTIONS_INIT, .format = variety % 4 ? "onnx" : "graphdef",
                                   .opset = variety % 4 == 1 ? 9 : 0, .no_verify = true};
  ATTEMPT(tauto_model_convert(model, "/dev/null", &options, NULL));
  if (!ends_soon(model->graph)) return TAUTO_OK;
  tauto_session *session = NULL;
  tauto_status status = tauto_session_create(
      model, &(tauto_session_options){TAUTO_SESSION_OPTIONS_INIT, .threads = 1, .isa = "portable"}, &session);
  if (status == TAUTO_OK) status = run_on_zeros(model, session);
  tauto_session_free(session);
  ATTEMPT(status);
  return TAUTO_OK;
}

static tauto_status read_and_use(tauto_bytes bytes, const char *weights) {
  tauto_model *model;
  TAUTO_TRY(tauto_model_read_bytes(bytes.data, bytes.size,
                                   &(tauto_read_options){TAUTO_READ_OPTIONS_INIT, .weights = weights}, &model));
  tauto_status status = use(model, bytes.size);
  tauto_model_free(model);
  return status;
}

static tauto_status fuzz_model(tauto_bytes input, const char *scratch) { return read_and_use(input, NULL); }

static tauto_status put(const char *path, tauto_bytes bytes) {
  FILE *file = fopen(path, "w");
  TAUTO_REQUIRE(file && (fwrite(bytes.data, 1, bytes.size, file) == bytes.size) & (fclose(file) == 0), TAUTO_INTERNAL,
                "cannot write %s", path);
  return TAUTO_OK;
}

size_t fuzz_weights_start(tauto_bytes input) {
  const unsigned char *start = memmem(input.data, input.size, "\211HDF", 4);
  return start ? (size_t)(start - input.data) : input.size;
}

static tauto_status fuzz_keras(tauto_bytes input, const char *scratch) {
  char path[PATH_MAX];
  size_t start = fuzz_weights_start(input);
  snprintf(path, sizeof path, "%s/weights", scratch);
  TAUTO_TRY(put(path, (tauto_bytes){input.data + start, input.size - start}));
  tauto_status status = read_and_use((tauto_bytes){input.data, start}, path);
  unlink(path);
  return status;
}

/* ---- Arrays and checkpoints ---- */

static tauto_status fuzz_numpy(tauto_bytes input, const char *scratch) {
  tauto_named_tensors arrays = {0};
  tauto_status status = tauto_numpy_read(input, &arrays);
  if (status == TAUTO_OK && arrays.count && arrays.names[0]) status = tauto_numpy_write("/dev/null", &arrays);
  tauto_named_tensors_free(&arrays);
  return status;
}

/* Mends the checksum of the block that `handle` names, which no fuzzer would hit, and gives that block. */
static tauto_bytes mend_block(const tf_table *table, unsigned char *file, size_t size, tauto_bytes *handle) {
  uint64_t offset, length;
  if (!tauto_protobuf_varint(handle, &offset) || !tauto_protobuf_varint(handle, &length) || offset > size ||
      length > size || offset + length + 5 > size)
    return (tauto_bytes){file, 0};
  uint32_t sum = tauto_tf_checksum(table, (tauto_bytes){file + offset, length + 1});
  memcpy(file + offset + length + 1, &sum, sizeof sum);
  return (tauto_bytes){file + offset, length};
}

static void mend_table(const tf_table *table, unsigned char *file, size_t size) {
  enum { FOOTER = 48, BEFORE_FIRST_KEY = 3 };
  tauto_bytes footer = {file + size - FOOTER, FOOTER};
  mend_block(table, file, size, &footer);
  tauto_bytes index = mend_block(table, file, size, &footer);
  size_t key_end = index.size > BEFORE_FIRST_KEY ? BEFORE_FIRST_KEY + (size_t)index.data[1] : SIZE_MAX;
  if (key_end < index.size) mend_block(table, file, size, &(tauto_bytes){index.data + key_end, index.size - key_end});
}

static tauto_status read_variables(const char *prefix) {
  static const char *const wanted[][2] = {{"a", ""}, {"a", "4 3 1,2:-"}, {"b", ""}, {"sliced", ""}};
  tf_checkpoint checkpoint = {.prefix = prefix};
  tauto_status first = TAUTO_OK;
  for (size_t i = 0; i < TAUTO_COUNT(wanted); i++) {
    tauto_tensor tensor = {0};
    tauto_status status = tauto_tf_checkpoint_read(&checkpoint, wanted[i][0], wanted[i][1], &tensor);
    if (i == 0 || is_finding(status)) first = status;
    tauto_tensor_release(&tensor);
  }
  (void)tauto_tf_checkpoint_string(&checkpoint, "text", &(tauto_bytes){0});
  tauto_tf_checkpoint_close(&checkpoint);
  return first;
}

/* The input is an index, over a shard of zeros, and is also tried as a whole checkpoint of the first format. */
static tauto_status read_checkpoint(tauto_bytes index, const char *scratch) {
  static const unsigned char zeros[1024];
  char prefix[PATH_MAX / 2], index_path[PATH_MAX], shard_path[PATH_MAX];
  snprintf(prefix, sizeof prefix, "%s/checkpoint", scratch);
  snprintf(index_path, sizeof index_path, "%s.index", prefix);
  snprintf(shard_path, sizeof shard_path, "%s.data-00000-of-00001", prefix);
  TAUTO_TRY(put(index_path, index));
  TAUTO_TRY(put(shard_path, (tauto_bytes){zeros, sizeof zeros}));
  tauto_status status = read_variables(prefix);
  if (status != TAUTO_OK && !is_finding(status)) status = read_variables(index_path);
  unlink(index_path);
  unlink(shard_path);
  return status;
}

static tauto_status fuzz_checkpoint(tauto_bytes input, const char *scratch) {
  tf_table table = {0};
  unsigned char *copy = tauto_arena_copy(&table.arena, input.data, input.size, 1);
  tauto_status status = copy ? tauto_tf_table_start(&table) : TAUTO_NO_MEMORY;
  if (status == TAUTO_OK && tauto_tf_is_table(input)) mend_table(&table, copy, input.size);
  if (status == TAUTO_OK) status = read_checkpoint((tauto_bytes){copy, input.size}, scratch);
  tauto_tf_table_free(&table);
  return status;
}

const fuzz_target fuzz_targets[] = {{"onnx", fuzz_model},
                                    {"tensorflow", fuzz_model},
                                    {"tflite", fuzz_model},
                                    {"keras", fuzz_keras},
                                    {"checkpoint", fuzz_checkpoint},
                                    {"numpy", fuzz_numpy},
                                    {"graphs", fuzz_graphs},
                                    {0}};
