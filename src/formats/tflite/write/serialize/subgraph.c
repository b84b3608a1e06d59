#include "formats/tflite/write/serialize/subgraph.h"

#include <string.h>

static tauto_flat_ref add_indices(lite_file *file, lite_indices indices) {
  return tauto_flat_add_vector(&file->flat, indices.items, indices.count, LITE_INT);
}

static tauto_flat_ref add_quantization(tauto_flat_builder *flat, const lite_scale *scale) {
  if (!scale) return 0;
  tauto_flat_ref scales = tauto_flat_add_vector(flat, scale->scales, (size_t)scale->count, LITE_FLOAT);
  tauto_flat_ref zeros = tauto_flat_add_vector(flat, scale->zeros, (size_t)scale->count, LITE_LONG);
  return TAUTO_FLAT_TABLE(flat, [LITE_QUANTIZATION_SCALE] = tauto_flat_link(scales),
                          [LITE_QUANTIZATION_ZERO_POINT] = tauto_flat_link(zeros),
                          [LITE_QUANTIZATION_QUANTIZED_DIMENSION] = tauto_flat_number(LITE_INT, scale->axis));
}

/* A dynamic size is `otherwise`. */
static tauto_flat_ref add_shape(lite_file *file, const tauto_type *type, int32_t otherwise) {
  int32_t sizes[TAUTO_MAX_RANK];
  for (int axis = 0; axis < type->rank; axis++) {
    tauto_dim size = type->dims[axis];
    sizes[axis] = tauto_dim_is_fixed(size) ? (int32_t)size.constant : otherwise;
  }
  return add_indices(file, (lite_indices){.items = sizes, .count = (size_t)tauto_max(type->rank, 0)});
}

int32_t tauto_lite_add_tensor(lite_subgraph *s, lite_tensor tensor) {
  tauto_flat_builder *flat = &s->file->flat;
  const tauto_type *type = tensor.type;
  tauto_flat_ref shape = add_shape(s->file, type, 1);
  tauto_flat_ref signature = type->rank > 0 && !tauto_type_is_fixed(type) ? add_shape(s->file, type, -1) : 0;
  tauto_flat_ref name = tauto_flat_add_string(flat, tensor.name), quantization = add_quantization(flat, tensor.scale);
  int code = type->dtype ? tauto_lite_type_code(type->dtype) : LITE_TYPE_RESOURCE;
  int64_t buffer = tensor.constant ? tauto_lite_buffer_of(s->buffers, tensor.constant) : 0;
  tauto_lite_append(
      s->file, &s->tensors,
      TAUTO_FLAT_TABLE(
          flat, [LITE_TENSOR_SHAPE] = tauto_flat_link(shape), [LITE_TENSOR_TYPE] = tauto_flat_number(LITE_BYTE, code),
          [LITE_TENSOR_BUFFER] = tauto_flat_number(LITE_INT, buffer), [LITE_TENSOR_NAME] = tauto_flat_link(name),
          [LITE_TENSOR_QUANTIZATION] = tauto_flat_link(quantization),
          [LITE_TENSOR_SHAPE_SIGNATURE] = tauto_flat_link(signature),
          [LITE_TENSOR_HAS_RANK] = tauto_flat_number(LITE_BYTE, type->rank >= 0)));
  return (int32_t)s->tensors.count - 1;
}

/* Each name is kept with the last number that was tried behind it. */
const char *tauto_lite_take_name(lite_subgraph *s, const char *wanted) {
  if (!wanted) return NULL;
  const char *name = wanted;
  size_t *last = tauto_map_get(&s->names, wanted), *own = tauto_lite_allocate(s->file, 1, sizeof *own);
  while (last && name && tauto_map_get(&s->names, name))
    name = tauto_arena_format(&s->file->arena, "%s_%zu", wanted, ++*last);
  s->file->flat.failed |= !name || !tauto_map_set(&s->names, name, own);
  return name;
}

static tauto_flat_field option_field(lite_file *file, char letter, double value) {
  int32_t axes[TAUTO_MAX_RANK], count = 0;
  uint32_t bits;
  switch (letter) {
    case 'i': return tauto_flat_number(LITE_INT, (int64_t)value);
    case 'l': return tauto_flat_number(LITE_LONG, (int64_t)value);
    case 'B': return (tauto_flat_field){.width = LITE_BYTE, .bits = (uint64_t)value};
    case 'f': memcpy(&bits, &(float){(float)value}, sizeof bits); return tauto_flat_number(LITE_FLOAT, bits);
    case 'm':
      for (int axis = -TAUTO_MAX_RANK; axis < TAUTO_MAX_RANK && count < TAUTO_MAX_RANK; axis++)
        if ((uint64_t)value & tauto_lite_axis_bit(axis)) axes[count++] = axis;
      return tauto_flat_link(add_indices(file, (lite_indices){.items = axes, .count = (size_t)count}));
    default: return tauto_flat_number(LITE_BYTE, (int64_t)value);
  }
}

tauto_flat_ref tauto_lite_add_options(lite_file *file, int code, const double *options) {
  const char *letters = tauto_lite_builtin(code)->fields;
  tauto_flat_field fields[LITE_MOST_OPTIONS];
  if (!letters) return 0;
  for (size_t i = 0; letters[i]; i++) fields[i] = option_field(file, letters[i], options[i]);
  return tauto_flat_add_table(&file->flat, fields, strlen(letters));
}

void tauto_lite_add_operator(lite_subgraph *s, lite_operator_code code, tauto_flat_ref options, lite_indices in,
                             lite_indices out) {
  tauto_flat_ref inputs = add_indices(s->file, in), outputs = add_indices(s->file, out);
  int64_t index = tauto_lite_code_index(s->file, code.code, code.version);
  tauto_lite_append(
      s->file, &s->operators,
      TAUTO_FLAT_TABLE(
          &s->file->flat, [LITE_OPERATOR_OPCODE_INDEX] = tauto_flat_number(LITE_INT, index),
          [LITE_OPERATOR_INPUTS] = tauto_flat_link(inputs), [LITE_OPERATOR_OUTPUTS] = tauto_flat_link(outputs),
          [LITE_OPERATOR_BUILTIN_OPTIONS_TYPE] = tauto_flat_number(LITE_BYTE, tauto_lite_builtin(code.code)->options),
          [LITE_OPERATOR_BUILTIN_OPTIONS] = tauto_flat_link(options)));
}

void tauto_lite_finish_subgraph(lite_subgraph *s, size_t position, const char *name, lite_indices in,
                                lite_indices out) {
  tauto_flat_builder *flat = &s->file->flat;
  tauto_flat_ref tensors = tauto_flat_add_list(flat, s->tensors.items, s->tensors.count);
  tauto_flat_ref operators = tauto_flat_add_list(flat, s->operators.items, s->operators.count);
  tauto_flat_ref inputs = add_indices(s->file, in), outputs = add_indices(s->file, out),
                 title = tauto_flat_add_string(flat, name);
  tauto_flat_ref table = TAUTO_FLAT_TABLE(
      flat, [LITE_SUBGRAPH_TENSORS] = tauto_flat_link(tensors), [LITE_SUBGRAPH_INPUTS] = tauto_flat_link(inputs),
      [LITE_SUBGRAPH_OUTPUTS] = tauto_flat_link(outputs), [LITE_SUBGRAPH_OPERATORS] = tauto_flat_link(operators),
      [LITE_SUBGRAPH_NAME] = tauto_flat_link(title));
  if (!flat->failed) s->file->subgraphs.items[position] = table;
  tauto_free(s->tensors.items);
  tauto_free(s->operators.items);
  tauto_map_free(&s->names);
}
