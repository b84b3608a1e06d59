/* A node of 16-bit floats is retyped where it stands. Its result then stays in float32, unless a reader needs it
 * rounded. */
#include "engine/prepare/half_precision.h"

#include <math.h>

#include "ops/catalog/widen.h"
#include "passes/core/observer.h"
#include "passes/simplify/simplify.h"

/* What the readers of a value ask of it. */
typedef enum {
  NOTHING,
  OWN_TYPE,  /* It is rounded to its type. */
  EVERY_STEP /* It decides something, so the steps since the last sum of products are rounded too. */
} demand;

static bool is_half(const tauto_value *value) { return value && tauto_dtype_is_half(value->type.dtype); }

/* Whether the types of the node's inputs are part of its meaning, or of its bodies'. */
static bool keeps_types(const tauto_node *node) {
  const tauto_op *op = node->op;
  return op->traits & (TAUTO_OP_DYNAMIC | TAUTO_OP_OPAQUE | TAUTO_OP_KEPT_IN_FILES) ||
         op->numerics & TAUTO_NUMERIC_READS_BITS || op == &tauto_op_random_uniform || op == &tauto_op_random_normal ||
         (tauto_mask_has(op->shape_inputs, 0) && is_half(node->in[0]));
}

/* ---- Where to round ---- */

/* Adding 1.5 * 2^10 in float16 is a well-known way to round to whole numbers. */
static bool adds_huge_number(const tauto_node *node) {
  double number, least = node->out[0]->type.dtype == TAUTO_FLOAT16 ? 0x1p10 : 0x1p7;
  if (!(node->op->numerics & TAUTO_NUMERIC_ADDITIVE) || !is_half(node->out[0])) return false;
  return (tauto_scalar_of(node->in[0], &number) || tauto_scalar_of(node->in[1], &number)) && fabs(number) >= least;
}

static void ask(demand *demands, const tauto_value *value, demand demanded) {
  if (tauto_is_float(value) && demands[value->id] < demanded) demands[value->id] = demanded;
}

static demand demand_on_inputs(const tauto_node *node, const demand *demands) {
  demand on_outputs = NOTHING;
  for (int i = 0; i < node->out_count; i++)
    if (demands[node->out[i]->id] > on_outputs) on_outputs = demands[node->out[i]->id];
  if (node->op == &tauto_op_is_nan) return NOTHING; /* Rounding makes no NaN, and takes none away. */
  if (!node->body_count && tauto_may_jump(node)) return EVERY_STEP;
  if (on_outputs == EVERY_STEP && !node->op->products) return EVERY_STEP;
  return keeps_types(node) ? OWN_TYPE : node->op == &tauto_op_cast ? on_outputs : NOTHING;
}

static void find_demands(const tauto_graph *graph, demand *demands) {
  for (int i = 0; i < graph->results->in_count; i++) ask(demands, graph->results->in[i], OWN_TYPE);
  for (const tauto_node *node = graph->results->previous; node; node = node->previous) {
    if (node->op->traits & TAUTO_OP_READS_SHAPE) continue;
    if (adds_huge_number(node)) ask(demands, node->out[0], OWN_TYPE);
    demand demanded = demand_on_inputs(node, demands);
    for (int i = 0; i < node->in_count; i++)
      ask(demands, node->in[i], tauto_mask_has(node->op->shape_inputs, i) ? EVERY_STEP : demanded);
  }
}

/* A Cast to 16 bits rounds, as the model says. But exporters put a Softmax or a normalisation between Casts only to
 * have it computed in float32, as everything is here; and both types hold every byte. */
static bool may_skip_cast(const tauto_node *cast) {
  const tauto_value *x = cast->in[0];
  return tauto_dtype_size(x->type.dtype) == 1 ||
         (x->type.dtype == TAUTO_FLOAT32 && x->producer && tauto_only_reader(x) &&
          x->producer->op->numerics & (TAUTO_NUMERIC_SOFTMAX | TAUTO_NUMERIC_STANDARDIZES));
}

/* ---- GELU ---- */

static bool leads_to_curve(const tauto_node *node) {
  enum { MOST_STEPS = 5 };
  for (int steps = 0; node && node->op->traits & TAUTO_OP_ELEMENTWISE && steps < MOST_STEPS; steps++) {
    if (node->op == &tauto_op_erf || node->op == &tauto_op_tanh) return true;
    node = tauto_only_reader(node->out[0]);
  }
  return false;
}

/* A GELU that is written out has its constants rounded to 16 bits, and would not be recognised with those. Gives the
 * constant that `x` was rounded from, or NULL. */
static tauto_value *gelu_constant(tauto_builder *b, const tauto_node *node, const tauto_value *x) {
  static const double constants[] = {M_SQRT2, M_SQRT1_2, M_2_SQRTPI * M_SQRT1_2, 0.044715,
                                     0.044715 * M_2_SQRTPI * M_SQRT1_2};
  double given;
  if (x->type.rank > 1 || !tauto_scalar_of(x, &given) || !leads_to_curve(node)) return NULL;
  tauto_tensor rounded = {.dtype = x->type.dtype, .count = 1, .data = &(uint16_t){0}};
  for (size_t i = 0; i < TAUTO_COUNT(constants); i++) {
    tauto_set_real(&rounded, 0, constants[i]);
    if (tauto_get_real(&rounded, 0) != given) continue;
    return x->type.rank ? tauto_const_reals(b, TAUTO_FLOAT32, &constants[i], 1)
                        : tauto_const_scalar(b, TAUTO_FLOAT32, constants[i]);
  }
  return NULL;
}

/* ---- Retyping ---- */

static tauto_value *widened(tauto_builder *b, const tauto_node *reader, tauto_value *x, const demand *demands) {
  tauto_value *exact =
      demands[reader->out[0]->id] == NOTHING && reader->op != &tauto_op_cast ? gelu_constant(b, reader, x) : NULL;
  if (exact) return exact;
  return x->constant || x->from_constants ? EMIT(b, widen, x) : tauto_emit_cast(b, x, TAUTO_FLOAT32);
}

static bool is_demanded(const tauto_node *node, const demand *demands) {
  bool all = true;
  for (int i = 0; i < node->out_count; i++) all &= demands[node->out[i]->id] != NOTHING;
  return all;
}

/* The type in which to move data that is in 16 bits already, or TAUTO_UNDEFINED if the node does better in float32.
 * A table is widened after the lookup, and a cache that only grows is not widened at all. */
static tauto_dtype type_to_move_in(const tauto_node *node, const demand *demands) {
  if (!(node->op->traits & TAUTO_OP_MOVES_DATA) || !(node->op->indexed_axes || is_demanded(node, demands)))
    return TAUTO_UNDEFINED;
  for (int i = 0; i < node->in_count; i++)
    if (tauto_is_operand(node->op, i) && is_half(node->in[i])) return node->in[i]->type.dtype;
  return TAUTO_UNDEFINED;
}

static tauto_status retype_inputs(tauto_builder *b, tauto_node *node, const demand *demands) {
  tauto_dtype moved = type_to_move_in(node, demands);
  for (int i = 0; i < node->in_count; i++) {
    tauto_value *x = node->in[i];
    if (moved && tauto_is_operand(node->op, i))
      x = tauto_emit_cast(b, x, moved);
    else if (is_half(x) && !tauto_mask_has(node->op->shape_inputs, i))
      x = widened(b, node, x, demands);
    TAUTO_TRY(b->status);
    if (x != node->in[i]) tauto_node_set_input(node, i, x);
  }
  return TAUTO_OK;
}

/* Puts a Cast between `y` and all its readers. */
static tauto_status round_for_readers(tauto_builder *b, tauto_value *y, tauto_dtype dtype) {
  b->before = y->producer->next;
  tauto_value *rounded = tauto_emit_cast(b, y, dtype);
  TAUTO_TRY(b->status);
  if (rounded == y) return TAUTO_OK;
  tauto_value_replace(y, rounded);
  tauto_node_set_input(rounded->producer, 0, y);
  return TAUTO_OK;
}

/* `declared` has each value's type as the model gave it. */
static tauto_status retype(tauto_graph *graph, tauto_node *node, const demand *demands, const tauto_dtype *declared) {
  tauto_builder b = tauto_builder_at(graph, node);
  if (node->op == &tauto_op_cast && is_half(node->out[0]) && !is_demanded(node, demands) && may_skip_cast(node))
    ((tauto_cast_attrs *)node->attrs)->to = TAUTO_FLOAT32;
  TAUTO_TRY(retype_inputs(&b, node, demands));
  TAUTO_TRY(tauto_node_infer(graph, node));
  for (int i = 0; i < node->out_count; i++) {
    tauto_value *y = node->out[i];
    if (demands[y->id] != NOTHING) TAUTO_TRY(round_for_readers(&b, y, declared[y->id]));
  }
  return TAUTO_OK;
}

static bool has_halves(tauto_value *const *values, int count) {
  for (int i = 0; i < count; i++)
    if (is_half(values[i])) return true;
  return false;
}

/* Arithmetic on constants is folded in the model's own types, so that a mask of -1e9 still overflows. */
static bool needs_retyping(const tauto_node *node) {
  if (keeps_types(node) || node->op->traits & TAUTO_OP_READS_SHAPE) return false;
  if (node->out[0]->from_constants) return node->op == &tauto_op_cast && is_half(node->in[0]);
  return has_halves(node->in, node->in_count) || has_halves(node->out, node->out_count);
}

static tauto_status retype_nodes(tauto_graph *graph, demand *demands, tauto_dtype *declared) {
  size_t count = graph->values.count;
  for (size_t i = 0; i < count; i++) declared[i] = graph->values.items[i]->type.dtype;
  find_demands(graph, demands);
  TAUTO_EACH_NODE(node, graph) {
    bool is_new = node->out[0]->id >= count;
    if (!is_new && needs_retyping(node))
      TAUTO_TRY_IN(retype(graph, node, demands, declared), "node \"%s\"", node->source);
  }
  return TAUTO_OK;
}

static tauto_status retype_graph(tauto_graph *graph, bool *found) {
  TAUTO_EACH_BODY(body, graph) TAUTO_TRY(retype_graph(*body, found));
  if (!has_halves(graph->values.items, (int)graph->values.count)) return TAUTO_OK;
  *found = true;
  demand *demands = tauto_alloc(graph->values.count, sizeof *demands);
  tauto_dtype *declared = tauto_alloc(graph->values.count, sizeof *declared);
  tauto_status status = demands && declared ? retype_nodes(graph, demands, declared) : tauto_no_memory();
  tauto_free(demands);
  tauto_free(declared);
  return status;
}

tauto_status tauto_compute_halves_in_float32(tauto_graph *graph) {
  bool found = false;
  TAUTO_TRY(retype_graph(graph, &found));
  if (!found) return TAUTO_OK;
  TAUTO_TRY(tauto_pass_finished(graph, "compute 16-bit floats in float32"));
  return tauto_share_duplicates(graph); /* Each reader of a value has widened it for itself. */
}
