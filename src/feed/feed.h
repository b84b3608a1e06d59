/* The files that a user gives to a model, sorted into runs. tauto_feed_open has the contract. */
#pragma once

#include "feed/inputs.h"

/* The files for one input, or for those that its .npz files name. */
typedef struct tauto_feed_source {
  const char *name;
  const char *folder; /* NULL if the files were named one by one */
  TAUTO_LIST(const char *) paths;
  bool varies;                    /* It has a file for each run, where otherwise its one file serves them all. */
  const tauto_picture_port *port; /* NULL for arrays */
  tauto_map by_name, by_stem;     /* the paths, if another source leads */
} tauto_feed_source;

/* It does not need its model to stay. */
struct tauto_feed {
  tauto_interface interface;
  TAUTO_LIST(tauto_feed_source) sources;
  const tauto_feed_source *lead; /* Its files are the runs. It is NULL if there are no files. */
  size_t others;                 /* entries of the lead's folder that are no inputs */
  tauto_graph *graph;            /* a copy of the model's if the inputs are to be padded, and otherwise NULL */
  const char *why_fixed;         /* as in the model */
  tauto_arena arena;
};

/* Whether any of the options is one that only pictures have. */
bool tauto_speaks_of_pictures(const tauto_feed_options *options);

/* The caller frees the feed after a failure too. */
tauto_status tauto_feed_new(const tauto_model *model, const tauto_input_file *files, size_t count,
                            const tauto_feed_options *options, tauto_feed **feed);

/* Whether the files that the runs stand for are pictures. */
static inline bool tauto_feed_has_pictures(const tauto_feed *feed) { return feed->lead && feed->lead->port; }

/* Opens the files of one run. */
tauto_status tauto_feed_open_run(const tauto_feed *feed, size_t run, tauto_open_inputs *inputs);
/* Types them as tauto_open_inputs_type does, with messages that name them. */
tauto_status tauto_feed_type_run(const tauto_feed *feed, tauto_open_inputs *inputs, tauto_type *types);
