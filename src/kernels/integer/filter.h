/* The constant weights of a quantised convolution, packed for the integer microkernels. Those of a dense layer are a
 * filter with one tap. */
#pragma once

#include "base/memory.h"
#include "base/numbers.h"
#include "kernels/conv/filter.h"

/* Weights as signed bytes, in [panel][the microkernels' own order]. The lists have room for whole vectors. */
typedef struct tauto_integer_matrix {
  const int8_t *weights;
  int64_t terms;         /* with those that fill up its groups */
  const int32_t *totals; /* for each column, of its weights less their zero point */
  /* These are NULL if every zero point is 0. Otherwise each row's levels must be summed too, by the panel `ones`. */
  const int32_t *zeros;
  const int8_t *ones;
} tauto_integer_matrix;

typedef struct tauto_integer_filter {
  /* The caller sets these. Of the shape, only the attributes and the numbers of channels count. */
  const tauto_integer_microkernels *microkernels;
  tauto_filter shape;

  /* tauto_integer_filter_lay_out sets these. It merges narrow groups in the shape, with zeros between them. */
  int64_t merged;                /* the model's groups in one */
  int64_t phases[TAUTO_SPATIAL]; /* a transposed filter has one for each remainder of an output by the stride */
  bool joins_taps;               /* the taps along the last axis form one run, and so share groups of terms */
  int64_t rounded_width;
  size_t bytes;

  /* tauto_integer_filter_pack sets the rest. */
  const tauto_integer_matrix *matrices; /* [group][phase], whose terms are [tap][input channel] */
  const int64_t *magnitudes;            /* for each output channel, the sum of |weight - zero| */
  int64_t heaviest, largest;            /* of those sums, and of their terms */
} tauto_integer_filter;

/* The weights as they lie in a model. */
typedef struct tauto_integer_weights {
  const void *data;
  bool is_signed;
  tauto_filter_layout layout;
  const int32_t *zeros; /* output channel i has the zero point i % zero_count */
  int64_t zero_count;
} tauto_integer_weights;

/* Rounds a number of bytes up to whole cache lines. */
static inline size_t tauto_in_lines(int64_t bytes) { return tauto_round_up((size_t)bytes, TAUTO_CACHE_LINE); }
/* Returns the bytes to allocate for so many of weights, since a matrix unit reads whole tiles of them. */
static inline size_t tauto_integer_room(size_t bytes) { return bytes + (size_t)TAUTO_UNIT_TERMS * TAUTO_INTEGER_SWEEP; }

/* Works out the packed size. It returns false for a transposed filter with too many phases. */
bool tauto_integer_filter_lay_out(tauto_integer_filter *filter);
/* Packs the weights into `filter->bytes` bytes at `to`, with the lists in the arena. */
tauto_status tauto_integer_filter_pack(tauto_integer_filter *filter, const tauto_integer_weights *weights, void *to,
                                       tauto_arena *arena, tauto_cpu cpu);

/* Returns the taps of one phase along one axis, in the order of their inputs. There may be none. */
tauto_taps tauto_integer_filter_taps(const tauto_integer_filter *filter, int axis, int64_t phase);
/* Returns the length of a run of so many terms, with those that fill up its last group. */
static inline int64_t tauto_in_groups(const tauto_integer_microkernels *microkernels, int64_t terms) {
  return (terms + microkernels->group - 1) / microkernels->group * microkernels->group;
}
/* Makes the panel by which a row's levels are summed, for runs of `length` terms. It is NULL if memory runs out. */
const int8_t *tauto_make_ones(const tauto_integer_microkernels *microkernels, int64_t runs, int64_t length,
                              tauto_arena *arena);
