/* The record of a way to write one of the graph's operators, and what the functions of those records share. */
#pragma once

#include "formats/tflite/write/core/kernels.h"
#include "formats/tflite/write/core/written.h"

typedef struct lite_op_writer lite_op_writer;

/* One node of the graph on its way into the file. Failures stick to `b`. */
typedef struct lite_lowering {
  tauto_builder *b;
  const lite_profile *profile;
  const lite_op_writer *op;
  const tauto_node *node;
  tauto_value *const *in;
  const tauto_type *type; /* This is that of the first output. */
  tauto_value **results;  /* These take the outputs after the first. */
} lite_lowering;

/* This is the code of a row that builds only other nodes. */
enum { LITE_BY_OTHERS = -1 };

/* One row of a table. A table ends in a row without `computes`. */
struct lite_op_writer {
  const tauto_op *computes;
  int code; /* The row is asked only about nodes whose type and rank this operator's kernel takes. */
  /* Builds the node from that operator, from other nodes that are lowered in their turn, or from both. It returns NULL,
   * having failed in nothing, to leave the node to the next row or to a decomposition. */
  tauto_value *(*write)(const lite_lowering *lowering);
};

#define LITE_ROW(op, name, function) \
  { .computes = &tauto_op_##op, .code = LITE_OP_##name, .write = (function) }
#define LITE_DIRECT(op, name) LITE_ROW(op, name, tauto_lite_write_direct)
#define LITE_REWRITE(op, function) \
  { .computes = &tauto_op_##op, .code = LITE_BY_OTHERS, .write = (function) }

/* Gives the result of the node that is being lowered by the row's operator. */
#define LITE_WRITE(lowering, options, ...) \
  tauto_lite_add((lowering)->b, (lowering)->op->code, (lowering)->type, options, VALUE_LIST(__VA_ARGS__))
/* Refuses the node. The text goes on from the operator's name, as in "of a scalar". */
#define LITE_CANNOT(lowering, format, ...)                                                                     \
  tauto_builder_fail((lowering)->b, TAUTO_UNSUPPORTED, "TFLite has no %s " format, (lowering)->node->op->name, \
                     ##__VA_ARGS__)

/* Writes the row's operator on the node's own inputs. */
static inline tauto_value *tauto_lite_write_direct(const lite_lowering *l) {
  return tauto_lite_add(l->b, l->op->code, l->type, NULL, l->in, l->node->in_count);
}
/* Says whether the runtime that the file is for has the operator. */
static inline bool tauto_lite_offers(const lite_lowering *l, int code) {
  return tauto_lite_runs_on(l->profile->runtime, code);
}
/* Gives `type` with another element type. */
static inline tauto_type tauto_lite_retyped(const tauto_type *type, tauto_dtype dtype) {
  tauto_type other = *type;
  other.dtype = dtype;
  return other;
}
