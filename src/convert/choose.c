/* What a conversion settles before it does any work. */
#include "convert/convert.h"
#include "formats/registry.h"
#include "model/outputs.h"

/* `optimize` writes a model in its own format. */
static tauto_status find_optimizer(const tauto_model *model, const tauto_writer **writer) {
  tauto_enumeration titles = {0};
  for (size_t i = 0; (*writer = tauto_writers[i]); i++) {
    if (!((*writer)->takes & TAUTO_TAKES_OPTIMIZE)) continue;
    if ((*writer)->reader == model->origin.format) return TAUTO_OK;
    tauto_enumerate(&titles, "%s", (*writer)->title);
  }
  return tauto_fail(TAUTO_BAD_ARGUMENT,
                    "this is a model in the %s format: optimize takes %s, and convert optimises any format",
                    model->origin.format->name, tauto_enumeration_join(&titles, "or").chars);
}

static tauto_status find_writer(const tauto_model *model, const char *path, const tauto_convert_options *options,
                                const tauto_writer **writer) {
  const tauto_writer *only[] = {NULL, NULL};
  if (options->list_changes) TAUTO_TRY(find_optimizer(model, &only[0]));
  if (options->format) TAUTO_TRY(tauto_writer_named(options->format, &only[0]));
  const tauto_writer *const *candidates = only[0] ? only : tauto_writers;
  tauto_output_choice choice = {.named = options->format};
  for (size_t i = 0; candidates[i]; i++) choice.kinds[i] = &candidates[i]->output;
  const tauto_output_kind *kind;
  TAUTO_TRY(tauto_output_choose(path, choice, &kind));
  *writer = tauto_writer_of_output(kind);
  return TAUTO_OK;
}

static tauto_status require_option(const tauto_writer *writer, const char *name, unsigned option) {
  if (writer->takes & option) return TAUTO_OK;
  tauto_enumeration titles = {0};
  for (const tauto_writer *const *other = tauto_writers; *other; other++)
    if ((*other)->takes & option) tauto_enumerate(&titles, "%s", (*other)->title);
  return tauto_fail(TAUTO_BAD_ARGUMENT, "%s is for %s, and means nothing for %s", name,
                    tauto_enumeration_join(&titles, "and").chars, writer->output.noun);
}

static tauto_status check_precision(const tauto_convert_options *options) {
  TAUTO_REQUIRE(!options->float16 || !options->exact, TAUTO_BAD_ARGUMENT,
                "--exact keeps every bit of the results, and --float16 cannot");
  TAUTO_REQUIRE(options->verify->precision != TAUTO_AS_FLOAT16 || options->float16 || options->against_count,
                TAUTO_BAD_ARGUMENT,
                "--precision only says what rounding to accept in the results of --against; to write the model in "
                "float16, use convert --float16");
  TAUTO_REQUIRE(options->verify->precision != TAUTO_AS_BFLOAT16 || options->against_count, TAUTO_BAD_ARGUMENT,
                "--precision only says what rounding to accept in the results of --against; to compute in bfloat16, "
                "give it to run");
  return TAUTO_OK;
}

static tauto_status check_options(const tauto_writer *writer, const tauto_convert_options *options) {
  TAUTO_TRY(check_precision(options));
  if (options->opset) TAUTO_TRY(require_option(writer, "--opset", TAUTO_TAKES_OPSET));
  if (options->external_data) TAUTO_TRY(require_option(writer, "--external-data", TAUTO_TAKES_EXTERNAL_DATA));
  if (options->ports) TAUTO_TRY(require_option(writer, "--ports", TAUTO_TAKES_INTEGER_PORTS));
  if (options->list_changes) TAUTO_TRY(require_option(writer, "optimize", TAUTO_TAKES_OPTIMIZE));
  const tauto_writer *of_target = writer;
  if (options->target) TAUTO_TRY(tauto_writer_of_target(options->target, &of_target));
  TAUTO_REQUIRE(of_target == writer, TAUTO_BAD_ARGUMENT, "--target %s is for %s, and means nothing for %s",
                options->target, of_target->title, writer->output.noun);
  return TAUTO_OK;
}

tauto_status tauto_choose_writer(const tauto_model *model, const char *path, const tauto_convert_options *options,
                                 const tauto_writer **writer) {
  TAUTO_TRY(find_writer(model, path, options, writer));
  TAUTO_TRY(check_options(*writer, options));
  TAUTO_TRY(tauto_output_spare(path, &(*writer)->output, model));
  const char *page = options->verify->page;
  TAUTO_REQUIRE(!page || !(tauto_path_covers(path, page) || tauto_path_covers(page, path)), TAUTO_BAD_ARGUMENT,
                "%s: the report would replace a model", page);
  return tauto_output_check_page(page, model);
}
