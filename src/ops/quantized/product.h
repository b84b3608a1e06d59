/* What the quantised convolution and matrix products share: exact sums of products, and the way from them to levels. */
#pragma once

#include "ops/quantized/levels.h"

/* A task multiplies so many rows at a time. */
enum { TAUTO_PRODUCT_ROWS = 16 };

/* One evaluation. Its operands are held as rows of int16, less their zero points, and filled up with zeros. */
typedef struct tauto_level_product {
  const tauto_call *call;
  int64_t pitch;                 /* the length of such a row */
  int64_t exact_terms;           /* so many products are sure to fit in int32 */
  tauto_multiplier *multipliers; /* for each output channel */
  int64_t *bias;                 /* likewise */
  tauto_arena arena;
} tauto_level_product;

/* Prepares for sums of `depth` terms. Free the arena afterwards, and after a failure too. */
tauto_status tauto_product_open(const tauto_call *call, int64_t depth, int64_t channels, tauto_level_product *product);
/* Gives so many rows of zeros that last as long as the product, or NULL when memory runs out. */
int16_t *tauto_product_rows(tauto_level_product *product, int64_t count);
/* These copy a line of the first operand, or of one output channel's weights, into a row. */
void tauto_product_load(const tauto_level_product *product, tauto_line line, int16_t *row);
void tauto_product_load_weights(const tauto_level_product *product, int64_t channel, tauto_line line, int16_t *row);

/* Some rows of the first operand, and the rows of weights of some output channels. */
typedef struct tauto_product_block {
  const int16_t *rows, *weights;
  int64_t row_count, channel, channel_count;
  int64_t to[TAUTO_PRODUCT_ROWS], channel_step; /* where each row's channel 0 is in the result, and where the next is */
} tauto_product_block;
/* Computes and stores the results of a block. */
void tauto_product_multiply(const tauto_level_product *product, const tauto_product_block *block);
/* Adds the bias to sums of the channels from `channel` on, rescales them in place, and stores them along a line. */
void tauto_product_finish(const tauto_level_product *product, int64_t channel, int64_t *sums, tauto_line line);

/* Checks the weights, their scales and the bias, for scales that run along that axis of the weights. */
tauto_status tauto_check_product(const tauto_node *node, int weights_axis, int result_axis);
/* The weights as floats, and the bias and the shifts as floats or NULL. */
tauto_value *tauto_emit_product_weights(tauto_builder *b, const tauto_node *node, int weights_axis);
tauto_value *tauto_emit_product_bias(tauto_builder *b, const tauto_node *node);
