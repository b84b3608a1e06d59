#include "report/metadata.h"

#include "formats/container/protobuf.h"
#include "formats/onnx/schema.h"
#include "report/report.h"

/* Free text may hold any bytes. Each NUL parts two strings, which are made valid one by one. */
static void put_bytes(tauto_report *report, json_object *parent, const char *key, ProtobufCBinaryData bytes) {
  char *copy = tauto_alloc(bytes.len + 1, 1);
  tauto_text valid = {.failed = !copy};
  if (copy && bytes.len) memcpy(copy, bytes.data, bytes.len);
  for (size_t at = 0; copy && at <= bytes.len; at += strlen(copy + at) + 1) {
    if (at) tauto_text_add(&valid, "%c", '\0');
    tauto_text_add_escaped(&valid, copy + at, TAUTO_ESCAPE_MALFORMED);
  }
  bool fits = !valid.failed && valid.length <= INT32_MAX;
  tauto_put(report, parent, key, fits ? json_object_new_string_len(tauto_text_chars(&valid), (int)valid.length) : NULL);
  tauto_text_free(&valid);
  tauto_free(copy);
}

static void put_shape(tauto_report *report, json_object *row, const TautoOnnx__Shape *shape) {
  json_object *sizes = tauto_put(report, row, "shape", json_object_new_array());
  json_object *denotations = tauto_put(report, row, "denotations", json_object_new_array());
  for (size_t axis = 0; axis < shape->n_dim; axis++) {
    const onnx_dimension *dim = shape->dim[axis];
    if (dim->has_dim_value && dim->dim_value >= 0)
      tauto_put(report, sizes, NULL, json_object_new_int64(dim->dim_value));
    else
      tauto_put_text(report, sizes, NULL, *dim->dim_param ? dim->dim_param : NULL);
    put_bytes(report, denotations, NULL, dim->denotation);
  }
}

static void put_ports(tauto_report *report, const char *key, onnx_port *const *ports, size_t count) {
  json_object *list = tauto_put(report, report->root, key, json_object_new_array());
  for (size_t i = 0; i < count; i++) {
    unsigned containers;
    const onnx_tensor_type *tensor = tauto_onnx_tensor_type(ports[i]->type, &containers);
    json_object *row = tauto_put(report, list, NULL, json_object_new_object());
    bool known = tensor && tensor->elem_type > 0 && tensor->elem_type <= TAUTO_INT2;
    tauto_put_text(report, row, "name", ports[i]->name);
    tauto_put_text(report, row, "dtype", known ? tauto_dtype_name((tauto_dtype)tensor->elem_type) : NULL);
    if (tensor && tensor->shape) put_shape(report, row, tensor->shape);
  }
}

static void put_model(tauto_report *report, const onnx_model *model) {
  json_object *root = report->root;
  tauto_put(report, root, "ir_version", json_object_new_int64(model->ir_version));
  if (model->has_model_version) tauto_put(report, root, "version", json_object_new_int64(model->model_version));
  put_bytes(report, root, "producer_name", model->producer_name);
  put_bytes(report, root, "producer_version", model->producer_version);
  put_bytes(report, root, "domain", model->domain);
  put_bytes(report, root, "description", model->doc_string);
  tauto_put_text(report, root, "graph_name", model->graph->name);
  put_bytes(report, root, "graph_description", model->graph->doc_string);
  json_object *properties = tauto_put(report, root, "properties", json_object_new_array());
  for (size_t i = 0; i < model->n_metadata_props; i++) {
    json_object *row = tauto_put(report, properties, NULL, json_object_new_object());
    put_bytes(report, row, "key", model->metadata_props[i]->key);
    put_bytes(report, row, "value", model->metadata_props[i]->value);
  }
  put_ports(report, "inputs", model->graph->input, model->graph->n_input);
  put_ports(report, "outputs", model->graph->output, model->graph->n_output);
}

static void put_string(tauto_report *report, json_object *list, tauto_bytes string) {
  put_bytes(report, list, NULL, (ProtobufCBinaryData){.len = string.size, .data = (uint8_t *)string.data});
}

static void put_texts(tauto_report *report, const tauto_numbered_texts *texts, size_t output_count) {
  json_object *strings = tauto_put(report, report->root, "numbered_strings", json_object_new_array());
  for (size_t i = 0; i < texts->string_count; i++) put_string(report, strings, texts->strings[i]);
  json_object *list = tauto_put(report, report->root, "output_labels", json_object_new_array());
  for (size_t i = 0; i < output_count; i++) {
    const tauto_labelled_scores *scores = &texts->outputs[i];
    json_object *labels = tauto_put(report, list, NULL, json_object_new_array());
    for (size_t k = 0; k < scores->count; k++)
      if (scores->labels_are_strings)
        put_string(report, labels, texts->strings[scores->labels[k]]);
      else
        tauto_put(report, labels, NULL, json_object_new_int64(scores->labels[k]));
  }
}

tauto_status tauto_report_metadata(const tauto_model *model, char **json) {
  tauto_report report = tauto_report_new();
  tauto_protobuf unpacked = {0};
  tauto_status status = TAUTO_OK;
  tauto_put_text(&report, report.root, "format", model->origin.format->name);
  if (model->origin.format == &tauto_format_onnx) {
    const tauto_bytes *details = model->origin.details;
    status = tauto_protobuf_unpack(&unpacked, &tauto_onnx__model__descriptor, *details);
    const onnx_model *proto = unpacked.message;
    if (status == TAUTO_OK) put_model(&report, proto);
    if (status == TAUTO_OK && model->origin.texts) put_texts(&report, model->origin.texts, proto->graph->n_output);
  }
  tauto_protobuf_free(&unpacked);
  tauto_status finished = tauto_report_finish(&report, TAUTO_AS_JSON, NULL, status == TAUTO_OK ? json : NULL);
  return status == TAUTO_OK ? finished : status;
}
