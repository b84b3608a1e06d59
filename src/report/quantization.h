/* What `quantize` did to a model, and the part of the report that tells of it. Noise is the energy of an error as a
 * share of the signal's. */
#pragma once

#include "report/report.h"

/* How far one output is from the float model's. */
typedef struct tauto_output_noise {
  const char *name;
  bool discrete; /* It holds no floats, so `noise` is the share of its elements that change. */
  double noise;
} tauto_output_noise;

/* One convolution or matrix product that could be in 8 bits. */
typedef struct tauto_layer_noise {
  const char *name, *op;
  int64_t weights;
  bool in_float;
  double noise; /* in the outputs when it alone is in 8 bits or, without samples, in its weights */
} tauto_layer_noise;

/* It starts zeroed but for the first two fields, and does not own its names. */
typedef struct tauto_quantization {
  double min_snr;            /* 0 if none was asked for */
  const char *page;          /* the path of an HTML report to write, or NULL */
  int64_t samples, held_out; /* those calibrated on, which are none for weights alone, and those measured on */
  size_t product_count;      /* of all convolutions and matrix products */
  double bytes_before, bytes_after;
  double noise; /* the largest among the outputs, where the operands of a decision stand for its result */
  TAUTO_LIST(tauto_output_noise) outputs;
  TAUTO_LIST(tauto_layer_noise) layers; /* in the order of computing */
  size_t *ranking;                      /* their positions, from the noisiest on */
  tauto_arena arena;
} tauto_quantization;

void tauto_quantization_free(tauto_quantization *outcome);
/* Fills in the ranking. */
tauto_status tauto_rank_layers(tauto_quantization *outcome);
/* The signal-to-noise ratio, which is infinite without noise. */
double tauto_decibels(double noise);

/* Adds the key "quantization" to the root, and prints it if it is there. */
void tauto_put_quantization(tauto_report *report, const tauto_quantization *outcome);
void tauto_print_quantization(tauto_text *text, json_object *root);
