#include "model/model.h"

tauto_status tauto_model_name_in_error(const tauto_model *model, tauto_status status) {
  return status != TAUTO_OK && model->path ? tauto_fail_in(status, "%s", model->path) : status;
}

tauto_status tauto_model_unless_changed(const tauto_model *model, tauto_status status) {
  TAUTO_TRY(tauto_model_name_in_error(model, tauto_file_log_check(&model->files)));
  return status;
}

void tauto_model_release_weights(tauto_model *model) {
  tauto_graph_release_constants(model->read);
  tauto_graph_release_constants(model->sized);
  tauto_graph_release_constants(model->graph);
}

void tauto_model_free(tauto_model *model) {
  if (!model) return;
  tauto_interface_free(&model->interface);
  tauto_tally_free(&model->origin.operators);
  tauto_file_log_free(&model->files);
  if (model->graph != model->sized) tauto_graph_free(model->graph);
  if (model->sized != model->read) tauto_graph_free(model->sized);
  tauto_graph_free(model->read);
  tauto_free(model);
}
