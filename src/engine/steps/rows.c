#include "engine/steps/rows.h"

#include "engine/steps/views.h"
#include "passes/core/transposes.h"

/* Returns the tensor whose elements the node copies, or NULL. A Concat counts if it joins pieces of one tensor. */
static tauto_value *copied_by(const tauto_node *node) {
  if (!node || node->op != &tauto_op_concat) return node && node->op->view ? node->in[0] : NULL;
  for (int i = 0; i < node->in_count; i++) {
    const tauto_node *piece = node->in[i]->producer;
    if (!piece || !piece->op->view || piece->in[0] != node->in[0]->producer->in[0]) return NULL;
  }
  return node->in[0]->producer->in[0];
}

/* Lists where the rows of a view's output lie in its input, or returns false if they do not lie there whole. */
static bool list_view(const tauto_value *output, int64_t length, int64_t *at) {
  tauto_view view = tauto_view_of_output(output);
  int64_t stride;
  tauto_view_simplify(&view);
  if (!tauto_view_take_axis(&view, length, &stride) || (stride != 1 && length > 1)) return false;
  tauto_view_list(&view, at);
  return true;
}

/* The same for the output of any node that copies. There is room at `at` for twice the rows. */
static bool list_copy(const tauto_value *output, int64_t length, int64_t *at) {
  const tauto_node *node = output->producer;
  if (node->op != &tauto_op_concat) return list_view(output, length, at);
  tauto_tensor y = tauto_shape_of(output);
  int64_t slabs = tauto_product(y.dims, tauto_axis_of(((const tauto_axis_attrs *)node->attrs)->axis, y.rank));
  if (slabs == 0) return false;
  int64_t *piece = at + y.count / length, slab_rows = y.count / length / slabs;
  for (int i = 0; i < node->in_count; i++) {
    int64_t elements = tauto_shape_of(node->in[i]).count / slabs, rows = elements / length;
    if (rows == 0 || elements % length || !list_view(node->in[i], length, piece)) return false;
    for (int64_t slab = 0; slab < slabs; slab++)
      memcpy(at + slab * slab_rows, piece + slab * rows, (size_t)rows * sizeof *at);
    at += rows;
  }
  return true;
}

/* The tables of one walk through the graph. */
typedef struct {
  tauto_arena arena;
  int64_t *at; /* the offsets in the latest value, or NULL if the rows follow each other there */
  int64_t count, length;
  bool exhausted; /* memory ran out */
} row_walk;

static int64_t *new_table(row_walk *walk, int64_t count) {
  int64_t *table = tauto_arena_alloc(&walk->arena, (size_t)count, sizeof *table);
  walk->exhausted |= !table;
  return table;
}

/* Returns where each row of `output` lies in the tensor that it is copied from, or NULL. */
static int64_t *sources_of(row_walk *walk, const tauto_value *output) {
  int64_t elements = tauto_shape_of(output).count;
  int64_t *sources = elements % walk->length ? NULL : new_table(walk, 2 * (elements / walk->length));
  return sources && list_copy(output, walk->length, sources) ? sources : NULL;
}

/* Replaces each offset by the table's entry for that row, or returns false if one is not that of a whole row. */
static bool look_up(row_walk *walk, int64_t *table) {
  int64_t *at = walk->at ? new_table(walk, walk->count) : table;
  if (!at) return false;
  for (int64_t row = 0; walk->at && row < walk->count; row++) {
    if (walk->at[row] % walk->length) return false;
    at[row] = table[walk->at[row] / walk->length];
  }
  walk->at = at;
  return true;
}

static tauto_status end_walk(tauto_planner *planner, row_walk *walk, const int64_t *at, tauto_rows *rows) {
  if (at && at != rows->at) {
    rows->at = tauto_arena_copy(planner->arena, at, (size_t)rows->count, sizeof *at);
    walk->exhausted |= !rows->at;
  }
  tauto_arena_free(&walk->arena);
  TAUTO_NEED_MEMORY(!walk->exhausted);
  return TAUTO_OK;
}

tauto_status tauto_trace_rows(tauto_planner *planner, tauto_value **value, tauto_rows *rows) {
  row_walk walk = {.at = rows->at, .count = rows->count, .length = rows->length};
  const int64_t *found = NULL;
  for (tauto_value *copy = *value, *source; true; copy = source) {
    while (tauto_only_reshapes(copy->producer)) copy = copy->producer->in[0];
    int64_t *sources = (source = copied_by(copy->producer)) ? sources_of(&walk, copy) : NULL;
    if (!sources || !look_up(&walk, sources)) break;
    if (!tauto_is_stored(planner, source)) continue;
    *value = source;
    found = walk.at;
  }
  return end_walk(planner, &walk, found, rows);
}

/* Returns the node whose only output has all that is ever read of the value, and nothing else; or NULL. */
static const tauto_node *rearranger_of(const tauto_value *value) {
  const tauto_node *reader = value->uses ? value->uses->node : NULL;
  if (!reader || !reader->op || !reader->op->view) return NULL;
  const tauto_node *last = reader->op == &tauto_op_transpose ? reader : tauto_only_reader(reader->out[0]);
  if (!last || copied_by(last) != value || tauto_shape_of(last->out[0]).count != tauto_shape_of(value).count)
    return NULL;
  TAUTO_EACH_USE(use, value) {
    if (use->node == last) continue;
    if (!use->node->op || !use->node->op->view) return NULL;
    for (int i = 0; i < use->node->out_count; i++)
      if (tauto_only_reader(use->node->out[i]) != last) return NULL;
  }
  return last;
}

/* Returns where each row goes, or NULL unless each goes to one place. */
static int64_t *targets_of(row_walk *walk, const int64_t *sources) {
  int64_t *targets = new_table(walk, walk->count);
  if (targets) memset(targets, -1, (size_t)walk->count * sizeof *targets);
  for (int64_t row = 0; targets && row < walk->count; row++) {
    if (sources[row] % walk->length || targets[sources[row] / walk->length] >= 0) return NULL;
    targets[sources[row] / walk->length] = row * walk->length;
  }
  return targets;
}

void tauto_pass_reshapes(tauto_step *step) {
  for (const tauto_node *next; tauto_only_reshapes(next = tauto_step_follower(step)) && next->in[0] == step->out[0];)
    step->out = next->out;
}

void tauto_return_from_reshapes(const tauto_planner *planner, tauto_step *step) {
  step->out = planner->plan->places[step->out[0]->id].root->producer->out;
}

tauto_status tauto_follow_rows(tauto_planner *planner, tauto_step *step, tauto_rows *rows) {
  row_walk walk = {.count = rows->count, .length = rows->length};
  for (const tauto_node *last; tauto_pass_reshapes(step), (last = rearranger_of(step->out[0]));) {
    const int64_t *sources = sources_of(&walk, last->out[0]);
    int64_t *targets = sources ? targets_of(&walk, sources) : NULL;
    if (!targets || !look_up(&walk, targets)) break;
    TAUTO_EACH_USE(use, step->out[0])
      if (use->node != last) planner->done[use->node->out[0]->id] = true;
    tauto_step_fuse(planner, step, last);
    step->out = last->out;
  }
  tauto_return_from_reshapes(planner, step);
  return end_walk(planner, &walk, walk.at, rows);
}
