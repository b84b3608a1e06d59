#include "verify/evaluate/evaluator.h"

#include <math.h>

#include "base/interrupt.h"
#include "ops/control/flow.h"
#include "ops/core/reals.h"
#include "ops/ops.h"
#include "verify/evaluate/steps.h"

enum { MOST_IDLE_BLOBS = 8, SMALLEST_POOLED = 1 << 16 };
static const double work_worth_threads = 1e6;

tauto_status tauto_evaluator_open(tauto_evaluator *e, const tauto_verify_settings *settings) {
  e->settings = settings;
  bool is_half = settings->precision == TAUTO_AS_FLOAT16;
  e->rounding.unit = is_half ? TAUTO_REDUCED_UNIT : TAUTO_FLOAT32_UNIT;
  e->rounding.product_unit = is_half || settings->precision == TAUTO_AS_TF32 ? TAUTO_REDUCED_UNIT : TAUTO_FLOAT32_UNIT;
  if (settings->precision == TAUTO_AS_BFLOAT16) { /* its engines add up in float32, so errors do not grow with a sum */
    e->rounding.stored_unit = tauto_unit_of(TAUTO_BFLOAT16);
    e->rounding.leniency = TAUTO_BFLOAT16_LENIENCY;
  }
  TAUTO_NEED_MEMORY((e->scratch = tauto_graph_new(NULL)) && (e->blob_pool = tauto_blob_pool_new(MOST_IDLE_BLOBS)));
  return TAUTO_OK;
}

void tauto_evaluator_close(tauto_evaluator *e) {
  for (size_t i = 0; i < e->owned_roles.count; i++) tauto_free(e->owned_roles.items[i]);
  tauto_free(e->owned_roles.items);
  tauto_map_free(&e->roles);
  tauto_graph_free(e->scratch);
  tauto_blob_pool_close(e->blob_pool);
  tauto_threads_free(e->threads);
}

const tauto_role *tauto_evaluator_roles(tauto_evaluator *e, const tauto_graph *graph) {
  tauto_role *roles = tauto_map_get_bytes(&e->roles, &graph, sizeof(tauto_graph *));
  if (roles) return roles;
  roles = tauto_roles_of(graph);
  if (roles && TAUTO_PUSH(e->owned_roles, roles))
    return tauto_map_set_bytes(&e->roles, &graph, sizeof(tauto_graph *), roles) ? roles : NULL;
  tauto_free(roles);
  return NULL;
}

void tauto_evaluator_begin_stage(tauto_evaluator *e, const char *stage, double work) {
  e->stage = stage;
  e->stage_start = e->work;
  e->stage_work = fmax(work, 1);
}

void tauto_release_all(tauto_tensor *tensors, size_t count) {
  for (size_t i = 0; tensors && i < count; i++) tauto_tensor_release(&tensors[i]);
}

double tauto_work_of(const tauto_node *node) {
  enum { FOR_A_NODE = 1000, FOR_AN_ELEMENT = 12, FLOPS_AT_ONCE = 16 };
  if (node->op->traits & (TAUTO_OP_RESHAPES | TAUTO_OP_DYNAMIC)) return FOR_A_NODE;
  return FOR_A_NODE + FOR_AN_ELEMENT * tauto_type_elements(&node->out[0]->type) +
         tauto_node_flops(node) / (node->op->products ? FLOPS_AT_ONCE : 1);
}

static tauto_status spend(tauto_evaluator *e, double work) {
  const tauto_verify_settings *settings = e->settings;
  if (settings->progress && work >= work_worth_threads / 10)
    settings->progress(settings->progress_context, e->stage, fmin((e->work - e->stage_start) / e->stage_work, 1));
  TAUTO_TRY(tauto_interrupt_check());
  TAUTO_REQUIRE(e->work + work <= e->limits.work, TAUTO_NO_MEMORY, "the evaluation would take too long");
  e->work += work;
  if (work < work_worth_threads || e->threads) return TAUTO_OK;
  return tauto_threads_new(tauto_threads_wanted(settings->threads), &e->threads);
}

/* One evaluation of one node. `sized` is its copy for these operands, which are constants to it. */
typedef struct {
  tauto_evaluator *evaluator;
  const tauto_node *node;
  const tauto_role *roles;
  int trial;
  tauto_tensor *in, *out;
  tauto_node sized;
} node_evaluation;

static tauto_role role_of(const node_evaluation *s) { return s->roles[s->node->out[0]->id]; }

/* These read their second operand in any type, which spares a copy of the weights. */
static bool widens_by_itself(const tauto_op *op, int position) { return position == 1 && op->traits & TAUTO_OP_LINEAR; }

/* The type in which the node computes with an operand that has arrived as `given`. */
static tauto_dtype operand_type(const node_evaluation *s, int position, tauto_dtype given) {
  const tauto_op *op = s->node->op;
  const tauto_value *value = s->node->in[position];
  if (!tauto_is_float(value) || value->type.containers || op->traits & TAUTO_OP_READS_SHAPE || s->node->body_count)
    return given;
  if (s->node->out[0]->type.containers) return TAUTO_FLOAT64; /* the items of a sequence have one type */
  if (role_of(s).typed || tauto_mask_has(op->shape_inputs, position) || op->numerics & TAUTO_NUMERIC_READS_BITS)
    return value->type.dtype;
  bool only_moved = op->traits & TAUTO_OP_MOVES_DATA && !op->operands && position == 0;
  return only_moved && (!s->trial || !role_of(s).from_data) ? given : TAUTO_FLOAT64;
}

static tauto_status take_operands(const node_evaluation *s, const tauto_tensor *given) {
  for (int i = 0; i < s->node->in_count; i++) {
    if (!s->node->in[i]) continue;
    tauto_dtype dtype = widens_by_itself(s->node->op, i) ? given[i].dtype : operand_type(s, i, given[i].dtype);
    TAUTO_TRY(tauto_tensor_convert(&given[i], dtype, &s->in[i]));
  }
  return TAUTO_OK;
}

static tauto_status perturb_operands(const node_evaluation *s, const tauto_node *sized) {
  tauto_evaluator *e = s->evaluator;
  for (int i = 0; s->trial && i < s->node->in_count; i++)
    TAUTO_TRY(tauto_perturb_tensor(e->threads, tauto_operand_perturbation(&e->rounding, s->node, sized, s->roles, i),
                                   s->trial, &s->in[i]));
  return TAUTO_OK;
}

/* A constant that is cast to 16 bits is rounded, as it is wherever such a Cast gets folded. */
static bool casts_to_float64(const node_evaluation *s) {
  const tauto_value *y = s->node->out[0];
  return s->node->op == &tauto_op_cast && tauto_is_float(y) && !role_of(s).typed &&
         (role_of(s).from_data || tauto_dtype_bits(y->type.dtype) > 16);
}

static tauto_status size_node(node_evaluation *s, tauto_value *values, tauto_value **links, void *attrs) {
  const tauto_node *node = s->node;
  tauto_dim contents[TAUTO_MOST_CONTENTS];
  s->sized = (tauto_node){.op = node->op,
                          .attrs = attrs,
                          .name = node->name,
                          .source = node->source,
                          .in_count = node->in_count,
                          .out_count = node->out_count,
                          .in = links};
  s->sized.out = links + node->in_count;
  memcpy(attrs, node->attrs, node->op->attrs_size);
  if (casts_to_float64(s)) ((tauto_cast_attrs *)attrs)->to = TAUTO_FLOAT64;
  for (int i = 0; i < node->in_count + node->out_count; i++) {
    if (i < node->in_count && !node->in[i]) continue;
    links[i] = &values[i];
    values[i] = (tauto_value){.graph = s->evaluator->scratch, .type = {.rank = TAUTO_UNKNOWN_RANK}};
    if (i >= node->in_count) continue;
    values[i].constant = &s->in[i];
    values[i].type = tauto_type_of(&s->in[i]);
    values[i].type.dtype = operand_type(s, i, s->in[i].dtype);
  }
  values[node->in_count].contents = contents; /* or else each evaluation would take room for them in the graph */
  tauto_status status = tauto_node_infer(s->evaluator->scratch, &s->sized);
  values[node->in_count].contents = NULL;
  return status;
}

static tauto_status allocate(const tauto_evaluator *e, tauto_tensor *tensor) {
  TAUTO_REQUIRE(tensor->count <= e->limits.elements, TAUTO_NO_MEMORY, "%s is too large to evaluate",
                tauto_tensor_show(tensor).chars);
  if (tauto_tensor_bytes(tensor) < SMALLEST_POOLED) return tauto_tensor_allocate(tensor);
  TAUTO_NEED_MEMORY(tensor->blob = tauto_blob_pool_take(e->blob_pool, tauto_tensor_bytes(tensor)));
  tensor->data = tauto_blob_data(tensor->blob);
  return TAUTO_OK;
}

/* What does not depend on the data is rounded as folding would round it. The trials are not, so that is noise too. */
static tauto_status round_results(const node_evaluation *s) {
  for (int i = 0; (s->evaluator->as_declared || !role_of(s).from_data) && i < s->node->out_count; i++) {
    tauto_tensor exact = s->out[i];
    if (!tauto_is_float(s->node->out[i])) continue;
    s->out[i] = (tauto_tensor){0};
    tauto_status status = tauto_tensor_convert(&exact, s->node->out[i]->type.dtype, &s->out[i]);
    tauto_tensor_release(&exact);
    TAUTO_TRY(status);
  }
  return TAUTO_OK;
}

static tauto_status compute(node_evaluation *s) {
  tauto_evaluator *e = s->evaluator;
  const tauto_node *node = s->node;
  bool empty = true;
  TAUTO_TRY(spend(e, tauto_work_of(&s->sized)));
  TAUTO_TRY(perturb_operands(s, &s->sized));
  for (int i = 0; i < node->out_count; i++) {
    TAUTO_TRY(tauto_type_describe(&s->sized.out[i]->type, &s->out[i]));
    if (node->op->traits & TAUTO_OP_RESHAPES) {
      s->out->data = s->in->data;
      s->out->blob = tauto_blob_retain(s->in->blob);
      return TAUTO_OK;
    }
    TAUTO_TRY(allocate(e, &s->out[i]));
    empty &= s->out[i].count == 0;
  }
  if (empty) return TAUTO_OK;
  tauto_interrupt_allow_abandoning(true);
  tauto_status status =
      node->op->reference(&(tauto_call){.node = &s->sized, .in = s->in, .out = s->out, .threads = e->threads});
  tauto_interrupt_allow_abandoning(false);
  TAUTO_TRY(tauto_interrupt_check());
  TAUTO_TRY(status);
  if (!s->trial) return round_results(s);
  if (role_of(s).from_data && tauto_takes_steps(node, e->rounding.steps)) tauto_step_levels(node, s->trial, s->out);
  tauto_perturbation perturbation = tauto_result_perturbation(&e->rounding, node, &s->sized, s->roles);
  for (int i = 0; i < node->out_count; i++)
    TAUTO_TRY(tauto_perturb_tensor(e->threads, perturbation, s->trial, &s->out[i]));
  return TAUTO_OK;
}

static tauto_status evaluate_sized(node_evaluation *s) {
  enum { FEWEST_EVICTED = 1 << 18 };
  size_t count = (size_t)s->node->in_count + (size_t)s->node->out_count;
  tauto_value *values = tauto_alloc(count, sizeof *values), **links = tauto_alloc(count, sizeof(tauto_value *));
  void *attrs = tauto_alloc(1, s->node->op->attrs_size);
  tauto_status status = values && links && attrs ? size_node(s, values, links, attrs) : tauto_no_memory();
  if (status == TAUTO_OK) status = compute(s);
  /* Both models' mapped weights would otherwise stay in memory. */
  for (int i = 0; i < s->node->in_count; i++)
    if (s->in[i].count >= FEWEST_EVICTED) tauto_file_evict(s->in[i].blob, tauto_tensor_memory(&s->in[i]));
  tauto_free(attrs);
  tauto_free(links);
  tauto_free(values);
  return status;
}

static const tauto_tensor *tensor_in_body(const tauto_value *value, const tauto_tensor *held) {
  static const tauto_tensor omitted;
  return !value ? &omitted : value->constant ? value->constant : &held[value->id];
}

static tauto_status evaluate_in_body(const node_evaluation *s, const tauto_node *node, tauto_tensor *held) {
  tauto_tensor *in = tauto_alloc((size_t)node->in_count + (size_t)node->out_count, sizeof *in);
  TAUTO_NEED_MEMORY(in);
  tauto_tensor *out = in + node->in_count;
  for (int i = 0; i < node->in_count; i++) in[i] = *tensor_in_body(node->in[i], held);
  tauto_status status = tauto_evaluate(s->evaluator, node, s->trial, in, out);
  for (int i = 0; i < node->out_count; i++) held[node->out[i]->id] = out[i];
  tauto_free(in);
  return status;
}

/* The results are widened, so that every iteration gives one type to be stacked. */
static tauto_status sweep_body(const node_evaluation *s, const tauto_graph *body, tauto_tensor *held,
                               tauto_tensor *out) {
  const tauto_role *roles = tauto_evaluator_roles(s->evaluator, body);
  TAUTO_NEED_MEMORY(roles);
  TAUTO_EACH_NODE(node, body)
    if (roles[node->out[0]->id].needed) TAUTO_TRY(evaluate_in_body(s, node, held));
  for (int i = 0; i < body->results->in_count; i++) {
    const tauto_value *value = body->results->in[i];
    const tauto_tensor *result = tensor_in_body(value, held);
    bool widens = tauto_is_float(value) && !value->type.containers;
    TAUTO_TRY(tauto_tensor_convert(result, widens ? TAUTO_FLOAT64 : result->dtype, &out[i]));
    if (out[i].blob || !out[i].count) continue;
    TAUTO_TRY(tauto_tensor_allocate(&out[i])); /* the iteration number lives no longer than its iteration */
    memcpy(out[i].data, result->data, tauto_tensor_bytes(result));
  }
  return TAUTO_OK;
}

static tauto_status run_body(const void *context, int which, const tauto_tensor *in, tauto_tensor *out) {
  const node_evaluation *s = context;
  const tauto_graph *body = s->node->bodies[which];
  TAUTO_REQUIRE(s->evaluator->iterations++ < s->evaluator->limits.iterations, TAUTO_NO_MEMORY,
                "a loop does not seem to end");
  tauto_tensor *held = tauto_alloc(body->values.count, sizeof *held);
  TAUTO_NEED_MEMORY(held);
  for (size_t i = 0; i < body->inputs.count; i++) held[body->inputs.items[i]->id] = tauto_tensor_share(&in[i]);
  uint64_t outer_turn = s->evaluator->turn;
  if (s->node->op == &tauto_op_loop) s->evaluator->turn = tauto_hash(outer_turn, in->data, tauto_tensor_bytes(in));
  tauto_status status = sweep_body(s, body, held, out);
  s->evaluator->turn = outer_turn;
  tauto_release_all(held, body->values.count);
  tauto_free(held);
  return status;
}

/* Each iteration draws other numbers, or else a loop that waits for a lucky draw would never end. */
static tauto_status vary_key(const node_evaluation *s) {
  TAUTO_TRY(tauto_tensor_new(s->out, TAUTO_INT64, 0, NULL));
  tauto_set_int(s->out, 0, (int64_t)((uint64_t)tauto_get_int(s->in, 0) ^ s->evaluator->turn));
  return TAUTO_OK;
}

static tauto_status evaluate_dynamic(const node_evaluation *s) {
  TAUTO_TRY(spend(s->evaluator, tauto_work_of(s->node)));
  TAUTO_TRY(perturb_operands(s, NULL));
  const tauto_op *op = s->node->op;
  if (op == &tauto_op_if || op == &tauto_op_loop)
    return tauto_run_flow(s->node, &(tauto_body_runner){.run = run_body, .context = s}, s->in, s->out);
  if (op == &tauto_op_random_key && s->evaluator->turn) return vary_key(s);
  TAUTO_REQUIRE(op->evaluate, TAUTO_UNSUPPORTED, "tauto cannot run its operator");
  TAUTO_TRY(op->evaluate(s->node, s->in, s->out));
  if (s->node->out[0]->type.containers && tauto_dtype_in(s->out->dtype, TAUTO_FLOATS)) s->out->dtype = TAUTO_FLOAT64;
  return TAUTO_OK;
}

tauto_status tauto_evaluate(tauto_evaluator *e, const tauto_node *node, int trial, const tauto_tensor *in,
                            tauto_tensor *out) {
  node_evaluation s = {
      .evaluator = e, .node = node, .roles = tauto_evaluator_roles(e, node->out[0]->graph), .trial = trial, .out = out};
  TAUTO_NEED_MEMORY(s.roles && (s.in = tauto_alloc((size_t)node->in_count, sizeof *s.in)));
  tauto_status status = take_operands(&s, in);
  if (status == TAUTO_OK)
    status = node->op->traits & TAUTO_OP_DYNAMIC || !node->op->reference ? evaluate_dynamic(&s) : evaluate_sized(&s);
  tauto_release_all(s.in, (size_t)node->in_count);
  tauto_free(s.in);
  if (status == TAUTO_OK && e->watcher.watch) status = e->watcher.watch(e->watcher.context, node, in, out);
  if (status == TAUTO_OK) return status;
  tauto_release_all(out, (size_t)node->out_count);
  e->failed = node;
  return tauto_fail_in(status, "node \"%s\"", node->source);
}
