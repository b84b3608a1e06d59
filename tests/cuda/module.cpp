/* The CUDA module's own source, for the host's compiler. It finds this folder's cuda_runtime.h. */
#include "kernels/cuda/module.cu" /* NOLINT(bugprone-suspicious-include) */
