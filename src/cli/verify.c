/* The command verify, and the flags that it shares with the commands that check what they write. */
#include <string.h>

#include "cli/cli.h"

static bool read_precision(const char *word, tauto_precision *precision) {
  static const char *const words[] = {
      [TAUTO_AS_FLOAT32] = "float32", [TAUTO_AS_TF32] = "tf32", [TAUTO_AS_FLOAT16] = "float16"};
  for (size_t i = 0; word && i < CLI_COUNT(words); i++) {
    *precision = (tauto_precision)i;
    if (strcmp(word, words[i]) == 0) return true;
  }
  return !word || cli_fail(TAUTO_BAD_ARGUMENT, "--precision is float32, tf32 or float16, not \"%s\"", word);
}

bool cli_checking_open(const cli_request *request, cli_checking *checking) {
  tauto_verify_options *options = &checking->options;
  *options = (tauto_verify_options){TAUTO_VERIFY_OPTIONS_INIT, .page = cli_value(request, FLAG_REPORT),
                                    .style = cli_style, .progress_context = &checking->progress};
  bool ok = cli_seed(request, &options->seed) && cli_count(request, FLAG_THREADS, 0, &options->threads) &&
            read_precision(cli_value(request, FLAG_PRECISION), &options->precision) &&
            cli_read_arrays(request, FLAG_INPUT, &checking->inputs) &&
            cli_read_arrays(request, FLAG_AGAINST, &checking->results);
  options->inputs = checking->inputs.items;
  options->input_count = checking->inputs.count;
  options->progress = cli_begin_progress(&checking->progress, "verifying");
  return ok;
}

void cli_checking_close(cli_checking *checking) {
  cli_inputs_free(&checking->inputs);
  cli_inputs_free(&checking->results);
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

bool cli_verify(const cli_request *request) {
  bool against = request->flags[FLAG_AGAINST].count > 0;
  if (against == (request->operands.count == 2))
    return cli_fail(TAUTO_BAD_ARGUMENT, "verify takes either two models, or one and --against OUT.npz");
  cli_checking checking = {0};
  model_pair pair = {.second_path = against ? NULL : request->operands.items[1]};
  tauto_verdict verdict = TAUTO_SAME;
  char *report = NULL;
  bool ok = cli_checking_open(request, &checking) && cli_use_model(request, read_pair, &pair);
  if (ok) {
    tauto_status status = against ? tauto_model_verify_against(pair.a, checking.results.items, checking.results.count,
                                                               &checking.options, &verdict, &report)
                                  : tauto_model_verify(pair.a, pair.b, &checking.options, &verdict, &report);
    ok = cli_check(cli_end_progress(&checking.progress, status),
                   status == TAUTO_BAD_INPUT ? request->operands.items[0] : NULL) &&
         cli_show(status, &report);
  }
  if (ok && verdict != TAUTO_SAME) cli_exit_status = verdict == TAUTO_DIFFERENT ? CLI_ANSWER_IS_NO : CLI_UNDECIDED;
  tauto_model_free(pair.a);
  tauto_model_free(pair.b);
  cli_checking_close(&checking);
  return ok;
}
