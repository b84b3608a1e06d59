/* The CUDA module: its kernels, and every call of the runtime. */
#include <new>

#include "kernels/cuda/expression.cuh"
#include "kernels/cuda/gemm.cuh"
#include "kernels/cuda/module.h"
#include "kernels/cuda/reduce.cuh"
#include "kernels/cuda/tensors.cuh"
#include "kernels/cuda/winograd.cuh"

struct tauto_gpu_stream {
  cudaStream_t stream;
  cudaEvent_t start, end;
};

static tauto_gpu_fault fault_of(cudaError_t error, const char *call) {
  if (error == cudaSuccess) return {};
  cudaGetLastError(); /* forgets it, if it is one that the context survives */
  return {call, cudaGetErrorString(error), error == cudaErrorMemoryAllocation};
}

#define CALL(function, ...) fault_of(function(__VA_ARGS__), #function)
#define TRY(attempt)                  \
  do {                                \
    tauto_gpu_fault failed = attempt; \
    if (failed.call) return failed;   \
  } while (0)

/* ---- Launches ---- */

template <typename Kernel, typename Arguments>
static tauto_gpu_fault start(Kernel kernel, const Arguments &arguments, int64_t threads, cudaStream_t stream) {
  cudaLaunchConfig_t config = {};
  config.gridDim.x = (unsigned)((threads + TAUTO_GPU_THREADS - 1) / TAUTO_GPU_THREADS);
  config.blockDim.x = TAUTO_GPU_THREADS;
  config.stream = stream;
  return CALL(cudaLaunchKernelEx, &config, kernel, arguments, threads);
}

using winograd_kernel = decltype(&find_levels);

template <int ROWS>
static winograd_kernel transform_for(tauto_gpu_kernel kernel, int taps) {
  const winograd_kernel weights[] = {transform_weights<ROWS, 2>, transform_weights<ROWS, 3>, transform_weights<ROWS, 4>,
                                     transform_weights<ROWS, 5>};
  const winograd_kernel sums[] = {transform_sums<ROWS, 2>, transform_sums<ROWS, 3>, transform_sums<ROWS, 4>,
                                  transform_sums<ROWS, 5>};
  if (kernel == TAUTO_GPU_WINOGRAD_INPUTS) return transform_inputs<ROWS>;
  return (kernel == TAUTO_GPU_WINOGRAD_WEIGHTS ? weights : sums)[taps - 2];
}

static tauto_gpu_fault launch(const tauto_gpu_launch &l, cudaStream_t stream) {
#define START(kernel, arguments) return start(kernel, l.arguments, l.threads, stream)
  switch (l.kernel) {
    case TAUTO_GPU_GEMM_LARGE: START(multiply_matrices<TAUTO_GPU_GEMM_LARGE>, gemm);
    case TAUTO_GPU_GEMM_LOW: START(multiply_matrices<TAUTO_GPU_GEMM_LOW>, gemm);
    case TAUTO_GPU_GEMM_NARROW: START(multiply_matrices<TAUTO_GPU_GEMM_NARROW>, gemm);
    case TAUTO_GPU_GEMM_THIN: START(multiply_matrices<TAUTO_GPU_GEMM_THIN>, gemm);
    case TAUTO_GPU_DEPTHWISE: START(convolve_depthwise, gemm);
    case TAUTO_GPU_BIAS: START(fill_with_bias, gemm);
    case TAUTO_GPU_WINOGRAD_LEVELS: START(find_levels, winograd);
    case TAUTO_GPU_WINOGRAD_JUDGE: START(judge_tiles, winograd);
    case TAUTO_GPU_EXPRESSION: START(calculate, expression);
    case TAUTO_GPU_POOL: START(pool, unary);
    case TAUTO_GPU_REDUCE: START(reduce, unary);
    case TAUTO_GPU_NORMALIZE: START(normalize, unary);
    case TAUTO_GPU_INTERPOLATE: START(interpolate, unary);
    case TAUTO_GPU_MOVE: START(move, unary);
    case TAUTO_GPU_REMAP: START(remap, unary);
    default:
      START((l.winograd.rank == 1 ? transform_for<1> : transform_for<POINTS>)(l.kernel, l.winograd.taps), winograd);
  }
}

static tauto_gpu_fault launch_all(const tauto_gpu_stream *s, const tauto_gpu_launch *launches, size_t count) {
  for (size_t i = 0; i < count; i++) TRY(launch(launches[i], s->stream));
  return {};
}

static tauto_gpu_fault time_launches(tauto_gpu_stream *s, const tauto_gpu_launch *launches, size_t count,
                                     double *seconds) {
  float milliseconds = 0;
  TRY(CALL(cudaEventRecord, s->start, s->stream));
  TRY(launch_all(s, launches, count));
  TRY(CALL(cudaEventRecord, s->end, s->stream));
  TRY(CALL(cudaStreamSynchronize, s->stream));
  TRY(CALL(cudaEventElapsedTime, &milliseconds, s->start, s->end));
  *seconds = milliseconds * 1e-3;
  return {};
}

/* ---- Graphs ---- */

static tauto_gpu_fault discard(tauto_gpu_graph *graph) { return CALL(cudaGraphExecDestroy, (cudaGraphExec_t)graph); }

static tauto_gpu_fault capture(tauto_gpu_stream *s, const tauto_gpu_launch *launches, size_t count,
                               tauto_gpu_graph **made) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t ready = nullptr;
  TRY(CALL(cudaStreamBeginCapture, s->stream, cudaStreamCaptureModeThreadLocal));
  tauto_gpu_fault fault = launch_all(s, launches, count);
  tauto_gpu_fault ending = CALL(cudaStreamEndCapture, s->stream, &graph); /* after a failure too, to free the stream */
  if (!fault.call) fault = ending.call ? ending : CALL(cudaGraphInstantiateWithFlags, &ready, graph, 0);
  if (graph) ending = CALL(cudaGraphDestroy, graph);
  *made = (tauto_gpu_graph *)ready;
  return fault.call ? fault : ending;
}

static tauto_gpu_fault replay(tauto_gpu_stream *s, tauto_gpu_graph *graph) {
  return CALL(cudaGraphLaunch, (cudaGraphExec_t)graph, s->stream);
}

/* ---- Memory and streams ---- */

static tauto_gpu_fault allocate(size_t size, void **memory) { return CALL(cudaMalloc, memory, size); }
static tauto_gpu_fault release(void *memory) { return CALL(cudaFree, memory); }

template <cudaMemcpyKind KIND>
static tauto_gpu_fault copy(tauto_gpu_stream *s, const void *from, void *to, size_t size) {
  TRY(CALL(cudaMemcpyAsync, to, from, size, KIND, s->stream));
  return CALL(cudaStreamSynchronize, s->stream);
}

static tauto_gpu_fault close_stream(tauto_gpu_stream *s) {
  const tauto_gpu_fault faults[] = {s->end ? CALL(cudaEventDestroy, s->end) : tauto_gpu_fault{},
                                    s->start ? CALL(cudaEventDestroy, s->start) : tauto_gpu_fault{},
                                    s->stream ? CALL(cudaStreamDestroy, s->stream) : tauto_gpu_fault{}};
  delete s;
  for (const tauto_gpu_fault &fault : faults) TRY(fault);
  return {};
}

static tauto_gpu_fault fill_stream(tauto_gpu_stream *s) {
  cudaFuncAttributes attributes;
  TRY(CALL(cudaFuncGetAttributes, &attributes, find_levels)); /* fails without a GPU, or with one that is too old */
  TRY(CALL(cudaStreamCreateWithFlags, &s->stream, cudaStreamNonBlocking));
  TRY(CALL(cudaEventCreate, &s->start));
  return CALL(cudaEventCreate, &s->end);
}

static tauto_gpu_fault open_stream(tauto_gpu_stream **stream) {
  tauto_gpu_stream *made = new (std::nothrow) tauto_gpu_stream();
  if (!made) return fault_of(cudaErrorMemoryAllocation, "new");
  tauto_gpu_fault fault = fill_stream(made);
  if (fault.call)
    close_stream(made);
  else
    *stream = made;
  return fault;
}

/* Each thread has a current device, which the host may have chosen for work of its own, and gets back. */
template <auto FUNCTION, typename... Arguments>
static tauto_gpu_fault on_first_device(Arguments... arguments) {
  int chosen = 0;
  TRY(CALL(cudaGetDevice, &chosen));
  TRY(CALL(cudaSetDevice, 0));
  tauto_gpu_fault fault = FUNCTION(arguments...);
  if (chosen != 0) cudaSetDevice(chosen);
  return fault;
}

/* C++17 cannot name the members in an initialiser. */
static constexpr tauto_gpu_module describe_module() {
  tauto_gpu_module module = {};
  module.interface = TAUTO_GPU_INTERFACE;
  module.launch_size = sizeof(tauto_gpu_launch);
  module.open = on_first_device<open_stream>;
  module.close = on_first_device<close_stream>;
  module.allocate = on_first_device<allocate>;
  module.release = on_first_device<release>;
  module.upload = on_first_device<copy<cudaMemcpyHostToDevice>>;
  module.download = on_first_device<copy<cudaMemcpyDeviceToHost>>;
  module.time = on_first_device<time_launches>;
  module.capture = on_first_device<capture>;
  module.replay = on_first_device<replay>;
  module.discard = on_first_device<discard>;
  return module;
}

const tauto_gpu_module *tauto_cuda_module(void) {
  static constexpr tauto_gpu_module module = describe_module();
  return &module;
}
