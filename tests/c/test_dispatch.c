/* How the table of microkernels is chosen. */
#include "kernels/dispatch.h"
#include "testing.h"

static void a_build_replaces_only_its_own_entries_and_only_with_all_its_features(void **state) {
  tauto_isa portable;
  assert_ok(tauto_isa_select("portable", &portable));
  const tauto_gemm_microkernels bytes = {.dtype = TAUTO_INT8}, faster_bytes = bytes;
  const tauto_isa narrow = {.features = TAUTO_CPU_AVX2, .copy = portable.transpose, .gemm[TAUTO_INT8] = &bytes};
  const tauto_isa wide = {.features = TAUTO_CPU_AVX512F | TAUTO_CPU_FMA, .gemm[TAUTO_INT8] = &faster_bytes};
  const tauto_isa *const builds[] = {&portable, &narrow, &wide, NULL};

  tauto_isa isa = tauto_isa_assemble(builds, TAUTO_CPU_FMA);
  assert_true(isa.copy == portable.copy);
  assert_null(isa.gemm[TAUTO_INT8]);

  isa = tauto_isa_assemble(builds, TAUTO_CPU_AVX2 | TAUTO_CPU_AVX512F);
  assert_true(isa.copy == narrow.copy && isa.map == portable.map);
  assert_ptr_equal(isa.gemm[TAUTO_INT8], &bytes);
  assert_int_equal(isa.features, TAUTO_CPU_AVX2);

  isa = tauto_isa_assemble(builds, narrow.features | wide.features);
  assert_true(isa.copy == narrow.copy);
  assert_ptr_equal(isa.gemm[TAUTO_INT8], &faster_bytes);
  assert_ptr_equal(isa.gemm[TAUTO_FLOAT32], portable.gemm[TAUTO_FLOAT32]);
}

static void a_name_gives_every_entry_at_its_own_width_and_the_default_is_the_widest(void **state) {
  static const struct {
    const char *name;
    int64_t lanes;
  } widest_first[] = {{"amx", 16}, {"avx512", 16}, {"avx-vnni", 8}, {"avx2", 8}, {"neon", 4}, {"portable", 4}};
  tauto_isa isa, unnamed;
  assert_ok(tauto_isa_select(NULL, &unnamed));
  for (size_t i = 0, found = 0; i < sizeof widest_first / sizeof *widest_first; i++) {
    if (tauto_isa_select(widest_first[i].name, &isa) != TAUTO_OK) {
      print_message("Skipped %s: %s.\n", widest_first[i].name, tauto_last_error());
      continue;
    }
    if (!found++) assert_string_equal(unnamed.name, isa.name);
    assert_true(tauto_cpu_includes(tauto_cpu_detect(), isa.features));
    assert_int_equal(isa.gemm[TAUTO_FLOAT32]->lanes, widest_first[i].lanes);
#define IS_THERE(name) assert_true(isa.name);
    TAUTO_EACH_MICROKERNEL(IS_THERE)
  }
  assert_int_equal(tauto_isa_select("sse2", &isa), TAUTO_BAD_ARGUMENT);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_build_replaces_only_its_own_entries_and_only_with_all_its_features),
      cmocka_unit_test(a_name_gives_every_entry_at_its_own_width_and_the_default_is_the_widest)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
