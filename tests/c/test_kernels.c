/* Every kernel against the reference, on seeded random geometries. */
#include "samples.h"
#include "testing.h"

enum { MOST_FAMILIES = 64 };

#ifdef __SANITIZE_ADDRESS__
enum { SEED_STEP = 7 }; /* a sanitized build is ten times slower */
#else
enum { SEED_STEP = 1 };
#endif

static void holds_on_every_seed(void **state) {
  const family *f = *state;
  tally so_far = {0};
  for (uint64_t seed = 0; seed < (uint64_t)f->count; seed += SEED_STEP) assert_ok(check_family(f, seed, &so_far));
  assert_in_range(so_far.reached, so_far.seeds / 3, so_far.seeds);
}

/* An argument such as "*product*" chooses families by name. */
int main(int argc, char **argv) {
  struct CMUnitTest tests[MOST_FAMILIES];
  size_t count = 0;
  print_skipped_instruction_sets();
  if (argc > 1) cmocka_set_test_filter(argv[1]);
  for (const family *f; count < MOST_FAMILIES && (f = family_at(count));)
    tests[count++] = (struct CMUnitTest){.name = f->name, .test_func = holds_on_every_seed, .initial_state = (void *)f};
  assert_null(family_at(count));
  return _cmocka_run_group_tests("kernels", tests, count, NULL, NULL);
}
