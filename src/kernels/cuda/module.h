/* What libtauto_cuda.so exports. It holds the kernels and every call of CUDA, and plans nothing. */
#pragma once

#include "kernels/cuda/launch.h"

/* The version of this interface, which changes with this file, launch.h and the types that it holds. */
enum { TAUTO_GPU_INTERFACE = 5 };

/* A CUDA stream, and a CUDA graph that is ready to be launched. */
typedef struct tauto_gpu_stream tauto_gpu_stream;
typedef struct tauto_gpu_graph tauto_gpu_graph;

/* The result of a call, which is all zero for success. The texts are static. */
typedef struct tauto_gpu_fault {
  const char *call, *message;
  bool no_memory;
} tauto_gpu_fault;

/* The module's functions. A stream serves one thread at a time. Its copies wait for all that went before them, and for
 * their own end. */
typedef struct tauto_gpu_module {
  int interface;
  size_t launch_size;
  tauto_gpu_fault (*open)(tauto_gpu_stream **stream);
  tauto_gpu_fault (*close)(tauto_gpu_stream *stream);
  tauto_gpu_fault (*allocate)(size_t size, void **memory);
  tauto_gpu_fault (*release)(void *memory);
  tauto_gpu_fault (*upload)(tauto_gpu_stream *stream, const void *from, void *to, size_t size);
  tauto_gpu_fault (*download)(tauto_gpu_stream *stream, const void *from, void *to, size_t size);
  /* Waits for the launches, and gives the time that they took on the device. */
  tauto_gpu_fault (*time)(tauto_gpu_stream *stream, const tauto_gpu_launch *launches, size_t count, double *seconds);
  /* Makes a graph of the launches without running them. `replay` starts it, and does not wait. */
  tauto_gpu_fault (*capture)(tauto_gpu_stream *stream, const tauto_gpu_launch *launches, size_t count,
                             tauto_gpu_graph **graph);
  tauto_gpu_fault (*replay)(tauto_gpu_stream *stream, tauto_gpu_graph *graph);
  tauto_gpu_fault (*discard)(tauto_gpu_graph *graph);
} tauto_gpu_module;

/* The only symbol that the module exports. */
#ifdef __cplusplus
extern "C"
#endif
    __attribute__((visibility("default"))) const tauto_gpu_module *
    tauto_cuda_module(void);
