#include "formats/tflite/write/core/ports.h"

tauto_status tauto_lite_retype_input(tauto_value *input, tauto_dtype dtype,
                                     tauto_value *(*restore)(tauto_builder *b, tauto_value *input, const void *context),
                                     const void *context) {
  tauto_builder b = {.graph = input->graph, .before = input->graph->first, .name = input->name, .source = input->name};
  input->type.dtype = dtype;
  tauto_value *restored = restore(&b, input, context);
  if (!restored) return b.status;
  tauto_value_replace(input, restored);
  tauto_node_set_input(restored->producer, 0, input);
  restored->name = NULL;
  return TAUTO_OK;
}

static tauto_value *widened(tauto_builder *b, tauto_value *input, const void *context) {
  return tauto_emit_cast(b, input, TAUTO_INT64);
}

tauto_status tauto_lite_take_in_int32(tauto_value *input) {
  return tauto_lite_retype_input(input, TAUTO_INT32, widened, NULL);
}
