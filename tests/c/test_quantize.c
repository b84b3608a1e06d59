/* The kernels of QuantizeLinear and DequantizeLinear, which must give the very bits of the reference. */
#include <math.h>

#include "families/families.h"
#include "kernels/dispatch.h"
#include "testing.h"

static void check_kernel(void *context, const tauto_step_report *report) {
  assert_string_equal(report->kernel, "expression");
}

static tauto_value *random_node(sample *s) {
  static const tauto_dtype types[] = {TAUTO_INT32, TAUTO_UINT8, TAUTO_INT8, TAUTO_UINT16, TAUTO_INT16};
  tauto_dtype dtype = ONE_OF(s, types);
  bool quantizes = dtype != TAUTO_INT32 && chance(s, 2), by_axis = chance(s, 2), ties = chance(s, 2);
  tauto_tensor shape = random_shape(s, 1);
  tauto_axis_attrs attrs = {.axis = sample_pick(s, -shape.rank, shape.rank - 1)};
  const int64_t *length = &shape.dims[tauto_axis_of(attrs.axis, shape.rank)];
  tauto_value *in[3] = {sample_typed_input(s, quantizes ? TAUTO_FLOAT32 : dtype, shape.rank, shape.dims)};
  for (int64_t i = 0; quantizes && ties && i < s->inputs[0].count; i++)
    tauto_set_real(s->inputs, i, round(tauto_get_real(s->inputs, i) * 512) / 512);
  in[1] = sample_input(s, by_axis, length);
  for (int64_t i = 0; i < s->inputs[1].count; i++) /* small enough for some results to saturate */
    tauto_set_real(&s->inputs[1], i,
                   ties ? 1.0 / 256 : ldexp(tauto_get_real(&s->inputs[1], i), (int)-sample_pick(s, 4, 24)));
  int count = chance(s, 4) ? 2 : 3;
  if (count == 3) in[2] = sample_typed_input(s, dtype, by_axis, length);
  return tauto_emit_list(&s->builder, quantizes ? &tauto_op_quantize_linear : &tauto_op_dequantize_linear, &attrs, in,
                         count);
}

static void check_against_the_reference(const sample *s, const char *isa) {
  const tauto_node *node = s->builder.graph->results->in[0]->producer;
  tauto_tensor shape = tauto_shape_of(node->out[0]), expected, got;
  assert_ok(tauto_tensor_new(&expected, shape.dtype, shape.rank, shape.dims));
  assert_ok(node->op->reference(&(tauto_call){.node = node, .in = s->inputs, .out = &expected}));
  tauto_engine *engine;
  assert_ok(tauto_engine_new(s->builder.graph, &(tauto_engine_options){.threads = 2, .isa = isa}, &engine));
  assert_ok(tauto_engine_run(engine, s->inputs, &got, &(tauto_observer){.step = check_kernel}));
  assert_true(tauto_tensor_equal(&got, &expected));
  tauto_engine_free(engine);
  tauto_tensor_release(&got);
  tauto_tensor_release(&expected);
}

static void every_instruction_set_gives_the_bits_of_the_reference(void **state) {
  static const char *const names[] = {"avx512", "avx2", "neon", "portable"};
  for (uint64_t seed = 0; seed < 300; seed++) {
    sample s = sample_new(seed);
    s.poisoned = seed % 3 == 0;
    sample_finish(&s, random_node(&s));
    assert_ok(s.builder.status);
    tauto_isa isa;
    for (size_t i = 0; i < TAUTO_COUNT(names); i++)
      if (tauto_isa_select(names[i], &isa) == TAUTO_OK) check_against_the_reference(&s, names[i]);
    sample_free(&s);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(every_instruction_set_gives_the_bits_of_the_reference)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
