/* Changing the sizes that a file has fixed for its inputs. */
#pragma once

#include "model/model.h"

/* If the options ask for it, reads the model again with those sizes left dynamic, and makes that its graph. An
 * axis for which they give another number is freed or the call fails. One that they leave open stays fixed, with a
 * note, if the model depends on its size. */
tauto_status tauto_model_free_sizes(tauto_model *model, tauto_source source);
