/* The DynamicQuantizedGemm whose weights have a scale for each block of terms. TFLite sums each block in integers with
 * the input's zero point still in its levels, adds the blocks in float32, and takes the zero point out at the end. */
#include "ops/core/ranges.h"
#include "ops/quantized/dynamic.h"

typedef struct {
  int32_t products, weights;
} block_sums;

static inline block_sums add_terms(block_sums sums, const int16_t *x, const int8_t *w, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    sums.products += x[i] * w[i];
    sums.weights += w[i];
  }
  return sums;
}

static float row_times_channel(const tauto_dynamic_product *p, int64_t row, int64_t channel) {
  const tauto_tensor *weights = &p->call->in[TAUTO_PRODUCT_WEIGHTS], *scales = &p->call->in[TAUTO_PRODUCT_SCALES];
  int64_t terms = weights->dims[1], blocks = scales->dims[1], length = terms / blocks;
  const int16_t *x = (const int16_t *)p->levels.data + row * terms;
  const int8_t *w = (const int8_t *)weights->data + channel * terms;
  int32_t zero = ((const int32_t *)p->zeros.data)[row];
  float total = 0, weight = 0;
  for (int64_t block = 0; block < blocks; block++, x += length, w += length) {
    enum { STRIP = 32 }; /* the compiler makes vectors of a loop only if it knows its length */
    block_sums sums = {0};
    int64_t done = 0;
    for (; done + STRIP <= length; done += STRIP) sums = add_terms(sums, x + done, w + done, STRIP);
    sums = add_terms(sums, x + done, w + done, length - done);
    float scale = (float)tauto_real_at(tauto_elements_of(scales), channel * blocks + block);
    total += (float)(sums.products + zero * sums.weights) * scale;
    weight += scale * (float)sums.weights;
  }
  return (total - (float)zero * weight) * ((const float *)p->steps.data)[row];
}

static bool multiply_channels(const void *context, int64_t first, int64_t end, int worker) {
  const tauto_dynamic_product *p = context;
  const tauto_tensor *y = p->call->out;
  const float *bias = tauto_dynamic_bias(p->call);
  for (int64_t channel = first; channel < end; channel++)
    for (int64_t row = 0; row < y->dims[0]; row++)
      tauto_put_real(tauto_elements_as(y, TAUTO_FLOAT32), row * y->dims[1] + channel,
                     row_times_channel(p, row, channel) + (bias ? bias[channel] : -0.0F));
  return true;
}

void tauto_dynamic_gemm_in_blocks(const tauto_dynamic_product *product) {
  tauto_for_ranges(product->call, product->call->out->dims[1], product->levels.count / 4 + 1, multiply_channels,
                   product);
}
