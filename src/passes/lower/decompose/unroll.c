#include "passes/lower/decompose/unroll.h"

#include "ops/control/flow.h"
#include "ops/core/copy.h"
#include "passes/analysis/linear.h"

enum { MOST_UNROLLED_NODES = 20000 };

static tauto_value **value_list(tauto_builder *b, size_t count) {
  return tauto_builder_need(b, tauto_arena_alloc(&b->graph->arena, count, sizeof(tauto_value *)));
}

/* ---- Loop ---- */

static bool is_true(const tauto_value *condition) {
  double scalar;
  return tauto_scalar_of(condition, &scalar) && scalar != 0;
}

bool tauto_loop_runs_to_the_end(const tauto_node *loop) {
  const tauto_graph *body = loop->bodies[0];
  const tauto_value *first = loop->in[TAUTO_LOOP_CONDITION], *next = body->results->in[0];
  while (tauto_producer_if(next, &tauto_op_identity)) next = next->producer->in[0];
  return (!first || is_true(first)) && (is_true(next) || next == body->inputs.items[TAUTO_LOOP_CONDITION]);
}

static double nodes_within(const tauto_graph *graph) {
  double count = (double)tauto_graph_node_count(graph);
  TAUTO_EACH_BODY(body, graph) count += nodes_within(*body);
  return count;
}

/* `results` has the carried values, and `rows` gets this iteration's row of each scan output, `trips` apart. */
static void iterate(tauto_builder *b, const tauto_node *loop, int64_t trip, int64_t trips, tauto_value **copies,
                    tauto_value **results, tauto_value **rows) {
  const tauto_graph *body = loop->bodies[0];
  tauto_value *const *inputs = body->inputs.items;
  int carried = tauto_loop_carried_count(loop);
  copies[inputs[TAUTO_LOOP_TRIPS]->id] = tauto_const_int(b, trip);
  copies[inputs[TAUTO_LOOP_CONDITION]->id] = tauto_const_scalar(b, TAUTO_BOOL, 1);
  for (int i = 0; i < carried; i++) copies[inputs[TAUTO_LOOP_CARRIED + i]->id] = results[i];
  tauto_copy_body(b, loop, body, copies);
  for (int i = 0; i < loop->out_count; i++) {
    tauto_value *result = tauto_copy_of(b, body->results->in[1 + i], copies);
    if (i < carried)
      results[i] = result;
    else
      rows[(i - carried) * trips + trip] = tauto_emit_unsqueeze(b, result, 0);
  }
}

tauto_value *tauto_decompose_loop_by_unrolling(tauto_builder *b, const tauto_node *node, tauto_value **results) {
  const tauto_graph *body = node->bodies[0];
  tauto_ints given;
  if (!tauto_ints_of(node->in[TAUTO_LOOP_TRIPS], &given) || given.count != 1 || !tauto_loop_runs_to_the_end(node))
    return NULL;
  int64_t trips = given.at[0];
  int carried = tauto_loop_carried_count(node), scans = node->out_count - carried;
  if (trips < 1 || (double)trips * (nodes_within(body) + node->out_count) > MOST_UNROLLED_NODES) return NULL;
  /* The body's constants are copied only once, so all iterations share their weights. */
  tauto_value **copies = value_list(b, body->values.count), **rows = value_list(b, (size_t)(scans * trips));
  if (!copies || !rows) return NULL;
  memcpy(results, node->in + TAUTO_LOOP_CARRIED, (size_t)carried * sizeof(tauto_value *));
  for (int64_t trip = 0; trip < trips && b->status == TAUTO_OK; trip++)
    iterate(b, node, trip, trips, copies, results, rows);
  for (int i = 0; i < scans; i++)
    results[carried + i] = tauto_emit_list(b, &tauto_op_concat, &(tauto_axis_attrs){0}, rows + i * trips, (int)trips);
  return b->status == TAUTO_OK ? results[0] : NULL;
}

/* ---- If ---- */

static bool surely_broadcasts(const tauto_type *x, const tauto_type *y) {
  bool sure = x->rank >= 0 && y->rank >= 0;
  for (int back = 1; sure && back <= x->rank; back++)
    sure =
        tauto_dim_is(x->dims[x->rank - back], 1) || tauto_dim_equal(x->dims[x->rank - back], y->dims[y->rank - back]);
  return sure;
}

/* A dense layer whose rows have a fixed length. */
static bool takes_any_rows(const tauto_node *node) {
  tauto_linear layer;
  if (!tauto_linear_of(node->out[0], &layer) || layer.node != node || tauto_is_convolution(node->op)) return false;
  const tauto_type *x = &node->in[0]->type;
  return x->rank > 0 && tauto_dim_is_fixed(x->dims[x->rank - 1]);
}

/* A branch may be there to guard against sizes, indices or divisors that the other cannot take. */
static bool can_fail(const tauto_node *node) {
  if (node->body_count || node->op->traits & TAUTO_OP_DYNAMIC) return true;
  if (node->op->indexed_axes && !node->in[1]->constant) return true;
  if ((node->op == &tauto_op_div || node->op == &tauto_op_mod || node->op == &tauto_op_pow) &&
      !tauto_is_float(node->out[0]) && !node->in[1]->constant)
    return true;
  if (takes_any_rows(node)) return false;
  const tauto_type *y = &node->out[0]->type;
  bool maps = node->op->traits & TAUTO_OP_ELEMENTWISE, fixed = maps || tauto_type_is_fixed(y);
  for (int i = 0; i < node->in_count; i++) {
    const tauto_type *type = node->in[i] ? &node->in[i]->type : NULL;
    if (type) fixed &= maps ? surely_broadcasts(type, y) : tauto_type_is_fixed(type);
  }
  return !fixed;
}

static bool can_run_both(const tauto_node *node) {
  tauto_graph *const *branches = node->bodies;
  for (int side = 0; side < 2; side++)
    TAUTO_EACH_NODE(inner, branches[side])
      if (can_fail(inner)) return false;
  for (int i = 0; i < node->out_count; i++) {
    const tauto_type *type = &branches[0]->results->in[i]->type;
    if (type->containers || !tauto_type_same_shape(type, &branches[1]->results->in[i]->type)) return false;
  }
  return true;
}

tauto_value *tauto_decompose_if_by_selecting(tauto_builder *b, const tauto_node *node, tauto_value **results) {
  if (!can_run_both(node)) return NULL;
  tauto_value **copies[2], *condition = tauto_emit_scalar(b, node->in[0]);
  for (int side = 0; side < 2; side++) {
    if (!(copies[side] = value_list(b, node->bodies[side]->values.count))) return NULL;
    tauto_copy_body(b, node, node->bodies[side], copies[side]);
  }
  for (int i = 0; i < node->out_count; i++)
    results[i] = EMIT(b, where, condition, tauto_copy_of(b, node->bodies[0]->results->in[i], copies[0]),
                      tauto_copy_of(b, node->bodies[1]->results->in[i], copies[1]));
  return results[0];
}
