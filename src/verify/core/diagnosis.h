/* What a comparison has found: its verdict, and all that a report says about it. */
#pragma once

#include "graph/graph.h"
#include "verify/core/measure.h"
#include "verify/core/names.h"

/* A node as it ran. */
typedef struct tauto_node_description {
  const char *name, *op, *attributes, *reads, *gives;
  /* The last three as they would be with the channels first, and without what a fusion changes. These are compared. */
  const char *plain_attributes, *plain_reads, *plain_gives;
} tauto_node_description;

/* One tensor, with its error and noise as shares of its root mean square. The error is NaN if it is not known. */
typedef struct tauto_chart_row {
  const char *name, *op;
  size_t id; /* of the value */
  double error, noise;
  bool wrong;
} tauto_chart_row;

/* How far one output of B is from A's, when each model computes as it is declared. */
typedef struct tauto_output_gap {
  const char *name;
  tauto_gap gap;
  int64_t changed; /* the elements that differ if they are no floats, and otherwise -1 */
} tauto_output_gap;

/* One model has narrower numbers than the other, as its float16 or int8 form has. */
typedef struct tauto_narrowing {
  const char *side;  /* "A" or "B", or NULL if neither has */
  const char *form;  /* "quantised", "float16" or "bfloat16" */
  const char *probe; /* the inputs on which the outputs were measured */
  bool is_made_up;   /* Those are not the user's. */
  TAUTO_LIST(tauto_output_gap) outputs;
} tauto_narrowing;

/* A heat map has at most so many bins along each axis. */
enum { TAUTO_HEAT_BINS = 48 };

/* The largest difference in each bin of two axes, over all the others. */
typedef struct tauto_heat_map {
  int axes[2], bins[2]; /* an axis of -1 stands for none */
  int64_t sizes[2];
  double largest[TAUTO_HEAT_BINS][TAUTO_HEAT_BINS];
} tauto_heat_map;

/* What the findings say of weights that agree. */
#define TAUTO_SAME_WEIGHTS "the same in both"

/* The findings. It starts zeroed, and owns all that it points to. A string is NULL where there is nothing to say. */
typedef struct tauto_diagnosis {
  tauto_verdict verdict;
  const char *reason; /* for a verdict that no measurement explains */
  const char *probe;  /* the inputs that showed the difference */
  const char *tensor; /* the first that is wrong or, if none is, the one nearest to it */
  tauto_gap gap;      /* of that tensor, if its count is not zero */
  const char *pattern, *weights;
  tauto_node_description node, counterpart;
  tauto_heat_map *heat;
  tauto_narrowing narrowing;
  bool reduced_precision_explains;
  bool doubted; /* two models are inconclusive for a difference that was seen, which no other probe can clear */
  size_t probes, tensors;
  int64_t undecided;
  TAUTO_LIST(tauto_chart_row) rows;
  TAUTO_LIST(const char *) notes;
  tauto_arena arena;
  bool failed; /* memory ran out */
} tauto_diagnosis;

/* Frees all that it owns, and leaves it zeroed. */
void tauto_diagnosis_free(tauto_diagnosis *diagnosis);
/* Formats a string that lives as long as the diagnosis. It is empty, and `failed` is set, if memory runs out. */
const char *tauto_diagnosis_format(tauto_diagnosis *diagnosis, const char *format, ...) TAUTO_PRINTF(2);
/* The same for a text, which it frees. */
const char *tauto_diagnosis_keep(tauto_diagnosis *diagnosis, tauto_text *text);
/* Adds a note, which must live as long as the diagnosis. One that is there already is not repeated. */
void tauto_diagnosis_note(tauto_diagnosis *diagnosis, const char *note);
/* Adds a computed value to the chart of errors. A wrong one takes the place of its earlier row. */
void tauto_diagnosis_add_row(tauto_diagnosis *diagnosis, const tauto_value *value, const tauto_gap *gap);
/* Why a difference in the tensor is no proof either way. Without a gap it is one of shape. */
const char *tauto_describe_uncertain(tauto_diagnosis *diagnosis, const char *name, const tauto_gap *gap);

/* Whether a failure tells of the model and its inputs, and not of memory or the caller. */
static inline bool tauto_is_rejection(tauto_status status) {
  return status == TAUTO_BAD_MODEL || status == TAUTO_BAD_INPUT || status == TAUTO_UNSUPPORTED;
}
