/* Writing ONNX. The reader is tauto_format_onnx. */
#pragma once

#include "formats/format.h"

/* Writes a graph that tauto_lower_for_onnx has lowered to `opset`. An ONNX `origin` gives the file its metadata. */
tauto_status tauto_onnx_write(const tauto_graph *graph, const tauto_origin *origin, int opset, FILE *file);
