/* Writes reductions, and the operators that work along one axis. */
#include "passes/lower/decompose/reductions.h"
#include "formats/tensorflow/write/operators/tables.h"

static tauto_value *write_reduction(const tf_lowering *l) {
  const tauto_reduce_attrs *attrs = l->node->attrs;
  tauto_value *x = l->in[0], *axes = tauto_emit_listed_axes(l->b, l->node);
  if (!axes) return x;
  return TF_WRITE(l, TAUTO_TF_ATTRS(TF_BOOL_ATTR("keep_dims", attrs->keepdims)), x, axes);
}

static tauto_value *write_arg_extreme(const tf_lowering *l) {
  int64_t axis = ((const tauto_arg_attrs *)l->node->attrs)->axis;
  tauto_value *plain = tauto_emit_plain_arg_extreme(l->b, l->node);
  return plain ? plain : TF_WRITE(l, NULL, tauto_emit_nonempty(l->b, l->in[0], (int)axis), tauto_const_int(l->b, axis));
}

static tauto_value *write_running(const tf_lowering *l) {
  const tauto_cum_sum_attrs *attrs = l->node->attrs;
  return TF_WRITE(l,
                  TAUTO_TF_ATTRS(TF_BOOL_ATTR("exclusive", attrs->exclusive), TF_BOOL_ATTR("reverse", attrs->reverse)),
                  l->in[0], tauto_emit_scalar(l->b, l->in[1]));
}

static tauto_value *write_top_k(const tf_lowering *l) {
  tauto_builder *b = l->b;
  tauto_value *plain = tauto_emit_plain_top_k(b, l->node, l->results);
  if (plain) return plain;
  tauto_node *top = tauto_tf_add_untyped(b, l->op, NULL, VALUE_LIST(l->in[0], tauto_emit_scalar(b, l->in[1])), 2);
  if (!top) return NULL;
  top->out[0]->type = top->out[1]->type = l->node->out[0]->type;
  top->out[1]->type.dtype = TAUTO_INT32;
  l->results[1] = tauto_emit_cast(b, top->out[1], TAUTO_INT64);
  return top->out[0];
}

#define REDUCTION(its_name, op, types)                                                               \
  {                                                                                                  \
    .name = (its_name), .computes = &tauto_op_##op, .dtypes = (types), .input_types = {"T", "Tidx"}, \
    .int32_inputs = TAUTO_IN(1), .outputs = {"output"}, .write = write_reduction                     \
  }
#define LOGICAL(its_name, op)                                                                               \
  {                                                                                                         \
    .name = (its_name), .computes = &tauto_op_##op, .dtypes = TF_TYPE(BOOL), .input_types = {NULL, "Tidx"}, \
    .int32_inputs = TAUTO_IN(1), .outputs = {"output"}, .write = write_reduction                            \
  }
#define ARG(its_name, op)                                                                                        \
  {                                                                                                              \
    .name = (its_name), .computes = &tauto_op_##op, .most_rank = 7, .input_types = {"T", "Tidx"},                \
    .int32_inputs = TAUTO_IN(1), .outputs = {"output"}, .output_type = "output_type", .write = write_arg_extreme \
  }
#define CUMULATIVE(its_name, op)                                                                               \
  {                                                                                                            \
    .name = (its_name), .computes = &tauto_op_##op, .input_types = {"T", "Tidx"}, .int32_inputs = TAUTO_IN(1), \
    .outputs = {"out"}, .write = write_running                                                                 \
  }

const tf_op_writer tauto_tf_reduction_writers[] = {
    LOGICAL("All", reduce_min),
    LOGICAL("Any", reduce_max),
    ARG("ArgMax", arg_max),
    ARG("ArgMin", arg_min),
    CUMULATIVE("Cumprod", cum_prod),
    CUMULATIVE("Cumsum", cum_sum),
    REDUCTION("Max", reduce_max, TF_NUMBERS),
    REDUCTION("Mean", reduce_mean, TF_REALS | TF_TYPE(INT64) | TF_TYPE(UINT64)),
    REDUCTION("Min", reduce_min, TF_NUMBERS),
    REDUCTION("Prod", reduce_prod, TF_NUMBERS),
    REDUCTION("Sum", reduce_sum, TF_NUMBERS),
    {.name = "TopKV2",
     .computes = &tauto_op_top_k,
     .write = write_top_k,
     .input_types = {"T"},
     .int32_inputs = TAUTO_IN(1),
     .outputs = {"values", "indices"}},
    {0},
};
