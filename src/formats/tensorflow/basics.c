/* Constants, placeholders, calls and the nodes that change nothing. */
#include "formats/tensorflow/reader.h"

static void read_constant(tf_step *s) {
  const TautoPb__Tensor *stored = tauto_tf_attr_of(s->vertex, "value")->tensor;
  tauto_tensor tensor = {0};
  tauto_status status = stored ? tauto_tf_tensor(stored, &tensor) : tauto_fail(TAUTO_BAD_MODEL, "it has no value");
  if (stored && stored->dtype == TF_STRING_TYPE) {
    tauto_tf_give(s, (tf_value){.fault = tauto_tf_fault(s->r, status, s->b.name), .strings = stored});
    return;
  }
  tauto_builder_check(&s->b, status);
  tauto_value *value = tauto_const(&s->b, tensor);
  if (value) value->name = s->b.name;
  tauto_tf_give(s, (tf_value){value});
}

/* One that is fed is never read. */
static void read_placeholder(tf_step *s) {
  tauto_type type = {0};
  if (!tauto_builder_check(&s->b,
                           tauto_tf_declared_type(s->r, (tf_edge){(tf_vertex *)s->vertex, 0}, NULL, NULL, &type)))
    return;
  if (s->r->surveying)
    tauto_tf_give(s, (tf_value){tauto_graph_add_input(s->r->graph, NULL, &type)});
  else
    (void)tauto_builder_fail(&s->b, TAUTO_BAD_ARGUMENT, "the outputs need this placeholder; add it to --inputs");
}

static void forward(tf_step *s) {
  s->out = s->in;
  s->out_count = s->in_count;
}

static void do_nothing(tf_step *s) {}

static void read_assertion(tf_step *s) {
  if (s->r->restoring || s->r->surveying) return;
  tauto_builder_check(
      &s->b, tauto_origin_note(
                 s->r->origin, s->r->graph,
                 "the model's Assert nodes are left out: an input that they would reject is computed like any other"));
}

static void call_named(tf_step *s, const char *name) {
  const tf_routine *routine = NULL;
  if (!tauto_builder_check(&s->b, tauto_tf_function(s->r, name, &routine))) return;
  s->out = tauto_tf_call(s, routine, s->b.graph, s->in, s->in_count);
  s->out_count = s->out ? routine->result_count : 0;
}

static void read_call(tf_step *s) {
  const TautoPb__Named *function = tauto_tf_attr_of(s->vertex, "f")->func;
  call_named(s, function ? function->name : "");
}

static void read_direct_call(tf_step *s) { call_named(s, s->vertex->op); }

const tf_builtin tauto_tf_direct_call = {"", read_direct_call, 0, TF_ACTS};

const tf_builtin tauto_tf_basics[] = {{"Const", read_constant},
                                      {"HostConst", read_constant},
                                      {"Placeholder", read_placeholder},
                                      {"PlaceholderV2", read_placeholder},
                                      {"PlaceholderWithDefault", forward, 1, TF_FORWARDS},
                                      {"Identity", forward, 1, TF_FORWARDS},
                                      {"IdentityN", forward, 1, TF_FORWARDS},
                                      {"RefIdentity", forward, 1, TF_FORWARDS},
                                      {"Snapshot", forward, 1, TF_FORWARDS},
                                      {"DeepCopy", forward, 1, TF_FORWARDS},
                                      {"StopGradient", forward, 1, TF_FORWARDS},
                                      {"PreventGradient", forward, 1, TF_FORWARDS},
                                      {"GuaranteeConst", forward, 1, TF_FORWARDS},
                                      {"EnsureShape", forward, 1, TF_FORWARDS},
                                      {"CheckNumerics", forward, 1, TF_FORWARDS},
                                      {"CheckNumericsV2", forward, 1, TF_FORWARDS},
                                      {"Print", forward, 1, TF_FORWARDS},
                                      {"Enter", forward, 1, TF_FORWARDS},
                                      {"RefEnter", forward, 1, TF_FORWARDS},
                                      {"Exit", forward, 1, TF_FORWARDS},
                                      {"RefExit", forward, 1, TF_FORWARDS},
                                      {"NextIteration", forward, 1, TF_FORWARDS},
                                      {"RefNextIteration", forward, 1, TF_FORWARDS},
                                      {"LoopCond", forward, 1},
                                      {"NoOp", do_nothing},
                                      {"Assert", read_assertion, 0, TF_ACTS | TF_IGNORES},
                                      {"PrintV2", do_nothing, 0, TF_IGNORES},
                                      {"ControlTrigger", do_nothing},
                                      {"PartitionedCall", read_call},
                                      {"StatefulPartitionedCall", read_call, 0, TF_ACTS},
                                      {"RandomUniform", tauto_tf_read_random, 1, TF_STRICT},
                                      {0}};
