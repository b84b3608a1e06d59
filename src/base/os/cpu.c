#include "base/os/cpu.h"

#include <sched.h>
#include <unistd.h>

#include "base/numbers.h"
#include "base/os/cgroup.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <sys/syscall.h>
#include <xmmintrin.h>

static const uint64_t standard_mode = 0x1F80; /* MXCSR with all exceptions masked and nothing else set */

static bool converts_halves(void) {
  unsigned a, b, c, d;
  return __get_cpuid(1, &a, &b, &c, &d) && c & bit_F16C;
}

static bool may_use_tiles(void) {
  enum { REQUEST_STATE = 0x1023, TILE_DATA = 18 }; /* older headers lack ARCH_REQ_XCOMP_PERM */
  return syscall(SYS_arch_prctl, REQUEST_STATE, TILE_DATA) == 0;
}

/* The compilers differ in which of these they can name, so they are read from CPUID's leaf 7. */
static tauto_cpu_features recent_features(void) {
  enum { AVX_VNNI = 1 << 4, AMX_BF16 = 1 << 22, AMX_TILE = 1 << 24, AMX_INT8 = 1 << 25 };
  unsigned a, b, c, d;
  tauto_cpu_features features = 0;
  if (!__get_cpuid_count(7, 0, &a, &b, &c, &d)) return 0;
  if (d & AMX_TILE && may_use_tiles())
    features |= (d & AMX_INT8 ? TAUTO_CPU_AMX_INT8 : 0U) | (d & AMX_BF16 ? TAUTO_CPU_AMX_BF16 : 0U);
  if (a >= 1 && __get_cpuid_count(7, 1, &a, &b, &c, &d) && a & AVX_VNNI) features |= TAUTO_CPU_AVX_VNNI;
  return features;
}

/* No processor has AVX2 without F16C, or AVX-512's DQ without BW and VL, but a virtual machine may hide them. */
static tauto_cpu_features ask_processor(void) {
  tauto_cpu_features features = 0;
  if (__builtin_cpu_supports("avx2") && converts_halves()) features |= TAUTO_CPU_AVX2;
  if (__builtin_cpu_supports("fma")) features |= TAUTO_CPU_FMA;
  if (__builtin_cpu_supports("avx512f")) features |= TAUTO_CPU_AVX512F;
  if (__builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"))
    features |= TAUTO_CPU_AVX512DQ;
  if (__builtin_cpu_supports("avx512vnni")) features |= TAUTO_CPU_AVX512_VNNI;
  if (__builtin_cpu_supports("avx512vbmi")) features |= TAUTO_CPU_AVX512_VBMI;
  if (__builtin_cpu_supports("avx512bf16")) features |= TAUTO_CPU_AVX512_BF16;
  return features & TAUTO_CPU_AVX2 ? features | recent_features() : features;
}

/* In a virtual machine each question takes many microseconds. */
tauto_cpu_features tauto_cpu_detect(void) {
  static _Atomic tauto_cpu_features known;
  if (!known) known = ask_processor();
  return known;
}

void tauto_cpu_relax(void) { _mm_pause(); }
static uint64_t float_mode(void) { return _mm_getcsr(); }
void tauto_float_mode_leave(uint64_t state) { _mm_setcsr((unsigned)state); }

#elif defined(__aarch64__)
#include <sys/auxv.h>

static const uint64_t standard_mode = 0; /* FPCR */

tauto_cpu_features tauto_cpu_detect(void) {
  return TAUTO_CPU_NEON | (getauxval(AT_HWCAP) & HWCAP_ASIMDDP ? TAUTO_CPU_NEON_DOT : 0U) |
         (getauxval(AT_HWCAP2) & HWCAP2_I8MM ? TAUTO_CPU_NEON_I8MM : 0U);
}
void tauto_cpu_relax(void) { __asm__ volatile("yield"); }
static uint64_t float_mode(void) {
  uint64_t state;
  __asm__ volatile("mrs %0, fpcr" : "=r"(state));
  return state;
}
void tauto_float_mode_leave(uint64_t state) { __asm__ volatile("msr fpcr, %0" : : "r"(state) : "memory"); }

#else
#error "tauto runs on x86-64 and 64-bit Arm"
#endif

uint64_t tauto_float_mode_enter(void) {
  uint64_t state = float_mode();
  tauto_float_mode_leave(standard_mode);
  return state;
}

int tauto_cpu_count(void) {
  cpu_set_t allowed;
  int count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  return (int)tauto_min_size((size_t)count, tauto_cgroup_read_limits("").processors);
}

size_t tauto_cpu_cache_size(void) {
  enum { LEAST = 512 << 10 };
  static _Atomic long size; /* asking takes many microseconds in a virtual machine */
  if (!size) size = sysconf(_SC_LEVEL2_CACHE_SIZE) | 1;
  return size > LEAST ? (size_t)size : LEAST;
}
