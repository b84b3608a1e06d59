/* Checks every kernel on a share of the seeds and prints a digest of each family's outputs. Builds for different
 * architectures must print the same. An argument gives another number of seeds. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "samples.h"

int main(int argc, char **argv) {
  int faults = 0;
  print_skipped_instruction_sets();
  for (size_t i = 0; family_at(i); i++) {
    const family *f = family_at(i);
    tally so_far = {0};
    uint64_t seeds = argc > 1 ? strtoull(argv[1], NULL, 10) : (uint64_t)f->count / 2;
    for (uint64_t seed = 0; seed < seeds; seed++) {
      if (check_family(f, seed, &so_far) == TAUTO_OK) continue;
      fprintf(stderr, "%s\n", tauto_last_error());
      faults++;
    }
    printf("%016" PRIx64 " %s\n", so_far.digest, f->name);
  }
  return faults > 0;
}
