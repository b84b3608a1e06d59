/* Reading the command line. Flags are never abbreviated, so that a new one cannot change what a script means. */
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/cli.h"

const cli_flag_facts cli_flags[FLAG_COUNT] = {
    [FLAG_INPUT] = {"--input", "-i", "[NAME=]PATH",
                    "a .npz, .npy, PNG or JPEG file, or a folder of them; may be repeated", true},
    [FLAG_OUTPUT] = {"--output", "-o", "PATH", "a .npz file, for one output a .npy, .png or .jpg file, or a folder"},
    [FLAG_CALIBRATION] = {"--calibration", NULL, "DATA",
                          "samples along the first axis of a .npz or .npy file, or a folder of those or of pictures"},
    [FLAG_PIXELS] = {"--pixels", NULL, "LOW..HIGH", "the numbers for black and white, as in 0..1, -1..1 or 0..255"},
    [FLAG_MEAN] = {"--mean", NULL, "NUMBERS", "is then subtracted, by default from 0..1; one, or one for each channel"},
    [FLAG_STD] = {"--std", NULL, "NUMBERS", "the deviation by which the rest is divided, likewise"},
    [FLAG_BGR] = {"--bgr", NULL, NULL, "the model has its channels as blue, green and red"},
    [FLAG_RESIZE] = {"--resize", NULL, "HEIGHT,WIDTH",
                     "resize pictures to that, or with \"model\" to the model's size"},
    [FLAG_PAD] = {"--pad", NULL, NULL, "repeat the edge up to the next size that the model takes"},
    [FLAG_TILE] = {"--tile", NULL, "N", "pad, and run in tiles of about N along each side, in bounded memory"},
    [FLAG_AS] = {"--as", NULL, "FORM", "mask, classes, colors, picture or arrays; by default what the model implies"},
    [FLAG_THRESHOLD] = {"--threshold", NULL, "T", "a mask is white above this; by default 0.5 for probabilities"},
    [FLAG_OUTPUT_PIXELS] = {"--output-pixels", NULL, "LOW..HIGH",
                            "the numbers that a picture shows as black and white"},
    [FLAG_RESIZE_BACK] = {"--resize-back", NULL, NULL, "give each picture the size that its input had before --resize"},
    [FLAG_MIN_SNR] = {"--min-snr", NULL, "DB", "leave the costliest layers in float until every output has this ratio"},
    [FLAG_TO] = {"--to", NULL, "FORMAT",
                 "onnx, tflite, keras, savedmodel or graphdef; by default as the extension says"},
    [FLAG_OPSET] = {"--opset", NULL, "N", "the opset to write; by default that of an ONNX source, or else 17"},
    [FLAG_EXACT] = {"--exact", NULL, NULL, "keep to rewrites that change no bit of the results"},
    [FLAG_FLOAT16] = {"--float16", NULL, NULL,
                      "store and compute in float16 where that does no harm; -i gives samples"},
    [FLAG_EXTERNAL_DATA] = {"--external-data", NULL, NULL,
                            "put the weights into a file beside the model, as above 2 GB"},
    [FLAG_TARGET] = {"--target", NULL, "NAME",
                     "what the model is meant for: onnx, tensorrt, tflite, tflite-gpu or tflite-micro"},
    [FLAG_PORTS] = {"--ports", NULL, "TYPE", "of a quantised TFLite file: float32, the default, int8 or uint8"},
    [FLAG_INPUTS_AS_NCHW] = {"--inputs-as-nchw", NULL, "NAMES", "these inputs get their channels first"},
    [FLAG_OUTPUTS_AS_NCHW] = {"--outputs-as-nchw", NULL, "NAMES", "these outputs get their channels first"},
    [FLAG_INPUTS_AS_NHWC] = {"--inputs-as-nhwc", NULL, "NAMES", "these inputs get their channels last"},
    [FLAG_OUTPUTS_AS_NHWC] = {"--outputs-as-nhwc", NULL, "NAMES", "these outputs get their channels last"},
    [FLAG_NO_VERIFY] = {"--no-verify", NULL, NULL, "do not read the result back and compare it with the source"},
    [FLAG_AGAINST] = {"--against", NULL, "ARRAYS", "another engine's results for -i, named likewise; may be repeated",
                      true},
    [FLAG_PRECISION] = {"--precision", NULL, "NAME",
                        "float32, the default, or bfloat16; a check also takes tf32 and float16"},
    [FLAG_SEED] = {"--seed", NULL, "N", "of the random numbers, which then repeat; from 0 to 2^64-1"},
    [FLAG_REPORT] = {"--report", NULL, "FILE", "write what was found, with plots, as an HTML page"},
    [FLAG_PROFILE] = {"--profile", NULL, NULL, "time every node as well"},
    [FLAG_SECONDS] = {"--seconds", NULL, "S", "how long to go on timing (default 1)"},
    [FLAG_WARMUP] = {"--warmup", NULL, "N", "runs before the timed ones (default 3)"},
    [FLAG_THREADS] = {"--threads", NULL, "N", "by default, or with 0, one for each processor"},
    [FLAG_ISA] = {"--isa", NULL, "NAME",
                  "such as amx, avx512, avx2, neon or portable; by default the best that the CPU has"},
    [FLAG_DEVICE] = {"--device", NULL, "NAME", "cpu, the default, or cuda"},
    [FLAG_FLOAT64] = {"--float64", NULL, NULL, "compute with plain loops in float64, and give float64"},
    [FLAG_SHAPE] = {"--shape", NULL, "NAME=SIZES",
                    "set an input's sizes, as in x=1,64,64,3; ? makes one dynamic; may be repeated", true},
    [FLAG_SIGNATURE] = {"--signature", NULL, "NAME", "of a SavedModel; by default serving_default, or the only one"},
    [FLAG_TAG] = {"--tag", NULL, "TAGS", "choose a SavedModel's graph; by default serve, or the only one"},
    [FLAG_WEIGHTS] = {"--weights", NULL, "FILE",
                      "the weights of a Keras JSON model, or a TensorFlow checkpoint's prefix"},
    [FLAG_GLOBAL] = {"--global", NULL, "NAME=NUMBER", "a global that a Keras Lambda layer uses; may be repeated", true},
    [FLAG_INPUTS] = {"--inputs", NULL, "NAMES", "the tensors or Keras layers to feed, as in x:0,training:0"},
    [FLAG_OUTPUTS] = {"--outputs", NULL, "NAMES", "the tensors or Keras layers to compute"},
    [FLAG_STATELESS] = {"--stateless", NULL, NULL,
                        "start every run of a model with state afresh, and add no ports for it"},
    [FLAG_DEQUANTIZE] = {"--dequantize", NULL, NULL,
                         "read a quantised TFLite model as the float one that it stands for"},
    [FLAG_ROUNDING] = {"--rounding", NULL, "NAME", "of a quantised TFLite model: litert, the default, or micro"},
    [FLAG_MAX_MEMORY] = {"--max-memory", NULL, "SIZE",
                         "fail rather than hold more, as in 512M or 4G; by default the machine's or container's"},
    [FLAG_PRINT_PASSES] = {"--print-passes", NULL, NULL, "print the graph after each pass, on standard error"},
    [FLAG_JSON] = {"--json", NULL, NULL, "print JSON, for errors too", true},
    [FLAG_HELP] = {"--help", "-h", NULL, "show this help", true},
};

#define misused(...) cli_fail(TAUTO_BAD_ARGUMENT, __VA_ARGS__)

static bool is_named(const char *word, size_t length, const char *name) {
  return name && strlen(name) == length && strncmp(word, name, length) == 0;
}

static bool append(cli_words *words, char *word) {
  char **items = reallocarray(words->items, words->count + 1, sizeof *items);
  if (!items) return cli_no_memory();
  items[words->count++] = word;
  words->items = items;
  return true;
}

/* Takes the flag at `*word`, and moves on to its value if that is a word of its own. */
static bool take_flag(cli_request *request, char ***word) {
  char *text = **word, *value = NULL;
  size_t length = text[1] == '-' ? strcspn(text, "=") : strlen(text);
  const cli_flag_facts *flag = cli_flags, *end = cli_flags + FLAG_COUNT;
  while (flag < end && !is_named(text, length, flag->name) && !is_named(text, length, flag->letter)) flag++;
  if (flag == end) return cli_refuse_flag(request->command, text, length);
  if (text[length] && !flag->value) return misused("%s takes no value", flag->name);
  if (flag->value) value = text[length] ? text + length + 1 : *++*word;
  if (flag->value && (!value || !*value)) return misused("%.*s needs a value, %s", (int)length, text, flag->value);
  cli_words *given = &request->flags[flag - cli_flags];
  if (given->count && !flag->repeats) return misused("%.*s is given twice", (int)length, text);
  return append(given, value);
}

/* A shell makes several words of `-i *.png`. */
static bool continues_inputs(const cli_request *request, char *const *word) {
  const cli_words *inputs = &request->flags[FLAG_INPUT];
  return request->command && request->operands.count == request->command->most_operands && inputs->count &&
         inputs->items[inputs->count - 1] == word[-1] && cli_file_exists(*word);
}

static bool take_operand(cli_request *request, char *word) {
  if (request->command) return append(&request->operands, word);
  if (strcmp(word, "help") == 0) return append(&request->flags[FLAG_HELP], NULL);
  for (const cli_command *command = cli_commands; command->name; command++)
    if (strcmp(command->name, word) == 0) request->command = command;
  return request->command || cli_refuse_command(word);
}

bool cli_takes(const cli_command *command, cli_flag flag) {
  return flag >= FLAG_MAX_MEMORY || command->flags >> flag & 1;
}

static bool check_request(const cli_request *request) {
  const cli_command *command = request->command;
  if (request->version || request->flags[FLAG_HELP].count) return true;
  if (!command) return misused("name a command, such as convert or run; see tauto --help");
  for (cli_flag flag = 0; flag < FLAG_COUNT; flag++)
    if (request->flags[flag].count && !cli_takes(command, flag)) return cli_refuse_flag_of_others(command, flag);
  size_t count = request->operands.count;
  if (count > command->most_operands)
    return misused("\"%s\" is one argument too many; usage: tauto %s %s",
                   request->operands.items[command->most_operands], command->name, command->usage);
  return count >= command->fewest_operands ||
         misused("an argument is missing; usage: tauto %s %s", command->name, command->usage);
}

bool cli_parse(int argc, char **argv, cli_request *request) {
  int flags_end = 1; /* after "--" every word is an operand */
  for (; flags_end < argc && strcmp(argv[flags_end], "--") != 0; flags_end++)
    if (strcmp(argv[flags_end], "--json") == 0) cli_style = TAUTO_AS_JSON;
  for (char **word = argv + 1; word < argv + argc; word++) {
    if (word == argv + flags_end) continue;
    bool is_flag = word < argv + flags_end && (*word)[0] == '-' && (*word)[1];
    if (is_flag && strcmp(*word, "--version") == 0)
      request->version = true;
    else if (!(is_flag                           ? take_flag(request, &word)
               : continues_inputs(request, word) ? append(&request->flags[FLAG_INPUT], *word)
                                                 : take_operand(request, *word)))
      return false;
  }
  return check_request(request);
}

void cli_request_free(cli_request *request) {
  free(request->operands.items);
  for (int flag = 0; flag < FLAG_COUNT; flag++) free(request->flags[flag].items);
}

const char *cli_value(const cli_request *request, cli_flag flag) {
  return request->flags[flag].count ? request->flags[flag].items[0] : NULL;
}

bool cli_count(const cli_request *request, cli_flag flag, int least, int *count) {
  const char *value = cli_value(request, flag);
  if (!value) return true;
  char *end;
  long number = strtol(value, &end, 10);
  if (*end || number < least || number > INT_MAX)
    return misused("%s takes a whole number from %d up, not \"%s\"", cli_flags[flag].name, least, value);
  *count = (int)number;
  return true;
}

bool cli_seed(const cli_request *request, uint64_t *seed) {
  const char *value = cli_value(request, FLAG_SEED);
  if (!value) return true;
  char *end;
  errno = 0;
  *seed = strtoull(value, &end, 10);
  return (isdigit((unsigned char)*value) && !*end && !errno) ||
         misused("--seed takes a whole number from 0 to 2^64-1, not \"%s\"", value);
}

bool cli_positive(const cli_request *request, cli_flag flag, double *number) {
  const char *value = cli_value(request, flag);
  if (!value) return true;
  char *end;
  *number = strtod(value, &end);
  return (!*end && *number > 0 && isfinite(*number)) ||
         misused("%s takes a positive number, not \"%s\"", cli_flags[flag].name, value);
}

bool cli_bytes(const cli_request *request, cli_flag flag, size_t *bytes) {
  static const char units[] = "KMGT";
  const char *value = cli_value(request, flag);
  if (!value) return true;
  char *end;
  double number = strtod(value, &end);
  const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
  if (unit) number = ldexp(number, 10 * (int)(unit + 1 - units));
  end += unit != NULL;
  if (!(number >= 1 && number < 0x1p63) || (*end && strcasecmp(end, "B") != 0 && strcasecmp(end, "iB") != 0))
    return misused("%s takes a size such as 512M or 4G, not \"%s\"", cli_flags[flag].name, value);
  *bytes = (size_t)number;
  return true;
}
