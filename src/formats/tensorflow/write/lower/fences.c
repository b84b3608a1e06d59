#include "formats/tensorflow/write/lower/fences.h"

#include <math.h>

#include "formats/tensorflow/write/operators/tables.h"

#define IS_ANY(op, ...) is_among(op, (const tauto_op *const[]){__VA_ARGS__, NULL})

static bool is_among(const tauto_op *op, const tauto_op *const *ops) {
  while (*ops && *ops != op) ops++;
  return *ops != NULL;
}

static bool is_named(const tauto_node *node, const char *name) {
  return node && tauto_tf_writer_of(node) && strcmp(tauto_tf_written_name(node), name) == 0;
}

/* The graph's own operator that a written node stands for, or NULL. */
static const tauto_op *computed_by(const tauto_node *node) {
  const tf_op_writer *row = node ? tauto_tf_writer_of(node) : NULL;
  return is_named(node, "BiasAdd") ? &tauto_op_add : row ? row->computes : NULL;
}

/* ---- Sensitive values ---- */

static bool orders(const tauto_op *op) {
  return IS_ANY(op, &tauto_op_less, &tauto_op_less_or_equal, &tauto_op_greater, &tauto_op_greater_or_equal);
}

static bool jumps(const tauto_node *node) {
  const tauto_op *op = computed_by(node);
  if (node->body_count || !tauto_is_float(node->out[0]) || op == &tauto_op_range) return true;
  return op && op->numerics & (TAUTO_NUMERIC_DISCRETE | TAUTO_NUMERIC_RANKS);
}

/* No order of their sums is promised, so the last bits before them decide nothing. */
static bool sums_in_any_order(const tauto_op *op) { return op && op->traits & TAUTO_OP_LINEAR; }
static bool is_convolution(const tauto_op *op) { return op && tauto_is_convolution(op); }
static bool is_matrix_product(const tauto_op *op) { return sums_in_any_order(op) && !is_convolution(op); }

/* ---- What Grappler would do ---- */

/* The constant that all elements of `x` come from, or NULL. */
static const tauto_tensor *constant_in(const tauto_value *x) {
  if (is_named(x->producer, "Fill")) return x->producer->in[1]->constant;
  return is_named(x->producer, "BroadcastTo") ? x->producer->in[0]->constant : x->constant;
}

static bool all_elements(const tauto_value *x, bool (*holds)(double)) {
  const tauto_tensor *constant = constant_in(x);
  for (int64_t i = 0; constant && i < constant->count; i++)
    if (!holds(tauto_get_real(constant, i))) return false;
  return constant != NULL;
}

static bool is_zero(double x) { return x == 0; }
static bool is_fraction(double x) { return x >= 0 && x <= 1; }
static bool is_one(double x) { return x == 1; }
/* No product of a few such numbers overflows or vanishes. */
static bool is_moderate(double x) { return x == 0 || (fabs(x) > 0x1p-40 && fabs(x) < 0x1p40); }
static bool has_exact_reciprocal(double x) { return is_moderate(x) && fabs(frexp(x, &(int){0})) == 0.5; }

static bool has_constant(const tauto_node *node) { return constant_in(node->in[0]) || constant_in(node->in[1]); }
static bool scales(const tauto_op *op) { return IS_ANY(op, &tauto_op_mul, &tauto_op_div, &tauto_op_reciprocal); }

static bool scales_extremely(const tauto_node *node) {
  for (int i = 0; scales(computed_by(node)) && i < node->in_count; i++)
    if (constant_in(node->in[i]) && !all_elements(node->in[i], is_moderate)) return true;
  return false;
}

/* It moves a constant to the innermost term, so that (1 - p) + 1e-9 can be 0, and takes out common factors. */
static bool regroups_sum(const tauto_node *node, int at, bool sensitive) {
  const tauto_op *inner = computed_by(node->in[at]->producer);
  if (IS_ANY(inner, &tauto_op_add, &tauto_op_sub, &tauto_op_neg)) return sensitive || has_constant(node);
  if (inner == &tauto_op_exp) return all_elements(node->in[!at], is_one); /* would become Expm1 */
  return sensitive && at == 0 && scales(inner) && scales(computed_by(node->in[1]->producer));
}

/* It multiplies by the reciprocal of a constant divisor, after which 41 / 41 has the floor 0. It also merges factors,
 * with each other and into a filter. */
static bool regroups_product(const tauto_node *node, int at, bool sensitive) {
  const tauto_op *op = computed_by(node), *inner = computed_by(node->in[at]->producer);
  bool risky = sensitive || scales_extremely(node);
  if (op == &tauto_op_div &&
      (at == 0 ? all_elements(node->in[0], is_one) : !all_elements(node->in[1], has_exact_reciprocal)) && risky)
    return true;
  if (scales(inner)) return (risky && scales(op)) || scales_extremely(node->in[at]->producer);
  return risky && op == &tauto_op_mul && is_convolution(inner) && has_constant(node);
}

/* It takes the extreme before a monotonic function, which is wrong at ties, outside the domain and of nothing. */
static bool looks_past_function(const tauto_node *node) {
  const tauto_op *op = computed_by(node), *inner = computed_by(node->in[0]->producer);
  if (!inner || !(inner->traits & TAUTO_OP_ELEMENTWISE) || node->in[0]->producer->in_count > 1) return false;
  if (op == &tauto_op_max_pool) return !IS_ANY(inner, &tauto_op_relu, &tauto_op_clip);
  return IS_ANY(op, &tauto_op_arg_max, &tauto_op_arg_min, &tauto_op_reduce_max, &tauto_op_reduce_min);
}

/* With oneDNN it takes the larger of x and any multiple of x for a LeakyRelu. */
static bool is_steep_leak(const tauto_node *product) {
  return computed_by(product) == &tauto_op_mul && has_constant(product) && !all_elements(product->in[0], is_fraction) &&
         !all_elements(product->in[1], is_fraction);
}

static bool needs_fence(const tauto_node *node, int at, bool sensitive) {
  const tauto_value *x = node->in[at];
  const tauto_op *op = computed_by(node), *inner = computed_by(x->producer);
  if (at == 0 && looks_past_function(node)) return true;
  if (op == &tauto_op_pow) return at == 1 && x->type.rank != 0; /* it forgets to broadcast */
  if (op == &tauto_op_not)
    return orders(inner) && tauto_is_float(x->producer->in[0]); /* the opposite order, despite NaN */
  if (!tauto_is_float(x)) return false;
  sensitive |= tauto_dtype_bits(x->type.dtype) == 16; /* whose range and digits leave no room for regrouping */
  if ((op == &tauto_op_mul || is_matrix_product(op)) && all_elements(x, is_zero)) return true; /* NaN times 0 */
  if (op == &tauto_op_max) return is_steep_leak(x->producer);
  if (op == &tauto_op_log) return IS_ANY(inner, &tauto_op_add, &tauto_op_softmax); /* Log1p and LogSoftmax */
  if (is_named(node, "AddV2") && is_named(x->producer, "BiasAdd") &&
      is_named(x->producer->in[0]->producer, "DepthwiseConv2dNative"))
    return true; /* with oneDNN it fails to fuse the three, and then fuses nothing at all */
  if (IS_ANY(op, &tauto_op_add, &tauto_op_sub)) return regroups_sum(node, at, sensitive);
  return (scales(op) || is_convolution(op)) && regroups_product(node, at, sensitive);
}

/* ---- The pass ---- */

static const tf_op_writer *writer_named(const char *name) {
  const tf_op_writer *op = tauto_tf_writer_in(tauto_tf_arithmetic_writers, name);
  if (!op) op = tauto_tf_writer_in(tauto_tf_function_writers, name);
  return op ? op : tauto_tf_writer_in(tauto_tf_shape_writers, name);
}

static tauto_value *fenced(tauto_builder *b, tauto_value *x) {
  if (!x) return NULL;
  return tauto_tf_add(b, writer_named("Identity"), &x->type,
                      TAUTO_TF_ATTRS(TF_BOOL_ATTR("_grappler_do_not_remove", true)), VALUE_LIST(x));
}

static tauto_value *add_as(tauto_builder *b, const char *name, tauto_dtype dtype, const tauto_value *like,
                           tauto_value *const *in, int in_count) {
  tauto_type type = like->type;
  type.dtype = dtype;
  return tauto_tf_add(b, writer_named(name), &type, NULL, in, in_count);
}

/* TensorFlow's Reciprocal, Rsqrt and Pow are off even where the result is a whole number. NULL for other nodes. */
static tauto_value *without_approximation(tauto_builder *b, const tauto_node *node) {
  const tauto_value *y = node->out[0];
  tauto_dtype dtype = y->type.dtype;
  if (computed_by(node) == &tauto_op_reciprocal && !node->in[0]->constant) {
    tauto_value *x = is_named(node, "Rsqrt") ? add_as(b, "Sqrt", dtype, y, node->in, 1) : node->in[0];
    tauto_value *one = fenced(b, tauto_const_like(b, y, 1));
    return add_as(b, "RealDiv", dtype, y, VALUE_LIST(one, fenced(b, x)));
  }
  if (computed_by(node) != &tauto_op_pow || dtype != TAUTO_FLOAT32) return NULL;
  tauto_value *wide[2];
  for (int i = 0; i < 2; i++) wide[i] = add_as(b, "Cast", TAUTO_FLOAT64, node->in[i], node->in + i, 1);
  return add_as(b, "Cast", dtype, y,
                VALUE_LIST(add_as(b, "Pow", TAUTO_FLOAT64, y, VALUE_LIST(wide[0], fenced(b, wide[1])))));
}

/* TFLite's converter looks through a fence, and multiplies by the reciprocal too. It cannot tell that this is constant.
 */
static tauto_value *disguised_divisor(tauto_builder *b, const tauto_node *node) {
  const tauto_value *y = node->out[0];
  tauto_value *least = add_as(b, "Minimum", y->type.dtype, y, node->in, 2);
  return add_as(b, "Maximum", y->type.dtype, y, VALUE_LIST(least, node->in[1]));
}

/* The walk goes backwards, so `sensitive`, by the ids of values, is settled for a node's outputs. */
static tauto_status fence_node(tauto_graph *graph, tauto_node *node, bool *sensitive) {
  tauto_builder b = tauto_builder_at(graph, node);
  const tauto_op *op = computed_by(node);
  bool own = false;
  for (int i = 0; i < node->out_count; i++) own |= sensitive[node->out[i]->id];
  for (int i = 0; i < node->in_count; i++)
    sensitive[node->in[i]->id] |=
        tauto_is_float(node->in[i]) && op != &tauto_op_shape && (jumps(node) || (own && !sums_in_any_order(op)));
  tauto_value *exact = own ? without_approximation(&b, node) : NULL;
  if (exact) {
    tauto_value_replace(node->out[0], exact);
    tauto_graph_prune(graph, node);
    return TAUTO_OK;
  }
  bool wanted[2];
  for (int i = 0; i < 2; i++) wanted[i] = i < node->in_count && needs_fence(node, i, own);
  for (int i = 0; i < 2; i++) {
    bool disguises = own && op == &tauto_op_div && i == 1 && node->in[1]->constant && tauto_is_float(node->in[1]);
    tauto_value *fence = !wanted[i] ? NULL : disguises ? disguised_divisor(&b, node) : fenced(&b, node->in[i]);
    if (fence) tauto_node_set_input(node, i, fence);
  }
  return b.status;
}

tauto_status tauto_tf_add_fences(tauto_graph *graph) {
  bool *sensitive = tauto_arena_alloc(&graph->arena, graph->values.count, sizeof *sensitive);
  TAUTO_NEED_MEMORY(sensitive);
  for (int i = 0; graph->outer && i < graph->results->in_count; i++) sensitive[graph->results->in[i]->id] = true;
  for (tauto_node *node = graph->results->previous, *earlier; node; node = earlier) {
    earlier = node->previous;
    TAUTO_TRY(fence_node(graph, node, sensitive));
  }
  TAUTO_EACH_BODY(body, graph) TAUTO_TRY(tauto_tf_add_fences(*body));
  return TAUTO_OK;
}
