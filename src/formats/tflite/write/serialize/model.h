/* Writes a lowered graph as a TFLite file. */
#pragma once

#include <stdio.h>

#include "base/os/file.h"
#include "graph/graph.h"

/* What goes into a file. */
typedef struct lite_model {
  const tauto_graph *graph;
  bool weights_outside; /* The large buffers lie behind the FlatBuffer, as they do anyway above 2 GB. */
} lite_model;

/* Writes the file. The caller checks the stream for errors. */
tauto_status tauto_lite_write(lite_model model, FILE *stream);
/* Calls `examine` on the FlatBuffer of such a file, without its large buffers. */
tauto_status tauto_lite_outline(lite_model model, tauto_status (*examine)(tauto_bytes bytes, void *context),
                                void *context);
