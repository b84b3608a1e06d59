#include "verify/models/search.h"

#include <math.h>

#include "ops/ops.h"
#include "verify/models/inputs.h"

/* How each probe varies the sizes that were found to work. */
static const struct {
  int64_t batch, extra;
  tauto_distribution distribution;
} variations[] = {{1, 0, TAUTO_DRAW_NORMAL},
                  {3, 1, TAUTO_DRAW_UNIFORM},
                  {2, 0, TAUTO_DRAW_LARGE},
                  {1, 3, TAUTO_DRAW_NORMAL},
                  {2, 2, TAUTO_DRAW_NORMAL}};

/* Leaves `sized` NULL if A rejects the types. */
static tauto_status size_a(tauto_comparison *c, bool *has_empty) {
  tauto_graph_free(c->sized);
  c->sized = NULL;
  tauto_status status = tauto_graph_copy(c->a, c->types, &c->sized);
  if (status != TAUTO_OK) return tauto_is_rejection(status) ? TAUTO_OK : status;
  tauto_role *roles = tauto_roles_of(c->sized);
  TAUTO_NEED_MEMORY(roles);
  c->work = c->bytes = 0;
  for (size_t i = 0; i < c->ports.input_count; i++) c->work += 16 * tauto_type_elements(&c->types[i]);
  TAUTO_EACH_NODE(node, c->sized) {
    c->work += tauto_work_of(node);
    if (roles[node->out[0]->id].from_data) c->bytes += sizeof(double) * tauto_type_elements(&node->out[0]->type);
    *has_empty |= node->out[0]->type.rank > 1 && tauto_type_elements(&node->out[0]->type) == 0;
  }
  tauto_free(roles);
  return TAUTO_OK;
}

static uint64_t hash_of_types(const tauto_comparison *c) {
  uint64_t hash = 0;
  for (size_t i = 0; i < c->ports.input_count; i++)
    for (int axis = 0; axis < c->types[i].rank; axis++)
      hash = tauto_hash(hash + i, &c->types[i].dims[axis].constant, sizeof(int64_t));
  return hash;
}

static tauto_status offer_inputs(tauto_comparison *c, bool *taken) {
  tauto_status status = c->taker.take(c->taker.context, c->a_inputs);
  *taken = status == TAUTO_OK;
  c->diagnosis->probes += *taken;
  if (*taken || (!tauto_is_rejection(status) && status != TAUTO_NO_MEMORY)) return status;
  tauto_note_obstacle(c, tauto_last_error());
  c->failures += status == TAUTO_NO_MEMORY ? TAUTO_MOST_FAILURES : 1;
  return TAUTO_OK;
}

static tauto_status walk_distribution(tauto_comparison *c, tauto_distribution distribution, size_t number, bool small,
                                      bool *shown) {
  tauto_probe probe = {
      .values = tauto_diagnosis_format(c->diagnosis, "%s random numbers", tauto_distribution_name(distribution)),
      .small = small};
  tauto_release_inputs(c);
  for (size_t i = 0; i < c->ports.input_count; i++)
    TAUTO_TRY(tauto_fill_input(c->sized->inputs.items[i], c->ports.inputs[i].b->type.dtype, distribution, number,
                               &c->random, &c->a_inputs[i], &probe.whole));
  return c->taker.take ? offer_inputs(c, shown) : tauto_walk_inputs(c, probe, shown);
}

/* `seen` maps sizes to their work, which is infinite once they have proved useless. */
static tauto_status assess(tauto_comparison *c, tauto_sizing sizing, double **work) {
  TAUTO_TRY(tauto_size_inputs(&c->ports, sizing, c->types, &c->dynamic_axes));
  uint64_t hash = hash_of_types(c);
  if ((*work = tauto_map_get_bytes(&c->seen, &hash, sizeof hash))) return TAUTO_OK;
  bool has_empty = false;
  TAUTO_TRY(size_a(c, &has_empty));
  if (!c->sized) tauto_note_obstacle(c, tauto_last_error());
  if (c->sized && c->work > c->budget->most_work)
    tauto_note_obstacle(c, "the model is too large to evaluate in float64");
  TAUTO_NEED_MEMORY(*work = tauto_arena_alloc(&c->ports.arena, 1, sizeof **work));
  TAUTO_NEED_MEMORY(tauto_map_set_bytes(&c->seen, &hash, sizeof hash, *work));
  **work = !c->sized || c->work > c->budget->most_work ? INFINITY : has_empty ? 2 * c->budget->most_work : c->work;
  return TAUTO_OK;
}

static bool has_sized_as_typed(const tauto_comparison *c) {
  for (size_t i = 0; c->sized && i < c->ports.input_count; i++)
    if (!tauto_type_same_shape(&c->sized->inputs.items[i]->type, &c->types[i])) return false;
  return c->sized;
}

/* The first probe falls back on milder values, since they may be all that the model takes. */
static tauto_status try_sizing(tauto_comparison *c, tauto_sizing sizing, double most_work, size_t number, bool *shown) {
  double *work;
  TAUTO_TRY(assess(c, sizing, &work));
  if (*work > most_work || c->failures >= TAUTO_MOST_FAILURES) return TAUTO_OK;
  if (!has_sized_as_typed(c)) TAUTO_TRY(size_a(c, &(bool){false}));
  TAUTO_TRY(walk_distribution(c, variations[number % TAUTO_COUNT(variations)].distribution, number, false, shown));
  for (tauto_distribution distribution = TAUTO_DRAW_SMALL_POSITIVE;
       !number && !*shown && distribution <= TAUTO_DRAW_POSITIVE; distribution++)
    TAUTO_TRY(walk_distribution(c, distribution, number, false, shown));
  if (!number && !*shown) *work = INFINITY;
  return TAUTO_OK;
}

static tauto_sizing first_sizing(const tauto_comparison *c) {
  return (tauto_sizing){.kind = TAUTO_STAGGERED, .batch = 1, .size = c->budget->first_size, .rank = 4};
}

tauto_status tauto_size_first_probe(tauto_comparison *c) { return assess(c, first_sizing(c), &(double *){NULL}); }

/* First the largest sizes that are comfortable, then the smallest that work, and last those that leave tensors empty.
 */
static tauto_status find_sizing(tauto_comparison *c, tauto_sizing *found, bool *shown) {
  static const int64_t sizes[] = {16, 32, 64, 128, 256, 224, 72, 120, 512, 1024, 4096, 16384, 8, 4, 3, 2, 1};
  static const int ranks[] = {4, 2, 3, 1, 5, 0};
  for (int64_t size = found->size; size >= sizes[0] && !*shown; size /= 2) {
    found->size = size;
    TAUTO_TRY(try_sizing(c, *found, c->budget->comfortable_work, 0, shown));
  }
  int64_t choices[] = {2, TAUTO_COUNT(sizes), TAUTO_COUNT(ranks), TAUTO_SIZING_KINDS}, at[TAUTO_COUNT(choices)] = {0};
  for (bool more = true; more && !*shown; more = tauto_next_index(at, choices, TAUTO_COUNT(choices))) {
    *found = (tauto_sizing){.kind = (tauto_sizing_kind)at[3], .batch = 1, .size = sizes[at[1]], .rank = ranks[at[2]]};
    TAUTO_TRY(try_sizing(c, *found, (double)(1 + at[0]) * c->budget->most_work, 0, shown));
  }
  return TAUTO_OK;
}

/* A variation that the model rejects is tried with the known sizes, and then with the known batch too. */
static tauto_status vary_sizing(tauto_comparison *c, tauto_sizing known, size_t number) {
  tauto_sizing varied = known;
  double *known_work;
  TAUTO_TRY(assess(c, known, &known_work));
  double most_work = fmax(4 * c->budget->comfortable_work, 1.5 * *known_work);
  bool shown = false;
  for (int retreat = 0; retreat < 4 && !shown; retreat++) {
    varied.batch = retreat & 1 ? known.batch : variations[number % TAUTO_COUNT(variations)].batch;
    varied.extra = retreat & 2 ? known.extra : variations[number % TAUTO_COUNT(variations)].extra;
    TAUTO_TRY(try_sizing(c, varied, most_work, number, &shown));
  }
  return TAUTO_OK;
}

/* ---- The smallest sizes, at which rewrites go wrong ---- */

/* The frameworks reject a window that finds no element, or disagree about it. */
static bool has_empty_window(const tauto_graph *sized) {
  TAUTO_EACH_NODE(node, sized)
    for (int side = 0; node->op->traits & TAUTO_OP_WINDOW && side < 2; side++) {
      const tauto_type *type = side ? &node->out[0]->type : &node->in[0]->type;
      for (int axis = 1; axis < type->rank; axis++)
        if (tauto_dim_equal(type->dims[axis], tauto_dim_of(0))) return true;
    }
  return false;
}

/* However small the data, a walk reads the weights of both graphs and visits their nodes. */
static double least_work_of(const tauto_graph *graph) {
  enum { FOR_A_VALUE = 2000, FOR_A_WEIGHT = 2 };
  double work = 0;
  for (size_t i = 0; i < graph->values.count; i++) {
    const tauto_tensor *constant = graph->values.items[i]->constant;
    work += FOR_A_VALUE + (constant ? FOR_A_WEIGHT * (double)constant->count : 0);
  }
  return work;
}

/* Sizes that were met before are not walked again. `left` is the work that such probes may still take. */
static tauto_status try_small(tauto_comparison *c, tauto_sizing sizing, double *left) {
  enum { SIZING_OF_A_VALUE = 500 };
  size_t seen = c->seen.count;
  double *work, least = least_work_of(c->a) + least_work_of(c->b), before = c->evaluator.work;
  if (*left < least || c->diagnosis->verdict == TAUTO_DIFFERENT) return TAUTO_OK;
  TAUTO_TRY(assess(c, sizing, &work));
  if (c->seen.count == seen) return TAUTO_OK;
  *left -= SIZING_OF_A_VALUE * (double)c->a->values.count;
  if (!c->sized || least + 2 * c->work > *left || has_empty_window(c->sized)) return TAUTO_OK;
  bool shown = false;
  TAUTO_TRY(walk_distribution(c, TAUTO_DRAW_NORMAL, seen, true, &shown));
  if (!shown) TAUTO_TRY(walk_distribution(c, TAUTO_DRAW_SMALL_POSITIVE, seen, true, &shown));
  *left -= least + c->evaluator.work - before;
  return TAUTO_OK;
}

/* For each size all axes have it together, and then each alone, since a window on another axis may need more. */
static tauto_status try_small_sizes(tauto_comparison *c, tauto_sizing known) {
  enum { SHARE_OF_OTHERS = 4, MOST_AXES = 8 };
  static const int64_t sizes[] = {1, 0, 2, 3, 4, 5, 7};
  double left = fmax(c->budget->work_for_small, c->evaluator.work / SHARE_OF_OTHERS);
  for (const int64_t *size = sizes; size < sizes + TAUTO_COUNT(sizes); size++) {
    tauto_sizing together = {.kind = known.kind < TAUTO_IN_COLOUR ? TAUTO_ALL_EQUAL : known.kind,
                             .batch = *size,
                             .size = *size,
                             .rank = known.rank};
    TAUTO_TRY(try_small(c, together, &left));
    tauto_sizing alone = known;
    alone.odd_size = *size;
    for (alone.odd_one = 1; alone.odd_one <= tauto_min(c->dynamic_axes, MOST_AXES); alone.odd_one++)
      TAUTO_TRY(try_small(c, alone, &left));
  }
  return TAUTO_OK;
}

tauto_status tauto_probe_at_random(tauto_comparison *c, bool shown) {
  tauto_sizing sizing = first_sizing(c);
  TAUTO_TRY(find_sizing(c, &sizing, &shown));
  for (size_t number = 1; shown && number < c->budget->most_probes && c->diagnosis->verdict != TAUTO_DIFFERENT;
       number++)
    if (number < c->budget->fewest_probes || c->evaluator.work < c->budget->work_for_more)
      TAUTO_TRY(vary_sizing(c, sizing, number));
  return shown && c->dynamic_axes && !c->taker.take ? try_small_sizes(c, sizing) : TAUTO_OK;
}

tauto_status tauto_probe_as_given(tauto_comparison *c) {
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
  TAUTO_REQUIRE(c->sized, TAUTO_BAD_INPUT, "%s", tauto_diagnosis_format(c->diagnosis, "%s", tauto_last_error()));
  return tauto_walk_inputs(c, (tauto_probe){.values = "the given inputs"}, &(bool){false});
}
