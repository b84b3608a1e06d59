/* Writes If and Loop as TensorFlow's functional operators, which take over the bodies.
 *
 * A While carries everything: the iteration number, the condition, the Loop's own values and its captures, then the
 * trip count and a list for each scan output. A list's type has the flag of a sequence. */
#include "formats/tensorflow/write/operators/tables.h"
#include "ops/control/flow.h"
#include "passes/lower/decompose/scans.h"

static const tf_op_writer new_list = {.name = "EmptyTensorList",
                                      .input_types = {"shape_type"},
                                      .int32_inputs = TAUTO_IN(0) | TAUTO_IN(1),
                                      .outputs = {"handle"}};
static const tf_op_writer push = {
    .name = "TensorListPushBack", .input_types = {NULL, "element_dtype"}, .outputs = {"output_handle"}};
static const tf_op_writer stack = {
    .name = "TensorListStack", .int32_inputs = TAUTO_IN(1), .outputs = {"tensor"}, .output_type = "element_dtype"};

/* TFLite's converter takes only a list whose length is settled before the loop. */
static const tf_op_writer full_list = {.name = "TensorListFromTensor",
                                       .input_types = {"element_dtype", "shape_type"},
                                       .int32_inputs = TAUTO_IN(1),
                                       .outputs = {"output_handle"}};
static const tf_op_writer set_item = {.name = "TensorListSetItem",
                                      .input_types = {NULL, NULL, "element_dtype"},
                                      .int32_inputs = TAUTO_IN(1),
                                      .outputs = {"output_handle"}};

static void *allocate(tauto_builder *b, size_t count, size_t size) {
  void *memory = tauto_arena_alloc(&b->graph->arena, count, size);
  return memory ? memory : tauto_builder_fail(b, TAUTO_NO_MEMORY, "out of memory");
}

static tauto_node *add_with_bodies(tauto_builder *b, const tf_op_writer *op, tauto_graph *first, tauto_graph *second,
                                   tauto_value *const *in, int in_count, int out_count) {
  tauto_graph **bodies = allocate(b, 2, sizeof(tauto_graph *));
  tauto_node *node = tauto_tf_add_untyped(b, op, NULL, in, in_count, out_count);
  if (!node || !bodies) return NULL;
  bodies[0] = first;
  bodies[1] = second;
  node->bodies = bodies;
  node->body_count = 2;
  return node;
}

/* TensorFlow may merge or fold stateless nodes, so those that draw random numbers must not claim to be. */
static const tf_op_writer stateful_if = {
    .name = "If", .computes = &tauto_op_if, .input_types = {"Tcond"}, .outputs = {"output"}};
static const tf_op_writer stateful_while = {.name = "While", .computes = &tauto_op_loop, .outputs = {"output"}};

static bool draws(const tauto_node *node) {
  for (int i = 0; i < node->body_count; i++)
    TAUTO_EACH_NODE(inner, node->bodies[i])
      if (draws(inner)) return true;
  return node->op == &tauto_op_random_key;
}

/* A condition that is no scalar would count as true whenever it has elements. */
static tauto_value *write_if(const tf_lowering *l) {
  const tauto_node *old = l->node;
  tauto_value *condition = tauto_emit_scalar(l->b, l->in[0]);
  const tf_op_writer *op = draws(old) ? &stateful_if : l->op;
  tauto_node *node = add_with_bodies(l->b, op, old->bodies[0], old->bodies[1], l->in, old->in_count, old->out_count);
  if (!node) return NULL;
  tauto_node_set_input(node, 0, condition);
  for (int i = 0; i < old->out_count; i++) (l->results[i] = node->out[i])->type = old->out[i]->type;
  return node->out[0];
}

/* The shape of a scan output's rows, with -1 for what is not known. A list that is `empty` needs all of them, and gets
 * those of the Loop's inputs or else zero; NULL stands for one that is not. */
static tauto_value *row_shape(const tf_lowering *l, const tauto_type *rows, tauto_value *empty) {
  tauto_builder *b = l->b;
  tauto_value *sizes[TAUTO_MAX_RANK] = {tauto_const_ints(b, NULL, 0)};
  if (rows->rank < 0) return tauto_const_int(b, -1);
  for (int axis = 1; axis < rows->rank; axis++) {
    tauto_dim size = rows->dims[axis];
    sizes[axis] = CONST_INTS(b, size.sum ? -1 : size.constant);
    if (!size.sum || !empty) continue;
    tauto_value *otherwise = CONST_INTS(b, 0);
    for (int i = 0; i < l->node->in_count; i++)
      for (int k = 0; l->in[i] && k < l->in[i]->type.rank; k++)
        if (otherwise && otherwise->constant && tauto_dim_equal(size, l->in[i]->type.dims[k]))
          otherwise = tauto_emit_size(b, l->in[i], k, 1);
    sizes[axis] = EMIT(b, where, empty, otherwise, sizes[axis]);
  }
  return tauto_emit_list(b, &tauto_op_concat, &(tauto_axis_attrs){0}, sizes + (rows->rank > 1),
                         (int)tauto_max(rows->rank - 1, 1));
}

/* The list of a scan output has all its rows from the start, as zeros, if they are foreseen. */
static tauto_value *first_list(const tf_lowering *l, const tauto_value *rows, tauto_value *trips) {
  tauto_builder *b = l->b;
  tauto_type list = {.containers = TAUTO_SEQUENCE, .dtype = rows->type.dtype};
  if (!tauto_scan_is_foreseen(l->node, &rows->type))
    return tauto_tf_add(b, &new_list, &list, TAUTO_TF_ATTRS(TF_TYPE_ATTR("element_dtype", list.dtype)),
                        VALUE_LIST(row_shape(l, &rows->type, NULL), tauto_const_int(b, -1)));
  tauto_value *sizes = tauto_emit_scan_shape(b, l->node, &rows->type, EMIT_SCALAR(b, max, trips, 0));
  tauto_value *shape = EMIT(b, slice, sizes, CONST_INTS(b, 1), CONST_INTS(b, rows->type.rank));
  return tauto_tf_add(b, &full_list, &list, NULL, VALUE_LIST(tauto_emit_full(b, rows, 0, sizes), shape));
}

static tauto_builder builder_in(const tauto_builder *b, tauto_graph *body) {
  return (tauto_builder){.graph = body, .before = NULL, .name = b->name, .source = b->source, .status = b->status};
}

/* `next` has room for all that is carried, of which the body has the first `own` as inputs already. */
static void carry_everything(const tf_lowering *l, tauto_value *const *first, int own, int count, tauto_value **next) {
  tauto_graph *graph = l->node->bodies[0];
  tauto_builder body = builder_in(l->b, graph);
  tauto_value *const *results = graph->results->in;
  int carried = tauto_loop_carried_count(l->node);
  for (int i = 0; i < count; i++) next[i] = i < own ? graph->inputs.items[i] : tauto_body_input(&body, &first[i]->type);
  next[0] = EMIT_SCALAR(&body, add, next[0], 1);
  next[1] = tauto_emit_scalar(&body, results[0]);
  for (int i = 0; i < carried; i++) next[TAUTO_LOOP_CARRIED + i] = results[1 + i];
  for (int i = carried, at = own + 1; i < l->node->out_count; i++, at++)
    next[at] = tauto_tf_writer_of(first[at]->producer) == &full_list
                   ? tauto_tf_add(&body, &set_item, &first[at]->type, NULL,
                                  VALUE_LIST(next[at], graph->inputs.items[0], results[1 + i]))
                   : tauto_tf_add(&body, &push, &first[at]->type, NULL, VALUE_LIST(next[at], results[1 + i]));
  tauto_body_finish(l->b, &body, next, count);
}

/* The trip count is input `own`. */
static tauto_graph *condition_of(const tf_lowering *l, int own) {
  const tauto_graph *step = l->node->bodies[0];
  tauto_builder test = tauto_body_new(l->b);
  for (size_t i = 0; i < step->inputs.count; i++) tauto_body_input(&test, &step->inputs.items[i]->type);
  if (!tauto_builder_check(l->b, test.status)) return NULL;
  tauto_value *const *in = test.graph->inputs.items, *goes_on = in[TAUTO_LOOP_CONDITION];
  if (l->in[TAUTO_LOOP_TRIPS]) {
    tauto_value *more = EMIT(&test, less, in[0], in[own]);
    goes_on = l->in[TAUTO_LOOP_CONDITION] ? EMIT(&test, and, more, goes_on) : more;
  }
  tauto_body_finish(l->b, &test, &goes_on, 1);
  return test.graph;
}

static tauto_value *write_loop(const tf_lowering *l) {
  tauto_builder *b = l->b;
  const tauto_node *old = l->node;
  int own = old->in_count, carried = tauto_loop_carried_count(old), count = own + 1 + old->out_count - carried;
  tauto_value **first = allocate(b, 2 * (size_t)count, sizeof(tauto_value *)), *zero = tauto_const_int(b, 0);
  if (!first) return NULL;
  memcpy(first, l->in, (size_t)own * sizeof(tauto_value *));
  first[own] = first[TAUTO_LOOP_TRIPS] ? tauto_emit_scalar(b, first[TAUTO_LOOP_TRIPS]) : zero;
  first[0] = zero;
  first[1] = first[1] ? tauto_emit_scalar(b, first[1]) : tauto_emit_cast(b, tauto_const_int(b, 1), TAUTO_BOOL);
  for (int i = carried, at = own + 1; i < old->out_count; i++, at++) first[at] = first_list(l, old->out[i], first[own]);
  if (b->status != TAUTO_OK) return NULL;
  carry_everything(l, first, own, count, first + count);
  const tf_op_writer *op = draws(old) ? &stateful_while : l->op;
  tauto_node *node = add_with_bodies(b, op, condition_of(l, own), old->bodies[0], first, count, count);
  if (!node) return NULL;
  for (int i = 0; i < count; i++) node->out[i]->type = first[i]->type;
  for (int i = 0; i < carried; i++) (l->results[i] = node->out[TAUTO_LOOP_CARRIED + i])->type = old->out[i]->type;
  for (int i = carried, at = own + 1; i < old->out_count; i++, at++) {
    bool is_full = tauto_tf_writer_of(first[at]->producer) == &full_list;
    tauto_value *shape = row_shape(l, &old->out[i]->type, is_full ? NULL : EMIT_SCALAR(b, equal, node->out[0], 0));
    l->results[i] = tauto_tf_add(b, &stack, &old->out[i]->type, NULL, VALUE_LIST(node->out[at], shape));
  }
  return l->results[0];
}

const tf_op_writer tauto_tf_control_flow_writers[] = {
    {.name = "StatelessIf",
     .computes = &tauto_op_if,
     .write = write_if,
     .input_types = {"Tcond"},
     .outputs = {"output"}},
    {.name = "StatelessWhile", .computes = &tauto_op_loop, .write = write_loop, .outputs = {"output"}},
    {0},
};
