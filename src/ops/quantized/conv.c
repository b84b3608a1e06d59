/* QuantizedConv: convolution and transposed convolution of every rank, layout and number of groups. */
#include "ops/core/ranges.h"
#include "ops/quantized/product.h"

static const tauto_op *twin_of(const tauto_node *node) {
  return tauto_quantized_of(node)->window.transposed ? &tauto_op_conv_transpose : &tauto_op_conv;
}

static int weights_axis(const tauto_node *node) { return tauto_quantized_of(node)->window.transposed != 0; }

static tauto_status infer(tauto_symbols *symbols, tauto_node *node) {
  TAUTO_TRY(tauto_infer_like_twin(twin_of(node), 2, symbols, node));
  return tauto_check_product(node, weights_axis(node), tauto_window_channel_axis(node));
}

static tauto_value *decompose(tauto_builder *b, const tauto_node *node) {
  tauto_value *in[] = {tauto_emit_operand(b, node, 0), tauto_emit_product_weights(b, node, weights_axis(node)),
                       tauto_emit_product_bias(b, node)};
  return tauto_emit_result(b, node, tauto_emit_list(b, twin_of(node), node->attrs, in, TAUTO_COUNT(in)));
}

static double products(const tauto_node *node) { return twin_of(node)->products(node); }

/* ---- The reference ---- */

typedef struct {
  tauto_level_product product;
  tauto_geometry g;
  int64_t taps, depth, width; /* of the kernel, and a group's input and output channels */
  int64_t pixels;             /* of the result, in all samples */
  bool depthwise;             /* each output channel reads the input channel of its own number */
  int16_t *image;             /* the input, with its channels last */
  int16_t *weights;           /* a row for each output channel, tap by tap; if depthwise, all channels for each tap */
  int16_t *rows;              /* each thread's, into which it gathers the windows */
} convolution;

static bool load_pixels(const void *context, int64_t first, int64_t end, int worker) {
  const convolution *c = context;
  const tauto_image *in = &c->g.in;
  int64_t area = tauto_product(in->size, TAUTO_SPATIAL), run = in->channel_step == 1 ? end - first : 1;
  for (int64_t pixel = first; pixel < end; pixel += run) {
    tauto_line line = {
        .first = in->channel_step == 1 ? pixel * in->channels : pixel / area * in->sample_step + pixel % area,
        .step = in->channel_step,
        .count = run * in->channels};
    tauto_product_load(&c->product, line, c->image + pixel * in->channels);
  }
  return true;
}

static bool load_filters(const void *context, int64_t first, int64_t end, int worker) {
  const convolution *c = context;
  for (int64_t channel = first; channel < end; channel++) {
    int64_t filter =
        c->g.transposed ? channel / c->width * c->depth * c->width + channel % c->width : channel * c->depth;
    for (int64_t tap = 0; tap < c->taps; tap++) {
      tauto_line line = {
          .first = filter * c->taps + tap, .step = c->taps * (c->g.transposed ? c->width : 1), .count = c->depth};
      int64_t to = c->depthwise ? tap * c->g.out.channels + channel : channel * c->product.pitch + tap * c->depth;
      tauto_product_load_weights(&c->product, channel, line, c->weights + to);
    }
  }
  return true;
}

/* A pixel of the result is its sample and then its position. */
typedef int64_t pixel_index[1 + TAUTO_SPATIAL];

/* Returns where the pixel's first channel is in the result. */
static int64_t locate(const convolution *c, int64_t pixel, pixel_index at) {
  const tauto_image *out = &c->g.out;
  tauto_index_of(pixel, (int64_t[]){c->g.batch, out->size[0], out->size[1], out->size[2]}, 1 + TAUTO_SPATIAL, at);
  return at[0] * out->sample_step + tauto_offset_of(at + 1, out->step, TAUTO_SPATIAL);
}

/* The channels of the input that a tap meets, or NULL in the padding and between the pixels of a transposed window. */
static const int16_t *source_of(const convolution *c, const pixel_index at, const int64_t *tap) {
  const tauto_geometry *g = &c->g;
  int64_t pixel = at[0];
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    int64_t reach = tap[axis] * g->dilation[axis] - g->begin[axis], position = at[1 + axis] * g->stride[axis] + reach;
    if (g->transposed) {
      if ((at[1 + axis] - reach) % g->stride[axis]) return NULL;
      position = (at[1 + axis] - reach) / g->stride[axis];
    }
    if (position < 0 || position >= g->in.size[axis]) return NULL;
    pixel = pixel * g->in.size[axis] + position;
  }
  return c->image + pixel * g->in.channels;
}

static void gather_window(const convolution *c, const pixel_index at, int64_t group, int16_t *row) {
  int64_t tap[TAUTO_SPATIAL] = {0};
  for (int64_t n = 0; n < c->taps; n++, row += c->depth, tauto_next_index(tap, c->g.kernel, TAUTO_SPATIAL)) {
    const int16_t *source = source_of(c, at, tap);
    if (source)
      memcpy(row, source + group * c->depth, (size_t)c->depth * sizeof *row);
    else
      memset(row, 0, (size_t)c->depth * sizeof *row);
  }
}

static bool convolve_blocks(const void *context, int64_t first, int64_t end, int worker) {
  const convolution *c = context;
  int16_t *rows = c->rows + worker * TAUTO_PRODUCT_ROWS * c->product.pitch;
  for (int64_t index = first; index < end; index++) {
    int64_t group = index % c->g.groups, pixel = index / c->g.groups * TAUTO_PRODUCT_ROWS;
    tauto_product_block block = {.rows = rows,
                                 .weights = c->weights + group * c->width * c->product.pitch,
                                 .row_count = tauto_min(c->pixels - pixel, TAUTO_PRODUCT_ROWS),
                                 .channel = group * c->width,
                                 .channel_count = c->width,
                                 .channel_step = c->g.out.channel_step};
    for (int64_t r = 0; r < block.row_count; r++) {
      pixel_index at;
      block.to[r] = locate(c, pixel + r, at);
      gather_window(c, at, group, rows + r * c->product.pitch);
    }
    tauto_product_multiply(&c->product, &block);
  }
  return true;
}

static void convolve_channels(const convolution *c, const pixel_index at, int64_t channel, tauto_line to) {
  int32_t narrow[TAUTO_LEVELS_AT_ONCE];
  int64_t sums[TAUTO_LEVELS_AT_ONCE], tap[TAUTO_SPATIAL] = {0};
  memset(narrow, 0, (size_t)to.count * sizeof *narrow);
  for (int64_t n = 0; n < c->taps; n++, tauto_next_index(tap, c->g.kernel, TAUTO_SPATIAL)) {
    const int16_t *source = source_of(c, at, tap), *weights = c->weights + n * c->g.out.channels + channel;
    for (int64_t i = 0; source && i < to.count; i++) narrow[i] += source[channel + i] * weights[i];
  }
  for (int64_t i = 0; i < to.count; i++) sums[i] = narrow[i];
  tauto_product_finish(&c->product, channel, sums, to);
}

static bool convolve_depthwise(const void *context, int64_t first, int64_t end, int worker) {
  const convolution *c = context;
  int64_t channels = c->g.out.channels, step = c->g.out.channel_step;
  for (int64_t pixel = first; pixel < end; pixel++) {
    pixel_index at;
    for (int64_t to = locate(c, pixel, at), channel = 0; channel < channels; channel += TAUTO_LEVELS_AT_ONCE)
      convolve_channels(c, at, channel,
                        (tauto_line){.first = to + channel * step,
                                     .step = step,
                                     .count = tauto_min(channels - channel, TAUTO_LEVELS_AT_ONCE)});
  }
  return true;
}

static tauto_status convolve(const tauto_call *call, convolution *c) {
  tauto_level_product *p = &c->product;
  int64_t channels = c->g.out.channels, terms = c->taps * c->depth;
  TAUTO_TRY(tauto_product_open(call, terms, channels, p));
  c->depthwise = c->depth == 1 && c->width == 1 && c->taps <= p->exact_terms;
  TAUTO_NEED_MEMORY(c->image = tauto_arena_alloc(&p->arena, (size_t)call->in->count + 1, sizeof *c->image));
  TAUTO_NEED_MEMORY(c->weights = tauto_product_rows(p, channels));
  TAUTO_NEED_MEMORY(c->rows = tauto_product_rows(p, tauto_threads_count(call->threads) * TAUTO_PRODUCT_ROWS));
  /* An engine comes here for an empty input even if it has packed the weights and released them. */
  if (call->in->count) {
    tauto_for_ranges(call, call->in->count / c->g.in.channels, c->g.in.channels, load_pixels, c);
    tauto_for_ranges(call, channels, terms, load_filters, c);
  }
  if (c->depthwise)
    tauto_for_ranges(call, c->pixels, channels * c->taps, convolve_depthwise, c);
  else
    tauto_for_ranges(call, tauto_ceil_div(c->pixels, TAUTO_PRODUCT_ROWS) * c->g.groups, c->width * (terms + 16),
                     convolve_blocks, c);
  return TAUTO_OK;
}

static tauto_status reference(const tauto_call *call) {
  convolution c = {.g = tauto_window_geometry(call->node)};
  c.depth = c.g.in.channels / c.g.groups;
  c.width = c.g.out.channels / c.g.groups;
  c.taps = c.depth ? tauto_product(c.g.kernel, TAUTO_SPATIAL) : 0;
  c.pixels = call->out->count / c.g.out.channels;
  tauto_status status = convolve(call, &c);
  tauto_arena_free(&c.product.arena);
  return status;
}

const tauto_op tauto_op_quantized_conv = {TAUTO_QUANTIZED("QuantizedConv", 2, TAUTO_PRODUCT_INPUTS, TAUTO_OP_WINDOW, ),
                                          .infer = infer,
                                          .reference = reference,
                                          .decompose = decompose,
                                          .relabel = tauto_window_relabel,
                                          .channel_axis = tauto_window_channel_axis,
                                          .products = products};
