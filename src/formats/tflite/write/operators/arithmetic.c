/* Writes element-wise arithmetic, comparisons, logic and casts. */
#include <math.h>

#include "formats/tflite/write/operators/tables.h"
#include "passes/analysis/elementwise.h"
#include "passes/lower/decompose/shapes.h"

/* The GPU delegate broadcasts a vector, or a tensor with as many axes as the other. */
static tauto_value *with_equal_ranks(const lite_lowering *l) {
  int shorter = l->in[1]->type.rank < l->in[0]->type.rank, rank = l->in[shorter]->type.rank;
  if (l->profile->runtime != LITE_FOR_GPU || rank < 2 || rank == l->type->rank) return NULL;
  return tauto_emit_with_operand(l->b, l->node, shorter, tauto_emit_unsqueeze(l->b, l->in[shorter], 0));
}

/* It selects only among scalars and tensors of the result's shape. */
static tauto_value *with_whole_branches(const lite_lowering *l) {
  if (l->profile->runtime != LITE_FOR_GPU || !tauto_type_is_fixed(l->type)) return NULL;
  for (int i = 1; i < l->node->in_count; i++)
    if (l->in[i]->type.rank > 0 && !tauto_type_same_shape(&l->in[i]->type, l->type))
      return tauto_emit_with_operand(l->b, l->node, i,
                                     EMIT(l->b, expand, l->in[i], tauto_const_shape(l->b, l->type, 0)));
  return NULL;
}

static tauto_value *write_reciprocal(const lite_lowering *l) {
  const tauto_node *root = tauto_producer_if(l->in[0], &tauto_op_sqrt);
  if (root && tauto_only_reader(l->in[0])) return LITE_WRITE(l, NULL, root->in[0]);
  return EMIT(l->b, div, tauto_const_like(l->b, l->in[0], 1), l->in[0]);
}

static tauto_value *write_square(const lite_lowering *l) {
  const tauto_node *difference = tauto_producer_if(l->in[0], &tauto_op_sub);
  if (l->in[0] != l->in[1] || !difference || l->in[0]->uses->next->next) return NULL;
  return LITE_WRITE(l, NULL, difference->in[0], difference->in[1]);
}

/* Products are quicker than POW, and every runtime has them for integers too. */
static tauto_value *write_small_power(const lite_lowering *l) {
  enum { LARGEST_FOR_FLOATS = 4, LARGEST_FOR_INTEGERS = 63 };
  tauto_builder *b = l->b;
  tauto_value *x = l->in[0], *y = NULL;
  double exponent;
  if (!tauto_scalar_of(l->in[1], &exponent) || x->type.rank != l->type->rank) return NULL;
  bool is_real = tauto_is_float(x), inverts = is_real && exponent < 0;
  if (inverts) exponent = -exponent;
  if (is_real && exponent == 0.5) {
    y = EMIT(b, sqrt, x);
  } else if (exponent >= 1 && exponent <= (is_real ? LARGEST_FOR_FLOATS : LARGEST_FOR_INTEGERS) &&
             exponent == floor(exponent)) {
    for (int rest = (int)exponent; rest; rest >>= 1, x = rest ? EMIT(b, mul, x, x) : x)
      if (rest & 1) y = y ? EMIT(b, mul, y, x) : x;
  }
  return y && inverts ? EMIT(b, reciprocal, y) : y;
}

static tauto_value *write_power(const lite_lowering *l) {
  if (l->in[0]->type.dtype != l->in[1]->type.dtype) return tauto_emit_unmixed_pow(l->b, l->in[0], l->in[1]);
  return tauto_lite_write_direct(l);
}

static tauto_value *write_remainder(const lite_lowering *l) {
  tauto_builder *b = l->b;
  if (!((const tauto_mod_attrs *)l->node->attrs)->fmod) return tauto_lite_write_direct(l);
  tauto_value *x = l->in[0], *rest = LITE_WRITE(l, NULL, EMIT(b, abs, x), EMIT(b, abs, l->in[1]));
  return EMIT(b, where, EMIT_SCALAR(b, less, x, 0), EMIT(b, neg, rest), rest);
}

static tauto_value *write_sign(const lite_lowering *l) {
  tauto_builder *b = l->b;
  tauto_value *x = l->in[0];
  if (tauto_lite_offers(l, LITE_OP_SIGN)) return tauto_lite_write_direct(l);
  tauto_value *rest = EMIT(b, where, EMIT_SCALAR(b, less, x, 0), tauto_const_like(b, x, -1), x);
  return EMIT(b, where, EMIT_SCALAR(b, greater, x, 0), tauto_const_like(b, x, 1), rest);
}

static tauto_value *write_is_nan(const lite_lowering *l) { return LITE_WRITE(l, NULL, l->in[0], l->in[0]); }

static tauto_value *write_cast(const lite_lowering *l) {
  if (l->type->dtype == l->in[0]->type.dtype) return l->in[0];
  if (l->type->dtype == TAUTO_UINT64) return LITE_CANNOT(l, "to uint64");
  return tauto_lite_write_direct(l);
}

/* BITCAST takes and gives no booleans, whose bytes are 0 and 1. */
static tauto_value *write_bit_cast(const lite_lowering *l) {
  if (l->type->dtype == TAUTO_BOOL) return NULL;
  return LITE_WRITE(l, NULL,
                    l->in[0]->type.dtype == TAUTO_BOOL ? tauto_emit_cast(l->b, l->in[0], TAUTO_UINT8) : l->in[0]);
}

const lite_op_writer tauto_lite_arithmetic_writers[] = {
    LITE_DIRECT(abs, ABS),
    LITE_REWRITE(add, with_equal_ranks),
    LITE_DIRECT(add, ADD),
    LITE_DIRECT(and, LOGICAL_AND),
    LITE_ROW(bit_cast, BITCAST, write_bit_cast),
    LITE_DIRECT(bitwise_xor, BITWISE_XOR),
    LITE_ROW(cast, CAST, write_cast),
    LITE_DIRECT(ceil, CEIL),
    LITE_DIRECT(div, DIV),
    LITE_DIRECT(equal, EQUAL),
    LITE_DIRECT(floor, FLOOR),
    LITE_DIRECT(greater, GREATER),
    LITE_DIRECT(greater_or_equal, GREATER_EQUAL),
    LITE_ROW(is_nan, NOT_EQUAL, write_is_nan),
    LITE_DIRECT(less, LESS),
    LITE_DIRECT(less_or_equal, LESS_EQUAL),
    LITE_DIRECT(max, MAXIMUM),
    LITE_DIRECT(min, MINIMUM),
    LITE_ROW(mod, FLOOR_MOD, write_remainder),
    LITE_ROW(mul, SQUARED_DIFFERENCE, write_square),
    LITE_REWRITE(mul, with_equal_ranks),
    LITE_DIRECT(mul, MUL),
    LITE_DIRECT(neg, NEG),
    LITE_DIRECT(not, LOGICAL_NOT),
    LITE_DIRECT(or, LOGICAL_OR),
    LITE_REWRITE(pow, write_small_power),
    LITE_ROW(pow, POW, write_power),
    LITE_ROW(reciprocal, RSQRT, write_reciprocal),
    LITE_DIRECT(round, ROUND),
    LITE_ROW(sign, SIGN, write_sign),
    LITE_DIRECT(sub, SUB),
    LITE_REWRITE(where, with_whole_branches),
    {0},
};
