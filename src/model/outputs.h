/* The names of outputs. No file holds another format than its name says, and none of another kind is lost to it. */
#pragma once

#include "formats/core/writer.h"
#include "model/model.h"

/* These are the outputs that are not models. */
extern const tauto_output_kind tauto_output_npz, tauto_output_npy, tauto_output_page, tauto_output_zip,
    tauto_output_png, tauto_output_jpeg;

enum { TAUTO_MOST_OUTPUT_KINDS = 8 };

/* What a caller is ready to write. */
typedef struct tauto_output_choice {
  const tauto_output_kind *kinds[TAUTO_MOST_OUTPUT_KINDS + 1]; /* The default is first, and NULL is last. */
  bool named; /* The user has named the format, so an extension that tauto does not know is just part of the name. */
} tauto_output_choice;

/* Chooses the kind that the extension picks, and refuses a path that holds something else. Messages name the path. */
tauto_status tauto_output_choose(const char *path, tauto_output_choice choice, const tauto_output_kind **chosen);

/* Refuses an output that would replace a file of the model. Only a model's own file may give way to its own format. */
tauto_status tauto_output_spare(const char *path, const tauto_output_kind *kind, const tauto_model *model);

/* Does both for the page of a verdict on the model. `path` may be NULL. */
tauto_status tauto_output_check_page(const char *path, const tauto_model *model);

/* tauto_bytes_write has the contract. */
tauto_status tauto_output_write_bytes(const char *path, const char *format, tauto_bytes bytes);
