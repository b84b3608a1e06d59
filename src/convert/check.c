#include "convert/check.h"

#include "base/os/cpu.h"
#include "base/os/path.h"
#include "base/refusals.h"
#include "convert/writing.h"
#include "model/read.h"

static tauto_status lower_and_check(tauto_writing *writing, tauto_model model, tauto_findings *findings) {
  const tauto_writer *writer = writing->writer;
  TAUTO_TRY(tauto_writing_adapt(writing, &model));
  TAUTO_TRY(tauto_writing_begin(writing, &model));
  tauto_status status = writer->optimize(writing);
  if (status == TAUTO_OK) status = writer->lower(writing);
  if (status == TAUTO_UNSUPPORTED)
    tauto_find(findings, TAUTO_ERROR, NULL, "it cannot be written as %s: %s", writer->output.noun, tauto_last_error());
  else
    TAUTO_TRY(status);
  if (writer->check_graph) writer->check_graph(writing, findings);
  return TAUTO_OK;
}

static tauto_status check_model(const tauto_writer *writer, const char *target, const char *path,
                                const tauto_model *model, tauto_findings *findings) {
  if (model->origin.format == writer->reader)
    return writer->check_file ? writer->check_file(target, path, model->sized, &model->origin, findings) : TAUTO_OK;
  tauto_writing writing = {.writer = writer, .target = target, .options = &(tauto_convert_options){0}};
  tauto_status status = lower_and_check(&writing, *model, findings);
  tauto_writing_end(&writing);
  return status;
}

/* The target may run what tauto does not. `refusal` is the reader's, and stands for a file of any other format. */
static tauto_status check_unread(const tauto_writer *writer, const char *target, const char *path, tauto_status refusal,
                                 tauto_findings *findings) {
  tauto_bytes bytes;
  if (tauto_path_examine(path).kind == TAUTO_PATH_FOLDER) return refusal;
  TAUTO_TRY(tauto_file_map(path, &bytes));
  bool is_own = writer->reader->claims(bytes);
  tauto_file_unmap(bytes);
  if (!is_own) return refusal;
  tauto_find(findings, TAUTO_WARNING, NULL, "tauto cannot read all of this model, so only its operators were checked");
  TAUTO_TRY(writer->check_file(target, path, NULL, NULL, findings));
  return findings->failed ? tauto_no_memory() : TAUTO_OK;
}

tauto_status tauto_check_path(const tauto_writer *writer, const char *target, const char *path,
                              tauto_read_options options, tauto_findings *findings, tauto_model **model) {
  tauto_model *read = NULL;
  options.keep_unknown = true;
  tauto_status status = tauto_read_path(path, &options, findings, &read);
  TAUTO_NEED_MEMORY(read || !findings->failed);
  if (status == TAUTO_BAD_MODEL && tauto_findings_count(findings, TAUTO_ERROR)) return TAUTO_OK;
  if (status == TAUTO_UNSUPPORTED && !model && writer->checks_bytes_alone)
    return check_unread(writer, target, path, status, findings);
  TAUTO_TRY(status);
  uint64_t mode = tauto_float_mode_enter();
  status = check_model(writer, target, path, read, findings);
  tauto_float_mode_leave(mode);
  if (status == TAUTO_OK && findings->failed) status = tauto_no_memory();
  status = tauto_model_name_in_error(read, status);
  if (status == TAUTO_OK && model)
    *model = read;
  else
    tauto_model_free(read);
  return status;
}

static tauto_status note_refusals(const tauto_findings *findings, tauto_refusals *refusals) {
  TAUTO_NEED_MEMORY(!findings->failed);
  for (size_t i = 0; i < findings->list.count; i++) {
    const tauto_finding *finding = findings->list.items[i];
    if (finding->severity == TAUTO_WARNING) continue;
    TAUTO_REQUIRE(finding->places.count, TAUTO_UNSUPPORTED, "%s", finding->cause);
    for (size_t k = 0; k < finding->places.count; k++)
      TAUTO_TRY(tauto_refusals_note(refusals, tauto_fail(TAUTO_UNSUPPORTED, "%s", finding->cause), "node",
                                    finding->places.items[k]));
  }
  return TAUTO_OK;
}

tauto_status tauto_refuse_findings(const tauto_findings *findings) {
  tauto_refusals refusals = {0};
  return tauto_refusals_finish(&refusals, note_refusals(findings, &refusals));
}
