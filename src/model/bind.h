/* Matching a caller's arrays to a model's inputs. */
#pragma once

#include "model/interface.h"

/* Tells whether the tensor has the port's rank and fixed sizes. */
bool tauto_port_takes_shape(const tauto_port *port, const tauto_tensor *x);

/* Checks the element type and the shape of a tensor, which needs no data, as tauto_bind_inputs does. */
tauto_status tauto_check_input(const tauto_port *port, const tauto_tensor *x);

/* Fails because nothing was given for that input. */
tauto_status tauto_refuse_missing_input(const tauto_interface *interface, size_t position);

/* Checks the arrays and puts them in the order of the inputs. `tensors` starts zeroed. A mismatch gets a message that
 * names the likely mistake, such as a missing batch axis. */
tauto_status tauto_bind_inputs(const tauto_interface *interface, const tauto_array *arrays, size_t count,
                               tauto_tensor *tensors);
