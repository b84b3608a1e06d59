#include "formats/keras/write/core/written.h"

#include <inttypes.h>

#include "ops/catalog/widen.h"
#include "ops/core/reals.h"
#include "passes/simplify/simplify.h"

static tauto_status infer(tauto_symbols *symbols, tauto_node *node) {
  for (int i = 0; i < node->out_count; i++) node->out[i]->type = keras_written_of(node)->types[i];
  return TAUTO_OK;
}

static const char *name_of(const tauto_node *node) { return keras_written_of(node)->class_name; }

const tauto_op tauto_keras_written = {.name = "Keras",
                                      .most_inputs = INT32_MAX,
                                      .traits = TAUTO_OP_OPAQUE | TAUTO_OP_DYNAMIC | TAUTO_OP_SPLITS,
                                      .attrs_size = sizeof(keras_written),
                                      .infer = infer,
                                      .name_of = name_of};

static bool same_text(const char *x, const char *y) { return x && y ? strcmp(x, y) == 0 : x == y; }

bool tauto_keras_same_settings(const keras_written *x, const keras_written *y) {
  return same_text(x->class_name, y->class_name) && same_text(x->module, y->module) &&
         same_text(x->settings, y->settings) && same_text(x->dtype, y->dtype) &&
         same_text(x->activation, y->activation) && x->frozen == y->frozen;
}

bool tauto_keras_same_call(const keras_written *x, const keras_written *y) {
  return tauto_keras_same_settings(x, y) && same_text(x->arguments, y->arguments) && same_text(x->options, y->options);
}

bool tauto_keras_is_uniform(const tauto_tensor *tensor) {
  for (int64_t i = 1; i < tensor->count; i++)
    if (tauto_get_real(tensor, i) != tauto_get_real(tensor, 0)) return false;
  return true;
}

/* Exporters store equal constants once, such as the ones of untrained normalisations. That is no sharing. */
static const void *origin_of(const tauto_value *weight) {
  while (weight && weight->producer) weight = weight->producer->in[0];
  return weight && weight->constant && !tauto_keras_is_uniform(weight->constant) ? weight : NULL;
}

/* Evaluates the few nodes that lay a weight out for Keras. */
static tauto_value *evaluated(tauto_builder *b, tauto_value *value) {
  if (!value || value->constant) return value;
  tauto_node *node = value->producer;
  for (int i = 0; i < node->in_count && b->status == TAUTO_OK; i++) {
    tauto_value *input = evaluated(b, node->in[i]);
    if (input) tauto_node_set_input(node, i, input);
  }
  return b->status == TAUTO_OK ? tauto_evaluated(b, value) : NULL;
}

/* The file has no floats of 16 bits. Keras rounds a weight to its layer's type as it loads it. */
static tauto_value *stored(tauto_builder *b, tauto_value *weight) {
  tauto_tensor wide;
  weight = evaluated(b, weight);
  if (!weight || !tauto_dtype_is_half(weight->type.dtype)) return weight;
  return tauto_builder_check(b, tauto_tensor_convert(weight->constant, TAUTO_FLOAT32, &wide)) ? tauto_const(b, wide)
                                                                                              : NULL;
}

tauto_node *tauto_keras_add(tauto_builder *b, keras_written written, tauto_value *const *in, int in_count,
                            int out_count) {
  if (b->status != TAUTO_OK) return NULL;
  tauto_arena *arena = &b->graph->arena;
  tauto_value **own = tauto_builder_need(b, tauto_arena_alloc(arena, (size_t)in_count, sizeof(tauto_value *)));
  written.types = tauto_builder_need(b, tauto_arena_copy(arena, written.types, (size_t)out_count, sizeof(tauto_type)));
  if (!own || !written.types) return NULL;
  int tensors = in_count - written.weight_count, count = 0;
  for (int i = tensors; i < in_count && !written.identity && !written.kept; i++) written.identity = origin_of(in[i]);
  for (int i = 0; i < in_count; i++) {
    if (!written.dtype && !written.kept && tauto_is_float(in[i])) written.dtype = tauto_dtype_name(in[i]->type.dtype);
    if (in[i]) own[count++] = i < tensors ? in[i] : stored(b, in[i]);
  }
  written.weight_count = count - tensors;
  return tauto_emit_node(b, &tauto_keras_written, &written, own, count, out_count);
}

tauto_value *tauto_keras_add_one(tauto_builder *b, keras_written written, const tauto_type *type,
                                 tauto_value *const *in, int in_count) {
  written.types = type;
  tauto_node *node = tauto_keras_add(b, written, in, in_count, 1);
  return node ? node->out[0] : NULL;
}

const char *tauto_keras_list_argument(tauto_builder *b, int first, int count) {
  tauto_text list = {0};
  for (int i = 0; i < count; i++) tauto_text_add(&list, "%s$%d", i ? ", " : "", first + i);
  if (list.failed) tauto_builder_check(b, tauto_no_memory());
  const char *text = tauto_keras_text(b, "[%s]", tauto_text_chars(&list));
  tauto_text_free(&list);
  return text;
}

static const char *bound(tauto_builder *b, bool given, int64_t number) {
  return given ? tauto_keras_text(b, "%" PRId64, number) : "null";
}

static const char *subscript_text(tauto_builder *b, keras_subscript s) {
  if (s.is_index) return bound(b, true, s.start);
  return tauto_keras_text(b, "{'class_name': '__slice__', 'config': {'start': %s, 'stop': %s, 'step': %s}}",
                          bound(b, s.start != 0, s.start), bound(b, s.stops, s.stop), bound(b, s.step > 1, s.step));
}

tauto_value *tauto_keras_get_item(tauto_builder *b, tauto_value *x, const keras_subscript *subscripts,
                                  const tauto_type *type) {
  if (!x) return NULL;
  int count = x->type.rank;
  for (const keras_subscript *last = subscripts + count - 1; count > 0; count--, last--)
    if (last->is_index || last->start || last->stops || last->step > 1) break;
  if (count == 0) return x;
  const char *key = subscript_text(b, subscripts[0]);
  for (int axis = 1; axis < count; axis++)
    key = tauto_keras_text(b, "%s, %s", key, subscript_text(b, subscripts[axis]));
  keras_written written = {
      .class_name = "GetItem", .module = "numpy", .arguments = tauto_keras_text(b, "$0, [%s]", key)};
  return tauto_keras_add_one(b, written, type, &x, 1);
}
