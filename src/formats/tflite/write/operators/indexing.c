/* Writes gathers and scatters. */
#include "passes/lower/decompose/indexing.h"
#include "formats/tflite/write/operators/tables.h"
#include "passes/lower/decompose/ranks.h"
#include "passes/lower/signs.h"

/* The GPU delegate takes only a vector of indices. */
static tauto_value *write_gather(const lite_lowering *l) {
  int64_t axis = ((const tauto_axis_attrs *)l->node->attrs)->axis;
  bool flattens = l->profile->runtime == LITE_FOR_GPU && l->in[1]->type.rank != 1 && tauto_is_float(l->in[0]);
  tauto_value *flat = flattens ? tauto_emit_with_fewer_axes(l->b, l->node, LITE_GPU_RANK, l->results) : NULL;
  if (flat) return flat;
  tauto_value *indices = tauto_emit_indices_from_front(l->b, l->in[1], l->in[0], axis, 1);
  if (l->in[0]->type.rank > 0) axis = tauto_axis_of(axis, l->in[0]->type.rank);
  return LITE_WRITE(l, LITE_WITH([LITE_GATHER_AXIS] = (double)axis), l->in[0], indices);
}

/* The number of coordinates in each index, or 0 if the node has been refused. */
static int coordinate_count(const lite_lowering *l) {
  const tauto_type *indices = &l->in[1]->type;
  if (!tauto_needs_rank(l->b, l->node, l->in[0]) || !tauto_needs_rank(l->b, l->node, l->in[1])) return 0;
  tauto_dim count = indices->rank ? indices->dims[indices->rank - 1] : tauto_dim_unknown();
  if (tauto_dim_is_fixed(count) && count.constant) return (int)count.constant;
  (void)LITE_CANNOT(l, "without coordinates, or with an unknown number");
  return 0;
}

/* For each index, its position among the slices that `count` coordinates tell apart. */
static tauto_value *positions_of(const lite_lowering *l, int count) {
  tauto_builder *b = l->b;
  tauto_value *all = tauto_emit_int64(b, tauto_emit_indices_from_front(b, l->in[1], l->in[0], 0, count)),
              *positions = NULL;
  for (int axis = 0; axis < count; axis++) {
    tauto_value *own = EMIT_AXIS(b, gather, -1, all, tauto_const_int(b, axis));
    positions = axis ? EMIT(b, add, EMIT(b, mul, positions, tauto_emit_scalar_size(b, l->in[0], axis)), own) : own;
  }
  return positions;
}

static tauto_value *write_gather_nd(const lite_lowering *l) {
  int count = ((const tauto_gather_nd_attrs *)l->node->attrs)->batch_dims ? 0 : coordinate_count(l);
  if (!count) return NULL;
  if (tauto_lite_offers(l, LITE_OP_GATHER_ND))
    return LITE_WRITE(l, NULL, l->in[0], tauto_emit_indices_from_front(l->b, l->in[1], l->in[0], 0, count));
  return EMIT_AXIS(l->b, gather, 0, tauto_emit_merge(l->b, l->in[0], 0, count), positions_of(l, count));
}

/* ---- ScatterND ---- */

/* Its operands, each with one axis for all that the indices address. */
typedef struct {
  tauto_value *x, *positions, *updates;
} scatter;

static tauto_value *reduced_by_segments(tauto_builder *b, int code, scatter s) {
  if (b->status != TAUTO_OK) return NULL;
  return tauto_lite_add(b, code, &s.x->type, NULL,
                        VALUE_LIST(s.updates, s.positions, tauto_emit_scalar_size(b, s.x, 0)));
}

/* SCATTER_ND would add the updates for one place. So each place is gathered, from behind `x` if it has an update. */
static tauto_value *with_last_updates(tauto_builder *b, scatter s) {
  tauto_value *count = tauto_emit_size(b, s.x, 0, 1),
              *sources = tauto_emit_cast(b, tauto_emit_iota(b, count), TAUTO_INT32);
  tauto_value *behind = EMIT(b, add, tauto_emit_iota(b, tauto_emit_size(b, s.updates, 0, 1)), count);
  behind = tauto_emit_cast(b, behind, TAUTO_INT32);
  sources = EMIT_ATTRS(b, scatter_nd, &(tauto_scatter_attrs){.reduction = TAUTO_SCATTER_MAX}, sources,
                       tauto_emit_trailing_axes(b, s.positions, 1), behind);
  return EMIT_AXIS(b, gather, 0, EMIT_AXIS(b, concat, 0, s.x, s.updates), EMIT_SCALAR(b, max, sources, 0));
}

static tauto_value *scattered(const lite_lowering *l, scatter s, int reduction) {
  tauto_builder *b = l->b;
  switch (reduction) {
    case TAUTO_SCATTER_SET: return with_last_updates(b, s);
    case TAUTO_SCATTER_MAX: return EMIT(b, max, s.x, reduced_by_segments(b, LITE_OP_UNSORTED_SEGMENT_MAX, s));
    case TAUTO_SCATTER_MIN: return EMIT(b, min, s.x, reduced_by_segments(b, LITE_OP_UNSORTED_SEGMENT_MIN, s));
    default:
      return EMIT(b, add, s.x,
                  LITE_ADD(b, SCATTER_ND, &s.x->type, NULL, tauto_emit_trailing_axes(b, s.positions, 1), s.updates,
                           EMIT(b, shape, s.x)));
  }
}

static bool is_for(const lite_lowering *l, int reduction) {
  switch (l->op->code) {
    case LITE_OP_GATHER: return reduction == TAUTO_SCATTER_SET;
    case LITE_OP_SCATTER_ND: return reduction == TAUTO_SCATTER_ADD;
    default: return reduction == TAUTO_SCATTER_MAX || reduction == TAUTO_SCATTER_MIN;
  }
}

static tauto_value *write_scatter(const lite_lowering *l) {
  tauto_builder *b = l->b;
  int reduction = ((const tauto_scatter_attrs *)l->node->attrs)->reduction,
      count = is_for(l, reduction) ? coordinate_count(l) : 0;
  if (!count || !tauto_needs_rank(b, l->node, l->in[2])) return NULL;
  int outer = l->in[1]->type.rank - 1;
  scatter s = {.x = tauto_emit_merge(b, l->in[0], 0, count)};
  s.positions = tauto_emit_merge(b, positions_of(l, count), 0, outer);
  s.updates = tauto_emit_merge(b, l->in[2], 0, outer);
  return b->status == TAUTO_OK ? tauto_emit_shaped_like(b, scattered(l, s, reduction), l->in[0]) : NULL;
}

/* The kernels for extremes lack int64. */
static tauto_value *scatter_in_int32(const lite_lowering *l) {
  tauto_builder *b = l->b;
  if (l->type->dtype != TAUTO_INT64 || !tauto_fits_int32(l->in[0]) || !tauto_fits_int32(l->in[2]) ||
      ((const tauto_scatter_attrs *)l->node->attrs)->reduction == TAUTO_SCATTER_MUL)
    return NULL;
  tauto_value *y = EMIT_ATTRS(b, scatter_nd, l->node->attrs, tauto_emit_cast(b, l->in[0], TAUTO_INT32), l->in[1],
                              tauto_emit_cast(b, l->in[2], TAUTO_INT32));
  return tauto_emit_cast(b, y, TAUTO_INT64);
}

static tauto_value *write_where(const lite_lowering *l) {
  if (l->in[0]->type.rank == 0) return LITE_CANNOT(l, "of a scalar");
  tauto_type rows = *l->type;
  rows.dims[0] = l->type->dims[1];
  rows.dims[1] = l->type->dims[0];
  return EMIT_TRANSPOSE(l->b, LITE_ADD(l->b, WHERE, &rows, NULL, tauto_emit_cast(l->b, l->in[0], TAUTO_BOOL)), 1, 0);
}

const lite_op_writer tauto_lite_indexing_writers[] = {
    LITE_ROW(gather, GATHER, write_gather),          LITE_ROW(gather_nd, GATHER_ND, write_gather_nd),
    LITE_ROW(non_zero, WHERE, write_where),          LITE_ROW(scatter_nd, GATHER, write_scatter),
    LITE_ROW(scatter_nd, SCATTER_ND, write_scatter), LITE_ROW(scatter_nd, UNSORTED_SEGMENT_MAX, write_scatter),
    LITE_REWRITE(scatter_nd, scatter_in_int32),      {0},
};
