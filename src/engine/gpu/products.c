#include "engine/gpu/products.h"

#include "base/assert.h"
#include "kernels/conv/terms.h"

/* ---- What all products share ---- */

/* Uploads a list that was made for the purpose, and frees it. */
static const void *hand_over(tauto_gpu_queue *queue, void *list, size_t size) {
  if (!list && queue->status == TAUTO_OK) queue->status = tauto_no_memory();
  const void *uploaded = tauto_gpu_table(queue, list, size);
  tauto_free(list);
  return uploaded;
}

static tauto_gpu_weights dense_weights(const float *data, int64_t terms, int64_t width) {
  return (tauto_gpu_weights){.data = data, .panel = width, .rounded_width = width, .group_step = terms * width};
}

static tauto_gpu_weights packed_weights(tauto_gpu_queue *queue, const tauto_packed_weights *weights) {
  return (tauto_gpu_weights){.data = tauto_gpu_weights_of(queue, weights),
                             .panel = weights->panel,
                             .rounded_width = weights->rounded_width,
                             .group_step = tauto_matrix_step(weights)};
}

/* `channels` is the length of the bias and of the slopes. */
static void add_epilogue(tauto_gpu_queue *queue, const tauto_epilogue *e, int64_t channels, tauto_gpu_output *out) {
  out->bias = tauto_gpu_table(queue, e->bias, (size_t)channels * sizeof *e->bias);
  out->slopes = tauto_gpu_table(queue, e->slopes, (size_t)channels * sizeof *e->slopes);
  out->low = e->low;
  out->high = e->high;
  out->function = e->function;
}

static int64_t block_count(const tauto_gpu_gemm *c, tauto_gpu_kernel kernel) {
  static const int64_t shapes[][2] = {TAUTO_GPU_GEMM_SHAPES};
  return tauto_ceil_div(c->pixels, shapes[kernel][0]) * tauto_ceil_div(c->width, shapes[kernel][1]) * c->phase_count *
         c->groups;
}

/* The shape of the blocks changes no bit. */
static void add_products(tauto_gpu_queue *queue, const tauto_gpu_gemm *c) {
  enum { ENOUGH_BLOCKS = 256 }; /* for a large GPU */
  tauto_gpu_kernel kernel = c->width <= 4    ? TAUTO_GPU_GEMM_THIN
                            : c->width <= 32 ? TAUTO_GPU_GEMM_NARROW
                                             : TAUTO_GPU_GEMM_LARGE;
  if (kernel == TAUTO_GPU_GEMM_LARGE && (c->pixels <= 64 || block_count(c, kernel) < ENOUGH_BLOCKS))
    kernel = TAUTO_GPU_GEMM_LOW;
  tauto_gpu_add(
      queue, &(tauto_gpu_launch){.kernel = kernel, .threads = block_count(c, kernel) * TAUTO_GPU_THREADS, .gemm = *c});
}

/* ---- Matrix products ---- */

typedef struct {
  int64_t products, rows, terms, width;
} product_sizes;

/* Describes products of dense matrices that follow each other in x and in y, with no weights and no epilogue yet. */
static tauto_gpu_gemm dense_products(tauto_gpu_queue *queue, product_sizes s, const float *x, void *y) {
  tauto_gpu_term *terms = tauto_alloc((size_t)s.terms, sizeof *terms);
  for (int64_t i = 0; terms && i < s.terms; i++) terms[i].offset = i;
  tauto_gpu_gemm own = {
      .in = {.image = {.channels = s.terms, .size = {1, 1, 1}, .sample_step = s.terms, .channel_step = 1},
             .parts = {x},
             .scales = {1}},
      .out = {.image = {.channels = s.width, .size = {1, 1, 1}, .sample_step = s.width, .channel_step = 1},
              .y = y,
              .residual_sample_step = s.width},
      .phase_count = 1,
      .groups = s.products,
      .width = s.width,
      .partial_terms = TAUTO_PARTIAL_TERMS,
      .pixels = s.rows,
      .grid = {1, 1, 1},
      .group_input_step = s.rows * s.terms,
      .group_output_step = s.rows * s.width};
  own.terms = hand_over(queue, terms, (size_t)s.terms * sizeof *terms);
  own.phases = tauto_gpu_table(queue, &(tauto_gpu_phase){.terms = s.terms}, sizeof(tauto_gpu_phase));
  return own;
}

void tauto_gpu_record_gemm(tauto_gpu_queue *queue, const tauto_gemm *gemm, tauto_gemm_operands operands) {
  const tauto_packed_weights *w = &gemm->weights;
  product_sizes sizes = {.products = gemm->products, .rows = gemm->rows, .terms = w->terms, .width = w->width};
  tauto_gpu_gemm own = dense_products(queue, sizes, operands.x, operands.y);
  own.weights = w->data ? packed_weights(queue, w) : dense_weights(operands.w, w->terms, w->width);
  own.group_input_at = tauto_gpu_table(queue, gemm->input_at, (size_t)gemm->products * sizeof *gemm->input_at);
  own.group_matrix = tauto_gpu_table(queue, gemm->w.at, (size_t)gemm->products * sizeof *gemm->w.at);
  own.weights.group_step = 1; /* that table has offsets */
  own.out.residual = operands.residual;
  add_epilogue(queue, &gemm->epilogue, w->rounded_width, &own.out);
  add_products(queue, &own);
}

/* ---- Direct convolution ---- */

static tauto_gpu_term channel_term(const tauto_conv *c, int64_t channel) {
  int part = 0;
  for (; c->parts.count > 1 && channel >= c->parts.list[part].channels; part++) channel -= c->parts.list[part].channels;
  return (tauto_gpu_term){.offset = channel * c->geometry.in.channel_step, .part = part};
}

static tauto_gpu_term *list_terms(const tauto_conv *c, const int64_t *phase, tauto_gpu_term *term) {
  tauto_taps taps[TAUTO_SPATIAL];
  int64_t counts[TAUTO_SPATIAL], tap[TAUTO_SPATIAL] = {0};
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    taps[axis] = tauto_filter_taps(c->filter, axis, phase[axis]);
    counts[axis] = taps[axis].count;
  }
  do {
    for (int64_t channel = 0; channel < c->filter->depth; channel++, term++) {
      *term = channel_term(c, channel);
      for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
        term->shift[axis] = (int)tauto_conv_shift(c, axis, tauto_taps_at(taps[axis], tap[axis]));
        term->offset += term->shift[axis] * c->geometry.in.step[axis] * c->parts.list[term->part].scale;
      }
    }
  } while (tauto_next_index(tap, counts, TAUTO_SPATIAL));
  return term;
}

static void add_tables(tauto_gpu_queue *queue, const tauto_conv *c, tauto_gpu_gemm *own) {
  size_t count = (size_t)c->filter->packed.terms;
  tauto_gpu_term *terms = tauto_alloc(count, sizeof *terms), *next = terms;
  tauto_gpu_phase *phases = tauto_alloc((size_t)c->phase_count, sizeof *phases);
  int64_t index[TAUTO_SPATIAL] = {0};
  for (int64_t i = 0; terms && phases && i < c->phase_count; i++) {
    const tauto_conv_phase *p = &c->phases[i];
    phases[i] = (tauto_gpu_phase){.first_term = next - terms,
                                  .terms = p->terms.count,
                                  .weights_at = p->weights_at,
                                  .origin = {(int)p->origin[0], (int)p->origin[1], (int)p->origin[2]}};
    next = list_terms(c, index, next);
    tauto_next_index(index, c->filter->phases, TAUTO_SPATIAL);
  }
  own->terms = hand_over(queue, terms, count * sizeof *terms);
  own->phases = hand_over(queue, phases, (size_t)c->phase_count * sizeof *phases);
}

/* Positions along an axis have 32 bits on the GPU. */
static bool fits(const tauto_conv *c, int axis) {
  const tauto_conv_axis *a = &c->axes[axis];
  int64_t reach = tauto_max(a->grid * tauto_max(a->in_stride, a->out_stride), c->geometry.in.size[axis]);
  return tauto_max(reach, tauto_max(-a->lowest, a->highest)) < INT32_MAX / 2;
}

static tauto_gpu_gemm describe_conv(tauto_gpu_queue *queue, const tauto_conv *c, const tauto_conv_operands *operands,
                                    int64_t batch) {
  const tauto_filter *f = c->filter;
  tauto_gpu_gemm own = {.in = {.image = c->geometry.in},
                        .out = {.image = c->geometry.out,
                                .y = operands->y,
                                .residual = operands->residual,
                                .residual_step = {c->natural_step[0], c->natural_step[1], c->natural_step[2]},
                                .residual_sample_step = c->natural_sample_step,
                                .bias_step = f->packed.rounded_width},
                        .weights = packed_weights(queue, &f->packed),
                        .phase_count = c->phase_count,
                        .groups = c->geometry.groups,
                        .width = f->width,
                        .multiplier = f->multiplier,
                        .partial_terms = TAUTO_PARTIAL_TERMS,
                        .pixels = batch,
                        .group_input_step = f->depth * c->geometry.in.channel_step,
                        .group_output_step = f->width};
  add_epilogue(queue, &c->epilogue, f->groups * f->packed.rounded_width, &own.out);
  for (int part = 0; part < c->parts.count; part++) {
    own.in.parts[part] = operands->x[part] + c->parts.list[part].offset;
    own.in.scales[part] = c->parts.list[part].scale;
  }
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    if (!fits(c, axis) && queue->status == TAUTO_OK)
      queue->status = tauto_fail(TAUTO_UNSUPPORTED, "an axis is too long for the GPU");
    own.pixels *= own.grid[axis] = (int)c->axes[axis].grid;
    own.in_stride[axis] = (int)c->axes[axis].in_stride;
    own.out_stride[axis] = (int)c->axes[axis].out_stride;
  }
  if (queue->status == TAUTO_OK) add_tables(queue, c, &own);
  return own;
}

void tauto_gpu_record_conv(tauto_gpu_queue *queue, const tauto_conv *conv, tauto_conv_operands operands) {
  TAUTO_ASSERT(!conv->expansion && !conv->prologue);
  const tauto_geometry *g = &conv->geometry;
  tauto_gpu_gemm own = describe_conv(queue, conv, &operands, g->batch);
  int64_t outputs = g->batch * tauto_product(g->out.size, TAUTO_SPATIAL) * g->out.channels;
  if (conv->sparse)
    tauto_gpu_add(queue, &(tauto_gpu_launch){.kernel = TAUTO_GPU_BIAS, .threads = outputs, .gemm = own});
  if (own.multiplier)
    tauto_gpu_add(queue,
                  &(tauto_gpu_launch){
                      .kernel = TAUTO_GPU_DEPTHWISE, .threads = own.pixels * own.phase_count * own.width, .gemm = own});
  else
    add_products(queue, &own);
}

/* ---- Winograd's algorithm. The temporary holds the transformed inputs, the sums, the levels and the flags. ---- */

static int64_t pixel_count(const tauto_winograd *w, const tauto_image *image) {
  return w->geometry.batch * tauto_product(image->size, TAUTO_SPATIAL);
}

size_t tauto_gpu_winograd_temporary(const tauto_winograd *w) {
  int64_t columns = w->out_phases * w->direct.filter->width;
  int64_t floats = w->points * tauto_winograd_tile_count(w) * (w->terms + columns) + pixel_count(w, &w->geometry.in);
  return (size_t)floats * sizeof(float) + (size_t)pixel_count(w, &w->geometry.out);
}

static tauto_gpu_winograd_axis upload_axis(tauto_gpu_queue *queue, const tauto_winograd_axis *axis, int64_t tiles,
                                           int64_t masks) {
  tauto_gpu_winograd_axis own = {.elements = axis->elements, .pitch = axis->pitch, .phases = axis->phases};
  own.firsts = tauto_gpu_table(queue, axis->firsts, (size_t)tiles * sizeof *axis->firsts);
  own.masks = tauto_gpu_table(queue, axis->masks, (size_t)masks * sizeof *axis->masks);
  return own;
}

static tauto_gpu_winograd describe_tiles(tauto_gpu_queue *queue, const tauto_winograd *w, const tauto_gpu_gemm *direct,
                                         char *temporary) {
  tauto_gpu_winograd own = {.in = direct->in,
                            .out = direct->out,
                            .weights = direct->weights,
                            .phases = direct->phases,
                            .tiles = tauto_winograd_tile_count(w),
                            .terms = w->terms,
                            .columns = w->out_phases * direct->width,
                            .rank = w->rank,
                            .taps = w->taps};
  own.inputs = (float *)temporary;
  own.sums = own.inputs + w->points * own.tiles * own.terms;
  own.levels = own.sums + w->points * own.tiles * own.columns;
  own.uneven = (char *)(own.levels + pixel_count(w, &w->geometry.in));
  own.transformed = tauto_gpu_memory(queue, (size_t)(w->points * own.terms * own.columns) * sizeof(float));
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    own.tiles_along[axis] = w->tiles[axis];
    own.in_axes[axis] = upload_axis(queue, &w->in[axis], w->tiles[axis], w->in[axis].phases * w->in[axis].elements);
    own.out_axes[axis] = upload_axis(queue, &w->out[axis], w->tiles[axis], w->tiles[axis]);
  }
  size_t depth = (size_t)w->direct.filter->depth;
  size_t taps = (size_t)(w->in_phases * w->out_phases * tauto_winograd_tap_count(w));
  tauto_gpu_term *channels = tauto_alloc(depth, sizeof *channels);
  for (size_t i = 0; channels && i < depth; i++) channels[i] = channel_term(&w->direct, (int64_t)i);
  own.channels = hand_over(queue, channels, depth * sizeof *channels);
  own.bounds = tauto_gpu_table(queue, w->bounds, depth * sizeof *w->bounds);
  own.tap_at = tauto_gpu_table(queue, w->tap_at, taps * sizeof *w->tap_at);
  return own;
}

void tauto_gpu_record_winograd(tauto_gpu_queue *queue, const tauto_winograd *w, tauto_conv_operands operands) {
  tauto_gpu_gemm direct = describe_conv(queue, &w->direct, &operands, w->geometry.batch);
  tauto_gpu_winograd own = describe_tiles(queue, w, &direct, operands.temporary);
  product_sizes sizes = {.products = w->points, .rows = own.tiles, .terms = own.terms, .width = own.columns};
  tauto_gpu_gemm products = dense_products(queue, sizes, own.inputs, own.sums);
  products.weights = dense_weights(own.transformed, own.terms, own.columns);
  products.partial_terms = TAUTO_WINOGRAD_TERMS;
  int64_t planes = w->in[0].elements;
  /* A GPU has the memory and the bandwidth to keep the weights transformed. */
  tauto_gpu_launch once = {
      .kernel = TAUTO_GPU_WINOGRAD_WEIGHTS, .threads = planes * own.terms * own.columns, .winograd = own};
  tauto_gpu_launch_once(queue, &once);
  tauto_gpu_add(queue,
                &(tauto_gpu_launch){
                    .kernel = TAUTO_GPU_WINOGRAD_LEVELS, .threads = pixel_count(w, &w->geometry.in), .winograd = own});
  tauto_gpu_add(queue, &(tauto_gpu_launch){.kernel = TAUTO_GPU_WINOGRAD_JUDGE, .threads = own.tiles, .winograd = own});
  tauto_gpu_add(queue,
                &(tauto_gpu_launch){
                    .kernel = TAUTO_GPU_WINOGRAD_INPUTS, .threads = planes * own.tiles * own.terms, .winograd = own});
  add_products(queue, &products);
  tauto_gpu_add(queue, &(tauto_gpu_launch){.kernel = TAUTO_GPU_WINOGRAD_OUTPUTS,
                                           .threads = w->out[0].elements * own.tiles * own.columns,
                                           .winograd = own});
  direct.wanted = own.uneven;
  add_products(queue, &direct);
}
