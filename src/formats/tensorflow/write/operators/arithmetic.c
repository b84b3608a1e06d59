/* Writes element-wise arithmetic, comparisons, logic and casts. */
#include <math.h>

#include "formats/tensorflow/write/operators/tables.h"
#include "passes/lower/signs.h"

enum { LEFT, RIGHT }; /* These are the directions of tauto_bit_shift_attrs. */
enum { FLOORS, TRUNCATES };

/* TensorFlow merges neighbouring axes along which the same inputs repeat, and has kernels for only so many. */
static tauto_value *write_broadcast(const tf_lowering *l) {
  enum { MOST_RUNS = 5 };
  const tauto_type *y = &l->node->out[0]->type;
  int runs = 0;
  for (int back = 1, previous = -1; back <= y->rank; back++) {
    if (tauto_dim_is(y->dims[y->rank - back], 1)) continue;
    int repeated = 0;
    for (int i = 0; i < l->node->in_count; i++) {
      const tauto_type *x = &l->in[i]->type;
      repeated |= (back > x->rank || tauto_dim_is(x->dims[x->rank - back], 1)) << i;
    }
    runs += repeated != previous;
    previous = repeated;
  }
  return runs <= MOST_RUNS ? tauto_tf_write_direct(l)
                           : TF_CANNOT(l, "that broadcasts in turns over more than %d axes", MOST_RUNS);
}

static tauto_value *clipped(tauto_builder *b, tauto_value *x, double low, double high) {
  const tauto_node *clip = tauto_producer_if(x, &tauto_op_clip);
  double least, most;
  bool inside = clip && clip->in_count == 3 && tauto_scalar_of(clip->in[1], &least) &&
                tauto_scalar_of(clip->in[2], &most) && low <= least && least <= most && most <= high;
  return inside ? x : tauto_emit_clip(b, x, low, high);
}

/* What TensorFlow makes of a float that does not fit the integer depends on its place in the tensor. Only below the
 * range of int32 and int64 does it always saturate. */
static tauto_value *write_cast(const tf_lowering *l) {
  tauto_builder *b = l->b;
  tauto_value *x = l->in[0];
  tauto_dtype to = l->node->out[0]->type.dtype;
  if (!tauto_is_float(x) || !tauto_dtype_in(to, TAUTO_INTEGERS)) return tauto_tf_write_direct(l);
  bool is_signed = tauto_dtype_in(to, TAUTO_SIGNED);
  double end = ldexp(1, tauto_dtype_bits(to) - is_signed);
  if (tauto_dtype_bits(x->type.dtype) < 32) x = tauto_emit_cast(b, x, TAUTO_FLOAT32);
  if (tauto_dtype_bits(to) < 32) return TF_WRITE(l, NULL, clipped(b, x, is_signed ? -end : 0, end - 1));
  tauto_value *y = TF_WRITE(l, NULL, is_signed ? x : EMIT_SCALAR(b, max, x, 0));
  return EMIT(b, where, EMIT_SCALAR(b, greater_or_equal, x, end), tauto_const_like(b, y, end), y);
}

static tauto_value *write_remainder(const tf_lowering *l) {
  bool truncates = ((const tauto_mod_attrs *)l->node->attrs)->fmod;
  return truncates == (l->op->variant == TRUNCATES) ? write_broadcast(l) : NULL;
}

/* TensorFlow refuses a negative power of an integer, which is 0 unless that is 1 or -1. Its optimiser makes small
 * powers exact products, but broadcasts only a scalar exponent rightly. */
static tauto_value *write_power(const tf_lowering *l) {
  tauto_builder *b = l->b;
  tauto_value *x = l->in[0], *exponent = l->in[1];
  if (x->type.dtype != exponent->type.dtype) return tauto_emit_unmixed_pow(b, x, exponent);
  if (!tauto_is_float(x) && !tauto_never_negative(exponent)) {
    tauto_value *negative = EMIT_SCALAR(b, less, exponent, 0);
    tauto_value *y = TF_WRITE(l, NULL, x, EMIT(b, where, negative, EMIT_SCALAR(b, mod, exponent, 2), exponent));
    tauto_value *is_unit = EMIT_SCALAR(b, equal, EMIT(b, abs, x), 1);
    return tauto_emit_where_else(b, EMIT(b, or, is_unit, EMIT(b, not, negative)), y, 0);
  }
  if (exponent->type.rank < 1 || x->type.rank < 0 || !tauto_scalar_of(exponent, &(double){0}))
    return write_broadcast(l);
  while (x && x->type.rank < exponent->type.rank) x = tauto_emit_unsqueeze(b, x, 0);
  return EMIT(b, pow, x, tauto_emit_scalar(b, exponent));
}

/* TFLite's converter takes no Div of int64. */
static tauto_value *write_quotient(const tf_lowering *l) {
  tauto_value *narrow = tauto_emit_quotient_in_int32(l->b, l->node);
  return narrow ? narrow : write_broadcast(l);
}

static tauto_value *write_is_inf(const tf_lowering *l) {
  const tauto_is_inf_attrs *wanted = l->node->attrs;
  return wanted->detect_negative && wanted->detect_positive ? TF_WRITE(l, NULL, l->in[0]) : NULL;
}

/* A count outside the width of the type shifts everything out, which takes TensorFlow two shifts. */
static tauto_value *write_shift(const tf_lowering *l) {
  if (((const tauto_bit_shift_attrs *)l->node->attrs)->direction != l->op->variant) return NULL;
  tauto_builder *b = l->b;
  tauto_value *x = l->in[0], *count = l->in[1], *y = write_broadcast(l);
  double most = tauto_dtype_bits(x->type.dtype) - 1, known;
  if (tauto_scalar_of(count, &known) && known >= 0 && known <= most) return y;
  for (int i = 0; i < 2; i++) x = EMIT_ATTRS(b, bit_shift, l->node->attrs, x, tauto_const_like(b, x, i ? 1 : most));
  return EMIT(b, where, EMIT(b, equal, count, tauto_emit_clip(b, count, 0, most)), y, x);
}

/* TensorFlow's Bitcast takes and gives no booleans, whose bytes are 0 and 1. */
static tauto_value *write_bit_cast(const tf_lowering *l) {
  if (l->node->out[0]->type.dtype == TAUTO_BOOL) return NULL;
  return TF_WRITE(l, NULL,
                  l->in[0]->type.dtype == TAUTO_BOOL ? tauto_emit_cast(l->b, l->in[0], TAUTO_UINT8) : l->in[0]);
}

#define UNARY(its_name, op, types)                                                                             \
  {                                                                                                            \
    .name = (its_name), .computes = &tauto_op_##op, .dtypes = (types), .input_types = {"T"}, .outputs = {"y"}, \
    .write = tauto_tf_write_direct                                                                             \
  }
#define BINARY_BY(its_name, op, types, function, its_variant)                                    \
  {                                                                                              \
    .name = (its_name), .computes = &tauto_op_##op, .variant = (its_variant), .dtypes = (types), \
    .input_types = {"T", "T"}, .outputs = {"z"}, .write = (function)                             \
  }
#define BINARY(its_name, op, types) BINARY_BY(its_name, op, types, write_broadcast, 0)

const tf_op_writer tauto_tf_arithmetic_writers[] = {
    UNARY("Abs", abs, TF_REALS | TF_SIGNED),
    BINARY("AddV2", add, TF_NUMBERS),
    {.name = "Bitcast",
     .computes = &tauto_op_bit_cast,
     .write = write_bit_cast,
     .input_types = {"T"},
     .outputs = {"output"},
     .output_type = "type"},
    BINARY("BitwiseAnd", bitwise_and, TF_INTEGERS),
    BINARY("BitwiseOr", bitwise_or, TF_INTEGERS),
    BINARY("BitwiseXor", bitwise_xor, TF_INTEGERS),
    {.name = "Cast",
     .computes = &tauto_op_cast,
     .write = write_cast,
     .input_types = {"SrcT"},
     .outputs = {"y"},
     .output_type = "DstT"},
    UNARY("Ceil", ceil, TF_REALS),
    BINARY_BY("Div", div, TF_INTEGERS, write_quotient, 0),
    BINARY("Equal", equal, TF_NUMBERS | TF_TYPE(BOOL)),
    UNARY("Floor", floor, TF_REALS),
    BINARY_BY("FloorMod", mod, TF_NUMBERS, write_remainder, FLOORS),
    BINARY("Greater", greater, TF_NUMBERS),
    BINARY("GreaterEqual", greater_or_equal, TF_NUMBERS),
    UNARY("Invert", bitwise_not, TF_INTEGERS),
    {.name = "IsInf", .computes = &tauto_op_is_inf, .write = write_is_inf, .input_types = {"T"}, .outputs = {"y"}},
    UNARY("IsNan", is_nan, TF_REALS),
    BINARY_BY("LeftShift", bit_shift, TF_INTEGERS, write_shift, LEFT),
    BINARY("Less", less, TF_NUMBERS),
    BINARY("LessEqual", less_or_equal, TF_NUMBERS),
    {.name = "LogicalAnd", .computes = &tauto_op_and, .write = write_broadcast, .outputs = {"z"}},
    {.name = "LogicalNot", .computes = &tauto_op_not, .write = tauto_tf_write_direct, .outputs = {"y"}},
    {.name = "LogicalOr", .computes = &tauto_op_or, .write = write_broadcast, .outputs = {"z"}},
    BINARY("Maximum", max, TF_NUMBERS),
    BINARY("Minimum", min, TF_NUMBERS),
    BINARY("Mul", mul, TF_NUMBERS),
    UNARY("Neg", neg, TF_REALS | TF_SIGNED),
    BINARY_BY("Pow", pow, TF_REALS | TF_SIGNED, write_power, 0),
    BINARY("RealDiv", div, TF_REALS),
    UNARY("Reciprocal", reciprocal, TF_REALS),
    BINARY_BY("RightShift", bit_shift, TF_INTEGERS, write_shift, RIGHT),
    UNARY("Round", round, TF_REALS),
    {.name = "SelectV2",
     .computes = &tauto_op_where,
     .write = write_broadcast,
     .input_types = {NULL, "T", "T"},
     .outputs = {"output"}},
    UNARY("Sign", sign, TF_REALS | TF_SIGNED),
    BINARY("Sub", sub, TF_NUMBERS),
    BINARY_BY("TruncateMod", mod, TF_WIDE_NUMBERS, write_remainder, TRUNCATES),
    {0},
};
