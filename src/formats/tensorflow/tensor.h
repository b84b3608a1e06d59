/* TensorFlow's element types, shapes and stored tensors. */
#pragma once

#include "formats/container/protobuf.h"
#include "graph/type.h"
#include "tensorflow.pb-c.h"

enum { TF_UINT8_TYPE = 4, TF_STRING_TYPE = 7, TF_BOOL_TYPE = 10, TF_RESOURCE_TYPE = 20, TF_VARIANT_TYPE = 21 };

/* Bytes as a string; NULL when memory runs out. */
const char *tauto_tf_string(tauto_arena *arena, ProtobufCBinaryData bytes);

/* Refuses the types that tauto does not compute with. */
tauto_status tauto_tf_element_type(int32_t code, tauto_dtype *dtype);
/* The other way round; 0 for a type that tauto does not compute with. */
int32_t tauto_tf_type_code(tauto_dtype dtype);
/* Sets the rank and sizes, with unknown ones where the shape, which may be NULL, leaves them open. */
tauto_status tauto_tf_shape(const TautoPb__Shape *shape, tauto_type *type);
/* Describes a tensor whose sizes must all be given. */
tauto_status tauto_tf_describe(int32_t code, const TautoPb__Shape *shape, tauto_tensor *tensor);
/* Checks that stored booleans are 0 or 1. */
tauto_status tauto_tf_check_booleans(const tauto_tensor *tensor);
/* How many of a described tensor's elements the message spells out. */
size_t tauto_tf_stored_count(const TautoPb__Tensor *stored, const tauto_tensor *tensor);
/* Gives a described tensor its elements. Release it after a failure too. */
tauto_status tauto_tf_fill(const TautoPb__Tensor *stored, tauto_tensor *tensor);
