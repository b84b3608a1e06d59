/* The discrete Fourier transform. The last axis holds a real part, and perhaps an imaginary one. */
#include "base/interrupt.h"
#include "ops/algebra/fft.h"
#include "ops/core/elements.h"
#include "ops/core/ranges.h"
#include "ops/ops.h"

static bool gives_reals(const tauto_dft_attrs *attrs) { return attrs->inverse && attrs->onesided; }

static tauto_dim length_of(tauto_symbols *symbols, const tauto_node *node, int axis) {
  tauto_dim size = node->in[0]->type.dims[axis];
  if (!tauto_node_input(node, TAUTO_DFT_LENGTH))
    return gives_reals(node->attrs) ? tauto_dim_mul(symbols, tauto_dim_plus(size, -1), tauto_dim_of(2)) : size;
  tauto_contents given = tauto_contents_of(node->in[TAUTO_DFT_LENGTH]);
  return given.count == 1 ? given.at[0] : tauto_dim_unknown();
}

/* -1 if it is not known. */
static tauto_status find_axis(const tauto_node *node, int *axis) {
  int rank = node->in[0]->type.rank;
  tauto_ints given = {.count = 1, .at = {-2}};
  *axis = -1;
  if (tauto_node_input(node, TAUTO_DFT_AXIS) && !tauto_ints_of(node->in[TAUTO_DFT_AXIS], &given)) return TAUTO_OK;
  TAUTO_TRY(tauto_axis_resolve(given.at[0], rank, axis));
  TAUTO_VALID(given.count == 1 && *axis < rank - 1, "the axis must be one number, and not the last axis");
  return TAUTO_OK;
}

static tauto_status infer(tauto_symbols *symbols, tauto_node *node) {
  const tauto_dft_attrs *attrs = node->attrs;
  const tauto_type *x = &node->in[0]->type;
  tauto_type *y = &node->out[0]->type;
  TAUTO_VALID(x->rank >= 2 && (x->dims[x->rank - 1].sum || x->dims[x->rank - 1].constant == 1 ||
                               x->dims[x->rank - 1].constant == 2),
              "%s holds neither real nor complex numbers", tauto_type_show(x).chars);
  int axis;
  TAUTO_TRY(find_axis(node, &axis));
  *y = axis < 0 ? tauto_type_unsized(x->dtype, x->rank) : *x;
  y->dims[x->rank - 1] = tauto_dim_of(gives_reals(attrs) ? 1 : 2);
  if (axis < 0) return TAUTO_OK;
  tauto_dim length = length_of(symbols, node, axis);
  TAUTO_VALID(length.sum || length.constant > 0, "the length of the transform is not positive");
  y->dims[axis] =
      attrs->onesided && !attrs->inverse ? tauto_dim_plus(tauto_dim_floor_div(symbols, length, 2), 1) : length;
  return TAUTO_OK;
}

typedef struct {
  const tauto_call *call;
  tauto_fft fft;
  int64_t in_size, out_size, step; /* of the axis, in complex or real numbers */
  tauto_complex *memory;           /* the transform's room for each worker */
} transform_job;

/* An inverse transform is a forward one between two conjugations. Half a spectrum is completed by its mirror image. */
TAUTO_SPECIALIZED void load_signal(const transform_job *j, tauto_dtype dtype, int64_t first, tauto_complex *signal) {
  const tauto_dft_attrs *attrs = j->call->node->attrs;
  tauto_elements x = tauto_elements_as(j->call->in, dtype);
  int64_t parts = x.tensor->dims[x.tensor->rank - 1], length = j->fft.length, step = j->step * parts;
  int64_t own = gives_reals(attrs) ? length / 2 + 1 : length, given = tauto_min(own, j->in_size);
  double sign = attrs->inverse ? -1 : 1;
  for (int64_t i = 0, at = first * parts; i < given; i++, at += step)
    signal[i] = (tauto_complex){tauto_real_at(x, at), parts == 2 ? sign * tauto_real_at(x, at + 1) : 0};
  for (int64_t i = given; i < own; i++) signal[i] = (tauto_complex){0};
  for (int64_t i = own; i < length; i++) signal[i] = tauto_conjugate(signal[length - i]);
}

TAUTO_SPECIALIZED void transform_line(const transform_job *j, tauto_dtype dtype, int64_t line, tauto_complex *memory) {
  tauto_elements y = tauto_elements_as(j->call->out, dtype);
  int64_t parts = y.tensor->dims[y.tensor->rank - 1], slab = line / j->step * j->step, count = j->out_size;
  bool inverse = ((const tauto_dft_attrs *)j->call->node->attrs)->inverse;
  tauto_complex divisor = {(double)j->fft.length, -(double)j->fft.length};
  load_signal(j, dtype, slab * j->in_size + line - slab, memory);
  const tauto_complex *spectrum = tauto_fft_run(&j->fft, memory);
  for (int64_t i = 0, at = (slab * count + line - slab) * parts, step = j->step * parts; i < count; i++, at += step) {
    tauto_complex bin = (inverse ? spectrum[i] / divisor : spectrum[i]) + 0.0; /* which turns -0 into 0 */
    tauto_put_real(y, at, bin[0]);
    if (parts == 2) tauto_put_real(y, at + 1, bin[1]);
  }
}

static bool transform_lines(const void *context, int64_t first, int64_t end, int worker) {
  const transform_job *j = context;
  tauto_complex *memory = j->memory + worker * tauto_fft_room(&j->fft);
  for (int64_t line = first; line < end && tauto_interrupt_check() == TAUTO_OK; line++) {
    if (j->call->in->dtype == TAUTO_FLOAT32)
      transform_line(j, TAUTO_FLOAT32, line, memory);
    else
      transform_line(j, TAUTO_UNDEFINED, line, memory);
  }
  return true;
}

static tauto_status dft(const tauto_call *call) {
  const tauto_tensor *y = call->out;
  int axis;
  TAUTO_TRY(find_axis(call->node, &axis));
  transform_job j = {.call = call,
                     .in_size = call->in->dims[axis],
                     .out_size = y->dims[axis],
                     .step = tauto_product(y->dims + axis + 1, y->rank - axis - 2)};
  TAUTO_TRY(tauto_fft_open(&j.fft, length_of(NULL, call->node, axis).constant));
  int64_t lines = tauto_product(y->dims, axis) * j.step, room = tauto_fft_room(&j.fft);
  j.memory = tauto_alloc(lines > 1 ? (size_t)tauto_threads_count(call->threads) : 1, (size_t)room * sizeof *j.memory);
  bool done = j.memory && tauto_for_ranges(call, lines, room, transform_lines, &j);
  tauto_free(j.memory);
  tauto_fft_close(&j.fft);
  TAUTO_NEED_MEMORY(done);
  return tauto_interrupt_check();
}

static double steps(const tauto_node *node) {
  int axis = -1;
  if (node->out[0]->type.rank < 0 || find_axis(node, &axis) != TAUTO_OK || axis < 0) return 1;
  tauto_dim size = node->out[0]->type.dims[axis];
  return (double)(1 + tauto_fft_steps(size.sum ? 1 : length_of(node->out[0]->graph->symbols, node, axis).constant));
}

const tauto_op tauto_op_dft = {
    .name = "DFT",
    .least_inputs = 1,
    .most_inputs = 3,
    .dtypes = TAUTO_FLOATS,
    .shape_inputs = TAUTO_IN(TAUTO_DFT_LENGTH) | TAUTO_IN(TAUTO_DFT_AXIS),
    TAUTO_ATTRS(tauto_dft_attrs, TAUTO_INT(tauto_dft_attrs, inverse, 0), TAUTO_INT(tauto_dft_attrs, onesided, 0)),
    .infer = infer,
    .reference = dft,
    .steps = steps};
