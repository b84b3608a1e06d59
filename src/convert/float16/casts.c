/* A value needs one Cast unless its producer and all its readers have one type. So the fewest Casts are a minimum cut,
 * with float32 on the side of the sources. The first vertices are the nodes. */
#include "convert/float16/casts.h"

#include "convert/float16/min_cut.h"
#include "ops/core/op.h"

/* The file would otherwise hold the weights in both types. */
static bool shares_kept_weights(const tauto_choices *choices, const tauto_node *node) {
  enum { LEAST_ELEMENTS = 1024 };
  for (int i = 0; i < node->in_count; i++) {
    if (!tauto_holds_float32(node->in[i]) || !node->in[i]->constant || node->in[i]->constant->count < LEAST_ELEMENTS)
      continue;
    TAUTO_EACH_USE(use, node->in[i])
      if (use->node->op && tauto_choice_of(choices, use->node)->reason) return true;
  }
  return false;
}

static tauto_vertex_kind kind_of(const tauto_choices *choices, const tauto_choice *choice) {
  if (!choice->open || choice->reason || shares_kept_weights(choices, choice->node)) return TAUTO_IS_SOURCE;
  return choice->layer ? TAUTO_IS_SINK : choice->at_edge ? TAUTO_PREFERS_SOURCES : TAUTO_PREFERS_SINKS;
}

/* Every path from one user of a value to another leads through the edge from `entry` to the vertex after it. Without a
 * choice the user is a port or a size, and stays in float32. */
static tauto_status add_user(tauto_network *network, const tauto_choices *choices, const tauto_choice *user,
                             size_t entry) {
  if (!user) {
    network->vertices.items[entry].kind = TAUTO_IS_SOURCE;
    return TAUTO_OK;
  }
  size_t vertex = (size_t)(user - choices->list.items);
  TAUTO_TRY(tauto_network_add_edge(network, vertex, entry, TAUTO_UNCUTTABLE));
  return tauto_network_add_edge(network, entry + 1, vertex, TAUTO_UNCUTTABLE);
}

static tauto_status add_value(tauto_network *network, const tauto_choices *choices, const tauto_value *value) {
  size_t entry = network->vertices.count;
  for (int end = 0; end < 2; end++) TAUTO_TRY(tauto_network_add_vertex(network, TAUTO_PREFERS_SINKS));
  TAUTO_TRY(tauto_network_add_edge(network, entry, entry + 1, 1));
  TAUTO_TRY(add_user(network, choices, tauto_choice_of(choices, value->producer), entry));
  TAUTO_EACH_USE(use, value) {
    if (use->node->op && use->node->op->traits & TAUTO_OP_READS_SHAPE) continue;
    bool follows = tauto_input_follows_choice(use->node, tauto_use_position(use));
    TAUTO_TRY(add_user(network, choices, follows ? tauto_choice_of(choices, use->node) : NULL, entry));
  }
  return TAUTO_OK;
}

static tauto_status add_values(tauto_network *network, const tauto_choices *choices, const tauto_graph *graph) {
  for (size_t i = 0; i < graph->values.count; i++) {
    const tauto_value *value = graph->values.items[i];
    if (tauto_holds_float32(value) && !value->constant && value->uses) TAUTO_TRY(add_value(network, choices, value));
  }
  TAUTO_EACH_BODY(body, graph) TAUTO_TRY(add_values(network, choices, *body));
  return TAUTO_OK;
}

static tauto_status cut(tauto_network *network, const tauto_choices *choices) {
  for (size_t n = 0; n < choices->list.count; n++)
    TAUTO_TRY(tauto_network_add_vertex(network, kind_of(choices, &choices->list.items[n])));
  TAUTO_TRY(add_values(network, choices, choices->graph));
  TAUTO_TRY(tauto_network_cut(network));
  for (size_t n = 0; n < choices->list.count; n++)
    choices->list.items[n].narrow = !network->vertices.items[n].with_sources;
  return TAUTO_OK;
}

tauto_status tauto_place_casts(const tauto_choices *choices) {
  tauto_network network = {0};
  tauto_status status = cut(&network, choices);
  tauto_network_free(&network);
  return status;
}
