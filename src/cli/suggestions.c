/* Refusing a word of the command line, with what it may have been meant to be. */
#include <stdio.h>
#include <string.h>

#include "cli/cli.h"

/* What other tools call the same thing. */
static const char *other_name_for(const char *word) {
  static const char *const pairs[][2] = {{"export", "convert"}, {"simplify", "optimize"}, {"predict", "run"},
                                         {"infer", "run"},      {"compare", "verify"},    {"diff", "verify"},
                                         {"info", "inspect"},   {"summary", "inspect"},   {"fp16", "float16"},
                                         {"half", "float16"},   {"deviation", "std"},     {"normalize", "pixels"},
                                         {"size", "resize"},    {"gpu", "device"},        {"cuda", "device"}};
  for (size_t i = 0; i < CLI_COUNT(pairs); i++)
    if (strcmp(pairs[i][0], word) == 0) return pairs[i][1];
  return word;
}

bool cli_refuse_command(const char *word) {
  enum { MOST_COMMANDS = 32 };
  const char *names[MOST_COMMANDS];
  size_t count = 0;
  for (; count < MOST_COMMANDS && cli_commands[count].name; count++) names[count] = cli_commands[count].name;
  const char *meant = tauto_nearest_name(other_name_for(word), names, count);
  if (!meant) return cli_fail(TAUTO_BAD_ARGUMENT, "unknown command \"%s\"; see tauto --help", word);
  return cli_fail(TAUTO_BAD_ARGUMENT, "unknown command \"%s\"; did you mean %s? See tauto --help", word, meant);
}

/* The dashes would make all flags look alike, so they are left out. */
static const char *nearest_flag(const cli_command *command, const char *word) {
  const char *names[FLAG_COUNT + 1] = {"version"};
  size_t count = command ? 0 : 1;
  for (cli_flag flag = 0; flag < FLAG_COUNT; flag++)
    if (!command || cli_takes(command, flag)) names[count++] = cli_flags[flag].name + strlen("--");
  return tauto_nearest_name(other_name_for(word + strspn(word, "-")), names, count);
}

bool cli_refuse_flag(const cli_command *command, const char *word, size_t length) {
  char given[256], help[64];
  snprintf(given, sizeof given, "%.*s", (int)length, word);
  snprintf(help, sizeof help, "tauto %s%s--help", command ? command->name : "", command ? " " : "");
  const char *meant = nearest_flag(command, given);
  if (!meant) return cli_fail(TAUTO_BAD_ARGUMENT, "unknown flag \"%s\"; see %s", given, help);
  return cli_fail(TAUTO_BAD_ARGUMENT, "unknown flag \"%s\"; did you mean --%s? See %s", given, meant, help);
}

bool cli_refuse_flag_of_others(const cli_command *command, cli_flag flag) {
  const char *name = cli_flags[flag].name;
  if (flag == FLAG_OUTPUT && command->fewest_operands == 2)
    return cli_fail(TAUTO_BAD_ARGUMENT, "%s does not take %s, as the output is its second argument: tauto %s %s",
                    command->name, name, command->name, command->usage);
  if (flag == FLAG_INPUT && cli_takes(command, FLAG_CALIBRATION))
    return cli_fail(TAUTO_BAD_ARGUMENT, "%s does not take %s; did you mean --calibration? See tauto %s --help",
                    command->name, name, command->name);
  char others[128] = "";
  for (const cli_command *other = cli_commands; other->name; other++)
    if (cli_takes(other, flag))
      snprintf(others + strlen(others), sizeof others - strlen(others), "%s%s", *others ? ", " : "", other->name);
  return cli_fail(TAUTO_BAD_ARGUMENT, "%s does not take %s, which is for %s; see tauto %s --help", command->name, name,
                  others, command->name);
}
