/* What the files of the dynamic products share. */
#pragma once

#include "ops/core/elements.h"
#include "ops/quantized/levels.h"

/* One evaluation, whose input has been quantised. */
typedef struct tauto_dynamic_product {
  const tauto_call *call;
  tauto_tensor levels; /* int16, less their zero points */
  tauto_tensor steps;  /* of each sample, and NaN for one that has no finite range */
  tauto_tensor zeros;  /* int32, of each sample if its levels were int8 */
} tauto_dynamic_product;

/* The scale of an output channel's weights. */
static inline float tauto_dynamic_weight_scale(const tauto_call *call, int64_t channel) {
  const tauto_tensor *scales = &call->in[TAUTO_PRODUCT_SCALES];
  return (float)tauto_real_at(tauto_elements_of(scales), scales->rank ? channel : 0);
}
/* The bias of each output channel, or NULL. */
static inline const float *tauto_dynamic_bias(const tauto_call *call) {
  return tauto_node_input(call->node, TAUTO_PRODUCT_BIAS) ? call->in[TAUTO_PRODUCT_BIAS].data : NULL;
}

/* Computes the result of a transposed convolution with one group. */
tauto_status tauto_dynamic_conv_transposed(const tauto_dynamic_product *product);
/* Computes the result of a matrix product whose scales are a matrix. */
void tauto_dynamic_gemm_in_blocks(const tauto_dynamic_product *product);
