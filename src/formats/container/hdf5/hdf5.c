/* The parent's side: it puts questions to the child, and believes no size that it has not checked. */
#include "formats/container/hdf5/hdf5.h"

#include <string.h>

#include "base/os/child.h"
#include "base/os/clock.h"
#include "formats/container/hdf5/child.h"

/* The child's limits grow with the file. Float16 that is read as float64 grows fourfold. */
enum { ANSWERS_A_SECOND = 500, LEAST_SECONDS = 2, BYTES_A_SECOND = 4 << 20, LEAST_MEMORY = 1 << 30, MEMORY_A_BYTE = 4 };
enum { MOST_STARTS = 100, MICROSECONDS_TO_BACK_OFF = 200 };

struct tauto_hdf5 {
  hdf5_images images;
  size_t total_size;
  int64_t answers; /* of the present child */
  tauto_child child;
  tauto_arena arena;
};

#define SENSIBLE(condition) TAUTO_REQUIRE(condition, TAUTO_BAD_MODEL, "the HDF5 data is damaged")

bool tauto_hdf5_claims(tauto_bytes bytes) { return tauto_bytes_start_with(bytes, "\211HDF"); }

static tauto_status start(tauto_hdf5 *file) {
#ifdef TAUTO_WITHOUT_HDF5
  return tauto_fail(TAUTO_UNSUPPORTED,
                    "this tauto was built without HDF5, in which Keras keeps its weights: convert the model to ONNX "
                    "with a full build");
#else
  file->answers = 0;
  file->child =
      (tauto_child){.name = "libhdf5",
                    .memory = tauto_min_size(LEAST_MEMORY + MEMORY_A_BYTE * file->images.largest, tauto_memory_left()),
                    .seconds = LEAST_SECONDS + (int)(file->total_size / BYTES_A_SECOND)};
  return tauto_child_start(&file->child, tauto_hdf5_serve, &file->images);
#endif
}

static tauto_status converse(tauto_child *child, hdf5_question question, const char *path, const char *attribute,
                             hdf5_answer *answer) {
  question.path_length = strlen(path);
  question.attribute_length = strlen(attribute);
  /* Each piece would wake the child. */
  size_t size = sizeof question + question.path_length + question.attribute_length;
  char *whole = tauto_alloc(size, 1);
  TAUTO_NEED_MEMORY(whole);
  memcpy(mempcpy(mempcpy(whole, &question, sizeof question), path, question.path_length), attribute,
         question.attribute_length);
  tauto_status status = tauto_child_send(child, whole, size);
  tauto_free(whole);
  TAUTO_TRY(status);
  return tauto_child_receive(child, answer, sizeof *answer);
}

static tauto_status receive_failure(tauto_hdf5 *file, const hdf5_answer *answer) {
  char message[256] = "";
  SENSIBLE(answer->size < sizeof message);
  TAUTO_TRY(tauto_child_receive(&file->child, message, answer->size));
  bool plausible = answer->status == TAUTO_UNSUPPORTED || answer->status == TAUTO_NO_MEMORY;
  return tauto_fail(plausible ? answer->status : TAUTO_BAD_MODEL, "%s", message);
}

/* No question depends on an earlier one, so a new child can take over at any time: also from one that has used
 * its time well, on a model of very many layers. */
static tauto_status ask(tauto_hdf5 *file, hdf5_question question, const char *path, const char *attribute,
                        hdf5_answer *answer) {
  for (unsigned starts = 0;; starts++) {
    if (!file->child.pid) TAUTO_TRY(start(file));
    tauto_status status = converse(&file->child, question, path, attribute, answer);
    file->answers++;
    if (status == TAUTO_OK) return answer->status == TAUTO_OK ? TAUTO_OK : receive_failure(file, answer);
    bool was_busy = status == TAUTO_BAD_MODEL && file->answers > (int64_t)ANSWERS_A_SECOND * file->child.seconds;
    if (!(was_busy || file->child.deadlocked) || starts == MOST_STARTS) return status;
    tauto_sleep_microseconds(starts * MICROSECONDS_TO_BACK_OFF);
  }
}

/* After a failure the rest of an answer may still be on its way. */
static tauto_status conclude(tauto_hdf5 *file, tauto_status status) {
  if (status != TAUTO_OK) tauto_child_stop(&file->child);
  return status;
}

tauto_status tauto_hdf5_open(tauto_bytes bytes, tauto_hdf5 **file) {
  if (!*file) TAUTO_NEED_MEMORY(*file = tauto_alloc(1, sizeof **file));
  hdf5_images *images = &(*file)->images;
  TAUTO_REQUIRE(images->count < HDF5_MOST_SHARDS, TAUTO_UNSUPPORTED, "the limit is %d shards", HDF5_MOST_SHARDS);
  images->at[images->count++] = bytes;
  images->largest = tauto_max_size(images->largest, bytes.size);
  (*file)->total_size += bytes.size;
  tauto_child_stop(&(*file)->child); /* it does not have these bytes */
  return conclude(*file, ask(*file, (hdf5_question){.request = HDF5_OPEN_LAST}, "", "", &(hdf5_answer){0}));
}

void tauto_hdf5_close(tauto_hdf5 *file) {
  if (!file) return;
  tauto_child_stop(&file->child);
  tauto_arena_free(&file->arena);
  tauto_free(file);
}

tauto_status tauto_hdf5_has(tauto_hdf5 *file, const char *path, bool *found) {
  hdf5_answer answer = {0};
  tauto_status status = ask(file, (hdf5_question){.request = HDF5_HAS}, path, "", &answer);
  *found = answer.found;
  return conclude(file, status);
}

static tauto_status fetch_strings(tauto_hdf5 *file, const char *path, const char *attribute, tauto_strings *strings) {
  hdf5_answer answer;
  TAUTO_TRY(ask(file, (hdf5_question){.request = HDF5_STRINGS}, path, attribute, &answer));
  if (!answer.found) return TAUTO_OK;
  SENSIBLE(answer.size <= 2 * file->images.largest);
  char *packed = tauto_arena_alloc(&file->arena, answer.size, 1);
  TAUTO_NEED_MEMORY(packed);
  TAUTO_TRY(tauto_child_receive(&file->child, packed, answer.size));
  size_t count = 0;
  for (size_t i = 0; i < answer.size; i++) count += !packed[i];
  TAUTO_NEED_MEMORY(strings->at = tauto_arena_alloc(&file->arena, count, sizeof *strings->at));
  for (; strings->count < count; packed += strlen(packed) + 1) strings->at[strings->count++] = packed;
  return TAUTO_OK;
}

tauto_status tauto_hdf5_strings(tauto_hdf5 *file, const char *path, const char *attribute, tauto_strings *strings) {
  *strings = (tauto_strings){0};
  TAUTO_TRY_IN(conclude(file, fetch_strings(file, path, attribute, strings)), "attribute \"%s\"", attribute);
  return TAUTO_OK;
}

tauto_status tauto_hdf5_string(tauto_hdf5 *file, const char *path, const char *attribute, const char **string) {
  tauto_strings strings;
  TAUTO_TRY(tauto_hdf5_strings(file, path, attribute, &strings));
  TAUTO_REQUIRE(!strings.at || strings.count == 1, TAUTO_BAD_MODEL, "attribute \"%s\" is not one string", attribute);
  *string = strings.at ? strings.at[0] : NULL;
  return TAUTO_OK;
}

static tauto_status fetch_tensor(tauto_hdf5 *file, const char *path, tauto_dtype dtype, tauto_tensor *tensor) {
  hdf5_answer answer;
  TAUTO_TRY(ask(file, (hdf5_question){.request = HDF5_TENSOR, .dtype = dtype}, path, "", &answer));
  TAUTO_TRY(tauto_tensor_new(tensor, dtype, answer.rank, answer.dims));
  size_t size = tauto_tensor_bytes(tensor);
  if (answer.size == size) return tauto_child_receive(&file->child, tensor->data, size);
  SENSIBLE(answer.size == 0 && answer.shard < file->images.count);
  tauto_bytes image = file->images.at[answer.shard];
  SENSIBLE(answer.offset <= image.size && size <= image.size - answer.offset);
  memcpy(tensor->data, image.data + answer.offset, size);
  return TAUTO_OK;
}

tauto_status tauto_hdf5_tensor(tauto_hdf5 *file, const char *path, tauto_dtype dtype, tauto_tensor *tensor) {
  *tensor = (tauto_tensor){0};
  tauto_status status = conclude(file, fetch_tensor(file, path, dtype, tensor));
  if (status == TAUTO_OK) return status;
  tauto_tensor_release(tensor);
  return tauto_fail_in(status, "dataset \"%s\"", path);
}
