/* Composite operators: a consumer gets whole those that it asks for, and they compute the same either way. */
#include <math.h>

#include "ops/core/composite.h"
#include "passes/optimize.h"
#include "samples.h"
#include "testing.h"

#define INPUT(s, ...) sample_input(s, (int)TAUTO_COUNT(((int64_t[]){__VA_ARGS__})), (int64_t[]){__VA_ARGS__})

static tauto_value *bytes(sample *s, int rank, const int64_t *dims) {
  return sample_typed_input(s, TAUTO_UINT8, rank, dims);
}

static tauto_value *grouped_attention(sample *s) {
  tauto_attention_attrs attrs = {.axes = {.count = 1, .at = {-2}},
                                 .heads_axis = -3,
                                 .band = {.is_causal = true, .window = 2},
                                 .masking = {.mode = TAUTO_MASK_ADDS, .value = -INFINITY},
                                 .softcap = 3,
                                 .scaling = TAUTO_SCALE_BOTH_BY_ROOT};
  return EMIT_ATTRS(&s->builder, attention, &attrs, INPUT(s, 2, 4, 3, 8), INPUT(s, 2, 2, 5, 8), INPUT(s, 2, 2, 5, 6),
                    INPUT(s, 3, 5));
}

static tauto_value *weights_over_two_axes(sample *s) {
  tauto_builder *b = &s->builder;
  tauto_attention_attrs attrs = {.axes = {.count = 2, .at = {-4, -3}},
                                 .heads_axis = -2,
                                 .scaling = TAUTO_SCALE_QUERY,
                                 .scores_output = TAUTO_SCORES_WEIGHTS};
  tauto_value *query = INPUT(s, 2, 3, 2, 4, 5), *key = INPUT(s, 2, 4, 3, 2, 5);
  const tauto_node *node = tauto_emit_node(b, &tauto_op_attention, &attrs, VALUE_LIST(query, key, key), 2);
  return node ? node->out[1] : NULL;
}

static tauto_value *additive_attention(sample *s) {
  tauto_attention_attrs attrs = {.axes = {.count = 1, .at = {-2}}, .scaling = TAUTO_SCALE_NOTHING};
  return EMIT_ATTRS(&s->builder, additive_attention, &attrs, INPUT(s, 2, 3, 4), INPUT(s, 2, 5, 4), INPUT(s, 2, 5, 6));
}

static tauto_value *axes_norms(sample *s) {
  tauto_builder *b = &s->builder;
  tauto_axes_norm_attrs attrs = {.epsilon = 1e-3, .p = 2};
  tauto_value *y = EMIT_ATTRS(b, rms_norm, &attrs, INPUT(s, 2, 3, 4), CONST_INTS(b, -1), INPUT(s, 4));
  y = EMIT_ATTRS(b, mean_variance_norm, &attrs, y, CONST_INTS(b, 0, 1));
  return EMIT_ATTRS(b, lp_norm, &attrs, y, CONST_INTS(b, 1));
}

/* The layout pass has to stop its transposes at these. */
static tauto_value *channel_norms_between_convolutions(sample *s) {
  tauto_builder *b = &s->builder;
  tauto_window window = tauto_window_new(2, TAUTO_CHANNELS_FIRST);
  tauto_value *weights = sample_weights(s, 4, (int64_t[]){6, 6, 1, 1}, 1);
  tauto_value *y = EMIT_ATTRS(b, conv, &window, INPUT(s, 2, 6, 3, 4), weights);
  y = EMIT_ATTRS(b, group_norm, (&(tauto_group_norm_attrs){.axis = 1, .num_groups = 3, .epsilon = 1e-3F}), y);
  y = EMIT_ATTRS(b, lrn, (&(tauto_lrn_attrs){.axis = 1, .size = 3, .alpha = 0.5, .beta = 0.75, .bias = 1}), y);
  return EMIT_ATTRS(b, conv, &window, y, weights);
}

/* A plain convolution between such reshapes would lose its axis of size one. */
static tauto_value *quantized_convolution(sample *s) {
  tauto_builder *b = &s->builder;
  tauto_window window = tauto_window_new(2, TAUTO_CHANNELS_FIRST);
  tauto_value *x = tauto_emit_unsqueeze(b, bytes(s, 3, (int64_t[]){2, 3, 5}), 2);
  tauto_value *w = bytes(s, 4, (int64_t[]){4, 3, 1, 1}), *zero = tauto_const_scalar(b, TAUTO_UINT8, 3);
  tauto_value *scale = tauto_const_scalar(b, TAUTO_FLOAT32, 0.05);
  return tauto_emit_squeeze(b, EMIT_ATTRS(b, qlinear_conv, &window, x, scale, zero, w, scale, zero, scale, zero), 2);
}

static tauto_value *dynamically_quantized_product(sample *s) {
  tauto_builder *b = &s->builder;
  tauto_value *x = INPUT(s, 3, 300);
  const tauto_node *levels = tauto_emit_node(b, &tauto_op_dynamic_quantize_linear, NULL, &x, 1, 3);
  return levels ? EMIT(b, matmul_integer, levels->out[0], bytes(s, 2, (int64_t[]){300, 4}), levels->out[2]) : NULL;
}

static int count_composites(const tauto_graph *graph) {
  int count = 0;
  TAUTO_EACH_NODE(node, graph) count += (node->op->traits & TAUTO_OP_COMPOSITE) != 0;
  return count;
}

static void assert_same_results(const sample *s, const tauto_graph *graph, const tauto_tensor *expected,
                                double tolerance) {
  tauto_tensor got;
  assert_ok(run_graph(graph, (tauto_engine_options){.mode = TAUTO_RUN_TYPED}, s->inputs, &got));
  assert_int_equal(got.dtype, expected->dtype);
  assert_ok(check_close(&got, expected, tolerance));
  tauto_tensor_release(&got);
}

static void check_whole_against_decomposed(tauto_value *(*build)(sample *s)) {
  sample s = sample_new(1);
  sample_finish(&s, build(&s));
  assert_ok(s.builder.status);
  const tauto_graph *whole = s.builder.graph;
  tauto_graph *decomposed, *optimized;
  assert_ok(tauto_copy_decomposed(whole, NULL, &decomposed));
  assert_int_equal(count_composites(decomposed), 0);
  assert_true(tauto_type_same_shape(&whole->results->in[0]->type, &decomposed->results->in[0]->type));
  tauto_tensor expected;
  assert_ok(run_graph(decomposed, (tauto_engine_options){.mode = TAUTO_RUN_TYPED}, s.inputs, &expected));
  assert_same_results(&s, whole, &expected, 0);

  assert_ok(tauto_graph_copy(whole, NULL, &optimized));
  assert_ok(tauto_optimize(optimized, TAUTO_CHANNELS_LAST, false));
  assert_int_equal(count_composites(optimized), count_composites(whole));
  assert_same_results(&s, optimized, &expected, 1e-6);
  tauto_tensor_release(&expected);
  tauto_graph_free(optimized);
  tauto_graph_free(decomposed);
  sample_free(&s);
}

static void whole_nodes_survive_the_passes_and_give_what_their_decompositions_give(void **state) {
  check_whole_against_decomposed(grouped_attention);
  check_whole_against_decomposed(weights_over_two_axes);
  check_whole_against_decomposed(additive_attention);
  check_whole_against_decomposed(axes_norms);
  check_whole_against_decomposed(channel_norms_between_convolutions);
  check_whole_against_decomposed(quantized_convolution);
  check_whole_against_decomposed(dynamically_quantized_product);
}

static bool is_of(const tauto_node *node, const void *op) { return node->op == op; }

static void only_what_a_consumer_lacks_is_decomposed(void **state) {
  sample s = sample_new(1);
  tauto_builder_name(&s.builder, "block");
  tauto_value *y = axes_norms(&s);
  y->name = "result";
  sample_finish(&s, y);
  tauto_graph *graph = s.builder.graph;
  assert_ok(tauto_decompose_composites(graph, is_of, &tauto_op_rms_norm));
  assert_int_equal(count_composites(graph), 1);
  assert_ptr_equal(graph->first->op, &tauto_op_rms_norm);
  TAUTO_EACH_NODE(node, graph) assert_string_equal(node->source, "block");
  assert_string_equal(graph->results->in[0]->name, "result");
  sample_free(&s);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(whole_nodes_survive_the_passes_and_give_what_their_decompositions_give),
      cmocka_unit_test(only_what_a_consumer_lacks_is_decomposed)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
