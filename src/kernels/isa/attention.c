/* Scans of attention's masks and operands. */
#include "kernels/isa/build.h"

/* NaN counts as the largest. */
static float largest_lane(vf x) {
  float largest = x[0];
  for (int lane = 1; lane < TAUTO_LANES; lane++) largest = x[lane] > largest || isnan(x[lane]) ? x[lane] : largest;
  return largest;
}

/* These two say whether a mask hides up to a cache line of scores. */
TAUTO_INLINE bool addends_hide(const float *mask, int64_t count, vf *highest) {
  for (int64_t at = 0; at < count; at += TAUTO_LANES) {
    vf addends = vf_load_up_to(mask + at, count - at);
    if (count - at < TAUTO_LANES) addends = vf_select(vi_lane_numbers() < (int32_t)(count - at), addends, *highest);
    if (vi_any(~(addends <= TAUTO_HIDING))) return false;
    *highest = vf_max(addends, *highest);
  }
  return true;
}

TAUTO_INLINE bool flags_hide(const uint8_t *mask, int64_t count, bool fills_where) {
  static const uint8_t zeros[TAUTO_LINE_FLOATS],
      ones[TAUTO_LINE_FLOATS] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
  const uint8_t *hiding = fills_where ? ones : zeros;
  return count == TAUTO_LINE_FLOATS ? !memcmp(mask, hiding, TAUTO_LINE_FLOATS) : !memcmp(mask, hiding, (size_t)count);
}

tauto_mask_reach TAUTO_OWN(reach)(const tauto_adjustment *mask, const tauto_adjust_call *call) {
  bool fills = mask->operation == TAUTO_WHERE;
  vf highest = vf_splat(fills ? mask->filling : -INFINITY);
  int64_t shown = highest[0] <= TAUTO_HIDING ? 0 : call->columns;
  /* The last row of a causal mask shows the most, and spares reading the start of the others. */
  for (int64_t row = call->rows - 1; row >= 0 && shown < call->columns; row--) {
    int64_t first = call->operand_at[row];
    if (row + 1 < call->rows && first == call->operand_at[row + 1]) continue;
    for (int64_t at = (call->columns - 1) / TAUTO_LINE_FLOATS * TAUTO_LINE_FLOATS; at >= shown;
         at -= TAUTO_LINE_FLOATS) {
      int64_t count = tauto_min(call->columns - at, TAUTO_LINE_FLOATS);
      if (fills ? !flags_hide((const uint8_t *)call->operand + first + at, count, mask->fills_where)
                : !addends_hide((const float *)call->operand + first + at, count, &highest))
        shown = at + count;
    }
  }
  return (tauto_mask_reach){.shown = shown, .highest = shown < call->columns ? largest_lane(highest) : 0};
}

float TAUTO_OWN(magnitude)(const float *x, int64_t count) {
  vf largest = vf_splat(0);
  for (int64_t at = 0; at < count; at += TAUTO_LANES)
    largest = vf_larger(largest, vf_abs(vf_load_up_to(x + at, count - at)));
  return largest_lane(largest);
}
