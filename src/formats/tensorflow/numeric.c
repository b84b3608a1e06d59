/* Handing nodes to the operators of op.h. */
#include "formats/tensorflow/op.h"
#include "formats/tensorflow/reader.h"

int tauto_tf_position_of(const char *op, const char *name, size_t length) {
  static const char *const seconds[] = {"output_true", "value_index", "flow", "lengths", NULL};
  char argument[64];
  if (length >= sizeof argument) return -1;
  snprintf(argument, sizeof argument, "%.*s", (int)length, name);
  return tauto_tf_op_known(op) ? tauto_tf_output_position(op, argument) : tauto_word_index(seconds, argument) >= 0;
}

static void convert_list(const TautoPb__List *list, tauto_tf_attr *attr) {
  if (list->n_s || list->n_f || list->n_b || list->n_type || list->n_shape || list->n_func ||
      list->n_i > TAUTO_COUNT(attr->ints.at))
    return;
  attr->kind = TAUTO_TF_INTS;
  for (size_t i = 0; i < list->n_i; i++) attr->ints.at[attr->ints.count++] = list->i[i];
}

static tauto_status convert(const TautoPb__AttrEntry *entry, tauto_arena *arena, tauto_tf_attr *attr) {
  const TautoPb__Attr *value = entry->value;
  *attr = (tauto_tf_attr){entry->key, TAUTO_TF_OTHER};
  tauto_dtype dtype;
  if (!value) return TAUTO_OK;
  if (value->has_i || value->has_b) {
    *attr = (tauto_tf_attr){entry->key, TAUTO_TF_INT, value->has_i ? value->i : value->b};
  } else if (value->has_f) {
    *attr = (tauto_tf_attr){entry->key, TAUTO_TF_FLOAT, .real = value->f};
  } else if (value->has_type) {
    attr->kind = TAUTO_TF_TYPE;
    attr->integer = tauto_tf_element_type(value->type, &dtype) == TAUTO_OK ? dtype : TAUTO_UNDEFINED;
  } else if (value->has_s && (!value->s.len || !memchr(value->s.data, 0, value->s.len))) {
    attr->kind = TAUTO_TF_TEXT;
    TAUTO_NEED_MEMORY(attr->text = tauto_tf_text(arena, value->s));
  } else if (value->list) {
    convert_list(value->list, attr);
  }
  return TAUTO_OK;
}

/* A node that a fault reaches is still checked, so that everything unsupported is named at once. */
static tauto_status apply(tf_step *s, tauto_arena *arena) {
  const TautoPb__Node *def = s->vertex->def;
  TAUTO_VALID(def, "a value inside a loop is read from outside it");
  tauto_tf_attr *attrs = tauto_arena_alloc(arena, def->n_attrs, sizeof *attrs);
  tauto_value **in = tauto_arena_alloc(arena, (size_t)s->in_count, sizeof(tauto_value *));
  TAUTO_NEED_MEMORY(attrs && in);
  for (size_t i = 0; i < def->n_attrs; i++) TAUTO_TRY(convert(def->attrs[i], arena, &attrs[i]));
  tauto_tf_node node = {def->op, in, s->in_count, attrs, (int)def->n_attrs, s->r->origin};
  if (s->fault || !tauto_tf_op_known(def->op)) return tauto_tf_check(&node);
  for (int i = 0; i < s->in_count; i++)
    TAUTO_REQUIRE(in[i] = s->in[i].tensor, TAUTO_UNSUPPORTED, "%s of a list is not supported", def->op);
  TAUTO_TRY(tauto_tf_apply(&s->b, &node));
  if (!tauto_tf_outputs(s, (size_t)node.out_count)) return s->b.status;
  for (int i = 0; i < node.out_count; i++) s->out[i].tensor = node.out[i];
  return TAUTO_OK;
}

void tauto_tf_read_numeric(tf_step *s) {
  tauto_arena arena = {0};
  tauto_builder_check(&s->b, apply(s, &arena));
  tauto_arena_free(&arena);
}
