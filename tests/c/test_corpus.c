/* Replays the fuzzers' corpus: the seeds, which must be accepted, and the inputs that once went wrong. */
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../fuzz/targets.h"
#include "base/numbers.h"
#include "testing.h"

static char scratch[] = "/tmp/tauto-corpus-XXXXXX";

static int set_up(void **state) { return !mkdtemp(scratch); }
static int tear_down(void **state) { return rmdir(scratch); }

/* From the heap, where a sanitizer sees a read past the end. */
static void replay(const fuzz_target *target, const char *path) {
  tauto_bytes file;
  bool accepted;
  assert_ok(tauto_file_map(path, &file));
  unsigned char *copy = malloc(file.size);
  tauto_status status =
      fuzz_once(target, (tauto_bytes){memcpy(copy, file.data, file.size), file.size}, scratch, &accepted);
  free(copy);
  tauto_file_unmap(file);
  if (status != TAUTO_OK || (!accepted && strstr(path, "/seed-"))) fail_msg("%s: %s", path, tauto_last_error());
}

static void the_corpus_shows_nothing(void **state) {
  for (const fuzz_target *target = fuzz_targets; target->name; target++) {
    char pattern[PATH_MAX];
    glob_t found;
    snprintf(pattern, sizeof pattern, "tests/fuzz/corpus/%s/*", target->name);
    assert_int_equal(glob(pattern, 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) replay(target, found.gl_pathv[i]);
    globfree(&found);
  }
}

static void random_graphs_agree_in_every_form(void **state) {
  for (uint64_t seed = 0; seed < 150; seed++) {
    uint64_t random = seed, choices[10];
    for (size_t i = 0; i < TAUTO_COUNT(choices); i++) choices[i] = tauto_random_bits(&random);
    if (fuzz_graphs((tauto_bytes){(unsigned char *)choices, sizeof choices}, scratch) != TAUTO_OK)
      fail_msg("seed %d: %s", (int)seed, tauto_last_error());
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(the_corpus_shows_nothing),
                                     cmocka_unit_test(random_graphs_agree_in_every_form)};
  return cmocka_run_group_tests(tests, set_up, tear_down);
}
