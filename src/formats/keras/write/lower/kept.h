/* The layers of a Keras source, which go into the file as they are. */
#pragma once

#include "formats/keras/core/record.h"

/* Copies the graph that the record is of, with a written node in the place of each call that Keras 3 can make. The copy
 * has the ports of `sized`, but for the states that its own layers hold. The caller frees it, after a failure too. */
tauto_status tauto_keras_copy_with_layers(const keras_record *record, const tauto_graph *sized, tauto_graph **copy);
