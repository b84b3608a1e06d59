/* The rewrites that only the engine makes: what they leave of typical graphs, and that the engine then gives what the
 * graph as it was built gives in float64. */
#include <math.h>

#include "ops/core/copy.h"
#include "passes/algebra/algebra.h"
#include "passes/optimize.h"
#include "samples.h"
#include "testing.h"

/* ---- Checks ---- */

static void assert_runs_right(const sample *s) {
  tauto_tensor fast, truth;
  assert_ok(run_graph(s->builder.graph, (tauto_engine_options){.threads = 1}, s->inputs, &fast));
  assert_ok(run_graph(s->builder.graph, (tauto_engine_options){.mode = TAUTO_RUN_WIDE}, s->inputs, &truth));
  assert_ok(check_close(&fast, &truth, 4e-6));
  tauto_tensor_release(&fast);
  tauto_tensor_release(&truth);
}

/* Lists the operators that compute or copy floats. Frees the sample. */
static void assert_becomes(sample *s, tauto_value *output, const char *expected) {
  sample_finish(s, output);
  assert_ok(s->builder.status);
  tauto_graph *graph = NULL;
  assert_ok(tauto_graph_copy(s->builder.graph, NULL, &graph));
  assert_ok(tauto_optimize_for_kernels(graph));
  assert_ok(tauto_select_early(graph));
  tauto_text ops = {0};
  TAUTO_EACH_NODE(node, graph)
    if (tauto_is_float(node->out[0]) && !(node->op->traits & TAUTO_OP_RESHAPES))
      tauto_text_add(&ops, "%s%s", ops.length ? " " : "", node->op->name);
  assert_string_equal(tauto_text_chars(&ops), expected);
  assert_runs_right(s);
  tauto_text_free(&ops);
  tauto_graph_free(graph);
  sample_free(s);
}

/* ---- Layers, with the channels first ---- */

static tauto_value *input(sample *s, int rank, const int64_t *dims, unsigned dynamic_axes) {
  tauto_value *x = sample_input(s, rank, dims);
  for (int axis = 0; axis < rank; axis++)
    if (dynamic_axes >> axis & 1) x->type.dims[axis] = tauto_dim_symbol(s->builder.graph->symbols, NULL);
  return x;
}

static tauto_value *image(sample *s, int64_t channels, bool dynamic) {
  return input(s, 4, (int64_t[]){2, channels, 4, 6}, dynamic ? 0xD : 0);
}

static tauto_value *convolve_in(sample *s, tauto_value *x, int64_t filters, const tauto_window *w) {
  int64_t dims[] = {filters, x->type.dims[1].constant / w->groups, w->kernel[0], w->kernel[1]};
  tauto_value *weights = sample_weights(s, 4, dims, 1 / sqrt((double)tauto_product(dims + 1, 3)));
  return EMIT_ATTRS(&s->builder, conv, w, x, weights, sample_weights(s, 1, dims, 1));
}

static tauto_value *convolve(sample *s, tauto_value *x, int64_t filters, int64_t kernel) {
  tauto_window w = tauto_window_new(2, TAUTO_CHANNELS_FIRST);
  w.kernel[0] = w.kernel[1] = kernel;
  w.rule = TAUTO_PAD_SAME;
  return convolve_in(s, x, filters, &w);
}

static tauto_value *dense(sample *s, tauto_value *x, int64_t width) {
  int64_t dims[] = {x->type.dims[x->type.rank - 1].constant, width};
  tauto_value *product = EMIT(&s->builder, matmul, x, sample_weights(s, 2, dims, 1 / sqrt((double)dims[0])));
  return EMIT(&s->builder, add, product, sample_weights(s, 1, &width, 1));
}

static tauto_value *enlarge(sample *s, tauto_value *x, int mode, double times) {
  tauto_resize_attrs attrs = {.mode = mode, .cubic_coeff_a = -0.75F};
  tauto_value *scales = tauto_const_reals(&s->builder, TAUTO_FLOAT32, (double[]){1, 1, times, times}, 4);
  return EMIT_ATTRS(&s->builder, resize, &attrs, x, NULL, scales);
}

static tauto_value *halve(sample *s, tauto_value *x, int64_t padding) {
  tauto_window w = tauto_window_new(2, TAUTO_CHANNELS_FIRST);
  w.kernel[0] = w.kernel[1] = w.stride[0] = w.stride[1] = 2;
  w.begin[0] = padding;
  w.count_padding = true;
  return EMIT_ATTRS(&s->builder, average_pool, &w, x);
}

static tauto_value *to_tokens(tauto_builder *b, tauto_value *x) {
  return EMIT_TRANSPOSE(b, tauto_emit_merge(b, x, 2, 2), 0, 2, 1);
}

static tauto_value *to_image(tauto_builder *b, tauto_value *tokens, tauto_value *like) {
  tauto_value *planes = EMIT_TRANSPOSE(b, tokens, 0, 2, 1), *sizes[4];
  for (int axis = 0; axis < 4; axis++) sizes[axis] = tauto_emit_size(b, axis == 1 ? planes : like, axis, 1);
  return tauto_emit_reshape_to(b, planes, sizes, 4);
}

static tauto_value *split_axis(tauto_builder *b, tauto_value *x, int axis, int64_t outer) {
  tauto_value *sizes[TAUTO_MAX_RANK] = {0};
  for (int i = 0; i < x->type.rank; i++) sizes[i + (i >= axis)] = tauto_emit_size(b, x, i, 1);
  sizes[axis] = CONST_INTS(b, outer);
  sizes[axis + 1] = EMIT_SCALAR(b, div, sizes[axis + 1], (double)outer);
  return tauto_emit_reshape_to(b, x, sizes, x->type.rank + 1);
}

static tauto_value *shuffle_channels(tauto_builder *b, tauto_value *x, int64_t groups) {
  return tauto_emit_merge(b, EMIT_TRANSPOSE(b, split_axis(b, x, 1, groups), 0, 2, 1, 3, 4), 1, 2);
}

/* As PyTorch exports it. */
static tauto_value *normalize_groups(sample *s, tauto_value *x, int64_t groups) {
  tauto_builder *b = &s->builder;
  tauto_value *ones = tauto_emit_full(b, x, 1, CONST_INTS(b, groups));
  tauto_value *zeros = tauto_emit_full(b, x, 0, CONST_INTS(b, groups));
  return tauto_emit_shaped_like(b, EMIT(b, instance_norm, EMIT_RESHAPE(b, x, 0, groups, -1), ones, zeros), x);
}

/* ---- Layout ---- */

static void transposes_between_tokens_and_images_cancel(void **state) {
  for (int dynamic = 0; dynamic < 2; dynamic++) {
    sample s = sample_new(1);
    tauto_builder *b = &s.builder;
    tauto_value *x = convolve(&s, image(&s, 3, dynamic), 8, 3);
    tauto_value *y = dense(&s, EMIT(b, layer_norm, to_tokens(b, x)), 12);
    y = tauto_emit_merge(b, convolve(&s, to_image(b, y, x), 5, 3), 2, 2);
    y = EMIT_TRANSPOSE(b, EMIT(b, gelu, y), 0, 2, 1);
    assert_becomes(&s, y, "Transpose Conv LayerNormalization MatMul Add Conv Gelu");
  }
}

static void a_channel_shuffle_is_one_copy(void **state) {
  for (int dynamic = 0; dynamic < 2; dynamic++) {
    sample s = sample_new(2);
    tauto_value *y = shuffle_channels(&s.builder, convolve(&s, image(&s, 3, dynamic), 12, 3), 3);
    assert_becomes(&s, convolve(&s, EMIT(&s.builder, mul, y, y), 2, 3), "Transpose Conv Transpose Mul Conv Transpose");
  }
}

static void convolutions_read_shuffled_channels_where_they_were_computed(void **state) {
  for (int dynamic = 0; dynamic < 2; dynamic++) {
    sample s = sample_new(18);
    tauto_builder *b = &s.builder;
    tauto_value *y = shuffle_channels(b, convolve(&s, image(&s, 3, dynamic), 10, 3), 2);
    tauto_value *kept = tauto_emit_slice(b, y, 1, 0, 5),
                *changed = convolve(&s, tauto_emit_slice(b, y, 1, 5, 10), 5, 3);
    y = shuffle_channels(b, EMIT_AXIS(b, concat, 1, kept, changed), 2);
    tauto_window w = tauto_window_new(2, TAUTO_CHANNELS_FIRST);
    w.kernel[0] = w.kernel[1] = 2;
    w.groups = 10;
    y = convolve(&s, convolve_in(&s, y, 10, &w), 4, 1);
    assert_becomes(&s, y, "Transpose Conv Slice Slice Concat Conv Slice Slice Concat Conv Conv Transpose");
  }
}

static void a_resize_that_no_convolution_follows_keeps_its_layout(void **state) {
  sample s = sample_new(3);
  assert_becomes(&s, enlarge(&s, image(&s, 3, true), TAUTO_LINEAR, 2), "Resize");
  s = sample_new(3);
  tauto_value *y = enlarge(&s, convolve(&s, image(&s, 3, true), 4, 3), TAUTO_LINEAR, 2);
  assert_becomes(&s, y, "Transpose Conv Transpose Resize");
}

static void a_scale_after_a_reshape_reaches_the_weights(void **state) {
  sample s = sample_new(4);
  tauto_builder *b = &s.builder;
  tauto_value *y = split_axis(b, dense(&s, input(&s, 3, (int64_t[]){2, 5, 8}, 3), 12), 2, 3);
  assert_becomes(&s, EMIT(b, mul, y, sample_weights(&s, 2, (int64_t[]){3, 4}, 1)), "MatMul Add");
}

static void a_transposed_product_of_transposes_is_one_product(void **state) {
  for (int masked = 0; masked < 2; masked++) {
    sample s = sample_new(5);
    tauto_builder *b = &s.builder;
    tauto_value *keys = EMIT_TRANSPOSE(b, input(&s, 3, (int64_t[]){5, 2, 3}, 1), 1, 0, 2);
    tauto_value *queries = EMIT_TRANSPOSE(b, input(&s, 3, (int64_t[]){4, 2, 3}, 1), 1, 2, 0);
    tauto_value *y = EMIT(b, matmul, keys, queries);
    if (masked) y = EMIT(b, add, y, sample_weights(&s, 2, (int64_t[]){5, 4}, 1));
    y = EMIT(b, softmax, EMIT_TRANSPOSE(b, y, 0, 2, 1));
    assert_becomes(&s, y, masked ? "Transpose Transpose MatMul Add Softmax" : "Transpose Transpose MatMul Softmax");
  }
}

static void a_rotary_embedding_swaps_its_halves_in_one_copy(void **state) {
  for (int64_t first = 0; first < 2; first++) {
    sample s = sample_new(19);
    tauto_builder *b = &s.builder;
    tauto_value *x = input(&s, 3, (int64_t[]){2, 5, 6}, 3), *low = tauto_emit_slice(b, x, 2, first, first + 3);
    tauto_value *y = EMIT_AXIS(b, concat, -1, EMIT(b, neg, tauto_emit_slice(b, x, 2, 3, INT64_MAX)), low);
    assert_becomes(&s, y, first ? "Slice Slice Neg Concat" : "Slice Mul");
  }
}

/* ---- Algebra ---- */

static void a_pointwise_layer_goes_before_an_enlargement(void **state) {
  static const char *const expected[] = {[TAUTO_NEAREST] = "Transpose Conv Relu Resize Conv Transpose",
                                         [TAUTO_LINEAR] = "Transpose Conv Resize Relu Conv Transpose",
                                         [TAUTO_CUBIC] = "Transpose Conv Resize Relu Conv Transpose"};
  for (int mode = TAUTO_NEAREST; mode <= TAUTO_CUBIC; mode++) {
    sample s = sample_new(6);
    tauto_value *y = convolve(&s, enlarge(&s, image(&s, 32, true), mode, 3), 5, 1);
    assert_becomes(&s, convolve(&s, EMIT(&s.builder, relu, y), 2, 3), expected[mode]);
  }
}

static void a_layer_of_joined_channels_reads_each_part_at_its_own_size(void **state) {
  static const char *const expected[] = {"Transpose Transpose Conv Resize Conv Add Transpose",
                                         "Transpose Transpose ConvTranspose Conv Add Transpose"};
  for (int wide = 0; wide < 2; wide++) {
    sample s = sample_new(7);
    tauto_builder *b = &s.builder;
    tauto_value *x = EMIT_TRANSPOSE(b, input(&s, 4, (int64_t[]){1, 22, 32, 24}, 0), 0, 2, 1, 3);
    tauto_value *coarse = enlarge(&s, x, TAUTO_NEAREST, 2);
    tauto_value *fine = input(&s, 4, (int64_t[]){1, 3, 44, 48}, 0);
    tauto_value *y = convolve(&s, EMIT_AXIS(b, concat, 1, coarse, fine), 5, wide ? 3 : 1);
    assert_becomes(&s, y, expected[wide]);
  }
}

static void a_resize_to_given_sizes_gets_the_new_channels(void **state) {
  sample s = sample_new(21);
  tauto_builder *b = &s.builder;
  tauto_resize_attrs attrs = {.mode = TAUTO_LINEAR, .coordinate_transformation_mode = TAUTO_ALIGN_CORNERS};
  tauto_value *x = EMIT(b, tanh, convolve(&s, image(&s, 3, false), 32, 3));
  tauto_value *y = convolve(&s, EMIT_ATTRS(b, resize, &attrs, x, NULL, NULL, CONST_INTS(b, 2, 32, 9, 11)), 5, 1);
  assert_becomes(&s, y, "Transpose Conv Tanh Conv Resize Transpose");
}

static void a_pointwise_layer_goes_after_an_average_unless_padding_counts(void **state) {
  static const char *const expected[] = {"Transpose AveragePool Conv Transpose",
                                         "Transpose Conv AveragePool Transpose"};
  for (int padding = 0; padding < 2; padding++) {
    sample s = sample_new(8);
    assert_becomes(&s, halve(&s, convolve(&s, image(&s, 16, true), 32, 1), padding), expected[padding]);
  }
}

static void two_layers_merge_unless_the_first_is_a_bottleneck(void **state) {
  for (int64_t middle = 4; middle <= 16; middle += 12) {
    sample s = sample_new(9);
    tauto_value *y = dense(&s, dense(&s, input(&s, 3, (int64_t[]){2, 5, 12}, 3), middle), 10);
    assert_becomes(&s, y, middle == 4 ? "MatMul Add MatMul Add" : "MatMul Add");
  }
}

static void layers_stay_apart_where_rounding_may_be_relied_on(void **state) {
  enum { FLOORED, WHOLE_WEIGHTS, INFINITE_WEIGHT, HUGE_BIAS, CASES };
  for (int kind = 0; kind < CASES; kind++) {
    sample s = sample_new(10);
    tauto_value *first = dense(&s, input(&s, 3, (int64_t[]){2, 5, 12}, 3), 16), *y = dense(&s, first, 10);
    const tauto_tensor *weights = first->producer->in[0]->producer->in[1]->constant;
    for (int64_t i = 0; kind == WHOLE_WEIGHTS && i < weights->count; i++) tauto_set_real(weights, i, (double)(i % 3));
    if (kind == INFINITE_WEIGHT) tauto_set_real(weights, 5, INFINITY);
    if (kind == HUGE_BIAS) tauto_set_real(first->producer->in[1]->constant, 0, 0x1.8p23);
    assert_becomes(&s, kind == FLOORED ? EMIT(&s.builder, floor, y) : y,
                   kind == FLOORED ? "MatMul Add MatMul Add Floor" : "MatMul Add MatMul Add");
  }
}

static void only_the_selected_token_goes_through_the_last_layers(void **state) {
  for (int dynamic = 0; dynamic < 2; dynamic++) {
    sample s = sample_new(11);
    tauto_builder *b = &s.builder;
    tauto_value *y = input(&s, 3, (int64_t[]){2, 9, 8}, dynamic ? 3 : 0);
    y = EMIT(b, tanh, y);
    y = EMIT(b, add, y, dense(&s, EMIT(b, layer_norm, y), 8));
    y = EMIT_AXIS(b, gather, 1, y, tauto_const_int(b, -1));
    assert_becomes(
        &s, y,
        dynamic ? "Gather Tanh LayerNormalization MatMul Add Add" : "Slice Tanh LayerNormalization MatMul Add Add");
  }
}

static void operands_that_change_nothing_are_dropped(void **state) {
  sample s = sample_new(22);
  tauto_builder *b = &s.builder;
  tauto_value *x = enlarge(&s, image(&s, 3, true), TAUTO_LINEAR, 1), *row = input(&s, 3, (int64_t[]){3, 1, 1}, 0);
  tauto_value *never = tauto_emit_cast(b, CONST_INTS(b, 0), TAUTO_BOOL);
  tauto_value *y = EMIT(b, mul, x, EMIT(b, expand, row, EMIT(b, shape, x)));
  assert_becomes(&s, EMIT(b, where, never, row, y), "Mul");
}

static void a_chopped_convolution_pads_less(void **state) {
  sample s = sample_new(12);
  tauto_window w = tauto_window_new(2, TAUTO_CHANNELS_FIRST);
  w.kernel[1] = 3;
  w.dilation[1] = 2;
  w.begin[1] = w.end[1] = 4;
  tauto_value *y = tauto_emit_slice(&s.builder, convolve_in(&s, image(&s, 3, true), 4, &w), 3, 0, -4);
  assert_becomes(&s, y, "Transpose Conv Transpose");
}

/* A NaN must spoil the same outputs as it does in the graph that was built. */
static void a_nan_reaches_no_further_after_a_rewrite(void **state) {
  for (int64_t kernel = 1; kernel <= 4; kernel++)
    for (int mode = TAUTO_NEAREST; mode <= TAUTO_LINEAR; mode++) {
      sample s = sample_new(13);
      tauto_value *y = convolve(&s, enlarge(&s, image(&s, 32, true), mode, 2), 8, kernel);
      tauto_set_real(&s.inputs[0], 8, NAN);
      sample_finish(&s, halve(&s, convolve(&s, y, 32, 1), 0));
      assert_runs_right(&s);
      sample_free(&s);
    }
}

/* ---- Recognition ---- */

static void pytorchs_group_normalization_is_recognized(void **state) {
  for (int dynamic = 0; dynamic < 2; dynamic++) {
    sample s = sample_new(14);
    assert_becomes(&s, normalize_groups(&s, image(&s, 12, dynamic), 4), "GroupNormalization");
  }
}

static void tensorflows_instance_and_group_normalizations_are_recognized(void **state) {
  for (int grouped = 0; grouped < 2; grouped++) {
    sample s = sample_new(20);
    tauto_builder *b = &s.builder;
    int64_t dims[] = {2, 4, 5, 3, 2};
    tauto_value *x = input(&s, 4 + grouped, dims, 7), *axes = grouped ? CONST_INTS(b, 1, 2, 4) : CONST_INTS(b, 1, 2);
    tauto_value *mean = EMIT(b, reduce_mean, x, axes), *centred = EMIT(b, sub, x, mean);
    tauto_value *variance = EMIT(b, reduce_mean, EMIT(b, mul, centred, centred), axes);
    tauto_value *inverse = EMIT(b, reciprocal, EMIT(b, sqrt, EMIT_SCALAR(b, add, variance, 1e-3)));
    tauto_value *scale = EMIT(b, mul, inverse, sample_weights(&s, 1 + grouped, dims + 3, 1));
    tauto_value *shift = EMIT(b, sub, sample_weights(&s, 1 + grouped, dims + 3, 1), EMIT(b, mul, mean, scale));
    assert_becomes(&s, EMIT(b, add, EMIT(b, mul, x, scale), shift),
                   grouped ? "GroupNormalization Mul Add" : "InstanceNormalization Mul Add");
  }
}

static void rms_normalization_is_recognized_and_hides_no_gelu(void **state) {
  for (int spelling = 0; spelling < 3; spelling++) {
    sample s = sample_new(15);
    tauto_builder *b = &s.builder;
    tauto_value *x = input(&s, 2, (int64_t[]){3, 20}, 1);
    x = EMIT_SCALAR(b, mul, EMIT(b, mul, x, EMIT_SCALAR(b, add, EMIT(b, erf, EMIT_SCALAR(b, div, x, M_SQRT2)), 1)),
                    0.5);
    tauto_value *square = spelling ? EMIT(b, mul, x, x) : EMIT_SCALAR(b, pow, x, 2);
    tauto_value *mean = EMIT_SCALAR(b, add, EMIT(b, reduce_mean, square, CONST_INTS(b, -1)), 1e-6);
    tauto_value *root = EMIT(b, sqrt, mean);
    tauto_value *inverse = spelling ? EMIT(b, reciprocal, root) : EMIT(b, div, tauto_const_like(b, x, 1), root);
    assert_becomes(&s, spelling == 2 ? EMIT(b, div, x, root) : EMIT(b, mul, inverse, x), "Gelu RMSNormalization");
  }
}

static void logarithms_stay_finite_until_the_probability_underflows(void **state) {
  sample s = sample_new(16);
  tauto_builder *b = &s.builder;
  /* Down to -100 both float32 and float64 have a probability, and under the mask neither has. */
  tauto_value *x = EMIT_SCALAR(b, mul, input(&s, 2, (int64_t[]){3, 20}, 1), 25);
  tauto_value *masked = EMIT_AXIS(b, concat, 1, EMIT_SCALAR(b, sub, x, 50), EMIT_SCALAR(b, sub, x, 1e9));
  tauto_value *first = EMIT(b, log, EMIT(b, softmax, masked)), *second = EMIT(b, log, EMIT(b, sigmoid, masked));
  assert_becomes(&s, EMIT_AXIS(b, concat, 0, first, second),
                 "Mul Sub Sub Concat LogSoftmax Where Neg Softplus Neg Where Concat");
}

static void a_softmax_and_a_sloped_swish_are_recognized(void **state) {
  sample s = sample_new(17);
  tauto_builder *b = &s.builder;
  tauto_value *x = input(&s, 3, (int64_t[]){3, 7, 2}, 1), *axis = CONST_INTS(b, 1);
  x = EMIT(b, mul, x, EMIT(b, sigmoid, EMIT_SCALAR(b, mul, x, 1.702)));
  tauto_value *e = EMIT(b, exp, EMIT(b, sub, x, EMIT(b, reduce_max, x, axis)));
  assert_becomes(&s, EMIT(b, div, e, EMIT(b, reduce_sum, e, axis)), "Swish Softmax");
}

static void an_empty_tensor_keeps_its_order_of_nodes(void **state) {
  sample s = sample_new(18);
  tauto_builder *b = &s.builder;
  tauto_value *x = tauto_emit_unsqueeze(b, EMIT(b, tanh, input(&s, 3, (int64_t[]){0, 5, 4}, 0)), 2);
  assert_becomes(&s, EMIT(b, add, x, sample_weights(&s, 2, (int64_t[]){1, 4}, 1)), "Tanh Add");
}

/* ---- Random graphs ---- */

/* A factor of the axis's size, if that is fixed. */
static int64_t random_factor(sample *s, const tauto_value *x, int axis) {
  int64_t factor = tauto_dim_is_fixed(x->type.dims[axis]) ? sample_pick(s, 1, 4) : 1;
  while (x->type.dims[axis].constant % factor) factor--;
  return factor;
}

static tauto_value *random_operand(sample *s, const tauto_value *x) {
  int64_t dims[TAUTO_MAX_RANK];
  for (int axis = 0; axis < x->type.rank; axis++)
    dims[axis] = tauto_dim_is_fixed(x->type.dims[axis]) && sample_pick(s, 0, 1) ? x->type.dims[axis].constant : 1;
  int skipped = (int)sample_pick(s, 0, x->type.rank);
  return sample_weights(s, x->type.rank - skipped, dims + skipped, 1);
}

static tauto_value *random_move(sample *s, tauto_value *x, tauto_value *other) {
  tauto_builder *b = &s->builder;
  int rank = x->type.rank, axis = (int)sample_pick(s, 0, rank - 1), second = (int)sample_pick(s, 0, rank - 1);
  switch (sample_pick(s, 0, 9)) {
    case 0:
    case 1: return rank < 6 ? split_axis(b, x, axis, random_factor(s, x, axis)) : x;
    case 2:
    case 3: return axis + 1 < rank && rank > 2 ? tauto_emit_merge(b, x, axis, 2) : x;
    case 4:
    case 5: return tauto_emit_transpose(b, x, (tauto_ints[]){tauto_perm_moving(rank, axis, second)});
    case 6: return EMIT(b, sub, random_operand(s, x), x);
    case 7: return tauto_type_same_shape(&x->type, &other->type) ? EMIT(b, add, x, other) : EMIT(b, tanh, x);
    case 8: return tauto_dim_is_fixed(x->type.dims[rank - 1]) ? dense(s, x, 2 * sample_pick(s, 1, 4)) : x;
    default: return EMIT_AXIS(b, softmax, axis, x);
  }
}

static tauto_value *random_layer(sample *s, tauto_value *x) {
  tauto_builder *b = &s->builder;
  int64_t number = sample_pick(s, 1, 3), channels = x->type.dims[1].constant;
  switch (sample_pick(s, 0, 8)) {
    case 0: return convolve(s, x, 16 * number, 1);
    case 1: return convolve(s, x, 12 * number, number + 1);
    case 2: {
      tauto_value *large =
          enlarge(s, convolve(s, x, 32, 1), number == 3 ? TAUTO_CUBIC : TAUTO_NEAREST, number == 2 ? 3 : 2);
      return convolve(s, large, 8, sample_pick(s, 1, 4));
    }
    case 3: return halve(s, convolve(s, enlarge(s, x, TAUTO_NEAREST, 2), 32, 1), number == 1);
    case 4: return shuffle_channels(b, x, random_factor(s, x, 1));
    case 5: return to_image(b, dense(s, to_tokens(b, x), 12 * number), x);
    case 6: return tauto_emit_slice(b, x, 1, channels / 2, channels);
    case 7: {
      tauto_depth_attrs attrs = {.blocksize = 2, .mode = TAUTO_CRD};
      return EMIT_ATTRS(b, depth_to_space, &attrs, convolve(s, x, 4 * number, 3));
    }
    default: {
      tauto_value *coarse = convolve(s, x, 32, 1), *fine = enlarge(s, EMIT(b, tanh, x), TAUTO_LINEAR, 2);
      fine = EMIT(b, relu, fine);
      return convolve(s, EMIT_AXIS(b, concat, 1, fine, enlarge(s, coarse, number == 1, 2)), 8, number);
    }
  }
}

static void random_graphs_keep_their_results(void **state) {
  enum { NODES = 10, MOST_ENLARGED = 3 };
  for (uint64_t seed = 0; seed < 600; seed++) {
    sample s = sample_new(seed);
    bool dynamic = seed % 3 == 0;
    int64_t dims[] = {sample_pick(&s, !dynamic, 2), 6, 1, 6};
    dims[2] += 3 * sample_pick(&s, 0, 1);
    tauto_value *values[NODES] = {convolve(&s, input(&s, 4, dims, dynamic ? 0xD : 0), 12, 1)};
    for (int i = 1, layers = 0; i < NODES; i++) {
      tauto_value *x = values[i - 1], *other = values[sample_pick(&s, 0, i - 1)];
      bool is_image = x->type.rank == 4 && tauto_dim_is_fixed(x->type.dims[1]) && x->type.dims[1].constant <= 48;
      bool takes_layer = is_image && layers < MOST_ENLARGED && sample_pick(&s, 0, 2) > (int64_t)(seed % 2);
      values[i] = takes_layer ? random_layer(&s, x) : random_move(&s, x, other);
      layers += takes_layer;
      assert_ok(s.builder.status);
    }
    tauto_value *y = values[NODES - 1];
    int64_t axis = sample_pick(&s, 0, y->type.rank - 1);
    sample_finish(&s,
                  seed % 4 || !dims[0] ? y : EMIT_AXIS(&s.builder, gather, axis, y, tauto_const_int(&s.builder, -1)));
    assert_runs_right(&s);
    sample_free(&s);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(transposes_between_tokens_and_images_cancel),
                                     cmocka_unit_test(a_channel_shuffle_is_one_copy),
                                     cmocka_unit_test(convolutions_read_shuffled_channels_where_they_were_computed),
                                     cmocka_unit_test(a_resize_that_no_convolution_follows_keeps_its_layout),
                                     cmocka_unit_test(a_scale_after_a_reshape_reaches_the_weights),
                                     cmocka_unit_test(a_transposed_product_of_transposes_is_one_product),
                                     cmocka_unit_test(a_rotary_embedding_swaps_its_halves_in_one_copy),
                                     cmocka_unit_test(a_pointwise_layer_goes_before_an_enlargement),
                                     cmocka_unit_test(a_layer_of_joined_channels_reads_each_part_at_its_own_size),
                                     cmocka_unit_test(a_resize_to_given_sizes_gets_the_new_channels),
                                     cmocka_unit_test(a_pointwise_layer_goes_after_an_average_unless_padding_counts),
                                     cmocka_unit_test(two_layers_merge_unless_the_first_is_a_bottleneck),
                                     cmocka_unit_test(layers_stay_apart_where_rounding_may_be_relied_on),
                                     cmocka_unit_test(only_the_selected_token_goes_through_the_last_layers),
                                     cmocka_unit_test(operands_that_change_nothing_are_dropped),
                                     cmocka_unit_test(a_chopped_convolution_pads_less),
                                     cmocka_unit_test(a_nan_reaches_no_further_after_a_rewrite),
                                     cmocka_unit_test(pytorchs_group_normalization_is_recognized),
                                     cmocka_unit_test(tensorflows_instance_and_group_normalizations_are_recognized),
                                     cmocka_unit_test(rms_normalization_is_recognized_and_hides_no_gelu),
                                     cmocka_unit_test(logarithms_stay_finite_until_the_probability_underflows),
                                     cmocka_unit_test(a_softmax_and_a_sloped_swish_are_recognized),
                                     cmocka_unit_test(an_empty_tensor_keeps_its_order_of_nodes),
                                     cmocka_unit_test(random_graphs_keep_their_results)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
