/* The initializers of the main graph that the caller replaces, or wants to feed. */
#pragma once

#include "formats/onnx/core/scope.h"

/* Applies the `initializers` of the read options to a scope that is open, and whose nodes have not been read. */
tauto_status tauto_onnx_override_initializers(tauto_onnx_scope *scope);
