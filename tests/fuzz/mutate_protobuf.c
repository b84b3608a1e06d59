/* Changes one field of a packed message, at any depth, and mends the lengths around it. */
#include "formats/container/protobuf.h"
#include "mutate.h"

enum { MOST_PLACES = 20000, MOST_DEPTH = 40, LONGEST_VARINT = 10, LONGEST_TEXT = 300 };

/* A field, or an element of a packed list, which has no key. */
typedef struct place {
  const ProtobufCMessageDescriptor *message;
  const ProtobufCFieldDescriptor *field;
  const uint8_t *start, *after_key, *body, *end;
  tauto_wire_field wire;
  const struct place *parent;
} place;

typedef struct {
  place at[MOST_PLACES];
  size_t count;
} places;

static bool holds_varints(ProtobufCType type) {
  return type == PROTOBUF_C_TYPE_INT32 || type == PROTOBUF_C_TYPE_INT64 || type == PROTOBUF_C_TYPE_UINT32 ||
         type == PROTOBUF_C_TYPE_UINT64 || type == PROTOBUF_C_TYPE_BOOL || type == PROTOBUF_C_TYPE_ENUM;
}

static void gather_elements(places *all, const place *list) {
  for (tauto_bytes rest = list->wire.body; all->count < MOST_PLACES; all->count++) {
    place *p = &all->at[all->count];
    *p = (place){NULL, list->field, rest.data, rest.data, rest.data, .parent = list};
    if (!tauto_protobuf_varint(&rest, &p->wire.value)) return;
    p->end = rest.data;
  }
}

static void gather(places *all, const ProtobufCMessageDescriptor *message, tauto_bytes rest, const place *parent,
                   int depth) {
  while (all->count < MOST_PLACES && depth < MOST_DEPTH) {
    place p = {message, .start = rest.data, .parent = parent};
    tauto_bytes after_key = rest;
    if (!tauto_protobuf_varint(&after_key, &(uint64_t){0}) || !tauto_protobuf_next(&rest, &p.wire)) return;
    if (!(p.field = protobuf_c_message_descriptor_get_field(message, p.wire.number))) continue;
    p.after_key = after_key.data;
    p.body = p.wire.body.data ? p.wire.body.data : p.after_key;
    p.end = rest.data;
    const place *kept = memcpy(&all->at[all->count++], &p, sizeof p);
    if (p.wire.wire_type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED) continue;
    if (p.field->type == PROTOBUF_C_TYPE_MESSAGE) gather(all, p.field->descriptor, p.wire.body, kept, depth + 1);
    if (holds_varints(p.field->type)) gather_elements(all, kept);
  }
}

static tauto_bytes varint(uint64_t value, uint8_t bytes[LONGEST_VARINT]) {
  size_t size = 0;
  for (; value >= 0x80; value >>= 7) bytes[size++] = (uint8_t)(value | 0x80);
  bytes[size] = (uint8_t)value;
  return (tauto_bytes){bytes, size + 1};
}

/* Puts `with` in place of the bytes from `from` to `to`, which lie in the body of `within`. */
static bool splice(mutation *m, const place *within, const uint8_t *from, const uint8_t *to, tauto_bytes with) {
  uint8_t length[LONGEST_VARINT];
  if (m->size + with.size + MOST_DEPTH * sizeof length > m->room) return false;
  for (size_t before = m->size;; within = within->parent) {
    memmove((uint8_t *)from + with.size, to, (size_t)(m->data + m->size - to));
    if (with.size) memcpy((uint8_t *)from, with.data, with.size);
    m->size += with.size - (size_t)(to - from);
    if (!within) return true;
    with = varint(within->wire.body.size + m->size - before, length);
    from = within->after_key;
    to = within->body;
  }
}

typedef enum { SAME_FIELD, SAME_MESSAGE, SAME_TYPE } likeness;

static const place *borrow(mutation *m, const places *donor, const place *like, likeness how) {
  const place *chosen = NULL;
  for (size_t i = 0, seen = 0; i < donor->count; i++) {
    const place *p = &donor->at[i];
    bool suits = how == SAME_TYPE ? p->field->type == like->field->type
                                  : p->message == like->message && (how == SAME_MESSAGE || p->field == like->field);
    if (suits && !mutation_pick(m, ++seen)) chosen = p;
  }
  return chosen;
}

static tauto_bytes whole(const place *p) { return (tauto_bytes){p->start, (size_t)(p->end - p->start)}; }

static bool change_text(mutation *m, const place *p, const places *donor) {
  uint8_t text[LONGEST_TEXT];
  const char *op = mutated_operator(m, p->wire.body);
  if (op) return splice(m, p, p->body, p->end, (tauto_bytes){(const uint8_t *)op, strlen(op)});
  const place *other = borrow(m, donor, p, SAME_TYPE);
  if (other && mutation_pick(m, 3)) return splice(m, p, p->body, p->end, other->wire.body);
  size_t size = tauto_min_size(p->wire.body.size, sizeof text);
  memcpy(text, p->body, size);
  return splice(m, p, p->body, p->end, (tauto_bytes){text, LLVMFuzzerMutate(text, size, sizeof text)});
}

static bool change_value(mutation *m, const place *p, const places *donor) {
  uint8_t number[LONGEST_VARINT];
  if (p->wire.wire_type == PROTOBUF_C_WIRE_TYPE_VARINT)
    return splice(m, p->parent, p->body, p->end, varint(mutated_integer(m, (int64_t)p->wire.value), number));
  ProtobufCType type = p->field->type;
  bool text = type == PROTOBUF_C_TYPE_STRING || (type == PROTOBUF_C_TYPE_BYTES && !mutation_pick(m, 4));
  if (text && p->wire.wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED) return change_text(m, p, donor);
  mutate_element(m, (uint8_t *)p->body, p->wire.body.size);
  return true;
}

bool mutate_protobuf(mutation *m) {
  static places own, donor;
  own.count = donor.count = 0;
  gather(&own, m->message, (tauto_bytes){m->data, m->size}, NULL, 0);
  gather(&donor, m->message, m->donor, NULL, 0);
  if (!own.count) return false;
  const place *p = &own.at[mutation_pick(m, own.count)];
  size_t way = mutation_pick(m, p->field->type == PROTOBUF_C_TYPE_MESSAGE ? 4 : 12);
  if (way > 3) return change_value(m, p, &donor);
  if (way == 0) return splice(m, p->parent, p->start, p->end, (tauto_bytes){0});
  const place *other = borrow(m, &donor, p, way == 3 ? SAME_MESSAGE : SAME_FIELD);
  return other && splice(m, p->parent, way == 1 ? p->start : p->end, p->end, whole(other));
}
