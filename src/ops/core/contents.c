/* Follows the elements of small tensors of integers and booleans through nodes, as symbolic expressions of sizes. */
#include <math.h>

#include "ops/core/contents.h"
#include "ops/core/shapes.h"

enum { MOST_FOLLOWED_INPUTS = 2 * TAUTO_MAX_RANK, MOST_OPERANDS = 3 };

tauto_contents tauto_contents_of(const tauto_value *value) {
  tauto_contents contents; /* it is large, and nothing beyond the count is read */
  contents.count = -1;
  if (!tauto_dtype_in(value->type.dtype, TAUTO_INTEGERS | TAUTO_BOOLEANS) || !tauto_type_is_fixed(&value->type) ||
      tauto_type_elements(&value->type) > TAUTO_MOST_CONTENTS)
    return contents;
  contents.count = (int)tauto_type_elements(&value->type);
  for (int i = 0; i < contents.count; i++)
    contents.at[i] = value->constant   ? tauto_dim_of(tauto_get_int(value->constant, i))
                     : value->contents ? value->contents[i]
                                       : tauto_dim_unknown();
  return contents;
}

bool tauto_ints_of(const tauto_value *value, tauto_ints *ints) {
  *ints = (tauto_ints){0};
  if (!value) return true;
  tauto_contents contents = tauto_contents_of(value);
  if (contents.count < 0 || contents.count > (int)TAUTO_COUNT(ints->at)) return false;
  for (int i = 0; i < contents.count; i++) {
    if (!tauto_dim_is_fixed(contents.at[i])) return false;
    ints->at[ints->count++] = contents.at[i].constant;
  }
  return true;
}

bool tauto_scalar_of(const tauto_value *value, double *scalar) {
  if (!value || !value->constant || value->constant->count != 1) return false;
  *scalar = tauto_get_real(value->constant, 0);
  return true;
}

static bool is_small_integer_tensor(const tauto_value *value, tauto_tensor *shape) {
  tauto_dtype dtype = value->type.dtype;
  if ((dtype != TAUTO_INT64 && dtype != TAUTO_INT32 && dtype != TAUTO_BOOL) || !tauto_type_is_fixed(&value->type))
    return false;
  return tauto_type_describe(&value->type, shape) == TAUTO_OK && shape->count <= TAUTO_MOST_CONTENTS;
}

/* Dims travel through an operator that only moves data as elements of a type of their size. */
static bool move_contents(const tauto_node *node, tauto_tensor out) {
  _Static_assert(sizeof(tauto_dim) == 16, "a dim must be as large as a complex128");
  tauto_contents contents[MOST_FOLLOWED_INPUTS];
  tauto_tensor in[MOST_FOLLOWED_INPUTS] = {0};
  for (int i = 0; i < node->in_count; i++) {
    if (!node->in[i]) continue;
    if (tauto_is_operand(node->op, i)) {
      if (!is_small_integer_tensor(node->in[i], &in[i])) return false;
      contents[i] = tauto_contents_of(node->in[i]);
      in[i].dtype = TAUTO_COMPLEX128;
      in[i].data = contents[i].at;
    } else if (node->in[i]->constant) {
      in[i] = *node->in[i]->constant;
    } else {
      return false;
    }
  }
  out.dtype = TAUTO_COMPLEX128;
  return out.count == 0 || node->op->reference(&(tauto_call){.node = node, .in = in, .out = &out}) == TAUTO_OK;
}

/* An expression does not wrap around as its type does, so one that could leave the type at a feasible size is given up.
 */
static bool stays_in_range(tauto_dim dim, tauto_dtype dtype) {
  bool narrow = dtype == TAUTO_INT32;
  if (tauto_dim_is_fixed(dim)) return !narrow || dim.constant == (int32_t)dim.constant;
  return fabs((double)dim.constant) <= (narrow ? 0x1p30 : 0x1.8p62) &&
         tauto_dim_growth(dim) <= (narrow ? 0x1p8 : 0x1p30);
}

static bool map_contents(tauto_symbols *symbols, const tauto_node *node, tauto_tensor out) {
  tauto_contents in[MOST_OPERANDS];
  for (int i = 0; i < node->in_count; i++) {
    in[i] = tauto_contents_of(node->in[i]);
    if ((in[i].count != 1 && in[i].count != out.count) || node->in[i]->type.dtype == TAUTO_UINT64) return false;
  }
  for (int at = 0; at < out.count; at++) {
    tauto_dim x[MOST_OPERANDS], *result = (tauto_dim *)out.data + at;
    for (int i = 0; i < node->in_count; i++) x[i] = in[i].at[in[i].count == 1 ? 0 : at];
    *result = node->op->symbolic(symbols, x, node->attrs);
    if (!stays_in_range(*result, out.dtype)) *result = tauto_dim_unknown();
  }
  return true;
}

/* Any other operator is followed where all of its inputs are plain numbers. */
static bool compute_contents(const tauto_node *node, tauto_tensor out) {
  int64_t elements[MOST_OPERANDS + 1][TAUTO_MOST_CONTENTS];
  tauto_tensor in[MOST_OPERANDS] = {0};
  if (node->in_count > MOST_OPERANDS || !node->op->reference || out.count == 0) return false;
  for (int i = 0; i < node->in_count; i++) {
    if (!node->in[i]) continue;
    if (!is_small_integer_tensor(node->in[i], &in[i])) return false;
    tauto_contents given = tauto_contents_of(node->in[i]);
    in[i].data = elements[i];
    for (int at = 0; at < given.count; at++) {
      if (!tauto_dim_is_fixed(given.at[at])) return false;
      tauto_set_int(&in[i], at, given.at[at].constant);
    }
  }
  tauto_dim *dims = out.data;
  out.data = elements[MOST_OPERANDS];
  if (node->op->reference(&(tauto_call){.node = node, .in = in, .out = &out}) != TAUTO_OK) return false;
  for (int at = 0; at < out.count; at++) dims[at] = tauto_dim_of(tauto_get_int(&out, at));
  return true;
}

static bool find_contents(tauto_symbols *symbols, const tauto_node *node, tauto_tensor out) {
  const tauto_op *op = node->op;
  if (op->traits & TAUTO_OP_MOVES_DATA) return move_contents(node, out);
  if (!(op->traits & TAUTO_OP_READS_SHAPE))
    return op->symbolic ? map_contents(symbols, node, out) : compute_contents(node, out);
  if (node->in[0]->type.rank < 0) return false; /* the count is from before a rewrite */
  memcpy(out.data, node->in[0]->type.dims + tauto_shape_start(node), (size_t)out.count * sizeof(tauto_dim));
  return true;
}

tauto_status tauto_follow_contents(tauto_graph *graph, const tauto_node *node) {
  tauto_value *value = node->out[0];
  tauto_dim dims[TAUTO_MOST_CONTENTS];
  tauto_tensor out;
  if (!is_small_integer_tensor(value, &out)) {
    value->contents = NULL; /* A rewrite upstream may have hidden a size that was known. */
    return TAUTO_OK;
  }
  if (node->out_count != 1 || node->in_count > MOST_FOLLOWED_INPUTS) return TAUTO_OK;
  out.data = dims;
  if (!find_contents(graph->symbols, node, out)) return TAUTO_OK;
  if (!value->contents) value->contents = tauto_arena_alloc(&graph->arena, (size_t)out.count, sizeof *dims);
  TAUTO_NEED_MEMORY(value->contents);
  memcpy(value->contents, dims, (size_t)out.count * sizeof *dims);
  return TAUTO_OK;
}

bool tauto_all_ints_are(const tauto_value *value, int64_t number) {
  tauto_ints ints;
  if (!tauto_ints_of(value, &ints)) return false;
  for (int i = 0; i < ints.count; i++)
    if (ints.at[i] != number) return false;
  return true;
}
