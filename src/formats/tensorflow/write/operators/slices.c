/* Writes slices and reversals. */
#include "formats/tensorflow/write/operators/tables.h"
#include "formats/tf_ops/write/slice.h"

static tauto_value *write_strided_slice(const tf_lowering *l) {
  tauto_tf_slice slice = tauto_tf_slice_of(l->b, l->node, 0);
  if (slice.gathered) return slice.gathered;
  return TF_WRITE(l,
                  TAUTO_TF_ATTRS(TF_INT_ATTR("begin_mask", slice.begin_mask), TF_INT_ATTR("end_mask", slice.end_mask)),
                  l->in[0], slice.begin, slice.end, slice.strides);
}

static tauto_value *write_reverse_sequence(const tf_lowering *l) {
  const tauto_reverse_sequence_attrs *attrs = l->node->attrs;
  int rank = l->in[0]->type.rank;
  if ((attrs->time_axis < 0 || attrs->batch_axis < 0) && !tauto_needs_rank(l->b, l->node, l->in[0])) return NULL;
  return TF_WRITE(l,
                  TAUTO_TF_ATTRS(TF_INT_ATTR("seq_dim", tauto_axis_of(attrs->time_axis, rank)),
                                 TF_INT_ATTR("batch_dim", tauto_axis_of(attrs->batch_axis, rank))),
                  l->in[0], l->in[1]);
}

const tf_op_writer tauto_tf_slice_writers[] = {
    {.name = "ReverseSequence",
     .computes = &tauto_op_reverse_sequence,
     .write = write_reverse_sequence,
     .most_rank = 5,
     .input_types = {"T", "Tlen"},
     .int32_inputs = TAUTO_IN(1),
     .outputs = {"output"}},
    {.name = "StridedSlice",
     .computes = &tauto_op_slice,
     .write = write_strided_slice,
     .most_rank = 8,
     .input_types = {"T", "Index", "Index", "Index"},
     .outputs = {"output"}},
    {0},
};
