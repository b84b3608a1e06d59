#include "formats/tflite/write/targets/check.h"

#include <string.h>

#include "formats/tflite/read/core/tensors.h"
#include "formats/tflite/read/operators/find.h"
#include "formats/tflite/write/core/kernels.h"
#include "formats/tflite/write/targets/operator.h"

typedef struct {
  lite_runtime runtime;
  tauto_findings *findings;
  tauto_flat_vector codes, buffers, tensors; /* The last are those of the subgraph that is being checked. */
  bool has_fixed_inputs;
} checker;

static const char *text_of(const checker *c, tauto_flat_table table, size_t field) {
  enum { LONGEST = 1000 };
  tauto_bytes bytes = tauto_flat_bytes(table, field);
  const char *text = tauto_arena_format(&c->findings->arena, "%.*s", (int)tauto_min_size(bytes.size, LONGEST),
                                        bytes.size ? (const char *)bytes.data : "");
  c->findings->failed |= !text;
  return text ? text : "";
}

static lite_seen_tensor see(const checker *c, tauto_flat_vector indices, size_t at) {
  int64_t index = at < indices.count ? tauto_flat_int_at(indices, at) : -1;
  if (index < 0) return (lite_seen_tensor){0};
  tauto_flat_table tensor = tauto_flat_table_at(c->tensors, (size_t)index);
  tauto_flat_table buffer =
      tauto_flat_table_at(c->buffers, (size_t)tauto_flat_int(tensor, LITE_TENSOR_BUFFER, LITE_INT, 0));
  tauto_flat_vector shape = tauto_flat_list(tensor, LITE_TENSOR_SHAPE, LITE_INT),
                    signature = tauto_flat_list(tensor, LITE_TENSOR_SHAPE_SIGNATURE, LITE_INT);
  lite_seen_tensor seen = {.dtype = tauto_lite_dtype(tensor),
                           .rank = (int)tauto_min_size(shape.count, TAUTO_MAX_RANK),
                           .scale_count = tauto_flat_list(tauto_flat_child(tensor, LITE_TENSOR_QUANTIZATION),
                                                          LITE_QUANTIZATION_SCALE, LITE_FLOAT)
                                              .count,
                           .is_present = true,
                           .is_constant = tauto_flat_bytes(buffer, LITE_BUFFER_DATA).size ||
                                          tauto_flat_int(buffer, LITE_BUFFER_SIZE, LITE_LONG, 0)};
  for (size_t axis = 0; axis < (size_t)seen.rank; axis++) {
    seen.dims[axis] = tauto_flat_int_at(shape, axis);
    seen.is_dynamic |= axis < signature.count && tauto_flat_int_at(signature, axis) < 0;
  }
  return seen;
}

/* Every build of LiteRT and of Micro can register the one that detectors end in. */
static void check_custom(const lite_seen *op, lite_runtime runtime) {
  if (tauto_starts_with(op->name, "Flex"))
    tauto_find(op->findings, TAUTO_ERROR, op->place, "%s is TensorFlow's, and runs only with the Flex delegate",
               op->name);
  else if (strcmp(op->name, "TFLite_Detection_PostProcess") != 0)
    tauto_find(op->findings, TAUTO_HAZARD, op->place, "%s is a custom operator, which the application has to register",
               op->name);
  else if (runtime == LITE_FOR_GPU)
    tauto_lite_check_for_gpu(op);
}

static void check_operator(checker *c, tauto_flat_table table) {
  tauto_flat_table code =
      tauto_flat_table_at(c->codes, (size_t)tauto_flat_int(table, LITE_OPERATOR_OPCODE_INDEX, LITE_INT, 0));
  tauto_flat_vector in = tauto_flat_list(table, LITE_OPERATOR_INPUTS, LITE_INT),
                    out = tauto_flat_list(table, LITE_OPERATOR_OUTPUTS, LITE_INT);
  lite_seen op = {.findings = c->findings,
                  .code = tauto_lite_code_number(code),
                  .options = tauto_flat_child(table, LITE_OPERATOR_BUILTIN_OPTIONS),
                  .out = see(c, out, 0),
                  .has_fixed_inputs = c->has_fixed_inputs};
  op.rank = op.out.rank;
  for (size_t i = 0; i < LITE_SEEN_INPUTS; i++) op.rank = (int)tauto_max(op.rank, (op.in[i] = see(c, in, i)).rank);
  op.name = op.code == LITE_OP_CUSTOM ? text_of(c, code, LITE_CODE_CUSTOM_NAME) : tauto_lite_builtin_name(op.code);
  op.place = op.out.is_present
                 ? text_of(c, tauto_flat_table_at(c->tensors, (size_t)tauto_flat_int_at(out, 0)), LITE_TENSOR_NAME)
                 : op.name;
  if (op.code == LITE_OP_CUSTOM)
    check_custom(&op, c->runtime);
  else if (c->runtime == LITE_FOR_GPU)
    tauto_lite_check_for_gpu(&op);
  else if (c->runtime == LITE_FOR_MICRO)
    tauto_lite_check_for_micro(&op);
}

static void check_inputs(checker *c, tauto_flat_table main) {
  tauto_flat_vector inputs = tauto_flat_list(main, LITE_SUBGRAPH_INPUTS, LITE_INT);
  c->tensors = tauto_flat_list(main, LITE_SUBGRAPH_TENSORS, LITE_OFFSET);
  c->has_fixed_inputs = true;
  for (size_t i = 0; i < inputs.count; i++) c->has_fixed_inputs &= !see(c, inputs, i).is_dynamic;
  if (!c->has_fixed_inputs && c->runtime == LITE_FOR_MICRO)
    tauto_find(c->findings, TAUTO_WARNING, NULL,
               "TFLite Micro cannot resize an input, so each dynamic size keeps the value in the file");
}

tauto_status tauto_lite_check(tauto_bytes bytes, lite_runtime runtime, tauto_findings *findings) {
  tauto_flat file = {.bytes = bytes};
  tauto_flat_table model = tauto_flat_root(&file);
  tauto_flat_vector subgraphs = tauto_flat_list(model, LITE_MODEL_SUBGRAPHS, LITE_OFFSET);
  checker c = {.runtime = runtime,
               .findings = findings,
               .codes = tauto_flat_list(model, LITE_MODEL_OPERATOR_CODES, LITE_OFFSET),
               .buffers = tauto_flat_list(model, LITE_MODEL_BUFFERS, LITE_OFFSET)};
  check_inputs(&c, tauto_flat_table_at(subgraphs, 0));
  /* Subgraphs that share their operators could list far more than the file holds. */
  size_t room = bytes.size / LITE_OFFSET;
  for (size_t i = 0; i < subgraphs.count && !file.damaged; i++) {
    tauto_flat_table subgraph = tauto_flat_table_at(subgraphs, i);
    tauto_flat_vector operators = tauto_flat_list(subgraph, LITE_SUBGRAPH_OPERATORS, LITE_OFFSET);
    c.tensors = tauto_flat_list(subgraph, LITE_SUBGRAPH_TENSORS, LITE_OFFSET);
    file.damaged |= operators.count > room;
    room -= operators.count;
    for (size_t k = 0; k < operators.count && !file.damaged; k++) check_operator(&c, tauto_flat_table_at(operators, k));
  }
  TAUTO_VALID(!file.damaged, "the TFLite file is damaged or cut off");
  return TAUTO_OK;
}
