/* Operators that run other subgraphs. */
#include "formats/tflite/read/core/resources.h"
#include "formats/tflite/read/core/subgraph.h"
#include "formats/tflite/read/operators/lists.h"
#include "formats/tflite/read/operators/tables.h"
#include "ops/control/flow.h"

static tauto_status evaluate(lite_reader *r, const tauto_builder *b, int64_t index, tauto_value *const *in,
                             int in_count, tauto_value **out, int out_count) {
  tauto_flat_table subgraph = tauto_flat_table_at(r->subgraphs, (size_t)index);
  lite_ports inputs, outputs;
  TAUTO_TRY(tauto_lite_ports(r, subgraph, LITE_SUBGRAPH_INPUTS, &inputs));
  TAUTO_TRY(tauto_lite_ports(r, subgraph, LITE_SUBGRAPH_OUTPUTS, &outputs));
  TAUTO_VALID(inputs.count == (size_t)in_count && outputs.count == (size_t)out_count,
              "subgraph %lld has other inputs or outputs than its caller", (long long)index);
  for (int i = 0; i < in_count; i++) TAUTO_VALID(in[i], "input %d is omitted", i);
  TAUTO_VALID(r->depth < TAUTO_MOST_NESTING, "subgraphs nest more than %d deep", TAUTO_MOST_NESTING);
  r->depth++;
  tauto_status status = tauto_lite_evaluate(r, b, subgraph, inputs, in, outputs, out);
  r->depth--;
  TAUTO_TRY(status);
  for (int i = 0; i < out_count; i++) TAUTO_REQUIRE(out[i], TAUTO_UNSUPPORTED, "its subgraph is not supported");
  return TAUTO_OK;
}

static bool call(lite_reader *r, tauto_builder *b, int64_t index, tauto_value *const *in, int in_count,
                 tauto_value **out, int out_count) {
  return b->status == TAUTO_OK && tauto_builder_check(b, evaluate(r, b, index, in, in_count, out, out_count));
}

/* A StableHLO composite names an operator, and brings a subgraph that decomposes it. */
static tauto_value *read_composite(lite_call *c) {
  tauto_flat_table options = tauto_flat_child(c->table, LITE_OPERATOR_BUILTIN_OPTIONS_2);
  int64_t index = tauto_flat_int(options, LITE_COMPOSITE_DECOMPOSITION_SUBGRAPH_INDEX, LITE_INT, 0);
  call(c->r, c->b, index, c->in, c->in_count, c->out, c->out_count);
  return c->out[0];
}

/* ---- Resource variables, which branches and loops carry behind their own values ---- */

/* Gives the number of variables. Any that a subgraph adds to them has no value, and cannot get one there. */
static size_t keep_resources(lite_call *c) {
  for (size_t i = 0; i < c->r->resources.count; i++) tauto_lite_keep_resource(c->r, c->b, c->r->resources.items[i]);
  return c->r->resources.count;
}

static void get_resources(const lite_reader *r, tauto_value **values, size_t count) {
  for (size_t i = 0; i < count; i++) values[i] = r->resources.items[i]->value;
}

static void set_resources(const lite_reader *r, tauto_value *const *values, size_t count) {
  for (size_t i = 0; i < count; i++) r->resources.items[i]->value = values[i];
}

static tauto_value **new_values(const lite_call *c, size_t count) {
  return tauto_builder_need(c->b, tauto_arena_alloc(&c->r->arena, count + 1, sizeof(tauto_value *)));
}

/* ---- IF ---- */

static tauto_value *read_if(lite_call *c) {
  static const size_t fields[] = {LITE_IF_THEN_SUBGRAPH_INDEX, LITE_IF_ELSE_SUBGRAPH_INDEX};
  size_t own = (size_t)c->out_count, variables = keep_resources(c);
  tauto_value **before = new_values(c, variables);
  tauto_value **results[] = {new_values(c, own + variables), new_values(c, own + variables)};
  size_t *changed = tauto_builder_need(c->b, tauto_arena_alloc(&c->r->arena, variables + 1, sizeof *changed));
  if (!before || !results[0] || !results[1] || !changed) return NULL;
  get_resources(c->r, before, variables);
  tauto_builder branches[2] = {tauto_body_new(c->b), tauto_body_new(c->b)};
  for (size_t i = 0; i < 2; i++) {
    call(c->r, &branches[i], tauto_lite_int(c, fields[i], 0), c->in + 1, c->in_count - 1, results[i], c->out_count);
    get_resources(c->r, results[i] + own, variables);
    set_resources(c->r, before, variables);
    tauto_builder_check(c->b, branches[i].status);
  }
  size_t count = own;
  for (size_t v = 0; v < variables; v++) {
    if (results[0][own + v] == before[v] && results[1][own + v] == before[v]) continue;
    for (size_t i = 0; i < 2; i++) results[i][count] = results[i][own + v];
    changed[count++ - own] = v;
  }
  if (!count) return NULL;
  for (size_t i = 0; i < 2; i++) tauto_body_finish(c->b, &branches[i], results[i], (int)count);
  tauto_node *node = tauto_emit_if(c->b, c->in[0], &branches[0], &branches[1]);
  for (size_t i = 0; node && i < count; i++)
    *(i < own ? &c->out[i] : &c->r->resources.items[changed[i - own]]->value) = node->out[i];
  return c->out[0];
}

/* ---- WHILE ---- */

typedef struct {
  lite_call *c;
  size_t own, count; /* the operator's values, and those with the variables behind them */
  tauto_type *types; /* that hold in every iteration */
  bool *changes;
  tauto_value **first, **now, **next, **results;
} while_loop;

static tauto_value *goes_on(const while_loop *l, tauto_builder *b, tauto_value *const *values) {
  lite_call *c = l->c;
  tauto_value *answer = NULL;
  call(c->r, b, tauto_lite_int(c, LITE_WHILE_COND_SUBGRAPH_INDEX, 0), values, c->in_count, &answer, 1);
  for (size_t i = l->own; answer && i < l->count; i++)
    if (c->r->resources.items[i - l->own]->value != values[i])
      return LITE_REFUSE(c, "whose condition changes a variable");
  return answer && answer->type.rank ? tauto_emit_reshape(b, answer, NULL, 0) : answer;
}

/* Gives up what an iteration has proved false of one value; returns whether there was anything. */
static bool revise(const while_loop *l, size_t at) {
  tauto_value *ranked = at < l->own ? tauto_lite_list_like(l->c->b, l->first[at], &l->next[at]->type) : NULL;
  if (ranked && ranked != l->first[at]) {
    l->first[at] = ranked;
    l->types[at] = ranked->type;
    return true;
  }
  bool starts_changing = !l->changes[at] && l->next[at] != l->now[at];
  l->changes[at] |= starts_changing;
  return tauto_type_forget_differences(&l->types[at], &l->next[at]->type) || starts_changing;
}

/* Operators build on the sizes that they see, so the body is built again until its assumptions hold. */
static tauto_builder build_body(const while_loop *l) {
  lite_call *c = l->c;
  for (;;) {
    tauto_builder body = tauto_body_new(c->b);
    tauto_body_input(&body, NULL);
    tauto_body_input(&body, NULL);
    for (size_t i = 0; i < l->count; i++)
      l->now[i] = l->changes[i] ? tauto_body_input(&body, &l->types[i]) : l->first[i];
    set_resources(c->r, l->now + l->own, l->count - l->own);
    if (!call(c->r, &body, tauto_lite_int(c, LITE_WHILE_BODY_SUBGRAPH_INDEX, 0), l->now, c->in_count, l->next,
              c->in_count))
      return body;
    get_resources(c->r, l->next + l->own, l->count - l->own);
    bool revised = false;
    for (size_t i = 0; i < l->count; i++) revised |= l->next[i] && revise(l, i);
    if (!revised) return body;
  }
}

/* Leaves the values after the loop in place of the first ones. */
static void emit_loop(const while_loop *l, tauto_value *starts) {
  tauto_builder body = build_body(l);
  l->results[0] = goes_on(l, &body, l->next);
  int carried = 0;
  for (size_t i = 0; i < l->count; i++)
    if (l->changes[i]) l->now[carried++] = l->first[i], l->results[carried] = l->next[i];
  tauto_body_finish(l->c->b, &body, l->results, carried + 1);
  tauto_node *node = tauto_emit_loop(l->c->b, NULL, starts, l->now, carried, &body);
  for (size_t i = 0, at = 0; node && i < l->count; i++)
    if (l->changes[i]) l->first[i] = node->out[at++];
}

static tauto_value *read_while(lite_call *c) {
  if (c->out_count != c->in_count) return LITE_INVALID(c, "WHILE has other outputs than inputs");
  size_t own = (size_t)c->in_count, count = own + keep_resources(c);
  tauto_arena *arena = &c->r->arena;
  while_loop l = {.c = c,
                  .own = own,
                  .count = count,
                  .types = tauto_arena_alloc(arena, count, sizeof *l.types),
                  .changes = tauto_arena_alloc(arena, count, sizeof(bool)),
                  .first = new_values(c, 4 * count)};
  if (!l.types || !l.changes || !l.first) return tauto_builder_fail(c->b, TAUTO_NO_MEMORY, "out of memory");
  l.now = l.first + count;
  l.next = l.now + count;
  l.results = l.next + count;
  memcpy(l.first, c->in, own * sizeof(tauto_value *));
  get_resources(c->r, l.first + own, count - own);
  tauto_value *starts = goes_on(&l, c->b, l.first);
  if (!starts) return NULL;
  for (size_t i = 0; i < count; i++)
    if (l.first[i]) l.types[i] = l.first[i]->type;
  emit_loop(&l, starts);
  set_resources(c->r, l.first + own, count - own);
  memcpy(c->out, l.first, own * sizeof(tauto_value *));
  return c->out[0];
}

const lite_operator tauto_lite_control_flow[] = {
    {LITE_BUILTIN(IF), .read = read_if, .least_inputs = 1, LITE_OPTIONS(IF), .scales = LITE_IGNORES_SCALES},
    {LITE_BUILTIN(STABLEHLO_COMPOSITE), .read = read_composite, .scales = LITE_IGNORES_SCALES},
    {LITE_BUILTIN(WHILE), .read = read_while, .least_inputs = 1, LITE_OPTIONS(WHILE), .scales = LITE_IGNORES_SCALES},
    {0},
};
