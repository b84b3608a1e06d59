/* Protocol buffers through protobuf-c, made safe for untrusted files. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/memory.h"
#include "base/os/file.h"

/* Owns an unpacked message and all that it points to. Starts zeroed. */
typedef struct tauto_protobuf {
  void *message;
  tauto_arena small;
  TAUTO_LIST(tauto_blob *) large;
  size_t budget;
  tauto_status failure;
  tauto_bytes source;
  size_t copied; /* since the source was last paged out */
} tauto_protobuf;

/* One field of a packed message. */
typedef struct tauto_wire_field {
  uint32_t number;
  ProtobufCWireType wire_type;
  uint64_t value;   /* of a varint, or the declared length */
  tauto_bytes body; /* shorter than declared if the message is cut off */
} tauto_wire_field;

/* Takes a varint off `rest`; false if it is malformed. */
bool tauto_protobuf_varint(tauto_bytes *rest, uint64_t *value);
/* Takes the first field off `rest`; false if there is none, or it is malformed. */
bool tauto_protobuf_next(tauto_bytes *rest, tauto_wire_field *field);

/* The message keeps no pointer into `bytes`. Free it after a failure too. */
tauto_status tauto_protobuf_unpack(tauto_protobuf *protobuf, const ProtobufCMessageDescriptor *descriptor,
                                   tauto_bytes bytes);
void tauto_protobuf_free(tauto_protobuf *protobuf);

/* The contents of an unpacked bytes or repeated field as a blob of the caller's. Large ones are shared, not copied. */
tauto_blob *tauto_protobuf_share(void *data, size_t size);

/* Streams the message, so that large fields are never copied. */
tauto_status tauto_protobuf_write(const ProtobufCMessage *message, FILE *file);
