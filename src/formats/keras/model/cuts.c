/* A tensor is named by its layer. NAME_1 is that layer's second output, NAME:1 the result of its second call, and
 * MODEL/NAME a layer of a nested model. */
#include "formats/keras/model/cuts.h"

#include "base/suggestion.h"
#include "base/text.h"

/* Gives the tensors that each call of the model reads, then the model's outputs, and then NULL. */
static keras_tensors *references(keras_model *model, size_t position) {
  if (position < model->node_count) return &model->order[position]->inbound;
  return position == model->node_count ? &model->outputs : NULL;
}

/* ---- Names ---- */

static bool is_named(const keras_layer *layer, const char *name, size_t length) {
  return strlen(layer->name) == length && memcmp(layer->name, name, length) == 0;
}

static keras_layer *layer_named(const keras_model *model, const char *name, size_t length) {
  for (size_t i = 0; i < model->node_count; i++)
    if (is_named(model->order[i]->layer, name, length)) return model->order[i]->layer;
  return NULL;
}

/* Gives the layer whose name is followed by the separator and a number, or NULL. */
static keras_layer *layer_numbered(const keras_model *model, const char *name, char separator, int64_t *number) {
  enum { MOST_DIGITS = 6 };
  const char *end = strrchr(name, separator);
  size_t digits = end ? strspn(end + 1, "0123456789") : 0;
  if (digits == 0 || digits > MOST_DIGITS || end[1 + digits]) return NULL;
  *number = strtol(end + 1, NULL, 10);
  return layer_named(model, name, (size_t)(end - name));
}

/* The names of the model's own outputs count their layer's places in that list, and keep their meaning. */
static tauto_status output_of(const keras_model *model, keras_layer *layer, int64_t number, keras_tensor *tensor) {
  int64_t met = 0;
  for (const keras_tensor *own = model->outputs.at; own < model->outputs.at + model->outputs.count; own++) {
    if (own->layer != layer || layer->outer == NULL || layer->outer->outer || met++ != number) continue;
    *tensor = (keras_tensor){.layer = layer, .node = own->node, .output = own->output};
    return TAUTO_OK;
  }
  TAUTO_REQUIRE(layer->node_count == 1, TAUTO_BAD_ARGUMENT,
                "layer \"%s\" is called %zu times: choose a call, as in %s:0", layer->path, layer->node_count,
                layer->path);
  *tensor = (keras_tensor){.layer = layer, .output = number};
  return TAUTO_OK;
}

/* Gives the path of a layer of that name in a nested model, or NULL. */
static const char *nested_path(const keras_model *model, const char *name) {
  for (size_t i = 0; i < model->node_count; i++) {
    const keras_layer *layer = model->order[i]->layer;
    if (strcmp(layer->name, name) == 0) return layer->path;
    const char *path = layer->model && model->order[i] == layer->nodes ? nested_path(layer->model, name) : NULL;
    if (path) return path;
  }
  return NULL;
}

/* Finds the named tensor among the model's own. If it lies in a nested model, `tensor` is the call of that model, and
 * `rest` the name within it. */
static tauto_status locate(const keras_model *model, const char *name, keras_tensor *tensor, const char **rest) {
  int64_t number = 0;
  *rest = NULL;
  keras_layer *layer = layer_named(model, name, strlen(name));
  if (!layer) layer = layer_numbered(model, name, '_', &number);
  if (layer) return output_of(model, layer, number, tensor);
  layer = layer_numbered(model, name, ':', &number);
  if (layer) {
    TAUTO_REQUIRE((size_t)number < layer->node_count && layer->nodes[number].sorted, TAUTO_BAD_ARGUMENT,
                  "layer \"%s\" has no call %d that leads to an output", layer->path, (int)number);
    *tensor = (keras_tensor){.layer = layer, .node = number};
    return TAUTO_OK;
  }
  for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/')) {
    layer = layer_named(model, name, (size_t)(slash - name));
    if (!layer || !layer->model) continue;
    TAUTO_REQUIRE(layer->node_count == 1, TAUTO_BAD_ARGUMENT,
                  "the model \"%s\" is called %zu times, so it cannot be cut within", layer->path, layer->node_count);
    *tensor = (keras_tensor){.layer = layer};
    *rest = slash + 1;
    return TAUTO_OK;
  }
  const char *path = nested_path(model, name);
  TAUTO_REQUIRE(!path, TAUTO_BAD_ARGUMENT, "the layer \"%s\" lies in a nested model: call it \"%s\"", name, path);
  tauto_suggestion suggestion = {.given = name};
  for (size_t i = 0; i < model->node_count; i++) tauto_suggestion_offer(&suggestion, model->order[i]->layer->name);
  tauto_error_set("no layer \"%s\" leads to an output", name);
  return tauto_suggestion_conclude(&suggestion, "`tauto inspect` lists those that do");
}

/* ---- New ends ---- */

static tauto_status append(keras_reader *reader, keras_tensors *list, keras_tensor tensor) {
  keras_tensor *longer = tauto_arena_alloc(&reader->arena, list->count + 1, sizeof *longer);
  TAUTO_NEED_MEMORY(longer);
  for (size_t i = 0; i < list->count; i++) longer[i] = list->at[i];
  longer[list->count] = tensor;
  *list = (keras_tensors){.at = longer, .count = list->count + 1};
  return TAUTO_OK;
}

/* Gives a tensor of this very model. One of a nested model becomes a further output of that. */
static tauto_status expose(keras_reader *reader, keras_model *model, const char *name, keras_tensor *tensor) {
  const char *rest;
  TAUTO_TRY(locate(model, name, tensor, &rest));
  if (!rest) return TAUTO_OK;
  keras_model *nested = tensor->layer->model;
  keras_tensor inner;
  TAUTO_TRY(expose(reader, nested, rest, &inner));
  for (size_t i = 0; nested->outputs.count == 1 && references(model, i); i++)
    for (size_t k = 0; k < references(model, i)->count; k++)
      references(model, i)->at[k].alone &= references(model, i)->at[k].layer != tensor->layer;
  tensor->output = (int64_t)nested->outputs.count;
  return append(reader, &nested->outputs, inner);
}

static tauto_status find_feed(keras_model *model, const char *name, keras_feed *feed) {
  const char *rest;
  TAUTO_TRY(locate(model, name, &feed->tensor, &rest));
  feed->model = model;
  return rest ? find_feed(feed->tensor.layer->model, rest, feed) : TAUTO_OK;
}

static tauto_status attach(const keras_feed *feed) {
  for (size_t i = 0; references(feed->model, i); i++)
    for (size_t k = 0; k < references(feed->model, i)->count; k++) {
      keras_tensor *read = &references(feed->model, i)->at[k];
      if (keras_node_of(read) != keras_node_of(&feed->tensor) || read->output != feed->tensor.output) continue;
      TAUTO_REQUIRE(!read->feed, TAUTO_BAD_ARGUMENT, "\"%s\" is the same tensor as another input", feed->name);
      read->feed = feed;
    }
  return TAUTO_OK;
}

static tauto_status choose_inputs(keras_reader *reader, keras_model *model, const char *names) {
  tauto_words words;
  TAUTO_TRY(tauto_split_at_commas(&reader->arena, names, &words));
  TAUTO_NEED_MEMORY(reader->feeds = tauto_arena_alloc(&reader->arena, words.count, sizeof *reader->feeds));
  for (size_t at = 0; at < words.count; at++) {
    keras_feed *feed = &reader->feeds[reader->feed_count++];
    feed->name = words.items[at];
    TAUTO_TRY(find_feed(model, feed->name, feed));
  }
  return TAUTO_OK;
}

static tauto_status choose_outputs(keras_reader *reader, keras_model *model, const char *names) {
  tauto_words words;
  TAUTO_TRY(tauto_split_at_commas(&reader->arena, names, &words));
  keras_tensors chosen = {.at = tauto_arena_alloc(&reader->arena, words.count, sizeof *chosen.at)};
  TAUTO_NEED_MEMORY(chosen.at);
  for (size_t at = 0; at < words.count; at++) {
    const char *name = words.items[at];
    for (size_t i = 0; i < chosen.count; i++)
      TAUTO_REQUIRE(strcmp(chosen.at[i].name, name) != 0, TAUTO_BAD_ARGUMENT, "\"%s\" is listed twice", name);
    TAUTO_TRY(expose(reader, model, name, &chosen.at[chosen.count]));
    chosen.at[chosen.count++].name = name;
  }
  model->outputs = chosen;
  return TAUTO_OK;
}

/* ---- Dropping the rest ---- */

/* Gives the nested model that may lose calls: one that is called several times stays whole. */
static keras_model *divisible(const keras_layer *layer) { return layer->node_count == 1 ? layer->model : NULL; }

static void need(const keras_tensor *tensor) {
  if (tensor->feed) return;
  keras_node_of(tensor)->needed = true;
  const keras_model *nested = divisible(tensor->layer);
  /* An output that does not exist is reported later. */
  if (nested) need(&nested->outputs.at[(size_t)tensor->output < nested->outputs.count ? tensor->output : 0]);
}

static bool is_kept(const keras_tensor *tensor) { return tensor->feed || keras_node_of(tensor)->needed; }

/* A nested model's outputs keep their places, so one that nothing reads repeats another. */
static void repeat_kept_output(const keras_tensors *outputs) {
  const keras_tensor *kept = outputs->at;
  while (!is_kept(kept)) kept++;
  for (size_t i = 0; i < outputs->count; i++)
    if (!is_kept(&outputs->at[i])) outputs->at[i] = *kept;
}

/* For a model whose outputs are marked. A nested one keeps all of its inputs or none, as its call gives them. */
static void drop_needless(keras_model *model, bool nested) {
  for (size_t i = model->node_count; i-- > model->inputs.count;) {
    keras_node *node = model->order[i];
    keras_model *inner = node->needed ? divisible(node->layer) : NULL;
    if (inner) drop_needless(inner, true);
    if (inner && !inner->inputs.count) node->inbound.count = node->input_count = 0;
    for (size_t k = 0; node->needed && k < node->inbound.count; k++) need(&node->inbound.at[k]);
  }
  bool reads_inputs = false;
  for (size_t i = 0; i < model->inputs.count; i++) reads_inputs |= model->order[i]->needed;
  for (size_t i = 0; nested && i < model->inputs.count; i++) model->order[i]->needed = reads_inputs;
  repeat_kept_output(&model->outputs);
  size_t inputs = 0, nodes = 0;
  for (size_t i = 0; i < model->node_count; i++) {
    keras_node *node = model->order[i];
    if (!node->needed) continue;
    if (i < model->inputs.count) model->inputs.at[inputs++] = model->inputs.at[i];
    node->position = nodes;
    model->order[nodes++] = node;
  }
  model->inputs.count = inputs;
  model->node_count = nodes;
}

tauto_status tauto_keras_cut(keras_reader *reader, keras_model *model, const char *inputs, const char *outputs) {
  if (inputs) TAUTO_TRY(choose_inputs(reader, model, inputs));
  if (outputs) TAUTO_TRY(choose_outputs(reader, model, outputs));
  for (size_t i = 0; i < reader->feed_count; i++) TAUTO_TRY(attach(&reader->feeds[i]));
  for (size_t i = 0; i < model->outputs.count; i++) need(&model->outputs.at[i]);
  drop_needless(model, false);
  return TAUTO_OK;
}
