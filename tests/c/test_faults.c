/* Fails allocations and writes in turn, fills the disk and kills the writer, while models are converted, run and
 * verified. With TAUTO_EVERY_FAULT set it tries every one, and otherwise a spread of them. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/numbers.h"
#include "base/os/file.h"
#include "testing.h"

#define MODELS "tests/fuzz/models/"

enum { SPREAD = 12 };
typedef enum { NO_FAULT, NO_MEMORY, NO_MEMORY_IN_LIBRARIES, FAILED_CALL, FULL_DISK, KILL } fault;

static fault planned;
static atomic_long chances, chosen;

static bool strikes(fault kind) { return kind == planned && ++chances == chosen; }

static bool write_fails(FILE *file) {
  if (strikes(KILL)) {
    fflush(NULL);
    raise(SIGKILL);
  }
  if (file && strikes(FULL_DISK)) {
    int full = open("/dev/full", O_WRONLY);
    dup2(full, fileno(file));
    close(full);
  }
  return !file && strikes(FAILED_CALL);
}

#define WRAP(result, name, parameters, arguments, condition, error, failure) \
  result __real_##name parameters;                                           \
  result __wrap_##name parameters;                                           \
  result __wrap_##name parameters { return (condition) ? (errno = (error), failure) : __real_##name arguments; }
WRAP(void *, calloc, (size_t count, size_t size), (count, size), strikes(NO_MEMORY), ENOMEM, NULL)
WRAP(void *, realloc, (void *old, size_t size), (old, size), strikes(NO_MEMORY), ENOMEM, NULL)
WRAP(int, posix_memalign, (void **at, size_t step, size_t size), (at, step, size), strikes(NO_MEMORY), ENOMEM, ENOMEM)
WRAP(void *, mmap, (void *at, size_t size, int access, int flags, int file, off_t offset),
     (at, size, access, flags, file, offset), strikes(NO_MEMORY), ENOMEM, MAP_FAILED)
WRAP(size_t, fwrite, (const void *data, size_t size, size_t count, FILE *file), (data, size, count, file),
     write_fails(file), EIO, 0)
WRAP(int, fputs, (const char *text, FILE *file), (text, file), write_fails(file), EIO, EOF)
WRAP(int, fflush, (FILE * file), (file), file &&write_fails(NULL), EIO, EOF)
WRAP(int, fsync, (int file), (file), write_fails(NULL), EIO, -1)
WRAP(int, mkdir, (const char *path, mode_t mode), (path, mode), write_fails(NULL), EIO, -1)
WRAP(int, rename, (const char *from, const char *to), (from, to), write_fails(NULL), EIO, -1)
WRAP(int, renameat2, (int a, const char *from, int b, const char *to, unsigned flags), (a, from, b, to, flags),
     write_fails(NULL), EIO, -1)

/* These take the place of glibc's for libzip, libhdf5, json-c and glibc itself. A sanitizer needs to have them. */
#ifdef TAUTO_UNINSTRUMENTED
#define REPLACE(name, parameters, arguments)                                                   \
  void *__libc_##name parameters;                                                              \
  TAUTO_API void *name parameters {                                                            \
    return strikes(NO_MEMORY_IN_LIBRARIES) ? (errno = ENOMEM, NULL) : __libc_##name arguments; \
  }
REPLACE(malloc, (size_t size), (size))
REPLACE(calloc, (size_t nmemb, size_t size), (nmemb, size))
REPLACE(realloc, (void *ptr, size_t size), (ptr, size))
#endif

/* json-c's parser does not withstand that, and is only called when its memory is known to be there. */
void *__real_json_tokener_parse_ex(void *tokener, const char *text, int size);
void *__wrap_json_tokener_parse_ex(void *tokener, const char *text, int size);
void *__wrap_json_tokener_parse_ex(void *tokener, const char *text, int size) {
  fault kind = planned;
  planned = NO_FAULT;
  void *json = __real_json_tokener_parse_ex(tokener, text, size);
  planned = kind;
  return json;
}

/* ---- Jobs ---- */

/* In memory, as thousands of conversions end in fsync. */
static char folder[] = "/dev/shm/tauto-faults-XXXXXX", output[PATH_MAX];

typedef struct job {
  const char *name, *model, *output;
  tauto_status (*work)(const struct job *job, const tauto_model *model);
  tauto_convert_options options;
} job;

static tauto_status convert(const job *j, const tauto_model *model) {
  char *report = NULL;
  tauto_convert_options options = j->options;
  options.struct_size = sizeof options;
  options.verify = &(tauto_verify_options){TAUTO_VERIFY_OPTIONS_INIT, .threads = 1};
  tauto_status status = tauto_model_convert(model, output, &options, &report);
  tauto_string_free(report);
  return status;
}

static tauto_status run(const job *j, const tauto_model *model) {
  tauto_session *session;
  tauto_arrays *results = NULL;
  tauto_array x = {NULL, TAUTO_FLOAT32, 4, (int64_t[]){1, 1, 4, 4}, (float[16]){1, -2, 3, 4, 5}};
  TAUTO_TRY(tauto_session_create(model, &(tauto_session_options){TAUTO_SESSION_OPTIONS_INIT, .threads = 1}, &session));
  tauto_status status = tauto_session_run(session, &x, 1, &results);
  if (status == TAUTO_OK) status = tauto_arrays_write(output, tauto_arrays_items(results), 1);
  tauto_arrays_free(results);
  tauto_session_free(session);
  return status;
}

/* Running a feed uses a model up, so this reads one of its own. */
static tauto_status segment(const job *j, const tauto_model *model) {
  tauto_input_file picture = {.path = "examples/unet/pictures/tall.jpg"};
  tauto_feed_options feeding = {TAUTO_FEED_OPTIONS_INIT, .range = (double[]){0, 1}};
  tauto_feed_run_options options = {TAUTO_FEED_RUN_OPTIONS_INIT, .tile = 48,
                                    .session = &(tauto_session_options){TAUTO_SESSION_OPTIONS_INIT, .threads = 1}};
  tauto_feed *feed;
  tauto_model *spent = NULL;
  TAUTO_TRY(tauto_feed_open(model, &picture, 1, &feeding, &feed));
  tauto_status status = tauto_model_read(j->model, NULL, &spent);
  if (status == TAUTO_OK) status = tauto_feed_run(feed, &spent, output, &options, &(size_t){0}, NULL);
  tauto_feed_free(feed);
  return status;
}

static tauto_status give_samples(tauto_sample_request *request) {
  static float x[3 * 16] = {1, -2, 3, 4, 5, [16] = 2, 1, -3, [32] = -1, 0, 4};
  static const int64_t dims[] = {3, 1, 4, 4};
  static const tauto_array samples = {.dtype = TAUTO_FLOAT32, .rank = 4, .dims = dims, .data = x};
  int *requests = request->context;
  request->arrays = &samples;
  request->count = ++*requests == 1;
  return TAUTO_OK;
}

static tauto_status quantize(const job *j, const tauto_model *model) {
  char *report = NULL;
  tauto_quantize_options options = {TAUTO_QUANTIZE_OPTIONS_INIT, .next_samples = give_samples,
                                    .samples_context = &(int){0}, .threads = 1};
  tauto_status status = tauto_model_quantize(model, output, &options, &report);
  tauto_string_free(report);
  return status;
}

static tauto_status verify(const job *j, const tauto_model *model) {
  tauto_verdict verdict;
  tauto_verify_options options = {TAUTO_VERIFY_OPTIONS_INIT, .threads = 1, .page = output};
  TAUTO_TRY(tauto_model_verify(model, model, &options, &verdict, NULL));
  TAUTO_REQUIRE(verdict != TAUTO_DIFFERENT, TAUTO_INTERNAL, "a model differs from itself");
  return TAUTO_OK;
}

static tauto_status perform(const job *j, fault kind, long which) {
  tauto_model *model = NULL;
  chances = 0;
  chosen = which;
  planned = kind;
  tauto_status status = tauto_model_read(j->model, NULL, &model);
  if (status == TAUTO_OK) status = j->work(j, model);
  planned = NO_FAULT;
  tauto_model_free(model);
  return status;
}

/* ---- What lies in the folder ---- */

static uint64_t digest;
static bool skips_drafts; /* a kill may leave a hidden draft, or external data that no model names yet */

static int add_to_digest(const char *path, const struct stat *about, int kind, struct FTW *place) {
  uint64_t own = 1;
  if (skips_drafts && (strstr(path, "/.tauto-") || (place->level == 1 && strcmp(path, output) != 0))) return 0;
  FILE *file = kind == FTW_F ? fopen(path, "r") : NULL;
  for (int byte; file && (byte = getc(file)) != EOF;) own = own * 1000003 + (uint64_t)byte;
  if (file) fclose(file);
  digest += own;
  return 0;
}

static uint64_t contents(void) {
  digest = 0;
  nftw(folder, add_to_digest, 8, FTW_PHYS);
  return digest;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place) {
  return place->level ? remove(path) : 0;
}

static void empty_folder(void) { assert_int_equal(nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0); }

static uint64_t leave_earlier_output(const job *j) {
  empty_folder();
  bool is_folder = j->options.format && strcmp(j->options.format, "savedmodel") == 0;
  char marker[PATH_MAX + sizeof "/saved_model.pb"];
  snprintf(marker, sizeof marker, "%s%s", output, is_folder ? "/saved_model.pb" : "");
  if (is_folder) assert_int_equal(mkdir(output, S_IRWXU), 0);
  FILE *file = fopen(marker, "w");
  assert_true(file && fputs("earlier", file) >= 0 && fclose(file) == 0);
  return contents();
}

static int lowest_free_descriptor(void) {
  int descriptor = dup(STDERR_FILENO);
  close(descriptor);
  return descriptor;
}

/* ---- The tests ---- */

static void be_killed(const job *j, long which) {
  pid_t writer = fork();
  if (writer == 0) _exit((int)perform(j, KILL, which));
  int ending;
  assert_int_equal(waitpid(writer, &ending, 0), writer);
  assert_true(WIFSIGNALED(ending) && WTERMSIG(ending) == SIGKILL);
}

/* A fault may be got round, if the result is the same for it; verification may lose its verdict and say so. */
static bool withstood(const job *j, fault kind, long which, uint64_t result) {
  uint64_t earlier = leave_earlier_output(j);
  size_t memory = tauto_memory_left();
  int descriptor = lowest_free_descriptor();
  tauto_status status = kind == KILL ? (be_killed(j, which), TAUTO_IO_ERROR) : perform(j, kind, which);
  /* Not all libraries tell the cause, so the model that is read, or read back, may seem damaged. */
  bool seems_damaged =
      status == TAUTO_BAD_MODEL || (status == TAUTO_CHECK_FAILED && strstr(tauto_last_error(), "read it back"));
  bool fitting = status == TAUTO_OK || status == TAUTO_IO_ERROR || (status == TAUTO_NO_MEMORY && kind < FAILED_CALL) ||
                 (seems_damaged && kind == NO_MEMORY_IN_LIBRARIES);
  bool whole = status != TAUTO_OK ? contents() == earlier : j->work == verify || contents() == result;
  bool leaks = tauto_memory_left() != memory || lowest_free_descriptor() != descriptor;
  if (fitting && whole && !leaks) return true;
  print_error("fault %d at chance %ld: status %d%s%s: %s\n", kind, which, status, whole ? "" : ", wrong files",
              leaks ? ", a leak" : "", tauto_last_error());
  return false;
}

static void withstands_faults(void **state) {
  const job *j = *state;
  int failures = 0;
  snprintf(output, sizeof output, "%s/%s", folder, j->output);
  for (fault kind = NO_MEMORY; kind <= KILL; kind++) {
    skips_drafts = kind == KILL;
    leave_earlier_output(j);
    assert_ok(perform(j, kind, 0));
    long count = chances, step = getenv("TAUTO_EVERY_FAULT") ? 1 : count / SPREAD + 1;
    uint64_t result = contents();
    for (long which = count; which > 0; which -= step) failures += !withstood(j, kind, which, result);
    print_message("%ld chances for fault %d\n", count, kind);
  }
  assert_int_equal(failures, 0);
}

static int set_up(void **state) { return !mkdtemp(folder); }

static int tear_down(void **state) {
  empty_folder();
  return rmdir(folder);
}

int main(int argc, char **argv) {
  static const job jobs[] = {{"convert ONNX", MODELS "model.onnx", "out.onnx", convert},
                             {"convert HDF5", MODELS "model.h5", "out.onnx", convert, {.external_data = true}},
                             {"convert .keras", MODELS "model.keras", "out", convert, {.format = "savedmodel"}},
                             {"write Keras layers", MODELS "model.onnx", "out.keras", convert},
                             {"keep Keras layers", MODELS "model.h5", "out.keras", convert},
                             {"convert SavedModel", MODELS "saved_model", "out.onnx", convert},
                             {"convert GraphDef", MODELS "model.pb", "out.onnx", convert, {.opset = 11}},
                             {"convert TFLite", MODELS "model.tflite", "out.pb", convert, {.format = "graphdef"}},
                             {"write TFLite", MODELS "model.onnx", "out.tflite", convert, {.target = "tflite-gpu"}},
                             {"quantize", MODELS "model.onnx", "out.onnx", quantize},
                             {"run", MODELS "model.onnx", "out.npz", run},
                             {"run in tiles", "examples/unet/unet.keras", "out.png", segment},
                             {"verify", MODELS "model.tflite", "out.html", verify}};
  struct CMUnitTest tests[TAUTO_COUNT(jobs)];
  for (size_t i = 0; i < TAUTO_COUNT(jobs); i++)
    tests[i] = (struct CMUnitTest){jobs[i].name, withstands_faults, .initial_state = (void *)&jobs[i]};
  if (argc > 1) cmocka_set_test_filter(argv[1]);
  return cmocka_run_group_tests(tests, set_up, tear_down);
}
