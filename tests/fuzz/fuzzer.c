/* libFuzzer's entry points. TAUTO_FUZZ_TARGET names the target, which works in the current folder. A finding that
 * leaves the process sound is kept there as finding-*, once for each cause, and the run goes on. */
#include <ctype.h>
#include <hdf5.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "mutate.h"
#include "onnx.pb-c.h"
#include "targets.h"
#include "tensorflow.pb-c.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other, size_t other_size,
                                 uint8_t *out, size_t room, unsigned seed);
void __ubsan_on_report(void);

typedef struct {
  const char *target;
  mutator *mutate;
  const tauto_format *format;
  const ProtobufCMessageDescriptor *message;
} syntax;

static const syntax syntaxes[] = {
    {"onnx", mutate_protobuf, &tauto_format_onnx, &tauto_onnx__model__descriptor},
    {"graphdef", mutate_protobuf, &tauto_format_tensorflow, &tauto_pb__graph__descriptor},
    {"savedmodel", mutate_protobuf, &tauto_format_tensorflow, &tauto_pb__saved_model__descriptor},
    {"tflite", mutate_flatbuffer},
    {"keras", mutate_json, &tauto_format_keras},
    {0}};

static const fuzz_target *target = fuzz_targets;
static const syntax *own_syntax = syntaxes;
static bool undefined;

int LLVMFuzzerInitialize(int *argc, char ***argv) {
  const char *name = getenv("TAUTO_FUZZ_TARGET");
  while (target->name && (!name || strcmp(name, target->name) != 0)) target++;
  if (!name || !target->name) {
    fputs("TAUTO_FUZZ_TARGET must name a folder of tests/fuzz/corpus\n", stderr);
    exit(EXIT_FAILURE);
  }
  while (own_syntax->target && strcmp(name, own_syntax->target) != 0) own_syntax++;
  return H5open() < 0; /* so that each child need not */
}

/* UBSan reports each place once. */
void __ubsan_on_report(void) { undefined = true; }

/* Messages count as one if they start alike, but for names and numbers. */
static bool is_new(const char *message) {
  static uint64_t seen[4096];
  uint64_t cause = 0;
  for (int quotes = 0, letters = 0; *message && letters < 250; quotes += *message++ == '"')
    if (quotes % 2 == 0 && isalpha((unsigned char)*message) && ++letters) cause = tauto_hash(cause, message, 1);
  bool known = seen[cause % TAUTO_COUNT(seen)] == cause;
  seen[cause % TAUTO_COUNT(seen)] = cause;
  return !known;
}

static tauto_status write_input(FILE *file, void *input) {
  fwrite(((const tauto_bytes *)input)->data, 1, ((const tauto_bytes *)input)->size, file);
  return TAUTO_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char name[64];
  undefined = false;
  bool failed = fuzz_once(target, (tauto_bytes){data, size}, ".", &(bool){false}) != TAUTO_OK;
  if (!undefined && !(failed && is_new(tauto_last_error()))) return 0;
  snprintf(name, sizeof name, "finding-%016" PRIx64, tauto_hash(0, data, size));
  fprintf(stderr, "%s: %s\n", name, undefined ? "the undefined behaviour above" : tauto_last_error());
  if (tauto_file_replace(name, write_input, &(tauto_bytes){data, size}) != TAUTO_OK) abort();
  return 0;
}

/* Only an input's first file changes. No coverage comes back from libhdf5's process, and checkpoints have a target. */
static size_t mutate(uint8_t *data, size_t size, size_t room, tauto_bytes donor, unsigned seed) {
  enum { BLIND_ONE_IN = 12 };
  size_t first = fuzz_next_part(&(tauto_bytes){data, size}).size, kept = size - first;
  if (size > room || kept == room) return LLVMFuzzerMutate(data, size, room);
  memmove(data + room - kept, data + first, kept);
  mutation m = {data, first, room - kept, fuzz_next_part(&donor), seed, own_syntax->format, own_syntax->message};
  if (!own_syntax->mutate || !mutation_pick(&m, BLIND_ONE_IN) || !own_syntax->mutate(&m))
    m.size = LLVMFuzzerMutate(data, m.size, m.room);
  memmove(data + m.size, data + room - kept, kept);
  return m.size + kept;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
  uint8_t *copy = malloc(size + 1);
  size = mutate(data, size, room, (tauto_bytes){memcpy(copy, data, size), size}, seed);
  free(copy);
  return size;
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other, size_t other_size,
                                 uint8_t *out, size_t room, unsigned seed) {
  return size > room ? 0 : mutate(memcpy(out, data, size), size, room, (tauto_bytes){other, other_size}, seed);
}
