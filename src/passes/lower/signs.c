#include "passes/lower/signs.h"

#include "ops/ops.h"

enum { DEEPEST = 6 };

/* Whether a cast leaves every number that is not negative so. Integers wrap, and floats saturate. */
static bool keeps_sign(tauto_dtype from, tauto_dtype to) {
  if (!tauto_dtype_in(from, TAUTO_INTEGERS) || !tauto_dtype_in(to, TAUTO_SIGNED)) return true;
  return tauto_dtype_bits(from) + tauto_dtype_in(from, TAUTO_UNSIGNED) <= tauto_dtype_bits(to);
}

static bool stays_nonnegative(const tauto_value *x, int depth) {
  if (!x || tauto_dtype_in(x->type.dtype, TAUTO_UNSIGNED | TAUTO_BOOLEANS)) return x != NULL;
  bool all = x->constant || x->contents;
  for (int64_t i = 0; all && i < (int64_t)tauto_type_elements(&x->type); i++)
    all = x->constant ? tauto_get_real(x->constant, i) >= 0 : tauto_dim_is_nonnegative(x->contents[i]);
  const tauto_node *node = x->producer;
  if (all || !node || depth-- == 0) return all;
  const tauto_op *op = node->op;
  tauto_value *const *in = node->in;
  if (op == &tauto_op_arg_max || op == &tauto_op_arg_min || op == &tauto_op_non_zero || op == &tauto_op_shape ||
      op == &tauto_op_non_max_suppression || (op == &tauto_op_top_k && x == node->out[1]))
    return true;
  if (op == &tauto_op_relu) return true;
  if (op == &tauto_op_clip)
    return node->in_count > 1 && stays_nonnegative(in[1], depth) && stays_nonnegative(in[node->in_count - 1], depth);
  if (op == &tauto_op_max) return stays_nonnegative(in[1], depth) || stays_nonnegative(in[0], depth);
  if (op == &tauto_op_mod) return stays_nonnegative(in[!((const tauto_mod_attrs *)node->attrs)->fmod], depth);
  bool grows = (op == &tauto_op_add || op == &tauto_op_mul) && tauto_dtype_in(x->type.dtype, TAUTO_FLOATS);
  if (grows || op == &tauto_op_div || op == &tauto_op_min || op == &tauto_op_range) /* integers could wrap */
    return stays_nonnegative(in[0], depth) && stays_nonnegative(in[node->in_count - 1], depth);
  if (op == &tauto_op_cast) return keeps_sign(in[0]->type.dtype, x->type.dtype) && stays_nonnegative(in[0], depth);
  return op->traits & TAUTO_OP_MOVES_DATA && !op->operands && stays_nonnegative(in[0], depth);
}

bool tauto_never_negative(const tauto_value *x) { return stays_nonnegative(x, DEEPEST); }

static bool stays_small(const tauto_value *x, int depth) {
  tauto_dtype dtype = x->type.dtype;
  if (x->constant) return tauto_tensor_fits(x->constant, TAUTO_INT32);
  if (dtype != TAUTO_INT64) return !tauto_is_float(x) && keeps_sign(dtype, TAUTO_INT32);
  const tauto_node *node = x->producer;
  if (!node || depth-- == 0) return x->contents;
  const tauto_op *op = node->op;
  if (op == &tauto_op_arg_max || op == &tauto_op_arg_min || op == &tauto_op_non_zero || op == &tauto_op_shape ||
      op == &tauto_op_non_max_suppression || (op == &tauto_op_top_k && x == node->out[1]))
    return true;
  if (op == &tauto_op_mod) return stays_small(node->in[1], depth);
  bool all = x->contents || op->traits & TAUTO_OP_MOVES_DATA || op == &tauto_op_cast || op == &tauto_op_max ||
             op == &tauto_op_min || op == &tauto_op_div || op == &tauto_op_range || op == &tauto_op_where;
  for (int i = 0; all && i < node->in_count; i++)
    all = !node->in[i] || !tauto_is_operand(op, i) || stays_small(node->in[i], depth);
  return all;
}

bool tauto_fits_int32(const tauto_value *x) { return stays_small(x, DEEPEST); }

tauto_value *tauto_emit_quotient_in_int32(tauto_builder *b, const tauto_node *node) {
  tauto_value *x = node->in[0], *divisor = node->in[1];
  if (x->type.dtype != TAUTO_INT64 || !tauto_fits_int32(x) || !tauto_fits_int32(divisor)) return NULL;
  return tauto_emit_cast(b, EMIT(b, div, tauto_emit_cast(b, x, TAUTO_INT32), tauto_emit_cast(b, divisor, TAUTO_INT32)),
                         TAUTO_INT64);
}
