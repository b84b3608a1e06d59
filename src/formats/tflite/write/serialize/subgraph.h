/* One subgraph of a file while it is built: its tensors and its operators. */
#pragma once

#include "formats/tflite/write/serialize/buffers.h"
#include "formats/tflite/write/serialize/file.h"

/* All but the first two fields start zeroed. */
typedef struct lite_subgraph {
  lite_file *file;
  const lite_buffers *buffers;
  lite_tables tensors, operators;
  tauto_map names; /* These are taken. */
} lite_subgraph;

/* Positions of tensors, where -1 stands for an omitted one. */
typedef struct {
  const int32_t *items;
  size_t count;
} lite_indices;

/* What the file says of a tensor. Only the type is required. */
typedef struct {
  const tauto_type *type; /* One without an element type is that of a variable's handle. */
  const char *name;
  const tauto_tensor *constant;
  const lite_scale *scale;
} lite_tensor;

/* Adds a tensor, and gives its position. */
int32_t tauto_lite_add_tensor(lite_subgraph *subgraph, lite_tensor tensor);
/* Takes a name that no other tensor of the subgraph has, which is `wanted` or starts with it. NULL stays NULL. */
const char *tauto_lite_take_name(lite_subgraph *subgraph, const char *wanted);
/* Adds the table of an operator's options, if it has any. */
tauto_flat_ref tauto_lite_add_options(lite_file *file, int code, const double *options);
/* Appends an operator. */
void tauto_lite_add_operator(lite_subgraph *subgraph, lite_operator_code code, tauto_flat_ref options, lite_indices in,
                             lite_indices out);
/* Stores the subgraph at the position that was reserved for it, and frees its lists. */
void tauto_lite_finish_subgraph(lite_subgraph *subgraph, size_t position, const char *name, lite_indices in,
                                lite_indices out);
