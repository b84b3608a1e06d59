/* Readers make use of every size that is fixed, so a graph cannot simply be typed anew. The file is read again with the
 * sizes dynamic, and that graph is tried at the old sizes and at new ones. */
#include "model/free_sizes.h"

#include "model/axes.h"
#include "model/baked_sizes.h"
#include "ops/core/copy.h"
#include "ops/core/state.h"

/* What the caller wants of one input. The masks have a bit for each of its fixed axes. */
typedef struct {
  const tauto_value *input;
  const int64_t *sizes;
  unsigned changed, open; /* it is given another number, or none */
  unsigned freed;         /* in the attempt at hand */
} size_wish;

typedef struct {
  tauto_model *model;
  tauto_source source;
  tauto_interface interface; /* of the model as the file has it */
  size_wish *wishes;         /* one for each input */
  size_t count;
  tauto_graph *graph; /* of the last attempt that succeeded, or NULL */
  tauto_origin origin;
  tauto_text kept; /* why an open axis stays fixed */
} size_search;

/* An input for which the caller has given a shape keeps that. */
static void open_sides(size_wish *wish) {
  const tauto_type *type = &wish->input->type;
  tauto_axes axes = tauto_input_axes(wish->input);
  if (wish->sizes || type->rank < 3 || type->containers || !wish->input->name) return;
  for (int i = 0; i < axes.spatial_count; i++)
    if (tauto_dim_is_fixed(type->dims[axes.spatial[i]])) wish->open |= 1U << axes.spatial[i];
}

static tauto_status gather_wishes(size_search *s) {
  const tauto_read_options *options = s->source.options;
  for (size_t i = 0; i < s->count; i++) s->wishes[i].input = s->model->read->inputs.items[i];
  for (size_t i = 0; options->shapes && i < options->shape_count; i++) {
    const tauto_shape *shape = &options->shapes[i];
    size_t at = 0;
    TAUTO_TRY(tauto_interface_find(&s->interface, shape->name, TAUTO_BAD_ARGUMENT, &at));
    size_wish *wish = &s->wishes[at];
    const tauto_type *type = &wish->input->type;
    /* A shape that is faulty is reported when the sizes are pinned. */
    if (shape->rank != type->rank || !shape->dims || wish->sizes || type->containers || !wish->input->name) continue;
    wish->sizes = shape->dims;
    for (int axis = 0; axis < type->rank; axis++)
      if (tauto_dim_is_fixed(type->dims[axis]) && !tauto_dim_is(type->dims[axis], shape->dims[axis]))
        *(shape->dims[axis] < 0 ? &wish->open : &wish->changed) |= 1U << axis;
  }
  for (size_t i = 0; options->any_size && i < s->count; i++) open_sides(&s->wishes[i]);
  return TAUTO_OK;
}

/* ---- One attempt ---- */

static bool frees_batch(const size_search *s) {
  bool frees = false;
  for (size_t i = 0; i < s->count; i++) frees |= s->wishes[i].freed & 1;
  return frees;
}

/* An open axis is tried at twice its size, which keeps it a multiple of any stride. A dynamic batch is tried at 1,
 * since at 0 any number of elements would fit. */
static tauto_status copy_sized(const size_search *s, const tauto_graph *graph, bool anew, tauto_graph **copy) {
  tauto_type *types = tauto_alloc(graph->inputs.count, sizeof *types);
  TAUTO_NEED_MEMORY(types);
  bool pins_batch = !frees_batch(s);
  for (size_t i = 0; i < graph->inputs.count; i++) types[i] = graph->inputs.items[i]->type;
  for (size_t i = 0; i < s->count; i++) {
    const size_wish *wish = &s->wishes[i];
    if (pins_batch && types[i].rank > 1 && !tauto_dim_is_fixed(types[i].dims[0])) types[i].dims[0] = tauto_dim_of(1);
    for (int axis = 0; axis < types[i].rank; axis++) {
      if (!(wish->freed >> axis & 1)) continue;
      int64_t old = wish->input->type.dims[axis].constant;
      int64_t other = wish->changed >> axis & 1 ? wish->sizes[axis] : 2 * tauto_min(tauto_max(old, 1), INT32_MAX);
      types[i].dims[axis] = tauto_dim_of(anew ? other : old);
    }
  }
  tauto_status status = tauto_graph_copy(graph, types, copy);
  tauto_free(types);
  return status;
}

static tauto_status try_sizes(const size_search *s, const tauto_graph *graph) {
  tauto_graph *old = NULL, *new = NULL;
  TAUTO_REQUIRE(graph->inputs.count == s->model->read->inputs.count, TAUTO_BAD_MODEL, "it would have other inputs");
  tauto_status status = copy_sized(s, graph, false, &old);
  if (status == TAUTO_OK) status = copy_sized(s, graph, true, &new);
  tauto_size_change change = {.changes_batch = frees_batch(s),
                              .settings_are_meant = s->model->origin.format->layers_take_any_size};
  if (status == TAUTO_OK) status = tauto_refuse_baked_sizes(old, new, change);
  if (status == TAUTO_OK && !s->source.options->stateless) status = tauto_graph_check_state(new);
  tauto_graph_free(old);
  tauto_graph_free(new);
  return status;
}

static tauto_status read_freed(const size_search *s, tauto_map *freed, tauto_graph *graph, tauto_origin *origin) {
  for (size_wish *wish = s->wishes; wish < s->wishes + s->count; wish++)
    if (wish->freed) TAUTO_NEED_MEMORY(tauto_map_set(freed, wish->input->name, &wish->freed));
  graph->freed_axes = freed;
  tauto_status status = origin->format->read(&s->source, graph, origin);
  graph->freed_axes = NULL;
  return status;
}

static void discard(tauto_graph *graph, tauto_origin *origin) {
  tauto_tally_free(&origin->operators);
  tauto_graph_free(graph);
}

/* Gives TAUTO_BAD_ARGUMENT if the model does not allow the axes to be freed. */
static tauto_status attempt(size_search *s) {
  tauto_graph *graph = tauto_graph_new(NULL);
  TAUTO_NEED_MEMORY(graph);
  tauto_origin origin = {.format = s->model->origin.format};
  tauto_map freed = {0};
  tauto_status status = read_freed(s, &freed, graph, &origin);
  tauto_map_free(&freed);
  if (status == TAUTO_OK) status = try_sizes(s, graph);
  if (status != TAUTO_OK) {
    discard(graph, &origin);
    return status == TAUTO_BAD_MODEL || status == TAUTO_UNSUPPORTED ? TAUTO_BAD_ARGUMENT : status;
  }
  discard(s->graph, &s->origin);
  s->graph = graph;
  s->origin = origin;
  return TAUTO_OK;
}

/* ---- The search ---- */

/* Frees one open axis, or fixes it again, in all inputs that have the same size there, as an image and its mask do. */
static void toggle(const size_search *s, const size_wish *first, int axis) {
  for (size_wish *wish = s->wishes; wish < s->wishes + s->count; wish++)
    if (wish->open >> axis & 1 && tauto_dim_equal(wish->input->type.dims[axis], first->input->type.dims[axis]))
      wish->freed ^= 1U << axis;
}

static tauto_status free_if_allowed(size_search *s, const size_wish *wish, int axis) {
  toggle(s, wish, axis);
  tauto_status status = attempt(s);
  if (status != TAUTO_BAD_ARGUMENT) return status;
  toggle(s, wish, axis);
  tauto_text_add(&s->kept, "%saxis %d of \"%s\" stays fixed, because with another size: %s", s->kept.length ? "; " : "",
                 axis, wish->input->name, tauto_last_error());
  return TAUTO_OK;
}

static tauto_status search(size_search *s) {
  TAUTO_TRY(gather_wishes(s));
  const size_wish *changes = NULL;
  bool opens = false;
  for (size_wish *wish = s->wishes; wish < s->wishes + s->count; wish++) {
    if (!changes && wish->changed) changes = wish;
    opens |= wish->open != 0;
    wish->freed = wish->changed | wish->open;
  }
  tauto_status status = opens ? attempt(s) : TAUTO_BAD_ARGUMENT;
  if (status != TAUTO_BAD_ARGUMENT) return status;
  for (size_t i = 0; i < s->count; i++) s->wishes[i].freed = s->wishes[i].changed;
  if (changes)
    TAUTO_TRY_IN(attempt(s), "axis %d of \"%s\" is fixed, and the sizes cannot become those given",
                 __builtin_ctz(changes->changed), changes->input->name);
  for (const size_wish *wish = s->wishes; wish < s->wishes + s->count; wish++)
    for (int axis = 0; axis < wish->input->type.rank; axis++)
      if ((wish->open & ~wish->freed) >> axis & 1) TAUTO_TRY(free_if_allowed(s, wish, axis));
  return TAUTO_OK;
}

static tauto_status note_kept(tauto_model *model, const char *why) {
  TAUTO_NEED_MEMORY(model->why_fixed = tauto_arena_string(&model->read->arena, why));
  return tauto_origin_note(&model->origin, model->read, why);
}

tauto_status tauto_model_free_sizes(tauto_model *model, tauto_source source) {
  if (!source.options->any_size && (!source.options->shapes || !source.options->shape_count)) return TAUTO_OK;
  source.findings = NULL;
  size_search s = {.model = model, .source = source, .count = tauto_own_inputs(model->read)};
  TAUTO_NEED_MEMORY(s.wishes = tauto_alloc(s.count, sizeof *s.wishes));
  tauto_status status = tauto_interface_of(model->read, &s.interface);
  if (status == TAUTO_OK) status = search(&s);
  tauto_interface_free(&s.interface);
  if (s.graph) {
    discard(model->read, &model->origin);
    model->graph = model->sized = model->read = s.graph;
    model->origin = s.origin;
  }
  if (status == TAUTO_OK && s.kept.failed) status = tauto_no_memory();
  if (status == TAUTO_OK && s.kept.length) status = note_kept(model, s.kept.chars);
  tauto_text_free(&s.kept);
  tauto_free(s.wishes);
  return status;
}
