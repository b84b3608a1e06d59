#include "formats/tflite/write/core/written.h"

#include <string.h>

const tauto_op tauto_lite_written = {
    .name = "TFLite", .attrs_size = sizeof(lite_written), .name_of = tauto_lite_written_name};

tauto_node *tauto_lite_producer_if(const tauto_value *value, int code) {
  tauto_node *node = tauto_producer_if(value, &tauto_lite_written);
  return node && tauto_lite_attrs(node)->code == code ? node : NULL;
}

const char *tauto_lite_written_name(const tauto_node *node) {
  return tauto_lite_builtin((int)tauto_lite_attrs(node)->code)->name;
}

/* ---- Adding nodes ---- */

tauto_node *tauto_lite_add_untyped(tauto_builder *b, int code, const double *options, tauto_value *const *in,
                                   int in_count, int out_count) {
  lite_written written = {.code = code};
  if (options) memcpy(written.options, options, sizeof written.options);
  if (b->status != TAUTO_OK) return NULL;
  tauto_value **own =
      tauto_builder_need(b, tauto_arena_alloc(&b->graph->arena, (size_t)in_count + 1, sizeof(tauto_value *)));
  for (int i = 0; own && i < in_count; i++)
    own[i] = tauto_mask_has(tauto_lite_builtin(code)->int32_inputs, i) ? tauto_emit_cast(b, in[i], TAUTO_INT32) : in[i];
  return own ? tauto_emit_untyped(b, &tauto_lite_written, &written, own, in_count, out_count) : NULL;
}

tauto_value *tauto_lite_add(tauto_builder *b, int code, const tauto_type *type, const double *options,
                            tauto_value *const *in, int in_count) {
  tauto_node *node = tauto_lite_add_untyped(b, code, options, in, in_count, 1);
  if (!node) return NULL;
  node->out[0]->type = *type;
  tauto_lite_attrs(node)->to = type->dtype;
  return node->out[0];
}

tauto_value *tauto_lite_shape(tauto_builder *b, tauto_value *x) {
  if (!x) return NULL;
  tauto_type sizes = tauto_type_unsized(TAUTO_INT32, 1);
  sizes.dims[0] = x->type.rank < 0 ? tauto_dim_symbol(b->graph->symbols, NULL) : tauto_dim_of(x->type.rank);
  return LITE_ADD(b, SHAPE, &sizes, LITE_WITH([LITE_RESULT_TYPE] = LITE_TYPE_INT32), x);
}

/* An empty tensor counts as no constant, so a scalar's shape is left out, which means the same. */
tauto_value *tauto_lite_reshape(tauto_builder *b, const tauto_type *type, tauto_value *x, tauto_value *shape) {
  return LITE_ADD(b, RESHAPE, type, NULL, x, type->rank ? shape : NULL);
}

tauto_value *tauto_lite_copy(tauto_builder *b, tauto_value *x) {
  bool is_fixed = tauto_type_is_fixed(&x->type);
  tauto_value *shape = is_fixed ? tauto_const_new(b, TAUTO_INT32, 1, &(int64_t){x->type.rank}) : tauto_lite_shape(b, x);
  for (int axis = 0; shape && is_fixed && axis < x->type.rank; axis++)
    tauto_set_int(shape->constant, axis, x->type.dims[axis].constant);
  return tauto_lite_reshape(b, &x->type, x, shape);
}

tauto_value *tauto_lite_cast(tauto_builder *b, tauto_value *x, tauto_dtype dtype) {
  if (!x) return NULL;
  tauto_type type = x->type;
  type.dtype = dtype;
  return LITE_ADD(b, CAST, &type, NULL, x);
}

/* ---- Quantisation ---- */

const lite_scale *tauto_lite_scale_new(tauto_builder *b, const tauto_tensor *scales, const tauto_tensor *zeros,
                                       int64_t axis) {
  tauto_arena *arena = &b->graph->arena;
  int64_t count = zeros ? tauto_max(scales->count, zeros->count) : scales->count;
  lite_scale *scale = tauto_builder_need(b, tauto_arena_alloc(arena, 1, sizeof *scale));
  float *own_scales = tauto_builder_need(b, tauto_arena_alloc(arena, (size_t)count, sizeof *own_scales));
  int64_t *own_zeros = tauto_builder_need(b, tauto_arena_alloc(arena, (size_t)count, sizeof *own_zeros));
  if (!scale || !own_scales || !own_zeros) return NULL;
  for (int64_t i = 0; i < count; i++) {
    own_scales[i] = (float)tauto_get_real(scales, i % scales->count);
    own_zeros[i] = zeros ? tauto_get_int(zeros, i % zeros->count) : 0;
  }
  *scale = (lite_scale){.count = count, .axis = count > 1 ? axis : 0, .scales = own_scales, .zeros = own_zeros};
  return scale;
}

const lite_scale *tauto_lite_single_scale(tauto_builder *b, tauto_quantization quantization) {
  return tauto_lite_scale_new(b, &(tauto_tensor){.dtype = TAUTO_FLOAT64, .count = 1, .data = &quantization.scale},
                              &(tauto_tensor){.dtype = TAUTO_INT64, .count = 1, .data = &quantization.zero}, 0);
}

bool tauto_lite_same_scale(const lite_scale *a, const lite_scale *b) {
  if (!a || !b) return a == b;
  bool same = a->count == b->count && a->axis == b->axis;
  for (int64_t i = 0; same && i < a->count; i++) same = a->scales[i] == b->scales[i] && a->zeros[i] == b->zeros[i];
  return same;
}

const lite_scale *tauto_lite_scale_wanted(const tauto_use *use) {
  if (!use->node->op) return NULL;
  const lite_written *reader = tauto_lite_attrs(use->node);
  int position = tauto_use_position(use);
  if (tauto_mask_has(tauto_lite_builtin((int)reader->code)->moved_inputs, position)) return reader->out;
  return position < LITE_MOST_SCALED_INPUTS ? reader->in[position] : NULL;
}

const lite_scale *tauto_lite_scale_of(const tauto_value *value) {
  if (value->producer) return tauto_holds_levels(value->type.dtype) ? tauto_lite_attrs(value->producer)->out : NULL;
  if (!tauto_dtype_in(value->type.dtype, TAUTO_INTEGERS)) return NULL;
  TAUTO_EACH_USE(use, value)
    if (tauto_lite_scale_wanted(use)) return tauto_lite_scale_wanted(use);
  return NULL;
}
