/* What the library needs to know about the processor. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A set of the extensions that a processor may have. */
typedef uint32_t tauto_cpu_features;
enum {
  TAUTO_CPU_AVX2 = 1 << 0,
  TAUTO_CPU_FMA = 1 << 1,
  TAUTO_CPU_AVX512F = 1 << 2,
  TAUTO_CPU_AVX512DQ = 1 << 3,
  TAUTO_CPU_NEON = 1 << 4,
  TAUTO_CPU_AVX_VNNI = 1 << 5,
  TAUTO_CPU_AVX512_VNNI = 1 << 6,
  TAUTO_CPU_AVX512_VBMI = 1 << 7,
  TAUTO_CPU_AVX512_BF16 = 1 << 8,
  TAUTO_CPU_AMX_INT8 = 1 << 9,
  TAUTO_CPU_AMX_BF16 = 1 << 10,
  TAUTO_CPU_NEON_DOT = 1 << 11,
  TAUTO_CPU_NEON_I8MM = 1 << 12
};

/* Returns the features that this processor has and that the operating system lets a program use. On a processor
 * with AMX it asks Linux for the tiles' state, which is refused if a signal stack is too small to hold that. */
tauto_cpu_features tauto_cpu_detect(void);

/* Says whether `features` holds every one of `needed`. */
static inline bool tauto_cpu_includes(tauto_cpu_features features, tauto_cpu_features needed) {
  return (features & needed) == needed;
}

/* The processors in this process's affinity mask, or as many as its container has time for. */
int tauto_cpu_count(void);

/* Bytes of a core's second-level cache, taken to be at least 512 KB. */
size_t tauto_cpu_cache_size(void);

/* A hint for the body of a spin loop. */
void tauto_cpu_relax(void);

/* Sets round-to-nearest, denormals kept and traps off; returns the caller's state, for tauto_float_mode_leave. */
uint64_t tauto_float_mode_enter(void);
void tauto_float_mode_leave(uint64_t state);
