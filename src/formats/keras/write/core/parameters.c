#include "formats/keras/write/core/parameters.h"

#include <inttypes.h>
#include <math.h>

const tauto_op tauto_keras_shared_weight = {.name = "SharedWeight",
                                            .least_inputs = 1,
                                            .most_inputs = 1,
                                            .traits = TAUTO_OP_DYNAMIC,
                                            .infer = tauto_infer_like_input};

tauto_value *tauto_keras_always_false(tauto_builder *b, tauto_value *x) {
  static const tauto_type flag = {.dtype = TAUTO_BOOL};
  if (x->type.rank == 0) return KERAS_NUMPY(b, "ZerosLike", "\"dtype\": \"bool\"", &flag, x);
  tauto_type empty = x->type;
  empty.dims[0] = tauto_dim_of(0);
  x = tauto_keras_get_item(b, x, (keras_subscript[TAUTO_MAX_RANK]){{.stops = true}}, &empty);
  return KERAS_NUMPY(b, "Any", NULL, &flag, x);
}

static tauto_value *shaped_like(tauto_builder *b, tauto_value *vector, const tauto_value *constant) {
  const tauto_tensor *tensor = constant->constant;
  if (tensor->rank == 1) return vector;
  const char *settings = tauto_keras_text(b, "'newshape': %s", tauto_keras_ints(b, tensor->dims, tensor->rank));
  return KERAS_NUMPY(b, "Reshape", settings, &constant->type, vector);
}

tauto_value *tauto_keras_parameter(tauto_builder *b, tauto_value *constant, bool trainable) {
  const tauto_tensor *tensor = constant->constant;
  tauto_value *never = tauto_keras_always_false(b, b->graph->inputs.items[0]);
  if (tensor->count == 0) {
    tauto_type none = keras_vector_type(tensor->dtype, tauto_dim_of(0));
    tauto_value *listed = tauto_const_new(b, tensor->dtype, 1, &tensor->count);
    return shaped_like(b, KERAS_NUMPY(b, "Where", NULL, &none, never, listed, listed), constant);
  }
  if (!tauto_is_float(constant) || (tensor->count == 1 && !trainable))
    return KERAS_NUMPY(b, "Where", NULL, &constant->type, never, tauto_const_like(b, constant, 0), constant);
  keras_written holder = {.class_name = "Embedding",
                          .settings = tauto_keras_text(b, "'input_dim': 1, 'output_dim': %" PRId64, tensor->count),
                          .frozen = !trainable,
                          .weight_count = 1};
  tauto_type row = keras_vector_type(tensor->dtype, tauto_dim_of(tensor->count));
  const char *reader = b->source;
  b->source = constant->name ? constant->name : tauto_keras_text(b, "%s_weight", reader ? reader : "");
  tauto_value *x = tauto_keras_add_one(b, holder, &row, VALUE_LIST(never, EMIT_RESHAPE(b, constant, 1, tensor->count)));
  x = shaped_like(b, x, constant);
  b->source = reader;
  return x;
}

bool tauto_keras_seems_trained(const tauto_value *value) {
  /* The mean and the deviation of a picture have up to four numbers. */
  enum { MOST_SETTINGS = 4, LARGEST_WEIGHT = 1000, STEPS_OF_ROUND_NUMBERS = 256 };
  if (!tauto_is_float(value) || !value->constant || value->constant->count <= MOST_SETTINGS) return false;
  const tauto_tensor *tensor = value->constant;
  bool round = true;
  for (int64_t i = 0; i < tensor->count; i++) {
    double x = tauto_get_real(tensor, i);
    if (!(fabs(x) < LARGEST_WEIGHT)) return false;
    round = round && x * STEPS_OF_ROUND_NUMBERS == floor(x * STEPS_OF_ROUND_NUMBERS);
  }
  return !round || tauto_keras_is_uniform(tensor);
}
