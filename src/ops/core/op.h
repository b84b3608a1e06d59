/* An operator: its attributes, shape rule and reference evaluation, in one record. The vocabulary is ONNX's newest. */
#pragma once

#include "base/os/threads.h"
#include "graph/graph.h"

typedef struct tauto_builder tauto_builder;

/* A short list of integers, such as axes or a permutation. */
typedef struct tauto_ints {
  int64_t count;
  int64_t at[2 * TAUTO_MAX_RANK];
} tauto_ints;

/* The attributes of the many operators that have only an axis. */
typedef struct {
  int64_t axis;
} tauto_axis_attrs;

/* The attributes of an operator that reads a shape: the axes from `start` up to `end`. */
typedef struct {
  int64_t start, end;
} tauto_shape_attrs;

/* Attribute structs have no padding, so that they can be compared and hashed as bytes. */
typedef enum {
  TAUTO_ATTR_INT,    /* int64_t */
  TAUTO_ATTR_FLOAT,  /* float */
  TAUTO_ATTR_DOUBLE, /* double; ONNX has none, so only composite operators do */
  TAUTO_ATTR_INTS,   /* tauto_ints, empty by default */
  TAUTO_ATTR_WORD    /* int: a position in `words`, the first by default */
} tauto_attr_kind;

/* One field of an operator's attributes, under its name in ONNX. */
typedef struct tauto_attr {
  const char *name;
  tauto_attr_kind kind;
  size_t offset;
  double fallback;          /* the default of a number */
  const char *const *words; /* ends in NULL */
} tauto_attr;

/* For a record: TAUTO_ATTRS(type, TAUTO_INT(type, axis, -1), TAUTO_FLOAT(type, epsilon, 1e-5)). */
#define TAUTO_INT(type, field, usual) \
  { .name = #field, .kind = TAUTO_ATTR_INT, .offset = offsetof(type, field), .fallback = (usual) }
#define TAUTO_FLOAT(type, field, usual) \
  { .name = #field, .kind = TAUTO_ATTR_FLOAT, .offset = offsetof(type, field), .fallback = (usual) }
#define TAUTO_DOUBLE(type, field, usual) \
  { .name = #field, .kind = TAUTO_ATTR_DOUBLE, .offset = offsetof(type, field), .fallback = (usual) }
#define TAUTO_INTS(type, field) \
  { .name = #field, .kind = TAUTO_ATTR_INTS, .offset = offsetof(type, field) }
#define TAUTO_WORD(type, field, list) \
  { .name = #field, .kind = TAUTO_ATTR_WORD, .offset = offsetof(type, field), .words = (list) }
#define TAUTO_ATTRS(type, ...)                                \
  .attrs_size = sizeof(type), .attrs = (const tauto_attr[]) { \
    __VA_ARGS__, { 0 }                                        \
  }

/* An operator's `traits`: how it treats shapes and elements. Passes, tiling and the engine go by these. */
enum {
  TAUTO_OP_ELEMENTWISE = 1 << 0,   /* It broadcasts its inputs and maps elements. */
  TAUTO_OP_RESHAPES = 1 << 1,      /* The output is the first input's bytes. */
  TAUTO_OP_MOVES_DATA = 1 << 2,    /* It copies elements without looking at them. */
  TAUTO_OP_WINDOW = 1 << 3,        /* Its attributes are a tauto_window. */
  TAUTO_OP_GIVES_BOOL = 1 << 4,    /* Without this, the outputs have the operands' type. */
  TAUTO_OP_ANY_RANK = 1 << 5,      /* `infer` copes with operands of unknown rank. */
  TAUTO_OP_READS_SHAPE = 1 << 6,   /* It gives its input's sizes, and has a tauto_shape_attrs. */
  TAUTO_OP_SPLITS = 1 << 7,        /* It has any number of outputs, not one. */
  TAUTO_OP_KEPT_IN_FILES = 1 << 8, /* Only the engine folds it. */
  TAUTO_OP_DYNAMIC = 1 << 9,       /* Its outputs' sizes are known only once it has run. */
  TAUTO_OP_OPAQUE = 1 << 10,       /* It checks its own inputs, and only rules that name it see it. */
  TAUTO_OP_ANY_TYPE = 1 << 11,     /* It takes any input, even a sequence or a string. */
  TAUTO_OP_LINEAR = 1 << 12,       /* It sums products of its first input and its second, the weights. */
  TAUTO_OP_REDUCES = 1 << 13,      /* It reduces the axes that tauto_reduced_axes gives. */
  TAUTO_OP_ALONG_AXIS = 1 << 14,   /* Its attributes start with the axis that it works along, or from. */
  TAUTO_OP_RESIZES = 1 << 15,      /* Each axis keeps its place and meaning, and only its size may change. */
  TAUTO_OP_COMPOSITE = 1 << 16,    /* It is defined by its decomposition: see ops/core/composite.h. */
  TAUTO_OP_OVER_AXES = 1 << 17,    /* It keeps the shape, and works over the axes that its second input lists. */
  TAUTO_OP_QUANTIZED = 1 << 18     /* It is composite, but its own reference is exact: see ops/catalog/quantized.h. */
};

/* An operator's `numerics`: what rounding does to its floats. Verification goes by these, and so does any rewrite or
 * kernel that would round in another place. An operator without any is taken for a smooth function that an engine
 * approximates, with an absolute error if it is element-wise. */
enum {
  /* The error that it makes. */
  TAUTO_NUMERIC_EXACT = 1 << 0,          /* It never rounds. This goes without saying if it only moves data. */
  TAUTO_NUMERIC_ROUNDS_ONCE = 1 << 1,    /* Every engine gives the correctly rounded result. */
  TAUTO_NUMERIC_RELATIVE_ERROR = 1 << 2, /* It is element-wise, and yet accurate beside its own size. */
  TAUTO_NUMERIC_ABSOLUTE_ERROR = 1 << 3, /* It is not element-wise, and yet a result near zero has few right digits. */
  TAUTO_NUMERIC_GATED = 1 << 4,          /* It is x times a bounded curve, so its error grows with x. */
  TAUTO_NUMERIC_ADDITIVE = 1 << 5,       /* A large operand absorbs the digits of a small one. */
  TAUTO_NUMERIC_RUNNING_SUM = 1 << 6,    /* One result may sum a whole axis, although the shape stays. */
  /* What it does to the errors of its operands. */
  TAUTO_NUMERIC_DISCRETE = 1 << 7,      /* Its result moves in whole steps, even as a float. */
  TAUTO_NUMERIC_RANKS = 1 << 8,         /* It picks elements by their order, so a near tie changes its choice. */
  TAUTO_NUMERIC_THRESHOLD = 1 << 9,     /* It is continuous but for one jump. */
  TAUTO_NUMERIC_READS_BITS = 1 << 10,   /* The result depends on the operand's very bits and type. */
  TAUTO_NUMERIC_STANDARDIZES = 1 << 11, /* It takes its input's own mean out, and divides by the deviation. */
  TAUTO_NUMERIC_SOFTMAX = 1 << 12,      /* It normalises exponentials, so a shift along its axis cancels. */
  /* Its result. */
  TAUTO_NUMERIC_SCALES_OR_SHIFTS = 1 << 13, /* With constants it is a step that the layer before it could take in. */
  TAUTO_NUMERIC_POSITIVE = 1 << 14,         /* It is above zero, with all its digits however small it is. */
  TAUTO_NUMERIC_UNSIGNED_ZERO = 1 << 15     /* A zero is never negative, or has a sign that no engine promises. */
};

/* Masks of input positions. The top bit stands for all later ones too. */
#define TAUTO_IN(position) (1U << (position))
#define TAUTO_ALL_INPUTS (~0U)
static inline bool tauto_mask_has(unsigned mask, int position) { return mask >> (position < 31 ? position : 31) & 1; }

/* One evaluation, never of an empty output. All sizes in the node's types are fixed, and its shape-deciding inputs are
 * constants. An omitted input has the type TAUTO_UNDEFINED. */
typedef struct tauto_call {
  const tauto_node *node;
  const tauto_tensor *in, *out;
  tauto_threads *threads; /* may be NULL */
} tauto_call;

/* The call's threads, if so many steps of a few nanoseconds are worth waking them for. */
static inline tauto_threads *tauto_threads_for(const tauto_call *call, double steps) {
  return steps >= 32768 ? call->threads : NULL;
}
/* Calls `fill` for runs of the first output's elements that together cover it, side by side if there are threads. */
typedef void tauto_run_filler(const tauto_call *call, const void *context, int64_t first, int64_t end);
void tauto_fill_in_runs(const tauto_call *call, tauto_run_filler *fill, const void *context);

/* An output as a strided view of the first input: its elements in order, over axes that need not be its own. */
typedef struct tauto_view {
  int rank;
  int64_t offset, dims[2 * TAUTO_MAX_RANK], strides[2 * TAUTO_MAX_RANK];
} tauto_view;

/* A copy of a node that is about to be rebuilt for permuted operands, where axis i is found at `moved[i]`. */
typedef struct tauto_relabel {
  tauto_builder *builder;
  const tauto_node *node;
  const tauto_ints *moved;
  void *attrs;
  tauto_value **in;
  int in_count;         /* there is room for five, or the node's own number */
  tauto_ints out_moved; /* the same for the outputs; starts as `moved` */
} tauto_relabel;

/* `count` axes from `first` on. The count is -1 if it is not known. */
typedef struct tauto_indexed_axes {
  int64_t first, count;
} tauto_indexed_axes;

/* The whole numbers from `low` to `high`. The second is INFINITY for no bound, and NAN for a dynamic size. */
typedef struct tauto_whole_range {
  double low, high;
} tauto_whole_range;

/* All that tauto knows of an operator, apart from how each file format writes it and which kernel runs it. */
struct tauto_op {
  const char *name;
  int least_inputs, most_inputs;
  unsigned traits, numerics;
  unsigned dtypes;            /* the classes allowed for operands; 0 for all that can be computed with */
  unsigned operands;          /* inputs that share one element type; 0 for just the first */
  unsigned shape_inputs;      /* inputs whose values decide the output's shape, or are otherwise needed for planning */
  unsigned real_inputs;       /* those of the shape inputs that are floats; the others are integers */
  unsigned steep_inputs;      /* inputs near whose zero the slope has no bound, such as a divisor */
  unsigned coordinate_inputs; /* floats that say where to read another input */
  unsigned exponent_inputs;   /* floats that must never be rounded, since a whole number means something else there */
  size_t attrs_size;
  const tauto_attr *attrs;

  /* Checks the node and sets its outputs' types, which arrive with the element type set and the rank unknown. */
  tauto_status (*infer)(tauto_symbols *symbols, tauto_node *node);
  /* Computes in float64 or wide integers, and rounds once to the output's type. */
  tauto_status (*reference)(const tauto_call *call);

  /* A dynamic operator without bodies has this instead, which makes the outputs. The node's types need not be fixed. */
  tauto_status (*evaluate)(const tauto_node *node, const tauto_tensor *in, tauto_tensor *out);

  /* The rest are optional. */
  /* For an element-wise operator: `count` elements from three lines of operands, of which it ignores those that it
   * lacks. */
  void (*real)(const double *const *lines, int64_t count, const void *attrs, double *restrict y);
  tauto_wide_int (*integer)(const tauto_wide_int *x); /* these two: one element of it */
  tauto_dim (*symbolic)(tauto_symbols *symbols, const tauto_dim *x, const void *attrs);
  /* Is asked for the outputs in turn. `view->offset` comes in as that of the output before. */
  void (*view)(const tauto_node *node, int output, tauto_view *view);
  /* Builds the same result from simpler operators, or returns NULL if it cannot for this node. */
  tauto_value *(*decompose)(tauto_builder *builder, const tauto_node *node);
  /* The same for a composite operator with several outputs, each of which gets its entry of `results`. */
  void (*decompose_outputs)(tauto_builder *builder, const tauto_node *node, tauto_value **results);
  /* Adapts attributes and the inputs that are not images; false if it cannot. Element-wise operators need none. */
  bool (*relabel)(tauto_relabel *relabel);
  /* Where an operator that cares about layout has its channels, or -1. */
  int (*channel_axis)(const tauto_node *node);
  /* Whether this node's only output is its first input as it stands. */
  bool (*changes_nothing)(const tauto_node *node);
  /* For an operator whose second input holds indices into its first: the axes that they address. */
  tauto_indexed_axes (*indexed_axes)(const tauto_node *node);
  /* For a caller who makes inputs up: whether only some whole numbers make sense at `position`, and which. */
  bool (*sensible_range)(const tauto_node *node, int position, tauto_whole_range *range);
  /* For a record that stands for all the operators of a target: the name of the one that a node has. */
  const char *(*name_of)(const tauto_node *node);
  /* Multiply-adds for each output element. */
  double (*products)(const tauto_node *node);
  /* For another operator whose work can far exceed the size of its tensors: the most steps for each output element. */
  double (*steps)(const tauto_node *node);
};

/* Whether the input at `position` is one of those that share the node's element type. */
static inline bool tauto_is_operand(const tauto_op *op, int position) {
  return tauto_mask_has(op->operands ? op->operands : TAUTO_IN(0), position);
}

/* Whether the operator is a convolution, transposed or not. */
static inline bool tauto_is_convolution(const tauto_op *op) {
  return op->traits & TAUTO_OP_LINEAR && op->traits & TAUTO_OP_WINDOW;
}

/* One element of an operator that has `real`. `x` has as many operands as the operator can take. */
static inline double tauto_apply_real(const tauto_op *op, const double *x, const void *attrs) {
  double y;
  op->real((const double *[]){x, x + (op->most_inputs > 1), x + op->most_inputs - 1}, 1, attrs, &y);
  return y;
}

/* Fills in the defaults of attributes that start zeroed. */
void tauto_attrs_set_defaults(const tauto_op *op, void *attrs);
/* Whether one of `attrs` has its default value. */
bool tauto_attr_is_default(const tauto_attr *attr, const void *attrs);

/* Two for each multiply-add and one for other arithmetic, with dynamic sizes taken as one. */
double tauto_node_flops(const tauto_node *node);

/* Whether `value`, which may be NULL, holds floats. */
static inline bool tauto_is_float(const tauto_value *value) {
  return value && tauto_dtype_in(value->type.dtype, TAUTO_FLOATS);
}
/* Whether the least change of an operand can change the result by a whole step. */
static inline bool tauto_is_discrete(const tauto_node *node) {
  return !tauto_is_float(node->out[0]) || node->op->numerics & TAUTO_NUMERIC_DISCRETE;
}
/* Whether the result is discrete, or otherwise not continuous in the operands. */
static inline bool tauto_may_jump(const tauto_node *node) {
  return tauto_is_discrete(node) || node->op->numerics & (TAUTO_NUMERIC_RANKS | TAUTO_NUMERIC_THRESHOLD);
}

/* Fails because the model is not valid. */
#define TAUTO_VALID(condition, ...) TAUTO_REQUIRE(condition, TAUTO_BAD_MODEL, __VA_ARGS__)
