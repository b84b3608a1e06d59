/* What every model format offers. Readers say what a file means and optimise nothing. */
#pragma once

#include "base/file.h"
#include "graph/graph.h"

/* Where a graph came from. Everything here lives in that graph's arena, or is static. */
typedef struct tauto_origin {
  const struct tauto_format *format;
  const char *description; /* for people, such as "Keras 2.0.8 HDF5" */
  int opset;               /* of an ONNX source, otherwise 0 */
  const void *details;     /* what the format's own writer carries over, such as metadata */
} tauto_origin;

typedef struct tauto_format {
  const char *name;
  /* Judges by content alone. A damaged file of the format should still be claimed, so that `read` can say so. */
  bool (*claims)(tauto_bytes bytes);
  /* Fills an empty graph, which keeps no pointer into `bytes`. `path` is NULL for a model in memory. Everything that is
   * unsupported is named in one message; the caller adds the file's name. */
  tauto_status (*read)(tauto_bytes bytes, const char *path, tauto_graph *graph, tauto_origin *origin);
  /* The names of the operators or layers that `read` knows, one by one and then NULL. */
  const char *(*op_name)(size_t position);
} tauto_format;

extern const tauto_format tauto_format_onnx, tauto_format_keras;
