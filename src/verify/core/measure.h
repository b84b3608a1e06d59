/* Statistics of one tensor, and the judging of a difference between two against their noise. */
#pragma once

#include "graph/tensor.h"

/* Of the finite elements; none of it depends on their order. What float32 cannot hold counts as infinite. */
typedef struct tauto_summary {
  int64_t count, finite, nans, lowest_at, highest_at;
  double mean, rms, lowest, highest;
} tauto_summary;

/* Takes one pass over a tensor of any computable type. */
tauto_summary tauto_summarize(const tauto_tensor *tensor);
/* The standard deviation. */
double tauto_spread_of(const tauto_summary *summary);
/* About the relative difference of two tensors that have these summaries; infinite if their counts differ. */
double tauto_distance_of(const tauto_summary *x, const tauto_summary *y);

/* A trial is one evaluation in which every rounding has been imitated at random. */
enum { TAUTO_MOST_TRIALS = 12 };

/* A value as it comes out plainly, and as it comes out when perturbed. It has no trials if nothing perturbs it. */
typedef struct tauto_ensemble {
  tauto_tensor plain;
  int trial_count;
  tauto_tensor trials[TAUTO_MOST_TRIALS];
} tauto_ensemble;

/* Releases its tensors, and leaves it empty. */
void tauto_ensemble_release(tauto_ensemble *ensemble);
/* Each element's mean squared change over the trials. `unsettled` is set if a trial has another shape. */
tauto_status tauto_variance_of(const tauto_ensemble *ensemble, tauto_tensor *variance, bool *unsettled);

/* An element's noise is the root of its variance, plus `unit` times its distance from the centre or from zero,
 * whichever is less. */
typedef struct tauto_tolerance {
  const double *variance; /* may be NULL */
  double unit, centre;
  double most_worst, most_typical; /* the multiples of the noise that still pass for rounding */
  double leniency;                 /* if not zero, each element counts as so many times its signal */
  bool strict; /* a few huge elements do not excuse the others from the rounding of float64 either */
  /* Where rounding takes the wanted elements, and where it takes the others. Either may be NULL. */
  const tauto_ensemble *from_want, *from_got;
} tauto_tolerance;

/* How far two tensors are apart, beside their noise and their signal. */
typedef struct tauto_gap {
  int64_t count, compared;    /* all elements, and those that are finite on both sides */
  int64_t wrong;              /* beyond the tolerance */
  int64_t undecided;          /* far apart, but by a step that rounding was seen to take, as near a tie */
  int64_t uncertain;          /* far apart, with only the size of the noise to excuse them */
  int64_t unlike, lost;       /* NaN or infinite on one side only; those of them that are wanted finite */
  double scale, error, noise; /* root mean squares of the wanted elements, the differences and the noise */
  double largest, floor;      /* the largest difference, and the least noise that an element is granted */
  double worst, typical;      /* the largest and the root mean square of difference / noise */
  double share;               /* the root mean square of difference / signal, apart from such steps */
  bool rounding;              /* the finite elements pass */
} tauto_gap;

/* Even the largest noise excuses only these shares of the signal: for all elements together, and for one. */
#define TAUTO_MOST_TYPICAL_SHARE 0x1p-8
#define TAUTO_MOST_WORST_SHARE 0x1p-5

/* Whether the difference is large beside the signal, so that it proves nothing if the noise is larger still. */
bool tauto_is_uncertain(const tauto_gap *gap);

/* The tensors have as many elements, in one order. Integers have no noise but their own variance. */
tauto_status tauto_measure(const tauto_tensor *want, const tauto_tensor *got, tauto_tolerance tolerance,
                           tauto_gap *gap);
/* Judges a measured gap anew, for noise that comes of moving levels by whole steps. Such noise is no bound on an error
 * but about as large as one, and it is never small beside the signal. */
void tauto_judge_steps(const tauto_ensemble *want, const tauto_tensor *got, const double *variance, tauto_gap *gap);
