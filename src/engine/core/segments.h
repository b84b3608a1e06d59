/* Cuts a graph into segments: runs of nodes whose sizes all follow from the segment's inputs. Most graphs are one
 * segment; another begins wherever a size is computed from data, and a dynamic node is a segment of its own. So is a
 * Slice or a Range whose bounds are computed from data. */
#pragma once

#include "graph/graph.h"

/* A value that enters or leaves a segment. */
typedef struct tauto_link {
  const tauto_value *value;
  size_t slot;  /* in a run's list of tensors */
  bool decides; /* of an input: its elements, not only its sizes, are part of a plan's key */
  bool is_last; /* of an input: the run needs it no longer after this segment */
} tauto_link;

/* The nodes from `first` up to `end`. A dynamic segment is one node, which is evaluated without a plan. */
typedef struct tauto_segment {
  const tauto_node *first, *end;
  bool dynamic;
  TAUTO_LIST(tauto_link) inputs, outputs;
} tauto_segment;

/* A run's tensors are the graph's inputs, then its outputs, then what passes between segments. The last segment gives
 * all of the graph's outputs. Starts zeroed. */
typedef struct tauto_segments {
  TAUTO_LIST(tauto_segment) list;
  size_t slot_count;
  size_t *result_slots; /* by output: a sequence or optional stays in the slot that it was made in */
  bool *planned;        /* by value id: worked out from sizes while planning, as a size depends on it */
} tauto_segments;

/* Cuts a graph, which must outlive its segments. If cuts are cheap, as they are on the CPU, it also sets long runs of
 * nodes with fixed sizes apart from those whose sizes vary. */
tauto_status tauto_segments_find(const tauto_graph *graph, bool cuts_are_cheap, tauto_segments *segments);
/* Frees them, after a failure too. */
void tauto_segments_free(tauto_segments *segments);
