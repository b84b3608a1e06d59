/* Which axes of a model's ports are the batch, the channels and the sides of an image or volume. Files do not say, so
 * this goes by the nearest convolution or pool, and otherwise by the sizes. */
#pragma once

#include "ops/ops.h"

/* An axis is -1 where there is none, or where nothing tells. The spatial ones are all the others, in order. */
typedef struct tauto_axes {
  int batch, channels;
  int spatial_count, spatial[TAUTO_MAX_RANK];
} tauto_axes;

/* The axes of one of a graph's inputs. */
tauto_axes tauto_input_axes(const tauto_value *input);

/* Follows an output back to a node that has channels, and returns where they are in the output, or -1. */
int tauto_output_channel_axis(const tauto_value *output);
/* The axes of a tensor of this type whose channels are known to be at `channels`, or with -1 are not known. */
tauto_axes tauto_axes_of(const tauto_type *type, int channels);

/* What messages call the spatial axis at `position` among them, such as "height", or else "axis 2". */
tauto_shown tauto_spatial_name(const tauto_axes *axes, int position);
