/* The command verify, and the flags that it shares with the commands that check what they write. */
#include <stdio.h>
#include <string.h>

#include "cli/cli.h"

static bool read_precision(const cli_request *request, tauto_precision *precision) {
  const char *word = cli_value(request, FLAG_PRECISION);
  static const char *const words[] = {[TAUTO_AS_FLOAT32] = "float32",
                                      [TAUTO_AS_TF32] = "tf32",
                                      [TAUTO_AS_FLOAT16] = "float16",
                                      [TAUTO_AS_BFLOAT16] = "bfloat16"};
  for (size_t i = 0; word && i < CLI_COUNT(words); i++) {
    *precision = (tauto_precision)i;
    if (strcmp(word, words[i]) == 0) return true;
  }
  const char *advice =
      "; it only says what rounding to accept, while convert --float16 halves a model and tauto "
      "quantize takes it to 8 bits";
  return !word || cli_fail(TAUTO_BAD_ARGUMENT, "--precision is float32, tf32, float16 or bfloat16, not \"%s\"%s", word,
                           cli_takes(request->command, FLAG_NO_VERIFY) ? advice : "");
}

bool cli_checking_open(const cli_request *request, cli_checking *checking) {
  tauto_verify_options *options = &checking->options;
  *options = (tauto_verify_options){TAUTO_VERIFY_OPTIONS_INIT, .page = cli_value(request, FLAG_REPORT),
                                    .style = cli_style, .progress_context = &checking->progress};
  bool ok = cli_seed(request, &options->seed) && cli_count(request, FLAG_THREADS, 0, &options->threads) &&
            read_precision(request, &options->precision) && cli_read_results(request, &checking->results);
  options->progress = cli_begin_progress(&checking->progress, "verifying");
  return ok;
}

static bool read_runs(cli_checking *checking, size_t first, size_t count) {
  tauto_arrays_free(checking->inputs);
  checking->inputs = NULL;
  bool ok = cli_check(tauto_feed_read(checking->feed, first, count, &checking->inputs), NULL);
  checking->options.inputs = tauto_arrays_items(checking->inputs);
  checking->options.input_count = tauto_arrays_count(checking->inputs);
  return ok;
}

bool cli_checking_feed(const cli_request *request, const tauto_model *model, cli_checking *checking) {
  return cli_open_feed(request, model, &checking->feed) && read_runs(checking, 0, tauto_feed_count(checking->feed));
}

void cli_checking_close(cli_checking *checking) {
  tauto_feed_free(checking->feed);
  tauto_arrays_free(checking->inputs);
  cli_results_free(&checking->results);
}

typedef struct {
  const char *second_path; /* NULL if there is one model */
  tauto_model *a, *b;
} model_pair;

/* The flags for reading go to each model that they suit, and have to suit one. */
static tauto_status read_pair(const char *path, const tauto_read_options *options, void *context) {
  model_pair *pair = context;
  tauto_read_options plain = {TAUTO_READ_OPTIONS_INIT, .stateless = options->stateless};
  tauto_status first = tauto_model_read(path, options, &pair->a);
  if (!pair->second_path || (first != TAUTO_OK && first != TAUTO_BAD_ARGUMENT)) return first;
  tauto_status second = tauto_model_read(pair->second_path, options, &pair->b);
  if (first == TAUTO_OK)
    return second == TAUTO_BAD_ARGUMENT ? tauto_model_read(pair->second_path, &plain, &pair->b) : second;
  if (second != TAUTO_OK && second != TAUTO_BAD_ARGUMENT) return second;
  return tauto_model_read(path, second == TAUTO_OK ? &plain : options, &pair->a);
}

/* What has been found, and on which of a feed's runs. */
typedef struct {
  tauto_verdict verdict;
  char *report;
  size_t run;
} finding;

static bool check_verifying(tauto_status status, const cli_request *request, cli_checking *checking, size_t run) {
  const char *culprit = tauto_feed_count(checking->feed) > 1 ? tauto_feed_path(checking->feed, run) : NULL;
  return cli_check(cli_end_progress(&checking->progress, status), status != TAUTO_BAD_INPUT ? NULL
                                                                  : culprit                 ? culprit
                                                                            : request->operands.items[0]);
}

/* Each file of a folder is a comparison of its own, and the first that does not give "same" is the answer. */
static bool compare_models(const cli_request *request, const model_pair *pair, cli_checking *checking, finding *found) {
  bool ok = cli_open_feed(request, pair->a, &checking->feed);
  size_t count = tauto_feed_count(checking->feed);
  char activity[64];
  for (size_t run = 0; ok && run < count && found->verdict == TAUTO_SAME; run++) {
    snprintf(activity, sizeof activity, "verifying file %zu of %zu", run + 1, count);
    if (count > 1) checking->progress.activity = activity;
    tauto_string_free(found->report);
    *found = (finding){.run = run};
    ok = read_runs(checking, run, 1) &&
         check_verifying(tauto_model_verify(pair->a, pair->b, &checking->options, &found->verdict, &found->report),
                         request, checking, run);
  }
  checking->progress.activity = NULL;
  return ok;
}

static bool judge_results(const cli_request *request, const tauto_model *model, cli_checking *checking,
                          finding *found) {
  return cli_checking_feed(request, model, checking) &&
         check_verifying(tauto_model_verify_against(model, checking->results.items, checking->results.count,
                                                    &checking->options, &found->verdict, &found->report),
                         request, checking, SIZE_MAX);
}

static bool measure_cost(const cli_request *request, const tauto_model *model, cli_checking *checking, finding *found) {
  if (request->flags[FLAG_INPUT].count && !cli_open_feed(request, model, &checking->feed)) return false;
  tauto_status status =
      tauto_model_verify_bfloat16(model, checking->feed, &checking->options, &found->verdict, &found->report);
  return cli_check(cli_end_progress(&checking->progress, status),
                   status == TAUTO_BAD_INPUT ? request->operands.items[0] : NULL);
}

bool cli_verify(const cli_request *request) {
  bool against = request->flags[FLAG_AGAINST].count > 0, two = request->operands.count == 2;
  const char *precision = cli_value(request, FLAG_PRECISION);
  if (against ? two : !two && !(precision && strcmp(precision, "bfloat16") == 0))
    return cli_fail(TAUTO_BAD_ARGUMENT,
                    "verify takes either two models, or one and --against OUT.npz or --precision bfloat16");
  cli_checking checking = {0};
  model_pair pair = {.second_path = two ? request->operands.items[1] : NULL};
  finding found = {.verdict = TAUTO_SAME};
  bool ok = cli_checking_open(request, &checking) && cli_use_model(request, read_pair, &pair) &&
            (two ? compare_models(request, &pair, &checking, &found)
                 : (against ? judge_results : measure_cost)(request, pair.a, &checking, &found));
  if (ok && two && tauto_feed_count(checking.feed) > 1)
    ok = cli_show_for_file(&found.report, tauto_feed_path(checking.feed, found.run), found.run + 1,
                           tauto_feed_count(checking.feed));
  else
    ok = ok && cli_show(TAUTO_OK, &found.report);
  if (ok && found.verdict != TAUTO_SAME)
    cli_exit_status = found.verdict == TAUTO_DIFFERENT ? CLI_ANSWER_IS_NO : CLI_UNDECIDED;
  tauto_model_free(pair.a);
  tauto_model_free(pair.b);
  cli_checking_close(&checking);
  return ok;
}
