/* Variables. They get their values as they do in TensorFlow: the model's own restore graph is evaluated, and then its
 * initialiser. That covers every way in which checkpoints name them. */
#include "formats/tensorflow/reader.h"

static const char *text_of(tf_step *s, ProtobufCBinaryData bytes) {
  const char *text = tauto_tf_string(&s->r->arena, bytes);
  return text ? text : tauto_builder_fail(&s->b, TAUTO_NO_MEMORY, "out of memory");
}

static void read_variable(tf_step *s) {
  ProtobufCBinaryData shared = tauto_tf_attr_of(s->vertex, "shared_name")->s;
  const char *name = shared.len ? text_of(s, shared) : s->b.name;
  if (!name) return;
  tf_variable *variable = tauto_map_get(&s->r->variables, name);
  if (!variable) {
    variable = tauto_tf_alloc(s->r, 1, sizeof *variable);
    if (!variable || !tauto_map_set(&s->r->variables, name, variable))
      tauto_builder_check(&s->b, tauto_no_memory());
    else
      *variable = (tf_variable){s->vertex, s->r->has_saver ? NULL : s->vertex->name, ""};
  }
  tauto_tf_give(s, (tf_value){.variable = variable});
}

/* A checkpoint of another model must not pass for this one's. */
static tauto_status check_declaration(const tf_vertex *vertex, const tauto_type *held) {
  tauto_type declared = {0};
  TAUTO_TRY(tauto_tf_element_type(tauto_tf_attr_of(vertex, "dtype")->type, &declared.dtype));
  TAUTO_TRY(tauto_tf_shape(tauto_tf_attr_of(vertex, "shape")->shape, &declared));
  bool suits = declared.dtype == held->dtype && (declared.rank <= 0 || declared.rank == held->rank);
  for (int axis = 0; suits && axis < declared.rank; axis++)
    suits = !tauto_dim_differs(declared.dims[axis], held->dims[axis]);
  TAUTO_VALID(suits, "the variable is %s, but the checkpoint has %s", tauto_type_show(&declared).chars,
              tauto_type_show(held).chars);
  return TAUTO_OK;
}

static tauto_status load_saved(tf_reader *r, tf_variable *variable) {
  TAUTO_REQUIRE(r->checkpoint.prefix, TAUTO_BAD_ARGUMENT,
                "the graph has variables; name their checkpoint with --weights");
  TAUTO_VALID(variable->key, "nothing gives this variable a value when the model is loaded");
  tauto_builder b = {.graph = r->graph};
  tauto_tensor tensor = {0};
  b.status = tauto_tf_checkpoint_read(&r->checkpoint, variable->key, variable->part, &tensor);
  tauto_value *value = tauto_const(&b, tensor);
  if (!value) return b.status;
  if (variable->vertex) TAUTO_TRY(check_declaration(variable->vertex, &value->type));
  TAUTO_NEED_MEMORY(
      value->name = tauto_arena_string(&r->graph->arena, variable->vertex ? variable->vertex->name : variable->key));
  variable->tensor = value;
  return TAUTO_OK;
}

tf_value tauto_tf_load(tf_step *s, tf_value value) {
  tf_variable *variable = value.variable;
  if (!variable) return value;
  variable->is_read |= !s->r->restoring;
  tauto_status status = variable->tensor || variable->fault ? TAUTO_OK : load_saved(s->r, variable);
  if (status != TAUTO_OK)
    variable->fault = tauto_tf_fault(s->r, status, variable->vertex ? variable->vertex->name : s->b.name);
  return (tf_value){variable->tensor, .fault = variable->fault};
}

static void read_value(tf_step *s) { tauto_tf_give(s, tauto_tf_load(s, s->in[0])); }

static void read_saved(tf_step *s) {
  const TautoPb__Tensor *keys = s->in[1].strings, *parts = s->in[2].strings;
  if (!s->r->restoring || !keys || !parts) {
    TF_REFUSE(s, "RestoreV2 is supported only in the model's own restore graph");
    return;
  }
  /* The last string of a short list repeats. */
  const TautoPb__List *types = tauto_tf_attr_of(s->vertex, "dtypes")->list;
  tf_variable *saved = tauto_tf_alloc(s->r, types ? types->n_type : 0, sizeof *saved);
  if (!tauto_tf_make_outputs(s, types && keys->n_string_val ? types->n_type : 0) || !saved) return;
  for (size_t i = 0; i < (size_t)s->out_count; i++) {
    saved[i].key = text_of(s, keys->string_val[tauto_min_size(i, keys->n_string_val - 1)]);
    saved[i].part =
        parts->n_string_val ? text_of(s, parts->string_val[tauto_min_size(i, parts->n_string_val - 1)]) : "";
    s->out[i].variable = &saved[i];
  }
}

bool tauto_tf_changes_variable(const char *op) {
  static const char *const starts[] = {"Assign", "Apply", "SparseApply", "Scatter", "StridedSliceAssign", "CountUpTo"};
  if (strcmp(op, "ScatterNd") == 0 || strcmp(op, "ScatterNdNonAliasingAdd") == 0) return false;
  if (strncmp(op, "Resource", strlen("Resource")) == 0) op += strlen("Resource");
  for (size_t i = 0; i < TAUTO_COUNT(starts); i++)
    if (strncmp(op, starts[i], strlen(starts[i])) == 0) return true;
  return false;
}

/* A change does no harm if the outputs never read that variable, as with the totals of a metric. */
static void read_write(tf_step *s) {
  tf_variable *variable = s->in[0].variable;
  TF_REFUSE(s, "changing a variable is not supported");
  if (s->r->restoring && variable)
    *variable = (tf_variable){variable->vertex, .fault = tauto_tf_fault(s->r, TAUTO_UNSUPPORTED, s->b.name)};
  if (!s->r->restoring && !s->in[0].fault && !TAUTO_PUSH(s->r->writes, ((tf_write){variable, s->b.name})))
    s->r->status = tauto_no_memory();
}

static void read_assignment(tf_step *s) {
  tf_variable *variable = s->in[0].variable;
  if (!s->r->restoring || !variable || s->b.graph != s->r->graph) {
    read_write(s);
    return;
  }
  tf_variable given =
      s->in[1].variable ? *s->in[1].variable : (tf_variable){.tensor = s->in[1].tensor, .fault = s->in[1].fault};
  given.vertex = variable->vertex;
  *variable = given;
  tauto_tf_give(s, s->in[0]);
}

static void run_node(tf_reader *r, const tf_body *body, const char *name) {
  tf_edge edge = tauto_tf_edge_named(r, body, name);
  tf_scope *scope = tauto_tf_alloc(r, 1, sizeof *scope);
  if (!edge.from || !scope) return;
  *scope = (tf_scope){.graph = r->graph, .prefix = ""};
  tauto_tf_evaluate(r, scope, edge);
}

void tauto_tf_restore(tf_reader *r, const tf_body *body, const TautoPb__MetaGraph *meta) {
  static const char *const initialisers[] = {"saved_model_main_op", "legacy_init_op", NULL};
  r->restoring = true;
  r->has_saver = meta->saver != NULL;
  if (meta->saver) run_node(r, body, meta->saver->restore_op_name);
  for (size_t i = 0; i < meta->n_collections; i++) {
    const TautoPb__Names *nodes = meta->collections[i]->value ? meta->collections[i]->value->node_list : NULL;
    if (nodes && nodes->n_value && tauto_word_index(initialisers, meta->collections[i]->key) >= 0)
      run_node(r, body, nodes->value[0]);
  }
  for (size_t i = 0; i < meta->n_signatures; i++) {
    const TautoPb__Signature *signature = meta->signatures[i]->value;
    const TautoPb__Port *port = signature && signature->n_outputs ? signature->outputs[0]->value : NULL;
    if (port && port->name && strcmp(meta->signatures[i]->key, "__saved_model_init_op") == 0)
      run_node(r, body, port->name);
  }
  r->restoring = false;
}

const tf_builtin tauto_tf_other_write = {"", read_write, 1, TF_ACTS};

const tf_builtin tauto_tf_state[] = {{"Variable", read_variable},
                                     {"VariableV2", read_variable},
                                     {"VarHandleOp", read_variable},
                                     {"ReadVariableOp", read_value, 1},
                                     {"RestoreV2", read_saved, 3},
                                     {"Assign", read_assignment, 2, TF_ACTS},
                                     {"AssignVariableOp", read_assignment, 2, TF_ACTS},
                                     {0}};
