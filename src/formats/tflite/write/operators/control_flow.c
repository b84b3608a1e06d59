/* Writes If and Loop as IF and WHILE, which take over the bodies.
 *
 * A WHILE carries everything: the iteration number, the condition, the Loop's own values and its captures, then the
 * trip count, and for each scan output its rows so far and the shape of one. */
#include <string.h>

#include "formats/tflite/write/core/ports.h"
#include "formats/tflite/write/operators/tables.h"
#include "ops/control/flow.h"
#include "passes/lower/decompose/scans.h"
#include "passes/lower/decompose/unroll.h"

static tauto_node *add_with_bodies(const lite_lowering *l, tauto_graph *first, tauto_graph *second,
                                   tauto_value *const *in, int in_count, int out_count) {
  tauto_graph **bodies = tauto_builder_need(
      l->b, tauto_arena_copy(&l->b->graph->arena, (tauto_graph *[]){first, second}, 2, sizeof(tauto_graph *)));
  tauto_node *node = tauto_lite_add_untyped(l->b, l->op->code, NULL, in, in_count, out_count);
  if (!node) return NULL;
  node->bodies = bodies;
  node->body_count = 2;
  return node;
}

/* A branch may not suit the sizes at which the other is taken. */
static bool may_guard_sizes(const tauto_node *node) {
  for (int i = 1; i < node->in_count; i++)
    if (!tauto_type_is_fixed(&node->in[i]->type)) return true;
  return false;
}

static tauto_value *write_if(const lite_lowering *l) {
  const tauto_node *old = l->node;
  tauto_value *selected =
      tauto_lite_offers(l, LITE_OP_IF) ? NULL : tauto_decompose_if_by_selecting(l->b, old, l->results);
  if (selected) return selected;
  tauto_value **in = tauto_builder_need(
      l->b, tauto_arena_alloc(&l->b->graph->arena, (size_t)old->in_count + 1, sizeof(tauto_value *)));
  if (!in) return NULL;
  memcpy(in, l->in, (size_t)old->in_count * sizeof(tauto_value *));
  bool defers = may_guard_sizes(old);
  if (defers) in[0] = in[old->in_count] = EMIT_RESHAPE(l->b, in[0], 1);
  for (int side = 0; defers && in[0] && side < 2; side++)
    tauto_builder_need(l->b, tauto_graph_add_input(old->bodies[side], NULL, &in[0]->type));
  tauto_node *node = add_with_bodies(l, old->bodies[0], old->bodies[1], in, old->in_count + defers, old->out_count);
  if (node) tauto_lite_attrs(node)->defers = defers;
  for (int i = 0; node && i < old->out_count; i++) (l->results[i] = node->out[i])->type = old->out[i]->type;
  return l->results[0];
}

/* ---- Scan outputs ---- */

/* The two values that a WHILE carries for one. */
enum { ROWS, ROW_SHAPE, SCAN_VALUES };

/* Rows whose number and shape are known beforehand get their room at once, which has one row at least. Others are
 * appended to a vector, behind an element that keeps it from being empty. */
static void begin_scan(const lite_lowering *l, tauto_value *like, tauto_value *trips, tauto_value **first) {
  tauto_builder *b = l->b;
  tauto_value *one = CONST_INTS(b, 1);
  bool has_room = tauto_scan_is_foreseen(l->node, &like->type) && like->type.rank > 1;
  first[ROWS] = tauto_emit_full(
      b, like, 0, has_room ? tauto_emit_scan_shape(b, l->node, &like->type, EMIT_SCALAR(b, max, trips, 1)) : one);
  first[ROW_SHAPE] = tauto_emit_cast(b, tauto_emit_scan_shape(b, l->node, &like->type, one), TAUTO_INT32);
}

static bool is_appended(const tauto_value *rows) { return rows->type.rank == 1; }

/* `next` comes with the body's inputs. */
static void add_row(tauto_builder *body, tauto_value *row, tauto_value *iteration, tauto_value **next) {
  if (body->status != TAUTO_OK) return;
  tauto_value *rows = next[ROWS];
  row = tauto_emit_unsqueeze(body, row, 0);
  if (is_appended(rows)) {
    rows->type.dims[0] = tauto_dim_symbol(body->graph->symbols, NULL);
    next[ROWS] = EMIT_AXIS(body, concat, 0, rows, EMIT_RESHAPE(body, row, -1));
    next[ROW_SHAPE] = tauto_emit_cast(body, EMIT(body, shape, row), TAUTO_INT32);
    return;
  }
  tauto_value *zeros = tauto_const_ints(body, (const int64_t[TAUTO_MAX_RANK]){0}, rows->type.rank - 1);
  next[ROWS] = LITE_ADD(body, DYNAMIC_UPDATE_SLICE, &rows->type, NULL, rows, row,
                        EMIT_AXIS(body, concat, 0, tauto_emit_int64_vector(body, iteration), zeros));
}

static tauto_value *end_scan(tauto_builder *b, const tauto_type *type, tauto_value *iterations,
                             tauto_value *const *last) {
  if (is_appended(last[ROWS])) {
    tauto_value *shape = EMIT_AXIS(b, concat, 0, EMIT_RESHAPE(b, iterations, 1),
                                   tauto_emit_slice(b, last[ROW_SHAPE], 0, 1, TAUTO_MAX_RANK));
    return tauto_lite_reshape(b, type, tauto_emit_slice(b, last[ROWS], 0, 1, INT32_MAX), shape);
  }
  if (tauto_dim_is_positive(type->dims[0])) return last[ROWS];
  return tauto_emit_slice_between(b, last[ROWS], 0, CONST_INTS(b, 0), tauto_emit_int64_vector(b, iterations));
}

/* ---- Loop ---- */

/* `next` has room for all that is carried. The body has the Loop's own inputs already, and the trip count comes next.
 */
static void carry_everything(const lite_lowering *l, tauto_value *const *first, int count, tauto_value **next) {
  tauto_graph *graph = l->node->bodies[0];
  tauto_builder body = {.graph = graph, .name = l->b->name, .source = l->b->source, .status = l->b->status};
  tauto_builder_check(&body, tauto_lite_take_in_int32(graph->inputs.items[TAUTO_LOOP_TRIPS]));
  tauto_value *const *results = graph->results->in, *iteration = graph->inputs.items[TAUTO_LOOP_TRIPS];
  int own = l->node->in_count, carried = tauto_loop_carried_count(l->node);
  for (int i = 0; i < count; i++) next[i] = i < own ? graph->inputs.items[i] : tauto_body_input(&body, &first[i]->type);
  next[TAUTO_LOOP_TRIPS] = EMIT_SCALAR(&body, add, iteration, 1);
  if (l->in[TAUTO_LOOP_CONDITION]) next[TAUTO_LOOP_CONDITION] = tauto_emit_scalar(&body, results[0]);
  memcpy(next + TAUTO_LOOP_CARRIED, results + 1, (size_t)carried * sizeof(tauto_value *));
  for (int i = carried, at = own + 1; i < l->node->out_count; i++, at += SCAN_VALUES)
    add_row(&body, results[1 + i], iteration, next + at);
  tauto_body_finish(l->b, &body, next, count);
}

static tauto_graph *condition_of(const lite_lowering *l) {
  const tauto_graph *step = l->node->bodies[0];
  tauto_builder test = tauto_body_new(l->b);
  for (size_t i = 0; i < step->inputs.count; i++) tauto_body_input(&test, &step->inputs.items[i]->type);
  if (!tauto_builder_check(l->b, test.status)) return NULL;
  tauto_value *const *in = test.graph->inputs.items, *goes_on = in[TAUTO_LOOP_CONDITION];
  if (l->in[TAUTO_LOOP_TRIPS]) {
    tauto_value *more = EMIT(&test, less, in[TAUTO_LOOP_TRIPS], in[l->node->in_count]);
    goes_on = l->in[TAUTO_LOOP_CONDITION] ? EMIT(&test, and, more, goes_on) : more;
  }
  tauto_body_finish(l->b, &test, &goes_on, 1);
  return test.graph;
}

static bool may_change_shapes(const tauto_node *loop) {
  for (int i = TAUTO_LOOP_CARRIED; i < TAUTO_LOOP_CARRIED + tauto_loop_carried_count(loop); i++)
    if (!tauto_type_same_shape(&loop->in[i]->type, &loop->bodies[0]->inputs.items[i]->type)) return true;
  return false;
}

static tauto_value *write_loop(const lite_lowering *l) {
  tauto_builder *b = l->b;
  const tauto_node *old = l->node;
  bool defers = may_change_shapes(old);
  int own = old->in_count, carried = tauto_loop_carried_count(old);
  int count = own + 1 + SCAN_VALUES * (old->out_count - carried) + defers;
  tauto_value **first =
      tauto_builder_need(b, tauto_arena_alloc(&b->graph->arena, 2 * (size_t)count, sizeof(tauto_value *)));
  if (!first) return NULL;
  memcpy(first, l->in, (size_t)own * sizeof(tauto_value *));
  tauto_value *trips = l->in[TAUTO_LOOP_TRIPS] ? tauto_emit_scalar(b, l->in[TAUTO_LOOP_TRIPS]) : tauto_const_int(b, 0);
  first[own] = tauto_emit_cast(b, tauto_emit_clip(b, trips, 0, INT32_MAX), TAUTO_INT32);
  first[TAUTO_LOOP_TRIPS] = tauto_const_scalar(b, TAUTO_INT32, 0);
  first[TAUTO_LOOP_CONDITION] = l->in[TAUTO_LOOP_CONDITION] ? tauto_emit_scalar(b, l->in[TAUTO_LOOP_CONDITION])
                                                            : tauto_const_scalar(b, TAUTO_BOOL, 1);
  for (int i = carried, at = own + 1; i < old->out_count; i++, at += SCAN_VALUES)
    if (tauto_needs_rank(b, old, old->out[i])) begin_scan(l, old->out[i], trips, first + at);
  if (defers) first[count - 1] = tauto_const_reals(b, TAUTO_BOOL, &(double){1}, 1);
  if (b->status != TAUTO_OK) return NULL;
  carry_everything(l, first, count, first + count);
  const tauto_node *node = add_with_bodies(l, condition_of(l), old->bodies[0], first, count, count);
  if (!node) return NULL;
  tauto_lite_attrs(node)->defers = defers;
  for (int i = 0; i < count; i++) node->out[i]->type = old->bodies[0]->inputs.items[i]->type;
  for (int i = 0; i < carried; i++) (l->results[i] = node->out[TAUTO_LOOP_CARRIED + i])->type = old->out[i]->type;
  for (int i = carried, at = own + 1; i < old->out_count; i++, at += SCAN_VALUES)
    l->results[i] = end_scan(b, &old->out[i]->type, node->out[TAUTO_LOOP_TRIPS], node->out + at);
  return l->results[0];
}

const lite_op_writer tauto_lite_control_flow_writers[] = {
    LITE_ROW(if, IF, write_if),
    LITE_ROW(loop, WHILE, write_loop),
    {0},
};
