/* Nodes that only move or compare elements work on levels as they stand. All of this is exact. */
#include <math.h>

#include "passes/analysis/elementwise.h"
#include "passes/core/observer.h"
#include "passes/quantized/rules.h"

/* The longest run of element-wise nodes that is looked through. */
enum { LONGEST_RUN = 8 };

/* ---- Which nodes those are ---- */

/* SpaceToBatch and a Resize that crops make elements up, which would not be the zero point. */
static bool only_moves(const tauto_node *node) {
  if (node->op != &tauto_op_resize)
    return node->op->traits & TAUTO_OP_MOVES_DATA && node->op != &tauto_op_space_to_batch;
  const tauto_resize_attrs *attrs = node->attrs;
  return attrs->mode == TAUTO_NEAREST && attrs->coordinate_transformation_mode != TAUTO_CROP_AND_RESIZE;
}

static bool has_no_empty_window(const tauto_node *node) {
  const tauto_window *window = node->attrs;
  for (int axis = 0; axis < window->rank; axis++) {
    int64_t begin = window->begin[axis], end = window->end[axis], kernel = window->kernel[axis];
    bool padded = window->rule != TAUTO_PAD_EXPLICIT || begin || end;
    if (padded && (window->dilation[axis] > 1 || tauto_max(begin, end) >= kernel || tauto_min(begin, end) < 0))
      return false;
    if (begin + end >= kernel && !tauto_dim_is_positive(tauto_window_input_size(node, axis))) return false;
  }
  return true;
}

static bool reduces_some_elements(const tauto_node *node) {
  const tauto_type *x = &node->in[0]->type;
  unsigned mask;
  if (!tauto_reduced_axes(node, &mask)) return false;
  for (int axis = 0; axis < x->rank; axis++)
    if (mask >> axis & 1 && !tauto_dim_is_positive(x->dims[axis])) return false;
  return true;
}

/* The greatest of no elements is an infinity, which no level stands for. */
static bool only_compares(const tauto_node *node) {
  if (node->op == &tauto_op_max_pool) return has_no_empty_window(node);
  return (node->op == &tauto_op_reduce_max || node->op == &tauto_op_reduce_min) && reduces_some_elements(node);
}

static bool has_floats_of_known_rank(const tauto_node *node) {
  return node->in_count && node->in[0] && node->in[0]->type.dtype == TAUTO_FLOAT32 && node->in[0]->type.rank >= 0 &&
         !node->in[0]->type.containers;
}

/* A copy of a node's inputs, in which a Pad has its usual fill written out. */
typedef struct {
  tauto_value **at;
  int count;
} input_list;

static input_list inputs_of(tauto_builder *b, const tauto_node *node) {
  enum { FILL = 2 };
  bool fills = node->op == &tauto_op_pad && ((const tauto_pad_attrs *)node->attrs)->mode == TAUTO_FILL_CONSTANT;
  int count = (int)tauto_max(node->in_count, fills ? FILL + 1 : 0);
  tauto_value **in = tauto_builder_need(b, tauto_arena_alloc(&b->graph->arena, (size_t)count, sizeof(tauto_value *)));
  if (!in) return (input_list){0};
  memcpy(in, node->in, (size_t)node->in_count * sizeof(tauto_value *));
  if (fills && !in[FILL]) in[FILL] = tauto_const_like(b, in[0], 0);
  return (input_list){.at = in, .count = count};
}

/* ---- Before a DequantizeLinear ---- */

static bool lies_on_grid(const tauto_value *real, tauto_levels like) {
  tauto_levels own;
  double number;
  tauto_dtype dtype = like.value->type.dtype;
  if (tauto_levels_behind(real, &own)) return own.value->type.dtype == dtype && tauto_same_grid(own.grid, like.grid);
  return tauto_scalar_of(real, &number) && !isnan(number) &&
         (float)((double)(tauto_level_of(number, like.grid, dtype) - like.grid.zero) * like.grid.scale) == number;
}

static tauto_value *levels_on_grid(tauto_builder *b, const tauto_value *real, tauto_levels like) {
  if (!real->constant) return real->producer->in[0];
  tauto_dtype dtype = like.value->type.dtype;
  tauto_value *level = tauto_const_new(b, dtype, real->constant->rank, real->constant->dims);
  if (level) tauto_set_int(level->constant, 0, tauto_level_of(tauto_get_real(real->constant, 0), like.grid, dtype));
  return level;
}

/* An Expand stays, since steps read through it. */
static tauto_value *move_levels(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_op *op = node->op;
  tauto_levels x;
  if (!has_floats_of_known_rank(node) || !tauto_levels_behind(node->in[0], &x)) return NULL;
  bool gives_integers = op->traits & TAUTO_OP_READS_SHAPE || op == &tauto_op_arg_max || op == &tauto_op_arg_min;
  bool picks = (op == &tauto_op_max || op == &tauto_op_min) && !node->in[1]->constant;
  if (op == &tauto_op_expand || !(gives_integers || picks || only_moves(node) || only_compares(node))) return NULL;
  for (int i = 1; i < node->in_count; i++)
    if (node->in[i] && tauto_is_operand(op, i) && !lies_on_grid(node->in[i], x)) return NULL;

  tauto_builder *b = &rewrite->builder;
  input_list in = inputs_of(b, node);
  for (int i = 0; i < in.count; i++)
    if (in.at[i] && tauto_is_operand(op, i)) in.at[i] = levels_on_grid(b, in.at[i], x);
  const tauto_node *moved = tauto_emit_node(b, op, node->attrs, in.at, in.count, node->out_count);
  for (int i = 0; moved && i < moved->out_count; i++)
    rewrite->results[i] = gives_integers ? moved->out[i] : tauto_emit_pair_on(b, node->in[0]->producer, moved->out[i]);
  return moved ? rewrite->results[0] : NULL;
}

const tauto_rule tauto_level_move_rules[] = {{.name = "move-levels", .exact = true, .apply = move_levels}, {0}};

/* ---- After a QuantizeLinear ---- */

/* Element-wise nodes of one tensor and scalars, each read by the next alone, and the quantiser that ends them. */
typedef struct {
  const tauto_node *nodes[LONGEST_RUN];
  tauto_node *quantizer;
  int count;
  bool only_clamps;
} way_to_levels;

static int only_tensor_of(const tauto_node *node) {
  int found = -1;
  for (int i = 0; i < node->in_count; i++) {
    if (!node->in[i] || (node->in[i]->constant && !node->in[i]->type.rank)) continue;
    if (found >= 0) return -1;
    found = i;
  }
  return found;
}

static bool find_way(const tauto_value *y, way_to_levels *way) {
  *way = (way_to_levels){.only_clamps = true};
  for (tauto_node *reader; (reader = tauto_only_reader(y)); y = reader->out[0]) {
    if (tauto_is_plain(reader, &tauto_op_quantize_linear, &(tauto_quantization){0})) {
      way->quantizer = reader;
      return true;
    }
    int position = tauto_is_elementwise(reader) ? only_tensor_of(reader) : -1;
    if (way->count == LONGEST_RUN || position < 0 || reader->in[position] != y) return false;
    way->only_clamps &= tauto_is_clamp(reader, &(double){0}, &(double){0});
    way->nodes[way->count++] = reader;
  }
  return false;
}

static tauto_value *emit_way(tauto_builder *builder, const way_to_levels *way, tauto_value *x) {
  tauto_builder b = *builder;
  for (int i = 0; i < way->count; i++) {
    tauto_builder_name_as(&b, way->nodes[i]);
    x = tauto_emit_with_operand(&b, way->nodes[i], only_tensor_of(way->nodes[i]), x);
  }
  builder->status = b.status;
  return tauto_emit_pair_on(builder, way->quantizer, x);
}

static bool is_affine(const tauto_node *node) {
  if (node->op == &tauto_op_batch_norm) return true;
  return (node->op == &tauto_op_add || node->op == &tauto_op_mul) &&
         (node->in[1]->constant || node->in[1]->from_constants);
}

/* Whether a quantiser of `x` would be taken in by a product or a table. No NaN can then stand beside a number. */
static bool comes_from_levels(const tauto_value *x) {
  for (int i = 0; i < LONGEST_RUN && x->producer && tauto_only_reader(x); i++, x = x->producer->in[0]) {
    const tauto_node *node = x->producer;
    if (node->op->traits & TAUTO_OP_QUANTIZED) return tauto_gives_sums(node);
    if (!is_affine(node) && !tauto_is_clamp(node, &(double){0}, &(double){0})) break;
  }
  return tauto_levels_behind(x, &(tauto_levels){0});
}

static bool may_drop_elements(const tauto_node *node) { return node->op == &tauto_op_slice || node->op->indexed_axes; }

/* If it replaces the node, `*node` becomes the new one. */
static tauto_status quantize_before(tauto_graph *graph, tauto_node **node) {
  const tauto_node *old = *node;
  way_to_levels way;
  if (old->out_count != 1 || !has_floats_of_known_rank(old) || !find_way(old->out[0], &way)) return TAUTO_OK;
  bool moves = only_moves(old);
  if (!moves && !(way.only_clamps && only_compares(old))) return TAUTO_OK;
  if ((!moves || may_drop_elements(old)) && !comes_from_levels(old->in[0])) return TAUTO_OK;

  int64_t nodes_before = tauto_outermost(graph)->node_total;
  tauto_builder b = tauto_builder_at(graph, *node);
  input_list in = inputs_of(&b, old);
  for (int i = 0; i < in.count; i++)
    if (in.at[i] && tauto_is_operand(old->op, i)) in.at[i] = emit_way(&b, &way, in.at[i]);
  tauto_value *y = tauto_emit_list(&b, old->op, old->attrs, in.at, in.count);
  if (!y) return b.status;
  *node = y->producer;
  tauto_value_replace(way.quantizer->out[0], y);
  tauto_graph_prune(graph, way.quantizer);
  return tauto_count_change(graph, "quantize-early", nodes_before);
}

/* One sweep from the last node to the first takes a quantiser any distance. */
tauto_status tauto_quantize_early(tauto_graph *graph) {
  for (tauto_node *node = graph->results->previous; node; node = node->previous)
    TAUTO_TRY_IN(quantize_before(graph, &node), "node \"%s\"", node->source);
  TAUTO_EACH_BODY(body, graph) TAUTO_TRY(tauto_quantize_early(*body));
  return tauto_pass_finished(graph, "quantise early");
}
