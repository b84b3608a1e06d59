/* What a layer reads for some of its output positions: the rows of the matrix that its weights multiply. */
#pragma once

#include "quantize/network.h"

/* One position of the output, in one sample. */
typedef struct tauto_patch {
  size_t sample;
  int64_t channel_step; /* of that sample's input */
} tauto_patch;

/* It starts zeroed. */
typedef struct tauto_patches {
  int64_t count, taps;
  tauto_patch *items;
  int64_t *offsets; /* For each tap and then each patch, where the first channel is read, or -1 on padding. */
} tauto_patches;

/* Picks at most `most` positions, evenly from the outputs for all the inputs. Free them after a failure too. */
tauto_status tauto_patches_pick(const tauto_layer *layer, const tauto_tensor *inputs, size_t count, int64_t most,
                                tauto_patches *patches);
void tauto_patches_free(tauto_patches *patches);
/* Reads one tap of one input channel for each patch. */
void tauto_patches_read(const tauto_patches *patches, const tauto_tensor *inputs, int64_t channel, int64_t tap,
                        double *to);
