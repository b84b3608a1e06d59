#include "formats/tflite/read/core/subgraph.h"

#include "formats/tf_ops/core/complex.h"
#include "formats/tflite/read/core/call.h"
#include "formats/tflite/read/core/dequantize.h"
#include "formats/tflite/read/core/resources.h"
#include "formats/tflite/read/core/tensors.h"

typedef struct {
  tauto_value *value;
  bool given, needed, computed; /* a computed tensor without a value depends on something that was refused */
  tauto_variable *variable;     /* of a tensor that an operator keeps its state in */
  lite_resource *resource;      /* that a VAR_HANDLE of this subgraph gives */
} tensor_state;

typedef struct {
  lite_reader *r;
  tauto_flat_vector tensors;
  tensor_state *states;
} subgraph_walk;

static tauto_status spend(lite_reader *r, size_t work) {
  TAUTO_VALID((r->work += work) <= LITE_MOST_WORK,
              "with its subgraphs written out, the model is beyond the limit of %d operands", LITE_MOST_WORK);
  return TAUTO_OK;
}

/* An omitted tensor is SIZE_MAX. */
static tauto_status read_indices(lite_reader *r, tauto_flat_vector list, size_t tensor_count, bool optional,
                                 lite_ports *ports) {
  TAUTO_TRY(spend(r, list.count + 1));
  *ports = (lite_ports){.tensors = tauto_arena_alloc(&r->arena, list.count + 1, sizeof(size_t)), .count = list.count};
  TAUTO_NEED_MEMORY(ports->tensors);
  for (size_t i = 0; i < list.count; i++) {
    ports->tensors[i] = (size_t)tauto_flat_int_at(list, i);
    TAUTO_VALID(ports->tensors[i] < tensor_count || (optional && ports->tensors[i] == SIZE_MAX),
                "there is no tensor %lld", (long long)tauto_flat_int_at(list, i));
  }
  return TAUTO_OK;
}

tauto_status tauto_lite_ports(lite_reader *r, tauto_flat_table subgraph, size_t field, lite_ports *ports) {
  return read_indices(r, tauto_flat_list(subgraph, field, LITE_INT),
                      tauto_flat_list(subgraph, LITE_SUBGRAPH_TENSORS, LITE_OFFSET).count, false, ports);
}

static tauto_flat_table tensor_at(const subgraph_walk *w, size_t index) {
  return tauto_flat_table_at(w->tensors, index);
}

/* TFLite's kernels take such weights as signed and without an offset, though early converters declared them unsigned.
 */
static tauto_value *weights(lite_call *c, tauto_flat_table tensor, tauto_value *stored) {
  if (!stored->constant || c->out_type != TAUTO_FLOAT32) return LITE_REFUSE(c, "of quantised data");
  if (tauto_lite_has_offset(tensor)) return LITE_REFUSE(c, "of quantised weights with a zero point");
  if (stored->type.dtype == TAUTO_UINT8) stored->type.dtype = stored->constant->dtype = TAUTO_INT8;
  c->hybrid = true;
  if (tauto_lite_has_blocks(tensor) &&
      (c->op->code == LITE_OP_FULLY_CONNECTED || c->op->code == LITE_OP_EMBEDDING_LOOKUP))
    return tauto_lite_dequantize_blocks(c->r, c->b, c->all_tensors, tensor, stored);
  return tauto_lite_dequantize(c->b, tensor, stored);
}

static bool takes_complex(const lite_operator *op) { return op->tf_op || op->takes_complex; }

static bool is_variable(tauto_flat_table tensor) {
  return tauto_flat_int(tensor, LITE_TENSOR_IS_VARIABLE, LITE_BYTE, 0);
}

/* TFLite may reset a subgraph's variable tensors whenever it prepares that subgraph. */
static tauto_value *keep_tensor(lite_call *c, tauto_flat_table tensor, tensor_state *s, tauto_value *zeros) {
  if (c->r->depth || c->r->initializing)
    return LITE_REFUSE(c, "that keeps state from one call of its subgraph to the next");
  const char *name = c->state_count < LITE_MOST_STATES ? c->op->states[c->state_count++] : NULL;
  if (!name) name = tauto_lite_text(c->r, tensor, LITE_TENSOR_NAME);
  s->variable = tauto_variable_declare(c->b, &c->r->kept, name, zeros, NULL);
  if (!s->variable) return NULL;
  s->computed = true;
  return s->value = s->variable->before;
}

static tauto_value *operand(const subgraph_walk *w, lite_call *c, size_t index) {
  tensor_state *s = &w->states[index];
  tauto_flat_table tensor = tensor_at(w, index);
  bool is_float_layer = c->op->scales == LITE_HYBRID && !tauto_lite_is_quantized(c->out_tensors[0]);
  tauto_value *value = s->computed ? s->value : tauto_lite_seen_constant(w->r, c->b, tensor, is_float_layer);
  if (value && !s->computed && is_variable(tensor)) value = keep_tensor(c, tensor, s, value);
  if (!value) return NULL;
  if (c->quantized || tauto_lite_is_dequantized(w->r, tensor)) return value;
  tauto_dtype dtype = value->type.dtype;
  if (tauto_tf_is_complex(dtype) && !takes_complex(c->op)) return LITE_REFUSE(c, "of complex numbers");
  if (c->op->scales == LITE_NEEDS_SCALES && tauto_dtype_in(dtype, TAUTO_INTEGERS) && tauto_dtype_bits(dtype) <= 16 &&
      dtype == c->out_type)
    return LITE_REFUSE(c, "of %s", tauto_dtype_name(dtype));
  if (!tauto_lite_is_quantized(tensor) || c->op->scales == LITE_IGNORES_SCALES) return value;
  if (c->op->scales == LITE_DEQUANTIZES) return tauto_lite_dequantize(c->b, tensor, value);
  return c->op->scales == LITE_HYBRID ? weights(c, tensor, value) : LITE_REFUSE(c, "of quantised data");
}

static tauto_status read_options(lite_call *c) {
  c->options = (tauto_flat_table){.buffer = &c->r->file};
  c->custom_options.bytes = tauto_flat_bytes(c->table, LITE_OPERATOR_CUSTOM_OPTIONS);
  if (!c->op->options || tauto_flat_int(c->table, LITE_OPERATOR_BUILTIN_OPTIONS_TYPE, LITE_BYTE, 0) != c->op->options)
    return TAUTO_OK;
  c->options = tauto_flat_child(c->table, LITE_OPERATOR_BUILTIN_OPTIONS);
  for (size_t field = (size_t)c->op->option_fields; field < c->options.field_count; field++)
    TAUTO_REQUIRE(!tauto_flat_has(c->options, field), TAUTO_UNSUPPORTED,
                  "option %zu of %s is newer than this tauto, and not supported", field, c->op->name);
  return TAUTO_OK;
}

static tauto_status find_tensors(const subgraph_walk *w, lite_call *c, lite_ports in, lite_ports out) {
  TAUTO_NEED_MEMORY(c->in_tensors = tauto_arena_alloc(&w->r->arena, in.count + out.count + 1, sizeof *c->in_tensors));
  c->out_tensors = c->in_tensors + in.count;
  c->all_tensors = w->tensors;
  for (size_t i = 0; i <= in.count + out.count; i++) {
    size_t index = i < in.count ? in.tensors[i] : i - in.count < out.count ? out.tensors[i - in.count] : SIZE_MAX;
    c->in_tensors[i] = index == SIZE_MAX ? (tauto_flat_table){.buffer = &w->r->file} : tensor_at(w, index);
  }
  bool compares = tauto_lite_dtype(c->out_tensors[0]) == TAUTO_BOOL;
  c->quantized = !w->r->dequantizes && c->op->read_quantized &&
                 tauto_lite_is_quantized(compares ? c->in_tensors[0] : c->out_tensors[0]);
  return TAUTO_OK;
}

static tauto_status check_results(lite_call *c, size_t count) {
  for (size_t i = count; i-- > 0;) {
    tauto_flat_table tensor = c->out_tensors[i];
    tauto_type type = {.dtype = tauto_lite_dtype(tensor)};
    if (!tauto_lite_is_list(tensor) && !(tauto_tf_is_complex(type.dtype) && takes_complex(c->op)))
      TAUTO_TRY(tauto_lite_type(tensor, &type));
    TAUTO_REQUIRE(
        c->quantized || c->r->dequantizes || c->op->scales == LITE_IGNORES_SCALES || !tauto_lite_is_quantized(tensor),
        TAUTO_UNSUPPORTED, "%s with a quantised result is not supported", c->op->name);
    c->out_type = tauto_lite_seen_dtype(c->r, tensor);
  }
  TAUTO_REQUIRE(c->quantized || c->r->dequantizes || c->op->read || c->op->tf_op, TAUTO_UNSUPPORTED,
                "%s to %s without a scale is not supported", c->op->name, tauto_dtype_name(c->out_type));
  return TAUTO_OK;
}

/* The file decides the width of integer results, such as sizes and indices. */
static tauto_status store_results(const subgraph_walk *w, lite_call *c, lite_ports out) {
  for (size_t i = 0; i < out.count; i++) {
    tauto_flat_table tensor = tensor_at(w, out.tensors[i]);
    tensor_state *s = &w->states[out.tensors[i]];
    tauto_value *value = c->out[i];
    tauto_dtype dtype = tauto_lite_seen_dtype(w->r, tensor);
    TAUTO_VALID(value, "%s cannot have %zu outputs", c->op->name, out.count);
    if (tauto_dtype_in(dtype, TAUTO_INTEGERS) && tauto_dtype_in(value->type.dtype, TAUTO_INTEGERS))
      value = tauto_emit_cast(c->b, value, dtype);
    TAUTO_TRY(c->b->status);
    TAUTO_VALID(tauto_lite_is_list(tensor) || value->type.dtype == dtype, "%s gives %s, but the file declares %s",
                c->op->name, tauto_dtype_name(value->type.dtype), tauto_dtype_name(dtype));
    if (!value->name) value->name = i ? tauto_lite_text(w->r, tensor, LITE_TENSOR_NAME) : c->b->source;
    s->value = value;
  }
  return TAUTO_OK;
}

static tauto_flat_table code_of(const lite_reader *r, tauto_flat_table table) {
  return tauto_flat_table_at(r->codes, (size_t)tauto_flat_int(table, LITE_OPERATOR_OPCODE_INDEX, LITE_INT, 0));
}

static tauto_status apply(const subgraph_walk *w, lite_call *c, lite_ports in, lite_ports out) {
  lite_reader *r = w->r;
  TAUTO_TRY(r->find_operator(r, code_of(r, c->table), &c->op));
  TAUTO_TRY(read_options(c));
  TAUTO_TRY(find_tensors(w, c, in, out));
  TAUTO_TRY(check_results(c, out.count));
  for (size_t i = 0; i < (size_t)c->op->least_inputs; i++)
    TAUTO_VALID(i < in.count && in.tensors[i] != SIZE_MAX, "%s lacks its input %zu", c->op->name, i);
  TAUTO_NEED_MEMORY(c->in = tauto_arena_alloc(&r->arena, in.count + out.count + 1, sizeof(tauto_value *)));
  c->out = c->in + in.count;
  c->in_count = (int)in.count;
  c->out_count = (int)out.count;
  for (size_t i = 0; i < in.count; i++)
    if (in.tensors[i] != SIZE_MAX && !(c->in[i] = operand(w, c, in.tensors[i]))) return c->b->status;
  size_t refused = r->refused;
  c->out[0] = c->quantized     ? c->op->read_quantized(c)
              : r->dequantizes ? tauto_lite_read_dequantized(c)
                               : tauto_lite_read_plainly(c);
  TAUTO_VALID(!c->custom_options.damaged, "the options of %s are damaged", c->op->name);
  if (r->refused > refused && c->b->status == TAUTO_UNSUPPORTED) return TAUTO_OK; /* its subgraph has said why */
  TAUTO_TRY(c->b->status);
  /* An operator that keeps state leaves the new state in place of that input. */
  for (size_t i = 0; i < in.count; i++) {
    tensor_state *s = c->in[i] && is_variable(tensor_at(w, in.tensors[i])) ? &w->states[in.tensors[i]] : NULL;
    if (s) s->value = c->in[i];
    if (s && s->variable) s->variable->after = s->value;
  }
  return store_results(w, c, out);
}

typedef struct {
  tauto_flat_table table;
  int64_t code;
  lite_ports in, out;
  bool needed;
} operator_entry;

/* The variable whose handle is the first input, or NULL if that is not evident. */
static lite_resource *resource_at(const subgraph_walk *w, const operator_entry *s) {
  return s->in.count && s->in.tensors[0] != SIZE_MAX ? w->states[s->in.tensors[0]].resource : NULL;
}

static tauto_status list_operator(const subgraph_walk *w, tauto_flat_table table, operator_entry *s) {
  *s = (operator_entry){.table = table, .code = tauto_lite_code_number(code_of(w->r, table))};
  TAUTO_TRY(read_indices(w->r, tauto_flat_list(table, LITE_OPERATOR_INPUTS, LITE_INT), w->tensors.count, true, &s->in));
  TAUTO_TRY(
      read_indices(w->r, tauto_flat_list(table, LITE_OPERATOR_OUTPUTS, LITE_INT), w->tensors.count, false, &s->out));
  if (s->code != LITE_OP_VAR_HANDLE || !s->out.count) return TAUTO_OK;
  return tauto_lite_resource_named(w->r, tauto_flat_child(table, LITE_OPERATOR_BUILTIN_OPTIONS),
                                   &w->states[s->out.tensors[0]].resource);
}

/* The search for the operators that the outputs need, in this run or a later one. */
typedef struct {
  const subgraph_walk *w;
  bool any_resource, all_resources; /* are needed */
  bool grew;                        /* more is needed than the last sweep knew at its start */
} need_search;

static bool calls_subgraphs(const operator_entry *s) {
  return s->code == LITE_OP_IF || s->code == LITE_OP_WHILE || s->code == LITE_OP_STABLEHLO_COMPOSITE;
}

/* An unknown operator that takes a handle must be refused, even if it gives nothing. */
static bool may_assign(const need_search *n, const operator_entry *s) {
  if (s->code == LITE_OP_READ_VARIABLE || calls_subgraphs(s) || !s->in.count || s->in.tensors[0] == SIZE_MAX)
    return false;
  return s->code == LITE_OP_ASSIGN_VARIABLE ||
         tauto_flat_int(tensor_at(n->w, s->in.tensors[0]), LITE_TENSOR_TYPE, LITE_BYTE, 0) == LITE_TYPE_RESOURCE;
}

static bool is_needed(const need_search *n, const operator_entry *s) {
  const tensor_state *states = n->w->states;
  for (size_t k = 0; k < s->out.count; k++)
    if (states[s->out.tensors[k]].needed && !states[s->out.tensors[k]].given) return true;
  if (!may_assign(n, s)) return n->any_resource && (s->code == LITE_OP_CALL_ONCE || calls_subgraphs(s));
  return resource_at(n->w, s) ? n->all_resources || resource_at(n->w, s)->is_needed : n->any_resource;
}

static void need(need_search *n, operator_entry *s) {
  s->needed = n->grew = true;
  for (size_t k = 0; k < s->in.count; k++)
    if (s->in.tensors[k] != SIZE_MAX) n->w->states[s->in.tensors[k]].needed = true;
  if (s->code != LITE_OP_READ_VARIABLE && !calls_subgraphs(s)) return;
  if (s->code == LITE_OP_READ_VARIABLE && resource_at(n->w, s))
    n->any_resource = resource_at(n->w, s)->is_needed = true;
  else if (n->w->r->has_variables)
    n->any_resource = n->all_resources = true;
}

/* A subgraph that another one calls makes all its assignments. */
static tauto_status find_needed(const subgraph_walk *w, tauto_flat_vector operators, operator_entry *entries) {
  for (size_t i = 0; i < operators.count; i++)
    TAUTO_TRY(list_operator(w, tauto_flat_table_at(operators, i), &entries[i]));
  bool all = w->r->has_variables && (w->r->depth || w->r->initializing);
  need_search n = {.w = w, .any_resource = all, .all_resources = all};
  for (;;) {
    n.grew = false;
    for (size_t i = operators.count; i-- > 0;)
      if (!entries[i].needed && is_needed(&n, &entries[i])) need(&n, &entries[i]);
    if (!n.grew || !n.any_resource) return TAUTO_OK;
    TAUTO_TRY(spend(w->r, operators.count));
  }
}

/* An operator is named after its first output or, if it has none, its first input. */
static const char *name_of(const subgraph_walk *w, const operator_entry *s) {
  size_t tensor = s->out.count ? s->out.tensors[0] : s->in.count ? s->in.tensors[0] : SIZE_MAX;
  return tensor == SIZE_MAX ? "" : tauto_lite_text(w->r, tensor_at(w, tensor), LITE_TENSOR_NAME);
}

static tauto_status read_operator(const subgraph_walk *w, const tauto_builder *outer, const operator_entry *s) {
  tauto_builder b = *outer;
  TAUTO_NEED_MEMORY(b.name = b.source = name_of(w, s));
  tauto_status status = apply(w, &(lite_call){.r = w->r, .b = &b, .table = s->table}, s->in, s->out);
  for (size_t i = 0; i < s->out.count; i++) w->states[s->out.tensors[i]].computed = true;
  w->r->refused += status == TAUTO_UNSUPPORTED;
  return tauto_refusals_note(&w->r->refusals, status, "node", b.source);
}

tauto_status tauto_lite_evaluate(lite_reader *r, const tauto_builder *b, tauto_flat_table subgraph, lite_ports inputs,
                                 tauto_value *const *given, lite_ports outputs, tauto_value **results) {
  tauto_flat_vector operators = tauto_flat_list(subgraph, LITE_SUBGRAPH_OPERATORS, LITE_OFFSET);
  subgraph_walk w = {.r = r, .tensors = tauto_flat_list(subgraph, LITE_SUBGRAPH_TENSORS, LITE_OFFSET)};
  TAUTO_TRY(spend(r, w.tensors.count + operators.count));
  operator_entry *entries = tauto_arena_alloc(&r->arena, operators.count + 1, sizeof *entries);
  w.states = tauto_arena_alloc(&r->arena, w.tensors.count + 1, sizeof *w.states);
  TAUTO_NEED_MEMORY(entries && w.states);
  for (size_t i = 0; i < inputs.count; i++)
    w.states[inputs.tensors[i]] = (tensor_state){.value = given[i], .given = true, .computed = true};
  for (size_t i = 0; i < outputs.count; i++) w.states[outputs.tensors[i]].needed = true;
  TAUTO_TRY(find_needed(&w, operators, entries));
  for (size_t i = 0; i < operators.count; i++)
    if (entries[i].needed) TAUTO_TRY(read_operator(&w, b, &entries[i]));
  tauto_builder own = *b;
  for (size_t i = 0; i < outputs.count; i++) {
    const tensor_state *s = &w.states[outputs.tensors[i]];
    TAUTO_REQUIRE(!s->value || !tauto_tf_is_complex(s->value->type.dtype), TAUTO_UNSUPPORTED,
                  "complex outputs are not supported");
    TAUTO_REQUIRE(r->depth || !tauto_lite_is_list(tensor_at(&w, outputs.tensors[i])), TAUTO_UNSUPPORTED,
                  "an output that is a list is not supported");
    results[i] = s->computed ? s->value : tauto_lite_seen_constant(r, &own, tensor_at(&w, outputs.tensors[i]), false);
  }
  return own.status;
}
