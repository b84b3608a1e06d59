/* Running a model on files and writing its outputs into files: all that `tauto run` does. */
#pragma once

#include "model/model.h"

/* tauto_feed_run has the contract. Here the model is left good only for freeing, and `session` is never NULL. */
tauto_status tauto_run_files(const tauto_feed *feed, tauto_model *model, const char *path,
                             const tauto_feed_run_options *options, size_t *failures, char **report);
