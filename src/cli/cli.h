/* The tauto command, a thin shell over the public API. Functions that return bool have reported a failure. */
#pragma once

#include <json.h>
#include <limits.h>

#include "tauto.h"

#define CLI_COUNT(array) (sizeof(array) / sizeof((array)[0]))

typedef enum {
  FLAG_INPUT,
  FLAG_OUTPUT,
  FLAG_CALIBRATION,
  FLAG_PIXELS,
  FLAG_MEAN,
  FLAG_STD,
  FLAG_BGR,
  FLAG_RESIZE,
  FLAG_PAD,
  FLAG_TILE,
  FLAG_AS,
  FLAG_THRESHOLD,
  FLAG_OUTPUT_PIXELS,
  FLAG_RESIZE_BACK,
  FLAG_MIN_SNR,
  FLAG_TO,
  FLAG_OPSET,
  FLAG_EXACT,
  FLAG_FLOAT16,
  FLAG_EXTERNAL_DATA,
  FLAG_TARGET,
  FLAG_PORTS,
  FLAG_INPUTS_AS_NCHW,
  FLAG_OUTPUTS_AS_NCHW,
  FLAG_INPUTS_AS_NHWC,
  FLAG_OUTPUTS_AS_NHWC,
  FLAG_NO_VERIFY,
  FLAG_AGAINST,
  FLAG_PRECISION,
  FLAG_SEED,
  FLAG_REPORT,
  FLAG_PROFILE,
  FLAG_SECONDS,
  FLAG_WARMUP,
  FLAG_THREADS,
  FLAG_ISA,
  FLAG_DEVICE,
  FLAG_FLOAT64,
  FLAG_SHAPE,
  FLAG_SIGNATURE,
  FLAG_TAG,
  FLAG_WEIGHTS,
  FLAG_GLOBAL,
  FLAG_INPUTS,
  FLAG_OUTPUTS,
  FLAG_STATELESS,
  FLAG_DEQUANTIZE,
  FLAG_ROUNDING,
  FLAG_MAX_MEMORY, /* every command takes the flags from here on */
  FLAG_PRINT_PASSES,
  FLAG_JSON,
  FLAG_HELP,
  FLAG_COUNT
} cli_flag;

/* A set of flags, with a bit for each. */
typedef uint64_t cli_flag_set;
#define FLAG(name) ((cli_flag_set)1 << FLAG_##name)
_Static_assert(FLAG_COUNT <= CHAR_BIT * sizeof(cli_flag_set), "every flag needs its bit");

typedef struct cli_flag_facts {
  const char *name, *letter;
  const char *value; /* what its value is called; NULL if it takes none */
  const char *help;
  bool repeats;
} cli_flag_facts;
extern const cli_flag_facts cli_flags[FLAG_COUNT];

typedef struct cli_words {
  char **items;
  size_t count;
} cli_words;

/* A command line, sorted by meaning. */
typedef struct cli_request {
  const struct cli_command *command; /* NULL if none was named */
  cli_words operands, flags[FLAG_COUNT];
  bool version;
} cli_request;

typedef struct cli_command {
  const char *name, *usage, *summary, *details, *examples; /* These make up its help. */
  size_t fewest_operands, most_operands;
  cli_flag_set flags; /* besides those that every command takes */
  bool (*run)(const cli_request *request);
  bool keeps_unknown; /* operators, where others refuse them */
} cli_command;
extern const cli_command cli_commands[]; /* ends in one without a name */

/* arguments.c. The request starts zeroed, and is freed after a failure too. */
bool cli_parse(int argc, char **argv, cli_request *request);
void cli_request_free(cli_request *request);
bool cli_takes(const cli_command *command, cli_flag flag);
/* NULL if the flag is absent. */
const char *cli_value(const cli_request *request, cli_flag flag);
/* These four leave the number alone if the flag is absent. */
bool cli_count(const cli_request *request, cli_flag flag, int least, int *count);
bool cli_seed(const cli_request *request, uint64_t *seed);
bool cli_positive(const cli_request *request, cli_flag flag, double *number);
bool cli_bytes(const cli_request *request, cli_flag flag, size_t *bytes);

/* suggestions.c. These refuse a word of the command line, and say what may have been meant. `command` may be NULL. */
bool cli_refuse_command(const char *word);
bool cli_refuse_flag(const cli_command *command, const char *word, size_t length);
bool cli_refuse_flag_of_others(const cli_command *command, cli_flag flag);

/* pictures.c. The options of a feed, with the numbers that they point to. */
enum { CLI_MOST_CHANNELS = 4 };
typedef struct cli_feed_options {
  tauto_feed_options options;
  double range[2], mean[CLI_MOST_CHANNELS], deviation[CLI_MOST_CHANNELS];
  int64_t size[2];
} cli_feed_options;
bool cli_read_feed_options(const cli_request *request, cli_feed_options *feeding);
/* Reads LOW..HIGH into `numbers`, and points `range` at them. It does nothing if the flag is absent. */
bool cli_range(const cli_request *request, cli_flag flag, double numbers[2], const double **range);

/* files.c */
/* Calls `use` on the path of the model and the options for reading it. */
typedef tauto_status cli_model_user(const char *path, const tauto_read_options *options, void *context);
bool cli_use_model(const cli_request *request, cli_model_user *use, void *context);
bool cli_read_model(const cli_request *request, tauto_model **model);
/* Opens the files of every -i. */
bool cli_open_feed(const cli_request *request, const tauto_model *model, tauto_feed **feed);

/* The arrays of every --against. Starts zeroed, and is freed after a failure too. */
typedef struct cli_results {
  tauto_arrays **files;
  tauto_array *items;
  size_t file_count, count;
} cli_results;
bool cli_read_results(const cli_request *request, cli_results *results);
void cli_results_free(cli_results *results);

/* progress.c. A line on the terminal that says how far a long call has come. */
typedef struct cli_progress {
  const char *activity;
  double next_time;
  bool shown;
} cli_progress;
/* Gives the function for the library to call with `progress`, or NULL if errors do not go to a terminal. */
tauto_progress *cli_begin_progress(cli_progress *progress, const char *activity);
/* Clears the line, and passes the status on. */
tauto_status cli_end_progress(cli_progress *progress, tauto_status status);

/* verify.c. Starts zeroed, and is closed after a failure too. */
typedef struct cli_checking {
  tauto_verify_options options;
  tauto_feed *feed;
  tauto_arrays *inputs;
  cli_results results;
  cli_progress progress;
} cli_checking;
bool cli_checking_open(const cli_request *request, cli_checking *checking);
/* Gives the options the inputs of every -i, where a folder is one batch. */
bool cli_checking_feed(const cli_request *request, const tauto_model *model, cli_checking *checking);
void cli_checking_close(cli_checking *checking);
bool cli_verify(const cli_request *request);

/* run.c */
bool cli_run(const cli_request *request);
bool cli_bench(const cli_request *request);

/* system.c */
/* Makes a write beyond the process's limit on file sizes fail, so that the unfinished file is removed. */
void cli_survive_file_size_limit(void);
bool cli_file_exists(const char *path);
bool cli_errors_go_to_terminal(void);
/* Seconds on a monotonic clock. */
double cli_now(void);

/* help.c; `command` may be NULL */
bool cli_help(const cli_command *command);

/* output.c */
extern tauto_style cli_style;
extern const char *cli_memory_limit; /* as it was given, if it was */
enum { CLI_ANSWER_IS_NO = 1, CLI_REFUSED = 2, CLI_UNDECIDED = 3 };
extern int cli_exit_status; /* set by a command whose answer is not yes, and by every failure */
/* Reports a failure on stderr, and with --json on stdout too. The text is made printable. Both return false. */
bool cli_fail(tauto_status status, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool cli_no_memory(void);
/* Reports the library's error, if there is one, under `place` unless that is NULL. */
bool cli_check(tauto_status status, const char *place);
/* Prints and frees a report that the library has made, if `status` says so. */
bool cli_show(tauto_status status, char **report);
/* The same for a report on the file that has this number, from 1, among a folder's. */
bool cli_show_for_file(char **report, const char *path, size_t number, size_t count);
/* Reports one file's failure on stderr alone, and sets the exit status. */
void cli_warn(const char *message);
/* Prints `text`, or with --json an object that has it under `key`. */
bool cli_show_text(const char *key, const char *text);
