/* Symbolic integers: the sizes of axes, and the contents of small tensors computed from them.
 *
 * A dim is a constant plus a sum of products of atoms; an atom is a symbol, floor(dim / constant) or max(dim, 0), and
 * is never negative. Any symbol may be 0. Sums are kept in a normal form and interned, so equal expressions compare
 * equal. Whatever cannot be expressed, overflows or runs out of memory is unknown, which is always safe. */
#pragma once

#include "base/map.h"
#include "base/text.h"

/* A size, which is passed by value. */
typedef struct tauto_dim {
  int64_t constant;
  const struct tauto_sum *sum; /* NULL if the dim is just its constant */
} tauto_dim;

/* Owns symbols and sums, and starts zeroed. Arithmetic on constants alone may pass NULL for it. */
typedef struct tauto_symbols {
  tauto_arena arena;
  tauto_map interned;
  uint32_t atom_count;
} tauto_symbols;

/* Frees them. No dim that has one of their sums may be used afterwards. */
void tauto_symbols_free(tauto_symbols *symbols);

/* The sum of an unknown dim. */
extern const struct tauto_sum tauto_unknown_sum;

/* A fixed dim, and one of which nothing is known. */
static inline tauto_dim tauto_dim_of(int64_t constant) { return (tauto_dim){constant, NULL}; }
static inline tauto_dim tauto_dim_unknown(void) { return (tauto_dim){.sum = &tauto_unknown_sum}; }
/* A new symbol. The name, which may be NULL, is only for show: files give one name to sizes that differ. */
tauto_dim tauto_dim_symbol(tauto_symbols *symbols, const char *name);

/* These tell what kind of dim it is. One with symbols is neither fixed nor unknown. */
static inline bool tauto_dim_is_fixed(tauto_dim dim) { return !dim.sum; }
static inline bool tauto_dim_is(tauto_dim dim, int64_t constant) { return !dim.sum && dim.constant == constant; }
static inline bool tauto_dim_is_unknown(tauto_dim dim) { return dim.sum == &tauto_unknown_sum; }
/* These hold only where the answer is certain. */
bool tauto_dim_equal(tauto_dim a, tauto_dim b);
bool tauto_dim_differs(tauto_dim a, tauto_dim b);
bool tauto_dim_is_nonnegative(tauto_dim dim);
bool tauto_dim_is_positive(tauto_dim dim);
/* Whether `b` is 0 whenever `a` is. */
bool tauto_dim_zero_implies(tauto_dim a, tauto_dim b);
/* About how many times the product of its symbols a dim can be, without its constant. */
double tauto_dim_growth(tauto_dim dim);

/* Arithmetic. The result is unknown if an operand is, and a divisor must be positive. */
tauto_dim tauto_dim_add(tauto_symbols *symbols, tauto_dim a, tauto_dim b);
tauto_dim tauto_dim_sub(tauto_symbols *symbols, tauto_dim a, tauto_dim b);
tauto_dim tauto_dim_mul(tauto_symbols *symbols, tauto_dim a, tauto_dim b);
tauto_dim tauto_dim_plus(tauto_dim dim, int64_t addend);
tauto_dim tauto_dim_floor_div(tauto_symbols *symbols, tauto_dim dim, int64_t divisor);
tauto_dim tauto_dim_ceil_div(tauto_symbols *symbols, tauto_dim dim, int64_t divisor);
tauto_dim tauto_dim_at_least_zero(tauto_symbols *symbols, tauto_dim dim);
/* a / b, for a caller who knows that b divides a. */
tauto_dim tauto_dim_exact_div(tauto_symbols *symbols, tauto_dim a, tauto_dim b);
tauto_dim tauto_dim_product(tauto_symbols *symbols, const tauto_dim *dims, int count);

/* The name of a dim that is one named symbol, or NULL. */
const char *tauto_dim_name(tauto_dim dim);
/* Whether every symbol in it has a name; if not, it prints as "?". */
bool tauto_dim_is_named(tauto_dim dim);
/* Writes it as an expression, such as 2*ceil(H/2). */
void tauto_dim_print(tauto_text *text, tauto_dim dim);
