/* What a model's file says about itself, as opposed to what tauto works out. */
#pragma once

#include "model/model.h"

/* tauto_model_metadata has the contract. */
tauto_status tauto_report_metadata(const tauto_model *model, char **json);
