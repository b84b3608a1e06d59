/* ONNX counts in int64, for which the GPU delegate and TFLite Micro have no kernels. A node takes int32 instead if its
 * operands and its result fit that, or if all its readers want only the low 32 bits. */
#include "formats/tflite/write/core/written.h"
#include "formats/tflite/write/lower/steps.h"

static int code_of(const tauto_node *node) { return (int)tauto_lite_attrs(node)->code; }

static bool is_wide(const tauto_value *value) { return value && value->type.dtype == TAUTO_INT64; }

/* The low bits of its result depend only on those of its operands. */
static bool wraps(int code) {
  switch (code) {
    case LITE_OP_ADD:
    case LITE_OP_CUMSUM:
    case LITE_OP_MUL:
    case LITE_OP_NEG:
    case LITE_OP_REDUCE_PROD:
    case LITE_OP_SUB:
    case LITE_OP_SUM: return true;
    case LITE_OP_MAXIMUM:
    case LITE_OP_MINIMUM:
    case LITE_OP_REDUCE_MAX:
    case LITE_OP_REDUCE_MIN:
    case LITE_OP_TOPK_V2: return false;
    default: return tauto_lite_builtin(code)->moved_inputs;
  }
}

/* Its result is no larger than its operands. */
static bool stays_within(const tauto_node *node) {
  int code = code_of(node);
  if (node->body_count || code == LITE_OP_BITCAST) return false;
  return tauto_lite_builtin(code)->moved_inputs || code == LITE_OP_CAST || code == LITE_OP_FLOOR_MOD ||
         code == LITE_OP_RANGE || node->out[0]->type.dtype == TAUTO_BOOL || node->out[0]->contents;
}

/* The narrower tensor of which this one is a cast, or NULL. */
static tauto_value *before_widening(const tauto_value *value) {
  const tauto_node *cast = tauto_lite_producer_if(value, LITE_OP_CAST);
  tauto_dtype from = cast ? cast->in[0]->type.dtype : TAUTO_UNDEFINED;
  bool fits =
      from == TAUTO_INT32 || (tauto_dtype_in(from, TAUTO_INTEGERS | TAUTO_BOOLEANS) && tauto_dtype_bits(from) < 32);
  return fits ? cast->in[0] : NULL;
}

static bool has_small_operands(const tauto_node *node) {
  bool any = false;
  for (int i = 0; i < node->in_count; i++) {
    const tauto_value *x = node->in[i];
    if (is_wide(x) && !(x->constant ? tauto_tensor_fits(x->constant, TAUTO_INT32) : before_widening(x) != NULL))
      return false;
    any |= is_wide(x);
  }
  return any;
}

static tauto_value *low_bits(tauto_builder *b, tauto_value *x) {
  tauto_value *source = before_widening(x) ? before_widening(x) : x;
  if (!x->constant) return source->type.dtype == TAUTO_INT32 ? source : tauto_lite_cast(b, source, TAUTO_INT32);
  tauto_value *narrow = tauto_const_new(b, TAUTO_INT32, x->constant->rank, x->constant->dims);
  for (int64_t i = 0; narrow && i < x->constant->count; i++)
    tauto_set_int(narrow->constant, i, tauto_get_int(x->constant, i));
  return narrow;
}

static tauto_status narrow(tauto_graph *graph, tauto_node *node) {
  tauto_builder b = tauto_builder_at(graph, node);
  for (int i = 0; i < node->in_count; i++) {
    tauto_value *x = is_wide(node->in[i]) ? low_bits(&b, node->in[i]) : NULL;
    if (x) tauto_node_set_input(node, i, x);
  }
  b.before = node->next;
  for (int i = 0; i < node->out_count && code_of(node) != LITE_OP_CAST; i++) {
    tauto_value *y = node->out[i], *wide = is_wide(y) ? tauto_lite_cast(&b, y, TAUTO_INT64) : NULL;
    if (!wide) continue;
    y->type.dtype = TAUTO_INT32;
    tauto_value_replace(y, wide);
    tauto_node_set_input(wide->producer, 0, y);
  }
  return b.status;
}

/* `wraps_early` tells of a node, by the id of its first output, that only the low bits of its results are read. */
static bool reads_low_bits(const tauto_node *node, const bool *wraps_early) {
  return node->op &&
         (wraps_early[node->out[0]->id] || (code_of(node) == LITE_OP_CAST && node->out[0]->type.dtype == TAUTO_INT32));
}

tauto_status tauto_lite_narrow_integers(tauto_graph *graph) {
  size_t count = graph->values.count;
  bool *wraps_early = tauto_arena_alloc(&graph->arena, count + 1, sizeof *wraps_early);
  TAUTO_NEED_MEMORY(wraps_early);
  for (const tauto_node *node = graph->results->previous; node; node = node->previous) {
    bool all = is_wide(node->out[0]) && wraps(code_of(node));
    for (int i = 0; all && i < node->out_count; i++)
      TAUTO_EACH_USE(use, node->out[i]) all &= reads_low_bits(use->node, wraps_early);
    wraps_early[node->out[0]->id] = all;
  }
  TAUTO_EACH_NODE(node, graph) {
    size_t id = node->out[0]->id;
    if (id < count && (wraps_early[id] || (stays_within(node) && has_small_operands(node))))
      TAUTO_TRY(narrow(graph, node));
  }
  tauto_graph_prune_all(graph);
  TAUTO_EACH_BODY(body, graph) TAUTO_TRY(tauto_lite_narrow_integers(*body));
  return TAUTO_OK;
}
