#include <stdio.h>
#include <stdlib.h>

#include "cli/cli.h"

static void print_overview(FILE *to) {
  fputs(
      "tauto converts neural networks, and runs them with the same bits everywhere.\n"
      "It reads Keras, TensorFlow (SavedModel, .pb, .meta), TFLite and ONNX models, told apart by content.\n\n"
      "usage: tauto COMMAND [ARGUMENTS] [--json]\n"
      "       tauto COMMAND --help\n"
      "       tauto --version\n\ncommands:\n",
      to);
  for (const cli_command *command = cli_commands; command->name; command++)
    fprintf(to, "  %-9s%s\n", command->name, command->summary);
  fputs(
      "\nexamples:\n"
      "  tauto convert unet.keras unet.onnx\n"
      "  tauto run unet.onnx -i photos/ --pixels 0..1 -o masks/\n\n"
      "The exit status is 0 for success, 1 if the answer is no, as when models differ, 2 for bad usage, bad input or\n"
      "something unsupported, and 3 if verify cannot decide.\n",
      to);
}

static void print_flag(FILE *to, const cli_flag_facts *flag) {
  enum { HELP_COLUMN = 33 };
  int width = fprintf(to, "  %-2s%s %s %s", flag->letter ? flag->letter : "", flag->letter ? "," : " ", flag->name,
                      flag->value ? flag->value : "");
  fprintf(to, "%*s%s\n", HELP_COLUMN - width, "", flag->help);
}

static void print_command(FILE *to, const cli_command *command) {
  fprintf(to, "usage: tauto %s %s [FLAGS]\n\n%s\n%s\nflags:\n", command->name, command->usage, command->summary,
          command->details);
  for (cli_flag flag = 0; flag < FLAG_COUNT; flag++)
    if (cli_takes(command, flag)) print_flag(to, &cli_flags[flag]);
  fprintf(to, "\nexamples:\n%s", command->examples);
}

bool cli_help(const cli_command *command) {
  char *text = NULL;
  size_t size;
  FILE *to = open_memstream(&text, &size);
  if (!to) return cli_no_memory();
  if (command)
    print_command(to, command);
  else
    print_overview(to);
  bool ok = fclose(to) == 0 && text ? cli_show_text("help", text) : cli_no_memory();
  free(text);
  return ok;
}
