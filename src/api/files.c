/* The public functions that feed a model with files. */
#include "api/arguments.h"
#include "base/os/cpu.h"
#include "feed/batches.h"
#include "run/run.h"

tauto_status tauto_feed_open(const tauto_model *model, const tauto_input_file *files, size_t count,
                             const tauto_feed_options *options, tauto_feed **feed) {
  TAUTO_NEED_ARGUMENT(model);
  TAUTO_NEED_ARGUMENT(feed);
  if (count) TAUTO_NEED_ARGUMENT(files);
  tauto_feed_options chosen = {0};
  TAUTO_TRY(tauto_options_take(&chosen, sizeof chosen, options));
  tauto_feed *made = NULL;
  uint64_t mode = tauto_float_mode_enter();
  tauto_status status = tauto_feed_new(model, files, count, &chosen, &made);
  tauto_float_mode_leave(mode);
  if (status == TAUTO_OK)
    *feed = made;
  else
    tauto_feed_free(made);
  return status;
}

tauto_status tauto_feed_read(const tauto_feed *feed, size_t first, size_t count, tauto_arrays **arrays) {
  TAUTO_NEED_ARGUMENT(feed);
  TAUTO_NEED_ARGUMENT(arrays);
  uint64_t mode = tauto_float_mode_enter();
  tauto_status status = tauto_read_batch(feed, first, count, arrays);
  tauto_float_mode_leave(mode);
  return status;
}

static tauto_status run_files(const tauto_feed *feed, tauto_model *model, const char *path,
                              const tauto_feed_run_options *options, size_t *failures, char **report) {
  TAUTO_REQUIRE(feed && path && failures, TAUTO_BAD_ARGUMENT, "tauto_feed_run: `feed`, `path` or `failures` is NULL");
  tauto_feed_run_options chosen = {0};
  tauto_session_options session = {0};
  TAUTO_TRY(tauto_options_take(&chosen, sizeof chosen, options));
  TAUTO_TRY(tauto_options_take(&session, sizeof session, chosen.session));
  chosen.session = &session;
  return tauto_run_files(feed, model, path, &chosen, failures, report);
}

tauto_status tauto_feed_run(const tauto_feed *feed, tauto_model **model, const char *path,
                            const tauto_feed_run_options *options, size_t *failures, char **report) {
  TAUTO_NEED_ARGUMENT(model);
  TAUTO_NEED_ARGUMENT(*model);
  uint64_t mode = tauto_float_mode_enter();
  tauto_status status = run_files(feed, *model, path, options, failures, report);
  tauto_float_mode_leave(mode);
  tauto_model_free(*model);
  *model = NULL;
  return status;
}
