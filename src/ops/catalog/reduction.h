/* Operators that work along axes: reductions, sorting and running sums.
 * Names and meanings are ONNX's. The definitions are in ops/reduction. */
#pragma once

#include "ops/core/op.h"

/* reduce.c: the axes are the second input. */
typedef struct {
  int64_t keepdims, noop_with_empty_axes;
} tauto_reduce_attrs;
extern const tauto_op tauto_op_reduce_sum, tauto_op_reduce_mean, tauto_op_reduce_max, tauto_op_reduce_min,
    tauto_op_reduce_prod;
/* The mask of the axes that a valid node reduces; false if they are not known. */
bool tauto_reduced_axes(const tauto_node *node, unsigned *mask);

/* along_axis.c: operators that work along one axis. CumProd has a tauto_cum_sum_attrs. */
typedef struct {
  int64_t axis, keepdims, select_last_index;
} tauto_arg_attrs;
typedef struct {
  int64_t axis, largest, sorted;
} tauto_top_k_attrs;
typedef struct {
  int64_t exclusive, reverse;
} tauto_cum_sum_attrs;
typedef struct {
  int64_t batch_axis, time_axis;
} tauto_reverse_sequence_attrs;
extern const tauto_op tauto_op_arg_max, tauto_op_arg_min, tauto_op_top_k, tauto_op_cum_sum, tauto_op_cum_prod,
    tauto_op_reverse_sequence;
/* Checks that a type has one integer for each sequence of the batch. */
tauto_status tauto_lengths_check(const tauto_type *lengths, tauto_dim batch);
/* The length of one sequence, checked against the `most` steps that there are. */
tauto_status tauto_length_at(const tauto_tensor *lengths, int64_t sample, int64_t most, int64_t *length);
