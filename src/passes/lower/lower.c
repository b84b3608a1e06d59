/* The walk goes from the last node to the first, so that a node's inputs still have their symbolic sizes and their
 * producers when its turn comes, and so that what is built before it comes next. */
#include "passes/lower/lower.h"

#include "base/refusals.h"
#include "ops/core/print.h"
#include "ops/ops.h"
#include "passes/core/observer.h"
#include "passes/lower/decompose/catalog.h"
#include "passes/simplify/simplify.h"

typedef struct {
  const tauto_lowering_target *target;
  tauto_refusals refusals;
  TAUTO_LIST(tauto_value *) results;
} lowering_pass;

/* ---- One node ---- */

static tauto_dtype operand_type(const tauto_node *node) {
  for (int i = 0; i < node->in_count; i++)
    if (node->in[i] && tauto_is_operand(node->op, i)) return node->in[i]->type.dtype;
  return node->out[0]->type.dtype;
}

/* Integers wrap alike in any wider integer, and their products in any as wide. Only a pool can take them as floats. */
static bool can_stand_for(tauto_dtype wide, tauto_dtype dtype, const tauto_op *op) {
  if (dtype == TAUTO_UINT64 && wide == TAUTO_INT64) return op == &tauto_op_matmul || op == &tauto_op_neg;
  if (tauto_dtype_size(wide) <= tauto_dtype_size(dtype)) return false;
  bool real = tauto_dtype_in(wide, TAUTO_FLOATS);
  return real == tauto_dtype_in(dtype, TAUTO_FLOATS) || (real && op == &tauto_op_max_pool);
}

static tauto_value *in_wider_type(const tauto_node_lowering *l) {
  static const tauto_dtype wider[] = {TAUTO_INT32, TAUTO_INT64, TAUTO_FLOAT32, TAUTO_FLOAT64};
  const tauto_node *node = l->node;
  tauto_dtype dtype = operand_type(node);
  tauto_value *in[TAUTO_MAX_RANK];
  for (size_t k = 0; k < TAUTO_COUNT(wider) && node->in_count <= (int)TAUTO_COUNT(in); k++) {
    if (!(l->wanted_dtypes & TAUTO_DTYPE_BIT(wider[k])) || !can_stand_for(wider[k], dtype, node->op)) continue;
    for (int i = 0; i < node->in_count; i++)
      in[i] = tauto_is_operand(node->op, i) ? tauto_emit_cast(l->b, node->in[i], wider[k]) : node->in[i];
    tauto_node *wide = tauto_emit_node(l->b, node->op, node->attrs, in, node->in_count, node->out_count);
    for (int i = 0; wide && i < node->out_count; i++)
      l->results[i] = tauto_emit_cast(l->b, wide->out[i], node->out[i]->type.dtype);
    return l->results[0];
  }
  return NULL;
}

bool tauto_kernel_fits(tauto_node_lowering *l, unsigned dtypes, int most_rank) {
  if (dtypes && !(dtypes & TAUTO_DTYPE_BIT(operand_type(l->node)))) {
    l->wanted_dtypes = dtypes;
    return false;
  }
  if (most_rank && l->node->in[0]->type.rank > most_rank) {
    l->most_rank = most_rank;
    return false;
  }
  return true;
}

/* Most of these decompositions need the rank, and the others may give up for want of it. */
static tauto_value *by_own_decomposition(tauto_builder *b, const tauto_node *node) {
  const tauto_op *op = node->op;
  bool any_rank = op->traits & (TAUTO_OP_ELEMENTWISE | TAUTO_OP_ANY_RANK) || op == &tauto_op_layer_norm;
  if (!op->decompose || (!any_rank && !tauto_needs_rank(b, node, node->out[0]))) return NULL;
  tauto_value *y = op->decompose(b, node);
  if (!y) tauto_needs_rank(b, node, node->out[0]);
  return y;
}

static tauto_status refuse(const char *target, const tauto_node_lowering *l) {
  const char *op = l->node->op->name;
  TAUTO_REQUIRE(!l->wanted_dtypes, TAUTO_UNSUPPORTED, "%s has no %s of %s", target, op,
                tauto_dtype_name(operand_type(l->node)));
  TAUTO_REQUIRE(!l->most_rank, TAUTO_UNSUPPORTED, "%s has no %s over more than %d axes", target, op, l->most_rank);
  tauto_text attrs = {0};
  tauto_node_print_attrs(&attrs, l->node, false);
  tauto_error_set("%s has no %s %s%s", target, op, attrs.length ? "with " : "that tauto could write",
                  tauto_text_chars(&attrs));
  tauto_text_free(&attrs);
  return TAUTO_UNSUPPORTED;
}

static tauto_status build_results(const tauto_lowering_target *target, tauto_node_lowering *l) {
  tauto_builder *b = l->b;
  tauto_decomposition *shared = tauto_decomposition_of(l->node->op);
  tauto_value *y = target->express(l);
  if (!y && b->status == TAUTO_OK && shared) y = shared(b, l->node, l->results);
  if (!y && b->status == TAUTO_OK && l->wanted_dtypes) y = in_wider_type(l);
  if (!y && b->status == TAUTO_OK) y = by_own_decomposition(b, l->node);
  TAUTO_TRY(b->status);
  l->results[0] = y;
  return y ? TAUTO_OK : refuse(target->name, l);
}

/* ---- The walk ---- */

static tauto_status replace(lowering_pass *p, tauto_graph *graph, tauto_node *node) {
  const tauto_rule *const lists[] = {tauto_fold_rules, tauto_redundant_node_rules, p->target->rules, NULL};
  TAUTO_NEED_MEMORY(tauto_reserve(&p->results.items, &p->results.room, (size_t)node->out_count, sizeof(tauto_value *)));
  tauto_value **results = memset(p->results.items, 0, (size_t)node->out_count * sizeof(tauto_value *));
  tauto_builder b = tauto_builder_at(graph, node);
  const tauto_node *before = node->previous;
  TAUTO_TRY(build_results(
      p->target, &(tauto_node_lowering){.b = &b, .node = node, .context = p->target->context, .results = results}));
  for (int i = 0; i < node->out_count; i++) {
    TAUTO_REQUIRE(results[i] || !node->out[i]->uses, TAUTO_UNSUPPORTED, "output %d of %s cannot be written", i,
                  node->op->name);
    if (results[i]) tauto_value_replace(node->out[i], results[i]);
  }
  for (tauto_node *made = before ? before->next : graph->first; made != node; made = tauto_node_after(made))
    if (made->op != p->target->op) TAUTO_TRY(tauto_apply_rules_at(graph, made, lists));
  tauto_graph_prune(graph, node);
  return TAUTO_OK;
}

static tauto_status lower_graph(lowering_pass *p, tauto_graph *graph) {
  for (tauto_node *done = graph->results, *node; (node = done->previous);) {
    tauto_graph_prune(graph, node);
    if (!node->removed && node->op != p->target->op)
      TAUTO_TRY(tauto_refusals_note(&p->refusals, replace(p, graph, node), "node", node->source));
    if (!node->removed) done = node;
  }
  TAUTO_EACH_BODY(body, graph) TAUTO_TRY(lower_graph(p, *body));
  return TAUTO_OK;
}

tauto_status tauto_lower(tauto_graph *graph, const tauto_lowering_target *target) {
  /* Sizes that are worked out at run time hide what was known of the outputs. */
  const tauto_node *results = graph->results;
  tauto_type *types = tauto_arena_alloc(&graph->arena, (size_t)results->in_count, sizeof *types);
  TAUTO_NEED_MEMORY(types);
  for (int i = 0; i < results->in_count; i++) types[i] = results->in[i]->type;
  lowering_pass p = {.target = target};
  tauto_status status = lower_graph(&p, graph);
  tauto_free(p.results.items);
  for (int i = 0; i < results->in_count; i++)
    if (results->in[i]->producer && types[i].rank >= 0) results->in[i]->type = types[i];
  TAUTO_TRY(tauto_refusals_finish(&p.refusals, status));
  return tauto_pass_finished(graph, "lower");
}
