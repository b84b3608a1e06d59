/* All that the command asks of the operating system. It cannot use base/os, since it sees only the public API. */
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "cli/cli.h"

void cli_survive_file_size_limit(void) { signal(SIGXFSZ, SIG_IGN); }

bool cli_file_exists(const char *path) { return access(path, F_OK) == 0; }

bool cli_errors_go_to_terminal(void) { return isatty(STDERR_FILENO); }

double cli_now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}
