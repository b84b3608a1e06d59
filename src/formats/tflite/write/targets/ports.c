#include "formats/tflite/write/targets/ports.h"

#include "base/refusals.h"
#include "formats/tflite/write/core/builtins.h"
#include "formats/tflite/write/core/ports.h"
#include "passes/quantized/pairs.h"

/* ---- Ports of levels ---- */

static bool only_moves(const tauto_node *node) {
  return node && node->op && node->op->traits & TAUTO_OP_MOVES_DATA && node->op != &tauto_op_concat;
}

/* The grid of the first quantiser that reads `x`, perhaps after it has been moved about. */
static bool grid_after(const tauto_value *x, tauto_quantization *grid, tauto_dtype *dtype, int depth) {
  TAUTO_EACH_USE(use, x) {
    const tauto_node *reader = use->node;
    if (!reader->op || tauto_use_position(use)) continue;
    *dtype = reader->out[0]->type.dtype;
    if (reader->op == &tauto_op_quantize) *grid = tauto_quantized_of(reader)->y;
    if (reader->op == &tauto_op_quantize ? tauto_is_8_bit(reader->out[0])
                                         : tauto_is_plain(reader, &tauto_op_quantize_linear, grid))
      return true;
    if (depth && only_moves(reader) && grid_after(reader->out[0], grid, dtype, depth - 1)) return true;
  }
  return false;
}

/* The scale and the zero point of a port, which stands for the same numbers as levels of `from`. */
typedef struct {
  tauto_quantization grid;
  tauto_dtype from, to;
} port_levels;

static tauto_value *pair_for(tauto_builder *b, const tauto_op *op, tauto_value *x, const port_levels *p) {
  tauto_value *scale = tauto_const_scalar(b, TAUTO_FLOAT32, p->grid.scale);
  int64_t zero = p->grid.zero - tauto_lowest_level(p->from) + tauto_lowest_level(p->to);
  return tauto_emit_list(b, op, NULL, VALUE_LIST(x, scale, tauto_const_scalar(b, p->to, (double)zero)));
}

static tauto_value *dequantized(tauto_builder *b, tauto_value *input, const void *levels) {
  return pair_for(b, &tauto_op_dequantize_linear, input, levels);
}

static tauto_status quantize_input(tauto_value *input, tauto_dtype dtype) {
  enum { MOST_MOVES = 8 };
  port_levels levels = {.to = dtype};
  TAUTO_REQUIRE(grid_after(input, &levels.grid, &levels.from, MOST_MOVES), TAUTO_UNSUPPORTED,
                "it cannot be %s, since the model does not quantise it", tauto_dtype_name(dtype));
  return tauto_lite_retype_input(input, dtype, dequantized, &levels);
}

static tauto_value *quantized_output(tauto_builder *b, tauto_value *y, tauto_dtype dtype) {
  const tauto_value *real = y;
  tauto_levels own;
  while (only_moves(real->producer)) real = real->producer->in[0];
  if (!tauto_levels_behind(real, &own))
    return tauto_builder_fail(b, TAUTO_UNSUPPORTED, "it cannot be %s, since the model computes it in floats",
                              tauto_dtype_name(dtype));
  return pair_for(b, &tauto_op_quantize_linear, y,
                  &(port_levels){.grid = own.grid, .from = own.value->type.dtype, .to = dtype});
}

/* ---- All ports ---- */

static tauto_status retype_ports(tauto_graph *graph, bool narrows, tauto_dtype levels, tauto_refusals *refusals) {
  for (size_t i = 0; i < tauto_own_inputs(graph); i++) {
    tauto_value *input = graph->inputs.items[i];
    if (narrows && input->type.dtype == TAUTO_INT64) TAUTO_TRY(tauto_lite_take_in_int32(input));
    if (levels && input->type.dtype == TAUTO_FLOAT32)
      TAUTO_TRY(tauto_refusals_note(refusals, quantize_input(input, levels), "input", input->name));
  }
  for (size_t i = 0; i < tauto_own_outputs(graph); i++) {
    tauto_value *y = graph->results->in[i];
    tauto_builder b = {.graph = graph, .name = graph->output_names[i]};
    if (narrows && y->type.dtype == TAUTO_INT64)
      y = tauto_emit_cast(&b, y, TAUTO_INT32);
    else if (levels && y->type.dtype == TAUTO_FLOAT32)
      y = quantized_output(&b, y, levels);
    TAUTO_TRY(tauto_refusals_note(refusals, b.status, "output", graph->output_names[i]));
    if (y) tauto_node_set_input(graph->results, (int)i, y);
  }
  return TAUTO_OK;
}

/* TFLite Micro has neither dynamic sizes nor int64. A board takes one sample at a time. */
tauto_status tauto_lite_adapt_ports(const tauto_graph *source, lite_runtime runtime, tauto_dtype levels,
                                    tauto_graph **adapted) {
  bool is_micro = runtime == LITE_FOR_MICRO;
  if (!is_micro && !levels) return TAUTO_OK;
  tauto_type *types = tauto_alloc(source->inputs.count + 1, sizeof *types);
  TAUTO_NEED_MEMORY(types);
  for (size_t i = 0; i < source->inputs.count; i++) {
    types[i] = source->inputs.items[i]->type;
    if (is_micro && types[i].rank > 0 && !tauto_dim_is_fixed(types[i].dims[0])) types[i].dims[0] = tauto_dim_of(1);
  }
  tauto_status status = tauto_graph_copy(source, types, adapted);
  tauto_free(types);
  TAUTO_TRY(status);
  tauto_refusals refusals = {0};
  return tauto_refusals_finish(&refusals, retype_ports(*adapted, is_micro, levels, &refusals));
}

static tauto_status check_port(const tauto_type *type, bool must_be_fixed) {
  TAUTO_REQUIRE(!type->containers && tauto_lite_type_code(type->dtype) >= 0, TAUTO_UNSUPPORTED,
                "TFLite has no port of the type %s", tauto_type_show(type).chars);
  TAUTO_REQUIRE(!must_be_fixed || tauto_type_is_fixed(type), TAUTO_UNSUPPORTED,
                "TFLite Micro needs fixed sizes, not %s: give them with --shape", tauto_type_show(type).chars);
  return TAUTO_OK;
}

static tauto_status note_ports(const tauto_graph *graph, lite_runtime runtime, tauto_refusals *refusals) {
  for (size_t i = 0; i < graph->inputs.count; i++)
    TAUTO_TRY(tauto_refusals_note(refusals, check_port(&graph->inputs.items[i]->type, runtime == LITE_FOR_MICRO),
                                  "input", graph->inputs.items[i]->name));
  for (int i = 0; i < graph->results->in_count; i++)
    TAUTO_TRY(tauto_refusals_note(refusals, check_port(&graph->results->in[i]->type, false), "output",
                                  graph->output_names[i]));
  return TAUTO_OK;
}

tauto_status tauto_lite_check_ports(const tauto_graph *graph, lite_runtime runtime) {
  tauto_refusals refusals = {0};
  return tauto_refusals_finish(&refusals, note_ports(graph, runtime, &refusals));
}
