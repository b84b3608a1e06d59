/* Attention, the rarer normalisations and the quantised products, which are composite: see ops/core/composite.h.
 * Each has ONNX's name where there is one, and attributes for the ways in which frameworks differ. The definitions are
 * in ops/composite. */
#pragma once

#include "ops/core/op.h"

/* ---- masks.c ---- */

/* How a mask hides scores from a softmax. The ways differ where a whole row is hidden, or a hidden score is NaN. */
enum {
  TAUTO_MASK_ADDS,    /* `value` is added to a hidden score; a mask of numbers adds (1 - mask) * value */
  TAUTO_MASK_REPLACES /* `value` takes the place of a hidden score; a mask of numbers hides unless it exceeds 0.5 */
};
typedef struct tauto_masking {
  int mode;
  float value;
  int64_t zeroes_weights; /* the mask is applied to the softmax's result as well */
} tauto_masking;

/* A softmax over one or more axes, and the mask before it. */
typedef struct tauto_masked_softmax {
  tauto_ints axes;
  tauto_value *mask; /* true where a score counts; NULL for none */
  tauto_masking masking;
  tauto_dtype precision; /* of the softmax itself; TAUTO_UNDEFINED for that of the scores */
} tauto_masked_softmax;
/* Gives the weights. Unless `masked` is NULL, it receives the scores as the softmax sees them. */
tauto_value *tauto_emit_masked_softmax(tauto_builder *b, tauto_value *scores, const tauto_masked_softmax *softmax,
                                       tauto_value **masked);

/* The keys that a query may see by their position alone. */
typedef struct tauto_band {
  int64_t is_causal; /* none that comes later */
  int64_t window;    /* if positive, only those that are fewer than so many steps away */
} tauto_band;
static inline bool tauto_band_hides(tauto_band band) { return band.is_causal || band.window > 0; }
/* The boolean mask [queries, keys] of a band that hides something. The first query stands at the position `offset`, or
 * at 0 if that is NULL. The counts are sizes, and the int64 offset may add leading axes to the mask. */
tauto_value *tauto_emit_band_mask(tauto_builder *b, tauto_band band, tauto_value *queries, tauto_value *keys,
                                  tauto_value *offset);

/* ---- attention.c ---- */

/* Attention gives softmax(mask(cap(scale * Q . K) + bias)) . V, laid out like the query.
 *
 * Q, K and V have their features last and their steps along `axes`; all other axes broadcast. The scores have those
 * other axes, then the query's steps and then the key's. All inputs after V are optional. */
enum {
  TAUTO_ATTENTION_QUERY,
  TAUTO_ATTENTION_KEY,
  TAUTO_ATTENTION_VALUE,
  TAUTO_ATTENTION_BIAS,   /* broadcasts with the scores */
  TAUTO_ATTENTION_MASK,   /* the same, and true where a score counts; beside a band, any number but 0 is true */
  TAUTO_ATTENTION_SCALE,  /* by default one over the root of the number of features */
  TAUTO_ATTENTION_OFFSET, /* the first query's position among the keys, for the band; it may differ by sample */
  /* AdditiveAttention has sum(outer * tanh(inner * (Q + K))) over the features in place of Q . K. */
  TAUTO_ATTENTION_INNER,
  TAUTO_ATTENTION_OUTER,
  TAUTO_ATTENTION_INPUTS
};
/* Where the scale is applied, which decides the rounding. Roots on both sides keep float16 from overflowing. */
enum { TAUTO_SCALE_SCORES, TAUTO_SCALE_QUERY, TAUTO_SCALE_BOTH_BY_ROOT, TAUTO_SCALE_NOTHING };
/* What a second output gives: the scores after one of these stages. */
enum { TAUTO_SCORES_SCALED, TAUTO_SCORES_CAPPED, TAUTO_SCORES_MASKED, TAUTO_SCORES_WEIGHTS, TAUTO_SCORES_STAGES };
typedef struct tauto_attention_attrs {
  tauto_ints axes;    /* counted from the back: -2 in [batch, heads, steps, features], -3 with the steps first */
  int64_t heads_axis; /* if not 0, K and V may have fewer heads there, each of which serves a run of the query's */
  tauto_band band;
  tauto_masking masking;
  int64_t zeroes_hidden_rows; /* a query whose keys all have a bias of -inf or are masked gets weights of 0 */
  int64_t softmax_precision;  /* an element type, or 0 for that of the scores */
  double softcap;             /* if positive, a score s becomes softcap * tanh(s / softcap) */
  int scaling, scores_output;
} tauto_attention_attrs;
/* AdditiveAttention takes its steps along the axis -2 and has no heads. */
extern const tauto_op tauto_op_attention, tauto_op_additive_attention;
/* One over the root of the size of the last axis of `x`, as a scalar of its type. */
tauto_value *tauto_emit_attention_scale(tauto_builder *b, tauto_value *x);

/* ---- axes_norms.c ---- */

/* These normalise over the axes that their second input lists. The statistics are taken in the element type
 * `stash_type`, or in the input's own if that is 0. The optional scale and bias broadcast with the result, and decide
 * its type. */
enum { TAUTO_NORM_AXES = 1, TAUTO_NORM_SCALE, TAUTO_NORM_BIAS };
/* What keeps the divisor, which is the root of a mean or a sum, away from zero. */
enum {
  TAUTO_ADD_INSIDE_ROOT,  /* sqrt(s + epsilon) */
  TAUTO_ADD_OUTSIDE_ROOT, /* sqrt(s) + epsilon */
  TAUTO_MAX_INSIDE_ROOT,  /* sqrt(max(s, epsilon)) */
  TAUTO_MAX_OUTSIDE_ROOT, /* max(sqrt(s), epsilon) */
  TAUTO_ONE_FOR_ZERO      /* a divisor of zero counts as one, and there is no epsilon */
};
typedef struct tauto_axes_norm_attrs {
  double epsilon;
  int64_t stash_type;
  int64_t p;          /* of LpNormalization: 1, which takes no root, or 2 */
  int64_t keeps_mean; /* MeanVarianceNormalization then divides the input itself by its deviation */
  int epsilon_mode, unused;
} tauto_axes_norm_attrs;
extern const tauto_op tauto_op_rms_norm, tauto_op_mean_variance_norm, tauto_op_lp_norm;

/* ---- channel_norms.c ---- */

/* GroupNormalization takes (x, scale, bias). The last two are optional, and have an element for each channel. */
typedef struct tauto_group_norm_attrs {
  int64_t axis; /* of the channels; unless it is 1, the input's rank has to be known */
  int64_t num_groups, stash_type;
  float epsilon;
  int unused;
} tauto_group_norm_attrs;
extern const tauto_op tauto_op_group_norm;

/* LRN gives x / (bias + alpha * m) ^ beta, where m is the mean of the squares of `size` neighbouring channels. */
typedef struct tauto_lrn_attrs {
  int64_t axis; /* of the channels: 1, or -1 for an input of four axes */
  int64_t size, stash_type;
  int64_t multiplies; /* by the power -beta, instead of dividing */
  double alpha, beta, bias;
} tauto_lrn_attrs;
extern const tauto_op tauto_op_lrn;

/* ---- dropout.c ---- */

/* Dropout gives its input. It marks where training drops elements, for a format whose models can be trained. */
typedef struct tauto_dropout_attrs {
  float ratio;
} tauto_dropout_attrs;
extern const tauto_op tauto_op_dropout;

/* ---- quantized_products.c ---- */

/* These have ONNX's inputs, and the convolutions a channels-first tauto_window. The sums are exact. */
enum { TAUTO_INTEGER_W = 1, TAUTO_INTEGER_X_ZERO, TAUTO_INTEGER_W_ZERO };
extern const tauto_op tauto_op_matmul_integer, tauto_op_conv_integer;
enum {
  TAUTO_QLINEAR_X_SCALE = 1,
  TAUTO_QLINEAR_X_ZERO,
  TAUTO_QLINEAR_W,
  TAUTO_QLINEAR_W_SCALE,
  TAUTO_QLINEAR_W_ZERO,
  TAUTO_QLINEAR_Y_SCALE,
  TAUTO_QLINEAR_Y_ZERO,
  TAUTO_QLINEAR_BIAS
};
extern const tauto_op tauto_op_qlinear_matmul, tauto_op_qlinear_conv;

/* ---- dynamic_quantize.c ---- */

/* DynamicQuantizeLinear always has its three outputs: uint8 levels, their scale and their zero point. */
extern const tauto_op tauto_op_dynamic_quantize_linear;
/* DynamicFakeQuantize rounds floats to 8-bit levels over the range that they have along `axes`, and gives floats again.
 * TFLite does that to the input of a product with 8-bit weights. */
typedef struct tauto_fake_quantize_attrs {
  tauto_ints axes;
  int64_t asymmetric; /* the levels span the range from the least to the greatest, and not one that is centred on 0 */
} tauto_fake_quantize_attrs;
extern const tauto_op tauto_op_dynamic_fake_quantize;
