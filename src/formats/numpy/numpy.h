/* Files of arrays: a .npy holds one, and a .npz is a zip archive of named ones. */
#pragma once

#include "formats/container/zip.h"
#include "graph/tensor.h"

/* Starts zeroed, and owns its tensors. */
typedef struct tauto_named_tensors {
  size_t count;
  const char **names; /* the one array of a .npy has the name NULL */
  tauto_tensor *tensors;
  tauto_arena arena;
} tauto_named_tensors;

/* Gives an empty list `count` blank entries. */
tauto_status tauto_named_tensors_reserve(tauto_named_tensors *list, size_t count);
void tauto_named_tensors_free(tauto_named_tensors *list);

/* Tells the two kinds apart by content. The caller frees the list after a failure too. */
tauto_status tauto_numpy_read(tauto_bytes bytes, tauto_named_tensors *list);

/* Opens bytes that are no .npy file as a .npz. */
tauto_status tauto_npz_open(tauto_bytes bytes, tauto_zip **zip);
/* The name of an entry's array, or NULL when memory runs out. */
const char *tauto_npz_array_name(tauto_arena *arena, const tauto_zip *zip, size_t entry);
/* Reads the whole of that array. */
tauto_status tauto_npz_read_entry(const tauto_zip *zip, size_t entry, tauto_tensor *tensor);

/* Writes a .npz, or a .npy of a `single` array. The same arrays give the same bytes. */
tauto_status tauto_numpy_write(const char *path, bool single, const tauto_named_tensors *list);
