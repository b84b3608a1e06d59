/* Layers that call other layers. */
#include "formats/keras/frames.h"
#include "formats/keras/masks.h"

/* ---- TimeDistributed, which treats each step as a sample ---- */

/* These treat all axes but the last alike as it is. */
static bool needs_folding(const keras_layer *inner) {
  static const char *const classes[] = {"Activation", "Dense", "Dropout", "ELU", "LeakyReLU", "ReLU", NULL};
  return inner->activation || tauto_word_index(classes, inner->class_name) < 0;
}

static tauto_value *fold(const keras_call *call, tauto_value *x) {
  if (x->type.rank < 2)
    return tauto_builder_fail(call->b, TAUTO_BAD_MODEL, "it cannot take %s", tauto_type_show(&x->type).chars);
  return needs_folding(call->layer->parts) ? tauto_emit_merge(call->b, x, 0, 2)
                                           : TAUTO_EMIT(call->b, identity, NULL, x);
}

static tauto_value *unfold(const keras_call *call, tauto_value *y) {
  if (needs_folding(call->layer->parts)) return keras_unfold_steps(call->b, y, call->in[0]);
  return TAUTO_EMIT(call->b, identity, NULL, y);
}

/* Keras 2 asks the inner layer for a mask, and failing that keeps the steps of which anything is left. */
static tauto_value *output_mask(const keras_call *call, tauto_value *inner_output, size_t position) {
  tauto_value *mask = position == 0 ? tauto_keras_passed_mask(call, 0) : NULL;
  if (call->reader->version >= KERAS_3) return keras_sequences_pass_masks(call) ? mask : NULL;
  tauto_value *inner = tauto_keras_mask_on(call, inner_output);
  if (inner) return unfold(call, inner);
  while (mask && mask->type.rank > 2) mask = tauto_keras_reduce_mask(call->b, &tauto_op_or, mask, -1);
  return mask;
}

static tauto_value *distribute(const keras_call *call) {
  tauto_value **frames = tauto_arena_alloc(&call->reader->arena, (size_t)call->in_count, sizeof(tauto_value *));
  if (!frames) return tauto_builder_fail(call->b, TAUTO_NO_MEMORY, "out of memory");
  for (int i = 0; i < call->in_count; i++) {
    tauto_value *mask = tauto_keras_given_mask(call, i);
    frames[i] = tauto_keras_set_mask(call, fold(call, call->in[i]), mask ? fold(call, mask) : NULL);
  }
  keras_values out = tauto_keras_apply(call, call->layer->parts, (keras_values){frames, (size_t)call->in_count});
  for (size_t i = 0; i < out.count; i++) {
    tauto_value *y = out.at[i];
    /* The rounding of a half-precision result is left to this layer. */
    bool own = call->dtype && y->type.dtype == tauto_config_dtype(call);
    tauto_value *steps = unfold(call, own ? tauto_keras_convert(call, y, call->dtype) : y);
    out.at[i] = tauto_keras_set_mask(call, steps, output_mask(call, y, i));
  }
  return out.count ? tauto_keras_outputs(call, out.at, out.count) : NULL;
}

static const keras_family distributed_family = {
    distribute, NULL, KERAS_KEYS("layer"), .typing = KERAS_KEEPS_TYPE, .merges = true, .parts = {{"layer", "layer"}}};

/* ---- Layers in a row ---- */

static tauto_value *chain(const keras_call *call) {
  keras_values values = {call->in, (size_t)call->in_count};
  if (tauto_keras_named(call, "mask")) tauto_keras_set_mask(call, call->in[0], tauto_keras_given_mask(call, 0));
  for (size_t i = 0; values.count && i < call->layer->part_count; i++)
    values = tauto_keras_apply(call, &call->layer->parts[i], values);
  return values.count ? tauto_keras_outputs(call, values.at, values.count) : NULL;
}

static const keras_family pipeline_family = {chain,
                                             NULL,
                                             KERAS_KEYS("layers"),
                                             .typing = KERAS_KEEPS_TYPE,
                                             .merges = true,
                                             .preprocesses = true,
                                             .parts = {{"layers", "layers"}}};

/* Training has normalised the kernel in place. */
static const keras_family spectral_family = {chain,
                                             NULL,
                                             KERAS_KEYS("layer", "power_iterations"),
                                             {{"kernel", .borrowed = true}, {"vector_u", .statistic = true}},
                                             KERAS_KEEPS_TYPE,
                                             .parts = {{"layer", "layer"}}};

const keras_kind tauto_keras_wrapper_kinds[] = {
    {"Pipeline", &pipeline_family},
    {"SpectralNormalization", &spectral_family},
    {"TimeDistributed", &distributed_family},
    {0},
};
