#include "report/flops.h"

#include <math.h>

#include "ops/core/foreign.h"

static void fix_batch(const tauto_graph *graph, tauto_type *types, tauto_flop_count *count) {
  for (size_t i = 0; i < graph->inputs.count; i++) {
    types[i] = graph->inputs.items[i]->type;
    if (types[i].rank > 1 && !tauto_dim_is_fixed(types[i].dims[0])) {
      types[i].dims[0] = tauto_dim_of(1);
      count->for_one_sample = true;
    }
    count->has_other_sizes |= !tauto_type_is_fixed(&types[i]);
  }
  count->for_one_sample &= !count->has_other_sizes;
}

tauto_status tauto_flop_count_begin(const tauto_graph *graph, tauto_flop_count *count) {
  tauto_type *types = tauto_alloc(graph->inputs.count, sizeof *types);
  TAUTO_NEED_MEMORY(types);
  fix_batch(graph, types, count);
  tauto_status status = count->for_one_sample ? tauto_sized_make(graph, types, &count->for_sample) : TAUTO_OK;
  tauto_free(types);
  if (status == TAUTO_OK || status == TAUTO_NO_MEMORY) return status;
  count->for_one_sample = false; /* The first axis is no batch. */
  count->has_other_sizes = true;
  return TAUTO_OK;
}

static bool has_fixed_sizes(const tauto_node *node) {
  for (int i = 0; i < node->in_count; i++)
    if (node->in[i] && !tauto_type_is_fixed(&node->in[i]->type)) return false;
  return tauto_type_is_fixed(&node->out[0]->type);
}

double tauto_flops_of(const tauto_flop_count *count, const tauto_node *node) {
  if (count->for_one_sample) node = count->for_sample.copies[node->out[0]->id]->producer;
  if (!node) return 0; /* It has become a constant. */
  if (node->body_count || tauto_foreign_of(node)) return NAN;
  double flops = tauto_node_flops(node);
  return flops == 0 || has_fixed_sizes(node) ? flops : NAN;
}

void tauto_flop_count_free(tauto_flop_count *count) { tauto_sized_free(&count->for_sample); }
