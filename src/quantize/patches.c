#include "quantize/patches.h"

/* The output positions for one input: a batch of images. A matrix product has images without axes. */
typedef struct {
  const tauto_window *window;
  int rank;
  int64_t sizes[TAUTO_SPATIAL + 1], begin[TAUTO_SPATIAL], strides[TAUTO_MAX_RANK];
  int64_t count, image_step, channel_step;
} grid;

static grid grid_of(const tauto_layer *layer, const tauto_tensor *x) {
  grid g = {.sizes = {x->count / layer->terms}, .image_step = layer->terms, .channel_step = 1};
  if (tauto_is_convolution(layer->node->op)) {
    g.window = layer->node->attrs;
    g.rank = g.window->rank;
    tauto_dense_strides(x->dims, x->rank, g.strides);
    g.sizes[0] = x->count ? x->dims[0] : 0;
    g.image_step = g.strides[0];
    g.channel_step = g.strides[layer->channel_axis];
  }
  for (int axis = 0; axis < g.rank; axis++) {
    tauto_dim size = tauto_dim_of(x->dims[tauto_layout_first_spatial(g.window->layout) + axis]);
    tauto_extent extent = tauto_window_extent(layer->result->graph->symbols, g.window, axis, size);
    g.sizes[axis + 1] = tauto_max(extent.out.constant, 0);
    g.begin[axis] = extent.begin.constant;
  }
  g.count = tauto_product(g.sizes, g.rank + 1);
  return g;
}

/* The image and the place within it of one position. */
static void locate(const grid *g, int64_t at, int64_t *position) {
  int64_t steps[TAUTO_SPATIAL + 1];
  tauto_dense_strides(g->sizes, g->rank + 1, steps);
  for (int axis = 0; axis <= g->rank; at -= position[axis] * steps[axis], axis++)
    position[axis] = at / tauto_max(steps[axis], 1);
}

static int64_t offset_of(const grid *g, const tauto_tensor *x, const int64_t *position, int64_t tap) {
  int64_t offset = position[0] * g->image_step;
  for (int axis = g->rank - 1; axis >= 0; tap /= g->window->kernel[axis--]) {
    const tauto_window *w = g->window;
    int64_t shift = tap % w->kernel[axis] * w->dilation[axis] - g->begin[axis], out = position[axis + 1];
    int own = tauto_layout_first_spatial(w->layout) + axis;
    if (w->transposed && (out - shift) % w->stride[axis]) return -1;
    int64_t in = w->transposed ? (out - shift) / w->stride[axis] : out * w->stride[axis] + shift;
    if (in < 0 || in >= x->dims[own]) return -1;
    offset += in * g->strides[own];
  }
  return offset;
}

tauto_status tauto_patches_pick(const tauto_layer *layer, const tauto_tensor *inputs, size_t count, int64_t most,
                                tauto_patches *patches) {
  int64_t total = 0;
  for (size_t i = 0; i < count; i++) total += grid_of(layer, &inputs[i]).count;
  *patches = (tauto_patches){.count = tauto_min(total, most), .taps = layer->taps};
  if (!patches->count) return TAUTO_OK;
  patches->items = tauto_alloc((size_t)patches->count, sizeof *patches->items);
  patches->offsets = tauto_alloc((size_t)(patches->count * layer->taps), sizeof *patches->offsets);
  TAUTO_NEED_MEMORY(patches->items && patches->offsets);
  uint64_t random = layer->position;
  size_t sample = 0;
  grid g = grid_of(layer, inputs);
  /* One position is drawn from each of equal stretches, since a fixed step could keep to one column. */
  for (int64_t i = 0, passed = 0, position[TAUTO_SPATIAL + 1]; i < patches->count; i++) {
    int64_t first = i * total / patches->count, length = (i + 1) * total / patches->count - first;
    int64_t at = first + (int64_t)(tauto_random_bits(&random) % (uint64_t)length);
    for (; at >= passed + g.count; g = grid_of(layer, &inputs[++sample])) passed += g.count;
    locate(&g, at - passed, position);
    patches->items[i] = (tauto_patch){.sample = sample, .channel_step = g.channel_step};
    for (int64_t tap = 0; tap < layer->taps; tap++)
      patches->offsets[tap * patches->count + i] = offset_of(&g, &inputs[sample], position, tap);
  }
  return TAUTO_OK;
}

void tauto_patches_free(tauto_patches *patches) {
  tauto_free(patches->items);
  tauto_free(patches->offsets);
}

void tauto_patches_read(const tauto_patches *patches, const tauto_tensor *inputs, int64_t channel, int64_t tap,
                        double *to) {
  const int64_t *offsets = patches->offsets + tap * patches->count;
  for (int64_t i = 0; i < patches->count; i++) {
    const tauto_patch *patch = &patches->items[i];
    to[i] =
        offsets[i] < 0 ? 0 : ((const float *)inputs[patch->sample].data)[offsets[i] + channel * patch->channel_step];
  }
}
