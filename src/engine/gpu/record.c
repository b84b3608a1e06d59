#include "engine/gpu/record.h"

#include "base/assert.h"
#include "engine/gpu/products.h"

/* ---- What the GPU has ---- */

bool tauto_gpu_can_apply(tauto_function function) {
  return function.kind != TAUTO_FN_SIN && function.kind != TAUTO_FN_COS && function.kind != TAUTO_FN_TAN;
}

static bool is_common(tauto_dtype type) {
  return type == TAUTO_FLOAT32 || type == TAUTO_BOOL || type == TAUTO_UINT8 || type == TAUTO_INT8 ||
         type == TAUTO_INT32 || type == TAUTO_INT64;
}

static bool can_calculate(const tauto_expression *expression) {
  for (const tauto_instruction *i = expression->instructions; i < expression->instructions + expression->count; i++)
    if (!tauto_gpu_can_apply(i->function) || i->operation > TAUTO_MAGNITUDE ||
        (i->operation == TAUTO_POW && i->from != TAUTO_FLOAT32) || !is_common(i->from) || !is_common(i->to))
      return false;
  return true;
}

static bool is_float32(const tauto_packed_weights *weights) { return weights->microkernels->dtype == TAUTO_FLOAT32; }

/* A kernel that is not named here stays on the host. */
static bool can_make(const tauto_kernel_call *call) {
  switch (call->kernel) {
    case TAUTO_KERNEL_MOVE:
    case TAUTO_KERNEL_REMAP:
    case TAUTO_KERNEL_POOL:
    case TAUTO_KERNEL_REDUCE:
    case TAUTO_KERNEL_NORMALIZE:
    case TAUTO_KERNEL_INTERPOLATE:
    case TAUTO_KERNEL_WINOGRAD:
    case TAUTO_KERNEL_CONCAT: return true;
    case TAUTO_KERNEL_GEMM: return is_float32(&call->gemm->weights);
    case TAUTO_KERNEL_CONV: return is_float32(&call->conv->filter->packed);
    case TAUTO_KERNEL_EXPRESSION: return can_calculate(call->expression);
    default: return false;
  }
}

bool tauto_gpu_can_run(const tauto_step *step) {
  for (const tauto_kernel_call *call = step->calls; call; call = call->next)
    if (!can_make(call)) return false;
  return step->calls;
}

size_t tauto_gpu_temporary_size(const tauto_step *step) {
  if (!tauto_gpu_can_run(step) || step->calls->kernel == TAUTO_KERNEL_GEMM) return 0;
  return step->calls->kernel == TAUTO_KERNEL_WINOGRAD ? tauto_gpu_winograd_temporary(step->calls->winograd)
                                                      : step->temporary_size;
}

/* ---- Launches ---- */

static void record_expression(tauto_gpu_queue *queue, const tauto_expression *expression, const tauto_step *step,
                              const tauto_frame *frame) {
  tauto_gpu_launch launch = {.kernel = TAUTO_GPU_EXPRESSION,
                             .threads = tauto_product(expression->loops.dims, expression->loops.rank),
                             .expression = {.expression = *expression}};
  tauto_frame_registers(frame, step, expression, launch.expression.tensors);
  tauto_gpu_add(queue, &launch);
}

static void record_pool(tauto_gpu_queue *queue, const tauto_pooling *pooling, const float *x, void *y) {
  tauto_gpu_add(queue, &(tauto_gpu_launch){.kernel = TAUTO_GPU_POOL,
                                           .threads = pooling->geometry.batch * pooling->geometry.out.sample_step,
                                           .unary = {.x = x, .y = y, .pooling = *pooling}});
}

static void record_reduce(tauto_gpu_queue *queue, const tauto_reduction *reduction, const float *x, void *y) {
  int64_t lines = reduction->x_shape.outer * reduction->x_shape.inner;
  if (reduction->piece) lines *= tauto_ceil_div(reduction->x_shape.length, reduction->piece);
  tauto_gpu_add(queue, &(tauto_gpu_launch){.kernel = TAUTO_GPU_REDUCE,
                                           .threads = lines * TAUTO_VIRTUAL_LANES,
                                           .unary = {.x = x, .y = y, .reduction = *reduction}});
}

static void record_normalization(tauto_gpu_queue *queue, const tauto_normalization *normalization, const float *x,
                                 void *y) {
  int64_t groups = normalization->x_shape.outer * normalization->x_shape.inner / normalization->group;
  tauto_gpu_add(queue, &(tauto_gpu_launch){.kernel = TAUTO_GPU_NORMALIZE,
                                           .threads = groups * TAUTO_VIRTUAL_LANES,
                                           .unary = {.x = x, .y = y, .normalization = *normalization}});
}

static void record_interpolation(tauto_gpu_queue *queue, const tauto_interpolation *interpolation, const float *x,
                                 void *y) {
  tauto_interpolation own = *interpolation;
  size_t entries = (size_t)(interpolation->length * interpolation->taps);
  own.index = tauto_gpu_table(queue, interpolation->index, entries * sizeof *interpolation->index);
  own.weights = tauto_gpu_table(queue, interpolation->weights, entries * sizeof *interpolation->weights);
  tauto_gpu_add(queue, &(tauto_gpu_launch){.kernel = TAUTO_GPU_INTERPOLATE,
                                           .threads = interpolation->x_shape.outer * interpolation->length *
                                                      interpolation->x_shape.inner,
                                           .unary = {.x = x, .y = y, .interpolation = own}});
}

/* Words, unless some size or step is among `bits` that would split one. */
static int64_t unit_for(int64_t bits, const void *x, const void *y) {
  return ((uintptr_t)bits | (uintptr_t)x | (uintptr_t)y) % sizeof(uint32_t) ? 1 : (int64_t)sizeof(uint32_t);
}

static void record_move(tauto_gpu_queue *queue, const tauto_move *move, const char *x, void *y) {
  const tauto_loop_nest *loops = &move->loops;
  int64_t bits = move->size;
  for (int axis = 0; axis < loops->rank; axis++) bits |= loops->steps[0][axis] | loops->steps[1][axis];
  int64_t unit = unit_for(bits, x, y), threads = tauto_product(loops->dims, loops->rank) * (move->size / unit);
  tauto_gpu_add(
      queue, &(tauto_gpu_launch){
                 .kernel = TAUTO_GPU_MOVE, .threads = threads, .unary = {.x = x, .y = y, .unit = unit, .move = *move}});
}

static void record_concat(tauto_gpu_queue *queue, const tauto_concat *concat, const tauto_step *step,
                          const tauto_frame *frame) {
  char *y = tauto_frame_data(frame, step->out[0]);
  for (int part = 0; part < concat->parts; y += concat->widths[part++]) {
    int64_t width = concat->widths[part];
    tauto_move move = {
        .size = width,
        .loops = {.rank = 1, .operands = 2, .dims = {concat->rows}, .steps = {{width}, {concat->total}}}};
    record_move(queue, &move, tauto_frame_data(frame, step->in[part]), y);
  }
}

static void record_remap(tauto_gpu_queue *queue, const tauto_remap *remap, const char *x, void *y) {
  tauto_remap own = {.rank = remap->rank, .size = remap->size};
  for (int axis = 0; axis < remap->rank; axis++) {
    own.dims[axis] = remap->dims[axis];
    own.steps[axis] = axis + 1 < remap->rank ? remap->steps[axis] : remap->size;
    own.sources[axis] = tauto_gpu_table(queue, remap->sources[axis], (size_t)remap->dims[axis] * sizeof(int64_t));
  }
  int64_t unit = unit_for(remap->size, x, y), threads = tauto_product(own.dims, own.rank) * (own.size / unit);
  tauto_gpu_add(
      queue, &(tauto_gpu_launch){
                 .kernel = TAUTO_GPU_REMAP, .threads = threads, .unary = {.x = x, .y = y, .unit = unit, .remap = own}});
}

static void record_call(tauto_gpu_queue *queue, const tauto_kernel_call *call, const tauto_step *step,
                        const tauto_frame *frame) {
  void *x = tauto_frame_buffer(frame, call->x), *y = tauto_frame_buffer(frame, call->y);
  if (call->x.literal) x = tauto_gpu_table(queue, x, TAUTO_LITERAL_SIZE);
  switch (call->kernel) {
    case TAUTO_KERNEL_MOVE: record_move(queue, call->move, x, y); break;
    case TAUTO_KERNEL_REMAP: record_remap(queue, call->remap, x, y); break;
    case TAUTO_KERNEL_POOL: record_pool(queue, call->pooling, x, y); break;
    case TAUTO_KERNEL_REDUCE: record_reduce(queue, call->reduction, x, y); break;
    case TAUTO_KERNEL_NORMALIZE: record_normalization(queue, call->normalization, x, y); break;
    case TAUTO_KERNEL_INTERPOLATE: record_interpolation(queue, call->interpolation, x, y); break;
    case TAUTO_KERNEL_GEMM: tauto_gpu_record_gemm(queue, call->gemm, tauto_frame_gemm_operands(frame, step)); break;
    case TAUTO_KERNEL_CONV: tauto_gpu_record_conv(queue, call->conv, tauto_frame_conv_operands(frame, step)); break;
    case TAUTO_KERNEL_WINOGRAD:
      tauto_gpu_record_winograd(queue, call->winograd, tauto_frame_conv_operands(frame, step));
      break;
    case TAUTO_KERNEL_EXPRESSION: record_expression(queue, call->expression, step, frame); break;
    case TAUTO_KERNEL_CONCAT: record_concat(queue, call->concat, step, frame); break;
    default: TAUTO_ASSERT(false);
  }
}

void tauto_gpu_record_step(tauto_gpu_queue *queue, const tauto_step *step, const tauto_frame *frame) {
  for (const tauto_kernel_call *call = step->calls; call; call = call->next) record_call(queue, call, step, frame);
}
