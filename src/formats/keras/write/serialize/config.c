#include "formats/keras/write/serialize/config.h"

#include <inttypes.h>
#include <stdlib.h>

#include "formats/keras/core/model.h"

/* ---- Tensors ---- */

static void add_shape(tauto_text *text, const tauto_type *type) {
  tauto_text_add(text, "[");
  for (int axis = 0; axis < type->rank; axis++) {
    if (axis) tauto_text_add(text, ", ");
    if (tauto_dim_is_fixed(type->dims[axis]))
      tauto_text_add(text, "%" PRId64, type->dims[axis].constant);
    else
      tauto_text_add(text, "null");
  }
  tauto_text_add(text, "]");
}

static void add_element(tauto_text *text, const tauto_tensor *tensor, int64_t at) {
  if (tauto_dtype_in(tensor->dtype, TAUTO_FLOATS))
    tauto_keras_add_real(text, tauto_get_real(tensor, at), tensor->dtype);
  else if (tensor->dtype == TAUTO_BOOL)
    tauto_text_add(text, "%s", keras_flag(tauto_get_int(tensor, at)));
  else if (tensor->dtype == TAUTO_UINT64)
    tauto_text_add(text, "%" PRIu64, (uint64_t)tauto_get_int(tensor, at));
  else
    tauto_text_add(text, "%" PRId64, tauto_get_int(tensor, at));
}

/* Adds the nested lists of the axes from `axis` on, whose first element is at `*next`. */
static void add_elements(tauto_text *text, const tauto_tensor *tensor, int axis, int64_t *next) {
  if (axis == tensor->rank) {
    add_element(text, tensor, (*next)++);
    return;
  }
  tauto_text_add(text, "[");
  for (int64_t i = 0; i < tensor->dims[axis]; i++) {
    if (i) tauto_text_add(text, ",");
    add_elements(text, tensor, axis + 1, next);
  }
  tauto_text_add(text, "]");
}

/* Adds the layer, the call and the output that a value comes from. */
static void add_history(tauto_text *text, const keras_listing *listing, const tauto_value *value) {
  const keras_listed_call *call = listing->call_of[value->id];
  int output = 0;
  while (call->node && call->node->out[output] != value) output++;
  tauto_text_add(text, "[\"%s\", %d, %d]", call->layer->name, call->number, output);
}

static void add_tensor(tauto_text *text, const keras_listing *listing, const tauto_value *value) {
  tauto_text_add(text, "{\"class_name\": \"%s\", \"config\": {\"dtype\": \"%s\", ",
                 value->constant ? "__numpy__" : "__keras_tensor__", tauto_dtype_name(value->type.dtype));
  if (value->constant) {
    tauto_text_add(text, "\"value\": ");
    add_elements(text, value->constant, 0, &(int64_t){0});
  } else {
    tauto_text_add(text, "\"shape\": ");
    add_shape(text, &value->type);
    tauto_text_add(text, ", \"keras_history\": ");
    add_history(text, listing, value);
  }
  tauto_text_add(text, "}}");
}

/* ---- Layers ---- */

/* Puts the node's inputs in the places of $0, $1 and so on. */
static void add_filled_in(tauto_text *text, const keras_listing *listing, const tauto_node *node, const char *form) {
  enum { DECIMAL = 10 };
  for (const char *mark; (mark = strchr(form, '$'));) {
    char *end;
    tauto_text_add(text, "%.*s", (int)(mark - form), form);
    add_tensor(text, listing, node->in[strtol(mark + 1, &end, DECIMAL)]);
    form = end;
  }
  tauto_text_add(text, "%s", form);
}

static void add_call(tauto_text *text, const keras_listing *listing, const tauto_node *node) {
  const keras_written *written = keras_written_of(node);
  tauto_text_add(text, "{\"args\": [");
  if (written->arguments) add_filled_in(text, listing, node, written->arguments);
  for (int i = 0; !written->arguments && i < keras_tensor_count(node); i++) {
    if (i) tauto_text_add(text, ", ");
    add_tensor(text, listing, node->in[i]);
  }
  tauto_text_add(text, "], \"kwargs\": {");
  if (written->options) add_filled_in(text, listing, node, written->options);
  tauto_text_add(text, "}}");
}

static void add_settings(tauto_text *text, const keras_listed_layer *layer) {
  const keras_written *written = keras_listed_attrs(layer);
  tauto_text_add(text, "\"name\": \"%s\"", layer->name);
  if (layer->input) {
    tauto_text_add(text, ", \"dtype\": \"%s\", \"batch_shape\": ", tauto_dtype_name(layer->input->type.dtype));
    add_shape(text, &layer->input->type);
    return;
  }
  if (!written->module) tauto_text_add(text, ", \"dtype\": \"%s\"", written->dtype ? written->dtype : "float32");
  if (!written->module && keras_takes_trainable(written->class_name))
    tauto_text_add(text, ", \"trainable\": %s", keras_flag(!written->frozen));
  const char *settings = written->settings ? written->settings : "";
  size_t length = strcspn(settings, KERAS_NUMBER_MARK);
  if (length) tauto_text_add(text, ", %.*s", (int)length, settings);
  if (settings[length]) tauto_text_add(text, "%zu%s", layer->met, settings + length + 1);
  if (written->activation) tauto_text_add(text, ", \"activation\": \"%s\"", written->activation);
}

/* The layers of a Sequential have no calls in the file. */
static void add_layer(tauto_text *text, const keras_listing *listing, const keras_listed_layer *layer, bool calls) {
  const char *module = layer->input ? NULL : keras_listed_attrs(layer)->module, *class_name = keras_listed_class(layer);
  if (module)
    tauto_text_add(text, "{\"module\": \"keras.src.ops.%s\", \"registered_name\": \"%s\"", module, class_name);
  else
    tauto_text_add(text, "{\"module\": \"keras.layers\", \"registered_name\": null");
  tauto_text_add(text, ", \"class_name\": \"%s\", \"config\": {", class_name);
  add_settings(text, layer);
  tauto_text_add(text, "}");
  if (calls) {
    tauto_text_add(text, ", \"name\": \"%s\", \"inbound_nodes\": [", layer->name);
    for (const keras_listed_call *call = layer->first; call && call->node; call = call->next) {
      if (call->number) tauto_text_add(text, ", ");
      add_call(text, listing, call->node);
    }
    tauto_text_add(text, "]");
  }
  tauto_text_add(text, "}");
}

/* ---- The model ---- */

static bool is_chain(const keras_listing *listing) {
  const tauto_graph *graph = listing->graph;
  const tauto_value *last = graph->inputs.items[0];
  TAUTO_EACH_NODE(node, graph) {
    const keras_written *written = keras_written_of(node);
    if (written->module || written->options || keras_tensor_count(node) != 1 || node->in[0] != last ||
        node->out_count != 1 || (written->arguments && strcmp(written->arguments, "$0") != 0) ||
        listing->call_of[node->out[0]->id]->next)
      return false;
    last = node->out[0];
  }
  return graph->inputs.count == 1 && graph->results->in_count == 1 && graph->results->in[0] == last;
}

/* One port stands alone, and several form a list or, with `keys`, a dictionary. */
static void add_ports(tauto_text *text, const keras_listing *listing, tauto_value *const *ports, size_t count,
                      const char *const *keys) {
  const char *brackets = keys ? "{}" : count > 1 ? "[]" : "";
  tauto_text_add(text, "%.1s", brackets);
  for (size_t i = 0; i < count; i++) {
    if (i) tauto_text_add(text, ", ");
    if (keys) tauto_text_add(text, "%s: ", keys[i]);
    add_history(text, listing, ports[i]);
  }
  tauto_text_add(text, "%s", *brackets ? brackets + 1 : "");
}

static const char *const *keys_for(keras_port_keys keys, size_t count) { return keys.count == count ? keys.at : NULL; }

void tauto_keras_add_config(tauto_text *text, const keras_listing *listing, const keras_record *source) {
  const tauto_graph *graph = listing->graph;
  const keras_record unknown = {0};
  if (!source) source = &unknown;
  bool sequential = source->sequential && is_chain(listing);
  size_t inputs = graph->inputs.count, outputs = (size_t)graph->results->in_count;
  tauto_text_add(text, "%s, \"config\": {\"name\": %s, \"trainable\": true, \"layers\": [",
                 sequential ? "{\"module\": \"keras\", \"class_name\": \"Sequential\", \"registered_name\": null"
                            : "{\"module\": \"keras.src.models.functional\", \"class_name\": \"Functional\", "
                              "\"registered_name\": \"Functional\"",
                 source->name ? source->name : "\"model\"");
  for (size_t i = 0; i < listing->layer_count; i++) {
    tauto_text_add(text, "%s\n", i ? "," : "");
    add_layer(text, listing, listing->layers[i], !sequential);
  }
  tauto_text_add(text, "\n]");
  if (sequential) {
    tauto_text_add(text, "}, \"build_config\": {\"input_shape\": ");
    add_shape(text, &graph->inputs.items[0]->type);
  } else {
    tauto_text_add(text, ", \"input_layers\": ");
    add_ports(text, listing, graph->inputs.items, inputs, keys_for(source->input_keys, inputs));
    tauto_text_add(text, ", \"output_layers\": ");
    add_ports(text, listing, graph->results->in, outputs, keys_for(source->output_keys, outputs));
  }
  tauto_text_add(text, "}}\n");
}
