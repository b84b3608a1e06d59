/* The names of the written layers. */
#pragma once

#include "formats/keras/write/serialize/layers.h"

/* Gives each layer a name of its own, of the characters that every back end takes. Where several layers stand for one
 * of the source, that with the weights gets its name, and the others have their class behind it. */
tauto_status tauto_keras_name_layers(const keras_listing *listing);
