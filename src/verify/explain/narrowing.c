#include "verify/explain/narrowing.h"

#include "ops/ops.h"

typedef enum { WIDE, FLOAT16, BFLOAT16, QUANTIZED } number_form;
static const char *const form_names[] = {[FLOAT16] = "float16", [BFLOAT16] = "bfloat16", [QUANTIZED] = "quantised"};

/* Weights of 8 bits may go straight into an integer product. */
static number_form form_of_value(const tauto_value *value) {
  tauto_dtype dtype = value->type.dtype;
  if (value->constant && value->type.rank > 1 && (dtype == TAUTO_INT8 || dtype == TAUTO_UINT8)) return QUANTIZED;
  return dtype == TAUTO_FLOAT16 ? FLOAT16 : dtype == TAUTO_BFLOAT16 ? BFLOAT16 : WIDE;
}

static number_form narrowest_form(const tauto_graph *graph) {
  number_form narrowest = WIDE;
  TAUTO_EACH_NODE(node, graph) {
    if (node->op == &tauto_op_quantize_linear || node->op == &tauto_op_dequantize_linear) return QUANTIZED;
    for (int i = 0; i < node->in_count; i++)
      if (node->in[i] && form_of_value(node->in[i]) > narrowest) narrowest = form_of_value(node->in[i]);
  }
  return narrowest;
}

void tauto_find_narrowing(const tauto_graph *a, const tauto_graph *b, tauto_diagnosis *diagnosis) {
  number_form of_a = narrowest_form(a), of_b = narrowest_form(b);
  if (of_a == of_b) return;
  diagnosis->narrowing.side = of_a > of_b ? "A" : "B";
  diagnosis->narrowing.form = form_names[of_a > of_b ? of_a : of_b];
}

void tauto_add_output_gap(tauto_diagnosis *diagnosis, const char *name, const tauto_tensor *want,
                          const tauto_tensor *got, const tauto_gap *gap) {
  bool is_discrete = !tauto_dtype_in(want->dtype, TAUTO_FLOATS);
  tauto_output_gap error = {
      .name = tauto_diagnosis_format(diagnosis, "%s", name), .gap = *gap, .changed = is_discrete ? 0 : -1};
  for (int64_t i = 0; is_discrete && i < want->count; i++)
    error.changed += tauto_get_real(want, i) != tauto_get_real(got, i);
  if (!TAUTO_PUSH(diagnosis->narrowing.outputs, error)) diagnosis->failed = true;
}

bool tauto_is_lone_quantizer(const tauto_diagnosis *diagnosis, const tauto_node *node) {
  return node && node->op == &tauto_op_quantize_linear && diagnosis->narrowing.form == form_names[QUANTIZED];
}
