#include "kernels/integer/block.h"

#include <string.h>

#include "base/assert.h"
#include "base/numbers.h"

/* The sums of so many rows stay in the first-level cache until they are finished. */
enum { MOST_CHUNK_ROWS = 64 };
/* So many bytes of weights stay in the second-level cache while the rows go by. */
static const int64_t lasting_weights = 192 << 10;

tauto_level_form tauto_level_form_of(tauto_dtype from, tauto_dtype to, int32_t zero) {
  TAUTO_ASSERT(from != TAUTO_INT16 || zero == 0);
  int32_t shift = from == to ? 0 : to == TAUTO_INT16 ? -zero : to == TAUTO_UINT8 ? 128 : -128;
  return (tauto_level_form){.from = from, .to = to, .shift = shift, .zero = zero + shift};
}

/* ---- Results ---- */

void tauto_finish_block(const tauto_integer_block *b, int64_t first, tauto_finishing *call) {
  const tauto_integer_results *r = &b->results;
  int64_t offset = (r->channel + first) * tauto_level_size(r->epilogue->dtype);
  call->epilogue = r->epilogue;
  call->look_up = b->isa->look_up;
  call->channel = r->channel + first;
  call->zero = b->zero;
  call->totals = b->matrix->totals + first;
  call->column_terms = b->matrix->zeros ? b->matrix->zeros + first : call->totals;
  call->residual = r->residual ? r->residual + offset : NULL;
  call->output = r->y + offset;
  call->step = r->step;
  b->isa->finish_sums(call);
}

void tauto_map_block(const tauto_integer_block *b, tauto_columns columns, const tauto_row_span *spans,
                     const tauto_row_span *spans_end) {
  const tauto_integer_results *r = &b->results;
  const tauto_integer_epilogue *e = r->epilogue;
  if (!e->function.kind) return;
  for (const tauto_row_span *span = spans; span < spans_end; span++) {
    int64_t at = span->at + r->channel + columns.first, count = columns.end - columns.first, rows = span->count;
    if (count == r->step) count *= rows, rows = 1;
    b->isa->map(e->function, (float *)r->y + at, (float *)r->y + at, rows, count, r->step);
  }
}

/* ---- Scratch ---- */

typedef struct {
  size_t row_terms, table, unfolded, size; /* where each begins; the sums are first */
} scratch_layout;

static scratch_layout lay_out_scratch(const tauto_integer_microkernels *m, int64_t rows, int64_t terms) {
  int64_t room = tauto_ceil_div(rows, TAUTO_UNIT_ROWS) * TAUTO_UNIT_ROWS;
  scratch_layout s = {.row_terms = (MOST_CHUNK_ROWS * TAUTO_INTEGER_SWEEP + TAUTO_SUMS_SLACK) * sizeof(int32_t)};
  s.table = s.row_terms + tauto_in_lines(rows * (int64_t)sizeof(int32_t));
  s.unfolded = s.table + (m->release ? (size_t)room * sizeof(int64_t) : 0);
  s.size = s.unfolded + (m->release ? (size_t)room * (tauto_in_lines(terms) + TAUTO_CACHE_LINE) : 0);
  return s;
}

size_t tauto_integer_block_scratch(const tauto_integer_microkernels *microkernels, int64_t rows, int64_t terms) {
  return lay_out_scratch(microkernels, rows, terms).size;
}

/* ---- Rows for a matrix unit ---- */

static bool suits_unit(const tauto_integer_block *b) {
  int64_t step = tauto_unit_step(b->rows.run_length);
  return b->even_rows % TAUTO_UNIT_ROWS == 0 &&
         (2 * step >= TAUTO_UNIT_TERMS || (step == b->rows.run_length && b->rows.runs == 1));
}

/* Copies the runs of each row together, and fills up the last tile of terms with zeros. */
static tauto_integer_rows unfold(const tauto_integer_block *b, const scratch_layout *s) {
  static const int64_t only_run = 0;
  const tauto_integer_rows *from = &b->rows;
  int64_t terms = from->runs * from->run_length,
          length = terms < TAUTO_UNIT_TERMS ? terms : (int64_t)tauto_in_lines(terms);
  /* Rows that are an odd number of cache lines apart are spread over the cache's sets. */
  int64_t pitch = (int64_t)(tauto_in_lines(terms) | TAUTO_CACHE_LINE), *at = (int64_t *)(b->scratch + s->table);
  char *to = b->scratch + s->unfolded;
  for (int64_t row = 0; row < from->count || row % TAUTO_UNIT_ROWS; row++) at[row] = row * pitch;
  for (int64_t row = 0; length > terms && row < from->count; row++)
    memset(to + at[row] + length - TAUTO_UNIT_TERMS, 0, TAUTO_UNIT_TERMS);
  for (int64_t row = 0; row < from->count; row += b->even_rows) {
    tauto_level_reading reading = {.from = TAUTO_UINT8,
                                   .to = TAUTO_UINT8,
                                   .rows = b->even_rows,
                                   .count = from->run_length,
                                   .x_step = b->even_rows > 1 ? from->at[row + 1] - from->at[row] : 0,
                                   .y_step = pitch};
    for (int64_t run = 0; run < from->runs; run++)
      b->isa->read_levels(&reading, from->data + from->at[row] + from->run_at[run],
                          to + at[row] + run * from->run_length);
  }
  return (tauto_integer_rows){
      .data = to, .at = at, .run_at = &only_run, .count = from->count, .runs = 1, .run_length = length};
}

/* ---- Sums ---- */

/* The state while one block is computed. */
typedef struct {
  const tauto_integer_block *block;
  tauto_integer_rows rows;
  int32_t *sums;
  const int32_t *row_terms; /* or NULL */
  int64_t chunk;            /* the rows that are summed at a time */
} multiplying;

static tauto_integer_sums sums_of_chunk(const multiplying *m, int64_t row) {
  tauto_integer_sums call = {.rows = m->rows, .sums = m->sums};
  call.rows.at += row;
  call.rows.count = tauto_min(m->chunk, m->rows.count - row);
  return call;
}

static void sum_rows(const multiplying *m, int32_t *totals) {
  const tauto_integer_block *b = m->block;
  for (int64_t row = 0; row < m->rows.count; row += m->chunk) {
    tauto_integer_sums call = sums_of_chunk(m, row);
    call.weights = b->matrix->ones;
    call.step = call.width = b->microkernels->lanes;
    b->microkernels->sum(&call);
    for (int64_t i = 0; i < call.rows.count; i++) totals[row + i] = call.sums[i * call.step];
  }
}

static tauto_row_span *list_spans(const tauto_integer_results *r, int64_t first, int64_t count, tauto_row_span *span) {
  int64_t line = first / r->line_length, along = first % r->line_length;
  for (int64_t row = 0; row < count; row += span++->count, line++, along = 0)
    *span = (tauto_row_span){
        .row = row, .count = tauto_min(r->line_length - along, count - row), .at = r->line_at[line] + along * r->step};
  return span;
}

/* Computes one chunk of rows. Where the weights are new to the caches, each chunk fetches its share of those that are
 * `lead` columns further on. */
static void multiply_chunk(const multiplying *m, int64_t row, tauto_columns columns, int64_t lead) {
  const tauto_integer_block *b = m->block;
  const tauto_integer_microkernels *k = b->microkernels;
  const tauto_integer_results *r = &b->results;
  tauto_integer_sums call = sums_of_chunk(m, row);
  tauto_row_span spans[MOST_CHUNK_ROWS];
  tauto_finishing finishing = {.spans = spans,
                               .spans_end = list_spans(r, row, call.rows.count, spans),
                               .sums = m->sums,
                               .row_terms = m->row_terms ? m->row_terms + row : NULL,
                               .scales = r->scales ? r->scales + row * r->scale_step : NULL,
                               .scale_step = r->scale_step};
  int64_t terms = b->matrix->terms, shares = lead > k->panel || columns.end - columns.first == lead ? m->rows.count : 0;
  for (int64_t first = columns.first; first < columns.end; first += TAUTO_INTEGER_SWEEP) {
    finishing.columns = tauto_min(columns.end - first, TAUTO_INTEGER_SWEEP);
    finishing.sums_step = call.step = (finishing.columns + k->lanes - 1) & -k->lanes;
    for (int64_t column = 0; column < call.step; column += k->panel) {
      call.weights = b->matrix->weights + (first + column) * terms;
      call.width = tauto_min(call.step - column, k->panel);
      call.sums = m->sums + column;
      if (lead) {
        int64_t size = call.width * terms;
        call.ahead = (const int8_t *)call.weights + lead * terms + (shares ? size * row / shares : 0);
        call.ahead_size = shares ? size * call.rows.count / shares : size;
      }
      k->sum(&call);
    }
    tauto_finish_block(b, first, &finishing);
  }
  tauto_map_block(b, columns, spans, finishing.spans_end);
}

void tauto_multiply_block(const tauto_integer_block *b) {
  const tauto_integer_microkernels *k = b->microkernels;
  scratch_layout s = lay_out_scratch(k, b->rows.count, b->matrix->terms);
  multiplying m = {.block = b,
                   .rows = k->release && b->rows.runs && !suits_unit(b) ? unfold(b, &s) : b->rows,
                   .sums = (int32_t *)b->scratch,
                   .row_terms = b->results.row_zeros,
                   .chunk = MOST_CHUNK_ROWS};
  if (!k->release) { /* in even chunks of whole register blocks */
    enum { BLOCK_ROWS = 6, MOST_BLOCKS = MOST_CHUNK_ROWS / BLOCK_ROWS };
    int64_t blocks = tauto_ceil_div(m.rows.count, BLOCK_ROWS);
    m.chunk = tauto_ceil_div(blocks, tauto_ceil_div(blocks, MOST_BLOCKS)) * BLOCK_ROWS;
  }
  if (b->matrix->ones) {
    TAUTO_ASSERT(!m.row_terms);
    m.row_terms = (int32_t *)(b->scratch + s.row_terms);
    sum_rows(&m, (int32_t *)(b->scratch + s.row_terms));
  }
  if ((b->columns.end - b->columns.first) * b->matrix->terms <= lasting_weights) {
    for (int64_t row = 0; row < m.rows.count; row += m.chunk) multiply_chunk(&m, row, b->columns, row ? 0 : k->panel);
  } else {
    for (int64_t first = b->columns.first; first < b->columns.end; first += TAUTO_INTEGER_SWEEP) {
      tauto_columns sweep = {.first = first, .end = tauto_min(first + TAUTO_INTEGER_SWEEP, b->columns.end)};
      for (int64_t row = 0; row < m.rows.count; row += m.chunk) multiply_chunk(&m, row, sweep, TAUTO_INTEGER_SWEEP);
    }
  }
  if (k->release) k->release();
}
