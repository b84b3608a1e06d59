/* The rules are those of LiteRT's tools/versioning/gpu_compatibility.cc, and the delegate's limits on tensors. */
#include <string.h>

#include "formats/tflite/write/core/kernels.h"
#include "formats/tflite/write/targets/operator.h"

static bool is_real(const lite_seen_tensor *tensor) {
  return tensor->dtype == TAUTO_FLOAT32 || tensor->dtype == TAUTO_FLOAT16;
}

static bool has_delegates_type(const lite_seen_tensor *tensor) {
  return !tensor->is_present || tensor->is_constant || is_real(tensor) || tensor->dtype == TAUTO_INT32 ||
         tauto_dtype_bits(tensor->dtype) == 8;
}

static bool has_computed_settings(const lite_seen *op) {
  switch (op->code) {
    case LITE_OP_SPLIT:
    case LITE_OP_TRANSPOSE_CONV: return !op->in[0].is_constant;
    case LITE_OP_CUMSUM:
    case LITE_OP_MEAN:
    case LITE_OP_MIRROR_PAD:
    case LITE_OP_PAD:
    case LITE_OP_PADV2:
    case LITE_OP_REDUCE_ALL:
    case LITE_OP_REDUCE_ANY:
    case LITE_OP_REDUCE_MAX:
    case LITE_OP_REDUCE_MIN:
    case LITE_OP_REDUCE_PROD:
    case LITE_OP_RESHAPE:
    case LITE_OP_RESIZE_BILINEAR:
    case LITE_OP_RESIZE_NEAREST_NEIGHBOR:
    case LITE_OP_REVERSE_V2:
    case LITE_OP_SLICE:
    case LITE_OP_SPLIT_V:
    case LITE_OP_STRIDED_SLICE:
    case LITE_OP_SUM:
    case LITE_OP_TILE:
    case LITE_OP_TOPK_V2:
    case LITE_OP_TRANSPOSE:
      for (int i = 1; i < LITE_SEEN_INPUTS; i++)
        if (op->in[i].is_present && !op->in[i].is_constant) return true;
      return false;
    default: return false;
  }
}

static bool broadcasts(const lite_seen *op) {
  const lite_seen_tensor *longer = &op->in[op->in[1].rank > op->in[0].rank],
                         *shorter = &op->in[op->in[1].rank <= op->in[0].rank];
  if (shorter->rank < 2 || shorter->rank == longer->rank) return true;
  if (longer->rank != LITE_GPU_RANK) return false;
  if (shorter->rank == LITE_GPU_RANK - 1) return longer->dims[0] == 1;
  return longer->dims[0] == shorter->dims[0] &&
         (longer->dims[LITE_GPU_RANK - 1] == shorter->dims[1] || shorter->dims[0] * shorter->dims[1] == 1);
}

static bool casts(const lite_seen_tensor *from, const lite_seen_tensor *to) {
  if (from->dtype == TAUTO_BOOL || to->dtype == TAUTO_BOOL) return is_real(from) || is_real(to);
  return (from->dtype == TAUTO_FLOAT32 || from->dtype == TAUTO_INT32) &&
         (to->dtype == TAUTO_FLOAT32 || to->dtype == TAUTO_INT32);
}

static bool selects(const lite_seen_tensor *branch, const lite_seen_tensor *y) {
  bool is_whole = branch->rank == y->rank && memcmp(branch->dims, y->dims, sizeof y->dims) == 0;
  return (is_whole || branch->rank == 0 || (branch->rank == 1 && branch->dims[0] == 1)) &&
         !(branch->is_constant && branch->rank == 2);
}

static bool has_option(const lite_seen *op, size_t field, size_t width) {
  return tauto_flat_int(op->options, field, width, 0) != 0;
}

/* The form of the operator that the delegate lacks, or NULL. */
static const char *missing_form(const lite_seen *op) {
  const char *too_few = op->in[0].rank < LITE_GPU_RANK - 1 ? "of fewer than three axes" : NULL;
  switch (op->code) {
    case LITE_OP_ADD:
    case LITE_OP_MUL: return broadcasts(op) ? NULL : "that broadcasts between such ranks";
    case LITE_OP_ADD_N: return op->in[2].is_present ? "of more than two tensors" : NULL;
    case LITE_OP_CAST: return casts(&op->in[0], &op->out) ? NULL : "between these types";
    case LITE_OP_CUMSUM: return is_real(&op->in[0]) ? NULL : "of integers";
    case LITE_OP_GATHER:
      return op->in[1].rank == 1 && op->in[1].dtype == TAUTO_INT32 ? NULL : "whose indices are no vector of int32";
    case LITE_OP_MIRROR_PAD: return has_option(op, LITE_MIRROR_PAD_MODE, LITE_BYTE) ? "that repeats the edge" : too_few;
    case LITE_OP_PAD:
    case LITE_OP_PADV2:
    case LITE_OP_SLICE: return too_few;
    case LITE_OP_SELECT:
    case LITE_OP_SELECT_V2:
      return selects(&op->in[1], &op->out) && selects(&op->in[2], &op->out)
                 ? NULL
                 : "that broadcasts, or takes a constant matrix";
    case LITE_OP_SOFTMAX:
      return tauto_flat_float(op->options, LITE_SOFTMAX_BETA) == 1 ? NULL : "with a beta other than 1";
    case LITE_OP_STRIDED_SLICE:
      return has_option(op, LITE_STRIDED_SLICE_ELLIPSIS_MASK, LITE_INT) ||
                     has_option(op, LITE_STRIDED_SLICE_NEW_AXIS_MASK, LITE_INT) ||
                     has_option(op, LITE_STRIDED_SLICE_SHRINK_AXIS_MASK, LITE_INT)
                 ? "that adds or drops axes"
                 : too_few;
    default: return NULL;
  }
}

static const char *obstacle_of(const lite_seen *op) {
  if (!tauto_lite_runs_on(LITE_FOR_GPU, op->code)) return "";
  if (op->rank > LITE_GPU_RANK) return "of more than four axes";
  if (!has_delegates_type(&op->in[0]) || !has_delegates_type(&op->in[1]) || !has_delegates_type(&op->out))
    return "of this element type";
  return has_computed_settings(op)
             ? "whose sizes or axes are computed (--shape fixes those that follow from the inputs')"
             : missing_form(op);
}

/* The file still runs, so this is no reason to refuse a conversion. */
void tauto_lite_check_for_gpu(const lite_seen *op) {
  const char *obstacle = obstacle_of(op);
  if (obstacle)
    tauto_find(op->findings, op->findings->are_for_conversion ? TAUTO_WARNING : TAUTO_HAZARD, op->place,
               "the GPU delegate has no %s%s%s, and leaves it to the CPU", op->name, *obstacle ? " " : "", obstacle);
}
