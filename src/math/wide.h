/* Transcendental functions in float64, from basic operations only, so that their bits are the same on every platform.
 * They are good to a few units in the last place; tauto_pow loses as many more as its result has binary exponent.
 * math/wide_exp.h has exp, expm1, tanh, erf and erfc. */
#pragma once

/* Each is the C library's function of that name, with its special cases. */
double tauto_log(double x);
double tauto_log1p(double x);
double tauto_pow(double x, double y);
double tauto_sin(double x);
double tauto_cos(double x);
double tauto_tan(double x);
double tauto_asin(double x);
double tauto_acos(double x);
double tauto_atan(double x);
double tauto_sinh(double x);
double tauto_cosh(double x);
double tauto_asinh(double x);
double tauto_acosh(double x);
double tauto_atanh(double x);
