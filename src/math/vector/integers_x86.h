/* Part of integers.h: the operations whose intrinsics differ only in their width, which BINARY supplies. */
#pragma once

BINARY(vb, vb_min, vb, min_epu8)
BINARY(vb, vb_max, vb, max_epu8)
BINARY(vi, vi_min, vi, min_epi32)
BINARY(vi, vi_max, vi, max_epi32)
BINARY(vs, vs_add_saturated, vs, adds_epi16)
BINARY(vs, vs_pack, vi, packs_epi32)
BINARY(vb, vb_pack, vs, packus_epi16)
BINARY(vb, vb_zip_low, vb, unpacklo_epi8)
BINARY(vb, vb_zip_high, vb, unpackhi_epi8)
BINARY(vs, vs_zip_low, vs, unpacklo_epi16)
BINARY(vs, vs_zip_high, vs, unpackhi_epi16)
BINARY(vb, vb_shuffle, vb, shuffle_epi8)
BINARY(vi, products_of_pairs, vs, madd_epi16)
#undef BINARY

TAUTO_INLINE vi vi_dot_pairs(vi sum, vs a, vs b) { return vi_add(sum, products_of_pairs(a, b)); }
