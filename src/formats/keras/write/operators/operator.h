/* How the graph's operators are written for Keras.
 *
 * To write one more, add a row to the table at the end of a file of this folder. The reader must know what the row
 * writes, since every file is read back. */
#pragma once

#include "formats/keras/write/core/written.h"
#include "passes/lower/decompose/decomposition.h"
#include "passes/lower/lower.h"

typedef struct keras_op_writer keras_op_writer;

/* One node on its way into Keras. The ranks of its inputs and outputs are known. */
typedef struct keras_lowering {
  tauto_builder *b;
  const tauto_node *node;
  const keras_op_writer *row;
  tauto_value *const *in;
  const tauto_type *type; /* of the first output */
  tauto_value **results;  /* take the other outputs */
} keras_lowering;

/* One way to write an operator. A table of them ends with a row of zeros. */
struct keras_op_writer {
  const tauto_op *op;
  /* Builds the first result from written nodes or plainer ones. It returns NULL to leave the node to the next row, and
   * then to the decompositions. */
  tauto_value *(*write)(const keras_lowering *l);
  unsigned dtypes;                /* the operands' types that it takes, or 0 for all */
  const char *module, *operation; /* for a `write` that serves several rows */
};

/* The element types for which every back end has arithmetic. Narrower integers are computed in these. */
enum {
  KERAS_FLOATS = TAUTO_DTYPE_BIT(TAUTO_FLOAT16) | TAUTO_DTYPE_BIT(TAUTO_BFLOAT16) | TAUTO_DTYPE_BIT(TAUTO_FLOAT32) |
                 TAUTO_DTYPE_BIT(TAUTO_FLOAT64),
  KERAS_WIDE_FLOATS = TAUTO_DTYPE_BIT(TAUTO_FLOAT32) | TAUTO_DTYPE_BIT(TAUTO_FLOAT64),
  KERAS_INTEGERS = TAUTO_DTYPE_BIT(TAUTO_INT32) | TAUTO_DTYPE_BIT(TAUTO_INT64),
  KERAS_NUMBERS = KERAS_FLOATS | KERAS_INTEGERS
};

/* Writes the row's operation on all of the node's inputs, with these settings, which may be NULL. */
static inline tauto_value *keras_write_operation(const keras_lowering *l, const char *settings) {
  keras_written written = {
      .class_name = l->row->operation, .module = l->row->module ? l->row->module : "numpy", .settings = settings};
  return tauto_keras_add_one(l->b, written, l->type, l->in, l->node->in_count);
}

/* Tells whether a value is a constant with elements, or is omitted. */
static inline bool keras_can_be_weight(const tauto_value *value) {
  return !value || (value->constant && value->constant->count > 0);
}

/* Gives the axis of a node whose attributes start with one, counted from the front of its first input. */
static inline int keras_axis_of(const tauto_node *node) {
  return tauto_axis_of(((const tauto_axis_attrs *)node->attrs)->axis, node->in[0]->type.rank);
}

extern const keras_op_writer tauto_keras_activation_writers[], tauto_keras_arithmetic_writers[],
    tauto_keras_window_writers[], tauto_keras_dense_writers[], tauto_keras_image_writers[],
    tauto_keras_indexing_writers[], tauto_keras_normalization_writers[], tauto_keras_pad_writers[],
    tauto_keras_reduction_writers[], tauto_keras_shape_writers[], tauto_keras_size_writers[],
    tauto_keras_slice_writers[];
