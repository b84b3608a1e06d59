/* Times cuDNN's float32 convolutions without TF32. Each line of the input describes an ordinary convolution:
 *   backwards groups batch inputs outputs rank, then for each axis: input-size output-size kernel pad stride dilation
 * A transposed one is the gradient of that. Each line of the output has the milliseconds of the best deterministic
 * algorithm and of the best of all, in the better of the two layouts; or inf. */
#include <cudnn.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>

enum { MOST_AXES = 3, MOST_ALGORITHMS = 16 };

typedef struct {
  int backwards, groups, rank;
  int x[2 + MOST_AXES], y[2 + MOST_AXES], w[2 + MOST_AXES], pads[MOST_AXES], strides[MOST_AXES], dilations[MOST_AXES];
} layer;

typedef struct {
  cudnnHandle_t handle;
  cudnnTensorDescriptor_t x, y;
  cudnnFilterDescriptor_t w;
  cudnnConvolutionDescriptor_t convolution;
} descriptors;

typedef struct {
  float deterministic, any;
} best;

static bool read_layer(layer *l) {
  if (scanf("%d %d %d %d %d %d", &l->backwards, &l->groups, &l->x[0], &l->x[1], &l->y[1], &l->rank) != 6 ||
      l->rank > MOST_AXES || l->groups < 1)
    return false;
  l->y[0] = l->x[0];
  l->w[0] = l->y[1];
  l->w[1] = l->x[1] / l->groups;
  for (int i = 0; i < l->rank; i++)
    if (scanf("%d %d %d %d %d %d", &l->x[2 + i], &l->y[2 + i], &l->w[2 + i], &l->pads[i], &l->strides[i],
              &l->dilations[i]) != 6)
      return false;
  return true;
}

static bool describe(const descriptors *d, const layer *l, cudnnTensorFormat_t format) {
  return !cudnnSetTensorNdDescriptorEx(d->x, format, CUDNN_DATA_FLOAT, l->rank + 2, l->x) &&
         !cudnnSetTensorNdDescriptorEx(d->y, format, CUDNN_DATA_FLOAT, l->rank + 2, l->y) &&
         !cudnnSetFilterNdDescriptor(d->w, CUDNN_DATA_FLOAT, format, l->rank + 2, l->w) &&
         !cudnnSetConvolutionNdDescriptor(d->convolution, l->rank, l->pads, l->strides, l->dilations,
                                          CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT) &&
         !cudnnSetConvolutionGroupCount(d->convolution, l->groups) &&
         !cudnnSetConvolutionMathType(d->convolution, CUDNN_FMA_MATH);
}

static void note(best *b, cudnnStatus_t status, cudnnMathType_t math, cudnnDeterminism_t determinism, float time) {
  if (status != CUDNN_STATUS_SUCCESS || (math != CUDNN_FMA_MATH && math != CUDNN_DEFAULT_MATH)) return;
  b->any = fminf(b->any, time);
  if (determinism == CUDNN_DETERMINISTIC) b->deterministic = fminf(b->deterministic, time);
}

/* A layout or an algorithm that cuDNN refuses has no time. */
static void try_algorithms(const descriptors *d, bool backwards, best *b) {
  cudnnConvolutionFwdAlgoPerf_t ahead[MOST_ALGORITHMS];
  cudnnConvolutionBwdDataAlgoPerf_t back[MOST_ALGORITHMS];
  int count = 0;
  if (backwards ? cudnnFindConvolutionBackwardDataAlgorithm(d->handle, d->w, d->y, d->convolution, d->x,
                                                            MOST_ALGORITHMS, &count, back)
                : cudnnFindConvolutionForwardAlgorithm(d->handle, d->x, d->w, d->convolution, d->y, MOST_ALGORITHMS,
                                                       &count, ahead))
    return;
  for (int i = 0; i < count; i++) {
    if (backwards)
      note(b, back[i].status, back[i].mathType, back[i].determinism, back[i].time);
    else
      note(b, ahead[i].status, ahead[i].mathType, ahead[i].determinism, ahead[i].time);
  }
}

int main(void) {
  enum { ROUNDS = 2 };
  descriptors d;
  if (cudnnCreate(&d.handle) || cudnnCreateTensorDescriptor(&d.x) || cudnnCreateTensorDescriptor(&d.y) ||
      cudnnCreateFilterDescriptor(&d.w) || cudnnCreateConvolutionDescriptor(&d.convolution)) {
    fputs("cuDNN cannot start\n", stderr);
    return 1;
  }
  for (layer l; read_layer(&l);) {
    best b = {INFINITY, INFINITY};
    for (int i = 0; i < 2 * ROUNDS; i++)
      if (describe(&d, &l, i % 2 ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW)) try_algorithms(&d, l.backwards, &b);
    printf("%g %g\n", b.deterministic, b.any);
  }
  return !feof(stdin);
}
