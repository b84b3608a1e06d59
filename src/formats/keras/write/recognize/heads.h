/* Follows the elements of a dense layer's result through the nodes that cut it into heads, and join those again. */
#pragma once

#include "passes/analysis/arrangement.h"
#include "passes/analysis/linear.h"

/* What a piece of an axis runs along in the result of the layer, which has two axes before its columns. */
typedef enum { KERAS_FIRST_AXIS, KERAS_SECOND_AXIS, KERAS_COLUMNS } keras_piece_source;

/* An axis, or a factor of one. */
typedef struct keras_piece {
  tauto_dim size; /* never the number 1 */
  int axis;
  keras_piece_source source;
  int64_t stride; /* between columns */
} keras_piece;

/* A tensor that holds some columns of a layer's result in any arrangement, times a number. */
typedef struct keras_heads {
  tauto_linear layer;
  int64_t first_column;
  double factor;
  int count;
  keras_piece pieces[TAUTO_MOST_PIECES]; /* in the tensor's own order */
} keras_heads;

/* Describes `y`, if nothing but rearrangements, slices of columns and numbers lie between such a layer and it. */
bool tauto_keras_heads_of(tauto_symbols *symbols, const tauto_value *y, keras_heads *heads);
/* Takes the description of `x` on to `y`, which such nodes make of it. */
bool tauto_keras_follow_heads(tauto_symbols *symbols, const tauto_value *x, const tauto_value *y, keras_heads *heads);

/* Gives the tensor that a node multiplies or divides by one number, and takes that into `factor`; or else NULL. */
tauto_value *tauto_keras_before_scaling(const tauto_node *node, double *factor);
