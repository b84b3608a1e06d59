#include "ops/core/view.h"

#include <stdlib.h>

#include "base/by_size.h"
#include "ops/core/ranges.h"

/* Columns that are copied together. In transposed weights each is a row of the source, and both sides are then read and
 * written in whole cache lines. */
enum { COLUMNS_AT_ONCE = 16, QUAD = 4 };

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

/* The output as a stack of matrices. Their rows run along the axis on which the source is densest, and their columns
 * are all the later axes. */
typedef struct {
  tauto_view view;
  const char *from;
  char *to;
  int64_t size, columns, strips;
  int row_axis;
} view_copy;

/* Transposes four by four words: `from` has a line for each column. */
static inline void copy_quad(char *to, int64_t row_bytes, const char *const *from, int64_t row) {
  typedef uint32_t quad __attribute__((vector_size(QUAD * sizeof(uint32_t)), aligned(1), may_alias));
  quad x[QUAD];
  _Pragma("GCC unroll 4") for (int i = 0; i < QUAD; i++) x[i] = *(const quad *)(from[i] + row * sizeof(uint32_t));
  quad low[] = {__builtin_shufflevector(x[0], x[1], 0, 4, 1, 5), __builtin_shufflevector(x[2], x[3], 0, 4, 1, 5)};
  quad high[] = {__builtin_shufflevector(x[0], x[1], 2, 6, 3, 7), __builtin_shufflevector(x[2], x[3], 2, 6, 3, 7)};
  *(quad *)to = __builtin_shufflevector(low[0], low[1], 0, 1, 4, 5);
  *(quad *)(to + row_bytes) = __builtin_shufflevector(low[0], low[1], 2, 3, 6, 7);
  *(quad *)(to + 2 * row_bytes) = __builtin_shufflevector(high[0], high[1], 0, 1, 4, 5);
  *(quad *)(to + 3 * row_bytes) = __builtin_shufflevector(high[0], high[1], 2, 3, 6, 7);
}

static void copy_strip(const view_copy *c, char *to, const char *const *from, int64_t count) {
  int64_t rows = c->view.dims[c->row_axis], step = c->view.strides[c->row_axis] * c->size;
  int64_t row_bytes = c->columns * c->size, row = 0;
  for (; c->size == sizeof(uint32_t) && step == c->size && count == COLUMNS_AT_ONCE && row + QUAD <= rows; row += QUAD)
    for (int i = 0; i < COLUMNS_AT_ONCE; i += QUAD)
      copy_quad(to + row * row_bytes + i * sizeof(uint32_t), row_bytes, from + i, row);
  TAUTO_BY_SIZE(c->size, for (; row < rows; row++) for (int64_t i = 0; i < count; i++)
                             memcpy(to + row * row_bytes + i * bytes, from[i] + row * step, (size_t)bytes))
}

static bool copy_strips(const void *context, int64_t first, int64_t end, int worker) {
  const view_copy *c = context;
  tauto_view v = c->view;
  int64_t rows = v.dims[c->row_axis], matrix = first / c->strips, column = first % c->strips * COLUMNS_AT_ONCE;
  int64_t index[2 * TAUTO_MAX_RANK] = {0};
  int last = v.rank - 1;
  v.dims[c->row_axis] = 1; /* the index visits the first row of each matrix */
  tauto_index_of(matrix * c->columns + column, v.dims, v.rank, index);
  for (; first < end; first++) {
    const char *from[COLUMNS_AT_ONCE];
    int64_t count = tauto_min(c->columns - column, COLUMNS_AT_ONCE);
    for (int64_t i = 0; i < count; tauto_next_index(index, v.dims, v.rank)) {
      int64_t at = v.offset + tauto_offset_of(index, v.strides, v.rank),
              run = tauto_min(count - i, v.dims[last] - index[last]);
      for (int64_t k = 0; k < run; k++) from[i++] = c->from + (at + k * v.strides[last]) * c->size;
      index[last] += run - 1;
    }
    copy_strip(c, c->to + (matrix * rows * c->columns + column) * c->size, from, count);
    column += count;
    if (column == c->columns) column = 0, matrix++;
  }
  return true;
}

static bool copy_rows(const void *context, int64_t first, int64_t end, int worker) {
  const view_copy *c = context;
  const tauto_view *v = &c->view;
  int64_t index[2 * TAUTO_MAX_RANK] = {0}, bytes = c->columns * c->size;
  tauto_index_of(first, v->dims, v->rank - 1, index);
  for (; first < end; first++, tauto_next_index(index, v->dims, v->rank - 1))
    memcpy(c->to + first * bytes, c->from + (v->offset + tauto_offset_of(index, v->strides, v->rank - 1)) * c->size,
           (size_t)bytes);
  return true;
}

static void copy_view(const tauto_call *call, const tauto_view *view, const tauto_tensor *y) {
  int last = view->rank - 1;
  view_copy c = {.view = *view,
                 .from = call->in->data,
                 .to = y->data,
                 .size = (int64_t)tauto_dtype_size(call->in->dtype),
                 .row_axis = last - 1};
  int64_t densest = llabs(view->strides[last]);
  for (int axis = 0; axis < last && view->strides[last] != 1; axis++)
    if (llabs(view->strides[axis]) < densest) c.row_axis = axis, densest = llabs(view->strides[axis]);
  c.columns = tauto_product(view->dims + c.row_axis + 1, last - c.row_axis);
  c.strips = tauto_ceil_div(c.columns, COLUMNS_AT_ONCE);
  int64_t rows = view->dims[c.row_axis];
  if (view->strides[last] == 1)
    tauto_for_ranges(call, y->count / c.columns, c.columns, copy_rows, &c);
  else
    tauto_for_ranges(call, y->count / (rows * c.columns) * c.strips, rows * COLUMNS_AT_ONCE, copy_strips, &c);
}

tauto_status tauto_reference_view(const tauto_call *call) {
  tauto_view view = {.dims = {1}};
  for (int output = 0; call->in->count && output < call->node->out_count; output++) {
    call->node->op->view(call->node, output, &view);
    if (call->out[output].count == 0) continue;
    tauto_view simple = view;
    tauto_view_simplify(&simple);
    if (simple.rank < 2)
      simple = (tauto_view){.rank = 2,
                            .offset = view.offset,
                            .dims = {1, call->out[output].count},
                            .strides = {simple.strides[0], simple.strides[0]}};
    copy_view(call, &simple, &call->out[output]);
  }
  return TAUTO_OK;
}
