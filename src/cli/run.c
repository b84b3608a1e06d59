/* The commands that make a session: run and bench. */
#include <math.h>
#include <stdlib.h>

#include "cli/cli.h"

typedef struct {
  tauto_session_options options;
  uint64_t seed;
} session_flags;

static bool read_session_flags(const cli_request *request, session_flags *flags) {
  flags->options = (tauto_session_options){TAUTO_SESSION_OPTIONS_INIT,
                                           .isa = cli_value(request, FLAG_ISA),
                                           .device = cli_value(request, FLAG_DEVICE),
                                           .float64 = request->flags[FLAG_FLOAT64].count > 0,
                                           .seed = cli_value(request, FLAG_SEED) ? &flags->seed : NULL,
                                           .precision = cli_value(request, FLAG_PRECISION)};
  return cli_count(request, FLAG_THREADS, 0, &flags->options.threads) && cli_seed(request, &flags->seed);
}

static bool read_threshold(const cli_request *request, double *number, const double **threshold) {
  const char *value = cli_value(request, FLAG_THRESHOLD);
  if (!value) return true;
  char *end;
  *number = strtod(value, &end);
  *threshold = number;
  return (!*end && isfinite(*number)) || cli_fail(TAUTO_BAD_ARGUMENT, "--threshold takes a number, not \"%s\"", value);
}

static void show_failure(void *progress, tauto_status status, const char *message) {
  cli_end_progress(progress, status);
  cli_warn(message);
}

bool cli_run(const cli_request *request) {
  const char *path = cli_value(request, FLAG_OUTPUT);
  if (!path)
    return cli_fail(TAUTO_BAD_ARGUMENT, "run needs a place for the outputs: -o OUT.npz, -o mask.png or -o masks/");
  session_flags session;
  cli_progress progress;
  tauto_feed_run_options options = {TAUTO_FEED_RUN_OPTIONS_INIT,
                                    .session = &session.options,
                                    .form = cli_value(request, FLAG_AS),
                                    .progress = cli_begin_progress(&progress, "running"),
                                    .on_failure = show_failure,
                                    .context = &progress,
                                    .style = cli_style,
                                    .resize_back = request->flags[FLAG_RESIZE_BACK].count > 0};
  double threshold, range[2];
  int tile = 0;
  tauto_model *model = NULL;
  tauto_feed *feed = NULL;
  bool ok = read_session_flags(request, &session) && cli_count(request, FLAG_TILE, 1, &tile) &&
            read_threshold(request, &threshold, &options.threshold) &&
            cli_range(request, FLAG_OUTPUT_PIXELS, range, &options.range) && cli_read_model(request, &model) &&
            cli_open_feed(request, model, &feed);
  options.tile = tile;
  size_t failures;
  char *report = NULL;
  ok = ok &&
       cli_show(cli_end_progress(&progress, tauto_feed_run(feed, &model, path, &options, &failures, &report)), &report);
  tauto_feed_free(feed);
  tauto_model_free(model);
  return ok;
}

/* Of a folder it times the first file. */
bool cli_bench(const cli_request *request) {
  tauto_bench_options options = {TAUTO_BENCH_OPTIONS_INIT, .profile = request->flags[FLAG_PROFILE].count > 0,
                                 .style = cli_style};
  session_flags flags;
  tauto_model *model = NULL;
  tauto_feed *feed = NULL;
  tauto_arrays *inputs = NULL;
  tauto_session *session = NULL;
  bool ok = cli_positive(request, FLAG_SECONDS, &options.seconds) &&
            cli_count(request, FLAG_WARMUP, 1, &options.warmup) && read_session_flags(request, &flags) &&
            cli_read_model(request, &model) && cli_open_feed(request, model, &feed) &&
            cli_check(tauto_feed_read(feed, 0, 1, &inputs), NULL) &&
            cli_check(tauto_session_create_from(&model, &flags.options, &session), NULL);
  if (ok) {
    char *report = NULL;
    const char *file = tauto_feed_path(feed, 0);
    tauto_status status =
        tauto_session_bench(session, tauto_arrays_items(inputs), tauto_arrays_count(inputs), &options, &report);
    ok = cli_check(status, status == TAUTO_BAD_INPUT && file ? file : request->operands.items[0]) &&
         cli_show(status, &report);
  }
  tauto_session_free(session);
  tauto_arrays_free(inputs);
  tauto_feed_free(feed);
  tauto_model_free(model);
  return ok;
}
