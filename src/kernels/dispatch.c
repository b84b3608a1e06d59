#include "kernels/dispatch.h"

#include <string.h>

#include "base/numbers.h"

/* The builds that cmake/core.cmake makes, the slowest first. The portable one needs nothing and has every entry. */
/* clang-format off */
#ifdef __x86_64__
#define EACH_BUILD(X) \
  X(portable) \
  X(avx2) \
  X(dot_avx2) \
  X(depthwise_dots_avx2) \
  X(avx512) \
  X(dot_avx512) \
  X(depthwise_dots_avx512) \
  X(byte_permutes_avx512) \
  X(avx512_bf16_avx512) \
  X(amx_int8_avx512) \
  X(amx_bf16_avx512)
#else
#define EACH_BUILD(X) \
  X(portable) \
  X(neon) \
  X(dot_neon) \
  X(depthwise_dots_neon) \
  X(i8mm_neon)
#endif
/* clang-format on */
#define DECLARE(name) extern const tauto_isa tauto_isa_##name;
#define ADDRESS(name) &tauto_isa_##name,
EACH_BUILD(DECLARE)
static const tauto_isa *const all_builds[] = {EACH_BUILD(ADDRESS) NULL};

enum {
  AVX2 = TAUTO_CPU_AVX2 | TAUTO_CPU_FMA,
  AVX512 = TAUTO_CPU_AVX512F | TAUTO_CPU_AVX512DQ | TAUTO_CPU_FMA,
  BESIDE_AVX512 = TAUTO_CPU_AVX2 | TAUTO_CPU_AVX512_VNNI | TAUTO_CPU_AVX512_VBMI | TAUTO_CPU_AVX512_BF16
};

/* The names that a user may ask for, the widest first. Each stands for some features that the processor must have, and
 * some more that are used if it has them. */
static const struct {
  const char *name;
  tauto_cpu_features required, optional;
} instruction_sets[] = {
    {.name = "amx", .required = AVX512 | TAUTO_CPU_AMX_INT8, .optional = BESIDE_AVX512 | TAUTO_CPU_AMX_BF16},
    {.name = "avx512", .required = AVX512, .optional = BESIDE_AVX512},
    {.name = "avx512-base", .required = AVX512, .optional = TAUTO_CPU_AVX2},
    {.name = "avx-vnni", .required = AVX2 | TAUTO_CPU_AVX_VNNI},
    {.name = "avx2", .required = AVX2},
    {.name = "neon", .required = TAUTO_CPU_NEON, .optional = TAUTO_CPU_NEON_DOT | TAUTO_CPU_NEON_I8MM},
    {.name = "neon-dot", .required = TAUTO_CPU_NEON | TAUTO_CPU_NEON_DOT},
    {.name = "neon-base", .required = TAUTO_CPU_NEON},
    {.name = "portable"}};

static void overlay(tauto_isa *isa, const tauto_isa *build) {
#define TAKE(entry) \
  if (build->entry) isa->entry = build->entry;
  TAUTO_EACH_MICROKERNEL(TAKE)
  for (int type = 0; type < TAUTO_GEMM_TYPES; type++) TAKE(gemm[type])
  TAKE(rounded)
  TAKE(products_of_bytes)
  TAKE(products_of_shorts)
  isa->lanes = tauto_max(isa->lanes, build->lanes);
  isa->features |= build->features;
}

tauto_isa tauto_isa_assemble(const tauto_isa *const *builds, tauto_cpu_features features) {
  tauto_isa isa = {0};
  for (; *builds; builds++)
    if (tauto_cpu_includes(features, (*builds)->features)) overlay(&isa, *builds);
  return isa;
}

tauto_status tauto_isa_select(const char *name, tauto_isa *isa) {
  tauto_cpu_features present = tauto_cpu_detect();
  for (size_t i = 0; i < TAUTO_COUNT(instruction_sets); i++) {
    bool usable = tauto_cpu_includes(present, instruction_sets[i].required);
    if (name ? strcmp(name, instruction_sets[i].name) != 0 : !usable) continue;
    TAUTO_REQUIRE(usable, TAUTO_BAD_ARGUMENT, "this processor does not have the instruction set %s", name);
    *isa = tauto_isa_assemble(all_builds, present & (instruction_sets[i].required | instruction_sets[i].optional));
    isa->name = instruction_sets[i].name;
    return TAUTO_OK;
  }
  return tauto_fail(TAUTO_BAD_ARGUMENT,
                    "\"%s\" is not an instruction set: choose amx, avx512, avx512-base, avx-vnni, avx2, neon, "
                    "neon-dot, neon-base or portable",
                    name);
}
