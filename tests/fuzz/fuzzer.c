/* libFuzzer's entry points. TAUTO_FUZZ_TARGET names the target, which works in the current folder. */
#include <stdlib.h>
#include <string.h>

#include "targets.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

static const fuzz_target *target = fuzz_targets;

int LLVMFuzzerInitialize(int *argc, char ***argv) {
  const char *name = getenv("TAUTO_FUZZ_TARGET");
  while (target->name && (!name || strcmp(name, target->name) != 0)) target++;
  if (target->name) return 0;
  fputs("TAUTO_FUZZ_TARGET must name a folder of tests/fuzz/corpus\n", stderr);
  exit(EXIT_FAILURE);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (fuzz_once(target, (tauto_bytes){data, size}, ".", &(bool){false}) == TAUTO_OK) return 0;
  fprintf(stderr, "finding: %s\n", tauto_last_error());
  abort();
}

/* HDF5 is left whole: libhdf5 reads it in a process from which no coverage comes back. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
  size_t start = fuzz_weights_start((tauto_bytes){data, size}), kept = size - start;
  if (start == 0 || size > room) return LLVMFuzzerMutate(data, size, room);
  memmove(data + room - kept, data + start, kept);
  start = LLVMFuzzerMutate(data, start, room - kept);
  memmove(data + start, data + room - kept, kept);
  return start + kept;
}
