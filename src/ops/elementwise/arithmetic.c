/* Element-wise arithmetic. Integers wrap around. */
#include <math.h>

#include "math/wide.h"
#include "math/wide_exp.h"
#include "ops/elementwise/elementwise.h"

REAL(add, x[0] + x[1])
INTEGER(add, x[0] + x[1])
SYMBOLIC(add, tauto_dim_add(symbols, x[0], x[1]))
const tauto_op tauto_op_add = {TAUTO_ELEMENTWISE("Add", 2, TAUTO_NUMBERS, 0),
                               .numerics = TAUTO_NUMERIC_ROUNDS_ONCE | TAUTO_NUMERIC_ADDITIVE |
                                           TAUTO_NUMERIC_SCALES_OR_SHIFTS | TAUTO_NUMERIC_UNSIGNED_ZERO,
                               .real = add_real, .integer = add_integer, .symbolic = add_symbolic};

REAL(sub, x[0] - x[1])
INTEGER(sub, x[0] - x[1])
SYMBOLIC(sub, tauto_dim_sub(symbols, x[0], x[1]))
const tauto_op tauto_op_sub = {TAUTO_ELEMENTWISE("Sub", 2, TAUTO_NUMBERS, 0),
                               .numerics = TAUTO_NUMERIC_ROUNDS_ONCE | TAUTO_NUMERIC_ADDITIVE, .real = sub_real,
                               .integer = sub_integer, .symbolic = sub_symbolic};

REAL(mul, x[0] * x[1])
INTEGER(mul, (tauto_wide_int)((uint64_t)x[0] * (uint64_t)x[1]))
SYMBOLIC(mul, tauto_dim_mul(symbols, x[0], x[1]))
const tauto_op tauto_op_mul = {TAUTO_ELEMENTWISE("Mul", 2, TAUTO_NUMBERS, 0),
                               .numerics = TAUTO_NUMERIC_ROUNDS_ONCE | TAUTO_NUMERIC_SCALES_OR_SHIFTS, .real = mul_real,
                               .integer = mul_integer, .symbolic = mul_symbolic};

/* Integer division truncates, which is a floor only for a dividend that is not negative. By zero it gives zero. */
REAL(div, x[0] / x[1])
INTEGER(div, x[1] ? x[0] / x[1] : 0)
SYMBOLIC(div, tauto_dim_is_nonnegative(x[0]) && tauto_dim_is_fixed(x[1])
                  ? tauto_dim_floor_div(symbols, x[0], x[1].constant)
                  : tauto_dim_unknown())
const tauto_op tauto_op_div = {TAUTO_ELEMENTWISE("Div", 2, TAUTO_NUMBERS, 0),
                               .steep_inputs = TAUTO_IN(1),
                               .numerics = TAUTO_NUMERIC_ROUNDS_ONCE,
                               .real = div_real,
                               .integer = div_integer,
                               .symbolic = div_symbolic,
                               .sensible_range = tauto_range_of_divisors};

REAL(pow, tauto_pow(x[0], x[1]))
static tauto_wide_int pow_integer(const tauto_wide_int *x) {
  if (x[1] < 0 && x[0] != 1 && x[0] != -1) return 0;
  uint64_t result = 1, base = (uint64_t)x[0];
  for (tauto_wide_int n = x[1]; n; n /= 2, base *= base)
    if (n % 2) result *= base;
  return result;
}
/* Higher powers of integers soon wrap around. */
static bool range_of_exponents(const tauto_node *node, int position, tauto_whole_range *range) {
  *range = (tauto_whole_range){.low = 1, .high = 4};
  return position == 1 && !tauto_is_float(node->in[1]);
}

const tauto_op tauto_op_pow = {.name = "Pow",
                               .least_inputs = 2,
                               .most_inputs = 2,
                               .traits = TAUTO_OP_ELEMENTWISE,
                               .exponent_inputs = TAUTO_IN(1),
                               .numerics = TAUTO_NUMERIC_RELATIVE_ERROR,
                               .dtypes = TAUTO_NUMBERS,
                               .infer = tauto_infer_broadcast,
                               .reference = tauto_reference_elementwise,
                               .real = pow_real,
                               .integer = pow_integer,
                               .sensible_range = range_of_exponents};

static tauto_dim extreme_size(tauto_symbols *symbols, const tauto_dim *x, bool most) {
  if (tauto_dim_is_nonnegative(tauto_dim_sub(symbols, x[1], x[0]))) return x[most];
  return tauto_dim_is_nonnegative(tauto_dim_sub(symbols, x[0], x[1])) ? x[!most] : tauto_dim_unknown();
}

/* NaN wins, and of two equal operands the first. */
REAL(max, x[1] > x[0] || isnan(x[1]) ? x[1] : x[0])
INTEGER(max, x[1] > x[0] ? x[1] : x[0])
SYMBOLIC(max, extreme_size(symbols, x, true))
const tauto_op tauto_op_max = {TAUTO_ELEMENTWISE("Max", 2, TAUTO_NUMBERS, 0), .numerics = TAUTO_NUMERIC_EXACT,
                               .real = max_real, .integer = max_integer, .symbolic = max_symbolic};

REAL(min, x[1] < x[0] || isnan(x[1]) ? x[1] : x[0])
INTEGER(min, x[1] < x[0] ? x[1] : x[0])
SYMBOLIC(min, extreme_size(symbols, x, false))
const tauto_op tauto_op_min = {TAUTO_ELEMENTWISE("Min", 2, TAUTO_NUMBERS, 0), .numerics = TAUTO_NUMERIC_EXACT,
                               .real = min_real, .integer = min_integer, .symbolic = min_symbolic};

REAL(neg, -x[0])
INTEGER(neg, -x[0])
SYMBOLIC(neg, tauto_dim_mul(symbols, x[0], tauto_dim_of(-1)))
const tauto_op tauto_op_neg = {TAUTO_ELEMENTWISE("Neg", 1, TAUTO_NUMBERS, 0), .numerics = TAUTO_NUMERIC_EXACT,
                               .real = neg_real, .integer = neg_integer, .symbolic = neg_symbolic};

REAL(abs, fabs(x[0]))
INTEGER(abs, x[0] < 0 ? -x[0] : x[0])
const tauto_op tauto_op_abs = {TAUTO_ELEMENTWISE("Abs", 1, TAUTO_NUMBERS, 0), .numerics = TAUTO_NUMERIC_EXACT,
                               .real = abs_real, .integer = abs_integer};

FUNCTION(floor, "Floor", floor(x[0]), .numerics = TAUTO_NUMERIC_DISCRETE);
FUNCTION(ceil, "Ceil", ceil(x[0]), .numerics = TAUTO_NUMERIC_DISCRETE);
FUNCTION(reciprocal, "Reciprocal", 1 / x[0], .steep_inputs = TAUTO_IN(0), .numerics = TAUTO_NUMERIC_ROUNDS_ONCE);
FUNCTION(sqrt, "Sqrt", sqrt(x[0]), .steep_inputs = TAUTO_IN(0), .numerics = TAUTO_NUMERIC_ROUNDS_ONCE);
FUNCTION(log, "Log", tauto_log(x[0]), .steep_inputs = TAUTO_IN(0));

LONG_REAL(exp, tauto_exp(x[0]))
const tauto_op tauto_op_exp = {TAUTO_ELEMENTWISE("Exp", 1, TAUTO_FLOATS, 0), .real = exp_real,
                               .numerics = TAUTO_NUMERIC_RELATIVE_ERROR | TAUTO_NUMERIC_POSITIVE};

LONG_REAL(erf, tauto_erf(x[0]))
const tauto_op tauto_op_erf = {TAUTO_ELEMENTWISE("Erf", 1, TAUTO_FLOATS, 0), .real = erf_real};
