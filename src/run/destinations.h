/* Where each run of a feed is written. All of that is settled, and checked, before anything runs. */
#pragma once

#include "feed/feed.h"
#include "model/outputs.h"
#include "run/forms.h"

/* It starts zeroed, and its arena is freed after a failure too. */
typedef struct tauto_destinations {
  const tauto_output_kind *kind;
  bool in_folder;
  const char **paths; /* one for each run */
  size_t renamed;     /* how many keep their input's extension in their name, since they would otherwise share one */
  tauto_arena arena;
} tauto_destinations;

/* Refuses a `path` at which an output would replace an input, a file of the model or a file of another kind. */
tauto_status tauto_choose_destinations(const tauto_feed *feed, const tauto_model *model, const char *path,
                                       const tauto_form_request *request, tauto_destinations *destinations);

/* Whether the outputs are pictures. */
static inline bool tauto_destinations_are_pictures(const tauto_destinations *destinations) {
  return destinations->kind == &tauto_output_png || destinations->kind == &tauto_output_jpeg;
}
