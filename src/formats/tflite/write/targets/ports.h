/* The ports that a file has in place of its source's. */
#pragma once

#include "formats/tflite/write/core/profile.h"
#include "graph/graph.h"

/* Gives a copy of the source with the ports that the runtime needs, and with ports of `levels` for those of floats
 * unless that is TAUTO_UNDEFINED. It gives NULL if the source will do. The caller frees it, after a failure too. */
tauto_status tauto_lite_adapt_ports(const tauto_graph *source, lite_runtime runtime, tauto_dtype levels,
                                    tauto_graph **adapted);
/* Refuses ports that no file for the runtime can have. */
tauto_status tauto_lite_check_ports(const tauto_graph *graph, lite_runtime runtime);
