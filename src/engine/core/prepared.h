/* What the engine has made of a node's constant weights. Nodes, plans and threads share it, and none changes it. */
#pragma once

#include "graph/graph.h"
#include "kernels/conv/filter.h"

/* Which kernel the weights are for. */
typedef enum {
  TAUTO_PREPARED_FILTER, /* a Conv's or a ConvTranspose's, in `filter` */
  TAUTO_PREPARED_MATRIX, /* a MatMul's right operand, in `matrices` */
  /* None so far, but the bfloat16 mode rounds the node's operands. Weights that are constant are packed next. */
  TAUTO_PREPARED_TO_ROUND,
  TAUTO_PREPARED_INTEGER,         /* a quantised convolution's or matrix product's, in `integer` */
  TAUTO_PREPARED_LEVEL_DEPTHWISE, /* a quantised depthwise convolution's, in `level_depthwise` */
  TAUTO_PREPARED_RANGED,          /* a RangedConv's or a RangedMatMul's, in `integer_filter` */
  TAUTO_PREPARED_RECURRENT        /* the R of an RNN, a GRU or an LSTM, in `matrices` */
} tauto_prepared_kind;

/* The type of a node's `prepared`. */
typedef struct tauto_prepared {
  tauto_prepared_kind kind;
  union {
    tauto_filter filter;
    tauto_packed_weights matrices;
    const struct tauto_integer_product *integer;
    const struct tauto_integer_filter *integer_filter;
    const struct tauto_depthwise_filter *level_depthwise;
  };
} tauto_prepared;

/* Says whether the node has prepared weights of that kind. */
static inline bool tauto_is_prepared(const tauto_node *node, tauto_prepared_kind kind) {
  return node->prepared && node->prepared->kind == kind;
}
