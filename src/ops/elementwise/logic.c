/* Comparisons, boolean operators, selection and casts. */
#include "ops/elementwise/elementwise.h"

/* What is certain of sizes: 1, 0 or unknown. */
static tauto_dim verdict(bool holds, bool fails) { return holds || fails ? tauto_dim_of(holds) : tauto_dim_unknown(); }

static tauto_dim size_below(tauto_symbols *symbols, tauto_dim a, tauto_dim b) {
  return verdict(tauto_dim_is_nonnegative(tauto_dim_plus(tauto_dim_sub(symbols, b, a), -1)),
                 tauto_dim_is_nonnegative(tauto_dim_sub(symbols, a, b)));
}

static bool sizes_differ(tauto_symbols *symbols, tauto_dim a, tauto_dim b) {
  return tauto_dim_is(size_below(symbols, a, b), 1) || tauto_dim_is(size_below(symbols, b, a), 1);
}

SYMBOLIC(equal, verdict(tauto_dim_equal(x[0], x[1]), sizes_differ(symbols, x[0], x[1])))
SYMBOLIC(greater, size_below(symbols, x[1], x[0]))
SYMBOLIC(less, size_below(symbols, x[0], x[1]))
SYMBOLIC(not, verdict(tauto_dim_is(x[0], 0), tauto_dim_is(x[0], 1)))
SYMBOLIC(and, verdict(tauto_dim_is(x[0], 1) && tauto_dim_is(x[1], 1), tauto_dim_is(x[0], 0) || tauto_dim_is(x[1], 0)))
SYMBOLIC(or, verdict(tauto_dim_is(x[0], 1) || tauto_dim_is(x[1], 1), tauto_dim_is(x[0], 0) && tauto_dim_is(x[1], 0)))
SYMBOLIC(greater_or_equal, size_below(symbols, x[1], tauto_dim_plus(x[0], 1)))
SYMBOLIC(less_or_equal, size_below(symbols, x[0], tauto_dim_plus(x[1], 1)))

/* Negating the opposite comparison would be wrong for NaN. */
static tauto_value *decompose_or_equal(tauto_builder *b, const tauto_node *node) {
  const tauto_op *strict = node->op == &tauto_op_less_or_equal ? &tauto_op_less : &tauto_op_greater;
  tauto_value *apart = tauto_emit_list(b, strict, NULL, node->in, 2);
  return EMIT(b, or, apart, tauto_emit_list(b, &tauto_op_equal, NULL, node->in, 2));
}

#define PREDICATE(name, op_name, inputs, classes, expression, decomposition)                                     \
  REAL(name, expression)                                                                                         \
  INTEGER(name, expression)                                                                                      \
  const tauto_op tauto_op_##name = {TAUTO_ELEMENTWISE(op_name, inputs, classes, TAUTO_OP_GIVES_BOOL),            \
                                    .real = name##_real, .integer = name##_integer, .symbolic = name##_symbolic, \
                                    .decompose = (decomposition)}

PREDICATE(equal, "Equal", 2, TAUTO_COMPUTABLE, x[0] == x[1], NULL);
PREDICATE(greater, "Greater", 2, TAUTO_NUMBERS, x[0] > x[1], NULL);
PREDICATE(less, "Less", 2, TAUTO_NUMBERS, x[0] < x[1], NULL);
PREDICATE(greater_or_equal, "GreaterOrEqual", 2, TAUTO_NUMBERS, x[0] >= x[1], decompose_or_equal);
PREDICATE(less_or_equal, "LessOrEqual", 2, TAUTO_NUMBERS, x[0] <= x[1], decompose_or_equal);
PREDICATE(not, "Not", 1, TAUTO_BOOLEANS, x[0] == 0, NULL);
PREDICATE(and, "And", 2, TAUTO_BOOLEANS, x[0] != 0 && x[1] != 0, NULL);
PREDICATE(or, "Or", 2, TAUTO_BOOLEANS, x[0] != 0 || x[1] != 0, NULL);

REAL(where, x[0] != 0 ? x[1] : x[2])
INTEGER(where, x[0] ? x[1] : x[2])
SYMBOLIC(where, tauto_dim_is_fixed(x[0]) ? x[x[0].constant ? 1 : 2] : tauto_dim_unknown())
static tauto_status infer_where(tauto_symbols *symbols, tauto_node *node) {
  TAUTO_VALID(node->in[0]->type.dtype == TAUTO_BOOL, "the condition is %s", tauto_dtype_name(node->in[0]->type.dtype));
  return tauto_infer_broadcast(symbols, node);
}
const tauto_op tauto_op_where = {.name = "Where",
                                 .least_inputs = 3,
                                 .most_inputs = 3,
                                 .traits = TAUTO_OP_ELEMENTWISE,
                                 .numerics = TAUTO_NUMERIC_EXACT,
                                 .operands = TAUTO_IN(1) | TAUTO_IN(2),
                                 .infer = infer_where,
                                 .reference = tauto_reference_elementwise,
                                 .real = where_real,
                                 .integer = where_integer,
                                 .symbolic = where_symbolic};

static tauto_status infer_cast(tauto_symbols *symbols, tauto_node *node) {
  tauto_dtype to = (tauto_dtype)tauto_clamp(((const tauto_cast_attrs *)node->attrs)->to, 0, INT8_MAX);
  TAUTO_REQUIRE(tauto_dtype_in(to, TAUTO_COMPUTABLE), TAUTO_UNSUPPORTED,
                "Cast to strings, complex numbers or types narrower than a byte or a half is not supported");
  node->out[0]->type = node->in[0]->type;
  node->out[0]->type.dtype = to;
  return TAUTO_OK;
}

static void cast_line(const tauto_call *call, const void *context, const tauto_line *from, int64_t to) {
  double room[TAUTO_LONGEST_LINE];
  if (tauto_dtype_in(call->in->dtype, TAUTO_FLOATS) ||
      (call->in->dtype == TAUTO_UINT64 && tauto_dtype_in(call->out->dtype, TAUTO_FLOATS)))
    tauto_store_reals(call->out, (tauto_line){.first = to, .step = 1, .count = from->count},
                      tauto_view_reals(call->in, *from, room));
  else
    for (int64_t i = 0; i < from->count; i++) tauto_set_int(call->out, to + i, tauto_get_int(call->in, to + i));
}

static tauto_status cast(const tauto_call *call) {
  tauto_map_lines(call, cast_line, NULL);
  return TAUTO_OK;
}

SYMBOLIC(cast, ((const tauto_cast_attrs *)attrs)->to == TAUTO_BOOL
                   ? verdict(sizes_differ(symbols, x[0], tauto_dim_of(0)), tauto_dim_is(x[0], 0))
                   : x[0])
static bool keeps_type(const tauto_node *node) { return node->in[0]->type.dtype == node->out[0]->type.dtype; }

const tauto_op tauto_op_cast = {.name = "Cast",
                                .least_inputs = 1,
                                .most_inputs = 1,
                                .traits = TAUTO_OP_ELEMENTWISE | TAUTO_OP_ANY_RANK,
                                .numerics = TAUTO_NUMERIC_ROUNDS_ONCE,
                                TAUTO_ATTRS(tauto_cast_attrs, TAUTO_INT(tauto_cast_attrs, to, 0)),
                                .infer = infer_cast,
                                .reference = cast,
                                .symbolic = cast_symbolic,
                                .changes_nothing = keeps_type};
