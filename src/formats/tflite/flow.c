/* Operators that run other subgraphs. */
#include "formats/tflite/reader.h"

static tauto_status evaluate(lite_reader *r, const tauto_builder *b, int64_t index, tauto_value *const *in,
                             int in_count, tauto_value **out, int out_count) {
  tauto_flat_table subgraph = tauto_flat_table_at(r->subgraphs, (size_t)index);
  lite_ports inputs, outputs;
  TAUTO_TRY(tauto_lite_ports(r, subgraph, LITE_INPUTS, &inputs));
  TAUTO_TRY(tauto_lite_ports(r, subgraph, LITE_OUTPUTS, &outputs));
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

/* A StableHLO composite names an operator, and brings a subgraph that spells it out. */
tauto_value *tauto_lite_composite(lite_call *c) {
  enum { SECOND_OPTIONS = 12, DECOMPOSITION = 1 };
  int64_t index = tauto_flat_int(tauto_flat_child(c->table, SECOND_OPTIONS), DECOMPOSITION, 4, 0);
  call(c->r, c->b, index, c->in, c->in_count, c->out, c->out_count);
  return c->out[0];
}

tauto_value *tauto_lite_if(lite_call *c) {
  tauto_builder branches[2] = {tauto_body_new(c->b), tauto_body_new(c->b)};
  for (size_t i = 0; i < 2; i++) {
    call(c->r, &branches[i], lite_int(c, i, 0), c->in + 1, c->in_count - 1, c->out, c->out_count);
    tauto_body_finish(c->b, &branches[i], c->out, c->out_count);
  }
  tauto_node *node = tauto_emit_if(c->b, c->in[0], &branches[0], &branches[1]);
  for (int i = 0; node && i < c->out_count; i++) c->out[i] = node->out[i];
  return c->out[0];
}

/* ---- WHILE ---- */

enum { CONDITION, BODY };

typedef struct {
  lite_call *c;
  tauto_type *types; /* that hold in every iteration */
  bool *changes;
  tauto_value **now, **next, **results;
} loop;

static tauto_value *goes_on(const loop *l, tauto_builder *b, tauto_value *const *values) {
  tauto_value *answer = NULL;
  call(l->c->r, b, lite_int(l->c, CONDITION, 0), values, l->c->in_count, &answer, 1);
  return answer && answer->type.rank ? tauto_emit_reshape(b, answer, NULL, 0) : answer;
}

/* Gives up what an iteration has proved false of one value; returns whether there was anything. */
static bool revise(const loop *l, int at) {
  tauto_type *type = &l->types[at];
  const tauto_type *seen = &l->next[at]->type;
  bool revised = !l->changes[at] && l->next[at] != l->now[at];
  l->changes[at] |= revised;
  if (type->rank >= 0 && type->rank != seen->rank) type->rank = TAUTO_UNKNOWN_RANK, revised = true;
  for (int axis = 0; axis < type->rank; axis++) {
    if (tauto_dim_is_unknown(type->dims[axis]) || tauto_dim_equal(type->dims[axis], seen->dims[axis])) continue;
    type->dims[axis] = tauto_dim_unknown();
    revised = true;
  }
  return revised;
}

/* Operators build on the sizes that they see, so the body is built again until its assumptions hold. */
static tauto_builder build_body(const loop *l) {
  lite_call *c = l->c;
  for (;;) {
    tauto_builder body = tauto_body_new(c->b);
    tauto_body_input(&body, NULL);
    tauto_body_input(&body, NULL);
    for (int i = 0; i < c->in_count; i++) l->now[i] = l->changes[i] ? tauto_body_input(&body, &l->types[i]) : c->in[i];
    if (!call(c->r, &body, lite_int(c, BODY, 0), l->now, c->in_count, l->next, c->in_count)) return body;
    bool revised = false;
    for (int i = 0; i < c->in_count; i++) revised |= revise(l, i);
    if (!revised) return body;
  }
}

tauto_value *tauto_lite_while(lite_call *c) {
  size_t count = (size_t)c->in_count;
  if (c->out_count != c->in_count) return LITE_INVALID(c, "WHILE has other outputs than inputs");
  tauto_arena *arena = &c->r->arena;
  loop l = {c, tauto_arena_alloc(arena, count, sizeof *l.types), tauto_arena_alloc(arena, count, sizeof(bool)),
            tauto_arena_alloc(arena, 3 * count + 1, sizeof(tauto_value *))};
  if (!l.types || !l.changes || !l.now) return tauto_builder_fail(c->b, TAUTO_NO_MEMORY, "out of memory");
  l.next = l.now + count;
  l.results = l.next + count;
  tauto_value *starts = goes_on(&l, c->b, c->in);
  if (!starts) return NULL;
  for (size_t i = 0; i < count; i++) l.types[i] = c->in[i]->type;
  tauto_builder body = build_body(&l);
  l.results[0] = goes_on(&l, &body, l.next);
  int carried = 0;
  for (size_t i = 0; i < count; i++)
    if (l.changes[i]) l.now[carried++] = c->in[i], l.results[carried] = l.next[i];
  tauto_body_finish(c->b, &body, l.results, carried + 1);
  tauto_node *node = tauto_emit_loop(c->b, NULL, starts, l.now, carried, &body);
  for (size_t i = 0, at = 0; node && i < count; i++) c->out[i] = l.changes[i] ? node->out[at++] : c->in[i];
  return c->out[0];
}
