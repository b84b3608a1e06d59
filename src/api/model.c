/* The public functions that read a model and tell about it. */
#include <inttypes.h>

#include "api/arguments.h"
#include "base/os/cpu.h"
#include "model/read.h"
#include "report/metadata.h"
#include "report/model.h"
#include "tiling/grid.h"
#include "tiling/tiles.h"

tauto_status tauto_model_read(const char *path, const tauto_read_options *options, tauto_model **model) {
  TAUTO_NEED_ARGUMENT(path);
  TAUTO_NEED_ARGUMENT(model);
  tauto_read_options chosen = {0};
  TAUTO_TRY(tauto_options_take(&chosen, sizeof chosen, options));
  return tauto_read_path(path, &chosen, NULL, model);
}

tauto_status tauto_model_read_bytes(const void *bytes, size_t size, const tauto_read_options *options,
                                    tauto_model **model) {
  TAUTO_REQUIRE(size > 0, TAUTO_BAD_MODEL, "the model is empty");
  TAUTO_NEED_ARGUMENT(bytes);
  TAUTO_NEED_ARGUMENT(model);
  tauto_read_options chosen = {0};
  TAUTO_TRY(tauto_options_take(&chosen, sizeof chosen, options));
  return tauto_read_bytes((tauto_bytes){.data = bytes, .size = size}, &chosen, model);
}

const tauto_port *tauto_model_inputs(const tauto_model *model, size_t *count) {
  if (count) *count = model ? model->interface.input_count : 0;
  return model ? model->interface.inputs : NULL;
}

const tauto_port *tauto_model_outputs(const tauto_model *model, size_t *count) {
  if (count) *count = model ? model->interface.output_count : 0;
  return model ? model->interface.outputs : NULL;
}

const char *const *tauto_model_files(const tauto_model *model, size_t *count) {
  if (count) *count = model ? model->files.paths.count : 0;
  return model ? model->files.paths.items : NULL;
}

tauto_status tauto_model_metadata(const tauto_model *model, char **json) {
  TAUTO_NEED_ARGUMENT(model);
  TAUTO_NEED_ARGUMENT(json);
  return tauto_report_metadata(model, json);
}

tauto_status tauto_model_describe(const tauto_model *model, tauto_style style, char **report) {
  TAUTO_NEED_ARGUMENT(model);
  TAUTO_NEED_ARGUMENT(report);
  TAUTO_TRY(tauto_model_unless_changed(model, TAUTO_OK));
  char *made = NULL;
  uint64_t mode = tauto_float_mode_enter();
  tauto_status status = tauto_report_model(model, style, &made);
  tauto_float_mode_leave(mode);
  status = tauto_model_unless_changed(model, tauto_model_name_in_error(model, status));
  if (status == TAUTO_OK)
    *report = made;
  else
    tauto_free(made);
  return status;
}

tauto_status tauto_inspect(const char *path, const tauto_read_options *options, tauto_style style, char **report) {
  TAUTO_NEED_ARGUMENT(path);
  TAUTO_NEED_ARGUMENT(report);
  tauto_read_options chosen = {0};
  TAUTO_TRY(tauto_options_take(&chosen, sizeof chosen, options));
  tauto_model *model = NULL;
  TAUTO_TRY(tauto_read_to_describe(path, chosen, &model));
  tauto_status status = tauto_model_describe(model, style, report);
  tauto_model_free(model);
  return status;
}

tauto_status tauto_model_tile(const tauto_model *model, const tauto_shape *shapes, size_t count, int axis,
                              int64_t length, tauto_tiling **tiling) {
  TAUTO_NEED_ARGUMENT(model);
  TAUTO_NEED_ARGUMENT(tiling);
  if (count) TAUTO_NEED_ARGUMENT(shapes);
  TAUTO_REQUIRE(length > 0, TAUTO_BAD_ARGUMENT, "a tile cannot have %" PRId64 " elements", length);
  TAUTO_TRY(tauto_model_unless_changed(model, TAUTO_OK));
  tauto_tiling *made = NULL;
  uint64_t mode = tauto_float_mode_enter();
  tauto_status status = tauto_tiling_new(model, shapes, count, axis, length, &made);
  tauto_float_mode_leave(mode);
  status = tauto_model_unless_changed(model, tauto_model_name_in_error(model, status));
  if (status == TAUTO_OK)
    *tiling = made;
  else
    tauto_tiling_free(made);
  return status;
}

tauto_status tauto_model_grid(const tauto_model *model, const tauto_shape *shapes, size_t count, int64_t length,
                              tauto_grid **grid) {
  TAUTO_NEED_ARGUMENT(model);
  TAUTO_NEED_ARGUMENT(grid);
  if (count) TAUTO_NEED_ARGUMENT(shapes);
  TAUTO_REQUIRE(length >= 0, TAUTO_BAD_ARGUMENT, "a tile cannot have %" PRId64 " elements", length);
  TAUTO_TRY(tauto_model_unless_changed(model, TAUTO_OK));
  tauto_grid *made = NULL;
  uint64_t mode = tauto_float_mode_enter();
  tauto_status status = tauto_grid_new(model, shapes, count, length, &made);
  tauto_float_mode_leave(mode);
  status = tauto_model_unless_changed(model, tauto_model_name_in_error(model, status));
  if (status == TAUTO_OK)
    *grid = made;
  else
    tauto_grid_free(made);
  return status;
}
