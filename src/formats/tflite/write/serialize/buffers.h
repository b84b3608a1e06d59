/* The buffers that hold a file's constants. Equal bytes are stored once. Small buffers lie among the tables. Large ones
 * follow those, as the file's tail, so that they are never copied in memory. */
#pragma once

#include <stdio.h>

#include "formats/container/flatbuffer_builder.h"
#include "graph/graph.h"

/* It starts zeroed. */
typedef struct lite_buffers {
  TAUTO_LIST(tauto_bytes) list; /* A file numbers these from 1, since its buffer 0 is empty. */
  tauto_map by_contents, by_tensor;
  size_t tail; /* The large buffers take so many bytes. */
} lite_buffers;

/* Lists the constants of a graph and its bodies, and the initial values of its state. */
tauto_status tauto_lite_collect_buffers(lite_buffers *buffers, const tauto_graph *graph);
/* Gives the number of the buffer of one of those, which is 0 if it has no elements. */
int64_t tauto_lite_buffer_of(const lite_buffers *buffers, const tauto_tensor *tensor);
/* Adds the list of buffers. The tail is part of the FlatBuffer if `tail_at` is 0, and otherwise lies outside it, at
 * that position in the file. */
tauto_flat_ref tauto_lite_add_buffers(tauto_flat_builder *flat, const lite_buffers *buffers, size_t tail_at);
/* Writes the tail. The caller checks the stream for errors. */
void tauto_lite_write_tail(const lite_buffers *buffers, FILE *stream);
void tauto_lite_buffers_free(lite_buffers *buffers);
