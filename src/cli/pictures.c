/* The flags that say how pictures become a model's inputs. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"

/* The text is copied, since strtod would take the first dot of 0..1 as part of the 0. */
static bool parse_number(const char *text, size_t length, double *number) {
  char digits[64], *end;
  snprintf(digits, sizeof digits, "%.*s", (int)length, text);
  *number = strtod(digits, &end);
  return length && end == digits + length;
}

bool cli_range(const cli_request *request, cli_flag flag, double numbers[2], const double **range) {
  const char *value = cli_value(request, flag), *dots = value ? strstr(value, "..") : NULL;
  if (!value) return true;
  *range = numbers;
  return (dots && dots[2] != '.' && parse_number(value, (size_t)(dots - value), &numbers[0]) &&
          parse_number(dots + 2, strlen(dots + 2), &numbers[1])) ||
         cli_fail(TAUTO_BAD_ARGUMENT, "%s takes the numbers for black and white, as in 0..1 or -1..1, not \"%s\"",
                  cli_flags[flag].name, value);
}

static bool read_numbers(const cli_request *request, cli_flag flag, double *numbers, size_t *count) {
  const char *value = cli_value(request, flag);
  for (const char *at = value; at; at = *at ? at + 1 : NULL) {
    size_t length = strcspn(at, ",");
    if (*count == CLI_MOST_CHANNELS || !parse_number(at, length, &numbers[(*count)++]))
      return cli_fail(TAUTO_BAD_ARGUMENT, "%s takes a number, or one for each channel as in 0.5,0.4,0.3, not \"%s\"",
                      cli_flags[flag].name, value);
    at += length;
  }
  return true;
}

/* A ? becomes the 0 that keeps the proportions. */
static bool parse_side(const char **text, int64_t *side) {
  char *end = NULL;
  *side = isdigit((unsigned char)**text) ? strtoll(*text, &end, 10) : 0;
  if (!end && **text != '?') return false;
  *text = end ? end : *text + 1;
  return !end || *side > 0;
}

/* Tools differ on the order in 640x480, so only a square may be written that way. */
static bool parse_size(const char *text, int64_t size[2]) {
  if (strcmp(text, "model") == 0) return true;
  if (!parse_side(&text, &size[0])) return false;
  char separator = *text;
  size[1] = size[0];
  if (!separator) return true;
  text++;
  return parse_side(&text, &size[1]) && !*text && (separator == ',' || (separator == 'x' && size[0] == size[1]));
}

bool cli_read_feed_options(const cli_request *request, cli_feed_options *feeding) {
  const char *size = cli_value(request, FLAG_RESIZE);
  tauto_feed_options *options = &feeding->options;
  *feeding =
      (cli_feed_options){.options = {TAUTO_FEED_OPTIONS_INIT, .mean = feeding->mean, .deviation = feeding->deviation,
                                     .size = size ? feeding->size : NULL, .bgr = request->flags[FLAG_BGR].count > 0,
                                     .pad = request->flags[FLAG_PAD].count > 0}};
  if (size && !parse_size(size, feeding->size))
    return cli_fail(TAUTO_BAD_ARGUMENT,
                    "--resize takes \"model\", or a height and a width as in 480,640 or 480,?, not \"%s\"", size);
  return cli_range(request, FLAG_PIXELS, feeding->range, &options->range) &&
         read_numbers(request, FLAG_MEAN, feeding->mean, &options->mean_count) &&
         read_numbers(request, FLAG_STD, feeding->deviation, &options->deviation_count);
}
