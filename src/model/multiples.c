#include "model/multiples.h"

#include <inttypes.h>

#include "base/interrupt.h"
#include "model/sized.h"

/* Strides are nearly always powers of two. Other ones, and convolutions without padding, need every length tried. */
enum { LARGEST_MULTIPLE = 1024, MOST_LENGTHS_TRIED = 256 };
/* Lengths fit in runs if strides round them before the first skip connection, as 29 to 32 of every 32 do behind a stem
 * of stride 4. A longer run than this is taken to go on for ever. */
enum { LONGEST_RUN = 32 };

static void find_sides(const tauto_graph *graph, const tauto_type *given, tauto_sides *sides) {
  *sides = (tauto_sides){0};
  if (!tauto_own_inputs(graph)) return;
  for (size_t i = 1; i < tauto_own_inputs(graph); i++)
    if (tauto_type_elements(&given[i]) > tauto_type_elements(&given[sides->input])) sides->input = i;
  const tauto_value *input = graph->inputs.items[sides->input];
  const tauto_type *type = &given[sides->input];
  sides->axes = input->type.rank < 0 ? tauto_axes_of(type, -1) : tauto_input_axes(input);
  for (int i = 0; i < sides->axes.spatial_count; i++) {
    int axis = sides->axes.spatial[i];
    int64_t length = type->dims[axis].constant;
    if (input->type.rank < 0 || !tauto_dim_is_fixed(input->type.dims[axis]))
      sides->items[sides->count++] = (tauto_input_side){.axis = axis, .given = length, .fitting = length};
  }
}

bool tauto_input_has_side(const tauto_sides *sides, const tauto_type *given, size_t position,
                          const tauto_input_side *side) {
  return given[position].rank == given[sides->input].rank &&
         tauto_dim_is(given[position].dims[side->axis], side->given);
}

void tauto_sides_pad(const tauto_graph *graph, const tauto_sides *sides, const tauto_type *given, tauto_type *padded) {
  for (size_t i = 0; i < graph->inputs.count; i++) {
    padded[i] = given[i];
    for (const tauto_input_side *side = sides->items; side < sides->items + sides->count; side++)
      if (tauto_input_has_side(sides, given, i, side)) padded[i].dims[side->axis] = tauto_dim_of(side->fitting);
  }
}

/* Where the graph does not take the sides' fitting lengths, the last error says why. */
static tauto_status try_sides(const tauto_graph *graph, const tauto_type *given, const tauto_sides *sides, bool *fit) {
  TAUTO_TRY(tauto_interrupt_check());
  tauto_type *padded = tauto_alloc(graph->inputs.count, sizeof *padded);
  TAUTO_NEED_MEMORY(padded);
  tauto_sides_pad(graph, sides, given, padded);
  tauto_sized sized = {0};
  tauto_status status = tauto_sized_make(graph, padded, &sized);
  tauto_sized_free(&sized);
  tauto_free(padded);
  *fit = status == TAUTO_OK;
  return status == TAUTO_NO_MEMORY ? status : TAUTO_OK;
}

/* One side that does not fit hides whether the others do, so this changes them all at once. */
static tauto_status find_any_fit(const tauto_graph *graph, const tauto_type *given, tauto_sides *sides, bool *fit) {
  int64_t longest = 0;
  for (int i = 0; i < sides->count; i++) longest = tauto_max(longest, sides->items[i].given);
  for (int64_t multiple = 2; multiple <= LARGEST_MULTIPLE && !*fit; multiple *= 2) {
    for (int i = 0; i < sides->count; i++)
      sides->items[i].fitting = tauto_ceil_div(sides->items[i].given, multiple) * multiple;
    TAUTO_TRY(try_sides(graph, given, sides, fit));
  }
  for (int64_t length = longest; length < longest + MOST_LENGTHS_TRIED && !*fit; length++) {
    for (int i = 0; i < sides->count; i++) sides->items[i].fitting = length;
    TAUTO_TRY(try_sides(graph, given, sides, fit));
  }
  return TAUTO_OK;
}

/* Moves one side to that length, if it fits. */
static tauto_status move_side(const tauto_graph *graph, const tauto_type *given, tauto_sides *sides, int side,
                              int64_t length, bool *fit) {
  tauto_sides trial = *sides;
  trial.items[side].fitting = length;
  TAUTO_TRY(try_sides(graph, given, &trial, fit));
  if (*fit) *sides = trial;
  return TAUTO_OK;
}

/* Moves one side to the first length from `least` on that fits, or leaves it as it is if there is none near. */
static tauto_status find_next_fit(const tauto_graph *graph, const tauto_type *given, tauto_sides *sides, int side,
                                  int64_t least) {
  bool fit = false;
  for (int64_t length = least; length < least + LARGEST_MULTIPLE && !fit; length++)
    TAUTO_TRY(move_side(graph, given, sides, side, length, &fit));
  return TAUTO_OK;
}

/* Moves one side to the last length of its run. `goes_on` is set if that has none. */
static tauto_status find_end_of_run(const tauto_graph *graph, const tauto_type *given, tauto_sides *sides, int side,
                                    bool *goes_on) {
  *goes_on = true;
  for (int step = 0; step < LONGEST_RUN && *goes_on; step++)
    TAUTO_TRY(move_side(graph, given, sides, side, sides->items[side].fitting + 1, goes_on));
  return TAUTO_OK;
}

/* It is the distance between the ends of two runs, if that leads to a length that fits. */
static tauto_status find_period(const tauto_graph *graph, const tauto_type *given, tauto_sides sides, int side,
                                int64_t *period) {
  tauto_sides later = sides;
  bool goes_on, repeats;
  TAUTO_TRY(find_end_of_run(graph, given, &later, side, &goes_on));
  *period = 1;
  if (goes_on) return TAUTO_OK;
  int64_t fitting = sides.items[side].fitting, end = later.items[side].fitting;
  TAUTO_TRY(find_next_fit(graph, given, &later, side, end + 1));
  *period = later.items[side].fitting == end ? 0 : later.items[side].fitting - fitting;
  if (!*period) return TAUTO_OK;
  TAUTO_TRY(find_end_of_run(graph, given, &later, side, &goes_on));
  TAUTO_TRY(move_side(graph, given, &sides, side, fitting + later.items[side].fitting - end, &repeats));
  if (repeats && !goes_on) *period = later.items[side].fitting - end;
  return TAUTO_OK;
}

/* Of a run, only the multiple of the period gives outputs that are in step with the input. A length that fits only once
 * is that of another input, and then the inputs are wrong and must not be padded. */
static tauto_status settle_side(const tauto_graph *graph, const tauto_type *given, tauto_sides *sides, int side,
                                bool *fit) {
  tauto_input_side *own = &sides->items[side];
  TAUTO_TRY(find_next_fit(graph, given, sides, side, own->given));
  TAUTO_TRY(find_period(graph, given, *sides, side, &own->period));
  *fit = own->period || own->fitting == own->given;
  if (own->period < 2 || own->fitting % own->period == 0) return TAUTO_OK;
  return move_side(graph, given, sides, side, tauto_ceil_div(own->fitting, own->period) * own->period, &(bool){false});
}

tauto_status tauto_sides_fit(const tauto_graph *graph, const tauto_type *given, tauto_sides *sides) {
  bool fit;
  find_sides(graph, given, sides);
  tauto_sides unpadded = *sides;
  TAUTO_TRY(try_sides(graph, given, sides, &fit));
  if (sides->count) TAUTO_TRY(find_any_fit(graph, given, sides, &fit));
  for (int i = 0; i < sides->count && fit; i++) TAUTO_TRY(settle_side(graph, given, sides, i, &fit));
  if (fit) return TAUTO_OK;
  TAUTO_TRY(try_sides(graph, given, &unpadded, &fit));
  return tauto_fail_in(TAUTO_BAD_INPUT, "the model cannot take these inputs");
}

/* ---- Messages ---- */

/* What one side must be, for one side or for several. Both are empty if the lengths that fit follow no rule. */
typedef struct {
  tauto_enumeration of_one, of_several;
} requirement;

static tauto_status find_requirement(const tauto_graph *graph, const tauto_type *given, const tauto_sides *sides,
                                     int side, requirement *r) {
  int64_t fitting = sides->items[side].fitting, padding = fitting - sides->items[side].given;
  int64_t period = sides->items[side].period, next;
  tauto_sides later = *sides;
  later.items[side].fitting += period;
  TAUTO_TRY(find_period(graph, given, later, side, &next));
  if (period != next || !period || (period == 1 && !padding)) return TAUTO_OK;
  for (int several = 0; several < 2; several++) {
    tauto_enumeration *words = several ? &r->of_several : &r->of_one;
    if (padding >= period) tauto_enumerate(words, "at least %" PRId64, fitting);
    if (period > 1 && fitting % period)
      tauto_enumerate(words, "%" PRId64 " more than a multiple of %" PRId64, fitting % period, period);
    else if (period > 1)
      tauto_enumerate(words, several ? "multiples of %" PRId64 : "a multiple of %" PRId64, period);
    *words = tauto_enumeration_join(words, "and");
  }
  return TAUTO_OK;
}

static tauto_shown side_name(const tauto_sides *sides, int side) {
  int position = 0;
  while (sides->axes.spatial[position] != sides->items[side].axis) position++;
  return tauto_spatial_name(&sides->axes, position);
}

/* Neighbouring sides with one requirement share a clause, as in "height and width must be multiples of 4". */
static tauto_status describe_sides(const tauto_graph *graph, const tauto_type *given, const tauto_sides *sides,
                                   tauto_enumeration *clauses) {
  requirement required[TAUTO_MAX_RANK + 1] = {0};
  for (int i = 0; i < sides->count; i++) TAUTO_TRY(find_requirement(graph, given, sides, i, &required[i]));
  tauto_enumeration names = {0};
  for (int i = 0; i < sides->count; i++) {
    if (!*required[i].of_one.chars) continue;
    tauto_enumerate(&names, "%s", side_name(sides, i).chars);
    if (strcmp(required[i].of_one.chars, required[i + 1].of_one.chars) == 0) continue;
    tauto_enumerate(clauses, "%s must be %s", tauto_enumeration_join(&names, "and").chars,
                    (names.last ? required[i].of_several : required[i].of_one).chars);
    names = (tauto_enumeration){0};
  }
  return TAUTO_OK;
}

/* Sets the error and returns true if the sides are to blame. Otherwise the last error is anything. */
static bool explain(const tauto_graph *graph, const tauto_type *given, tauto_type *padded) {
  tauto_sides sides;
  tauto_enumeration clauses = {0};
  bool fit;
  find_sides(graph, given, &sides);
  if (try_sides(graph, given, &sides, &fit) != TAUTO_OK || fit) return false;
  if (tauto_sides_fit(graph, given, &sides) != TAUTO_OK) return false;
  tauto_sides_pad(graph, &sides, given, padded);
  if (describe_sides(graph, given, &sides, &clauses) != TAUTO_OK) return false;
  tauto_error_set("input \"%s\" is %s, but %s%s", graph->inputs.items[sides.input]->name,
                  tauto_type_show(&given[sides.input]).chars,
                  *clauses.chars ? "its " : "the model does not take that size",
                  tauto_enumeration_join(&clauses, "and its").chars);
  tauto_error_add_line("the next size that fits is %s; --pad, --tile N and Python's run_tiled pad an input to that",
                       tauto_type_show(&padded[sides.input]).chars);
  return true;
}

/* A batch that is still dynamic is tried as 1. It returns false unless all inputs are then tensors of fixed sizes. */
static bool fix_types(const tauto_type *given, size_t count, tauto_type *fixed) {
  for (size_t i = 0; i < count; i++) {
    if (given[i].containers || given[i].rank < 0 || !given[i].dtype) return false;
    fixed[i] = given[i];
    if (given[i].rank && !tauto_dim_is_fixed(given[i].dims[0])) fixed[i].dims[0] = tauto_dim_of(1);
    if (!tauto_type_is_fixed(&fixed[i])) return false;
  }
  return true;
}

/* The last error stays as it is unless this returns true. */
static bool are_to_blame(const tauto_graph *graph, const tauto_type *given) {
  size_t count = graph->inputs.count;
  tauto_arena arena = {0};
  tauto_type *types = tauto_arena_alloc(&arena, 2 * count, sizeof *types);
  const char *message = tauto_arena_string(&arena, tauto_last_error());
  bool blamed = types && message && fix_types(given, count, types) && explain(graph, types, types + count);
  if (message && !blamed) tauto_error_restore(message);
  tauto_arena_free(&arena);
  return blamed;
}

static bool is_about_sizes(tauto_status status) { return status == TAUTO_BAD_INPUT || status == TAUTO_BAD_MODEL; }

tauto_status tauto_blame_sides(const tauto_graph *graph, const tauto_type *given, tauto_status status) {
  if (is_about_sizes(status)) are_to_blame(graph, given);
  return status;
}

bool tauto_refuses_sides(const tauto_graph *graph, const tauto_tensor *inputs) {
  tauto_type *types = tauto_alloc(graph->inputs.count, sizeof *types);
  for (size_t i = 0; types && i < graph->inputs.count; i++) {
    types[i] = tauto_type_of(&inputs[i]);
    types[i].containers = graph->inputs.items[i]->type.containers;
  }
  bool blamed = types && are_to_blame(graph, types);
  tauto_free(types);
  return blamed;
}

tauto_status tauto_blame_sides_of(const tauto_graph *graph, const tauto_tensor *inputs, tauto_status status) {
  if (is_about_sizes(status)) tauto_refuses_sides(graph, inputs);
  return status;
}
