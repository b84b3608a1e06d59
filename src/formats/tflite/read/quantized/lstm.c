/* The LSTM of int8 inputs and weights, whose gates and memory have 16 bits. */
#include "formats/tflite/read/core/cell.h"
#include "formats/tflite/read/core/tensors.h"
#include "formats/tflite/read/quantized/readers.h"
#include "formats/tflite/read/quantized/scales.h"
#include "ops/quantized/fixed_point.h"

/* Of the operator's intermediate tensors, the last has the quantisation of the result before any projection. If
 * the gates are normalised, the others have that of each gate's sum before then. */
enum { INTERMEDIATES = 5, SUM_WHOLE = 3, MOST_MEMORY_WHOLE = 6 };
/* A gate's sum is in Q3, and the gate itself in Q0. */
static const tauto_quantization sum_scale = {.scale = 0x1p-12}, gate_scale = {.scale = 0x1p-15};

typedef struct {
  lite_cell cell;
  tauto_quantization hidden, output, memory, sums[LITE_GATES];
  tauto_value *sigmoid, *tanh, *memory_tanh; /* tables */
} integer_lstm;

static tauto_quantized_attrs from_to(tauto_quantization x, tauto_dtype to, tauto_quantization y) {
  tauto_quantized_attrs attrs = tauto_quantized_attrs_for(to, y);
  attrs.x = x;
  attrs.factor_in_float32 = true;
  return attrs;
}

static double weight_scale(lite_call *c, int position, tauto_dtype dtype) {
  if (c->in[position]->type.dtype != dtype)
    (void)LITE_REFUSE(c, "with weights of %s", tauto_dtype_name(c->in[position]->type.dtype));
  return tauto_lite_quantization(c, c->in_tensors[position]).scale;
}

/* The scale of each row of the stacked weights. */
static tauto_value *stacked_scales(lite_call *c, lite_operands gates) {
  tauto_value *parts[LITE_GATES];
  for (int i = 0; i < gates.count; i++) {
    tauto_value *scale = tauto_const_scalar(c->b, TAUTO_FLOAT32, weight_scale(c, gates.first + i, TAUTO_INT8));
    parts[i] = EMIT(c->b, expand, scale, tauto_emit_size(c->b, c->in[gates.first + i], 0, 1));
  }
  return tauto_emit_list(c->b, &tauto_op_concat, &(tauto_axis_attrs){0}, parts, gates.count);
}

static tauto_value *dense(lite_call *c, tauto_quantized_attrs attrs, tauto_value *x, tauto_value *const *weights) {
  attrs.gemm = tauto_gemm_by_rows;
  return tauto_lite_by_rows(c->b, &tauto_op_quantized_gemm, &attrs, x, weights);
}

/* Gives the products for all the gates, each in the scale of its sum. */
static tauto_value *gate_products(lite_call *c, const integer_lstm *l, tauto_quantized_attrs attrs, tauto_value *x,
                                  lite_operands weights, tauto_value *bias) {
  if (!tauto_lite_gate_norm(c, LITE_FORGET_GATE))
    return dense(c, attrs, x, (tauto_value *[]){tauto_lite_stacked(c, weights), stacked_scales(c, weights), bias});
  tauto_value *parts[LITE_GATES];
  for (int i = 0; i < weights.count; i++) {
    attrs.y = l->sums[tauto_lite_first_gate(c) + i];
    attrs.other.scale = weight_scale(c, weights.first + i, TAUTO_INT8);
    parts[i] = dense(c, attrs, x, (tauto_value *[]){c->in[weights.first + i], NULL, NULL});
  }
  return tauto_emit_list(c->b, &tauto_op_concat, &(tauto_axis_attrs){.axis = -1}, parts, weights.count);
}

static tauto_value *drive(lite_call *c, const lite_cell *cell, tauto_value *x) {
  tauto_quantized_attrs attrs = from_to(tauto_lite_quantization(c, c->in_tensors[0]), TAUTO_INT16, sum_scale);
  return gate_products(c, (const integer_lstm *)cell, attrs, x, cell->weights, cell->bias);
}

/* Adds levels of one scale, and clamps them to 16 bits, or to a limit on both sides if that is positive. */
static tauto_value *add(tauto_builder *b, tauto_value *x, tauto_value *y, int64_t limit) {
  tauto_value *sum = EMIT(b, add, tauto_emit_cast(b, x, TAUTO_INT32), tauto_emit_cast(b, y, TAUTO_INT32));
  sum = limit > 0 ? tauto_emit_clip(b, sum, (double)-limit, (double)limit)
                  : tauto_emit_clip(b, sum, INT16_MIN, INT16_MAX);
  return tauto_emit_cast(b, sum, TAUTO_INT16);
}

/* A term of a sum, which may be far beyond the sum's range. */
static tauto_quantized_attrs term_of(tauto_quantization x) {
  tauto_quantized_attrs attrs = from_to(x, TAUTO_INT32, sum_scale);
  attrs.high = UINT16_MAX;
  attrs.low = -attrs.high;
  return attrs;
}

static tauto_quantized_attrs curve(tauto_table_function function, tauto_quantization x) {
  tauto_quantized_attrs attrs = from_to(x, TAUTO_INT16, gate_scale);
  attrs.function = (int)function;
  return attrs;
}

static tauto_value *normalized(lite_call *c, const integer_lstm *l, int gate, tauto_value *sum) {
  if (!tauto_lite_gate_norm(c, gate)) return sum;
  tauto_quantized_attrs attrs = from_to(l->sums[gate], TAUTO_INT16, sum_scale);
  attrs.other.scale = weight_scale(c, LITE_LSTM_NORMS + gate, TAUTO_INT16);
  return EMIT_ATTRS(c->b, quantized_gate_norm, &attrs, sum, tauto_lite_gate_norm(c, gate), c->in[LITE_LSTM_B + gate]);
}

static tauto_value *open_gate(lite_call *c, const integer_lstm *l, int gate, tauto_value *sum, tauto_value *memory) {
  int peephole = tauto_lite_peephole_of(gate);
  if (c->in[peephole]) {
    tauto_quantized_attrs attrs = term_of(l->memory);
    attrs.y = l->sums[gate];
    attrs.other.scale = weight_scale(c, peephole, TAUTO_INT16);
    sum = add(c->b, sum, EMIT_ATTRS(c->b, quantized_mul, &attrs, memory, c->in[peephole]), 0);
  }
  tauto_quantized_attrs attrs = curve(TAUTO_TABLE_SIGMOID, sum_scale);
  return EMIT_ATTRS(c->b, quantized_function, &attrs, normalized(c, l, gate, sum), l->sigmoid);
}

static tauto_value *tanh_of(tauto_builder *b, tauto_value *x, tauto_quantization scale, tauto_value *table) {
  tauto_quantized_attrs attrs = curve(TAUTO_TABLE_TANH, scale);
  return EMIT_ATTRS(b, quantized_function, &attrs, x, table);
}

/* The share of x that a gate lets into the memory. The scales are powers of two, so this is a shift. */
static tauto_value *admitted(tauto_builder *b, const integer_lstm *l, tauto_value *gate, tauto_value *x,
                             tauto_quantization scale) {
  tauto_quantized_attrs attrs = from_to(gate_scale, TAUTO_INT16, l->memory);
  attrs.other = scale;
  attrs.rescale = TAUTO_RESCALE_FLOAT64;
  return EMIT_ATTRS(b, quantized_mul, &attrs, gate, x);
}

/* A limit counts levels from 0, and not from the zero point. It is 0 if there is none. */
static int64_t limit_of(const lite_call *c, size_t field, double scale, int64_t most) {
  return (int64_t)fminf(fmaxf(tauto_lite_float(c, field) / (float)scale, 0), (float)most);
}

static tauto_value *project(lite_call *c, const integer_lstm *l, tauto_value *hidden) {
  tauto_quantized_attrs attrs = from_to(l->hidden, TAUTO_INT8, l->output);
  attrs.other.scale = weight_scale(c, LITE_LSTM_PROJECTION, TAUTO_INT8);
  int64_t limit = limit_of(c, LITE_LSTM_PROJ_CLIP, tauto_lite_levels(c, 0).y.scale, INT8_MAX);
  if (limit) attrs.low = -limit, attrs.high = limit;
  return dense(c, attrs, hidden, (tauto_value *[]){c->in[LITE_LSTM_PROJECTION], NULL, c->in[LITE_LSTM_PROJECTION + 1]});
}

static void advance(lite_call *c, const lite_cell *cell, tauto_value *driven, tauto_value **states) {
  const integer_lstm *l = (const integer_lstm *)cell;
  tauto_builder *b = c->b;
  int first = tauto_lite_first_gate(c), count = LITE_GATES - first;
  tauto_value *all = gate_products(c, l, term_of(l->output), states[0], cell->recurrent_weights, NULL);
  all = add(b, driven, all, 0);
  tauto_node *sums =
      tauto_emit_node(b, &tauto_op_split, &(tauto_split_attrs){.axis = 1, .num_outputs = count}, &all, 1, count);
  if (!sums) return;
  tauto_value *forget = open_gate(c, l, LITE_FORGET_GATE, sums->out[LITE_FORGET_GATE - first], states[1]);
  tauto_value *input = first ? tauto_emit_subtract_from(b, INT16_MAX, forget)
                             : open_gate(c, l, LITE_INPUT_GATE, sums->out[LITE_INPUT_GATE], states[1]);
  tauto_value *kept = admitted(b, l, forget, states[1], l->memory);
  tauto_value *candidate =
      tanh_of(b, normalized(c, l, LITE_CELL_GATE, sums->out[LITE_CELL_GATE - first]), sum_scale, l->tanh);
  states[1] = add(b, kept, admitted(b, l, input, candidate, gate_scale),
                  limit_of(c, LITE_LSTM_CELL_CLIP, l->memory.scale, INT16_MAX));
  tauto_quantized_attrs to_hidden = from_to(gate_scale, TAUTO_INT8, l->hidden);
  to_hidden.other = gate_scale;
  states[0] = EMIT_ATTRS(b, quantized_mul, &to_hidden,
                         open_gate(c, l, LITE_OUTPUT_GATE, sums->out[LITE_OUTPUT_GATE - first], states[1]),
                         tanh_of(b, states[1], l->memory, l->memory_tanh));
  if (c->in[LITE_LSTM_PROJECTION]) states[0] = project(c, l, states[0]);
}

static int64_t curve_entry(const tauto_quantized_attrs *attrs, const void *whole, int64_t level) {
  return (attrs->function == TAUTO_TABLE_TANH ? tauto_fixed_tanh : tauto_fixed_sigmoid)(level, *(const int *)whole, 16);
}

static tauto_value *table_of(lite_call *c, tauto_table_function function, int whole) {
  tauto_quantized_attrs attrs = curve(function, sum_scale);
  return tauto_lite_table(c, &attrs, curve_entry, &whole);
}

static tauto_quantization intermediate(lite_call *c, tauto_flat_vector intermediates, size_t at) {
  return tauto_lite_quantization(c, tauto_flat_table_at(c->all_tensors, (size_t)tauto_flat_int_at(intermediates, at)));
}

tauto_value *tauto_lite_quantized_lstm(lite_call *c) {
  tauto_flat_vector intermediates = tauto_flat_list(c->table, LITE_OPERATOR_INTERMEDIATES, LITE_INT);
  integer_lstm l = {.cell = {.drive = drive, .advance = advance}};
  if (!tauto_lite_open_lstm(c, &l.cell)) return NULL;
  if (c->in[0]->type.dtype != TAUTO_INT8 || c->out_type != TAUTO_INT8 || intermediates.count != INTERMEDIATES ||
      c->in[LITE_LSTM_H]->type.dtype != TAUTO_INT8 || c->in[LITE_LSTM_C]->type.dtype != TAUTO_INT16)
    return LITE_REFUSE(c, "of quantised data other than int8 with gates of 16 bits");
  l.hidden = intermediate(c, intermediates, INTERMEDIATES - 1);
  /* Before a projection the kernel counts from the opposite zero point, which shows only where levels saturate. */
  if (c->in[LITE_LSTM_PROJECTION]) l.hidden.zero = -l.hidden.zero;
  for (int gate = tauto_lite_first_gate(c); gate < LITE_GATES; gate++)
    l.sums[gate] = tauto_lite_gate_norm(c, gate) ? intermediate(c, intermediates, (size_t)gate) : sum_scale;
  l.output = tauto_lite_quantization(c, c->in_tensors[LITE_LSTM_H]);
  int exponent;
  if (!tauto_lite_is_power_of_two(tauto_lite_quantization(c, c->in_tensors[LITE_LSTM_C]).scale, &exponent) ||
      exponent < -15 || exponent > MOST_MEMORY_WHOLE - 15)
    return LITE_REFUSE(c, "with such a scale for its memory");
  l.memory.scale = ldexp(1, exponent);
  l.sigmoid = table_of(c, TAUTO_TABLE_SIGMOID, SUM_WHOLE);
  l.tanh = table_of(c, TAUTO_TABLE_TANH, SUM_WHOLE);
  l.memory_tanh = 15 + exponent == SUM_WHOLE ? l.tanh : table_of(c, TAUTO_TABLE_TANH, 15 + exponent);
  return tauto_lite_run_lstm(c, &l.cell);
}
