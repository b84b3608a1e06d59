/* The tables of TFLite's operators. */
#pragma once

#include "formats/tflite/read/core/call.h"

/* Each is defined in the file of its name, and ends at a NULL name. */
extern const lite_operator tauto_lite_arithmetic[];
extern const lite_operator tauto_lite_audio[];
extern const lite_operator tauto_lite_control_flow[];
extern const lite_operator tauto_lite_detection[];
extern const lite_operator tauto_lite_direct[];
extern const lite_operator tauto_lite_lists[];
extern const lite_operator tauto_lite_matrices[];
extern const lite_operator tauto_lite_random[];
extern const lite_operator tauto_lite_recurrent[];
extern const lite_operator tauto_lite_shapes[];
extern const lite_operator tauto_lite_suppression[], tauto_lite_svdf[];
extern const lite_operator tauto_lite_variables[];
extern const lite_operator tauto_lite_windows[];
