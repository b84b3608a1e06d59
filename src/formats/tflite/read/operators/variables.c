/* The operators of resource variables. */
#include "formats/tflite/read/core/resources.h"
#include "formats/tflite/read/core/subgraph.h"
#include "formats/tflite/read/operators/tables.h"

static tauto_value *read_handle(lite_call *c) {
  lite_resource *resource = NULL;
  if (!tauto_builder_check(c->b, tauto_lite_resource_named(c->r, c->options, &resource)) || !resource) return NULL;
  return tauto_const_scalar(c->b, TAUTO_INT32, (double)resource->position);
}

static lite_resource *resource_of(const lite_call *c) {
  double position;
  if (c->in[0]->constant && tauto_scalar_of(c->in[0], &position) && position >= 0 &&
      position < (double)c->r->resources.count)
    return c->r->resources.items[(size_t)position];
  return LITE_REFUSE(c, "of a variable that only a run can name");
}

static tauto_value *read_value(lite_call *c) {
  lite_resource *resource = resource_of(c);
  if (!resource) return NULL;
  if (!resource->value) return LITE_REFUSE(c, "of a variable that has no initial value");
  tauto_lite_keep_resource(c->r, c->b, resource);
  return resource->value;
}

static tauto_value *assign(lite_call *c) {
  lite_resource *resource = resource_of(c);
  if (!resource) return NULL;
  if (!resource->value && c->b->graph != c->r->graph)
    return LITE_REFUSE(c, "within a branch or loop, of a variable that has no initial value,");
  resource->value = c->in[1];
  resource->is_initial = c->r->initializing;
  return NULL;
}

/* The subgraph gives the variables their initial values, before the first run. */
static tauto_value *initialize(lite_call *c) {
  lite_reader *r = c->r;
  if (r->depth || r->initializing || r->kept.first) return LITE_REFUSE(c, "anywhere but at the start of the model");
  size_t index = (size_t)tauto_lite_int(c, LITE_CALL_ONCE_INIT_SUBGRAPH_INDEX, 0);
  r->initializing = true;
  tauto_builder_check(c->b, tauto_lite_evaluate(r, c->b, tauto_flat_table_at(r->subgraphs, index), (lite_ports){0},
                                                NULL, (lite_ports){0}, NULL));
  r->initializing = false;
  return NULL;
}

const lite_operator tauto_lite_variables[] = {
    {LITE_BUILTIN(ASSIGN_VARIABLE), .read = assign, .least_inputs = 2, .scales = LITE_IGNORES_SCALES},
    {LITE_BUILTIN(CALL_ONCE), .read = initialize, LITE_OPTIONS(CALL_ONCE)},
    {LITE_BUILTIN(READ_VARIABLE), .read = read_value, .least_inputs = 1, .scales = LITE_IGNORES_SCALES},
    {LITE_BUILTIN(VAR_HANDLE), .read = read_handle, LITE_OPTIONS(VAR_HANDLE)},
    {0},
};
