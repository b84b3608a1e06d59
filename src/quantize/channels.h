/* Equalising channels. All channels of a tensor share its 256 levels, so a quiet one gets few of them. The layer before
 * it can make it louder, and the layers after it can undo that in their weights, which leaves the function as it was.
 */
#pragma once

#include "quantize/placement.h"

/* The channels of one value. Each has a slot, and the slots are consecutive. */
typedef struct tauto_channel_span {
  int axis;
  int64_t first, count; /* The count is 0 for a value whose channels are not followed. */
} tauto_channel_span;

/* One channel of one value. */
typedef struct tauto_channel {
  int64_t parent;         /* Slots that must be scaled alike form a tree. */
  float lowest, highest;  /* Calibration fills these in for the watched values. Zero lies between them. */
  float latest, peak_sum; /* And these: the largest magnitude in the latest sample, and the sum of those for all. */
  float loudness;         /* of a root: the largest share of its tensor's range that one of the tree takes */
  float gain;             /* of a root: by which its tree is yet to be multiplied */
  int64_t watched;        /* of a root: how many of its tree are watched */
} tauto_channel;

/* It lives as long as its network. */
typedef struct tauto_channels {
  tauto_channel_span *of_value;
  tauto_channel *slots;
  int64_t count;
  const tauto_value **watched; /* the sources of the quantisers, and the results of the Clips that pass gains */
  size_t watched_count;
} tauto_channels;

/* Follows the channels through the network. Each watched value gets at least one slot. */
tauto_status tauto_follow_channels(tauto_network *network, const tauto_quantizers *quantizers,
                                   tauto_channels *channels);
/* Chooses the gains from the slots' ranges, and changes the network's constants and those ranges to match. */
tauto_status tauto_equalize(const tauto_network *network, const tauto_quantizers *quantizers, tauto_channels *channels);

/* Gives the channels of a watched value these gains, if they reach no other watched channel and need no new node. */
bool tauto_plan_gains(const tauto_channels *channels, const tauto_value *value, const float *gains);
/* Changes the network's constants and the slots' ranges by the gains that have been planned. */
tauto_status tauto_apply_gains(const tauto_network *network, const tauto_channels *channels);
/* Multiplies what calibration has found of a channel. */
static inline void tauto_amplify_channel(tauto_channel *slot, float gain) {
  slot->lowest *= gain;
  slot->highest *= gain;
  slot->peak_sum *= gain;
}
