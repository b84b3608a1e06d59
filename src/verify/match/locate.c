/* The first unmatched node of all is often an honest rewrite, so only those count that the wrong result depends on with
 * no match in between. */
#include "verify/match/locate.h"

#include <math.h>

#include "verify/explain/narrowing.h"
#include "verify/explain/node.h"
#include "verify/explain/pattern.h"

/* Two tensors are arranged by their values if that brings them this near, as a share of their spread. */
static const double near_enough = 0.05;

static bool is_open(const tauto_side *side, const tauto_value *value) {
  if (!tauto_run_is_data(&side->run, value) || !value->producer) return false;
  const tauto_value_state *state = tauto_state_of(side, value);
  return !state->root || !tauto_state_of(side, state->root)->matched;
}

static bool is_upstream(const tauto_side *side, const tauto_node *node) {
  for (int i = 0; i < node->out_count; i++)
    if (tauto_state_of(side, node->out[i])->upstream) return true;
  return false;
}

/* Spreads the marks back from the values that have them. */
static void mark_upstream(const tauto_side *side) {
  for (const tauto_node *node = side->run.graph->results->previous; node; node = node->previous)
    for (int i = 0, upstream = is_upstream(side, node); upstream && i < node->in_count; i++)
      if (is_open(side, node->in[i])) tauto_state_of(side, node->in[i])->upstream = true;
}

static bool only_moves(const tauto_node *node) {
  return node->op->traits & TAUTO_OP_MOVES_DATA || tauto_is_alias(node);
}

/* A Pad or Concat without a match may be part of a rewrite, unless A has the like of it in the same place. */
static bool moves_as_a_does(const tauto_walk *w, const tauto_node *b) {
  TAUTO_EACH_NODE(a, w->a_graph)
    if (a->op == b->op && is_upstream(&w->a, a) &&
        tauto_state_of(&w->a, a->out[0])->summary.count == tauto_state_of(&w->b, b->out[0])->summary.count &&
        tauto_sources_equal(tauto_sources_of(&w->a, a), tauto_sources_of(&w->b, b)))
      return true;
  return false;
}

static const tauto_node *first_wrong_node(const tauto_walk *w) {
  enum { MOST_MOVES = 64 };
  const tauto_node *first_move = NULL, *last = NULL;
  int moves = 0;
  TAUTO_EACH_NODE(node, w->b_graph) {
    if (!is_upstream(&w->b, node)) continue;
    last = node;
    if (tauto_is_alias(node)) continue;
    if (!only_moves(node) || (moves++ < MOST_MOVES && moves_as_a_does(w, node))) return node;
    if (!first_move) first_move = node;
  }
  return first_move ? first_move : last;
}

static const tauto_node *counterpart_of(const tauto_walk *w, const tauto_node *b) {
  tauto_sources sources = tauto_sources_of(&w->b, b);
  const tauto_node *best = NULL;
  int highest = -1;
  TAUTO_EACH_NODE(a, w->a_graph) {
    if (!is_upstream(&w->a, a)) continue;
    tauto_sources own = tauto_sources_of(&w->a, a);
    bool first = true, alike = a->op == b->op || (a->op->products && b->op->products);
    for (int i = 0; i < a->in_count; i++) first &= !is_open(&w->a, a->in[i]) || only_moves(a->in[i]->producer);
    bool merits[] = {tauto_sources_equal(own, sources), own.bits & sources.bits, only_moves(a) == only_moves(b), first,
                     alike};
    int score = 0; /* each merit outweighs all the later ones */
    for (size_t i = 0; i < TAUTO_COUNT(merits); i++) score = 2 * score + merits[i];
    if (score > highest) best = a, highest = score;
  }
  return best;
}

static const tauto_value *next_upstream(const tauto_side *side, const tauto_value *value) {
  const tauto_node *next = NULL;
  TAUTO_EACH_USE(use, value)
    if (use->node->op && is_upstream(side, use->node) && (!next || use->node->out[0]->id < next->out[0]->id))
      next = use->node;
  return next ? next->out[0] : NULL;
}

/* Tensors that are far apart are arranged by their shapes alone. */
static bool arrange_pair(const tauto_walk *w, tauto_value_pair *pair) {
  const tauto_value_state *a = tauto_state_of(&w->a, pair->a), *b = tauto_state_of(&w->b, pair->b);
  if (!a->root || !b->root || a->summary.count != b->summary.count || !b->summary.finite) return false;
  tauto_ensemble ensembles[2] = {0};
  bool found =
      tauto_run_get(pair->a_run, pair->a, false, &ensembles[0]) == TAUTO_OK &&
      tauto_run_get(pair->b_run, pair->b, false, &ensembles[1]) == TAUTO_OK &&
      tauto_find_arrangement(&ensembles[0].plain, &ensembles[1].plain, &b->summary, &pair->arrangement) < near_enough;
  tauto_ensemble_release(&ensembles[0]);
  tauto_ensemble_release(&ensembles[1]);
  if (found) return true;
  int from = tauto_channel_axis_of(pair->a), to = tauto_channel_axis_of(pair->b);
  pair->arrangement = (tauto_arrangement){0};
  if (tauto_tensor_same_shape(&a->shape, &b->shape) && (from == to || from < 0 || to < 0)) return true;
  for (int to_front = 0; to_front < 2; to_front++) {
    tauto_ints perm = tauto_channel_move(a->shape.rank, to_front != (to == 1));
    pair->arrangement = tauto_transposition(&a->shape, &perm);
    if (tauto_has_shape_after(&a->shape, &perm, &b->shape)) return true;
  }
  return false;
}

/* How badly the pair explains itself: not at all badly if it is a plain shift. */
static tauto_status rate_pair(const tauto_walk *w, tauto_value_pair *pair, double *badness) {
  TAUTO_TRY(tauto_pair_judge(pair, TAUTO_NOISE_FOR_ANCHOR));
  int64_t shift[TAUTO_MAX_RANK];
  tauto_difference difference = {
      .want = &pair->want, .got = &pair->got, .gap = &pair->gap, .channel_axis = tauto_channel_axis_of(pair->b)};
  double spread = tauto_spread_of(&tauto_state_of(&w->a, pair->a)->summary);
  *badness = pair->gap.rounding && !pair->gap.unlike ? INFINITY
             : tauto_find_shift(&difference, shift)  ? 0
                                                     : fmin(pair->gap.error / spread, 1e9);
  return TAUTO_OK;
}

/* Whether a bias, scale or normalisation follows, which the other graph may have folded in. */
static bool is_unfinished(const tauto_side *side, const tauto_value *value) {
  do value = next_upstream(side, value);
  while (value && tauto_is_alias(value->producer));
  const tauto_node *next = value ? value->producer : NULL;
  return next && next->op->numerics & TAUTO_NUMERIC_SCALES_OR_SHIFTS &&
         !(tauto_run_is_data(&side->run, next->in[0]) && tauto_run_is_data(&side->run, next->in[1]));
}

/* The two nodes may stop at different points of a fused layer, so a few of the values after each are tried too. */
static tauto_status choose_pair(tauto_walk *w, const tauto_node *a_node, const tauto_node *b_node,
                                tauto_value_pair *best) {
  enum { MOST_STEPS = 5, OUT_OF_STEP = 16 };
  double least = INFINITY;
  const tauto_value *b = b_node->out[0];
  for (int b_step = 0; b && b_step < MOST_STEPS && least > 0; b_step++, b = next_upstream(&w->b, b)) {
    const tauto_value *a = a_node->out[0];
    for (int a_step = 0; a && a_step < MOST_STEPS && least > 0; a_step++, a = next_upstream(&w->a, a)) {
      tauto_value_pair pair = {.a_run = &w->a.run, .b_run = &w->b.run, .a = a, .b = b};
      double badness = INFINITY;
      tauto_status status = arrange_pair(w, &pair) ? rate_pair(w, &pair, &badness) : TAUTO_OK;
      tauto_pair_release(&pair);
      TAUTO_TRY(status);
      if (is_unfinished(&w->a, a) != is_unfinished(&w->b, b)) badness *= OUT_OF_STEP;
      if (badness < least / (b_step ? 8 : 2)) *best = pair, least = badness;
    }
  }
  return TAUTO_OK;
}

static tauto_status explain_pair(tauto_walk *w, const tauto_value_pair *chosen) {
  tauto_value_pair pair = {.a_run = chosen->a_run,
                           .b_run = chosen->b_run,
                           .a = chosen->a,
                           .b = chosen->b,
                           .arrangement = chosen->arrangement};
  tauto_status status = tauto_pair_judge(&pair, TAUTO_NOISE_ALWAYS);
  if (status == TAUTO_OK) {
    tauto_explain_difference(
        &(tauto_difference){
            .want = &pair.want, .got = &pair.got, .gap = &pair.gap, .channel_axis = tauto_channel_axis_of(pair.b)},
        w->diagnosis);
    w->diagnosis->tensor = tauto_diagnosis_format(w->diagnosis, "%s", tauto_name_of(pair.b));
    tauto_diagnosis_add_row(w->diagnosis, pair.b, &pair.gap);
  }
  tauto_pair_release(&pair);
  return status;
}

static tauto_status describe_nodes(tauto_walk *w, const tauto_node *a, const tauto_node *b) {
  tauto_diagnosis *found = w->diagnosis;
  found->verdict = TAUTO_DIFFERENT;
  if (b) TAUTO_TRY(tauto_describe_node(&w->b.run, b, found, &found->node));
  if (a) TAUTO_TRY(tauto_describe_node(&w->a.run, a, found, &found->counterpart));
  return a && b ? tauto_compare_weights(&w->a.run, a, &w->b.run, b, found) : TAUTO_OK;
}

tauto_status tauto_locate_pair(tauto_walk *w, tauto_value_pair *pair) {
  tauto_state_of(&w->a, pair->a)->upstream = tauto_state_of(&w->a, tauto_state_of(&w->a, pair->a)->root)->upstream =
      true;
  tauto_state_of(&w->b, pair->b)->upstream = tauto_state_of(&w->b, tauto_state_of(&w->b, pair->b)->root)->upstream =
      true;
  mark_upstream(&w->a);
  mark_upstream(&w->b);
  const tauto_node *b = first_wrong_node(w);
  TAUTO_TRY(describe_nodes(w, b ? counterpart_of(w, b) : NULL, b));
  return explain_pair(w, pair);
}

static tauto_status describe_shapes(tauto_walk *w, const tauto_value *a, const tauto_value *b) {
  tauto_ensemble ensembles[2] = {0};
  tauto_text text = {0};
  tauto_status status = tauto_run_get(&w->a.run, a, false, &ensembles[0]);
  if (status == TAUTO_OK) status = tauto_run_get(&w->b.run, b, false, &ensembles[1]);
  tauto_text_add(&text, "a wrong shape: output \"%s\" is ", w->a_graph->output_names[w->output]);
  tauto_dims_print(&text, ensembles[0].plain.dims, ensembles[0].plain.rank);
  tauto_text_add(&text, " in A, but ");
  tauto_dims_print(&text, ensembles[1].plain.dims, ensembles[1].plain.rank);
  tauto_text_add(&text, " in B");
  w->diagnosis->pattern = tauto_diagnosis_keep(w->diagnosis, &text);
  tauto_ensemble_release(&ensembles[0]);
  tauto_ensemble_release(&ensembles[1]);
  return status;
}

/* A quantiser that only one model has is the cause, and has no counterpart to be set beside. */
static void blame_quantizer(const tauto_walk *w, const tauto_node **a, const tauto_node *b) {
  tauto_diagnosis *found = w->diagnosis;
  const tauto_node *quantizer = tauto_is_lone_quantizer(found, b) ? b : *a;
  if (!quantizer || !tauto_is_lone_quantizer(found, quantizer)) return;
  found->reason =
      tauto_diagnosis_format(found, "only %s rounds \"%s\" to %s", found->narrowing.side,
                             tauto_name_of(quantizer->in[0]), tauto_dtype_name(quantizer->out[0]->type.dtype));
  *a = NULL;
}

tauto_status tauto_locate_outcome(tauto_walk *w) {
  const tauto_node *a_results = w->a_graph->results;
  bool fails = w->outcome == TAUTO_WALK_B_FAILS;
  const tauto_value *a = fails ? NULL : a_results->in[w->output];
  const tauto_value *b = fails ? w->evaluator->failed->out[0] : w->b_graph->results->in[w->ports->outputs[w->output]];
  if (fails)
    w->diagnosis->reason = tauto_diagnosis_format(w->diagnosis, "B fails where A runs: %s", tauto_last_error());
  for (int i = 0; i < a_results->in_count; i++)
    if (fails || i == w->output) tauto_state_of(&w->a, a_results->in[i])->upstream = true;
  tauto_state_of(&w->b, b)->upstream = true;
  mark_upstream(&w->a);
  mark_upstream(&w->b);
  const tauto_node *b_node = first_wrong_node(w), *a_node = b_node ? counterpart_of(w, b_node) : NULL;
  if (w->outcome == TAUTO_WALK_DIFFERS) blame_quantizer(w, &a_node, b_node);
  TAUTO_TRY(describe_nodes(w, a_node, b_node));
  if (w->outcome == TAUTO_WALK_SHAPE_DIFFERS) return describe_shapes(w, a, b);
  tauto_value_pair pair = {0};
  if (a_node && b_node) TAUTO_TRY(choose_pair(w, a_node, b_node, &pair));
  if (pair.a) TAUTO_TRY(explain_pair(w, &pair));
  if (fails || pair.b == b) return TAUTO_OK;
  if (!pair.a)
    return explain_pair(
        w, &(tauto_value_pair){.a_run = &w->a.run, .b_run = &w->b.run, .a = a, .b = b, .arrangement = w->arrangement});
  tauto_diagnosis_add_row(w->diagnosis, b, &w->gap);
  return TAUTO_OK;
}
