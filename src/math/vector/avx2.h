/* Part of vector.h: AVX2 with FMA. Every processor with these has F16C too. */
#pragma once

#include <immintrin.h>

#define TAUTO_ISA avx2
#define TAUTO_FEATURES (TAUTO_CPU_AVX2 | TAUTO_CPU_FMA)
#define TAUTO_PANEL_VECTORS 2
#define TAUTO_ACCUMULATORS 12
#define TAUTO_REGISTER_ROWS(vectors) ((vectors) == 2 ? 6 : 10)

TAUTO_INLINE vf vf_fma(vf a, vf b, vf c) { return _mm256_fmadd_ps(a, b, c); }
TAUTO_INLINE vf vf_accumulate(vf a, vf b, vf sum) {
  __asm__ volatile("vfmadd231ps %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
  return sum;
}
TAUTO_INLINE vf vf_sqrt(vf x) { return _mm256_sqrt_ps(x); }
TAUTO_INLINE vf vf_floor(vf x) { return _mm256_floor_ps(x); }
TAUTO_INLINE vf vf_ceil(vf x) { return _mm256_ceil_ps(x); }
TAUTO_INLINE vf vf_max(vf a, vf b) { return _mm256_max_ps(a, b); }
TAUTO_INLINE vf vf_min(vf a, vf b) { return _mm256_min_ps(a, b); }
TAUTO_INLINE vf vf_larger(vf a, vf b) { return (vf)_mm256_max_epi32((__m256i)a, (__m256i)b); }
TAUTO_INLINE int vf_has_nan(vf x) { return _mm256_movemask_ps((vf)vf_is_nan(x)); }
TAUTO_INLINE int vf_either_has_nan(vf a, vf b) { return _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_UNORD_Q)); }
TAUTO_INLINE vf vf_if_nan(vf x, vf yes, vf no) { return _mm256_blendv_ps(no, yes, (vf)vf_is_nan(x)); }
TAUTO_INLINE vf vf_if_less(vf a, vf b, vf yes, vf no) { return _mm256_blendv_ps(no, yes, (vf)(a < b)); }

TAUTO_INLINE vf vf_load_halves(const uint16_t *from) { return _mm256_cvtph_ps(_mm_loadu_si128((const void *)from)); }
TAUTO_INLINE void vf_store_halves(uint16_t *to, vf x) {
  _mm_storeu_si128((void *)to, _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}
TAUTO_INLINE vi vi_load_bytes(const uint8_t *from) { return (vi)_mm256_cvtepu8_epi32(_mm_loadu_si64(from)); }
TAUTO_INLINE void vi_store_bytes(uint8_t *to, vi x) {
  __m256i lowest = _mm256_shuffle_epi8((__m256i)x, _mm256_set1_epi32(0x0C080400));
  _mm_storeu_si64(to, _mm_unpacklo_epi32(_mm256_castsi256_si128(lowest), _mm256_extracti128_si256(lowest, 1)));
}

TAUTO_INLINE __m256i first_lanes(int count) { return (__m256i)((vi){0, 1, 2, 3, 4, 5, 6, 7} < count); }
TAUTO_INLINE void vf_stream(float *to, vf x) { _mm256_stream_ps(to, x); }
TAUTO_INLINE void vf_end_streams(void) { _mm_sfence(); }
TAUTO_INLINE vf vf_load_some(const float *from, int count) { return _mm256_maskload_ps(from, first_lanes(count)); }
/* In pieces, since AMD's masked stores take some twenty cycles. */
TAUTO_INLINE void vf_store_some(float *to, vf x, int count) {
  __m128 rest = _mm256_castps256_ps128(x);
  if (count >= 4) {
    _mm_storeu_ps(to, rest);
    rest = _mm256_extractf128_ps(x, 1);
    to += 4;
  }
  if (count == 8) _mm_storeu_ps(to, rest);
  if (count & 2) {
    _mm_storeu_si64(to, (__m128i)rest);
    rest = _mm_movehl_ps(rest, rest);
    to += 2;
  }
  if (count & 1) _mm_store_ss(to, rest);
}

/* Two rounds of interleaving transpose each 4 x 4 quarter, and then two of the quarters swap. */
TAUTO_INLINE void vf_transpose(vf rows[8]) {
  vf mixed[8];
  TAUTO_UNROLL for (int round = 0; round < 2; round++) {
    TAUTO_UNROLL for (int i = 0; i < 8; i++) {
      int first = i / 4 * 4 + i % 4 / 2;
      mixed[i] =
          i % 2 ? _mm256_unpackhi_ps(rows[first], rows[first + 2]) : _mm256_unpacklo_ps(rows[first], rows[first + 2]);
    }
    TAUTO_UNROLL for (int i = 0; i < 8; i++) rows[i] = mixed[i];
  }
  TAUTO_UNROLL for (int i = 0; i < 4; i++) {
    rows[i] = _mm256_permute2f128_ps(mixed[i], mixed[i + 4], 0x20);
    rows[i + 4] = _mm256_permute2f128_ps(mixed[i], mixed[i + 4], 0x31);
  }
}
