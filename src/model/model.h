/* A model that has been read: its graph, its ports, and the files that it came from. */
#pragma once

#include "formats/core/format.h"
#include "model/interface.h"

/* The three graphs are one and the same unless the model needs a copy. */
struct tauto_model {
  const char *path;      /* Messages name this path or label. It is NULL for bytes that have no label. */
  tauto_graph *read;     /* This is the graph as the file has it. It owns the path and what `origin` points to. */
  tauto_graph *sized;    /* This one has the caller's shapes and names as well. Writers start from it. */
  tauto_graph *graph;    /* In this one, the nodes that only a writer could copy are decomposed. It can be run. */
  const char *refusal;   /* If the model was read only in part, to be described, this is why. Otherwise it is NULL. */
  const char *why_fixed; /* If a size could not be made dynamic as the caller wished, this is why. Otherwise NULL. */
  tauto_origin origin;
  tauto_interface interface;
  tauto_file_log files;
};

/* Fails if weights that lie in the model's files have changed, and otherwise passes the status on. Every use of the
 * model's graph begins and ends with this. */
tauto_status tauto_model_unless_changed(const tauto_model *model, tauto_status status);
/* Lets go of the weights. The model is then good only for these functions, and for freeing. */
void tauto_model_release_weights(tauto_model *model);
/* Puts the model's file in front of a failure's message. */
tauto_status tauto_model_name_in_error(const tauto_model *model, tauto_status status);
