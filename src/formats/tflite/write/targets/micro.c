/* TFLite Micro plans its memory from the shapes in the file, and has kernels for few element types. */
#include "formats/tflite/write/core/kernels.h"
#include "formats/tflite/write/targets/operator.h"

/* The tensor whose type picks the kernel. */
static const lite_seen_tensor *typed_tensor(const lite_seen *op) {
  switch (op->code) {
    case LITE_OP_EMBEDDING_LOOKUP:
    case LITE_OP_FILL:
    case LITE_OP_SELECT_V2:
    case LITE_OP_SPLIT:
    case LITE_OP_TRANSPOSE_CONV: return &op->out;
    default: return &op->in[0];
  }
}

static bool takes(const lite_seen *op, const lite_seen_tensor *tensor) {
  if (!tensor->dtype || tauto_lite_kernel(op->code).micro_dtypes >> tensor->dtype & 1) return true;
  tauto_find(op->findings, TAUTO_ERROR, op->place, "TFLite Micro has no %s of %s", op->name,
             tauto_dtype_name(tensor->dtype));
  return false;
}

/* The form of the operator that it lacks, or NULL. */
static const char *missing_form(const lite_seen *op) {
  bool is_plain = op->in[0].dtype != TAUTO_FLOAT32 && tauto_dtype_bits(op->in[0].dtype) < 32 && !op->in[0].scale_count;
  switch (op->code) {
    case LITE_OP_CONV_2D:
    case LITE_OP_DEPTHWISE_CONV_2D:
    case LITE_OP_FULLY_CONNECTED:
    case LITE_OP_TRANSPOSE_CONV:
    case LITE_OP_UNIDIRECTIONAL_SEQUENCE_LSTM:
      return op->out.dtype == TAUTO_FLOAT32 && op->in[1].dtype == TAUTO_INT8 ? "of floats with 8-bit weights" : NULL;
    case LITE_OP_DEQUANTIZE: return op->in[0].scale_count > 1 ? "with a scale for each channel" : NULL;
    case LITE_OP_GATHER:
    case LITE_OP_GATHER_ND: return op->in[1].dtype == TAUTO_INT32 ? NULL : "whose indices are not int32";
    case LITE_OP_ARG_MAX:
    case LITE_OP_ARG_MIN: return op->out.dtype == TAUTO_INT32 ? NULL : "that gives int64";
    case LITE_OP_MAX_POOL_2D:
    case LITE_OP_REDUCE_MAX:
    case LITE_OP_REDUCE_MIN: return is_plain ? "of integers without a scale" : NULL;
    default: return NULL;
  }
}

void tauto_lite_check_for_micro(const lite_seen *op) {
  lite_kernel kernel = tauto_lite_kernel(op->code);
  const char *form = missing_form(op);
  if (!kernel.micro_dtypes)
    tauto_find(op->findings, TAUTO_ERROR, op->place, "TFLite Micro has no %s", op->name);
  else if (!takes(op, typed_tensor(op)) || (op->code == LITE_OP_CAST && !takes(op, &op->out)))
    return;
  else if (kernel.micro_rank && op->rank > kernel.micro_rank)
    tauto_find(op->findings, TAUTO_ERROR, op->place, "TFLite Micro has no %s of more than %d axes", op->name,
               kernel.micro_rank);
  else if (form)
    tauto_find(op->findings, TAUTO_ERROR, op->place, "TFLite Micro has no %s %s", op->name, form);
  else if (op->out.is_dynamic && op->has_fixed_inputs)
    tauto_find(op->findings, TAUTO_ERROR, op->place, "TFLite Micro has no %s whose size depends on the data", op->name);
}
