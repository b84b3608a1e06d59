/* The nodes of a graph and of its bodies, each with the choice between float32 and float16. */
#pragma once

#include "graph/graph.h"
#include "report/float16.h"

/* What is known and decided of one node. */
typedef struct tauto_choice {
  const tauto_node *node;
  bool open;    /* It reads or gives elements of float32, so there is something to choose. */
  bool layer;   /* It sums products or holds many weights, so it takes float16 unless there is a reason. */
  bool at_edge; /* No layer comes before it, or none after it. */
  double bytes; /* of its constants of float32 */
  tauto_kept_reason reason;
  bool narrow; /* It is to compute in float16. */
} tauto_choice;

/* The choices in the order of the nodes, with those of a node's bodies right after it. */
typedef struct tauto_choices {
  const tauto_graph *graph;
  TAUTO_LIST(tauto_choice) list;
  tauto_map by_node;
  double bytes; /* of all the nodes */
} tauto_choices;

/* Lists the nodes, and gives those their reason that must stay in float32 whatever a run shows. Without samples that
 * goes for more operators. The choices start zeroed, and are freed after a failure too. */
tauto_status tauto_choices_open(tauto_choices *choices, const tauto_graph *graph, bool has_samples);
void tauto_choices_free(tauto_choices *choices);

/* The choice for a node, or NULL for none or for a graph's results. */
static inline tauto_choice *tauto_choice_of(const tauto_choices *choices, const tauto_node *node) {
  return tauto_map_get_bytes(&choices->by_node, &node, sizeof(tauto_node *));
}
/* Keeps an open node in float32. Its first reason stands. */
static inline void tauto_keep(tauto_choice *choice, tauto_kept_reason reason) {
  if (choice->open && !choice->reason) choice->reason = reason;
}

/* Whether `value`, which may be NULL, holds float32. */
static inline bool tauto_holds_float32(const tauto_value *value) { return value && value->type.dtype == TAUTO_FLOAT32; }
/* Whether the input at `position` takes the type that is chosen for its node. */
bool tauto_input_follows_choice(const tauto_node *node, int position);
