#include "kernels/gemm/weights.h"

#include <string.h>

#include "base/assert.h"
#include "base/numbers.h"

tauto_status tauto_packed_lay_out(tauto_packed_weights *packed) {
  const tauto_gemm_microkernels *microkernels = packed->microkernels;
  if (!packed->panel) packed->panel = microkernels->panel;
  TAUTO_ASSERT(packed->panel % microkernels->lanes == 0 && packed->panel <= microkernels->panel);
  packed->rounded_width = tauto_ceil_div(packed->width, microkernels->lanes) * microkernels->lanes;
  if (microkernels->rounding && !packed->group) packed->group = TAUTO_GROUP_TERMS;
  packed->rounded_terms = packed->group ? tauto_ceil_div(packed->terms, packed->group) * packed->group : packed->terms;
  size_t row = (size_t)(packed->rounded_width * microkernels->weight_size);
  TAUTO_NEED_MEMORY(tauto_mul_size((size_t)(packed->matrices * packed->rounded_terms), row, &packed->bytes) &&
                    packed->bytes < SIZE_MAX / 2);
  return TAUTO_OK;
}

void tauto_clear_padding(const tauto_packed_weights *packed, int64_t column, int64_t terms, void *panel) {
  int64_t width = tauto_panel_width(packed, column);
  if (tauto_panel_columns(packed, column) < width)
    memset(panel, 0, (size_t)(terms * width * packed->microkernels->weight_size));
}

/* Microkernels that round clear the padding of what they pack, which is all but the rest of the last group. */
static void clear_last_group(const tauto_packed_weights *packed, int64_t column, char *panel) {
  int64_t row = tauto_panel_width(packed, column) * packed->microkernels->weight_size;
  int64_t packed_terms = tauto_ceil_div(packed->terms, TAUTO_TERM_QUAD) * TAUTO_TERM_QUAD;
  memset(panel + packed_terms * row, 0, (size_t)((packed->rounded_terms - packed_terms) * row));
}

void tauto_pack_panel(const tauto_packed_weights *packed, const void *matrix, const tauto_matrices *layout,
                      int64_t column, void *panel) {
  const tauto_gemm_microkernels *microkernels = packed->microkernels;
  if (microkernels->rounding)
    clear_last_group(packed, column, panel);
  else
    tauto_clear_padding(packed, column, packed->terms, panel);
  microkernels->pack(&(tauto_pack_call){
      .from = (const char *)matrix + column * layout->column_step * tauto_unpacked_size(microkernels),
      .rows = packed->terms,
      .columns = tauto_panel_columns(packed, column),
      .row_step = layout->row_step,
      .column_step = layout->column_step,
      .panel = panel,
      .term_step = 1});
}

typedef struct {
  const tauto_packed_weights *packed;
  const char *tensor;
  const tauto_matrices *layout;
  char *to;
} matrix_packing;

static void run_task(const void *context, int64_t index, int worker) {
  const matrix_packing *p = context;
  const tauto_packed_weights *packed = p->packed;
  int64_t panels = tauto_panel_count(packed), matrix = index / panels, column = index % panels * packed->panel;
  int64_t size = packed->microkernels->weight_size;
  tauto_pack_panel(packed, p->tensor + p->layout->at[matrix] * tauto_unpacked_size(packed->microkernels), p->layout,
                   column, p->to + (matrix * tauto_matrix_step(packed) + column * packed->rounded_terms) * size);
}

void tauto_pack_matrices(const tauto_packed_weights *packed, const void *tensor, const tauto_matrices *layout, void *to,
                         tauto_threads *threads) {
  tauto_parallel_for(threads, packed->matrices * tauto_panel_count(packed), run_task,
                     &(matrix_packing){.packed = packed, .tensor = tensor, .layout = layout, .to = to});
}
