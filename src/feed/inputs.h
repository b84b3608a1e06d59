/* The open files of one run, from which whole inputs or boxes of them are read. Messages name the file. */
#pragma once

#include "feed/pixels.h"

/* One array or picture. */
typedef struct tauto_open_input {
  const char *name; /* NULL stands for a model's only input */
  const char *path;
  bool varies;        /* It is another one in each run. */
  tauto_tensor whole; /* Its data is in memory, or in the mapped `file`, or for a picture nowhere. */
  tauto_bytes file;
  tauto_input_picture *picture;
  size_t position; /* among the model's inputs, once tauto_open_inputs_type has found it */
} tauto_open_input;

/* It starts zeroed, and is closed after a failure too. */
typedef struct tauto_open_inputs {
  TAUTO_LIST(tauto_open_input) list;
  tauto_arena arena;
} tauto_open_inputs;

/* Adds a picture for `port`, or if that is NULL the arrays of a file. `like` has the name, the path and `varies`. */
tauto_status tauto_open_inputs_add(tauto_open_inputs *inputs, tauto_open_input like, const tauto_picture_port *port);
void tauto_open_inputs_close(tauto_open_inputs *inputs);

/* Checks that there is a suitable tensor for each of the model's inputs, and fills in their zeroed types. */
tauto_status tauto_open_inputs_type(tauto_open_inputs *inputs, const tauto_interface *interface, tauto_type *types);
/* Reads the whole of each or, once they have been typed, the box that `boxes` has for it in the model's order. */
tauto_status tauto_open_inputs_read(tauto_open_inputs *inputs, const tauto_box *boxes, tauto_arrays **arrays);

/* Puts the paths in front of a failure's message. */
tauto_status tauto_open_inputs_name_in_error(const tauto_open_inputs *inputs, tauto_status status);
/* The first picture, or NULL. */
const tauto_input_picture *tauto_first_picture(const tauto_open_inputs *inputs);
