/* QuantizedProd: the product of levels along axes. It is rescaled after each factor, so that it fits in 32 bits. */
#include "math/wide.h"
#include "ops/core/ranges.h"
#include "ops/quantized/levels.h"

static tauto_status infer(tauto_symbols *symbols, tauto_node *node) {
  return tauto_infer_like_twin(&tauto_op_reduce_prod, 2, symbols, node);
}

typedef struct {
  const tauto_call *call;
  int64_t kept[TAUTO_MAX_RANK], reduced[TAUTO_MAX_RANK], strides[TAUTO_MAX_RANK], factors;
  tauto_multiplier multiplier; /* each factor brings its own scale, and its share of the result's */
} reduction;

static bool multiply_out(const void *context, int64_t first, int64_t end, int worker) {
  const reduction *r = context;
  const tauto_tensor *x = r->call->in;
  int64_t zero = tauto_quantized_of(r->call->node)->x.zero;
  for (int64_t index = first; index < end; index++) {
    int64_t at[TAUTO_MAX_RANK], factor[TAUTO_MAX_RANK] = {0}, product = 1;
    tauto_index_of(index, r->kept, x->rank, at);
    int64_t corner = tauto_offset_of(at, r->strides, x->rank);
    for (int64_t n = 0; n < r->factors; n++, tauto_next_index(factor, r->reduced, x->rank)) {
      product *= tauto_level_at(x, corner + tauto_offset_of(factor, r->strides, x->rank)) - zero;
      if (n) product = tauto_saturate(tauto_rescale(product, &r->multiplier), 32);
    }
    product = tauto_rescale(product, &r->multiplier);
    tauto_store_levels(r->call, (tauto_line){.first = index, .step = 1, .count = 1}, &product);
  }
  return true;
}

static tauto_status reference(const tauto_call *call) {
  const tauto_quantized_attrs *attrs = tauto_quantized_of(call->node);
  const tauto_tensor *x = call->in;
  unsigned mask = 0;
  tauto_reduced_axes(call->node, &mask);
  reduction r = {.call = call};
  tauto_dense_strides(x->dims, x->rank, r.strides);
  for (int axis = 0; axis < x->rank; axis++) {
    r.kept[axis] = mask >> axis & 1 ? 1 : x->dims[axis];
    r.reduced[axis] = mask >> axis & 1 ? x->dims[axis] : 1;
  }
  r.factors = tauto_product(r.reduced, x->rank);
  double factor = r.factors ? attrs->x.scale / tauto_pow(attrs->y.scale, 1 / (double)r.factors) : 1 / attrs->y.scale;
  r.multiplier = tauto_multiplier_of(factor, TAUTO_RESCALE_SHORT);
  tauto_for_ranges(call, call->out->count, 4 * r.factors, multiply_out, &r);
  return TAUTO_OK;
}

static tauto_value *decompose(tauto_builder *b, const tauto_node *node) {
  tauto_value *x = tauto_emit_operand(b, node, 0);
  return tauto_emit_result(b, node, EMIT_ATTRS(b, reduce_prod, node->attrs, x, tauto_node_input(node, 1)));
}

const tauto_op tauto_op_quantized_prod = {
    TAUTO_QUANTIZED("QuantizedProd", 1, 2, 0, TAUTO_INT(tauto_quantized_attrs, reduce.keepdims, 1), ),
    .shape_inputs = TAUTO_IN(1), .infer = infer, .reference = reference, .decompose = decompose};
