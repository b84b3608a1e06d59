#include "formats/tflite/write/serialize/variables.h"

static lite_indices only(const int32_t *index) { return (lite_indices){.items = index, .count = 1}; }

static lite_operator_code first_version(int code) { return (lite_operator_code){.code = code, .version = 1}; }

/* A variable has the name of its port without the prefix that readers give that, so the port is read back as it was. */
static int32_t add_handle(lite_subgraph *s, tauto_state state) {
  static const char prefix[] = "state_";
  const char *port = state.input->name;
  tauto_flat_ref container = tauto_flat_add_string(&s->file->flat, "");
  tauto_flat_ref name =
      tauto_flat_add_string(&s->file->flat, port + (tauto_starts_with(port, prefix) ? sizeof prefix - 1 : 0));
  tauto_flat_ref options = TAUTO_FLAT_TABLE(&s->file->flat, [LITE_VAR_HANDLE_CONTAINER] = tauto_flat_link(container),
                                            [LITE_VAR_HANDLE_SHARED_NAME] = tauto_flat_link(name));
  int32_t handle = tauto_lite_add_tensor(s, (lite_tensor){.type = &(tauto_type){.rank = 0}});
  tauto_lite_add_operator(s, first_version(LITE_OP_VAR_HANDLE), options, (lite_indices){0}, only(&handle));
  return handle;
}

void tauto_lite_assign_variable(lite_subgraph *s, int32_t handle, int32_t value) {
  lite_indices in = {.items = (const int32_t[]){handle, value}, .count = 2};
  tauto_lite_add_operator(s, first_version(LITE_OP_ASSIGN_VARIABLE), 0, in, (lite_indices){0});
}

static size_t add_initializer(const lite_subgraph *main, const tauto_graph *graph) {
  lite_subgraph s = {.file = main->file, .buffers = main->buffers};
  size_t position = tauto_lite_reserve_subgraph(s.file);
  for (size_t i = 0; i < graph->state.count; i++) {
    tauto_state state = tauto_graph_state(graph, i);
    tauto_type type = tauto_type_of(state.initial);
    int32_t handle = add_handle(&s, state);
    tauto_lite_assign_variable(&s, handle,
                               tauto_lite_add_tensor(&s, (lite_tensor){.type = &type, .constant = state.initial}));
  }
  tauto_lite_finish_subgraph(&s, position, "initial_state", (lite_indices){0}, (lite_indices){0});
  return position;
}

void tauto_lite_read_variables(lite_subgraph *main, const tauto_graph *graph, const int32_t *before, int32_t *handles) {
  double initializer = (double)add_initializer(main, graph);
  tauto_flat_ref options = tauto_lite_add_options(main->file, LITE_OP_CALL_ONCE,
                                                  LITE_WITH([LITE_CALL_ONCE_INIT_SUBGRAPH_INDEX] = initializer));
  tauto_lite_add_operator(main, first_version(LITE_OP_CALL_ONCE), options, (lite_indices){0}, (lite_indices){0});
  for (size_t i = 0; i < graph->state.count; i++) {
    handles[i] = add_handle(main, tauto_graph_state(graph, i));
    tauto_lite_add_operator(main, first_version(LITE_OP_READ_VARIABLE), 0, only(&handles[i]), only(&before[i]));
  }
}
