/* Runs the tasks of an integer convolution. */
#include "base/numbers.h"
#include "kernels/integer/task.h"

typedef struct {
  const tauto_isa *isa;
  const tauto_integer_conv *conv;
  const tauto_integer_operands *operands;
} convolving;

/* Returns the first input of the task's box, in its window or in the image. */
static const char *corner_of(const tauto_integer_task *t) {
  const tauto_integer_conv *c = t->conv;
  if (c->windowed) return t->scratch + c->window_at;
  int64_t at = c->parts.list->offset + t->sample * c->geometry.in.sample_step + t->group * c->filter->shape.depth;
  at *= tauto_level_size(c->input);
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++)
    at += t->first[axis] * c->axes[axis].input_step + c->axes[axis].lowest * c->axes[axis].step;
  return t->operands->x[0] + at;
}

/* Returns how many pixels of a box follow each other at the last axis's step. */
static int64_t even_stretch(const int64_t *count, const int64_t *steps) {
  int64_t length = count[2];
  for (int axis = 1; axis >= 0 && (count[axis] == 1 || steps[axis] == length * steps[2]); axis--) length *= count[axis];
  return length;
}

static void multiply_phase(const tauto_integer_task *t, int64_t index) {
  const tauto_integer_conv *c = t->conv;
  const tauto_integer_phase *phase = &c->phases[index];
  const tauto_image *out = &c->geometry.out;
  int64_t count[TAUTO_SPATIAL], in_step[TAUTO_SPATIAL], out_step[TAUTO_SPATIAL], corner = t->sample * out->sample_step;
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    const tauto_integer_axis *a = &c->axes[axis];
    int64_t first = t->first[axis] * a->out_stride + phase->origin[axis];
    count[axis] = t->count[axis] - (first + (t->count[axis] - 1) * a->out_stride >= out->size[axis]);
    if (count[axis] == 0) return;
    in_step[axis] = a->input_step;
    out_step[axis] = out->step[axis] * a->out_stride;
    corner += first * out->step[axis];
  }
  tauto_integer_block b = t->block;
  b.matrix += index;
  b.rows = phase->terms;
  b.rows.data = corner_of(t);
  b.rows.count = tauto_product(count, TAUTO_SPATIAL);
  b.even_rows = even_stretch(count, in_step);
  b.results.line_length = even_stretch(count, out_step);
  b.results.step = out_step[2];
  int64_t *at = (int64_t *)(t->scratch + c->tables_at), *line_at = at + b.rows.count, row = 0, next_line = 0;
  b.rows.at = at;
  b.results.line_at = line_at;
  for (int64_t i = 0; i < count[0]; i++)
    for (int64_t j = 0; j < count[1]; j++, row += count[2]) {
      if (row == next_line) *line_at++ = corner + i * out_step[0] + j * out_step[1], next_line += b.results.line_length;
      for (int64_t k = 0, input = i * in_step[0] + j * in_step[1]; k < count[2]; k++, input += in_step[2])
        at[row + k] = input;
    }
  tauto_multiply_block(&b);
}

static tauto_integer_task task_of(const convolving *run, int64_t index, int worker) {
  const tauto_integer_conv *c = run->conv;
  const tauto_integer_filter *f = c->filter;
  const tauto_integer_operands *o = run->operands;
  tauto_integer_task t = {.conv = c, .operands = o, .scratch = tauto_scratch_of(o->scratch, worker)};
  int64_t box = index / c->tasks.shares;
  t.group = box % f->shape.groups;
  box /= f->shape.groups;
  for (int axis = TAUTO_SPATIAL - 1; axis >= 0; axis--) {
    const tauto_integer_axis *a = &c->axes[axis];
    t.first[axis] = box % a->boxes * a->extent;
    t.count[axis] = tauto_min(a->extent, a->grid - t.first[axis]);
    box /= a->boxes;
  }
  t.sample = box;
  bool by_row = c->range_owner == TAUTO_RANGE_OF_ROW;
  int64_t owner = by_row ? t.first[2] : c->range_owner == TAUTO_RANGE_OF_SAMPLE ? t.sample : 0;
  t.form =
      tauto_level_form_of(c->input, c->winograd ? TAUTO_INT8 : f->microkernels->input, by_row ? 0 : o->zeros[owner]);
  t.block = (tauto_integer_block){.isa = run->isa,
                                  .microkernels = f->microkernels,
                                  .matrix = f->matrices + t.group * tauto_product(f->phases, TAUTO_SPATIAL),
                                  .columns = tauto_sweeps_of(&c->tasks, f->shape.width, index),
                                  .zero = t.form.zero,
                                  .results = {.epilogue = &c->epilogue,
                                              .y = o->y,
                                              .residual = o->residual,
                                              .channel = t.group * f->shape.width,
                                              .row_zeros = by_row ? o->zeros + owner : NULL,
                                              .scales = o->scales ? o->scales + owner : NULL,
                                              .scale_step = by_row},
                                  .scratch = t.scratch + c->block_at};
  return t;
}

static void run_task(const void *context, int64_t index, int worker) {
  tauto_integer_task t = task_of(context, index, worker);
  const tauto_integer_conv *c = t.conv;
  tauto_integer_memory *held = (tauto_integer_memory *)t.scratch;
  if (c->windowed && held->box != index / c->tasks.shares) {
    held->box = index / c->tasks.shares;
    tauto_fill_level_window(&t);
    if (c->winograd) tauto_integer_winograd_transform(&t);
  }
  if (c->winograd)
    tauto_integer_winograd_multiply(&t);
  else
    for (int64_t phase = 0; phase < tauto_product(c->filter->phases, TAUTO_SPATIAL); phase++) multiply_phase(&t, phase);
}

void tauto_integer_conv_run(tauto_cpu cpu, const tauto_integer_conv *conv, const tauto_integer_operands *operands) {
  for (int worker = 0; conv->windowed && worker < tauto_threads_count(cpu.threads); worker++)
    *(tauto_integer_memory *)tauto_scratch_of(operands->scratch, worker) =
        (tauto_integer_memory){.box = -1, .weights = -1};
  tauto_parallel_for(cpu.threads, conv->tasks.count, run_task,
                     &(convolving){.isa = cpu.isa, .conv = conv, .operands = operands});
}
