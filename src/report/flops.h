/* The arithmetic that a graph's nodes do, as far as their sizes tell it. */
#pragma once

#include "model/sized.h"

/* It starts zeroed, and is freed after a failure too. */
typedef struct tauto_flop_count {
  bool for_one_sample;  /* A dynamic first axis is taken as 1. */
  bool has_other_sizes; /* Other sizes of the inputs are dynamic too. */
  tauto_sized for_sample;
} tauto_flop_count;

/* Looks at the graph's inputs. The graph must outlive the count. */
tauto_status tauto_flop_count_begin(const tauto_graph *graph, tauto_flop_count *count);
/* The FLOPs of one of that graph's nodes, or NaN if they depend on dynamic sizes or the data, or its operator is
 * unknown. */
double tauto_flops_of(const tauto_flop_count *count, const tauto_node *node);
void tauto_flop_count_free(tauto_flop_count *count);
