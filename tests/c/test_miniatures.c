/* Miniatures must never agree where the whole graphs differ. */
#include "samples.h"
#include "testing.h"
#include "verify/models/miniature.h"
#include "verify/verify.h"

enum { SEEDS = 400, LAYERS = 4, CHANNELS = 2 };

/* Each layer has a twist: a small change of its meaning, which some sizes hide. */
static tauto_value *window_layer(sample *s, tauto_value *x, bool twisted) {
  tauto_builder *b = &s->builder;
  tauto_window w = tauto_window_new(2, TAUTO_CHANNELS_FIRST);
  int64_t kind = sample_pick(s, 0, 3), twist = sample_pick(s, 0, 3), axis = sample_pick(s, 0, 1);
  bool pools = kind > 1;
  w.transposed = kind == 1;
  for (int i = 0; i < 2; i++) {
    w.kernel[i] = sample_pick(s, 1, 5);
    w.stride[i] = sample_pick(s, 1, 3);
    w.dilation[i] = kind == 0 && w.stride[i] == 1 ? sample_pick(s, 1, 6) : 1;
    w.begin[i] = w.end[i] = (tauto_window_span(&w, i) - 1) / 2;
  }
  if (kind == 0 && sample_pick(s, 0, 1)) {
    x = EMIT(b, pad, x, CONST_INTS(b, 0, 0, w.begin[0], w.begin[1], 0, 0, w.end[0], w.end[1]));
    w.begin[0] = w.begin[1] = w.end[0] = w.end[1] = 0;
  }
  if (twisted && twist == 0) w.rule = TAUTO_PAD_SAME;
  if (twisted && twist == 1 && w.end[axis]) w.begin[axis]++, w.end[axis]--;
  if (twisted && twist == 2) w.count_padding = kind == 2;
  if (pools) return tauto_emit_list(b, kind == 2 ? &tauto_op_average_pool : &tauto_op_max_pool, &w, &x, 1);
  tauto_value *weights = sample_weights(s, 4, (int64_t[]){CHANNELS, CHANNELS, w.kernel[0], w.kernel[1]}, 1);
  if (twisted && twist > 1) tauto_set_real(weights->constant, twist == 2 ? 0 : weights->constant->count - 1, 0);
  return tauto_emit_list(b, w.transposed ? &tauto_op_conv_transpose : &tauto_op_conv, &w, VALUE_LIST(x, weights));
}

static tauto_value *any_layer(sample *s, tauto_value *x, bool twisted) {
  tauto_builder *b = &s->builder;
  int64_t height = x->type.dims[2].constant, width = x->type.dims[3].constant, amount = sample_pick(s, 1, 3);
  switch (sample_pick(s, 0, 7)) {
    case 0: {
      tauto_resize_attrs attrs = {.mode = TAUTO_LINEAR,
                                  .coordinate_transformation_mode = twisted ? TAUTO_ASYMMETRIC : TAUTO_HALF_PIXEL};
      return EMIT_ATTRS(b, resize, &attrs, x, NULL, NULL, CONST_INTS(b, 1, CHANNELS, 2 * height, width));
    }
    case 1: {
      tauto_pad_attrs attrs = {.mode = twisted ? TAUTO_FILL_EDGE : TAUTO_FILL_REFLECT};
      return EMIT_ATTRS(b, pad, &attrs, x, CONST_INTS(b, 0, 0, amount, 0, 0, 0, 0, amount));
    }
    case 2: return EMIT(b, slice, x, CONST_INTS(b, 1 + twisted), CONST_INTS(b, twisted - 2), CONST_INTS(b, 3));
    case 3: {
      /* The twist lies in the middle, which a miniature would leave out. */
      tauto_value *offsets = sample_weights(s, 2, (int64_t[]){amount == 1 ? height : 1, 1}, 1);
      if (twisted) tauto_set_real(offsets->constant, offsets->constant->count / 2, 2);
      return EMIT_RESHAPE(b, EMIT_RESHAPE(b, EMIT(b, add, x, offsets), CHANNELS, height, width), 1, CHANNELS, height,
                          width);
    }
    default: return window_layer(s, x, twisted);
  }
}

/* Gives false if the image has shrunk away. */
static bool build(sample *s, int64_t twisted_layer) {
  tauto_value *x = sample_input(s, 4, (int64_t[]){1, CHANNELS, sample_pick(s, 40, 70), sample_pick(s, 40, 70)});
  for (int layer = 0; x && layer < LAYERS; layer++) x = any_layer(s, x, layer == twisted_layer);
  if (x && sample_pick(s, 0, 3) == 0) x = EMIT(&s->builder, reduce_mean, x, CONST_INTS(&s->builder, 2, 3));
  if (x) sample_finish(s, x);
  return x && tauto_type_elements(&x->type) > 0;
}

/* Given inputs keep a comparison from making miniatures of its own. */
static bool agree(const tauto_graph *a, const tauto_graph *b, const tauto_tensor *inputs) {
  tauto_diagnosis found = {0};
  assert_ok(
      tauto_compare_graphs(a, b, &(tauto_verify_settings){.inputs = inputs, .light = true, .threads = 1}, &found));
  bool same = found.verdict == TAUTO_SAME;
  tauto_diagnosis_free(&found);
  return same;
}

typedef struct {
  int pairs, shrunk, caught;
} counts;

static void check_pair(const sample *a, const sample *b, bool twisted, counts *seen) {
  const tauto_graph *graphs[] = {a->builder.graph, b->builder.graph};
  tauto_graph *miniatures[2] = {0};
  tauto_port_pairs ports = {0};
  tauto_diagnosis unused = {0};
  assert_ok(tauto_pair_ports(graphs[0], graphs[1], &(tauto_verify_settings){.light = true}, &ports, &unused));
  assert_ok(tauto_make_miniatures(&ports, graphs, miniatures));
  seen->pairs += !twisted;
  if (*miniatures) {
    bool small = agree(miniatures[0], miniatures[1], NULL);
    assert_true(twisted ? !small || agree(graphs[0], graphs[1], a->inputs) : small);
    seen->caught += !small;
    seen->shrunk +=
        !twisted && 2 * tauto_type_elements(&miniatures[0]->inputs.items[0]->type) < (double)a->inputs->count;
  }
  tauto_graph_free(miniatures[0]);
  tauto_graph_free(miniatures[1]);
  tauto_arena_free(&ports.arena);
  tauto_diagnosis_free(&unused);
}

static void a_twist_shows_in_the_miniatures_if_it_shows_in_the_whole(void **state) {
  counts seen = {0};
  for (uint64_t seed = 0; seed < SEEDS; seed++) {
    sample a = sample_new(seed), b = sample_new(seed);
    int64_t twisted_layer = (int64_t)(seed % (LAYERS + 1));
    if (build(&a, LAYERS) && build(&b, twisted_layer)) check_pair(&a, &b, twisted_layer < LAYERS, &seen);
    sample_free(&a);
    sample_free(&b);
  }
  assert_true(4 * seen.shrunk > 3 * seen.pairs);
  assert_true(3 * seen.caught > SEEDS);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_twist_shows_in_the_miniatures_if_it_shows_in_the_whole)};
  return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
