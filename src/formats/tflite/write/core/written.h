/* The nodes of a lowered graph, each of which is one of TFLite's operators. */
#pragma once

#include "formats/tflite/write/core/builtins.h"
#include "ops/catalog/quantized.h"
#include "ops/ops.h"

/* The quantisation of a tensor: one scale and zero point, or `count` of each along an axis. */
typedef struct lite_scale {
  int64_t count, axis;
  const float *scales;
  const int64_t *zeros;
} lite_scale;

enum { LITE_MOST_SCALED_INPUTS = 4 };

/* The attributes of a written node. */
typedef struct lite_written {
  int64_t code;
  int64_t to; /* This is the element type that was asked of it, by which two casts of one tensor differ. */
  double options[LITE_MOST_OPTIONS]; /* by the numbers of their fields */
  /* The quantisation that the operator takes each input to have, and that of its results. NULL stands for none. */
  const lite_scale *in[LITE_MOST_SCALED_INPUTS], *out;
  int64_t defers;   /* The last input of this IF or WHILE is a vector of one boolean: see lower/subgraphs.c. */
  const void *draw; /* This keeps two random operators from being taken for one. */
} lite_written;

/* This stands for every operator of TFLite in a lowered graph. */
extern const tauto_op tauto_lite_written;

/* Gives the attributes of a written node. */
static inline lite_written *tauto_lite_attrs(const tauto_node *node) { return node->attrs; }
/* Gives the node that computes `value` if that is written with this operator, and otherwise NULL. */
tauto_node *tauto_lite_producer_if(const tauto_value *value, int code);
/* Gives the name of a written node's operator. */
const char *tauto_lite_written_name(const tauto_node *node);

/* ---- Adding nodes ---- */

/* The options of a node, as in LITE_WITH([LITE_GATHER_AXIS] = 1). NULL leaves them all 0. */
#define LITE_WITH(...) ((const double[LITE_MOST_OPTIONS]){__VA_ARGS__})
/* Adds a written node, whose outputs the caller gives their types. Sizes, axes and indices are cast to int32. */
tauto_node *tauto_lite_add_untyped(tauto_builder *b, int code, const double *options, tauto_value *const *in,
                                   int in_count, int out_count);
/* Adds a written node with one output of that type. */
tauto_value *tauto_lite_add(tauto_builder *b, int code, const tauto_type *type, const double *options,
                            tauto_value *const *in, int in_count);
#define LITE_ADD(b, name, type, options, ...) tauto_lite_add(b, LITE_OP_##name, type, options, VALUE_LIST(__VA_ARGS__))
/* Gives the sizes of `x` by a SHAPE, in int32. */
tauto_value *tauto_lite_shape(tauto_builder *b, tauto_value *x);
/* Adds a RESHAPE to that type and shape. */
tauto_value *tauto_lite_reshape(tauto_builder *b, const tauto_type *type, tauto_value *x, tauto_value *shape);
/* Adds a CAST, even if `x` has that element type. */
tauto_value *tauto_lite_cast(tauto_builder *b, tauto_value *x, tauto_dtype dtype);
/* Gives another tensor with the elements of `x`, from written nodes alone. */
tauto_value *tauto_lite_copy(tauto_builder *b, tauto_value *x);

/* ---- Quantisation ---- */

/* Makes a record that lives as long as the graph. `scales` and `zeros` have one element or equally many, and NULL
 * stands for zero points of 0. */
const lite_scale *tauto_lite_scale_new(tauto_builder *b, const tauto_tensor *scales, const tauto_tensor *zeros,
                                       int64_t axis);
/* Does the same for a single scale. */
const lite_scale *tauto_lite_single_scale(tauto_builder *b, tauto_quantization quantization);
/* Says whether two records, which may be NULL, mean the same. */
bool tauto_lite_same_scale(const lite_scale *a, const lite_scale *b);
/* Gives the quantisation that a reader of a value takes it to have, or NULL if any will do. */
const lite_scale *tauto_lite_scale_wanted(const tauto_use *use);
/* Gives a value's quantisation, or NULL. An input or a constant has that which its first such reader wants. */
const lite_scale *tauto_lite_scale_of(const tauto_value *value);
