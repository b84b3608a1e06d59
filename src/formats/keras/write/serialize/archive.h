/* A .keras file: a zip archive of the configuration, the weights and a little metadata. */
#pragma once

#include <stdio.h>

#include "formats/keras/write/serialize/config.h"

/* Writes the model. The file holds no date, so the same graph always gives the same bytes. */
tauto_status tauto_keras_write_archive(const keras_listing *listing, const keras_record *source, FILE *file);

/* Tells whether the bytes are of a file that was written so. */
tauto_status tauto_keras_is_own_archive(tauto_bytes bytes, bool *answer);
/* Fails for a model that Keras has saved, which may be the only copy of its training. */
tauto_status tauto_keras_spare_saved_model(tauto_bytes bytes);
