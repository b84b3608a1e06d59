/* A comparison of two graphs, shared by the choice of probes and their walking. */
#pragma once

#include "verify/match/walk.h"

/* How much a comparison may try. Work is in the evaluator's nanoseconds, and for one plain evaluation of A unless it
 * says otherwise. */
typedef struct {
  int64_t first_size;
  double comfortable_work; /* larger sizes are preferred up to this */
  double most_work;
  double work_for_more;  /* probes beyond the fewest are made until all of them have taken this much */
  double work_for_small; /* for all the probes of the smallest sizes, or a share of the others' if that is more */
  size_t fewest_probes, most_probes;
  int64_t elements, iterations;
} tauto_probe_budget;

/* The search for a probe ends after so many that showed nothing. */
enum { TAUTO_MOST_FAILURES = 24 };

/* What kind of inputs are being walked. */
typedef struct {
  const char *values; /* in words */
  bool whole;         /* some are made-up integers */
  bool small;         /* the sizes are among the smallest that A takes */
} tauto_probe;

/* All that lasts from one probe to the next. */
typedef struct {
  const tauto_graph *a, *b;
  const tauto_verify_settings *settings;
  const tauto_probe_budget *budget;
  tauto_probe_taker taker; /* unless it is zeroed, it gets the probes, and nothing is compared */
  tauto_diagnosis *diagnosis;
  tauto_evaluator evaluator;
  tauto_port_pairs ports;
  tauto_type *types;
  int dynamic_axes;
  tauto_graph *sized; /* A with those types */
  double work, bytes; /* of that, and of all the tensors that it computes from its inputs */
  double whole_bytes; /* if the graphs are miniatures, the bytes of what they stand for */
  tauto_tensor *a_inputs, *b_inputs;
  tauto_probe probe; /* what those are */
  tauto_map seen;    /* sizes, by their hash */
  uint64_t random;
  int failures;
  bool noted_empty;
  const char *obstacle; /* why the first probe that showed nothing did not */
  const char *doubt;    /* the first difference that was neither a bug for certain nor small */
} tauto_comparison;

/* Walks `a_inputs`; `shown` is set if A's outputs for them are worth comparing. */
tauto_status tauto_walk_inputs(tauto_comparison *c, tauto_probe probe, bool *shown);
/* Releases the inputs of both graphs. */
void tauto_release_inputs(const tauto_comparison *c);
/* Remembers why a probe showed nothing, if it is the first such. */
void tauto_note_obstacle(tauto_comparison *c, const char *obstacle);
