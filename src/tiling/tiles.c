#include "tiling/tiles.h"

#include <inttypes.h>

#include "model/multiples.h"
#include "model/ports.h"
#include "ops/core/composite.h"
#include "passes/optimize.h"
#include "tiling/cuts.h"

typedef struct {
  tauto_tiling shown;
  tauto_arena arena;
} owned_tiling;

typedef struct {
  tauto_tiling *tiling;
  tauto_arena *arena;
  int axis;
  int64_t length; /* of the whole */
  const tauto_graph *graph;
  tauto_type *types;
  tauto_sized whole;
  tauto_cut *cuts;
} tiler;

static tauto_status set_length(tiler *t, int64_t wanted) {
  TAUTO_REQUIRE(t->graph->inputs.count, TAUTO_BAD_ARGUMENT, "the model has no input");
  for (size_t i = 0; i < t->graph->inputs.count; i++) {
    const tauto_value *input = t->graph->inputs.items[i];
    TAUTO_REQUIRE(tauto_type_is_fixed(&t->types[i]), TAUTO_BAD_ARGUMENT, "the whole shape of \"%s\" is needed",
                  input->name);
    TAUTO_REQUIRE(t->axis >= 0 && t->axis < t->types[i].rank, TAUTO_BAD_ARGUMENT, "\"%s\" has no such axis",
                  input->name);
    int64_t length = t->types[i].dims[t->axis].constant;
    TAUTO_REQUIRE(i == 0 || length == t->length, TAUTO_UNSUPPORTED, "the inputs differ in size along it");
    TAUTO_REQUIRE(wanted >= length || input->type.rank < 0 || !tauto_dim_is_fixed(input->type.dims[t->axis]),
                  TAUTO_UNSUPPORTED, "\"%s\" has a fixed size there", input->name);
    t->length = length;
  }
  return TAUTO_OK;
}

static tauto_status size_whole(tiler *t) {
  tauto_status status = tauto_sized_make(t->graph, t->types, &t->whole);
  if (status == TAUTO_BAD_MODEL) status = tauto_fail_in(TAUTO_BAD_INPUT, "the model cannot take these inputs");
  return tauto_blame_sides(t->graph, t->types, status);
}

static const tauto_cut *output_cut(const tiler *t, size_t i) { return &t->cuts[t->graph->results->in[i]->id]; }

static tauto_status describe_outputs(tiler *t, bool cut) {
  size_t count = t->tiling->output_count = (size_t)t->graph->results->in_count;
  tauto_shape *shapes = tauto_arena_alloc(t->arena, count, sizeof *shapes);
  int *axes = tauto_arena_alloc(t->arena, count, sizeof *axes);
  TAUTO_NEED_MEMORY((t->tiling->outputs = shapes) && (t->tiling->output_axes = axes));
  for (size_t i = 0; i < count; i++) {
    const tauto_value *value = t->whole.copies[t->graph->results->in[i]->id];
    const char *name = t->graph->output_names[i];
    TAUTO_REQUIRE(tauto_type_is_fixed(&value->type) && !value->type.containers, TAUTO_UNSUPPORTED,
                  "the sizes of output \"%s\" depend on the data", name);
    TAUTO_REQUIRE(!cut || output_cut(t, i)->reached, TAUTO_UNSUPPORTED, "output \"%s\" does not have that axis", name);
    tauto_tensor shape = tauto_shape_of(value);
    shapes[i] = (tauto_shape){.name = tauto_arena_string(t->arena, name),
                              .rank = shape.rank,
                              .dims = tauto_arena_copy(t->arena, shape.dims, (size_t)shape.rank, sizeof *shape.dims)};
    TAUTO_NEED_MEMORY(shapes[i].name && shapes[i].dims);
    axes[i] = cut ? output_cut(t, i)->axis : -1;
  }
  return TAUTO_OK;
}

static int64_t elements_per_step(const tiler *t, size_t i) {
  return t->tiling->step / output_cut(t, i)->per * output_cut(t, i)->elements;
}
static int64_t output_length(const tiler *t, size_t i) { return t->tiling->outputs[i].dims[output_cut(t, i)->axis]; }

/* All in steps: each tile gives `core` of them and starts `lead` earlier. Any that gives more than the first `good`
 * must run to the end. */
static tauto_status lay_tiles(tiler *t, int64_t wanted) {
  size_t outputs = t->tiling->output_count;
  int64_t step = t->tiling->step, core = tauto_ceil_div(wanted, step), lead = 0, good = t->length / step;
  for (size_t i = 0; i < outputs; i++) {
    lead = tauto_max(lead, tauto_ceil_div(output_cut(t, i)->before, elements_per_step(t, i)));
    good = tauto_min(good, (output_length(t, i) - output_cut(t, i)->after) / elements_per_step(t, i));
  }
  int64_t count = tauto_max(tauto_ceil_div(good, core), 1);
  tauto_tile *tiles = tauto_arena_alloc(t->arena, (size_t)count, sizeof *tiles);
  TAUTO_NEED_MEMORY(t->tiling->tiles = tiles);
  t->tiling->tile_count = (size_t)count;
  for (int64_t k = 0; k < count; k++) {
    bool last = k == count - 1;
    int64_t first = k * core, start = tauto_max(first - lead, 0), spare = last ? 0 : good - first - core;
    tauto_piece *pieces = tauto_arena_alloc(t->arena, outputs, sizeof *pieces);
    TAUTO_NEED_MEMORY(pieces);
    tiles[k] = (tauto_tile){.start = start * step, .length = t->length - (start + spare) * step, .pieces = pieces};
    for (size_t i = 0; i < outputs; i++) {
      int64_t elements = elements_per_step(t, i), to = first * elements;
      pieces[i] = (tauto_piece){
          .from = to - start * elements, .to = to, .count = last ? output_length(t, i) - to : core * elements};
    }
  }
  return TAUTO_OK;
}

static tauto_status confirm_length(tiler *t, int64_t length) {
  tauto_sized tile = {0};
  for (size_t i = 0; i < t->graph->inputs.count; i++) t->types[i].dims[t->axis] = tauto_dim_of(length);
  tauto_status status = tauto_sized_make(t->graph, t->types, &tile);
  if (status == TAUTO_OK) status = tauto_cuts_confirm(t->graph, &t->whole, &tile, t->cuts, t->length - length);
  tauto_sized_free(&tile);
  TAUTO_TRY_IN(status == TAUTO_BAD_MODEL ? TAUTO_UNSUPPORTED : status, "in a tile of %" PRId64 " elements", length);
  return TAUTO_OK;
}

static tauto_status cut(tiler *t, const tauto_type *types, int64_t wanted) {
  TAUTO_NEED_MEMORY(t->types = tauto_arena_copy(t->arena, types, t->graph->inputs.count, sizeof *types));
  TAUTO_TRY(set_length(t, wanted));
  TAUTO_TRY(size_whole(t));
  if (wanted >= t->length) return describe_outputs(t, false);
  TAUTO_NEED_MEMORY(t->cuts = tauto_alloc(t->graph->values.count, sizeof *t->cuts));
  TAUTO_TRY(tauto_cuts_follow(t->graph, &t->whole, t->axis, t->cuts, &t->tiling->step));
  TAUTO_TRY(describe_outputs(t, true));
  TAUTO_TRY(lay_tiles(t, wanted));
  const tauto_tile *tiles = t->tiling->tiles;
  for (size_t k = 0; k < t->tiling->tile_count; k++)
    if (k == 0 || tiles[k].length != tiles[k - 1].length) TAUTO_TRY(confirm_length(t, tiles[k].length));
  return TAUTO_OK;
}

tauto_status tauto_graph_for_tiling(const tauto_graph *graph, tauto_graph **simplified) {
  TAUTO_REQUIRE(!graph->state.count, TAUTO_UNSUPPORTED,
                "the model keeps state between runs, so one tile would affect the next; read it as stateless");
  TAUTO_TRY(tauto_graph_copy(graph, NULL, simplified));
  TAUTO_TRY(tauto_decompose_composites(*simplified, NULL, NULL));
  return tauto_optimize(*simplified, TAUTO_CHANNELS_LAST, false);
}

tauto_status tauto_tiling_of(const tauto_graph *simplified, const tauto_type *types, int axis, int64_t length,
                             tauto_tiling **tiling) {
  owned_tiling *made = tauto_alloc(1, sizeof *made);
  TAUTO_NEED_MEMORY(made);
  *tiling = &made->shown;
  tiler t = {.tiling = &made->shown, .arena = &made->arena, .axis = axis, .graph = simplified};
  tauto_status status = cut(&t, types, length);
  tauto_sized_free(&t.whole);
  tauto_free(t.cuts);
  return status;
}

tauto_status tauto_tiling_new(const tauto_model *model, const tauto_shape *shapes, size_t count, int axis,
                              int64_t length, tauto_tiling **tiling) {
  tauto_graph *simplified = NULL;
  tauto_type *types = tauto_alloc(model->graph->inputs.count, sizeof *types);
  TAUTO_NEED_MEMORY(types);
  tauto_status status = tauto_graph_for_tiling(model->graph, &simplified);
  if (status == TAUTO_OK) status = tauto_pin_inputs(model, shapes, count, types);
  if (status == TAUTO_OK) status = tauto_tiling_of(simplified, types, axis, length, tiling);
  tauto_graph_free(simplified);
  tauto_free(types);
  TAUTO_TRY_IN(status, "cannot tile along axis %d", axis);
  return TAUTO_OK;
}

void tauto_tiling_free(tauto_tiling *tiling) {
  if (tiling) tauto_arena_free(&((owned_tiling *)tiling)->arena);
  tauto_free(tiling);
}
