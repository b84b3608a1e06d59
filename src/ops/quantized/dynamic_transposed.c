/* The transposed DynamicQuantizedConv. Unlike the other dynamic products it has no integer sums: TFLite scales each
 * term by itself, and adds the terms in float32. */
#include "ops/core/ranges.h"
#include "ops/quantized/dynamic.h"

/* So many output channels are summed side by side. */
enum { STRIP = 16 };

typedef struct {
  const tauto_dynamic_product *product;
  tauto_geometry g;
  int64_t taps, strips;
  float *weights; /* [strip][tap][input channel][STRIP] */
  float *scales;  /* [strip][STRIP] */
} convolution;

/* A pixel of the result is its sample and then its position. */
typedef int64_t pixel_index[1 + TAUTO_SPATIAL];

static bool load_channels(const void *context, int64_t first, int64_t end, int worker) {
  const convolution *c = context;
  const int8_t *stored = c->product->call->in[TAUTO_PRODUCT_WEIGHTS].data;
  int64_t depth = c->g.in.channels;
  for (int64_t channel = first; channel < end; channel++) {
    float *to = c->weights + channel / STRIP * c->taps * depth * STRIP + channel % STRIP;
    c->scales[channel] = tauto_dynamic_weight_scale(c->product->call, channel);
    for (int64_t tap = 0; tap < c->taps; tap++)
      for (int64_t i = 0; i < depth; i++)
        to[(tap * depth + i) * STRIP] = stored[(i * c->g.out.channels + channel) * c->taps + tap];
  }
  return true;
}

/* The first channel of the input's pixel that reaches a result through a tap, or NULL. */
static const int16_t *source_of(const convolution *c, const pixel_index at, int64_t tap) {
  const tauto_geometry *g = &c->g;
  int64_t offset = at[0] * g->in.sample_step;
  for (int axis = TAUTO_SPATIAL; axis-- > 0; tap /= g->kernel[axis]) {
    int64_t spread = at[1 + axis] + g->begin[axis] - tap % g->kernel[axis] * g->dilation[axis];
    if (spread < 0 || spread % g->stride[axis] || spread / g->stride[axis] >= g->in.size[axis]) return NULL;
    offset += spread / g->stride[axis] * g->in.step[axis];
  }
  return (const int16_t *)c->product->levels.data + offset;
}

static void add_terms(const convolution *c, const int16_t *levels, const float *restrict weights,
                      const float *restrict scales, float step, float *restrict sums) {
  for (int64_t i = 0; i < c->g.in.channels; i++, weights += STRIP) {
    float level = levels[i * c->g.in.channel_step];
    _Pragma("GCC unroll 16") for (int k = 0; k < STRIP; k++) sums[k] += level * weights[k] * scales[k] * step;
  }
}

static void convolve_strip(const convolution *c, const pixel_index at, int64_t strip) {
  const tauto_call *call = c->product->call;
  const tauto_image *out = &c->g.out;
  float sums[STRIP] = {0}, step = ((const float *)c->product->steps.data)[at[0]];
  for (int64_t tap = c->taps; tap-- > 0;) {
    const int16_t *levels = source_of(c, at, tap);
    const float *weights = c->weights + (strip * c->taps + tap) * c->g.in.channels * STRIP;
    if (levels) add_terms(c, levels, weights, c->scales + strip * STRIP, step, sums);
  }
  const float *bias = tauto_dynamic_bias(call);
  int64_t to = at[0] * out->sample_step + tauto_offset_of(at + 1, out->step, TAUTO_SPATIAL);
  for (int64_t channel = strip * STRIP; channel < tauto_min((strip + 1) * STRIP, out->channels); channel++)
    tauto_put_real(tauto_elements_as(call->out, TAUTO_FLOAT32), to + channel * out->channel_step,
                   sums[channel % STRIP] + (bias ? bias[channel] : 0));
}

static bool convolve_pixels(const void *context, int64_t first, int64_t end, int worker) {
  const convolution *c = context;
  const int64_t *size = c->g.out.size, dims[] = {c->g.batch, size[0], size[1], size[2]};
  for (int64_t strip = 0; strip < c->strips; strip++) {
    pixel_index at;
    tauto_index_of(first, dims, TAUTO_COUNT(dims), at);
    for (int64_t pixel = first; pixel < end; pixel++, tauto_next_index(at, dims, TAUTO_COUNT(dims)))
      convolve_strip(c, at, strip);
  }
  return true;
}

tauto_status tauto_dynamic_conv_transposed(const tauto_dynamic_product *product) {
  const tauto_call *call = product->call;
  convolution c = {.product = product, .g = tauto_window_geometry(call->node)};
  c.taps = c.g.in.channels ? tauto_product(c.g.kernel, TAUTO_SPATIAL) : 0;
  c.strips = tauto_ceil_div(c.g.out.channels, STRIP);
  int64_t terms = c.taps * c.g.in.channels;
  tauto_arena arena = {0};
  c.scales = tauto_arena_alloc(&arena, (size_t)(c.strips * (1 + terms)), STRIP * sizeof(float));
  TAUTO_NEED_MEMORY(c.scales);
  c.weights = c.scales + c.strips * STRIP;
  tauto_for_ranges(call, c.g.out.channels, terms, load_channels, &c);
  tauto_for_ranges(call, call->out->count / c.g.out.channels, c.strips * (terms + STRIP), convolve_pixels, &c);
  tauto_arena_free(&arena);
  return TAUTO_OK;
}
