/* A step computes one node, or several fused ones, by a list of kernel calls. It says what to compute,
 * and leaves the how to a back end. */
#pragma once

#include "graph/graph.h"
#include "kernels/conv/winograd/winograd.h"
#include "kernels/elementwise/expression.h"
#include "kernels/gemm/gemm.h"
#include "kernels/move/move.h"
#include "kernels/recurrent/recurrent.h"
#include "kernels/reduce/normalize.h"

/* The kernels. Each names the member of a call that holds its arguments. */
typedef enum {
  /* These read the call's x and write its y. */
  TAUTO_KERNEL_MOVE,        /* `move` */
  TAUTO_KERNEL_REMAP,       /* `remap` */
  TAUTO_KERNEL_POOL,        /* `pooling` */
  TAUTO_KERNEL_REDUCE,      /* `reduction` */
  TAUTO_KERNEL_NORMALIZE,   /* `normalization`, which reads the inputs below too */
  TAUTO_KERNEL_INTERPOLATE, /* `interpolation` */
  /* These read the step's inputs and write its outputs. */
  TAUTO_KERNEL_GEMM,       /* `gemm`, with the inputs below */
  TAUTO_KERNEL_CONV,       /* `conv`, with the inputs below */
  TAUTO_KERNEL_WINOGRAD,   /* `winograd`, with the same */
  TAUTO_KERNEL_EXPRESSION, /* `expression`; the outputs are the results that it keeps, the last first */
  TAUTO_KERNEL_CONCAT,     /* `concat` */
  TAUTO_KERNEL_RECURRENT,  /* `recurrent`, with the node's inputs */
  TAUTO_KERNEL_ROUTINE,    /* `routine`, which gets the call's arguments */
  TAUTO_KERNEL_REFERENCE   /* the operator's own loops, for `node` */
} tauto_kernel;

/* The inputs of a matrix product's step. W is NULL if it is packed already, and the others if there are none. */
enum {
  TAUTO_GEMM_X,
  TAUTO_GEMM_W,
  TAUTO_GEMM_RESIDUAL,
  TAUTO_GEMM_FIRST_STAGE,
  TAUTO_GEMM_INPUTS = TAUTO_GEMM_FIRST_STAGE + TAUTO_MOST_GEMM_STAGES
};
/* The inputs of a convolution's step: the residual or NULL, and then the parts of the image. */
enum { TAUTO_CONV_RESIDUAL, TAUTO_CONV_FIRST_PART };

/* The inputs of a normalisation's step. The last two may be NULL. */
enum { TAUTO_NORMALIZE_X, TAUTO_NORMALIZE_SCALE, TAUTO_NORMALIZE_BIAS, TAUTO_NORMALIZE_INPUTS };

/* A recurrent layer. Its temporary holds the kernel's own, then R unless that is packed already, then the lengths. */
typedef struct tauto_recurrent_call {
  tauto_recurrence recurrence;
  tauto_packed_weights weights;
  size_t weights_at, lengths_at;
} tauto_recurrent_call;

/* The bytes of a literal, which has room for one element of any type. */
enum { TAUTO_LITERAL_SIZE = 16 };

/* A place in memory, `offset` bytes into a value, or else into a literal, or else into the step's temporary. */
typedef struct tauto_buffer {
  const tauto_value *value;
  void *literal;
  int64_t offset;
} tauto_buffer;

struct tauto_frame;
struct tauto_step;

/* Calls a kernel that only the CPU has, on the step's tensors in the frame. It stands beside the step's maker. */
typedef tauto_status tauto_routine(tauto_cpu cpu, const void *arguments, const struct tauto_step *step,
                                   const struct tauto_frame *frame);

/* One call of a kernel. Its arguments lie in the plan's arena. */
typedef struct tauto_kernel_call {
  tauto_kernel kernel;
  union {
    const void *arguments; /* whichever of the others it is */
    const tauto_move *move;
    const tauto_remap *remap;
    const tauto_pooling *pooling;
    const tauto_reduction *reduction;
    const tauto_normalization *normalization;
    const tauto_interpolation *interpolation;
    const tauto_gemm *gemm;
    const tauto_conv *conv;
    tauto_winograd *winograd; /* the CPU's back end adds its cached weights */
    const tauto_expression *expression;
    const tauto_concat *concat;
    const tauto_recurrent_call *recurrent;
    const tauto_node *node;
  };
  tauto_routine *routine;
  tauto_buffer x, y;
  struct tauto_kernel_call *next;
} tauto_kernel_call;

/* One step of a plan. */
typedef struct tauto_step {
  const tauto_node *node;               /* the first of those that it computes */
  tauto_kernel_call *calls, *last_call; /* in order; there are none if all outputs are empty */
  int in_count, out_count;
  tauto_value **in, **out;             /* all that the calls read and write; an input may be NULL */
  const tauto_value *reusable;         /* an input that the output may overwrite, if nothing reads it later */
  size_t temporary_size, scratch_size; /* the bytes of working memory for the step, and for each worker */
  /* These are for the profile, as in tauto_step_report. */
  const char *kernel_name, *ops;
  double flops;
} tauto_step;
