/* What a picture shows of a model's output, and how that follows from the model where the user has not said it. */
#pragma once

#include "feed/pixels.h"

typedef enum {
  TAUTO_FORM_UNSAID,
  TAUTO_FORM_MASK,    /* white above a threshold, and black elsewhere */
  TAUTO_FORM_CLASSES, /* the index of the largest channel, or the output's own integers, as grey levels */
  TAUTO_FORM_COLORS,  /* the same indices with a palette */
  TAUTO_FORM_PICTURE, /* the numbers as brightness */
  TAUTO_FORM_ARRAYS   /* no picture */
} tauto_form;
/* The values of --as, by form. */
extern const char *const tauto_form_names[];

/* The last node that changes what an output's numbers mean. */
typedef enum {
  TAUTO_ENDS_OTHERWISE,
  TAUTO_ENDS_IN_SOFTMAX,
  TAUTO_ENDS_IN_LOG_SOFTMAX,
  TAUTO_ENDS_IN_SIGMOID,
  TAUTO_ENDS_IN_TANH,
  TAUTO_ENDS_IN_ARG_MAX
} tauto_ending;

/* What the model and the options say of the first output, before anything has run. It does not need the model. */
typedef struct tauto_form_request {
  tauto_form form;
  const double *threshold, *range; /* the options' */
  tauto_ending ending;
  int64_t class_count;            /* of the ArgMax that it ends in, or 0 if that is not known */
  int channel_axis;               /* or -1 */
  bool has_batch, channels_first; /* of the first input */
  bool looks_like_picture;        /* by its declared shape */
  struct tauto_port_scale levels;
} tauto_form_request;

tauto_status tauto_form_request_of(const tauto_model *model, const tauto_feed_run_options *options,
                                   tauto_form_request *request);

/* How the output of one run becomes pixels. */
typedef struct tauto_painting {
  tauto_form form;
  tauto_raster raster;
  int down, across, channel_axis; /* the output's axes; the last may be -1 */
  int64_t channel_count;          /* of the output */
  double threshold;               /* It is NaN for a mask of two channels that are compared with each other. */
  tauto_pixel_scale scale;
  struct tauto_port_scale levels;
} tauto_painting;

/* Settles it for an output of that type and shape. `source` is the run's first picture, or NULL. Where the form would
 * be a guess, it fails with TAUTO_BAD_ARGUMENT and the flags to choose from. */
tauto_status tauto_plan_painting(const tauto_form_request *request, const tauto_tensor *output,
                                 const tauto_input_picture *source, tauto_painting *painting);
/* Says what the pixels mean, such as "a mask, white above 0.5". */
tauto_shown tauto_painting_show(const tauto_painting *painting);
