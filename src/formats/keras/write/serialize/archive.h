/* A .keras file: a zip archive of the configuration, the weights and a little metadata. */
#pragma once

#include <stdio.h>

#include "formats/keras/write/serialize/config.h"

/* Writes the model. The file holds no date, so the same graph always gives the same bytes. */
tauto_status tauto_keras_write_archive(const keras_listing *listing, const keras_record *source, FILE *file);
