/* Lines that are short and contiguous are finished a few at a time. All others take three phases: the mean and variance
 * of each piece, a table with the numbers of each line, and the pass that applies those. */
#include "kernels/reduce/normalize.h"

#include <math.h>

#include "base/numbers.h"
#include "kernels/core/blocks.h"
#include "kernels/reduce/reduce.h"
#include "math/moments.h"

/* The rows of a table. */
enum { MEANS, GAINS, SCALES, BIASES, TABLE_ROWS };

/* A unit is the least part of the tensor that can be normalised alone: a slab, or a group of contiguous lines. */
typedef struct {
  int64_t count, slabs, lines; /* of units, and in each */
  int64_t pieces;              /* in a line */
  int64_t period; /* the entries in a row of a table. Few columns are repeated, so that they fill whole vectors */
  int64_t floats; /* of the temporary for each unit: the table, the pieces' means and their variances */
} unit_layout;

typedef struct {
  tauto_cpu cpu;
  const tauto_normalization *n;
  const tauto_normalization_operands *o;
  unit_layout units;
  int64_t unit; /* the one in hand */
} normalization_job;

static bool takes_one_phase(const tauto_normalization *n) {
  return n->x_shape.inner == 1 && n->group == 1 && n->x_shape.length <= n->piece;
}

static unit_layout lay_out(const tauto_normalization *n) {
  const tauto_axis_split *s = &n->x_shape;
  unit_layout u = {.slabs = s->inner == 1 ? n->group : 1, .pieces = tauto_ceil_div(s->length, n->piece)};
  u.count = s->outer / u.slabs;
  u.period = u.lines = u.slabs * s->inner;
  if (s->inner > 1 && s->inner < TAUTO_MOST_LINES) {
    u.period *= TAUTO_VIRTUAL_LANES / tauto_gcd(s->inner, TAUTO_VIRTUAL_LANES);
    u.period = tauto_min(u.period * tauto_ceil_div(TAUTO_MOST_LINES, u.period), s->length * s->inner);
  }
  u.floats = TAUTO_VIRTUAL_LANES * tauto_ceil_div(TABLE_ROWS * u.period + 2 * u.pieces * u.lines, TAUTO_VIRTUAL_LANES);
  return u;
}

size_t tauto_normalization_temporary_size(const tauto_normalization *normalization) {
  unit_layout units = lay_out(normalization);
  return takes_one_phase(normalization) ? 0 : (size_t)(units.count * units.floats) * sizeof(float);
}

/* ---- The last pass ---- */

/* Gives `count` lines from `first` on their entries of a factor, or else `absent`. */
static void list_factor(tauto_factor_shape shape, const float *data, float absent, int64_t first, int64_t count,
                        float *entries) {
  bool by_line = shape.count && !shape.along;
  for (int64_t i = 0; !by_line && i < count; i++) entries[i] = absent;
  for (int64_t i = 0, at = by_line ? first % shape.count : 0; by_line && i < count;
       i++, at = at + 1 < shape.count ? at + 1 : 0)
    entries[i] = data[at];
}

/* Fills in the scales and the biases of a table whose rows are `pitch` apart. Adding -0 changes no number. */
static void list_factors(const normalization_job *j, int64_t first, int64_t count, float *table, int64_t pitch) {
  list_factor(j->n->scale, j->o->scale, 1, first, count, table + SCALES * pitch);
  list_factor(j->n->bias, j->o->bias, -0.0F, first, count, table + BIASES * pitch);
}

/* Finishes a block of a matrix that starts `start` floats into the tensor. Its rows are lines if those are contiguous,
 * and otherwise periods of the table. */
static void finish(const normalization_job *j, const float *table, int64_t pitch, int64_t start, tauto_block b) {
  const tauto_normalization *n = j->n;
  bool by_column = n->x_shape.inner > 1;
  tauto_standardization s = {
      .rows = b.rows, .columns = b.columns, .step = by_column ? pitch : n->x_shape.length, .by_column = by_column};
  table += by_column ? b.column : b.row;
  s.means = table + MEANS * pitch;
  s.gains = table + GAINS * pitch;
  s.scale = (tauto_norm_factor){.data = n->scale.along ? j->o->scale + b.column : table + SCALES * pitch,
                                .by_column = by_column || n->scale.along};
  s.bias = (tauto_norm_factor){.data = n->bias.along ? j->o->bias + b.column : table + BIASES * pitch,
                               .by_column = by_column || n->bias.along};
  start += b.row * s.step + b.column;
  float *y = j->o->y + start;
  j->cpu.isa->standardize(&s, j->o->x + start, y);
  if (n->function.kind) j->cpu.isa->map(n->function, y, y, s.rows, s.columns, s.step);
}

static tauto_reduction statistics_of(const tauto_normalization *n, tauto_reducer kind) {
  return (tauto_reduction){.kind = kind, .x_shape = n->x_shape, .epsilon = n->epsilon, .squares = !n->centred};
}

static void normalize_lines(const void *context, tauto_block b) {
  const normalization_job *j = context;
  float table[TABLE_ROWS * TAUTO_MOST_LINES];
  tauto_reduction statistics = statistics_of(j->n, TAUTO_MEAN_AND_GAIN);
  statistics.second = TAUTO_MOST_LINES;
  int64_t length = statistics.x_shape.length, most = tauto_lines_in_cache(length);
  for (int64_t line = b.row; line < b.row + b.rows; line += most) {
    int64_t count = tauto_min(most, b.row + b.rows - line);
    j->cpu.isa->reduce(&statistics, count, 1, j->o->x + line * length, table);
    list_factors(j, line, count, table, TAUTO_MOST_LINES);
    finish(j, table, TAUTO_MOST_LINES, line * length, (tauto_block){.rows = count, .columns = length});
  }
}

/* ---- Three phases ---- */

static float *table_of(const normalization_job *j) { return j->o->temporary + j->unit * j->units.floats; }
static int64_t start_of(const normalization_job *j) { return j->unit * j->units.lines * j->n->x_shape.length; }

/* Joins the pieces of the group of lines that begins at `first`, and enters the result for each of those. */
static void merge_pieces(const normalization_job *j, const float *means, const float *variances, int64_t first) {
  const tauto_normalization *n = j->n;
  int64_t line_step = n->x_shape.inner == 1 ? j->units.pieces : 1;
  tauto_merged_moments merged = {.origin = means[first * line_step]};
  for (int64_t line = first; line < first + n->group; line++)
    for (int64_t done = 0, at = line * line_step; done < n->x_shape.length; done += n->piece, at += n->x_shape.inner)
      tauto_merge_moments(&merged, tauto_min(n->piece, n->x_shape.length - done), means[at], variances[at]);
  float *table = table_of(j), mean = tauto_merged_mean(merged),
        gain = 1 / sqrtf(tauto_merged_variance(merged) + n->epsilon);
  for (int64_t line = first; line < first + n->group; line++) {
    table[MEANS * j->units.period + line] = mean;
    table[GAINS * j->units.period + line] = gain;
  }
}

static void finish_block(const void *context, tauto_block b) {
  const normalization_job *j = context;
  finish(j, table_of(j), j->units.period, start_of(j), b);
}

static void normalize_unit(const normalization_job *j) {
  const tauto_normalization *n = j->n;
  const unit_layout *u = &j->units;
  float *table = table_of(j), *means = table + TABLE_ROWS * u->period;
  tauto_reduction statistics = statistics_of(n, TAUTO_MEAN_AND_VARIANCE);
  statistics.x_shape.outer = u->slabs;
  statistics.piece = n->piece;
  statistics.second = u->pieces * u->lines;
  tauto_reduction_run(j->cpu, &statistics, j->o->x + start_of(j), means);

  for (int64_t first = 0; first < u->lines; first += n->group) merge_pieces(j, means, means + statistics.second, first);
  list_factors(j, j->unit * u->lines, u->lines, table, u->period);
  for (int64_t row = 0; row < TABLE_ROWS; row++)
    for (int64_t at = row * u->period + u->lines; at < (row + 1) * u->period; at++) table[at] = table[at - u->lines];

  int64_t elements = u->lines * n->x_shape.length, columns = n->x_shape.inner > 1 ? u->period : n->x_shape.length;
  /* Twice the cost halves a block, which then stays in the cache with its result for the activation. */
  tauto_for_blocks(
      j->cpu.threads,
      (tauto_blocks){.matrices = 1, .rows = elements / columns, .columns = columns, .cost = 2, .work = finish_block},
      j);
  if (elements % columns)
    finish_block(j, (tauto_block){.row = elements / columns, .rows = 1, .columns = elements % columns});
}

static void normalize_units(const void *context, tauto_block b) {
  normalization_job j = *(const normalization_job *)context;
  for (j.unit = b.row; j.unit < b.row + b.rows; j.unit++) normalize_unit(&j);
}

void tauto_normalization_run(tauto_cpu cpu, const tauto_normalization *normalization,
                             const tauto_normalization_operands *operands) {
  enum { UNITS_FOR_A_THREAD = 4 }; /* with fewer, the threads share each unit */
  normalization_job job = {.cpu = cpu, .n = normalization, .o = operands, .units = lay_out(normalization)};
  int64_t length = normalization->x_shape.length;
  tauto_blocks blocks = {
      .matrices = 1, .rows = job.units.count, .columns = 1, .cost = job.units.lines * length, .work = normalize_units};
  if (takes_one_phase(normalization)) {
    blocks.work = normalize_lines;
    blocks.least_rows = tauto_lines_in_cache(length);
  } else if (job.units.count < (int64_t)UNITS_FOR_A_THREAD * tauto_threads_count(cpu.threads)) {
    normalize_units(&job, (tauto_block){.rows = job.units.count});
    return;
  }
  job.cpu.threads = NULL;
  tauto_for_blocks(cpu.threads, blocks, &job);
}
