/* The input's bytes choose a valid graph. Optimised, written and read back, and on the engine, it must give what the
 * reference gives. The operators are continuous and keep numbers small, so that a fixed tolerance is fair. */
#include <limits.h>
#include <math.h>
#include <unistd.h>

#include "../c/samples.h"
#include "engine/engine.h"
#include "model/model.h"
#include "passes/optimize.h"
#include "targets.h"

enum { MOST_NODES = 20, MOST_ELEMENTS = 1500, MOST_RANK = 5 };
static const double tolerance = 2e-4, largest_number = 20;

typedef struct {
  sample sample;
  tauto_builder *b;
  tauto_bytes choices;
  tauto_value *values[MOST_NODES + 1];
  int count;
} maker;

/* Both ends included. */
static int64_t choose(maker *m, int64_t low, int64_t high) {
  if (!m->choices.size) return low;
  m->choices.size--;
  return low + *m->choices.data++ % (high - low + 1);
}
#define CHOOSE_FROM(m, list) ((list)[choose(m, 0, (int64_t)TAUTO_COUNT(list) - 1)])

/* The first axis is a dynamic batch, and stays out of all choices. */
static int choose_axis(maker *m, const tauto_value *x) { return (int)choose(m, 1, x->type.rank - 1); }
static int64_t size_of(const tauto_value *x, int axis) { return x->type.dims[axis].constant; }

/* An earlier value of the same shape. */
static tauto_value *peer(maker *m, tauto_value *x) {
  for (int64_t i = choose(m, 0, m->count - 1); i < m->count; i++)
    if (tauto_type_same_shape(&m->values[i]->type, &x->type)) return m->values[i];
  return x;
}

static tauto_value *along(maker *m, const tauto_value *x, int axis) {
  return sample_weights(&m->sample, x->type.rank - axis, (int64_t[MOST_RANK]){size_of(x, axis), 1, 1, 1, 1}, 1);
}

static tauto_value *unary(maker *m, tauto_value *x) {
  static const tauto_op *const ops[] = {
      &tauto_op_relu,     &tauto_op_leaky_relu, &tauto_op_elu,  &tauto_op_sigmoid, &tauto_op_hard_sigmoid,
      &tauto_op_tanh,     &tauto_op_softplus,   &tauto_op_mish, &tauto_op_gelu,    &tauto_op_hard_swish,
      &tauto_op_softsign, &tauto_op_identity,   &tauto_op_neg,  &tauto_op_abs,     &tauto_op_erf};
  return tauto_emit_list(m->b, CHOOSE_FROM(m, ops), NULL, &x, 1);
}

static tauto_value *binary(maker *m, tauto_value *x) {
  static const tauto_op *const ops[] = {&tauto_op_add, &tauto_op_mul, &tauto_op_sub, &tauto_op_max, &tauto_op_min};
  static const double scalars[] = {0, 1, -1, 0.5, 3, 6, 1.0 / 6, M_SQRT1_2};
  int64_t kind = choose(m, 0, 2), side = choose(m, 0, 1);
  tauto_value *in[2] = {x, x};
  in[side] = kind == 0   ? peer(m, x)
             : kind == 1 ? along(m, x, choose_axis(m, x))
                         : tauto_const_like(m->b, x, CHOOSE_FROM(m, scalars));
  return tauto_emit_list(m->b, CHOOSE_FROM(m, ops), NULL, in, 2);
}

static tauto_window choose_window(maker *m, const tauto_value *x) {
  tauto_window w = tauto_window_new(x->type.rank - 2, (tauto_layout)choose(m, 0, 1));
  w.rule = (tauto_pad_rule)choose(m, TAUTO_PAD_EXPLICIT, TAUTO_PAD_SAME_LOWER);
  for (int axis = 0; axis < w.rank; axis++) {
    w.kernel[axis] = choose(m, 1, 4);
    w.stride[axis] = choose(m, 1, 3);
    if (w.rule != TAUTO_PAD_EXPLICIT) continue;
    w.begin[axis] = choose(m, 0, w.kernel[axis] - 1);
    w.end[axis] = choose(m, 0, w.kernel[axis] - 1);
  }
  return w;
}

static tauto_value *convolution(maker *m, tauto_value *x) {
  if (x->type.rank < 3) return NULL;
  tauto_window w = choose_window(m, x);
  int64_t channels = size_of(x, tauto_layout_channel_axis(w.layout, x->type.rank)), terms = 1;
  w.transposed = (int)choose(m, 0, 1);
  w.groups = choose(m, 1, channels);
  if (channels % w.groups) w.groups = 1;
  int64_t each = choose(m, 1, 4), filters = each * w.groups;
  int64_t dims[MOST_RANK] = {w.transposed ? channels : filters, w.transposed ? each : channels / w.groups};
  for (int axis = 0; axis < w.rank; axis++) {
    terms *= dims[2 + axis] = w.kernel[axis];
    w.dilation[axis] = choose(m, 1, 2);
  }
  tauto_value *in[] = {x, sample_weights(&m->sample, x->type.rank, dims, 1 / sqrt((double)(terms * channels))), NULL};
  if (choose(m, 0, 1)) in[2] = sample_weights(&m->sample, 1, &filters, 1);
  return tauto_emit_list(m->b, w.transposed ? &tauto_op_conv_transpose : &tauto_op_conv, &w, in, in[2] ? 3 : 2);
}

static tauto_value *pooling(maker *m, tauto_value *x) {
  if (x->type.rank < 3) return NULL;
  tauto_window w = choose_window(m, x);
  bool average = choose(m, 0, 1);
  w.ceil_mode = w.rule == TAUTO_PAD_EXPLICIT && choose(m, 0, 1);
  w.count_padding = average && choose(m, 0, 1);
  return tauto_emit_list(m->b, average ? &tauto_op_average_pool : &tauto_op_max_pool, &w, &x, 1);
}

static tauto_value *dense(maker *m, tauto_value *x) {
  int64_t dims[] = {size_of(x, x->type.rank - 1), choose(m, 1, 9)};
  return EMIT(m->b, matmul, x, sample_weights(&m->sample, 2, dims, 1 / sqrt((double)dims[0])));
}

static tauto_value *normalization(maker *m, tauto_value *x) {
  int axis = choose_axis(m, x);
  int64_t kind = choose(m, 0, 2), size = size_of(x, axis);
  if (kind)
    return tauto_emit_list(m->b, kind == 1 ? &tauto_op_softmax : &tauto_op_log_softmax, &(tauto_axis_attrs){axis}, &x,
                           1);
  tauto_value *in[5] = {x};
  for (int i = 1; i < 5; i++) in[i] = sample_weights(&m->sample, 1, &size, 1);
  in[4] = EMIT(m->b, exp, in[4]);
  return tauto_emit_list(m->b, &tauto_op_batch_norm, &(tauto_batch_norm_attrs){axis, 1e-3F}, in, 5);
}

static tauto_value *reduction(maker *m, tauto_value *x) {
  static const tauto_op *const ops[] = {&tauto_op_reduce_mean, &tauto_op_reduce_sum, &tauto_op_reduce_max,
                                        &tauto_op_reduce_min};
  tauto_reduce_attrs attrs = {x->type.rank == 2 || choose(m, 0, 1)};
  tauto_value *in[] = {x, CONST_INTS(m->b, choose_axis(m, x))};
  return tauto_emit_list(m->b, CHOOSE_FROM(m, ops), &attrs, in, 2);
}

static tauto_value *transposition(maker *m, tauto_value *x) {
  int from = choose_axis(m, x);
  return tauto_emit_transpose(m->b, x, (tauto_ints[]){tauto_perm_moving(x->type.rank, from, choose_axis(m, x))});
}

/* Joins an axis with the next, or splits it. */
static tauto_value *reshaping(maker *m, tauto_value *x) {
  int at = choose_axis(m, x), rank = 1;
  int64_t dims[MOST_RANK + 1] = {-choose(m, 0, 1)}, factor = choose(m, 0, 3);
  for (int axis = 1; axis < x->type.rank; axis++) {
    int64_t size = size_of(x, axis);
    if (axis == at && !factor && axis + 1 < x->type.rank) size *= size_of(x, ++axis);
    if (axis == at && factor && size % factor == 0) size /= dims[rank++] = factor;
    dims[rank++] = size;
  }
  return tauto_emit_reshape(m->b, x, dims, rank);
}

static tauto_value *padding(maker *m, tauto_value *x) {
  int64_t pads[2 * MOST_RANK] = {0};
  int axis = choose_axis(m, x);
  for (int side = 0; side < 2; side++)
    pads[side * x->type.rank + axis] = choose(m, 0, tauto_min(size_of(x, axis) - 1, 2));
  tauto_pad_attrs attrs = {(int)choose(m, TAUTO_FILL_CONSTANT, TAUTO_FILL_WRAP)};
  return EMIT_ATTRS(m->b, pad, &attrs, x, tauto_const_ints(m->b, pads, 2 * x->type.rank));
}

static tauto_value *slicing(maker *m, tauto_value *x) {
  static const int64_t steps[] = {1, 2, -1, -3};
  int64_t axis = choose_axis(m, x), start = choose(m, -3, 3), end = choose(m, -9, 9), step = CHOOSE_FROM(m, steps);
  return EMIT(m->b, slice, x, CONST_INTS(m->b, start), CONST_INTS(m->b, end), CONST_INTS(m->b, axis),
              CONST_INTS(m->b, step));
}

static tauto_value *joining(maker *m, tauto_value *x) {
  tauto_axis_attrs attrs = {choose_axis(m, x)};
  if (choose(m, 0, 1)) return EMIT_ATTRS(m->b, concat, &attrs, x, peer(m, x));
  return EMIT_ATTRS(m->b, gather, &attrs, x, CONST_INTS(m->b, -1, choose(m, 0, size_of(x, (int)attrs.axis) - 1)));
}

static tauto_value *resizing(maker *m, tauto_value *x) {
  double scales[MOST_RANK] = {1, 1, 1, 1, 1};
  int axis = choose_axis(m, x);
  scales[axis] = (double)choose(m, 2, 3);
  tauto_resize_attrs attrs = {.mode = (int)choose(m, TAUTO_NEAREST, TAUTO_LINEAR), .cubic_coeff_a = -0.75F};
  attrs.nearest_mode = (int)choose(m, TAUTO_ROUND_PREFER_FLOOR, TAUTO_ROUND_CEIL);
  attrs.coordinate_transformation_mode = (int)choose(m, TAUTO_HALF_PIXEL, TAUTO_ASYMMETRIC);
  return EMIT_ATTRS(m->b, resize, &attrs, x, NULL, tauto_const_reals(m->b, TAUTO_FLOAT32, scales, x->type.rank));
}

static bool is_handy(const tauto_value *x) {
  int64_t elements = 1;
  for (int axis = 1; axis < x->type.rank; axis++) elements *= size_of(x, axis);
  return x->type.rank <= MOST_RANK && elements > 0 && elements <= MOST_ELEMENTS;
}

/* A node that does not suit its operand is never read, and goes at the end. */
static void make_graph(maker *m) {
  static tauto_value *(*const makers[])(maker *, tauto_value *) = {
      unary,     binary,        binary,    convolution, convolution, pooling, dense,   normalization,
      reduction, transposition, reshaping, padding,     slicing,     joining, resizing};
  int64_t dims[MOST_RANK] = {2};
  int rank = (int)choose(m, 2, MOST_RANK);
  for (int axis = 1; axis < rank; axis++) dims[axis] = choose(m, 1, 16 - 2 * rank);
  m->sample.batched = true;
  m->values[m->count++] = sample_input(&m->sample, rank, dims);
  for (int tries = 0; tries < MOST_NODES && m->choices.size; tries++) {
    tauto_value *x = m->values[m->count - 1 - (choose(m, 0, 3) == 3 ? choose(m, 0, m->count - 1) : 0)];
    tauto_value *y = CHOOSE_FROM(m, makers)(m, x);
    if (y && is_handy(y)) m->values[m->count++] = y;
    m->b->status = TAUTO_OK;
  }
  tauto_builder_check(m->b, tauto_graph_set_outputs(m->b->graph, &m->values[m->count - 1], (const char *[]){"y"}, 1));
  tauto_graph_prune_all(m->b->graph);
}

/* ---- Comparing ---- */

static tauto_status agrees(const sample *s, const tauto_graph *graph, tauto_engine_options options,
                           const tauto_tensor *truth) {
  tauto_tensor got;
  options.threads = 1;
  TAUTO_TRY(run_graph(graph, options, s->inputs, &got));
  tauto_status status = check_close(&got, truth, tolerance);
  tauto_tensor_release(&got);
  return status;
}

static const tauto_engine_options reference = {.threads = 1, .mode = TAUTO_RUN_WIDE};

static tauto_status agrees_optimized(const sample *s, size_t variety, const tauto_tensor *truth) {
  tauto_graph *graph;
  TAUTO_TRY(tauto_graph_copy(s->builder.graph, NULL, &graph));
  tauto_status status = tauto_optimize(graph, (tauto_layout)(variety % 2), variety % 5 == 0);
  if (status == TAUTO_OK) status = agrees(s, graph, reference, truth);
  tauto_graph_free(graph);
  return status;
}

static tauto_status agrees_written(const sample *s, tauto_convert_options options, const char *scratch,
                                   const tauto_tensor *truth) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/written", scratch);
  tauto_graph *graph = s->builder.graph;
  tauto_model source = {.read = graph, .sized = graph, .graph = graph, .origin = {&tauto_format_keras, "random"}},
              *reread;
  options.struct_size = sizeof options;
  options.no_verify = true;
  tauto_status status = tauto_model_convert(&source, path, &options, NULL);
  if (status != TAUTO_OK) return status == TAUTO_UNSUPPORTED ? TAUTO_OK : status;
  status = tauto_model_read(path, NULL, &reread);
  unlink(path);
  TAUTO_TRY(status);
  status = agrees(s, reread->graph, reference, truth);
  tauto_model_free(reread);
  return status;
}

static tauto_status compare(const sample *s, size_t variety, const char *scratch, const tauto_tensor *truth) {
  for (int64_t i = 0; i < truth->count; i++)
    if (!(fabs(tauto_get_real(truth, i)) < largest_number)) return TAUTO_OK;
  int opset = 9 + (int)(variety % 15);
  TAUTO_TRY_IN(agrees_optimized(s, variety, truth), "optimised");
  TAUTO_TRY_IN(agrees(s, s->builder.graph, (tauto_engine_options){.isa = "portable"}, truth), "on the engine");
  TAUTO_TRY_IN(agrees_written(s, (tauto_convert_options){.opset = opset}, scratch, truth), "in opset %d", opset);
  TAUTO_TRY_IN(agrees_written(s, (tauto_convert_options){.format = "graphdef"}, scratch, truth), "as a GraphDef");
  TAUTO_TRY_IN(agrees_written(s, (tauto_convert_options){.format = "tflite"}, scratch, truth), "as TFLite");
  return TAUTO_OK;
}

/* The graph is valid, so every failure is a finding. */
tauto_status fuzz_graphs(tauto_bytes input, const char *scratch) {
  maker m = {sample_new(1), &m.sample.builder, input};
  size_t variety = (size_t)choose(&m, 0, UINT8_MAX);
  tauto_tensor truth = {0};
  make_graph(&m);
  tauto_status status = m.b->status;
  if (status == TAUTO_OK) status = run_graph(m.b->graph, reference, m.sample.inputs, &truth);
  if (status == TAUTO_OK) status = compare(&m.sample, variety, scratch, &truth);
  tauto_tensor_release(&truth);
  sample_free(&m.sample);
  return status == TAUTO_OK ? TAUTO_OK : TAUTO_INTERNAL;
}
