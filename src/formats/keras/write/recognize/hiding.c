#include "formats/keras/write/recognize/hiding.h"

#include <math.h>

enum { SCORE_AXES = 4, DEEPEST_SEARCH = 8 };

/* A score beside the first has no weight. Beside the second it also loses all its digits, so that the keys of a query
 * that sees none weigh alike, as they do in Keras. */
static const double hiding_bias = -1e9, absorbing_bias = -1e30;

static bool absorbs(const keras_hiding *hiding, const tauto_value *x) {
  double number;
  return tauto_scalar_of(x, &number) && number <= absorbing_bias && !isfinite(number) == hiding->zeroes_hidden_rows;
}

/* Whether every element of a computed bias is zero, or else absorbs a score. */
static bool only_hides(const keras_hiding *hiding, const tauto_value *bias, int depth) {
  const tauto_node *node = bias->producer;
  double number;
  if (!node) return absorbs(hiding, bias) || (tauto_scalar_of(bias, &number) && number == 0);
  if (depth == DEEPEST_SEARCH) return false;
  if (node->op == &tauto_op_where) {
    const tauto_node *test = tauto_producer_if(node->in[0], &tauto_op_cast);
    return only_hides(hiding, node->in[1], depth + 1) &&
           ((test && test->in[0] == node->in[2]) || only_hides(hiding, node->in[2], depth + 1));
  }
  bool moves = node->op->traits & TAUTO_OP_RESHAPES || node->op == &tauto_op_expand || node->op == &tauto_op_slice;
  return moves && only_hides(hiding, node->in[0], depth + 1);
}

static bool counts(const keras_hiding *hiding, int64_t at) {
  const tauto_tensor *mask = hiding->source->constant;
  return (tauto_get_real(mask, at) == 0) == (mask->dtype != TAUTO_BOOL || hiding->inverted);
}

/* Checks a constant mask, in which every query must see some key. */
static bool examine_constant(keras_hiding *hiding, const tauto_type *scores) {
  const tauto_tensor *mask = hiding->source->constant;
  int64_t keys = mask->rank ? mask->dims[mask->rank - 1] : 0;
  if (keys < 2 || mask->count == 0) return false;
  hiding->is_causal =
      mask->count == keys * keys && !hiding->varies_by_sample && tauto_dim_is(scores->dims[scores->rank - 2], keys);
  for (int64_t row = 0; row < mask->count / keys; row++) {
    bool sees = false;
    for (int64_t key = 0; key < keys; key++) {
      bool seen = counts(hiding, row * keys + key);
      if (!seen && mask->dtype != TAUTO_BOOL && !(tauto_get_real(mask, row * keys + key) <= hiding_bias)) return false;
      hiding->is_causal &= seen == (key <= row);
      sees |= seen;
    }
    if (!sees) return false;
  }
  return true;
}

/* `filler` takes the place of a hidden score. It is NULL if the mask is a bias. */
static bool examine(keras_hiding *hiding, const tauto_value *scores, const tauto_value *filler) {
  const tauto_type *mask = &hiding->source->type;
  double number = hiding_bias;
  if (mask->rank < 0 || mask->rank > SCORE_AXES || mask->rank > scores->type.rank || scores->type.rank < 2)
    return false;
  for (int axis = 0; axis < mask->rank - 2; axis++) hiding->varies_by_sample |= !tauto_dim_is(mask->dims[axis], 1);
  for (int back = 1; back <= mask->rank; back++)
    if (tauto_dim_is(scores->type.dims[scores->type.rank - back], 1) && !tauto_dim_is(mask->dims[mask->rank - back], 1))
      return false;
  hiding->may_hide_all = !hiding->source->constant;
  if (hiding->may_hide_all) return filler ? absorbs(hiding, filler) : only_hides(hiding, hiding->source, 0);
  return (!filler || tauto_scalar_of(filler, &number)) && number <= hiding_bias &&
         examine_constant(hiding, &scores->type);
}

const tauto_value *tauto_keras_find_hiding(const tauto_value *scores, bool guarded, keras_hiding *hiding) {
  const tauto_node *sum = tauto_producer_if(scores, &tauto_op_add),
                   *choice = tauto_producer_if(scores, &tauto_op_where);
  for (int side = 0; side < 2 && (sum || choice); side++) {
    const tauto_value *before = sum ? sum->in[side] : choice->in[1 + side];
    *hiding = (keras_hiding){.source = sum ? sum->in[!side] : choice->in[0], .inverted = choice && side};
    if (examine(hiding, before, sum ? NULL : choice->in[2 - side])) return before;
    /* A row that is minus infinity throughout has NaN for its weights. */
    hiding->zeroes_hidden_rows = guarded;
    if (guarded && examine(hiding, before, sum ? NULL : choice->in[2 - side])) return before;
  }
  *hiding = (keras_hiding){0};
  return scores;
}

tauto_value *tauto_keras_emit_mask(tauto_builder *b, const keras_hiding *hiding) {
  tauto_value *mask = hiding->source;
  if (tauto_is_float(mask)) mask = EMIT_SCALAR(b, equal, mask, 0);
  if (hiding->inverted) mask = EMIT(b, not, mask);
  while (mask && mask->type.rank < SCORE_AXES) mask = tauto_emit_unsqueeze(b, mask, 0);
  return mask;
}
