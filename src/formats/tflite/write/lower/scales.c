/* In the graph, only a quantised node knows what its levels stand for. In a file each tensor does, and an operator that
 * moves levels needs the same quantisation on both sides. */
#include <math.h>

#include "formats/tflite/write/core/written.h"
#include "formats/tflite/write/lower/steps.h"

static bool passes_levels(const tauto_node *node) {
  int code = (int)tauto_lite_attrs(node)->code;
  return tauto_holds_levels(node->out[0]->type.dtype) && !tauto_lite_attrs(node)->out &&
         (tauto_lite_builtin(code)->moved_inputs || code == LITE_OP_CAST);
}

static void take_from_readers(const tauto_node *node) {
  lite_written *written = tauto_lite_attrs(node);
  for (int i = 0; i < node->out_count; i++)
    TAUTO_EACH_USE(use, node->out[i])
      if (!written->out) written->out = tauto_lite_scale_wanted(use);
}

static void take_from_operands(const tauto_node *node) {
  lite_written *written = tauto_lite_attrs(node);
  for (int i = 0; i < node->in_count && !written->out; i++)
    if (node->in[i] && tauto_mask_has(tauto_lite_builtin((int)written->code)->moved_inputs, i))
      written->out = tauto_lite_scale_of(node->in[i]);
}

/* Another tensor of the same levels, with the quantisation that is wanted. A CAST pays no heed to either. */
static tauto_value *relabeled(tauto_builder *b, tauto_value *x, const lite_scale *wanted) {
  if (x->constant) return tauto_const(b, tauto_tensor_share(x->constant));
  tauto_value *y = tauto_lite_cast(b, x, x->type.dtype);
  if (y) tauto_lite_attrs(y->producer)->out = wanted;
  return y;
}

/* A PAD fills in zero, or the level that stands for it. More delegates take that than a PADV2. */
static void simplify_pad(tauto_node *node) {
  enum { FILL = 2 };
  lite_written *written = tauto_lite_attrs(node);
  double fill;
  bool is_plain_level = tauto_holds_levels(node->out[0]->type.dtype) && !written->out;
  if (written->code != LITE_OP_PADV2 || is_plain_level || !tauto_scalar_of(node->in[FILL], &fill)) return;
  if (written->out ? fill != (double)written->out->zeros[0] : fill != 0 || signbit(fill)) return;
  written->code = LITE_OP_PAD;
  tauto_node_set_input(node, FILL, NULL);
  node->in_count = FILL;
}

tauto_status tauto_lite_settle_scales(tauto_graph *graph) {
  for (const tauto_node *node = graph->results->previous; node; node = node->previous)
    if (passes_levels(node)) take_from_readers(node);
  TAUTO_EACH_NODE(node, graph)
    if (passes_levels(node)) take_from_operands(node);
  TAUTO_EACH_NODE(node, graph) {
    tauto_builder b = tauto_builder_at(graph, node);
    for (int i = 0; i < node->in_count; i++) {
      const lite_scale *wanted = node->in[i] ? tauto_lite_scale_wanted(&node->uses[i]) : NULL;
      if (!wanted || tauto_lite_same_scale(wanted, tauto_lite_scale_of(node->in[i]))) continue;
      tauto_value *x = relabeled(&b, node->in[i], wanted);
      TAUTO_TRY(b.status);
      tauto_node_set_input(node, i, x);
    }
    simplify_pad(node);
  }
  TAUTO_EACH_BODY(body, graph) TAUTO_TRY(tauto_lite_settle_scales(*body));
  return TAUTO_OK;
}
