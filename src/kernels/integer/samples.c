#include "kernels/integer/samples.h"

#include "base/numbers.h"

/* A task takes about this many floats. A longer sample is cut into pieces, whose ranges are found first. */
enum { TASK_FLOATS = 1 << 14, MOST_PIECES = 256 };

typedef struct {
  const tauto_isa *isa;
  const tauto_samples *samples;
  const tauto_sample_operands *operands;
  int64_t pieces, piece_length; /* of each sample */
  int64_t together;             /* the samples in a task, if each is one piece */
} quantizing;

static int64_t piece_length_of(const tauto_samples *samples) {
  return tauto_ceil_div(samples->length, (int64_t)TASK_FLOATS * MOST_PIECES) * TASK_FLOATS;
}

size_t tauto_samples_temporary_size(const tauto_samples *samples) {
  int64_t pieces = tauto_ceil_div(samples->length, piece_length_of(samples));
  return pieces > 1 ? (size_t)(samples->count * pieces) * sizeof(tauto_sample_range) : 0;
}

static void quantize_piece(const quantizing *q, int64_t sample, int64_t piece, tauto_sample_range range) {
  const tauto_samples *s = q->samples;
  const tauto_sample_operands *o = q->operands;
  tauto_sample_grid grid = tauto_sample_grid_of(range, s->asymmetric);
  int64_t first = piece * q->piece_length, at = sample * s->length + first;
  q->isa->put_on_grid(o->x + at, tauto_min(q->piece_length, s->length - first), grid, s->gives_floats,
                      (char *)o->levels + at * (s->gives_floats ? (int64_t)sizeof(float) : 1));
  if (piece) return;
  o->steps[sample] = grid.step;
  o->zeros[sample] = (uint8_t)-grid.low;
}

static void quantize_short_samples(const void *context, int64_t index, int worker) {
  const quantizing *q = context;
  int64_t length = q->samples->length, end = tauto_min((index + 1) * q->together, q->samples->count);
  for (int64_t sample = index * q->together; sample < end; sample++)
    quantize_piece(q, sample, 0, q->isa->find_range(q->operands->x + sample * length, length));
}

static void measure_piece(const void *context, int64_t index, int worker) {
  const quantizing *q = context;
  int64_t length = q->samples->length, first = index % q->pieces * q->piece_length;
  ((tauto_sample_range *)q->operands->temporary)[index] = q->isa->find_range(
      q->operands->x + index / q->pieces * length + first, tauto_min(q->piece_length, length - first));
}

static tauto_sample_range join_pieces(const quantizing *q, int64_t sample) {
  const tauto_sample_range *ranges = (const tauto_sample_range *)q->operands->temporary + sample * q->pieces;
  tauto_sample_range all = {0};
  for (int64_t piece = 0; piece < q->pieces; piece++) all = tauto_join_ranges(all, ranges[piece]);
  return all;
}

static void quantize_measured_piece(const void *context, int64_t index, int worker) {
  const quantizing *q = context;
  quantize_piece(q, index / q->pieces, index % q->pieces, join_pieces(q, index / q->pieces));
}

static quantizing cut(const tauto_isa *isa, const tauto_samples *samples, const tauto_sample_operands *operands) {
  return (quantizing){.isa = isa,
                      .samples = samples,
                      .operands = operands,
                      .pieces = tauto_ceil_div(samples->length, piece_length_of(samples)),
                      .piece_length = piece_length_of(samples),
                      .together = tauto_ceil_div(TASK_FLOATS, samples->length)};
}

tauto_sample_range tauto_find_sample_range(tauto_cpu cpu, const float *x, int64_t count) {
  if (count <= TASK_FLOATS) return cpu.isa->find_range(x, count);
  tauto_sample_range ranges[MOST_PIECES];
  tauto_samples whole = {.count = 1, .length = count};
  tauto_sample_operands operands = {.x = x, .temporary = ranges};
  quantizing q = cut(cpu.isa, &whole, &operands);
  tauto_parallel_for(cpu.threads, q.pieces, measure_piece, &q);
  return join_pieces(&q, 0);
}

void tauto_quantize_samples(tauto_cpu cpu, const tauto_samples *samples, const tauto_sample_operands *operands) {
  quantizing q = cut(cpu.isa, samples, operands);
  if (q.pieces == 1) {
    tauto_parallel_for(cpu.threads, tauto_ceil_div(samples->count, q.together), quantize_short_samples, &q);
    return;
  }
  tauto_parallel_for(cpu.threads, samples->count * q.pieces, measure_piece, &q);
  tauto_parallel_for(cpu.threads, samples->count * q.pieces, quantize_measured_piece, &q);
}
