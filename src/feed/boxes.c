#include "feed/boxes.h"

tauto_box tauto_box_of(const tauto_tensor *tensor) {
  tauto_box box = {0};
  memcpy(box.size, tensor->dims, (size_t)tensor->rank * sizeof *box.size);
  return box;
}

tauto_status tauto_box_move(const tauto_tensor *source, const tauto_box *box, const tauto_tensor *target,
                            const int64_t *start, tauto_run_mover *move, void *context) {
  int rank = source->rank, last = rank - 1;
  if (!tauto_product(box->size, rank)) return TAUTO_OK;
  if (!rank) return move(context, 0, 0, 1);
  /* A run takes in the axes at the end that are whole on both sides, and the one before them. */
  while (last && box->size[last] == source->dims[last] && box->size[last] == target->dims[last] && !box->start[last])
    last--;
  int64_t index[TAUTO_MAX_RANK] = {0}, from_strides[TAUTO_MAX_RANK] = {0}, to_strides[TAUTO_MAX_RANK] = {0};
  tauto_dense_strides(source->dims, rank, from_strides);
  tauto_dense_strides(target->dims, rank, to_strides);
  int64_t unit = from_strides[last], present = tauto_clamp(source->dims[last] - box->start[last], 0, box->size[last]);
  do {
    int64_t from = 0, to = tauto_offset_of(start, to_strides, last + 1) + tauto_offset_of(index, to_strides, last);
    for (int axis = 0; axis < last; axis++)
      from += tauto_min(box->start[axis] + index[axis], source->dims[axis] - 1) * from_strides[axis];
    if (present) TAUTO_TRY(move(context, from + box->start[last] * unit, to, present * unit));
    for (int64_t at = present; at < box->size[last]; at++)
      TAUTO_TRY(move(context, from + (source->dims[last] - 1) * unit, to + at * unit, unit));
  } while (tauto_next_index(index, box->size, last));
  return TAUTO_OK;
}

typedef struct {
  const char *from;
  char *to;
  size_t size; /* of an element */
} copying;

static tauto_status copy_run(void *context, int64_t from, int64_t to, int64_t count) {
  const copying *c = context;
  memcpy(c->to + to * c->size, c->from + from * c->size, (size_t)count * c->size);
  return TAUTO_OK;
}

void tauto_box_copy(const tauto_tensor *source, const tauto_box *box, const tauto_tensor *target,
                    const int64_t *start) {
  copying c = {.from = source->data, .to = target->data, .size = tauto_dtype_size(source->dtype)};
  tauto_box_move(source, box, target, start, copy_run, &c);
}
