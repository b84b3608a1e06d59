/* A TFLite file while it is built: the lists that all its subgraphs share. Failures stick to `flat`. */
#pragma once

#include "formats/container/flatbuffer_builder.h"
#include "formats/tflite/write/core/written.h"

typedef TAUTO_LIST(tauto_flat_ref) lite_tables;

/* An entry of the model's operator codes. */
typedef struct {
  int code, version;
} lite_operator_code;

/* It starts zeroed. */
typedef struct lite_file {
  tauto_flat_builder flat;
  tauto_arena arena;
  TAUTO_LIST(lite_operator_code) codes;
  lite_tables subgraphs;
} lite_file;

/* Gives the position of an operator among the codes. All its nodes share the highest version that one needs. */
int64_t tauto_lite_code_index(lite_file *file, int code, int version);
/* Gives the position of a subgraph whose table is yet to be stored. */
size_t tauto_lite_reserve_subgraph(lite_file *file);
/* Appends a table to a list. */
void tauto_lite_append(lite_file *file, lite_tables *list, tauto_flat_ref table);
/* Gives memory that lasts as long as the file, or NULL. */
void *tauto_lite_allocate(lite_file *file, size_t count, size_t size);
void tauto_lite_file_free(lite_file *file);
