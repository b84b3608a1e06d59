/* Whatever is computed from one 8-bit tensor, element by element, is a table of 256 results. The reference fills it
 * from the model's own nodes, so this is exact. */
#include "ops/quantized/fixed_point.h"
#include "passes/analysis/elementwise.h"
#include "passes/quantized/rules.h"
#include "passes/simplify/simplify.h"

/* A node counts each time that it is reached. */
enum { LEVELS = 256, MOST_VISITS = 96, MOST_TABLES_BETWEEN = 16 };

/* ---- Finding the tensor ---- */

static bool is_table(const tauto_node *node) {
  return node && tauto_is_8_bit(node->out[0]) &&
         (node->op == &tauto_op_rescale || (node->op == &tauto_op_quantized_function && node->in[1]->constant)) &&
         tauto_is_8_bit(node->in[0]);
}

/* The latest tensor of which both are tables, or NULL. */
static tauto_value *common_origin(tauto_value *a, tauto_value *first_b) {
  for (int i = 0; i < MOST_TABLES_BETWEEN; i++, a = a->producer->in[0]) {
    tauto_value *b = first_b;
    for (int k = 0; k < MOST_TABLES_BETWEEN && b != a && is_table(b->producer); k++) b = b->producer->in[0];
    if (b == a) return a;
    if (!is_table(a->producer)) break;
  }
  return NULL;
}

typedef struct {
  tauto_value *origin;
  tauto_quantization grid; /* by which a node reads the origin */
  int visits;
} function_of_levels;

static bool is_single_number(const tauto_value *value) { return value->constant && value->constant->count == 1; }

static bool find_origin_of(const tauto_node *node, function_of_levels *f);

static bool find_origin(tauto_value *value, function_of_levels *f) {
  if (!value || is_single_number(value)) return true;
  if (!tauto_is_8_bit(value)) return value->producer && find_origin_of(value->producer, f);
  f->origin = f->origin ? common_origin(f->origin, value) : value;
  return f->origin;
}

static bool find_origin_of(const tauto_node *node, function_of_levels *f) {
  bool is_pair = node->op == &tauto_op_quantize_linear || node->op == &tauto_op_dequantize_linear;
  if (++f->visits > MOST_VISITS || !(is_pair || tauto_is_elementwise(node))) return false;
  for (int i = 0; i < node->in_count; i++)
    if (is_pair && i ? node->in[i] && !is_single_number(node->in[i]) : !find_origin(node->in[i], f)) return false;
  return true;
}

/* ---- Filling the table ---- */

/* Computes a value for every level of the origin, as a constant of the builder's graph. */
static tauto_value *evaluate(tauto_builder *b, function_of_levels *f, const tauto_value *value, tauto_value *levels) {
  if (!value || value == f->origin) return value ? levels : NULL;
  if (value->constant) {
    tauto_tensor shared = tauto_tensor_share(value->constant);
    if (shared.count == 1) shared.rank = 0;
    return tauto_const(b, shared);
  }
  const tauto_node *node = value->producer;
  tauto_value *in[TAUTO_MOST_OPERANDS];
  for (int i = 0; i < node->in_count; i++) in[i] = evaluate(b, f, node->in[i], levels);
  tauto_levels read;
  if (node->in[0] == f->origin && is_table(node)) f->grid = tauto_quantized_of(node)->x;
  if (node->in[0] == f->origin && tauto_levels_behind(value, &read)) f->grid = read.grid;
  return tauto_evaluated(b, tauto_emit_list(b, node->op, node->attrs, in, node->in_count));
}

static tauto_value *fill_table(tauto_builder *outer, function_of_levels *f, const tauto_value *y) {
  tauto_graph *scratch = tauto_builder_need(outer, tauto_graph_new(NULL));
  if (!scratch) return NULL;
  tauto_builder b = {.graph = scratch, .source = outer->source};
  tauto_dtype dtype = f->origin->type.dtype;
  tauto_value *levels = tauto_const_new(&b, dtype, 1, &(int64_t){LEVELS});
  for (int i = 0; levels && i < LEVELS; i++) tauto_set_int(levels->constant, i, tauto_lowest_level(dtype) + i);
  const tauto_value *results = evaluate(&b, f, y, levels);
  tauto_builder_check(outer, b.status);
  tauto_value *table = results ? tauto_const(outer, tauto_tensor_share(results->constant)) : NULL;
  tauto_graph_free(scratch);
  return table;
}

static bool changes_no_level(const tauto_tensor *table, tauto_dtype from) {
  for (int i = 0; i < LEVELS; i++)
    if (tauto_get_int(table, i) != tauto_lowest_level(from) + i) return false;
  return table->dtype == from;
}

static bool equals_rescale(const tauto_tensor *table, tauto_dtype from, const tauto_quantized_attrs *attrs) {
  tauto_multiplier multiplier = tauto_result_multiplier(attrs, 1);
  for (int i = 0; i < LEVELS; i++) {
    int64_t level = tauto_rescale(tauto_lowest_level(from) + i - attrs->x.zero, &multiplier) + attrs->y.zero;
    if (tauto_get_int(table, i) != tauto_clamp(level, attrs->low, attrs->high)) return false;
  }
  return true;
}

/* A Rescale is quicker than a table where the processor has no shuffle of 256 bytes. */
static tauto_value *emit_table(tauto_builder *b, function_of_levels *f, const tauto_value *y, tauto_quantization grid) {
  f->grid = (tauto_quantization){.scale = 1};
  tauto_value *table = fill_table(b, f, y);
  if (!table) return NULL;
  tauto_dtype from = f->origin->type.dtype;
  if (changes_no_level(table->constant, from)) return f->origin;
  tauto_quantized_attrs attrs = tauto_quantized_attrs_for(y->type.dtype, grid);
  attrs.x = f->grid;
  attrs.rescale = TAUTO_RESCALE_FLOAT32;
  tauto_quantized_attrs clamped = attrs;
  int64_t ends[] = {tauto_get_int(table->constant, 0), tauto_get_int(table->constant, LEVELS - 1)};
  clamped.low = ends[0];
  clamped.high = tauto_max(ends[0], ends[1]);
  if (equals_rescale(table->constant, from, &attrs)) return EMIT_ATTRS(b, rescale, &attrs, f->origin);
  if (equals_rescale(table->constant, from, &clamped)) return EMIT_ATTRS(b, rescale, &clamped, f->origin);
  attrs.function = TAUTO_TABLE_OTHER;
  return EMIT_ATTRS(b, quantized_function, &attrs, f->origin, table);
}

/* ---- Rules ---- */

static bool find_function(const tauto_node *last, function_of_levels *f) {
  *f = (function_of_levels){0};
  return find_origin_of(last, f) && f->origin && tauto_type_same_shape(&f->origin->type, &last->out[0]->type);
}

static tauto_value *tabulate(tauto_rewrite *rewrite, const tauto_node *node) {
  tauto_quantization grid;
  function_of_levels f;
  if (tauto_follows_tflite(rewrite) || !tauto_is_plain(node, node->op, &grid) || !find_function(node, &f)) return NULL;
  if (!tauto_producer_if(node->in[0], &tauto_op_dequantize_linear) && node->in[0]->producer)
    tauto_builder_name_as(&rewrite->builder, node->in[0]->producer);
  return emit_table(&rewrite->builder, &f, node->out[0], grid);
}

/* Whether a node of levels makes one table with those before it. One that reads a table which others need stays. */
static bool find_longer_function(const tauto_node *node, function_of_levels *f) {
  if (!is_table(node)) return tauto_is_elementwise(node) && find_function(node, f);
  const tauto_node *before = node->in[0]->producer;
  *f = (function_of_levels){.origin = is_table(before) ? before->in[0] : NULL};
  return f->origin && tauto_only_reader(node->in[0]);
}

/* A TFLite model has a Swish as the QuantizedMul of a tensor and its sigmoid. */
static tauto_value *merge_tables(tauto_rewrite *rewrite, const tauto_node *node) {
  function_of_levels f;
  if (tauto_follows_tflite(rewrite) || !(node->op->traits & TAUTO_OP_QUANTIZED) || !tauto_is_8_bit(node->out[0]) ||
      !find_longer_function(node, &f))
    return NULL;
  return emit_table(&rewrite->builder, &f, node->out[0], tauto_quantized_of(node)->y);
}

static bool clamps_its_result(const tauto_node *node) {
  const tauto_op *op = node ? node->op : NULL;
  return op == &tauto_op_quantized_conv || op == &tauto_op_quantized_gemm || op == &tauto_op_quantized_matmul ||
         op == &tauto_op_quantized_add || op == &tauto_op_quantized_sub || op == &tauto_op_quantized_mul;
}

/* A Relu between two pairs of one scale. */
static tauto_value *merge_clamp(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_node *before = node->in[0]->producer;
  const tauto_quantized_attrs *own = tauto_quantized_of(node);
  if (!clamps_its_result(before) || !tauto_only_reader(node->in[0]) || !tauto_same_grid(own->x, own->y) ||
      own->to != node->in[0]->type.dtype)
    return NULL;
  tauto_quantized_attrs attrs = *tauto_quantized_of(before);
  attrs.low = tauto_clamp(attrs.low, own->low, own->high);
  attrs.high = tauto_clamp(attrs.high, own->low, own->high);
  tauto_builder_name_as(&rewrite->builder, before);
  return tauto_if_accepted(rewrite,
                           tauto_emit_list(&rewrite->builder, before->op, &attrs, before->in, before->in_count));
}

/* ---- The functions that TFLite has by name ---- */

static tauto_table_function name_of_function(const tauto_node *node, double *slope) {
  static const tauto_op *const ops[] = {
      [TAUTO_TABLE_ABS] = &tauto_op_abs,   [TAUTO_TABLE_EXP] = &tauto_op_exp,
      [TAUTO_TABLE_LOG] = &tauto_op_log,   [TAUTO_TABLE_HARD_SWISH] = &tauto_op_hard_swish,
      [TAUTO_TABLE_SQRT] = &tauto_op_sqrt, [TAUTO_TABLE_SIGMOID] = &tauto_op_sigmoid,
      [TAUTO_TABLE_TANH] = &tauto_op_tanh};
  for (size_t i = 0; i < TAUTO_COUNT(ops); i++)
    if (ops[i] == node->op) return (tauto_table_function)i;
  if (node->op == &tauto_op_gelu)
    return ((const tauto_gelu_attrs *)node->attrs)->approximate ? TAUTO_TABLE_GELU_TANH : TAUTO_TABLE_GELU;
  if (node->op == &tauto_op_elu && ((const tauto_slope_attrs *)node->attrs)->alpha == 1) return TAUTO_TABLE_ELU;
  if (node->op != &tauto_op_leaky_relu) return TAUTO_TABLE_OTHER;
  *slope = ((const tauto_slope_attrs *)node->attrs)->alpha;
  return TAUTO_TABLE_LEAKY_RELU;
}

static tauto_value *name_function(tauto_rewrite *rewrite, const tauto_node *node) {
  tauto_quantized_attrs attrs;
  const tauto_value *y = tauto_follows_tflite(rewrite) ? tauto_quantized_source(rewrite, node, &attrs) : NULL;
  if (!y) return NULL;
  tauto_builder *b = &rewrite->builder;
  tauto_levels x;
  if (tauto_levels_behind(y, &x)) {
    attrs.x = x.grid;
    bool same = y == node->in[0] && tauto_same_grid(attrs.x, attrs.y) && attrs.to == x.value->type.dtype;
    return same ? x.value : tauto_if_accepted(rewrite, EMIT_ATTRS(b, rescale, &attrs, x.value));
  }
  attrs.function = (int)name_of_function(y->producer, &attrs.slope);
  if (attrs.function == TAUTO_TABLE_OTHER || y != node->in[0] || !tauto_levels_behind(y->producer->in[0], &x))
    return NULL;
  attrs.x = x.grid;
  tauto_builder_name_as(b, y->producer);
  tauto_value *table = fill_table(b, &(function_of_levels){.origin = x.value}, node->out[0]);
  return tauto_if_accepted(rewrite, EMIT_ATTRS(b, quantized_function, &attrs, x.value, table));
}

const tauto_rule tauto_level_table_rules[] = {
    {.name = "tabulate", .root = &tauto_op_quantize_linear, .exact = true, .apply = tabulate},
    {.name = "name-function", .root = &tauto_op_quantize_linear, .exact = true, .apply = name_function},
    {.name = "merge-tables", .exact = true, .apply = merge_tables},
    {.name = "merge-clamp", .root = &tauto_op_rescale, .exact = true, .apply = merge_clamp},
    {0}};
