/* The record of a TFLite operator, and what its reading function has at hand. */
#pragma once

#include "formats/tensorflow/attrs.h"
#include "formats/tf_ops/tf_ops.h"
#include "formats/tflite/read/core/reader.h"

/* One operator of a subgraph. Failures stick to `b`. */
typedef struct lite_call {
  lite_reader *r;
  tauto_builder *b;
  const lite_operator *op;
  tauto_flat_table table, options;
  tauto_flat custom_options;
  tauto_value **in, **out; /* An omitted input is NULL. */
  int in_count, out_count;
  tauto_flat_table *in_tensors, *out_tensors; /* The file says this of them. */
  tauto_flat_vector all_tensors;              /* These are the subgraph's. */
  bool quantized;                             /* The operator works on levels, and `read_quantized` reads it. */
  tauto_dtype out_type;                       /* The file declares this for the first output. */
  int state_count;                            /* So many of its inputs have become states. */
  bool hybrid;                                /* The layer takes quantised weights directly. */
} lite_call;

/* Some neighbouring inputs of an operator. */
typedef struct lite_operands {
  int first, count;
} lite_operands;

/* A field of an operator's options that is an attribute of its TensorFlow operator. */
typedef struct lite_attr {
  const char *name;
  size_t field;
  tauto_tf_kind kind; /* This is TAUTO_TF_INT, TAUTO_TF_FLAG or TAUTO_TF_FLOAT. */
} lite_attr;

/* What an operator does with an operand that has a scale, unless its `read_quantized` takes over. */
typedef enum {
  LITE_REFUSES_SCALES,
  LITE_IGNORES_SCALES, /* It moves or ranks levels as they are, and its results may have scales too. */
  LITE_DEQUANTIZES,
  LITE_HYBRID,      /* It takes weights that have a scale, but no such data. */
  LITE_NEEDS_SCALES /* It refuses, and so any narrow integer too, which its kernel takes for a quantised number. */
} lite_scales;

enum { LITE_MOST_ATTRS = 5, LITE_MOST_STATES = 2 };

/* Builds an operator's nodes. It returns the first output, having set any others. */
typedef tauto_value *lite_reading(lite_call *call);

/* One row of a table. A row with no `tf_op` and no way to be read only gives a name to an operator that is refused. */
struct lite_operator {
  int code;
  const char *name;
  const char *tf_op;            /* This TensorFlow operator does the work. */
  lite_reading *read;           /* Without this, `tf_op` is applied to the inputs as they are. */
  lite_reading *read_quantized; /* This takes its place where the result, or what is compared, has a scale. */
  int least_inputs;
  int options;          /* Its options are a table of this kind, */
  size_t option_fields; /* of which so many fields are known. */
  size_t activation;    /* This field holds the fused activation, if `read` applies one. */
  lite_attr attrs[LITE_MOST_ATTRS];
  lite_scales scales;
  bool takes_complex;                   /* `read` takes complex numbers. With a `tf_op`, that operator decides. */
  const char *states[LITE_MOST_STATES]; /* These name its variable inputs, which converters call constants. */
};

/* These fill a row, as in {LITE_BUILTIN(PACK), LITE_OPTIONS(PACK), .attrs = {LITE_INT_ATTR("axis", LITE_PACK_AXIS)}}.
 */
#define LITE_BUILTIN(its_name) .code = LITE_OP_##its_name, .name = #its_name
#define LITE_OPTIONS(table) .options = LITE_OPTIONS_##table, .option_fields = LITE_##table##_FIELDS
#define LITE_OPTIONS_WITH_ACTIVATION(table) LITE_OPTIONS(table), .activation = LITE_##table##_ACTIVATION
#define LITE_INT_ATTR(its_name, its_field) \
  { .name = (its_name), .field = (its_field), .kind = TAUTO_TF_INT }
#define LITE_BOOL_ATTR(its_name, its_field) \
  { .name = (its_name), .field = (its_field), .kind = TAUTO_TF_FLAG }
#define LITE_FLOAT_ATTR(its_name, its_field) \
  { .name = (its_name), .field = (its_field), .kind = TAUTO_TF_FLOAT }

/* Fails on an operator that TFLite would reject too. */
#define LITE_INVALID(call, ...) tauto_builder_fail((call)->b, TAUTO_BAD_MODEL, __VA_ARGS__)
/* Refuses the operator. The text goes on from its name, as in "with shuffled weights". */
#define LITE_REFUSE(call, format, ...) \
  tauto_builder_fail((call)->b, TAUTO_UNSUPPORTED, "%s " format " is not supported", (call)->op->name, ##__VA_ARGS__)

/* Gives an input, or NULL if it is omitted. */
tauto_value *tauto_lite_input(const lite_call *call, int at);
/* These give a field of the options. One that is absent is 0, the fallback, or empty. */
int64_t tauto_lite_byte(const lite_call *call, size_t field);
int64_t tauto_lite_int(const lite_call *call, size_t field, int64_t fallback);
float tauto_lite_float(const lite_call *call, size_t field);
tauto_ints tauto_lite_ints(lite_call *call, size_t field);

/* Gives the TensorFlow node that a Flex operator's options hold, on the call's inputs. Its `op` is NULL after a
 * failure. It lasts until the caller frees `packed`, which starts zeroed. */
tauto_tf_node tauto_lite_flex_node(lite_call *call, tauto_protobuf *packed);
/* Applies a TensorFlow operator, and takes its outputs as the call's. */
tauto_value *tauto_lite_apply(lite_call *call, tauto_tf_node node);
/* Does so for the row's `tf_op`, with the row's attributes. */
tauto_value *tauto_lite_apply_tf_op(lite_call *call, tauto_value *const *in, int in_count);
/* Does so for the row's `tf_op` on the call's own inputs, with this one attribute. */
tauto_value *tauto_lite_apply_with(lite_call *call, tauto_tf_attr attr);
/* Reads the operator by the row's `read`, or else its `tf_op`. */
tauto_value *tauto_lite_read_plainly(lite_call *call);
/* Applies the operator's fused activation, unless it is quantised and so clamps its levels instead. */
tauto_value *tauto_lite_activate(lite_call *call, tauto_value *x);

/* Gives a list of axes of the first input without repeats. TFLite takes any axis twice, and any axis of a scalar. */
tauto_value *tauto_lite_distinct_axes(lite_call *call, const tauto_ints *axes);
/* Gives the second input, likewise if it is known. */
tauto_value *tauto_lite_reduced_axes(lite_call *call);
/* Checks that `x` is a stack of matrices, and gives them, transposed if asked. */
tauto_value *tauto_lite_matrices_of(lite_call *call, tauto_value *x, bool transposed);
/* Checks a FULLY_CONNECTED, and gives its input in rows that are as long as those of its weights. */
tauto_value *tauto_lite_dense_input(lite_call *call);
/* Applies a product of matrices to the rows of `x`, which has at least one axis. `weights` are its three further
 * inputs, of which the first has a row for each result. */
tauto_value *tauto_lite_by_rows(tauto_builder *b, const tauto_op *op, const void *attrs, tauto_value *x,
                                tauto_value *const *weights);
