/* The public functions that write a model, or check it for a target. */
#include "convert/convert.h"

#include "api/arguments.h"
#include "convert/check.h"
#include "feed/feed.h"
#include "formats/registry.h"
#include "quantize/quantize.h"
#include "report/findings.h"

tauto_status tauto_model_convert(const tauto_model *model, const char *path, const tauto_convert_options *options,
                                 char **report) {
  TAUTO_NEED_ARGUMENT(model);
  TAUTO_NEED_ARGUMENT(path);
  tauto_convert_options chosen = {0};
  tauto_verify_options verifying = {0};
  TAUTO_TRY(tauto_options_take(&chosen, sizeof chosen, options));
  TAUTO_TRY(tauto_options_take(&verifying, sizeof verifying, chosen.verify));
  chosen.verify = &verifying;
  const tauto_writer *writer;
  TAUTO_TRY(tauto_choose_writer(model, path, &chosen, &writer));
  return tauto_convert(model, writer, path, &chosen, report);
}

tauto_status tauto_model_quantize(const tauto_model *model, const char *path, const tauto_quantize_options *options,
                                  char **report) {
  TAUTO_NEED_ARGUMENT(model);
  TAUTO_NEED_ARGUMENT(path);
  tauto_quantize_options chosen = {0};
  TAUTO_TRY(tauto_options_take(&chosen, sizeof chosen, options));
  tauto_feed_options pictures = {0};
  TAUTO_TRY(tauto_options_take(&pictures, sizeof pictures, chosen.pictures));
  TAUTO_REQUIRE(chosen.calibration || !(pictures.pad || tauto_speaks_of_pictures(&pictures)), TAUTO_BAD_ARGUMENT,
                "the flags for pictures need a file or folder of them: give it with --calibration");
  chosen.pictures = &pictures;
  return tauto_quantize(model, path, &chosen, report);
}

tauto_status tauto_check(const char *path, const tauto_read_options *read_options, const tauto_check_options *options,
                         bool *passed, char **report) {
  TAUTO_NEED_ARGUMENT(path);
  TAUTO_NEED_ARGUMENT(passed);
  tauto_read_options reading = {0};
  tauto_check_options chosen = {0};
  TAUTO_TRY(tauto_options_take(&reading, sizeof reading, read_options));
  TAUTO_TRY(tauto_options_take(&chosen, sizeof chosen, options));
  const tauto_writer *writer;
  TAUTO_TRY(tauto_writer_of_target(chosen.target, &writer));
  const char *target = tauto_target_or_default(writer, chosen.target);
  tauto_findings findings = {0};
  tauto_status status = tauto_check_path(writer, target, path, reading, &findings, NULL);
  *passed = status == TAUTO_OK && tauto_findings_pass(&findings);
  const char *name = reading.label ? reading.label : path;
  if (status == TAUTO_OK) status = tauto_report_findings(name, target, &findings, chosen.style, report);
  tauto_findings_free(&findings);
  return status;
}
