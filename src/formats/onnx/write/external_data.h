/* The file beside a model that holds its weights. */
#pragma once

#include "graph/graph.h"

/* The weights of a graph as they lie in that file. Starts zeroed. */
typedef struct tauto_onnx_data {
  const char *path, *name; /* These are NULL if the weights stay within the model. */
  TAUTO_LIST(struct tauto_onnx_part *) parts;
  tauto_map by_memory; /* Tensors that share their memory share a part. */
  size_t size;
  tauto_arena arena;
} tauto_onnx_data;

/* Plans a file beside `model_path` if that is `asked` for, or the model would be too large. Its name holds a digest of
 * its contents, so that it never takes the place of what an earlier model needs. */
tauto_status tauto_onnx_data_plan(const tauto_graph *graph, const char *model_path, bool asked, tauto_onnx_data *data);
/* Writes the planned file whole or not at all. */
tauto_status tauto_onnx_data_write(tauto_onnx_data *data);
/* Gives a tensor's place in the file, or returns false if it stays within the model. `data` may be NULL. */
bool tauto_onnx_data_find(const tauto_onnx_data *data, const tauto_tensor *tensor, size_t *offset);
void tauto_onnx_data_free(tauto_onnx_data *data);
