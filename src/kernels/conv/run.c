/* Runs a convolution's tasks: the sums of each panel and phase, and their way into the output. */
#include <string.h>

#include "kernels/conv/task.h"

typedef struct {
  const tauto_isa *isa;
  const tauto_conv *conv;
  const tauto_conv_operands *operands;
} conv_job;

/* ---- The sums ---- */

static void set_tables(tauto_conv_task *t, const int64_t *counts, const tauto_conv_destination *to,
                       tauto_gemm_call *call) {
  const tauto_conv *c = t->conv;
  int64_t *input_at = (int64_t *)(t->scratch + c->tables_at), steps[3][TAUTO_SPATIAL];
  int64_t *output_at = input_at + call->rows, *residual_at = output_at + call->rows;
  call->input_at = input_at;
  call->output_at = output_at;
  call->residual_at = residual_at;
  if (memcmp(counts, t->tabled, sizeof t->tabled) == 0) return;
  memcpy(t->tabled, counts, sizeof t->tabled);
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    steps[0][axis] = c->axes[axis].input_step;
    steps[1][axis] = c->axes[axis].out_stride * to->step[axis];
    steps[2][axis] = c->axes[axis].out_stride * c->natural_step[axis];
  }
  tauto_list_offsets(input_at, counts, steps[0]);
  tauto_list_offsets(output_at, counts, steps[1]);
  if (to->residual) tauto_list_offsets(residual_at, counts, steps[2]);
}

static const void *input_at(const tauto_conv_task *t, int64_t offset) {
  return (const char *)t->input.data + offset * tauto_read_size(&t->conv->filter->packed);
}

static void multiply(const tauto_conv_task *t, const tauto_conv_phase *phase, tauto_gemm_call *call) {
  const tauto_conv *c = t->conv;
  const tauto_packed_weights *weights = &c->filter->packed;
  const tauto_gemm_microkernels *microkernels = weights->microkernels;
  tauto_panel panel = {.weights = weights,
                       .matrix_at = t->group * tauto_matrix_step(weights) + phase->weights_at,
                       .column = t->column,
                       .terms = &phase->terms,
                       .microkernel = c->planar ? microkernels->planar : microkernels->dense,
                       .outputs_are_cached = c->staged};
  tauto_multiply_panel(&panel, call);
}

/* Each slice of the box is one long row of the window's pixels. What lands on its padding is left behind. */
static void run_planar(const tauto_conv_task *t, const tauto_conv_phase *phase, const int64_t *counts,
                       const int64_t *steps, tauto_gemm_call *call) {
  const tauto_conv_axis *axes = t->conv->axes;
  int64_t pixel_step = axes[2].out_stride * steps[2], width = counts[2];
  call->rows = (counts[1] - 1) * axes[1].step + width;
  for (int64_t i = 0; i < counts[0]; i++) {
    call->input = (const float *)t->scratch + i * axes[0].input_step;
    multiply(t, phase, call);
    for (int64_t j = 0; j < counts[1]; j++)
      for (int64_t column = 0; column < t->columns; column++) {
        const float *from = (const float *)call->totals + column * tauto_planar_step(call->rows) + j * axes[1].step;
        float *to =
            (float *)call->output + i * axes[0].out_stride * steps[0] + j * axes[1].out_stride * steps[1] + column;
        if (pixel_step == 1)
          memcpy(to, from, (size_t)width * sizeof *to);
        else
          _Pragma("GCC unroll 8") for (int64_t k = 0; k < width; k++) to[k * pixel_step] = from[k];
      }
  }
}

/* Multiplies the pixels of a region, which begins so far into the box, by the taps that are not padding there. */
static void run_region(tauto_conv_task *t, tauto_conv_phase phase, const tauto_conv_region *region, const int64_t *at,
                       const tauto_conv_destination *to, tauto_gemm_call *call) {
  const tauto_conv *c = t->conv;
  tauto_term_run *runs = (tauto_term_run *)(t->scratch + c->terms_at);
  int64_t *starts = (int64_t *)(runs + tauto_conv_term_room(c, phase.terms.count).runs);
  int64_t input = t->input.corner + tauto_conv_list_terms(c, &phase, region, runs, starts), output = 0, residual = 0;
  phase.terms.runs = runs;
  phase.terms.partial_starts = starts;
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    input += at[axis] * c->axes[axis].input_step;
    output += at[axis] * c->axes[axis].out_stride * to->step[axis];
    residual += at[axis] * c->axes[axis].out_stride * c->natural_step[axis];
  }
  call->rows = tauto_product(region->pixels, TAUTO_SPATIAL);
  call->input = input_at(t, tauto_product(region->taps, TAUTO_SPATIAL) ? input : 0);
  call->output = to->target + output;
  call->residual = to->residual ? to->residual + residual : NULL;
  set_tables(t, region->pixels, to, call);
  multiply(t, &phase, call);
}

static void run_regions(tauto_conv_task *t, const tauto_conv_phase *phase, const int64_t *counts,
                        const tauto_conv_destination *to, tauto_gemm_call *call) {
  tauto_conv_region region;
  int64_t at[TAUTO_SPATIAL] = {0};
  for (int axis = 0; axis >= 0;) {
    for (; axis < TAUTO_SPATIAL; axis++) {
      tauto_conv_find_region(t->conv, phase, axis, t->first[axis] + at[axis], &region);
      region.pixels[axis] = tauto_min(region.pixels[axis], counts[axis] - at[axis]);
    }
    run_region(t, *phase, &region, at, to, call);
    while (--axis >= 0 && (at[axis] += region.pixels[axis]) == counts[axis]) at[axis] = 0;
  }
}

static void run_phase(tauto_conv_task *t, const tauto_conv_phase *phase, const tauto_conv_destination *to,
                      tauto_gemm_call *call) {
  const tauto_conv *c = t->conv;
  int64_t counts[TAUTO_SPATIAL];
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    int64_t reached = t->out_count[axis] - phase->origin[axis], stride = c->axes[axis].out_stride;
    counts[axis] = t->count[axis] - (reached <= (t->count[axis] - 1) * stride);
    if (reached <= 0) return;
  }
  tauto_conv_destination own = *to;
  call->output = own.target += tauto_offset_of(phase->origin, to->step, TAUTO_SPATIAL);
  if (own.residual) call->residual = own.residual += tauto_offset_of(phase->origin, c->natural_step, TAUTO_SPATIAL);
  if (c->filter->multiplier) {
    tauto_conv_sum_depthwise(t, phase, counts, &own);
  } else if (c->skips_padding) {
    run_regions(t, phase, counts, &own, call);
  } else if (c->planar) {
    run_planar(t, phase, counts, to->step, call);
  } else {
    call->rows = tauto_product(counts, TAUTO_SPATIAL);
    call->input = input_at(t, t->input.corner);
    set_tables(t, counts, to, call);
    multiply(t, phase, call);
  }
}

/* ---- The output ---- */

#define EACH_OUTPUT_ROW(t)                        \
  for (int64_t i = 0; i < (t)->out_count[0]; i++) \
    for (int64_t j = 0; j < (t)->out_count[1]; j++)

static bool is_reached(const tauto_conv *c, int64_t i, int64_t j) {
  return !c->sparse || (c->axes[0].reached[i] && c->axes[1].reached[j]);
}

/* Gives every output of the box what one without taps has; the phases then overwrite their own. A stage needs only one
 * of the rows that no phase reaches, which this returns. */
static float *fill_with_bias(const tauto_conv_task *t, const tauto_conv_destination *to,
                             const tauto_panel_epilogue *e) {
  float pixel[TAUTO_WIDEST_PANEL], *untouched = NULL;
  int64_t width = t->out_count[2], step = to->step[2];
  for (int64_t i = 0; i < t->columns; i++)
    pixel[i] = e->slopes && e->bias[i] < 0 ? e->slopes[i] * e->bias[i] : e->bias[i];
  t->isa->map((tauto_function){.kind = TAUTO_FN_CLAMP, .alpha = e->low, .beta = e->high}, pixel, pixel, 1, t->columns,
              t->columns);
  t->isa->copy(pixel, 0, to->target, step, 1, t->columns);
  for (int64_t done = 1; done < width; done *= 2)
    t->isa->copy(to->target, step, to->target + done * step, step, tauto_min(done, width - done), t->columns);
  EACH_OUTPUT_ROW(t) {
    float *row = to->target + i * to->step[0] + j * to->step[1];
    bool spared = t->conv->staged && !is_reached(t->conv, i, j);
    if ((i || j) && !(spared && untouched)) t->isa->copy(to->target, step, row, step, width, t->columns);
    if (spared && !untouched) untouched = row;
  }
  return untouched;
}

/* Returns the floats that so many elements of the output take. */
static int64_t stored(const tauto_conv *c, int64_t elements) { return c->output_rounding ? elements / 2 : elements; }

static void finish_rows(const tauto_conv_task *t, const tauto_conv_destination *to, float *untouched, float *y) {
  const tauto_conv *c = t->conv;
  const tauto_image *out = &c->geometry.out;
  tauto_function function = c->epilogue.function;
  int64_t width = t->out_count[2];
  if (!function.kind && !c->staged) return;
  EACH_OUTPUT_ROW(t) {
    float *own = to->target + i * to->step[0] + j * to->step[1];
    float *row = untouched && !is_reached(c, i, j) ? untouched : own,
          *place = y + stored(c, i * out->step[0] + j * out->step[1]);
    if (function.kind && row == own) t->isa->map(function, row, row, width, t->columns, to->step[2]);
    if (c->streamed)
      t->isa->stream(row, place, width * t->columns, i + 1 == t->out_count[0] && j + 1 == t->out_count[1]);
    else if (c->output_rounding)
      c->output_rounding->round(&(tauto_round_call){.from = row,
                                                    .to = place,
                                                    .rows = width,
                                                    .columns = t->columns,
                                                    .room = t->columns,
                                                    .from_step = to->step[2],
                                                    .to_step = out->step[2]});
    else if (c->staged)
      t->isa->transpose(row, to->step[2], place, out->channel_step, t->columns, width);
  }
}

static void run_panel(tauto_conv_task *t) {
  const tauto_conv *c = t->conv;
  const tauto_conv_operands *operands = t->operands;
  const tauto_filter *f = c->filter;
  const tauto_image *out = &c->geometry.out;
  int64_t channel = t->column + t->group * f->width;
  float *y = operands->y + stored(c, t->sample * out->sample_step + channel * out->channel_step +
                                         tauto_offset_of(t->out_first, out->step, TAUTO_SPATIAL));
  int64_t steps[] = {stored(c, out->step[0]), stored(c, out->step[1]), stored(c, out->step[2])};
  tauto_conv_destination to = {.target = c->staged ? (float *)(t->scratch + c->stage_at) : y,
                               .step = c->staged ? c->stage_step : steps};
  if (operands->residual)
    to.residual = operands->residual + t->sample * c->natural_sample_step + channel +
                  tauto_offset_of(t->out_first, c->natural_step, TAUTO_SPATIAL);
  tauto_gemm_call call = {.columns = t->columns,
                          .scattered = c->plane,
                          .row_step = c->axes[2].input_step,
                          .wanted = t->wanted,
                          .rounds_outputs = c->output_rounding && !c->staged,
                          .totals = t->scratch + c->totals_at,
                          .epilogue = tauto_epilogue_at(&c->epilogue, t->group * f->packed.rounded_width + t->column)};
  float *untouched = c->sparse ? fill_with_bias(t, &to, &call.epilogue) : NULL;
  for (int64_t phase = 0; phase < c->phase_count; phase++) run_phase(t, &c->phases[phase], &to, &call);
  if (!c->tasks.maps_last) finish_rows(t, &to, untouched, y);
  if (!c->tasks.maps_last || !c->epilogue.function.kind || t->column + t->columns < t->share.end) return;
  to.target -= t->column - t->share.first;
  t->columns = t->share.end - t->share.first;
  finish_rows(t, &to, NULL, to.target);
}

static tauto_conv_source source_of(const tauto_conv_task *t) {
  const tauto_conv *c = t->conv;
  tauto_conv_source source = {.data = (const float *)t->scratch, .readable = (int64_t)(c->totals_at / sizeof(float))};
  if (!c->windowed)
    source = (tauto_conv_source){
        .data = t->operands->x[0] + c->parts.list->offset, .corner = t->origin, .readable = c->input_floats};
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    const tauto_conv_axis *a = &c->axes[axis];
    source.step[axis] = a->step;
    if (!c->windowed) source.corner += (t->first[axis] * a->in_stride + a->lowest) * a->step;
  }
  return source;
}

static void place_box(tauto_conv_task *t, int64_t index) {
  const tauto_conv *c = t->conv;
  const tauto_geometry *g = &c->geometry;
  t->box = index;
  t->group = index % g->groups;
  index /= g->groups;
  for (int axis = TAUTO_SPATIAL - 1; axis >= 0; index /= c->axes[axis--].boxes) {
    const tauto_conv_axis *a = &c->axes[axis];
    t->first[axis] = index % a->boxes * a->extent;
    t->count[axis] = tauto_min(a->extent, a->grid - t->first[axis]);
    t->out_first[axis] = t->first[axis] * a->out_stride;
    t->out_count[axis] = tauto_min(a->extent * a->out_stride, g->out.size[axis] - t->out_first[axis]);
  }
  t->sample = index;
  t->origin = t->sample * g->in.sample_step + t->group * c->filter->depth * g->in.channel_step;
}

/* Rounding a window would wait for memory, so the products before fetch the input of the worker's next box. */
static void fetch_next_box(tauto_conv_task *t, tauto_fetch_list *list, int64_t room) {
  const tauto_conv *c = t->conv;
  const tauto_packed_weights *weights = &c->filter->packed;
  if (!tauto_rounding_for(weights) || c->geometry.in.channel_step != 1 || c->tasks.shares > 1 ||
      t->box + 1 == c->tasks.count)
    return;
  tauto_conv_task next = *t;
  place_box(&next, t->box + 1);
  int64_t lines = tauto_conv_list_input(&next, list, room);
  int64_t turns = tauto_product(t->count, TAUTO_SPATIAL) * weights->terms / weights->group * tauto_panel_count(weights);
  list->pace = tauto_ceil_div(lines * TAUTO_PACE_UNIT, turns);
  t->wanted = list;
}

static void run_task(const void *context, int64_t index, int worker) {
  const conv_job *job = context;
  const tauto_conv *c = job->conv;
  const tauto_packed_weights *weights = &c->filter->packed;
  tauto_conv_task t = {.conv = c,
                       .operands = job->operands,
                       .isa = job->isa,
                       .scratch = tauto_scratch_of(job->operands->scratch, worker),
                       .share = tauto_task_columns(&c->tasks, weights, index)};
  enum { MOST_FETCHED = 48 };
  tauto_memory_lines lines[MOST_FETCHED];
  tauto_fetch_list wanted = {.next = lines, .last = lines};
  place_box(&t, index / c->tasks.shares);
  fetch_next_box(&t, &wanted, MOST_FETCHED);
  t.input = source_of(&t);
  const tauto_packed_weights *multiplied = c->expansion ? &c->expansion->packed : weights;
  tauto_begin_products(multiplied);
  for (t.column = t.share.first; t.column < t.share.end; t.column += c->sweep) {
    t.columns = tauto_min(c->sweep, t.share.end - t.column);
    if (c->windowed) tauto_conv_fill_window(&t, t.column == t.share.first);
    run_panel(&t);
  }
  tauto_end_products(multiplied);
}

void tauto_conv_run(tauto_cpu cpu, const tauto_conv *conv, const tauto_conv_operands *operands) {
  tauto_conv_forget_windows(conv, operands->scratch, tauto_threads_count(cpu.threads));
  tauto_parallel_for(cpu.threads, conv->tasks.count, run_task,
                     &(conv_job){.isa = cpu.isa, .conv = conv, .operands = operands});
}
