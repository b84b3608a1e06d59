/* Writes element-wise arithmetic, comparisons, logic and casts. */
#include "formats/keras/write/operators/operator.h"
#include "passes/lower/signs.h"

static tauto_value *write_direct(const keras_lowering *l) { return keras_write_operation(l, NULL); }

/* A merging layer broadcasts only within a sample, and forgets a size that any of its inputs leaves open. */
static bool can_merge(const tauto_value *x, const tauto_value *y) {
  if (x->from_constants || y->from_constants || x->type.rank != y->type.rank || x->type.rank < 2) return false;
  for (int axis = 0; axis < x->type.rank; axis++) {
    tauto_dim first = x->type.dims[axis], second = y->type.dims[axis];
    bool spreads = axis > 0 && (tauto_dim_is(first, 1) || tauto_dim_is(second, 1));
    if (!spreads && !tauto_dim_equal(first, second) && (tauto_dim_is_fixed(first) || tauto_dim_is_fixed(second)))
      return false;
  }
  return true;
}

/* These layers have the names of the operations. */
static tauto_value *write_merge(const keras_lowering *l) {
  if (!tauto_is_float(l->in[0]) || !can_merge(l->in[0], l->in[1])) return write_direct(l);
  keras_written layer = {.class_name = l->row->operation, .arguments = "[$0, $1]"};
  return tauto_keras_add_one(l->b, layer, l->type, l->in, 2);
}

static tauto_value *floor_mod(const keras_lowering *l) {
  return KERAS_NUMPY(l->b, "Mod", NULL, l->type, l->in[0], l->in[1]);
}

/* Whether rounding a quotient down differs from rounding it towards zero, given the remainder of the first. */
static tauto_value *rounded_away(const keras_lowering *l, tauto_value *rest) {
  tauto_builder *b = l->b;
  tauto_value *opposed = EMIT(b, xor, EMIT_SCALAR(b, less, l->in[0], 0), EMIT_SCALAR(b, less, l->in[1], 0));
  return EMIT(b, and, opposed, EMIT(b, not, EMIT_SCALAR(b, equal, rest, 0)));
}

static bool has_no_signs(const keras_lowering *l) {
  return tauto_never_negative(l->in[0]) && tauto_never_negative(l->in[1]);
}

static tauto_value *write_integer_div(const keras_lowering *l) {
  tauto_builder *b = l->b;
  tauto_value *quotient = KERAS_NUMPY(b, "FloorDivide", NULL, l->type, l->in[0], l->in[1]);
  if (has_no_signs(l)) return quotient;
  return EMIT(b, add, quotient, tauto_emit_cast(b, rounded_away(l, floor_mod(l)), l->type->dtype));
}

/* The remainder of the magnitudes is exact, and takes the dividend's sign. */
static tauto_value *write_mod(const keras_lowering *l) {
  tauto_builder *b = l->b;
  if (!((const tauto_mod_attrs *)l->node->attrs)->fmod || has_no_signs(l)) return floor_mod(l);
  tauto_value *rest = KERAS_NUMPY(b, "Mod", NULL, l->type, EMIT(b, abs, l->in[0]), EMIT(b, abs, l->in[1]));
  return EMIT(b, where, EMIT_SCALAR(b, less, l->in[0], 0), EMIT(b, neg, rest), rest);
}

static tauto_value *write_pow(const keras_lowering *l) {
  double exponent;
  if (l->in[0]->type.dtype != l->in[1]->type.dtype) return tauto_emit_unmixed_pow(l->b, l->in[0], l->in[1]);
  if (tauto_scalar_of(l->in[1], &exponent) && exponent == 2 && l->in[1]->type.rank <= l->in[0]->type.rank)
    return KERAS_NUMPY(l->b, "Square", NULL, l->type, l->in[0]);
  return write_direct(l);
}

static tauto_value *write_not(const keras_lowering *l) {
  const tauto_node *equal = tauto_producer_if(l->in[0], &tauto_op_equal);
  if (!equal || !(TAUTO_DTYPE_BIT(equal->in[0]->type.dtype) & KERAS_NUMBERS)) return write_direct(l);
  return KERAS_NUMPY(l->b, "NotEqual", NULL, l->type, equal->in[0], equal->in[1]);
}

static tauto_value *write_is_inf(const keras_lowering *l) {
  const tauto_is_inf_attrs *attrs = l->node->attrs;
  return attrs->detect_negative && attrs->detect_positive ? write_direct(l) : NULL;
}

static tauto_value *write_cast(const keras_lowering *l) {
  return keras_write_operation(l, tauto_keras_text(l->b, "'dtype': '%s'", tauto_dtype_name(l->type->dtype)));
}

static tauto_value *write_identity(const keras_lowering *l) { return l->in[0]; }

enum {
  BOOLEANS = TAUTO_DTYPE_BIT(TAUTO_BOOL),
  BITS = KERAS_INTEGERS | TAUTO_DTYPE_BIT(TAUTO_INT8) | TAUTO_DTYPE_BIT(TAUTO_INT16) | TAUTO_DTYPE_BIT(TAUTO_UINT8) |
         TAUTO_DTYPE_BIT(TAUTO_UINT16) | TAUTO_DTYPE_BIT(TAUTO_UINT32)
};

#define ROW(name, its_operation, types, writer) \
  { .op = &tauto_op_##name, .operation = (its_operation), .dtypes = (types), .write = (writer) }
#define DIRECT(name, its_operation, types) ROW(name, its_operation, types, write_direct)

const keras_op_writer tauto_keras_arithmetic_writers[] = {
    DIRECT(abs, "Absolute", KERAS_NUMBERS),
    DIRECT(acos, "Arccos", KERAS_WIDE_FLOATS),
    DIRECT(acosh, "Arccosh", KERAS_WIDE_FLOATS),
    DIRECT(and, "LogicalAnd", BOOLEANS),
    DIRECT(asin, "Arcsin", KERAS_WIDE_FLOATS),
    DIRECT(asinh, "Arcsinh", KERAS_WIDE_FLOATS),
    DIRECT(atan, "Arctan", KERAS_WIDE_FLOATS),
    DIRECT(atanh, "Arctanh", KERAS_WIDE_FLOATS),
    DIRECT(bitwise_and, "BitwiseAnd", BITS),
    DIRECT(bitwise_not, "BitwiseInvert", BITS),
    DIRECT(bitwise_or, "BitwiseOr", BITS),
    DIRECT(bitwise_xor, "BitwiseXor", BITS),
    DIRECT(ceil, "Ceil", KERAS_FLOATS),
    DIRECT(cos, "Cos", KERAS_FLOATS),
    DIRECT(cosh, "Cosh", KERAS_WIDE_FLOATS),
    DIRECT(div, "Divide", KERAS_FLOATS),
    DIRECT(equal, "Equal", KERAS_NUMBERS | BOOLEANS),
    DIRECT(exp, "Exp", KERAS_FLOATS),
    DIRECT(floor, "Floor", KERAS_FLOATS),
    DIRECT(greater, "Greater", KERAS_NUMBERS),
    DIRECT(greater_or_equal, "GreaterEqual", KERAS_NUMBERS),
    DIRECT(is_nan, "Isnan", KERAS_FLOATS),
    DIRECT(less, "Less", KERAS_NUMBERS),
    DIRECT(less_or_equal, "LessEqual", KERAS_NUMBERS),
    DIRECT(log, "Log", KERAS_FLOATS),
    DIRECT(neg, "Negative", KERAS_NUMBERS),
    DIRECT(or, "LogicalOr", BOOLEANS),
    DIRECT(reciprocal, "Reciprocal", KERAS_FLOATS),
    DIRECT(round, "Round", KERAS_FLOATS),
    DIRECT(sign, "Sign", KERAS_NUMBERS),
    DIRECT(sin, "Sin", KERAS_FLOATS),
    DIRECT(sinh, "Sinh", KERAS_WIDE_FLOATS),
    DIRECT(sqrt, "Sqrt", KERAS_FLOATS),
    DIRECT(tan, "Tan", KERAS_WIDE_FLOATS),
    DIRECT(where, "Where", 0),
    DIRECT(xor, "LogicalXor", BOOLEANS),
    ROW(add, "Add", KERAS_NUMBERS, write_merge),
    ROW(div, NULL, KERAS_NUMBERS, write_integer_div),
    ROW(identity, NULL, 0, write_identity),
    ROW(is_inf, "Isinf", KERAS_FLOATS, write_is_inf),
    ROW(max, "Maximum", KERAS_NUMBERS, write_merge),
    ROW(min, "Minimum", KERAS_NUMBERS, write_merge),
    ROW(mod, NULL, KERAS_NUMBERS, write_mod),
    ROW(mul, "Multiply", KERAS_NUMBERS, write_merge),
    ROW(not, "LogicalNot", BOOLEANS, write_not),
    ROW(pow, "Power", KERAS_NUMBERS, write_pow),
    ROW(sub, "Subtract", KERAS_NUMBERS, write_merge),
    {.op = &tauto_op_cast, .write = write_cast, .module = "core", .operation = "Cast"},
    {.op = &tauto_op_det, .write = write_direct, .dtypes = KERAS_WIDE_FLOATS, .module = "linalg", .operation = "Det"},
    {.op = &tauto_op_erf, .write = write_direct, .dtypes = KERAS_FLOATS, .module = "math", .operation = "Erf"},
    {0},
};
