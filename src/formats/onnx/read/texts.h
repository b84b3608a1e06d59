/* The read option `numbers_texts`: strings that a model only looks up, compares and hands on become numbers, and a
 * ZipMap at its end leaves its scores as they are. The origin's `texts` then tell a caller how to undo both. */
#pragma once

#include "formats/onnx/core/scope.h"

/* Replaces the main scope's graph by such a one, which lives in its scratch arena. Refuses any other use of strings. */
tauto_status tauto_onnx_number_texts(tauto_onnx_scope *scope);
