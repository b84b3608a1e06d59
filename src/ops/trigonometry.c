/* The circular and hyperbolic functions, and their inverses. Tanh is among the activations. */
#include "math/wide.h"
#include "ops/elementwise.h"

FUNCTION(sin, "Sin", tauto_sin(x[0]));
FUNCTION(cos, "Cos", tauto_cos(x[0]));
FUNCTION(tan, "Tan", tauto_tan(x[0]));
FUNCTION(asin, "Asin", tauto_asin(x[0]));
FUNCTION(acos, "Acos", tauto_acos(x[0]));
FUNCTION(atan, "Atan", tauto_atan(x[0]));
FUNCTION(sinh, "Sinh", tauto_sinh(x[0]));
FUNCTION(cosh, "Cosh", tauto_cosh(x[0]));
FUNCTION(asinh, "Asinh", tauto_asinh(x[0]));
FUNCTION(acosh, "Acosh", tauto_acosh(x[0]));
FUNCTION(atanh, "Atanh", tauto_atanh(x[0]));
