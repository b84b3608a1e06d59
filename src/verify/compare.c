/* Compares two graphs: chooses the probes, walks each, and looks for what a walk that agrees may have missed. */
#include <math.h>

#include "base/cpu.h"
#include "ops/reals.h"
#include "verify/probe.h"
#include "verify/walk.h"

/* Work is in the evaluator's nanoseconds, and for one plain evaluation of A unless it says otherwise. */
typedef struct {
  int64_t first_size;
  double comfortable_work; /* larger sizes are preferred up to this */
  double most_work;
  double work_for_more; /* probes beyond the fewest are made until all of them have taken this much */
  size_t fewest_probes, most_probes;
  int64_t elements, iterations;
} appetite;

static const appetite light = {16, 2e7, 2e10, 2e7, 1, 3, 1 << 26, 20000};
static const appetite full = {64, 2e8, 2e12, 1e8, 5, 20, 1 << 30, 1000000};

/* How each probe varies the sizes that were found to work. */
static const struct {
  int64_t batch, extra;
  tauto_filling filling;
} variations[] = {
    {1, 0, TAUTO_NORMAL}, {3, 1, TAUTO_UNIFORM}, {2, 0, TAUTO_LARGE}, {1, 3, TAUTO_NORMAL}, {2, 2, TAUTO_NORMAL}};

enum { MOST_FAILURES = 24, MOST_SUSPECTS = 4 };

typedef struct {
  const tauto_graph *a, *b;
  const tauto_verify_settings *settings;
  const appetite *appetite;
  tauto_diagnosis *diagnosis;
  tauto_evaluator evaluator;
  tauto_ports ports;
  tauto_type *types;
  tauto_graph *sized; /* A with those types */
  double work;        /* of that */
  tauto_tensor *a_inputs, *b_inputs;
  tauto_map seen; /* sizes, by their hash */
  uint64_t random;
  int failures;
  const char *obstacle; /* why the first probe that showed nothing did not */
} comparison;

static void note_obstacle(comparison *c, const char *obstacle) {
  if (!c->obstacle) c->obstacle = tauto_diagnosis_say(c->diagnosis, "%s", obstacle);
}

/* Leaves `sized` NULL if A rejects the types. */
static tauto_status size_a(comparison *c, bool *has_empty) {
  tauto_graph_free(c->sized);
  c->sized = NULL;
  tauto_status status = tauto_graph_copy(c->a, c->types, &c->sized);
  if (status != TAUTO_OK) return status == TAUTO_NO_MEMORY ? status : TAUTO_OK;
  c->work = 0;
  for (size_t i = 0; i < c->ports.input_count; i++) c->work += 16 * tauto_type_elements(&c->types[i]);
  TAUTO_EACH_NODE(node, c->sized) {
    c->work += tauto_work_of(node);
    *has_empty |= node->out[0]->type.rank > 1 && tauto_type_elements(&node->out[0]->type) == 0;
  }
  return TAUTO_OK;
}

static uint64_t hash_of_types(const comparison *c) {
  uint64_t hash = 0;
  for (size_t i = 0; i < c->ports.input_count; i++)
    for (int axis = 0; axis < c->types[i].rank; axis++)
      hash = tauto_hash(hash + i, &c->types[i].dims[axis].constant, sizeof(int64_t));
  return hash;
}

static tauto_status hand_to_b(comparison *c) {
  for (size_t i = 0; i < c->ports.input_count; i++) {
    const tauto_input_pair *pair = &c->ports.inputs[i];
    tauto_tensor like = c->a_inputs[i];
    like.dtype = pair->b->type.dtype;
    for (int axis = 0; axis < pair->perm.count; axis++) like.dims[axis] = c->a_inputs[i].dims[pair->perm.at[axis]];
    tauto_arrangement arrangement = tauto_transposition(&c->a_inputs[i], &pair->perm);
    tauto_tensor moved = {0};
    TAUTO_TRY(tauto_arrange(&c->a_inputs[i], &arrangement, &like, &moved));
    tauto_status status = tauto_tensor_convert(&moved, tauto_is_float(pair->b) ? moved.dtype : like.dtype,
                                               &c->b_inputs[pair->b_position]);
    tauto_tensor_release(&moved);
    TAUTO_TRY(status);
  }
  return TAUTO_OK;
}

static tauto_walk new_walk(comparison *c) {
  tauto_evaluator *e = &c->evaluator;
  enum { EVALUATIONS_IN_A_WALK = 3, MOST_EVALUATIONS = 200 };
  e->limits = (tauto_limits){e->work + MOST_EVALUATIONS * c->work + c->appetite->most_work / 8, c->appetite->elements,
                             e->iterations + c->appetite->iterations};
  tauto_evaluator_begin_stage(e, tauto_diagnosis_say(c->diagnosis, "probe %zu", c->diagnosis->probes + 1),
                              EVALUATIONS_IN_A_WALK * c->work);
  return (tauto_walk){e, c->a, c->b, &c->ports, c->a_inputs, c->b_inputs, c->settings, c->diagnosis};
}

/* These cancel an offset or a factor by design, so a rewrite may well have dropped one before them. */
static bool is_normalized_next(const tauto_value *value) {
  TAUTO_EACH_USE(use, value) {
    const tauto_op *op = use->node->op;
    if (op == &tauto_op_softmax || op == &tauto_op_log_softmax || op == &tauto_op_layer_norm ||
        op == &tauto_op_instance_norm)
      return true;
  }
  return false;
}

static bool is_suspect(const tauto_walk *w, const tauto_value *b) {
  const tauto_fact *fact = tauto_fact_of(&w->b, b);
  if (!fact->partner || fact->matched || !tauto_is_float(b) || is_normalized_next(b)) return false;
  const tauto_value *a = tauto_fact_of(&w->a, fact->partner)->root;
  return !tauto_fact_of(&w->a, a)->matched && (b->producer->op->products || b->producer->op == a->producer->op);
}

/* Two unmatched tensors that nearly agree are made an anchor by force. If the outputs then still agree, nothing made up
 * for their difference, and the probe merely hid it. */
static tauto_status try_suspects(comparison *c, tauto_walk *w) {
  int tried = 0;
  TAUTO_EACH_NODE(node, c->b) {
    const tauto_value *b = node->out[0];
    if (!is_suspect(w, b)) continue;
    const tauto_fact *fact = tauto_fact_of(&w->b, b);
    tauto_walk forced = new_walk(c);
    forced.forced = b;
    forced.forced_partner = fact->partner;
    tauto_status status = tauto_walk_run(&forced);
    bool hidden = status == TAUTO_OK && forced.outcome == TAUTO_WALK_AGREES && !forced.forced_was_rounding &&
                  tauto_fact_of(&forced.b, b)->anchored;
    tauto_walk_close(&forced);
    if (hidden) {
      c->diagnosis->reason = "the outputs hide it on these inputs, but nothing in B makes up for it";
      return tauto_blame_pair(w, &(tauto_pair){&w->a.run, &w->b.run, fact->partner, b, *fact->arrangement});
    }
    if (status != TAUTO_OK || ++tried == MOST_SUSPECTS) return status;
  }
  return TAUTO_OK;
}

static tauto_status look_deeper(comparison *c, tauto_walk *w) {
  tauto_diagnosis *found = c->diagnosis;
  TAUTO_TRY(try_suspects(c, w));
  if (found->verdict == TAUTO_DIFFERENT || found->probes > 0) return TAUTO_OK;
  tauto_evaluator_begin_stage(&c->evaluator, "dead paths", 2 * c->work);
  TAUTO_TRY(tauto_check_regions(w, c->settings->seed));
  if (found->verdict == TAUTO_DIFFERENT)
    found->reason = "these inputs do not reach it, but the layer differs when it is run alone on other values";
  return TAUTO_OK;
}

static void count_agreement(tauto_diagnosis *found, const tauto_walk *w) {
  found->probes++;
  found->tensors = tauto_max_size(found->tensors, w->anchors);
  found->undecided += w->undecided;
  if (!w->worst_value || (found->tensor && w->worst.worst <= found->gap.worst)) return;
  found->gap = w->worst;
  found->tensor = tauto_diagnosis_say(found, "%s", tauto_name_of(w->worst_value));
}

/* Made-up integers may be nonsense that one spelling of a model tolerates and another does not. */
static tauto_status conclude_walk(comparison *c, tauto_walk *w, bool made_up_integers, bool *shown) {
  tauto_diagnosis *found = c->diagnosis;
  const char *output = c->a->results->in_count ? c->a->output_names[w->output] : "";
  if (w->outcome == TAUTO_WALK_A_FAILS ||
      (w->outcome == TAUTO_WALK_B_FAILS && c->settings->light && made_up_integers)) {
    note_obstacle(c, tauto_last_error());
  } else if (w->outcome == TAUTO_WALK_VOID) {
    note_obstacle(c, tauto_diagnosis_say(found, "output \"%s\" is, or depends on, NaN or infinity", output));
  } else if (w->outcome == TAUTO_WALK_UNDECIDED) {
    note_obstacle(c, tauto_diagnosis_say(found, "rounding alone changes output \"%s\" beyond recognition", output));
  } else {
    *shown = true;
    if (w->outcome == TAUTO_WALK_AGREES && !c->settings->light) TAUTO_TRY(look_deeper(c, w));
    if (w->outcome == TAUTO_WALK_AGREES && found->verdict != TAUTO_DIFFERENT) count_agreement(found, w);
    if (w->outcome == TAUTO_WALK_AGREES) return TAUTO_OK;
    found->gap = (tauto_gap){0};
    found->tensor = NULL;
    return tauto_blame_outcome(w);
  }
  return TAUTO_OK;
}

static void describe_probe(comparison *c, const char *values) {
  enum { MOST_LISTED = 4 };
  tauto_text text = {0};
  tauto_text_add(&text, "%s", values);
  for (size_t i = 0; i < tauto_min_size(c->ports.input_count, MOST_LISTED); i++) {
    tauto_text_add(&text, "%s%s", i ? ", " : ": ", tauto_name_of(c->a->inputs.items[i]));
    tauto_dims_print(&text, c->a_inputs[i].dims, c->a_inputs[i].rank);
  }
  c->diagnosis->probe = tauto_diagnosis_keep(c->diagnosis, &text);
}

/* A false anchor would make a gross difference out of nothing, so that has to show without anchors too. A conversion is
 * refused only for a difference that does. */
static tauto_status confirm(comparison *c, tauto_walk *w) {
  if (w->outcome != TAUTO_WALK_DIFFERS || (!c->settings->light && w->gap.error < 0.01 * w->gap.scale)) return TAUTO_OK;
  tauto_walk adrift = new_walk(c);
  adrift.adrift = true;
  tauto_status status = tauto_walk_run(&adrift);
  if (status == TAUTO_OK && adrift.outcome == TAUTO_WALK_AGREES) w->outcome = TAUTO_WALK_AGREES;
  tauto_walk_close(&adrift);
  return status == TAUTO_NO_MEMORY ? TAUTO_OK : status;
}

/* The charts show the first probe. One that differs is walked again if that was not it, or was walked in haste. */
static tauto_status walk_inputs(comparison *c, const char *values, bool made_up_integers, bool *shown) {
  tauto_diagnosis *found = c->diagnosis;
  TAUTO_TRY(hand_to_b(c));
  size_t rows = found->rows.count;
  tauto_walk w = new_walk(c);
  w.charts = c->settings->charts && !found->probes;
  w.hasty = c->settings->light && !w.charts;
  tauto_status status = tauto_walk_run(&w);
  bool differs = w.outcome >= TAUTO_WALK_B_FAILS && w.outcome <= TAUTO_WALK_DIFFERS;
  if (status == TAUTO_OK && differs && (w.hasty || w.charts != c->settings->charts)) {
    tauto_walk_close(&w);
    w = new_walk(c);
    w.charts = c->settings->charts;
    found->rows.count = rows = 0;
    status = tauto_walk_run(&w);
  }
  if (status == TAUTO_OK) status = confirm(c, &w);
  if (status == TAUTO_OK) status = conclude_walk(c, &w, made_up_integers, shown);
  tauto_walk_close(&w);
  if (found->verdict == TAUTO_DIFFERENT) describe_probe(c, values);
  if (status != TAUTO_OK) note_obstacle(c, tauto_last_error());
  *shown = found->verdict == TAUTO_DIFFERENT || (*shown && status == TAUTO_OK);
  if (!*shown) found->rows.count = rows;
  c->failures += *shown ? 0 : status == TAUTO_OK ? 1 : MOST_FAILURES / 3;
  return status == TAUTO_NO_MEMORY ? TAUTO_OK : status;
}

static void release_inputs(const comparison *c) {
  tauto_release_all(c->a_inputs, c->ports.input_count);
  tauto_release_all(c->b_inputs, c->ports.input_count);
}

static tauto_status walk_filling(comparison *c, tauto_filling filling, size_t number, bool *shown) {
  bool whole = false;
  release_inputs(c);
  for (size_t i = 0; i < c->ports.input_count; i++)
    TAUTO_TRY(tauto_fill_input(c->sized->inputs.items[i], c->ports.inputs[i].b->type.dtype, filling, number, &c->random,
                               &c->a_inputs[i], &whole));
  return walk_inputs(c, tauto_diagnosis_say(c->diagnosis, "%s random numbers", tauto_filling_name(filling)), whole,
                     shown);
}

/* `seen` maps sizes to their work, which is infinite once they have proved useless. */
static tauto_status assess(comparison *c, tauto_sizing sizing, double **work) {
  TAUTO_TRY(tauto_size_inputs(&c->ports, sizing, c->types));
  uint64_t hash = hash_of_types(c);
  if ((*work = tauto_map_get_bytes(&c->seen, &hash, sizeof hash))) return TAUTO_OK;
  bool has_empty = false;
  TAUTO_TRY(size_a(c, &has_empty));
  if (!c->sized) note_obstacle(c, tauto_last_error());
  if (c->sized && c->work > c->appetite->most_work) note_obstacle(c, "the model is too large to evaluate in float64");
  TAUTO_NEED_MEMORY(*work = tauto_arena_alloc(&c->ports.arena, 1, sizeof **work));
  TAUTO_NEED_MEMORY(tauto_map_set_bytes(&c->seen, &hash, sizeof hash, *work));
  **work = !c->sized || c->work > c->appetite->most_work ? INFINITY : has_empty ? 2 * c->appetite->most_work : c->work;
  return TAUTO_OK;
}

static bool has_sized_as_typed(const comparison *c) {
  for (size_t i = 0; c->sized && i < c->ports.input_count; i++)
    if (!tauto_type_same_shape(&c->sized->inputs.items[i]->type, &c->types[i])) return false;
  return c->sized;
}

/* The first probe falls back on tamer values, since they may be all that the model takes. */
static tauto_status try_sizing(comparison *c, tauto_sizing sizing, double most_work, size_t number, bool *shown) {
  double *work;
  TAUTO_TRY(assess(c, sizing, &work));
  if (*work > most_work || c->failures >= MOST_FAILURES) return TAUTO_OK;
  if (!has_sized_as_typed(c)) TAUTO_TRY(size_a(c, &(bool){false}));
  TAUTO_TRY(walk_filling(c, variations[number % TAUTO_COUNT(variations)].filling, number, shown));
  for (tauto_filling filling = TAUTO_TAME; !number && !*shown && filling <= TAUTO_ONES; filling++)
    TAUTO_TRY(walk_filling(c, filling, number, shown));
  if (!number && !*shown) *work = INFINITY;
  return TAUTO_OK;
}

/* First the largest sizes that are comfortable, then the smallest that work, and last those that leave tensors empty.
 */
static tauto_status find_sizing(comparison *c, tauto_sizing *found, bool *shown) {
  static const int64_t sizes[] = {16, 32, 64, 128, 256, 224, 72, 120, 512, 1024, 4096, 16384, 8, 4, 3, 2, 1};
  static const int ranks[] = {4, 2, 3, 1, 5, 0};
  for (int64_t size = c->appetite->first_size; size >= sizes[0] && !*shown; size /= 2) {
    *found = (tauto_sizing){TAUTO_STAGGERED, 1, size, .rank = ranks[0]};
    TAUTO_TRY(try_sizing(c, *found, c->appetite->comfortable_work, 0, shown));
  }
  int64_t choices[] = {2, TAUTO_COUNT(sizes), TAUTO_COUNT(ranks), TAUTO_SIZING_KINDS}, at[TAUTO_COUNT(choices)] = {0};
  for (bool more = true; more && !*shown; more = tauto_next_index(at, choices, TAUTO_COUNT(choices))) {
    *found = (tauto_sizing){(tauto_sizing_kind)at[3], 1, sizes[at[1]], .rank = ranks[at[2]]};
    TAUTO_TRY(try_sizing(c, *found, (double)(1 + at[0]) * c->appetite->most_work, 0, shown));
  }
  return TAUTO_OK;
}

/* A variation that the model rejects is tried with the known sizes, and then with the known batch too. */
static tauto_status vary_sizing(comparison *c, tauto_sizing known, size_t number) {
  tauto_sizing varied = known;
  double *known_work;
  TAUTO_TRY(assess(c, known, &known_work));
  double most_work = fmax(4 * c->appetite->comfortable_work, 1.5 * *known_work);
  bool shown = false;
  for (int retreat = 0; retreat < 4 && !shown; retreat++) {
    varied.batch = retreat & 1 ? known.batch : variations[number % TAUTO_COUNT(variations)].batch;
    varied.extra = retreat & 2 ? known.extra : variations[number % TAUTO_COUNT(variations)].extra;
    TAUTO_TRY(try_sizing(c, varied, most_work, number, &shown));
  }
  return TAUTO_OK;
}

static tauto_status probe_at_random(comparison *c) {
  tauto_sizing sizing = {0};
  bool shown = false;
  TAUTO_TRY(find_sizing(c, &sizing, &shown));
  for (size_t number = 1; shown && number < c->appetite->most_probes && c->diagnosis->verdict != TAUTO_DIFFERENT;
       number++)
    if (number < c->appetite->fewest_probes || c->evaluator.work < c->appetite->work_for_more)
      TAUTO_TRY(vary_sizing(c, sizing, number));
  return TAUTO_OK;
}

static tauto_status probe_as_given(comparison *c) {
  for (size_t i = 0; i < c->ports.input_count; i++) {
    c->a_inputs[i] = tauto_tensor_share(&c->settings->inputs[i]);
    c->types[i] = tauto_type_of(&c->a_inputs[i]);
    const tauto_type *both = &c->ports.inputs[i].type;
    bool suits = both->rank < 0 || both->rank == c->types[i].rank;
    for (int axis = 0; suits && axis < both->rank; axis++)
      suits = !tauto_dim_differs(both->dims[axis], c->types[i].dims[axis]);
    TAUTO_REQUIRE(suits, TAUTO_BAD_INPUT, "input \"%s\" is %s, but the second model takes %s",
                  tauto_name_of(c->a->inputs.items[i]), tauto_type_show(&c->types[i]).chars,
                  tauto_type_show(&c->ports.inputs[i].b->type).chars);
  }
  TAUTO_TRY(size_a(c, &(bool){false}));
  TAUTO_REQUIRE(c->sized, TAUTO_BAD_INPUT, "%s", tauto_diagnosis_say(c->diagnosis, "%s", tauto_last_error()));
  return walk_inputs(c, "the given inputs", false, &(bool){false});
}

static tauto_status compare(comparison *c) {
  tauto_diagnosis *found = c->diagnosis;
  tauto_evaluator *e = &c->evaluator;
  TAUTO_TRY(tauto_pair_ports(c->a, c->b, c->settings, &c->ports, found));
  if (found->reason) return TAUTO_OK;
  TAUTO_TRY(tauto_evaluator_open(e, c->settings));
  const tauto_role *a_roles = tauto_evaluator_roles(e, c->a), *b_roles = tauto_evaluator_roles(e, c->b);
  c->types = tauto_arena_alloc(&c->ports.arena, c->ports.input_count, sizeof *c->types);
  c->a_inputs = tauto_arena_alloc(&c->ports.arena, c->ports.input_count, sizeof *c->a_inputs);
  c->b_inputs = tauto_arena_alloc(&c->ports.arena, c->ports.input_count, sizeof *c->b_inputs);
  TAUTO_NEED_MEMORY(a_roles && b_roles && c->types && c->a_inputs && c->b_inputs);
  /* Where both compute in 16 bits, any constant may have been rounded to that, whatever type it is stored in. */
  double shared_unit = fmin(tauto_coarsest_unit(c->a, a_roles), tauto_coarsest_unit(c->b, b_roles));
  e->rounding.unit = fmax(e->rounding.unit, shared_unit);
  e->rounding.product_unit = fmax(e->rounding.product_unit, shared_unit);
  TAUTO_TRY(c->settings->inputs ? probe_as_given(c) : probe_at_random(c));
  if (found->verdict == TAUTO_DIFFERENT || found->probes) return TAUTO_OK;
  found->verdict = TAUTO_INCONCLUSIVE;
  found->reason = tauto_diagnosis_say(
      found, "%s: %s", c->settings->inputs ? "the given inputs show nothing" : "no made-up input would do",
      c->obstacle ? c->obstacle : "no sizes suit the model");
  return TAUTO_OK;
}

tauto_status tauto_compare_graphs(const tauto_graph *a, const tauto_graph *b, const tauto_verify_settings *settings,
                                  tauto_diagnosis *diagnosis) {
  comparison c = {a, b, settings, settings->light ? &light : &full, diagnosis, .random = settings->seed};
  uint64_t mode = tauto_float_mode_enter();
  tauto_status status = compare(&c);
  tauto_float_mode_leave(mode);
  release_inputs(&c);
  tauto_graph_free(c.sized);
  tauto_map_free(&c.seen);
  tauto_evaluator_close(&c.evaluator);
  tauto_arena_free(&c.ports.arena);
  return status == TAUTO_OK && diagnosis->failed ? tauto_no_memory() : status;
}
