/* Work whose result is sliced away is not done. */
#include "ops/catalog/quantized.h"
#include "passes/algebra/algebra.h"
#include "passes/analysis/arrangement.h"
#include "passes/core/observer.h"
#include "passes/core/windows.h"

/* A selection moves if it keeps at most one row in so many. It may turn into several copies on its way. */
enum { LEAST_SHRINKING = 4, MOST_OPERANDS = TAUTO_PRODUCT_INPUTS };

/* `count` elements along one axis. Along a dynamic axis it is one, which may count from the back. */
typedef struct {
  int axis;
  int64_t first, count;
} selection;

/* Wider integers are shapes and indices, whose contents other rules follow. */
static bool is_data(const tauto_value *value) { return tauto_is_float(value) || tauto_holds_levels(value->type.dtype); }

static bool gathers_one(const tauto_node *node, selection *s) {
  const tauto_tensor *index = node->op == &tauto_op_gather ? node->in[1]->constant : NULL;
  if (!index || index->count != 1 || index->rank > 1 || node->in[0]->type.rank < 1) return false;
  const tauto_type *x = &node->in[0]->type;
  *s = (selection){.axis = tauto_axis_of(((const tauto_axis_attrs *)node->attrs)->axis, x->rank),
                   .first = tauto_get_int(index, 0),
                   .count = 1};
  if (!tauto_dim_is_fixed(x->dims[s->axis])) return true;
  if (s->first < 0) s->first += x->dims[s->axis].constant;
  return s->first >= 0 && s->first < x->dims[s->axis].constant;
}

static bool slices_one_axis(const tauto_node *node, selection *s) {
  int64_t origin[TAUTO_MAX_RANK];
  if (node->op != &tauto_op_slice || !tauto_slice_origin(node, origin)) return false;
  const tauto_type *x = &node->in[0]->type, *y = &node->out[0]->type;
  int cut = 0;
  for (int axis = 0; axis < x->rank; axis++) {
    if (tauto_dim_equal(x->dims[axis], y->dims[axis])) continue;
    if (cut++ || !tauto_dim_is_fixed(x->dims[axis]) || !tauto_dim_is_fixed(y->dims[axis])) return false;
    *s = (selection){.axis = axis, .first = origin[axis], .count = y->dims[axis].constant};
  }
  return cut && s->count > 0;
}

static tauto_value *selected(tauto_builder *b, tauto_value *x, selection s) {
  return tauto_dim_is_fixed(x->type.dims[s.axis]) ? tauto_emit_slice(b, x, s.axis, s.first, s.first + s.count)
                                                  : EMIT_AXIS(b, gather, s.axis, x, CONST_INTS(b, s.first));
}

/* What a node that selects gives, from the rows that it selects. */
static tauto_value *shaped_for(tauto_builder *b, const tauto_node *node, tauto_value *rows, selection s) {
  return node->out[0]->type.rank < node->in[0]->type.rank ? tauto_emit_squeeze(b, rows, s.axis) : rows;
}

/* ---- Rules ---- */

/* A step can read a Slice where it lies. */
static tauto_value *gather_as_slice(tauto_rewrite *rewrite, const tauto_node *node) {
  selection s;
  if (!is_data(node->in[0]) || !gathers_one(node, &s) || !tauto_dim_is_fixed(node->in[0]->type.dims[s.axis]))
    return NULL;
  return shaped_for(&rewrite->builder, node, selected(&rewrite->builder, node->in[0], s), s);
}

/* A causal convolution is often padded on both sides and then cut. */
static tauto_value *crop_into_padding(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_node *conv = node->in[0]->producer;
  int64_t origin[TAUTO_MAX_RANK];
  if (!conv || !(tauto_is_convolution(conv->op) || conv->op == &tauto_op_quantized_conv) ||
      !tauto_only_reader(node->in[0]) || !tauto_slice_origin(node, origin))
    return NULL;
  tauto_window window = *(const tauto_window *)conv->attrs;
  const tauto_type *whole = &node->in[0]->type, *cut = &node->out[0]->type;
  int first = tauto_layout_first_spatial(window.layout), channels = tauto_window_channel_axis(conv);
  if (window.rule != TAUTO_PAD_EXPLICIT || !tauto_dim_equal(whole->dims[0], cut->dims[0]) ||
      !tauto_dim_equal(whole->dims[channels], cut->dims[channels]))
    return NULL;
  for (int axis = 0; axis < window.rank; axis++) {
    tauto_dim lost = tauto_dim_sub(rewrite->builder.graph->symbols, whole->dims[first + axis], cut->dims[first + axis]);
    int64_t front = origin[first + axis], back = lost.constant - front;
    int64_t step = window.transposed ? 1 : -window.stride[axis];
    if (!tauto_dim_is_fixed(lost) || back < 0 || lost.constant >= tauto_window_span(&window, axis) ||
        window.output_size[axis] || tauto_dim_is(cut->dims[first + axis], 0))
      return NULL;
    window.begin[axis] += front * step;
    window.end[axis] += back * step;
    if (window.begin[axis] < 0 || window.end[axis] < 0) return NULL;
  }
  return tauto_emit_window(&rewrite->builder, conv, &window, conv->in[0], conv->in[1]);
}

const tauto_rule tauto_selection_rules[] = {
    {.name = "gather-as-slice", .root = &tauto_op_gather, .exact = true, .apply = gather_as_slice},
    {.name = "crop-into-padding", .root = &tauto_op_slice, .exact = false, .apply = crop_into_padding},
    {0}};

/* ---- Moving a selection towards the inputs ---- */

/* Whether all readers of `y` select the same few rows. */
static bool selection_of_readers(const tauto_value *y, selection *s) {
  TAUTO_EACH_USE(use, y) {
    selection own;
    if (!use->node->op || tauto_use_position(use) != 0 ||
        !(gathers_one(use->node, &own) || slices_one_axis(use->node, &own)))
      return false;
    if (use != y->uses && (own.axis != s->axis || own.first != s->first || own.count != s->count)) return false;
    *s = own;
  }
  return y->uses &&
         (!tauto_dim_is_fixed(y->type.dims[s->axis]) || s->count * LEAST_SHRINKING <= y->type.dims[s->axis].constant);
}

static bool multiplies_matrices(const tauto_node *node) {
  return node->op == &tauto_op_matmul || node->op == &tauto_op_quantized_matmul;
}

/* Whether a node maps the elements of its first input, all by one table or one scale. */
static bool maps_levels(const tauto_node *node) {
  if (node->op != &tauto_op_quantize_linear && node->op != &tauto_op_dequantize_linear)
    return node->op == &tauto_op_quantized_function;
  for (int i = 1; i < node->in_count; i++)
    if (!tauto_scalar_of(node->in[i], &(double){0})) return false;
  return true;
}

/* Whether an input broadcasts along that axis of the result, as opposed to weights, scales and lists of axes. */
static bool shares_axis(const tauto_node *node, int position, int axis) {
  if (tauto_mask_has(node->op->shape_inputs, position)) return false;
  if (multiplies_matrices(node)) return position == 0 || (position == 1 && axis != node->out[0]->type.rank - 2);
  return position == 0 || !(maps_levels(node) || node->op == &tauto_op_quantized_gemm);
}

/* How many of its leading axes a node leaves apart, with operands that broadcast along them. */
static int independent_axes(const tauto_node *node) {
  int rank = node->out[0]->type.rank;
  tauto_ints axes;
  if (node->op->traits & TAUTO_OP_ELEMENTWISE || maps_levels(node)) return rank;
  if (multiplies_matrices(node) || node->op == &tauto_op_quantized_gemm)
    return node->in[0]->type.rank > 1 && node->in[1]->type.rank > 1 ? rank - 1 : 0;
  if (node->op == &tauto_op_layer_norm || node->op->numerics & TAUTO_NUMERIC_SOFTMAX)
    return tauto_axis_of(((const tauto_axis_attrs *)node->attrs)->axis, rank);
  if (node->op != &tauto_op_rms_norm || !tauto_ints_of(node->in[TAUTO_NORM_AXES], &axes) || !axes.count) return 0;
  int first = rank;
  for (int i = 0; i < axes.count; i++) first = (int)tauto_min(first, tauto_axis_of(axes.at[i], rank));
  return first;
}

static tauto_value *select_operands(tauto_builder *b, const tauto_node *node, selection s) {
  const tauto_type *y = &node->out[0]->type;
  if (s.axis >= independent_axes(node) || node->in_count > MOST_OPERANDS) return NULL;
  int axes[MOST_OPERANDS];
  for (int i = 0; i < node->in_count; i++) {
    const tauto_type *x = node->in[i] ? &node->in[i]->type : NULL;
    bool unrelated = !x || !shares_axis(node, i, s.axis);
    if (!unrelated && x->rank < 0) return NULL;
    axes[i] = unrelated ? -1 : s.axis - (y->rank - x->rank);
    if (axes[i] >= 0 && tauto_dim_is(x->dims[axes[i]], 1)) axes[i] = -1;
    if (axes[i] >= 0 && !tauto_dim_equal(x->dims[axes[i]], y->dims[s.axis])) return NULL;
  }
  tauto_value *in[MOST_OPERANDS];
  for (int i = 0; i < node->in_count; i++)
    in[i] = axes[i] < 0 ? node->in[i]
                        : selected(b, node->in[i], (selection){.axis = axes[i], .first = s.first, .count = s.count});
  return tauto_emit_list(b, node->op, node->attrs, in, node->in_count);
}

/* The axis must be one of the operand's too. */
static tauto_value *select_before_reshape(tauto_builder *b, const tauto_node *node, selection s) {
  tauto_symbols *symbols = b->graph->symbols;
  tauto_type from = node->in[0]->type, to = node->out[0]->type;
  tauto_dim inner = tauto_dim_product(symbols, to.dims + s.axis + 1, to.rank - s.axis - 1);
  int axis = 0;
  while (axis < from.rank &&
         !(tauto_dim_equal(from.dims[axis], to.dims[s.axis]) &&
           tauto_dim_equal(tauto_dim_product(symbols, from.dims + axis + 1, from.rank - axis - 1), inner)))
    axis++;
  if (axis >= from.rank) return NULL;
  from.dims[axis] = to.dims[s.axis] = tauto_dim_of(s.count);
  s.axis = axis;
  tauto_shape_lists lists = {0};
  if (!tauto_can_reshape(symbols, &lists, &from, &to)) return NULL;
  return tauto_reshaped(b, &lists, selected(b, node->in[0], s), &to);
}

/* Builds the selected rows of a node's result from those of its operands, or returns NULL. */
static tauto_value *compute_selected(tauto_builder *b, const tauto_node *node, selection s) {
  if (node->op->traits & TAUTO_OP_RESHAPES) return select_before_reshape(b, node, s);
  if (node->op != &tauto_op_transpose) return select_operands(b, node, s);
  if (node->in[0]->type.rank < 0) return NULL;
  s.axis = (int)tauto_transpose_perm(node).at[s.axis];
  return EMIT_ATTRS(b, transpose, node->attrs, selected(b, node->in[0], s));
}

/* If it replaces the node, `*node` becomes the last of the new ones. */
static tauto_status select_before(tauto_graph *graph, tauto_node **node) {
  if ((*node)->out_count != 1) return TAUTO_OK;
  tauto_value *y = (*node)->out[0];
  selection s = {0};
  if (!(is_data(y) || y->type.dtype == TAUTO_BOOL) || !selection_of_readers(y, &s)) return TAUTO_OK;
  int64_t nodes_before = tauto_outermost(graph)->node_total;
  tauto_builder b = tauto_builder_at(graph, *node);
  tauto_value *rows = compute_selected(&b, *node, s);
  if (!rows) return b.status;
  *node = rows->producer;
  while (y->uses) {
    tauto_node *reader = y->uses->node;
    tauto_value *result = shaped_for(&b, reader, rows, s);
    TAUTO_TRY(b.status);
    tauto_value_replace(reader->out[0], result);
    tauto_graph_prune(graph, reader);
  }
  return tauto_count_change(graph, "select-early", nodes_before);
}

/* One sweep from the last node to the first follows a selection any distance, and meets a node after all its readers.
 */
tauto_status tauto_select_early(tauto_graph *graph) {
  tauto_graph_prune_all(graph);
  for (tauto_node *node = graph->results->previous; node; node = node->previous)
    TAUTO_TRY_IN(select_before(graph, &node), "node \"%s\"", node->source);
  TAUTO_EACH_BODY(body, graph) TAUTO_TRY(tauto_select_early(*body));
  return tauto_pass_finished(graph, "select early");
}
