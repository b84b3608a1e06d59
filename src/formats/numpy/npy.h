/* NumPy's .npy format: a header in Python's syntax, then the elements. */
#pragma once

#include "base/os/file.h"
#include "graph/tensor.h"

bool tauto_npy_claims(tauto_bytes bytes);

/* Gives a row-major tensor in the machine's byte order. If the bytes lie in `blob`, which may be NULL, and need no
 * rearranging, the tensor shares it. */
tauto_status tauto_npy_read(tauto_bytes bytes, tauto_blob *blob, tauto_tensor *tensor);

/* Describes the array of a file of `size` bytes from its `head`, and says where the elements start. That is 0 if they
 * need rearranging, which only tauto_npy_read does. */
tauto_status tauto_npy_locate(tauto_bytes head, size_t size, tauto_tensor *tensor, size_t *start);

/* What goes before a tensor's bytes, exactly as NumPy writes it. */
typedef struct tauto_npy_header {
  size_t size;
  char chars[448];
} tauto_npy_header;

tauto_status tauto_npy_header_of(const tauto_tensor *tensor, tauto_npy_header *header);
