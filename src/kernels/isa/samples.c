/* The microkernels that quantise a sample over its own range. */
#include "kernels/isa/build.h"
#include "math/integers.h"

enum { VECTORS = TAUTO_BYTES / TAUTO_LANES };

#define EACH_VECTOR TAUTO_UNROLL for (int64_t v = 0; v < VECTORS; v++)

/* The bits of a negative float grow with its size as an unsigned number, and those of a positive one as a signed
 * number. A NaN has the greatest of its sign. */
tauto_sample_range TAUTO_OWN(find_range)(const float *x, int64_t count) {
  const int32_t sign = INT32_MIN;
  vi below[VECTORS] = {0}, above[VECTORS] = {0};
  int64_t i = 0;
  for (; i + TAUTO_BYTES <= count; i += TAUTO_BYTES) EACH_VECTOR {
      vi bits = (vi)vf_load(x + i + v * TAUTO_LANES);
      below[v] = vi_max(below[v], bits ^ sign);
      above[v] = vi_max(above[v], bits);
    }
  for (; i < count; i += TAUTO_LANES) {
    vi bits = (vi)vf_load_up_to(x + i, count - i);
    below[0] = vi_max(below[0], bits ^ sign);
    above[0] = vi_max(above[0], bits);
  }
  vi lowest = below[0], highest = above[0];
  EACH_VECTOR lowest = vi_max(lowest, below[v]), highest = vi_max(highest, above[v]);
  TAUTO_UNROLL for (int distance = TAUTO_LANES / 2; distance; distance /= 2) {
    lowest = vi_max(lowest, (vi)vf_swap_lanes((vf)lowest, distance));
    highest = vi_max(highest, (vi)vf_swap_lanes((vf)highest, distance));
  }
  tauto_sample_range range = {.least = -((vf)lowest)[0], .most = ((vf)highest)[0]};
  return isnan(range.least) || isnan(range.most) ? (tauto_sample_range){.most = NAN} : range;
}

TAUTO_INLINE vi level_of(vf x, tauto_sample_grid grid) {
  const float nearly_half = 0x1.fffffep-2F; /* a whole half would also lift the float just below a half */
  vf level = x * grid.per_step;
  level = vf_clamp(vf_if_nan(level, vf_splat(0), level), vf_splat((float)grid.low), vf_splat((float)grid.high));
  return TAUTO_CONVERT(level + vf_with_sign(vf_splat(nearly_half), level), vi);
}

void TAUTO_OWN(put_on_grid)(const float *x, int64_t count, tauto_sample_grid grid, bool as_floats, void *levels) {
  int64_t i = 0;
  for (; as_floats && i < count; i += TAUTO_LANES)
    vf_store_up_to((float *)levels + i, TAUTO_CONVERT(level_of(vf_load_up_to(x + i, count - i), grid), vf), count - i);
  for (; i < count; i += TAUTO_BYTES) {
    vi parts[VECTORS] = {0};
    EACH_VECTOR if (i + v * TAUTO_LANES < count) parts[v] =
        level_of(vf_load_up_to(x + i + v * TAUTO_LANES, count - i - v * TAUTO_LANES), grid) - grid.low;
    vb_store_up_to((char *)levels + i, vb_in_order(vb_pack(vs_pack(parts[0], parts[1]), vs_pack(parts[2], parts[3]))),
                   count - i);
  }
}
