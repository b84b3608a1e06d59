#include "ops/core/view.h"

/* Columns that are copied together. In transposed weights each is a row of the source, and both sides are then read and
 * written in whole cache lines. */
enum { COLUMNS_AT_ONCE = 16 };

void tauto_view_simplify(tauto_view *view) {
  int rank = 0;
  for (int axis = 0; axis < view->rank; axis++) {
    int64_t size = view->dims[axis], stride = view->strides[axis];
    if (size == 1) continue;
    if (rank == 0 || view->strides[rank - 1] != size * stride) view->dims[rank++] = 1;
    view->dims[rank - 1] *= size;
    view->strides[rank - 1] = stride;
  }
  view->rank = rank;
}

/* `dims` and `strides` are those of the view's last two axes. */
static inline void copy_matrix(char *to, const char *from, const int64_t *dims, const int64_t *strides, int64_t size) {
  int64_t rows = dims[0], columns = dims[1], row_step = strides[0] * size, column_step = strides[1] * size;
  if (column_step == size) {
    for (int64_t row = 0; row < rows; row++)
      memcpy(to + row * columns * size, from + row * row_step, (size_t)(columns * size));
    return;
  }
  for (int64_t first = 0; first < columns; first += COLUMNS_AT_ONCE)
    for (int64_t row = 0, end = tauto_min(first + COLUMNS_AT_ONCE, columns); row < rows; row++)
      for (int64_t column = first; column < end; column++)
        memcpy(to + (row * columns + column) * size, from + row * row_step + column * column_step, (size_t)size);
}

static void copy_view(char *to, const char *from, const tauto_view *view, int64_t size) {
  int64_t index[2 * TAUTO_MAX_RANK] = {0};
  int outer = view->rank - 2;
  do {
    const char *matrix = from + (view->offset + tauto_offset_of(index, view->strides, outer)) * size;
    if (size == sizeof(float)) /* weights; a constant size lets the compiler inline the copy */
      copy_matrix(to, matrix, view->dims + outer, view->strides + outer, sizeof(float));
    else
      copy_matrix(to, matrix, view->dims + outer, view->strides + outer, size);
    to += view->dims[outer] * view->dims[outer + 1] * size;
  } while (tauto_next_index(index, view->dims, outer));
}

tauto_status tauto_reference_view(const tauto_call *call) {
  tauto_view view = {.dims = {1}};
  for (int output = 0; call->in->count && output < call->node->out_count; output++) {
    call->node->op->view(call->node, output, &view);
    if (call->out[output].count == 0) continue;
    tauto_view simple = view;
    tauto_view_simplify(&simple);
    if (simple.rank < 2)
      simple = (tauto_view){
          .rank = 2, .offset = view.offset, .dims = {1, call->out[output].count}, .strides = {0, simple.strides[0]}};
    copy_view(call->out[output].data, call->in->data, &simple, (int64_t)tauto_dtype_size(call->in->dtype));
  }
  return TAUTO_OK;
}
