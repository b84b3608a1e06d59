/* Fills the keras_record while a model is emitted. */
#pragma once

#include "formats/keras/call/call.h"
#include "formats/keras/core/record.h"

/* Starts the record of a graph, and gives it to the reader's origin. */
tauto_status tauto_keras_begin_record(keras_emitter *e, const keras_layer *root);
/* Records an input of the whole model. */
tauto_status tauto_keras_record_input(keras_emitter *e, keras_node *node, tauto_value *value);

/* What has to be noted before a call runs, since it may change the masks of its inputs. */
typedef struct keras_call_start {
  size_t first_value;
  bool masked;        /* some inbound tensor carries a mask */
  bool natively;      /* and Keras 3 would put the same on each of them in the written model */
  tauto_value *given; /* the mask that the layer works with, if it takes one as an argument */
} keras_call_start;

keras_call_start tauto_keras_start_call(const keras_call *call);
/* Records a call of a layer or function that has given `out`. */
tauto_status tauto_keras_record_call(const keras_call *call, keras_call_start start, keras_values out);
/* Records the outputs of the whole model. */
tauto_status tauto_keras_record_outputs(keras_emitter *e, const keras_model *model, keras_values out);
