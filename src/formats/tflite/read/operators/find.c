#include "formats/tflite/read/operators/find.h"

#include "formats/tflite/read/operators/tables.h"

static const lite_operator *const tables[] = {
    tauto_lite_arithmetic,  tauto_lite_audio,  tauto_lite_lists,     tauto_lite_random,   tauto_lite_control_flow,
    tauto_lite_detection,   tauto_lite_direct, tauto_lite_recurrent, tauto_lite_matrices, tauto_lite_shapes,
    tauto_lite_suppression, tauto_lite_svdf,   tauto_lite_variables, tauto_lite_windows};

/* A custom operator is told by its name, and any other by its code. */
static const lite_operator *row_of(int64_t code, const char *name) {
  for (size_t i = 0; i < TAUTO_COUNT(tables); i++)
    for (const lite_operator *op = tables[i]; op->name; op++)
      if (op->code == code && (code != LITE_OP_CUSTOM || strcmp(op->name, name) == 0)) return op;
  return NULL;
}

static bool is_read(const lite_operator *op) { return op->tf_op || op->read || op->read_quantized; }

/* A TensorFlow operator as it is: its options hold the node. */
static tauto_value *flex(lite_call *c) {
  tauto_protobuf packed = {0};
  tauto_tf_node node = tauto_lite_flex_node(c, &packed);
  if (node.op) tauto_lite_apply(c, node);
  tauto_protobuf_free(&packed);
  return c->out[0];
}

static tauto_status find_custom(const char *name, const lite_operator **op) {
  static const lite_operator any_flex = {.code = LITE_OP_CUSTOM, .name = "Flex", .read = flex, .takes_complex = true};
  TAUTO_NEED_MEMORY(name);
  size_t prefix = strlen(any_flex.name);
  *op = strncmp(name, any_flex.name, prefix) == 0 && tauto_tf_op_known(name + prefix) ? &any_flex
                                                                                      : row_of(LITE_OP_CUSTOM, name);
  TAUTO_REQUIRE(*op, TAUTO_UNSUPPORTED,
                "the custom operator %s is not supported; --outputs can end the model before it", name);
  return TAUTO_OK;
}

tauto_status tauto_lite_find(lite_reader *r, tauto_flat_table code, const lite_operator **op) {
  int64_t number = tauto_lite_code_number(code);
  if (number == LITE_OP_CUSTOM) return find_custom(tauto_lite_text(r, code, LITE_CODE_CUSTOM_NAME), op);
  TAUTO_REQUIRE(*op = row_of(number, ""), TAUTO_UNSUPPORTED, "TFLite's operator number %lld is not supported",
                (long long)number);
  TAUTO_REQUIRE(is_read(*op), TAUTO_UNSUPPORTED, "the operator %s is not supported", (*op)->name);
  return TAUTO_OK;
}

const char *tauto_lite_op_name(size_t position) {
  for (size_t i = 0; i < TAUTO_COUNT(tables); i++)
    for (const lite_operator *op = tables[i]; op->name; op++)
      if (is_read(op) && position-- == 0) return op->name;
  return NULL;
}

const char *tauto_lite_builtin_name(int64_t code) {
  for (size_t i = 0; i < TAUTO_COUNT(tables); i++)
    for (const lite_operator *op = tables[i]; op->name; op++)
      if (op->code == code) return op->name;
  return "operator of this kind";
}
