#include <stdio.h>

#include "cli/cli.h"

static void show_progress(void *context, const char *stage, double share) {
  static const char bar[] = "####################";
  const int width = (int)sizeof bar - 1;
  cli_progress *progress = context;
  if (cli_now() < progress->next_time) return;
  progress->next_time = cli_now() + 0.1;
  progress->shown = true;
  fprintf(stderr, "\r\033[K[%-*.*s] %s, %s: %.0f%%", width, (int)(share * width), bar, progress->activity, stage,
          100 * share);
}

/* A short call shows nothing. */
tauto_progress *cli_begin_progress(cli_progress *progress, const char *activity) {
  *progress = (cli_progress){.activity = activity, .next_time = cli_now() + 0.5};
  return cli_errors_go_to_terminal() ? show_progress : NULL;
}

tauto_status cli_end_progress(cli_progress *progress, tauto_status status) {
  if (progress->shown) fputs("\r\033[K", stderr);
  progress->shown = false;
  return status;
}
