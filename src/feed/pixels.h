/* Turning a picture's pixels into the numbers that one of a model's inputs takes. */
#pragma once

#include "formats/pictures/picture.h"
#include "model/axes.h"
#include "model/model.h"

/* What numbers black and white are in each of the model's channels. The number for a sample is
 * (low + (high - low) * sample / white - mean) / deviation. */
typedef struct tauto_pixel_scale {
  bool is_said; /* If not, the numbers are the samples themselves. */
  double low, high, mean[TAUTO_MOST_CHANNELS], deviation[TAUTO_MOST_CHANNELS];
  size_t channel_count; /* how many channels the means or deviations are for, or 0 if one serves all */
  bool bgr;
} tauto_pixel_scale;

/* Checks what a caller has said about it. */
tauto_status tauto_pixel_scale_of(const tauto_feed_options *options, tauto_pixel_scale *scale);
/* Which channel of a picture with so many is the model's `channel`, and the other way round. */
int tauto_picture_channel(const tauto_pixel_scale *scale, int channel, int channel_count);

/* An input that takes pictures. */
typedef struct tauto_picture_port {
  const tauto_port *port;
  const char *why_fixed; /* as in the model */
  tauto_axes axes;
  struct tauto_port_scale levels;
  tauto_pixel_scale scale;
  bool resizes;
  int64_t size[2]; /* the height and width to resize to, of which one may be 0 to keep the proportions */
} tauto_picture_port;

/* Fills in all but the first two fields for the model's input at `position`, or refuses it. */
tauto_status tauto_picture_port_complete(tauto_picture_port *port, const tauto_model *model, size_t position,
                                         const tauto_feed_options *options);

/* A picture that stands for an input. It starts zeroed, and is closed after a failure too. */
typedef struct tauto_input_picture {
  const tauto_picture_port *port;
  tauto_picture picture;
  tauto_raster original; /* before it was resized */
  double *numbers;       /* for each channel, the number of each sample */
} tauto_input_picture;

/* Opens it, and describes the whole input in `whole`. If the model's batch is fixed, each sample is the picture. */
tauto_status tauto_input_picture_open(tauto_input_picture *input, const tauto_picture_port *port, tauto_bytes bytes,
                                      tauto_tensor *whole);
/* Fills `part` with a box of the input, where the edge is repeated beyond the end. Boxes may never go back up. */
tauto_status tauto_input_picture_read(tauto_input_picture *input, const tauto_box *box, const tauto_tensor *part);
void tauto_input_picture_close(tauto_input_picture *input);
