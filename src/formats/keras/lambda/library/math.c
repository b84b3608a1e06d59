/* The module math, and NumPy's functions of the same kind. They are computed here, in float64. */
#include <math.h>

#include "formats/keras/lambda/runtime/arrays.h"
#include "formats/keras/lambda/runtime/containers.h"
#include "formats/keras/lambda/runtime/numbers.h"
#include "formats/keras/lambda/runtime/operators.h"
#include "math/wide.h"
#include "math/wide_exp.h"

/* Code may round a logarithm down to get a size, so that of a power of the base has to come out exactly. */
static double logarithm_to(double base, double x) {
  double logarithm = tauto_log(x) / tauto_log(base), nearest = round(logarithm);
  return tauto_py_power(base, nearest) == x ? nearest : logarithm;
}

static double log_to_2(double x) { return logarithm_to(2, x); }
static double log_to_10(double x) { return logarithm_to(10, x); }
static double to_radians(double x) { return x * (M_PI / 180); }
static double to_degrees(double x) { return x * (180 / M_PI); }

/* Each has its name in math, its name in NumPy, and the function. */
// clang-format off
#define EACH_FUNCTION(X) \
  X("acos", "arccos", tauto_acos) \
  X("acosh", "arccosh", tauto_acosh) \
  X("asin", "arcsin", tauto_asin) \
  X("asinh", "arcsinh", tauto_asinh) \
  X("atan", "arctan", tauto_atan) \
  X("atanh", "arctanh", tauto_atanh) \
  X("ceil", "ceil", ceil) \
  X("cos", "cos", tauto_cos) \
  X("cosh", "cosh", tauto_cosh) \
  X("degrees", "degrees", to_degrees) \
  X("exp", "exp", tauto_exp) \
  X("expm1", "expm1", tauto_expm1) \
  X("fabs", "fabs", fabs) \
  X("floor", "floor", floor) \
  X("log", "log", tauto_log) \
  X("log10", "log10", log_to_10) \
  X("log1p", "log1p", tauto_log1p) \
  X("log2", "log2", log_to_2) \
  X("radians", "radians", to_radians) \
  X("sin", "sin", tauto_sin) \
  X("sinh", "sinh", tauto_sinh) \
  X("sqrt", "sqrt", sqrt) \
  X("tan", "tan", tauto_tan) \
  X("tanh", "tanh", tauto_tanh) \
  X("trunc", "trunc", trunc)
// clang-format on

#define AS_POSITION(in_math, in_numpy, function) AT_##function,
enum { EACH_FUNCTION(AS_POSITION) };
#define AS_FUNCTION(in_math, in_numpy, function) function,
static double (*const functions[])(double) = {EACH_FUNCTION(AS_FUNCTION)};

/* A number that depends on a dynamic size is left to TensorFlow's function of the same name. */
static py_object *at_run_time(py_call *c, const char *name, py_kind kind) {
  py_object *x = py_to_tensor(c->m, c->at[0], TAUTO_FLOAT64);
  return py_rewrap(c->m, kind, PY_RUN(c->m, tauto_py_format(c->m, "tf.math.%s", name), x));
}

static py_object *of_number(py_call *c) {
  py_machine *m = c->m;
  int which = c->function->variant;
  py_object *y = py_is_run_time_number(c->at[0]) ? at_run_time(c, c->function->name, PY_RUN_TIME_NUMBER)
                                                 : tauto_py_float(m, functions[which](tauto_py_real_of(m, c->at[0])));
  bool whole = which == AT_trunc || (!m->python_2 && (which == AT_ceil || which == AT_floor));
  return whole ? PY_RUN(m, "int", y) : y;
}

/* Python divides two natural logarithms, whatever that does to a power of the base. */
static py_object *logarithm(py_call *c) {
  py_object *natural = of_number(c);
  return c->given[1] ? PY_WITH(c->m, TRUE_DIVIDE, natural, tauto_log(tauto_py_real_of(c->m, c->at[1]))) : natural;
}

static py_object *power(py_call *c) { return PY_BINARY(c->m, POWER, PY_RUN(c->m, "float", c->at[0]), c->at[1]); }

static py_object *product(py_call *c) {
  py_object *iterator = tauto_py_iterator(c->m, c->at[0]), *total = tauto_py_int(c->m, 1);
  for (py_object *item; (item = tauto_py_next(c->m, iterator));) total = PY_BINARY(c->m, MULTIPLY, total, item);
  return total;
}

static py_object *of_array(py_call *c) {
  py_machine *m = c->m;
  py_object *x = tauto_py_array(m, c->at[0], TAUTO_UNDEFINED);
  if (!py_ok(m)) return x;
  if (!x->value->constant) return at_run_time(c, c->function->target, PY_ARRAY);
  const tauto_tensor *in = tauto_py_elements_of(m, x);
  if (!in) return x;
  tauto_value *y = tauto_py_constant(m, tauto_is_float(x->value) ? in->dtype : TAUTO_FLOAT64, in->rank, in->dims);
  for (int64_t i = 0; y && i < in->count; i++)
    tauto_set_real(y->constant, i, functions[c->function->variant](tauto_get_real(in, i)));
  return tauto_py_wrap(m, PY_ARRAY, y);
}

#define IN_MATH(in_math, in_numpy, function) PY_VARIANT(in_math, of_number, AT_##function, "x"),
/* The first row with a name counts. */
const py_library_function tauto_py_math[] = {PY_VARIANT("log", logarithm, AT_tauto_log, "x", "base"),
                                             PY_NATIVE("pow", power, "x", "y"), PY_NATIVE("prod", product, "iterable"),
                                             EACH_FUNCTION(IN_MATH){0}};

#define IN_NUMPY(in_math, in_numpy, function) \
  {.name = (in_numpy), .parameters = {"x"}, .run = of_array, .target = (in_math), .variant = AT_##function},
const py_library_function tauto_py_numpy_math[] = {
    PY_SAME_AS("deg2rad", "np.radians", "x"), PY_SAME_AS("rad2deg", "np.degrees", "x"), EACH_FUNCTION(IN_NUMPY){0}};
