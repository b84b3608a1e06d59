#include "formats/container/protobuf.h"

#include <errno.h>
#include <string.h>

#include "base/numbers.h"

/* protobuf-c recurses for each level. Google's own parsers stop at the same depth. */
enum { MOST_DEPTH = 100, SMALLEST_BLOB = 4096, MEGABYTE = 1 << 20, PAGE_OUT_AFTER = 4 * MEGABYTE };

static const size_t largest_message = INT32_MAX;

static void skip(tauto_bytes *bytes, size_t count) {
  *bytes = (tauto_bytes){.data = bytes->data + count, .size = bytes->size - count};
}

bool tauto_protobuf_varint(tauto_bytes *rest, uint64_t *value) {
  *value = 0;
  for (size_t i = 0; i < 10 && i < rest->size; i++) {
    *value |= (uint64_t)(rest->data[i] & 0x7F) << (7 * i);
    if (rest->data[i] & 0x80) continue;
    skip(rest, i + 1);
    return true;
  }
  return false;
}

bool tauto_protobuf_next(tauto_bytes *rest, tauto_wire_field *field) {
  uint64_t key;
  if (!tauto_protobuf_varint(rest, &key) || key < 8 || key > UINT32_MAX) return false;
  *field = (tauto_wire_field){.number = (uint32_t)(key >> 3), .wire_type = (ProtobufCWireType)(key & 7)};
  switch (field->wire_type) {
    case PROTOBUF_C_WIRE_TYPE_VARINT: return tauto_protobuf_varint(rest, &field->value);
    case PROTOBUF_C_WIRE_TYPE_32BIT: field->value = 4; break;
    case PROTOBUF_C_WIRE_TYPE_64BIT: field->value = 8; break;
    default:
      if (field->wire_type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED || !tauto_protobuf_varint(rest, &field->value))
        return false;
  }
  field->body = (tauto_bytes){.data = rest->data, .size = tauto_min_size(field->value, rest->size)};
  skip(rest, field->body.size);
  return true;
}

/* Finds what protobuf-c would overflow the stack on, cut short without a word, or refuse without saying why. */
static tauto_status scan(const ProtobufCMessageDescriptor *descriptor, tauto_bytes rest, int depth) {
  TAUTO_REQUIRE(depth <= MOST_DEPTH, TAUTO_BAD_MODEL, "messages are nested more than %d deep", MOST_DEPTH);
  while (rest.size) {
    tauto_wire_field field;
    TAUTO_REQUIRE(tauto_protobuf_next(&rest, &field), TAUTO_BAD_MODEL,
                  "the file is damaged or truncated: a field of a %s is malformed", descriptor->short_name);
    if (field.wire_type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED) continue;
    TAUTO_REQUIRE(field.body.size == field.value, TAUTO_BAD_MODEL, "the file is %s: a field of a %s runs past its end",
                  depth ? "damaged" : "truncated", descriptor->short_name);
    const ProtobufCFieldDescriptor *known = protobuf_c_message_descriptor_get_field(descriptor, field.number);
    if (known && known->type == PROTOBUF_C_TYPE_MESSAGE) TAUTO_TRY(scan(known->descriptor, field.body, depth + 1));
    if (known && known->type == PROTOBUF_C_TYPE_STRING)
      TAUTO_REQUIRE(!memchr(field.body.data, 0, field.body.size), TAUTO_BAD_MODEL,
                    "the file is damaged: the %s of a %s holds a zero byte", known->name, descriptor->short_name);
  }
  return TAUTO_OK;
}

/* protobuf-c copies each field into the memory that it gets here. The file leaves memory as that goes on, so that the
 * weights are never there twice. It does so before a large field too, since scanning may have brought all of it in. */
static void *allocate_large(tauto_protobuf *protobuf, size_t size) {
  if (protobuf->copied + size >= PAGE_OUT_AFTER) {
    tauto_file_page_out(protobuf->source);
    protobuf->copied = 0;
  }
  protobuf->copied += size;
  tauto_blob *blob = tauto_blob_new(size);
  if (blob && TAUTO_PUSH(protobuf->large, blob)) return tauto_blob_data(blob);
  tauto_blob_release(blob);
  return NULL;
}

static void *allocate(void *context, size_t size) {
  tauto_protobuf *protobuf = context;
  if (size > protobuf->budget) {
    protobuf->failure =
        tauto_fail(TAUTO_BAD_MODEL, "the file unpacks to far more memory than a model of its size does");
    return NULL;
  }
  protobuf->budget -= size;
  void *memory = size < SMALLEST_BLOB ? tauto_arena_alloc(&protobuf->small, 1, size) : allocate_large(protobuf, size);
  if (!memory) protobuf->failure = tauto_no_memory();
  return memory;
}

static void free_later(void *context, void *memory) {}

tauto_status tauto_protobuf_unpack(tauto_protobuf *protobuf, const ProtobufCMessageDescriptor *descriptor,
                                   tauto_bytes bytes) {
  TAUTO_REQUIRE(bytes.size <= largest_message, TAUTO_UNSUPPORTED, "the file is larger than protobuf's limit of 2 GB");
  TAUTO_TRY(scan(descriptor, bytes, 0));
  /* A packed integer grows eightfold at most. Structure grows more, but no model has very much of it. */
  protobuf->budget = MEGABYTE + 8 * bytes.size + tauto_min_size(32 * bytes.size, (size_t)512 * MEGABYTE);
  protobuf->source = bytes;
  ProtobufCAllocator allocator = {.alloc = allocate, .free = free_later, .allocator_data = protobuf};
  protobuf->message = protobuf_c_message_unpack(descriptor, &allocator, bytes.size, bytes.data);
  TAUTO_TRY(protobuf->failure);
  TAUTO_REQUIRE(protobuf->message, TAUTO_BAD_MODEL, "the file is damaged: a field has the wrong type or length");
  return TAUTO_OK;
}

void tauto_protobuf_free(tauto_protobuf *protobuf) {
  for (size_t i = 0; i < protobuf->large.count; i++) tauto_blob_release(protobuf->large.items[i]);
  tauto_free(protobuf->large.items);
  tauto_arena_free(&protobuf->small);
  *protobuf = (tauto_protobuf){0};
}

tauto_blob *tauto_protobuf_share(void *data, size_t size) {
  if (size >= SMALLEST_BLOB) return tauto_blob_retain(tauto_blob_of(data));
  tauto_blob *copy = tauto_blob_new(size);
  if (copy && size) memcpy(tauto_blob_data(copy), data, size);
  return copy;
}

typedef struct {
  ProtobufCBuffer base;
  FILE *file;
  int error;
} file_buffer;

static void append(ProtobufCBuffer *base, size_t size, const uint8_t *data) {
  file_buffer *buffer = (file_buffer *)base;
  if (size && !buffer->error && fwrite(data, 1, size, buffer->file) != size) buffer->error = errno ? errno : EIO;
}

tauto_status tauto_protobuf_write(const ProtobufCMessage *message, FILE *file) {
  TAUTO_REQUIRE(protobuf_c_message_get_packed_size(message) <= largest_message, TAUTO_UNSUPPORTED,
                "the model is larger than protobuf's limit of 2 GB");
  file_buffer buffer = {.base = {append}, .file = file, .error = 0};
  protobuf_c_message_pack_to_buffer(message, &buffer.base);
  TAUTO_REQUIRE(!buffer.error, TAUTO_IO_ERROR, "cannot write: %s", strerror(buffer.error));
  return TAUTO_OK;
}
