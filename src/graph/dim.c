#include "graph/dim.h"

#include <inttypes.h>
#include <math.h>

#include "base/numbers.h"

enum { MOST_FACTORS = 5, MOST_TERMS = 16, MOST_WEIGHT = 64 };

typedef enum { SYMBOL, QUOTIENT, AT_LEAST_ZERO } atom_kind;

typedef struct {
  uint32_t id;
  atom_kind kind;
  int weight; /* symbols in its expression: bounding that bounds the time and depth of printing */
  bool named;
  double growth;
  const char *name;  /* of a symbol */
  tauto_dim operand; /* of any other atom */
  int64_t divisor;   /* 1 unless it is a quotient */
} atom;

typedef struct {
  int64_t coefficient;
  const atom *factors[MOST_FACTORS]; /* by rising id, then NULL */
} term;

struct tauto_sum {
  int count;
  const term *terms; /* ordered by compare_factors, none with a zero coefficient */
};

const struct tauto_sum tauto_unknown_sum = {0};

/* A dim being worked on. The constant is a term without factors. */
typedef struct {
  int count;
  bool failed;
  term terms[MOST_TERMS];
} draft;

void tauto_symbols_free(tauto_symbols *symbols) {
  tauto_map_free(&symbols->interned);
  tauto_arena_free(&symbols->arena);
}

static bool same_sum(tauto_dim a, tauto_dim b) { return a.sum == b.sum && !tauto_dim_is_unknown(a); }
bool tauto_dim_equal(tauto_dim a, tauto_dim b) { return same_sum(a, b) && a.constant == b.constant; }
bool tauto_dim_differs(tauto_dim a, tauto_dim b) { return same_sum(a, b) && a.constant != b.constant; }

bool tauto_dim_is_nonnegative(tauto_dim dim) {
  for (int i = 0; dim.sum && i < dim.sum->count; i++)
    if (dim.sum->terms[i].coefficient < 0) return false;
  return dim.constant >= 0 && !tauto_dim_is_unknown(dim);
}

bool tauto_dim_is_positive(tauto_dim dim) { return tauto_dim_is_nonnegative(dim) && dim.constant > 0; }

static int factor_count(const term *t) {
  int count = 0;
  while (count < MOST_FACTORS && t->factors[count]) count++;
  return count;
}

static int compare_factors(const term *a, const term *b) {
  for (int i = 0; i < MOST_FACTORS; i++) {
    uint32_t left = a->factors[i] ? a->factors[i]->id : 0, right = b->factors[i] ? b->factors[i]->id : 0;
    if (left != right) return left < right ? -1 : 1;
  }
  return 0;
}

static void add_term(draft *d, term t) {
  if (t.coefficient == 0) return;
  int at = 0;
  while (at < d->count && compare_factors(&d->terms[at], &t) < 0) at++;
  term *place = d->terms + at;
  if (at < d->count && compare_factors(place, &t) == 0) {
    d->failed |= !tauto_add(place->coefficient, t.coefficient, &place->coefficient);
    if (place->coefficient == 0) memmove(place, place + 1, (size_t)(--d->count - at) * sizeof t);
  } else if (d->count == MOST_TERMS) {
    d->failed = true;
  } else {
    memmove(place + 1, place, (size_t)(d->count++ - at) * sizeof t);
    *place = t;
  }
}

static void add_dim(draft *d, tauto_dim dim) {
  d->failed |= tauto_dim_is_unknown(dim);
  add_term(d, (term){.coefficient = dim.constant});
  for (int i = 0; dim.sum && i < dim.sum->count; i++) add_term(d, dim.sum->terms[i]);
}

static draft draft_of(tauto_dim dim) {
  draft d = {0};
  add_dim(&d, dim);
  return d;
}

static tauto_dim finish(tauto_symbols *symbols, const draft *d) {
  if (d->failed) return tauto_dim_unknown();
  int constants = d->count > 0 && !d->terms[0].factors[0];
  tauto_dim dim = {.constant = constants ? d->terms[0].coefficient : 0, .sum = NULL};
  if (d->count == constants) return dim;
  size_t size = (size_t)(d->count - constants) * sizeof(term);
  dim.sum = tauto_map_get_bytes(&symbols->interned, d->terms + constants, size);
  if (dim.sum) return dim;
  struct tauto_sum sum = {.count = d->count - constants,
                          .terms = tauto_arena_copy(&symbols->arena, d->terms + constants, size, 1)};
  dim.sum = tauto_arena_copy(&symbols->arena, &sum, 1, sizeof sum);
  bool stored = sum.terms && dim.sum && tauto_map_set_bytes(&symbols->interned, sum.terms, size, dim.sum);
  return stored ? dim : tauto_dim_unknown();
}

static const atom *new_atom(tauto_symbols *symbols, atom a) {
  a.id = ++symbols->atom_count;
  return tauto_arena_copy(&symbols->arena, &a, 1, sizeof a);
}

static tauto_dim dim_of_atom(tauto_symbols *symbols, const atom *a) {
  return finish(symbols, &(draft){.count = 1, .failed = !a, .terms = {{.coefficient = 1, .factors = {a}}}});
}

tauto_dim tauto_dim_symbol(tauto_symbols *symbols, const char *name) {
  name = tauto_arena_string(&symbols->arena, name);
  return dim_of_atom(symbols, new_atom(symbols, (atom){.weight = 1, .named = name, .growth = 1, .name = name}));
}

tauto_dim tauto_dim_plus(tauto_dim dim, int64_t addend) {
  return !tauto_dim_is_unknown(dim) && tauto_add(dim.constant, addend, &dim.constant) ? dim : tauto_dim_unknown();
}

tauto_dim tauto_dim_add(tauto_symbols *symbols, tauto_dim a, tauto_dim b) {
  if (!b.sum) return tauto_dim_plus(a, b.constant);
  draft sum = draft_of(a);
  add_dim(&sum, b);
  return finish(symbols, &sum);
}

tauto_dim tauto_dim_sub(tauto_symbols *symbols, tauto_dim a, tauto_dim b) {
  return tauto_dim_add(symbols, a, tauto_dim_mul(symbols, b, tauto_dim_of(-1)));
}

static bool multiply_terms(const term *a, const term *b, term *product) {
  int from_a = factor_count(a), from_b = factor_count(b);
  if (from_a + from_b > MOST_FACTORS) return false;
  for (int at = from_a + from_b - 1; at >= 0; at--) {
    bool take_a = from_b == 0 || (from_a > 0 && a->factors[from_a - 1]->id > b->factors[from_b - 1]->id);
    product->factors[at] = take_a ? a->factors[--from_a] : b->factors[--from_b];
  }
  return tauto_mul(a->coefficient, b->coefficient, &product->coefficient);
}

tauto_dim tauto_dim_mul(tauto_symbols *symbols, tauto_dim a, tauto_dim b) {
  int64_t fixed;
  if (!a.sum && !b.sum) return tauto_mul(a.constant, b.constant, &fixed) ? tauto_dim_of(fixed) : tauto_dim_unknown();
  draft left = draft_of(a), right = draft_of(b), result = {.failed = left.failed || right.failed};
  for (int i = 0; i < left.count; i++)
    for (int j = 0; j < right.count; j++) {
      term product = {0};
      result.failed |= !multiply_terms(&left.terms[i], &right.terms[j], &product);
      add_term(&result, product);
    }
  return finish(symbols, &result);
}

tauto_dim tauto_dim_product(tauto_symbols *symbols, const tauto_dim *dims, int count) {
  tauto_dim product = tauto_dim_of(1);
  for (int i = 0; i < count; i++) product = tauto_dim_mul(symbols, product, dims[i]);
  return product;
}

/* The atom of a dim that is one atom plus a constant, or NULL. */
static const atom *lone_atom(tauto_dim dim) {
  if (!dim.sum || dim.sum->count != 1) return NULL;
  const term *t = dim.sum->terms;
  return t->coefficient == 1 && !t->factors[1] ? t->factors[0] : NULL;
}

double tauto_dim_growth(tauto_dim dim) {
  const double long_axis = 0x1p16; /* what a factor counts for when it comes again */
  double growth = 0;
  for (int i = 0; dim.sum && i < dim.sum->count; i++) {
    const term *t = &dim.sum->terms[i];
    double product = fabs((double)t->coefficient);
    for (int f = 0; f < factor_count(t); f++)
      product *= t->factors[f]->growth * (f && t->factors[f] == t->factors[f - 1] ? long_axis : 1);
    growth += product;
  }
  return growth;
}

/* floor(operand / divisor) or, with a divisor of 1, max(operand, 0). */
static tauto_dim derived_atom(tauto_symbols *symbols, tauto_dim operand, int64_t divisor) {
  const struct {
    tauto_dim operand;
    int64_t divisor;
  } key = {operand, divisor}; /* shorter than a term, so it is never mistaken for a sum */
  const atom *found = tauto_map_get_bytes(&symbols->interned, &key, sizeof key);
  if (found) return dim_of_atom(symbols, found);
  atom made = {.kind = divisor == 1 ? AT_LEAST_ZERO : QUOTIENT,
               .named = tauto_dim_is_named(operand),
               .growth = fmax(tauto_dim_growth(operand) / (double)divisor, 1) +
                         fmax((double)operand.constant / (double)divisor - 1, 0),
               .operand = operand,
               .divisor = divisor};
  for (int i = 0; i < operand.sum->count; i++)
    for (int f = 0; f < factor_count(&operand.sum->terms[i]); f++)
      made.weight += operand.sum->terms[i].factors[f]->weight + 1;
  found = made.weight <= MOST_WEIGHT ? new_atom(symbols, made) : NULL;
  if (found && !tauto_map_set_bytes(&symbols->interned, &key, sizeof key, found)) found = NULL;
  return dim_of_atom(symbols, found);
}

tauto_dim tauto_dim_floor_div(tauto_symbols *symbols, tauto_dim dim, int64_t divisor) {
  if (divisor <= 0 || tauto_dim_is_unknown(dim)) return tauto_dim_unknown();
  if (!dim.sum) return tauto_dim_of(tauto_floor_div(dim.constant, divisor));

  /* Whole multiples of the divisor come out, and a factor common to the rest cancels. */
  draft all = draft_of(dim), whole = {.failed = all.failed}, rest = {0};
  int64_t common = divisor;
  for (int i = 0; i < all.count; i++) {
    term quotient = all.terms[i], remainder = all.terms[i];
    quotient.coefficient = tauto_floor_div(quotient.coefficient, divisor);
    remainder.coefficient = tauto_floor_mod(remainder.coefficient, divisor);
    add_term(&whole, quotient);
    add_term(&rest, remainder);
    if (remainder.factors[0]) common = tauto_gcd(common, remainder.coefficient);
  }
  for (int i = 0; i < rest.count; i++) rest.terms[i].coefficient /= common;
  divisor /= common;
  tauto_dim dividend = finish(symbols, &rest), fraction = tauto_dim_of(0);
  if (tauto_dim_is_unknown(dividend)) return dividend;

  const atom *inner = lone_atom(dividend);
  int64_t shift, both;
  if (inner && inner->kind == QUOTIENT && tauto_mul(dividend.constant, inner->divisor, &shift) &&
      tauto_mul(divisor, inner->divisor, &both))
    fraction = tauto_dim_floor_div(symbols, tauto_dim_plus(inner->operand, shift), both); /* nested floors merge */
  else if (dividend.sum)
    fraction = derived_atom(symbols, dividend, divisor);
  add_dim(&whole, fraction);
  return finish(symbols, &whole);
}

tauto_dim tauto_dim_ceil_div(tauto_symbols *symbols, tauto_dim dim, int64_t divisor) {
  return tauto_dim_floor_div(symbols, tauto_dim_plus(dim, divisor - 1), divisor);
}

tauto_dim tauto_dim_at_least_zero(tauto_symbols *symbols, tauto_dim dim) {
  if (tauto_dim_is_unknown(dim) || tauto_dim_is_nonnegative(dim)) return dim;
  if (!dim.sum) return tauto_dim_of(0);
  const atom *inner = lone_atom(dim);
  if (inner && inner->kind == AT_LEAST_ZERO) /* two margins are one */
    return tauto_dim_at_least_zero(symbols, tauto_dim_plus(inner->operand, dim.constant));
  return derived_atom(symbols, dim, 1);
}

static bool remove_factor(term *t, const atom *factor) {
  int count = factor_count(t), at = 0;
  while (at < count && t->factors[at] != factor) at++;
  if (at == count) return false;
  for (; at < count; at++) t->factors[at] = at + 1 < count ? t->factors[at + 1] : NULL;
  return true;
}

bool tauto_dim_zero_implies(tauto_dim a, tauto_dim b) {
  if (tauto_dim_is_positive(a) || tauto_dim_is(b, 0) || tauto_dim_equal(a, b)) return true;
  if (!a.sum || a.sum->count != 1 || a.constant != 0 || b.constant != 0 || tauto_dim_is_unknown(b)) return false;
  for (int i = 0; i < b.sum->count; i++)
    for (int f = 0; f < factor_count(a.sum->terms); f++) {
      term t = b.sum->terms[i];
      if (!remove_factor(&t, a.sum->terms->factors[f])) return false;
    }
  return true;
}

/* Multiples of one expression have their terms in the same order. */
static tauto_dim constant_ratio(tauto_symbols *symbols, tauto_dim a, tauto_dim b) {
  if (!a.sum || !a.sum->count || !b.sum->count || b.sum->terms->coefficient < 1) return tauto_dim_unknown();
  tauto_dim ratio = tauto_dim_of(a.sum->terms->coefficient / b.sum->terms->coefficient);
  return tauto_dim_equal(a, tauto_dim_mul(symbols, b, ratio)) ? ratio : tauto_dim_unknown();
}

tauto_dim tauto_dim_exact_div(tauto_symbols *symbols, tauto_dim a, tauto_dim b) {
  if (!b.sum) return tauto_dim_floor_div(symbols, a, b.constant);
  if (tauto_dim_equal(a, b)) return tauto_dim_of(1);
  if (b.constant != 0 || b.sum->count != 1) return constant_ratio(symbols, a, b);
  const term *divisor = b.sum->terms;
  draft all = draft_of(a), reduced = {.failed = all.failed};
  for (int i = 0; i < all.count; i++) {
    for (int f = 0; f < factor_count(divisor); f++)
      reduced.failed |= !remove_factor(&all.terms[i], divisor->factors[f]);
    add_term(&reduced, all.terms[i]);
  }
  return tauto_dim_floor_div(symbols, finish(symbols, &reduced), divisor->coefficient);
}

const char *tauto_dim_name(tauto_dim dim) {
  const atom *a = lone_atom(dim);
  return a && dim.constant == 0 ? a->name : NULL;
}

bool tauto_dim_is_named(tauto_dim dim) {
  for (int i = 0; dim.sum && i < dim.sum->count; i++)
    for (int f = 0; f < factor_count(&dim.sum->terms[i]); f++)
      if (!dim.sum->terms[i].factors[f]->named) return false;
  return !tauto_dim_is_unknown(dim);
}

static void print_atom(tauto_text *text, const atom *a) {
  if (a->kind == SYMBOL) {
    tauto_text_add(text, "%s", a->name);
    return;
  }
  if (a->kind == AT_LEAST_ZERO) {
    tauto_text_add(text, "max(");
    tauto_dim_print(text, a->operand);
    tauto_text_add(text, ",0)");
    return;
  }
  tauto_dim dividend = a->operand;
  bool ceiling = dividend.constant == a->divisor - 1;
  if (ceiling) dividend.constant = 0;
  bool bracketed = dividend.constant != 0 || dividend.sum->count > 1;
  tauto_text_add(text, "%s(%s", ceiling ? "ceil" : "floor", bracketed ? "(" : "");
  tauto_dim_print(text, dividend);
  tauto_text_add(text, "%s/%" PRId64 ")", bracketed ? ")" : "", a->divisor);
}

void tauto_dim_print(tauto_text *text, tauto_dim dim) {
  if (!tauto_dim_is_named(dim)) {
    tauto_text_add(text, "?");
    return;
  }
  for (int i = 0; dim.sum && i < dim.sum->count; i++) {
    const term *t = &dim.sum->terms[i];
    if (i > 0 && t->coefficient > 0) tauto_text_add(text, "+");
    if (t->coefficient == -1)
      tauto_text_add(text, "-");
    else if (t->coefficient != 1)
      tauto_text_add(text, "%" PRId64 "*", t->coefficient);
    for (int f = 0; f < factor_count(t); f++) {
      if (f > 0) tauto_text_add(text, "*");
      print_atom(text, t->factors[f]);
    }
  }
  if (!dim.sum || dim.constant) tauto_text_add(text, dim.sum ? "%+" PRId64 : "%" PRId64, dim.constant);
}
