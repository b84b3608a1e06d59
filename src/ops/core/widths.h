/* Lets a loop of the reference use the widest vectors of the processor. No multiplication is fused with an addition, so
 * every width gives the same bits. */
#pragma once

#include "base/os/cpu.h"

/* Defines the function `name`, which calls `body`. That must be always inlined. Both lists are in brackets. */
#ifdef __x86_64__
#define TAUTO_AT_ANY_WIDTH(name, parameters, body, arguments)                                                         \
  static void name##_by_twos parameters { body arguments; }                                                           \
  __attribute__((target("avx2"))) static void name##_by_fours parameters { body arguments; }                          \
  __attribute__((target("avx512f"))) static void name##_by_eights parameters { body arguments; }                      \
  static void name parameters {                                                                                       \
    tauto_cpu_features cpu = tauto_cpu_detect();                                                                      \
    (cpu & TAUTO_CPU_AVX512F ? name##_by_eights : cpu & TAUTO_CPU_AVX2 ? name##_by_fours : name##_by_twos) arguments; \
  }
#else
#define TAUTO_AT_ANY_WIDTH(name, parameters, body, arguments) \
  static void name parameters { body arguments; }
#endif
