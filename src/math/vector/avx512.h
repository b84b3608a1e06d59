/* Part of vector.h: AVX-512. Every processor with its DQ extension has BW and VL too. */
#pragma once

#include <immintrin.h>

#define TAUTO_ISA avx512
#define TAUTO_FEATURES (TAUTO_CPU_AVX512F | TAUTO_CPU_AVX512DQ | TAUTO_CPU_FMA)
#define TAUTO_PANEL_VECTORS 4
#define TAUTO_ACCUMULATORS 24
#define TAUTO_REGISTER_ROWS(vectors) ((vectors) == 4 ? 6 : (vectors) == 3 ? 8 : 10)

TAUTO_INLINE vf vf_fma(vf a, vf b, vf c) { return _mm512_fmadd_ps(a, b, c); }
TAUTO_INLINE vf vf_accumulate(vf a, vf b, vf sum) {
  __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  return sum;
}
TAUTO_INLINE vf vf_sqrt(vf x) { return _mm512_sqrt_ps(x); }
TAUTO_INLINE vf vf_floor(vf x) { return _mm512_floor_ps(x); }
TAUTO_INLINE vf vf_ceil(vf x) { return _mm512_ceil_ps(x); }
TAUTO_INLINE vf vf_max(vf a, vf b) { return _mm512_max_ps(a, b); }
TAUTO_INLINE vf vf_min(vf a, vf b) { return _mm512_min_ps(a, b); }
TAUTO_INLINE vf vf_larger(vf a, vf b) { return (vf)_mm512_max_epi32((__m512i)a, (__m512i)b); }
TAUTO_INLINE int vf_has_nan(vf x) { return _mm512_cmp_ps_mask(x, x, _CMP_UNORD_Q); }
TAUTO_INLINE int vf_either_has_nan(vf a, vf b) { return _mm512_cmp_ps_mask(a, b, _CMP_UNORD_Q); }
TAUTO_INLINE vf vf_if_nan(vf x, vf yes, vf no) {
  return _mm512_mask_mov_ps(no, _mm512_cmp_ps_mask(x, x, _CMP_UNORD_Q), yes);
}
TAUTO_INLINE vf vf_if_less(vf a, vf b, vf yes, vf no) {
  return _mm512_mask_mov_ps(no, _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), yes);
}
#define TAUTO_HAS_SCALE
TAUTO_INLINE vf vf_scale(vf x, vf exponent) { return _mm512_scalef_ps(x, exponent); }

TAUTO_INLINE vf vf_load_halves(const uint16_t *from) { return _mm512_cvtph_ps(_mm256_loadu_si256((const void *)from)); }
TAUTO_INLINE void vf_store_halves(uint16_t *to, vf x) {
  _mm256_storeu_si256((void *)to, _mm512_maskz_cvtps_ph(UINT16_MAX, x, _MM_FROUND_TO_NEAREST_INT));
}
TAUTO_INLINE vi vi_load_bytes(const uint8_t *from) {
  return (vi)_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)from));
}
TAUTO_INLINE void vi_store_bytes(uint8_t *to, vi x) { _mm_storeu_si128((void *)to, _mm512_cvtepi32_epi8((__m512i)x)); }

TAUTO_INLINE __mmask16 first_lanes(int count) { return (__mmask16)((1U << count) - 1); }
TAUTO_INLINE void vf_stream(float *to, vf x) { _mm512_stream_ps(to, x); }
TAUTO_INLINE void vf_end_streams(void) { _mm_sfence(); }
TAUTO_INLINE vf vf_load_some(const float *from, int count) { return _mm512_maskz_loadu_ps(first_lanes(count), from); }
TAUTO_INLINE void vf_store_some(float *to, vf x, int count) { _mm512_mask_storeu_ps(to, first_lanes(count), x); }

/* Interleaving the two halves of the rows, once for each bit of an index, swaps row and column. */
TAUTO_INLINE void vf_transpose(vf rows[16]) {
  const vi low = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23}, high = low + 8;
  TAUTO_UNROLL for (int round = 0; round < 4; round++) {
    vf mixed[16];
    TAUTO_UNROLL for (int i = 0; i < 16; i++) mixed[i] =
        _mm512_permutex2var_ps(rows[i / 2], (__m512i)(i % 2 ? high : low), rows[i / 2 + 8]);
    TAUTO_UNROLL for (int i = 0; i < 16; i++) rows[i] = mixed[i];
  }
}
