/* Handing nodes to the operators of op.h. */
#include "formats/tensorflow/attrs.h"
#include "formats/tensorflow/reader.h"

int tauto_tf_position_of(const char *op, const char *name, size_t length) {
  static const char *const seconds[] = {"output_true", "value_index", "flow", "lengths", NULL};
  char argument[64];
  if (length >= sizeof argument) return -1;
  snprintf(argument, sizeof argument, "%.*s", (int)length, name);
  return tauto_tf_op_known(op) ? tauto_tf_output_position(op, argument) : tauto_word_index(seconds, argument) >= 0;
}

/* A node that a fault reaches is still checked, so that everything unsupported is named at once. */
static tauto_status apply(tf_step *s, tauto_arena *arena) {
  const TautoPb__Node *def = s->vertex->def;
  TAUTO_VALID(def, "a value inside a loop is read from outside it");
  tauto_value **in = tauto_arena_alloc(arena, (size_t)s->in_count, sizeof(tauto_value *));
  TAUTO_NEED_MEMORY(in);
  tauto_tf_node node = {.in = in, .in_count = s->in_count, .origin = s->r->origin};
  TAUTO_TRY(tauto_tf_node_from(def, arena, &node));
  if (s->fault || !tauto_tf_op_known(def->op)) return tauto_tf_check(&node);
  for (int i = 0; i < s->in_count; i++)
    TAUTO_REQUIRE(in[i] = s->in[i].tensor, TAUTO_UNSUPPORTED, "%s of a list is not supported", def->op);
  TAUTO_TRY(tauto_tf_apply(&s->b, &node));
  if (!tauto_tf_make_outputs(s, (size_t)node.out_count)) return s->b.status;
  for (int i = 0; i < node.out_count; i++) s->out[i].tensor = node.out[i];
  return TAUTO_OK;
}

void tauto_tf_read_numeric(tf_step *s) {
  tauto_arena arena = {0};
  tauto_builder_check(&s->b, apply(s, &arena));
  tauto_arena_free(&arena);
}
