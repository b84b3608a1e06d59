#include "tiling/grid.h"

#include <inttypes.h>

#include "model/multiples.h"
#include "model/ports.h"
#include "model/sized.h"
#include "tiling/tiles.h"

typedef struct {
  tauto_grid shown;
  const tauto_graph *graph; /* only while it is made */
  size_t input_count;
  tauto_type *padded;                     /* each input's */
  tauto_shape *outputs;                   /* `shown` has these too */
  int64_t (*output_dims)[TAUTO_MAX_RANK]; /* and they point here */
  tauto_tiling *tilings[TAUTO_MAX_RANK];  /* by the inputs' axis; NULL where that stays whole */
  tauto_arena arena;
} owned_grid;

/* ---- Cropping the outputs ---- */

/* Fills in the outputs' types for the sides' fitting lengths. Sizes that depend on the data become unknown. */
static tauto_status type_outputs(owned_grid *g, const tauto_type *given, const tauto_sides *sides,
                                 tauto_type **outputs) {
  size_t count = g->shown.output_count;
  tauto_type *padded = tauto_arena_alloc(&g->arena, g->graph->inputs.count, sizeof *padded);
  TAUTO_NEED_MEMORY(padded && (*outputs = tauto_arena_alloc(&g->arena, count, sizeof **outputs)));
  tauto_sides_pad(g->graph, sides, given, padded);
  tauto_sized sized = {0};
  tauto_status status = tauto_sized_make(g->graph, padded, &sized);
  for (size_t i = 0; status == TAUTO_OK && i < count; i++) {
    const tauto_type *type = &sized.copies[g->graph->results->in[i]->id]->type;
    (*outputs)[i] = tauto_type_is_fixed(type) && !type->containers ? *type : tauto_type_unknown;
  }
  tauto_sized_free(&sized);
  return status;
}

/* `grown` has the outputs' types for one side that is longer by its period. */
static int64_t growth_of(const tauto_type *grown, const tauto_shape *whole, size_t output, int axis) {
  const tauto_type *longer = &grown[output];
  return longer->rank == whole->rank ? longer->dims[axis].constant - whole->dims[axis] : 0;
}

/* An axis stands for a side if it grows with that alone, and by a whole factor or divisor. A detector's list of boxes,
 * which grows with both sides, does not. */
static int64_t padding_along(const owned_grid *g, const tauto_sides *sides, tauto_type *const *growths, size_t output,
                             int axis) {
  int64_t padding = 0;
  for (int side = 0, growing = 0; side < sides->count; side++) {
    int64_t grown = growth_of(growths[side], &g->outputs[output], output, axis), period = sides->items[side].period;
    if (!grown) continue;
    if (growing++ || grown < 0 || (grown % period && period % grown)) return 0;
    padding = (sides->items[side].fitting - sides->items[side].given) * grown / period;
  }
  return padding;
}

static tauto_status crop_outputs(owned_grid *g, const tauto_type *given, const tauto_sides *sides) {
  tauto_type *growths[TAUTO_MAX_RANK];
  for (int side = 0; side < sides->count; side++) {
    tauto_sides longer = *sides;
    longer.items[side].fitting += sides->items[side].period;
    TAUTO_TRY(type_outputs(g, given, &longer, &growths[side]));
  }
  for (size_t i = 0; i < g->shown.output_count; i++)
    for (int axis = 0; axis < g->outputs[i].rank; axis++) {
      int64_t padding = padding_along(g, sides, growths, i, axis);
      TAUTO_REQUIRE(!padding || padding < g->output_dims[i][axis], TAUTO_BAD_INPUT,
                    "the input is so small that output \"%s\" would show nothing but padding", g->outputs[i].name);
      g->output_dims[i][axis] -= padding;
    }
  return TAUTO_OK;
}

static tauto_status describe_outputs(owned_grid *g, const tauto_type *given, const tauto_sides *sides) {
  size_t count = g->shown.output_count = tauto_own_outputs(g->graph);
  tauto_type *types;
  TAUTO_NEED_MEMORY(g->shown.outputs = g->outputs = tauto_arena_alloc(&g->arena, count, sizeof *g->outputs));
  TAUTO_NEED_MEMORY(g->output_dims = tauto_arena_alloc(&g->arena, count, sizeof *g->output_dims));
  TAUTO_TRY(type_outputs(g, given, sides, &types));
  for (size_t i = 0; i < count; i++) {
    g->outputs[i] = (tauto_shape){.name = tauto_arena_string(&g->arena, g->graph->output_names[i]),
                                  .rank = types[i].rank,
                                  .dims = g->output_dims[i]};
    TAUTO_NEED_MEMORY(g->outputs[i].name);
    for (int axis = 0; axis < types[i].rank; axis++) g->output_dims[i][axis] = types[i].dims[axis].constant;
  }
  bool is_padded = !tauto_type_same_shape(&g->padded[sides->input], &given[sides->input]);
  return is_padded ? crop_outputs(g, given, sides) : TAUTO_OK;
}

/* ---- Cutting ---- */

static tauto_status cut_axis(owned_grid *g, tauto_grid_maker *maker, int axis, int64_t length) {
  if (!maker->simplified) {
    tauto_status status = tauto_graph_for_tiling(maker->graph, &maker->simplified);
    if (status != TAUTO_OK) tauto_grid_maker_free(maker);
    TAUTO_TRY(status);
  }
  tauto_tiling *tiling = NULL;
  tauto_status status = tauto_tiling_of(maker->simplified, g->padded, axis, length, &tiling);
  if (status == TAUTO_OK && !tauto_mul_size(g->shown.tile_count, tiling->tile_count, &g->shown.tile_count))
    status = tauto_fail(TAUTO_BAD_ARGUMENT, "the tiles are too many to count");
  if (status == TAUTO_OK)
    g->tilings[axis] = tiling;
  else
    tauto_tiling_free(tiling);
  return status;
}

static tauto_status cut_side(owned_grid *g, tauto_grid_maker *maker, const tauto_input_side *side) {
  tauto_status status = cut_axis(g, maker, side->axis, maker->length);
  if (status != TAUTO_UNSUPPORTED && status != TAUTO_BAD_ARGUMENT) return status;
  tauto_error_prefix("cannot tile along axis %d", side->axis);
  tauto_error_add_line("tiles would not give the model's result; --pad, or in Python tile=None, runs the input whole");
  return TAUTO_UNSUPPORTED;
}

/* Samples go one by one, unless the model mixes them or fixes their number. */
static tauto_status cut_batch(owned_grid *g, tauto_grid_maker *maker, const tauto_sides *sides) {
  int axis = sides->axes.batch;
  if (axis < 0 || g->padded[sides->input].dims[axis].constant < 2) return TAUTO_OK;
  tauto_status status = cut_axis(g, maker, axis, 1);
  return status == TAUTO_UNSUPPORTED || status == TAUTO_BAD_ARGUMENT ? TAUTO_OK : status;
}

static tauto_status fill_grid(owned_grid *g, tauto_grid_maker *maker, const tauto_type *given) {
  TAUTO_REQUIRE(!g->graph->state.count, TAUTO_UNSUPPORTED,
                "the model keeps state between runs, which padding and tiles would spoil; read it as stateless");
  TAUTO_REQUIRE(g->input_count, TAUTO_BAD_ARGUMENT, "the model has no input");
  for (size_t i = 0; i < g->input_count; i++)
    TAUTO_REQUIRE(tauto_type_is_fixed(&given[i]) && !given[i].containers, TAUTO_BAD_ARGUMENT,
                  "padding and tiles need a tensor with its whole shape for \"%s\"", g->graph->inputs.items[i]->name);
  tauto_sides sides;
  TAUTO_TRY(tauto_sides_fit(g->graph, given, &sides));
  TAUTO_NEED_MEMORY(g->padded = tauto_arena_alloc(&g->arena, g->input_count, sizeof *g->padded));
  tauto_sides_pad(g->graph, &sides, given, g->padded);
  TAUTO_TRY(describe_outputs(g, given, &sides));
  if (!maker->length || tauto_type_elements(&given[sides.input]) == 0) return TAUTO_OK;
  for (const tauto_input_side *side = sides.items; side < sides.items + sides.count; side++)
    if (side->given > maker->length) TAUTO_TRY(cut_side(g, maker, side));
  return cut_batch(g, maker, &sides);
}

tauto_status tauto_grid_make(tauto_grid_maker *maker, const tauto_type *types, tauto_grid **grid) {
  owned_grid *made = tauto_alloc(1, sizeof *made);
  TAUTO_NEED_MEMORY(made);
  *made = (owned_grid){.shown.tile_count = 1, .graph = maker->graph, .input_count = maker->graph->inputs.count};
  *grid = &made->shown;
  return fill_grid(made, maker, types);
}

void tauto_grid_maker_free(tauto_grid_maker *maker) {
  tauto_graph_free(maker->simplified);
  maker->simplified = NULL;
}

tauto_status tauto_grid_new(const tauto_model *model, const tauto_shape *shapes, size_t count, int64_t length,
                            tauto_grid **grid) {
  tauto_grid_maker maker = {.graph = model->graph, .length = length};
  tauto_type *types = tauto_alloc(model->graph->inputs.count, sizeof *types);
  TAUTO_NEED_MEMORY(types);
  tauto_status status = tauto_pin_inputs(model, shapes, count, types);
  if (status == TAUTO_BAD_ARGUMENT && model->why_fixed) tauto_error_add_line("%s", model->why_fixed);
  if (status == TAUTO_OK) status = tauto_grid_make(&maker, types, grid);
  tauto_grid_maker_free(&maker);
  tauto_free(types);
  return status;
}

/* ---- One tile ---- */

void tauto_grid_tile(const tauto_grid *grid, size_t at, tauto_box *inputs, tauto_box *kept, tauto_box *placed) {
  const owned_grid *g = (const owned_grid *)grid;
  for (size_t i = 0; i < g->input_count; i++) {
    inputs[i] = (tauto_box){0};
    for (int axis = 0; axis < g->padded[i].rank; axis++) inputs[i].size[axis] = g->padded[i].dims[axis].constant;
  }
  for (size_t i = 0; i < grid->output_count; i++) {
    kept[i] = (tauto_box){0};
    memcpy(kept[i].size, g->output_dims[i], sizeof kept[i].size);
    placed[i] = kept[i];
  }
  for (int axis = TAUTO_MAX_RANK - 1; axis >= 0; axis--) {
    const tauto_tiling *tiling = g->tilings[axis];
    if (!tiling) continue;
    const tauto_tile *tile = &tiling->tiles[at % tiling->tile_count];
    at /= tiling->tile_count;
    for (size_t i = 0; i < g->input_count; i++) {
      inputs[i].start[axis] = tile->start;
      inputs[i].size[axis] = tile->length;
    }
    for (size_t i = 0; i < grid->output_count; i++) {
      int own = tiling->output_axes[i];
      tauto_piece piece = tile->pieces[i];
      kept[i].start[own] = piece.from;
      placed[i].start[own] = tauto_min(piece.to, g->output_dims[i][own]);
      kept[i].size[own] = placed[i].size[own] = tauto_min(piece.count, g->output_dims[i][own] - placed[i].start[own]);
    }
  }
}

void tauto_grid_free(tauto_grid *grid) {
  owned_grid *g = (owned_grid *)grid;
  if (!g) return;
  for (int axis = 0; axis < TAUTO_MAX_RANK; axis++) tauto_tiling_free(g->tilings[axis]);
  tauto_arena_free(&g->arena);
  tauto_free(g);
}
