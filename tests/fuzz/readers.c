/* A target for each reader. */
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/core/format.h"
#include "formats/numpy/numpy.h"
#include "formats/pictures/picture.h"
#include "formats/tensorflow/checkpoint/checkpoint.h"
#include "model/model.h"
#include "targets.h"

tauto_bytes fuzz_next_part(tauto_bytes *rest) {
  static const char separator[] = "\0~next part~"; /* with its terminator */
  const unsigned char *end = memmem(rest->data, rest->size, separator, sizeof separator);
  tauto_bytes part = {rest->data, end ? (size_t)(end - rest->data) : rest->size};
  size_t taken = end ? part.size + sizeof separator : part.size;
  *rest = (tauto_bytes){rest->data + taken, rest->size - taken};
  return part;
}

static tauto_status put(const char *path, tauto_bytes bytes) {
  FILE *file = fopen(path, "w");
  bool written = file && fwrite(bytes.data, 1, bytes.size, file) == bytes.size;
  TAUTO_REQUIRE(file && fclose(file) == 0 && written, TAUTO_INTERNAL, "cannot write %s", path);
  return TAUTO_OK;
}

/* ---- Models ---- */

/* `tauto check` reads past faults, which takes the reader down paths of its own. */
static tauto_status check(tauto_bytes bytes, const tauto_read_options *options, const char *scratch) {
  char path[PATH_MAX], *report = NULL;
  snprintf(path, sizeof path, "%s/checked", scratch);
  TAUTO_TRY(put(path, bytes));
  tauto_check_options strict = {
      TAUTO_CHECK_OPTIONS_INIT,
      .target = tauto_format_tflite.claims(bytes) ? (bytes.size % 3 ? "tflite-gpu" : "tflite-micro") : "tensorrt"};
  tauto_status status = tauto_check(path, options, &strict, &(bool){false}, &report);
  tauto_string_free(report);
  unlink(path);
  return status;
}

/* The bytes are read where they lie, on the heap, so that a read past their end is seen. */
static tauto_status read_and_use(tauto_bytes bytes, const char *weights, const char *scratch) {
  enum { CHECKED_ONE_IN = 12 };
  uint64_t variety = tauto_hash(0, bytes.data, bytes.size);
  tauto_read_options options = {TAUTO_READ_OPTIONS_INIT, .weights = weights, .keep_unknown = variety & 1,
                                .numbers_texts = true};
  if (variety % CHECKED_ONE_IN == 0) return check(bytes, &options, scratch);
  tauto_model *model;
  TAUTO_TRY(tauto_model_read_bytes(bytes.data, bytes.size, &options, &model));
  tauto_status status = fuzz_use(model, variety, scratch);
  tauto_model_free(model);
  return status;
}

static tauto_status fuzz_model(tauto_bytes input, const char *scratch) { return read_and_use(input, NULL, scratch); }

static tauto_status fuzz_keras(tauto_bytes input, const char *scratch) {
  char path[PATH_MAX];
  tauto_bytes json = fuzz_next_part(&input);
  snprintf(path, sizeof path, "%s/weights", scratch);
  tauto_status status = put(path, input);
  if (status == TAUTO_OK) status = read_and_use(json, path, scratch);
  unlink(path);
  return status;
}

static tauto_status fuzz_saved_model(tauto_bytes input, const char *scratch) {
  static const char *const names[] = {"variables", "saved_model.pb", "variables/variables.index",
                                      "variables/variables.data-00000-of-00001"};
  char paths[TAUTO_COUNT(names)][PATH_MAX];
  uint64_t variety = tauto_hash(0, input.data, input.size);
  tauto_status status = TAUTO_OK;
  tauto_model *model = NULL;
  for (size_t i = 0; i < TAUTO_COUNT(names); i++) snprintf(paths[i], PATH_MAX, "%s/%s", scratch, names[i]);
  mkdir(paths[0], S_IRWXU);
  for (size_t i = 1; i < TAUTO_COUNT(names) && status == TAUTO_OK; i++) status = put(paths[i], fuzz_next_part(&input));
  if (status == TAUTO_OK) status = tauto_model_read(scratch, NULL, &model);
  if (status == TAUTO_OK) status = fuzz_use(model, variety, scratch);
  tauto_model_free(model);
  for (size_t i = TAUTO_COUNT(names); i-- > 0;) remove(paths[i]);
  return status;
}

/* ---- Pictures, arrays and checkpoints ---- */

/* The bands overlap, as those of tiles do. */
static tauto_status read_picture(tauto_picture *picture, tauto_bytes bytes) {
  enum { STEP = 3, BAND = 5, RESIZED_ONE_IN = 3 };
  uint64_t variety = tauto_hash(0, bytes.data, bytes.size);
  const unsigned char *rows;
  TAUTO_TRY(tauto_picture_open(picture, bytes, (int)(variety % (TAUTO_MOST_CHANNELS + 1))));
  if (variety % RESIZED_ONE_IN == 0) TAUTO_TRY(tauto_picture_resize(picture, BAND, STEP));
  for (int64_t first = 0; first < picture->raster.height; first += STEP)
    TAUTO_TRY(tauto_picture_rows(picture, first, tauto_min(BAND, picture->raster.height - first), &rows));
  return TAUTO_OK;
}

static tauto_status fuzz_picture(tauto_bytes input, const char *scratch) {
  tauto_picture picture = {0};
  tauto_status status = read_picture(&picture, input);
  tauto_picture_close(&picture);
  return status;
}

static tauto_status fuzz_numpy(tauto_bytes input, const char *scratch) {
  tauto_named_tensors arrays = {0};
  tauto_status status = tauto_numpy_read(input, &arrays);
  if (status == TAUTO_OK && arrays.count && arrays.names[0]) status = tauto_numpy_write("/dev/null", false, &arrays);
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
    if (i == 0 || fuzz_is_finding(status)) first = status;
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
  if (status != TAUTO_OK && !fuzz_is_finding(status)) status = read_variables(index_path);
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
                                    {"graphdef", fuzz_model},
                                    {"savedmodel", fuzz_saved_model},
                                    {"tflite", fuzz_model},
                                    {"keras", fuzz_keras},
                                    {"checkpoint", fuzz_checkpoint},
                                    {"numpy", fuzz_numpy},
                                    {"pictures", fuzz_picture},
                                    {"graphs", fuzz_graphs},
                                    {"lambda", fuzz_lambda},
                                    {0}};
